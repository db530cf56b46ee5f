"""The values of constants, and of specialization constants as a host sets them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from math import copysign
from typing import Any

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import (
    ArrayAttr,
    Attr,
    DenseAttr,
    SymbolRefAttr,
    TypeAttr,
    float_bits,
    float_value,
    type_of,
)
from spirv_mlir.ir.constants import constant_of, in_column_order, integer_of, scalar_bits
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.graphs import depth_first
from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.ir.loose_attributes import integers, items
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.regular import filled

# The bits that the host gives specialization constants, by `spec_id`.
Specialization = Mapping[int, int]
# A scalar's bits as an unsigned integer, or a tuple with the `Bits` of each part of a composite. A
# cooperative matrix has one part, which fills it.
Bits = Any
_MAX_PARTS = 1 << 20
_LEAST_NORMAL_F16 = 2.0**-14


class NotConstant(Exception):
    """A value cannot be worked out. The text says why, and follows the name of an op."""


def _part_types(type_: t.Type) -> Sequence[t.Type] | None:
    """None for a scalar."""
    if isinstance(type_, t.KhronosType):
        return [each for each in type_.operands if isinstance(each, t.Type)][:1]
    if isinstance(type_, t.StructType):
        return [member.type for member in type_.members]
    count, part = t.part_count(type_) or 1, t.part_type(type_, 0)
    if count > _MAX_PARTS:
        raise NotConstant(f"of a value with {count:,} parts, where the limit is {_MAX_PARTS:,}")
    return [part] * count if part else None


def _from_numbers(numbers: Sequence[int], type_: t.Type) -> Bits:
    """One number fills the whole type."""
    parts = _part_types(type_)
    if parts is None:
        return numbers[0] % (1 << getattr(type_, "width", 64))
    if len(numbers) == 1:
        filled_parts = {part: _from_numbers(numbers, part) for part in set(parts)}
        return tuple(filled_parts[part] for part in parts)
    step = len(numbers) // len(parts)
    return tuple(_from_numbers(numbers[n * step : (n + 1) * step], part) for n, part in enumerate(parts))


def constant_bits(attr: Attr | None, type_: t.Type) -> Bits:
    if (bits := scalar_bits(attr)) is not None:
        return _from_numbers([bits], type_)
    if isinstance(attr, DenseAttr) and (numbers := attr.values):
        if isinstance(type_, t.MatrixType) and len(numbers) > 1:
            numbers = in_column_order(numbers, type_)
        return _from_numbers(numbers, type_)
    if not isinstance(attr, ArrayAttr):
        raise NotConstant("whose numbers are not in the text")
    parts = _part_types(type_) or ()
    if len(parts) != len(attr.items):
        raise NotConstant(f"with {len(attr.items)} parts for `{type_}`")
    return tuple(map(constant_bits, attr.items, parts))


def replicated(part: Bits, type_: t.Type) -> Bits:
    return (part,) * len(_part_types(type_) or ())


def symbol_bits(user: Op, reference: Attr | None, specialization: Specialization) -> Bits:
    """The constant that `user` mentions as `reference`, which may also be a literal."""

    def definition(attr: Attr | None) -> Op | None:
        return user.lookup(attr) if isinstance(attr, SymbolRefAttr) else None

    def needs(op: Op) -> list[Op]:
        return [found for each in op.form.symbol_refs if (found := definition(each))]

    def value(attr: Attr | None) -> tuple[Bits, t.Type]:
        if op := definition(attr):
            return known[op]
        type_ = type_of(attr) or t.UNKNOWN
        return constant_bits(attr, type_), type_

    known: dict[Op, tuple[Bits, t.Type]] = {}
    search = depth_first(filter(None, [definition(reference)]), needs)
    if search.back_edges:
        raise NotConstant("from a constant that depends on itself")
    for op in reversed(search.order):
        written = op.form.get("type", TypeAttr)
        type_ = written.value if written else type_of(op.form.attr("default_value")) or t.UNKNOWN
        try:
            known[op] = _defined(op.form, type_, specialization, value), type_
        except (ArithmeticError, LookupError, TypeError, ValueError):
            raise NotConstant(f"with the value of `@{op.form.symbol}`, which is undefined") from None
    return value(reference)[0]


def symbol_integer(user: Op, reference: Attr | None, specialization: Specialization) -> int | None:
    """As `symbol_bits`, for a scalar. None if it is not known."""
    try:
        bits = symbol_bits(user, reference, specialization)
    except NotConstant:
        return None
    return bits if isinstance(bits, int) else None


def value_integer(user: Op, value: Value, specialization: Specialization) -> int | None:
    """As `symbol_integer`, for an operand that is a constant or refers to one."""
    reference = value.op.form.attr("spec_const") if value.op else None
    return symbol_integer(user, reference or constant_of(value), specialization)


def _defined(
    form: Form,
    type_: t.Type,
    specialization: Specialization,
    value: Callable[[Attr | None], tuple[Bits, t.Type]],
) -> Bits:
    if default := form.attr("default_value"):
        spec_id = integer_of(form.attr("spec_id"))
        if spec_id is None or spec_id not in specialization:
            return value(default)[0]
        return _from_numbers([specialization[spec_id]], type_)
    if form.name in ("spirv.OpConstantNull", "spirv.OpUndef"):
        return _from_numbers([0], type_)
    if "Replicate" in form.name:
        return replicated(value(form.attr("constituent") or form.attr("value"))[0], type_)
    if "Constant" in form.name and "constituents" in form.entries:
        return tuple(value(each)[0] for each in items(form.attr("constituents")))
    if not (form.spec and form.spec.regular):
        raise NotConstant(f"with the value of `{form.name}`")
    # Outside functions an instruction's operands are attributes.
    ids = [each.value for each in filled(form) if each.kind == "IdRef"]
    operands = [value(each) for each in ids if isinstance(each, Attr)]
    return _computed(form, [bits for bits, _ in operands], [each for _, each in operands], type_)


def _inserted(whole: Bits, path: Sequence[int], part: Bits) -> Bits:
    if not path:
        return part
    return (*whole[: path[0]], _inserted(whole[path[0]], path[1:], part), *whole[path[0] + 1 :])


def _computed(form: Form, operands: list[Bits], types: list[t.Type], result: t.Type) -> Bits:
    name, path = form.name.removeprefix("spirv.Op"), integers(form.attr("indexes"))
    if name == "CompositeExtract":
        part = operands[0]
        for index in path:
            part = part[index]
        return part
    if name == "CompositeInsert":
        return _inserted(operands[1], path, operands[0])
    if name == "VectorShuffle":
        both = (*operands[0], *operands[1])
        return tuple(both[n] if 0 <= n < len(both) else 0 for n in integers(form.attr("components")))
    if name == "Select" and isinstance(operands[0], int):
        return operands[1] if operands[0] else operands[2]
    scalars = t.scalar_of(types[0]), t.scalar_of(result)
    if isinstance(operands[0], tuple):
        return tuple(_scalar_result(name, each, *scalars) for each in zip(*operands))
    return _scalar_result(name, operands, *scalars)


def _quantized(number: float) -> float:
    half = float_value(float_bits(number, t.F16), t.F16)
    return copysign(0, half) if abs(half) < _LEAST_NORMAL_F16 else half


_ON_FLOATS: dict[str, Callable[..., float]] = {
    "FAdd": operator.add,
    "FSub": operator.sub,
    "FMul": operator.mul,
    "FDiv": operator.truediv,
    "FMod": operator.mod,
    "FRem": lambda a, b: copysign(abs(a) % abs(b), a),
    "FNegate": operator.neg,
    "QuantizeToF16": _quantized,
    **dict.fromkeys(("FConvert", "ConvertSToF", "ConvertUToF"), float),
    **dict.fromkeys(("ConvertFToS", "ConvertFToU"), int),
}


def _scalar_result(name: str, operands: Sequence[int], source: t.Type, result: t.Type) -> int:
    width, number = getattr(source, "width", 64), float(0)
    if name == "Bitcast":
        number = operands[0]
    elif name == "Select":
        number = operands[1] if operands[0] else operands[2]
    elif name in _ON_FLOATS:
        if isinstance(source, t.FloatType):
            number = _ON_FLOATS[name](*[float_value(each, source) for each in operands])
        else:
            number = float(wrapped(operands[0], width, name == "ConvertSToF"))
        if isinstance(result, t.FloatType):
            return float_bits(number, result)
    elif meaning := integer_ops(width).get(f"spirv.{name}"):
        numbers = [wrapped(each, width, meaning.is_signed) for each in operands]
        # Shaders guard such a value with a select, and never use it.
        is_undefined = meaning.is_undefined and meaning.is_undefined(*numbers)
        number = 0 if is_undefined else meaning.compute(*numbers)
    else:
        raise NotConstant(f"with the value of `spirv.Op{name}`")
    return int(number) % (1 << getattr(result, "width", 64))
