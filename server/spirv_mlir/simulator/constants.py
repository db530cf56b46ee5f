"""The values of constants, and of specialization constants as a launch sets them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import ArrayAttr, Attr, DenseAttr, SymbolRefAttr, TypeAttr, type_of
from spirv_mlir.ir.constants import in_column_order, integer_of, scalar_bits
from spirv_mlir.ir.graphs import depth_first
from spirv_mlir.ir.loose_attributes import items
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.regular import filled
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects import Effect, effect
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.registry import OPERATIONS, Site
from spirv_mlir.simulator.transfers import check_size, zero_of
from spirv_mlir.simulator.values import EVERYONE, Held, Unsupported, axes_of, from_bits, with_marks


def _numbers(values: Sequence[int], type_: t.Type, subgroup_size: int) -> Held:
    """One number fills the whole type."""
    if isinstance(type_, t.ArrayType):
        if len(values) == 1:
            return Held((_numbers(values, type_.element, subgroup_size),) * type_.count)
        step = len(values) // type_.count
        starts = range(0, len(values), step)
        return Held(tuple(_numbers(values[n : n + step], type_.element, subgroup_size) for n in starts))
    scalar, axes = t.scalar_of(type_), axes_of(type_, subgroup_size)
    if not isinstance(scalar, (t.IntegerType, t.FloatType)) or scalar.width not in (1, 8, 16, 32, 64):
        raise Unsupported(f"of type `{type_}`")
    bits = np.array([value % (1 << scalar.width) for value in values], f"u{(scalar.width + 7) // 8}")
    return Held(from_bits(np.resize(bits, (*axes, 1, 1)), scalar))


def _composed(parts: Sequence[Held], type_: t.Type, subgroup_size: int) -> Held:
    if isinstance(type_, (t.ArrayType, t.StructType)):
        if len(parts) != t.part_count(type_):
            raise Unsupported(f"with {len(parts)} parts for `{type_}`")
        return Held(tuple(parts))
    return Held(np.resize(np.stack([part.data for part in parts]), (*axes_of(type_, subgroup_size), 1, 1)))


def _replicated(part: Held, type_: t.Type, subgroup_size: int) -> Held:
    return _composed([part] * (t.part_count(type_) or 1), type_, subgroup_size)


def constant_value(value: Attr | None, type_: t.Type, subgroup_size: int) -> Held:
    if (bits := scalar_bits(value)) is not None:
        return _numbers([bits], type_, subgroup_size)
    if isinstance(value, DenseAttr) and value.values:
        is_matrix = isinstance(type_, t.MatrixType) and len(value.values) > 1
        values = (
            in_column_order(value.values, type_)
            if is_matrix and isinstance(type_, t.MatrixType)
            else value.values
        )
        return _numbers(values, type_, subgroup_size)
    if not isinstance(value, ArrayAttr):
        raise Unsupported("whose numbers are not in the text")
    types = (t.part_type(type_, index) or t.UNKNOWN for index in range(len(value.items)))
    return _composed(
        [constant_value(*each, subgroup_size) for each in zip(value.items, types)], type_, subgroup_size
    )


def symbol_value(user: Op, reference: Attr | None, spec: Mapping[int, bytes], subgroup_size: int) -> Held:
    """The specialization constant that `user` mentions as `reference`."""

    def definition(attr: Attr | None) -> Op | None:
        return user.lookup(attr) if isinstance(attr, SymbolRefAttr) else None

    def needs(op: Op) -> list[Op]:
        return [found for each in op.form.symbol_refs if (found := definition(each))]

    def value(attr: Attr | None) -> tuple[Held, t.Type]:
        if op := definition(attr):
            return known[op]
        type_ = type_of(attr) or t.UNKNOWN
        return constant_value(attr, type_, subgroup_size), type_

    known: dict[Op, tuple[Held, t.Type]] = {}
    search = depth_first(filter(None, [definition(reference)]), needs)
    if search.back_edges:
        raise Unsupported("from a constant that depends on itself")
    for op in reversed(search.order):
        written = op.form.get("type", TypeAttr)
        type_ = written.value if written else type_of(op.form.attr("default_value")) or t.UNKNOWN
        known[op] = _defined(Site(op, op.form, subgroup_size, False), type_, spec, value), type_
    return value(reference)[0]


def _defined(
    site: Site, type_: t.Type, spec: Mapping[int, bytes], value: Callable[[Attr | None], tuple[Held, t.Type]]
) -> Held:
    form, lanes = site.form, site.subgroup_size
    if default := form.attr("default_value"):
        spec_id = integer_of(form.attr("spec_id"))
        if spec_id is None or spec_id not in spec:
            return value(default)[0]
        return _numbers([int.from_bytes(spec[spec_id], "little")], type_, lanes)
    check_size(type_)
    if form.name in ("spirv.OpConstantNull", "spirv.OpUndef"):
        return zero_of(type_, lanes)
    if "Replicate" in form.name:
        return _replicated(value(form.attr("constituent") or form.attr("value"))[0], type_, lanes)
    if form.attr("constituents") and "Constant" in form.name:
        return _composed([value(each)[0] for each in items(form.attr("constituents"))], type_, lanes)
    if not (form.spec and form.spec.regular) or form.name not in OPERATIONS:
        raise Unsupported(f"with the value of `{form.name}`")
    # Outside functions an instruction's operands are attributes.
    ids = [each for each in filled(form) if each.kind == "IdRef" and isinstance(each.value, Attr)]
    operands = [value(each.value) for each in ids if isinstance(each.value, Attr)]
    inner, names = copy(form), {each.name for each in ids}
    inner.entries = {name: entry for name, entry in form.entries.items() if name not in names}
    inner.operand_types, inner.result_types = [each for _, each in operands], [type_]
    with np.errstate(all="ignore"):
        result = OPERATIONS[form.name](site._replace(form=inner))(
            Lanes(1, 1, lanes), *[held for held, _ in operands]
        )
    return Held(result.data)


@effect("Constant")
def _constant(site: Site) -> Effect:
    check_size(site.result_type)
    value = constant_value(site.form.attr("value"), site.result_type, site.subgroup_size)
    return lambda batch: value


@effect("EXT.ConstantCompositeReplicate")
def _replicated_constant(site: Site) -> Effect:
    check_size(site.result_type)
    attr, levels = site.form.attr("value"), [site.result_type]
    depth, inner = 0, attr
    while isinstance(inner, ArrayAttr) and inner.items:
        depth, inner = depth + 1, inner.items[0]
    while levels[-1] is not type_of(inner) and (part := t.part_type(levels[-1], 0)):
        levels.append(part)
    if isinstance(inner, DenseAttr) and levels[-1] is not inner.type:
        depth += len(inner.shape)
    *outer, own = levels[: len(levels) - depth]
    value = constant_value(attr, own, site.subgroup_size)
    for type_ in reversed(outer):
        value = _replicated(value, type_, site.subgroup_size)
    return lambda batch: value


@effect("mlir.referenceof")
def _reference(site: Site) -> Effect:
    reference = site.form.attr("spec_const")
    symbol_value(site.op, reference, {}, site.subgroup_size)
    return lambda batch: symbol_value(site.op, reference, batch.launch.dispatch.spec, site.subgroup_size)


@effect("Undef")
def _undefined(site: Site) -> Effect:
    check_size(site.result_type)
    zero = zero_of(site.result_type, site.subgroup_size)

    def compute(batch: Batch) -> Held:
        return with_marks(zero, batch.undefined(site.op, EVERYONE, "uses a `spirv.Undef`"))

    return compute
