"""Turns a binary's decorations into the dialect's attributes."""

from __future__ import annotations

from spirv_mlir.binary.decoder.flow import PlainOp, SsaValue, plain_op
from spirv_mlir.binary.decoder.index import Index
from spirv_mlir.binary.reader import Instruction, Operands
from spirv_mlir.binary.words import CACHE_CONTROLS, PARAMETER_ATTRIBUTE, PARAMETER_ATTRIBUTES
from spirv_mlir.ir.attributes import (
    ArrayAttr,
    Attr,
    DialectAttr,
    Entry,
    EnumAttr,
    FloatAttr,
    IntegerAttr,
    KeywordAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    UnitAttr,
    signed,
)
from spirv_mlir.ir.constraints import aliasing_choices
from spirv_mlir.ir.types import F32, I32, PointerType, Type, TypeDecoration
from spirv_mlir.spec import khronos
from spirv_mlir.spec.decorations import INHERENT, PLACES, attribute_name
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.regular import DECORATE

# A program means the same without these, so they are left out, with a comment, where they have no place.
_HINTS = ("RelaxedPrecision", "Alignment", "MaxByteOffset", "NonWritable", "NonReadable")


def word_attribute(word: int) -> IntegerAttr:
    return IntegerAttr(signed(word, I32), I32)


def enum_attribute(kind: str, value: int, user: Instruction) -> EnumAttr:
    names = enum(kind).names_of(value)
    # Ids after an unknown case could not be told from literals, so could not be renumbered.
    if names is None and user.may_be_newer and not user.name.endswith(("Id", "IdEXT")):
        newer = enum(kind).facts.get(f"{khronos.NEWER}{value}")
        names = (newer.name,) if newer else None
    if names is None:
        raise user.error(f"has {value} as its {kind}, which is not one that this version knows")
    return EnumAttr(kind, names, value, enum(kind).mnemonic)


def _read(index: Index, instruction: Instruction) -> tuple[str, list[Attr]]:
    """A decoration's name and operands."""
    operands = Operands(instruction)
    name = enum_attribute("Decoration", operands.word(), instruction).name
    fact = enum("Decoration").fact(name)
    values: list[Attr] = []
    for kind, quantifier, _ in fact.operands if fact else ():
        if kind.startswith("Id"):
            ids = operands.rest() if quantifier else operands.take(1)
            values += (index.id_attribute(word, instruction) for word in ids)
        elif kind == "LiteralString":
            values.append(StringAttr(operands.string()))
        elif kind == "LiteralFloat":
            values.append(FloatAttr(operands.word(), F32))
        elif kind == "LiteralInteger":
            values += map(word_attribute, operands.rest() if quantifier else operands.take(1))
        else:
            case = enum_attribute(kind, operands.word(), instruction)
            values.append(case if case.mnemonic and kind != "BuiltIn" else StringAttr(case.name))
    operands.finish()
    return name, values


def _case_name(value: Attr) -> str:
    return value.name if isinstance(value, EnumAttr) else str(value).strip('"')


def _attribute(instruction: Instruction, name: str, values: list[Attr]) -> Attr:
    if name in CACHE_CONTROLS:
        attribute, control = CACHE_CONTROLS[name]
        level, case = KeywordAttr(str(instruction.words[1])), KeywordAttr(_case_name(values[1]))
        return ArrayAttr([DialectAttr(attribute, [Entry("cache_level", level), Entry(control, case)])])
    if name == "LinkageAttributes":
        kind = KeywordAttr(f"<{_case_name(values[1])}>")
        return DialectAttr(
            "spirv.linkage_attributes", [Entry("linkage_name", values[0]), Entry("linkage_type", kind)]
        )
    return UnitAttr() if not values else values[0] if len(values) == 1 else ArrayAttr(values)


def _needs_group(index: Index, instruction: Instruction, name: str) -> bool:
    """spirv-val does not ask whether a group's decoration suits its targets, so one for variables may not."""
    return instruction.offset in index.grouped and PLACES.get(name, "").startswith("a variable")


def attach(index: Index, item: PlainOp, target: int) -> list[PlainOp]:
    """Puts an id's decorations on its op. Returns the ops for those that it has no room for."""
    form, left = item.form, []
    for instruction in index.decorations.pop((target, None), ()):
        name, values = _read(index, instruction)
        key, value = attribute_name(name), _attribute(instruction, name, values)
        earlier = form.attr(key)
        if _needs_group(index, instruction, name) and "Variable" not in form.name:
            left.append(instruction)
        elif name in CACHE_CONTROLS and earlier:
            index.spend(instruction.offset, len(earlier.children))
            form.entries[key] = Entry(key, ArrayAttr([*earlier.children, *value.children]))
        elif earlier is None and (key in INHERENT or not form.spec or key not in form.spec.attributes):
            form.entries[key] = Entry(key, value)
        elif earlier != value or (form.spec and key in form.spec.attributes and key not in INHERENT):
            left.append(instruction)
    if form.name in ("spirv.Variable", "spirv.GlobalVariable"):
        _state_aliasing(item)
    index.decorations[target, None] = left
    if not left or not (item.results or "sym_name" in form.entries):
        return []
    symbol = form.get("sym_name", StringAttr)
    return detached(index, target, SymbolRefAttr(symbol.value) if symbol else item.results[0])


