"""What a search steers by: the loops that repeated, and how far each shut branch was from opening."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from spirv_mlir.kernel.program import Block, Instruction
from spirv_mlir.simulator.batch import Batch, Observer
from spirv_mlir.simulator.values import Array, Held, signed


class RepeatedLoops(Observer):
    """Has the index of the first block of each loop that has come round twice."""

    def __init__(self) -> None:
        self.heads: set[int] = set()

    def enter_block(self, batch: Batch, block: Block) -> None:
        if block.loop_end is not None and batch.rounds.get(block, 0) > 1:
            self.heads.add(block.index)


class FirstOperands(Observer):
    def __init__(self, instructions: Iterable[Instruction]) -> None:
        self._wanted = set(instructions)
        self._seen: dict[Instruction, tuple[Sequence[Held], Array]] = {}

    def execute(
        self, batch: Batch, instruction: Instruction, operands: Sequence[Held], result: Held | None
    ) -> None:
        if instruction in self._wanted:
            self._wanted.remove(instruction)
            self._seen[instruction] = operands, batch.active

    def ranges(self, instruction: Instruction) -> list[tuple[float, float]]:
        """The least and the greatest number of each operand. Empty if it has not run, or met no number."""
        operands, active = self._seen.get(instruction, ((), None))
        found = []
        for each in operands:
            data = signed(each.data) if each.data.dtype.kind == "u" else each.data
            numbers, is_active = np.broadcast_arrays(data, np.asarray(active))
            if not len(numbers := numbers[is_active & np.isfinite(numbers)]):
                return []
            found.append((numbers.min().item(), numbers.max().item()))
        return found
