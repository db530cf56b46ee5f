"""The places in other files that `loc(…)` says an op came from."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from spirv_mlir.ir.attributes import DialectAttr
from spirv_mlir.ir.ops import Op, Piece
from spirv_mlir.syntax.lexer import Token, bracket_pairs, is_past_limits, tokens
from spirv_mlir.syntax.peg import Item
from spirv_mlir.syntax.reading import Fault, unquote
from spirv_mlir.syntax.statements.locations import location_start
from spirv_mlir.text.statement import NOWHERE, Span

# Fusing and inlining can give one op thousands of places, and aliases can repeat them without bound.
MOST_PLACES = 64
_MOST_STEPS = 4_000
_LONGEST_NUMBER = 12


class Place(NamedTuple):
    """Lines and columns count from 1, and are 0 where they are not given.

    `name` is that of the nearest named location around it. A `is_caller` place is a call that was inlined.
    """

    file: str
    line: int
    column: int
    name: str = ""
    is_caller: bool = False

    def __str__(self) -> str:
        return self.file + f":{self.line}" * bool(self.line) + f":{self.column}" * bool(self.column)


class Mention(NamedTuple):
    """A `"file":line:column`, or the use of an `alias`, at some offsets in the text of a location."""

    start: int
    end: int
    place: Place
    alias: str = ""


def location_span(op: Op) -> Span | None:
    """Where the `loc(…)` that ends an op, or is the value of an alias, stands in its shape."""
    shape = op.whole_shape
    if not shape.endswith(")") or "loc" not in shape or is_past_limits(op.form):
        return None
    if start := location_start(shape):
        return Span(start + 1, len(shape))
    found = list(tokens(shape, is_shape=True))
    opening = next((first for first, last in bracket_pairs(found).items() if last == len(found) - 1), 0)
    return (
        Span(found[opening - 1].start, len(shape)) if opening and found[opening - 1].text == "loc" else None
    )


def places_of(op: Op) -> list[Place]:
    """Where an op came from, each place once: the op itself first, then the calls that led to it."""
    span = location_span(op)
    return places_in(op.whole_shape[span.start : span.end], op.piece) if span else []


def place_of(op: Op) -> Place | None:
    """The one line to name for an op."""
    return next((place for place in places_of(op) if place.line), None)


def places_in(location: str, piece: Piece) -> list[Place]:
    """The places in the text of a `loc(…)`, or behind the name of an alias."""
    places: dict[tuple[str, int, int], Place] = {}
    expanded: set[str] = set()
    waiting = list(reversed(mentions(location)))
    for _ in range(_MOST_STEPS):
        if not waiting or len(places) == MOST_PLACES:
            break
        _, _, place, alias = waiting.pop()
        if not alias:
            places.setdefault(place[:3], place)
        elif alias not in expanded:
            expanded.add(alias)
            waiting += [_within(place, inner) for inner in reversed(mentions(alias_text(alias, piece)))]
    return sorted(places.values(), key=lambda place: place.is_caller)


def alias_text(name: str, piece: Piece) -> str:
    """The `loc(…)` that an alias stands for, or nothing."""
    _, value = piece.aliases.get(name, (None, None))
    return value.text if isinstance(value, DialectAttr) and value.name == "loc" else ""


def _within(outer: Place, inner: Mention) -> Mention:
    name, is_caller = inner.place.name or outer.name, inner.place.is_caller or outer.is_caller
    return inner._replace(place=inner.place._replace(name=name, is_caller=is_caller))


@lru_cache(4096)
def mentions(location: str) -> list[Mention]:
    """The places and aliases in the text of a location, as they are written."""
    return list(_mentions([token for token in tokens(location) if token.kind != "comment"]))


def _mentions(found: list[Token]) -> Iterator[Mention]:
    pairs = bracket_pairs(found)
    # What holds inside each open bracket.
    around = [Place("", 0, 0)]
    index = 0
    while index < len(found):
        token, following = found[index], found[index + 1 : index + 5]
        if token.text == "<":
            # What a fused location says about itself is no place.
            index = pairs.get(index, index)
        elif token.text in ("(", "["):
            is_named = index and found[index - 1].kind == "string"
            around.append(around[-1]._replace(name=_text(found[index - 1])) if is_named else around[-1])
        elif token.text in (")", "]") and len(around) > 1:
            around.pop()
        elif token.text == "at":
            around[-1] = around[-1]._replace(is_caller=True)
        elif token.kind == "attribute":
            yield Mention(token.start, token.end, around[-1], token.text)
        elif token.kind == "string" and (line := _number_after_colon(following)) is not None:
            column = _number_after_colon(following[2:])
            place = around[-1]._replace(file=_text(token), line=line, column=column or 0)
            yield Mention(token.start, following[1 if column is None else 3].end, place)
        index += 1


def _number_after_colon(found: list[Token]) -> int | None:
    if len(found) < 2 or found[0].text != ":" or len(digits := found[1].text) > _LONGEST_NUMBER:
        return None
    if found[1].kind == "number" and digits.startswith("0x"):
        return int(digits, 16)
    return int(digits) if digits.isdecimal() else None


def _text(string: Token) -> str:
    try:
        return unquote(Item("string", string.text, NOWHERE))
    except Fault:
        return string.text[1:-1]
