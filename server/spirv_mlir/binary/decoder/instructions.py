"""Turns instructions into ops, by reading an op's table row backwards."""

from __future__ import annotations

from collections.abc import Callable

from spirv_mlir.binary.decoder import decorations
from spirv_mlir.binary.decoder.decorations import enum_attribute, word_attribute
from spirv_mlir.binary.decoder.flow import PlainOp, SsaValue, plain_op
from spirv_mlir.binary.decoder.index import Index
from spirv_mlir.binary.decoder.types import Types
from spirv_mlir.binary.errors import Unspellable
from spirv_mlir.binary.reader import Instruction, Operands
from spirv_mlir.ir.attributes import ArrayAttr, Attr, EnumAttr, SymbolRefAttr, TypeAttr
from spirv_mlir.ir.constraints import satisfies
from spirv_mlir.ir.types import I32, NONE, IntegerType, Type, VectorType, part_count, part_type, scalar_of
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.ops import Field, OpSpec, dialect_op, instruction_fields, newer_spec
from spirv_mlir.spec.regular import parameters

_NOT_IN_A_BLOCK = frozenset({"Symbol", "InModuleScope", "ConstantLike", "InGraphScope"})
_PARTS_PER_OP = 20


def needs_newer_mlir(index: Index) -> bool:
    keys = {index.set_and_opcode(Operands(each)) for each in index.binary.instructions}
    return any(spec.newer for key in keys if (spec := dialect_op(*key)))


def row_for(index: Index, spec: OpSpec, instruction: Instruction) -> OpSpec:
    """Picks the op table's row: newer MLIR's if the module needs it and the instruction's operands fit."""
    if not index.newer or (newer := newer_spec(spec)) is spec:
        return spec
    fields = zip(instruction_fields(newer), instruction.words)
    ids = (word for (field, kind), word in fields if field.enum and kind.startswith("Id"))
    return newer if all(each in index.globals for each in ids) else spec


def _find_spec(types: Types, operands: Operands) -> OpSpec:
    index, instruction = types.index, operands.instruction
    spec = dialect_op(*index.set_and_opcode(operands))
    if spec and instruction.name == "OpSpecConstantOp" and not spec.results:
        raise instruction.error(f"cannot hold `{spec.name}`, which has no result")
    if spec is None or instruction.offset in index.refused:
        raise Unspellable
    if spec.name != "spirv.Undef" and spec.traits & _NOT_IN_A_BLOCK:
        raise instruction.error("cannot stand in a function")
    return row_for(index, spec, instruction)


def _attribute(types: Types, field: Field, kind: str, operands: Operands) -> Attr:
    instruction = operands.instruction
    if field.constraint == "i32s":
        return ArrayAttr([word_attribute(word) for word in operands.rest()])
    word = operands.word()
    if field.enum:
        value = types.number(word, instruction) if kind.startswith("Id") else word
        if enum(field.enum).names_of(value) is None or (
            kind.startswith("Id") and types.index.is_decorated(word)
        ):
            raise Unspellable
        if kind == "MemoryAccess" and any(each.kind.startswith("Id") for each in parameters(kind, value)):
            raise Unspellable
        return enum_attribute(field.enum, value, instruction)
    if field.constraint == "symbol":
        return SymbolRefAttr(types.index.symbol(word, instruction))
    return TypeAttr(types.get(word, instruction)) if field.constraint == "type" else word_attribute(word)


def _signless(type_: Type) -> Type:
    element = scalar_of(type_)
    if isinstance(type_, VectorType) and isinstance(element, IntegerType):
        return VectorType(type_.shape, IntegerType(element.width))
    return IntegerType(type_.width) if isinstance(type_, IntegerType) else type_


