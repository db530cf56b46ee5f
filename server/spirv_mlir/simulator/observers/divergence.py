"""Finds an op that only a part of its scope runs."""

from __future__ import annotations

import numpy as np

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Divergence, Witness
from spirv_mlir.kernel.program import Block
from spirv_mlir.simulator.batch import Batch, Observer
from spirv_mlir.simulator.values import EVERYONE, Array, Spot, at, first_spot


def whole_scopes(batch: Batch, active: Array, scope: str) -> Array:
    """True for all of each `Workgroup` or `Subgroup` in which anyone is active."""
    if active.shape[1] == 1:
        return active
    whole: Array
    if scope == "Workgroup":
        whole = np.logical_or.reduce(active, axis=1, keepdims=True)
    else:
        whole = batch.by_invocation(
            np.logical_or.reduce(batch.by_subgroup(active, False), axis=-1, keepdims=True)
        )
    return EVERYONE if whole.all() else whole


class Divergences(Observer):
    def __init__(self) -> None:
        # The last time that each branch sent invocations different ways: who was there, and their choices.
        self._partings: dict[Op, tuple[Array, Array]] = {}

    def enter_batch(self, batch: Batch) -> None:
        self._partings = {}

    def part(self, batch: Batch, block: Block, choices: Array) -> None:
        if block.exit:
            self._partings.pop(block.exit, None)
            self._partings[block.exit] = batch.active, choices

    def gather(self, batch: Batch, scope: str) -> None:
        active = batch.active
        if active.shape[1] == 1 or not (absent := whole_scopes(batch, active, scope) & ~active).any():
            return

        def finding(witness: Witness, spot: Spot) -> Divergence:
            together = whole_scopes(batch, batch.only(spot), scope)
            missing = first_spot(absent & together)
            parted = (
                branch
                for branch, (there, choices) in reversed(self._partings.items())
                if at(there, spot) and at(there, missing) and at(choices, spot) != at(choices, missing)
            )
            arrived, expected = batch.count(active & together), batch.count(together)
            return Divergence(
                witness, batch.invocation(missing), arrived, expected, scope, next(parted, None)
            )

        batch.report("divergent-barrier", active & whole_scopes(batch, absent, scope), finding)
