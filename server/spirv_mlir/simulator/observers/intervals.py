"""What the barriers and atomics so far have ordered, for workgroup memory and for buffers apart."""

from __future__ import annotations

import numpy as np

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.ordering import INVOCATION, WORKGROUP
from spirv_mlir.simulator.values import EVERYONE, Array

# The two kinds of memory that invocations share.
TILES, BUFFERS = 0, 1
# An access remembers how many barriers came before it, up to this many.
MAX_FENCES = 4095
_START: Array = np.ones((1, 1), np.int64)
_NEVER: Array = np.zeros((1, 1), np.int64)


def updated(old: Array, where: Array, new: int | Array) -> Array:
    return np.where(where, new, old) if where is not EVERYONE else _NEVER + new


class Ordering:
    """Time is cut into intervals by the barriers that order a kind of memory. They are numbered from 1."""

    def __init__(self) -> None:
        self.clock = 1
        # By kind of memory: each workgroup's interval, and each invocation's subgroup's.
        self.group_intervals = [_START, _START]
        self.subgroup_intervals = [_START, _START]
        # Every access before this time is ordered, in every workgroup.
        self.settled = [1, 1]
        # How far the memory barriers since the last control barrier reach.
        self.fence_reach = [INVOCATION, INVOCATION]
        # The last control barrier, who was there, and `fences` just after it; and what was touched since.
        self.barrier: tuple[Op, Array, int] | None = None
        self.touched = [False, False]
        # Barriers of both sorts so far. The next three hold this count for each invocation: after its last
        # barrier for the kind, the same as of its last atomic write, and at its last atomic read.
        self.fences = 0
        self.fenced = [_NEVER, _NEVER]
        self.released = [_NEVER, _NEVER]
        self.acquired = _NEVER

    def fence(self, kinds: list[int], active: Array) -> None:
        self.fences = min(self.fences + 1, MAX_FENCES)
        for kind in kinds:
            self.fenced[kind] = updated(self.fenced[kind], active, self.fences)

    def order(self, kind: int, reach: int, arrived: Array) -> None:
        """Starts a new interval for the workgroups or subgroups that have `arrived`."""
        self.clock += 1
        self.subgroup_intervals[kind] = updated(self.subgroup_intervals[kind], arrived, self.clock)
        if reach == WORKGROUP:
            self.group_intervals[kind] = updated(self.group_intervals[kind], arrived, self.clock)
            if arrived is EVERYONE:
                self.settled[kind] = self.clock
