"""Finds the op that made a NaN which ends up in a buffer, though the given data has none."""

from __future__ import annotations

import numpy as np

from spirv_mlir.execute.arrays import as_numbers
from spirv_mlir.execute.outcome import Outcome
from spirv_mlir.execute.preparing import arrays_of
from spirv_mlir.execute.simulating import simulation_of
from spirv_mlir.kernel.blame import made_up_among
from spirv_mlir.kernel.influences import influences_in
from spirv_mlir.kernel.launch.resolver import Plan
from spirv_mlir.kernel.program import Kind
from spirv_mlir.kernel.wording import invocation_name, name_span
from spirv_mlir.simulator.observers.numbers import NaNs
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic, Note, Severity
from spirv_mlir.text.wording import listed

_STEPS = 4096


def _has_nan(array: Array, is_bf16: bool = False) -> bool:
    numbers = as_numbers(array, is_bf16)
    return numbers.dtype.kind == "f" and bool(np.isnan(numbers).any())


def not_a_number(plan: Plan, outcome: Outcome) -> list[Diagnostic]:
    """`outcome` has the buffers that the plan's launch left. It runs again only if one of them has a NaN."""
    written = [each for each in outcome.buffers.values() if each.is_written]
    if not plan.buffers or plan.open.parameters or not any(_has_nan(r.array, r.is_bf16) for r in written):
        return []
    if any(map(_has_nan, arrays_of(plan.expect).values())):
        return []
    simulation = simulation_of(plan, [nans := NaNs()])
    while not simulation.is_done and not nans.is_settled:
        simulation.run(_STEPS)
    if nans.store is None:
        return []
    influences = influences_in(plan.launch.function, plan.launch.spec)
    feeding = set(influences.feeding(nans.store.operands))
    # A constant is made before all else, and is the cause only if nothing else is.
    makers = sorted(filter(feeding.__contains__, nans.makers), key=lambda each: each.kind is Kind.CONSTANT)
    if not makers or made_up_among(influences.of(makers[0].operands), plan):
        return []
    witness, numbers = nans.makers[makers[0]]
    given = f" from {listed([f'{each:.9g}' for each in numbers], 'and')}" if numbers else ""
    message = (
        f"{invocation_name(witness.invocation, plan.launch)} makes a NaN{given}, and it reaches a buffer"
    )
    notes = [Note(name_span(nans.store.op), "it is stored here")]
    return [Diagnostic(name_span(witness.op), message, notes, code="not-a-number", severity=Severity.WARNING)]
