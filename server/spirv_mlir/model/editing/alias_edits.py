"""An edit to an alias, which is what tuning a kernel is, rebuilds only the alias's users."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spirv_mlir.ir.ops import ALIAS, Op, Part
from spirv_mlir.model.editing.damage import Run, find_run
from spirv_mlir.model.runner import Runner
from spirv_mlir.model.tree import Tree
from spirv_mlir.syntax.parser import alias_name, is_alias

# With more, building the piece anew is as quick.
_MAX_USERS = 64


def defines_alias(statement: Part) -> bool:
    return is_alias(statement.shape)


def mend_aliases(tree: Tree, run: Run, old: list[Part], runner: Runner | None) -> bool:
    """Rebuilds a run at the top of a piece, and its aliases' users. Returns False if it changed nothing."""
    statements = tree.statements
    new = statements[run.start : run.end]
    if any(each.brace and (each.brace.unclosed or defines_alias(each)) for each in (*old, *new)):
        return False
    names = {alias_name(each.shape) for each in (*old, *new) if defines_alias(each)}
    if len(names) > _MAX_USERS:
        return False
    users = _users(statements, [*names], range(run.start, run.end))
    if len(users) > _MAX_USERS:
        return False
    outermost = [*_outermost(new), *(statements[n] for n in users if statements[n].block is tree.root_block)]
    first: dict[str, Op | None] = dict.fromkeys(names)
    for op in sorted(outermost, key=lambda each: each.start, reverse=True):
        if isinstance(op, Op) and not op.brace and defines_alias(op) and alias_name(op.shape) in names:
            first[alias_name(op.shape)] = op
    tree.forms.move_aliases(first)
    tree.replace(runner, run, [], old, new)
    built: set[Part] = set()
    for index in users:
        if statements[index] not in built:
            around = find_run(statements, tree.root_block, index, index + 1, [statements[index]])
            built.update(tree.rebuild(around, statements[around.start : around.end], runner))
    return True


def _outermost(statements: list[Part]) -> Iterator[Part]:
    depth = 0
    for statement in statements:
        if not depth:
            yield statement
        if (brace := statement.brace) and not brace.stray:
            depth += brace.opens - brace.closes


def _users(statements: list[Part], names: list[str], new: range) -> list[int]:
    """The other statements that may mention some aliases, directly or through others. Their text tells."""
    found: set[int] = set()
    # A location may be used above its definition, and any name may be defined twice.
    pending = [(name, 0) for name in names]
    for name, start in pending:
        mention = re.compile(re.escape(name) + r"(?![\w$])", re.ASCII).search
        for index in [n for n in range(start, len(statements)) if name in statements[n].shape]:
            user = statements[index]
            if index not in found and index not in new and mention(user.shape):
                found.add(index)
                if isinstance(user, Op) and user.form.name == ALIAS and user.form.symbol:
                    pending.append((user.form.symbol, index + 1))
        if len(found) > _MAX_USERS:
            break
    return sorted(found)
