"""Turns a search into diagnostics: its findings with their fixes, and where it was cut short."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from spirv_mlir.checks.hazards import fixes
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.resolver import Plan
from spirv_mlir.kernel.walk.search import Search
from spirv_mlir.kernel.wording import name_span, worded
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.wording import listed


def findings_of(search: Search, plan: Plan) -> Iterator[Diagnostic]:
    assumed = [f"subgroups of {search.launch.subgroup_size}"] * search.uses_subgroup_size
    assumed += ["the default of each specialization constant"] * (
        search.uses_specialization and bool(plan.open.spec)
    )
    remark = f"assuming {listed(assumed, 'and')}" if assumed else ""
    for finding in search.findings:
        yield worded(finding, search.launch, remark)._replace(
            fixes=partial(fixes.for_finding, search.launch, finding)
        )


def _cut_short(op: Op, what: str) -> Diagnostic:
    message = f"the search for hazards {what}; `spirv-mlir run` checks the rest"
    return Diagnostic(name_span(op), message, code="hazards-cut-short")


def cuts_of(function: Op, search: Search | None) -> Iterator[Diagnostic]:
    for loop, rounds in search.reach.skipped.items() if search else ():
        yield _cut_short(loop, f"passed over {rounds:,} rounds of this loop to stay within its bound")
    stop = search.reach.stop if search else None
    if search is None or (stop and stop.is_bound and stop.op not in search.reach.skipped):
        yield _cut_short(stop.op if stop else function, "reached its bound here")


def needless(barrier: Op) -> Diagnostic:
    message = "this barrier keeps no two accesses apart, so the kernel is the same without it"
    return Diagnostic(name_span(barrier), message, (), [fixes.removal(barrier)], "needless-barrier")
