"""Works out, once for each form, the words of the instruction that its table row describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.binary.encoder import decorations
from spirv_mlir.binary.encoder.decorations import Decoration
from spirv_mlir.binary.encoder.sections import first_word, text_words
from spirv_mlir.binary.encoder.types import Types
from spirv_mlir.binary.errors import Refused
from spirv_mlir.binary.words import WORD, opcode
from spirv_mlir.ir.attributes import (
    ArrayAttr,
    Attr,
    EnumAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
)
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.regular import filled
from spirv_mlir.ir.types import INDEX, NONE, PointerType
from spirv_mlir.spec import khronos
from spirv_mlir.spec.ops import instruction_fields
from spirv_mlir.spec.regular import EXTENDED, has_result, has_result_type
from spirv_mlir.text.wording import shortened


class Template(NamedTuple):
    """An instruction with blanks for ids: the result's at `result` (0 if none), the operands' at `slots`."""

    words: list[int]
    result: int
    slots: list[int]
    decorations: list[Decoration]
    # The slots that take their operand's constant value, and not its id.
    literals: list[int]


def attribute_words(types: Types, value: Attr | None, as_id: bool = False) -> Sequence[int]:
    if isinstance(value, EnumAttr):
        return (types.index(value.value) if as_id else value.value,)
    if isinstance(value, IntegerAttr):
        return (value.value & WORD,)
    if isinstance(value, TypeAttr):
        return (types.id(value.value),)
    if isinstance(value, SymbolRefAttr):
        return (types.sections.symbol(value.name),)
    if isinstance(value, StringAttr):
        return text_words(value.value)
    if isinstance(value, ArrayAttr):
        return [word for item in value.items for word in attribute_words(types, item)]
    raise Refused(f"`{shortened(str(value))}` has no binary form as an operand")


def template(types: Types, form: Form) -> Template:
    spec, sections = form.spec, types.sections
    fact = spec.instruction if spec else None
    if form.broken:
        raise Refused("this op could not be read, so it has no binary form")
    if spec is None or fact is None:
        if form.name.startswith("spirv.") and spec is None:
            raise Refused(f"`{form.name}` is not in this version's op table, so its operands are unknown")
        advice = "it cannot stand here" if spec else "lower it to SPIR-V ops first"
        raise Refused(f"`{shortened(form.name)}` has no binary form; {advice}")
    if spec.regular:
        return _regular_template(types, form, spec.instruction_set, fact)
    extended = spec.instruction_set != khronos.CORE
    words, slots, literals = [0], [0] * len(form.operand_types), []
    if extended or (fact.operands and fact.operands[0].kind == "IdResultType"):
        words += types.id(form.result_types[0] if form.result_types else NONE), 0
    result = len(words) - 1
    if extended:
        words += sections.instruction_set(spec.instruction_set), fact.value
    # An absent mask is written as 0 if something follows it.
    skipped: list[int] = []
    for field, kind in instruction_fields(spec):
        if not field.is_attribute:
            for index in form.groups.get(field.name, ()):
                slots[index] = len(words)
                literals += [len(words)] if kind == "LiteralInteger" else []
                words.append(0)
        elif field.constraint == "dictionaries":
            decorations.leave_out(sections, form.attr(field.name))
        elif field.name in form.entries:
            words += *skipped, *attribute_words(types, form.attr(field.name), kind.startswith("Id"))
            skipped = []
        elif field.enum:
            skipped.append(0)
    if fact.name == "OpGenericCastToPtrExplicit" and isinstance(pointer := form.result_types[0], PointerType):
        words.append(decorations.case_value("StorageClass", pointer.storage))
    words[0] = first_word(opcode("OpExtInst") if extended else fact.value, len(words) - 1)
    found = decorations.of_form(sections, form, strict=True, has_id=bool(result))
    return Template(words, result, slots, found, literals)


def _regular_template(types: Types, form: Form, instruction_set: str, fact: khronos.Fact) -> Template:
    sections, written = types.sections, form.get("type", TypeAttr)
    words, slots = [0], []
    if has_result_type(fact):
        words.append(
            types.id(form.result_types[0] if form.result_types else written.value if written else NONE)
        )
    result = len(words) if has_result(fact) else 0
    words += [0] * bool(result)
    if instruction_set != khronos.CORE:
        words += sections.instruction_set(instruction_set), fact.value
    for name, kind, value in filled(form):
        if isinstance(value, int):
            slots.append(len(words))
            words.append(0)
        elif name == "set" and fact.name in EXTENDED and isinstance(value, StringAttr):
            words.append(sections.instruction_set(value.value))
        elif value and kind.startswith("Id") and getattr(value, "type", None) is not INDEX:
            words.append(sections.id_of(value))
        else:
            words += attribute_words(types, value)
    words[0] = first_word(
        fact.value if instruction_set == khronos.CORE else opcode("OpExtInst"), len(words) - 1
    )
    return Template(
        words, result, slots, decorations.of_form(sections, form, strict=True, has_id=bool(result)), []
    )
