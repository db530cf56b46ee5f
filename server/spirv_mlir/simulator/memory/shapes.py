"""Where the scalars of a value lie in memory, and how its bits fall into cells."""

from __future__ import annotations

from math import gcd, prod

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import Layout
from spirv_mlir.simulator.memory.pointers import from_address
from spirv_mlir.simulator.memory.storage import WIDEST_CELL, Memory
from spirv_mlir.simulator.values import (
    Array,
    Held,
    Shared,
    Unsupported,
    axes_of,
    dtype_of,
    from_bits,
    to_bits,
    unsigned,
)

# Of the vectors and scalars in an array or a struct that is one value.
MAX_PARTS = 1 << 16


class Leaf:
    """A value that is one array. `offsets` has the bytes before each scalar, along its first axis."""

    def __init__(self, type_: t.Type, axes: tuple[int, ...], size: int, offsets: Array) -> None:
        self.type, self.axes, self.size, self.offsets = type_, axes, size, offsets
        self.is_pointer = isinstance(type_, t.PointerType)
        self.extent = int(offsets.max()) + size
        self.alignment = gcd(WIDEST_CELL, size, int(np.bitwise_or.reduce(offsets, axis=None)))
        self._cells: dict[int, Array] = {}
        # The type of the numbers, where the cells only have to be read as that.
        is_plain = len(axes) < 2 and not self.is_pointer and t.scalar_of(type_) not in (t.I1, t.BF16)
        self._plain = dtype_of(type_) if is_plain else None

    def cells(self, memory: Memory, offset: Array, alignment: int) -> Array:
        """The cells of the memory's storage that the value takes, with its parts along the first axis."""
        storage = memory.storage
        if (unit := gcd(alignment, self.alignment, memory.start)) < storage.unit:
            storage.refine(unit)
        unit = storage.unit
        first: Array = (offset + memory.start if memory.start else offset) >> unit.bit_length() - 1
        if self.extent == unit:
            return first[None]
        if unit not in self._cells:
            pieces = np.arange(self.size // unit).reshape(-1, 1, 1)
            self._cells[unit] = (self.offsets[:, None] // unit + pieces).reshape(-1, *self.offsets.shape[1:])
        cells: Array = first + self._cells[unit]
        return cells

    def value(self, bits: Array, marks: Array | None) -> Held:
        if self._plain is not None and marks is None and bits.itemsize == self.size:
            if bits.size == 1 and self._plain.kind == "u" and not self.axes:
                return Shared(bits.item(), self._plain)
            return Held((bits if self.axes else bits[0]).view(self._plain))
        if bits.itemsize < self.size:
            pieces = np.moveaxis(bits.reshape(-1, self.size // bits.itemsize, *bits.shape[1:]), 1, -1)
            if marks is not None and len(marks) > 1:
                marks = marks.reshape(len(pieces), -1, *marks.shape[1:]).max(axis=1)
            bits = np.ascontiguousarray(pieces).view(f"u{self.size}")[..., 0]
        if len(self.axes) != 1:
            bits = bits.reshape(self.axes + bits.shape[1:])
            if marks is not None:
                marks = marks.reshape(
                    (self.axes if len(marks) > 1 else (1,) * len(self.axes)) + marks.shape[1:]
                )
        return from_address(bits, marks) if self.is_pointer else Held(from_bits(bits, self.type), marks)

    def contents(self, value: Held, unit: int) -> tuple[Array, Array | None]:
        bits = unsigned(value.data.bits) if self.is_pointer else to_bits(value.data, self.type)
        bits, marks = bits.reshape(-1, *bits.shape[-2:]), value.undefined
        if marks is not None:
            marks = np.broadcast_to(marks, self.axes + marks.shape[-2:]).reshape(-1, *marks.shape[-2:])
        if unit < self.size:
            pieces = np.ascontiguousarray(bits)[..., None].view(f"u{unit}")
            bits = np.moveaxis(pieces, -1, 1).reshape(-1, *bits.shape[1:])
            marks = None if marks is None else marks.repeat(self.size // unit, axis=0)
        return bits, marks


class Aggregate:
    """An array or a struct: its parts, each with the bytes before it."""

    def __init__(self, parts: list[tuple[int, Shape]]) -> None:
        self.parts = parts
        self.extent: int = max((start + part.extent for start, part in parts), default=0)


Shape = Leaf | Aggregate


def leaf_count(type_: t.Type) -> int:
    if isinstance(type_, t.StructType):
        return sum(leaf_count(member.type) for member in type_.members)
    return type_.count * leaf_count(type_.element) if isinstance(type_, t.ArrayType) else 1


def check_size(type_: t.Type) -> None:
    if (count := leaf_count(type_)) > MAX_PARTS:
        raise Unsupported(f"of a value with {count:,} parts, where the limit is {MAX_PARTS:,}")


def shape_of(type_: t.Type, layout: Layout, subgroup_size: int) -> Shape:
    if isinstance(type_, t.StructType):
        members = zip(layout.offsets, type_.members, layout.parts)
        return Aggregate([(start, shape_of(each.type, part, subgroup_size)) for start, each, part in members])
    if isinstance(type_, t.ArrayType):
        element = shape_of(type_.element, layout.part(0), subgroup_size)
        return Aggregate([(index * (layout.stride or 0), element) for index in range(type_.count)])
    if not isinstance(type_, t.PointerType):
        dtype_of(type_)
    axes, offsets = axes_of(type_, subgroup_size), np.zeros((), np.int64)
    for count in axes:
        offsets, layout = offsets[..., None] + np.arange(count) * (layout.stride or 0), layout.part(0)
    return Leaf(type_, axes, layout.size or 0, offsets.reshape(prod(axes), 1, 1))


def zero_of(type_: t.Type, subgroup_size: int) -> Held:
    if isinstance(type_, t.StructType):
        return Held(tuple(zero_of(member.type, subgroup_size) for member in type_.members))
    if isinstance(type_, t.ArrayType):
        return Held((zero_of(type_.element, subgroup_size),) * type_.count)
    if isinstance(type_, t.PointerType):
        return from_address(np.zeros((1, 1), np.int64))
    return Held(np.zeros((*axes_of(type_, subgroup_size), 1, 1), dtype_of(type_)))
