"""The code actions at a place: quick fixes, suppressions, fix-all, rewrites and serialize."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import NamedTuple, TypeVar

from spirv_mlir.checks import analyse
from spirv_mlir.ide import providers
from spirv_mlir.ide.logs.long_logs import is_log, is_long_log
from spirv_mlir.ide.modules import module_at, serialize_lens
from spirv_mlir.ide.results import Action, Lens
from spirv_mlir.model.document import Document
from spirv_mlir.model.reporting import SUPPRESSION_MARK
from spirv_mlir.rewrite.fixing import (
    INTERNAL_ERROR,
    automatic_remedies,
    compatible_edits,
    fix_document,
    unannounced,
    work_out_fixes,
)
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.interruption import Interrupted, checkpoint, making_way, pause, yielding_to
from spirv_mlir.text.positions import Position, Range, TextEdit
from spirv_mlir.text.settings import Settings

Result = TypeVar("Result")

QUICK_FIX, FIX_ALL = "quickfix", "source.fixAll"
_FIX_ALL_TITLE = "Apply all safe fixes"
# A selection of the whole file must not search for the fixes of every report in it.
_MAX_REPORTS = 50
_POLL_SECONDS = 0.005
# In a file of more lines, quick fixes get only a moment; one that needs longer is deferred.
LONG_LINES = 5_000
_FIX_SECONDS = 0.025


class Offer(NamedTuple):
    """An action, with the report that it answers or the command that it runs."""

    action: Action
    report: Report | None = None
    preferred: bool = False
    runs: Lens | None = None


def code_actions(
    document: Document,
    where: Range,
    only: Sequence[str] = (),
    invoked: bool = False,
    defer: bool = False,
    of_run: Sequence[Report] = (),
) -> list[Offer]:
    """The actions of the kinds in `only`, or of all. `invoked` says that the user asked, not a cursor.

    With `defer`, an action that reads more than the place has only its `later`. `of_run` are the
    findings of the last run.
    """

    def wanted(kind: str) -> bool:
        return not only or any(kind == asked or kind.startswith(asked + ".") for asked in only)

    offers: list[Offer] = []
    if wanted(QUICK_FIX):
        reports = _reports_at(document, where, defer)
        is_long = defer and len(document.lines) > LONG_LINES
        ready, costly = _by_cost(document, reports) if is_long else (reports, [])
        offers += _quick_fixes(document, ready, defer)
        offers += [Offer(_later_fix(document, report), report) for report in costly]
        offers += _debug_offers([*_touching(list(of_run), where), *reports])
        offers += filter(None, (_suppression(document, report) for report in reports))
    if wanted(FIX_ALL) and (only or invoked) and not is_long_log(document):
        is_likely = not defer or only or any(map(_may_have_safe_fix, document.first_reports()))
        offers += [Offer(_later_fix_all(document))] if is_likely else []
    rewrites = [action for actions in providers.ACTIONS.ask(document, where) for action in actions]
    offers += [Offer(action) for action in rewrites if wanted(action.kind)]
    for lens in _commands_at(document, where):
        # VS Code keeps `source` actions out of its light bulb, so they have that kind only when asked for it.
        if wanted(kind := "source." + lens.command.partition(".")[2]):
            offers.append(Offer(Action(lens.title, kind if only else ""), runs=lens))
    if not defer:
        offers = [offer._replace(action=each) for offer in offers for each in worked_out(offer.action)]
    unique = {(offer.action.title, tuple(offer.action.edits)): offer for offer in reversed(offers)}
    return [offer for offer in offers if unique[offer.action.title, tuple(offer.action.edits)] is offer]


def deferred_action(document: Document, where: Range, title: str) -> Action | None:
    """Finds again an action that `code_actions` deferred."""

    def candidates() -> Iterator[Action]:
        yield _later_fix_all(document)
        for report in _reports_at(document, where, defer=True):
            yield from (_later_fix(document, report), _later_alike(document, report.code, least=1))
        for actions in providers.ACTIONS.ask(document, where):
            yield from actions

    return next((action for action in candidates() if action.title == title), None)


def worked_out(action: Action) -> list[Action]:
    return [*action.later()] if action.later else [action]


def _may_have_safe_fix(report: Report) -> bool:
    fixes = report.diagnostic.fixes if report.diagnostic else ()
    return callable(fixes) or any(fix.safe and fix.automatic for fix in fixes)


def _debug_offers(reports: Sequence[Report]) -> Iterator[Offer]:
    from spirv_mlir.ide.debug import hazard_command

    for report in reports:
        if lens := hazard_command(report):
            yield Offer(Action(lens.title, QUICK_FIX), report, runs=lens)


def _commands_at(document: Document, where: Range) -> Iterator[Lens]:
    if module := module_at(document, where.start) or module_at(document, where.end):
        yield serialize_lens(module)
    for lenses in providers.COMMANDS.ask(document, where.start):
        yield from lenses


def _reports_at(document: Document, where: Range, defer: bool) -> list[Report]:
    """With `defer`, the second tier is run only where one of its findings is on show."""
    second_tier = True
    if defer and not is_log(document) and document.owes_second_tier:
        shown = _touching(document.first_reports(), where)
        second_tier = any(document.checks.is_second_tier(report.code) for report in shown)
    return _touching(document.reports(second_tier=second_tier, near=where), where)


def _touching(reports: list[Report], where: Range) -> list[Report]:
    """The reports on a range's lines, or with a marked place there. Those that it touches come first."""
    exact, near = [], []
    for report in reports:
        places = [report.range, *(note.range for note in report.related if note.marked)]
        if any(place.start <= where.end and where.start <= place.end for place in places):
            exact.append(report)
        elif any(
            place.start.line <= where.end.line and where.start.line <= place.end.line for place in places
        ):
            near.append(report)
    return (exact + near)[:_MAX_REPORTS]


