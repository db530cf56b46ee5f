"""Every access to one shared memory, by cell, for kernels in which more than barriers may order them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spirv_mlir.simulator.values import Array

# A key is a cell, and below it the workgroup's row in its batch where each has a memory of its own.
ROW_BITS = 20
_MAX_PENDING = 1 << 20


class Entries(NamedTuple):
    """Accesses, one for each cell and invocation.

    `sources` number the instruction and the sort of access, and `serials` the execution. `overwrites` marks a
    plain store that changed its cell, which was checked against all before it and now stands in for them.
    """

    keys: Array
    invocations: Array
    sources: Array
    serials: Array
    times: Array
    overwrites: Array

    def at(self, places: Array) -> Entries:
        return Entries(*(column[places] for column in self))


def _joined(parts: list[Entries]) -> Entries:
    return Entries(*map(np.concatenate, zip(*parts)))


def is_last_of_run(*columns: Array) -> Array:
    """For sorted rows: where the next one differs."""
    differs = np.ones(len(columns[0]), bool)
    differs[:-1] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return differs


def _current(entries: Entries) -> Entries:
    """Sorted by key, without those that were overwritten or that an invocation has since repeated."""
    entries = entries.at(np.lexsort((entries.serials, entries.sources, entries.invocations, entries.keys)))
    ends = is_last_of_run(entries.keys)
    starts = np.flatnonzero(np.roll(ends, 1))
    if not len(starts):
        return entries
    cuts = np.maximum.reduceat(entries.serials * entries.overwrites, starts)
    is_current = entries.serials >= cuts[np.cumsum(ends) - ends]
    return entries.at(is_current & is_last_of_run(entries.keys, entries.invocations, entries.sources))


def spans(sorted_keys: Array, keys: Array) -> tuple[Array, Array]:
    """Each match of one of `keys` among the sorted ones, as its index in the one and in the other."""
    low, high = sorted_keys.searchsorted(keys), sorted_keys.searchsorted(keys, "right")
    owners = np.repeat(np.arange(len(keys)), high - low)
    return owners, np.arange(len(owners)) + (high - np.cumsum(high - low))[owners]


class Ledger:
    """Sorted runs that double in size, so that neither adding nor finding has to go through them all."""

    def __init__(self) -> None:
        self._runs: list[Entries] = []
        self._pending: list[Entries] = []
        self._pending_count = 0

    def add(self, entries: Entries) -> None:
        self._pending.append(entries)
        self._pending_count += len(entries.keys) + 256
        if self._pending_count > _MAX_PENDING:
            self._sort()

    def _sort(self) -> None:
        if not self._pending:
            return
        run, self._pending, self._pending_count = _current(_joined(self._pending)), [], 0
        while self._runs and len(self._runs[-1].keys) <= 2 * len(run.keys):
            run = _current(_joined([self._runs.pop(), run]))
        self._runs.append(run)

    def find(self, keys: Array) -> Entries | None:
        """The current entries with these keys, sorted by key."""
        self._sort()
        keys = np.unique(keys)
        found = [run.at(spans(run.keys, keys)[1]) for run in self._runs]
        return _current(_joined(found)) if found else None

    def split(self, split: int) -> None:
        """Follows the storage, which has cut each cell into `split`."""
        parts, self._runs, self._pending = self._runs + self._pending, [], []
        for entries in parts:
            cells, rows = entries.keys >> ROW_BITS, entries.keys & (1 << ROW_BITS) - 1
            for part in range(split):
                self.add(entries._replace(keys=cells * split + part << ROW_BITS | rows))
