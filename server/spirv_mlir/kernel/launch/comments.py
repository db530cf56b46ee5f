"""`// spirv-mlir: run FLAGS` comments: where they stand, and what they ask."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, NoReturn

from spirv_mlir.analysis.entry_points import entry_points
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.request import Request, add_flags, request_of
from spirv_mlir.kernel.names import embedded_sources
from spirv_mlir.kernel.refusal import Refusal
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

    @property
    def place(self) -> str:
        return f"line {self.line + 1}" + (f" of `{shortened(self.file)}`" if self.file else "")


def comments_in(lines: Sequence[str], file: str = "") -> list[Comment]:
    """A comment goes on in the next ones that start with a flag, or that follow a closing backslash."""
    found = []
    for number in [n for n, line in enumerate(lines) if "spirv-mlir" in line or "SPIRV-MLIR" in line]:
        if start := _START.search(lines[number].rstrip()):
            flags = start[1] or ""
            for following in range(number + 1, len(lines)):
                pattern = _COMMENT if flags.endswith("\\") else _CONTINUATION
                if not (more := pattern.match(lines[following].rstrip())):
                    break
                flags = flags.removesuffix("\\") + " " + more[1]
            found.append(Comment(number, flags, file))
    return found


def module_comments(module: Op, comments: Sequence[Comment]) -> list[Comment]:
    """Those in the source that a module embeds, and those between it and the module before it.

    The last module of a piece also has those that follow it there.
    """
    piece = module.piece
    ends = [each.end.line for each in piece.modules if each.end <= module.start]
    first = max(ends, default=piece.separator.line if piece.separator else -1)
    last = piece.root.body[-1].end.line if module is piece.modules[-1] else -1
    sources = embedded_sources(module).items()
    embedded = [each for file, text in sources for each in comments_in(text.split("\n"), file)]
    return embedded + [
        c for c in comments if first < c.line <= module.line or module.end.line <= c.line <= last
    ]


def kernel_comments(function: Op, comments: Sequence[Comment]) -> list[Comment]:
    """Those of a kernel's module, and those in or above its function or its `spirv.EntryPoint`.

    The only entry point of a module has every comment in that module.
    """
    module = function.module
    assert module is not None
    found, inside = (
        module_comments(module, comments),
        [c for c in comments if module.line < c.line < module.end.line],
    )
    entries = entry_points(module) if inside else []
    if not inside or {entry.function for entry in entries} == {function}:
        return found + inside
    own, first = {function, *(entry.op for entry in entries if entry.function is function)}, module.line
    for op in module.body:
        if op in own:
            found += [each for each in inside if first < each.line <= op.end.line]
        if op.name in ("spirv.func", "spirv.EntryPoint"):
            first = op.end.line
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


def commented_request(comments: Iterable[Comment], folder: str = "") -> Request:
    """A later comment overrides an earlier one. The names of files count from `folder`."""
    request = Request()
    for comment in comments:
        try:
            words = shlex.shlex(comment.flags, posix=True)
            # A backslash is a part of a Windows path.
            words.whitespace_split, words.commenters, words.escape = True, "", ""
            options, others = _parser().parse_known_args(list(words))
            if others:
                raise _no_such_flag(others[0])
            request = request_of(options, folder).over(request)
        except (Refusal, ValueError) as error:
            raise Refusal(f"the `run` comment on {comment.place}: {error}") from None
    return request
