"""The shadow of one shared memory: who touched each cell, and in which interval.

A record is one integer. From the top it holds an era, an invocation, a time and an instruction. Each cell
keeps two records for each sort of access, those of the lowest and the highest invocation in the latest era.
If anyone but the present invocation was there, one of the two was. Each `Level` has its own era.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spirv_mlir.kernel.ordering.semantics import DEVICE, SUBGROUP, WORKGROUP, Access
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.memory.storage import Storage
from spirv_mlir.simulator.memory.tables import Table
from spirv_mlir.simulator.values import EVERYONE, Array

# The era is the workgroup's number at the level `DEVICE`, and the interval of the workgroup or the subgroup
# at theirs. At the level `EVER`, which is for accesses that no barrier settles, it is always 1.
Level = int
EVER = 0
_MAX_DEFERRED_CELLS = 1 << 21


class Packing(NamedTuple):
    """The lowest bit of each part of a record."""

    time: int
    lane: int
    era: int

    @property
    def max_era(self) -> int:
        return (1 << 63 - self.era) - 1

    @property
    def lanes(self) -> int:
        return (1 << self.era - self.lane) - 1

    def flip(self, level: Level) -> int:
        """The bits to invert so that the greatest record is that of the lowest workgroup or invocation."""
        return self.max_era << self.era if level == DEVICE else self.lanes << self.lane


class Timed(NamedTuple):
    """An access as the shadow takes it. `stamp` is the part of its records below the invocation."""

    access: Access
    cells: Array
    active: Array
    stamp: int
    eras: dict[Level, Array]
    interval: int


def _split_cells(cells: Array, split: int) -> Array:
    parts: Array = cells * split + np.arange(split).reshape(-1, 1, 1, 1)
    return parts.reshape(-1, *cells.shape[1:])


class Shadow:
    def __init__(self, storage: Storage, packing: Packing) -> None:
        self._owners, self._width, self._packing = storage.owners, storage.width, packing
        self._records: dict[tuple[Access, Level], tuple[Table, Table]] = {}
        # The last interval in which each sort of access was made.
        self.intervals: dict[Access, int] = {}
        # Reads of workgroup memory, most of which a barrier settles before any write asks about them.
        self._deferred: list[Timed] = []
        self._deferred_cells = 0

    def follow(self, split: int, width: int) -> None:
        """The storage has grown, or cut each cell into `split`."""
        self._width = width
        self._records = {
            key: (low.following(split, width), high.following(split, width))
            for key, (low, high) in self._records.items()
        }
        self._deferred = [each._replace(cells=_split_cells(each.cells, split)) for each in self._deferred]

    def forget_intervals(self) -> None:
        self._records = {key: tables for key, tables in self._records.items() if key[1] in (EVER, DEVICE)}
        self._deferred = []

    def record(self, batch: Batch, timed: Timed) -> None:
        packing = self._packing
        for level, era in timed.eras.items():
            if (key := (timed.access, level)) not in self._records:
                low, high = (Table(np.zeros(self._width, np.int64), self._owners) for _ in range(2))
                self._records[key] = low, high
            low, high = self._records[key]
            records = (era << packing.era | timed.stamp) | batch.local_ids << packing.lane
            low.raise_to(timed.cells, records ^ packing.flip(level), timed.active)
            high.raise_to(timed.cells, records, timed.active)

    def defer(self, batch: Batch, timed: Timed, settled: int) -> None:
        self._deferred.append(timed)
        self._deferred_cells += timed.cells.size + 256
        if self._deferred_cells > _MAX_DEFERRED_CELLS:
            self.flush(batch, settled)

    def flush(self, batch: Batch, settled: int) -> None:
        for timed in self._deferred:
            if timed.interval >= settled:
                self.record(batch, timed)
        self._deferred, self._deferred_cells = [], 0

    def conflicts(
        self, batch: Batch, earlier: Access, timed: Timed, levels: list[Level]
    ) -> Iterator[tuple[Level, Array, Array]]:
        """Yields a level, the records of others in the present era, and where they stand."""
        foreign, packing = None, self._packing
        for level in levels:
            era = timed.eras[level]
            for table, flip in zip(self._records.get((earlier, level), ()), (packing.flip(level), 0)):
                stored = table.get(timed.cells)
                if not stored.any():
                    break
                records = stored ^ flip if flip else stored
                if level == DEVICE:
                    where = (records >> packing.era != era) & (stored != 0)
                else:
                    width = batch.subgroup_size if level == WORKGROUP and SUBGROUP in timed.eras else 1
                    others, own = records >> packing.lane & packing.lanes, batch.local_ids
                    is_other = others != own if width == 1 else others // width != own // width
                    where = is_other & (records >> packing.era == era)
                    if foreign is not None:
                        # Intervals are counted for each workgroup, so another's say nothing.
                        where = where & ~foreign
                if where.any() and (timed.active is EVERYONE or (where := where & timed.active).any()):
                    if level == DEVICE:
                        foreign = where if foreign is None else foreign | where
                    yield level, records, where
