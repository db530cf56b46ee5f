"""`// spirv-mlir: run FLAGS` comments: where they stand, and what they ask."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, NoReturn

from spirv_mlir.analysis.entry_points import entry_points, is_entry
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.request import Request, add_flags, request_of
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.sources import embedded_sources
from spirv_mlir.text.wording import nearest, shortened

_START = re.compile(r"//+\s*spirv-mlir:\s*run(?:\s+(.*))?$", re.I)
_CONTINUATION = re.compile(r"\s*//+\s*(--[a-z].*)$")
_COMMENT = re.compile(r"\s*//+(.*)$")
_NOT_IN_A_COMMENT = ("--device", "--save", "--output")


class Comment(NamedTuple):
    """`line` counts from 0, in the MLIR or else in the embedded source `file`."""

    line: int
    flags: str
    file: str = ""
    # The last `// -----` line above it.
    last_ruler: int = -1
    is_stray: bool = False

    @property
    def place(self) -> str:
        return f"line {self.line + 1}" + (f" of `{shortened(self.file)}`" if self.file else "")


def comments_in(lines: Sequence[str], file: str = "") -> list[Comment]:
    """A comment goes on in the next ones that start with a flag, or that follow a closing backslash."""
    found: list[Comment] = []
    # One character is found many times faster than a word.
    for number in [n for n, line in enumerate(lines) if "/" in line and "spirv-mlir" in line.lower()]:
        if start := _START.search(lines[number].rstrip()):
            flags = start[1] or ""
            for following in range(number + 1, len(lines)):
                pattern = _COMMENT if flags.endswith("\\") else _CONTINUATION
                if not (more := pattern.match(lines[following].rstrip())):
                    break
                flags = flags.removesuffix("\\") + " " + more[1]
            known, last_ruler = (found[-1].line, found[-1].last_ruler) if found else (-1, -1)
            rulers = (n for n in range(number, known, -1) if lines[n].lstrip().startswith("// -----"))
            found.append(Comment(number, flags, file, next(rulers, last_ruler)))
    return found


def module_comments(module: Op, comments: Sequence[Comment]) -> list[Comment]:
    """Those in the source that a module embeds, and those between it and the module before it.

    The last module of a piece also has those that follow it there.
    """
    piece = module.piece
    ends = [each.end.line for each in piece.modules if each.end <= module.start]
    first = max(ends, default=piece.separator.line if piece.separator else -1)
    sources = embedded_sources(module).items()
    found = [each for file, lines in sources for each in comments_in(lines, file)]
    found += [each for each in comments if first < each.line <= module.line]
    if module is piece.modules[-1]:
        found += [each for each in comments if each.last_ruler < module.end.line <= each.line]
    return found


def kernel_comments(function: Op, comments: Sequence[Comment]) -> list[Comment]:
    """Those of a kernel's module, and those in or above its function or its `spirv.EntryPoint`.

    The only kernel of a module has every comment in it. Among several, one that is near none is a stray.
    """
    module = function.module
    assert module is not None
    found = module_comments(module, comments)
    inside = [each for each in comments if module.line < each.line < module.end.line]
    entries = {entry.op: entry.function for entry in entry_points(module)} if inside else {}
    owners = {op: op for op in module.body if is_entry(op)} | entries if inside else {}
    if len(set(owners.values())) < 2:
        return found + inside
    stops = [op for op in module.body if op.name in ("spirv.func", "spirv.EntryPoint")]
    for comment in inside:
        stop = next((op for op in stops if comment.line <= op.end.line), None)
        if stop not in owners or owners[stop] is function:
            found.append(comment._replace(is_stray=stop not in owners))
    return found


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(message)


@cache
def _parser() -> _Parser:
    parser = _Parser(add_help=False, allow_abbrev=False)
    add_flags(parser)
    return parser


def _no_such_flag(word: str) -> Refusal:
    flag = word.partition("=")[0]
    if flag in _NOT_IN_A_COMMENT:
        return Refusal(
            f"`{flag}` is no flag that a comment may give; it cannot choose a device or write a file"
        )
    meant = nearest(flag, ["--" + name.replace("_", "-") for name in vars(_parser().parse_args([]))])
    advice = f"; did you mean `{meant}`?" if meant else ""
    return Refusal(f"`{shortened(word)}` is no flag that a comment may give{advice}")


def comment_request(comment: Comment, folder: str = "") -> Request:
    """Raises a `Refusal` that does not name the comment."""
    if comment.is_stray:
        raise Refusal("it belongs to no kernel; put it above the module, or above a kernel's function")
    words = shlex.shlex(comment.flags, posix=True)
    # A backslash is a part of a Windows path.
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    try:
        options, others = _parser().parse_known_args(list(words))
        if others:
            raise _no_such_flag(others[0])
        return request_of(options, folder)
    except ValueError as error:
        raise Refusal(str(error)) from None


def commented_request(comments: Iterable[Comment], folder: str = "") -> Request:
    """A later comment overrides an earlier one. The names of files count from `folder`."""
    request = Request()
    for comment in comments:
        try:
            request = comment_request(comment, folder).over(request)
        except Refusal as error:
            raise Refusal(f"the `run` comment on {comment.place}: {error}") from None
    return request
