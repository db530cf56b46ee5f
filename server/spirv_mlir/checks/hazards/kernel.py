"""Checks one kernel. What only a fault needs is imported then, since most kernels have none."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.kernels import is_compute_kernel
from spirv_mlir.kernel.limits import over_limits, over_vulkan_minimum
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.walk.barriers import needless_barriers
from spirv_mlir.kernel.walk.launches import plan_of
from spirv_mlir.kernel.walk.machine.state import MAX_INVOCATIONS
from spirv_mlir.kernel.walk.search import search_of
from spirv_mlir.text.diagnostics import Diagnostic


def check_kernel(function: Op) -> Iterator[Diagnostic]:
    plan = plan_of(function) if is_compute_kernel(function) else None
    if plan is None:
        return
    launch = plan.launch
    try:
        yield from over_limits(launch)
        yield from over_vulkan_minimum(launch)
        is_small = prod(launch.workgroup_size) <= MAX_INVOCATIONS
        search = search_of(function, launch) if is_small and not plan.open.axes else None
    except Refusal:
        return
    needless = needless_barriers(function, search) if search else []
    if not is_small or (
        search and (search.findings or search.reach.stop or search.reach.skipped or needless)
    ):
        from spirv_mlir.checks.hazards import reports

        if search:
            yield from reports.findings_of(search, plan)
        yield from reports.cuts_of(function, search)
        yield from map(reports.needless, needless)
