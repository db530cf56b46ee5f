"""Marks the variables of each bank group with one shared attribute."""

from __future__ import annotations

from collections.abc import Iterable

from spirv_mlir.ir.attributes import ArrayAttr, DictAttr, Entry, quoted
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.banks.groups import Group
from spirv_mlir.rewrite.punctuation import after_space, argument_type, next_mark
from spirv_mlir.text.positions import TextEdit
from spirv_mlir.text.statement import Span

ATTRIBUTE = "banks.groups"


def _set_in(op: Op, dictionary: Span, old: Entry | None, entry: str) -> TextEdit:
    if old:
        return TextEdit(op.range(old.span), entry)
    inside = op.whole_shape[dictionary.start + 1 : dictionary.end - 1].rstrip()
    end = dictionary.start + 1 + len(inside)
    return TextEdit(op.range(Span(end, end)), f", {entry}" if inside else entry)


def _on_op(op: Op, entry: str) -> TextEdit:
    form, text = op.form, op.whole_shape
    if form.dictionary_span:
        return _set_in(op, form.dictionary_span, form.entries.get(ATTRIBUTE), entry)
    colon = next_mark(text, form.name_span.end + form.generic, ":") or len(text)
    end = len(text[:colon].rstrip())
    return TextEdit(op.range(Span(end, end)), f" {{{entry}}}")


def _on_argument(argument: Value, entry: str) -> TextEdit | None:
    """None in generic syntax, where an argument's attributes stand apart from it."""
    function = argument.block.region.op
    form, text = function.form, function.shape
    if form.generic or argument.index >= len(form.arguments):
        return None
    type_ = argument_type(text, form.arguments[argument.index].span)
    opening, listed = after_space(text, type_.end), form.get("arg_attrs", ArrayAttr)
    if not text.startswith("{", opening):
        return TextEdit(function.range(type_.after), f" {{{entry}}}")
    attributes = listed.items[argument.index] if listed and argument.index < len(listed.items) else None
    old = attributes.entries.get(ATTRIBUTE) if isinstance(attributes, DictAttr) else None
    return _set_in(function, Span(opening, (next_mark(text, opening + 1, "}") or opening) + 1), old, entry)


def annotate(groups: Iterable[Group]) -> list[TextEdit]:
    """The attribute lists the functions in whose groups the variable is."""
    functions: dict[Op | Value, list[str]] = {}
    for group in groups:
        for buffer in group.buffers:
            functions.setdefault(buffer.variable.definition, []).append(group.function.form.symbol or "")
    edits = []
    for definition, names in functions.items():
        entry = f"{ATTRIBUTE} = [{', '.join(map(quoted, names))}]"
        if isinstance(definition, Op):
            edits.append(_on_op(definition, entry))
        elif edit := _on_op(definition.op, entry) if definition.op else _on_argument(definition, entry):
            edits.append(edit)
    return edits
