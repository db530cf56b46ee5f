"""Converts between our columns, which count characters, and the code units that the client counts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lsprotocol import types

from spirv_mlir.text.interruption import pausing
from spirv_mlir.text.lines import Lines
from spirv_mlir.text.positions import Position, Range, TextEdit

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Codec:
    def __init__(self, encoding: str, buffer: Lines) -> None:
        self._codec, self._unit = _CODECS[encoding]
        self._buffer = buffer

    def units(self, line: int, column: int) -> int:
        lines = self._buffer.lines
        if line >= len(lines) or lines[line].isascii():
            return column
        return self.length(lines[line][:column])

    def line(self, number: int) -> str:
        return self._buffer.lines[number]

    def length(self, text: str) -> int:
        return len(text.encode(self._codec, "surrogatepass")) // self._unit

    def place(self, line: int, units: int) -> Position:
        """A place past the end is the end; one inside a character is that character's start."""
        lines = self._buffer.lines
        if 0 <= line < len(lines) and not lines[line].isascii():
            text = lines[line]
            low, high = 0, min(units, len(text))
            while low < high:
                middle = (low + high + 1) // 2
                low, high = (middle, high) if self.length(text[:middle]) <= units else (low, middle - 1)
            units = low
        return self._buffer.clamp(Position(line, units))

    def read_position(self, position: types.Position) -> Position:
        return self.place(position.line, position.character)

    def read_range(self, where: types.Range) -> Range:
        return Range(*sorted((self.read_position(where.start), self.read_position(where.end))))

    def position(self, position: Position) -> types.Position:
        return types.Position(position.line, self.units(*position))

    def range(self, where: Range) -> types.Range:
        return types.Range(self.position(where.start), self.position(where.end))

    def plain_range(self, where: Range) -> dict[str, Any]:
        """For answers that may be long: the protocol's classes are ten times as slow to build and write."""
        start, end = where
        return {
            "start": {"line": start.line, "character": self.units(*start)},
            "end": {"line": end.line, "character": self.units(*end)},
        }

    def edits(self, edits: Iterable[TextEdit]) -> list[Any]:
        newline = self._buffer.newline
        return [
            {"range": self.plain_range(where), "newText": text.replace("\n", newline)}
            for where, text in pausing(edits)
        ]

    def range_json(self, where: Range) -> str:
        (line, column), (end_line, end_column) = where
        return (
            f'{{"start":{{"line":{line},"character":{self.units(line, column)}}},'
            f'"end":{{"line":{end_line},"character":{self.units(end_line, end_column)}}}}}'
        )
