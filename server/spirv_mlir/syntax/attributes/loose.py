"""Builds attributes from text whose syntax we do not know. It never gives an error."""

from __future__ import annotations

from typing import Any

from spirv_mlir.ir import attributes as a
from spirv_mlir.ir.attributes import Attr, Entry
from spirv_mlir.ir.types import Type
from spirv_mlir.syntax.peg import Item, action
from spirv_mlir.syntax.reading import Reading, unquote
from spirv_mlir.text.statement import Span


@action("loose_word", "loose_sign")
def _word(reading: Reading, items: list[Item], span: Span) -> Attr:
    return a.KeywordAttr(reading.text[span.start : span.end]).placed(span)


@action("loose_strict", "loose_symbol")
def _strict(reading: Reading, items: list[Item], span: Span) -> Any:
    return items[0].value


@action("loose_entry")
def _entry(reading: Reading, items: list[Item], span: Span) -> Entry:
    name, _, value = items
    return Entry(unquote(name), value.value, span, name.span, value.span)


@action("loose_list")
def _list(reading: Reading, items: list[Item], span: Span) -> Attr:
    values = [item.value for item in items]
    return a.ArrayAttr([value.value if isinstance(value, Entry) else value for value in values]).placed(span)


@action("loose_dictionary")
def _dictionary(reading: Reading, items: list[Item], span: Span) -> Attr:
    entries = [
        value
        if isinstance(value, Entry)
        else Entry(str(value), a.UnitAttr().placed(place), place, place, place)
        for _, value, place in items
        if isinstance(value, (Entry, a.KeywordAttr))
    ]
    return a.DictAttr(entries).placed(span)


@action("loose_group")
def _group(reading: Reading, items: list[Item], span: Span) -> Attr:
    return a.DialectAttr("", [item.value for item in items], reading.text[span.start : span.end]).placed(span)


@action("loose_name")
def _named(reading: Reading, items: list[Item], span: Span) -> Attr:
    name, group = items
    return a.DialectAttr(
        name.value.lstrip("#"), group.value.items, reading.text[span.start : span.end]
    ).placed(span)


@action("loose_reference")
def _reference(reading: Reading, items: list[Item], span: Span) -> Any:
    name = items[0].value
    if "." in name:
        return a.DialectAttr(name.lstrip("#"), (), name).placed(span)
    value = reading.alias(name, span)
    return a.TypeAttr(value).placed(span) if isinstance(value, Type) else value
