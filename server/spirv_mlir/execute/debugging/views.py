"""A value or a part of one, in a register or in memory, for all invocations of a batch."""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import Layout, layout_of
from spirv_mlir.kernel.names import Variable
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.memory.pointers import START, Address, from_address
from spirv_mlir.simulator.memory.storage import MadeUpAllocation, Memory
from spirv_mlir.simulator.values import MARK, UNSET, Array, Held, Spot, at, axes_of, choose, from_bits

# The mark of a number that lies outside its array or its buffer.
OUTSIDE = UNSET - 1
_MAX_MADE_UP_SHOWN, _MAX_BUFFERS_SHOWN = 1 << 16, 1 << 10


def _marked_outside(held: Held, outside: Array) -> Held:
    if not outside.any():
        return held
    if isinstance(held.data, tuple):
        return Held(tuple(_marked_outside(part, outside) for part in held.data))
    marks = np.zeros((1,) * getattr(held.data, "ndim", 2), MARK) if held.undefined is None else held.undefined
    return Held(held.data, np.where(outside, OUTSIDE, marks))


class InRegister(NamedTuple):
    """`variable` is set where this is a local variable, or a part of one."""

    type: t.Type
    held: Held
    variable: Variable | None = None

    def part_count(self, batch: Batch) -> int:
        data = self.held.data
        return len(data) if isinstance(data, tuple) or getattr(data, "ndim", 2) > 2 else 0

    def _part(self, index: int) -> Held:
        data, marks = self.held.data, self.held.undefined
        if isinstance(data, tuple):
            part: Held = data[index]
            return part
        return Held(data[index], None if marks is None else marks[index if len(marks) > 1 else 0])

    def part(self, batch: Batch, index: Array) -> InRegister:
        picked = index.clip(0, self.part_count(batch) - 1)
        first, *others = np.unique(picked).tolist()
        held = self._part(first)
        for other in others:
            held = choose(picked == other, self._part(other), held)
        type_ = t.part_type(self.type, first) or t.UNKNOWN
        return InRegister(type_, _marked_outside(held, picked != index), self.variable)

    def scalar(self) -> Held:
        return self.held


class InMemory(NamedTuple):
    """Each invocation's `offset` counts from the start of `memory`, or is negative: out of bounds."""

    type: t.Type
    memory: Memory
    layout: Layout
    offset: Array = START

    @property
    def variable(self) -> Variable:
        return self.memory.variable

    @property
    def is_made_up(self) -> bool:
        return isinstance(self.memory.storage, MadeUpAllocation) and self.memory.storage.can_grow

    def part_count(self, batch: Batch) -> int:
        if isinstance(self.type, t.CooperativeMatrixType):
            return axes_of(self.type, batch.subgroup_size)[0]
        if not isinstance(self.type, t.RuntimeArrayType) or not self.layout.stride:
            return t.part_count(self.type) or 0
        room = self.memory.size - int(self.offset.max()) - self.layout.part(0).extent
        count = max(room // self.layout.stride + 1, 0)
        # A made-up buffer only grows as it is used, so there is also an element for each invocation so far.
        invocations = min((int(batch.group_ids.max()) + 1) * batch.size, _MAX_MADE_UP_SHOWN)
        return max(count, invocations) if self.is_made_up else count

    def part(self, batch: Batch, index: Array) -> InMemory:
        first, layout = int(index.flat[0]), self.layout
        start = layout.offsets[first] if layout.offsets else index.clip(-1, 1 << 32) * (layout.stride or 0)
        outside = (index < 0) | (self.offset < 0)
        if not isinstance(self.type, t.RuntimeArrayType):
            outside = outside | (index >= self.part_count(batch))
        type_ = t.part_type(self.type, first) or t.UNKNOWN
        return InMemory(type_, self.memory, layout.part(first), np.where(outside, -1, self.offset + start))

    def scalar(self) -> Held:
        memory, size = self.memory, self.layout.size or 1
        storage = memory.storage
        if isinstance(storage, MadeUpAllocation):
            storage.grow_to(int(self.offset.max()) + size)
        outside = (self.offset < 0) | (self.offset + size > memory.size)
        starts, bits, marks = np.where(outside, 0, self.offset) + memory.start, START.view(np.uint64), None
        for byte in range(0 if outside.all() else size):
            cells, within = np.divmod(starts + byte, storage.unit)
            found, own = storage.read(cells[None])
            piece = found[0].astype(np.uint64) >> (8 * within).astype(np.uint64) & np.uint64(255)
            bits = bits | piece << np.uint64(8 * byte)
            if own is not None:
                marks = own[0] if marks is None else np.where(marks != 0, marks, own[0])
        bits = bits.astype(f"u{size}")
        is_pointer = isinstance(self.type, t.PointerType)
        held = from_address(bits, marks) if is_pointer else Held(from_bits(bits, self.type), marks)
        return _marked_outside(held, outside)


View = InRegister | InMemory


def in_memory(memory: Memory, type_: t.Type | None = None, offset: Array = START) -> InMemory:
    # Reading may make a storage's tables or grow them, and the simulation must not see that.
    memory = copy(memory)
    memory.storage = copy(memory.storage)
    type_ = type_ or memory.variable.type
    return InMemory(type_, memory, layout_of(type_, memory.variable.rules), offset)


def pointee(batch: Batch, spot: Spot, view: View) -> InMemory | None:
    """What a pointer leads to, in the memory that it leads into for the invocation at `spot`."""
    held = view.scalar() if isinstance(view.type, t.PointerType) else None
    if held is None or not isinstance(held.data, Address) or not isinstance(view.type, t.PointerType):
        return None
    memory, offset = (pointer := held.data.pointer)[:2]
    if memory is None:
        numbers = (offset + (1 << 31)) >> 32
        number = int(at(numbers, spot))
        if (memory := batch.numbered.get(number) or batch.host.peek(number)) is None:
            return None
        offset = np.where(numbers == number, offset - (number << 32), -1)
    for bad in pointer.bad_indices:
        offset = np.where(bad.where, -1, offset)
    if held.undefined is not None:
        offset = np.where(held.undefined != 0, -1, offset)
    target = in_memory(memory, view.type.pointee, offset)
    return target._replace(layout=pointer.layout or target.layout)


def buffers_in(array: t.PointerType, first: Address) -> InRegister:
    """An array of buffers, as a pointer to each. One whose length is not declared holds one."""
    count = min(t.part_count(array.pointee) or 1, _MAX_BUFFERS_SHOWN)
    pointers = tuple(from_address(first.bits + (index << 32)) for index in range(count))
    element = t.PointerType(t.part_type(array.pointee, 0) or t.UNKNOWN, array.storage)
    return InRegister(t.ArrayType(count, element), Held(pointers))


def nth(batch: Batch, view: View, index: int) -> View:
    return view.part(batch, START + index)


def is_composite(type_: t.Type) -> bool:
    return isinstance(type_, t.StructType) or t.part_type(type_, 0) is not None
