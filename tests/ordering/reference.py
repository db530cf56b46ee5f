"""The relations of the Vulkan memory model as sets of pairs, one function for each section of its appendix.

It is slow and plain, and shares nothing with the product. An op and the availability and visibility that it
performs are one event, as in Khronos's formal model.
"""

from dataclasses import dataclass
from itertools import combinations

from tests.ordering.programs import ATOMICS, BARRIERS, BUFFER, DEVICE, TILE, WORKGROUP, Step


@dataclass(eq=False)
class Event:
    number: int
    step: Step
    invocation: int
    location: tuple | None = None
    reads: bool = False
    writes: bool = False
    # The write that it reads from.
    source: "Event | None" = None
    # The scope of its own availability or visibility operation.
    coherence: int = 0

    @property
    def is_atomic(self):
        return self.step.kind in ATOMICS

    @property
    def is_barrier(self):
        return self.step.kind in BARRIERS

    @property
    def classes(self):
        """The storage classes in its semantics. A compare-exchange that fails has none."""
        return frozenset() if self.step.kind == "compare-exchange" and not self.writes else self.step.classes

    @property
    def releases(self):
        return self.step.releases and bool(self.classes)

    @property
    def acquires(self):
        return self.step.acquires and bool(self.classes)

    def concerns(self, storage):
        return storage in self.classes or (not self.is_barrier and self.step.storage == storage)


def _closure(pairs):
    after = {}
    for first, second in pairs:
        after.setdefault(first, set()).add(second)
    for middle in list(after):
        for later in after.values():
            if middle in later:
                later |= after[middle]
    return {(first, second) for first, later in after.items() for second in later}


