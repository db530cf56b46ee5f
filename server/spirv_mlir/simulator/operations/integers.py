"""Integer, bit and logical ops. `ir/integers.py` says what they mean; the common ones take shortcuts here."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from spirv_mlir.ir.integers import IntegerOp, integer_ops
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.registry import Compute, Flagged, Formula, Site, formula, from_formula, operation
from spirv_mlir.simulator.values import Array, Held, choose, dtype_of, joined, signed, unsigned, with_marks


def _width(site: Site) -> int:
    return dtype_of(site.form.operand_types[0]).itemsize * 8


def _meaning(site: Site) -> IntegerOp:
    return integer_ops(_width(site))[site.form.name]


def _largest(data: Array) -> int:
    # On small arrays this takes a fraction of the time of `max`.
    largest: int = data.item(data.argmax())
    return largest


def high_product(a: Array, b: Array, is_signed: bool) -> Array:
    """The upper half of the product at twice the width."""
    width = a.itemsize * 8
    if width < 64:
        high = (np.multiply(a, b, dtype=np.uint64) >> width).astype(a.dtype)
    else:
        a0, a1, b0, b1 = a & 0xFFFFFFFF, a >> 32, b & 0xFFFFFFFF, b >> 32
        middle = a1 * b0 + (a0 * b0 >> 32)
        high = a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xFFFFFFFF)) >> 32)
    result: Array = high - b * (signed(a) < 0) - a * (signed(b) < 0) if is_signed else high
    return result


def _product_wraps(a: Array, b: Array, result: Array) -> Any:
    if result.itemsize < 8:
        return signed(a).astype(np.int64) * signed(b).astype(np.int64) != signed(result)
    return signed(high_product(a, b, True)) != signed(result) >> 63


class _Wrapping(NamedTuple):
    """`bound` takes each operand's largest number, and `wraps` the operands and the result."""

    sign: str
    compute: Callable[[Array, Array], Array]
    bound: Callable[[int, int], int]
    wraps: Callable[[Array, Array, Array], Array]


_WRAPPING = {
    "spirv.IAdd": _Wrapping("+", np.add, operator.add, lambda a, b, r: signed((a ^ r) & (b ^ r)) < 0),
    "spirv.ISub": _Wrapping("-", np.subtract, max, lambda a, b, r: signed((a ^ b) & (a ^ r)) < 0),
    "spirv.IMul": _Wrapping("*", np.multiply, operator.mul, _product_wraps),
    "spirv.ShiftLeftLogical": _Wrapping(
        "<<", np.left_shift, lambda a, b: a << min(b, 64), lambda a, b, r: signed(r) >> signed(b) != signed(a)
    ),
}


def _wrapping(site: Site) -> Formula:
    """`no_unsigned_wrap` is not checked: kernels from IREE break that promise, and still work."""
    sign, compute, bound, wraps = _WRAPPING[site.form.name]
    if "no_signed_wrap" not in site.form.entries:
        return compute
    limit = 1 << (_width(site) - 1)
    reason = f"computes {{0}} {sign} {{1}}, which overflows {_width(site)} bits under `no_signed_wrap`"

    def checked(a: Array, b: Array) -> Array | list[Flagged]:
        result = compute(a, b)
        if bound(_largest(a), _largest(b)) < limit:
            return result
        return [Flagged(result, wraps(a, b, result), reason, (signed(a), signed(b)))]

    return checked


def _with_fast_path(site: Site, function: Formula, absorbing: int | None = None) -> Compute:
    """An op of two operands. A defined operand that is `absorbing` decides the result, whatever the other."""
    general = from_formula(site, function)
    decisive = None if absorbing is None else np.array(absorbing).astype(dtype_of(site.result_type))

    def unless_decided(value: Held, other: Held) -> Held:
        if value.undefined is None:
            return value
        matters = other.data != decisive
        marks = value.undefined * (matters if other.undefined is None else matters | (other.undefined != 0))
        return Held(value.data, marks if marks.any() else None)

    def compute(lanes: Lanes, a: Held, b: Held) -> Held:
        if a.undefined is None and b.undefined is None:
            result = function(a.data, b.data)
            if isinstance(result, np.ndarray):
                return Held(result)
            return from_formula(site, lambda: result)(lanes)
        if decisive is None:
            return general(lanes, a, b)
        return general(lanes, unless_decided(a, b), unless_decided(b, a))

    return compute


