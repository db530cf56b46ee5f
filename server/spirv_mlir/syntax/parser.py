"""From the shape of one statement to its form. Parsing never fails: a fault gives a broken form."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from spirv_mlir.ir.attributes import ArrayAttr, Attr, DictAttr, StringAttr, SymbolRefAttr, TypeAttr
from spirv_mlir.ir.forms import Argument, Form, ResultName
from spirv_mlir.ir.ops import ALIAS, METADATA
from spirv_mlir.ir.types import UNKNOWN
from spirv_mlir.spec.ops import OpSpec, khronos_instruction, newer_spec, op_rows, op_spec, regular_spelling
from spirv_mlir.spec.regular import regular_names
from spirv_mlir.syntax import peg
from spirv_mlir.syntax.attributes import (
    loose,  # noqa: F401
    spirv,  # noqa: F401
)
from spirv_mlir.syntax.bulk import abridged
from spirv_mlir.syntax.lexer import is_past_limits

# Some of these are imported only for the actions and builders that they register.
from spirv_mlir.syntax.ops import (
    declarative,
    generic,
    irregular,
    opaque,
)
from spirv_mlir.syntax.ops.draft import BUILDERS, Draft, argument, sugar
from spirv_mlir.syntax.ops.known_guests import GUEST_RULES, SHORT_NAMES, STRICT_GUESTS
from spirv_mlir.syntax.reading import (
    Aliases,
    Fault,
    Reading,
    check_escapes,
    collect,
    misspelt,
    natural,
    unquote,
)
from spirv_mlir.text.diagnostics import Diagnostic, Severity
from spirv_mlir.text.limits import MAX_BRACKET_DEPTH, MAX_STATEMENT_TOKENS
from spirv_mlir.text.statement import Span, Statement
from spirv_mlir.text.wording import counted, shortened

_MAX_RESULTS = 65_536
_BRACKET = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[-=]>|[<>]=|([(\[<{])|([)\]>}])'
_LEADING_NAMES = r"(?:%(?:\s*:\s*\d{1,4})?[\s,]*)*=?\s*"
_ALIAS_START = re.compile(r"[#!][\w$.-]*\s*=")
_USUAL_HEAD = re.compile(r"(?:% = )?([\w.]+) (?![ \t\n])")
_heads: dict[str, tuple[str, Span, Sequence[ResultName]]] = {}


def is_alias(shape: str) -> bool:
    return shape[0] in "#!" and _ALIAS_START.match(shape) is not None


def alias_name(shape: str) -> str:
    return shape.partition("=")[0].strip()


def _check_size(reading: Reading) -> None:
    if reading.payloads:
        # A fault is looked for again in the whole text, for its place.
        with suppress(Fault):
            return _check_size_of(abridged(reading.text, reading.payloads))
    return _check_size_of(reading.text)


def _check_size_of(text: str) -> None:
    depth_is_safe = sum(map(text.count, "([<{")) <= MAX_BRACKET_DEPTH
    depth = 0
    for token in () if depth_is_safe else re.finditer(_BRACKET, text):
        depth = depth + 1 if token[1] else max(depth - 1, 0) if token[2] else depth
        if depth > MAX_BRACKET_DEPTH:
            raise Fault(Span(*token.span()), f"brackets may nest at most {MAX_BRACKET_DEPTH} deep", "limit")
    if len(text) > MAX_STATEMENT_TOKENS:
        rest = re.sub(r'dense<[^<>]*>|"[^"\n]*"|\s{9,}', "", text)
        if sum(map(rest.count, ",%([<{")) > MAX_STATEMENT_TOKENS or len(rest) > 20 * MAX_STATEMENT_TOKENS:
            message = f"one op may have at most {MAX_STATEMENT_TOKENS:,} parts outside `dense<…>` and strings"
            raise Fault(Span(0, 1), message, "limit")


def parse_op(text: str, aliases: Aliases) -> Form:
    if text.startswith("{-#"):
        form = Form(METADATA)
        if not text.endswith("#-}"):
            form.faults, form.broken = (
                Fault(Span(0, 3), "this section has no closing `#-}`").diagnostics,
                True,
            )
        return form
    reading, form, offset = Reading(text, aliases), Form(""), 0
    try:
        _check_size(reading)
        offset = _head(form, reading)
        check_escapes(text)
        form = _body(form, reading, offset)
    except Fault as fault:
        form = _broken(form, Reading(text, aliases), offset, fault)
        form.alias_uses = [*reading.alias_uses, *form.alias_uses]
        return form
    form.alias_uses = reading.alias_uses
    form.location_uses, form.negatives = reading.location_uses, reading.negatives
    if form.location_uses:
        form.plain = None
    return form


def _head(form: Form, reading: Reading) -> int:
    """Reads the results and the op's name. Most heads are one of a few, which are kept by their text."""
    usual = _USUAL_HEAD.match(reading.text)
    if usual is None or usual[1] not in op_rows():
        return _read_head(form, reading)
    if usual[0] not in _heads:
        _read_head(form, reading)
        _heads[usual[0]] = form.name, form.name_span, form.result_names
    form.name, form.name_span, form.result_names = _heads[usual[0]]
    return usual.end()


