"""Results that must be rounded once, where NumPy would round twice or not in that direction."""

from __future__ import annotations

from fractions import Fraction
from math import inf

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.simulator.values import Array, dtype_of, from_bits, rounded_to_bf16, to_bits, unsigned


def at_least_f32(data: Array) -> Array:
    return data.astype(np.float32) if data.itemsize == 2 else data


def _to_odd(nearest: Array, error: Array) -> Array:
    """Of the two floats around `nearest + error`, the one whose last bit is set. It rounds again safely."""
    stays = (error == 0) | (unsigned(nearest) & 1 != 0) | ~np.isfinite(nearest)
    return np.where(stays, nearest, np.nextafter(nearest, np.copysign(inf, error).astype(nearest.dtype)))


def _exact_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _halves(a: Array) -> tuple[Array, Array]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def narrowed(data: Array, type_: t.Type, mode: str = "RTE") -> Array:
    """Floats as another type of float, by one of the `FPRoundingMode`s."""
    nearest = data.astype(dtype_of(type_), copy=False)
    if t.scalar_of(type_) is t.BF16:
        nearest = rounded_to_bf16(_to_odd(nearest, data - nearest) if data.itemsize == 8 else nearest)
    return nearest if mode == "RTE" else redirected(nearest, nearest > data, nearest < data, type_, mode)


def redirected(nearest: Array, is_above: Array, is_below: Array, type_: t.Type, mode: str) -> Array:
    """Moves each float that was rounded against the mode to its neighbour."""
    negative = np.signbit(nearest)
    down = is_above & {"RTZ": ~negative, "RTN": True, "RTP": False}[mode]
    up = is_below & {"RTZ": negative, "RTN": False, "RTP": True}[mode]
    return from_bits(
        to_bits(nearest, type_) + np.where(negative, down, up) - np.where(negative, up, down), type_
    )


def fused_multiply_add(a: Array, b: Array, c: Array, type_: t.Type) -> Array:
    if a.itemsize < 8:
        return narrowed(
            _to_odd(*_exact_sum(np.multiply(a, b, dtype=np.float64), c.astype(np.float64))), type_
        )
    # Boldo and Melquiond's method, which holds while nothing overflows or underflows.
    a, b, c = np.broadcast_arrays(a, b, c)
    product, (a1, a0), (b1, b0) = a * b, _halves(a), _halves(b)
    lost = a1 * b1 - product + a1 * b0 + a0 * b1 + a0 * b0
    total, error = _exact_sum(product, c)
    is_finite = np.isfinite(a) & np.isfinite(b)
    has_product = is_finite & np.isfinite(c) & (a != 0) & (b != 0)
    plain = np.where(is_finite & np.isinf(c), c, total)
    result = np.where(has_product, total + _to_odd(*_exact_sum(error, lost)), plain)
    for at in zip(*np.nonzero(has_product & ((abs(product) < 2.0**-900) | ~np.isfinite(result)))):
        exact = Fraction(a[at]) * Fraction(b[at]) + Fraction(c[at])
        result[at] = float(exact) if abs(exact) < 2**1024 - 2**970 else inf if exact > 0 else -inf
    return result


def directed(sign: str, a: Array, b: Array, type_: t.Type, mode: str) -> Array:
    """`a + b`, `a - b`, `a * b` or `a / b`, rounded by one of the `FPRoundingMode`s."""
    a, b = a.astype(np.float64), (-b if sign == "-" else b).astype(np.float64)
    if sign == "*":
        lost = fused_multiply_add(a, b, -(nearest := a * b), t.F64)
    elif sign == "/":
        lost = fused_multiply_add(-(nearest := a / b), b, a, t.F64) * np.sign(b)
    else:
        nearest, lost = _exact_sum(a, b)
        # Numbers that cancel give -0 only when rounding down.
        nearest = -(-a - b) if mode == "RTN" else nearest
    overflows = np.isinf(nearest) & np.isfinite(a) & np.isfinite(b) & (b != 0)
    lost = np.where(overflows, -nearest, np.nan_to_num(lost))
    if t.scalar_of(type_) is t.F64:
        return redirected(nearest, lost < 0, lost > 0, type_, mode)
    return narrowed(_to_odd(nearest, lost), type_, mode)
