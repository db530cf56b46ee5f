"""A pass log in the editor. Only the dumps that are asked about are parsed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from spirv_mlir.analysis.logs.dumps import Dump
from spirv_mlir.analysis.logs.history import History, Step, history_of
from spirv_mlir.checks import reports_in_dump, traced_reports
from spirv_mlir.ide.command_names import NEXT_CHANGE, PASS_DIFF, PREVIOUS_CHANGE
from spirv_mlir.ide.logs.long_logs import is_long_log
from spirv_mlir.ide.results import Lens
from spirv_mlir.ide.structure.outline import Symbol
from spirv_mlir.model.document import Document
from spirv_mlir.rewrite.compare import ADDED, KEPT, REMOVED, side
from spirv_mlir.rewrite.compare.dumps import change_in
from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.files import InputError
from spirv_mlir.text.positions import Position, Range

TITLES = {
    PASS_DIFF: "Show what this pass did",
    NEXT_CHANGE: "Next change",
    PREVIOUS_CHANGE: "Previous change",
}
_MARKS = {True: "● ", False: "", None: "○ "}

_histories: WeakKeyDictionary[Document, History] = WeakKeyDictionary()


class DumpDiff(NamedTuple):
    """Two texts for an editor's diff view. They differ only where the pass changed something."""

    old_name: str
    old_text: str
    new_name: str
    new_text: str


def _history(document: Document) -> History:
    known = _histories.get(document)
    if known is None or known.lines != document.lines:
        known = _histories[document] = history_of(document, known.outliner if known else None)
    return known


def _number_at(history: History, position: Position) -> int:
    """-1 above the first dump."""
    return bisect_right(history.dumps, position.line, key=lambda dump: dump.line) - 1


def _header_range(history: History, dump: Dump) -> Range:
    return Range(Position(dump.line, 0), Position(dump.line, len(history.lines[dump.line])))


def outline(document: Document) -> list[Symbol]:
    """The passes. A dot marks a dump with a change, a ring the first sight of an op, a cross a failure."""
    history = _history(document)
    return [_symbol(history, step) for step in history.steps()]


def _symbol(history: History, step: Step) -> Symbol:
    dump, header = step.dump, step.dump.header
    mark = "✗ " if header.has_failed else _MARKS[step.changed]
    name = f"{mark}{dump.number} {'before ' * header.is_before}{header.name}".strip()
    extent = Range(Position(dump.line, 0), Position(dump.end - 1, len(history.lines[dump.end - 1])))
    return Symbol(name, "Event" if mark else "Null", step.subject, extent, _header_range(history, dump), [])


def lenses(document: Document, where: Range) -> Iterator[Lens]:
    history = _history(document)
    first, last = (_number_at(history, end) for end in where)
    for step in map(history.step, range(max(first, 0), last + 1)):
        header = _header_range(history, step.dump)
        for command, title in TITLES.items():
            if command != PASS_DIFF or _outcome(history, step).changed:
                yield Lens(header, title, command)


def commands_at(document: Document, position: Position) -> list[Lens]:
    """Editors ask at each move of the cursor, so this does not wait to learn what the pass did."""
    return [Lens(Range(position, position), title, command) for command, title in TITLES.items()]


def _outcome(history: History, step: Step) -> Step:
    """A dump before a pass shows what that pass did, or else what the one before it did."""
    outcome = history.outcome(step)
    return outcome if outcome.changed else step


def dump_diff(document: Document, position: Position, is_stepping: bool = False) -> DumpDiff:
    """Stepping stops at a failed pass too, and could not go on from there if that had no diff."""
    history = _history(document)
    if (number := _number_at(history, position)) < 0:
        raise InputError("this line is in no dump of a pass log")
    step = _outcome(history, history.step(number))
    if step.changed is None and not is_stepping:
        raise InputError(f"this is the first sight of {step.subject}, so there is nothing to compare it with")
    (old_name, new_name), lines = change_in(history, step)
    if all(line.mark == KEPT for line in lines) and not is_stepping:
        raise InputError(f"{new_name}, shows no change")
    return DumpDiff(old_name, side(lines, REMOVED), new_name, side(lines, ADDED))


def next_change(document: Document, position: Position, backwards: bool = False) -> Range | None:
    """The header of the nearest other dump that changed something or whose pass failed."""
    history = _history(document)
    number = _number_at(history, position)
    numbers = range(number - 1, -1, -1) if backwards else range(number + 1, len(history.dumps))
    found = (step for step in map(history.step, numbers) if step.changed or step.dump.header.has_failed)
    return next((_header_range(history, step.dump) for step in found), None)


def reports(document: Document, in_use: Iterable[Position]) -> list[Report]:
    """For a short log what `lint` shows, and for a long one all findings in the dumps at some positions."""
    history = _history(document)
    if not is_long_log(document):
        return traced_reports(document, True, history)
    numbers = sorted({_number_at(history, position) for position in in_use} - {-1})
    return [report for number in numbers for report in reports_in_dump(document, history, number)]
