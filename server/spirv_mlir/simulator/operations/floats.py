"""Float arithmetic and comparisons, and the GL and CL functions of floats."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.operations.halves import by_way_of_f32
from spirv_mlir.simulator.operations.rounding import at_least_f32, fused_multiply_add
from spirv_mlir.simulator.registry import Compute, Flagged, Formula, Site, formula, from_formula, operation
from spirv_mlir.simulator.values import Array, Held, dtype_of, signed

Function = Callable[..., Any]


def _rounded_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _clamped(x: Array, low: Array, high: Array) -> Any:
    return np.fmin(np.fmax(x, low), high)


def _smooth_step(low: Array, high: Array, x: Array) -> Any:
    part = np.clip((x - low) / (high - low), 0, 1)
    return part * part * (3 - 2 * part)


def _root(x: Array, n: Array) -> Array:
    root = abs(x) ** (1 / n)
    return np.where((n == 0) | ((x < 0) & (n % 2 == 0)), np.nan, np.where(n % 2, np.copysign(root, x), root))


def _scaled(x: Array, exponent: Array) -> Any:
    return np.ldexp(x, np.clip(exponent.astype(np.int64), -4096, 4096).astype(np.int32))


def _exponent(x: Array) -> Array:
    # Of the two answers that OpenCL allows for zero and for NaN, these are the usual ones.
    return np.where(np.isfinite(x), np.where(x == 0, -(2**31), np.frexp(x)[1] - 1), 2**31 - 1)


def _quantized(x: Array) -> Array:
    half = x.astype(np.float16)
    return np.where(abs(half) < np.finfo(np.float16).tiny, half * 0, half).astype(x.dtype)


def _sine_of_turns(x: Array) -> Any:
    """sin(pi * x), which at a whole number is a zero of that number's sign."""
    whole = np.rint(x)
    return np.where(x == whole, x * 0, np.sin(np.pi * (x - whole)) * (1 - whole % 2 * 2))


def _cosine_of_turns(x: Array) -> Any:
    return _sine_of_turns(0.5 - abs(np.fmod(x, 2))) + 0.0


def _one_by_one(function: Function, outside: float = math.nan) -> Function:
    """A function of `math` that NumPy lacks, giving `outside` where it has no value."""

    def total(*numbers: float) -> Any:
        try:
            return function(*numbers)
        except OverflowError:
            return math.inf
        except ValueError:
            return outside

    return np.vectorize(total, otypes=[float])


