"""Turns attributes into decorations. Khronos's grammar says what operands each takes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache

from spirv_mlir.binary.encoder.sections import Sections, emit, first_word, text_words
from spirv_mlir.binary.errors import Refused
from spirv_mlir.binary.words import CACHE_CONTROLS, PARAMETER_ATTRIBUTES, WORD, number_words, opcode
from spirv_mlir.ir.attributes import (
    ArrayAttr,
    Attr,
    DialectAttr,
    DictAttr,
    EnumAttr,
    FloatAttr,
    IntegerAttr,
    KeywordAttr,
    StringAttr,
    UnitAttr,
    float_bits,
)
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.types import F32, TypeDecoration
from spirv_mlir.spec import khronos
from spirv_mlir.spec.decorations import INHERENT, decoration, decoration_names
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.regular import ADDED
from spirv_mlir.syntax.ops.regular import decoration_values
from spirv_mlir.text.wording import counted, nearest, shortened

# A decoration's number, then its operands.
Decoration = tuple[int, ...]

# These only say how the operands of the generic form are grouped.
_STRUCTURAL = frozenset({"operandSegmentSizes", "operand_segment_sizes"})


def case_value(kind: str, name: str) -> int:
    value = enum(kind).value_of(name)
    if value is None:
        close = nearest(name, enum(kind).facts.names)
        raise Refused(
            f"`{shortened(name)}` is not a {kind}" + (f"; did you mean `{close}`?" if close else "")
        )
    return value


def _operand(sections: Sections, name: str, kind: str, value: Attr | None) -> Sequence[int]:
    if kind.startswith("Id"):
        return (sections.id_of(value or UnitAttr()),)
    if kind == "LiteralString" and isinstance(value, StringAttr):
        return text_words(value.value)
    if kind == "LiteralFloat" and isinstance(value, FloatAttr):
        return number_words(float_bits(value.value, F32), F32)
    if kind not in ("LiteralString", "LiteralFloat") and isinstance(value, IntegerAttr):
        if not -(2**31) <= value.value <= WORD:
            raise Refused(f"`{name}` takes a 32-bit number, and {value.value} does not fit")
        return (value.value & WORD,)
    if isinstance(value, EnumAttr) and enum(value.kind).khronos_kind == kind:
        return (value.value,)
    if not kind.startswith("Literal") and isinstance(value, (StringAttr, KeywordAttr)):
        return (case_value(kind, value.value),)
    wanted = {"LiteralString": "a string", "LiteralFloat": "a float", "LiteralInteger": "an integer"}
    found = (
        "has no value" if value is None or isinstance(value, UnitAttr) else f"has `{shortened(str(value))}`"
    )
    raise Refused(f"`{name}` takes {wanted.get(kind, f'a case of {kind}')}, but {found}")


def _decoration(
    sections: Sections, name: str, fact: khronos.Fact, values: Sequence[Attr | None]
) -> Decoration:
    kinds = [operand.kind for operand in fact.operands]
    if fact.operands and fact.operands[-1].quantifier == "*":
        kinds += kinds[-1:] * (len(values) - len(kinds))
    if len(kinds) != len(values):
        raise Refused(f"`{name}` takes {counted(len(kinds), 'value')}, but has {len(values)}")
    return (
        fact.value,
        *(word for kind, value in zip(kinds, values) for word in _operand(sections, name, kind, value)),
    )


def _from_attribute(sections: Sections, name: str, fact: khronos.Fact, value: Attr) -> list[Decoration]:
    if fact.name in CACHE_CONTROLS:
        attribute, control = CACHE_CONTROLS[fact.name]
        items = value.items if isinstance(value, ArrayAttr) else ()
        controls = [item for item in items if isinstance(item, DialectAttr) and item.name == attribute]
        if not items or len(controls) < len(items):
            raise Refused(f"`{name}` takes a list of one or more `#{attribute}<…>`")
        return [
            _decoration(sections, name, fact, [item.get("cache_level"), item.get(control)])
            for item in controls
        ]
    if fact.name == "LinkageAttributes" and isinstance(value, DialectAttr):
        return [_decoration(sections, name, fact, [value.get("linkage_name"), value.get("linkage_type")])]
    values = () if isinstance(value, UnitAttr) else value.items if isinstance(value, ArrayAttr) else (value,)
    return [_decoration(sections, name, fact, values)]


def of_type(sections: Sections, written: TypeDecoration) -> Decoration:
    """A decoration of a struct or of one of its members."""
    fact = enum("Decoration").fact(written.name)
    if fact is None:
        raise Refused(f"`{written.name}` is not a decoration")
    return _decoration(sections, written.name, fact, decoration_values(written))


def of_form(sections: Sections, form: Form, *, strict: bool = False, has_id: bool = True) -> list[Decoration]:
    """The decorations among an op's attributes. Any other that is not the op's own is noted as left out.

    With `strict` one without a dialect's prefix is refused, as it can only be a misspelt decoration.
    """
    own = form.spec.attributes if form.spec else {}
    found: list[Decoration] = []
    for name, entry in form.entries.items():
        if name in _STRUCTURAL or name in ADDED.get(form.name, ()) or (name in own and name not in INHERENT):
            continue
        fact = decoration(name) if has_id else None
        if fact:
            found += _from_attribute(sections, name, fact, entry.value)
        elif strict and has_id and "." not in name and name != "sym_visibility":
            close = nearest(name, decoration_names())
            advice = f"did you mean `{close}`?" if close else "remove it, or give it a dialect's prefix"
            raise Refused(f"`{shortened(name)}` is not a decoration, so it has no binary form; {advice}")
        else:
            sections.left_out[name] = None
    return found


def of_signature(sections: Sections, form: Form, group: str, index: int) -> list[Decoration]:
    """The decorations of one argument or result. `group` is `arg_attrs` or `res_attrs`."""
    dictionaries = form.get(group, ArrayAttr)
    attributes = dictionaries.items[index] if dictionaries and index < len(dictionaries.items) else None
    found: list[Decoration] = []
    for name, entry in attributes.entries.items() if isinstance(attributes, DictAttr) else ():
        value = entry.value
        if isinstance(value, EnumAttr) and value.kind == "Decoration":
            found.append(of_type(sections, TypeDecoration(value.name)))
        elif name == PARAMETER_ATTRIBUTES:
            found += (
                of_type(sections, TypeDecoration("FuncParamAttr", str(item))) for item in value.children
            )
        elif fact := decoration(name):
            found += _from_attribute(sections, name, fact, value)
        else:
            sections.left_out[name] = None
    return found


def leave_out(sections: Sections, dictionaries: Attr | None) -> None:
    """Notes every attribute in a list of dictionaries, such as a call's `arg_attrs`."""
    for attributes in dictionaries.children if dictionaries else ():
        if isinstance(attributes, DictAttr):
            sections.left_out.update(dict.fromkeys(attributes.entries))


