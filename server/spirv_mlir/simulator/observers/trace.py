"""Keeps the values that one invocation computes, with those of the rest of its subgroup."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.findings import Invocation
from spirv_mlir.kernel.names import Variable, name_of
from spirv_mlir.kernel.program import Block, Instruction, Kind
from spirv_mlir.simulator.batch import Batch, Observer
from spirv_mlir.simulator.memory.pointers import Address
from spirv_mlir.simulator.values import Array, Held, Spot, at, signed
from spirv_mlir.spec.effects import Effect, ops_that

# Of each value, the first rounds are kept, and the last.
KEPT_ROUNDS = 32
MAX_EVENTS = 100_000
_SHOWN_PARTS = 16
_SHOWN_WITHOUT_OPERANDS = ops_that(Effect.CROSSES_LANES | Effect.IS_SPECIALIZED)


class Sample(NamedTuple):
    """A value in one subgroup. Its arrays have the lane as their last axis, and `lane` is traced."""

    type: t.Type
    numbers: Array | tuple[Sample, ...]
    undefined: Array | None
    active: Array
    lane: int
    # For a pointer into one memory, whose `numbers` are offsets.
    variable: Variable | None = None

    def text(self, lane: int | None = None) -> str:
        lane = self.lane if lane is None else lane
        if isinstance(self.numbers, tuple):
            more = (t.part_count(self.type) or 0) > len(self.numbers)
            return "{" + ", ".join([*(part.text(lane) for part in self.numbers), *["…"] * more]) + "}"
        numbers = _of_lane(self.numbers, lane)
        marks = np.broadcast_to(
            0 if self.undefined is None else _of_lane(self.undefined, lane), numbers.shape
        )
        if isinstance(self.type, t.PointerType) and not marks:
            name = self.variable and self.variable.element(int(numbers), self.type.pointee)
            return f"&{name}" if name else hex(int(numbers))
        return _spelled(numbers, marks)


def _of_lane(array: Array, lane: int) -> Array:
    return array[..., lane if array.shape[-1] > 1 else 0]


def _spelled(numbers: Array, marks: Array) -> str:
    if numbers.ndim:
        return "[" + ", ".join(map(_spelled, numbers, marks)) + "]"
    return "undefined" if marks else str(numbers[()]).lower()


class History:
    def __init__(self) -> None:
        self.first: list[Sample] = []
        self.last: Sample | None = None
        self.count = 0


def sample_of(batch: Batch, spot: Spot, type_: t.Type, held: Held) -> Sample:
    """A value in the subgroup of the invocation at `spot`."""
    group, (subgroup, lane) = spot[0], divmod(spot[1], batch.subgroup_size)
    lanes = slice(subgroup * batch.subgroup_size, (subgroup + 1) * batch.subgroup_size)

    def cut(array: Array) -> Array:
        row = array[..., group if array.shape[-2] > 1 else 0, :]
        return (row[..., lanes] if row.shape[-1] > 1 else row).copy()

    data, variable = held.data, None
    active = np.broadcast_to(cut(batch.active), len(range(batch.size)[lanes]))
    if isinstance(data, tuple):
        types = (t.part_type(type_, index) or t.UNKNOWN for index in range(_SHOWN_PARTS))
        return Sample(
            type_, tuple(sample_of(batch, spot, *each) for each in zip(types, data)), None, active, lane
        )
    if isinstance(data, Address):
        pointer = data.pointer
        data, variable = pointer.offset, pointer.memory.variable if pointer.memory else None
    elif data.dtype.kind == "u" and getattr(t.scalar_of(type_), "sign", "") != "u":
        data = signed(data)
    return Sample(
        type_, cut(data), None if held.undefined is None else cut(held.undefined), active, lane, variable
    )


class Event(NamedTuple):
    """A value that was computed, or a store. `element` names what a load or a store reaches."""

    subject: Value | Op
    sample: Sample
    element: str = ""


def _element(batch: Batch, spot: Spot, access: Instruction, pointer: Held) -> str:
    if isinstance(pointer.data, Address):
        return sample_of(batch, spot, access.form.operand_types[0], pointer).text().removeprefix("&")
    return name_of(batch.program.makers[access.operands[0]].op.results[0])


class Trace(Observer):
    """`histories` are by value, and by op for stores. `events` are in order, if `keeps_order`."""

    def __init__(self, invocation: Invocation, keeps_order: bool = False) -> None:
        self.invocation, self._room = invocation, MAX_EVENTS if keeps_order else 0
        self.histories: dict[Value | Op, History] = {}
        self.events: list[Event] = []
        self.event_count = 0
        # Where the invocation is in the batch, and the same while it is active.
        self._home: Spot | None = None
        self._spot: Spot | None = None

    def enter_batch(self, batch: Batch) -> None:
        self._home = batch.spot_of(self.invocation)

    def enter_block(self, batch: Batch, block: Block) -> None:
        self._spot = spot = self._home if self._home and at(batch.active, self._home) else None
        for value, register in zip(block.named, block.parameters):
            if spot:
                self._keep(Event(value, sample_of(batch, spot, value.type, batch.registers[register])))

    def execute(
        self, batch: Batch, instruction: Instruction, operands: Sequence[Held], result: Held | None
    ) -> None:
        if not (spot := self._spot):
            return
        op, kind, types = instruction.op, instruction.kind, instruction.form.operand_types
        if instruction.form.name in ops_that(Effect.STORES):
            element = _element(batch, spot, instruction, operands[0])
            self._keep(Event(op, sample_of(batch, spot, types[1], operands[1]), element))
        elif result and kind is Kind.ARGUMENT:
            (value,) = instruction.values
            self._keep(Event(value, sample_of(batch, spot, value.type, result)))
        elif (
            result
            and op.results
            and kind is not Kind.LOCAL
            and (operands or op.name in _SHOWN_WITHOUT_OPERANDS)
        ):
            sample = sample_of(batch, spot, instruction.form.result_types[0], result)
            is_load = self._room and instruction.form.name in ops_that(Effect.LOADS)
            element = _element(batch, spot, instruction, operands[0]) if is_load else ""
            self._keep(Event(op.results[0], sample, element))

    def _keep(self, event: Event) -> None:
        history = self.histories.get(event.subject) or self.histories.setdefault(event.subject, History())
        history.last, history.count = event.sample, history.count + 1
        if history.count <= KEPT_ROUNDS:
            history.first.append(event.sample)
        self.event_count += 1
        if self.event_count <= self._room:
            self.events.append(event)
