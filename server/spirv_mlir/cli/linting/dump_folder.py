"""Finds which findings in a folder from `--mlir-print-ir-tree-dir` are new in their file, and whose doing."""

from __future__ import annotations

import re
from collections.abc import Iterable

from spirv_mlir.checks import analyse, traced_reports
from spirv_mlir.cli.inputs.logs import Log
from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.files import InputError
from spirv_mlir.text.settings import Settings

# For each finding to show, by its line, column and code: the words that name the pass.
Blames = dict[tuple[int, int, str], str]
_BLAME = re.compile(r" \((?:brought in by|first seen|after|before) [^()]*\)$")


def blames_in(folder: str, settings: Settings, capped: bool) -> dict[str, Blames]:
    """By file. It is empty unless the files have a dump each, and can be read as one log."""
    try:
        log = Log(folder)
    except InputError:
        return {}
    found: dict[str, Blames] = {log.place(dump.line)[0]: {} for dump in log.history.dumps}
    if len(found) < len(log.history.dumps):
        return {}
    document = analyse("\n".join(log.history.lines), settings)
    for report in traced_reports(document, capped, log.history):
        path, line = log.place(report.range.start.line)
        blame = _BLAME.search(report.message)
        found.setdefault(path, {})[line - 1, report.range.start.column, report.code] = (
            blame[0] if blame else ""
        )
    return found


def blamed(reports: Iterable[Report], blames: Blames) -> list[Report]:
    return [
        report._replace(message=_BLAME.sub("", report.message) + blames[key])
        for report in reports
        if (key := (*report.range.start, report.code)) in blames
    ]
