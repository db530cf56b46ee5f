"""Reads an op without knowing its syntax: a guest, or one that did not parse."""

from __future__ import annotations

import re

from spirv_mlir.ir.attributes import Entry, StringAttr, SymbolRefAttr
from spirv_mlir.ir.forms import Argument, Form, Successor, Use
from spirv_mlir.ir.types import UNKNOWN, Type
from spirv_mlir.syntax import peg
from spirv_mlir.syntax.attributes.builtin import loose_attribute
from spirv_mlir.syntax.bulk import abridged, matches_outside
from spirv_mlir.syntax.reading import Fault, Reading, unquote
from spirv_mlir.text.statement import Span

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_SYMBOL = rf"@(?:[A-Za-z_][\w$.]*|{_STRING})"
_TOKEN = re.compile(
    rf"%(?:#\d{{1,9}})?|\^[\w$.-]+|{_SYMBOL}(?:::{_SYMBOL})*|{_STRING}?|[-=]>"
    r"|[(\[<{)\]>}:]|[#!][\w$.]+<|\b(?:ins|outs)(?=\s*\()"
)
_DEFINED_SYMBOL = re.compile(rf"(?:[a-z_]+\s+){{0,3}}({_SYMBOL})(?!::)")
# `@f(%x: type`, `%i =`, `(%i) =` and `as %x` introduce names, as may an op with what could be a region.
# The name in `%x as type` is often only a note for the reader.
_INTRODUCES_NAMES = re.compile(
    r"@[\w$.]*\s*\(\s*%\s*:|%[\s)]*=|\bas\s+%|%(?:#\d+)?\s+as\b|\{\s*\}|\{\s*[\w$.]+\s*\}\s*(?:\{|loc\b|$)"
)
# Faults in a dictionary that no guest's own syntax could excuse.
_WRONG_ANYWHERE = ("undefined-alias", "limit", "unknown-enum-case", "invalid-attribute")


def _names(text: str, span: Span) -> list[str]:
    try:
        return [unquote(peg.Item("", name, span)) for name in re.findall(_SYMBOL, text)]
    except Fault:
        return [text]


def read(form: Form, reading: Reading, start: int, result_count: int) -> None:
    text = reading.text
    form.opaque = True
    form.result_types = [UNKNOWN] * result_count
    uses: list[Use] = []
    successors: list[Successor] = []
    references: list[SymbolRefAttr] = []
    typed: dict[int, tuple[Type, Span]] = {}
    defined = None if result_count else _DEFINED_SYMBOL.match(text, start)
    is_linalg = form.name.startswith("linalg.") and not form.broken
    depth = 0
    # The depth outside the dialect's attribute or type that we are in, where a `%` is only a character.
    outside_body: int | None = None
    has_signature = False
    for token in matches_outside(_TOKEN, text, start, len(text), reading.payloads):
        word, span = token[0], Span(*token.span())
        if word[0] == "%":
            if outside_body is None or form.broken:
                uses.append(Use(reading.slot(span.start), int(word[2:] or 0), span))
        elif word == ":":
            has_signature = has_signature or bool(defined and uses and depth and outside_body is None)
        elif word[0] in "#!":
            outside_body = depth if outside_body is None else outside_body
            depth += 1
        elif word[0] == "^":
            successors.append(Successor(word, span))
        elif word[0] == "@":
            name, *nested = _names(word, span)
            references.append(SymbolRefAttr(name, tuple(nested)).placed(span))
            if defined and defined.start(1) == span.start:
                form.symbol, form.symbol_span = name, span
        elif word in ("(", "[", "<", "{"):
            if (
                word == "{"
                and not form.broken
                and (depth == 0 or (depth == 1 and text[span.start - 1] == "<"))
            ):
                _dictionary(form, reading, span.start)
            depth += 1
        elif word in (")", "]", ">", "}"):
            depth = max(depth - 1, 0)
            outside_body = None if depth == outside_body else outside_body
        elif is_linalg and depth == 0 and word in ("ins", "outs", "->"):
            _linalg_clause(form, reading, word, span.start, len(uses), typed)
    form.uses, form.successors, form.symbol_refs = uses, successors, references
    form.operand_types = [typed[i][0] if i in typed else UNKNOWN for i in range(len(uses))]
    form.operand_type_spans = [typed[i][1] if i in typed else use.span for i, use in enumerate(uses)]
    form.arguments = [Argument(use.slot, UNKNOWN, use.span) for use in uses]
    short = (
        abridged(text, [each for each in reading.payloads if each.start > start])
        if reading.payloads
        else text
    )
    form.lenient = form.broken or has_signature or bool(_INTRODUCES_NAMES.search(short, start))
    if form.symbol is not None and form.broken:
        span = form.symbol_span
        form.entries["sym_name"] = Entry("sym_name", StringAttr(form.symbol).placed(span), span, span, span)
    rest = Span(start, len(text))
    form.body = loose_attribute(reading, form.name, rest, rest)


def _dictionary(form: Form, reading: Reading, start: int) -> None:
    try:
        found = reading.attempt(peg.rule("attr_dict"), start)
    except Fault as fault:
        form.faults = [*form.faults, *(each for each in fault.diagnostics if each.code in _WRONG_ANYWHERE)]
        return
    if found and found[0][0].value:
        form.entries.update((entry.name, entry) for entry in found[0][0].value)
        form.dictionary_span = found[0][0].span


def _linalg_clause(
    form: Form, reading: Reading, word: str, start: int, first: int, typed: dict[int, tuple[Type, Span]]
) -> None:
    try:
        found = reading.attempt(peg.rule("linalg_results" if word == "->" else "linalg_operands"), start)
    except Fault:
        return
    items = found[0] if found else []
    if items and items[0].rule == "type_list":
        items = items[0].value
    types = [item for item in items if item.rule == "type"]
    if word == "->":
        if len(types) == len(form.result_types):
            form.result_types, form.result_type_spans = [t.value for t in types], [t.span for t in types]
    elif found and len(types) == sum(item.rule == "use" for item in items):
        form.groups[word] = range(first, first + len(types))
        typed.update((first + i, (item.value, item.span)) for i, item in enumerate(types))
