"""How one access falls on the banks, and what padding would save."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from math import gcd
from typing import NamedTuple

from spirv_mlir.kernel.banks.rule import WORD, phase_lanes, ways_of
from spirv_mlir.kernel.walk.values.lanes import Lanes
from spirv_mlir.kernel.walk.values.numbers import Vector
from spirv_mlir.text.interruption import checkpoint


class Padding(NamedTuple):
    """Adding `elements` to each row of `row` elements leaves `ways`."""

    elements: int
    row: int
    ways: int


class Dimension(NamedTuple):
    """An array of `length` elements, each `stride` bytes after the last, and what sets its indices apart."""

    length: int | None
    stride: int
    indices: Vector | None


class Pattern:
    """One access by the `active` lanes of a `subgroup`. `ways` are the turns that the busiest bank takes.

    Moving all lanes by whole words only rotates the banks, so of the offset that they share just `skew`, the
    bytes past a word's start, is kept. A phase is a run of lanes that the hardware serves together.
    """

    def __init__(
        self,
        addresses: Vector | None,
        skew: int,
        width: int,
        subgroup: range,
        active: Lanes,
        banks: int,
        dimensions: tuple[Dimension, ...] = (),
    ) -> None:
        self.width, self.subgroup, self.banks, self._dimensions = width, subgroup, banks, dimensions
        self.active = [active >> lane & 1 == 1 for lane in subgroup]
        self.addresses = [address + skew for address in self._own(addresses)]
        self.phase_lanes = size = phase_lanes(width, banks)
        lanes = range(len(subgroup))
        self.phases = [
            on
            for first in lanes[::size]
            if (on := [n for n in lanes[first : first + size] if self.active[n]])
        ]
        self.ways = self.ways_at(self.addresses)

    def _own(self, vector: Vector | None) -> Sequence[int]:
        return vector.values[self.subgroup.start : self.subgroup.stop] if vector else [0] * len(self.subgroup)

    def ways_at(self, addresses: Sequence[int]) -> int:
        return ways_of(
            [each if on else None for each, on in zip(addresses, self.active)], self.width, self.banks
        )

    def _rows(self) -> Iterator[tuple[int, Sequence[int]]]:
        """Each row length that the array may have, longest first, with the row that each lane is in."""
        *outer, inner = self._dimensions
        if outer and inner.length:
            rows, weight = [0] * len(self.active), 1
            for dimension in reversed(outer):
                rows = [row + weight * index for row, index in zip(rows, self._own(dimension.indices))]
                weight *= dimension.length or 1
            yield inner.length, rows
        elif inner.indices:
            indices = self._own(inner.indices)
            for pitch in sorted(
                inner.indices.pitches or [gcd(*[i - indices[0] for i in indices])], reverse=True
            ):
                if pitch > 1:
                    yield pitch, [index // pitch for index in indices]

    @cached_property
    def padding(self) -> Padding | None:
        """The least padding among those that lower the ways most; None if none lowers them."""
        if self.ways == 1 or not self._dimensions:
            return None
        best, least = None, self.ways
        stride, cycle, layouts = self._dimensions[-1].stride, self.banks * WORD, list(self._rows())
        # Past this many elements the banks repeat.
        for elements in range(1, cycle // gcd(cycle, stride) + 1):
            checkpoint()
            for length, rows in layouts:
                ways = self.ways_at([a + row * elements * stride for a, row in zip(self.addresses, rows)])
                if ways < least:
                    best, least = Padding(elements, length, ways), ways
                if least == 1:
                    return best
        return best


pattern_of = lru_cache(2048)(Pattern)
