"""Parses a binary's operands by the grammar, and links each id to the instruction that defines it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.binary import reader
from spirv_mlir.binary.listing import Listing
from spirv_mlir.ir.instructions import UNKNOWN, Choice, Instruction, case_names
from spirv_mlir.spec import khronos
from spirv_mlir.spec.regular import EXTENDED, PREFIXES

_PAIRS = {"PairIdRefIdRef": ("IdRef", "IdRef"), "PairIdRefLiteralInteger": ("IdRef", "LiteralInteger")}
_MAX_SPELLED_DEPTH = 3


class Fault(NamedTuple):
    """What is wrong with the instruction at a word's offset."""

    offset: int
    code: str
    message: str


Faults = Iterator[Fault]


class Parsed(Instruction):
    """An instruction of a binary. `opcode` stays `OpExtInst` where `name` is `GLSL.Fma` or the like."""

    # The name of an extended instruction's set.
    instruction_set = ""
    # The name of the instruction inside an `OpSpecConstantOp`, or of one from a set with a table.
    wrapped = ""
    # Where it stands; `sections.py` finds that.
    function: Function | None = None
    block: Block | None = None

    def __init__(self, module: Module, words: reader.Instruction) -> None:
        super().__init__(words.name)
        self.module, self.words, self.opcode = module, words, words.name
        self.strings: list[str] = []
        # The number of each id that it mentions, but for its result and that one's type.
        self.mentions: list[int] = []

    def __str__(self) -> str:
        return _spelled(self, _MAX_SPELLED_DEPTH) if self.is_type else self.name

    @property
    def label(self) -> str:
        """Its result's id, as a listing has it."""
        return self.module.listing.id(self.words.result)

    @property
    def mentioned(self) -> list[Parsed]:
        return [self.module.defined[number] for number in self.mentions]

    def fault(self, code: str, message: str) -> Fault:
        return Fault(self.words.offset, code, message)


def _spelled(type_: Instruction, depth: int) -> str:
    """Short types as MLIR writes them. Aggregates go by their ids, which alone tell two alike ones apart."""
    name = type_.name
    if name in ("OpTypeBool", "OpTypeInt"):
        return f"{'s' * type_.is_signed}i{type_.width or 1}"
    if name == "OpTypeFloat" and not type_.encoding:
        return f"f{type_.width}"
    if name == "OpTypeVector" and depth:
        return f"vector<{type_.count}x{_spelled(type_.element, depth - 1)}>"
    return type_.label if isinstance(type_, Parsed) else "?"


class Block:
    def __init__(self, label: Parsed) -> None:
        self.label = label
        self.instructions = [label]
        self.successors: list[Block] = []
        # What its `OpSelectionMerge` or `OpLoopMerge` names.
        self.merge: Block | None = None
        self.continue_target: Block | None = None

    @property
    def name(self) -> str:
        return self.label.label

    @property
    def end(self) -> Parsed:
        return self.instructions[-1]


class Function:
    def __init__(self, head: Parsed) -> None:
        self.head = head
        self.parameters: list[Parsed] = []
        self.blocks: list[Block] = []


@cache
def _operands_of(fact: khronos.Fact) -> list[khronos.Operand]:
    return [each for each in fact.operands if not each.kind.startswith("IdResult")]


