"""Remembers who last wrote each byte of the buffers."""

from __future__ import annotations

from math import prod

import numpy as np

from spirv_mlir.kernel.findings import Invocation, Witness
from spirv_mlir.kernel.program import Instruction
from spirv_mlir.simulator.batch import Access, Batch, Observer
from spirv_mlir.simulator.memory.storage import Allocation, Storage
from spirv_mlir.simulator.memory.tables import Table

# A record has the number of an instruction, from 1, in this many low bits, and the invocation's above them.
_INSTRUCTION_BITS = 21


class LastWriters(Observer):
    """For one launch."""

    def __init__(self) -> None:
        # For each storage, the bytes of a cell and the records.
        self._records: dict[Storage, tuple[int, Table]] = {}
        self._numbers: dict[Instruction, int] = {}
        self._workgroup_size = 1

    def after_write(self, batch: Batch, access: Access) -> None:
        if not isinstance(storage := access.memory.storage, Allocation):
            return
        unit, table = self._records.get(storage) or (storage.unit, Table(np.zeros(storage.width, np.int64)))
        if (unit, table.width) != (storage.unit, storage.width):
            table = table.following(unit // storage.unit, storage.width)
        self._records[storage], self._workgroup_size = (storage.unit, table), prod(batch.shape)
        number = self._numbers.setdefault(batch.instruction, len(self._numbers) + 1)
        invocations = batch.group_ids * batch.size + batch.local_ids
        table.put(access.cells, invocations << _INSTRUCTION_BITS | number, access.active)

    def writer_of(self, storage: Storage, offset: int) -> Witness | None:
        """`offset` counts from the start of the storage, not of a binding."""
        unit, table = self._records.get(storage, (1, None))
        if table is None or offset // unit >= table.width or not (record := table.flat.item(offset // unit)):
            return None
        invocation, number = divmod(record, 1 << _INSTRUCTION_BITS)
        instruction = list(self._numbers)[number - 1]
        return Witness(
            instruction.op, Invocation(*divmod(invocation, self._workgroup_size)), instruction.calls
        )
