"""Passes over code that a walk does not follow: a construct that data steers, or rounds of a long loop."""

from __future__ import annotations

from collections.abc import Hashable

from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.lanes.activity import Lanes
from spirv_mlir.kernel.lanes.numbers import Number, number_of
from spirv_mlir.kernel.walk.findings import CutShort, Endless, Witness
from spirv_mlir.kernel.walk.loops import (
    FOREVER,
    Counting,
    counting_of,
    deciding_state,
    exit_tests,
    has_fixed_test,
    passed_round,
    rounds_left,
)
from spirv_mlir.kernel.walk.memory import Local, Place, Shared
from spirv_mlir.kernel.walk.pointers import global_place
from spirv_mlir.kernel.walk.structure import Change, change_of, is_inside, summary_of
from spirv_mlir.kernel.walk.values import LATER, OPAQUE, Data, State, first_lane, narrowed, taints_of
from spirv_mlir.kernel.walk.workgroup import Stop, Workgroup

# A loop whose rounds all take the same way is walked at its ends alone, if the rest costs more steps.
# The second number is for a walk that has come far, or has seen the loop before.
_WORTH_SKIPPING, _WORTH_SKIPPING_AGAIN = 1500, 100
# A loop that does not count is watched for this many rounds, for two that start alike.
_WATCHED_ROUNDS = 64


def forget(workgroup: Workgroup, holder: Op, lanes: Lanes, keeps_order: bool = False) -> None:
    """Forgets all that some lanes may have changed in a construct or function.

    With `keeps_order` they only did to shared memory what they had done before, but with other values.
    """
    summary = summary_of(holder)
    if summary.is_unknown:
        raise Stop
    workgroup.spend(holder, len(summary.written))
    for base in summary.written:
        name = base.op.name if base.op else ""
        is_global = base.op and name == "spirv.mlir.addressof"
        place = global_place(workgroup, base.op) if base.op and is_global else workgroup.values.get(base)
        is_fixed = is_global or name == "spirv.Variable" or not is_inside(base, holder.regions[0])
        is_fixed = is_fixed or (base.op is None and base.block is holder.unit.regions[0].blocks[0])
        if isinstance(place, Place) and is_fixed:
            if not (keeps_order and isinstance(place.memory, Shared)):
                place.memory.forget(workgroup, lanes)
        elif name != "spirv.Variable" and getattr(base.type, "storage", "") != "PhysicalStorageBuffer":
            raise Stop
    if summary.has_barrier and not keeps_order:
        for memory in workgroup.shared:
            memory.order(workgroup, None)