def _read_head(form: Form, reading: Reading) -> int:
    (*results, name), offset = reading.read(peg.rule("op_head"), 0)
    form.result_names = [
        ResultName(
            slot, natural(item.value[0]) if item.value else 1, Span(item.span.start, item.span.start + 1)
        )
        for slot, item in enumerate(results)
    ]
    if not all(result.size for result in form.result_names) or _named(form) > _MAX_RESULTS:
        form.result_names = ()
        raise Fault(
            results[0].span.to(results[-1].span), f"a name stands for 1 to {_MAX_RESULTS:,} results", "limit"
        )
    form.generic = name.rule == "string"
    form.name = unquote(name) if form.generic else SHORT_NAMES.get(name.value, name.value)
    form.name_span = Span(name.span.start + 1, name.span.end - 1) if form.generic else name.span
    return offset


def _named(form: Form) -> int:
    return sum(result.size for result in form.result_names)


def _fresh(head: Form) -> Form:
    form = Form(head.name)
    form.name_span, form.result_names = head.name_span, head.result_names
    return form


def _body(form: Form, reading: Reading, offset: int) -> Form:
    name = form.name
    form.spec = spec = op_spec(name)
    if spec is None and name.startswith("spirv."):
        _unknown_op(form)
    if form.generic:
        return _parse(form, reading, offset, peg.rule("generic_op"), generic.build)
    if spec and not spec.syntax.startswith("@"):
        return _either_spelling(form, spec, reading, offset)
    if rule := spec.syntax[1:] if spec else GUEST_RULES.get(name):
        try:
            parsed = _parse(form, reading, offset, peg.rule(rule), BUILDERS[rule])
            if spec or name in STRICT_GUESTS or not parsed.faults:
                return parsed
        except Fault:
            if spec or name in STRICT_GUESTS:
                raise
        form = _fresh(form)
    opaque.read(form, reading, offset, _named(form))
    return form


def _either_spelling(form: Form, spec: OpSpec, reading: Reading, offset: int) -> Form:
    """Tries MLIR 22's format, and then the one of newer MLIR for the few ops where that differs."""
    try:
        return _parse(form, reading, offset, declarative.expression(spec), declarative.build)
    except Fault as fault:
        form = _fresh(form)
        form.spec = newer = newer_spec(spec)
        if newer.syntax == spec.syntax:
            raise
        try:
            return _parse(form, reading, offset, declarative.expression(newer), declarative.build)
        except Fault:
            raise fault from None


def _unknown_op(form: Form) -> None:
    name = form.name
    if name.startswith(("spirv.Tosa.", "spirv.ExperimentalML.")):
        message, severity = f"`{name}` is not checked, and has no binary form here", Severity.INFO
    elif fact := khronos_instruction(name):
        message = (
            f"SPIR-V has `{fact.name}`, but no MLIR that we know has this op; it is not checked or encoded"
        )
        if regular := regular_spelling(name):
            message += f', unlike the generic `"{regular}"`'
        severity = Severity.WARNING
    else:
        known = (
            regular_names() if name.startswith(("spirv.Op", "spirv.GLSL.")) and form.generic else op_rows()
        )
        fault = misspelt(form.name_span, name, "an op of the SPIR-V dialect", known, "unknown-op")
        if not form.generic:
            raise fault
        # MLIR lets an unknown op of this dialect pass in generic form.
        form.faults = [fault.diagnostics[0]._replace(code="unchecked-op", severity=Severity.WARNING)]
        return
    form.faults = [Diagnostic(form.name_span, message, code="unchecked-op", severity=severity)]


def _parse(form: Form, reading: Reading, offset: int, expression: Any, build: Any) -> Form:
    text = reading.text
    node = peg.match(expression, text, offset, reading.failure)
    if node is None:
        raise reading.unexpected(offset)
    end = node.end
    if end < len(text) and (location := reading.attempt(peg.rule("trailing_location"), end)):
        end = location[1]
    if end < len(text):
        fault = reading.unexpected(end, "the next op")
        # Something half typed on the next line does not spoil this op.
        if (
            reading.failure.offset > end
            or "\n" not in text[len(text[:end].rstrip()) : end]
            or "{}" in text[end:]
        ):
            raise fault
        form.faults = [*form.faults, *fault.diagnostics]
    items: list[peg.Item] = []
    collect(node, reading, items)
    build(Draft(form, reading, items))
    if form.dictionary_span and form.spec and not form.generic and form.spec.syntax.startswith("@"):
        irregular.drop_ignored_attributes(form, form.spec)
    _finish(form)
    return form


