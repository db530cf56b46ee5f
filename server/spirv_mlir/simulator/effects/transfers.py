"""Moves values of any type between invocations and the cells of a memory, and tells the observers."""

from __future__ import annotations

from math import gcd

import numpy as np

from spirv_mlir.kernel.findings import Purpose
from spirv_mlir.kernel.names import Variable
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.batch import Access, Batch
from spirv_mlir.simulator.memory.pointers import START, Pointer
from spirv_mlir.simulator.memory.shapes import Aggregate, Shape
from spirv_mlir.simulator.memory.storage import Allocation, Memory
from spirv_mlir.simulator.values import UNSET, Array, Held


def blamed(batch: Batch, variable: Variable, offsets: Array, marks: Array, active: Array) -> Array | None:
    """The marks that were read, with the present op as the origin of those of what is unset."""
    if not (marks := marks * active).any():
        return None
    unset = marks == UNSET
    own = batch.undefined(batch.instruction.op, unset, "", offsets, unset=variable)
    return marks if own is None else np.where(unset, own, marks)


def read(batch: Batch, memory: Memory, cells: Array, active: Array) -> tuple[Array, Array | None]:
    bits, marks = memory.storage.read(cells)
    if marks is not None:
        marks = blamed(batch, memory.variable, cells * memory.storage.unit - memory.start, marks, active)
    return bits, marks


def _part(pointer: Pointer, start: int) -> Pointer:
    return pointer._replace(offset=pointer.offset + start, alignment=gcd(pointer.alignment, start))


def load(batch: Batch, shape: Shape, memory: Memory, pointer: Pointer, active: Array) -> Held:
    if isinstance(shape, Aggregate):
        return Held(tuple(load(batch, part, memory, _part(pointer, n), active) for n, part in shape.parts))
    cells = shape.cells(memory, pointer.offset, pointer.alignment)
    if memory.is_shared or pointer.restrictions:
        access = Access(AccessKind.READ, memory, pointer.offset, cells, active, pointer)
        for tell in batch.events.access:
            tell(batch, access)
    return shape.value(*read(batch, memory, cells, active))


def store(
    batch: Batch,
    shape: Shape,
    value: Held,
    memory: Memory,
    pointer: Pointer,
    active: Array,
    is_seen: bool = True,
) -> None:
    if isinstance(shape, Aggregate):
        for (start, part), inner in zip(shape.parts, value.data):
            store(batch, part, inner, memory, _part(pointer, start), active, is_seen)
        return
    cells = shape.cells(memory, pointer.offset, pointer.alignment)
    bits, marks = shape.contents(value, memory.storage.unit)
    if not (is_seen and (memory.is_shared or pointer.restrictions)):
        memory.storage.write(cells, active, bits, marks)
        return
    if marks is not None and isinstance(memory.storage, Allocation):
        batch.use(marks, active, Purpose.BUFFER)
    access = Access(AccessKind.WRITE, memory, pointer.offset, cells, active, pointer, bits)
    for tell in batch.events.access:
        tell(batch, access)
    memory.storage.write(cells, active, bits, marks)
    for tell in batch.events.after_write:
        tell(batch, access)


def initialize(batch: Batch, shape: Shape, value: Held, memory: Memory) -> None:
    """Gives a variable its first value, which is no access."""
    store(batch, shape, value, memory, Pointer(memory, START), batch.active, is_seen=False)
