"""Reads ops and types in the regular spelling, which `spec/regular.py` describes."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import (
    ArrayAttr,
    Attr,
    IntegerAttr,
    KeywordAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    type_of,
)
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.regular import filled
from spirv_mlir.spec import khronos
from spirv_mlir.spec.regular import Part, parts
from spirv_mlir.syntax.ops.draft import Draft, builder
from spirv_mlir.syntax.peg import Item, action, rule
from spirv_mlir.syntax.reading import Fault, Reading, enum_name, enum_value, misspelt, natural
from spirv_mlir.text.diagnostics import Edit, Fix
from spirv_mlir.text.statement import QUOTED_PERCENT, Span
from spirv_mlir.text.wording import counted, shortened

# Other types mention these, or are spelt out with them.
_NO_TYPES = ("OpTypeForwardPointer", "OpTypeStructContinuedINTEL")


@builder("regular_op")
def _unquoted(draft: Draft) -> None:
    name, span = draft.form.name, draft.form.name_span
    fix = Fix("Quote the name", [Edit(span, f'"{name}"')], safe=True)
    raise Fault(span, f"`{name}` has only the generic form; put its name in quotes", fixes=[fix])


def finish_op(form: Form) -> None:
    """Reads the enums, which are written as strings, and says which operands have which name."""
    assert form.spec
    for name, entry in form.entries.items():
        field = form.spec.attributes.get(name)
        if field and field.enum and isinstance(entry.value, StringAttr):
            word = Item("string", str(entry.value), entry.value_span)
            form.entries[name] = entry._replace(value=enum_value(field.enum, [word], entry.value_span))
    for name, _, index in filled(form):
        if isinstance(index, int) and index < len(form.operand_types):
            form.groups[name] = range(form.groups.get(name, [index])[0], index + 1)


def _type_operand(part: Part, item: Item) -> t.Type | Attr | int:
    value = item.value
    if part.is_enum and item.rule == "bare_id":
        return KeywordAttr(enum_name(part.kind, item))
    if part.kind == "LiteralInteger" and item.rule == "plain_number" and natural(item) < 2**32:
        return natural(item)
    if part.kind == "LiteralString" and isinstance(value, StringAttr):
        return value
    if part.is_id and isinstance(value, TypeAttr):
        return value.value
    if part.is_id and isinstance(value, Attr) and (isinstance(value, SymbolRefAttr) or type_of(value)):
        return value
    wanted = {"LiteralInteger": "a 32-bit number without a type", "LiteralString": "a string"}.get(part.kind)
    if part.is_id:
        wanted = f"a type, a symbol, or a constant such as `{IntegerAttr(1, t.I32)}`"
    message = f"`{part.name}` must be {wanted or f'a case of `{part.kind}`'}, not `{shortened(str(value))}`"
    raise Fault(item.span, message, "invalid-type")


@action("regular_type")
def _regular_type(reading: Reading, items: list[Item], span: Span) -> t.Type:
    name, *rest = items
    fact = khronos.instructions().get(name.value.removeprefix("!spirv."))
    if fact is None or fact.name in _NO_TYPES:
        known = (f"!spirv.{each}" for each in khronos.instructions().names if each.startswith("OpType"))
        raise misspelt(name.span, name.value, "a SPIR-V type", known, "invalid-type")
    written, wanted = [item for item in rest if item.rule != "type_decoration"], list(parts(fact))
    least = sum(not part.quantifier for part in wanted)
    if wanted and wanted[-1].quantifier == "*":
        wanted += wanted[-1:] * (len(written) - len(wanted))
    if not least <= len(written) <= len(wanted):
        names = ", ".join(f"`{part.name}`" for part in parts(fact))
        takes = f"{counted(least, 'operand')}{' or more' * (len(wanted) > least)}{names and f' ({names})'}"
        raise Fault(span, f"`{name.value}` takes {takes}, but has {len(written)}", "invalid-type")
    decorations = tuple(item.value for item in rest if item.rule == "type_decoration")
    return t.KhronosType(fact.name, tuple(map(_type_operand, wanted, written)), decorations)


def decoration_values(written: t.TypeDecoration) -> Sequence[Attr]:
    """The operands of a decoration in a type, which keeps any but a number as text."""
    if not isinstance(written.value, str):
        return [] if written.value is None else [IntegerAttr(written.value, t.I32)]
    try:
        (item,), _ = Reading(written.value.replace("%", QUOTED_PERCENT), lambda name: None).read(
            rule("attribute"), 0
        )
    except Fault:
        return [StringAttr(written.value)]
    value: Attr = item.value
    return value.items if isinstance(value, ArrayAttr) else [value]
