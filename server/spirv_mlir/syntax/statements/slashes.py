"""Finds the `//` that start no comment: those inside another dialect's attribute or type, as in a URL."""

from __future__ import annotations

import re

from spirv_mlir.syntax.lexer import STRING
from spirv_mlir.syntax.peg import angles_end

# Stands for such a slash while a text is cut into statements.
HIDDEN_SLASH = "\udbfe"

_SCHEME = r"(?<![\w$.^%@#!+-])[A-Za-z][\w+]*:"
_PLACE = rf"{STRING}|//|(?P<url>{_SCHEME}//[^\s<>\"]+)|(?P<body>[#!](?!spirv\b)[\w$.-]+<)"


def may_hide_slashes(line: str) -> bool:
    code = line.partition("//")[0]
    return "<" in code or ":" in code


def slashes_hidden(line: str) -> str:
    """MLIR finds the end of a dialect's `<…>` by brackets alone, so one that closes after `//` holds them.

    Of a `<…>` that takes several lines, only a URL is known to be no comment.
    """
    search = re.compile(_PLACE, re.ASCII).search
    parts: list[str] = []
    done = offset = 0
    closes = True
    while (found := search(line, offset)) and found[0] != "//":
        offset = found.end()
        if found["body"] and closes:
            end = angles_end(line, offset - 1)
            offset, closes = end or offset, end is not None
        if found.lastgroup:
            parts += line[done : found.start()], line[found.start() : offset].replace("//", HIDDEN_SLASH * 2)
            done = offset
    return "".join([*parts, line[done:]])