class Execution:
    def __init__(self, program):
        self.program, self.is_legacy = program, program.model != "Vulkan"
        self.events = list(self._run())
        self.program_order = {(a, b) for a, b in combinations(self.events, 2) if a.invocation == b.invocation}
        synchronized = set(self._synchronizes_with())
        self.happens_before = self.program_order.union(
            *(self._inter_thread(synchronized, storage) for storage in (TILE, BUFFER))
        )

    def _run(self):
        program, last = self.program, {}
        for number, step in enumerate(program.steps):
            for invocation in step.invocations:
                event = Event(number, step, invocation)
                if not event.is_barrier:
                    event.location = (
                        step.storage,
                        step.cell,
                        step.storage == TILE and invocation // program.size,
                    )
                    event.reads = step.kind not in ("store", "atomic store")
                    event.source = last.get(event.location) if event.reads else None
                    fails = step.kind == "compare-exchange" and event.source
                    event.writes = step.kind not in ("load", "atomic load") and not fails
                    implied = DEVICE if program.is_coherent and step.storage == BUFFER else WORKGROUP
                    event.coherence = max(step.scope, implied * self.is_legacy)
                    if event.writes:
                        last[event.location] = event
                yield event

    def distance(self, a, b):
        return self.program.distance(a.invocation, b.invocation)

    def in_scope(self, a, b):
        return self.distance(a, b) <= min(a.step.scope, b.step.scope)

    def precedes_or_is(self, a, b):
        return a is b or (a, b) in self.program_order

    def mutually_ordered(self, a, b):
        return a.is_atomic and b.is_atomic and a.location == b.location and self.in_scope(a, b)

    def release_sequence_heads(self, read):
        """The atomic writes in whose release sequence the write lies that an atomic reads from."""
        write = read.source
        while write and write.is_atomic:
            yield write
            write = write.source

    def meetings(self):
        """Each pair of invocations' events of one control barrier."""
        barriers = [event for event in self.events if event.step.kind == "barrier"]
        return [
            (c, d)
            for c in barriers
            for d in barriers
            if c.number == d.number and self.distance(c, d) <= c.step.execution
        ]

    def is_full_legacy_fence(self, event):
        return self.is_legacy and event.is_barrier and event.releases and event.acquires

    def _synchronizes_with(self):
        releases = [event for event in self.events if event.releases]
        acquires = [event for event in self.events if event.acquires]
        meetings, before = self.meetings(), self.precedes_or_is

        def meet(a, b):
            return any(before(a, c) and before(d, b) for c, d in meetings)

        for a in releases:
            for b in acquires:
                if a.is_barrier and b.is_barrier and self.in_scope(a, b) and meet(a, b):
                    yield a, b
        for read in self.events:
            for write in self.release_sequence_heads(read) if read.is_atomic else ():
                if not self.mutually_ordered(write, read):
                    continue
                storage, is_wide = write.step.storage, write.step.scope == read.step.scope == DEVICE
                # Under GLSL450, a workgroup that meets at a control barrier acts as one towards the others.
                givers = [
                    a for a in releases
                    if a is write or (a.is_barrier and storage in a.classes
                    and (before(a, write) or (self.is_full_legacy_fence(a) and a.step.scope == DEVICE and meet(a, write))))
                ]  # fmt: skip
                for a in givers:
                    for b in acquires:
                        shares = self.is_legacy and is_wide and a.step.scope == b.step.scope == DEVICE
                        takes = (
                            b.is_barrier
                            and storage in b.classes
                            and (before(read, b) or (shares and meet(read, b)))
                        )
                        if (b is read or takes) and self.in_scope(a, b):
                            yield a, b

    def _inter_thread(self, synchronized, storage):
        pairs = {(a, b) for a, b in synchronized if storage in a.classes and storage in b.classes}
        for a, b in self.program_order:
            if a.concerns(storage) and b.releases and storage in b.classes:
                pairs.add((a, b))
            if a.acquires and storage in a.classes and b.concerns(storage):
                pairs.add((a, b))
        # Under GLSL450, `memoryBarrierBuffer(); barrier();` needs no acquire after it.
        for a in filter(self.is_full_legacy_fence, self.events):
            for c, d in self.meetings():
                if storage in a.classes and self.precedes_or_is(a, c) and self.distance(a, d) <= a.step.scope:
                    pairs |= {
                        (a, b) for b in self.events if self.precedes_or_is(d, b) and b.concerns(storage)
                    }
        return _closure(pairs)

    def _operations(self, access, is_availability):
        """Each availability or visibility operation that covers an access's location, with its scope."""
        for event in self.events:
            in_semantics = event.step.makes_available if is_availability else event.step.makes_visible
            if in_semantics and access.step.storage in event.classes:
                yield event, event.step.scope
            if (
                event.location == access.location
                and event.coherence
                and (event.writes if is_availability else event.reads)
            ):
                yield event, event.coherence

    def _chain_ends(self, access, is_availability):
        """The far end of each availability chain from a write, or of each visibility chain to a read."""
        operations = list(self._operations(access, is_availability))

        def in_order(near, far):
            return near is far or ((near, far) if is_availability else (far, near)) in self.happens_before

        ends = [
            (event, scope)
            for event, scope in operations
            if event.invocation == access.invocation and in_order(access, event)
        ]
        for near, reach in ends:
            ends += [
                (far, scope) for far, scope in operations
                if (far, scope) not in ends and in_order(near, far) and self.distance(access, far) <= min(reach, scope)
            ]  # fmt: skip
        return ends

    def location_ordered(self, x, y):
        if x.invocation == y.invocation:
            return True
        if x.step.is_private or y.step.is_private:
            return False
        if x.reads:
            return (x, y) in self.happens_before
        for available, reach in self._chain_ends(x, True):
            if y.writes and reach >= self.distance(x, y) and (available, y) in self.happens_before:
                return True
            for visible, scope in self._chain_ends(y, False) if y.reads else ():
                domain = max(self.distance(x, y), self.distance(y, visible))
                if domain <= min(reach, scope) and (
                    available is visible or (available, visible) in self.happens_before
                ):
                    return True
        return False

    def races(self):
        return [
            (x, y) for x, y in combinations(self.events, 2)
            if x.location and x.location == y.location and (x.writes or y.writes)
            and not self.mutually_ordered(x, y) and not self.location_ordered(x, y)
        ]  # fmt: skip

    def is_overwritten(self, x, y):
        """Whether a plain store to their location stands between two accesses."""
        between = self.events[self.events.index(x) + 1 : self.events.index(y)]
        return any(each.location == x.location and each.step.kind == "store" for each in between)
