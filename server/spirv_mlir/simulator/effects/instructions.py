"""Instructions with a pointer operand that the dialect has no op for."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd, prod

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.constants import constant_integer, integer_of
from spirv_mlir.ir.layout import layout_of
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects.accesses import loader, storer
from spirv_mlir.simulator.effects.bounds import resolved
from spirv_mlir.simulator.effects.chains import pointer_stride
from spirv_mlir.simulator.effects.registry import Effect, effect, rules_at
from spirv_mlir.simulator.memory.host import FIRST_VARIABLE
from spirv_mlir.simulator.memory.pointers import START, Address, from_address, pointee_of
from spirv_mlir.simulator.memory.storage import MadeUpAllocation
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
        lengths = START
        for memory, _, where in resolved(batch, value.data.pointer, batch.active, AccessKind.READ):
            if isinstance(storage := memory.storage, MadeUpAllocation):
                # A made-up buffer now needs a length, and gets an element for each invocation.
                storage.grow_to(storage.limit or start + stride * batch.size * prod(batch.launch.groups))
                storage.can_grow = False
            length = max(memory.size - start, 0) // stride
            lengths = START + length if where is batch.active else np.where(where, length, lengths)
        return Held(lengths.astype(dtype))

    return compute


def _on_addresses(name: str, function: Callable[[Array, Array, int], Array]) -> None:
    @effect(name)
    def build(site: Site) -> Effect:
        pointer, dtype = site.form.operand_types[0], dtype_of(site.result_type)
        stride = pointer_stride(site, pointer) or 1
        return lambda batch, one, other: Held(
            function(one.data.bits, other.data.bits, stride).astype(dtype),
            joined((one.undefined, other.undefined)),
        )


_on_addresses("OpPtrEqual", lambda one, other, stride: one == other)
_on_addresses("OpPtrNotEqual", lambda one, other, stride: one != other)
_on_addresses("OpPtrDiff", lambda one, other, stride: (one - other) // stride)


@effect("GenericCastToPtrExplicit")
def _checked_cast(site: Site) -> Effect:
    space = getattr(site.result_type, "storage", "")

    def compute(batch: Batch, value: Held) -> Held:
        numbers = value.data.bits >> 32
        own = [memory.number for memory in batch.numbered.values() if memory.space == space]
        fits = np.isin(numbers, own) if space in ("Workgroup", "Function") else numbers < FIRST_VARIABLE
        return value if fits.all() else choose(fits, value, from_address(START))

    return compute


def _fraction(x: Array) -> tuple[Array, Array]:
    whole = np.floor(x)
    below_one = np.nextafter(x.dtype.type(1), x.dtype.type(0))
    return np.where(np.isinf(x) | (x == 0), np.copysign(0, x), np.minimum(x - whole, below_one)), whole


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
    moved = base._replace(offset=offset, alignment=gcd(base.alignment, step), bad_indices=(), reach=None)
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
    if not (size := constant_integer(site.values[2])):
        raise Unsupported("of a size that is no constant")
    type_ = t.ArrayType(size // 4, t.I32) if size % 4 == 0 else t.ArrayType(size, t.I8)
    read, write = loader(site, type_), storer(site, type_)
    return lambda batch, target, source, *_: write(batch, target, read(batch, source))
