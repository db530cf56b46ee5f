"""OpenCL's integer functions that saturate, average or widen, and its ways to select."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from spirv_mlir.ir.integers import integer_ops
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.registry import Compute, Flagged, Formula, Site, formula, operation
from spirv_mlir.simulator.values import Array, Held, choose, dtype_of, signed, unsigned, with_marks

# Each has a signed form, `s_NAME`, and an unsigned one. It takes the width and numbers that cannot overflow.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs_diff": lambda width, a, b: abs(a - b),
    "add_sat": lambda width, a, b: a + b,
    "sub_sat": lambda width, a, b: a - b,
    "mad_sat": lambda width, a, b, c: a * b + c,
    "hadd": lambda width, a, b: (a + b) >> 1,
    "rhadd": lambda width, a, b: (a + b + 1) >> 1,
    "mul_hi": lambda width, a, b: a * b >> width,
    "mad_hi": lambda width, a, b, c: (a * b >> width) + c,
    "mul24": lambda width, a, b: a * b,
    "mad24": lambda width, a, b, c: a * b + c,
    "upsample": lambda width, high, low: high << width | low % (1 << width),
}


@formula(" ".join(f"CL.{sign}_{name}" for sign in "su" for name in _FUNCTIONS))
def _without_overflow(site: Site) -> Formula:
    sign, _, name = site.form.name.removeprefix("spirv.CL.").partition("_")
    function, dtype = _FUNCTIONS[name], dtype_of(site.result_type)
    width, read = dtype_of(site.form.operand_types[0]).itemsize * 8, signed if sign == "s" else unsigned
    least = -(1 << width >> 1) if sign == "s" else 0

    def compute(*operands: Array) -> Array | Flagged:
        numbers = [read(each).astype(np.int64 if width <= 16 else object) for each in operands]
        exact = function(width, *numbers)
        if name.endswith("_sat"):
            exact = np.clip(exact, least, least + (1 << width) - 1)
        result: Array = (exact & (1 << dtype.itemsize * 8) - 1).astype(dtype)
        if not name.endswith("24"):
            return result
        a, b = (each + (1 << 23 if sign == "s" else 0) >> 24 != 0 for each in numbers[:2])
        return Flagged(result, a | b, "multiplies {0} by {1}, which must fit in 24 bits", tuple(numbers[:2]))

    return compute


@formula("CL.rotate")
def _rotate(site: Site) -> Formula:
    width = dtype_of(site.result_type).itemsize * 8
    return lambda a, b: a << b % width | a >> -b % width


@formula("CL.popcount")
def _count_ones(site: Site) -> Formula:
    return integer_ops(dtype_of(site.result_type).itemsize * 8)["spirv.BitCount"].compute


@formula("CL.bitselect")
def _select_bits(site: Site) -> Formula:
    return lambda a, b, c: (unsigned(a) & ~unsigned(c) | unsigned(b) & unsigned(c)).view(a.dtype)


@operation("CL.select")
def _select(site: Site) -> Compute:
    def compute(lanes: Lanes, a: Held, b: Held, condition: Held) -> Held:
        # A component of a vector counts by its highest bit.
        takes_b = signed(condition.data) < 0 if condition.data.ndim > 2 else condition.data != 0
        return with_marks(choose(takes_b, b, a), condition.undefined)

    return compute
