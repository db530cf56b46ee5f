"""Holds a buffer to what `--expect` says."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spirv_mlir.analysis.bindings import Slot, slot_name
from spirv_mlir.execute.arrays import as_numbers
from spirv_mlir.execute.outcome import Outcome, Result
from spirv_mlir.execute.preparing import arrays_of, variable_at
from spirv_mlir.ir.types import IntegerType
from spirv_mlir.kernel.findings import Witness
from spirv_mlir.kernel.launch.resolver import Plan
from spirv_mlir.kernel.wording import invocation_name, name_span
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic, Note

UNMET = "unmet-expectation"
_SHOWN = 4
# By a float's bytes. They allow for a sum that is taken in another order.
_RELATIVE_TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-9}
# Given a buffer and the first byte of an element in it.
LastWriter = Callable[[Slot, int], "Witness | None"]


def differences(
    got: Array, wanted: Array, rtol: float | None = None, atol: float | None = None, size: int = 0
) -> Array:
    """The flat indices at which two arrays of numbers differ by more than rounding.

    By default integers are held exactly. A float of `size` bytes, or else of its own size, may also be off by
    a tenth of its relative tolerance times the typical magnitude, for a sum whose terms cancel.
    """
    with np.errstate(all="ignore"):
        differs = got != wanted
        if (wanted.dtype.kind in "fc" or rtol or atol) and differs.any():
            default = _RELATIVE_TOLERANCES.get(size or wanted.itemsize, 0) * (wanted.dtype.kind in "fc")
            got, wanted = (each.astype(np.result_type(wanted, np.float32)) for each in (got, wanted))
            if atol is None:
                magnitudes = abs(wanted[np.isfinite(wanted) & (wanted != 0)])
                atol = default / 10 * float(np.median(magnitudes)) if len(magnitudes) else 0
            differs &= ~np.isclose(got, wanted, default if rtol is None else rtol, atol, equal_nan=True)
    return np.flatnonzero(differs)


def _buffer_name(plan: Plan, slot: Slot) -> str:
    variable = variable_at(plan.launch.function, slot)
    return variable.label or f"buffer {slot_name(slot)} (`{variable.name}`)"


def _unmet(plan: Plan, slot: Slot, result: Result, last_writer: LastWriter | None) -> Diagnostic | None:
    wanted, rtol, atol = arrays_of(plan.expect)[slot], plan.request.rtol, plan.request.atol
    size, remark = wanted.itemsize, ""
    got = result.array.reshape(-1).view(wanted.dtype).reshape(wanted.shape)
    if (
        wanted.dtype.kind == "f"
        and isinstance(result.scalar, IntegerType)
        and result.scalar.width == 8 * size
    ):
        # A tolerance would let any small integer pass for a float near zero.
        rtol, atol, remark = (
            rtol or 0,
            atol or 0,
            f"; the kernel has `{result.scalar}` there, and floats are expected",
        )
    got, wanted = (as_numbers(each, result.is_bf16) for each in (got, wanted))
    if not len(wrong := differences(got, wanted, rtol, atol, size)):
        return None
    texts, writers = [], []
    for index in wrong[:_SHOWN].tolist():
        element = f"[{','.join(map(str, np.unravel_index(index, wanted.shape or (1,))))}]"
        text = f"{element} is {got.flat[index]!s}, not {wanted.flat[index]!s}"
        if writer := last_writer and last_writer(slot, index * size):
            text += f", last written by {invocation_name(writer.invocation, plan.launch)}"
            writers.append(writer.op)
        texts.append(text + (", never written" if last_writer and not writer else ""))
    place = variable_at(plan.launch.function, slot).op
    first, *others = dict.fromkeys([*writers, place])
    message = (
        f"{len(wrong):,} of the {wanted.size:,} numbers in {_buffer_name(plan, slot)} are not as expected"
    )
    notes = [Note(name_span(op), "also wrote one of them") for op in others if op is not place]
    return Diagnostic(name_span(first), f"{message}: {'; '.join(texts)}{remark}", notes, code=UNMET)


def unmet_expectations(
    plan: Plan, outcome: Outcome, last_writer: LastWriter | None = None
) -> list[Diagnostic]:
    """Also counts, in the outcome, those that are met."""
    found = [
        unmet for slot in plan.expect if (unmet := _unmet(plan, slot, outcome.buffers[slot], last_writer))
    ]
    outcome.expectations_met = len(plan.expect) - len(found)
    return found


def unchecked(plan: Plan, reason: str) -> list[Diagnostic]:
    """An expectation that could not be checked is no pass."""
    return [
        Diagnostic(
            name_span(variable_at(plan.launch.function, slot).op),
            f"{_buffer_name(plan, slot)} was not held to its expectation, since {reason}",
            code=UNMET,
        )
        for slot in plan.expect
    ]
