"""Adds to a finding in generated code the source line that it came from."""

from __future__ import annotations

from collections.abc import Iterable

from spirv_mlir.ir.ops import ALIAS, Op, Tail
from spirv_mlir.text.diagnostics import Report


def with_origins(reports: Iterable[Report]) -> list[Report]:
    """Has the reports on generated code end in the source line that it came from."""
    return [with_origin(report) for report in reports]


def with_origin(report: Report) -> Report:
    op = op_of(report)
    if op is None or op.name == ALIAS or "loc" not in op.whole_shape:
        return report
    from spirv_mlir.analysis.locations import place_of

    place = place_of(op)
    return report._replace(message=f"{report.message} (from {place})") if place else report


def op_of(report: Report) -> Op | None:
    statement = (report.diagnostic and report.diagnostic.span.anchor) or report.statement
    if isinstance(statement, Tail):
        return statement.owner
    # The op at which a piece was refused has never been parsed.
    return statement if isinstance(statement, Op) and hasattr(statement, "form") else None
