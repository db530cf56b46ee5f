"""The line of each step of a program, in its source files or in the MLIR, and the steps that start a line."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.program import Block, Program
from spirv_mlir.kernel.sources import origin_of, source_file
from spirv_mlir.text.statement import Span


class Line(NamedTuple):
    """`number` counts from 1. The MLIR's `file` is empty."""

    file: str
    number: int


class Point(NamedTuple):
    """A step of a program: an instruction of a block, or after the last, its exit."""

    block: Block
    position: int

    @property
    def op(self) -> Op | None:
        """None for an exit that the text has no op for."""
        block = self.block
        if self.position < len(block.instructions):
            return block.instructions[self.position].op
        calls = block.edges[0].target.calls if block.edges else ()
        return block.exit or (calls[-1] if len(calls) > len(block.calls) else None)


# Some steps of a program, as the positions in each block, in order.
Positions = dict[Block, list[int]]


def positions_of(points: Iterable[Point]) -> Positions:
    found: Positions = {}
    for block, position in sorted(set(points), key=lambda point: point.position):
        found.setdefault(block, []).append(position)
    return found


def file_key(path: str) -> str:
    """The same for all spellings of a file: through a link, or with a drive letter in either case."""
    return os.path.normcase(os.path.realpath(path))


def _points(block: Block, first: int = 0) -> Iterator[Point]:
    return (Point(block, position) for position in range(first, len(block.instructions) + 1))


class Lines:
    """With `wants_source`, the lines are those of the source files that exist, if any does.

    `files` has their paths, by the names that the program gives them.
    """

    def __init__(self, program: Program, path: str, wants_source: bool) -> None:
        self._program, self._origin_of = program, cache(origin_of)
        self.points = points = [point for block in program.blocks[1:] for point in _points(block)]
        names = {origin.path for p in points if wants_source and (origin := self._origin_of(p.op))}
        found = {name: source_file(name, path) for name in sorted(names)}
        self.files = {name: file for name, file in found.items() if file and file_key(file) != file_key(path)}
        self.placed = {point: line for point in points if (op := point.op) and (line := self.line_of(op))}
        self.starts = self._starts()
        self.steps_to_stop_at = cache(self._steps_to_stop_at)

    def line_of(self, op: Op) -> Line | None:
        if not self.files:
            return Line("", op.line + 1)
        origin = self._origin_of(op)
        return Line(self.files[origin.path], origin.line) if origin and origin.path in self.files else None

    def nearest_line(self, op: Op) -> Line:
        """For an op from no source file, that of what holds it, and else the MLIR's."""
        lines = map(self.line_of, chain([op], op.ancestors()))
        return next(filter(None, lines), Line("", op.line + 1))

    def line_at(self, span: Span) -> Line:
        """For a span that an op has placed with `at`."""
        return self.nearest_line(span.anchor if isinstance(span.anchor, Op) else self._program.function)

    @property
    def last(self) -> Line:
        """The last line of the entry point."""
        own = (line for point, line in self.placed.items() if not point.block.calls)
        first = self.nearest_line(self._program.function)
        return max((line for line in own if line.file == first.file), default=first)

    def _starts(self) -> dict[Point, Line]:
        """The steps that can follow another line's, or begin a call. A return goes on with its line."""
        starts: dict[Point, Line] = {}
        # The lines that each block may be entered from. Only loops need the second pass.
        entered: dict[Block, set[Line | None]] = {self._program.blocks[1]: {None}}
        for block in self._program.blocks[1:] * 2:
            before = entered.get(block, set())
            for point in _points(block):
                if line := self.placed.get(point):
                    if before - {line}:
                        starts[point] = line
                    before = {line}
            for target, _ in block.edges:
                if len(target.calls) > len(block.calls):
                    entered[target] = {None}
                elif len(target.calls) < len(block.calls):
                    entered[target] = {self.line_of(block.calls[-1])}
                else:
                    entered.setdefault(target, set()).update(before)
        return starts

    def _steps_to_stop_at(self, deepest: int, depth: int, by_instruction: bool) -> Positions:
        """The starts of lines down to the `deepest` call, and all steps in calls above `depth`."""
        starts = self.placed if by_instruction else self.starts
        return positions_of(
            point
            for point in self.placed
            if (calls := len(point.block.calls)) < depth or (calls <= deepest and point in starts)
        )

    def next_placed(self, point: Point) -> Point | None:
        """The first step from here on that has a line, unless a branch or the end comes first."""
        block, first, seen = point.block, point.position, set[Block]()
        while block not in seen:
            if found := next((each for each in _points(block, first) if each in self.placed), None):
                return found
            if len(block.edges) != 1:
                break
            seen.add(block)
            block, first = block.edges[0].target, 0
        return None

    def shown(self, point: Point) -> Line:
        """Where to show an invocation that stands before this step."""
        if placed := self.next_placed(point):
            return self.placed[placed]
        earlier = [self.placed[each] for each in _points(point.block) if each in self.placed]
        return earlier[-1] if earlier else self.nearest_line(point.block.exit or self._program.function)

    def first_at(self, file: str, number: int) -> tuple[int, list[Point]]:
        """The first line from `number` on where a step starts, with those steps."""
        lines = [line for line in self.starts.values() if line.file == file and line.number >= number]
        first = min(lines, default=Line(file, number))
        return first.number, [point for point, line in self.starts.items() if line == first]
