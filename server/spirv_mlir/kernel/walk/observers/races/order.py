"""The barriers and atomics of one workgroup's walk, and whether they may order two accesses.

A walk does not know what an atomic reads. So each is taken to read from all before it at its address, and two
accesses race only if even that leaves them unordered.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spirv_mlir.kernel.ordering import semantics
from spirv_mlir.kernel.ordering.history import Event, History, Turn, Visit
from spirv_mlir.kernel.ordering.model import MemoryModel
from spirv_mlir.kernel.ordering.semantics import BUFFERS, INVOCATION, TILES, WORKGROUP, Sync, memory_of
from spirv_mlir.kernel.program import Instruction
from spirv_mlir.kernel.walk.machine.state import Access
from spirv_mlir.kernel.walk.values.lanes import Lanes, lanes_in
from spirv_mlir.kernel.walk.values.pointers import Pointer


class _Crowd(NamedTuple):
    """Without a `pointer`, an atomic may be at the address of any other."""

    present: Lanes
    pointer: Pointer | None = None
    memory: int = 0

    def lanes(self, group: int) -> Lanes:
        return self.present

    def turns(self, group: int) -> Sequence[Turn]:
        pointer, owner = self.pointer, group if self.memory == TILES else None
        return [
            Turn(lane, (owner, pointer and (pointer.memory.key, pointer.address(lane))), 0, 0)
            for lane in lanes_in(self.present)
        ]


def _anywhere(event: Event) -> Event:
    return event._replace(
        crowd=_Crowd(event.crowd.lanes(0), None, event.access.memory if event.access else 0)
    )


def meaning_of(model: MemoryModel, access: Access) -> semantics.Access:
    return model.access(
        access.instruction.op, memory_of(access.pointer.memory.storage) or BUFFERS, access.writes
    )


class Question(NamedTuple):
    """The arguments of `History.orders` and of `gap_between`."""

    history: History
    first: Visit
    second: Visit
    between: Sequence[Visit] = ()


class Order:
    def __init__(self, model: MemoryModel, group: int, subgroup_size: int) -> None:
        self._model, self._group, self._subgroup_size = model, group, subgroup_size
        self._events: list[Event] = []
        # For each event, the time in the walk of the first access after it.
        self._times: list[int] = []
        # The times of the workgroup's control barriers, and of the loops that wait on an atomic.
        self._meetings: list[int] = []
        self._waits: list[int] = []
        self._knows_addresses = True

    def add_barrier(self, instruction: Instruction, sync: Sync, lanes: Lanes, time: int) -> None:
        self._events.append(Event(instruction.op, sync, _Crowd(lanes)))
        self._times.append(time)
        if sync.execution == WORKGROUP:
            self._meetings.append(time)

    def add_atomic(self, instruction: Instruction, pointer: Pointer | None, lanes: Lanes, time: int) -> None:
        op, storage = instruction.op, getattr(instruction.form.operand_types[0], "storage", "")
        self._knows_addresses &= pointer is not None and pointer.is_known
        meaning = self._model.access(op, memory_of(storage) or BUFFERS, not op.name.endswith("Load"))
        self._events.append(Event(op, self._model.sync(op), _Crowd(lanes, pointer, meaning.memory), meaning))
        self._times.append(time)

    def add_wait(self, time: int) -> None:
        self._waits.append(time)

    def has_waited(self, access: Access, other: Access) -> bool:
        """Whether a loop before an access may have waited for a release that follows the other."""
        waits = self._waits[: bisect_right(self._waits, access.time)]
        if not waits or other.group != access.group:
            return bool(waits)
        return bisect_right(self._meetings, waits[-1]) >= bisect_right(self._meetings, other.time)

    def position(self, access: Access) -> int:
        """The number of events before an access."""
        return bisect_right(self._times, access.time)

    def _visit(self, access: Access, lane: int, start: int) -> Visit:
        op, meaning = access.instruction.op, meaning_of(self._model, access)
        named = 0 if meaning.atomic_scope is None else self._model.sync(op).memories
        return Visit(op, meaning, self._group, lane, self.position(access) - start, named)

    def _until(self, access: Access) -> int:
        """The end of the events that may order something before an access. An atomic's own is among them."""
        is_atomic = meaning_of(self._model, access).atomic_scope is not None
        return self.position(access) + (is_atomic and self._model.hands_over)

    def _add_to(self, history: History, events: Iterable[Event], knows_addresses: bool) -> None:
        for event in events:
            history.add(event if knows_addresses or not event.access else _anywhere(event))

    def as_walked(
        self, first: Access, second: Access, lanes: tuple[int, int], between: Iterable[tuple[Access, int]]
    ) -> Question:
        """For two accesses of this workgroup. `between` has others to their location, with their lanes."""
        history, start = History(self._subgroup_size), self.position(first)
        history.start([self._group])
        self._add_to(history, self._events[start : self._until(second)], self._knows_addresses)
        others = [self._visit(access, lane, start) for access, lane in between]
        return Question(
            history, self._visit(first, lanes[0], start), self._visit(second, lanes[1], start), others
        )

    def handing_over(self, given: Access, taker: Order, taken: Access, lanes: tuple[int, int]) -> Question:
        """As if all that follows an access of this workgroup came before all that leads to one of `taker`."""
        history, start = History(self._subgroup_size), self.position(given)
        after, before = self._events[start:], taker._events[: taker._until(taken)]
        # A chain of waits may lead through addresses and workgroups that are not walked.
        knows_addresses = (
            self._knows_addresses and taker._knows_addresses and not taker.has_waited(taken, given)
        )
        history.start([self._group])
        if taker is self:
            self._add_to(history, map(_as_fence, after + before), knows_addresses)
        elif self._model.hands_over_between_groups:
            self._add_to(history, after, knows_addresses)
            history.start([taker._group])
            self._add_to(history, before, knows_addresses)
        return Question(history, self._visit(given, lanes[0], start), taker._visit(taken, lanes[1], 0))


def _as_fence(event: Event) -> Event:
    """A workgroup cannot meet at a barrier while some of it waits for the rest."""
    is_meeting = event.sync.execution == WORKGROUP
    return event._replace(sync=event.sync._replace(execution=INVOCATION)) if is_meeting else event
