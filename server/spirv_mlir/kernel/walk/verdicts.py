"""A kernel's own faults, from a walk with its open parameters unknown and from a few guessed launches."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.findings import Finding
from spirv_mlir.kernel.walk.launches import likely_launch, plan_of
from spirv_mlir.kernel.walk.machine.state import MAX_INVOCATIONS
from spirv_mlir.kernel.walk.search import Search, search_of


class Verdicts(NamedTuple):
    """The first of the `searches` has the open parameters unknown. Each fault has one that shows it."""

    searches: list[Search]
    faults: list[tuple[Finding, Search]]


@function_query
def verdicts_of(function: Op) -> Verdicts | None:
    """None for a workgroup that is too large to walk. Raises `Refusal`."""
    plan = plan_of(function)
    assert plan
    launch = likely_launch(plan)
    if prod(launch.workgroup_size) > MAX_INVOCATIONS:
        return None
    first = search_of(function, launch)
    searches = [first]
    # What it met without a guess happens on every launch.
    faults = {} if plan.open.axes else dict.fromkeys(first.findings.first, first)
    if (plan.open.parameters and not first.is_complete) or (plan.open.axes and first.findings):
        from spirv_mlir.kernel.walk.guessing import guessed_faults  # Most compiler output needs no guess.

        searches = guessed_faults(plan, first, faults)
    return Verdicts(searches, [(search.findings.first[key], search) for key, search in faults.items()])
