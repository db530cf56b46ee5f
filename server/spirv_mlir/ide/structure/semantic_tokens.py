"""Says what each word is, for colouring. Comments and punctuation are left to the editor's grammar."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spirv_mlir.ide import providers
from spirv_mlir.ide.names import resolve_symbol, symbol_name
from spirv_mlir.ide.structure.outline import symbol_kind
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import ALIAS, METADATA, UNDEFINED, Label, Op, Part, Tail, Value
from spirv_mlir.ir.queries import form_query
from spirv_mlir.model.document import Document
from spirv_mlir.spec.decorations import decoration_names
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.syntax.lexer import Token, is_alias, is_past_limits, tokens
from spirv_mlir.text.interruption import pausing
from spirv_mlir.text.positions import Range

TYPES = (
    *("namespace", "type", "function", "variable", "parameter", "property", "enumMember", "decorator"),
    *("macro", "keyword", "string", "number", "label"),
)
MODIFIERS = ("declaration", "readonly", "static", "defaultLibrary")
NAMESPACE, TYPE, FUNCTION, VARIABLE, PARAMETER, PROPERTY, ENUM_MEMBER, DECORATOR = range(8)
MACRO, KEYWORD, STRING, NUMBER, LABEL = range(8, 13)
DECLARATION, READONLY, STATIC, DEFAULT_LIBRARY = 1, 2, 4, 8

_BUILTIN_TYPE = re.compile(
    r"[su]?i\d+|b?f\d+(E\w+)?|tf32|index|none|vector|tensor|memref|complex|tuple|x[\w?]*", re.ASCII
)
_CONSTANTS = ops_that(Effect.IS_CONSTANT) | {"arith.constant"}
_SYMBOL_STYLES = {
    "Function": (FUNCTION, 0),
    "Variable": (VARIABLE, STATIC),
    "Object": (VARIABLE, STATIC),
    "Constant": (VARIABLE, STATIC | READONLY),
}
_PLAIN_STYLES = {"string": STRING, "number": NUMBER, "type": TYPE}

# Each is (row, column, length, type, modifiers), with the row counted from the line of its run.
Tokens = tuple[tuple[int, ...], ...]
Run = tuple[int, Tokens]


class _Mark(NamedTuple):
    """A token of a shape. `row` counts from the statement's first line, and `column` leaves out names."""

    row: int
    column: int
    length: int
    type: int
    modifiers: int
    # For a value, the index of its operand, or else -1; for a symbol, its path.
    subject: int | list[str] | None


def semantic_tokens(document: Document, where: Range | None = None) -> Iterator[Run]:
    """In the order of the text."""
    own = _of_statements(document, where)
    if in_comments := [token for found in providers.TOKENS.ask(document, where) for token in found]:
        merged = sorted([*in_comments, *placed(own)])
        return ((line, ((0, *rest),)) for line, *rest in pausing(merged))
    return own


def placed(runs: Iterable[Run]) -> Iterator[tuple[int, ...]]:
    """Each token with its line in place of its row."""
    return ((line + row, *rest) for line, run in runs for row, *rest in run)


def _of_statements(document: Document, where: Range | None) -> Iterator[Run]:
    # Most ops differ from an earlier one only in the letters of their names.
    known: dict[tuple[object, ...], Tokens] = {}
    for part in pausing(document.statements if where is None else document.statements_in(where), 64):
        looks = None
        if type(part) is Op and "@" not in part.shape:
            looks = (
                part.form,
                part.shape,
                part.column,
                *map(len, part.names),
                *map(_value_style, part.operands),
            )
            if run := known.get(looks):
                yield part.line, run
                continue
        owner = part.owner if isinstance(part, Tail) else part
        if not isinstance(owner, (Op, Label)) or owner.form.name == METADATA or is_past_limits(owner.form):
            continue
        before = [] if owner is part else [owner, *owner.parts[: owner.parts.index(part)]]
        marked, key = _marks_by_part(owner.form), (len(before), part.shape)
        marks = marked.get(key)
        if marks is None:
            offset, slot = sum(len(each.shape) for each in before), sum(len(each.names) for each in before)
            marks = marked[key] = [*_marks(owner, part.shape, offset, slot)]
        run = tuple(_tokens_of(part, owner, marks))
        if looks:
            known[looks] = run
        yield part.line, run


