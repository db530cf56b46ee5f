"""The shadow of shared memory: who read, wrote and updated each cell. Races follow from it, in any order.

A record is one integer. From the top it holds an era, an invocation, a count of barriers and an op. Each cell
keeps two records for each kind of access, those of the lowest and the highest invocation in the latest era.
If anyone but the present invocation was there, one of the two was. The era is the barrier interval of a
workgroup or of a subgroup; for buffers a third pair has the workgroup's number in its place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from spirv_mlir.kernel.findings import Invocation, Race, Witness
from spirv_mlir.kernel.names import Element
from spirv_mlir.kernel.ordering import INVOCATION, SEMANTICS, SUBGROUP, WORKGROUP, Barrier, barrier_of
from spirv_mlir.kernel.program import Instruction, Kind
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.batch import Access, Batch, Observer
from spirv_mlir.simulator.memory.storage import Storage
from spirv_mlir.simulator.memory.tables import Table
from spirv_mlir.simulator.observers.divergence import whole_scopes
from spirv_mlir.simulator.observers.intervals import BUFFERS, MAX_FENCES, TILES, Ordering, updated
from spirv_mlir.simulator.values import EVERYONE, UNSET, Array, at, first_spot

READ, WRITE, ATOMIC_READ, ATOMIC_WRITE = AccessKind
_CONFLICTS = {
    READ: (WRITE, ATOMIC_WRITE),
    WRITE: (WRITE, READ, ATOMIC_READ, ATOMIC_WRITE),
    ATOMIC_READ: (WRITE,),
    ATOMIC_WRITE: (WRITE, READ),
}
_KINDS = {word: TILES if storage == "Workgroup" else BUFFERS for storage, word in SEMANTICS.items()}

_OP_MASK, _FENCES, _LOCAL, _ERA = (1 << 17) - 1, 17, 29, 41
MAX_ERA, _LOCAL_MASK = (1 << 22) - 1, (1 << 12) - 1
_ACROSS_GROUPS, _IN_GROUP, _IN_SUBGROUP = range(3)
# The bits to invert so that the greatest record is that of the lowest workgroup or invocation.
_FLIPS = (MAX_ERA << _ERA, _LOCAL_MASK << _LOCAL, _LOCAL_MASK << _LOCAL)
_MAX_DEFERRED_CELLS = 1 << 21


class _Timed(NamedTuple):
    """An access as the shadow keeps it. `eras` are by level."""

    cells: Array
    active: Array
    stamp: int
    eras: dict[int, Array]
    time: int


class _Shadow:
    def __init__(self, kind: int, storage: Storage) -> None:
        self.kind, self._storage = kind, storage
        self._unit, self._width = storage.unit, storage.width
        self.records: dict[tuple[int, int], tuple[Table, Table]] = {}
        # When each kind of access was last made.
        self.times: dict[int, int] = {}
        # Reads of workgroup memory, most of which a barrier settles before any write asks about them.
        self.deferred: list[_Timed] = []
        self.deferred_cells = 0

    def follow_storage(self) -> None:
        """The storage may have grown, or cut its cells smaller."""
        storage, split = self._storage, self._unit // self._storage.unit
        if split == 1 and storage.width == self._width:
            return
        self._unit, self._width = storage.unit, storage.width
        self.records = {
            key: (low.following(split, self._width), high.following(split, self._width))
            for key, (low, high) in self.records.items()
        }
        parts = np.arange(split).reshape(-1, 1, 1, 1)
        self.deferred = [
            each._replace(cells=(each.cells * split + parts).reshape(-1, *each.cells.shape[1:]))
            for each in self.deferred
        ]

    def record(self, batch: Batch, kind: AccessKind, timed: _Timed) -> None:
        for level, era in timed.eras.items():
            if (kind, level) not in self.records:
                low, high = (Table(np.zeros(self._width, np.int64), self._storage.owners) for _ in range(2))
                self.records[kind, level] = low, high
            low, high = self.records[kind, level]
            records = (era << _ERA | timed.stamp) | batch.local_ids << _LOCAL
            low.raise_to(timed.cells, records ^ _FLIPS[level], timed.active)
            high.raise_to(timed.cells, records, timed.active)

    def flush(self, batch: Batch, settled: int) -> None:
        for timed in self.deferred:
            if timed.time >= settled:
                self.record(batch, READ, timed)
        self.deferred, self.deferred_cells = [], 0

    def conflicts(self, batch: Batch, earlier: int, timed: _Timed) -> Iterator[tuple[int, Array, Array]]:
        """Yields a level, the records of others that no barrier orders, and where they stand."""
        foreign = None
        for level, era in timed.eras.items():
            for table, flip in zip(self.records.get((earlier, level), ()), (_FLIPS[level], 0)):
                stored = table.get(timed.cells)
                if not stored.any():
                    break
                records = stored ^ flip if flip else stored
                if level == _ACROSS_GROUPS:
                    where = (records >> _ERA != era) & (stored != 0)
                else:
                    width = batch.subgroup_size if level == _IN_GROUP and _IN_SUBGROUP in timed.eras else 1
                    others, own = records >> _LOCAL & _LOCAL_MASK, batch.local_ids
                    is_other = others != own if width == 1 else others // width != own // width
                    where = is_other & (records >> _ERA == era)
                    if foreign is not None:
                        # Intervals are counted for each workgroup, so another's say nothing.
                        where = where & ~foreign
                if where.any() and (timed.active is EVERYONE or (where := where & timed.active).any()):
                    if level == _ACROSS_GROUPS:
                        foreign = where if foreign is None else foreign | where
                    yield level, records, where


def _kinds_of(barrier: Barrier) -> list[int]:
    """The kinds of memory that its semantics name."""
    return sorted({_KINDS[word] for word in barrier.semantics if word in _KINDS})


def _differs(access: Access) -> Array:
    """Where a write has other bits than the memory now holds."""
    held, marks = access.memory.storage.read(access.cells)
    different: Array = held != access.bits
    return different if marks is None else different | (marks == UNSET)


class Races(Observer):
    def __init__(self) -> None:
        self._shadows: dict[Storage, _Shadow] = {}
        self._ordering = Ordering()
        # The instructions that touch shared memory, numbered from 1.
        self._numbers: dict[Instruction, int] = {}
        self._has_subgroup_barriers = False
        # For each workgroup, `Ordering.released` of the invocation that released most. None without atomics.
        self._released: Array | None = None

    def enter_batch(self, batch: Batch) -> None:
        self._ordering = Ordering()
        barriers = [
            i for i in batch.program.instructions if i.kind in (Kind.CONTROL_BARRIER, Kind.MEMORY_BARRIER)
        ]
        self._has_subgroup_barriers = batch.subgroups > 1 and any(
            SUBGROUP in barrier_of(i.form)[:2] for i in barriers
        )
        if self._released is None and batch.program.has(Kind.ATOMIC):
            self._released = np.zeros(prod(batch.launch.groups), np.int16)

    def leave_batch(self, batch: Batch) -> None:
        self._shadows = {storage: each for storage, each in self._shadows.items() if each.kind == BUFFERS}

    def synchronize(self, batch: Batch, instruction: Instruction) -> None:
        ordering, active, barrier = self._ordering, batch.active, barrier_of(instruction.form)
        kinds = _kinds_of(barrier)
        if ordering.clock >= MAX_ERA - 4:
            raise Refusal(f"a workgroup passes more than {MAX_ERA // 2:,} barriers", instruction.op)
        if instruction.kind is Kind.ATOMIC:
            self._publish(batch, kinds, instruction.form.name != "spirv.AtomicLoad")
            return
        ordering.fence(kinds, active)
        if instruction.kind is Kind.CONTROL_BARRIER:
            execution = WORKGROUP if "Named" in instruction.form.name else barrier.execution
            for kind in (TILES, BUFFERS):
                reach = max(barrier.memory if kind in kinds else INVOCATION, ordering.fence_reach[kind])
                self._order(batch, kind, min(reach, execution), active)
            ordering.barrier = instruction.op, active, ordering.fences
            ordering.fence_reach, ordering.touched = [INVOCATION, INVOCATION], [False, False]
            return
        # A memory barrier adds to the next control barrier, and to the last for memory not touched since.
        for kind in kinds:
            ordering.fence_reach[kind] = max(ordering.fence_reach[kind], barrier.memory)
            if ordering.barrier and not ordering.touched[kind]:
                last, arrived, _ = ordering.barrier
                self._order(batch, kind, min(barrier.memory, barrier_of(last.form).execution), arrived)

    def _order(self, batch: Batch, kind: int, reach: int, active: Array) -> None:
        if reach == SUBGROUP and batch.subgroups == 1:
            reach = WORKGROUP
        if reach != INVOCATION:
            # After a divergent barrier its scope counts as ordered, so that one fault gives one finding.
            scope = "Workgroup" if reach == WORKGROUP else "Subgroup"
            self._ordering.order(kind, reach, whole_scopes(batch, active, scope))

    def _publish(self, batch: Batch, kinds: list[int], writes: bool) -> None:
        """An atomic write publishes what came before its last barrier, and an atomic read may see that."""
        ordering, active = self._ordering, batch.active
        if kinds:
            ordering.fence(kinds, active)
        ordering.acquired = updated(ordering.acquired, active, max(ordering.fences, 1))
        if writes and ordering.fences and self._released is not None:
            for kind in (TILES, BUFFERS):
                ordering.released[kind] = updated(ordering.released[kind], active, ordering.fenced[kind])
            self._released[batch.group_ids[:, 0]] = ordering.released[BUFFERS].max(axis=1)

    def access(self, batch: Batch, access: Access) -> None:
        memory, kind = access.memory, access.kind
        if not (memory.may_change and memory.is_shared):
            return
        if (shadow := self._shadows.get(memory.storage)) is None:
            shadow = _Shadow(TILES if memory.space == "Workgroup" else BUFFERS, memory.storage)
            self._shadows[memory.storage] = shadow
        shadow.follow_storage()
        timed, ordering = self._timed(batch, shadow, access), self._ordering
        ordering.touched[shadow.kind] = True
        if kind.writes:
            shadow.flush(batch, ordering.settled[shadow.kind])
        settled = 0 if _ACROSS_GROUPS in timed.eras else ordering.settled[shadow.kind]
        for earlier in _CONFLICTS[kind]:
            if shadow.times.get(earlier, -1) >= settled:
                self._check(batch, shadow, access, earlier, timed)
        shadow.times[kind] = timed.time
        if kind != READ or shadow.kind == BUFFERS:
            shadow.record(batch, kind, timed)
            return
        shadow.deferred.append(timed)
        shadow.deferred_cells += access.cells.size + 256
        if shadow.deferred_cells > _MAX_DEFERRED_CELLS:
            shadow.flush(batch, ordering.settled[shadow.kind])

    def after_write(self, batch: Batch, access: Access) -> None:
        """Reports the invocations whose value was lost to another's in the same op."""
        if access.kind == WRITE and (shadow := self._shadows.get(access.memory.storage)):
            self._check(batch, shadow, access, WRITE, self._timed(batch, shadow, access))

    def _timed(self, batch: Batch, shadow: _Shadow, access: Access) -> _Timed:
        ordering, eras = self._ordering, {}
        if shadow.kind == BUFFERS and max(batch.launch.groups) > 1:
            eras[_ACROSS_GROUPS] = batch.group_ids + 1
        if batch.size > 1:
            eras[_IN_GROUP] = ordering.group_intervals[shadow.kind]
            if self._has_subgroup_barriers:
                eras[_IN_SUBGROUP] = ordering.subgroup_intervals[shadow.kind]
        number = self._numbers.setdefault(batch.instruction, min(len(self._numbers) + 1, _OP_MASK))
        return _Timed(access.cells, access.active, ordering.fences << _FENCES | number, eras, ordering.clock)

    def _check(
        self, batch: Batch, shadow: _Shadow, access: Access, earlier: AccessKind, timed: _Timed
    ) -> None:
        found, first, changed = None, None, None
        for level, records, where in shadow.conflicts(batch, earlier, timed):
            if access.kind == earlier == WRITE:
                changed = _differs(access) if changed is None else changed
                where = where & changed
            if self._released is not None:
                where = where & ~self._handed_over(batch, shadow, level, records)
            if where.any():
                first = first or (level, records, first_spot(where))
                found = where if found is None else found | where
        if not first or found is None:
            return
        level, records, spot = first
        record, last = int(at(records, spot)), self._ordering.barrier
        other = next(each for each, number in self._numbers.items() if number == record & _OP_MASK)
        group = (record >> _ERA) - 1 if level == _ACROSS_GROUPS else batch.invocation(spot).group
        is_between = last and level != _ACROSS_GROUPS and last[2] > record >> _FENCES & MAX_FENCES
        race: Callable[[], Race] = lambda: Race(  # noqa: E731
            batch.witness(spot),
            access.kind,
            Witness(other.op, Invocation(group, record >> _LOCAL & _LOCAL_MASK), other.calls),
            earlier,
            Element(access.memory.variable, access.offset_of(at(access.cells, spot))),
            access.memory.space,
            last[0] if last and is_between else None,
        )
        batch.findings.add_race(batch.instruction.op, other.op, race, batch.count(found))

    def _handed_over(self, batch: Batch, shadow: _Shadow, level: int, records: Array) -> Array:
        """Where the other side ran a barrier and an atomic after its access, and this one an atomic since."""
        ordering, fences = self._ordering, np.minimum(records >> _FENCES & MAX_FENCES, MAX_FENCES - 1)
        assert self._released is not None
        if level == _ACROSS_GROUPS:
            groups = (records >> _ERA) - 1
            released = self._released.take(groups, mode="clip")
            acquired = ordering.acquired.max(axis=1, keepdims=True)
            is_seen = np.where(groups < batch.group_ids[0], acquired > 0, acquired > fences)
        else:
            every = np.broadcast_to(ordering.released[shadow.kind], (batch.groups, batch.size))
            others = np.minimum(records >> _LOCAL & _LOCAL_MASK, batch.size - 1)
            released = every[np.arange(batch.groups).reshape(-1, 1), others]
            is_seen = ordering.acquired > fences
        handed: Array = (released > fences) & is_seen
        return handed