class Rounds:
    """Counts the rounds of one run of a loop, and sees to it that they are not too many."""

    def __init__(self, workgroup: Workgroup, loop: Op) -> None:
        self.workgroup, self.loop = workgroup, loop
        self.number, self.walked, self.spent = -1, 0, workgroup.spent
        self.earlier: Hashable = None
        workgroup.repeating.discard(loop)

    def start(self) -> int:
        """Gives the number of the round that starts, having passed over some where that is worth it."""
        workgroup, walked = self.workgroup, self.walked
        cost, self.spent = workgroup.spent - self.spent, workgroup.spent
        self.number, self.walked = self.number + 1, walked + 1
        if walked == 1:
            if workgroup.search.is_screening:
                self._skip_to_last(cost)
        # Looked into at rounds 2, 4, 8 and so on, so that it costs next to nothing.
        elif walked and walked & (walked - 1) == 0:
            counting = counting_of(self.loop)
            left = rounds_left(workgroup, counting) if counting else None
            if left == FOREVER or has_fixed_test(self.loop):
                self._never_ends()
            if counting and left:
                self._skip_if_dear(counting, left, cost)
            self.earlier = None if left is not None else deciding_state(workgroup, self.loop)
        elif self.earlier is not None:
            if deciding_state(workgroup, self.loop) == self.earlier:
                self._never_ends()
            self.earlier = self.earlier if walked < _WATCHED_ROUNDS else None
        return self.number

    def _skip_to_last(self, cost: int) -> None:
        """Where all rounds touch the same shared memory, the last stands for the second.

        In that round, the loops inside do again what they did, so their ends are enough too. A witness from
        such a walk may not be exact.
        """
        workgroup, loop = self.workgroup, self.loop
        change = change_of(loop, workgroup.search.lanes.function)
        is_again = any(outer in workgroup.repeating for outer, _ in workgroup.moment.rounds)
        may_skip = change is Change.DATA or (change is Change.ADDRESSES and is_again)
        counting = counting_of(loop) if may_skip else None
        left = rounds_left(workgroup, counting) if counting else None
        if counting is None or left is None or not 1 < left < FOREVER:
            return
        if change is Change.DATA:
            workgroup.repeating.add(loop)
        elif left * cost > _WORTH_SKIPPING_AGAIN:
            workgroup.search.is_complete = False
        else:
            return
        self._skip(counting, left - 1, keeps_order=True)

    def _never_ends(self) -> None:
        workgroup = self.workgroup
        witness = Witness(self.loop, first_lane(workgroup.active), workgroup.moment)
        workgroup.report(self.loop, Endless(witness, next(iter(exit_tests(self.loop)), None)))
        raise Stop

    def _skip_if_dear(self, counting: Counting, left: int, cost: int) -> None:
        workgroup, loop, search = self.workgroup, self.loop, self.workgroup.search
        # What is carried besides the counters, such as the stage of a pipeline, takes a round to be known.
        count = left - 1 - any(isinstance(workgroup.values.get(held), Number) for held in counting.others)
        # With branches of its own, a round in the middle may do what those at the ends do not.
        change = change_of(loop, search.lanes.function)
        is_thorough = change is Change.BRANCHES or isinstance(search.subject, Value)
        affordable = (workgroup.max_steps - workgroup.spent) // 2 if is_thorough else _WORTH_SKIPPING
        if search.is_screening and not is_thorough and search.subject is None:
            # The first loops get the most, so that a small kernel is walked in full and a large one soon.
            affordable = max(affordable - workgroup.spent // 2, _WORTH_SKIPPING_AGAIN)
        if count < 1 or count * cost <= affordable:
            return
        if change is Change.BRANCHES:
            # Not all rounds can be walked, but some more can.
            if self.walked * cost <= affordable // 16:
                return
            workgroup.report(loop, CutShort(loop, count))
        search.is_complete = False
        self._skip(counting, count, keeps_order=False)

    def _skip(self, counting: Counting, count: int, keeps_order: bool) -> None:
        workgroup, values, passed = self.workgroup, self.workgroup.values, passed_round(self.loop)
        workgroup.search.skipped_code = True
        after: dict[Value, State] = dict.fromkeys(counting.others, OPAQUE)
        if workgroup.search.follows_data:
            after |= {holder: _later(self._held(holder)) for holder in counting.sums}
        after |= {c.holder: self._advanced(c.holder, c.step, c.sign * count) for c in counting.counters}
        forget(workgroup, self.loop, workgroup.active, keeps_order)
        for holder, state in after.items():
            place = values.get(holder)
            if holder in passed:
                values[holder] = state
            elif isinstance(place, Place) and isinstance(place.memory, Local):
                place.memory.write(workgroup, 0, place.memory.type, workgroup.active, state)
        self.number += count

    def _held(self, holder: Value) -> State:
        """The value of an argument, or of a scalar variable that all active lanes have written."""
        state, active = self.workgroup.values.get(holder, OPAQUE), self.workgroup.active
        if isinstance(state, Place):
            cells = state.memory.cells if isinstance(state.memory, Local) else {}
            state, written = cells.get(0, (OPAQUE, 0))
            return OPAQUE if active & ~written or len(cells) > 1 else narrowed(state, active)
        return narrowed(state, active)

    def _advanced(self, holder: Value, step: Value, times: int) -> State:
        start, by = self._held(holder), self.workgroup.values.get(step, OPAQUE)
        by = narrowed(by, self.workgroup.active)
        if not isinstance(start, Number) or not isinstance(by, Number):
            return _later(start)
        width, count = (
            getattr(step.type, "width", 32),
            self.workgroup.count if start.vector or by.vector else 1,
        )
        return number_of([wrapped(a + b * times, width) for a, b in zip(start.lanes(count), by.lanes(count))])


def _later(state: State) -> State:
    """A sum after more rounds, which is taken to differ between lanes where it did before."""
    if isinstance(state, list):
        return [_later(part) for part in state]
    return Data(LATER, [state], False, taints_of(state)) if isinstance(state, Data) else OPAQUE
