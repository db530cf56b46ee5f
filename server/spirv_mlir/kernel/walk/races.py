"""Which accesses to shared memory meet with nothing to order them, and which a barrier keeps apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import Type
from spirv_mlir.kernel.lanes.activity import Lanes
from spirv_mlir.kernel.lanes.numbers import Number
from spirv_mlir.kernel.walk.findings import Moment, Race, Side, Witness
from spirv_mlir.kernel.walk.footprints import Bytes, Footprint, Pages, meetings
from spirv_mlir.kernel.walk.values import State

if TYPE_CHECKING:
    from spirv_mlir.kernel.walk.memory import Shared
    from spirv_mlir.kernel.walk.workgroup import Workgroup

READS, WRITES, UPDATES = "reads", "writes", "updates"
_MAX_KEPT_APART = 8


class Touch:
    """One access by some lanes. An atomic one `UPDATES`. `value` is what is written."""

    __slots__ = ("op", "verb", "footprint", "offset", "type", "value", "moment", "ordered", "barrier")

    def __init__(
        self, op: Op, verb: str, footprint: Footprint, offset: int, type_: Type, value: State, moment: Moment
    ) -> None:
        self.op, self.verb, self.footprint, self.offset = op, verb, footprint, offset
        self.type, self.value, self.moment = type_, value, moment
        # The lanes that have since passed a barrier of their subgroup, and the last barrier of any kind.
        self.ordered: Lanes = 0
        self.barrier: Op | None = None


class Log:
    """Accesses that nothing orders against the next. The union of their bytes rules most meetings out."""

    __slots__ = ("reads", "writes", "_read", "_written", "_reads_added")

    def __init__(self) -> None:
        self.reads: list[Touch] = []
        self.writes: list[Touch] = []
        self._read, self._written, self._reads_added = Bytes(), Bytes(), 0

    def add_write(self, touch: Touch, pages: Pages) -> None:
        self.writes.append(touch)
        self._written.add(pages)

    def extend(self, other: Log) -> None:
        self.reads += other.reads
        self.writes += other.writes
        self._written.add(list(other._written.items()))

    def candidates(self, touch: Touch, pages: Pages) -> list[Touch]:
        """The accesses that may conflict with another, latest first."""
        found = self.writes[::-1] if self.writes and self._written.meets(pages) else []
        if touch.verb is not READS and self.reads:
            for read in self.reads[self._reads_added :]:
                self._read.add(read.footprint.pages(read.offset))
            self._reads_added = len(self.reads)
            if self._read.meets(pages):
                found += self.reads[::-1]
        return found


def _conflicts(
    workgroup: Workgroup, earlier: list[Touch], touch: Touch, subgroup_size: int
) -> Iterator[tuple[Touch, list[tuple[int, int, int]]]]:
    footprint = touch.footprint
    low, high = footprint.low + touch.offset, footprint.high + touch.offset
    workgroup.spent += len(earlier) >> 3
    for other in earlier:
        theirs = other.footprint
        if theirs.low + other.offset >= high or theirs.high + other.offset <= low:
            continue
        shift = touch.offset - other.offset
        is_own = subgroup_size and theirs is footprint and not shift and not footprint.overlaps_itself
        if is_own or other.verb is touch.verb is UPDATES or workgroup.has_found(Race, touch.op):
            continue
        # Which lane of a subgroup moves which element of a cooperative matrix is not known.
        ordered = -1 if theirs.is_collective or footprint.is_collective else other.ordered
        workgroup.spend(touch.op, 1 + (len(footprint.runs) >> 5))
        if pairs := meetings(theirs, footprint, shift, ordered, subgroup_size):
            yield other, pairs


def _race(memory: Shared, first: Touch, second: Touch, meeting: tuple[int, int, int]) -> Race:
    first_lane, second_lane, address = meeting
    return Race(
        Side(Witness(first.op, first_lane, first.moment), first.verb),
        Side(Witness(second.op, second_lane, second.moment), second.verb),
        memory.element_at(address + first.offset, second.type),
        memory.storage,
        first.barrier if first.moment.group == second.moment.group else None,
    )


def _store_differently(
    workgroup: Workgroup, first: Touch, second: Touch, meeting: tuple[int, int, int]
) -> bool:
    if first.type is not second.type:
        return False
    if not isinstance(first.value, Number) or not isinstance(second.value, Number):
        workgroup.need_data()
    return workgroup.identities.differ(first.value, meeting[0], second.value, meeting[1])


def report_races(
    workgroup: Workgroup, memory: Shared, earlier: list[Touch], touch: Touch, across_groups: bool = False
) -> None:
    for other, pairs in _conflicts(
        workgroup, earlier, touch, 0 if across_groups else workgroup.subgroup_size
    ):
        for pair in pairs:
            if not other.verb is touch.verb is WRITES or _store_differently(workgroup, other, touch, pair):
                workgroup.report(touch.op, _race(memory, other, touch, pair))
                return


def note_kept_apart(workgroup: Workgroup, memory: Shared, barrier: Op, touch: Touch, pages: Pages) -> None:
    """Records the races that an access would have without the last barrier."""
    kept = workgroup.search.kept_apart[barrier]
    for other, pairs in _conflicts(
        workgroup, memory.before_barrier.candidates(touch, pages), touch, workgroup.subgroup_size
    ):
        if len(kept) < _MAX_KEPT_APART:
            kept.setdefault((other.op, touch.op), _race(memory, other, touch, pairs[0]))
        return
