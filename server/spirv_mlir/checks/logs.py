"""The findings in a pass log: each once, with the pass that brought it in."""

from __future__ import annotations

import gc
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cache, partial

from spirv_mlir.analysis.logs.history import History, Step, history_of
from spirv_mlir.analysis.logs.novelty import LEFT_OUT, SHORT_LOG, Novelty
from spirv_mlir.analysis.spelling import without_locations, without_names
from spirv_mlir.checks.hazards.codes import WARNINGS as HAZARDS
from spirv_mlir.checks.origins import op_of, with_origin, with_origins
from spirv_mlir.ir.ops import ALIAS, Op
from spirv_mlir.kernel.launch.kernels import kernels_in
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.positions import Position, Range

# What differs between two tellings of one finding, besides the names of values.
_INCIDENTAL = re.compile(r"\blines? [\d,]+| \(and in [\d,]+ places? further down\)|^[\d,]+ more ")
# A tree is full of cycles, and `lint` runs with the collector off.
_LINES_BETWEEN_COLLECTIONS = 100_000


def dump_reports(document: Document, history: History, step: Step) -> list[Report]:
    """All findings in one dump. Those that the last sight of its op lacks name the pass."""
    reports = _reports_at(document, step.dump.line, True)
    told = _Told()
    if reports and step.changed and step.earlier:
        told.news(_reports_at(_in_place_of(step, history.standalone(step.earlier), document), 0, True))
    new = set() if step.changed is False else set(map(id, told.news(reports)))
    return [
        _traced(each, document, history, step) if id(each) in new else with_origin(each) for each in reports
    ]


def log_reports(document: Document, capped: bool, history: History | None) -> list[Report]:
    history = history or history_of(document)
    steps = {step.dump.line + 1: step for step in history.steps()}
    novelty, told, previewed = Novelty(len(document.lines) > SHORT_LOG), _Told(), _Told()
    reports: list[Report] = []
    uncollected = 0
    for section in document.sections:
        step = steps.get(section.start)
        if step is None:
            found = _reports_at(document, section.start, capped) if section.start < section.end else []
            reports += with_origins(each for each in found if each.statement or told.news([each]))
            continue
        whole = history.text(step.dump.number)
        text = novelty.unseen_part(whole, step.outline)
        if text is None:
            continue
        uncollected += text.count("\n")
        if uncollected > _LINES_BETWEEN_COLLECTIONS and not gc.isenabled():
            uncollected = 0
            gc.collect()
        if text is not whole:
            # The real dump is parsed only if its new part has a new finding, which then needs its place.
            part = _in_place_of(step, text, document)
            found = [each for each in _reports_at(part, 0, capped) if not _is_on_hollow(each, part)]
            if not (previewed.news(found) and told.news(found, remembers=False)):
                continue
        was_parsed = section.is_parsed
        news = told.news(_reports_at(document, step.dump.line, capped))
        reports += _traced_back(news, document, history, step)
        if not was_parsed and not news:
            section.release()
    return reports


def _in_place_of(step: Step, text: str, document: Document) -> Document:
    """A log whose only dump has this text."""
    return Document(f"{document.lines[step.dump.line]}\n{text}", document.settings, document.checks)


def _traced_back(news: list[Report], document: Document, history: History, step: Step) -> Iterator[Report]:
    """A function's dump cannot show a fault that depends on its module, so the next of the module does."""

    @cache
    def found_at(stage: int) -> Counter[Hashable]:
        text = history.standalone(step.stages[stage][1])
        return Counter(map(_identity, _reports_at(_in_place_of(step, text, document), 0, True)))

    def has(identity: Hashable, stage: int) -> bool:
        return found_at(stage)[identity] >= max(now[identity], 1)

    stages = range(len(step.stages))
    now = (
        Counter(map(_identity, _reports_at(document, step.dump.line, True))) if news and stages else Counter()
    )
    for report in news:
        has_it = partial(has, _identity(report))
        is_older = bool(stages) and has_it(stages[-1])
        cause = history.step(step.stages[bisect_left(stages, True, key=has_it)][0]) if is_older else step
        yield _traced(report, document, history, cause)


def _reports_at(document: Document, line: int, capped: bool) -> list[Report]:
    section = document.section_at(Position(line, 0))
    start = Position(min(line, section.end - 1), 0)
    return document.reports(capped, near=Range(start, Position(max(section.end - 1, start.line), 2**31)))


def _is_on_hollow(report: Report, part: Document) -> bool:
    """Whether it is about an op whose body was left out."""
    op = op_of(report)
    return bool(op and part.lines[op.line + 1 : op.line + 2] == [LEFT_OUT])


class _Told:
    """The findings so far. Two are one if they have the same words, kind of op and function."""

    def __init__(self) -> None:
        self._most: Counter[Hashable] = Counter()
        self._spellings: set[Hashable] = set()

    def news(self, reports: list[Report], remembers: bool = True) -> list[Report]:
        """Those of one dump's reports that no earlier dump had, or had as many of."""
        groups: dict[Hashable, list[Report]] = {}
        for report in reports:
            groups.setdefault(_identity(report), []).append(report)
        new: set[int] = set()
        for identity, group in groups.items():
            spellings = {id(report): (identity, _spelling(report)) for report in group}
            known_first = sorted(spellings, key=lambda each: spellings[each] not in self._spellings)
            new.update(known_first[self._most[identity] :])
            if remembers:
                self._most[identity] = max(self._most[identity], len(group))
                self._spellings.update(spellings.values())
        return [report for report in reports if id(report) in new]


def _identity(report: Report) -> Hashable:
    op = op_of(report)
    words = _INCIDENTAL.sub("", without_names(report.message))
    if op is None or op.name == ALIAS:
        return report.code, words
    function = op.unit if op.unit is not op.piece.root else next(_functions_near(op), None)
    return report.code, words, op.name, function and function.form.symbol


def _functions_near(op: Op) -> Iterator[Op]:
    """A module without a name is known by its first function."""
    module = op if op.regions else op.module
    return (each for each in (module.walk() if module else ()) if each.unit is each)


def _spelling(report: Report) -> str:
    return without_locations(report.statement.shape) if report.statement else ""


def _was_checked(report: Report, document: Document, history: History, step: Step) -> bool:
    """A hazard shows only in a kernel that is all SPIR-V, so it may have been there before the lowering."""
    op = op_of(report)
    if report.code not in HAZARDS or op is None or not step.earlier:
        return True
    earlier = _in_place_of(step, history.standalone(step.earlier), document)
    kernels = [kernel for module in earlier.modules for kernel in kernels_in(module)]
    names = {each.form.symbol for each in kernels_in(op.module)} if op.module else set()
    return any(
        each.form.symbol in names and all(inner.form.spec for inner in each.walk()) for each in kernels
    )


def _traced(report: Report, document: Document, history: History, step: Step) -> Report:
    if report.statement is None:
        return report
    report = with_origin(report)
    return report._replace(
        message=f"{report.message} ({history.blame(step, _was_checked(report, document, history, step))})"
    )
