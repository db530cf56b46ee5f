"""The steps of ops that only work out a value, and where that value is undefined."""

from __future__ import annotations

import operator
from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import isfinite

from spirv_mlir.ir.attributes import ArrayAttr, Attr, DenseAttr, FloatAttr, IntegerAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import (
    F32,
    FloatType,
    IntegerType,
    Type,
    VectorType,
    part_count,
    part_type,
    scalar_of,
)
from spirv_mlir.kernel.lanes.activity import Lanes
from spirv_mlir.kernel.lanes.numbers import (
    Number,
    Operand,
    columns_of,
    compute,
    number_of,
)
from spirv_mlir.kernel.lanes.rules import Parts, constant_value
from spirv_mlir.kernel.walk.findings import Finding, Undefined, Witness
from spirv_mlir.kernel.walk.values import (
    OPAQUE,
    UNIFORM,
    Data,
    State,
    Taint,
    derived,
    first_lane,
    is_uniform,
    lanes_between,
    lanes_where,
    narrowed,
    number_at,
    part_of,
    tainted,
    taints_of,
    true_lanes,
    within,
)
from spirv_mlir.kernel.walk.workgroup import Workgroup

Step = Callable[[Workgroup, Op], None]
# Works out one component of a result from those of the operands.
Scalar = Callable[[Workgroup, Op, list[State]], State]
_ONE = Number(None, 1)
MAX_PARTS = 256
_REMAINDERS = ("spirv.SRem", "spirv.SMod")
# The second operand's number that decides the result alone.
_ABSORBING = {"spirv.LogicalAnd": 0, "spirv.BitwiseAnd": 0, "spirv.IMul": 0, "spirv.LogicalOr": -1}
_ON_REALS: dict[str, Callable[..., float]] = {
    "spirv.FAdd": operator.add,
    "spirv.FSub": operator.sub,
    "spirv.FMul": operator.mul,
    "spirv.FDiv": operator.truediv,
    "spirv.FNegate": operator.neg,
}


def state_of(attr: Attr | None, type_: Type) -> State:
    """What a constant holds."""
    if isinstance(attr, ArrayAttr) and len(attr.items) == part_count(type_):
        return [state_of(item, part_type(type_, n) or type_) for n, item in enumerate(attr.items)]
    if isinstance(attr, FloatAttr):
        real = Data(None, (), True)
        real.reals = [attr.value] if isfinite(attr.value) else None
        return real
    count, element = part_count(type_) or 0, part_type(type_, 0)
    if isinstance(attr, DenseAttr) and 0 < count <= MAX_PARTS and len(attr.values or ()) in (1, count):
        values = list(attr.values or ()) * count
        if isinstance(element, FloatType):
            return [state_of(FloatAttr(bits, element), element) for bits in values[:count]]
        if isinstance(element, IntegerType):
            return [state_of(IntegerAttr(value, element), element) for value in values[:count]]
    number = constant_value(attr) if isinstance(type_, IntegerType) else None
    return number if isinstance(number, Number) and not number.assumes else UNIFORM


def exact(state: object, offsets: Sequence[int] = (0, 0, 0)) -> State:
    """A built-in of `analysis/lanes` in a given workgroup, whose first invocation has these ids."""
    if isinstance(state, Parts):
        numbers = [part for part in state.parts if isinstance(part, Number)]
        return [_settled(Number(n.vector, n.offset + offset), 32) for n, offset in zip(numbers, offsets)]
    if isinstance(state, Number):
        return UNIFORM if state.assumes else state
    return OPAQUE


def _settled(number: Number, width: int) -> Number:
    vector, half = number.vector, 1 << width >> 1
    if vector is None or (-half <= vector.low + number.offset and vector.high + number.offset < half):
        return Number(None, vector.low + number.offset) if vector and vector.low == vector.high else number
    return number_of([wrapped(value + number.offset, width) for value in vector.values])


def undefined(
    workgroup: Workgroup, op: Op, lanes: Lanes, cause: str, operands: Callable[[int], Sequence[float]]
) -> Taint:
    workgroup.need_data()
    moment = workgroup.moment

    def finding(lane: int, sink: Op) -> Finding:
        lane = lane if lanes >> lane & 1 else first_lane(lanes)
        return Undefined(Witness(op, lane, moment), cause, operands(lane), sink)

    return Taint(lanes, op, finding)


