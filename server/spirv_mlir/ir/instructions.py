"""SPIR-V's own view of a program, which SPIR-V's rules are written against.

An op in either spelling (`analysis/instructions.py`) and a binary's words (`binary/validation`) both become
an `Instruction`. As in a binary, types and constants are instructions too. Asking for a part that an
instruction lacks gives `UNKNOWN` or an empty `Choice`, so no rule can fail on a malformed one.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from spirv_mlir.ir.graphs import reachable
from spirv_mlir.spec import khronos

VECTORS = ("OpTypeVector", "OpTypeVectorIdEXT")
ARRAYS = ("OpTypeArray", "OpTypeRuntimeArray")
POINTERS = ("OpTypePointer", "OpTypeUntypedPointerKHR")
COOPERATIVE_MATRICES = ("OpTypeCooperativeMatrixKHR", "OpTypeCooperativeMatrixNV")
_OF_SCALARS = frozenset({*VECTORS, *COOPERATIVE_MATRICES, "OpTypeMatrix", "OpTypeTensorARM"})
_OF_ELEMENTS = _OF_SCALARS | {*ARRAYS, "OpTypeNodePayloadArrayAMDX"}


@cache
def case_names(kind: str, value: int) -> tuple[str, ...]:
    """Khronos's names for the case of an enum, or the bits of a mask. Unknown ones are left out."""
    cases = khronos.enumerants(kind)
    parts = [1 << bit for bit in range(32) if value >> bit & 1] if cases.mask else [value]
    return tuple(fact.name for part in parts if (fact := cases.by_value(part)))


