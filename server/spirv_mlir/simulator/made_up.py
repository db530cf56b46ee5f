"""Numbers for the buffers that nobody gave: small, positive, and the same in every run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import Layout, Rules, layout_of
from spirv_mlir.simulator.values import Array, dtype_of, to_bits

MAX_MADE_UP_BYTES = 256 * 2**20


def scalars_in(type_: t.Type, rules: Rules, size: int) -> Iterator[tuple[t.Type, Array]]:
    """Yields scalar and pointer types, each with byte offsets where it stands in the first `size` bytes."""
    stack: list[tuple[t.Type, Layout, Array]] = [(type_, layout_of(type_, rules), np.zeros(1, np.int64))]
    while stack:
        type_, layout, starts = stack.pop()
        if isinstance(type_, t.StructType):
            for index, member in reversed(list(enumerate(type_.members))):
                stack.append((member.type, layout.part(index), starts + layout.offsets[index]))
        elif (part := t.part_type(type_, 0)) and layout.stride:
            count = min(t.part_count(type_) or size, size // layout.stride + 1)
            inner = (starts[:, None] + np.arange(count) * layout.stride).ravel()
            stack.append((part, layout.part(0), inner[inner < size]))
        elif layout.size:
            yield type_, starts[starts + layout.size <= size]


def made_up_bytes(type_: t.Type, rules: Rules, size: int, slot: tuple[int, int]) -> bytes:
    """Integers are 1 to 7 and floats are eighths up to 7/8. A longer result starts with a shorter one."""
    data = np.zeros(size, np.uint8)
    for scalar, offsets in scalars_in(type_, rules, size):
        if isinstance(scalar, (t.IntegerType, t.FloatType)):
            mixed = (offsets.astype(np.uint32) + np.uint32(slot[0] * 7919 + slot[1] * 40503)) * np.uint32(
                2654435761
            )
            numbers = ((mixed ^ mixed >> 15) * np.uint32(2246822519) >> 16) % 7 + 1
            values = (numbers / 8 if isinstance(scalar, t.FloatType) else numbers).astype(dtype_of(scalar))
            bits = to_bits(values, scalar)
            for byte, column in enumerate(bits.view(np.uint8).reshape(-1, bits.itemsize).T):
                data[offsets + byte] = column
    return data.tobytes()


def sole_scalar(type_: t.Type, rules: Rules) -> t.Type | None:
    scalars = {scalar for scalar, _ in scalars_in(type_, rules, 1 << 12)}
    return scalars.pop() if len(scalars) == 1 else None


def dtype_for(scalar: t.Type | None) -> np.dtype[Any]:
    """How to hand back a buffer of this one type. One of several types is words."""
    if isinstance(scalar, t.IntegerType):
        return np.dtype(f"{'u' if scalar.sign == 'u' else 'i'}{(scalar.width + 7) // 8}")
    if isinstance(scalar, t.FloatType):
        return np.dtype(np.uint16) if scalar is t.BF16 else dtype_of(scalar)
    return np.dtype(np.int32 if scalar is None else np.uint64)
