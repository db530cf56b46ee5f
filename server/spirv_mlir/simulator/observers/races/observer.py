"""Checks each access to shared memory against the earlier ones."""

from __future__ import annotations

from math import prod

import numpy as np

from spirv_mlir.kernel.findings import Invocation, Race, Witness
from spirv_mlir.kernel.names import Element
from spirv_mlir.kernel.ordering import semantics
from spirv_mlir.kernel.ordering.gaps import gap_between
from spirv_mlir.kernel.ordering.model import memory_model_of
from spirv_mlir.kernel.ordering.semantics import BUFFERS, DEVICE, SUBGROUP, TILES, WORKGROUP
from spirv_mlir.kernel.program import Instruction, Kind
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.batch import Access, Batch, Observer
from spirv_mlir.simulator.memory.storage import Storage
from spirv_mlir.simulator.memory.tables import Table
from spirv_mlir.simulator.observers.races.ledger import ROW_BITS, Entries, Ledger
from spirv_mlir.simulator.observers.races.pairs import Pairs, Source, Unordered
from spirv_mlir.simulator.observers.races.shadow import EVER, Level, Packing, Shadow, Timed
from spirv_mlir.simulator.observers.races.timeline import TIME_BITS, Timeline
from spirv_mlir.simulator.values import UNSET, Array, Spot, at, first_spot

_ONE: Array = np.ones((1, 1), np.int64)
_NOWHERE: Array = np.zeros((1, 1), bool)


class _Watched:
    """All that is kept of one storage. `number` tells it from the others."""

    def __init__(self, storage: Storage, memory: int, number: int, packing: Packing) -> None:
        self.storage, self.memory, self.number = storage, memory, number
        self._unit, self._width = storage.unit, storage.width
        self.shadow, self.ledger = Shadow(storage, packing), Ledger()
        # For each cell, the `Turn.head` of an atomic that reads it.
        self.heads: Table | None = None

    def follow_storage(self) -> None:
        """The storage may have grown, or cut its cells smaller."""
        storage, split = self.storage, self._unit // self.storage.unit
        if split == 1 and storage.width == self._width:
            return
        self._unit, self._width = storage.unit, storage.width
        self.shadow.follow(split, self._width)
        self.heads = self.heads and self.heads.following(split, self._width)
        if split > 1:
            self.ledger.split(split)


def _differs(access: Access) -> Array:
    """Where a write has other bits than the memory now holds."""
    held, marks = access.memory.storage.read(access.cells)
    different: Array = held != access.bits
    return different if marks is None else different | (marks == UNSET)


def _kind_of(access: semantics.Access) -> AccessKind:
    return AccessKind(access.writes + 2 * (access.atomic_scope is not None))


