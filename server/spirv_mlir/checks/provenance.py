"""Says where findings come from: the line of source, and the pass of a log that brought them in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirv_mlir.checks.origins import with_origins
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Report

if TYPE_CHECKING:
    from spirv_mlir.analysis.logs.history import History


def traced_reports(document: Document, capped: bool = True, history: History | None = None) -> list[Report]:
    """What `lint` shows. In a log that is each finding once, in the dump where it first appears."""
    if not any(section.is_in_log for section in document.sections):
        return with_origins(document.reports(capped))
    from spirv_mlir.checks.logs import log_reports

    return log_reports(document, capped, history)


def reports_in_dump(document: Document, history: History, number: int) -> list[Report]:
    """All findings in one dump of a log. Those that the last sight of its op lacks name the pass."""
    from spirv_mlir.checks.logs import dump_reports

    return dump_reports(document, history, history.step(number))
