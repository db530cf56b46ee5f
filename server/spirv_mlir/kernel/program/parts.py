"""Instructions, blocks, and what follows from them alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot, slot_of
from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.types import PointerType
from spirv_mlir.kernel.rules import BUFFER_STORAGE
from spirv_mlir.spec.effects import accesses

Frames = Mapping[tuple[Op, ...], Mapping[Value, int]]


class Kind(Enum):
    """What an instruction is to a machine. Only the meaning of a computation needs its op's name."""

    COMPUTE = auto()
    # Its result depends on other lanes.
    CROSS_LANES = auto()
    CONSTANT = auto()
    # What the host passes to the entry point, the address of a global variable, and a local variable.
    ARGUMENT = auto()
    GLOBAL = auto()
    LOCAL = auto()
    # A pointer into the pointee of the first operand, and that pointer under another type.
    INDEX = auto()
    CAST_POINTER = auto()
    # The first operand of these is the pointer. A copy's second is its source.
    LOAD = auto()
    STORE = auto()
    COPY = auto()
    ATOMIC = auto()
    LOAD_MATRIX = auto()
    STORE_MATRIX = auto()
    CONTROL_BARRIER = auto()
    MEMORY_BARRIER = auto()
    # Anything else that has a pointer operand or no result, and an op that did not parse.
    OTHER = auto()
    UNKNOWN = auto()


_NO_ACCESS = frozenset({Kind.INDEX, Kind.CAST_POINTER, Kind.COMPUTE, Kind.CROSS_LANES, Kind.UNKNOWN})
_MAX_CHAINS = 1024
_MAY_WRITE = (Kind.STORE, Kind.COPY, Kind.ATOMIC, Kind.STORE_MATRIX, Kind.OTHER)


@dataclass(eq=False, slots=True)
class Instruction:
    """Read `form`, not `op.form`: it is in the dialect's spelling, and its types are specialized.

    `operands` and `result` are registers; `result` is 0 if there is none. `calls` are those that lead here,
    outermost first. `values` are the operands as the text has them, or for an `ARGUMENT`, that argument.
    """

    kind: Kind
    op: Op
    form: Form
    operands: Sequence[int]
    result: int
    calls: tuple[Op, ...]
    values: Sequence[Value]

    def pointers(self, writes: bool) -> list[int]:
        """The positions of the operands that it writes through, or else reads through."""
        form = self.form
        if self.kind in _NO_ACCESS:
            return []
        if (known := accesses(form.name)) or not (form.spec and form.spec.regular):
            return [form.groups[use.operand][0] for use in known if (use.writes if writes else use.reads)]
        # Nothing says what another instruction outside the dialect does with a pointer.
        pointers = [n for n, type_ in enumerate(form.operand_types) if isinstance(type_, PointerType)]
        return [] if form.name.startswith(("spirv.OpArrayLength", "spirv.OpPtr")) else pointers

    @property
    def declared(self) -> Op | Value | None:
        """The global variable's op, or the value, that an `ARGUMENT`, a `GLOBAL` or a `LOCAL` stands for."""
        if self.kind is Kind.GLOBAL:
            reference = self.form.get("variable", SymbolRefAttr)
            return self.op.lookup(reference) if reference else None
        if self.kind is Kind.ARGUMENT:
            return self.values[0]
        return self.op.results[0] if self.kind is Kind.LOCAL else None

    @property
    def slot(self) -> Slot | None:
        declared = self.declared
        return slot_of(declared) if declared and self.kind is not Kind.LOCAL else None


class Edge(NamedTuple):
    """`passed` are the registers that the target's parameters get."""

    target: Block
    passed: Sequence[int] = ()


