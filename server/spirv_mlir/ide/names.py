"""Finds the value, block, symbol or alias that a name in the text stands for, and its other mentions."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from spirv_mlir.ide import providers
from spirv_mlir.ide.results import Occurrence
from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.ir.ops import ALIAS, METADATA, MODULES, UNDEFINED, Block, Label, Op, Region, Value
from spirv_mlir.model.document import Document
from spirv_mlir.model.scopes import origin
from spirv_mlir.syntax.lexer import Token, is_alias, is_past_limits, tokens
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.statement import QUOTED_PERCENT, Span

_ESCAPE = re.compile(rb'\\([0-9A-Fa-f]{2}|["\\nt])')
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


class Entity(NamedTuple):
    """A named thing. `name` has its sigil, but for a symbol. `region` is where that name must be unique."""

    kind: str  # "value", "block", "symbol" or "alias"
    name: str
    region: Region
    definition: Range


class Mention(NamedTuple):
    entity: Entity
    range: Range

    @property
    def defines(self) -> bool:
        return self.range == self.entity.definition


def mention_at(document: Document, position: Position) -> Mention | None:
    statement = document.statement_at(position)
    if statement is None:
        return None
    # The later name wins where two touch.
    found = [*_mentions_in(document, statement, near=position)]
    return found[-1] if found else None


def mentions_of(document: Document, entity: Entity) -> list[Mention]:
    """Every place that names the entity, its definition included, in order."""
    found = [
        mention
        for statement in _candidates(document, entity)
        for mention in _mentions_in(document, statement, name=entity.name)
        if mention.entity == entity
    ]
    return sorted(found, key=lambda mention: mention.range)


def definitions(document: Document, position: Position) -> list[Range]:
    if places := next(filter(None, providers.DEFINITIONS.ask(document, position)), None):
        return places
    provided = next(filter(None, providers.OCCURRENCES.ask(document, position)), [])
    if defining := [each.range for each in provided if each.defines]:
        return defining
    found = mention_at(document, position)
    return [found.entity.definition] if found else []


def occurrences(document: Document, position: Position) -> list[Occurrence]:
    """Every place that names what the position does, in order."""
    if provided := next(filter(None, providers.OCCURRENCES.ask(document, position)), None):
        return provided
    found = mention_at(document, position)
    return (
        [Occurrence(each.range, each.defines) for each in mentions_of(document, found.entity)]
        if found
        else []
    )


def statements_around(document: Document, region: Region) -> Iterator[Op | Label]:
    """The op that has the region, and all that is in its regions."""
    # Not by the op's extent: the root has no text, and a closing brace may be missing.
    separator, opener = region.piece.separator, region.op if region.outer else None
    statements = document.section_at(separator.start if separator else Position(0, 0)).statements
    start = bisect_left(statements, opener.start, key=lambda part: part.start) if opener else 0
    for index in range(start, len(statements)):
        part = statements[index]
        if isinstance(part, (Op, Label)):
            if part.block.region.depth < region.depth and part is not opener:
                return
            yield part


def _candidates(document: Document, entity: Entity) -> Iterable[Op | Label]:
    name, region = entity.name, entity.region
    if entity.kind == "value":
        parts = statements_around(document, region)
        return [part for part in parts if name in part.names or (part.parts and name in part.whole_names)]
    if entity.kind != "block":
        region = region.piece.root.regions[0]
    # An escape may spell a symbol in other letters.
    escape = "\\" if entity.kind == "symbol" else name
    written = name.replace("%", QUOTED_PERCENT)
    parts = statements_around(document, region)
    return [part for part in parts if written in (shape := part.whole_shape) or escape in shape]


def _mentions_in(
    document: Document, statement: Op | Label, near: Position | None = None, name: str | None = None
) -> Iterator[Mention]:
    """The names in a statement that are defined: those that touch a position, or those spelled `name`."""
    if statement.form.name == METADATA or is_past_limits(statement.form):
        return
    shape, values, slot = statement.whole_shape, values_by_slot(statement), -1
    path: list[str] = []
    previous = ""
    for token, line, column in _placed_tokens(statement):
        kind, spelling = token.kind, token.text
        slot += kind == "value"
        if kind == "symbol" or (kind == "string" and _defines_symbol(statement, token)):
            kind, spelling = "symbol", symbol_name(token.text)
            path = [*path, spelling] if previous == "::" else [spelling]
        previous = token.text
        if name is not None and spelling != name:
            continue
        where = Range(Position(line, column), Position(line, column + len(token.text)))
        if near is not None and where.start > near:
            break
        if near is not None and where.end < near:
            continue
        entity = None
        if kind == "value":
            entity = _value_entity(values.get(slot, UNDEFINED))
        elif kind == "block":
            entity = _block_entity(statement, spelling)
        elif kind == "symbol":
            entity = _symbol_entity(document, statement, token, path)
        elif is_alias(token, shape):
            entity = _alias_entity(statement, spelling)
        if entity:
            yield Mention(entity, where)


def _placed_tokens(statement: Op | Label) -> Iterator[tuple[Token, int, int]]:
    """Each token with its line and column. A value's text is its name, and offsets run on through parts."""
    base = 0
    for part in (statement, *statement.parts):
        shape, names = part.shape, iter(part.names)
        line, shift, passed = part.line, part.column, 0
        for kind, text, start, end in tokens(shape, is_shape=True):
            if breaks := shape.count("\n", passed, start):
                line, shift = line + breaks, -shape.rfind("\n", passed, start) - 1
            passed, column = start, start + shift
            if kind == "value":
                text = next(names, "%")
                shift += len(text) - 1
            yield Token(kind, text, base + start, base + end), line, column
        base += len(shape)