# Exact, or rounded once, in the operands' own type.
_EXACT: dict[str, Function] = {
    "FNegate": np.negative,
    "GL.FAbs CL.fabs": np.abs,
    "GL.Floor CL.floor": np.floor,
    "GL.Ceil CL.ceil": np.ceil,
    "GL.Trunc CL.trunc": np.trunc,
    # `GL.Round` may take a half either way, and drivers take it to the even number.
    "GL.Round GL.RoundEven CL.rint": np.rint,
    "CL.round": _rounded_away,
    "GL.Fract": lambda x: x - np.floor(x),
    "GL.FSign": np.sign,
    "CL.sign": lambda x: np.copysign(abs(x) > 0, np.where(x == x, x, abs(x))).astype(x.dtype),
    "GL.FMin GL.NMin CL.fmin CL.fmin_common": np.fmin,
    "GL.FMax GL.NMax CL.fmax CL.fmax_common": np.fmax,
    "GL.FClamp GL.NClamp CL.fclamp": _clamped,
    "GL.Sqrt CL.sqrt CL.half_sqrt CL.native_sqrt": np.sqrt,
    "CL.half_divide CL.native_divide": np.divide,
    "CL.half_recip CL.native_recip": np.reciprocal,
    "CL.maxmag": lambda x, y: np.where(abs(x) > abs(y), x, np.where(abs(y) > abs(x), y, np.fmax(x, y))),
    "CL.minmag": lambda x, y: np.where(abs(x) < abs(y), x, np.where(abs(y) < abs(x), y, np.fmin(x, y))),
    "CL.nextafter": np.nextafter,
    "QuantizeToF16": _quantized,
    "SignBitSet": np.signbit,
    "FRem CL.fmod": np.fmod,
    "FMod": np.mod,
    "CL.copysign": np.copysign,
    "CL.fdim": lambda x, y: np.where(x <= y, x.dtype.type(0), x - y),
    "GL.Step CL.step": lambda edge, x: (~(x < edge)).astype(x.dtype),
    "IsNan": np.isnan,
    "IsInf": np.isinf,
    "IsFinite": np.isfinite,
    "IsNormal": lambda x: np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).tiny),
    "Ordered": lambda a, b: (a == a) & (b == b),
    "Unordered": lambda a, b: (a != a) | (b != b),
    "FOrdEqual": np.equal,
    "FOrdNotEqual LessOrGreater": lambda a, b: (a < b) | (a > b),
    "FOrdLessThan": np.less,
    "FOrdLessThanEqual": np.less_equal,
    "FOrdGreaterThan": np.greater,
    "FOrdGreaterThanEqual": np.greater_equal,
    "FUnordEqual": lambda a, b: ~((a < b) | (a > b)),
    "FUnordNotEqual": np.not_equal,
    "FUnordLessThan": lambda a, b: ~(a >= b),
    "FUnordLessThanEqual": lambda a, b: ~(a > b),
    "FUnordGreaterThan": lambda a, b: ~(a <= b),
    "FUnordGreaterThanEqual": lambda a, b: ~(a < b),
}
# Worked out in f64, so that the result does not depend on the processor. Integers are read as signed.
_APPROXIMATE: dict[str, Function] = {
    "GL.Sin CL.sin CL.half_sin CL.native_sin": np.sin,
    "GL.Cos CL.cos CL.half_cos CL.native_cos": np.cos,
    "GL.Tan CL.tan CL.half_tan CL.native_tan": np.tan,
    "GL.Asin CL.asin": np.arcsin,
    "GL.Acos CL.acos": np.arccos,
    "GL.Atan CL.atan": np.arctan,
    "GL.Atan2 CL.atan2": np.arctan2,
    "GL.Sinh CL.sinh": np.sinh,
    "GL.Cosh CL.cosh": np.cosh,
    "GL.Tanh CL.tanh": np.tanh,
    "GL.Asinh CL.asinh": np.arcsinh,
    "GL.Acosh CL.acosh": np.arccosh,
    "GL.Atanh CL.atanh": np.arctanh,
    "GL.Exp CL.exp CL.half_exp CL.native_exp": np.exp,
    "GL.Exp2 CL.exp2 CL.half_exp2 CL.native_exp2": np.exp2,
    "CL.exp10 CL.half_exp10 CL.native_exp10": lambda x: 10.0**x,
    "CL.expm1": np.expm1,
    "GL.Log CL.log CL.half_log CL.native_log": np.log,
    "GL.Log2 CL.log2 CL.half_log2 CL.native_log2": np.log2,
    "CL.log10 CL.half_log10 CL.native_log10": np.log10,
    "CL.log1p": np.log1p,
    "GL.Pow CL.pow CL.pown": np.power,
    "CL.rootn": _root,
    "CL.cbrt": np.cbrt,
    "CL.hypot": np.hypot,
    "GL.InverseSqrt CL.rsqrt CL.half_rsqrt CL.native_rsqrt": lambda x: 1 / np.sqrt(x),
    "CL.erf": _one_by_one(math.erf),
    "CL.erfc": _one_by_one(math.erfc),
    "CL.tgamma": lambda x: np.where(x == 0, 1 / x, _one_by_one(math.gamma)(x)),
    "CL.lgamma": _one_by_one(math.lgamma, math.inf),
    "CL.remainder": _one_by_one(math.remainder),
    "CL.powr CL.half_powr CL.native_powr": lambda x, y: np.exp(y * np.log(x)),
    "CL.sinpi": _sine_of_turns,
    "CL.cospi": _cosine_of_turns,
    "CL.tanpi": lambda x: _sine_of_turns(x) / _cosine_of_turns(x),
    "CL.asinpi": lambda x: np.arcsin(x) / np.pi,
    "CL.acospi": lambda x: np.arccos(x) / np.pi,
    "CL.atanpi": lambda x: np.arctan(x) / np.pi,
    "CL.atan2pi": lambda y, x: np.arctan2(y, x) / np.pi,
    "CL.logb": lambda x: np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log2(abs(x))),
    "CL.nan": lambda code: np.full(code.shape, np.nan),
    "GL.Degrees CL.degrees": np.degrees,
    "GL.Radians CL.radians": np.radians,
    "GL.FMix": lambda x, y, a: x * (1 - a) + y * a,
    "CL.mix": lambda x, y, a: x + (y - x) * a,
    "GL.SmoothStep CL.smoothstep": _smooth_step,
    "GL.Ldexp CL.ldexp": _scaled,
    "CL.ilogb": _exponent,
}
# Where a result is undefined. The CL functions are mostly absent: they give a NaN or an infinity there.
_DOMAINS: dict[str, tuple[Function, str]] = {
    "FRem FMod": (lambda a, b: b == 0, "takes the remainder of {0} divided by zero"),
    "GL.Sqrt": (lambda x: x < 0, "takes the square root of {0}, which is negative"),
    "GL.InverseSqrt": (lambda x: x <= 0, "takes the inverse square root of {0}, which is not positive"),
    "GL.Log GL.Log2": (lambda x: x <= 0, "takes the logarithm of {0}, which is not positive"),
    "GL.Pow": (
        lambda x, y: (x < 0) | ((x == 0) & (y <= 0)),
        "raises {0} to the power {1}; the base must be positive, or zero with a positive power",
    ),
    "GL.Asin GL.Acos": (lambda x: abs(x) > 1, "passes {0}, which is outside -1 to 1"),
    "GL.Atanh": (lambda x: abs(x) >= 1, "passes {0}, which is not strictly between -1 and 1"),
    "GL.Acosh": (lambda x: x < 1, "passes {0}, which is less than 1"),
    "GL.Atan2": (lambda y, x: (x == 0) & (y == 0), "asks for the angle of the point (0, 0)"),
    "GL.FClamp GL.NClamp CL.fclamp": (
        lambda x, low, high: low > high,
        "clamps to at least {1} and at most {2}",
    ),
    "GL.SmoothStep CL.smoothstep": (
        lambda low, high, x: low >= high,
        "steps from {0} to {1}, which is not above it",
    ),
    "CL.mix": (lambda x, y, a: (a < 0) | (a > 1), "mixes by {2}, which is outside 0 to 1"),
}
_DOMAIN_OF = {f"spirv.{name}": domain for names, domain in _DOMAINS.items() for name in names.split()}


