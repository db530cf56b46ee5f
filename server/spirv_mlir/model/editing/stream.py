"""The flat list of one piece's statements, kept in step with its lines."""

from __future__ import annotations

import re
from bisect import bisect_left
from typing import NamedTuple

from spirv_mlir.ir.ops import Part
from spirv_mlir.syntax.bulk import LongLines
from spirv_mlir.syntax.statements.scanner import paginate, scan

# The statement that an edit starts in, and the two before it, whose ends may depend on what follows.
_LOOK_BACK = 3
_INDENT = re.compile(r"[ \t]*")


class Splice(NamedTuple):
    """`statements[start:end]` now stand where `removed` did."""

    start: int
    end: int
    removed: list[Part]


def _line(statement: Part) -> int:
    return statement.page.line + statement.row


def _same(old: Part, new: Part, shift: int) -> bool:
    def braced(each: Part) -> object:
        return each.brace and (each.brace.opens, each.brace.indent)

    placed = old.line + shift == new.line and old.column == new.column
    return (
        placed
        and old.shape == new.shape
        and old.names == new.names
        and type(old) is type(new)
        and braced(old) == braced(new)
    )


class Stream:
    def __init__(self, lines: list[str], start: int, end: int) -> None:
        self.lines, self.start, self.end = lines, start, end
        self._long_lines = LongLines(lines)
        self.statements = scan(lines[start:end], start, self._long_lines)
        self.pages = paginate(self.statements)

    def move(self, shift: int) -> None:
        self.start += shift
        self.end += shift
        for page in self.pages:
            page.line += shift

    def _starts_line(self, statement: Part) -> bool:
        return _INDENT.match(self.lines[statement.line]).end() >= statement.column  # type: ignore[union-attr]

    def rescan(self, first: int, end: int, shift: int) -> Splice:
        """Lines `first` to `end` are new, and those after them have moved down by `shift`."""
        self.end += shift
        old = self.statements
        start = max(bisect_left(old, first, key=_line) - _LOOK_BACK, 0)
        while start and not self._starts_line(old[start]):
            start -= 1
        new, stop = self._scan_until_in_step(old[start].line if start else self.start, end, shift)
        kept = 0
        while kept < len(new) and start < stop and _same(old[start], new[kept], 0):
            start, kept = start + 1, kept + 1
        del new[:kept]
        while new and start < stop and _same(old[stop - 1], new[-1], shift):
            new.pop()
            stop -= 1
        removed = old[start:stop]
        self._splice(start, stop, new, shift)
        return Splice(start, start + len(new), removed)

    def _scan_until_in_step(self, first: int, end: int, shift: int) -> tuple[list[Part], int]:
        """Scans until a statement starts where an old one did. Returns those before it, and its index."""
        old, margin = self.statements, 4
        while True:
            whole = end + margin >= self.end
            new = scan(self.lines[first : min(end + margin, self.end)], first, self._long_lines)
            for index in range(bisect_left(new, end, key=_line), len(new) - (0 if whole else 2)):
                line = new[index].line - shift
                stop = bisect_left(old, line, key=_line)
                if (
                    stop < len(old)
                    and old[stop].start == (line, new[index].column)
                    and self._starts_line(new[index])
                ):
                    return new[:index], stop
            if whole:
                return new, len(old)
            margin *= 4

    def _splice(self, start: int, stop: int, new: list[Part], shift: int) -> None:
        statements, pages = self.statements, self.pages
        if not shift and 0 < len(new) == stop - start:
            for statement, replaced in zip(new, statements[start:stop]):
                statement.row, statement.page = statement.line - replaced.page.line, replaced.page
            statements[start:stop] = new
            return
        low, high = max(start - 1, 0), min(stop + 1, len(statements))
        while low and statements[low - 1].page is statements[low].page:
            low -= 1
        while 0 < high < len(statements) and statements[high].page is statements[high - 1].page:
            high += 1
        first = pages.index(statements[low].page) if statements else 0
        last = pages.index(statements[high - 1].page, first) + 1 if statements else 0
        for statement in statements[stop:high]:
            statement.row += shift
        for page in pages[last:] if shift else ():
            page.line += shift
        pages[first:last] = paginate([*statements[low:start], *new, *statements[stop:high]])
        statements[start:stop] = new
