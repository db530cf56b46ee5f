"""Workflow commands, which GitHub Actions shows as annotations on the lines of a pull request."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from spirv_mlir.cli.terminal import harmless
from spirv_mlir.text.diagnostics import Report, Severity, shown_place

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning"}


def render(path: str, lines: Sequence[str], reports: Iterable[Report], colour: bool = False) -> str:
    out = []
    for report in reports:
        shown, (start, end) = shown_place(path, report.range, report.origin)
        file = _from_repository_root(shown)
        fields = {"file": file, "line": start.line + 1, "endLine": end.line + 1}
        if start.line == end.line:  # GitHub refuses columns on a range of several lines.
            fields |= {"col": start.column + 1, "endColumn": end.column + 1}
        fields["title"] = f"spirv-mlir ({report.code})"
        # The log shows only the message, so that names the place too.
        message = [f"{file}:{start.line + 1}:{start.column + 1}: {report.message}"]
        for note in report.related:
            other, where = shown_place(path, note.range, note.origin)
            place = "line " if other == shown else f"{_from_repository_root(other)}:"
            message.append(f"{place}{where.start.line + 1}: {note.message}")
        message += [f"fix: {fix.title}" for fix in report.offered_fixes()]
        properties = ",".join(f"{key}={_escaped_property(str(value))}" for key, value in fields.items())
        body = "%0A".join(map(_escaped, message))
        out.append(f"::{_COMMANDS.get(report.severity, 'notice')} {properties}::{body}\n")
    return "".join(out)


def _from_repository_root(path: str) -> str:
    root = os.environ.get("GITHUB_WORKSPACE")
    absolute = Path(os.path.abspath(path))
    return (absolute.relative_to(root) if root and absolute.is_relative_to(root) else Path(path)).as_posix()


def _escaped(text: str) -> str:
    return harmless(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _escaped_property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")