def _state_aliasing(variable: PlainOp) -> None:
    """MLIR wants it said that a pointer may alias, which SPIR-V now takes for granted."""
    form = variable.form
    written = form.get("type", TypeAttr)
    pointer = written.value if written else form.result_types[0]
    if "AliasedPointer" in aliasing_choices(pointer, True) and "restrict_pointer" not in form.entries:
        form.entries["aliased_pointer"] = Entry("aliased_pointer", UnitAttr())


def detached(
    index: Index, target: int, holder: SsaValue | Attr | None, parameter: int | None = None
) -> list[PlainOp]:
    """A `spirv.OpDecorate` for each decoration that an id still has. A group has no `holder`."""
    found = []
    for instruction in index.decorations.pop((target, None), ()):
        name, values = _read(index, instruction)
        attributes = {attribute_name(name): _attribute(instruction, name, values)}
        if isinstance(holder, Attr):
            attributes["target"] = holder
        if parameter is not None:
            attributes["parameter"] = word_attribute(parameter)
        if instruction.offset in index.grouped:
            attributes["by_group"] = UnitAttr()
        operands = {"target": [holder]} if isinstance(holder, SsaValue) else None
        found.append(plain_op(instruction.offset, DECORATE, (), operands, attributes))
    return found


def of_type(index: Index, target: int, member: int | None = None) -> list[TypeDecoration]:
    found = []
    for instruction in index.decorations.pop((target, member), ()):
        name, values = _read(index, instruction)
        fact = enum("Decoration").fact(name)
        kind = fact.operands[0].kind if fact and values else ""
        if len(values) > 1:
            found.append(TypeDecoration(name, str(ArrayAttr(values))))
        elif kind.startswith("Id") and isinstance(values[0], IntegerAttr):
            found.append(TypeDecoration(name, values[0].value))
        elif kind.startswith(("Id", "LiteralString", "LiteralFloat")):
            found.append(TypeDecoration(name, str(values[0])))
        else:
            # Any enum goes by its number, the only spelling that MLIR encodes there.
            found.append(TypeDecoration(name, instruction.words[1] if values else None))
    return found


def _parameter_attribute(case: Attr) -> Attr:
    return DialectAttr(f"spirv.{PARAMETER_ATTRIBUTE}", [KeywordAttr(_case_name(case))])


def of_result(index: Index, function: int) -> Entry | None:
    """The attributes of a function's result, from the function's own `FuncParamAttr` decorations."""
    read = [(each, *_read(index, each)) for each in index.decorations[function, None]]
    index.decorations[function, None] = [each for each, name, _ in read if name != "FuncParamAttr"]
    listed = [_parameter_attribute(values[0]) for _, name, values in read if name == "FuncParamAttr"]
    return Entry(PARAMETER_ATTRIBUTES, ArrayAttr(listed)) if listed else None


def _suits(name: str, parameter: Type) -> bool:
    return isinstance(parameter, PointerType) and PLACES[name] != "a variable"


def of_parameter(index: Index, target: int, type_: Type, is_refused: bool) -> dict[str, Attr]:
    """An argument's attributes, which hold one decoration. Any others are left for `detached`."""
    found: dict[str, Attr] = {}
    listed: list[Attr] = []
    left = []
    read = [(each, *_read(index, each)) for each in index.decorations.pop((target, None), ())]
    choices = aliasing_choices(type_, False)
    if choices and not any(name in choices for _, name, _ in read):
        found["spirv.decoration"] = EnumAttr("Decoration", choices[:1], 0)
    for instruction, name, values in sorted(
        read, key=lambda each: (each[1] not in choices, each[1] in _HINTS)
    ):
        if name == "FuncParamAttr" and not is_refused:
            listed.append(_parameter_attribute(values[0]))
        elif values or found or (_needs_group(index, instruction, name) and not _suits(name, type_)):
            left.append(instruction)
        else:
            found["spirv.decoration"] = enum_attribute("Decoration", instruction.words[0], instruction)
    index.decorations[target, None] = left
    return found | ({PARAMETER_ATTRIBUTES: ArrayAttr(listed)} if listed else {})


def check_leftovers(index: Index) -> None:
    """Refuses a decoration on what the text does not name, such as a label, unless it is only a hint."""
    for (target, _), instructions in list(index.decorations.items()):
        for instruction in instructions:
            name = _read(index, instruction)[0]
            if name not in _HINTS:
                raise instruction.error(f"puts `{name}` on %{target}, where the text has no place for it")
            index.lost[f"{name} where the text has no place for it"] = None
