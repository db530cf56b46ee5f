"""The barriers and atomics of a launch: as `History` wants them, and as intervals for the shadows."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.ordering.history import Event, History, Lanes, Turn
from spirv_mlir.kernel.ordering.model import MemoryModel, settles
from spirv_mlir.kernel.ordering.semantics import BUFFERS, SUBGROUP, TILES, WORKGROUP, Access, Sync
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.observers.divergence import whole_scopes
from spirv_mlir.simulator.values import EVERYONE, Array

# A shadow's record has this many bits of its time, which serve only to word a race.
TIME_BITS = 10
_FIRST: Array = np.ones((1, 1), np.int64)


class _Arrivals:
    """The invocations at a barrier."""

    def __init__(self, groups: Sequence[int], size: int, mask: Array) -> None:
        self._groups, self._size, self._mask = groups, size, mask

    def lanes(self, group: int) -> Lanes:
        row = self._mask[self._groups.index(group) if len(self._mask) > 1 else 0]
        if len(row) == 1:
            return (1 << self._size) - 1 if row[0] else 0
        return int.from_bytes(np.packbits(row, bitorder="little").tobytes(), "little")

    def turns(self, group: int) -> Sequence[Turn]:
        return ()


class _Turns:
    """The invocations at an atomic. `columns` has their places in the batch, offsets, heads and failures."""

    def __init__(
        self, groups: Sequence[int], size: int, memory: int, first: int, columns: list[Array]
    ) -> None:
        self._groups, self._size, self._memory = groups, size, memory
        self._first, self._columns = first, columns

    def lanes(self, group: int) -> Lanes:
        return sum(1 << turn.lane for turn in self.turns(group))

    def turns(self, group: int) -> Sequence[Turn]:
        start = self._groups.index(group) * self._size
        low, high = self._columns[0].searchsorted((start, start + self._size)).tolist()
        if low == high:
            return ()
        return [
            Turn(place - start, (self._memory, offset), self._first + place, head, failed)
            for place, offset, head, failed in zip(*(column[low:high].tolist() for column in self._columns))
        ]


def _mixed(numbers: Array) -> Array:
    """Scrambles 64-bit numbers, so that sums of them stand for sets."""
    numbers = (numbers + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    numbers = (numbers ^ numbers >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed: Array = numbers ^ numbers >> np.uint64(32)
    return mixed


class Timeline:
    """Time is cut into intervals by the barriers that settle a kind of memory. They are numbered from 1."""

    def __init__(self, model: MemoryModel, subgroup_size: int) -> None:
        self.model, self.history = model, History(subgroup_size)
        # The atomics so far have had lower numbers.
        self.next_turn = 1
        # The workgroups of the batches that later accesses may be ordered after, and the present batch's row.
        self.group_ids: list[int] = []
        self.first_row = 0
        # For each of their invocations, a number that it shares with those that met all the same events.
        self._paths: Array = np.zeros(0, np.uint64)

    def start(self, batch: Batch) -> None:
        ids = batch.group_ids[:, 0].tolist()
        self._groups = range(ids[0], ids[-1] + 1) if ids[-1] - ids[0] < len(ids) else ids
        self._barriers: dict[Hashable, Event] = {}
        self.history.start(self._groups)
        if not self.model.hands_over_between_groups:
            self.history.forget_before(self.history.now)
            self.group_ids = []
        self.first_row = len(self.group_ids)
        self.has_subgroups = self.model.has_subgroup_scope and batch.subgroups > 1
        self.restart_intervals()
        # By kind of memory: the time of the earliest access that may still be asked about.
        self._needed_from = dict.fromkeys((TILES, BUFFERS), self.history.now if not self.first_row else 0)
        if self.model.intricate_memories:
            self.group_ids += ids
            if (needed := len(self.group_ids) * batch.size) > len(self._paths):
                self._paths = np.resize(self._paths, 2 * needed)
            self._own_paths(batch)[:] = batch.local_ids // batch.subgroup_size * self.has_subgroups

    def restart_intervals(self) -> None:
        self.clock = 1
        # By kind of memory: each workgroup's interval, and each invocation's subgroup's.
        self.group_intervals = {TILES: _FIRST, BUFFERS: _FIRST}
        self.subgroup_intervals = {TILES: _FIRST, BUFFERS: _FIRST}
        # Every plain access before this interval is settled, in every workgroup.
        self.settled = {TILES: 1, BUFFERS: 1}
        # The memory barriers since the last access, each with the invocations that ran it.
        self.fences: dict[int, dict[Sync, Array]] = {TILES: {}, BUFFERS: {}}

    def _own_paths(self, batch: Batch) -> Array:
        return self._paths[self.first_row * batch.size :][: batch.groups * batch.size].reshape(-1, batch.size)

    def paths(self, batch: Batch, invocations: Array) -> Array:
        """Equal for invocations that any question to `history` may take for one another."""
        paths: Array = self._paths[invocations]
        if self.model.hands_over:
            return paths + _mixed((invocations // batch.size).astype(np.uint64))
        # Without atomics, so may the workgroups whose invocations went the same ways.
        ways = _mixed(self._own_paths(batch) + batch.local_ids.astype(np.uint64)).sum(axis=1)
        paths += ways[invocations // batch.size]
        return paths

    def _part(self, batch: Batch, marks: Array) -> None:
        paths = self._own_paths(batch)
        paths[:] = _mixed(paths + marks.astype(np.uint64))

    def barrier(self, batch: Batch, op: Op) -> None:
        sync, arrived = self.model.sync(op), batch.active
        if sync.execution and arrived is not EVERYONE:
            # After a divergent barrier its scope counts as ordered, so that one fault gives one finding.
            arrived = whole_scopes(batch, arrived, "Workgroup" if sync.execution == WORKGROUP else "Subgroup")
        self._add_barrier(batch, op, sync, arrived)
        for memory, fences in self.fences.items():
            if not sync.execution:
                fences[sync] = arrived
                continue
            reach = settles(sync, memory)
            for fence, fenced in fences.items():
                if fenced is EVERYONE or not (arrived & ~fenced).any():
                    reach = max(reach, settles(sync, memory, fence))
            if reach:
                self._settle(memory, reach == SUBGROUP and batch.subgroups > 1, arrived)

    def _add_barrier(self, batch: Batch, op: Op, sync: Sync, arrived: Array) -> None:
        key: Hashable = op if arrived is EVERYONE else (op, arrived.shape, arrived.tobytes())
        if (event := self._barriers.get(key)) is None:
            event = self._barriers[key] = Event(op, sync, _Arrivals(self._groups, batch.size, arrived))
        if self.model.intricate_memories and arrived is not EVERYONE:
            self._part(batch, arrived)
        self._add(event)

    def _add(self, event: Event) -> None:
        history = self.history
        history.add(event)
        if history.now % (1 << TIME_BITS) == 0:
            needed = [
                time for memory, time in self._needed_from.items() if memory & self.model.intricate_memories
            ]
            history.forget_before(min([history.now - (1 << TIME_BITS), *needed]))
            self._barriers.clear()

    def _settle(self, memory: int, is_subgroup: bool, arrived: Array) -> None:
        self.clock += 1
        is_all = arrived is EVERYONE
        for intervals in (self.subgroup_intervals, self.group_intervals)[: 2 - is_subgroup]:
            intervals[memory] = (
                _FIRST * self.clock if is_all else np.where(arrived, self.clock, intervals[memory])
            )
        if is_all and not is_subgroup:
            self.settled[memory] = self.clock
            if self.model.is_forgotten_when_settled(memory):
                self._needed_from[memory] = self.history.now

    def atomic(self, batch: Batch, access: Access, memory: int, active: Array, columns: list[Array]) -> None:
        """`columns` has each invocation's offset in that `memory`, its `Turn.head`, and whether it fails."""
        full, op = (batch.groups, batch.size), batch.instruction.op
        places = np.flatnonzero(np.broadcast_to(active, full))
        kept = [places, *(np.broadcast_to(column, full).ravel()[places] for column in columns)]
        turns = _Turns(self._groups, batch.size, memory, self.next_turn, kept)
        self._add(Event(op, self.model.sync(op), turns, access, self.model.sync(op, failed=True)))
        self._part(batch, active * (batch.local_ids + 1))
        self.next_turn += batch.groups * batch.size