class Choice:
    """An enum operand, with the ids and literals that follow each of its cases. A decoration is one too."""

    def __init__(self, kind: str, names: Sequence[str]) -> None:
        self.kind, self.names = kind, names
        self.name = names[0] if names else ""
        self.ids: dict[str, list[Instruction]] = {}
        self.literals: dict[str, list[int]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def literal(self, name: str = "") -> int | None:
        return next(iter(self.literals.get(name or self.name, ())), None)


class Instruction:
    """`name` is Khronos's, with `GLSL.` or `OpenCL.` before that of an extended instruction.

    It is empty for a value whose type is known, but not what defines it.
    """

    # `UNKNOWN` where it has no result type.
    type: Instruction
    # Of a return: the type that its function gives, if that is known.
    returned: Instruction
    decorations: Sequence[Choice] = ()
    member_decorations: Mapping[int, Sequence[Choice]] = {}
    # Of an integer constant that cannot be specialized.
    value: int | None = None
    # A type with a part that text leaves open. It counts as the same as any other of its kind.
    is_vague = False

    def __init__(self, name: str, type_: Instruction | None = None, spelling: object = "") -> None:
        self.name, self.spelling = name, spelling
        if type_:
            self.type = type_
        # The operands after the result, each sort in its own order.
        self.ids: list[Instruction] = []
        self.literals: list[int] = []
        self.choices: list[Choice] = []

    def __str__(self) -> str:
        """The name of an op or an instruction, or a type in MLIR's spelling."""
        return str(self.spelling or self.name)

    def id(self, index: int) -> Instruction:
        return self.ids[index] if index < len(self.ids) else UNKNOWN

    def choice(self, kind: str) -> Choice:
        return next((each for each in self.choices if each.kind == kind), _NO_CHOICE)

    def has(self, *decorations: str) -> bool:
        return any(each.name in decorations for each in self.decorations)

    def members_have(self, *decorations: str) -> bool:
        return any(each.name in decorations for found in self.member_decorations.values() for each in found)

    @property
    def is_type(self) -> bool:
        return self.name.startswith("OpType")

    @property
    def is_constant(self) -> bool:
        return self.name.startswith(("OpConstant", "OpSpecConstant"))

    @property
    def is_computed(self) -> bool:
        """Surely neither a constant nor a specialization constant."""
        return bool(self.name) and not self.is_constant

    # The rest is asked of types.

    @property
    def element(self) -> Instruction:
        """What an index reaches in a composite other than a struct."""
        return self.id(0) if self.name in _OF_ELEMENTS else UNKNOWN

    @property
    def scalar(self) -> Instruction:
        """The scalar in a vector, a matrix or a tensor; any other type itself."""
        type_ = self
        while type_.name in _OF_SCALARS:
            type_ = type_.id(0)
        return type_

    @property
    def count(self) -> int | None:
        """A composite's number of parts; None where that is not fixed."""
        if self.name in ("OpTypeVector", "OpTypeMatrix"):
            return self.literals[0]
        if self.name in ("OpTypeArray", "OpTypeVectorIdEXT"):
            return self.id(1).value
        return len(self.ids) if self.name == "OpTypeStruct" else None

    @property
    def lanes(self) -> int | None:
        """A vector's number of components, and 1 for all else."""
        return self.count if self.name in VECTORS else 1

    @property
    def width(self) -> int:
        """The bits of its scalar, or 0 if that is no number."""
        scalar = self.scalar
        return scalar.literals[0] if scalar.name in ("OpTypeInt", "OpTypeFloat") else 0

    @property
    def is_signed(self) -> bool:
        scalar = self.scalar
        return scalar.name == "OpTypeInt" and scalar.literals[1] != 0

    @property
    def encoding(self) -> str:
        """Empty unless its scalar is a float other than IEEE 754's."""
        return self.scalar.choice("FPEncoding").name

    @property
    def is_pointer(self) -> bool:
        return self.name in POINTERS

    @property
    def is_logical_pointer(self) -> bool:
        """Whether logical addressing, where the module has it, restricts this type."""
        return self.name in POINTERS and self.storage != "PhysicalStorageBuffer"

    @property
    def pointee(self) -> Instruction:
        return self.id(0) if self.name == "OpTypePointer" else UNKNOWN

    @property
    def storage(self) -> str:
        """Also of a variable."""
        return self.choice("StorageClass").name

    @property
    def is_block(self) -> bool:
        return self.name == "OpTypeStruct" and self.has("Block", "BufferBlock")

    @property
    def descriptor(self) -> Instruction:
        """The element of an array of descriptors; any other type itself."""
        return self.element if self.name in ARRAYS else self

    def part(self, index: int) -> Instruction:
        return self.id(index) if self.name == "OpTypeStruct" else self.element

    _stored: Sequence[Instruction] | None = None

    def stored(self) -> Sequence[Instruction]:
        """The distinct types that a value of this type holds, itself included. Pointers are not followed."""
        if self._stored is None:
            self._stored = reachable([self], _stored_parts)
        return self._stored

    def holds(self, *names: str) -> bool:
        return any(part.name in names for part in self.stored())

    def is_same(self, other: Instruction) -> bool:
        """Two declarations are two types, however alike."""
        if self is other or UNKNOWN in (self, other):
            return True
        return (self.is_vague or other.is_vague) and self.name == other.name


def _stored_parts(type_: Instruction) -> Sequence[Instruction]:
    return type_.ids if type_.name == "OpTypeStruct" else type_.ids[:1] if type_.name in _OF_ELEMENTS else ()


UNKNOWN = Instruction("", spelling="?")
UNKNOWN.is_vague = True
Instruction.type = Instruction.returned = UNKNOWN
_NO_CHOICE = Choice("", ())


def held_by(variable: Instruction) -> Instruction:
    """The type of a variable's data, which an untyped variable need not give."""
    return variable.id(0) if variable.name == "OpUntypedVariableKHR" else variable.type.pointee


def initializer_of(variable: Instruction) -> Instruction:
    return variable.id(variable.name == "OpUntypedVariableKHR")


@cache
def _roles(name: str) -> list[tuple[int, str]]:
    fact = khronos.instructions().get(name)
    # spirv-val does not look at the scopes and semantics of vendors' instructions, nor of most for OpenCL.
    has_rules = name.startswith(("OpAtomic", "OpGroupNonUniform")) or name.endswith("Barrier")
    ids = [each for each in fact.operands if each.kind in _ID_KINDS] if fact and has_rules else []
    return [
        (
            index,
            "semantics" if kind == "IdMemorySemantics" else "memory" if "Memory" in label else "execution",
        )
        for index, (kind, _, label) in enumerate(ids)
        if kind != "IdRef"
    ]


_ID_KINDS = ("IdRef", "IdScope", "IdMemorySemantics")


def synchronizing_operands(instruction: Instruction) -> Iterator[tuple[str, Instruction]]:
    """Each `execution` scope, `memory` scope and `semantics` among the operands, with that word."""
    for index, role in _roles(instruction.name):
        yield role, instruction.id(index)
    for choice in instruction.choices:
        for name, ids in choice.ids.items():
            if name.startswith(("MakePointer", "MakeTexel")):
                yield from (("memory", each) for each in ids)


def scope_of(operand: Instruction) -> str:
    """The name of the scope that a constant stands for; empty if there is none."""
    return "".join(case_names("Scope", operand.value)) if operand.value is not None else ""


def semantics_of(operand: Instruction) -> frozenset[str]:
    return frozenset(case_names("MemorySemantics", operand.value or 0))
