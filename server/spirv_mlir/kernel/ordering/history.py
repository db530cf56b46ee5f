"""The barriers and atomics that have run, and whether they order one access before another.

This is "location-ordered" of the Vulkan memory model. To decide a pair, the earlier access is followed
through the events after it: which invocations have it in their past, through which kind of memory, and how
far its write has been made available or visible on the way.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.ordering.semantics import (
    DEVICE,
    INVOCATION,
    MEMORIES,
    SUBGROUP,
    WORKGROUP,
    Access,
    Sync,
)

# Some invocations of one workgroup, a bit for each.
Lanes = int
Key = TypeVar("Key")
_MAX_TRAILS = 1024


class Turn(NamedTuple):
    """One invocation's atomic. `number` grows with the order in which they take effect.

    It reads from the atomics on its `location` since number `head`, the last that a store did not undo.
    """

    lane: int
    location: Hashable
    number: int
    head: int
    failed: bool = False


class Crowd(Protocol):
    """The invocations that run an op together, as a machine holds them."""

    def lanes(self, group: int) -> Lanes: ...

    def turns(self, group: int) -> Sequence[Turn]: ...


class Event(NamedTuple):
    """A barrier, or with an `access` an atomic. `failure` is for a compare-exchange that only reads."""

    op: Op
    sync: Sync
    crowd: Crowd
    access: Access | None = None
    failure: Sync | None = None


class Visit(NamedTuple):
    """One invocation's access. `time` is the number of events before it; an atomic's own event comes next."""

    op: Op
    access: Access
    group: int
    lane: int
    time: int
    # The kinds of memory that an atomic's semantics name.
    memories: int = 0


class History:
    """Workgroups may run in batches, one after another. Each event is of the latest batch."""

    def __init__(self, subgroup_size: int) -> None:
        self.subgroup_size = subgroup_size
        self._events: list[Event] = []
        self._forgotten = 0
        # Each batch's workgroups, and the time of its first event.
        self._batches: list[tuple[Sequence[int], int]] = []
        # Those that had to go through all workgroups, which is dear, so that each is followed only once.
        self._trails: dict[Hashable, _Trail] = {}
        self._has_visibility = False

    @property
    def now(self) -> int:
        return self._forgotten + len(self._events)

    def start(self, groups: Sequence[int]) -> None:
        self._batches.append((groups, self.now))

    def add(self, event: Event) -> None:
        self._events.append(event)
        self._has_visibility |= event.sync.makes_visible

    def forget_before(self, time: int) -> None:
        """For a machine that will not ask about any earlier access."""
        if time > self._forgotten:
            del self._events[: time - self._forgotten]
            self._forgotten = time
        while len(self._batches) > 1 and self._batches[1][1] <= time:
            del self._batches[0]

    def distance(self, one: tuple[int, int], other: tuple[int, int]) -> int:
        """Between two invocations, each given as its workgroup and lane."""
        if one[0] != other[0]:
            return DEVICE
        if one[1] // self.subgroup_size != other[1] // self.subgroup_size:
            return WORKGROUP
        return INVOCATION if one[1] == other[1] else SUBGROUP

    def events(self, since: int, groups: Sequence[int] | None) -> Iterator[tuple[int, Event, Sequence[int]]]:
        """Each event from a time on, with its time and those of the workgroups that ran in its batch."""
        ends = [start for _, start in self._batches[1:]] + [self.now]
        for (batch, start), end in zip(self._batches, ends):
            present = batch if groups is None else [group for group in groups if group in batch]
            for time in range(max(start, since, self._forgotten), end) if present else ():
                yield time, self._events[time - self._forgotten], present

    def orders(self, first: Visit, second: Visit, between: Sequence[Visit] = ()) -> bool:
        """Whether `first` is ordered before `second`, which is being made now.

        `between` has the accesses to their location since `first`, in order, since one that is coherent makes
        an earlier write available or visible too.
        """
        # Only a visibility operation makes the way to one reader differ from that to another.
        key = first, (second.group, second.lane) if self._has_visibility else None
        if between or key not in self._trails:
            if self.orders_directly(first, second, between):
                return True
            if not any(event.access for _, event, _ in self.events(first.time, [first.group])):
                return False
            if between:
                return _Trail(self, first).leads_to(second, None, between)
            if len(self._trails) >= _MAX_TRAILS:
                self._trails.clear()
            self._trails[key] = _Trail(self, first)
        return self._trails[key].leads_to(second, None)

    def orders_directly(
        self, first: Visit, second: Visit, between: Sequence[Visit] = (), changed: Mapping[Op, Sync] = {}
    ) -> bool:
        """As `orders`, with no help from a third workgroup, and as if some ops had `changed` semantics."""
        return _Trail(self, first).leads_to(second, sorted({first.group, second.group}), between, changed)


class _Stage(NamedTuple):
    """A write is available to a scope around its writer, or visible in one around its reader."""

    is_visible: bool
    scope: int


class _Front:
    """The invocations that have an access in their past through one kind of memory, at one stage."""

    def __init__(self) -> None:
        self.known: dict[int, Lanes] = {}
        # By workgroup: those that have released it at a barrier, by that barrier's semantics.
        self.released: dict[int, dict[Sync, Lanes]] = {}
        # By workgroup: those that an acquire would tell, by the scope and the memory that it must name.
        self.offered: dict[int, dict[tuple[int, int], Lanes]] = {}
        # The number of the last atomic that carried it to a location, for each instance of a scope.
        self.published: dict[tuple[Hashable, int, tuple[int, int]], int] = {}


class _Trail:
    """Follows one access through the events after it."""

    def __init__(self, history: History, first: Visit) -> None:
        self._history, self._first, self._writer = history, first, (first.group, first.lane)
        self._fronts: dict[tuple[_Stage, int], _Front] = {}
        # How often anything has spread, and the time up to which the events have been followed.
        self._changes, self._time = 0, first.time
        # After a read, nothing needs to be made available or visible.
        stage = _Stage(True, INVOCATION) if first.access.reads else _Stage(False, first.access.coherence)
        self._enter(stage, first.access.memory | first.memories, first.group, 1 << first.lane)

    def leads_to(
        self,
        second: Visit,
        groups: Sequence[int] | None,
        between: Sequence[Visit] = (),
        changed: Mapping[Op, Sync] = {},
    ) -> bool:
        """Goes on from where it last stopped, through the events of some workgroups or of all."""
        if self._first.access.is_private or second.access.is_private:
            return False
        self._second, self._reader = second, (second.group, second.lane)
        self._distance = self._history.distance(self._writer, self._reader)
        if self._has_arrived():
            return True
        # An atomic makes a write available before it releases, and visible after it acquires.
        visits = [
            visit._replace(time=visit.time + delay)
            for visit in between
            for delay in ((0,) if visit.access.atomic_scope is None else (0, 1))
        ]
        later = sorted(visits, key=lambda visit: visit.time)[::-1]
        # For each barrier, the count of changes when it last made none.
        idle: dict[tuple[Op, int, Lanes], int] = {}
        for time, event, present in self._history.events(self._time, groups):
            self._time = time + 1
            while later and later[-1].time <= time:
                self._pass_access(later.pop())
            sync, before = changed.get(event.op, event.sync), self._changes
            for group in present:
                if event.access:
                    failure = sync._replace(releases=False) if event.op in changed else event.failure or sync
                    for turn in event.crowd.turns(group):
                        self._pass_atomic(event.access, failure if turn.failed else sync, group, turn)
                elif self._involves(group):
                    lanes = event.crowd.lanes(group)
                    while idle.get((event.op, group, lanes)) != self._changes:
                        idle[event.op, group, lanes] = self._changes
                        self._pass_barrier(sync, group, lanes)
            if self._changes != before and self._has_arrived():
                return True
        for visit in reversed(later):
            self._pass_access(visit)
        return self._has_arrived()

    def _has_arrived(self) -> bool:
        second = self._second
        return any(
            memory & (second.access.memory | second.memories)
            and front.known.get(second.group, 0) >> second.lane & 1
            and self._suffices(stage)
            for (stage, memory), front in self._fronts.items()
        )

    def _suffices(self, stage: _Stage) -> bool:
        later = self._second.access
        if self._first.access.reads:
            return True
        if stage.is_visible:
            return later.reads and later.coherence >= stage.scope
        return stage.scope >= self._distance and (later.writes or later.coherence >= self._distance)

    def _involves(self, group: int) -> bool:
        return any(group in front.known or group in front.offered for front in self._fronts.values())

    def _add(self, table: dict[Key, Lanes], key: Key, lanes: Lanes) -> None:
        if lanes & ~(old := table.get(key, 0)):
            table[key] = old | lanes
            self._changes += 1

    def _enter(self, stage: _Stage, memories: int, group: int, lanes: Lanes) -> None:
        for memory in MEMORIES if lanes else ():
            if memory & memories:
                self._add(self._fronts.setdefault((stage, memory), _Front()).known, group, lanes)

    def _around(self, lanes: Lanes, scope: int) -> Lanes:
        """The lanes of a workgroup that are within a scope of any of these."""
        if scope == INVOCATION or not lanes:
            return lanes
        if scope > SUBGROUP:
            return -1
        size = self._history.subgroup_size
        subgroups = ((1 << size) - 1 << start for start in range(0, lanes.bit_length(), size))
        return sum(subgroup for subgroup in subgroups if subgroup & lanes)

    def _near(self, invocation: tuple[int, int], scope: int, group: int) -> Lanes:
        """The lanes of a workgroup that are within a scope of one invocation."""
        if group != invocation[0]:
            return -1 if scope == DEVICE else 0
        return self._around(1 << invocation[1], scope)

    def _propagate(self, sync: Sync, carriers: int, group: int, lanes: Lanes) -> None:
        """Takes a write one link along its chain of availability and visibility operations."""
        if self._first.access.reads or not sync.memories & self._first.access.memory:
            return
        for (stage, memory), front in list(self._fronts.items()):
            informed = front.known.get(group, 0) & lanes if memory & carriers else 0
            if sync.makes_available and not stage.is_visible:
                near = self._near(self._writer, min(stage.scope, sync.scope), group)
                self._enter(_Stage(False, sync.scope), carriers, group, informed & near)
            # The domain that it takes the write from must hold the reader and this invocation.
            widest = sync.scope if stage.is_visible else min(stage.scope, sync.scope)
            if sync.makes_visible and widest >= (stage.scope if stage.is_visible else self._distance):
                for scope in range(widest + 1):
                    near = self._near(self._reader, scope, group)
                    self._enter(_Stage(True, scope), carriers, group, informed & near)

    def _pass_access(self, visit: Visit) -> None:
        access = visit.access
        sync = Sync(INVOCATION, access.coherence, access.memory, False, False, access.writes, access.reads)
        if access.coherence:
            self._propagate(sync, access.memory | visit.memories, visit.group, 1 << visit.lane)

    def _carried_by(self, sync: Sync) -> Iterable[_Front]:
        return [front for (_, memory), front in self._fronts.items() if memory & sync.memories]

    def _pass_barrier(self, sync: Sync, group: int, lanes: Lanes) -> None:
        for front in self._carried_by(sync):
            for (scope, memory), offered in front.offered.get(group, {}).items() if sync.acquires else ():
                if sync.scope >= scope and not memory & ~sync.memories:
                    self._add(front.known, group, offered & lanes)
            if sync.releases and (informed := front.known.get(group, 0) & lanes):
                self._add(front.released.setdefault(group, {}), sync, informed)
        if sync.makes_available or sync.makes_visible:
            self._propagate(sync, sync.memories, group, lanes)
        for front in self._fronts.values() if sync.execution else ():
            self._meet(front, sync, group, lanes)

    def _meet(self, front: _Front, sync: Sync, group: int, lanes: Lanes) -> None:
        """At a control barrier, what any has released is offered to the others."""
        releases = front.released.get(group, {})
        for release, released in releases.items():
            for scope in range(SUBGROUP, min(release.scope, sync.execution) + 1):
                met = self._around(released & lanes, scope) & lanes
                self._add(front.offered.setdefault(group, {}), (scope, 0), met)
                if release.completes:
                    self._add(front.known, group, met)
            if release.completes and release.scope == DEVICE:
                self._add(releases, release, self._around(released & lanes, sync.execution) & lanes)
        offers = front.offered.get(group, {})
        for key, offered in offers.items() if sync.is_legacy else ():
            if key[0] == DEVICE:
                self._add(offers, key, self._around(offered & lanes, sync.execution) & lanes)

    def _instance(self, scope: int, group: int, lane: int) -> tuple[int, int]:
        if scope >= WORKGROUP:
            return (group if scope == WORKGROUP else -1), 0
        return group, (lane // self._history.subgroup_size if scope == SUBGROUP else lane)

    def _pass_atomic(self, access: Access, sync: Sync, group: int, turn: Turn) -> None:
        bit, scopes = 1 << turn.lane, range(sync.scope + 1)
        for (_, memory), front in self._fronts.items() if access.reads else ():
            for scope in scopes if front.published else ():
                key = turn.location, scope, self._instance(scope, group, turn.lane)
                if front.published.get(key, -1) >= turn.head:
                    self._add(front.offered.setdefault(group, {}), (scope, access.memory), bit)
                    if sync.acquires and memory & sync.memories:
                        self._add(front.known, group, bit)
        before = -1
        while (sync.makes_available or sync.makes_visible) and before != self._changes:
            before = self._changes
            self._propagate(sync, access.memory | sync.memories, group, bit)
        for (_, memory), front in self._fronts.items() if access.writes and not turn.failed else ():
            reach = [
                release.scope
                for release, released in front.released.get(group, {}).items()
                if released & bit and release.memories & access.memory
            ]
            if sync.releases and memory & sync.memories and front.known.get(group, 0) & bit:
                reach.append(sync.scope)
            for scope in scopes[: max(reach, default=-1) + 1]:
                front.published[turn.location, scope, self._instance(scope, group, turn.lane)] = turn.number
