"""SARIF 2.1.0, for code-scanning services and viewers."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from inspect import cleandoc
from pathlib import Path
from typing import Any
from urllib.parse import quote

from spirv_mlir import __version__
from spirv_mlir.checks import RULES
from spirv_mlir.text.diagnostics import Related, Remedy, Report, Severity, shown_place
from spirv_mlir.text.positions import Range

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note", Severity.HINT: "note"}


def entries(path: str, reports: Iterable[Report]) -> list[dict[str, Any]]:
    artifact = {"uri": _uri(path)}

    def location(placed: Report | Related) -> dict[str, Any]:
        file, where = shown_place(path, placed.range, placed.origin)
        return {"physicalLocation": {"artifactLocation": {"uri": _uri(file)}, "region": _region(where)}}

    results = []
    for report in reports:
        # The schema wants the items of both lists distinct.
        fixes = {remedy.title: _fix(artifact, remedy) for remedy in report.remedies() if remedy.edits}
        related = [
            {"id": number, "message": _message(note.message), **location(note)}
            for number, note in enumerate(report.related, 1)
        ]
        results.append(
            {
                "ruleId": report.code,
                "level": _LEVELS[report.severity],
                "message": _message(report.message),
                "locations": [location(report)],
                **({"relatedLocations": related} if related else {}),
                **({"fixes": list(fixes.values())} if fixes else {}),
            }
        )
    return results


def document(results: Sequence[dict[str, Any]], failures: Sequence[str]) -> str:
    rules = [_rule(code) for code in sorted({result["ruleId"] for result in results})]
    notifications = [{"level": "error", "message": _message(failure)} for failure in failures]
    run = {
        "tool": {"driver": {"name": "spirv-mlir", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _uri(path: str) -> str:
    """Relative to the working folder where it can be, since services match that against the repository."""
    absolute = Path(os.path.abspath(path))
    if absolute.is_relative_to(Path.cwd()):
        return quote(os.fsencode(absolute.relative_to(Path.cwd()).as_posix()))
    return absolute.as_uri()


def _region(where: Range) -> dict[str, int]:
    start, end = where
    return {
        "startLine": start.line + 1,
        "startColumn": start.column + 1,
        "endLine": end.line + 1,
        "endColumn": end.column + 1,
    }


def _message(text: str) -> dict[str, str]:
    """Viewers read `[text](target)` as a link and `{0}` as a placeholder, even in plain text."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": _braces_doubled(text)}


def _braces_doubled(text: str) -> str:
    return re.sub(r"[{}]", r"\g<0>\g<0>", text)


def _fix(artifact: dict[str, str], remedy: Remedy) -> dict[str, Any]:
    replacements = [
        {"deletedRegion": _region(where), "insertedContent": {"text": text}} for where, text in remedy.edits
    ]
    return {
        "description": _message(remedy.title),
        "artifactChanges": [{"artifactLocation": artifact, "replacements": replacements}],
        "properties": {"safe": remedy.safe},
    }


def _rule(code: str) -> dict[str, Any]:
    rule = RULES.get(code)
    if rule is None or not (page := cleandoc(rule.documentation)):
        return {"id": code, "fullDescription": {"text": f"The diagnostic `{code}`."}}
    page = _braces_doubled(page)
    prose = [" ".join(part.split()) for part in page.partition("\nBad:")[0].split("\n\n")]
    return {
        "id": code,
        "shortDescription": {"text": prose[0]},
        "fullDescription": {"text": " ".join(prose)},
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
    }