@lru_cache(4096)
def _failing(name: str, cause: str, *operands: Operand) -> Lanes:
    """The lanes in which an integer op is undefined for one cause."""
    width = operands[0][2]
    row = integer_ops(width)[name]
    if cause == "operands":
        assert row.is_undefined
        flags = list(map(row.is_undefined, *columns_of(operands, row.is_signed)))
    elif cause == "negative":
        flags = [a < 0 or b < 0 for a, b in zip(*columns_of(operands, True))]
    else:
        columns = columns_of(operands, True)
        if name == "spirv.ShiftLeftLogical":
            columns[1] = [amount % width for amount in columns[1]]
        flags = [wrapped(value, width) != value for value in map(row.compute, *columns)]
    return -flags[0] if len(flags) == 1 else lanes_where(flags)


def _bounds(number: Number) -> tuple[int, int]:
    vector, offset = number.vector, number.offset
    return (vector.low + offset, vector.high + offset) if vector else (offset, offset)


def _is_harmless(name: str, numbers: list[Number], width: int) -> bool:
    """Clears the usual case by the operands' ranges alone, without a look at each lane."""
    (a_low, a_high), (b_low, b_high) = _bounds(numbers[0]), _bounds(numbers[-1])
    if a_low < 0 or b_low < 0 or len(numbers) != 2:
        return False
    if name == "spirv.IAdd":
        return a_high + b_high < 1 << width >> 1
    if name == "spirv.IMul":
        return a_high * b_high < 1 << width >> 1
    return b_low > 0 and name.endswith(("Div", "Mod", "Rem"))


def _integer(form: Form, widths: list[int], width: int) -> Scalar:
    name, row = form.name, integer_ops(widths[0])[form.name]
    # Not `no_unsigned_wrap`, which IREE puts on sums with a negative term.
    applies = {
        "operands": row.is_undefined,
        "negative": name in _REMAINDERS,
        "no_signed_wrap": "no_signed_wrap" in form.entries,
    }
    causes = [cause for cause in applies if applies[cause]]

    def faults(workgroup: Workgroup, op: Op, numbers: list[Number], known: int) -> tuple[Lanes, list[Taint]]:
        """The lanes that have no result at all, and the active ones whose result is undefined."""
        operands = [(number.vector, number.offset, bits) for number, bits in zip(numbers, widths)]
        impossible, taints = 0, []
        workgroup.spent += workgroup.count >> 5
        for cause in causes:
            if (cause == "negative" and not workgroup.search.is_shader) or (known and cause.endswith("wrap")):
                continue
            lanes = _failing(name, cause, *operands)
            impossible |= lanes if cause == "operands" else 0
            if lanes & workgroup.active:
                is_signed = row.is_signed or cause == "no_signed_wrap"

                def shown(lane: int, is_signed: bool = is_signed) -> list[int]:
                    return [wrapped(number_at(n, lane), w, is_signed) for n, w in zip(numbers, widths)][
                        known:
                    ]

                taints.append(undefined(workgroup, op, lanes & workgroup.active, cause, shown))
        return impossible, taints

    def scalar(workgroup: Workgroup, op: Op, states: list[State]) -> State:
        numbers = [state for state in states if type(state) is Number]
        if len(numbers) < len(states):
            states = [narrowed(state, workgroup.active) for state in states]
            numbers = [state for state in states if type(state) is Number]
        if len(numbers) < len(states):
            result = _on_data(workgroup, name, states)
            # A divisor or an amount can be at fault whatever the other operand is.
            if row.is_undefined and len(states) == 2 and isinstance(states[1], Number):
                return tainted(result, faults(workgroup, op, [_ONE, states[1]], 1)[1])
            return result
        taints: list[Taint] = []
        if causes and not _is_harmless(name, numbers, width):
            impossible, taints = faults(workgroup, op, numbers, 0)
            if impossible:
                numbers = [
                    n for each in numbers if isinstance(n := workgroup.blend(impossible, _ONE, each), Number)
                ]
        number = compute(name, numbers, widths, width)
        if not isinstance(number, Number):
            return OPAQUE
        if number.vector and number.vector is not numbers[0].vector:
            workgroup.spent += workgroup.count >> 5
        number = _settled(number, width)
        if not taints:
            return number
        return workgroup.blend(_union(taints), tainted(OPAQUE, taints), number)

    return scalar


def _union(taints: list[Taint]) -> Lanes:
    lanes = 0
    for taint in taints:
        lanes |= taint.lanes
    return lanes


def _on_data(workgroup: Workgroup, name: str, states: list[State]) -> State:
    if not workgroup.search.follows_data:
        return UNIFORM if all(map(is_uniform, states)) else OPAQUE
    result = derived(name, states)
    if name in _ABSORBING and len(states) == 2:
        for one, other in (states, states[::-1]):
            if isinstance(one, Number):
                decided = lanes_between(one, _ABSORBING[name], _ABSORBING[name])
                result.taints = tuple(within(taints_of(other), ~decided))
                return workgroup.blend(decided, one, result)
    return result


