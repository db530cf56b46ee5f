"""Checks one kernel. What only a fault needs is imported then, since most kernels have none."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.exports import workgroup_count
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.lanes.machine import subgroups_of
from spirv_mlir.kernel.walk.barriers import needless_barriers
from spirv_mlir.kernel.walk.limits import exceeded_limits
from spirv_mlir.kernel.walk.search import compute_model, search_of
from spirv_mlir.text.diagnostics import Diagnostic, Note, Severity


def check_kernel(function: Op) -> Iterator[Diagnostic]:
    if not compute_model(function):
        return
    size = subgroups_of(function)[0].machine.size
    for span, message, related, is_minimum in exceeded_limits(function, size, workgroup_count(function)):
        notes, severity = [Note(*note) for note in related], Severity.INFO if is_minimum else None
        yield Diagnostic(span, message, notes, code="device-limit", severity=severity)
    search = search_of(function)
    needless = needless_barriers(function, search) if search else []
    if search and (search.findings or needless):
        from spirv_mlir.checks.hazards import messages

        yield from messages.diagnostics_of(function, search)
        yield from map(messages.needless, needless)
