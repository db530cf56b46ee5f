"""Moves the reports of the second tier with the text, until that tier has run again."""

from __future__ import annotations

from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.positions import Position, Range


def carried_over(reports: list[Report], replaced: Range, end: Position) -> list[Report]:
    """The reports once the text in `replaced` ends at `end`. Those whose text is gone are left out."""

    def moved(position: Position) -> Position:
        if position < replaced.end:
            return min(position, replaced.start)
        if position.line == replaced.end.line:
            return Position(end.line, end.column + position.column - replaced.end.column)
        return Position(position.line + end.line - replaced.end.line, position.column)

    def is_reached(where: Range) -> bool:
        below = where.end.line >= replaced.start.line
        return below and (end.line != replaced.end.line or where.start.line <= end.line)

    def moved_range(where: Range) -> Range:
        return Range(moved(where.start), moved(where.end))

    kept = []
    for report in reports:
        if not is_reached(report.range) and not any(is_reached(note.range) for note in report.related):
            kept.append(report)
        elif not replaced.start <= report.range.start <= report.range.end <= replaced.end:
            notes = [note._replace(range=moved_range(note.range)) for note in report.related]
            kept.append(
                Report(moved_range(report.range), report.severity, report.code, report.message, notes)
            )
    return kept
