"""Finds undefined results and unset memory that reach a buffer, a branch, an address or an atomic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel import findings as found
from spirv_mlir.kernel.findings import Finding, Findings, Purpose, Sink
from spirv_mlir.kernel.program import Block, Kind
from spirv_mlir.kernel.rules import OVERWRITING_ATOMICS, AccessKind
from spirv_mlir.kernel.walk.machine.state import Access, Observer, Walk
from spirv_mlir.kernel.walk.observers.contents import Contents
from spirv_mlir.kernel.walk.values import terms
from spirv_mlir.kernel.walk.values.footprints import Bytes
from spirv_mlir.kernel.walk.values.lanes import Lanes, first_lane, lanes_in, lanes_where
from spirv_mlir.kernel.walk.values.pointers import Memory, Pointee
from spirv_mlir.kernel.walk.values.terms import Selection, Undefined, UnsetLoad, Value, selected

# The lanes in which a value is undefined, by the cause. Once it has moved, that names the lane it came from.
Taints = dict[tuple[Undefined | UnsetLoad | Access, int | None], Lanes]
_MAX_TAINTS, _MAX_SCALARS = 4, 256


def _inputs(selection: Selection) -> Sequence[Selection]:
    """The values that make another undefined, whatever the data."""
    value, path = selection
    if isinstance(value, terms.Computed):
        name, operands = value.instruction.form.name, terms.operands_for(value, path) or []
        # The data may select an undefined value away, and inserted fields may fill a word.
        return operands[:1] if name == "spirv.Select" else operands[name == "spirv.BitFieldInsert" :]
    if isinstance(value, terms.Mixed):
        return [selected(each, path) for _, each in value.ways]
    if isinstance(value, (terms.Shuffled, terms.Reduced)):
        return [selected(value.value, path)]
    if isinstance(value, terms.Later):
        return [selected(value.second, path)] if value.is_sum else ()
    return [selected(each) for each in value] if isinstance(value, tuple) else ()


def _scalar_offsets(pointee: Pointee, path: Sequence[int], start: int = 0) -> Iterator[int]:
    if not pointee.parts:
        yield start
    for index in (path[:1] or range(pointee.length)) if pointee.parts else ():
        if (offset := pointee.layout.offset(index)) is not None:
            yield from _scalar_offsets(pointee.parts[index * pointee.is_struct], path[1:], start + offset)


def _moved(taints: Taints, sources: Sequence[Lanes]) -> Taints:
    """Each lane gets what any of its `sources` has."""
    moved: Taints = {}
    for (cause, origin), lanes in taints.items():
        if reached := lanes_where([lanes & each for each in sources]):
            moved[cause, first_lane(lanes & sources[first_lane(reached)]) if origin is None else origin] = (
                reached
            )
    return moved


class UndefinedUses(Observer):
    def __init__(self, findings: Findings, contents: Contents) -> None:
        self._findings, self._contents = findings, contents
        self._known: dict[Selection, Taints] = {}
        # The loads that may have met unset or undefined bytes, each with those that were written by then.
        self._suspects: dict[Value, tuple[Access, Bytes | None]] = {}
        self._holds_undefined: set[Memory] = set()

    def fault(self, walk: Walk, undefined: Undefined, lanes: Lanes) -> None:
        if lanes & walk.sure:
            self._report(walk, undefined, first_lane(lanes & walk.sure), None)

    def branch(self, walk: Walk, block: Block, condition: Value, ways: Sequence[Lanes]) -> None:
        if block.exit:
            self._use(walk, condition, block.exit, Purpose.BRANCH)

    def access(self, walk: Walk, access: Access) -> None:
        pointer, instruction = access.pointer, access.instruction
        memory = pointer.memory
        if memory.storage == "Workgroup" and access.kind is not AccessKind.WRITE and access.lanes:
            footprint, written = access.footprint, self._contents.written(memory)
            is_set = written is None or (
                written.holds(footprint.pages(pointer.offset)) if footprint else written
            )
            if access.kind is AccessKind.READ and (not is_set or memory in self._holds_undefined):
                self._suspects[access.value] = access, None if is_set or written is None else Bytes(written)
            elif not is_set and access.writes and instruction.form.name not in OVERWRITING_ATOMICS:
                unset = self._unset(walk, access, written, ())
                if unset:
                    self._report(walk, access, first_lane(unset), Sink(instruction.op, Purpose.ATOMIC))
        if not walk.has_undefined and not self._suspects:
            return
        for _, index, _, _ in () if pointer.is_known else pointer.indices:
            self._use(walk, index, instruction.op, Purpose.ADDRESS)
        if instruction.kind is Kind.ATOMIC:
            self._use(walk, tuple(map(walk.read, instruction.operands[1:])), instruction.op, Purpose.ATOMIC)
        elif access.writes and memory.is_buffer:
            self._use(walk, access.value, instruction.op, Purpose.BUFFER)
        elif access.writes and any(
            lanes & access.lanes for lanes in self._taints(walk, access.value).values()
        ):
            self._holds_undefined.add(memory)

    def _use(self, walk: Walk, value: Value, op: Op, purpose: Purpose) -> None:
        if walk.sure and (walk.has_undefined or self._suspects):
            for (cause, origin), lanes in self._taints(walk, value).items():
                if lanes & walk.sure:
                    lane = first_lane(lanes & walk.sure) if origin is None else origin
                    self._report(walk, cause, lane, Sink(op, purpose))

    def _report(
        self, walk: Walk, cause: Undefined | UnsetLoad | Access, lane: int, sink: Sink | None
    ) -> None:
        witness = walk.witness(cause.instruction.op, lane, cause.instruction.calls, cause.rounds)
        finding: Finding
        if isinstance(cause, Undefined):
            finding = found.Undefined(witness, cause.reason, cause.numbers(lane), sink)
        else:
            assert sink
            finding = found.UnsetRead(witness, cause.pointer.element(cause.pointer.address(lane)), sink)
        self._findings.add(found.code_of(finding), witness.op, lambda: finding)

    def _taints(self, walk: Walk, value: Value, path: tuple[int, ...] = ()) -> Taints:
        return terms.folded(selected(value, path), _inputs, partial(self._combined, walk), self._known)

    def _combined(self, walk: Walk, selection: Selection, inputs: list[Taints]) -> Taints:
        value, path = selection
        if isinstance(value, (Undefined, UnsetLoad)):
            return {(value, None): walk.everyone}
        if isinstance(value, terms.Loaded) and value in self._suspects:
            inputs = list(self._loaded(walk, value, path))
        elif not any(inputs):
            return {}
        elif isinstance(value, terms.Mixed):
            ways = zip(value.ways, inputs)
            inputs = [{key: n & lanes for key, n in each.items() if n & lanes} for (lanes, _), each in ways]
        elif isinstance(value, terms.Shuffled):
            return _moved(inputs[0], [1 << source for source in value.sources])
        elif isinstance(value, terms.Reduced):
            size = walk.subgroup_size
            return _moved(inputs[0], [walk.subgroups[n // size] & value.lanes for n in range(walk.count)])
        joined: Taints = {}
        for key, lanes in (item for each in inputs for item in each.items()):
            if key in joined or len(joined) < _MAX_TAINTS:
                joined[key] = joined.get(key, 0) | lanes
        return joined

    def _loaded(self, walk: Walk, loaded: terms.Loaded, path: tuple[int, ...]) -> Iterator[Taints]:
        access, written = self._suspects[loaded]
        if unset := self._unset(walk, access, written, path):
            yield {(access, None): unset}
        is_plain = access.footprint and not access.footprint.is_collective
        for lane in (
            lanes_in(access.lanes) if is_plain and loaded.pointer.memory in self._holds_undefined else ()
        ):
            if source := self._contents.source(loaded, lane):
                for (cause, origin), lanes in self._taints(walk, source[0], path).items():
                    if lanes >> source[1] & 1:
                        yield {(cause, source[1] if origin is None else origin): 1 << lane}

    def _unset(self, walk: Walk, access: Access, written: Bytes | None, path: Sequence[int]) -> Lanes:
        """The lanes that read a part which nothing had written."""
        pointer, footprint = access.pointer, access.footprint
        if written is None or footprint is None:
            return 0 if written is None else access.lanes
        offsets: Sequence[int] = range(footprint.width)
        if not footprint.is_collective:
            offsets = list(islice(_scalar_offsets(pointer.pointee, path), _MAX_SCALARS))
        runs = footprint.runs
        lanes = {
            lane for start, lane in runs if not all(written.has(start + pointer.offset + n) for n in offsets)
        }
        return sum(
            walk.subgroups[n // walk.subgroup_size] if footprint.is_collective else 1 << n for n in lanes
        )