def _select(workgroup: Workgroup, op: Op, states: list[State]) -> State:
    condition, first, second = states
    condition = narrowed(condition, workgroup.active)
    if isinstance(condition, Number):
        lanes = true_lanes(condition)
        if not workgroup.active & ~lanes:
            return first
        return workgroup.blend(lanes & workgroup.active, first, second)
    result = derived(op.form.name, states)
    # The data may select an undefined value away.
    result.taints = taints_of(condition)
    return result


def _real(workgroup: Workgroup, op: Op, states: list[State]) -> State:
    """Floats are worked out where they follow from constants and ids, for the conversions that may follow."""
    name, result = op.form.name, derived(op.form.name, states)
    if isinstance(states[0], Number):
        width = getattr(scalar_of(op.operands[0].type), "width", 32)
        reals: Sequence[float] = columns_of([(states[0].vector, states[0].offset, width)], "SToF" in name)[0]
    else:
        columns = [state.reals for state in states if isinstance(state, Data) and state.reals]
        if len(columns) < len(states) or name not in _ON_REALS or (name == "spirv.FDiv" and 0 in columns[-1]):
            return result
        count = max(map(len, columns))
        reals = list(map(_ON_REALS[name], *[list(column) * (count // len(column)) for column in columns]))
    workgroup.spent += len(reals) >> 5
    rounded = array("f", reals)
    result.reals = rounded if all(map(isfinite, rounded)) else None
    return result


def _to_integer(workgroup: Workgroup, op: Op, states: list[State]) -> State:
    workgroup.need_data()
    reals = states[0].reals if isinstance(states[0], Data) else None
    if not reals:
        return derived(op.form.name, states)
    workgroup.spent += len(reals) >> 4
    width, is_signed = getattr(scalar_of(op.results[0].type), "width", 32), op.form.name.endswith("S")
    whole = [int(real) for real in reals] * (workgroup.count // len(reals))
    number = number_of([wrapped(value, width) for value in whole])
    lanes = lanes_where([wrapped(value, width, is_signed) != value for value in whole]) & workgroup.active
    if not lanes:
        return number
    taint = undefined(workgroup, op, lanes, "conversion", lambda lane: [reals[lane % len(reals)]])
    return workgroup.blend(lanes, tainted(OPAQUE, [taint]), number)


def pure(workgroup: Workgroup, op: Op, states: list[State]) -> State:
    return _on_data(workgroup, op.form.name, states)


def _copy(workgroup: Workgroup, op: Op, states: list[State]) -> State:
    return states[0]


def _scalar_for(form: Form) -> Scalar:
    name, types = form.name, [scalar_of(type_) for type_ in (*form.operand_types, *form.result_types)]
    bits = [type_.width for type_ in types if isinstance(type_, IntegerType) and 0 < type_.width <= 64]
    if name == "spirv.Select" and len(types) == 4:
        return _select
    if len(bits) == len(types):
        if name in integer_ops(32) and len(bits) == integer_ops(32)[name].operand_count + 1:
            return _integer(form, bits[:-1], bits[-1])
        if name in ("spirv.Bitcast", "spirv.KHR.Expect") and bits[0] == bits[-1]:
            return _copy
    is_binary = name in _ON_REALS and name != "spirv.FNegate"
    gives_real = name in _ON_REALS or name in ("spirv.ConvertSToF", "spirv.ConvertUToF")
    if gives_real and types[-1] is F32 and len(types) == 2 + is_binary:
        return _real
    return _to_integer if name in ("spirv.ConvertFToS", "spirv.ConvertFToU") and len(types) == 2 else pure


def pure_step(form: Form) -> Step:
    """The step of an op with one result, which it works out from its operands alone."""
    scalar, type_ = _scalar_for(form), form.result_types[0]
    count = type_.count if isinstance(type_, VectorType) and type_.count <= 16 else 0
    is_vector = [isinstance(each, VectorType) for each in form.operand_types]
    shapes = {part_count(each) for each in form.operand_types} - {None}

    def on_whole(workgroup: Workgroup, op: Op) -> None:
        values = workgroup.values
        values[op.results[0]] = scalar(workgroup, op, [values.get(value, OPAQUE) for value in op.operands])

    def on_components(workgroup: Workgroup, op: Op) -> None:
        values = workgroup.values
        states = [values.get(value, OPAQUE) for value in op.operands]
        if list not in map(type, states):
            values[op.results[0]] = (scalar if scalar is _select else pure)(workgroup, op, states)
            return
        workgroup.spent += count
        values[op.results[0]] = [
            scalar(
                workgroup,
                op,
                [part_of(state, n) if split else state for state, split in zip(states, is_vector)],
            )
            for n in range(count)
        ]

    if count:
        if shapes == {count}:
            return on_components
        scalar = pure
    return on_whole