def _quick_fixes(document: Document, reports: list[Report], defer: bool) -> Iterator[Offer]:
    fixable_codes: dict[str, Report] = {}
    reports = work_out_fixes(reports, document.settings)
    yield from map(Offer, _failures(reports, QUICK_FIX))
    for report in reports:
        for rank, remedy in enumerate(report.remedies()):
            yield Offer(Action(remedy.title, QUICK_FIX, remedy.edits), report, rank == 0 and remedy.automatic)
            if remedy.safe and remedy.automatic:
                fixable_codes.setdefault(report.code, report)
    if is_long_log(document):
        return
    for code, report in fixable_codes.items():
        if not defer or _has_namesake(document, report):
            yield Offer(_later_alike(document, code, least=1 if defer else 2), report)


def _by_cost(document: Document, reports: list[Report]) -> tuple[list[Report], list[Report]]:
    """The reports whose fixes could be worked out in a moment, and the rest."""
    deadline = time.monotonic() + _FIX_SECONDS
    ready, costly = [], []
    for report in reports:
        try:
            with yielding_to(lambda: time.monotonic() > deadline), making_way(checkpoint):
                ready += work_out_fixes([report], document.settings)
        except Interrupted:
            costly.append(report)
    return ready, costly


def _later_fix(document: Document, report: Report) -> Action:
    def first_fix() -> Iterator[Action]:
        found = work_out_fixes([report], document.settings)
        yield from (Action(each.title, QUICK_FIX, each.edits) for each in found[0].remedies()[:1])
        yield from _failures(found, QUICK_FIX)

    return Action(f"Look for a fix for `{report.code}`, and apply it", QUICK_FIX, later=first_fix)


def _later_alike(document: Document, code: str, least: int) -> Action:
    return Action(
        f"Apply all fixes for `{code}`", QUICK_FIX, later=partial(_fix_alike, document, code, least)
    )


def _later_fix_all(document: Document) -> Action:
    return Action(_FIX_ALL_TITLE, FIX_ALL, later=partial(_fix_all, document))


