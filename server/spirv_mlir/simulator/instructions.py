"""Instructions with a pointer operand that the dialect has no op for."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd, prod

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.constants import constant_integer, integer_of
from spirv_mlir.ir.layout import layout_of
from spirv_mlir.simulator.accesses import loader, storer
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects import Effect, effect, rules_at
from spirv_mlir.simulator.memory import Buffer, Private, Tile
from spirv_mlir.simulator.pointers import START, Address, from_address, pointee_of
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import Array, Held, Unsupported, choose, dtype_of, joined


@effect("OpArrayLength")
def _array_length(site: Site) -> Effect:
    layout = layout_of(pointee_of(site.form.operand_types[0]), rules_at(site))
    member, dtype = integer_of(site.form.attr("array_member")) or 0, dtype_of(site.result_type)
    if not 0 <= member < len(layout.offsets) or not (stride := layout.parts[member].stride):
        raise Unsupported("of what is no array")
    start = layout.offsets[member]

    def compute(batch: Batch, value: Held) -> Held:
        memory = value.data.pointer.memory
        if isinstance(memory, Buffer) and memory.can_grow:
            # A made-up buffer now needs a length, and gets an element for each invocation.
            dispatch = batch.launch.dispatch
            memory.reach(max(memory.size, start + stride * batch.size * prod(dispatch.groups)))
            memory.can_grow = False
        return Held((START + max((memory.size if memory else 0) - start, 0) // stride).astype(dtype))

    return compute


def _on_addresses(name: str, function: Callable[[Array, Array, int], Array]) -> None:
    @effect(name)
    def build(site: Site) -> Effect:
        pointer, dtype = site.form.operand_types[0], dtype_of(site.result_type)
        stride = getattr(pointer, "stride", 0) or layout_of(pointee_of(pointer), rules_at(site)).size or 1
        return lambda batch, one, other: Held(
            function(one.data.bits, other.data.bits, stride).astype(dtype),
            joined((one.undefined, other.undefined)),
        )


_on_addresses("OpPtrEqual", lambda one, other, stride: one == other)
_on_addresses("OpPtrNotEqual", lambda one, other, stride: one != other)
_on_addresses("OpPtrDiff", lambda one, other, stride: (one - other) // stride)


@effect("GenericCastToPtrExplicit")
def _checked_cast(site: Site) -> Effect:
    storage = getattr(site.result_type, "storage", "")
    kind = {"Workgroup": Tile, "Function": Private}.get(storage, Buffer)

    def compute(batch: Batch, value: Held) -> Held:
        memories = [*batch.numbered.values(), *batch.launch.buffers.values()]
        numbers = [memory.number for memory in memories if isinstance(memory, kind)]
        fits = np.isin(value.data.bits >> 32, numbers)
        return value if fits.all() else choose(fits, value, from_address(START))

    return compute


def _fraction(x: Array) -> tuple[Array, Array]:
    whole = np.floor(x)
    below_one = np.nextafter(x.dtype.type(1), x.dtype.type(0))
    return np.where(np.isinf(x), np.copysign(0, x), np.minimum(x - whole, below_one)), whole


def _with_second_result(names: str, function: Callable[[Array], tuple[Array, Array]]) -> None:
    @effect(names)
    def build(site: Site) -> Effect:
        second = pointee_of(site.form.operand_types[1])
        write, dtype = storer(site, second), dtype_of(second)

        def compute(batch: Batch, value: Held, pointer: Held) -> Held:
            returned, stored = function(value.data)
            write(batch, pointer, Held(stored.astype(dtype), value.undefined))
            return Held(returned.astype(value.data.dtype), value.undefined)

        return compute


_with_second_result("CL.sincos", lambda x: (np.sin(x), np.cos(x)))
_with_second_result("GLSL.Modf OpenCL.modf", np.modf)
_with_second_result("GLSL.Frexp OpenCL.frexp", np.frexp)
_with_second_result("OpenCL.fract", _fraction)


def _moved(pointer: Held, count: Held, step: int) -> Held:
    base = pointer.data.pointer
    offset = base.offset + count.data.astype(np.int64) * step
    moved = base._replace(offset=offset, alignment=gcd(base.alignment, step), overruns=())
    return Held(Address(moved), joined((pointer.undefined, count.undefined)))


def _in_memory(site: Site, value: t.Type) -> tuple[t.Type, int]:
    """The type that a `vload` or a `vstore` moves, and the bytes that its offset counts."""
    scalar, count = pointee_of(site.form.operand_types[-1]), t.part_count(value) or 1
    room = 4 if count == 3 and "a_half" in site.form.name else count
    return t.VectorType((count,), scalar) if count > 1 else scalar, room * dtype_of(scalar).itemsize


@effect("OpenCL.vloadn OpenCL.vload_half OpenCL.vload_halfn OpenCL.vloada_halfn")
def _vector_load(site: Site) -> Effect:
    type_, step = _in_memory(site, site.result_type)
    read, dtype = loader(site, type_), dtype_of(site.result_type)

    def compute(batch: Batch, count: Held, pointer: Held) -> Held:
        value = read(batch, _moved(pointer, count, step))
        return Held(value.data.astype(dtype), value.undefined)

    return compute


@effect("OpenCL.vstoren OpenCL.vstore_half OpenCL.vstore_halfn OpenCL.vstorea_halfn")
def _vector_store(site: Site) -> Effect:
    type_, step = _in_memory(site, site.form.operand_types[0])
    write, dtype = storer(site, type_), dtype_of(type_)
    return lambda batch, value, count, pointer: write(
        batch, _moved(pointer, count, step), Held(value.data.astype(dtype), value.undefined)
    )


@effect("OpCopyMemorySized")
def _copy_bytes(site: Site) -> Effect:
    if not (size := constant_integer(site.op.operands[2])):
        raise Unsupported("of a size that is no constant")
    type_ = t.ArrayType(size // 4, t.I32) if size % 4 == 0 else t.ArrayType(size, t.I8)
    read, write = loader(site, type_), storer(site, type_)
    return lambda batch, target, source, *_: write(batch, target, read(batch, source))
