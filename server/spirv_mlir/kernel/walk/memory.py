"""Variables during a walk: each invocation's own, those that invocations share, and pointers into them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from spirv_mlir.ir.layout import layout_of, size_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import StructType, Type, part_count, part_type
from spirv_mlir.kernel.lanes.activity import Lanes
from spirv_mlir.kernel.lanes.numbers import Number
from spirv_mlir.kernel.lanes.paths import Path
from spirv_mlir.kernel.walk.findings import Finding, Unset, Witness
from spirv_mlir.kernel.walk.footprints import MAX_WIDTH, Bytes, Footprint, footprint_of
from spirv_mlir.kernel.walk.races import (
    READS,
    UPDATES,
    WRITES,
    Log,
    Touch,
    note_kept_apart,
    report_races,
)
from spirv_mlir.kernel.walk.values import (
    INPUT,
    OPAQUE,
    UNIFORM,
    Data,
    Sources,
    State,
    Taint,
    first_lane,
    joined,
    lanes_in,
    narrowed,
    part_of,
    tainted,
    taints_of,
    within,
)

if TYPE_CHECKING:
    from spirv_mlir.kernel.walk.workgroup import Workgroup

# A value with more scalars is not followed through memory, nor an index with more different numbers.
_MAX_SCALARS, _MAX_TARGETS = 256, 32
# A load looks at this many stores for the one whose value it gets.
_MAX_LOOKBACK = 64


class Flaw(NamedTuple):
    """In `lanes` a pointer must not be used. `finding` says why, given a lane's access."""

    lanes: Lanes
    finding: Callable[[Witness], Finding]
    # It forbids only reads, or only writes.
    verb: str | None = None


class Place:
    """Each lane points `offset` bytes past its address in `path`, if the place `is_known`."""

    __slots__ = ("memory", "path", "offset", "is_known", "is_uniform", "flaws", "taints")

    def __init__(self, memory: Memory, path: Path, offset: int = 0, flaws: tuple[Flaw, ...] = ()) -> None:
        self.memory, self.path, self.offset, self.flaws = memory, path, offset, flaws
        self.is_known, self.is_uniform = True, path.addresses is None
        self.taints: tuple[Taint, ...] = ()

    def address(self, lane: int) -> int:
        return self.path.addresses[lane] + self.offset if self.path.addresses else self.offset


@lru_cache(1024)
def _parts(type_: Type) -> Sequence[tuple[int, Type]] | None:
    """The offset and type of each part: none for a scalar, and None for what is too large to follow."""
    count, layout = part_count(type_), layout_of(type_)
    if count is None:
        return ()
    if layout.size is None or count > _MAX_SCALARS or layout.size > 4 * _MAX_SCALARS:
        return None
    return [(layout.offset(n) or 0, part_type(type_, n) or type_) for n in range(count)]


class Memory:
    """A variable. Of this kind are those whose contents are never known, such as an image."""

    def __init__(self, name: str, definition: Op, type_: Type, storage: str) -> None:
        self.name, self.definition, self.type, self.storage = name, definition, type_, storage

    def load(self, workgroup: Workgroup, op: Op, place: Place, lanes: Lanes) -> State:
        return UNIFORM if place.is_uniform and self.storage == "PushConstant" else OPAQUE

    def store(self, workgroup: Workgroup, op: Op, place: Place, lanes: Lanes, value: State) -> None:
        pass

    def forget(self, workgroup: Workgroup, lanes: Lanes) -> None:
        """Some lanes may have written anything anywhere."""

    def element_at(self, address: int, wanted: Type) -> str:
        """Names what lies at an address, as `@tile[3][4]`. A struct's only member goes without saying."""
        name, type_ = self.name, self.type
        if type_ is wanted and address:
            return f"{name}[{address // (size_of(wanted) or 1)}]"
        while type_ is not wanted:
            layout = layout_of(type_)
            starts = [n for n, start in enumerate(layout.offsets) if start <= address]
            index = address // layout.stride if layout.stride else starts[-1] if starts else 0
            part = part_type(type_, index)
            if part is None:
                break
            name += "" if isinstance(type_, StructType) and len(layout.offsets) == 1 else f"[{index}]"
            type_, address = part, address - (layout.offset(index) or 0)
        return name

    def unset(self, workgroup: Workgroup, op: Op, place: Place, lanes: Lanes) -> Taint:
        workgroup.need_data()
        moment = workgroup.moment

        def finding(lane: int, sink: Op) -> Finding:
            lane = lane if lanes >> lane & 1 else first_lane(lanes)
            element = self.element_at(place.address(lane), place.path.pointee)
            return Unset(Witness(op, lane, moment), element, self.definition, sink)

        return Taint(lanes, op, finding)


