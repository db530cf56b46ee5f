"""What new directives must take over from the old: `NOT` lines, labels, and captures that others use."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.analysis.lit.directives import Directive, bindings, directives_for
from spirv_mlir.execute.check_lines.matches import Matches, Stretch, matches_of
from spirv_mlir.execute.check_lines.rows import Row
from spirv_mlir.execute.lit_piece import Checked
from spirv_mlir.text.files import InputError
from spirv_mlir.text.wording import shortened


class Exclusion(NamedTuple):
    """A `NOT` directive, and the gaps that it covers. Gap n lies before row n."""

    text: str
    gaps: range


class Mark(NamedTuple):
    """The part of a row's text that an old label or capture matched."""

    start: int
    end: int
    # How a capture was written, and its name unless it is of a number.
    written: str
    name: str = ""


class Inheritance(NamedTuple):
    """`labels` and `captures` are by the row's index. No new capture may have a `reserved` name."""

    exclusions: list[Exclusion]
    labels: dict[int, Mark]
    captures: dict[int, set[Mark]]
    reserved: set[str]


def inheritance_of(
    lines: Sequence[str],
    piece: range,
    old: Sequence[Directive],
    rows: Sequence[Row],
    checks: Sequence[Checked],
) -> Inheritance:
    result = Inheritance([], {}, {}, set())
    replaced = {each.line: each for each in old if each.suffix != "NOT"}
    exclusions: dict[int, Exclusion] = {}
    for index, checked in enumerate(checks):
        directives = directives_for(checked.options, lines)
        own = [each for each in directives if each.line in piece]
        wanted = set()
        result.reserved.update(checked.options.defined)
        for directive, capture, definition in bindings(directives):
            is_kept = directive.line >= piece.start and directive.line not in replaced
            reaches_back = is_kept and definition is not None and definition[0] < piece.stop
            if capture.is_numeric or reaches_back:
                result.reserved.add(capture.name)
            if reaches_back and definition and definition[0] in replaced:
                wanted.add(definition)
        if not wanted and all(each.suffix != "NOT" for each in own):
            own = [each for each in own if each.suffix == "LABEL"]
        matches = matches_of(own, lines, checked)
        output = _Output(checked.text, rows, index)
        for directive in own:
            text = lines[directive.line]
            if directive.suffix == "NOT":
                gaps = _gaps(directive, text, matches, output)
                known = exclusions.get(directive.line, Exclusion("", gaps)).gaps
                gaps = range(min(gaps.start, known.start), max(gaps.stop, known.stop))
                exclusions[directive.line] = Exclusion(text[directive.start :].rstrip(), gaps)
            elif directive.suffix == "LABEL":
                places = matches.found.get(directive.line)
                if places and (found := output.mark(places[0])):
                    result.labels.setdefault(*found)
        later = (each for each in directives if each.line >= piece.stop and each.suffix == "LABEL")
        found = _last_match(label, lines, checked, output) if (label := next(later, None)) else None
        if found and found[0] > max(result.labels, default=-1):
            result.labels.setdefault(*found)
        for line, column in sorted(wanted):
            row, mark = _capture(replaced[line], lines[line], column, matches, output)
            result.captures.setdefault(row, set()).add(mark)
    result.exclusions.extend(exclusion for _, exclusion in sorted(exclusions.items()))
    return result


class _Output:
    """Finds the rows of one FileCheck's input."""

    def __init__(self, text: str, rows: Sequence[Row], index: int) -> None:
        self.lines, self._rows = text.split("\n"), rows
        self._indices = [number for number, row in enumerate(rows) if index in row.lines]
        self._numbers = [rows[number].lines[index] for number in self._indices]

    def mark(self, place: Stretch, written: str = "", name: str = "") -> tuple[int, Mark] | None:
        if place.line not in self._numbers:
            return None
        index = self._indices[self._numbers.index(place.line)]
        row = self._rows[index]
        start, end = (max(column - bool(row.indent), 0) for column in place[1:])
        return index, Mark(start, min(end, len(row.text)), written, name)

    def gap_after(self, line: int) -> int:
        count = bisect_right(self._numbers, line)
        return self._indices[count - 1] + 1 if count else 0

    def gap_before(self, line: int) -> int:
        count = bisect_left(self._numbers, line)
        return self._indices[count] if count < len(self._indices) else len(self._rows)


def _last_match(
    label: Directive, lines: Sequence[str], checked: Checked, output: _Output
) -> tuple[int, Mark] | None:
    """Where the next piece's label would match too early, and so cut this piece's checks short.

    A label of our own on that row makes FileCheck search on from there.
    """
    backwards = checked._replace(text="\n".join(reversed(output.lines)))
    for place in matches_of([label], lines, backwards).found.get(label.line, ()):
        return output.mark(place._replace(line=len(output.lines) - 1 - place.line))
    return None


def _gaps(directive: Directive, text: str, matches: Matches, output: _Output) -> range:
    if place := matches.violated.get(directive.line):
        raise InputError(
            f"nothing was written, since the output has `{shortened(output.lines[place.line], 200)}`, "
            f"which `{shortened(text[directive.start :])}` on line {directive.line + 1} forbids; "
            "delete that line if the output is right"
        )
    found = [(line, place.line) for line, places in matches.found.items() for place in places]
    first = output.gap_after(max((at for line, at in found if line < directive.line), default=-1))
    end = min((at for line, at in found if line > directive.line), default=len(output.lines))
    return range(first, max(output.gap_before(end), first) + 1)


def _capture(
    directive: Directive, text: str, column: int, matches: Matches, output: _Output
) -> tuple[int, Mark]:
    capture = next(each for each in directive.captures if each.start == column)
    written = next(text[start:end] for start, end in directive.holes if start <= column < end)
    place = matches.captured.get((directive.line, capture.name))
    if found := place and output.mark(place, written, "" if capture.is_numeric else capture.name):
        return found
    raise InputError(
        f"nothing was written, since a line that stays uses `{shortened(capture.name)}`, which line "
        f"{directive.line + 1} does not find in this piece's output; mend that line first"
    )
