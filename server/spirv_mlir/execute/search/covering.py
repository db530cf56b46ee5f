"""The least count of workgroups that covers the given buffers."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.simulating import simulation_of
from spirv_mlir.kernel.influences import influences_in
from spirv_mlir.kernel.launch.guesses import used_axes
from spirv_mlir.kernel.launch.resolver import Plan
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.batch import Access, Batch, Observer
from spirv_mlir.simulator.simulation import MAX_WORKGROUPS

_MOST_STEPS = 2_000_000
# For each buffer, the first byte that a workgroup touches and the one after its last.
Extents = dict[Slot, tuple[int, int]]


class _Extents(Observer):
    def __init__(self, slots: set[Slot]) -> None:
        self._slots = slots
        self.found: Extents = {}
        self.sizes: dict[Slot, int] = {}

    def access(self, batch: Batch, access: Access) -> None:
        if (slot := access.memory.slot) in self._slots and slot is not None:
            cells, active = np.broadcast_arrays(access.cells, access.active)
            first, end = access.offset_of(cells[active].min()), access.offset_of(cells[active].max() + 1)
            known = self.found.get(slot, (first, end))
            self.found[slot], self.sizes[slot] = (
                (min(first, known[0]), max(end, known[1])),
                access.memory.size,
            )


def _least(holds: Callable[[int], bool], most: int) -> int | None:
    """The least number from 2 on for which something holds that then goes on holding."""
    low, high = 1, 2
    while not holds(high):
        if high >= most:
            return None
        low, high = high, min(2 * high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


class _Coverer:
    """Runs only the last workgroup of each count that it tries."""

    def __init__(self, plan: Plan) -> None:
        given = {*plan.buffers, *plan.expect}
        self._plan, self._slots = (
            plan,
            given | {slot for slot, holder in plan.aliases.items() if holder in given},
        )
        self.counts = [1, 1, 1]
        self._sizes: dict[Slot, int] = {}
        self._known: dict[tuple[int, int, int], Extents] = {}

    def extents(self, axis: int, count: int) -> Extents:
        x, y, z = (count if n == axis else own for n, own in enumerate(self.counts))
        if (x, y, z) not in self._known:
            plan = self._plan._replace(launch=self._plan.launch._replace(groups=(x, y, z)))
            simulation_of(plan, [seen := _Extents(self._slots)], [x * y * z - 1]).run(_MOST_STEPS)
            self._known[x, y, z], self._sizes = seen.found, self._sizes | seen.sizes
        return self._known[x, y, z]

    def steps(self, axis: int) -> dict[Slot, int]:
        """How far the second workgroup along an axis is from the first, in each buffer where they differ."""
        first, second = self.extents(axis, 1), self.extents(axis, 2)
        shared = first.keys() & second.keys()
        return {slot: step for slot in sorted(shared) if (step := second[slot][0] - first[slot][0]) > 0}

    def count_along(self, axis: int) -> int:
        steps, first = self.steps(axis), self.extents(axis, 1)
        if not steps or all(first[slot][1] >= self._sizes[slot] for slot in steps):
            return 1
        # A workgroup that has come to the end of a buffer is the last that the kernel can have.
        moving = [slot for slot in steps if first[slot][1] < self._sizes[slot]]
        others = self.counts[axis - 1] * self.counts[axis - 2]

        def is_past(count: int) -> bool:
            return not self.extents(axis, count).keys() >= steps.keys()

        def is_done(count: int) -> bool:
            extents = self.extents(axis, count)
            return is_past(count) or all(extents[slot][1] >= self._sizes[slot] for slot in moving)

        count = _least(is_done, MAX_WORKGROUPS // others)
        return 1 if count is None else count - is_past(count)


def covering(plan: Plan) -> Plan:
    """With an open count of workgroups made the least that reaches the ends of the given buffers."""
    if not plan.open.groups or not (plan.buffers or plan.expect):
        return plan
    axes = [each.number for each in used_axes(plan, influences_in(plan.launch.function, plan.launch.spec))]
    coverer = _Coverer(plan)
    # What cannot be simulated may yet run on a device.
    with suppress(Refusal):
        # The axis with the longest steps is the outermost.
        for axis in sorted(axes, key=lambda each: -max(coverer.steps(each).values(), default=0)):
            coverer.counts[axis] = coverer.count_along(axis)
    x, y, z = coverer.counts
    return plan._replace(launch=plan.launch._replace(groups=(x, y, z)))
