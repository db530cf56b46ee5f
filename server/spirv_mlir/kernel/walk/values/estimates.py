"""Who shares a term, and its number in each lane if whatever all lanes share counts as 0."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from spirv_mlir.ir import types as t
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.integers import clamped, integer_ops
from spirv_mlir.ir.queries import form_query
from spirv_mlir.kernel.walk.values import terms
from spirv_mlir.kernel.walk.values.numbers import (
    ZERO,
    Number,
    Vector,
    blended_numbers,
    computed,
    lanes_holding,
    moved,
)
from spirv_mlir.kernel.walk.values.pointers import Pointer
from spirv_mlir.kernel.walk.values.terms import Selection, Spread, Value, selected

# What an estimate rests on, as bits: a shared value that counts as 0, and a loop's first round.
STAND_IN, FIRST_ROUND = 1, 2
# A push constant or a uniform that nothing gave, memory's contents, and the former setting lanes apart.
PARAMETER, DATA, GUESSED_PITCH = 4, 8, 16


class Estimate(NamedTuple):
    """Without a `number`, `reason` completes the sentence "The address …"."""

    number: Number | None
    spread: Spread
    basis: int = 0
    reason: str = ""


@form_query
def integer_widths(form: Form) -> list[int] | None:
    """The widths of the operands and then of the result, for a well-formed op of `ir/integers.py`."""
    types, meaning = [*form.operand_types, *form.result_types], integer_ops(32).get(form.name)
    widths = [each.width for each in map(t.scalar_of, types) if isinstance(each, t.IntegerType)]
    is_fit = meaning and len(widths) == len(types) == meaning.operand_count + 1
    return widths if is_fit and min(widths) > 0 and max(widths) <= 64 else None


@lru_cache(1024)
def _is_same_in_subgroups(vector: Vector, size: int) -> bool:
    return all(value == vector.values[lane - lane % size] for lane, value in enumerate(vector.values))


def _inputs(selection: Selection) -> Sequence[Selection]:
    value, path = selection
    if isinstance(value, terms.Computed):
        return terms.operands_for(value, path) or [selected(each) for each in value.operands]
    if isinstance(value, terms.Loaded):
        return [selected(index) for _, index, _, _ in value.pointer.indices]
    if isinstance(value, terms.Mixed):
        return [selected(each, path) for _, each in value.ways]
    if isinstance(value, terms.Either):
        return [selected(value.first, path), selected(value.second, path), *map(selected, value.conditions)]
    if isinstance(value, terms.Later):
        first = value.second if value.first is terms.UNSET else value.first
        return [selected(first, path), selected(value.second, path)]
    return [selected(each) for each in value] if isinstance(value, tuple) else ()


def _moves_alike(first: Number | None, second: Number | None) -> bool:
    if first is None or second is None:
        return False
    gap = moved(first.vector, second.vector, -1) if second.vector else first.vector
    return gap is None or gap.low == gap.high


class Estimates:
    """Keeps what it has worked out, so one serves all values of a walk."""

    def __init__(self, count: int, subgroup_size: int) -> None:
        self._count, self._subgroup_size = count, subgroup_size
        self._known: dict[Selection, Estimate] = {}

    def of(self, value: Value) -> Estimate:
        return terms.folded(selected(value), _inputs, self._combined, self._known)

    def of_address(self, pointer: Pointer) -> Estimate:
        vector, offset, spread, basis = pointer.vector, pointer.offset, Spread.WORKGROUP, 0
        for container, index, _, _ in pointer.indices:
            if type(index) is not Number:
                estimate = self.of(index)
                if (number := estimate.number) is None:
                    return estimate
                vector = moved(vector, number.vector, container.stride) if number.vector else vector
                offset += number.offset * container.stride
                spread, basis = max(spread, estimate.spread), basis | estimate.basis
        return Estimate(Number(vector, offset), Spread.LANE if vector else spread, basis)

    def _combined(self, selection: Selection, inputs: list[Estimate]) -> Estimate:
        value, spread, basis = selection[0], Spread.WORKGROUP, 0
        if type(value) is Number:
            is_alike = value.vector and _is_same_in_subgroups(value.vector, self._subgroup_size)
            return Estimate(value, Spread.SUBGROUP if is_alike else Spread.LANE if value.vector else spread)
        for each in inputs:
            spread, basis = max(spread, each.spread), basis | each.basis
        numbers = [each.number for each in inputs if each.number]
        reason = next((each.reason for each in inputs if each.number is None), "")
        number: Number | None = None
        if isinstance(value, terms.Unknown):
            return Estimate(value.stand_in, value.spread, STAND_IN, value.reason)
        if isinstance(value, terms.Undefined) and value.stand_in:
            return Estimate(value.stand_in, Spread.LANE)
        if isinstance(value, terms.Computed):
            form = value.instruction.form
            if not reason and (widths := integer_widths(form)):
                return _integer(form.name, inputs, numbers, widths, Estimate(None, spread, basis))
            reason = reason or f"depends on `{form.name}`, which is not worked out for each lane"
        elif isinstance(value, terms.Loaded):
            basis |= PARAMETER if value.pointer.memory.storage in ("PushConstant", "Uniform") else DATA
            reason = "depends on data that each lane loads"
        elif isinstance(value, terms.Mixed):
            spread = Spread.LANE
            for (lanes, _), way in zip(value.ways, () if reason else numbers):
                number = blended_numbers(lanes, way, number or way, self._count)
        elif isinstance(value, (terms.Either, terms.Later)):
            is_alike = _moves_alike(inputs[0].number, inputs[1].number)
            if isinstance(value, terms.Later):
                basis |= FIRST_ROUND
                number = inputs[0].number if is_alike else None
                reason = reason or "moves by a different amount in each lane on every pass of a loop"
            else:
                is_same = is_alike and numbers[0].at(0) == numbers[1].at(0)
                is_shared = all(each.spread < Spread.LANE for each in inputs[2:]) and not reason
                number, basis = numbers[0] if is_same or is_shared else None, basis | STAND_IN
                reason = reason or "depends on a branch whose condition is not known"
        elif isinstance(value, (terms.Shuffled, terms.Reduced)):
            spread = value.spread if isinstance(value, terms.Shuffled) else Spread.SUBGROUP
            basis, reason = DATA, "depends on data of other lanes"
        elif not isinstance(value, tuple):
            spread, reason = Spread.LANE, "depends on a value that is undefined"
        if number is None and spread < Spread.LANE:
            return Estimate(ZERO, spread, basis | STAND_IN)
        return Estimate(number, spread, basis, "" if number else reason or terms.OPAQUE.reason)


def _integer(
    name: str, inputs: list[Estimate], numbers: list[Number], widths: list[int], joint: Estimate
) -> Estimate:
    meaning, (_, spread, basis, _) = integer_ops(widths[0])[name], joint
    if meaning.compute is clamped and numbers[1].low > numbers[2].low:
        # Its bounds cross only because one of them counts as 0.
        numbers = [numbers[0], numbers[2], numbers[2]]
    is_varying, test = spread is Spread.LANE, meaning.is_undefined
    if is_varying and test and lanes_holding(test, meaning.is_signed, numbers, widths):
        return Estimate(None, spread, basis, "divides or shifts by a value that is known only at run time")
    has_parameter = any(each.basis & PARAMETER and each.spread < Spread.LANE for each in inputs)
    if is_varying and has_parameter and name not in ("spirv.IAdd", "spirv.ISub"):
        basis |= GUESSED_PITCH
    return Estimate(computed(name, numbers, widths, widths[-1]), spread, basis)
