"""The target's limits, as the old simulator asks for them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.resolver import Launch, Numbers
from spirv_mlir.kernel.limits import over_target_limits
from spirv_mlir.text.diagnostics import Note
from spirv_mlir.text.statement import Span


class Excess(NamedTuple):
    span: Span
    message: str
    related: Sequence[Note]
    is_minimum: bool = False


def exceeded_limits(function: Op, size: Sequence[int], groups: Sequence[int]) -> list[Excess]:
    (x, y, z), (a, b, c) = size, groups
    launch = Launch(function, (a, b, c), (x, y, z), 1, Numbers(), Numbers())
    return [Excess(*each[:3]) for each in over_target_limits(launch)]
