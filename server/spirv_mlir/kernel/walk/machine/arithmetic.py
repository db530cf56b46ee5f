"""The ops that work out a value from their operands alone."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from math import isfinite

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import ArrayAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.kernel import rules
from spirv_mlir.kernel.program import Instruction
from spirv_mlir.kernel.walk.machine.state import Handler, Walk
from spirv_mlir.kernel.walk.values import numbers as n
from spirv_mlir.kernel.walk.values.estimates import integer_widths
from spirv_mlir.kernel.walk.values.lanes import Lanes, lanes_where
from spirv_mlir.kernel.walk.values.numbers import ZERO, Number
from spirv_mlir.kernel.walk.values.terms import (
    MAX_PARTS,
    OPAQUE,
    Computed,
    Undefined,
    Value,
    blended,
    narrowed,
    part_of,
    parts_of,
    ways_of,
)

# Works out one component of a result from those of the operands.
Scalar = Callable[[Walk, Instruction, Sequence[Value]], Value]
_ON_FLOATS: dict[str, Callable[..., float]] = {
    "spirv.FAdd": operator.add,
    "spirv.FSub": operator.sub,
    "spirv.FMul": operator.mul,
    "spirv.FDiv": operator.truediv,
    "spirv.FNegate": operator.neg,
}
_FLOAT_CONVERSIONS = ("spirv.ConvertSToF", "spirv.ConvertUToF", "spirv.ConvertFToS", "spirv.ConvertFToU")


def partly_undefined(walk: Walk, lanes: Lanes, undefined: Undefined, value: Value) -> Value:
    walk.has_undefined = True
    return blended([(lanes & walk.lanes, undefined), (walk.lanes & ~lanes, value)], walk.count)


def _numbers(walk: Walk, operands: Sequence[Value]) -> list[Number]:
    """Those that are known in all lanes that are here."""
    return [n for each in operands if type(n := narrowed(each, walk.lanes)) is Number]


def _shown(
    numbers: Sequence[Number | None], widths: Sequence[int], is_signed: bool, lane: int
) -> list[object]:
    return [wrapped(n.at(lane), w, is_signed) if n else "a value" for n, w in zip(numbers, widths)]


def _integer(widths: list[int], walk: Walk, instruction: Instruction, operands: Sequence[Value]) -> Value:
    form, numbers = instruction.form, _numbers(walk, operands)
    shown: Sequence[Number | None] = numbers
    result: Value
    if len(numbers) == len(operands):
        result = n.computed(form.name, numbers, widths, widths[-1])
    else:
        result = Computed(instruction, operands)
        if numbers and (absorbing := rules.ABSORBING.get(form.name)) is not None:
            decided = numbers[0].lanes_between(absorbing, absorbing) & walk.lanes
            return blended([(decided, Number(None, absorbing)), (walk.lanes & ~decided, result)], walk.count)
        # A divisor or an amount can be at fault whatever the other operand is.
        numbers = [ZERO, *_numbers(walk, operands[1:])]
        if not (len(numbers) == len(operands) == 2 and integer_ops(widths[0])[form.name].is_undefined):
            return result
        shown = [None, numbers[1]]
    if form.name.endswith(("Div", "Mod", "Rem")) and numbers[0].low >= 0 and numbers[1].low > 0:
        return result
    likely = result if isinstance(result, Number) and "Shift" not in form.name else None
    for case in rules.undefined_cases(form, walk.is_opencl):
        if lanes := n.lanes_holding(case.holds, case.is_signed, numbers, widths) & walk.lanes:
            described = partial(_shown, shown, widths, case.is_signed)
            undefined = Undefined(instruction, walk.rounds, case.reason, described, likely)
            if case.is_immediate:
                for observer in walk.observers:
                    observer.fault(walk, undefined, lanes)
                result = blended([(lanes, OPAQUE), (walk.lanes & ~lanes, result)], walk.count)
            else:
                result = partly_undefined(walk, lanes, undefined, result)
    return result


def _select(walk: Walk, instruction: Instruction, operands: Sequence[Value]) -> Value:
    ways = []
    for lanes, condition in ways_of(operands[0], walk.lanes):
        if type(condition) is Number:
            false = condition.lanes_between(0, 0)
            ways += [(lanes & ~false, operands[1]), (lanes & false, operands[2])]
        else:
            ways.append((lanes, Computed(instruction, operands)))
    return blended(ways, walk.count)


def _float(walk: Walk, instruction: Instruction, operands: Sequence[Value]) -> Value:
    """Floats are worked out where they follow from constants and ids, for the indices that may follow."""
    form, numbers = instruction.form, _numbers(walk, operands)
    if len(numbers) < len(operands):
        return Computed(instruction, operands)
    if form.name.endswith("ToF"):
        width = getattr(t.scalar_of(form.operand_types[0]), "width", 32)
        return n.number_of(n.bits_of(n.columns(numbers, width, "SToF" in form.name)[0]))
    floats = [n.floats_of(column) for column in n.columns(numbers, 32)]
    if not all(all(map(isfinite, each)) for each in floats) or (form.name == "spirv.FDiv" and 0 in floats[1]):
        return Computed(instruction, operands)
    if form.name in _ON_FLOATS:
        return n.number_of(n.bits_of(list(map(_ON_FLOATS[form.name], *floats))))
    width, is_signed = getattr(t.scalar_of(form.result_types[0]), "width", 32), form.name.endswith("S")
    (least, most), reals = (
        rules.integer_range(width, is_signed),
        list(floats[0]) * (walk.count // len(floats[0])),
    )
    result = n.number_of([wrapped(int(real), width) for real in reals])
    if lanes := lanes_where([not least <= int(real) <= most for real in reals]) & walk.lanes:
        reason = rules.conversion_reason(width, is_signed)
        undefined = Undefined(instruction, walk.rounds, reason, lambda lane: [reals[lane]])
        return partly_undefined(walk, lanes, undefined, result)
    return result


def _copy(walk: Walk, instruction: Instruction, operands: Sequence[Value]) -> Value:
    return operands[0]


def _scalar_for(form: Form) -> Scalar | None:
    name, types = form.name, [t.scalar_of(each) for each in (*form.operand_types, *form.result_types)]
    if name == "spirv.Select" and len(types) == 4:
        return _select
    if widths := integer_widths(form):
        return partial(_integer, widths)
    if name in ("spirv.Bitcast", "spirv.KHR.Expect", "spirv.OpCopyObject") and len(types) > 1:
        is_alike = types[0] is types[-1] or all(isinstance(each, t.IntegerType) for each in types)
        return _copy if is_alike and getattr(types[0], "width", 0) == getattr(types[-1], "width", 0) else None
    if name in _ON_FLOATS:
        return _float if set(types) == {t.F32} and len(types) == 3 - (name == "spirv.FNegate") else None
    if name in _FLOAT_CONVERSIONS and len(types) == 2:
        integer, real = types if name.endswith("ToF") else types[::-1]
        return (
            _float if real is t.F32 and isinstance(integer, t.IntegerType) and integer.width <= 64 else None
        )
    return None


def _not_worked_out(walk: Walk, instruction: Instruction) -> None:
    walk.registers[instruction.result] = Computed(instruction, tuple(map(walk.read, instruction.operands)))


def compute_handler(form: Form) -> Handler:
    scalar, type_ = _scalar_for(form), form.result_types[0]
    count = type_.count if isinstance(type_, t.VectorType) else 0
    is_vector = [isinstance(each, t.VectorType) for each in form.operand_types]
    is_whole = scalar is _copy or (scalar is _select and not is_vector[0])
    if scalar is None or count > 16 or (isinstance(type_, t.CooperativeMatrixType) and not is_whole):
        return _not_worked_out

    def on_whole(walk: Walk, instruction: Instruction) -> None:
        walk.registers[instruction.result] = scalar(
            walk, instruction, tuple(map(walk.read, instruction.operands))
        )

    def on_components(walk: Walk, instruction: Instruction) -> None:
        operands = tuple(map(walk.read, instruction.operands))
        known = [type(each) is tuple and Number in map(type, each) for each in operands]
        if not (all(known) if scalar is _float else any(known)):
            return _not_worked_out(walk, instruction)
        split = [
            parts_of(each, count) if splits else [each] * count for each, splits in zip(operands, is_vector)
        ]
        walk.registers[instruction.result] = tuple([scalar(walk, instruction, each) for each in zip(*split)])

    if count and not is_whole:
        return on_components
    quick = {"spirv.IAdd": n.plain_sum, "spirv.IMul": n.plain_product}.get(form.name)
    half = 1 << getattr(type_, "width", 32) >> 1

    def on_indices(walk: Walk, instruction: Instruction) -> None:
        """Sums and products far from any overflow are most of what compiler output does."""
        registers, (first, second) = walk.registers, instruction.operands
        a, b = registers[first], registers[second]
        result = quick(a, b, half) if quick and type(a) is Number and type(b) is Number else None
        registers[instruction.result] = result or scalar(walk, instruction, (a, b))

    return on_indices if quick else on_whole


def _inserted(whole: Value, type_: t.Type | None, indices: Sequence[int], part: Value) -> Value:
    if not indices:
        return part
    count = t.part_count(type_) if type_ else None
    if type_ is None or count is None or not 0 <= indices[0] < count <= MAX_PARTS:
        return OPAQUE
    parts = list(parts_of(whole, count))
    parts[indices[0]] = _inserted(parts[indices[0]], t.part_type(type_, indices[0]), indices[1:], part)
    return tuple(parts)


def composite_handler(form: Form) -> Handler:
    """For an op that puts a composite together, or takes one apart."""
    type_, is_shuffle = form.result_types[0], form.name == "spirv.VectorShuffle"
    listed = form.get("components" if is_shuffle else "indices", ArrayAttr)
    indices = (listed and listed.integers()) or []
    counts = [
        min(t.part_count(each) or 0, 16) * isinstance(type_, t.VectorType) for each in form.operand_types
    ]

    def extract(walk: Walk, instruction: Instruction) -> None:
        value = walk.registers[instruction.operands[0]]
        for index in indices:
            value = part_of(value, index)
        walk.registers[instruction.result] = value

    def insert(walk: Walk, instruction: Instruction) -> None:
        part, whole = walk.read(instruction.operands[0]), walk.read(instruction.operands[-1])
        walk.registers[instruction.result] = _inserted(whole, type_, indices, part)

    def construct(walk: Walk, instruction: Instruction) -> None:
        walk.registers[instruction.result] = tuple(map(walk.read, instruction.operands))

    def regroup(walk: Walk, instruction: Instruction) -> None:
        operands = zip(map(walk.read, instruction.operands), counts)
        parts = tuple([part for each, count in operands for part in (parts_of(each, count) or [each])])
        walk.registers[instruction.result] = (
            tuple([part_of(parts, n) for n in indices]) if is_shuffle else parts
        )

    if form.name != "spirv.CompositeConstruct":
        return regroup if is_shuffle else extract if form.name == "spirv.CompositeExtract" else insert
    return _not_worked_out if t.part_count(type_) is None else regroup if any(counts) else construct
