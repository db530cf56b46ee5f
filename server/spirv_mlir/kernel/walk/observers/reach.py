"""Records how much of a program a walk was sure to reach, and what kept it from the rest."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.program import Block, Instruction, Kind
from spirv_mlir.kernel.program.loops import Change, Loop
from spirv_mlir.kernel.walk.machine.state import Observer, Stop, Walk
from spirv_mlir.kernel.walk.values.pointers import Memory


class Reach(Observer):
    def __init__(self) -> None:
        self.reached: set[Block] = set()
        # The blocks that lanes only may get to, each with the branches that it is open whether they took.
        self.doubtful: dict[Block, list[Block]] = {}
        # The loops whose rounds take different ways, each with a count of rounds that were passed over.
        self.skipped: dict[Op, int] = {}
        self.stop: Stop | None = None

    def block(self, walk: Walk, block: Block) -> None:
        if walk.sure:
            self.reached.add(block)
        if walk.sure != walk.lanes and block not in self.doubtful:
            self.doubtful[block] = [fork for fork, _ in walk.path.forks]

    def unknown_access(self, walk: Walk, instruction: Instruction, written: Sequence[Memory]) -> None:
        # It did not parse, or is of another dialect, so nothing that follows is sure.
        if instruction.kind is Kind.UNKNOWN:
            raise Stop(instruction.op)

    def skip(self, walk: Walk, loop: Loop, rounds: int | None) -> None:
        if rounds and loop.change is Change.BRANCHES:
            self.skipped.setdefault(loop.op, rounds)

    def end(self, walk: Walk) -> None:
        self.stop = self.stop or walk.stop
