"""The state of some workgroups that run together, and of the launch that they belong to."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from spirv_mlir.ir.layout import Rules
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import Type
from spirv_mlir.simulator.dispatch import Dispatch, Slot
from spirv_mlir.simulator.findings import Account, Findings, Invocation
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.ordering import Ordering
from spirv_mlir.simulator.values import EVERYONE, Array

if TYPE_CHECKING:
    from spirv_mlir.simulator.memory import Buffer, Memory

# The place of one number in an array: its part, its workgroup in the batch, and its invocation.
Spot = tuple[int, ...]


def first_spot(where: Array) -> Spot:
    """The first invocation that has a true, and the first part in which it has."""
    by_invocation = np.moveaxis(where, (-2, -1), (0, 1))
    group, local, *part = map(int, np.unravel_index(by_invocation.argmax(), by_invocation.shape))
    return (*part, group, local)


def at(array: Array, spot: Spot) -> Any:
    """The number at a spot, as if the array were broadcast to it."""
    spot = ((0,) * array.ndim + spot)[-array.ndim :]
    return array[tuple(index if extent > 1 else 0 for index, extent in zip(spot, array.shape))]


class Launch:
    """What outlasts a batch."""

    def __init__(self, dispatch: Dispatch, rules: Rules) -> None:
        self.dispatch, self.rules = dispatch, rules
        self.findings = Findings(dispatch.groups, dispatch.workgroup_size)
        self.buffers: dict[Slot, Buffer] = {}
        # The bindings that the kernel declares, or that a made-up pointer leads to, with its pointee.
        self.claimed: dict[Slot, Type | None] = {}
        self.push: Buffer | None = None
        # OpenCL's variables that all workgroups share.
        self.variables: dict[Op, Buffer] = {}
        # The ops that touch shared memory, numbered from 1 for the shadows.
        self.op_numbers: dict[Op, int] = {}
        # The buffers that some op may write; None if that may be any.
        self.written: set[Slot] | None = None
        self.has_subgroup_barriers = False
        # For each workgroup, `Ordering.released` of the invocation that released most. None without atomics.
        self.released: Array | None = None
        # The buffers for which the last writer of each cell is wanted.
        self.watched: set[Slot] = set()
        self.printed: list[str] = []
        self.op_count = 0


class Batch(Lanes):
    def __init__(self, launch: Launch, first_group: int, groups: int) -> None:
        dispatch = launch.dispatch
        super().__init__(groups, prod(dispatch.workgroup_size), dispatch.subgroup_size)
        self.shape = dispatch.workgroup_size
        self.launch, self.first_group = launch, first_group
        self.group_ids = np.arange(first_group, first_group + groups).reshape(-1, 1)
        self.local_ids = np.arange(self.size).reshape(1, -1)
        self.ordering = Ordering()
        # All but buffers, by what declares them; and all by the number that their addresses start with.
        self.memories: dict[Hashable, Memory] = {}
        self.numbered: dict[int, Memory] = {}
        # The memory in which each op last found something unset.
        self.unset_reads: dict[Op, Memory] = {}
        # The latest time that each branch sent invocations different ways: who was there, and their choices.
        self.partings: dict[Op, tuple[Array, Array]] = {}

    def invocation(self, spot: Spot) -> Invocation:
        return Invocation(self.first_group + spot[-2], spot[-1])

    def count(self, where: Array) -> int:
        """The invocations that have a true in any part."""
        if where is EVERYONE:
            return self.groups * self.size
        lanes = where.reshape(-1, *where.shape[-2:]).any(axis=0)
        return int(np.count_nonzero(lanes)) * (self.groups * self.size // lanes.size)

    def report(self, code: str, op: Op, where: Array, account: Callable[[Spot], Account]) -> None:
        """`where` has a true for each invocation that meets the hazard."""
        spot = first_spot(where)
        self.launch.findings.add(code, op, self.invocation(spot), self.count(where), lambda: account(spot))

    def use(self, sink: Op, marks: Array, active: Array, purpose: str) -> None:
        """Reports the ops whose undefined numbers, by these marks, reach a `purpose` such as "a branch"."""
        marks = marks * active
        for mark in np.unique(marks[marks != 0]).tolist():
            self._report_origin(mark, sink, marks == mark, purpose)

    def _report_origin(self, mark: int, sink: Op, where: Array, purpose: str) -> None:
        origin, user = self.origins[mark - 1], first_spot(where)
        # The value may have come from another invocation, through memory or a shuffle.
        own = origin.where & (self.local_ids == user[-1]) & (self.group_ids == self.first_group + user[-2])
        spot = first_spot(own if own.any() else origin.where)

        def account() -> Account:
            numbers = [at(each, spot) for each in origin.numbers]
            if origin.code == "uninitialized-read":
                numbers = [self.unset_reads[origin.op].element(int(numbers[0]))]
            place = "" if sink is origin.op else f" on line {sink.line + 1}"
            text = f"{origin.reason.format(*numbers)}; the value reaches {purpose}{place}"
            return text, [(sink, f"the value reaches {purpose}")]

        self.launch.findings.add(origin.code, origin.op, self.invocation(spot), self.count(where), account)