class Local(Memory):
    """A variable of which each invocation has its own. `cells` has each scalar, and who has written it."""

    def __init__(self, name: str, definition: Op, type_: Type, storage: str) -> None:
        super().__init__(name, definition, type_, storage)
        self.cells: dict[int, tuple[State, Lanes]] = {}
        # The lanes in which any other scalar may have been written.
        self.touched: Lanes = 0

    def load(self, workgroup: Workgroup, op: Op, place: Place, lanes: Lanes) -> State:
        if place.is_known and place.is_uniform:
            return self._read(workgroup, op, place, place.offset, place.path.pointee, lanes)
        result: State | None = None
        for offset, some in _targets(place, lanes):
            state = self._read(workgroup, op, place, offset, place.path.pointee, some)
            result = state if result is None else workgroup.blend(some, state, result)
        if result is None and not self.cells and lanes & ~self.touched and not place.is_known:
            return tainted(OPAQUE, [self.unset(workgroup, op, _whole(place), lanes & ~self.touched)])
        return OPAQUE if result is None else result

    def _read(self, workgroup: Workgroup, op: Op, place: Place, at: int, type_: Type, lanes: Lanes) -> State:
        parts = _parts(type_)
        if parts:
            workgroup.spent += len(parts) >> 2
            return [self._read(workgroup, op, place, at + start, part, lanes) for start, part in parts]
        if parts is None:
            return OPAQUE
        state, written = self.cells.get(at, (OPAQUE, 0))
        if not lanes & ~written:
            return narrowed(state, lanes)
        unset = lanes & ~written & ~self.touched
        taints = [self.unset(workgroup, op, place, unset)] if unset else []
        return workgroup.blend(written, state, tainted(OPAQUE, taints))

    def store(self, workgroup: Workgroup, op: Op, place: Place, lanes: Lanes, value: State) -> None:
        targets = [(place.offset, lanes)] if place.is_known and place.is_uniform else _targets(place, lanes)
        for offset, some in targets:
            self.write(workgroup, offset, place.path.pointee, some, value)
        if not targets:
            self.forget(workgroup, lanes)

    def write(self, workgroup: Workgroup, at: int, type_: Type, lanes: Lanes, value: State) -> None:
        parts = _parts(type_)
        if parts is None:
            self.forget(workgroup, lanes)
        elif parts:
            workgroup.spent += len(parts) >> 2
            for index, (start, part) in enumerate(parts):
                self.write(workgroup, at + start, part, lanes, part_of(value, index))
        else:
            old, written = self.cells.get(at, (value, 0))
            kept = written & ~lanes
            self.cells[at] = workgroup.blend(lanes, value, old) if kept else value, written | lanes

    def forget(self, workgroup: Workgroup, lanes: Lanes) -> None:
        workgroup.spent += len(self.cells) >> 3
        self.touched |= lanes
        self.cells = {
            at: (old, written & ~lanes) for at, (old, written) in self.cells.items() if written & ~lanes
        }


def _whole(place: Place) -> Place:
    return Place(place.memory, Path(place.memory.type, None, ()))


