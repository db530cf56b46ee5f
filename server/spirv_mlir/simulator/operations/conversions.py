"""Conversions between kinds and widths of numbers, casts of their bits, and packing."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.layout import size_of
from spirv_mlir.kernel.rules import conversion_reason, integer_range
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.operations.rounding import at_least_f32, narrowed, redirected
from spirv_mlir.simulator.registry import Compute, Flagged, Formula, Site, formula, operation
from spirv_mlir.simulator.values import (
    Array,
    Held,
    Unsupported,
    dtype_of,
    from_bits,
    signed,
    to_bits,
    unsigned,
)

_TO_WHOLE: dict[str, Callable[[Array], Array]] = {
    "RTE": np.rint,
    "RTZ": np.trunc,
    "RTP": np.ceil,
    "RTN": np.floor,
}


def _rounding_mode(site: Site, default: str) -> str:
    mode = site.form.get("fp_rounding_mode", EnumAttr)
    return mode.name if mode else default


def _saturates(site: Site) -> bool:
    return "saturated_conversion" in site.form.entries


def _integer_dtype(site: Site, is_signed: bool) -> np.dtype[np.integer]:
    return np.dtype(f"{'i' if is_signed else 'u'}{dtype_of(site.result_type).itemsize}")


def saturated(data: Array, dtype: np.dtype[np.integer]) -> Array:
    """The nearest number that the other type of integer has."""
    source, target = np.iinfo(data.dtype), np.iinfo(dtype)
    low, high = map(data.dtype.type, (max(source.min, target.min), min(source.max, target.max)))
    return unsigned(np.clip(data, low, high).astype(dtype))


@formula("SConvert UConvert SatConvertSToU SatConvertUToS")
def _between_integers(site: Site) -> Formula:
    name = site.form.name
    read = signed if name.endswith(("SConvert", "SToU")) else unsigned
    if _saturates(site) or "Sat" in name:
        target = _integer_dtype(site, name.endswith(("SConvert", "UToS")))
        return lambda a: saturated(read(a), target)
    dtype = dtype_of(site.result_type)
    return lambda a: read(a).astype(dtype)


@formula("FConvert")
def _between_floats(site: Site) -> Formula:
    mode, type_ = _rounding_mode(site, "RTE"), site.result_type
    return lambda a: narrowed(a, type_, mode)


@formula("ConvertSToF ConvertUToF")
def _to_float(site: Site) -> Formula:
    mode, type_, dtype = _rounding_mode(site, "RTE"), site.result_type, dtype_of(site.result_type)
    read = signed if site.form.name.endswith("SToF") else unsigned
    if mode == "RTE" and t.scalar_of(type_) is not t.BF16:
        return lambda a: read(a).astype(dtype)

    def convert(bits: Array) -> Array:
        # An f64 holds either half of any integer exactly.
        whole = read(bits).astype(np.int64 if read is signed else np.uint64)
        high, low = (whole >> 32) * 2.0**32, (whole & 0xFFFFFFFF).astype(np.float64)
        nearest = narrowed(high + low, type_) if t.scalar_of(type_) is t.BF16 else whole.astype(dtype)
        excess = nearest - high - low
        return nearest if mode == "RTE" else redirected(nearest, excess > 0, excess < 0, type_, mode)

    return convert


@formula("ConvertFToS ConvertFToU")
def _to_integer(site: Site) -> Formula:
    is_signed, to_whole = site.form.name.endswith("S"), _TO_WHOLE[_rounding_mode(site, "RTZ")]
    dtype, saturates = _integer_dtype(site, is_signed), _saturates(site)
    least, most = integer_range(8 * dtype.itemsize, is_signed)
    reason = conversion_reason(8 * dtype.itemsize, is_signed)

    def convert(a: Array) -> Array | Flagged:
        whole = to_whole(at_least_f32(a))
        fits = (whole >= float(least)) & (whole < float(most + 1))
        result = whole.astype(dtype)
        if fits.all():
            return unsigned(result)
        nearest = np.where(whole > 0, dtype.type(most), (whole < 0) * dtype.type(least)).astype(dtype)
        result = unsigned(np.where(fits, result, nearest))
        return result if saturates else Flagged(result, ~fits, reason, (a,))

    return convert


def regrouped(bits: Array, size: int) -> Array:
    """The bits of each vector as components of `size` bytes. The first component has the lowest bits."""
    rest = bits.shape[1:]
    if size < bits.itemsize:
        pieces = np.ascontiguousarray(bits).view(f"u{size}").reshape(len(bits), *rest, -1)
        return np.ascontiguousarray(pieces.transpose(0, 3, 1, 2)).reshape(-1, *rest)
    count = size // bits.itemsize
    pieces = np.empty((len(bits) // count, *rest, count), bits.dtype)
    for index in range(count):
        pieces[..., index] = bits[index::count]
    return pieces.view(f"u{size}")[..., 0]


@operation("Bitcast GL.PackDouble2x32 GL.UnpackDouble2x32")
def _bitcast(site: Site) -> Compute:
    source, target = site.form.operand_types[0], site.result_type
    for type_ in (source, target):
        dtype_of(type_)
    size = size_of(t.scalar_of(target)) or 0
    if size_of(t.scalar_of(source)) == size:
        return lambda lanes, value: Held(from_bits(to_bits(value.data, source), target), value.undefined)
    if isinstance(source, t.CooperativeMatrixType):
        raise Unsupported("between cooperative matrices of different widths")
    before, after = (t.part_count(type_) or 1 for type_ in (source, target))
    index = slice(None) if isinstance(target, t.VectorType) else 0

    def compute(lanes: Lanes, value: Held) -> Held:
        bits, marks = to_bits(value.data, source), value.undefined
        data = from_bits(regrouped(bits.reshape(before, *bits.shape[-2:]), size), target)[index]
        if marks is None:
            return Held(data)
        rest = marks.shape[-2:]
        marks = np.broadcast_to(marks, (before, *rest)).repeat(after, axis=0)
        return Held(data, marks.reshape(after, before, *rest).max(axis=1)[index])

    return compute


@formula("GL.PackHalf2x16", mixes=True)
def _pack_halves(site: Site) -> Formula:
    return lambda a: regrouped(unsigned(a.astype(np.float16)), 4)[0]


@formula("GL.UnpackHalf2x16")
def _unpack_halves(site: Site) -> Formula:
    return lambda a: regrouped(a[None], 2).view(np.float16).astype(np.float32)


def _normalized_field(site: Site) -> tuple[np.dtype[np.integer], int]:
    """The type of a field of the packed number, and what it holds for 1.0."""
    name = site.form.name
    dtype = np.dtype(("i" if "Snorm" in name else "u") + ("1" if name.endswith("x8") else "2"))
    return dtype, np.iinfo(dtype).max


@formula("GL.PackSnorm4x8 GL.PackUnorm4x8 GL.PackSnorm2x16 GL.PackUnorm2x16", mixes=True)
def _pack_normalized(site: Site) -> Formula:
    dtype, one = _normalized_field(site)
    least = -1 if dtype.kind == "i" else 0
    return lambda a: regrouped(unsigned(np.rint(np.clip(a, least, 1) * one).astype(dtype)), 4)[0]


@formula("GL.UnpackSnorm4x8 GL.UnpackUnorm4x8 GL.UnpackSnorm2x16 GL.UnpackUnorm2x16")
def _unpack_normalized(site: Site) -> Formula:
    dtype, one = _normalized_field(site)
    return lambda a: np.maximum(regrouped(a[None], dtype.itemsize).view(dtype).astype(np.float32) / one, -1)
