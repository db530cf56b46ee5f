"""Checks one kernel. What only a finding needs is imported then, since most kernels have none."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.kernels import is_compute_kernel
from spirv_mlir.kernel.limits import over_limits, over_vulkan_minimum
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.walk.barriers import needless_barriers
from spirv_mlir.kernel.walk.launches import launch_fault, plan_of
from spirv_mlir.kernel.walk.observers.strides import Strided
from spirv_mlir.kernel.walk.unreached import unreached
from spirv_mlir.kernel.walk.verdicts import verdicts_of
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.wording import counted


def _strided(strided: Strided, subgroup_size: int) -> Diagnostic:
    op, buffer, writes, (sectors, ideal), stride, count = strided
    verb, noun = ("write", "store") if writes else ("read", "load")
    others = f" (and {counted(count - 1, f'more {noun}')} like it)" if count > 1 else ""
    gap = f"{stride:,} bytes" if stride else "far"
    message = (
        f"neighbouring lanes {verb} `{buffer}` {gap} apart, so a subgroup of "
        f"{subgroup_size} touches {sectors} sectors of 32 bytes where {ideal} would do{others}"
    )
    return Diagnostic(op.at(op.form.uses[0].span), message, code="strided-access")


def check_kernel(function: Op) -> Iterator[Diagnostic]:
    if not is_compute_kernel(function):
        return
    if fault := launch_fault(function):
        yield Diagnostic(
            function.at(function.form.symbol_span),
            f"its `run` comment is not used: {fault}",
            code="run-comment",
        )
    if (plan := plan_of(function)) is None:
        return
    try:
        yield from over_limits(plan.launch)
        yield from over_vulkan_minimum(plan.launch)
        verdicts = verdicts_of(function)
    except Refusal:
        return
    searches, faults = verdicts or ([], [])
    needless = needless_barriers(function, searches[0]) if searches else []
    obstacles = unreached(function, searches) if searches else {}
    yield from (
        _strided(each, search.launch.subgroup_size) for search in searches[:1] for each in search.strided
    )
    if (
        faults
        or needless
        or obstacles
        or not searches
        or any(e.reach.stop or e.reach.skipped for e in searches)
    ):
        from spirv_mlir.checks.hazards import reports

        yield from (reports.fault(finding, search, plan) for finding, search in faults)
        yield from reports.cuts(function, searches, obstacles)
        yield from map(reports.needless, needless)
