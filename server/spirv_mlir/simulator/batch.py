"""The state of some workgroups that run together, and the events by which observers learn of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Finding, Findings, Invocation, Purpose, Witness
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.program import Block, Instruction, Program
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.lanes import Lanes, Origin
from spirv_mlir.simulator.memory.host import HostMemory
from spirv_mlir.simulator.memory.pointers import Pointer
from spirv_mlir.simulator.memory.storage import Memory
from spirv_mlir.simulator.values import EVERYONE, Array, Held, Spot, first_spot


class Access(NamedTuple):
    """One scalar, vector or matrix that the `active` invocations read or write. A struct makes several.

    `offset` has the first byte in `memory` for each invocation. `cells` are those of the memory's storage,
    with the parts of the value along the first axis; for a write, `bits` has what goes into each.
    """

    kind: AccessKind
    memory: Memory
    offset: Array
    cells: Array
    active: Array
    pointer: Pointer
    bits: Array | None = None
    # For a compare-exchange: the invocations that find another value, and so only read.
    failed: Array | None = None

    def offset_of(self, cell: int) -> int:
        """The first byte in `memory` of one of the `cells`."""
        return int(cell) * self.memory.storage.unit - self.memory.start


class Observer:
    """Override the events that you need; the others cost nothing.

    `batch.active` are the invocations that an event is about, `batch.instruction` is what they run, and
    `batch.report` adds a finding. Keep an observer's state fit for `pickle`, which checkpoints use.
    """

    def enter_batch(self, batch: Batch) -> None:
        pass

    def leave_batch(self, batch: Batch) -> None:
        pass

    def enter_block(self, batch: Batch, block: Block) -> None:
        """All of a block's instructions follow, for the same invocations. Its parameters are set."""

    def execute(
        self, batch: Batch, instruction: Instruction, operands: Sequence[Held], result: Held | None
    ) -> None:
        """After each instruction. For a variable that a register holds, its value stands for its address."""

    def part(self, batch: Batch, block: Block, choices: Array) -> None:
        """Invocations leave a block by different edges. `choices` has the index of each one's."""

    def access(self, batch: Batch, access: Access) -> None:
        """Before an access within bounds to a buffer, to workgroup memory, or to what is restricted."""

    def after_write(self, batch: Batch, access: Access) -> None:
        pass

    def gather(self, batch: Batch, scope: str) -> None:
        """Before an op that all of a `Workgroup` or a `Subgroup` must run together."""

    def synchronize(self, batch: Batch, instruction: Instruction) -> None:
        """At a control barrier or a memory barrier, and before the access of an atomic."""

    def use_undefined(self, batch: Batch, marks: Array, purpose: Purpose | None) -> None:
        """Undefined numbers reach a purpose, or with none, are a fault as they arise. See `batch.origins`."""

    def print(self, batch: Batch, lines: Iterable[tuple[Invocation, str]]) -> None:
        pass


class Events:
    """For each event, the methods of the observers that override it."""

    enter_batch: list[Callable[..., None]]
    leave_batch: list[Callable[..., None]]
    enter_block: list[Callable[..., None]]
    execute: list[Callable[..., None]]
    part: list[Callable[..., None]]
    access: list[Callable[..., None]]
    after_write: list[Callable[..., None]]
    gather: list[Callable[..., None]]
    synchronize: list[Callable[..., None]]
    use_undefined: list[Callable[..., None]]
    print: list[Callable[..., None]]

    def __init__(self, observers: Sequence[Observer]) -> None:
        for name in Events.__annotations__:
            own = [each for each in observers if getattr(type(each), name) is not getattr(Observer, name)]
            setattr(self, name, [getattr(each, name) for each in own])


class Batch(Lanes):
    def __init__(
        self,
        launch: Launch,
        program: Program,
        groups: Sequence[int],
        host: HostMemory,
        events: Events,
        findings: Findings,
    ) -> None:
        super().__init__(len(groups), prod(launch.workgroup_size), launch.subgroup_size)
        self.shape = launch.workgroup_size
        self.launch, self.program, self.host, self.events, self.findings = (
            launch,
            program,
            host,
            events,
            findings,
        )
        # The workgroups' indices in the launch, which ascend, and the invocations' in a workgroup.
        self.group_ids: Array = np.array(groups, np.int64).reshape(-1, 1)
        self.local_ids: Array = np.arange(self.size).reshape(1, -1)
        self.registers: list[Any] = [None] * program.register_count
        # The block that runs, the op in it that runs or ran last, and the round of each loop by its head.
        self.block = program.blocks[0]
        self.instruction: Instruction = None  # type: ignore[assignment]
        self.rounds: dict[Block, int] = {}
        # All memory but the host's, by what declares it, and by the number that its addresses start with.
        self.memories: dict[object, Memory] = {}
        self.numbered: dict[int, Memory] = {}
        # What an instruction gives that is the same each time, by its op.
        self.invariants: dict[object, Held] = {}

    def invocation(self, spot: Spot) -> Invocation:
        return Invocation(self.group_ids.item(spot[-2]), spot[-1])

    def spot_of(self, invocation: Invocation) -> Spot | None:
        """None if its workgroup is not in this batch."""
        row = int(np.searchsorted(self.group_ids[:, 0], invocation.group))
        is_here = row < self.groups and self.group_ids.item(row) == invocation.group
        return (row, invocation.local) if is_here else None

    def only(self, spot: Spot) -> Array:
        """A mask of one invocation."""
        mask: Array = (self.local_ids == spot[-1]) & (np.arange(self.groups).reshape(-1, 1) == spot[-2])
        return mask

    def count(self, where: Array) -> int:
        """The invocations that have a true in any part."""
        if where is EVERYONE:
            return self.groups * self.size
        lanes = where if where.ndim == 2 else where.reshape(-1, *where.shape[-2:]).any(axis=0)
        return int(np.count_nonzero(lanes)) * (self.groups * self.size // lanes.size)

    def open_rounds(self) -> tuple[tuple[Op, int], ...]:
        heads = self.program.loops_around[self.block.index]
        return tuple((op, self.rounds.get(head, 0)) for head in heads if (op := head.construct or head.exit))

    def witness(self, spot: Spot, op: Op | None = None) -> Witness:
        return Witness(op or self.instruction.op, self.invocation(spot), self.block.calls, self.open_rounds())

    def report(
        self, code: str, where: Array, finding: Callable[[Witness, Spot], Finding], op: Op | None = None
    ) -> None:
        """`where` has a true for each invocation that meets a hazard, at `op` or the present instruction."""

        def first() -> Finding:
            return finding(self.witness(spot := first_spot(where), op), spot)

        self.findings.add(code, op or self.instruction.op, first, self.count(where))

    def undefined(self, op: Op, where: Array, reason: str, *numbers: Array, **details: Any) -> Array | None:
        marks = super().undefined(op, where, reason, *numbers, **details)
        if marks is not None and details.get("is_immediate"):
            self.use(marks, self.active, None)
        return marks

    def mark_for(self, origin: Origin) -> np.int32:
        is_new = not origin.defined_bits
        return super().mark_for(
            origin._replace(calls=self.block.calls, rounds=self.open_rounds()) if is_new else origin
        )

    def use(self, marks: Array, active: Array, purpose: Purpose | None) -> None:
        if self.events.use_undefined and (marks := marks * active).any():
            for tell in self.events.use_undefined:
                tell(self, marks, purpose)
