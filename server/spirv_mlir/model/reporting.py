"""Turns the findings of some pieces into the reports that a user is shown: chosen, capped and in order."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence

from spirv_mlir.model.checking import CheckSet
from spirv_mlir.model.findings import Finding, Findings, Kind
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.limits import MAX_ERRORS_PER_CODE, MAX_OTHERS_PER_CODE, MAX_PER_CAUSE
from spirv_mlir.text.positions import Range
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.statement import Statement
from spirv_mlir.text.wording import counted

SUPPRESSION_MARK = "spirv-mlir:"
_SUPPRESSION = r"//\s*spirv-mlir:\s*ignore\[([\w\s,-]*)\]"

IsSuppressed = Callable[[Report], bool] | None
# The findings of one kind, piece by piece, each list with its piece's layout.
_Ranked = list[tuple[list[Finding], int]]


def reports_of(
    pieces: Sequence[Findings],
    lines: Sequence[str],
    capped: bool,
    second_tier: bool,
    is_suppressed: IsSuppressed,
) -> list[Report]:
    settings, checks = pieces[0].settings, pieces[0].check_set
    by_kind: dict[Kind, _Ranked] = {}
    for findings in pieces:
        for kind, ranked in findings.ranked().items():
            by_kind.setdefault(kind, []).append((ranked, findings.layout))
    by_code: dict[tuple[str, Severity], list[Report]] = {}
    hidden: Counter[tuple[str, Severity]] = Counter()
    for (code, severity, cause), lists in by_kind.items():
        if not settings.enables(code) or (not second_tier and checks.is_second_tier(code)):
            continue
        if code == "internal-error":
            lists = _one_for_each_culprit(lists)
        room = None if not capped else MAX_PER_CAUSE if cause else _room(severity) + 1
        shown, rest = _first(lists, lines, room, is_suppressed)
        if cause and rest:
            message = f"{shown[-1].message} (and in {counted(rest, 'place')} further down)"
            shown[-1] = shown[-1]._replace(message=message)
        else:
            hidden[code, severity] += rest
        by_code.setdefault((code, severity), []).extend(shown)
    reports: list[Report] = []
    for (code, severity), shown in by_code.items():
        if capped and len(shown) > (most := _room(severity)):
            shown.sort(key=_place)
            count = len(shown) - most + hidden[code, severity]
            message = f"{count:,} more `{code}` from here on are not shown"
            notice = Report(shown[most].range, Severity.INFO, "too-many-diagnostics", message)
            shown[most:] = [notice] * settings._replace(select=()).enables(notice.code)
        reports += shown
    return in_order(_without_echoes(reports, checks))


def in_order(reports: list[Report]) -> list[Report]:
    return sorted(reports, key=_place)


def _one_for_each_culprit(lists: _Ranked) -> _Ranked:
    first: dict[str, tuple[list[Finding], int]] = {}
    for ranked, layout in lists:
        for finding in ranked:
            first.setdefault(finding.diagnostic.message.partition("(")[0], ([finding], layout))
    return list(first.values())


def _first(
    lists: _Ranked, lines: Sequence[str], room: int | None, is_suppressed: IsSuppressed
) -> tuple[list[Report], int]:
    """The first reports that are not suppressed, and how many findings come after them."""
    shown: list[Report] = []
    rest = sum(len(ranked) for ranked, _ in lists)
    for ranked, layout in lists:
        for finding in ranked:
            report = finding.placed(layout, lines)
            if not (is_suppressed and is_suppressed(report)):
                if len(shown) == room:
                    return shown, rest
                shown.append(report)
            rest -= 1
    return shown, 0


def _subject(report: Report) -> Statement | None:
    return (report.diagnostic and report.diagnostic.span.anchor) or report.statement


def _without_echoes(reports: list[Report], checks: CheckSet) -> list[Report]:
    """An op that MLIR refuses has no binary, so a fault in that would mostly be the same one told again."""
    errors = {report.code for report in reports if report.severity is Severity.ERROR}
    refusals = {code for code in errors if not checks.is_about_binary(code)}
    if not refusals:
        return reports
    refused = {_subject(r) for r in reports if r.code in refusals and r.severity is Severity.ERROR}
    return [
        report
        for report in reports
        if _subject(report) not in refused or not _is_about_binary(report, checks)
    ]


def _is_about_binary(report: Report, checks: CheckSet) -> bool:
    """One with a `cause` is rather about the module's header."""
    return bool(checks.is_about_binary(report.code) and report.diagnostic and not report.diagnostic.cause)


def _room(severity: Severity) -> int:
    return MAX_ERRORS_PER_CODE if severity is Severity.ERROR else MAX_OTHERS_PER_CODE


def _place(report: Report) -> tuple[Range, Severity, str, str]:
    return report[:4]


def _suppressed_codes(line: str) -> tuple[str, ...]:
    if SUPPRESSION_MARK not in line:
        return ()
    return tuple(code.strip() for codes in re.findall(_SUPPRESSION, line) for code in codes.split(","))


def suppressed_above(code: str, lines: Sequence[str], line: int, first: int | None = None) -> bool:
    """Whether a comment silences a code on a line, on the `first` of its statement, or alone above that."""
    above = line if first is None else first
    named = [*_suppressed_codes(lines[line]), *_suppressed_codes(lines[above])]
    while above and lines[above - 1].lstrip()[:2] in ("//", "") and line - above < 1000:
        above -= 1
        named += _suppressed_codes(lines[above])
    return not Settings(ignore=tuple(named)).enables(code)
