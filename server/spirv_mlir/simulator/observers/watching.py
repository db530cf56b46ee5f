"""Tells of each access to some bytes of a variable or a buffer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import layout_of
from spirv_mlir.kernel.names import Variable
from spirv_mlir.kernel.program import Instruction, Kind
from spirv_mlir.simulator.batch import Access, Batch, Observer
from spirv_mlir.simulator.memory.pointers import START, Address
from spirv_mlir.simulator.memory.shapes import Leaf, shape_of
from spirv_mlir.simulator.memory.storage import Memory
from spirv_mlir.simulator.values import Array, Held


class Watched(NamedTuple):
    """`size` bytes from `offset` on. With a `group`, only that workgroup's accesses count."""

    variable: Variable
    offset: int
    size: int
    group: int | None = None
    on_read: bool = False
    on_write: bool = True


class Sighting(NamedTuple):
    """`where` has a true for each invocation that reaches the bytes.

    `offset` is where each one's access starts in the watched variable, and `type` is what it moves.
    """

    watched: Watched
    where: Array
    writes: bool
    offset: Array
    type: t.Type | None
    # What a store writes, or what each invocation's atomic leaves.
    value: Held | None


def memory_of(batch: Batch, variable: Variable) -> Memory | None:
    """None if a register holds the variable, or if nothing has used it yet."""
    own = batch.memories.get(variable.declared)
    return own or next((each for each in batch.host.memories.values() if each.variable == variable), None)


class Watcher(Observer):
    """Calls `tell` after the instruction. Reads are seen only in buffers and workgroup memory."""

    def __init__(self, watched: Sequence[Watched], tell: Callable[[Batch, Sighting], None]) -> None:
        self.watched, self._tell = watched, tell
        self._bits: Array | None = None
        self._reached: dict[tuple[Watched, bool], tuple[Array, Array]] = {}

    def _note(self, batch: Batch, watched: Watched, writes: bool, where: Array, offset: Array) -> None:
        if watched.group is not None:
            where = where & (batch.group_ids == watched.group)
        if where.any():
            # A struct makes several accesses.
            before, first = self._reached.get((watched, writes), (where, offset))
            self._reached[watched, writes] = before | where, np.where(before, first, offset)

    def access(self, batch: Batch, access: Access) -> None:
        writes, storage = access.kind.writes, access.memory.storage
        for watched in self.watched:
            memory = memory_of(batch, watched.variable)
            if memory and memory.storage is storage and (watched.on_write if writes else watched.on_read):
                start = memory.start + watched.offset
                first, last = start // storage.unit, (start + watched.size - 1) // storage.unit
                where = ((access.cells >= first) & (access.cells <= last)).any(axis=0) & access.active
                self._note(batch, watched, writes, where, access.offset + access.memory.start - memory.start)

    def after_write(self, batch: Batch, access: Access) -> None:
        self._bits = access.bits

    def _written(self, batch: Batch, operands: Sequence[Held], type_: t.Type | None) -> Held | None:
        if batch.instruction.kind is Kind.ATOMIC and type_ and self._bits is not None:
            leaf = shape_of(type_, layout_of(type_), batch.subgroup_size)
            return leaf.value(self._bits, None) if isinstance(leaf, Leaf) else None
        return operands[1] if batch.instruction.kind is Kind.STORE else None

    def _note_private_write(self, batch: Batch, instruction: Instruction, position: int, held: Held) -> None:
        if isinstance(held.data, Address):
            memory, offset = held.data.pointer[:2]
            if memory is None or memory.is_shared:
                return
            declared = memory.variable.declared
        else:
            declared, offset = batch.program.makers[instruction.operands[position]].op.results[0], START
        for watched in self.watched:
            if watched.on_write and watched.variable.declared is declared:
                pointee = getattr(instruction.form.operand_types[position], "pointee", t.UNKNOWN)
                end = offset + layout_of(pointee, watched.variable.rules).extent
                where = (offset < watched.offset + watched.size) & (end > watched.offset) & batch.active
                self._note(batch, watched, True, where, offset)

    def execute(
        self, batch: Batch, instruction: Instruction, operands: Sequence[Held], result: Held | None
    ) -> None:
        if instruction.kind is Kind.COMPUTE:
            return
        written = instruction.pointers(writes=True)
        for position in written:
            self._note_private_write(batch, instruction, position, operands[position])
        reached, self._reached = self._reached, {}
        for (watched, writes), (where, offset) in reached.items():
            positions = written if writes else instruction.pointers(writes=False)
            type_ = (
                getattr(instruction.form.operand_types[positions[0]], "pointee", None) if positions else None
            )
            value = self._written(batch, operands, type_) if writes else None
            self._tell(batch, Sighting(watched, where, writes, offset, type_, value))
