"""f16 arithmetic in f32, since NumPy's own converts each number by itself and is many times slower.

An f32 has over twice the digits of an f16, so a sum, a product or a quotient rounds rightly by way of it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.registry import Compute
from spirv_mlir.simulator.values import Array, Held, largest

# Below this many numbers, NumPy's one slow pass costs less than several quick ones.
_MANY = 1024
_SIGN, _EXPONENT = np.uint32(0x80000000), np.uint32(0x7F800000)
# As bits of an f32: the least normal f16, and the power of two from which a number may overflow.
_LEAST_NORMAL, _NEAR_OVERFLOW = np.float32(2.0**-14), 0x47000000
# Added to a power of two, it gives 1.5 times the one whose last place is that of an f16.
_TO_LAST_PLACE = np.uint32(13 << 23 | 1 << 22)


class Half(Held):
    """f16 numbers held as f32 in `wide`. `data` is made when first read."""

    __slots__ = ("wide",)

    def __init__(self, wide: Array) -> None:
        self.wide, self.undefined = wide, None

    def __getattr__(self, name: str) -> Any:
        if name != "data":
            raise AttributeError(name)
        self.data = self.wide.astype(np.float16)
        return self.data


def widened(value: Held) -> Array:
    if type(value) is Half:
        return value.wide
    data: Array = value.data
    if data.size < _MANY or largest(data.view(np.uint16) & 0x7FFF) >= 0x7C00:
        return data.astype(np.float32)
    # The sign spreads into the high bits. What is left is the number itself, times a power of two.
    bits = data.view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= np.int32(-0x70002000)
    wide = bits.view(np.float32)
    wide *= np.float32(2.0**112)
    return wide


def rounded(wide: Array) -> Half:
    """Changes the array, which must be the caller's own."""
    bits = wide.view(np.uint32)
    if wide.size < _MANY or largest(scale := bits & _EXPONENT) >= _NEAR_OVERFLOW:
        return Half(wide.astype(np.float16).astype(np.float32))
    # Adding a large number drops the digits that an f16 lacks, with ties to even.
    magic, signs = scale.view(np.float32), bits & _SIGN
    np.maximum(magic, _LEAST_NORMAL, out=magic)
    scale += _TO_LAST_PLACE
    wide += magic
    wide -= magic
    bits |= signs
    return Half(wide)


def by_way_of_f32(function: Callable[..., Array], general: Compute) -> Compute:
    """`function` must give a new array. `general` is for operands that may be undefined."""

    def compute(lanes: Lanes, *operands: Held) -> Held:
        for each in operands:
            if each.undefined is not None:
                return general(lanes, *operands)
        return rounded(function(*map(widened, operands)))

    return compute
