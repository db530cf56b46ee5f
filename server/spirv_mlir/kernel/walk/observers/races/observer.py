"""Logs each access until a barrier orders it, and holds later ones against the log."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from spirv_mlir.analysis.memory_operands import is_atomic
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Findings, Race
from spirv_mlir.kernel.ordering.gaps import gap_between
from spirv_mlir.kernel.ordering.model import MemoryModel, settles
from spirv_mlir.kernel.ordering.semantics import (
    BUFFERS,
    DEVICE,
    FULL_BARRIER,
    SUBGROUP,
    WORKGROUP,
    Sync,
    memory_of,
)
from spirv_mlir.kernel.program import Instruction, Kind
from spirv_mlir.kernel.program.loops import Change, Loop
from spirv_mlir.kernel.program.lowering import ADDED_BARRIER
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.kernel.walk.machine.state import Access, Observer, Walk
from spirv_mlir.kernel.walk.observers.contents import Contents
from spirv_mlir.kernel.walk.observers.races.identities import Identities
from spirv_mlir.kernel.walk.observers.races.log import Log, Meeting, conflicts
from spirv_mlir.kernel.walk.observers.races.order import Order, Question, meaning_of
from spirv_mlir.kernel.walk.values.estimates import FIRST_ROUND
from spirv_mlir.kernel.walk.values.lanes import Lanes, lanes_in
from spirv_mlir.kernel.walk.values.pointers import Memory
from spirv_mlir.kernel.walk.values.terms import Spread

_MAX_KEPT_APART = 8
# Of the pairs of lanes in which two accesses meet, `History` is asked about this many.
_MAX_ASKED = 6


class _Epoch:
    """One variable's accesses since the last barrier that settled them all, and those before that."""

    def __init__(self, memory: Memory) -> None:
        self.kind = memory_of(memory.storage) or BUFFERS
        self.log, self.before = Log(), Log()
        # Where some accesses are not plain, no barrier settles those, or others against them.
        self.loose, self.plain = Log(), Log()
        self.barrier: Op | None = None
        self.last_time = -1
        # The time of the last barrier that settled the subgroups of some lanes.
        self.subgroup_barriers: dict[Lanes, int] = {}

    def ordered(self, access: Access) -> Lanes:
        lanes = 0
        for some, time in self.subgroup_barriers.items():
            lanes |= some if time > access.time else 0
        return lanes


def _race(first: Access, second: Access, meeting: Meeting, *questions: Question) -> Race:
    """Its gap is that of the first of the `questions` that anything links."""
    first_lane, second_lane, address = meeting
    element, storage = second.pointer.element(address + first.pointer.offset), second.pointer.memory.storage
    gaps = sorted((gap_between(*question) for question in questions), key=lambda gap: not gap.is_linked)
    witnesses = second.witness(second_lane), _kind(second), first.witness(first_lane), _kind(first)
    return Race(*witnesses, element, storage, gaps[0] if gaps else None)


def _kind(access: Access) -> AccessKind:
    return AccessKind.ATOMIC_WRITE if _may_fail(access) else access.kind


def _may_fail(access: Access) -> bool:
    return "CompareExchange" in access.instruction.form.name


