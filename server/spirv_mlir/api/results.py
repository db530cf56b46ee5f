"""Diagnostics and errors, as Python callers get them and as the JSON format has them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spirv_mlir.rewrite.fixing import work_out_fixes
from spirv_mlir.text.diagnostics import Origin, Report
from spirv_mlir.text.settings import Settings

TEXT_PATH = "<text>"


class SourcePlace(NamedTuple):
    """A line, from 1, of the program that the text or the binary was compiled from."""

    path: str
    line: int


def source_place(origin: Origin | None) -> SourcePlace | None:
    return origin and SourcePlace(origin.path, origin.line)


class RelatedPlace(NamedTuple):
    """Another place that explains a diagnostic. Lines and columns count from 1."""

    line: int
    column: int
    message: str
    source: SourcePlace | None = None


class Diagnostic(NamedTuple):
    """One finding, as in `lint --format json`. Lines and columns count from 1, and the end is exclusive."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    severity: str
    code: str
    message: str
    related: list[RelatedPlace]
    fixes: list[str]
    source: SourcePlace | None = None
    # Of a finding of `run`, the command's flags with which one launch shows it again.
    replay: Sequence[str] = ()

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.severity}: {self.message} [{self.code}]"


class Need(NamedTuple):
    """What the host must see to, since a kernel has a hazard on some of the launches that were guessed."""

    line: int
    source: SourcePlace | None
    message: str


class Unreached(NamedTuple):
    line: int
    source: SourcePlace | None


class Coverage(NamedTuple):
    """How many of a kernel's barriers and accesses to buffers and workgroup memory a run reached."""

    reached: int
    total: int
    unreached: list[Unreached]


def needs_of(reports: Iterable[Report]) -> list[Need]:
    return [Need(each.range.start.line + 1, source_place(each.origin), each.message) for each in reports]


def coverage_of(total: int, unreached: Sequence[Report]) -> Coverage:
    places = [Unreached(each.range.start.line + 1, source_place(each.origin)) for each in unreached]
    return Coverage(total - len(places), total, places)


class Error(Exception):
    """The input or a setting is wrong. `diagnostics` has the errors in the text, if they are the cause."""

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


def diagnostics_of(path: str, reports: Iterable[Report]) -> list[Diagnostic]:
    return [
        Diagnostic(
            path,
            report.range.start.line + 1,
            report.range.start.column + 1,
            report.range.end.line + 1,
            report.range.end.column + 1,
            report.severity.label,
            report.code,
            report.message,
            [
                RelatedPlace(where.start.line + 1, where.start.column + 1, message, source_place(origin))
                for where, message, _, origin in report.related
            ],
            [fix.title for fix in report.offered_fixes()],
            source_place(report.origin),
        )
        for report in reports
    ]


def error_for(summary: str, errors: Sequence[Report]) -> Error:
    first = f"; line {errors[0].range.start.line + 1}: {errors[0].message}" if errors else ""
    return Error(summary + first, diagnostics_of(TEXT_PATH, work_out_fixes(errors, Settings())))
