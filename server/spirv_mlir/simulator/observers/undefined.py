"""Reports an undefined or unset number where it arose, once it matters."""

from __future__ import annotations

from functools import partial

import numpy as np

from spirv_mlir.kernel.findings import Finding, Purpose, Sink, Undefined, UnsetRead, Witness
from spirv_mlir.kernel.names import Element
from spirv_mlir.simulator.batch import Batch, Observer
from spirv_mlir.simulator.lanes import Origin
from spirv_mlir.simulator.values import Array, at, first_spot


def _finding(batch: Batch, origin: Origin, users: Array, purpose: Purpose | None) -> Finding:
    # The value may have come from another invocation, through memory or a shuffle.
    own = origin.where & batch.only(first_spot(users))
    spot = first_spot(own if own.any() else origin.where)
    witness = Witness(origin.op, batch.invocation(spot), origin.calls, origin.rounds)
    numbers = [at(each, spot).item() for each in origin.numbers]
    user = batch.block.exit if purpose is Purpose.BRANCH else batch.instruction.op
    sink = Sink(user, purpose) if user and purpose else None
    if origin.unset and sink:
        return UnsetRead(witness, Element(origin.unset, numbers[0]), sink)
    return Undefined(witness, origin.reason, numbers, sink, origin.is_bad_index)


class UndefinedUses(Observer):
    def use_undefined(self, batch: Batch, marks: Array, purpose: Purpose | None) -> None:
        for mark in np.unique(marks[marks > 0]).tolist():
            origin, users = batch.origins[mark - 1], marks == mark
            if not (origin.is_immediate and purpose):
                code = "uninitialized-read" if origin.unset else "undefined-result"
                code = "out-of-bounds" if origin.is_bad_index else code
                batch.findings.add(
                    code, origin.op, partial(_finding, batch, origin, users, purpose), batch.count(users)
                )
