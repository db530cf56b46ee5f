"""Pointers, and the ops that make one out of another."""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.ir.layout import Layout, layout_of, rounded_up
from spirv_mlir.ir.ops import Op
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects import Effect, effect, rules_at
from spirv_mlir.simulator.memory import WIDEST_CELL, Memory
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import Array, Held, Unsupported, axes_of, dtype_of, joined, signed

START: Array = np.zeros((1, 1), np.int64)
SEALS = ("NonWritable", "NonReadable")
# An index past this is no place in any memory, and its product with a stride cannot overflow.
_MAX_INDEX = 1 << 31
_MAX_OVERRUNS = 4


class Overrun(NamedTuple):
    """The invocations for which an index of `chain` is outside its `container`, which has `length` parts."""

    chain: Op
    where: Array
    picked: Array
    length: int | None
    container: t.Type


class Pointer(NamedTuple):
    """Bytes into `memory`. Where that is None or differs between invocations, `offset` is a whole address."""

    memory: Memory | None
    offset: Array
    # A power of two that divides every offset.
    alignment: int = WIDEST_CELL
    # The decorations among `SEALS` that hold for the pointee.
    seals: tuple[str, ...] = ()
    # Set where a struct's member decides how the pointee's matrices lie.
    layout: Layout | None = None
    overruns: tuple[Overrun, ...] = ()
    chain: Op | None = None


class Address:
    """The `data` of a pointer value. It is no tuple, since those are arrays and structs."""

    __slots__ = ("pointer",)

    def __init__(self, pointer: Pointer) -> None:
        self.pointer = pointer

    @property
    def bits(self) -> Array:
        memory, offset = self.pointer[:2]
        return offset + (memory.number << 32) if memory else offset

    def unless(self, condition: Array, other: Address) -> Address:
        one, two = self.pointer, other.pointer
        memory = one.memory if one.memory is two.memory else None
        offset = np.where(condition, *((two.offset, one.offset) if memory else (other.bits, self.bits)))
        overruns = [
            overrun._replace(where=where)
            for pointer, chosen in ((one, ~condition), (two, condition))
            for overrun in pointer.overruns
            if (where := overrun.where & chosen).any()
        ]
        seals, alignment = tuple({*one.seals} & {*two.seals}), min(one.alignment, two.alignment)
        kept = tuple(overruns[:_MAX_OVERRUNS])
        return Address(Pointer(memory, offset, alignment, seals, one.layout or two.layout, kept, one.chain))


def pointer_to(memory: Memory, seals: tuple[str, ...] = ()) -> Held:
    return Held(Address(Pointer(memory, START, seals=seals)))


def from_address(bits: Array, marks: Array | None = None) -> Held:
    return Held(Address(Pointer(None, signed(bits))), marks)


def pointee_of(type_: t.Type) -> t.Type:
    if not isinstance(type_, t.PointerType):
        raise Unsupported(f"on `{type_}`")
    return type_.pointee


class _Step(NamedTuple):
    position: int
    stride: int
    length: int | None
    container: t.Type


class _Plan(NamedTuple):
    constant: int
    steps: list[_Step]
    alignment: int
    seals: tuple[str, ...]
    layout: Layout | None


def _plan(site: Site, layout: Layout, first: int) -> _Plan:
    """`first` is the position, among the operands after the base, of the first index."""
    type_, constant, steps, seals = pointee_of(site.form.operand_types[0]), 0, [], []
    for position, operand in enumerate(site.op.operands[1 + first :], first):
        index, part = constant_integer(operand), None
        if isinstance(type_, t.StructType) and index is not None and 0 <= index < len(type_.members):
            constant += layout.offsets[index]
            seals += [seal for seal in SEALS if type_.members[index].decoration(seal) is not None]
            part = type_.members[index].type
        elif layout.stride is not None:
            is_matrix = isinstance(type_, t.CooperativeMatrixType)
            length = axes_of(type_, site.subgroup_size)[0] if is_matrix else t.part_count(type_)
            if index is not None and 0 <= index < (length or _MAX_INDEX):
                constant += index * layout.stride
            else:
                steps.append(_Step(position, layout.stride, length, type_))
            part = t.part_type(type_, 0)
        if part is None:
            raise Unsupported(f"into `{type_}`")
        type_, layout = part, layout.part(index or 0)
    alignment = gcd(WIDEST_CELL, constant, *[step.stride for step in steps])
    is_plain = layout == layout_of(type_, rules_at(site))
    return _Plan(constant, steps, alignment, tuple(seals), None if is_plain else layout)


def _indexed(batch: Batch, op: Op, base: Pointer, plan: _Plan, indices: Sequence[Held]) -> Pointer:
    offset, overruns = base.offset + plan.constant if plan.constant else base.offset, base.overruns
    for position, stride, length, container in plan.steps:
        index = indices[position].data
        # Indices are signed, so a negative one is a large number here.
        limit = min(length or _MAX_INDEX, 1 << index.itemsize * 8 - 1)
        if index.max() >= limit and (where := (index >= limit) & batch.active).any():
            overruns = (*overruns, Overrun(op, where, signed(index), length, container))[:_MAX_OVERRUNS]
        scaled = np.multiply(signed(index), stride, dtype=np.int64)
        offset = scaled if offset is START else offset + scaled
    alignment = min(base.alignment, plan.alignment)
    return Pointer(base.memory, offset, alignment, base.seals + plan.seals, plan.layout, overruns, op)


def _chain(site: Site, steps_first: bool) -> Effect:
    op, plain = site.op, layout_of(pointee_of(site.form.operand_types[0]), rules_at(site))
    plans: dict[Layout | None, _Plan] = {None: _plan(site, plain, steps_first)}
    stride = getattr(site.form.operand_types[0], "stride", 0) or rounded_up(plain.size or 0, plain.alignment)

    def compute(batch: Batch, base: Held, *indices: Held) -> Held:
        pointer, marks = base.data.pointer, base.undefined
        if pointer.layout not in plans:
            plans[pointer.layout] = _plan(site, pointer.layout, steps_first)
        if steps_first:
            offset = pointer.offset + np.multiply(signed(indices[0].data), stride, dtype=np.int64)
            # A pointer may step back from past the end. Only the memory's own bounds hold from here on.
            pointer = pointer._replace(offset=offset, alignment=gcd(pointer.alignment, stride), overruns=())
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
