"""The hardware model: how many turns the banks take over one access, and what padding would save."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from math import gcd
from typing import NamedTuple

from spirv_mlir.kernel.lanes.paths import Path
from spirv_mlir.text.interruption import checkpoint

WORD = 4


class Padding(NamedTuple):
    """Adding `elements` to each row of `row` elements leaves `ways`."""

    elements: int
    row: int
    ways: int


class Pattern:
    """How one access falls on the banks, and in `ways` the turns that the busiest bank takes.

    Moving all lanes by whole words only rotates the banks, so of the offset that they share just `skew`, the
    bytes past a word's start, is kept. A phase is a run of lanes that the hardware serves together.
    """

    def __init__(self, path: Path, skew: int, width: int, active: tuple[bool, ...], banks: int) -> None:
        self.path, self.width, self.active, self.banks = path, width, active, banks
        self.addresses = [address + skew for address in path.addresses or [0] * len(active)]
        self.phase_lanes = banks * WORD // max(width, WORD)
        lanes, size = range(len(active)), self.phase_lanes
        self.phases = [
            on for first in lanes[::size] if (on := [n for n in lanes[first : first + size] if active[n]])
        ]
        self.ways = self.ways_at(self.addresses)

    def words(self, address: int) -> range:
        return range(address // WORD, (address + self.width - 1) // WORD + 1)

    def phase_ways(self, addresses: Sequence[int], phase: Sequence[int]) -> int:
        words = {word for lane in phase for word in self.words(addresses[lane])}
        return max(Counter([word % self.banks for word in words]).values())

    def ways_at(self, addresses: Sequence[int]) -> int:
        return max([self.phase_ways(addresses, phase) for phase in self.phases], default=1)

    def _rows(self) -> Iterator[tuple[int, Sequence[int]]]:
        """Each row length that the array may have, longest first, with the row that each lane is in."""
        *outer, inner = self.path.steps
        if outer and inner.length:
            rows, weight = [0] * len(self.active), 1
            for step in reversed(outer):
                if step.indices:
                    rows = [row + weight * index for row, index in zip(rows, step.indices.values)]
                weight *= step.length or 1
            yield inner.length, rows
        elif inner.indices:
            indices = inner.indices.values
            for pitch in sorted(inner.pitches or [gcd(*[i - indices[0] for i in indices])], reverse=True):
                if pitch > 1:
                    yield pitch, [index // pitch for index in indices]

    @cached_property
    def padding(self) -> Padding | None:
        """The least padding among those that lower the ways most; None if none lowers them."""
        if self.ways == 1 or not self.path.steps:
            return None
        best, least = None, self.ways
        stride, cycle, layouts = self.path.steps[-1].stride, self.banks * WORD, list(self._rows())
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
