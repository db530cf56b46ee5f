"""What two racing accesses lack: the least changes to the ops that ran between them that would order them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.ordering.history import Event, History, Visit
from spirv_mlir.kernel.ordering.semantics import DEVICE, Access, Sync


class Missing(Enum):
    RELEASE = auto()
    ACQUIRE = auto()
    MEMORY = auto()
    SCOPE = auto()
    EXECUTION = auto()
    MAKE_AVAILABLE = auto()
    MAKE_VISIBLE = auto()
    NON_PRIVATE = auto()
    AVAILABILITY = auto()
    VISIBILITY = auto()
    ATOMIC_SCOPE = auto()


OF_ACCESSES = frozenset({Missing.NON_PRIVATE, Missing.AVAILABILITY, Missing.VISIBILITY, Missing.ATOMIC_SCOPE})


class Lack(NamedTuple):
    """`memory` has the kinds that semantics must name as well."""

    op: Op
    missing: Missing
    memory: int = 0


class Gap(NamedTuple):
    """Why two accesses are not ordered. With all of `lacks` mended they are, if they are `is_linked`.

    If not, no barrier or atomic that ran between them could order them.
    """

    distance: int
    memory: int
    is_linked: bool = False
    lacks: tuple[Lack, ...] = ()
    # `RELEASE` or `ACQUIRE`, where all that is lacking in barriers and atomics is on that side.
    side: Missing | None = None


def _access_lacks(first: Visit, second: Visit, distance: int) -> Iterator[Lack]:
    for visit in (first, second):
        if visit.access.is_private:
            yield Lack(visit.op, Missing.NON_PRIVATE)
    if not first.access.reads:
        if first.access.coherence < distance:
            yield Lack(first.op, Missing.AVAILABILITY)
        if not second.access.writes and second.access.coherence < distance:
            yield Lack(second.op, Missing.VISIBILITY)


def _event_lacks(event: Event, memory: int, distance: int, through: int) -> Iterator[Lack]:
    """All that an event might lack. A barrier must also name the memory of atomics it works `through`."""
    op, sync, _, access, _ = event
    if not sync.releases and (access is None or access.writes):
        yield Lack(op, Missing.RELEASE)
    if not sync.acquires and (access is None or access.reads):
        yield Lack(op, Missing.ACQUIRE)
    for kind in {memory, 0 if access else through} - {0}:
        if kind & ~sync.memories:
            yield Lack(op, Missing.MEMORY, kind & ~sync.memories)
    if sync.scope < distance:
        yield Lack(op, Missing.SCOPE)
    if 0 < sync.execution < distance < DEVICE:
        yield Lack(op, Missing.EXECUTION)
    if access is None and distance < DEVICE:
        yield from [Lack(op, Missing.MAKE_AVAILABLE)] * (not sync.makes_available)
        yield from [Lack(op, Missing.MAKE_VISIBLE)] * (not sync.makes_visible)


def _mended_sync(sync: Sync, lack: Lack, distance: int) -> Sync:
    return sync._replace(
        releases=sync.releases or lack.missing is Missing.RELEASE,
        acquires=sync.acquires or lack.missing is Missing.ACQUIRE,
        makes_available=sync.makes_available or lack.missing is Missing.MAKE_AVAILABLE,
        makes_visible=sync.makes_visible or lack.missing is Missing.MAKE_VISIBLE,
        memories=sync.memories | lack.memory,
        scope=distance if lack.missing is Missing.SCOPE else sync.scope,
        execution=distance if lack.missing is Missing.EXECUTION else sync.execution,
    )


def _mended_access(visit: Visit, lacks: Sequence[Lack], distance: int) -> Access:
    missing = {lack.missing for lack in lacks if lack.op is visit.op}
    coherent = Missing.AVAILABILITY if visit.access.writes else Missing.VISIBILITY
    return visit.access._replace(
        is_private=visit.access.is_private and Missing.NON_PRIVATE not in missing,
        coherence=distance if coherent in missing else visit.access.coherence,
    )


def gap_between(history: History, first: Visit, second: Visit, between: Sequence[Visit] = ()) -> Gap:
    """For two accesses that `history` does not order. Mends everything, then takes back all that it can."""
    distance = history.distance((first.group, first.lane), (second.group, second.lane))
    memory, scopes = first.access.memory, [(each.op, each.access.atomic_scope) for each in (first, second)]
    if all(scope is not None for _, scope in scopes):
        narrow = {op: None for op, scope in scopes if (scope or 0) < distance}
        return Gap(distance, memory, True, tuple(Lack(op, Missing.ATOMIC_SCOPE) for op in narrow))
    groups = sorted({first.group, second.group})
    events = {event.op: event for _, event, _ in history.events(first.time, groups)}
    of_accesses = list(dict.fromkeys(_access_lacks(first, second, distance)))

    def suffice(lacks: Sequence[Lack], side: Missing | None = None) -> bool:
        changed: dict[Op, Sync] = {}
        for lack in lacks:
            if lack not in of_accesses:
                changed[lack.op] = _mended_sync(changed.get(lack.op, events[lack.op].sync), lack, distance)
        for op, sync in changed.items() if side else ():
            changed[op] = sync._replace(releases=side is Missing.RELEASE, acquires=side is Missing.ACQUIRE)
        one, other = (each._replace(access=_mended_access(each, lacks, distance)) for each in (first, second))
        return history.orders_directly(one, other, between, changed)

    def without(lacks: list[Lack], spared: Sequence[Lack]) -> list[Lack]:
        rest = [lack for lack in lacks if lack not in spared]
        return rest if len(rest) < len(lacks) and suffice(rest) else lacks

    atomics = [event for event in events.values() if event.access]
    barriers = [event for event in events.values() if not event.access]
    through = sum({event.access.memory for event in atomics if event.access})
    # An atomic is blamed only where no barrier could do.
    for suspects in (barriers, barriers + atomics):
        by_op = [list(_event_lacks(event, memory, distance, through)) for event in suspects]
        # MLIR can spell availability only on a barrier, so an access is the first to be spared that.
        lacks = of_accesses + [lack for of_op in by_op for lack in of_op]
        if suffice(lacks):
            for spared in [*([lack] for lack in of_accesses), *sorted(by_op, key=len, reverse=True)]:
                lacks = without(lacks, spared)
            for spared in [[lack] for lack in lacks]:
                lacks = without(lacks, spared)
            sides = [side for side in (Missing.RELEASE, Missing.ACQUIRE) if suffice(lacks, side)]
            return Gap(distance, memory, True, tuple(lacks), sides[0] if len(sides) == 1 else None)
    # The barrier that it takes can make the write available and visible too.
    private = [lack for lack in of_accesses if lack.missing is Missing.NON_PRIVATE and distance < DEVICE]
    return Gap(distance, memory, False, tuple(private))
