"""Faults of a valid kernel that follow from its text: races, divergent barriers, bad indices and the like."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.entry_points import is_entry
from spirv_mlir.checks.hazards.codes import HINTS, WARNINGS
from spirv_mlir.checks.registry import check
from spirv_mlir.ir.ops import Op
from spirv_mlir.text.diagnostics import Diagnostic, Severity


@check(
    "data-race",
    "group",
    ops=["spirv.func"],
    severity=Severity.WARNING,
    second_tier=True,
    also=(*WARNINGS, *HINTS, "strided-access", "run-comment"),
)
def hazards(function: Op, ops: list[Op]) -> Iterator[Diagnostic]:
    if function.name == "spirv.func" and is_entry(function):
        # Imported here, so that a file without a kernel starts faster.
        from spirv_mlir.checks.hazards.kernel import check_kernel

        yield from check_kernel(function)
