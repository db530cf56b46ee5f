"""The page of a decoration."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.ir.attributes import ArrayAttr, Attr, DialectAttr, EnumAttr, IntegerAttr, StringAttr
from spirv_mlir.reference.availability import availability, needs_of
from spirv_mlir.reference.cases import bit_table, case_sentence, case_table
from spirv_mlir.reference.links import case_links
from spirv_mlir.reference.page import Page
from spirv_mlir.reference.prose import sentence
from spirv_mlir.reference.targets import applies_to
from spirv_mlir.spec import khronos
from spirv_mlir.spec.decorations import attribute_name
from spirv_mlir.spec.enums import enum
from spirv_mlir.syntax.attributes.spirv import RECORDS
from spirv_mlir.text.markdown import code
from spirv_mlir.text.wording import shortened

_MOST_INSTRUCTIONS = 8
_MOST_CASES_LISTED = 10
# Spellings besides the attribute.
_SPELLINGS = {
    "DescriptorSet": "`bind(SET, BINDING)`",
    "Binding": "`bind(SET, BINDING)`",
    "BuiltIn": '`built_in("NAME")`',
    "SpecId": "`spec_id(ID)`",
    "ArrayStride": "`stride=BYTES` in an array type",
    "Offset": "`[BYTES]` after a struct's member",
}


def decoration_page(
    name: str,
    value: Attr | None = None,
    target: str = "%target",
    member: str = "",
    profile: Profile | None = None,
) -> Page:
    """Explains a decoration and its `value` or, without one, the values that it may have."""
    fact = khronos.enumerants("Decoration").get(name)
    assert fact, name
    rows = _operand_rows(value)
    paragraphs, needs = [sentence("Decoration", fact.name)], needs_of(fact)
    table: Sequence[Sequence[str]] = ()
    if isinstance(value, IntegerAttr):
        paragraphs.append(sentence("Value", fact.name).format(shortened(str(value.value))))
    for position, operand in enumerate(fact.operands):
        kind = operand.kind
        cases = [case for row in rows for item in row[position : position + 1] for case in _cases(kind, item)]
        cases = list(dict.fromkeys(cases))
        needs += [need for case in cases for need in needs_of(enum(kind).fact(case))]
        if not cases:
            table = case_table(kind) if len(khronos.enumerants(kind).all()) <= _MOST_CASES_LISTED else ()
        elif enum(kind).mask:
            table = bit_table(kind, cases)
        else:
            paragraphs += [f"`{case}`: {case_sentence(kind, case)}".removesuffix(": ") for case in cases]
    instructions = [code(_instruction(fact, target, member, row)) for row in rows]
    facts = [
        ("Applies to", applies_to(fact.name)),
        ("Also written", _SPELLINGS.get(fact.name, "") if value is None else ""),
        *availability(needs, profile),
        ("Becomes", ", ".join(instructions)),
    ]
    title = f"`{name}` decoration (`{attribute_name(name)}`, number {fact.value})"
    return Page(title, "", paragraphs, table, facts, case_links("Decoration", fact))


def _operand_rows(value: Attr | None) -> list[list[Attr]]:
    """The operands of each instruction that the value makes. A list of records makes several."""
    items = list(value.items) if isinstance(value, ArrayAttr) else [value] if value else []
    records = [item for item in items if isinstance(item, DialectAttr) and item.name in RECORDS]
    rows = [[field for key in RECORDS[item.name] if (field := item.get(key))] for item in records]
    return rows[:_MOST_INSTRUCTIONS] or [items]


def _cases(kind: str, value: Attr) -> list[str]:
    if not khronos.enumerants(kind).names:
        return []
    if isinstance(value, IntegerAttr):
        return list(enum(kind).names_of(value.value) or ())
    names = (
        value.names if isinstance(value, EnumAttr) else [value.value] if isinstance(value, StringAttr) else []
    )
    return [name for name in names if enum(kind).fact(name)]


def _instruction(fact: khronos.Fact, target: str, member: str, values: list[Attr]) -> str:
    kinds = {operand.kind for operand in fact.operands}
    suffix = "String" if kinds == {"LiteralString"} else "Id" * any(kind.startswith("Id") for kind in kinds)
    suffix += "EXT" * bool(member and suffix == "Id")
    words = [f"Op{'Member' * bool(member)}Decorate{suffix}", target, member, fact.name]
    for position, operand in enumerate(fact.operands):
        given = values[position : None if operand.quantifier == "*" else position + 1]
        words.append(shortened(" ".join(_spelled(operand.kind, value) for value in given[:20]), 120))
        words[-1] = words[-1] or f"<{operand.name or operand.kind}>"
    return " ".join(filter(None, words))


def _spelled(kind: str, value: Attr) -> str:
    if cases := [fact for case in _cases(kind, value) if (fact := enum(kind).fact(case))]:
        return "|".join(fact.name for fact in sorted(set(cases), key=lambda fact: fact.value))
    if value.weight > 1:
        return ""
    return str(value) if isinstance(value, StringAttr) else str(value).partition(" : ")[0]
