"""The hardware and the workgroup that a function is taken to run on."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from spirv_mlir.analysis.entry_points import is_entry, workgroup_size
from spirv_mlir.analysis.target import target_inside
from spirv_mlir.ir.ops import FUNCTIONS, Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.launch.resolver import required_subgroup_size

# Of banks and of lanes alike.
_DEFAULT_COUNT, _MAX_COUNT = 32, 1024
_MAX_SUBGROUPS = 128
MAX_INVOCATIONS = 4096


class Machine(NamedTuple):
    """`size` is the workgroup's. All lanes share the arguments of a function that `is_entry`."""

    banks: int
    lanes: int
    size: tuple[int, ...] | None
    is_entry: bool


@dataclass(frozen=True, eq=False)
class Subgroup:
    """The `count` invocations of `function` from `index` times the machine's lanes on.

    `whole_workgroup` gives one that holds all invocations, and so has more than the machine's lanes.
    """

    function: Op
    machine: Machine
    index: int
    count: int


def _first_plausible(*candidates: int | None) -> int:
    return next((count for count in candidates if count and 0 < count <= _MAX_COUNT), _DEFAULT_COUNT)


def _machine(function: Op) -> Machine:
    if function.name not in FUNCTIONS:
        return Machine(_DEFAULT_COUNT, _DEFAULT_COUNT, None, False)
    settings, target = function.piece.settings, target_inside(function)
    return Machine(
        _first_plausible(settings.banks, target.banks if target else None),
        _first_plausible(
            settings.lanes, required_subgroup_size(function), target.subgroup_size if target else None
        ),
        workgroup_size(function),
        is_entry(function),
    )


@function_query
def subgroups_of(function: Op) -> list[Subgroup]:
    """The subgroups of one workgroup. The last may not be full."""
    machine = _machine(function)
    invocations = prod(machine.size or [machine.lanes])
    firsts = range(0, invocations, machine.lanes)[:_MAX_SUBGROUPS]
    return [
        Subgroup(function, machine, n, min(machine.lanes, invocations - first))
        for n, first in enumerate(firsts)
    ]


@function_query
def whole_workgroup(function: Op) -> Subgroup | None:
    """All invocations of a workgroup as one set of lanes. None if their number is unknown or too great."""
    first, *others = subgroups_of(function)
    size = first.machine.size
    if size is None or prod(size) > MAX_INVOCATIONS:
        return None
    return Subgroup(function, first.machine, 0, prod(size)) if others else first
