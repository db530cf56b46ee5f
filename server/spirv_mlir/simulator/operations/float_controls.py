"""The execution modes that change what a float op gives: a direction of rounding, and flushed denormals."""

from __future__ import annotations

import re
from collections.abc import Callable
from copy import copy
from functools import reduce
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.entry_points import mode_name, mode_ops, mode_values
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import Entry, EnumAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.program.spellings import regular_name
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.operations.products import FACTORS
from spirv_mlir.simulator.operations.rounding import directed
from spirv_mlir.simulator.registry import OPERATIONS, Compute, Site, from_formula
from spirv_mlir.simulator.values import Array, Held, Unsupported
from spirv_mlir.spec.enums import enum

_DIRECTIONS = {"RoundingModeRTZ": "RTZ", "RoundingModeRTPINTEL": "RTP", "RoundingModeRTNINTEL": "RTN"}
# The modes that are honoured elsewhere, that ask for what the simulator does anyway, or that are only hints.
_HARMLESS = re.compile(
    r"Local|Max|Num|NamedM|NamedB|Scheduler|SharedLocal|Streaming|RegisterMap|VecTypeHint|NoGlobalOffset"
    r"|SubgroupSize|SubgroupUniform|ContractionOff|DenormPreserve|SignedZero|RoundingModeRTE|FPFastMath"
    r"|FloatingPointModeIEEE|DerivativeGroupLinear|Initializer|Finalizer|Shader64Bit|ArithmeticPoison"
)
# These only move numbers about, so they keep a denormal.
_MOVES = re.compile(
    r"Composite|Vector(Shuffle|Extract|Insert)|Select|Bitcast|Copy|Transpose|Shuffle|Broadcast"
)
_SIGNS = {
    "spirv.FAdd": "+",
    "spirv.FSub": "-",
    "spirv.FDiv": "/",
    **dict.fromkeys(("spirv.FMul", "spirv.VectorTimesScalar", "spirv.MatrixTimesScalar"), "*"),
}
_MULTIPLY_ADDS = ("spirv.GL.Fma", "spirv.CL.mad")
_DIALECT_NAMES = {regular_name(name): name for name in (*_SIGNS, *_MULTIPLY_ADDS, *FACTORS)}
# These round too, in a way that is not simulated in another direction.
_UNDIRECTED = re.compile(r"Fma|fma|MulAdd|Group\w*F(Add|Mul)|AtomicFAdd")


class FloatControls(NamedTuple):
    """By the width of a float."""

    directions: dict[int, str]
    flushed: frozenset[int]


def float_controls(function: Op) -> FloatControls:
    """Raises `Refusal` for an execution mode that may change results, and is not honoured."""
    directions, flushed = dict[int, str](), set[int]()
    for op in mode_ops(function):
        name, widths = mode_name(op), mode_values(op)[:1]
        if name in _DIRECTIONS:
            directions |= dict.fromkeys(widths, _DIRECTIONS[name])
        elif name == "DenormFlushToZero":
            flushed.update(widths)
        elif not _HARMLESS.match(name):
            raise Refusal(
                f"the simulator does not honour the execution mode `{name}`, which may change results", op
            )
    return FloatControls(directions, frozenset(flushed))


def _width(type_: t.Type) -> int:
    scalar = t.scalar_of(type_)
    return scalar.width if isinstance(scalar, t.FloatType) and scalar is not t.BF16 else 0


def direction_at(site: Site, controls: FloatControls) -> str | None:
    """How the op rounds, unless that is to nearest. Raises `Unsupported` if it cannot be simulated."""
    direction = controls.directions.get(_width(site.result_type)) if site.form.result_types else None
    name = _DIALECT_NAMES.get(site.form.name, site.form.name)
    is_fused = name not in _MULTIPLY_ADDS or "no_contraction" in site.form.entries
    if direction and is_fused and _UNDIRECTED.search(name):
        raise Unsupported(f"under the rounding mode `{direction}`")
    return direction


def _rounding_towards(site: Site, direction: str) -> Compute:
    name, type_ = _DIALECT_NAMES.get(site.form.name, site.form.name), site.result_type

    def step(sign: str) -> Callable[[Array, Array], Array]:
        return lambda a, b: directed(sign, a, b, type_, direction)

    if name in _SIGNS:
        return from_formula(site, step(_SIGNS[name]))
    if name in _MULTIPLY_ADDS:
        return from_formula(site, lambda a, b, c: step("+")(step("*")(a, b), c))
    if name in FACTORS:
        left, right = FACTORS[name]
        return from_formula(site, lambda a, b: reduce(step("+"), step("*")(left(a), right(b))), mixes=True)
    # A conversion reads this, and the other ops may be further off than any rounding.
    form, mode = (
        copy(site.form),
        EnumAttr("FPRoundingMode", (direction,), enum("FPRoundingMode").cases[direction]),
    )
    form.entries = {"fp_rounding_mode": Entry("fp_rounding_mode", mode), **form.entries}
    return OPERATIONS[form.name](site._replace(form=form))


def _flushed(value: Held) -> Held:
    if not isinstance(data := value.data, np.ndarray):
        return value
    return Held(np.where(abs(data) < np.finfo(data.dtype).tiny, data * 0, data), value.undefined)


def under_controls(site: Site, controls: FloatControls) -> Compute:
    """The closure of an op of `OPERATIONS`."""
    direction = direction_at(site, controls)
    compute = _rounding_towards(site, direction) if direction else OPERATIONS[site.form.name](site)
    *inputs, output = (
        _width(each) in controls.flushed for each in (*site.form.operand_types, site.result_type)
    )
    if not (output or any(inputs)) or _MOVES.search(site.form.name):
        return compute

    def flushing(lanes: Lanes, *operands: Held) -> Held:
        result = compute(
            lanes, *(_flushed(each) if flushes else each for each, flushes in zip(operands, inputs))
        )
        return _flushed(result) if output else result

    return flushing
