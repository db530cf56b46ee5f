"""The ops that make one pointer out of another, or out of a number."""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import lays_out_workgroup_memory
from spirv_mlir.ir import types as t
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.ir.layout import Layout, layout_of, rounded_up
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.rules import RESTRICTIONS
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects.registry import Effect, effect, rules_at
from spirv_mlir.simulator.memory.host import is_array_of_open_buffers
from spirv_mlir.simulator.memory.pointers import (
    MAX_BAD_INDICES,
    START,
    Address,
    BadIndex,
    Pointer,
    from_address,
    pointee_of,
)
from spirv_mlir.simulator.memory.storage import WIDEST_CELL
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import Held, Unsupported, axes_of, dtype_of, joined, largest, signed

# An index past this is no place in any memory, and its product with a stride cannot overflow.
_MAX_INDEX = 1 << 31


class _Index(NamedTuple):
    position: int
    stride: int
    length: int | None
    container: t.Type


class _Plan(NamedTuple):
    constant: int
    steps: list[_Index]
    alignment: int
    restrictions: tuple[str, ...]
    layout: Layout | None


def _plan(site: Site, layout: Layout, first: int) -> _Plan:
    """`first` is the position, among the operands after the base, of the first index."""
    type_, constant, steps, restrictions = pointee_of(site.form.operand_types[0]), 0, [], []
    for position, operand in enumerate(site.values[1 + first :], first):
        index, part = constant_integer(operand), None
        if isinstance(type_, t.StructType) and index is not None and 0 <= index < len(type_.members):
            constant += layout.offsets[index]
            restrictions += [
                name for name in RESTRICTIONS if type_.members[index].decoration(name) is not None
            ]
            part = type_.members[index].type
        elif is_array_of_open_buffers(type_, layout):
            # Each buffer has a number of its own, which is the upper half of an address.
            steps.append(_Index(position, 1 << 32, t.part_count(type_), type_))
            part = t.part_type(type_, 0)
        elif layout.stride is not None:
            is_matrix = isinstance(type_, t.CooperativeMatrixType)
            length = axes_of(type_, site.subgroup_size)[0] if is_matrix else t.part_count(type_)
            if index is not None and 0 <= index < (length or _MAX_INDEX):
                constant += index * layout.stride
            else:
                steps.append(_Index(position, layout.stride, length, type_))
            part = t.part_type(type_, 0)
        if part is None:
            raise Unsupported(f"into `{type_}`")
        type_, layout = part, layout.part(index or 0)
    alignment = gcd(WIDEST_CELL, constant, *[step.stride for step in steps])
    is_plain = layout == layout_of(type_, rules_at(site))
    return _Plan(constant, steps, alignment, tuple(restrictions), None if is_plain else layout)


def _indexed(batch: Batch, op: Op, base: Pointer, plan: _Plan, indices: Sequence[Held]) -> Pointer:
    constant, steps, alignment, restrictions, layout = plan
    offset, bad = base.offset + constant if constant else base.offset, base.bad_indices
    reach = None if base.reach is None else base.reach + constant
    for position, stride, length, container in steps:
        index = indices[position].data
        # Indices are signed, so a negative one is a large number here.
        most, limit = largest(index), min(length or _MAX_INDEX, 1 << index.itemsize * 8 - 1)
        if most < limit:
            scaled, reach = index.astype(np.int64), None if reach is None else reach + most * stride
        else:
            scaled, reach = signed(index).astype(np.int64), None
            if (where := (index >= limit) & batch.active).any():
                bad = (*bad, BadIndex(op, position + 1, where, signed(index), length, container))
        scaled *= stride
        offset = scaled if offset is START else offset + scaled
    alignment, restrictions = min(base.alignment, alignment), base.restrictions + restrictions
    return Pointer(base.memory, offset, alignment, restrictions, layout, bad[:MAX_BAD_INDICES], op, reach)


def pointer_stride(site: Site, pointer: t.Type) -> int:
    """The bytes between the elements that a pointer steps over."""
    layout, written = layout_of(pointee_of(pointer), rules_at(site)), getattr(pointer, "stride", 0)
    # Workgroup memory has no layout of the shader's choosing, unless its variables are blocks.
    if getattr(pointer, "storage", "") == "Workgroup" and not lays_out_workgroup_memory(site.op.module):
        written = 0
    return written or rounded_up(layout.size or 0, layout.alignment)


def _chain(site: Site, steps_first: bool) -> Effect:
    op, plain = site.op, layout_of(pointee_of(site.form.operand_types[0]), rules_at(site))
    plans: dict[Layout | None, _Plan] = {None: _plan(site, plain, steps_first)}
    stride = pointer_stride(site, site.form.operand_types[0])

    def compute(batch: Batch, base: Held, *indices: Held) -> Held:
        pointer, marks = base.data.pointer, base.undefined
        if pointer.layout not in plans:
            plans[pointer.layout] = _plan(site, pointer.layout, steps_first)
        if steps_first:
            offset = pointer.offset + np.multiply(signed(indices[0].data), stride, dtype=np.int64)
            # A pointer may step back from past the end. Only the memory's own bounds hold from here on.
            alignment = gcd(pointer.alignment, stride)
            pointer = pointer._replace(offset=offset, alignment=alignment, bad_indices=(), reach=None)
        for index in indices:
            if index.undefined is not None:
                marks = joined((marks, index.undefined))
        return Held(Address(_indexed(batch, op, pointer, plans[pointer.layout], indices)), marks)

    return compute


effect("AccessChain InBoundsAccessChain")(lambda site: _chain(site, steps_first=False))
effect("PtrAccessChain InBoundsPtrAccessChain")(lambda site: _chain(site, steps_first=True))


@effect("PtrCastToGeneric GenericCastToPtr")
def _same_pointer(site: Site) -> Effect:
    return lambda batch, pointer: pointer


@effect("ConvertPtrToU")
def _to_integer(site: Site) -> Effect:
    dtype = dtype_of(site.result_type)
    return lambda batch, pointer: Held(pointer.data.bits.astype(dtype), pointer.undefined)


@effect("ConvertUToPtr")
def _to_pointer(site: Site) -> Effect:
    if dtype_of(site.form.operand_types[0]).itemsize < 8:
        raise Unsupported("of an integer with fewer than 64 bits")
    return lambda batch, number: from_address(number.data, number.undefined)


def reinterpreted(site: Site) -> Effect:
    """A `spirv.Bitcast` from or to a pointer."""
    source, result = site.form.operand_types[0], site.result_type
    if isinstance(source, t.PointerType) and isinstance(result, t.PointerType):
        return lambda batch, value: Held(Address(value.data.pointer._replace(layout=None)), value.undefined)
    if not isinstance(source, t.VectorType) and not isinstance(result, t.VectorType):
        return _to_integer(site) if isinstance(source, t.PointerType) else _to_pointer(site)

    def compute(batch: Batch, value: Held) -> Held:
        if isinstance(result, t.VectorType):
            bits, marks = value.data.bits, value.undefined
            halves = np.stack([bits, bits >> 32]).astype(np.uint32)
            return Held(halves, None if marks is None else marks[None])
        low, high = value.data.astype(np.uint64)
        marks = None if value.undefined is None else value.undefined.max(axis=0)
        return from_address(low | high << np.uint64(32), marks)

    return compute
