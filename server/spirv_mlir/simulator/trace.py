"""Keeps the values that one invocation computes, with those of the rest of its subgroup."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.simulator.batch import Batch, at
from spirv_mlir.simulator.findings import Invocation
from spirv_mlir.simulator.memory import Declared, element_of
from spirv_mlir.simulator.pointers import Address
from spirv_mlir.simulator.program import Node
from spirv_mlir.simulator.values import Array, Held, signed
from spirv_mlir.spec.effects import Effect, ops_that

# Of each value, the first rounds are kept, and the last.
KEPT_ROUNDS = 32
MAX_EVENTS = 100_000
_SHOWN_PARTS = 16


class Sample(NamedTuple):
    """A value in one subgroup. Its arrays have the lane as their last axis, and `lane` is traced."""

    type: t.Type
    numbers: Array | tuple[Sample, ...]
    undefined: Array | None
    active: Array
    lane: int
    # For a pointer into one memory, whose `numbers` are offsets.
    memory: Declared | None = None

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
            name = self.memory and element_of(self.memory, int(numbers), self.type.pointee)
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


class Trace:
    """`histories` are by value, and by op for stores. `events` are in order, if `keeps_order`."""

    def __init__(self, invocation: Invocation, keeps_order: bool = False) -> None:
        self.invocation, self._room = invocation, MAX_EVENTS if keeps_order else 0
        self.histories: dict[Value | Op, History] = {}
        self.events: list[tuple[Value | Op, Sample]] = []
        self.event_count = 0

    def is_among(self, batch: Batch) -> bool:
        return bool(at(batch.active, (self.invocation.group - batch.first_group, self.invocation.local)))

    def add_step(self, batch: Batch, node: Node, operands: Sequence[Held], result: Held | None) -> None:
        op = node.op
        if result and (node.argument or (op.results and node.operands) or op.name in _SHOWN_WITHOUT_OPERANDS):
            self.add(batch, node.argument or op.results[0], result)
        elif op.name in ops_that(Effect.STORES):
            self._keep(op, self._sample(batch, op.operands[1].type, operands[1]))

    def add(self, batch: Batch, value: Value, held: Held) -> None:
        self._keep(value, self._sample(batch, value.type, held))

    def _keep(self, subject: Value | Op, sample: Sample) -> None:
        history = self.histories.get(subject) or self.histories.setdefault(subject, History())
        history.last, history.count = sample, history.count + 1
        if history.count <= KEPT_ROUNDS:
            history.first.append(sample)
        self.event_count += 1
        if self.event_count <= self._room:
            self.events.append((subject, sample))

    def _sample(self, batch: Batch, type_: t.Type, held: Held) -> Sample:
        group, (subgroup, lane) = (
            self.invocation.group - batch.first_group,
            divmod(self.invocation.local, batch.subgroup_size),
        )
        lanes = slice(subgroup * batch.subgroup_size, (subgroup + 1) * batch.subgroup_size)

        def cut(array: Array) -> Array:
            row = array[..., group if array.shape[-2] > 1 else 0, :]
            return (row[..., lanes] if row.shape[-1] > 1 else row).copy()

        data, memory = held.data, None
        active = np.broadcast_to(cut(batch.active), len(range(batch.size)[lanes]))
        if isinstance(data, tuple):
            types = (t.part_type(type_, index) or t.UNKNOWN for index in range(_SHOWN_PARTS))
            parts = tuple(self._sample(batch, *each) for each in zip(types, data))
            return Sample(type_, parts, None, active, lane)
        if isinstance(data, Address):
            pointer = data.pointer
            data, memory = pointer.offset, pointer.memory.declared if pointer.memory else None
        elif data.dtype.kind == "u" and getattr(t.scalar_of(type_), "sign", "") != "u":
            data = signed(data)
        return Sample(
            type_, cut(data), None if held.undefined is None else cut(held.undefined), active, lane, memory
        )


_SHOWN_WITHOUT_OPERANDS = ops_that(Effect.CROSSES_LANES | Effect.IS_SPECIALIZED)