def _wanted_types(spec: OpSpec, groups: dict[str, list[SsaValue]]) -> dict[str, Type]:
    """SPIR-V lets signed and unsigned integers mix where the dialect wants one type, or no signed one."""
    types = {name: values[0].type for name, values in groups.items() if values}
    wanted = {
        field.name: _signless(type_)
        for field in (*spec.operands, *spec.results)
        if (type_ := types.get(field.name))
        and _signless(type_) is not type_
        and not satisfies(type_, field.constraint)
    }
    # Where the syntax gives only the result's type, that is each operand's too.
    implied = [list(types)] if spec.syntax.startswith("operands attr-dict `:` type($result)") else []
    for names in spec.same + implied:
        # The result's type wins, as its users expect that one.
        present = sorted(
            filter(types.__contains__, names), key=lambda name: all(f.name != name for f in spec.results)
        )
        # Only the second vector of a mixed dot product must be unsigned.
        present = present[::-1] if spec.name.startswith("spirv.SUDot") and "vector2" in present else present
        wanted |= {name: wanted.get(present[0], types[present[0]]) for name in present}
    return {
        name: type_
        for name, type_ in wanted.items()
        if type_ is not types[name] and _signless(type_) is _signless(types[name])
    }


def _with_casts(
    index: Index,
    instruction: Instruction,
    spec: OpSpec,
    groups: dict[str, list[SsaValue]],
    results: list[SsaValue],
    attributes: dict[str, Attr],
) -> list[PlainOp]:
    before, after, offset = [], [], instruction.offset
    named_results = {field.name: results for field in spec.results}
    for name, type_ in _wanted_types(spec, groups | named_results).items():
        values, cast = groups.get(name, results), SsaValue(type_)
        if name in groups:
            before.append(plain_op(offset, "spirv.Bitcast", [cast], {"operand": values[:1]}))
        else:
            after.append(plain_op(offset, "spirv.Bitcast", values[:1], {"operand": [cast]}))
        values[0] = cast
    item = plain_op(offset, spec.name, results, groups, attributes)
    item.form.spec = spec
    return [*before, item, *decorations.attach(index, item, instruction.result), *after]


def copy_logically(index: Index, offset: int, source: SsaValue, result: SsaValue) -> list[PlainOp]:
    """The dialect lacks OpCopyLogical, so the value is taken apart and put together as the other type."""
    lines, parts, count = [], [], part_count(result.type) or 0
    index.spend(offset, count * (result.type.weight + _PARTS_PER_OP))
    for place in range(count):
        part, wanted = (SsaValue(part_type(value.type, place) or NONE) for value in (source, result))
        indices = {"indices": ArrayAttr([word_attribute(place)])}
        lines.append(plain_op(offset, "spirv.CompositeExtract", [part], {"composite": [source]}, indices))
        parts.append(part if part.type is wanted.type else wanted)
        lines += () if part.type is wanted.type else copy_logically(index, offset, part, wanted)
    return [*lines, plain_op(offset, "spirv.CompositeConstruct", [result], {"constituents": parts})]


def decode_op(
    types: Types,
    instruction: Instruction,
    result: SsaValue | None,
    value: Callable[[int, Instruction], SsaValue],
) -> list[PlainOp]:
    """The instruction's op, with any casts that it needs. Raises `Unspellable` if the dialect has none."""
    operands = Operands(instruction)
    spec = _find_spec(types, operands)
    groups: dict[str, list[SsaValue]] = {field.name: [] for field in spec.operands}
    literals: list[PlainOp] = []
    attributes: dict[str, Attr] = {}
    last: Attr | None = None
    for field, kind in instruction_fields(spec):
        absent = field.arity == "?" and not operands.more
        if not operands.more and not field.arity and field.constraint != "i32s":
            raise Unspellable
        if not field.is_attribute and kind == "LiteralInteger":
            number = {"value": word_attribute(operands.word())}
            literals.append(plain_op(instruction.offset, "spirv.Constant", [SsaValue(I32)], None, number))
            groups[field.name] += literals[-1].results
        elif not field.is_attribute:
            words = () if absent else operands.rest() if field.arity == "*" else (operands.word(),)
            groups[field.name] = [value(word, instruction) for word in words]
        elif field.constraint == "alignment" and not (isinstance(last, EnumAttr) and "Aligned" in last.names):
            continue
        elif not absent and field.constraint != "dictionaries":
            last = attributes[field.name] = _attribute(types, field, kind, operands)
    if instruction.name == "OpGenericCastToPtrExplicit":
        operands.word()  # The storage class, which the result's type has too.
    results = [result] if result and spec.results else []
    if operands.more or (spec.results and not results and not spec.results[0].arity):
        raise Unspellable
    return literals + _with_casts(types.index, instruction, spec, groups, results, attributes)