class Races(Observer):
    """One serves the walks of several workgroups in turn, and holds each against those before it.

    `kept_apart` has each control barrier that was reached, with races that it prevents, by their two ops. It
    has only the first of them, except for the `subject`.
    """

    def __init__(
        self,
        model: MemoryModel,
        findings: Findings,
        contents: Contents,
        subgroup_size: int,
        subject: Op | None,
    ) -> None:
        self._model, self._subgroup_size = model, subgroup_size
        self._findings, self._identities, self._subject = (
            findings,
            Identities(contents, subgroup_size),
            subject,
        )
        self.kept_apart: dict[Op, dict[tuple[Op, Op], Race]] = {}
        # Whether every access that may race was known and judged.
        self.saw_all = True
        self._earlier_groups: dict[Hashable, Log] = {}
        self._orders: dict[int, Order] = {}
        # The ops and times of the pairs of accesses that were found to be ordered.
        self._cleared: set[Hashable] = set()
        self._start_group()

    def _start_group(self) -> None:
        self._epochs: dict[Memory, _Epoch] = {}
        self._buffer_accesses: list[Access] = []
        # Each sort of memory barrier, with its last lanes and time.
        self._fences: dict[Sync, tuple[Lanes, int]] = {}
        # Pairs that a release may yet order, which the walk has not come to.
        self._awaited: dict[tuple[Op, Op], tuple[Access, Access, Meeting]] = {}

    def _order(self, group: int) -> Order:
        if group not in self._orders:
            self._orders[group] = Order(self._model, group, self._subgroup_size)
        return self._orders[group]

    def _spared(self, epoch: _Epoch | None, access: Access, other: Access) -> Lanes | None:
        own, theirs = meaning_of(self._model, access), meaning_of(self._model, other)
        least = own.conflicts_from(theirs)
        if least is None or (least == DEVICE and other.group == access.group):
            return None
        if least > SUBGROUP:
            return -1
        return (
            epoch.ordered(other)
            if epoch and self._model.is_plain(own) and self._model.is_plain(theirs)
            else 0
        )

    def _report(self, earlier: list[Access], access: Access, epoch: _Epoch | None) -> None:
        """Without an `epoch`, the earlier accesses are other workgroups'."""
        op, type_ = access.instruction.op, access.pointer.pointee.type
        if ("data-race", op) in self._findings.first:
            return
        for other, meetings in conflicts(
            earlier, access, self._subgroup_size, partial(self._spared, epoch, access)
        ):
            if other.kind is access.kind is AccessKind.WRITE:
                is_alike = other.pointer.pointee.type is type_
                differ = partial(self._identities.differ, type_, other.value)
                meetings = list(
                    islice((m for m in meetings if is_alike and differ(m[0], access.value, m[1])), _MAX_ASKED)
                )
            if meetings and self._judge(other, access, meetings, epoch):
                return

    def _judge(self, first: Access, second: Access, meetings: list[Meeting], epoch: _Epoch | None) -> bool:
        """Reports two accesses that meet, unless they may be ordered."""
        ops, order = (first.instruction.op, second.instruction.op), self._order(second.group)
        key = ops, first.group, second.group, self._order(first.group).position(first), order.position(second)
        if key in self._cleared:
            return False
        for meeting in meetings[: _MAX_ASKED - 1] + meetings[_MAX_ASKED - 1 :][-1:]:
            if first is second and first.kind is not AccessKind.WRITE:
                meeting = min(meeting[:2]), max(meeting[:2]), meeting[2]
            if epoch is None:
                if self._judge_hand_over(first, second, meeting):
                    return True
                continue
            question = order.as_walked(first, second, meeting[:2], self._between(epoch, first, meeting))
            if epoch.kind & self._model.intricate_memories:
                if question.history.orders(*question[1:]):
                    continue
                if self._model.hands_over and (
                    order.has_waited(first, second) or order.has_waited(second, first)
                ):
                    self._awaited.setdefault(ops, (first, second, meeting))
                    continue
            self._findings.add_race(ops[1], ops[0], partial(_race, first, second, meeting, question))
            return True
        self._cleared.add(key)
        self.saw_all &= not self._model.hands_over
        return False

    def _judge_hand_over(self, first: Access, second: Access, meeting: Meeting) -> bool:
        """For two accesses of which either may come first."""
        one, other, lanes = self._order(first.group), self._order(second.group), meeting[:2]
        questions = (
            one.handing_over(first, other, second, lanes),
            other.handing_over(second, one, first, lanes[::-1]),
        )
        if any(question.history.orders_directly(*question[1:]) for question in questions):
            return False
        ops = second.instruction.op, first.instruction.op
        self._findings.add_race(*ops, partial(_race, first, second, meeting, *questions))
        return True

    def _between(self, epoch: _Epoch, first: Access, meeting: Meeting) -> Iterator[tuple[Access, int]]:
        """The later accesses to the byte of a meeting that may make a write available or visible."""
        logs = (epoch.loose, epoch.plain) if epoch.kind & self._model.intricate_memories else ()
        later = [
            each
            for log in logs
            for side in (log.reads, log.writes)
            for each in side.values()
            if each.time > first.time
        ]
        for access in sorted(later, key=lambda each: each.time):
            if access.footprint and meaning_of(self._model, access).coherence:
                byte = meeting[2] + first.pointer.offset - access.pointer.offset
                yield from ((access, lane) for _, lane in access.footprint.runs_meeting(byte, 1))

    def _unsettled(self, epoch: _Epoch, access: Access) -> list[Access]:
        """The earlier accesses that may conflict with one."""
        if not epoch.kind & self._model.loose_memories:
            return epoch.log.candidates(access)
        is_plain = self._model.is_plain(meaning_of(self._model, access))
        return (epoch.log if is_plain else epoch.plain).candidates(access) + epoch.loose.candidates(access)

    def access(self, walk: Walk, access: Access) -> None:
        memory, footprint = access.pointer.memory, access.footprint
        if not memory.is_shared or memory.is_constant:
            return
        if access.instruction.kind is Kind.ATOMIC:
            if self._model.hands_over:
                self._order(walk.group).add_atomic(access.instruction, access.pointer, walk.lanes, walk.time)
            if _may_fail(access):
                # It may only read, and whether it writes depends on data.
                access, self.saw_all = replace(access, kind=AccessKind.ATOMIC_READ), False
        if footprint is None or access.lanes != walk.lanes:
            self.saw_all = False
            if footprint is None:
                return self._at_unknown_address(walk, access)
        epoch = self._epochs.get(memory) or self._epochs.setdefault(memory, _Epoch(memory))
        earlier = self._unsettled(epoch, access)
        if access.writes and footprint.overlaps_itself:
            earlier.append(access)
        if earlier:
            self._report(earlier, access, epoch)
        if (barrier := epoch.barrier) and (barrier is self._subject or self._may_be_idle(barrier)):
            kept, earlier = self.kept_apart[barrier], epoch.before.candidates(access)
            for other, meetings in conflicts(
                earlier, access, walk.subgroup_size, partial(self._spared, None, access)
            ):
                if len(kept) < _MAX_KEPT_APART:
                    kept.setdefault(
                        (other.instruction.op, access.instruction.op), _race(other, access, meetings[0])
                    )
                break
        epoch.log.add(access)
        if epoch.kind & self._model.loose_memories:
            (epoch.plain if self._model.is_plain(meaning_of(self._model, access)) else epoch.loose).add(
                access
            )
        epoch.last_time = access.time
        if memory.is_buffer:
            self._buffer_accesses.append(access)

    def _at_unknown_address(self, walk: Walk, access: Access) -> None:
        """Wherever it is, it may be the same place for all lanes."""
        pointer, lanes = access.pointer, lanes_in(access.lanes)
        if (
            access.kind is not AccessKind.WRITE
            or access.instruction.kind is Kind.STORE_MATRIX
            or len(lanes) < 2
        ):
            return
        address = walk.estimates.of_address(pointer)
        if address.spread is Spread.WORKGROUP and not address.basis & FIRST_ROUND:
            for lane in (lanes[1], lanes[-1]):
                if self._identities.differ(pointer.pointee.type, access.value, lanes[0], access.value, lane):
                    self._judge(access, access, [(lanes[0], lane, 0)], _Epoch(pointer.memory))
                    return

    def _may_be_idle(self, barrier: Op) -> bool:
        return self.saw_all and not self.kept_apart[barrier]

    def _order_all(self) -> None:
        self.saw_all = False
        self._epochs.clear()

    def _settle(self, walk: Walk, epoch: _Epoch, barrier: Op, sync: Sync) -> None:
        fences = [
            fence
            for fence, (lanes, time) in self._fences.items()
            if time > epoch.last_time and not walk.lanes & ~lanes
        ]
        reach = max(settles(sync, epoch.kind, fence) for fence in (None, *fences))
        if reach < WORKGROUP and (reach < SUBGROUP or walk.count > walk.subgroup_size):
            if reach == SUBGROUP:
                epoch.subgroup_barriers[walk.lanes] = walk.time
            return
        # What an idle barrier ordered falls to the next, so that all idle ones can go together.
        if epoch.barrier and epoch.barrier is not barrier and self._may_be_idle(epoch.barrier):
            epoch.before.extend(epoch.log)
        else:
            epoch.before = epoch.log
        epoch.log, epoch.barrier, epoch.subgroup_barriers = Log(), barrier, {}

    def collective(self, walk: Walk, instruction: Instruction) -> None:
        if instruction.kind not in (Kind.CONTROL_BARRIER, Kind.MEMORY_BARRIER):
            return
        sync = FULL_BARRIER if instruction.form is ADDED_BARRIER else self._model.sync(instruction.op)
        self._order(walk.group).add_barrier(instruction, sync, walk.lanes, walk.time)
        walk.uses_subgroup_size |= SUBGROUP in (sync.execution, sync.scope)
        if instruction.kind is Kind.MEMORY_BARRIER:
            self._fences[sync] = walk.lanes, walk.time
            return
        self.kept_apart.setdefault(instruction.op, {})
        scope = walk.subgroups if sync.execution == SUBGROUP else [walk.everyone]
        is_whole = all(each & walk.sure == each for each in scope if each & walk.lanes)
        if not is_whole or instruction.form.name != "spirv.ControlBarrier":
            self._order_all()
        for epoch in self._epochs.values():
            self._settle(walk, epoch, instruction.op, sync)

    def unknown_access(self, walk: Walk, instruction: Instruction, written: Sequence[Memory]) -> None:
        name = instruction.form.name
        if instruction.kind is not Kind.COMPUTE or "Image" in name:
            self.saw_all = False
        if is_atomic(instruction.op) and self._model.hands_over:
            self._order(walk.group).add_atomic(instruction, None, walk.lanes, walk.time)
        elif "Barrier" in name:
            self._order_all()

    def skip(self, walk: Walk, loop: Loop, rounds: int | None) -> None:
        atomics = (
            {each.result for each in loop.instructions if each.kind is Kind.ATOMIC}
            if rounds is None
            else set()
        )
        if atomics and (loop.deciding is None or not loop.deciding.isdisjoint(atomics - {0})):
            self._order(walk.group).add_wait(walk.time)
        if rounds is None or loop.change is not Change.DATA:
            self.saw_all = False
            if loop.has(Kind.CONTROL_BARRIER):
                self._order_all()

    def end(self, walk: Walk) -> None:
        for awaited in self._awaited.values():
            self._judge_hand_over(*awaited)
        is_alone = walk.setup.launch.groups == (1, 1, 1)
        own: dict[Hashable, Log] = {}
        for access in () if is_alone else self._buffer_accesses:
            key = access.pointer.memory.key
            if (log := self._earlier_groups.get(key)) and (earlier := log.candidates(access)):
                self._report(earlier, access, None)
            (own.get(key) or own.setdefault(key, Log())).add(access)
        for key, log in own.items():
            self._earlier_groups.setdefault(key, Log()).extend(log)
        self._start_group()
