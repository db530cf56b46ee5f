"""Remembers what was stored to shared memory, for the observers that ask what a load found there."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from operator import itemgetter

from spirv_mlir.kernel.program import Instruction
from spirv_mlir.kernel.program.loops import Change, Loop
from spirv_mlir.kernel.walk.machine.rounds import written_memory
from spirv_mlir.kernel.walk.machine.state import Access, Observer, Walk
from spirv_mlir.kernel.walk.values.footprints import Bytes
from spirv_mlir.kernel.walk.values.pointers import Memory
from spirv_mlir.kernel.walk.values.terms import OPAQUE, Loaded, Value

# A load looks at this many stores for the one whose value it gets.
_MAX_LOOKBACK = 64


class Contents(Observer):
    """Attach it last, so that the others see memory as it was before each access."""

    def __init__(self) -> None:
        # Each store with its time, or None where one was not followed.
        self._stores: dict[Memory, list[tuple[int, Access | None]]] = {}
        self._written: dict[Memory, Bytes | None] = {}

    def written(self, memory: Memory) -> Bytes | None:
        """The bytes that have been written. None if all may have been."""
        if memory not in self._written:
            self._written[memory] = Bytes() if memory.storage == "Workgroup" and not memory.is_set else None
        return self._written[memory]

    def source(self, loaded: Loaded, lane: int) -> tuple[Value, int] | None:
        """The value that a lane loaded, and the lane that stored it. None if nothing was stored there."""
        pointer, stores = loaded.pointer, self._stores.get(loaded.pointer.memory, [])
        end, address = bisect_left(stores, loaded.time, key=itemgetter(0)), pointer.address(lane)
        for _, store in stores[max(end - _MAX_LOOKBACK, 0) : end][::-1]:
            if store is None or store.footprint is None:
                return OPAQUE, 0
            offset = address - store.pointer.offset
            for start, writer in store.footprint.runs_meeting(offset, pointer.pointee.width or 1)[-1:]:
                is_same = start == offset and store.pointer.pointee.type is pointer.pointee.type
                return store.value if is_same and not store.footprint.is_collective else OPAQUE, writer
        return None if end <= _MAX_LOOKBACK else (OPAQUE, 0)

    def _forget(self, walk: Walk, memories: Iterable[Memory], keeps_bytes: bool = False) -> None:
        for memory in memories:
            self._stores.setdefault(memory, []).append((walk.time - 1, None))
            if not keeps_bytes:
                self._written[memory] = None

    def access(self, walk: Walk, access: Access) -> None:
        memory = access.pointer.memory
        if access.writes and memory.is_shared:
            if access.footprint is None or access.lanes != walk.lanes:
                return self._forget(walk, [memory])
            self._stores.setdefault(memory, []).append((access.time, access))
            if (written := self.written(memory)) is not None:
                written.add(access.footprint.pages(access.pointer.offset))

    def unknown_access(self, walk: Walk, instruction: Instruction, written: Sequence[Memory]) -> None:
        self._forget(walk, written)

    def skip(self, walk: Walk, loop: Loop, rounds: int | None) -> None:
        self._forget(walk, written_memory(walk, loop), rounds is not None and loop.change is Change.DATA)
