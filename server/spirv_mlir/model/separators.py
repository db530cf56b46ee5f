"""Finds the lines that cut a file into independent pieces."""

from __future__ import annotations

import os
import re
from itertools import islice, takewhile

from spirv_mlir.syntax.lexer import STRING
from spirv_mlir.syntax.statements.scanner import SEPARATOR, is_separator
from spirv_mlir.text.lines import from_first_slash
from spirv_mlir.text.noise import is_dump_header, without_colours

RUN, SPLIT = "// RUN:", "split-input-file"
# Starts a file inside a test that LLVM's `split-file` takes apart, and is followed by its name.
PART = "//--- "
_RUN_COMMENT, _MAX_CONTINUATIONS = re.compile(r"spirv-mlir:\s*run", re.I), 64
# A `//` right after a colon is that of a URL in an attribute.
_BRACE = rf"{STRING}|(?<!:)//.*|([{{}}])"


def run_lines(lines: list[str]) -> list[str]:
    return [line for line in lines if "/" in line and RUN in line]


def is_at_run_comment(lines: list[str], first: int, touched: str) -> bool:
    """Whether an edit from line `first` on may change a `run` comment, which can go on over several lines."""
    above = takewhile(
        lambda line: "//" in line, (lines[n] for n in range(min(first, len(lines)) - 1, -1, -1))
    )
    return any(map(_RUN_COMMENT.search, (touched, *islice(above, _MAX_CONTINUATIONS))))


def separator_lines(lines: list[str], commands: list[str]) -> tuple[list[int], bool]:
    """The cuts, and whether the file has a ruler: a line that cuts only outside regions, so that a brace
    may move a cut. `commands` are the file's `run_lines`.
    """
    if commands:
        cuts = _dashed_lines(lines) if any(SPLIT in from_first_slash(line) for line in lines) else []
        if any(re.search(r"(?<![\w-])split-file\s", command) for command in commands):
            cuts += [number for number, line in enumerate(lines) if line.startswith(PART)]
        return sorted(cuts), False
    cuts, counted, depth, has_rulers = [], 0, 0, False
    for number in _dashed_lines(lines):
        is_ruler = _is_ruler(lines[number])
        depth = _depth_after(lines[counted:number], depth) if is_ruler else 0
        counted, has_rulers = number, has_rulers or is_ruler
        if not depth:
            cuts.append(number)
    return cuts, has_rulers


def starts_other_language(separator: str) -> bool:
    extension = os.path.splitext(separator.strip())[1].lower()
    return separator.startswith(PART) and extension not in ("", ".mlir")


def may_move_separators(touched: str) -> bool:
    """Whether an edit of lines with this text, before or after it, can move a cut, rulers aside."""
    touched = without_colours(touched)
    return any(sign in touched for sign in (SEPARATOR, PART, SPLIT, "Dump"))


def _dashed_lines(lines: list[str]) -> list[int]:
    return [
        number for number, line in enumerate(lines) if "/" in line and "-----" in line and is_separator(line)
    ]


def _is_ruler(line: str) -> bool:
    return without_colours(line).strip() != SEPARATOR and not is_dump_header(line)


def braces_in(lines: list[str]) -> str:
    return "".join(re.findall(_BRACE, "\n".join([line for line in lines if "{" in line or "}" in line])))


def _depth_after(lines: list[str], depth: int) -> int:
    for brace in braces_in(lines):
        depth = depth + 1 if brace == "{" else max(depth - 1, 0)
    return depth
