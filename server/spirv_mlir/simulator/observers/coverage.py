"""Records what a launch reached."""

from __future__ import annotations

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.program import Block
from spirv_mlir.simulator.batch import Batch, Observer


class Coverage(Observer):
    """One may watch several launches. `op_count` counts each op once for each invocation that ran it."""

    def __init__(self) -> None:
        self.blocks: set[Block] = set()
        self.op_count = 0

    def enter_block(self, batch: Batch, block: Block) -> None:
        self.blocks.add(block)
        self.op_count += (len(block.instructions) + (block.exit is not None)) * batch.count(batch.active)

    @property
    def ops(self) -> set[Op]:
        return {each.op for block in self.blocks for each in block.instructions}
