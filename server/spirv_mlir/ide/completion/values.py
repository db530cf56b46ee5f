"""Offers the values in scope that fit the operand being typed, nearest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from spirv_mlir.ide.completion.offers import Offer, typed_text
from spirv_mlir.ide.cursor.context import Cursor
from spirv_mlir.ide.cursor.meanings import receiver_at, value_at
from spirv_mlir.ide.cursor.trace import Taken, Trace
from spirv_mlir.ide.names import matches
from spirv_mlir.ir.constraints import satisfies
from spirv_mlir.ir.forms import function_type
from spirv_mlir.ir.ops import Label, Value
from spirv_mlir.ir.types import UNKNOWN, PointerType, Type
from spirv_mlir.model.scopes import each_visible_value
from spirv_mlir.reference.page import type_text
from spirv_mlir.syntax.ops.declarative import derive

_POINTEES = {("spirv.Store", "value"): "ptr", ("spirv.Load", "value"): "ptr"}
_POINTEES |= {("spirv.INTEL.SubgroupBlockRead", "value"): "ptr", ("spirv.CopyMemory", "pointee"): "target"}
# Ops whose verifier, not their row, gives all operands one type.
_UNIFORM_SYNTAX = "operands attr-dict `:` type($result)"


def in_argument_list(cursor: Cursor) -> bool:
    return cursor.previous in ("(", ",") and receiver_at(cursor) is not None and not _defines(cursor)


def _defines(cursor: Cursor) -> bool:
    return isinstance(cursor.statement, Label) or cursor.in_function_header


def typed_operands(cursor: Cursor, followed: Trace) -> dict[str, list[Value | None]]:
    """The operands that stand before the cursor, under the names of their fields."""
    found: dict[str, list[Value | None]] = {}
    for taken in followed.taken:
        if taken.step.kind == "value":
            found.setdefault(taken.step.name, []).append(value_at(cursor, taken.start))
    return found


def implied_type(cursor: Cursor, followed: Trace, name: str) -> Type | None:
    """The type that a field must have, given the operands before the cursor and the function around."""
    assert cursor.spec
    function = cursor.block.region.function
    if cursor.name == "spirv.ReturnValue" and function and (signature := function_type(function.form)):
        return signature.results[0] if signature.results else None
    operands = typed_operands(cursor, followed).items()
    known = {field: first.type for field, (first, *_) in operands if first and first.type is not UNKNOWN}
    groups = [[*known, name]] if cursor.spec.syntax == _UNIFORM_SYNTAX else cursor.spec.same
    for group in groups:
        if name in group and (peers := [known[field] for field in group if field in known]):
            return peers[0]
    for target, how, source in [
        *cursor.spec.derived,
        [name, "pointee", _POINTEES.get((cursor.name, name), "")],
    ]:
        if target == name and source in known:
            return derive(how, known[source])
    return None


def _test(cursor: Cursor, followed: Trace, taken: Taken | None) -> Callable[[Type], bool]:
    if receiver := receiver_at(cursor):
        wanted = [type_ for _, type_ in receiver.parameters[cursor.frames[-1].item :][:1]]
        return lambda type_: not wanted or wanted[0] in (type_, UNKNOWN)
    if taken is None or taken.step.field is None:
        return lambda type_: True
    exact, constraint = implied_type(cursor, followed, taken.step.name), taken.step.field.constraint
    last = followed.taken[-1] if followed.taken else None
    storage = cursor.at(last.start).text.strip('"') if last and last.step.enum == "StorageClass" else ""

    def fits(type_: Type) -> bool:
        if storage and isinstance(type_, PointerType) and type_.storage != storage:
            return False
        return type_ is exact if exact else satisfies(type_, constraint)

    return fits


def _written_type(cursor: Cursor) -> Type | None:
    """The type that the rest of the statement gives the operand, if it parses."""
    op = cursor.op
    if op is None or op.form.opaque or cursor.token.kind != "value":
        return None
    offset = op.offset(cursor.token.start)
    pairs = zip(op.form.uses, op.form.operand_types)
    return next((type_ for use, type_ in pairs if use.span.start == offset), None)


def value_offers(cursor: Cursor, followed: Trace) -> Iterator[Offer]:
    """The values in scope: of the written type, then others that fit, then those of unknown type."""
    if _defines(cursor):
        return
    fits = cache(_test(cursor, followed, followed.expected("value")))
    written, typed = _written_type(cursor), typed_text(cursor)
    others: list[Value] = []
    unknown: list[Value] = []
    for value in values_in_scope(cursor):
        if value.type is UNKNOWN:
            unknown.append(value)
        elif not fits(value.type):
            continue
        elif written is not None and value.type is not written:
            others.append(value)
        elif matches(typed, value.name):
            yield _offer(value)
    yield from (_offer(value) for value in (*others, *unknown) if matches(typed, value.name))


def values_in_scope(cursor: Cursor) -> Iterator[Value]:
    start = cursor.statement.start if cursor.statement else cursor.position
    return each_visible_value(cursor.block, start)


def _offer(value: Value) -> Offer:
    label, op = value.name, value.op
    group = [each for each in op.results if each.name == label] if op and len(op.results) > 1 else ()
    if len(group) > 1:
        label += f"#{value.index - group[0].index}"
    detail = "" if value.type is UNKNOWN else type_text(value.type, 80)
    return Offer(label, "Constant" if op and op.name.endswith("onstant") else "Variable", detail)
