"""Renames a value, block, symbol or alias, unless the new name is malformed or taken."""

from __future__ import annotations

import re

from spirv_mlir.ide import providers
from spirv_mlir.ide.names import (
    Entity,
    Mention,
    mention_at,
    mentions_of,
    regions_in_scope,
    statements_around,
    symbol_name,
)
from spirv_mlir.ide.results import RenameError
from spirv_mlir.ir.attributes import bare_or_quoted, quoted
from spirv_mlir.ir.ops import Op
from spirv_mlir.model.document import Document
from spirv_mlir.syntax.lexer import SUFFIX_NAME
from spirv_mlir.text.positions import Position, TextEdit
from spirv_mlir.text.wording import shortened

_SUFFIX_NAME = re.compile(SUFFIX_NAME, re.ASCII)
_SYMBOL_NAME = re.compile(r'[A-Za-z_][\w$.]*|"(?:[^"\\\n\r]|\\[0-9A-Fa-f]{2}|\\["\\nt])+"', re.ASCII)
_LETTERS = "a letter or one of `_$.-`, followed by those or digits"
_MAX_DOUBTS = 3


class DoubtfulRename(RenameError):
    """The rename may break the lit test that it is in. `edits` are a guess, for the user to confirm."""

    def __init__(self, message: str, edits: list[TextEdit]) -> None:
        super().__init__(message)
        self.edits = edits


def rename(document: Document, position: Position, wanted: str) -> list[TextEdit]:
    """`wanted` may have its sigil or leave it out."""
    mention = mention_at(document, position)
    own = _renamed(document, mention, wanted) if mention else []
    provided = [edit for edits in providers.RENAMES.ask(document, position, wanted) for edit in edits]
    if mention is None and not provided:
        raise RenameError("there is no defined value, block, symbol or alias here to rename")
    return own + provided


def _renamed(document: Document, mention: Mention, wanted: str) -> list[TextEdit]:
    entity = mention.entity
    name = _well_formed(entity, wanted.strip())
    if name == entity.name:
        return []
    mentions = mentions_of(document, entity)
    taken = _taken_at(document, entity, name)
    if taken is not None:
        shown = f"@{bare_or_quoted(name)}" if entity.kind == "symbol" else name
        raise RenameError(
            f"`{shortened(shown)}` is already in use on line {taken.line + 1}; choose another name"
        )
    edits = [TextEdit(each.range, _spelling(document, each, name)) for each in mentions]
    is_in_test = entity.kind == "symbol" and document.run_lines
    return _with_directives(document, mentions, name, edits) if is_in_test else edits


def _with_directives(
    document: Document, mentions: list[Mention], name: str, edits: list[TextEdit]
) -> list[TextEdit]:
    from spirv_mlir.ide.lit_symbols import follow_rename

    followed, doubts = follow_rename(document, mentions, name, edits)
    if not doubts:
        return edits + followed
    told = [f"line {line + 1} {shortened(reason, 200)}" for line, reason in doubts[:_MAX_DOUBTS]]
    told += [f"and {len(doubts) - _MAX_DOUBTS} more"] * (len(doubts) > _MAX_DOUBTS)
    raise DoubtfulRename(f"this rename may break the test: {'; '.join(told)}", edits + followed)


def _well_formed(entity: Entity, wanted: str) -> str:
    sigil = "@" if entity.kind == "symbol" else entity.name[0]
    bare = wanted.removeprefix(sigil)
    if entity.kind == "symbol":
        if _SYMBOL_NAME.fullmatch(bare):
            return symbol_name(bare)
        rule = 'a letter or `_`, followed by those, digits, `$` or `.`; or quotes, as in `@"my name"`'
    elif entity.kind == "alias" and "." in bare:
        rule = "a name without `.`, which is kept for dialects"
    elif _SUFFIX_NAME.fullmatch(bare) and not (sigil == "#" and bare.isdigit()):
        return sigil + bare
    else:
        rule = _LETTERS if entity.kind == "alias" else f"only digits, or {_LETTERS}"
    raise RenameError(f"`{shortened(wanted)}` is not a valid {entity.kind} name; use {rule}")


def _taken_at(document: Document, entity: Entity, name: str) -> Position | None:
    """Where the new name is defined, or used so that the renamed thing would capture it."""
    region = entity.region
    if entity.kind == "alias":
        return region.piece.aliases[name][0].start if name in region.piece.aliases else None
    if entity.kind == "symbol":
        ops = region.symbols.get(name) or region.symbol_users.get(name) or ()
        return min((op.start for op in ops), default=None)
    if entity.kind == "block":
        for block in region.blocks:
            if block.label and block.name == name:
                return block.label.start
            for op in block.ops:
                if any(successor.name == name for successor in op.form.successors):
                    return op.start
        return None
    for outer in regions_in_scope(region):
        if value := outer.values.get(name) or outer.stand_ins.get(name):
            return outer.op.range(value.site).start
    for part in statements_around(document, region):
        if name in part.whole_names and part is not region.op and part.block.region.scope is region.scope:
            defines_own = isinstance(part, Op) and part.regions and part.regions[0].scope is not region.scope
            if not defines_own or any(part.names[result.slot] == name for result in part.form.result_names):
                return part.start
    return None


def _spelling(document: Document, mention: Mention, name: str) -> str:
    if mention.entity.kind != "symbol":
        return name
    # The generic form defines a symbol with a string.
    line, column = mention.range.start
    return quoted(name) if document.lines[line].startswith('"', column) else f"@{bare_or_quoted(name)}"