def matches(typed: str, name: str) -> bool:
    """Whether a name has the typed letters in order, in either case, which is how editors narrow a list."""
    letters = iter(name.lower())
    return all(letter in letters for letter in typed.lower())


def symbol_name(written: str) -> str:
    """The name that `@name`, `@"name"` or `"name"` spells."""
    text = written.removeprefix("@")
    if not text.startswith('"'):
        return text
    text = text[1:].removesuffix('"').replace(QUOTED_PERCENT, "%")
    data = _ESCAPE.sub(
        lambda match: _ESCAPED.get(match[1]) or bytes([int(match[1], 16)]), text.encode("utf-8", "replace")
    )
    return data.decode("utf-8", "surrogateescape")


def values_by_slot(statement: Op | Label) -> dict[int, Value]:
    """The value that each of a statement's `%names` defines or uses."""
    form = statement.form
    block = statement.block if isinstance(statement, Label) else _entry_block(statement)
    values: dict[int, Value] = {}
    if block and not form.opaque:
        values.update((argument.slot, value) for argument, value in zip(form.arguments, block.arguments))
    if isinstance(statement, Op):
        firsts = accumulate((result.size for result in form.result_names), initial=0)
        results, names = statement.results, statement.whole_names
        values.update(
            (name.slot, results[i]) for name, i in zip(form.result_names, firsts) if i < len(results)
        )
        # A guest's head may define a name for its regions.
        stand_ins = statement.regions[0].stand_ins if statement.regions else {}
        for use, operand in zip(form.uses, statement.operands):
            values[use.slot] = stand_ins.get(names[use.slot], operand)
    return values


def regions_in_scope(region: Region) -> Iterator[Region]:
    """A region and those around it whose values it can use."""
    current: Region | None = region
    while current is not None and current.scope is region.scope:
        yield current
        current = current.outer


def _entry_block(op: Op) -> Block | None:
    return op.regions[0].blocks[0] if op.regions and op.regions[0].blocks else None


def _value_entity(value: Value) -> Entity | None:
    if value is UNDEFINED:
        return None
    value = origin(value)
    site, region = value.site, value.block.region
    if value.block is region.threshold:
        # Each region of a guest has its own stand-in for a name in the head, but they are one name.
        region = region.op.regions[0]
    return Entity("value", value.name, region, region.op.range(site))


def _block_entity(statement: Op | Label, name: str) -> Entity | None:
    region = statement.block.region
    block = statement.block if isinstance(statement, Label) else region.labels.get(name)
    if block is None or block.label is None or block.name != name:
        return None
    return Entity("block", name, region, block.label.range(Span(0, len(name))))


def _alias_entity(statement: Op | Label, name: str) -> Entity | None:
    piece = statement.block.region.piece
    if name not in piece.aliases:
        return None
    return Entity("alias", name, piece.root.regions[0], piece.aliases[name][0].range(Span(0, len(name))))


def _defines_symbol(statement: Op | Label, token: Token) -> bool:
    form = statement.form
    span = form.symbol_span
    is_here = span.anchor is None and span.start <= token.start < span.end
    return is_here and form.name != ALIAS and form.symbol == symbol_name(token.text)


def _symbol_entity(document: Document, statement: Op | Label, token: Token, path: list[str]) -> Entity | None:
    if not isinstance(statement, Op):
        return None
    if _defines_symbol(statement, token) and not statement.form.opaque:
        target: Op | None = statement
    else:
        target = resolve_symbol(statement, path)
    if target is None and statement.name == ALIAS:
        # An alias stands outside every module, so look from its users, also through other aliases.
        aliases = {statement.form.symbol}
        for user in statements_around(document, statement.block.region):
            if isinstance(user, Op) and any(name in aliases for name, _ in user.form.alias_uses):
                if user.name == ALIAS:
                    aliases.add(user.form.symbol)
                elif target := resolve_symbol(user, path):
                    break
    if target is None:
        return None
    return Entity("symbol", path[-1], target.block.region.table, target.range(target.form.symbol_span))


def resolve_symbol(op: Op, path: list[str]) -> Op | None:
    """A guest's own rule for symbols is unknown, so for one the tables further out count too."""
    reference = SymbolRefAttr(path[0], tuple(path[1:]))
    found = op.lookup(reference)
    if found is None and op.form.opaque:
        found = next(filter(None, (outer.lookup(reference) for outer in op.ancestors())), None)
    # A module's own attributes may name what is inside it.
    if found is None and op.name in MODULES and op.body:
        found = op.body[0].lookup(reference)
    return found