class Races(Observer):
    def __init__(self) -> None:
        self._watched: dict[Storage, _Watched] = {}
        self._sources: list[Source] = []
        self._numbers: dict[tuple[Instruction, int, bool], int] = {}
        # Counts the accesses, and the storages that were ever watched.
        self._serial = self._storages = 0
        self._is_started = False

    def enter_batch(self, batch: Batch) -> None:
        if not self._is_started:
            self._is_started, self._model = True, memory_model_of(batch.program.function)
            self._timeline = Timeline(self._model, batch.subgroup_size)
            self._pairs = Pairs(self._timeline, self._sources)
            # An instruction may read and write, in each of two kinds of memory.
            time = (4 * len(batch.program.instructions)).bit_length()
            self._packing = Packing(time, time + TIME_BITS, time + TIME_BITS + (batch.size - 1).bit_length())
            self._has_groups = prod(batch.launch.groups) > 1
        self._timeline.start(batch)

    def leave_batch(self, batch: Batch) -> None:
        self._watched = {storage: each for storage, each in self._watched.items() if each.memory == BUFFERS}
        for watched in self._watched.values() if not self._model.hands_over_between_groups else ():
            watched.ledger = Ledger()

    def synchronize(self, batch: Batch, instruction: Instruction) -> None:
        if instruction.kind is Kind.ATOMIC:
            return
        timeline = self._timeline
        before = timeline.clock
        timeline.barrier(batch, instruction.op)
        for watched in self._watched.values() if self._model.intricate_memories else ():
            if timeline.settled[watched.memory] > before and self._model.is_forgotten_when_settled(
                watched.memory
            ):
                watched.ledger = Ledger()
        if timeline.clock > self._packing.max_era - 2:
            timeline.restart_intervals()
            for watched in self._watched.values():
                watched.shadow.forget_intervals()

    def access(self, batch: Batch, access: Access) -> None:
        memory = access.memory
        if not (memory.may_change and memory.is_shared):
            return
        if (watched := self._watched.get(memory.storage)) is None:
            kind, self._storages = TILES if memory.space == "Workgroup" else BUFFERS, self._storages + 1
            watched = self._watched[memory.storage] = _Watched(
                memory.storage, kind, self._storages, self._packing
            )
        watched.follow_storage()
        self._serial += 1
        self._time = self._timeline.history.now
        self._timeline.fences[watched.memory].clear()
        if access.kind.writes:
            watched.shadow.flush(batch, self._timeline.settled[watched.memory])
        if access.kind >= AccessKind.ATOMIC_READ:
            self._atomic(batch, watched, access)
            return
        timed = self._timed(batch, watched, access, access.kind.writes, access.active)
        self._check(batch, watched, access, timed)
        self._record(batch, watched, access, timed)
        if watched.heads and access.kind.writes:
            watched.heads.put(access.cells, _ONE[None] * self._timeline.next_turn, access.active)

    def after_write(self, batch: Batch, access: Access) -> None:
        """Reports the invocations whose value was lost to another's in the same op."""
        if access.kind == AccessKind.WRITE and (watched := self._watched.get(access.memory.storage)):
            self._check(
                batch, watched, access, self._timed(batch, watched, access, True, access.active), True
            )

    def _atomic(self, batch: Batch, watched: _Watched, access: Access) -> None:
        """It is recorded before it is checked, since two invocations may race in one op."""
        failed, sides = access.failed, [(access.kind.writes, access.active)]
        if failed is not None:
            sides = [(True, access.active & ~failed), (False, access.active & failed)]
        parts = [self._timed(batch, watched, access, writes, active) for writes, active in sides]
        if self._model.hands_over:
            self._take_turns(batch, watched, access, parts[0].access)
        parts = [timed for timed in parts if failed is None or timed.active.any()]
        for timed in parts:
            self._record(batch, watched, access, timed)
        for timed in parts:
            self._check(batch, watched, access, timed)

    def _take_turns(self, batch: Batch, watched: _Watched, access: Access, meaning: semantics.Access) -> None:
        storage, timeline = watched.storage, self._timeline
        heads = watched.heads = watched.heads or Table(np.zeros(storage.width, np.int64), storage.owners)
        rows = np.arange(batch.groups).reshape(-1, 1)
        if not meaning.reads:
            heads.raise_to(
                access.cells, (timeline.next_turn + rows * batch.size + batch.local_ids)[None], access.active
            )
        offsets = access.cells[0] * storage.unit << ROW_BITS | rows * (watched.memory == TILES)
        columns = [offsets, heads.get(access.cells)[0], _NOWHERE if access.failed is None else access.failed]
        timeline.atomic(batch, meaning, watched.number, access.active, columns)

    def _number(self, batch: Batch, memory: int, writes: bool) -> int:
        """That of the present instruction's access among the sources."""
        instruction = batch.instruction
        if (number := self._numbers.get(key := (instruction, memory, writes))) is None:
            meaning = self._model.access(instruction.op, memory, writes)
            has_failed = not writes and "CompareExchange" in instruction.form.name
            named = (
                0 if meaning.atomic_scope is None else self._model.sync(instruction.op, has_failed).memories
            )
            number = self._numbers[key] = len(self._sources)
            self._sources.append(Source(instruction, meaning, named))
        return number

    def _timed(self, batch: Batch, watched: _Watched, access: Access, writes: bool, active: Array) -> Timed:
        timeline, memory = self._timeline, watched.memory
        number = self._number(batch, memory, writes)
        meaning, eras = self._sources[number].access, dict[Level, Array]()
        if memory == BUFFERS and self._has_groups:
            eras[DEVICE] = batch.group_ids + 1
        if batch.size > 1:
            if is_loose := memory & self._model.loose_memories:
                eras[EVER] = _ONE
            if not is_loose or self._model.is_plain(meaning):
                eras[WORKGROUP] = timeline.group_intervals[memory]
                if timeline.has_subgroups:
                    eras[SUBGROUP] = timeline.subgroup_intervals[memory]
        stamp = (self._time & (1 << TIME_BITS) - 1) << self._packing.time | number
        return Timed(meaning, access.cells, active, stamp, eras, timeline.clock)

    def _record(self, batch: Batch, watched: _Watched, access: Access, timed: Timed) -> None:
        shadow = watched.shadow
        shadow.intervals[timed.access] = timed.interval
        if access.kind == AccessKind.READ and watched.memory == TILES and EVER not in timed.eras:
            shadow.defer(batch, timed, self._timeline.settled[TILES])
        else:
            shadow.record(batch, timed)
        if watched.memory & self._model.intricate_memories:
            watched.ledger.add(self._entries(batch, watched, access, timed, timed.active)[0])

    def _entries(
        self, batch: Batch, watched: _Watched, access: Access, timed: Timed, where: Array
    ) -> tuple[Entries, tuple[Array, ...]]:
        """Those of the present access where it is true, and their spots."""
        full = (len(timed.cells), batch.groups, batch.size)
        spots = _, rows, lanes = np.nonzero(np.broadcast_to(where, full))
        keys = np.broadcast_to(timed.cells, full)[spots].astype(np.int64) << ROW_BITS
        overwrites = np.broadcast_to(_differs(access) if timed.access.is_store else False, full)[spots]
        constants = (timed.stamp & (1 << self._packing.time) - 1, self._serial, self._time)
        sources, serials, times = (np.broadcast_to(each, len(keys)) for each in constants)
        invocations = (self._timeline.first_row + rows) * batch.size + lanes
        keys |= rows * (watched.memory == TILES)
        return Entries(keys, invocations, sources, serials, times, overwrites), spots

    def _levels(self, watched: _Watched, earlier: semantics.Access, timed: Timed) -> list[Level]:
        """Those at which an earlier sort of access may conflict with the present one."""
        if (least := earlier.conflicts_from(timed.access)) is None:
            return []
        if EVER in timed.eras and not (WORKGROUP in timed.eras and self._model.is_plain(earlier)):
            return [level for level in timed.eras if level == DEVICE or (level == EVER and least < DEVICE)]
        if (
            DEVICE not in timed.eras
            and watched.shadow.intervals[earlier] < self._timeline.settled[watched.memory]
        ):
            return []
        return [level for level in timed.eras if level >= least]

    def _check(
        self, batch: Batch, watched: _Watched, access: Access, timed: Timed, is_lost: bool = False
    ) -> None:
        """With `is_lost`, the write has been made, and only its peers in the same op are in question."""
        suspects, changed = None, None
        for earlier in [timed.access] if is_lost else watched.shadow.intervals:
            if not (levels := self._levels(watched, earlier, timed)):
                continue
            found, first = None, None
            for level, records, where in watched.shadow.conflicts(batch, earlier, timed, levels):
                if earlier.is_store and timed.access.is_store:
                    changed = _differs(access) if changed is None else changed
                    if not (where := where & changed).any():
                        continue
                if self._may_be_ordered(watched, level):
                    suspects = where if suspects is None else suspects | where
                else:
                    first = first or (level, records, first_spot(where))
                    found = where if found is None else found | where
            if first and found is not None:
                self._report(
                    batch, access, self._recorded(batch, timed, *first), first[2], batch.count(found)
                )
        if suspects is not None and ("data-race", batch.instruction.op) not in batch.findings.first:
            later, spots = self._entries(batch, watched, access, timed, suspects)
            if pair := self._pairs.first_unordered(batch, watched.ledger, later, is_lost):
                self._report(batch, access, pair, tuple(int(axis[pair.place]) for axis in spots), 1)

    def _may_be_ordered(self, watched: _Watched, level: Level) -> bool:
        is_intricate = bool(watched.memory & self._model.intricate_memories)
        return is_intricate and (level != DEVICE or self._model.hands_over_between_groups)

    def _recorded(self, batch: Batch, timed: Timed, level: Level, records: Array, spot: Spot) -> Unordered:
        """The pair of the present access and a record in a shadow."""
        packing, record, own = self._packing, int(at(records, spot)), batch.invocation(spot)
        source, present = (self._sources[each & (1 << packing.time) - 1] for each in (record, timed.stamp))
        group = (record >> packing.era) - 1 if level == DEVICE else own.group
        time = self._time - (self._time - (record >> packing.time)) % (1 << TIME_BITS)
        first = source.visit(group, record >> packing.lane & packing.lanes, time)
        return Unordered(source, first, present.visit(own.group, own.local, self._time), [], 0)

    def _report(self, batch: Batch, access: Access, pair: Unordered, spot: Spot, count: int) -> None:
        other, first = pair.source.instruction, pair.first

        def race() -> Race:
            return Race(
                batch.witness(spot),
                _kind_of(pair.second.access),
                Witness(other.op, Invocation(first.group, first.lane), other.calls),
                _kind_of(first.access),
                Element(access.memory.variable, access.offset_of(at(access.cells, spot))),
                access.memory.space,
                gap_between(self._timeline.history, first, pair.second, pair.between),
            )

        batch.findings.add_race(batch.instruction.op, other.op, race, count)