operation("IAdd ISub")(lambda site: _with_fast_path(site, _wrapping(site)))
operation("IMul")(lambda site: _with_fast_path(site, _wrapping(site), absorbing=0))
operation("BitwiseAnd LogicalAnd")(lambda site: _with_fast_path(site, np.bitwise_and, absorbing=0))
operation("BitwiseOr LogicalOr")(lambda site: _with_fast_path(site, np.bitwise_or, absorbing=-1))
formula("Not LogicalNot")(lambda site: np.invert)
formula("Any", mixes=True)(lambda site: lambda a: a.any(axis=0))
formula("All", mixes=True)(lambda site: lambda a: a.all(axis=0))
operation("KHR.Expect EXT.ArithmeticFence CopyObject CopyLogical CL.u_abs")(
    lambda site: lambda lanes, value, *expected: value
)


@operation(
    "BitwiseXor IEqual INotEqual LogicalEqual LogicalNotEqual ULessThan ULessThanEqual UGreaterThan "
    "UGreaterThanEqual SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual"
)
def _operator(site: Site) -> Compute:
    _, is_signed, compute, _ = _meaning(site)
    dtype = np.dtype(f"i{_width(site) // 8}")
    return _with_fast_path(
        site, (lambda a, b: compute(a.view(dtype), b.view(dtype))) if is_signed else compute
    )


@operation("GL.UMin CL.u_min GL.UMax CL.u_max GL.SMin CL.s_min GL.SMax CL.s_max")
def _extreme(site: Site) -> Compute:
    pick = np.minimum if site.form.name.lower().endswith("min") else np.maximum
    if _meaning(site).is_signed:
        return _with_fast_path(site, lambda a, b: unsigned(pick(signed(a), signed(b))))
    return _with_fast_path(site, pick)


@operation("Select")
def _select(site: Site) -> Compute:
    def compute(lanes: Lanes, condition: Held, first: Held, second: Held) -> Held:
        return with_marks(choose(condition.data, first, second), condition.undefined)

    return compute


@formula("SNegate")
def _negate(site: Site) -> Formula:
    if "no_signed_wrap" not in site.form.entries:
        return np.negative
    reason = f"negates {{0}}, which overflows {_width(site)} bits under `no_signed_wrap`"
    least = 1 << (_width(site) - 1)
    return lambda a: Flagged(-a, a == least, reason, (signed(a),))


@operation("UDiv UMod SDiv SRem SMod")
def _division(site: Site) -> Compute:
    meaning, width = _meaning(site), _width(site)
    is_quotient, is_signed = site.form.name.endswith("Div"), meaning.is_signed
    half = 1 << (width - 1)
    by_zero = "divides {0} by zero" if is_quotient else "takes the remainder of {0} divided by zero"

    def divide(a: Array, b: Array) -> Array | list[Flagged]:
        if b.size == 1 and (divisor := b.item()) and not (is_signed and max(divisor, _largest(a)) >= half):
            if is_quotient:
                return a // b
            # NumPy divides by one number with a multiplication, but has no such way to a remainder.
            remainder: Array = a - a // b * b if divisor & (divisor - 1) else a & (divisor - 1)
            return remainder
        if not is_signed:
            return [Flagged(meaning.compute(a, b), b == 0, by_zero, (a,))]
        a, b = signed(a), signed(b)
        result = unsigned(meaning.compute(a, b))
        if is_quotient or site.is_kernel:
            where, reason = (a == -half) & (b == -1), f"divides {{0}} by {{1}}, which overflows {width} bits"
        else:
            where = (a | b) < 0
            reason = "takes the remainder of {0} by {1}, and a shader may give it no negative operand"
        return [Flagged(result, b == 0, by_zero, (a,)), Flagged(result, where, reason, (a, b))]

    return _with_fast_path(site, divide)


