"""Links, hover and references for `loc(…)`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spirv_mlir.analysis.locations import MOST_PLACES, Place, mentions, places_in, places_of
from spirv_mlir.ide.logs.long_logs import sections_at_hand
from spirv_mlir.ide.results import Hover, Link, Occurrence
from spirv_mlir.ir.ops import ALIAS, Op, Part, Piece, Separator
from spirv_mlir.model.document import Document
from spirv_mlir.syntax.lexer import bracket_pairs, tokens
from spirv_mlir.syntax.statements.locations import location_start
from spirv_mlir.text.interruption import pausing
from spirv_mlir.text.limits import MAX_STATEMENT_TOKENS
from spirv_mlir.text.markdown import code
from spirv_mlir.text.positions import Position, Range

_MOST_SHOWN = 8


class _Written(NamedTuple):
    """A place, or an alias of some, as it stands in the text."""

    range: Range
    alias: str
    places: list[Place]


def _locations(shape: str) -> Iterator[tuple[int, int]]:
    """The offsets of each `loc(…)`: an op's own, and those of its arguments."""
    if "loc(" not in shape or len(shape) > MAX_STATEMENT_TOKENS:
        return
    if (start := location_start(shape)) and "loc(" not in shape[:start]:
        yield start + 1, len(shape)
        return
    found, end = list(tokens(shape, is_shape=True)), 0
    for opening, closing in sorted(bracket_pairs(found).items()):
        if opening and found[opening - 1].text == "loc" and found[opening].start > end:
            yield found[opening - 1].start, (end := found[closing].end)


def _written_in(statement: Part, piece: Piece) -> Iterator[_Written]:
    shape = statement.shape
    for start, end in _locations(shape):
        if isinstance(statement, Op) and statement.name == ALIAS and (name := statement.form.symbol):
            yield _Written(statement.range(statement.form.symbol_span), name, places_in(name, piece))
        for each in mentions(shape[start:end]):
            where = Range(
                statement.own_position(start + each.start), statement.own_position(start + each.end)
            )
            yield _Written(where, each.alias, places_in(each.alias, piece) if each.alias else [each.place])


def _written_at(document: Document, position: Position) -> _Written | None:
    piece = document.section_at(position).piece
    statements = document.statements_in(Range(position, position))
    written = (each for statement in statements for each in _written_in(statement, piece))
    return next((each for each in written if each.range.touches(position)), None)


def links(document: Document, where: Range) -> Iterator[Link]:
    for section in sections_at_hand(document, where):
        if not any("loc(" in line for line in section.lines):
            continue
        for statement in pausing(section.statements):
            if where.start.line <= statement.end.line and statement.line <= where.end.line:
                for written in (
                    () if isinstance(statement, Separator) else _written_in(statement, section.piece)
                ):
                    place = next(filter(_is_in_file, written.places), None)
                    # The name that an alias defines is for renaming and references.
                    if place and written.range.start != statement.start:
                        yield Link(written.range, place.file, place.line, place.column)


def _is_in_file(place: Place) -> bool:
    """Tools name stdin `-` or `<stdin>`, and Python names what it evaluates `<string>`."""
    return place.file not in ("", "-") and not place.file.startswith("<")


def hover(document: Document, position: Position) -> Hover | None:
    """On a location, and on the name of an op that has one."""
    op = document.statement_at(position)
    if op is None or "loc" not in op.whole_shape:
        return None
    if written := _written_at(document, position):
        return Hover(written.range, _described(written.places)) if written.places else None
    if isinstance(op, Op) and (name := op.range(op.form.name_span)).touches(position):
        return Hover(name, _described(places)) if (places := places_of(op)) else None
    return None


def _described(places: list[Place]) -> str:
    lines = [
        f"{'Called from' if place.is_caller else 'From'} {code(place)}"
        + (f", in {code(place.name)}" if place.name else "")
        for place in places[:_MOST_SHOWN]
    ]
    if len(places) > _MOST_SHOWN:
        lines.append(f"and {'at least ' * (len(places) == MOST_PLACES)}{len(places) - _MOST_SHOWN} more")
    return "\n\n".join(lines)


def references(document: Document, position: Position) -> list[Occurrence]:
    """On a location: the ops of its piece that came from there, by whatever alias, fusion or call."""
    written = _written_at(document, position)
    wanted = {place[:3] for place in written.places if not place.is_caller} if written else None
    if not wanted:
        return []
    return [
        Occurrence(op.range(op.form.name_span))
        for op in pausing(document.section_at(position).piece.root.walk())
        if op.name != ALIAS and wanted <= {place[:3] for place in places_of(op)}
    ]
