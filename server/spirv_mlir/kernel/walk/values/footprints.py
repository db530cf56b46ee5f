"""The bytes that the lanes of one access touch, as sets that are quick to move and to intersect."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from spirv_mlir.kernel.walk.values.lanes import Lanes, lanes_in
from spirv_mlir.kernel.walk.values.numbers import Vector

_PAGE_BITS = 15
_PAGE = 1 << _PAGE_BITS
_WHOLE_PAGE = (1 << _PAGE) - 1
_MAX_MEETINGS = 256
# An access that is wider is not followed.
MAX_WIDTH = _PAGE
# Some bytes: pages by their number, each with a bit for every byte.
Pages = list[tuple[int, int]]


class Footprint:
    """Runs of `width` bytes, each with the lane that touches it. Unrolled accesses share one, moved.

    Where `is_collective`, a lane stands for its whole subgroup.
    """

    def __init__(self, runs: Sequence[tuple[int, int]], width: int, is_collective: bool = False) -> None:
        self.runs, self.width, self.is_collective = sorted(runs), width, is_collective
        self.starts = starts = [start for start, _ in self.runs]
        self.low, self.high = starts[0], starts[-1] + width
        self.overlaps_itself = any(b - a < width for a, b in pairwise(starts))
        self._clusters: list[tuple[int, int]] = []

    def pages(self, offset: int) -> Pages:
        pages, clusters = [], self._clusters or self._cluster()
        if self.low + offset >= 0 and self.high + offset <= _PAGE:
            return [(0, clusters[0][1] << self.low + offset)]
        for start, bits in clusters:
            start += offset
            page, bits = start >> _PAGE_BITS, bits << (start & _PAGE - 1)
            while bits.bit_length() > _PAGE:
                pages.append((page, bits & _WHOLE_PAGE))
                page, bits = page + 1, bits >> _PAGE
            pages.append((page, bits))
        return pages

    def _cluster(self) -> list[tuple[int, int]]:
        clusters, run = [], (1 << self.width) - 1
        for _, group in groupby(dict.fromkeys(self.starts), lambda start: (start - self.low) >> _PAGE_BITS):
            (first, *others), bits = group, run
            for start in others:
                bits |= run << start - first
            clusters.append((first, bits))
        self._clusters = clusters
        return clusters

    def runs_meeting(self, start: int, width: int) -> list[tuple[int, int]]:
        starts = self.starts
        return self.runs[bisect_right(starts, start - self.width) : bisect_right(starts, start + width - 1)]


class Bytes(dict[int, int]):
    """A set of bytes, as its pages."""

    def add(self, pages: Pages) -> None:
        for page, bits in pages:
            self[page] = self.get(page, 0) | bits

    def meets(self, pages: Pages) -> bool:
        for page, bits in pages:  # noqa: SIM110, since this runs for every access
            if self.get(page, 0) & bits:
                return True
        return False

    def holds(self, pages: Pages) -> bool:
        for page, bits in pages:  # noqa: SIM110, since this runs for every load
            if self.get(page, 0) & bits != bits:
                return False
        return True

    def has(self, address: int) -> bool:
        return self.get(address >> _PAGE_BITS, 0) >> (address & _PAGE - 1) & 1 == 1


@lru_cache(1024)
def footprint_of(
    addresses: Vector | None, lanes: Lanes, width: int, rows: int = 0, pitch: int = 0
) -> Footprint:
    """With `rows`, each lane stands for a subgroup that moves a cooperative matrix, in rows `pitch` apart."""
    starts = [(addresses.values[lane] if addresses else 0, lane) for lane in lanes_in(lanes)]
    runs = [(start + row * pitch, lane) for start, lane in starts for row in range(rows)] if rows else starts
    return Footprint(runs, width, rows > 0)


@lru_cache(4096)
def meetings(
    first: Footprint, second: Footprint, shift: int, ordered: Lanes, subgroup_size: int
) -> list[tuple[int, int, int]]:
    """Some pairs of lanes that meet where `second` is moved by `shift`, with a byte of `first` in common.

    A lane does not meet itself, unless `subgroup_size` is 0; one in `ordered` meets none of its subgroup.
    """
    found = []
    for start, lane in second.runs:
        others = first.runs_meeting(start + shift, second.width)
        # The outermost are enough to show it, where hundreds of lanes meet.
        for other_start, other in (*others[:2], others[-1]) if len(others) > 3 else others:
            if subgroup_size and (
                other == lane or (ordered >> other & 1 and other // subgroup_size == lane // subgroup_size)
            ):
                continue
            found.append((other, lane, max(other_start, start + shift)))
        if len(found) >= _MAX_MEETINGS:
            break
    return found[:16] + found[16 :: len(found) // 32 + 1]