@form_query
def _marks_by_part(form: Form) -> dict[tuple[int, str], list[_Mark]]:
    """Filled as it is read, and kept from one request to the next."""
    return {}


def _tokens_of(part: Part, owner: Op | Label, marks: list[_Mark]) -> Iterator[tuple[int, ...]]:
    shift, current_row, names = part.column, 0, iter(part.names)
    for row, column, length, type_, modifiers, subject in marks:
        if row != current_row:
            current_row, shift = row, 0
        column += shift
        if isinstance(subject, int):
            length = len(next(names, "%"))
            shift += length - 1
            if subject >= 0 and isinstance(owner, Op):
                type_, modifiers = _value_style(owner.operands[subject])
        elif subject and isinstance(owner, Op) and (target := resolve_symbol(owner, subject)):
            type_, modifiers = _SYMBOL_STYLES.get(symbol_kind(target), (NAMESPACE, 0))
        yield row, column, length, type_, modifiers


def _value_style(value: Value) -> tuple[int, int]:
    if value.op is None:
        return (VARIABLE if value is UNDEFINED else PARAMETER), 0
    return VARIABLE, READONLY if value.op.form.name in _CONSTANTS else 0


def _marks(owner: Op | Label, shape: str, offset: int, slot: int) -> Iterator[_Mark]:
    """`offset` and `slot` say how much of the op's text, and how many of its names, came before `shape`."""
    form = owner.form
    operands = {use.slot: index for index, use in enumerate(form.uses)}
    defined = dict.fromkeys((argument.slot for argument in form.arguments), (PARAMETER, DECLARATION))
    for result in form.result_names:
        defined[result.slot] = (VARIABLE, DECLARATION | (READONLY if form.name in _CONSTANTS else 0))
    found = [*tokens(shape, is_shape=True)]
    row = line_start = passed = 0
    path: list[str] = []
    for index, token in enumerate(found):
        if breaks := shape.count("\n", passed, token.start):
            row, line_start = row + breaks, shape.rfind("\n", passed, token.start) + 1
        passed = token.start
        subject: int | list[str] | None = None
        style: tuple[int, int] | None
        if token.kind == "value":
            style, subject = defined.get(slot, (VARIABLE, 0)), operands.get(slot, -1)
            slot += 1
        elif token.kind == "symbol":
            path = [*(path if index and found[index - 1].text == "::" else ()), symbol_name(token.text)]
            style, subject = (VARIABLE, STATIC), path
            if isinstance(owner, Op) and form.symbol_span.start == offset + token.start and not form.opaque:
                type_, modifiers = _SYMBOL_STYLES.get(symbol_kind(owner), (NAMESPACE, 0))
                style, subject = (type_, modifiers | DECLARATION), None
        else:
            following = found[index + 1].text if index + 1 < len(found) else ""
            style = _style(owner, token, offset + token.start, following, is_alias(token, shape))
        if style:
            yield _Mark(row, token.start - line_start, len(token.text), *style, subject)


def _style(
    owner: Op | Label, token: Token, offset: int, following: str, alias: bool
) -> tuple[int, int] | None:
    form = owner.form
    if token.kind == "block":
        return LABEL, DECLARATION if isinstance(owner, Label) else 0
    if alias:
        return (
            TYPE if token.kind == "type" else MACRO,
            DECLARATION if form.name == ALIAS and not offset else 0,
        )
    if token.kind in ("word", "string") and form.name_span.start <= offset < form.name_span.end:
        return FUNCTION, DEFAULT_LIBRARY
    if token.kind == "attribute":
        return MACRO, DEFAULT_LIBRARY
    if token.kind != "word":
        return (_PLAIN_STYLES[token.kind], 0) if token.kind in _PLAIN_STYLES else None
    entry = form.entries.get(token.text)
    if following == "=" or (entry and entry.name_span.start == offset):
        return DECORATOR if form.spec and token.text in decoration_names() else PROPERTY, 0
    if _BUILTIN_TYPE.fullmatch(token.text):
        return TYPE, DEFAULT_LIBRARY
    return ENUM_MEMBER if token.text[0].isupper() else KEYWORD, 0