@operation("ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic")
def _shift(site: Site) -> Compute:
    width, dtype = _width(site), dtype_of(site.result_type)
    shift: Callable[[Array, Array], Any] = np.right_shift
    if site.form.name in _WRAPPING:
        shift = _wrapping(site)
    elif _meaning(site).is_signed:
        shift = lambda base, amount: unsigned(signed(base) >> signed(amount))  # noqa: E731

    def checked(base: Array, amount: Array) -> Any:
        result = shift(base, amount.astype(dtype, copy=False))
        if _largest(amount) < width:
            return result
        others = result if isinstance(result, list) else []
        reason = f"shifts by {{0}}, and the width is {width}"
        return [Flagged(others[-1].data if others else result, amount >= width, reason, (amount,)), *others]

    return _with_fast_path(site, checked)


@formula("GL.SAbs CL.s_abs GL.SSign BitCount BitReverse GL.FindILsb GL.FindUMsb GL.FindSMsb")
def _of_one_operand(site: Site) -> Formula:
    (_, is_signed, compute, _), dtype = _meaning(site), dtype_of(site.result_type)
    return lambda a: compute(signed(a) if is_signed else a).astype(dtype, copy=False)


@formula("CL.clz CL.ctz")
def _zeros_at_an_end(site: Site) -> Formula:
    width, dtype = _width(site), dtype_of(site.result_type)
    highest_one = integer_ops(width)["spirv.GL.FindUMsb"].compute
    if site.form.name.endswith("clz"):
        return lambda a: (width - 1 - highest_one(a)).astype(dtype)
    return lambda a: (highest_one(~a & (a - 1)) + 1).astype(dtype)


@formula("GL.SClamp CL.s_clamp GL.UClamp CL.u_clamp")
def _clamp(site: Site) -> Formula:
    read = signed if _meaning(site).is_signed else unsigned

    def clamp(*operands: Array) -> Flagged:
        value, low, high = map(read, operands)
        result = unsigned(np.minimum(np.maximum(value, low), high))
        return Flagged(result, low > high, "clamps to at least {0} and at most {1}", (low, high))

    return clamp


@formula("BitFieldInsert BitFieldSExtract BitFieldUExtract")
def _bit_field(site: Site) -> Formula:
    width, dtype, meaning = _width(site), dtype_of(site.result_type), _meaning(site)
    read = signed if meaning.is_signed else unsigned
    reason = f"names {{1}} bits from bit {{0}} on, and the width is {width}"

    def field(*operands: Array) -> Flagged:
        offset, count = operands[-2:]
        overhangs = (offset > width) | (count > width - offset)
        result = meaning.compute(*(read(each.astype(dtype, copy=False)) for each in operands))
        return Flagged(unsigned(result), overhangs, reason, (offset, count))

    return field


_HALVES: dict[str, Callable[[Array, Array], tuple[Array, Array]]] = {
    "spirv.IAddCarry": lambda a, b: (a + b, (a + b < a).astype(a.dtype)),
    "spirv.ISubBorrow": lambda a, b: (a - b, (a < b).astype(a.dtype)),
    "spirv.UMulExtended": lambda a, b: (a * b, high_product(a, b, False)),
    "spirv.SMulExtended": lambda a, b: (a * b, high_product(a, b, True)),
}


@operation("IAddCarry ISubBorrow UMulExtended SMulExtended")
def _extended(site: Site) -> Compute:
    halves = _HALVES[site.form.name]

    def compute(lanes: Lanes, a: Held, b: Held) -> Held:
        marks = joined((a.undefined, b.undefined))
        return Held(tuple(Held(half, marks) for half in halves(a.data, b.data)))

    return compute