@dataclass(eq=False)
class Block:
    """With several edges the `selector` register chooses: a Boolean picks the first if it is true.

    An integer picks the edge after the first by its place in `cases`, and the first by default. A block with
    no edge ends the invocation. A control barrier is always the first instruction of its block.
    """

    parameters: Sequence[int] = ()
    # The values that the parameters stand for, where the text names them.
    named: Sequence[Value] = ()
    calls: tuple[Op, ...] = ()
    instructions: list[Instruction] = field(default_factory=list)
    exit: Op | None = None
    selector: int = 0
    cases: Sequence[int] = ()
    edges: list[Edge] = field(default_factory=list)
    # The structured loop whose header this is.
    construct: Op | None = None
    index: int = 0
    # For the first block of a loop, the index of its last.
    loop_end: int | None = None


class Program:
    """The first block makes the constants, the addresses of globals and the arguments, for everyone.

    `frames` has the register of each value, for each chain of calls.
    """

    def __init__(self, function: Op, blocks: list[Block], register_count: int, frames: Frames) -> None:
        self.function, self.blocks, self.register_count = function, blocks, register_count
        self.frames = frames

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks for each in block.instructions]

    @cached_property
    def makers(self) -> dict[int, Instruction]:
        """The instruction that sets each register, but for the blocks' parameters."""
        return {each.result: each for each in self.instructions if each.result}

    @cached_property
    def loops_around(self) -> list[tuple[Block, ...]]:
        """For each block, the first block of each loop that it is in, outermost first."""
        found, loops = [], tuple[Block, ...]()
        for block in self.blocks:
            while loops and (loops[-1].loop_end or 0) < block.index:
                loops = loops[:-1]
            loops = loops if block.loop_end is None else (*loops, block)
            found.append(loops)
        return found

    def root_of(self, register: int) -> Instruction | None:
        """The variable or argument that a pointer points into, where the text alone shows that."""
        maker = self.makers.get(register)
        # In a text with errors, a chain may start from itself.
        for _ in range(_MAX_CHAINS):
            if not maker or maker.kind not in (Kind.INDEX, Kind.CAST_POINTER):
                break
            maker = self.makers.get(maker.operands[0])
        return maker if maker and maker.kind in (Kind.ARGUMENT, Kind.GLOBAL, Kind.LOCAL) else None

    @cached_property
    def plain_variables(self) -> frozenset[int]:
        """The local variables that are only loaded and stored whole, so that a register can hold each."""
        plain = {each.result for each in self.instructions if each.kind is Kind.LOCAL}
        for each in self.instructions if plain else ():
            plain.difference_update(each.operands[each.kind is Kind.LOAD or each.kind is Kind.STORE :])
        for block in self.blocks if plain else ():
            plain.difference_update(register for edge in block.edges for register in edge.passed)
        return frozenset(plain)

    def writers_in(self, instructions: Sequence[Instruction]) -> dict[int, list[Instruction]]:
        """Those that write each variable, by its register. Under 0 are those whose variable is not known."""
        found: dict[int, list[Instruction]] = {}
        for each in [each for each in instructions if each.kind in _MAY_WRITE]:
            for position in each.pointers(writes=True):
                root = self.root_of(each.operands[position])
                found.setdefault(root.result if root else 0, []).append(each)
        return found

    @cached_property
    def written_slots(self) -> frozenset[Slot] | None:
        """None if the kernel writes through a pointer that may lead into any buffer."""
        writers = self.writers_in(self.instructions)
        types = [
            each.form.operand_types[n] for each in writers.pop(0, ()) for n in each.pointers(writes=True)
        ]
        if any(getattr(each, "storage", "") not in ("Function", "Private", "Workgroup") for each in types):
            return None
        return frozenset(slot for root in writers if (slot := self.makers[root].slot))

    def has(self, kind: Kind) -> bool:
        return any(each.kind is kind for each in self.instructions)


def is_checked_place(instruction: Instruction) -> bool:
    """Whether it is a barrier, or an access to a buffer or to workgroup memory: what coverage counts."""
    if instruction.kind is Kind.CONTROL_BARRIER:
        return True
    types = instruction.form.operand_types
    storages = {
        getattr(types[n], "storage", "") for writes in (0, 1) for n in instruction.pointers(bool(writes))
    }
    return "Workgroup" in storages or not storages.isdisjoint(BUFFER_STORAGE)
