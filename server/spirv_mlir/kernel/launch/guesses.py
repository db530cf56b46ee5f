"""The first launches to try where parts are open. `lint` walks these, and a search starts from them."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import float_bits
from spirv_mlir.kernel.launch.inputs import Parameter
from spirv_mlir.kernel.launch.resolver import Launch, Plan

_SIZES = (3, 100, 1)
_WORKGROUP_SIZE = 64


def _guessed(parameter: Parameter, size: int) -> int:
    type_ = parameter.type
    return float_bits(1.0, type_) if isinstance(type_, t.FloatType) else size % (1 << 8 * parameter.size)


def first_guesses(plan: Plan) -> Iterator[Launch]:
    """A plan with no open parameter gives one launch."""
    launch = plan.launch
    if plan.open.axes:
        first = plan.open.axes[0]
        x, y, z = (_WORKGROUP_SIZE if n == first else size for n, size in enumerate(launch.workgroup_size))
        launch = launch.with_workgroup_size((x, y, z))
    for size in _SIZES if plan.open.parameters else _SIZES[:1]:
        numbers = {each: _guessed(each, size) for each in plan.open.parameters}
        yield launch._replace(parameters=launch.parameters.updated(numbers))
