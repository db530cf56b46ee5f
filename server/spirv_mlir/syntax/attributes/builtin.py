"""Builds MLIR's builtin attributes from the grammar's matches."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from spirv_mlir.ir import attributes as a
from spirv_mlir.ir.attributes import Attr, Entry
from spirv_mlir.ir.types import I1, FloatType, IntegerType, scalar_of
from spirv_mlir.syntax import peg
from spirv_mlir.syntax.attributes import dense, numbers
from spirv_mlir.syntax.bulk import Stretch, matches_outside
from spirv_mlir.syntax.peg import Item, action
from spirv_mlir.syntax.reading import Fault, Reading, unquote, within_limits
from spirv_mlir.text.statement import QUOTED_PERCENT, Span

_ALIAS_USE = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|(?<!%)([#!][\w$-]+)(?![\w$.<-])')
_SPACE = re.compile(r"\s*")
# The `text` of a dense value in newer MLIR's other spelling.
TYPE_FIRST_DENSE = "dense<type : …>"


def loose_attribute(reading: Reading, name: str, span: Span, inside: Span) -> a.DialectAttr:
    """An attribute whose text at `inside` is read only when someone asks what is in it."""
    text, aliases, anchor = reading.text, reading.aliases, reading.anchor
    for use in matches_outside(_ALIAS_USE, text, inside.start, inside.end, reading.payloads):
        if use[1]:
            reading.alias_uses.append((use[1], Span(*use.span(), anchor)))

    def items() -> list[a.Item]:
        later = Reading(text[: inside.end], aliases, anchor)
        later.loose = True
        start = _SPACE.match(text, inside.start, inside.end).end()  # type: ignore[union-attr]
        return [item.value for item in later.read(peg.rule("loose_items"), start)[0]]

    def spelling() -> str:
        return text[span.start : span.end].replace(QUOTED_PERCENT, "%")

    return a.DialectAttr(name, items, spelling).placed(span)


def unique(entries: Iterable[Entry]) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for entry in entries:
        if found.setdefault(entry.name, entry) is not entry:
            raise Fault(entry.name_span, f"`{entry.name}` is given twice; keep one", "duplicate-attribute")
    return found


@action("dimensions", "vector_dimensions")
def _dimensions(reading: Reading, items: list[Item], span: Span) -> Any:
    if any(int(digits) >> 63 for digits in re.findall(r"\d{19,}", items[0].value)):
        raise Fault(span, "a dimension must fit in a signed 64-bit integer", "invalid-type")
    return items[0].value


@action("attribute")
def _attribute(reading: Reading, items: list[Item], span: Span) -> Any:
    within_limits(items[0].value, span)
    return items[0].value


@action("number_attribute", "loose_number")
def _number(reading: Reading, items: list[Item], span: Span) -> Attr:
    return numbers.scalar(items[0].value, items[1].value if items[1:] else None, items[0].span).placed(span)


@action("string_attribute", "loose_string")
def _string(reading: Reading, items: list[Item], span: Span) -> Attr:
    return a.StringAttr(unquote(items[0])).placed(span)


@action("word_attribute")
def _word(reading: Reading, items: list[Item], span: Span) -> Attr:
    word = items[0].value
    return (a.UnitAttr() if word == "unit" else a.IntegerAttr(int(word == "true"), I1)).placed(span)


@action("array_attribute")
def _array(reading: Reading, items: list[Item], span: Span) -> Attr:
    return a.ArrayAttr([item.value for item in items]).placed(span)


@action("entry")
def _entry(reading: Reading, items: list[Item], span: Span) -> Entry:
    value = items[1].value if items[1:] else a.UnitAttr().placed(span)
    return Entry(unquote(items[0]), value, span, items[0].span, items[-1].span)


@action("dictionary")
def _dictionary(reading: Reading, items: list[Item], span: Span) -> Attr:
    return a.DictAttr(list(unique(item.value for item in items).values())).placed(span)


@action("symbol_reference")
def _symbol(reading: Reading, items: list[Item], span: Span) -> Attr:
    return a.SymbolRefAttr(unquote(items[0]), tuple(map(unquote, items[1:]))).placed(span)


@action("type_attribute")
def _type(reading: Reading, items: list[Item], span: Span) -> Attr:
    return a.TypeAttr(items[0].value).placed(span)


@action("dense_attribute")
def _dense(reading: Reading, items: list[Item], span: Span) -> Attr:
    keyword, payload, type_ = items
    inside = Stretch(reading.text, payload.span.start + 1, payload.span.end - 1)
    return dense.attribute(keyword.value, inside, payload.span, type_.value, type_.span).placed(span)


@action("type_first_dense")
def _type_first_dense(reading: Reading, items: list[Item], span: Span) -> Attr:
    type_, elements = items
    # Each element is written with its type, as in `[1 : i32, 2 : i32]`.
    payload = str(elements.value).replace(f" : {scalar_of(type_.value)}", "")
    attr = dense.attribute("dense", Stretch(payload, 0, len(payload)), elements.span, type_.value, type_.span)
    if attr.values is None:
        raise Fault(type_.span, f"`dense<type : …>` holds numbers, not `{attr.element}`", "invalid-type")
    attr.text = TYPE_FIRST_DENSE
    return attr.placed(span)


@action("dense_array")
def _dense_array(reading: Reading, items: list[Item], span: Span) -> Attr:
    element = items[0].value
    if not isinstance(element, (IntegerType, FloatType)):
        raise Fault(items[0].span, f"an `array<…>` holds integers or floats, not `{element}`", "invalid-type")
    return a.ArrayAttr(
        [numbers.scalar(item.value, element, item.span) for item in items[1:]], element
    ).placed(span)


@action("bracketed_attribute", "dialect_attribute")
def _dialect(reading: Reading, items: list[Item], span: Span) -> Any:
    name = items[0].value
    body = items[1].span if items[1:] and items[1].rule == "balanced_angles" else None
    if body is None and "." not in name:
        return reading.alias(name, items[0].span)
    if name == "#spirv":
        return reading.verbose("attribute", span)
    inside = Span(body.start + 1, body.end - 1) if body else span.after
    return loose_attribute(reading, name.lstrip("#"), span, inside)


@action("location")
def _location(reading: Reading, items: list[Item], span: Span) -> Attr:
    # A location's alias may be defined further down, so it is noted and not resolved.
    reading.location_uses += [(item.value, item.span) for item in items if item.rule == "hash_id"]
    return a.DialectAttr("loc", (), reading.text[span.start : span.end].replace(QUOTED_PERCENT, "%")).placed(
        span
    )


@action("trailing_location")
def _trailing_location(reading: Reading, items: list[Item], span: Span) -> None:
    return None