def widened(data: Array) -> Array:
    return data.astype(np.float64, copy=False) if data.dtype.kind == "f" else signed(data)


def _register(names: str, function: Function, widens: bool) -> None:
    @formula(names)
    def build(site: Site) -> Formula:
        dtype = dtype_of(site.result_type)

        def in_f64(*operands: Array) -> Any:
            return function(*map(widened, operands)).astype(dtype, copy=False)

        compute = in_f64 if widens else function
        if site.form.name not in _DOMAIN_OF:
            return compute
        is_outside, reason = _DOMAIN_OF[site.form.name]
        return lambda *operands: Flagged(compute(*operands), is_outside(*operands), reason, operands)


for _table in (_EXACT, _APPROXIMATE):
    for _names, _function in _table.items():
        _register(_names, _function, widens=_table is _APPROXIMATE)

_ARITHMETIC: dict[str, Function] = {"spirv.FAdd": np.add, "spirv.FSub": np.subtract, "spirv.FDiv": np.divide}


@operation("FAdd FSub FMul FDiv VectorTimesScalar MatrixTimesScalar")
def _arithmetic(site: Site) -> Compute:
    function = _ARITHMETIC.get(site.form.name, np.multiply)
    general = from_formula(site, function)
    if t.scalar_of(site.result_type) is t.BF16:
        return general
    if t.scalar_of(site.result_type) is t.F16:
        return by_way_of_f32(function, general)

    def compute(lanes: Lanes, a: Held, b: Held) -> Held:
        if a.undefined is None and b.undefined is None:
            return Held(function(a.data, b.data))
        return general(lanes, a, b)

    return compute


@formula("CL.fma KHR.Fma")
def _fused(site: Site) -> Formula:
    return lambda a, b, c: fused_multiply_add(a, b, c, site.result_type)


def _multiply_add(a: Array, b: Array, c: Array) -> Array:
    product: Array = a * b
    if product.shape != c.shape:
        return np.add(product, c)
    product += c
    return product


@operation("GL.Fma CL.mad")
def _fused_or_not(site: Site) -> Compute:
    """Vulkan lets the product be rounded, and that is several times as fast. `no_contraction` fuses it."""
    scalar = t.scalar_of(site.result_type)
    if "no_contraction" in site.form.entries:
        return from_formula(site, _fused(site))
    if scalar is t.F16:
        general = from_formula(
            site, lambda *halves: _multiply_add(*map(at_least_f32, halves)).astype(np.float16)
        )
        return by_way_of_f32(_multiply_add, general)
    general = from_formula(site, _multiply_add)

    def compute(lanes: Lanes, a: Held, b: Held, c: Held) -> Held:
        if a.undefined is None and b.undefined is None and c.undefined is None:
            return Held(_multiply_add(a.data, b.data, c.data))
        return general(lanes, a, b, c)

    return general if scalar is t.BF16 else compute


@operation("GL.FrexpStruct")
def _significand_and_exponent(site: Site) -> Compute:
    dtype = dtype_of(t.part_type(site.result_type, 1) or t.UNKNOWN)

    def split(x: Array) -> Flagged:
        return Flagged(np.frexp(x)[0], ~np.isfinite(x), "splits {0}, which has no exponent", (x,))

    significand_of = from_formula(site, split)

    def compute(lanes: Lanes, x: Held) -> Held:
        significand = significand_of(lanes, x)
        return Held((significand, Held(np.frexp(x.data)[1].astype(dtype), significand.undefined)))

    return compute


@operation("GL.ModfStruct")
def _fraction_and_whole(site: Site) -> Compute:
    return lambda lanes, x: Held(tuple(Held(part, x.undefined) for part in np.modf(x.data)))
