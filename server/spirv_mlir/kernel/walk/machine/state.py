"""A walk in progress, and what its observers are told."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import prod
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot, is_kernel
from spirv_mlir.ir.layout import Rules
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Invocation, Witness
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.program import Block, Instruction, Program
from spirv_mlir.kernel.program.loops import Loop
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.kernel.walk.values.estimates import Estimates
from spirv_mlir.kernel.walk.values.footprints import Footprint
from spirv_mlir.kernel.walk.values.lanes import Lanes, subgroups
from spirv_mlir.kernel.walk.values.pointers import Memory, Pointer
from spirv_mlir.kernel.walk.values.terms import OPAQUE, Later, Rounds, Undefined, Value

MAX_INVOCATIONS = 4096
_WRITING = [kind for kind in AccessKind if kind.writes]
# The instructions that a walk of `_FEW_LANES` may run, beyond a few passes through the text.
MAX_STEPS, _FEW_LANES, _PASSES = 100_000, 64, 4


class Loops(Enum):
    """Which rounds of a loop are walked one by one. Where that stops, one round stands for all later ones."""

    FIRST = auto()
    # All of a short loop. Of a long one that counts, the first and the last, and none stands for the rest.
    ENDS = auto()
    # As many as the bound allows.
    ALL = auto()


class Setup(NamedTuple):
    """A parameter that the launch lacks is unknown. So is the workgroup, if `group` is None."""

    launch: Launch
    rules: Rules
    group: int | None = 0
    loops: Loops = Loops.ENDS
    aliases: Mapping[Slot, Slot] = {}
    knows_groups: bool = True
    knows_workgroup_size: bool = True
    knows_specialization: bool = True
    # The steps that walks of other workgroups have taken from the bound.
    steps: int = 0
    max_steps: int = MAX_STEPS


class Stop(Exception):
    """The walk cannot go on at `op`. If it `is_bound`, that is only for the work that it would take."""

    def __init__(self, op: Op, is_bound: bool = False) -> None:
        self.op, self.is_bound = op, is_bound


@dataclass(eq=False, slots=True)
class Path:
    """Lanes on their way to a block, with their local variables and the registers that they bring.

    `forks` are the branches on unknown values that they took, each with the index of its edge.
    """

    lanes: Lanes
    variables: dict[Memory, Value]
    registers: dict[int, Value]
    forks: frozenset[tuple[Block, int]] = frozenset()


@dataclass(eq=False, slots=True)
class Access:
    """`lanes` surely make it, and stay in bounds. `footprint` has their bytes, less the pointer's offset.

    `value` is what is stored, or what is loaded.
    """

    instruction: Instruction
    kind: AccessKind
    pointer: Pointer
    value: Value
    lanes: Lanes
    footprint: Footprint | None
    time: int
    group: int
    rounds: Rounds

    @property
    def writes(self) -> bool:
        return self.kind in _WRITING

    def witness(self, lane: int) -> Witness:
        return Witness(self.instruction.op, Invocation(self.group, lane), self.instruction.calls, self.rounds)


class Observer:
    """Override what is of interest. Each call is for `walk.lanes`, of which `walk.sure` surely do it."""

    def block(self, walk: Walk, block: Block) -> None:
        """All its instructions have run."""

    def branch(self, walk: Walk, block: Block, condition: Value, ways: Sequence[Lanes]) -> None:
        """`ways` has the lanes that may take each edge."""

    def access(self, walk: Walk, access: Access) -> None:
        """One to shared memory, or through an index that is not known to be in bounds."""

    def unknown_access(self, walk: Walk, instruction: Instruction, written: Sequence[Memory]) -> None:
        """The machine cannot say what it touches, but it writes at most these."""

    def collective(self, walk: Walk, instruction: Instruction) -> None:
        """A barrier, or another op that all lanes of a scope must run together."""

    def fault(self, walk: Walk, undefined: Undefined, lanes: Lanes) -> None:
        """An op is undefined in these lanes, even if nothing uses its result."""

    def skip(self, walk: Walk, loop: Loop, rounds: int | None) -> None:
        """So many rounds are passed over. With None, the next round stands for all later ones."""

    def endless(self, walk: Walk, loop: Loop) -> None:
        """The lanes never leave it."""

    def end(self, walk: Walk) -> None:
        pass


class Walk:
    def __init__(self, program: Program, setup: Setup, observers: Sequence[Observer]) -> None:
        self.program, self.setup, self.observers = program, setup, observers
        # Accesses are frequent, so only those who ask are told of them.
        self.on_access = [each.access for each in observers if type(each).access is not Observer.access]
        self.count = count = min(prod(setup.launch.workgroup_size), MAX_INVOCATIONS)
        self.subgroup_size, self.group = setup.launch.subgroup_size, setup.group or 0
        self.subgroups = subgroups(count, self.subgroup_size)
        self.everyone = self.lanes = self.sure = (1 << count) - 1
        # Those that were killed, or never leave a loop.
        self.halted: Lanes = 0
        self.path = Path(self.everyone, {}, {})
        self.registers: list[Value] = [OPAQUE] * program.register_count
        self.read = self.registers.__getitem__
        self.memories: dict[Hashable, Memory] = {}
        self.parameters: dict[tuple[Hashable, int], int] = {
            (each.slot, each.offset): bits for each, bits in setup.launch.parameters.items()
        }
        self.rounds: Rounds = ()
        self.time, self.steps = 0, setup.steps
        self.is_opencl = bool((module := program.function.module) and is_kernel(module))
        self.max_steps = setup.max_steps * 2 * _FEW_LANES // (_FEW_LANES + max(count, _FEW_LANES))
        self.max_steps += _PASSES * program.register_count
        self.estimates = Estimates(count, self.subgroup_size)
        # Each value that stood for all later rounds of a loop, and what a round made of it.
        self.recurrences: list[tuple[Later, Value]] = []
        self.uses_subgroup_size = self.uses_specialization = False
        # Whether any register may hold something undefined.
        self.has_undefined = False
        self.stop: Stop | None = None

    def witness(self, op: Op, lane: int, calls: tuple[Op, ...], rounds: Rounds | None = None) -> Witness:
        return Witness(op, Invocation(self.group, lane), calls, self.rounds if rounds is None else rounds)


# Runs one instruction for the lanes of a walk.
Handler = Callable[[Walk, Instruction], None]
