"""Accesses that nothing orders against the next, and which of them another meets."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from itertools import islice

from spirv_mlir.kernel.walk.machine.state import Access
from spirv_mlir.kernel.walk.values.footprints import Bytes, Pages, meetings
from spirv_mlir.kernel.walk.values.lanes import Lanes

# An access is held against this many earlier reads, and as many writes.
_MAX_LOOKBACK = 1024
# The lanes of an earlier and a later access, and a byte that both touch, less the earlier one's offset.
Meeting = tuple[int, int, int]


def pages_of(access: Access) -> Pages:
    return access.footprint.pages(access.pointer.offset) if access.footprint else []


class Log:
    """The union of its bytes rules most meetings out. Of two accesses that are alike, it keeps the later."""

    def __init__(self) -> None:
        self.reads: dict[Hashable, Access] = {}
        self.writes: dict[Hashable, Access] = {}
        self._read, self._written = Bytes(), Bytes()
        # Most reads never meet a write, so their bytes are added only once one comes.
        self._new_reads: list[Access] = []

    def add(self, access: Access) -> None:
        key = access.footprint, access.pointer.offset, access.kind, access.group
        if access.writes:
            self.writes[key] = access
            self._written.add(pages_of(access))
        else:
            self.reads[key] = access
            self._new_reads.append(access)

    def extend(self, other: Log) -> None:
        self.reads |= other.reads
        self.writes |= other.writes
        self._new_reads += other.reads.values()
        self._written.add(list(other._written.items()))

    def candidates(self, access: Access) -> list[Access]:
        """The accesses that may conflict with another, latest first."""
        found: list[Access] = []
        if self.writes or (access.writes and self.reads):
            pages = pages_of(access)
            if self._written.meets(pages):
                found += islice(reversed(self.writes.values()), _MAX_LOOKBACK)
            while access.writes and self._new_reads:
                self._read.add(pages_of(self._new_reads.pop()))
            if access.writes and self._read.meets(pages):
                found += islice(reversed(self.reads.values()), _MAX_LOOKBACK)
        return found


def conflicts(
    earlier: list[Access], access: Access, subgroup_size: int, spared: Callable[[Access], Lanes | None]
) -> Iterator[tuple[Access, list[Meeting]]]:
    """`spared` gives the lanes of an earlier access that cannot race in their subgroup, or None for all."""
    footprint, offset = access.footprint, access.pointer.offset
    for other in earlier:
        theirs, shift = other.footprint, offset - other.pointer.offset
        if (
            not footprint
            or not theirs
            or theirs.low >= footprint.high + shift
            or theirs.high <= footprint.low + shift
        ):
            continue
        size = subgroup_size if other.group == access.group else 0
        is_own = size and theirs is footprint and not shift and not footprint.overlaps_itself
        if is_own or (lanes := spared(other)) is None:
            continue
        # Which lane of a subgroup moves which element of a cooperative matrix is not known.
        lanes = -1 if theirs.is_collective or footprint.is_collective else lanes
        if found := meetings(theirs, footprint, shift, lanes, size):
            yield other, found