@lru_cache(maxsize=256)
def _first_word(words: Decoration, of_member: bool) -> int:
    fact = khronos.enumerants("Decoration").by_value(words[0])
    kinds = {
        operand.kind[:2] if operand.kind.startswith("Id") else operand.kind
        for operand in (fact.operands if fact else ())
    }
    suffix = "String" if kinds == {"LiteralString"} else "Id" + "EXT" * of_member if "Id" in kinds else ""
    name = f"Op{'Member' if of_member else ''}Decorate{suffix}"
    return first_word(opcode(name), 1 + of_member + len(words))


def decorate(
    sections: Sections, target: int, decorations: Iterable[Decoration], member: int | None = None
) -> None:
    for words in decorations:
        if member is None:
            sections.decorations += _first_word(words, False), target
        else:
            sections.decorations += _first_word(words, True), target, member
        sections.decorations += words


def decorate_as_told(sections: Sections, form: Form, target: int) -> None:
    """Encodes a `spirv.OpDecorate`. A group that decorates nothing has the target 0."""
    found = of_form(sections, form, strict=True)
    if "by_group" not in form.entries:
        decorate(sections, target, found)
        return
    decorate(sections, group := sections.new_id(), found)
    emit(sections.decorations, "OpDecorationGroup", group)
    if target:
        emit(sections.decorations, "OpGroupDecorate", group, target)
