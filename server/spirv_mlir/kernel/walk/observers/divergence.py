"""Finds the ops that only a part of their scope reaches, and the loops that lanes never leave."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from functools import partial

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Divergence, Endless, Findings, Invocation
from spirv_mlir.kernel.program import Block, Instruction
from spirv_mlir.kernel.program.loops import Loop
from spirv_mlir.kernel.rules import required_scope
from spirv_mlir.kernel.walk.machine.state import Observer, Walk
from spirv_mlir.kernel.walk.values.lanes import Lanes, first_lane
from spirv_mlir.kernel.walk.values.terms import Value

_MAX_PARTINGS = 256


class Convergence(Observer):
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        # The latest branches at which lanes parted, each with the lanes of one way, and all that were there.
        self._partings: deque[tuple[Op | None, Lanes, Lanes]] = deque(maxlen=_MAX_PARTINGS)

    def branch(self, walk: Walk, block: Block, condition: Value, ways: Sequence[Lanes]) -> None:
        self._partings += [(block.exit, lanes, walk.lanes) for lanes in ways[1:] if 0 != lanes != walk.lanes]

    def collective(self, walk: Walk, instruction: Instruction) -> None:
        scope = required_scope(instruction.form)
        if scope is None or walk.lanes == walk.everyone:
            return
        walk.uses_subgroup_size |= scope == "Subgroup"
        for expected in walk.subgroups if scope == "Subgroup" else [walk.everyone]:
            if (present := expected & walk.sure) and (absent := expected & ~walk.lanes & ~walk.halted):
                here, away = first_lane(present), first_lane(absent)
                both, witness = 1 << here | 1 << away, walk.witness(instruction.op, here, instruction.calls)
                partings = reversed(self._partings)
                branches = (
                    op for op, some, every in partings if every & both == both and 0 != some & both != both
                )
                counts = (expected & walk.lanes).bit_count(), expected.bit_count()
                finding = partial(
                    Divergence, witness, Invocation(walk.group, away), *counts, scope, next(branches, None)
                )
                return self._findings.add("divergent-barrier", instruction.op, finding)

    def endless(self, walk: Walk, loop: Loop) -> None:
        witness = walk.witness(loop.op, first_lane(walk.sure), loop.head.calls)
        test = next((block.exit for block in loop.exits if block.selector), None)
        self._findings.add("endless-loop", loop.op, partial(Endless, witness, test))