class Module:
    """Raises `DecodeError` for an instruction whose words do not fit its operands."""

    def __init__(self, binary: reader.Binary) -> None:
        self.binary = binary
        self.instructions: list[Parsed] = []
        self.defined: dict[int, Parsed] = {}
        self.functions: list[Function] = []
        self._by_opcode: dict[str, list[Parsed]] = {}
        # The lists that `link` fills, each with the number of the id that goes there next.
        self._unlinked: list[tuple[list[Instruction], int]] = []
        for words in binary.instructions:
            instruction, operands = Parsed(self, words), reader.Operands(words)
            self._read(instruction, _operands_of(words.fact), operands)
            # The revisions of an extension may add operands.
            if operands.more and words.fact.version is None and not words.name.endswith("KHR"):
                operands.rest()
            operands.finish()
            self.instructions.append(instruction)
            self._by_opcode.setdefault(words.name, []).append(instruction)
            if words.result:
                self.defined.setdefault(words.result, instruction)

    def all(self, *opcodes: str) -> list[Parsed]:
        return [each for opcode in opcodes for each in self._by_opcode.get(opcode, ())]

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.binary)

    @cached_property
    def users(self) -> dict[Instruction, list[Parsed]]:
        found: dict[Instruction, list[Parsed]] = {}
        for instruction in self.instructions:
            for operand in instruction.mentioned:
                found.setdefault(operand, []).append(instruction)
        return found

    def profile(self, target_env: str | None) -> Profile:
        models = [choice.name for each in self.all("OpMemoryModel")[:1] for choice in each.choices] or [
            "",
            "",
        ]
        return Profile(
            self.binary.version,
            [each.choices[0].name for each in self.all("OpCapability")],
            [each.strings[0] for each in self.all("OpExtension")],
            models[0],
            models[1],
            target_env,
        )

    def link(self) -> None:
        """Only once every id is known to be defined."""
        for ids, number in self._unlinked:
            ids.append(self.defined[number])
        for instruction in self.instructions:
            instruction.type = self.defined.get(instruction.words.type_id, UNKNOWN)
            if instruction.function and instruction.name.startswith("OpReturn"):
                instruction.returned = instruction.function.head.type
            elif instruction.type.name == "OpTypeInt" and instruction.name in (
                "OpConstant",
                "OpConstantNull",
            ):
                width = min(instruction.type.width, 32 * len(instruction.literals)) or 1
                bits = sum(word << 32 * place for place, word in enumerate(instruction.literals)) % 2**width
                is_negative = instruction.type.is_signed and bits >> width - 1
                instruction.value = bits - 2**width if is_negative else bits

    def _read(
        self,
        instruction: Parsed,
        wanted: Sequence[khronos.Operand],
        operands: reader.Operands,
        owner: tuple[list[Instruction], list[int]] | None = None,
    ) -> None:
        """`owner` takes the ids and literals that follow an enum's case."""
        ids, literals = owner or (instruction.ids, instruction.literals)
        for kind, quantifier, _ in wanted:
            while operands.more or not quantifier:
                for part in _PAIRS.get(kind, (kind,)):
                    self._operand(instruction, part, operands, ids, literals)
                if quantifier != "*":
                    break

    def _operand(
        self,
        instruction: Parsed,
        kind: str,
        operands: reader.Operands,
        ids: list[Instruction],
        literals: list[int],
    ) -> None:
        if kind.startswith("Id"):
            instruction.mentions.append(number := operands.word())
            self._unlinked.append((ids, number))
        elif kind in ("LiteralInteger", "LiteralFloat"):
            literals.append(operands.word())
        elif kind == "LiteralString":
            instruction.strings.append(operands.string())
        elif kind == "LiteralContextDependentNumber":
            literals += operands.take(self._number_size(instruction, instruction.words.type_id))
        elif kind == "PairLiteralIntegerIdRef":
            selector = self.defined.get(instruction.mentions[0])
            size = self._number_size(instruction, selector.words.type_id if selector else 0)
            literals.append(sum(word << 32 * place for place, word in enumerate(operands.take(size))))
            self._operand(instruction, "IdRef", operands, ids, literals)
        elif kind in ("LiteralExtInstInteger", "LiteralSpecConstantOpInteger"):
            self._wrapped(instruction, operands)
        else:
            self._choice(instruction, kind, operands, literals)

    def _number_size(self, user: Parsed, type_id: int) -> int:
        type_ = self.defined.get(type_id)
        if type_ is None or type_.name not in ("OpTypeInt", "OpTypeFloat"):
            raise user.words.error(
                "has a number whose type is no integer or float that is declared before it"
            )
        return (type_.width + 31) // 32

    def _wrapped(self, instruction: Parsed, operands: reader.Operands) -> None:
        number, instruction_set = operands.word(), khronos.CORE
        if instruction.opcode in EXTENDED:
            imported = self.defined.get(instruction.mentions[0])
            if imported is None or imported.name != "OpExtInstImport" or imported.strings[0] == khronos.CORE:
                raise instruction.words.error("names no instruction set that the module imports")
            instruction_set = instruction.instruction_set = imported.strings[0]
            self._unlinked.pop()
        if instruction_set not in PREFIXES:
            places = khronos.literal_places(instruction_set, number)
            instruction.literals.append(number)
            words = operands.rest()
            if khronos.is_non_semantic(instruction_set):
                instruction.mentions += (word for place, word in enumerate(words) if place not in places)
            return
        fact = khronos.instructions(instruction_set).by_value(number)
        if fact is None or fact.name in (
            "OpSpecConstantOp",
            "OpConstant",
            "OpSpecConstant",
            "OpSwitch",
            *EXTENDED,
        ):
            raise instruction.words.error(f"cannot hold the instruction {fact.name if fact else number}")
        instruction.wrapped = PREFIXES[instruction_set].removeprefix("spirv.") + fact.name
        if instruction.instruction_set:
            instruction.name = instruction.wrapped
        self._read(instruction, _operands_of(fact), operands)
        operands.finish()

    def _choice(self, instruction: Parsed, kind: str, operands: reader.Operands, literals: list[int]) -> None:
        value, cases = operands.word(), khronos.enumerants(kind)
        choice = Choice(kind, case_names(kind, value))
        # Languages are added without any extension.
        if len(choice.names) != (value.bit_count() if cases.mask else 1) and kind != "SourceLanguage":
            raise instruction.words.error(
                f"has {value} as its {kind}, which is not one that this version knows"
            )
        instruction.choices.append(choice)
        if literals is not instruction.literals:
            literals.append(value)
        for name in choice.names:
            if (fact := cases.get(name)) and fact.operands:
                owner = choice.ids.setdefault(name, []), choice.literals.setdefault(name, [])
                self._read(instruction, fact.operands, operands, owner)
