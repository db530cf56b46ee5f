"""Keeps an edit inside an alias from reaching the other ops that use the alias."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import count

from spirv_mlir.ir.ops import ALIAS, Op, Piece
from spirv_mlir.text.diagnostics import Edit
from spirv_mlir.text.statement import Span, Statement


def confine_to_owners(
    edits: Iterable[Edit], owners: Collection[Op], piece: Piece, new_aliases: set[str] | None = None
) -> list[Edit]:
    """Rewrites edits so that only `owners` see them: a shared alias is copied, and the copy edited.

    No copy takes a name in `new_aliases`, and each adds its own.
    """
    pending: dict[Statement | None, list[Edit]] = {}
    for edit in edits:
        pending.setdefault(edit.span.anchor, []).append(edit)
    aliases = [op for op in piece.root.body if op.name == ALIAS]
    users: dict[str | None, list[tuple[Op, Span]]] = {}
    for op in piece.root.walk():
        for name, span in dict.fromkeys(op.form.alias_uses):
            users.setdefault(name, []).append((op, op.at(span)))

    # An alias stands above the aliases that use it, so one pass upward settles whom each reaches.
    ours, shared = set(owners), set()
    for alias in reversed(aliases):
        direct = [user for user, _ in users.get(alias.form.symbol, ())]
        if any(user in ours for user in direct):
            ours.add(alias)
        if any(user in shared or (user.name != ALIAS and user not in ours) for user in direct):
            shared.add(alias)

    taken, copies = set() if new_aliases is None else new_aliases, []
    for alias in aliases:
        if alias in shared and alias in pending:
            old = alias.form.symbol or ""
            names = (f"{old}_{number}" for number in count(1))
            new = next(name for name in names if name not in taken and name not in piece.aliases)
            taken.add(new)
            renamed = Edit(Span(0, len(old), alias), new)
            text = _edited(alias, [renamed, *pending.pop(alias)])
            copies.append(Edit(Span(0, 0, alias), text + "\n" + " " * alias.column))
            for user, span in users[old]:
                if user in ours:
                    pending.setdefault(user, []).append(Edit(span, new))
    return copies + _outermost([edit for group in pending.values() for edit in group])


def _outermost(edits: list[Edit]) -> list[Edit]:
    """Drops each edit that lies within another."""

    def covers(outer: Span, inner: Span) -> bool:
        return outer.anchor is inner.anchor and outer.start < inner.start and inner.end < outer.end

    return [edit for edit in edits if not any(covers(other.span, edit.span) for other in edits)]


def _edited(alias: Op, edits: list[Edit]) -> str:
    parts, done = [], 0
    for span, text in sorted(_outermost(edits), key=lambda edit: edit.span[:2]):
        parts += [alias.source(Span(done, span.start)), text]
        done = span.end
    whole = "".join([*parts, alias.source(Span(done, len(alias.shape)))])
    # Comments are blank in a statement's source.
    return "\n".join(line.rstrip() for line in whole.split("\n") if line.strip())
