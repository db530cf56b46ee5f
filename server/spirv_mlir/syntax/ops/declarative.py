"""Parses the ops whose table row has a format: it is compiled to an expression of the grammar's rules."""

from __future__ import annotations

from functools import cache
from typing import Any

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import Entry, EnumAttr
from spirv_mlir.spec.formats import Directive, directives
from spirv_mlir.spec.ops import Field, OpSpec
from spirv_mlir.syntax import peg
from spirv_mlir.syntax.attributes import numbers
from spirv_mlir.syntax.ops.draft import Draft, retyped, sugar
from spirv_mlir.syntax.peg import Item, Rule, rule
from spirv_mlir.syntax.reading import Fault, Reading, enum_value
from spirv_mlir.syntax.types import keep_items
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import counted

# Constraints that only one type meets, which a format therefore need not spell.
_ONLY_TYPE = {"bool": t.I1, "i32": t.I32, "f32": t.F32, "i16": t.I16}


@cache
def expression(spec: OpSpec) -> Any:
    return peg.sequence([_compile(spec, directive) for directive in directives(spec.syntax)])


def _arity(spec: OpSpec, name: str) -> str:
    return next((field.arity for field in (*spec.operands, *spec.results) if field.name == name), "*")


def _compile(spec: OpSpec, directive: Directive, required: bool = False) -> Any:
    kind, name, children = directive
    if kind == "literal":
        return peg.Word(name)
    if kind == "attr-dict":
        return peg.optional(rule("attr_dict"))
    if kind == "optional":
        return peg.committed([_compile(spec, child, required=True) for child in children])
    if kind == "functional-type":
        return Rule("signature", rule("type"), lambda _, items, __: (items[0], children))
    if kind == "custom":
        return peg.optional(rule("image_operands"))
    if kind == "type":
        return Rule(f"type {name}", rule("types" if _arity(spec, name) == "*" else "type"), keep_items)
    if name in spec.attributes:
        return _attribute(spec.attributes[name])
    arity = _arity(spec, name)
    uses = Rule(f"use {name or 'operands'}", rule("uses" if arity == "*" else "use"), keep_items)
    return peg.optional(uses) if arity and not required else uses


def _attribute(field: Field) -> Any:
    def build(reading: Reading, items: list[Item], span: Span) -> Entry:
        kind, value, _ = items[0]
        if kind == "number":
            value = numbers.scalar(value, t.I32, span)
        elif kind == "enum_body":
            value = enum_value(field.enum or "", value, span)
        elif field.enum and not (isinstance(value, EnumAttr) and value.kind == field.enum):
            raise Fault(span, f"expected a `{field.enum}` in angle brackets here", "invalid-attribute")
        return sugar(field.name, value, span)

    if field.enum:
        body = peg.either(rule("enum_body"), rule("spirv_attribute"), rule("dialect_attribute"))
    else:
        body = rule(
            {"i32": "number", "alignment": "number", "symbol": "symbol_reference"}.get(
                field.constraint, "attribute"
            )
        )
    return Rule("attribute", body, build)


def share_out(fields: tuple[Field, ...], count: int) -> list[int] | None:
    """How many of `count` operands or results each field takes, if at most one is of variable length."""
    spare = count - sum(not field.arity for field in fields)
    variable = [field for field in fields if field.arity]
    if spare < 0 or (spare and (not variable or (variable[0].arity == "?" and spare > len(variable)))):
        return None
    sizes = []
    for field in fields:
        sizes.append(1 if not field.arity else spare if field.arity == "*" else min(spare, 1))
        spare -= sizes[-1] if field.arity else 0
    return sizes


def _spread(
    draft: Draft, fields: tuple[Field, ...], items: list[Item], into: dict[str, list[Item]], noun: str
) -> None:
    sizes = share_out(fields, len(items))
    if sizes is None:
        least = sum(not field.arity for field in fields)
        optional = sum(field.arity == "?" for field in fields)
        wanted = f"{least} to {least + optional} {noun}s" if optional else counted(least, noun)
        if any(field.arity == "*" for field in fields):
            wanted = f"at least {counted(least, noun)}"
        names = ", ".join(f"`{field.name}`" for field in fields)
        span = items[0].span.to(items[-1].span) if items else draft.form.name_span
        message = f"`{draft.form.name}` takes {wanted} ({names}), but has {len(items)}"
        raise Fault(span, message, "operand-count")
    start = 0
    for field, size in zip(fields, sizes):
        into[field.name] = items[start : start + size]
        start += size


def derive(how: str, type_: t.Type) -> t.Type | None:
    """Follows a row's `derived` rule; None if the type is not of the kind that the rule starts from."""
    if how == "pointee":
        return type_.pointee if isinstance(type_, t.PointerType) else None
    if how == "bool_like":
        return t.VectorType((type_.count,), t.I1) if isinstance(type_, t.VectorType) else t.I1
    if how.startswith("image"):
        if not isinstance(type_, t.SampledImageType):
            return None
        return type_.image if how == "image" else type_.image.element
    return t.scalar_of(type_)


def _infer(draft: Draft, spec: OpSpec, types: dict[str, list[Item]]) -> None:
    for _ in range(2):
        for group in spec.same:
            if known := next((types[name] for name in group if types.get(name)), None):
                for name in group:
                    types.setdefault(name, known[:1])
        for target, how, source in spec.derived:
            if target not in types and types.get(source):
                written = types[source][0]
                if (derived := derive(how, written.value)) is None:
                    wanted = "a pointer" if how == "pointee" else "a sampled image"
                    raise Fault(
                        written.span, f"`{source}` must be {wanted}, not `{written.value}`", "invalid-type"
                    )
                types[target] = [retyped(written, derived)]
    for field in (*spec.operands, *spec.results):
        if field.name not in types and field.constraint in _ONLY_TYPE and not field.arity:
            types[field.name] = [Item("type", _ONLY_TYPE[field.constraint], draft.form.name_span)]
        elif field.name not in types and "result" in types and not field.arity:
            # A few ops spell one type for everything, though their rows do not demand it.
            types[field.name] = types["result"]


def build(draft: Draft) -> None:
    spec = draft.form.spec
    assert spec
    uses: dict[str, list[Item]] = {}
    types: dict[str, list[Item]] = {}
    for name, value, _ in draft.items:
        if name == "signature":
            types.update(zip((side.name for side in value[1]), draft.signature(value[0])))
        elif " " in name:
            kind, group = name.split()
            (uses if kind == "use" else types)[group] = value
    names = {field.name for field in (*spec.operands, *spec.results)}
    if "operands" not in names and ("operands" in uses or not uses):
        _spread(draft, spec.operands, uses.pop("operands", []), uses, "operand")
    for group, fields in (("operands", spec.operands), ("results", spec.results)):
        if group in types and group not in names:
            noun = "operand type" if group == "operands" else "result"
            _spread(draft, fields, types.pop(group), types, noun)
    _infer(draft, spec, types)
    for field in spec.operands:
        present = uses.get(field.name, [])
        implied = field.arity and not present and any(field.name in group for group in spec.same)
        draft.operands(field.name, present, [] if implied else types.get(field.name, []))
    draft.results([item for field in spec.results for item in types.get(field.name, [])])
