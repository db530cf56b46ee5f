"""Cuts a binary of either byte order into instructions."""

from __future__ import annotations

import struct
from typing import NamedTuple

from spirv_mlir.binary.errors import DecodeError
from spirv_mlir.binary.words import HEADER_WORDS, MAGIC
from spirv_mlir.spec import khronos
from spirv_mlir.spec.enums import enum, known_extensions
from spirv_mlir.text.wording import counted

_NEWEST_MINOR_VERSION = 6


class Instruction(NamedTuple):
    """`words` are the operands after the result's type and id, which are 0 where it has none."""

    offset: int
    fact: khronos.Fact
    type_id: int
    result: int
    words: tuple[int, ...]
    # Its module declares something newer than the grammar, so a case that the grammar lacks is no damage.
    may_be_newer: bool = False

    @property
    def name(self) -> str:
        return self.fact.name

    @property
    def has_type(self) -> bool:
        return bool(self.fact.operands) and self.fact.operands[0].kind == "IdResultType"

    def error(self, message: str) -> DecodeError:
        return DecodeError(self.offset, f"`{self.fact.name}` {message}")


class Binary(NamedTuple):
    version: khronos.Version
    generator: int
    bound: int
    instructions: list[Instruction]
    word_count: int


class Operands:
    """Reads an instruction's operands in order."""

    def __init__(self, instruction: Instruction) -> None:
        self.instruction, self._words, self._next = instruction, instruction.words, 0

    @property
    def more(self) -> bool:
        return self._next < len(self._words)

    def word(self) -> int:
        if self._next >= len(self._words):
            raise self.instruction.error("ends before an operand that is needed")
        self._next += 1
        return self._words[self._next - 1]

    def take(self, count: int) -> tuple[int, ...]:
        return tuple(self.word() for _ in range(count))

    def rest(self) -> tuple[int, ...]:
        start, self._next = self._next, len(self._words)
        return self._words[start:]

    def string(self) -> str:
        data = bytearray()
        while self.more:
            text, end, _ = self.word().to_bytes(4, "little").partition(b"\0")
            data += text
            if end:
                return data.decode("utf-8", "surrogateescape")
        raise self.instruction.error("has a string without an end")

    def finish(self) -> None:
        if left := len(self.rest()):
            raise self.instruction.error(f"has {counted(left, 'operand word')} too many")


def _not_spirv(data: bytes) -> str:
    if not data:
        return "the file is empty, so it is not SPIR-V"
    if data.startswith(b"ML\xefR"):
        return "this is MLIR bytecode, not SPIR-V; `mlir-opt FILE` prints it as text"
    head = data[:4096].lstrip()
    if head.startswith((b"; SPIR-V", b"OpCapability")):
        return "this is SPIR-V assembly, not a binary; assemble it with `spirv-as FILE -o FILE.spv`"
    if b"spirv." in head and b"\0" not in head:
        return "this is MLIR text, not a binary; `spirv-mlir serialize FILE` makes a binary of it"
    return f"this is not SPIR-V: it starts with {data[:4].hex(' ')}, not the magic number {MAGIC:#010x}"


def _words(data: bytes) -> tuple[int, ...]:
    order = next((order for order in "<>" if data[:4] == struct.pack(f"{order}I", MAGIC)), None)
    if order is None:
        raise DecodeError(0, _not_spirv(data))
    count, stray = divmod(len(data), 4)
    if stray:
        raise DecodeError(
            count, f"the file ends {counted(stray, 'byte')} into a word; it was cut short, or copied as text"
        )
    if count < HEADER_WORDS:
        raise DecodeError(count, f"the file ends inside its header of {HEADER_WORDS} words; it was cut short")
    return struct.unpack(f"{order}{count}I", data)


class Declared(NamedTuple):
    """What a binary declares before its `OpMemoryModel`, which stands at `offset`."""

    newer_capabilities: list[str]
    extensions: list[str]
    instruction_sets: list[str]
    offset: int

    @property
    def is_newer(self) -> bool:
        """Whether it may rightly hold opcodes and cases that the grammar lacks."""
        return bool(self.newer_capabilities) or not known_extensions().issuperset(self.extensions)


def declared_in(data: bytes) -> Declared:
    """Reads no further than it must, so that the rest may be newer than the grammar."""
    header = read(data, until="OpMemoryModel").instructions
    numbers = (Operands(each).word() for each in header if each.name == "OpCapability")
    return Declared(
        [f"{khronos.NEWER}{number}" for number in numbers if not enum("Capability").facts.by_value(number)],
        [Operands(each).string() for each in header if each.name == "OpExtension"],
        [Operands(each).string() for each in header if each.name == "OpExtInstImport"],
        header[-1].offset if header else 0,
    )


def read(data: bytes, until: str = "") -> Binary:
    words = _words(data)
    version = (words[1] >> 16, words[1] >> 8 & 0xFF)
    if version[0] != 1 or version[1] > _NEWEST_MINOR_VERSION:
        raise DecodeError(
            1, f"version {version[0]}.{version[1]} is not one from 1.0 to 1.{_NEWEST_MINOR_VERSION}"
        )
    facts = khronos.instructions()
    shapes: dict[int, tuple[khronos.Fact, bool, bool]] = {}
    instructions = []
    offset = HEADER_WORDS
    while offset < len(words):
        count, code = divmod(words[offset], 1 << 16)
        if code not in shapes:
            if (known := facts.by_value(code)) is None:
                raise DecodeError(offset, f"opcode {code} is not an instruction that this version knows")
            kinds = [operand.kind for operand in known.operands]
            shapes[code] = known, "IdResultType" in kinds, "IdResult" in kinds
        fact, typed, named = shapes[code]
        start, end = offset + 1 + typed + named, offset + count
        if end < start:
            raise DecodeError(offset, f"`{fact.name}` cannot be {counted(count, 'word')} long")
        if end > len(words):
            left = len(words) - offset
            raise DecodeError(
                offset, f"`{fact.name}` has {count} words, but the file ends after {left}; it was cut short"
            )
        result = words[start - 1] if named else 0
        if named and not result:
            raise DecodeError(offset, f"`{fact.name}` defines id 0, which no instruction may")
        instructions.append(
            Instruction(offset, fact, words[offset + 1] if typed else 0, result, words[start:end])
        )
        offset = len(words) if fact.name == until else end
    return Binary(version, words[2], words[3], instructions, len(words))