def _targets(place: Place, lanes: Lanes) -> list[tuple[int, Lanes]]:
    """Each address with the lanes that point to it. Empty if they are not known, or too many."""
    targets: dict[int, Lanes] = {}
    for lane in lanes_in(lanes) if place.is_known else ():
        address = place.address(lane)
        targets[address] = targets.get(address, 0) | 1 << lane
    return list(targets.items()) if len(targets) <= _MAX_TARGETS else []


class Shared(Memory):
    """Workgroup memory or a buffer. What it holds counts as data, even where a known number was stored."""

    def __init__(self, name: str, definition: Op, type_: Type, storage: str) -> None:
        super().__init__(name, definition, type_, storage)
        self.is_buffer = storage != "Workgroup"
        # It is a buffer that the kernel only reads.
        self.is_constant = False
        self.log, self.before_barrier = Log(), Log()
        # The barrier that ordered `before_barrier`, and every access of this workgroup to a buffer.
        self.barrier: Op | None = None
        self.touches: list[Touch] = []
        # Every store so far, with None where one was not followed.
        self.history: list[Touch | None] = []
        # The bytes that have been written. None if all may have been.
        self.written = None if self.is_buffer else Bytes()
        self.holds_taints = False

    def load(self, workgroup: Workgroup, op: Op, place: Place, lanes: Lanes) -> State:
        if self.is_constant and not workgroup.search.follows_data:
            return UNIFORM if place.is_uniform else OPAQUE
        type_ = place.path.pointee
        if not place.is_known or not 0 < (place.path.width or 0) <= MAX_WIDTH:
            workgroup.search.is_complete &= self.is_constant
            if self.written is not None and not self.history:
                return tainted(OPAQUE, [self.unset(workgroup, op, _whole(place), lanes)])
            return OPAQUE
        is_set = self.is_constant or self.touch(
            workgroup, op, READS, footprint_of(place.path, lanes), place.offset, type_, OPAQUE
        )
        is_uniform = place.is_uniform and not self.history
        if is_set and not workgroup.search.follows_data:
            return UNIFORM if is_uniform else OPAQUE
        state: State = Data(None, partial(self._sources, place, len(self.history)), is_uniform)
        if not is_set or self.holds_taints:
            workgroup.spend(op, workgroup.count >> 1)
            parts = _parts(type_)
            if not parts:
                return tainted(state, self._taints(workgroup, op, place, lanes, 0, None))
            return [
                tainted(part_of(state, n), self._taints(workgroup, op, place, lanes, start, n))
                for n, (start, _) in enumerate(parts)
            ]
        return state

    def _taints(
        self, workgroup: Workgroup, op: Op, place: Place, lanes: Lanes, start: int, part: int | None
    ) -> list[Taint]:
        unset, copied = 0, dict[Taint, Lanes]()
        for lane in lanes_in(lanes):
            if self.written is not None and not self.written.has(place.address(lane) + start):
                unset |= 1 << lane
            elif self.holds_taints:
                for value, writer in self._sources(place, len(self.history), lane) or ():
                    for taint in taints_of(value if part is None else part_of(value, part)):
                        if taint.lanes >> writer & 1:
                            copied[taint] = copied.get(taint, 0) | 1 << lane
        taints = [taint._replace(lanes=readers) for taint, readers in copied.items()]
        return [self.unset(workgroup, op, place, unset), *taints] if unset else taints

    def _sources(self, place: Place, stores: int, lane: int) -> Sources:
        """What a lane loaded after that many stores."""
        address, width = place.address(lane), place.path.width or 1
        for store in self.history[max(stores - _MAX_LOOKBACK, 0) : stores][::-1]:
            if store is None:
                return None
            for start, writer in store.footprint.runs_meeting(address - store.offset, width)[-1:]:
                is_same = start + store.offset == address and store.type is place.path.pointee
                return [(store.value, writer)] if is_same else None
        if stores > _MAX_LOOKBACK or not self.is_buffer:
            return None
        return [(Data(INPUT, [Number(None, hash((self.name, address)))]), 0)]

    def store(self, workgroup: Workgroup, op: Op, place: Place, lanes: Lanes, value: State) -> None:
        if self.is_buffer:
            workgroup.use(op, taints_of(value), lanes)
        elif workgroup.search.follows_data and within(taints_of(value), lanes):
            self.holds_taints = True
        self.change(workgroup, op, WRITES, place, lanes, value)

    def update(self, workgroup: Workgroup, op: Op, place: Place, lanes: Lanes, reads: bool) -> None:
        """An atomic access. It `reads` if what it leaves behind is made of what it found."""
        if reads and self.written is not None:
            unset = lanes if not self.history else 0
            if place.is_known:
                unset = sum(1 << n for n in lanes_in(lanes) if not self.written.has(place.address(n)))
            if unset:
                where = place if place.is_known else _whole(place)
                workgroup.use(op, joined([self.unset(workgroup, op, where, unset)]), lanes)
        self.change(workgroup, op, UPDATES, place, lanes, OPAQUE)

    def change(
        self, workgroup: Workgroup, op: Op, verb: str, place: Place, lanes: Lanes, value: State
    ) -> None:
        path = place.path
        if 0 < (path.width or 0) <= MAX_WIDTH and (place.is_known or place.is_uniform):
            footprint = footprint_of(path, lanes)
            if place.is_known:
                self.touch(workgroup, op, verb, footprint, place.offset, path.pointee, value)
                return
            # Wherever it is, it is the same place for all lanes.
            touch = Touch(op, verb, footprint, 0, self.type, value, workgroup.moment)
            if workgroup.finds_races:
                report_races(workgroup, self, [touch], touch)
        self.forget(workgroup, lanes)

    def touch(
        self,
        workgroup: Workgroup,
        op: Op,
        verb: str,
        footprint: Footprint,
        at: int,
        type_: Type,
        value: State,
    ) -> bool:
        """Checks an access against the earlier ones, and logs it. Says whether its bytes had been written."""
        touch, log = Touch(op, verb, footprint, at, type_, value, workgroup.moment), self.log
        if self.is_buffer:
            self.touches.append(touch)
            if verb is READS and not self.history:
                log.reads.append(touch)
                return True
        pages = footprint.pages(at)
        workgroup.spent += len(pages) * (1 + (len(pages) >> 8)) >> 1
        if workgroup.finds_races:
            earlier = log.candidates(touch, pages) if log.writes or verb is not READS else []
            if verb is not READS and footprint.overlaps_itself:
                earlier.append(touch)
            if earlier:
                report_races(workgroup, self, earlier, touch)
            if (barrier := self.barrier) and workgroup.search.asks_about(barrier):
                note_kept_apart(workgroup, self, barrier, touch, pages)
        if verb is READS:
            log.reads.append(touch)
            return self.written is None or self.written.holds(pages)
        log.add_write(touch, pages)
        self.history.append(touch)
        if self.written is not None:
            self.written.add(pages)
        return True

    def order(self, workgroup: Workgroup, barrier: Op | None) -> None:
        """All accesses so far come before all later ones, by this barrier or by one that was not followed."""
        # What an idle barrier ordered falls to the next, so that all idle ones can go together.
        search = workgroup.search
        is_idle = self.barrier and search.is_complete and not search.kept_apart[self.barrier]
        if barrier and is_idle and barrier is not self.barrier:
            self.before_barrier.extend(self.log)
        else:
            self.before_barrier = self.log
        self.log, self.barrier = Log(), barrier

    def order_subgroups(self, workgroup: Workgroup, barrier: Op, lanes: Lanes) -> None:
        """A barrier that orders only within the subgroups of these lanes, which may be none."""
        touches = self.log.reads + self.log.writes
        workgroup.spent += len(touches) >> 4
        for touch in touches:
            touch.ordered |= lanes
            touch.barrier = barrier

    def forget(self, workgroup: Workgroup, lanes: Lanes) -> None:
        workgroup.search.is_complete = False
        self.history.append(None)
        self.written = None
