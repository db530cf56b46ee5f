"""Asks `History` about the pairs of accesses that a ledger has, once for all pairs that are alike."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from spirv_mlir.kernel.ordering.history import Visit
from spirv_mlir.kernel.ordering.semantics import DEVICE, INVOCATION, SUBGROUP, WORKGROUP, Access
from spirv_mlir.kernel.program import Instruction
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.observers.races.ledger import Entries, Ledger, is_last_of_run, spans
from spirv_mlir.simulator.observers.races.timeline import Timeline
from spirv_mlir.simulator.values import Array


class Source(NamedTuple):
    """An instruction's access. `memories` are those that its semantics name, if it is an atomic."""

    instruction: Instruction
    access: Access
    memories: int

    def visit(self, group: int, lane: int, time: int) -> Visit:
        return Visit(self.instruction.op, self.access, group, lane, time, self.memories)


class Unordered(NamedTuple):
    """A racing pair. `place` is the later access's among those that were asked about."""

    source: Source
    first: Visit
    second: Visit
    between: list[Visit]
    place: int


class Pairs:
    def __init__(self, timeline: Timeline, sources: list[Source]) -> None:
        self._timeline, self._sources = timeline, sources
        # The sorts of pair that are ordered as of one time.
        self._ordered: set[Hashable] = set()
        self._time = -1

    def first_unordered(
        self, batch: Batch, ledger: Ledger, later: Entries, is_lost: bool
    ) -> Unordered | None:
        """`later` has the accesses of one execution. `is_lost` asks only about a store's own op."""
        timeline = self._timeline
        if (earlier := ledger.find(later.keys)) is None:
            return None
        if self._time != timeline.history.now:
            self._ordered, self._time = set(), timeline.history.now
        firsts, seconds, distances = self._conflicting(batch, earlier, later, is_lost)
        paths = (
            timeline.paths(batch, each) for each in (earlier.invocations[firsts], later.invocations[seconds])
        )
        columns = [earlier.sources[firsts], earlier.times[firsts], distances, *paths]
        order = np.lexsort(columns)
        ends = np.flatnonzero(is_last_of_run(*(column[order] for column in columns))) + 1
        sorts = zip(*(column[order[ends - 1]].tolist() for column in columns))
        for start, end, sort in zip([0, *ends.tolist()], ends.tolist(), sorts):
            source = self._sources[later.sources[0]]
            if (key := (source.access, source.memories, sort)) in self._ordered:
                continue
            for pair in order[start:end]:
                first, second = (
                    self._visit(batch, earlier, firsts[pair]),
                    self._visit(batch, later, seconds[pair]),
                )
                if timeline.history.orders(first, second):
                    self._ordered.add(key)
                    break
                between = list(self._between(batch, earlier, firsts[pair]))
                if not (between and timeline.history.orders(first, second, between)):
                    culprit = self._sources[earlier.sources[firsts[pair]]]
                    return Unordered(culprit, first, second, between, int(seconds[pair]))
        return None

    def _conflicting(
        self, batch: Batch, earlier: Entries, later: Entries, is_lost: bool
    ) -> tuple[Array, Array, Array]:
        """The pairs that race unless they are ordered, as places in the two, with their distances."""
        # Of the invocations that are alike, two will do for each cell: one may be the earlier itself.
        columns = [
            self._timeline.paths(batch, later.invocations),
            later.keys,
            later.invocations // batch.size,
        ]
        order = np.lexsort(columns)
        ends = is_last_of_run(*(column[order] for column in columns))
        chosen = order[ends | np.roll(ends, 1)]
        seconds, firsts = spans(earlier.keys, later.keys[chosen])
        seconds = chosen[seconds]
        one, other = earlier.invocations[firsts], later.invocations[seconds]
        subgroups = [each % batch.size // batch.subgroup_size for each in (one, other)]
        distances = np.select(
            [one // batch.size != other // batch.size, subgroups[0] != subgroups[1], one != other],
            [DEVICE, WORKGROUP, SUBGROUP],
            INVOCATION,
        )
        access = self._sources[later.sources[0]].access
        numbers, indices = np.unique(earlier.sources[firsts], return_inverse=True)
        accesses = [self._sources[number].access for number in numbers.tolist()]
        least = np.array([each.conflicts_from(access) or DEVICE + 1 for each in accesses], int)
        is_peer = earlier.serials[firsts] == later.serials[0]
        conflicts = (distances >= least[indices]) & (is_peer if is_lost else ~is_peer | (one < other))
        if access.is_store and not is_lost:
            is_store = np.array([each.is_store for each in accesses], bool)
            conflicts &= ~is_store[indices] | later.overwrites[seconds]
        return firsts[conflicts], seconds[conflicts], distances[conflicts]

    def _visit(self, batch: Batch, entries: Entries, place: int) -> Visit:
        row, lane = divmod(int(entries.invocations[place]), batch.size)
        source = self._sources[int(entries.sources[place])]
        return source.visit(self._timeline.group_ids[row], lane, int(entries.times[place]))

    def _between(self, batch: Batch, entries: Entries, first: int) -> Iterator[Visit]:
        is_later = (entries.keys == entries.keys[first]) & (entries.serials >= entries.serials[first])
        places = np.flatnonzero(is_later)
        for place in places[np.argsort(entries.serials[places], kind="stable")].tolist():
            if place != first:
                yield self._visit(batch, entries, place)
