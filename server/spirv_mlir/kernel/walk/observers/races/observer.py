"""Logs each access until a barrier orders it, and holds later ones against the log."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Findings, Race
from spirv_mlir.kernel.ordering import SEMANTICS, SUBGROUP, WORKGROUP, Barrier, barrier_of
from spirv_mlir.kernel.program import Instruction, Kind
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.kernel.walk.machine.loops import Change, Loop
from spirv_mlir.kernel.walk.machine.state import Access, Observer, Walk
from spirv_mlir.kernel.walk.observers.contents import Contents
from spirv_mlir.kernel.walk.observers.races.identities import Identities
from spirv_mlir.kernel.walk.observers.races.log import Log, Meeting, conflicts
from spirv_mlir.kernel.walk.values.estimates import FIRST_ROUND
from spirv_mlir.kernel.walk.values.lanes import Lanes, lanes_in
from spirv_mlir.kernel.walk.values.pointers import Memory
from spirv_mlir.kernel.walk.values.terms import Spread

_MAX_KEPT_APART = 8


class _Epoch:
    """One variable's accesses since the last barrier that ordered them all, and those before that."""

    def __init__(self) -> None:
        self.log, self.before = Log(), Log()
        self.barrier: Op | None = None
        self.last_time = -1
        # The barriers since that fell short, each with its time, by the lanes whose subgroups it ordered.
        self.shortfalls: dict[Lanes, tuple[int, Op]] = {}

    def ordered(self, access: Access) -> Lanes:
        lanes = 0
        for some, (time, _) in self.shortfalls.items():
            lanes |= some if time > access.time else 0
        return lanes

    def barrier_since(self, access: Access) -> Op | None:
        time, barrier = max(self.shortfalls.values(), key=lambda each: each[0], default=(-1, None))
        return barrier if time > access.time else None


def _race(first: Access, second: Access, meeting: Meeting, barrier: Op | None) -> Race:
    first_lane, second_lane, address = meeting
    element, storage = second.pointer.element(address + first.pointer.offset), second.pointer.memory.storage
    return Race(
        second.witness(second_lane),
        second.kind,
        first.witness(first_lane),
        first.kind,
        element,
        storage,
        barrier,
    )


