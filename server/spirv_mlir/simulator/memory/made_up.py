"""Numbers for the buffers that nobody gave: of a few kinds, and the same in every run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import Layout, Rules, layout_of
from spirv_mlir.kernel.names import Variable
from spirv_mlir.simulator.values import Array, dtype_of, to_bits

MAX_MADE_UP_BYTES = 256 * 2**20
_WIDEST_SCALAR = 8
# Gives the bytes of a buffer from one offset to another. Each depends only on its place.
DataMaker = Callable[[Variable, Slot, int, int], Array]
# Made in pieces, since each byte takes many more while it is worked out.
_PIECE_BYTES = 1 << 20


def scalars_in(type_: t.Type, rules: Rules, first: int, end: int) -> Iterator[tuple[t.Type, Array]]:
    """Yields scalar and pointer types, each with the offsets from `first` to `end` at which it starts."""
    stack: list[tuple[t.Type, Layout, Array]] = [(type_, layout_of(type_, rules), np.zeros(1, np.int64))]
    while stack:
        type_, layout, starts = stack.pop()
        if isinstance(type_, t.StructType):
            for index, member in reversed(list(enumerate(type_.members))):
                stack.append((member.type, layout.part(index), starts + layout.offsets[index]))
        elif (part := t.part_type(type_, 0)) and layout.stride and len(starts):
            reach = layout.part(0).extent
            low = max((first - reach - int(starts.max())) // layout.stride, 0)
            high = min(t.part_count(type_) or end, (end - int(starts.min())) // layout.stride + 1)
            inner = (starts[:, None] + np.arange(low, high) * layout.stride).ravel()
            stack.append((part, layout.part(0), inner[(inner < end) & (inner + reach >= first)]))
        elif layout.size and not layout.parts:
            yield type_, starts[(starts >= first) & (starts < end)]


def _integers(kind: str, hashes: Array, indices: Array) -> Array:
    if kind == "wide":
        bits: Array = hashes * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> 32
        return bits
    low, count = {"positive": (1, 7), "mixed": (0, 8), "signed": (-8, 16), "zeros": (0, 1)}.get(kind, (0, 0))
    return (hashes % count).astype(np.int64) + low if count else indices


def _floats(kind: str, hashes: Array, indices: Array) -> Array:
    """Multiples of a power of two, so that short sums are exact in any order."""
    if kind in ("positive", "zeros", "iota"):
        return _integers(kind, hashes, indices % 2048) / (8 if kind == "positive" else 1)
    numbers: Array = ((hashes % 65).astype(np.int64) - 32) * (hashes // 65 % 8 > 0)
    return numbers * {"mixed": 1 / 16, "signed": 1 / 4, "wide": 4.0}[kind]


def made_up_bytes(
    variable: Variable,
    slot: Slot,
    first: int,
    end: int,
    kind: str = "positive",
) -> Array:
    data = np.zeros(end - first + 2 * _WIDEST_SCALAR, np.uint8)
    for start in range(first - _WIDEST_SCALAR, end, _PIECE_BYTES):
        for scalar, offsets in scalars_in(
            variable.type, variable.rules, start, min(start + _PIECE_BYTES, end)
        ):
            if isinstance(scalar, (t.IntegerType, t.FloatType)):
                seed = np.uint32((slot[0] * 7919 + slot[1] * 40503) % 2**32)
                mixed = (offsets.astype(np.uint32) + seed) * np.uint32(2654435761)
                hashes = (mixed ^ mixed >> 15) * np.uint32(2246822519) >> 16
                make = _floats if isinstance(scalar, t.FloatType) else _integers
                numbers = make(kind, hashes.astype(np.uint64), offsets // max(scalar.width // 8, 1))
                bits = to_bits(numbers.astype(dtype_of(scalar)), scalar)
                for byte, column in enumerate(bits.view(np.uint8).reshape(-1, bits.itemsize).T):
                    data[offsets + (byte + _WIDEST_SCALAR - first)] = column
    return data[_WIDEST_SCALAR:-_WIDEST_SCALAR]


def data_maker(kind: str | None) -> DataMaker:
    """`kind` is one that `--data` takes."""
    return partial(made_up_bytes, kind=kind) if kind else made_up_bytes


def sole_scalar(variable: Variable) -> t.Type | None:
    scalars = {scalar for scalar, _ in scalars_in(variable.type, variable.rules, 0, 1 << 12)}
    return scalars.pop() if len(scalars) == 1 else None


def dtype_for(scalar: t.Type | None) -> np.dtype[Any]:
    """How to hand back a buffer of this one type. One of several types is words."""
    if isinstance(scalar, t.IntegerType):
        return np.dtype(f"{'u' if scalar.sign == 'u' else 'i'}{(scalar.width + 7) // 8}")
    if isinstance(scalar, t.FloatType):
        return np.dtype(np.uint16) if scalar is t.BF16 else dtype_of(scalar)
    return np.dtype(np.int32 if scalar is None else np.uint64)
