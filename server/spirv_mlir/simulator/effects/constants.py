"""Constants, as `analysis/specialization.py` works them out."""

from __future__ import annotations

import numpy as np

from spirv_mlir.analysis.specialization import Bits, constant_bits, replicated, symbol_bits
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import ArrayAttr, DenseAttr, type_of
from spirv_mlir.kernel.rules import USES_UNDEF
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects.registry import Effect, effect
from spirv_mlir.simulator.memory.pointers import from_address
from spirv_mlir.simulator.memory.shapes import check_size, zero_of
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import (
    EVERYONE,
    Held,
    Shared,
    Unsupported,
    axes_of,
    dtype_of,
    from_bits,
    with_marks,
)


def held(bits: Bits, type_: t.Type, subgroup_size: int) -> Held:
    if isinstance(type_, t.ArrayType) and len(set(bits)) == 1:
        # A constant that fills an array has the length that the array has by default.
        return Held((held(bits[0], type_.element, subgroup_size),) * type_.count)
    if isinstance(type_, (t.ArrayType, t.StructType)):
        if len(bits) != t.part_count(type_):
            raise Unsupported(f"with {len(bits)} parts for `{type_}`")
        types = (t.part_type(type_, index) or t.UNKNOWN for index in range(len(bits)))
        return Held(tuple(held(*each, subgroup_size) for each in zip(bits, types)))
    if isinstance(type_, t.PointerType):
        return from_address(np.array([[bits]], np.uint64))
    dtype, scalar = dtype_of(type_), t.scalar_of(type_)
    if isinstance(type_, t.IntegerType):
        return Shared(bits, dtype)
    numbers = np.array(bits, f"u{(getattr(scalar, 'width', 8) + 7) // 8}")
    return Held(from_bits(np.resize(numbers, (*axes_of(type_, subgroup_size), 1, 1)), scalar))


def _giving(site: Site, bits: Bits) -> Effect:
    check_size(site.result_type)
    value = held(bits, site.result_type, site.subgroup_size)
    return lambda batch: value


effect("Constant")(lambda site: _giving(site, constant_bits(site.form.attr("value"), site.result_type)))
effect("mlir.referenceof")(
    lambda site: _giving(site, symbol_bits(site.op, site.form.attr("spec_const"), site.spec))
)


@effect("EXT.ConstantCompositeReplicate")
def _replicated_constant(site: Site) -> Effect:
    attr, levels = site.form.attr("value"), [site.result_type]
    depth, inner = 0, attr
    while isinstance(inner, ArrayAttr) and inner.items:
        depth, inner = depth + 1, inner.items[0]
    while levels[-1] is not type_of(inner) and (part := t.part_type(levels[-1], 0)):
        levels.append(part)
    if isinstance(inner, DenseAttr) and levels[-1] is not inner.type:
        depth += len(inner.shape)
    *outer, own = levels[: len(levels) - depth]
    bits = constant_bits(attr, own)
    for type_ in reversed(outer):
        bits = replicated(bits, type_)
    return _giving(site, bits)


@effect("Undef")
def _undefined(site: Site) -> Effect:
    check_size(site.result_type)
    zero = zero_of(site.result_type, site.subgroup_size)

    def compute(batch: Batch) -> Held:
        return with_marks(zero, batch.undefined(site.op, EVERYONE, USES_UNDEF))

    return compute
