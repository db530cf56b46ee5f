"""Integer, bit and logical ops. `ir/integers.py` says what they mean; the common ones take shortcuts here."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from spirv_mlir.ir.integers import IntegerOp, integer_ops
from spirv_mlir.kernel.rules import ABSORBING, undefined_cases
from spirv_mlir.simulator.lanes import Lanes, Origin
from spirv_mlir.simulator.registry import Compute, Flagged, Formula, Site, formula, from_formula, operation
from spirv_mlir.simulator.values import (
    Array,
    Held,
    choose,
    dtype_of,
    joined,
    largest,
    signed,
    unsigned,
    with_marks,
)


def _width(site: Site) -> int:
    return dtype_of(site.form.operand_types[0]).itemsize * 8


def _meaning(site: Site) -> IntegerOp:
    return integer_ops(_width(site))[site.form.name]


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


def _flagged(site: Site, result: Array, *operands: Array) -> list[Flagged]:
    """The result, with each case in which the rules call it undefined."""
    flags = []
    for holds, is_signed, reason, is_immediate in undefined_cases(site.form, site.is_kernel):
        numbers = tuple(map(signed, operands)) if is_signed else operands
        flags.append(Flagged(result, holds(*numbers), reason, numbers, is_immediate))
    return flags


# What each op computes, and a bound on its result from each operand's largest number.
_WRAPPING: dict[str, tuple[Callable[[Array, Array], Array], Callable[[int, int], int]]] = {
    "spirv.IAdd": (np.add, operator.add),
    "spirv.ISub": (np.subtract, max),
    "spirv.IMul": (np.multiply, operator.mul),
}


def _wrapping(site: Site) -> Formula:
    (compute, bound), limit = _WRAPPING[site.form.name], 1 << (_width(site) - 1)
    if not undefined_cases(site.form, site.is_kernel):
        return compute

    def checked(a: Array, b: Array) -> Array | list[Flagged]:
        result = compute(a, b)
        return result if bound(largest(a), largest(b)) < limit else _flagged(site, result, a, b)

    return checked


def _with_fast_path(site: Site, function: Formula) -> Compute:
    """An op of two operands, which are seldom undefined."""
    general, absorbing = from_formula(site, function), ABSORBING.get(site.form.name)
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


operation("IAdd ISub IMul")(lambda site: _with_fast_path(site, _wrapping(site)))
operation("BitwiseAnd LogicalAnd")(lambda site: _with_fast_path(site, np.bitwise_and))
operation("BitwiseOr LogicalOr")(lambda site: _with_fast_path(site, np.bitwise_or))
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
    return lambda a: _flagged(site, -a, a) or -a


@operation("UDiv UMod SDiv SRem SMod")
def _division(site: Site) -> Compute:
    meaning, half = _meaning(site), 1 << (_width(site) - 1)
    is_quotient, is_signed = site.form.name.endswith("Div"), meaning.is_signed

    def divide(a: Array, b: Array) -> Array | list[Flagged]:
        if b.size == 1 and (divisor := b.item()) and not (is_signed and max(divisor, largest(a)) >= half):
            if is_quotient:
                return a // b
            # NumPy divides by one number with a multiplication, but has no such way to a remainder.
            remainder: Array = a - a // b * b if divisor & (divisor - 1) else a & (divisor - 1)
            return remainder
        result = unsigned(meaning.compute(signed(a), signed(b))) if is_signed else meaning.compute(a, b)
        return _flagged(site, result, a, b)

    return _with_fast_path(site, divide)


@operation("ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic")
def _shift(site: Site) -> Compute:
    width, dtype, meaning = _width(site), dtype_of(site.result_type), _meaning(site)
    may_overflow = len(undefined_cases(site.form, site.is_kernel)) > 1

    def checked(base: Array, amount: Array) -> Any:
        by, most = amount.astype(dtype, copy=False), largest(amount)
        result = unsigned(signed(base) >> signed(by)) if meaning.is_signed else meaning.compute(base, by)
        if most < width and not (may_overflow and largest(base) << most >> width - 1):
            return result
        # An amount of a wider type must not wrap round to a harmless one.
        fitted = (
            np.minimum(amount, np.iinfo(dtype).max).astype(dtype) if amount.itemsize > by.itemsize else by
        )
        return _flagged(site, result, base, fitted)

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

    def clamp(*operands: Array) -> list[Flagged]:
        value, low, high = map(read, operands)
        return _flagged(site, unsigned(np.minimum(np.maximum(value, low), high)), *operands)

    return clamp


def _bit_field(site: Site) -> Compute:
    dtype, meaning = dtype_of(site.result_type), _meaning(site)
    read = signed if meaning.is_signed else unsigned

    def field(*operands: Array) -> list[Flagged]:
        result = meaning.compute(*(read(each.astype(dtype, copy=False)) for each in operands))
        return _flagged(site, unsigned(result), *operands)

    return from_formula(site, field)


def _bits_in_field(offset: Held, count: Held) -> int:
    """The mask of the bits that the field covers in every lane."""
    first, ends = largest(offset.data), offset.data.astype(np.int64) + count.data
    return (1 << min(int(ends.min()), 64)) - (1 << first) if first < ends.min() and first < 64 else 0


def _remarked(lanes: Lanes, value: Held, remark: Callable[[Origin], Origin | None]) -> Held:
    """The value with each origin of its marks replaced. Where there is none any more, it is defined."""
    if value.undefined is None:
        return value
    marks = value.undefined.copy()
    for mark in np.unique(marks[marks > 0]).tolist():
        origin = remark(old := lanes.origins[mark - 1])
        marks[value.undefined == mark] = mark if origin is old else lanes.mark_for(origin) if origin else 0
    return Held(value.data, marks if marks.any() else None)


@operation("BitFieldInsert")
def _insert_field(site: Site) -> Compute:
    """A word that is filled field by field is defined once every bit of it is."""
    general, whole = _bit_field(site), (1 << _width(site)) - 1

    def compute(lanes: Lanes, base: Held, insert: Held, offset: Held, count: Held) -> Held:
        def with_field(origin: Origin) -> Origin | None:
            bits = (origin.defined_bits | _bits_in_field(offset, count)) & whole
            return None if bits == whole else origin._replace(defined_bits=bits)

        return general(lanes, _remarked(lanes, base, with_field), insert, offset, count)

    return compute


@operation("BitFieldSExtract BitFieldUExtract")
def _extract_field(site: Site) -> Compute:
    general = _bit_field(site)

    def compute(lanes: Lanes, base: Held, offset: Held, count: Held) -> Held:
        def unless_set(origin: Origin) -> Origin | None:
            is_shared = offset.data.size == count.data.size == 1
            return None if is_shared and not _bits_in_field(offset, count) & ~origin.defined_bits else origin

        return general(lanes, _remarked(lanes, base, unless_set), offset, count)

    return compute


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