def _has_namesake(document: Document, report: Report) -> bool:
    if is_log(document):
        return True
    return any(each.code == report.code and each.range != report.range for each in document.first_reports())


def _fix_alike(document: Document, code: str, least: int) -> Iterator[Action]:
    everywhere = document.reports(capped=False, second_tier=document.checks.is_second_tier(code))
    alike = unannounced([other for other in everywhere if other.code == code], document.lines)
    alike = work_out_fixes(alike, document.settings)
    yield from _failures(alike, QUICK_FIX)
    chosen = compatible_edits(automatic_remedies(alike, unsafe=False))
    if len(chosen) >= least:
        edits = [edit for edits in chosen for edit in edits]
        yield Action(f"Apply all {len(chosen)} fixes for `{code}`", QUICK_FIX, edits)


def _failures(reports: list[Report], kind: str) -> Iterator[Action]:
    for report in reports:
        # One with a statement is a check's own failure, which the editor already underlines.
        if report.code == INTERNAL_ERROR and report.statement is None:
            message = f"{INTERNAL_ERROR}: {report.message}"
            yield Action(message, kind, disabled=report.message, failure=message)


def _suppression(document: Document, report: Report) -> Offer | None:
    if report.severity == Severity.ERROR or report.statement is None:
        return None
    line = report.range.start.line
    text = document.lines[line]
    end = Range(Position(line, len(text.rstrip())), Position(line, len(text)))
    edit = TextEdit(end, f"  // {SUPPRESSION_MARK} ignore[{report.code}]")
    return Offer(Action(f"Ignore `{report.code}` on this line", QUICK_FIX, [edit]), report)


def _fix_all(document: Document) -> Iterator[Action]:
    reports = work_out_fixes(unannounced(document.reports(capped=False), document.lines), document.settings)
    remedies = automatic_remedies(reports, unsafe=False)
    chosen = compatible_edits(remedies)
    edits = [edit for edits in chosen for edit in edits]
    if len(chosen) < len({tuple(remedy.edits) for remedy in remedies}):
        # Fixes that meet at one place take several rounds, which are run on a copy.
        lines, left = _aside(partial(_fixed_copy, document.text, document.settings))
        edits = _line_edits(document.lines, lines)
        reports += left
    if edits:
        yield Action(_FIX_ALL_TITLE, FIX_ALL, edits)
    yield from _failures(reports, FIX_ALL)


def _fixed_copy(text: str, settings: Settings) -> tuple[list[str], list[Report]]:
    copy = analyse(text, settings)
    # The second tier costs most, so it is not repeated for each round that the first one needs.
    for second_tier in (False, True):
        fix_document(copy, partial(Document.reports, capped=False, second_tier=second_tier), unsafe=False)
    return copy.lines, work_out_fixes(copy.reports(capped=False), settings)


def _aside(work: Callable[[], Result]) -> Result:
    """Does work that shares no document on another thread, while this one pauses."""
    given_up = threading.Event()

    def run() -> Result:
        with yielding_to(given_up.is_set), making_way(checkpoint):
            return work()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(run)
    try:
        while not wait([future], _POLL_SECONDS).done:
            pause()
        return future.result()
    finally:
        given_up.set()
        pool.shutdown(wait=False)


def _line_edits(old: list[str], new: list[str]) -> list[TextEdit]:
    def lines(first: int, last: int) -> Range:
        return Range(Position(first, 0), Position(last, len(old[last])))

    if len(old) == len(new):
        return [TextEdit(lines(n, n), line) for n, line in enumerate(new) if line != old[n]]
    limit = min(len(old), len(new)) - 1
    start = next((n for n in range(limit) if old[n] != new[n]), limit)
    kept = next((n for n in range(limit - start) if old[-1 - n] != new[-1 - n]), limit - start)
    return [TextEdit(lines(start, len(old) - 1 - kept), "\n".join(new[start : len(new) - kept]))]
