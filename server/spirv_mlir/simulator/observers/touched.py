"""Marks the bytes of each buffer that a launch reads and writes."""

from __future__ import annotations

import numpy as np

from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.batch import Access, Batch, Observer
from spirv_mlir.simulator.memory.storage import Allocation
from spirv_mlir.simulator.memory.tables import Table
from spirv_mlir.simulator.values import Array

_MARK = np.ones((1, 1, 1), bool)


class Touched(Observer):
    """It leaves out the buffers that the text shows nobody to write."""

    def __init__(self) -> None:
        self._cells: dict[tuple[Allocation, AccessKind, int], Table] = {}

    def access(self, batch: Batch, access: Access) -> None:
        storage = access.memory.storage
        if access.memory.may_change and isinstance(storage, Allocation):
            if (key := (storage, access.kind, storage.unit)) not in self._cells:
                self._cells[key] = Table(np.zeros(storage.width, bool))
            self._cells[key].put(access.cells, _MARK, access.active)

    @property
    def allocations(self) -> set[Allocation]:
        return {allocation for allocation, _, _ in self._cells}

    def bytes_of(self, allocation: Allocation, only_written: bool) -> Array:
        """A Boolean for each byte."""
        marks = np.zeros(allocation.size, bool)
        for (own, kind, unit), table in self._cells.items():
            if own is allocation and (kind.writes or not only_written):
                marks |= table.flat.repeat(unit)[: allocation.size]
        return marks
