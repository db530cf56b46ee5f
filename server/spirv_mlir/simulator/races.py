"""The shadow of shared memory: who read, wrote and updated each cell. Races follow from it, in any order.

A record is one integer. From the top it holds an era, an invocation, a count of barriers and an op. Each cell
keeps two records for each kind of access, those of the lowest and the highest invocation in the latest era.
If anyone but the present invocation was there, one of the two was. The era is the barrier interval of a
workgroup or of a subgroup; for buffers a third pair has the workgroup's number in its place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spirv_mlir.ir.ops import Op
from spirv_mlir.simulator.batch import Batch, at, first_spot
from spirv_mlir.simulator.findings import Account, Invocation
from spirv_mlir.simulator.ordering import BUFFERS, MAX_FENCES
from spirv_mlir.simulator.tables import Table
from spirv_mlir.simulator.values import EVERYONE, Array

if TYPE_CHECKING:
    from spirv_mlir.simulator.memory import Memory

READ, WRITE, ATOMIC_READ, ATOMIC_WRITE = range(4)
_CONFLICTS = {
    READ: (WRITE, ATOMIC_WRITE),
    WRITE: (WRITE, READ, ATOMIC_READ, ATOMIC_WRITE),
    ATOMIC_READ: (WRITE,),
    ATOMIC_WRITE: (WRITE, READ),
}
VERBS = ("reads", "writes", "atomically reads", "atomically updates")
_PAST = ("read", "wrote", "atomically read", "atomically updated")

_OP_MASK, _FENCES, _LOCAL, _ERA = (1 << 17) - 1, 17, 29, 41
MAX_ERA, MAX_INVOCATIONS = (1 << 22) - 1, 1 << 12
_LOCAL_MASK = MAX_INVOCATIONS - 1
_ACROSS_GROUPS, _IN_GROUP, _IN_SUBGROUP = range(3)
# The bits to invert so that the greatest record is that of the lowest workgroup or invocation.
_FLIPS = (MAX_ERA << _ERA, _LOCAL_MASK << _LOCAL, _LOCAL_MASK << _LOCAL)
_MAX_DEFERRED_CELLS = 1 << 21


class _Touch(NamedTuple):
    cells: Array
    active: Array
    stamp: int
    # By level.
    eras: dict[int, Array]
    time: int


def stamp_of(batch: Batch, op: Op) -> int:
    numbers = batch.launch.op_numbers
    return batch.ordering.fences << _FENCES | numbers.setdefault(op, min(len(numbers) + 1, _OP_MASK))


def global_records(batch: Batch, op: Op) -> Array:
    return (batch.group_ids + 1) << _ERA | batch.local_ids << _LOCAL | stamp_of(batch, op)


def author_of(record: int, op_numbers: dict[Op, int]) -> tuple[Invocation, Op]:
    """Reads a record whose era is a workgroup."""
    op = next(op for op, number in op_numbers.items() if number == record & _OP_MASK)
    return Invocation((record >> _ERA) - 1, record >> _LOCAL & _LOCAL_MASK), op


class Shadow:
    def __init__(self, kind: int, width: int, owners: tuple[int, int]) -> None:
        self._kind, self._width, self._owners = kind, width, owners
        self._records: dict[tuple[int, int], tuple[Table, Table]] = {}
        # When each kind of access was last made.
        self._times: dict[int, int] = {}
        # Reads of workgroup memory, most of which a barrier settles before any write asks about them.
        self._deferred: list[_Touch] = []
        self._deferred_cells = 0

    def resize(self, rows: Callable[[Array], Array], width: int, split: int = 1) -> None:
        """Follows the memory, which has grown or has cut each cell into `split`."""
        self._width = width
        self._records = {
            key: (low.converted(rows), high.converted(rows)) for key, (low, high) in self._records.items()
        }
        parts = np.arange(split).reshape(-1, 1, 1, 1)
        self._deferred = [
            touch._replace(cells=(touch.cells * split + parts).reshape(-1, *touch.cells.shape[1:]))
            for touch in self._deferred
        ]

    def touch(
        self,
        batch: Batch,
        op: Op,
        memory: Memory,
        access: int,
        cells: Array,
        active: Array,
        differs: Callable[[], Array] | None = None,
    ) -> None:
        """Reports the races with earlier accesses, and adds this one. `differs` says where a write does."""
        touch = self._touch(batch, op, cells, active)
        batch.ordering.touched[self._kind] = True
        if access in (WRITE, ATOMIC_WRITE):
            self._flush(batch)
        settled = 0 if _ACROSS_GROUPS in touch.eras else batch.ordering.settled[self._kind]
        for earlier in _CONFLICTS[access]:
            if self._times.get(earlier, -1) >= settled:
                self._check(batch, op, memory, access, earlier, touch, differs if earlier == WRITE else None)
        self._times[access] = touch.time
        if access != READ or self._kind == BUFFERS:
            self._record(batch, access, touch)
            return
        self._deferred.append(touch)
        self._deferred_cells += cells.size + 256
        if self._deferred_cells > _MAX_DEFERRED_CELLS:
            self._flush(batch)

    def check_peers(
        self, batch: Batch, op: Op, memory: Memory, cells: Array, active: Array, lost: Callable[[], Array]
    ) -> None:
        """After a write: reports the invocations whose value was `lost` to another's in the same op."""
        self._check(batch, op, memory, WRITE, WRITE, self._touch(batch, op, cells, active), lost)

    def _touch(self, batch: Batch, op: Op, cells: Array, active: Array) -> _Touch:
        ordering, eras = batch.ordering, {}
        if self._kind == BUFFERS and max(batch.launch.dispatch.groups) > 1:
            eras[_ACROSS_GROUPS] = batch.group_ids + 1
        if batch.size > 1:
            eras[_IN_GROUP] = ordering.group_intervals[self._kind]
            if batch.launch.has_subgroup_barriers:
                eras[_IN_SUBGROUP] = ordering.subgroup_intervals[self._kind]
        return _Touch(cells, active, stamp_of(batch, op), eras, ordering.clock)

    def _flush(self, batch: Batch) -> None:
        for touch in self._deferred:
            if touch.time >= batch.ordering.settled[self._kind]:
                self._record(batch, READ, touch)
        self._deferred, self._deferred_cells = [], 0

    def _record(self, batch: Batch, access: int, touch: _Touch) -> None:
        for level, era in touch.eras.items():
            if (access, level) not in self._records:
                low, high = (Table(np.zeros(self._width, np.int64), self._owners) for _ in range(2))
                self._records[access, level] = low, high
            low, high = self._records[access, level]
            records = (era << _ERA | touch.stamp) | batch.local_ids << _LOCAL
            low.raise_to(touch.cells, records ^ _FLIPS[level], touch.active)
            high.raise_to(touch.cells, records, touch.active)

    def _conflicts(self, batch: Batch, earlier: int, touch: _Touch) -> Iterator[tuple[int, Array, Array]]:
        """Yields a level, the records of others that no barrier orders, and where they stand."""
        foreign = None
        for level, era in touch.eras.items():
            for table, flip in zip(self._records.get((earlier, level), ()), (_FLIPS[level], 0)):
                stored = table.get(touch.cells)
                if not stored.any():
                    break
                records = stored ^ flip if flip else stored
                if level == _ACROSS_GROUPS:
                    where = (records >> _ERA != era) & (stored != 0)
                else:
                    width = batch.subgroup_size if level == _IN_GROUP and _IN_SUBGROUP in touch.eras else 1
                    others, own = records >> _LOCAL & _LOCAL_MASK, batch.local_ids
                    is_other = others != own if width == 1 else others // width != own // width
                    where = is_other & (records >> _ERA == era)
                    if foreign is not None:
                        # Intervals are counted for each workgroup, so another's say nothing.
                        where = where & ~foreign
                if where.any() and (touch.active is EVERYONE or (where := where & touch.active).any()):
                    if level == _ACROSS_GROUPS:
                        foreign = where if foreign is None else foreign | where
                    yield level, records, where

    def _check(
        self,
        batch: Batch,
        op: Op,
        memory: Memory,
        access: int,
        earlier: int,
        touch: _Touch,
        differs: Callable[[], Array] | None,
    ) -> None:
        found, first, changed = None, None, None
        for level, records, where in self._conflicts(batch, earlier, touch):
            if differs:
                changed = differs() if changed is None else changed
                where = where & changed
            if batch.launch.released is not None:
                where = where & ~self._handed_over(batch, level, records)
            if where.any():
                first = first or (level, records, first_spot(where))
                found = where if found is None else found | where
        if first and found is not None:
            level, records, spot = first
            record = int(at(records, spot))
            other, other_op = author_of(record, batch.launch.op_numbers)
            who = batch.invocation(spot)
            other = other if level == _ACROSS_GROUPS else Invocation(who.group, other.local)
            race = _Race(access, who, earlier, other, other_op, record >> _FENCES & MAX_FENCES)
            element = int(at(touch.cells, spot)) * memory.unit
            batch.launch.findings.add(
                "data-race",
                _place_of_pair(batch, op, other_op),
                who,
                batch.count(found),
                lambda: race.account(batch, memory.element(element), self._kind),
            )

    def _handed_over(self, batch: Batch, level: int, records: Array) -> Array:
        """Where the other side ran a barrier and an atomic after its access, and this one an atomic since."""
        ordering, fences = batch.ordering, np.minimum(records >> _FENCES & MAX_FENCES, MAX_FENCES - 1)
        assert batch.launch.released is not None
        if level == _ACROSS_GROUPS:
            groups = (records >> _ERA) - 1
            released = batch.launch.released.take(groups, mode="clip")
            acquired = ordering.acquired.max(axis=1, keepdims=True)
            is_seen = np.where(groups < batch.first_group, acquired > 0, acquired > fences)
        else:
            every = np.broadcast_to(ordering.released[self._kind], (batch.groups, batch.size))
            others = np.minimum(records >> _LOCAL & _LOCAL_MASK, batch.size - 1)
            released = every[batch.group_ids - batch.first_group, others]
            is_seen = ordering.acquired > fences
        handed: Array = (released > fences) & is_seen
        return handed


def _place_of_pair(batch: Batch, op: Op, other: Op) -> Op:
    """In a loop two ops race in both orders, which is one fault."""
    hazards = batch.launch.findings.hazards
    mirrored = ("data-race", op) not in hazards and hazards.get(("data-race", other))
    return other if mirrored and mirrored.notes[0][0] is op else op


class _Race(NamedTuple):
    access: int
    who: Invocation
    earlier: int
    other: Invocation
    other_op: Op
    fences: int

    def account(self, batch: Batch, element: str, kind: int) -> Account:
        other, past = batch.launch.findings.name(self.other, self.who), _PAST[self.earlier]
        notes, last = [(self.other_op, f"{other} {past} it here")], batch.ordering.barrier
        if self.other.group != self.who.group:
            gap = "and nothing orders two workgroups"
        elif last and last[2] > self.fences:
            memory = "buffers" if kind == BUFFERS else "workgroup memory"
            gap = f"and the barrier on line {last[0].line + 1} does not order the two"
            notes.append((last[0], f"its scopes or its semantics do not order {memory} for the two"))
        else:
            gap = "with no barrier between"
        place = f"on line {self.other_op.line + 1}"
        return f"{VERBS[self.access]} {element}, which {other} {past} {place}, {gap}", notes