class Races(Observer):
    """One serves the walks of several workgroups in turn, and holds each against those before it.

    `kept_apart` has each control barrier that was reached, with races that it prevents, by their two ops. It
    has only the first of them, except for the `subject`.
    """

    def __init__(
        self, findings: Findings, contents: Contents, subgroup_size: int, subject: Op | None
    ) -> None:
        self._findings, self._identities, self._subject = (
            findings,
            Identities(contents, subgroup_size),
            subject,
        )
        self.kept_apart: dict[Op, dict[tuple[Op, Op], Race]] = {}
        # Whether every access that may race was known and judged.
        self.saw_all = True
        self._earlier_groups: dict[Hashable, Log] = {}
        self._start_group()

    def _start_group(self) -> None:
        self._epochs: dict[Memory, _Epoch] = {}
        self._buffer_accesses: list[Access] = []
        # The last control barrier with its lanes and its time, and the memory barriers since.
        self._last_barrier: tuple[Instruction, Lanes, int] | None = None
        self._fences: set[Barrier] = set()
        self._has_atomics = self._may_hold_lock = False

    def _report(self, walk: Walk, earlier: list[Access], access: Access, epoch: _Epoch) -> None:
        op, type_ = access.instruction.op, access.pointer.pointee.type
        if ("data-race", op) in self._findings.first:
            return
        for other, meetings in conflicts(earlier, access, walk.subgroup_size, epoch.ordered):
            for meeting in meetings:
                if other.kind is access.kind is AccessKind.WRITE and not (
                    other.pointer.pointee.type is type_
                    and self._identities.differ(type_, other.value, meeting[0], access.value, meeting[1])
                ):
                    continue
                race = partial(_race, other, access, meeting, epoch.barrier_since(other))
                return self._findings.add_race(op, other.instruction.op, race)

    def access(self, walk: Walk, access: Access) -> None:
        memory, footprint = access.pointer.memory, access.footprint
        if access.instruction.kind is Kind.ATOMIC:
            self._has_atomics = True
            self._acquire(barrier_of(access.instruction.form))
        if not memory.is_shared or self._may_hold_lock:
            return
        if footprint is None or access.lanes != walk.lanes:
            if self.saw_all and (access.writes or not memory.is_buffer or _is_written(walk, memory)):
                self.saw_all = False
            if footprint is None:
                return self._at_unknown_address(walk, access)
        epoch = self._epochs.get(memory) or self._epochs.setdefault(memory, _Epoch())
        earlier = epoch.log.candidates(access)
        if access.writes and footprint.overlaps_itself:
            earlier.append(access)
        if earlier:
            self._report(walk, earlier, access, epoch)
        if (barrier := epoch.barrier) and (barrier is self._subject or self._may_be_idle(barrier)):
            kept, earlier = self.kept_apart[barrier], epoch.before.candidates(access)
            for other, meetings in conflicts(earlier, access, walk.subgroup_size, lambda _: 0):
                if len(kept) < _MAX_KEPT_APART:
                    kept.setdefault(
                        (other.instruction.op, access.instruction.op), _race(other, access, meetings[0], None)
                    )
                break
        epoch.log.add(access)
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
                    op = access.instruction.op
                    return self._findings.add_race(
                        op, op, partial(_race, access, access, (lanes[0], lane, 0), None)
                    )

    def _may_be_idle(self, barrier: Op) -> bool:
        return self.saw_all and not self.kept_apart[barrier]

    def _acquire(self, scopes: Barrier) -> None:
        """It is sure to meet a release only after a control barrier, even one that orders nothing."""
        if self._has_atomics and any("Acquire" in word or "Sequential" in word for word in scopes.semantics):
            self.saw_all = False
            self._epochs = {memory: each for memory, each in self._epochs.items() if not each.shortfalls}

    def _order_all(self) -> None:
        self.saw_all = False
        self._epochs.clear()

    def _order(
        self, walk: Walk, memory: Memory, barrier: Instruction, lanes: Lanes, fences: set[Barrier]
    ) -> None:
        scopes, epoch = barrier_of(barrier.form), self._epochs[memory]
        reach = (
            max(each.reach_in(memory.storage) for each in (scopes, *fences))
            if memory.storage in SEMANTICS
            else WORKGROUP
        )
        reach = min(reach, scopes.execution)
        if reach < WORKGROUP and (reach < SUBGROUP or walk.count > walk.subgroup_size):
            epoch.shortfalls[lanes if reach == SUBGROUP else 0] = walk.time, barrier.op
            return
        # What an idle barrier ordered falls to the next, so that all idle ones can go together.
        if epoch.barrier and epoch.barrier is not barrier.op and self._may_be_idle(epoch.barrier):
            epoch.before.extend(epoch.log)
        else:
            epoch.before = epoch.log
        epoch.log, epoch.barrier, epoch.shortfalls = Log(), barrier.op, {}

    def collective(self, walk: Walk, instruction: Instruction) -> None:
        scopes = barrier_of(instruction.form)
        if instruction.kind is Kind.CONTROL_BARRIER:
            self.kept_apart.setdefault(instruction.op, {})
            walk.uses_subgroup_size |= SUBGROUP in (scopes.execution, scopes.memory)
            scope = walk.subgroups if scopes.execution == SUBGROUP else [walk.everyone]
            is_whole = all(each & walk.sure == each for each in scope if each & walk.lanes)
            if not is_whole or instruction.form.name != "spirv.ControlBarrier":
                self._order_all()
            for memory in self._epochs:
                self._order(walk, memory, instruction, walk.lanes, self._fences)
            self._last_barrier, self._fences = (instruction, walk.lanes, walk.time), set()
        elif instruction.kind is Kind.MEMORY_BARRIER:
            # It adds to the next control barrier, and to the last for memory that has not been touched since.
            self._fences.add(scopes)
            self._acquire(scopes)
            for memory, epoch in self._epochs.items():
                if self._last_barrier and epoch.shortfalls and epoch.last_time < self._last_barrier[2]:
                    self._order(walk, memory, *self._last_barrier[:2], {scopes})

    def unknown_access(self, walk: Walk, instruction: Instruction, written: Sequence[Memory]) -> None:
        name = instruction.form.name
        if instruction.kind is not Kind.COMPUTE or "Image" in name:
            self.saw_all = False
        if "Atomic" in name or "Barrier" in name:
            self._may_hold_lock = True

    def skip(self, walk: Walk, loop: Loop, rounds: int | None) -> None:
        if rounds is None and loop.has(Kind.ATOMIC):
            # A loop that waits on an atomic may be a lock.
            atomics = {each.result for each in loop.instructions if each.kind is Kind.ATOMIC}
            self._may_hold_lock |= loop.deciding is None or not loop.deciding.isdisjoint(atomics - {0})
        if rounds is None or loop.change is not Change.DATA:
            self.saw_all = False
            if loop.has(Kind.CONTROL_BARRIER):
                self._order_all()

    def end(self, walk: Walk) -> None:
        is_alone = walk.setup.launch.groups == (1, 1, 1) or self._may_hold_lock
        own: dict[Hashable, Log] = {}
        for access in () if is_alone else self._buffer_accesses:
            key = access.pointer.memory.key
            if _is_written(walk, access.pointer.memory):
                if (log := self._earlier_groups.get(key)) and (earlier := log.candidates(access)):
                    self._report(walk, earlier, access, _Epoch())
                (own.get(key) or own.setdefault(key, Log())).add(access)
        for key, log in own.items():
            self._earlier_groups.setdefault(key, Log()).extend(log)
        self._start_group()


def _is_written(walk: Walk, buffer: Memory) -> bool:
    slots, aliases = walk.program.written_slots, walk.setup.aliases
    return slots is None or any(aliases.get(slot, slot) == buffer.key for slot in slots)
