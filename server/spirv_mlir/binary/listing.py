"""Lists a binary's instructions as SPIR-V assembly, which `spirv-as` reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import isfinite

from spirv_mlir.binary.errors import DecodeError
from spirv_mlir.binary.names import Namespace, identifier
from spirv_mlir.binary.reader import Binary, Instruction, Operands, read
from spirv_mlir.binary.words import FLOAT_TYPES, number_value
from spirv_mlir.ir.attributes import float_value, literal
from spirv_mlir.ir.types import FloatType, IntegerType
from spirv_mlir.spec import khronos

_RESULT_WIDTH = 16
_MAX_DERIVED_NAME = 40
_PAIRS = {"PairIdRefIdRef": ("IdRef", "IdRef"), "PairIdRefLiteralInteger": ("IdRef", "LiteralInteger")}
_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52, "f8E4M3FN": 3, "f8E5M2": 2}


def _number(words: tuple[int, ...], type_: IntegerType | FloatType) -> str:
    value = number_value(words, type_)
    if isinstance(type_, IntegerType):
        return str(value if type_.sign else value % (1 << type_.width))
    if (type_.width > 8 or value == 0 or value > 255) and isfinite(float_value(value, type_)):
        # The assembler rounds a narrow float toward zero, so it is given the exact value.
        return literal(value, type_) if type_.width > 16 else repr(float_value(value, type_))
    # Assembly spells an infinity or a NaN by the exponent that is past the largest.
    size = _FRACTION_BITS[type_.name]
    fraction = f"{(value & (1 << size) - 1) << -size % 4:0{(size + 3) // 4}x}".rstrip("0")
    sign = "-" if value >> type_.width - 1 else ""
    return f"{sign}0x1{fraction and '.'}{fraction}p+{1 << type_.width - size - 2}"


class Listing:
    def __init__(self, binary: Binary) -> None:
        self._instructions = {each.offset: each for each in binary.instructions}
        self.names: dict[int, str] = {}
        self.namespace = Namespace()
        self.numbers: dict[int, IntegerType | FloatType] = {}
        self.type_of: dict[int, int] = {}
        self.sets: dict[int, str] = {}
        for instruction in binary.instructions:
            self._learn(instruction)

    def line_at(self, offset: int) -> str:
        return self.line(self._instructions[offset])

    def id(self, number: int) -> str:
        return f"%{self.names.get(number, number)}"

    def _learn(self, instruction: Instruction) -> None:
        name, result, words = instruction.name, instruction.result, instruction.words
        self.type_of[result] = instruction.type_id
        wanted = ""
        if name == "OpName":
            operands = Operands(instruction)
            result, wanted = operands.word(), operands.string()
        elif name == "OpExtInstImport":
            wanted = self.sets[result] = Operands(instruction).string()
        elif name == "OpTypeInt" and len(words) == 2 and 1 < words[0] <= 64:
            self.numbers[result] = IntegerType(words[0], "s" if words[1] else "")
            wanted = str(self.numbers[result])
        elif name == "OpTypeFloat" and words in FLOAT_TYPES:
            self.numbers[result] = FLOAT_TYPES[words]
            wanted = str(self.numbers[result])
        elif name in ("OpTypeVoid", "OpTypeBool", "OpConstantTrue", "OpConstantFalse"):
            wanted = name.removeprefix("OpType").removeprefix("OpConstant").lower()
        elif name in ("OpTypeVector", "OpTypeMatrix") and len(words) == 2:
            wanted = f"{name[6].lower()}{words[1]}{self.id(words[0])[1:]}"
        elif name == "OpTypePointer" and len(words) == 2:
            storage = khronos.enumerants("StorageClass").by_value(words[0])
            wanted = f"ptr_{storage.name if storage else words[0]}_{self.id(words[1])[1:]}"[
                :_MAX_DERIVED_NAME
            ]
        elif name == "OpConstant" and instruction.type_id in self.numbers:
            type_ = self.numbers[instruction.type_id]
            wanted = f"{type_}_{_number(words[:2], type_).replace('-', 'n')}"
        if wanted and result not in self.names:
            self.names[result] = self.namespace.claim(identifier(wanted))

    def line(self, instruction: Instruction) -> str:
        operands = Operands(instruction)
        parts = [instruction.name, *([self.id(instruction.type_id)] if instruction.type_id else ())]
        try:
            for part in self._operands(instruction.fact.operands, operands):
                parts.append(part)
        except DecodeError:
            parts.append("; an operand is missing")
        parts += (f"!{word}" for word in operands.rest())
        result = f"{self.id(instruction.result)} =" if instruction.result else ""
        return f"{result:>{_RESULT_WIDTH}} {' '.join(parts)}"

    def _operands(self, wanted: Sequence[khronos.Operand], operands: Operands) -> Iterator[str]:
        for kind, quantifier, _ in wanted:
            if not quantifier and not kind.startswith("IdResult"):
                yield from self._operand(kind, operands)
            while quantifier and operands.more:
                yield from self._operand(kind, operands)
                if quantifier == "?":
                    break

    def _literal(self, type_id: int, operands: Operands) -> str:
        type_ = self.numbers.get(type_id)
        return _number(operands.take((type_.width + 31) // 32), type_) if type_ else str(operands.word())

    def _operand(self, kind: str, operands: Operands) -> Iterator[str]:
        instruction = operands.instruction
        if kind.startswith("Id"):
            yield self.id(operands.word())
        elif kind in _PAIRS:
            for half in _PAIRS[kind]:
                yield from self._operand(half, operands)
        elif kind == "PairLiteralIntegerIdRef":
            yield self._literal(self.type_of.get(instruction.words[0], 0), operands)
            yield self.id(operands.word())
        elif kind == "LiteralString":
            text = operands.string().replace("\\", "\\\\").replace('"', '\\"')
            yield (
                '"'
                + "".join(each if each.isprintable() or each in "\n\t" else "\ufffd" for each in text)
                + '"'
            )
        elif kind == "LiteralContextDependentNumber":
            yield self._literal(instruction.type_id, operands)
        elif kind in ("LiteralExtInstInteger", "LiteralSpecConstantOpInteger"):
            yield from self._inner_instruction(operands)
        elif kind == "LiteralFloat":
            yield _number(operands.take(1), FLOAT_TYPES[32,])
        else:
            yield from self._enumerant(khronos.enumerants(kind), operands)

    def _inner_instruction(self, operands: Operands) -> Iterator[str]:
        outer, code = operands.instruction, operands.word()
        core = outer.name == "OpSpecConstantOp"
        set_name = khronos.CORE if core else self.sets.get(outer.words[0], "")
        known = core or set_name in (khronos.GLSL, khronos.OPENCL)
        fact = khronos.instructions(set_name).by_value(code) if known else None
        if fact is None or fact.name == outer.name:
            yield str(code)
            yield from map(self.id, operands.rest())
        else:
            yield fact.name.removeprefix("Op") if core else fact.name
            yield from self._operands(fact.operands, operands)

    def _enumerant(self, cases: khronos.Facts, operands: Operands) -> Iterator[str]:
        value = operands.word()
        parts = [1 << bit for bit in range(32) if value >> bit & 1] if cases.mask and value else [value]
        facts = [fact for part in parts if (fact := cases.by_value(part))]
        yield "|".join(fact.name for fact in facts) if len(facts) == len(parts) else str(value)
        for fact in facts:
            yield from self._operands(fact.operands, operands)


def disassemble(data: bytes) -> str:
    """Raises `DecodeError` only if the binary cannot be cut into instructions: it need not be valid."""
    binary = read(data)
    listing = Listing(binary)
    lines = ["; SPIR-V", "; Version: {}.{}".format(*binary.version), f"; Bound: {binary.bound}"]
    for instruction in binary.instructions:
        if instruction.name in ("OpFunction", "OpGraphARM"):
            lines.append("")
        lines.append(listing.line(instruction))
    return "\n".join(lines) + "\n"
