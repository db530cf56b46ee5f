"""Adds to a finding in generated code the source line that it came from."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from spirv_mlir.ir.ops import Op, Tail
from spirv_mlir.model.reporting import suppressed_above
from spirv_mlir.text.diagnostics import Origin, Report
from spirv_mlir.text.statement import Statement


def _op_in(statement: Statement | None) -> Op | None:
    if isinstance(statement, Tail):
        return statement.owner
    # The op at which a piece was refused has never been parsed.
    return statement if isinstance(statement, Op) and hasattr(statement, "form") else None


def op_of(report: Report) -> Op | None:
    return _op_in((report.diagnostic and report.diagnostic.span.anchor) or report.statement)


def _origin(op: Op | None) -> Origin | None:
    if op is None or "loc" not in op.whole_shape:
        return None
    # Imported here, so that a file without locations starts faster.
    from spirv_mlir.kernel.sources import origin_of

    return origin_of(op)


def with_origins(reports: Iterable[Report]) -> list[Report]:
    return [with_origin(report) for report in reports]


def with_origin(report: Report) -> Report:
    """Gives a report and its notes their origins. Its message ends in its own."""
    notes = report.diagnostic.related if report.diagnostic else ()
    if report.related and len(notes) == len(report.related):
        origins = [_origin(_op_in(note.span.anchor or report.statement)) for note in notes]
        report = report._replace(related=[r._replace(origin=o) for r, o in zip(report.related, origins)])
    origin = _origin(op_of(report))
    return report._replace(message=f"{report.message} (from {origin})", origin=origin) if origin else report


def _source_lines(op: Op | None, origin: Origin, binary: str | None) -> Sequence[str]:
    from spirv_mlir.kernel.sources import source_lines

    return source_lines(op.module if op else None, origin.path, binary)


def is_suppressed_in_source(report: Report, binary: str | None = None) -> bool:
    """Whether a comment in the source silences it. Only with the path of the `binary` is a file read."""
    origin = _origin(op := op_of(report))
    lines = _source_lines(op, origin, binary) if origin else ()
    return bool(
        origin and origin.line <= len(lines) and suppressed_above(report.code, lines, origin.line - 1)
    )


def on_source_lines(reports: Iterable[Report], binary: str) -> list[Report]:
    """For the reports of a binary, whose decoded text nobody sees: each place moves to its origin."""
    from spirv_mlir.kernel.sources import source_file

    def shown(origin: Origin | None, op: Op | None) -> Origin | None:
        if origin is None:
            return None
        text = "".join(_source_lines(op, origin, binary)[origin.line - 1 : origin.line])
        found = None if os.path.isabs(origin.path) else source_file(origin.path, binary)
        return origin._replace(
            shown_path=os.path.relpath(found)
            if found and not os.path.isabs(binary)
            else found or origin.path,
            text=text,
        )

    return [
        report._replace(
            message=report.message.replace(f" (from {report.origin})", ""),
            origin=shown(report.origin, op_of(report)),
            related=[note._replace(origin=shown(note.origin, op_of(report))) for note in report.related],
        )
        for report in reports
        if not is_suppressed_in_source(report, binary)
    ]
