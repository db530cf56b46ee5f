"""`lint --fix` and fix-all: applies the fixes that need no decision, in rounds, until none is left."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial

from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Fix, Remedy, Report, Severity
from spirv_mlir.text.interruption import pause, pausing
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Range, TextEdit
from spirv_mlir.text.settings import Settings

# Fixes that meet at one place, such as capabilities for one list, take a round each.
MAX_ROUNDS = 100
INTERNAL_ERROR = "internal-error"

_Outcome = tuple[list[Fix], Exception | None]


def work_out_fixes(reports: Iterable[Report], settings: Settings) -> list[Report]:
    """Computes the fixes that checks put off, so that `Report.remedies` neither repeats that work nor throws.

    A fix that throws is left out, and an `internal-error` follows the first such report of each code.
    """
    worked_out, failed_codes = [], set()
    known: dict[Hashable, _Outcome] = {}
    for report in pausing(reports):
        settled, error = _with_working_fixes(report, known)
        worked_out.append(settled)
        if error and report.code not in failed_codes and settings.enables(INTERNAL_ERROR):
            failed_codes.add(report.code)
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            message = f"a fix for `{report.code}` failed ({cause}), so it is left out"
            worked_out.append(Report(report.range, Severity.WARNING, INTERNAL_ERROR, message))
    return worked_out


def _with_working_fixes(report: Report, known: dict[Hashable, _Outcome]) -> tuple[Report, Exception | None]:
    """Thousands of findings may put off one and the same call, whose outcome is then in `known`."""
    diagnostic = report.diagnostic
    if diagnostic is None or not callable(work := diagnostic.fixes):
        return report, None
    key: Hashable = work
    if isinstance(work, partial) and not work.keywords:
        key = (work.func, *map(id, work.args))
    if key not in known:
        pause()
        fixes: list[Fix] = []
        try:
            fixes += work()  # Keeps those that came before a throw.
            known[key] = fixes, None
        except Exception as error:
            known[key] = fixes, error
    found, failure = known[key]
    return report._replace(diagnostic=diagnostic._replace(fixes=found)), failure


def automatic_fix(report: Report, unsafe: bool) -> Fix | None:
    """The fix that `--fix` would take, for a report that went through `work_out_fixes`."""
    if report.diagnostic is None or callable(report.diagnostic.fixes):
        return None
    fixes = (fix for fix in report.offered_fixes() if fix.automatic and fix.edits and (fix.safe or unsafe))
    return next(fixes, None)


def automatic_remedies(reports: Iterable[Report], unsafe: bool) -> list[Remedy]:
    return [report.remedy(fix) for report in pausing(reports) if (fix := automatic_fix(report, unsafe))]


def unannounced(reports: list[Report], lines: Sequence[str]) -> list[Report]:
    """Leaves out what a lit test expects, and all else on those lines, which a fix might mend as well."""
    if not any("expected-" in line for line in lines):
        return reports
    from spirv_mlir.text.announcements import find_announcements

    wanted = {announcement.line for announcement in find_announcements(lines)}

    def is_announced(report: Report) -> bool:
        first = report.statement.line if report.statement else report.range.start.line
        return not wanted.isdisjoint((first, *range(report.range.start.line, report.range.end.line + 1)))

    return [report for report in reports if not is_announced(report)]


def compatible_edits(remedies: Iterable[Remedy]) -> list[list[TextEdit]]:
    """The edits of each remedy that touches no earlier one. That also drops a repeat of the same fix.

    Touching counts as well as overlapping: two insertions into one empty list would lack their comma.
    """
    taken: list[Range] = []
    chosen = []

    def is_free(where: Range) -> bool:
        index = bisect_left(taken, where)
        neighbours = taken[max(index - 1, 0) : index + 1]
        return all(other.end < where.start or where.end < other.start for other in neighbours)

    for remedy in pausing(remedies):
        if all(is_free(edit.range) for edit in remedy.edits):
            chosen.append(remedy.edits)
            for edit in remedy.edits:
                insort(taken, edit.range)
    return chosen


def fix_document(document: Document, find: Callable[[Document], list[Report]], unsafe: bool) -> int:
    """Fixes what `find` reports, in place, and returns how many fixes that took.

    A report whose fix throws stays, so `work_out_fixes` on what is left tells of the failure.
    """
    text = document.text
    seen = {hash(text)}
    applied = 0
    for _ in range(MAX_ROUNDS):
        reports = work_out_fixes(unannounced(find(document), document.lines), document.settings)
        chosen = compatible_edits(automatic_remedies(reports, unsafe))
        if not chosen:
            break
        edits = sorted((edit for each in chosen for edit in each), key=lambda edit: edit.range)
        text = apply_edits(text, edits)
        if hash(text) in seen:
            break  # Two fixes undo each other.
        seen.add(hash(text))
        if edits[0].range.start.line == edits[-1].range.end.line:
            # Fixes that take many rounds meet on one line, and need no fresh analysis for each.
            for where, new in reversed(edits):
                document.edit(where, new.replace("\n", document.buffer.newline))
        else:
            document.replace(text)
        applied += len(chosen)
    return applied