def _finish(form: Form) -> None:
    names, count = form.result_names, len(form.result_types)
    if names and _named(form) != count:
        message = f"`{shortened(form.name)}` gives {counted(count, 'result')}, but this names {_named(form)}"
        raise Fault(names[0].span.to(names[-1].span), message, "result-count")
    if form.entries:
        if (name := form.entries.get("sym_name")) and isinstance(name.value, StringAttr):
            form.symbol, form.symbol_span = name.value.value, name.value_span
        form.symbol_refs = [found for entry in form.entries.values() for found in _symbols_in(entry.value)]
    if (
        count == len(names) <= 1
        # What a name without its dialect means depends on where it stands.
        and form.name_span.end - form.name_span.start >= len(form.name)
        and not (form.successors or form.region_starts or form.symbol_refs or form.faults)
        and form.symbol is None
        and all(use.slot == slot and not use.number for slot, use in enumerate(form.uses, count))
    ):
        form.plain = form.result_types[0] if count else None, list(enumerate(form.operand_types, count))


def _symbols_in(attr: Attr) -> list[SymbolRefAttr]:
    """Leaves out those inside another dialect's attribute, which is read only on demand."""
    if isinstance(attr, (ArrayAttr, DictAttr)):
        return [found for child in attr.children for found in _symbols_in(child)]
    return [attr] if isinstance(attr, SymbolRefAttr) else []


def _broken(head: Form, reading: Reading, offset: int, fault: Fault) -> Form:
    """Keeps what others may refer to: the results, the symbol, and the names of arguments."""
    form = _fresh(head)
    form.broken = True
    if not offset:
        leading = re.match(_LEADING_NAMES, reading.text[:10_000])
        offset = leading.end() if leading else 0
        starts = [name.start() for name in re.finditer("%", reading.text[:offset])]
        form.result_names = [ResultName(slot, 1, Span(start, start + 1)) for slot, start in enumerate(starts)]
    if any(diagnostic.code == "limit" for diagnostic in fault.diagnostics):
        reading.text = reading.text[: offset + 200].partition("(")[0]
        reading.payloads = reading.failure.payloads = []
    opaque.read(form, reading, offset, _named(form))
    form.faults, form.alias_uses = fault.diagnostics, reading.alias_uses
    return form


def parse_as_guest(text: str, aliases: Aliases, head: Form, name: str) -> Form:
    """Reads an op, of which `head` has the results and the place of the name, as another dialect's."""
    if is_past_limits(head):
        return head
    form, reading = _fresh(head), Reading(text, aliases)
    form.name = name
    opaque.read(form, reading, form.name_span.end, _named(form))
    form.alias_uses = reading.alias_uses
    return form


def with_fault(form: Form, text: str, aliases: Aliases, fault: Fault) -> Form:
    """The form of an op that parsed, but cannot stand as it does."""
    return _broken(form, Reading(text, aliases), form.name_span.end + form.generic, fault)


def parse_label(text: str, aliases: Aliases) -> Form:
    reading = Reading(text, aliases)
    name = re.match(r"\^[\w$.-]*", text)
    form = Form(name[0] if name else "^")
    form.name_span = Span(0, len(form.name))
    try:
        _check_size(reading)
        check_escapes(text)
        items, _ = reading.read(peg.rule("block_label"), 0)
        form.arguments = [item.value for item in items if isinstance(item.value, Argument)]
    except Fault as fault:
        form.broken, form.faults = True, fault.diagnostics
        form.arguments = [argument(reading, UNKNOWN, found.start()) for found in re.finditer("%", text)]
    form.alias_uses, form.location_uses = reading.alias_uses, reading.location_uses
    return form


def parse_alias(statement: Statement, aliases: Aliases) -> Form:
    """The attribute `value` is what the alias stands for; for a type alias, a `TypeAttr`."""
    text = statement.shape
    reading, form = Reading(text, aliases, statement), Form(ALIAS)
    form.symbol = alias_name(text)
    form.name_span = form.symbol_span = Span(0, len(form.symbol))
    try:
        _check_size(reading)
        check_escapes(text)
        if "." in form.symbol:
            raise Fault(form.name_span, "an alias's name cannot have a dot, which would make it a dialect's")
        is_type = text[0] == "!"
        (_, value), end = reading.read(peg.rule(f"{'type' if is_type else 'attribute'}_alias_definition"), 0)
        if end < len(text):
            raise reading.unexpected(end, "the next op")
        attr = TypeAttr(value.value).placed(value.span) if is_type else value.value
        form.entries["value"] = sugar("value", attr, value.span)
    except Fault as fault:
        form.broken, form.faults = True, fault.diagnostics
    form.alias_uses, form.location_uses = reading.alias_uses, reading.location_uses
    form.negatives = reading.negatives
    return form
