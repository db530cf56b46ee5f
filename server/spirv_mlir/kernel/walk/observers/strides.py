"""Finds the accesses to a buffer that fetch many more sectors than their bytes would fill."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.program import Kind
from spirv_mlir.kernel.sectors import SECTOR, Traffic, traffic_of
from spirv_mlir.kernel.walk.machine.state import Access, Observer, Walk
from spirv_mlir.kernel.walk.values.estimates import GUESSED_PITCH
from spirv_mlir.kernel.walk.values.lanes import Lanes, first_lane, lanes_in
from spirv_mlir.kernel.walk.values.numbers import Vector
from spirv_mlir.kernel.walk.values.pointers import Memory

# An access is bad if it touches at least this many times the ideal count of sectors, and this many in all.
_WASTE, _LEAST_SECTORS = 4, 16
_PLAIN = (Kind.LOAD, Kind.STORE)


class Strided(NamedTuple):
    """The first of some `ops` that read, or else write, one buffer so. `stride` is 0 if it is not even."""

    op: Op
    buffer: str
    writes: bool
    traffic: Traffic
    stride: int
    ops: int


@lru_cache(1024)
def _waste(addresses: Vector, skew: int, width: int, lanes: Lanes, size: int) -> tuple[Traffic, int] | None:
    """In the first subgroup that has a lane here."""
    subgroup = (1 << size) - 1 << first_lane(lanes) // size * size
    own = [addresses.values[lane] + skew for lane in lanes_in(lanes & subgroup)]
    traffic, gaps = traffic_of(own, width), {abs(b - a) for a, b in pairwise(own)}
    is_bad = traffic.sectors >= max(_WASTE * traffic.ideal_sectors, _LEAST_SECTORS)
    return (traffic, gaps.pop() if len(gaps) == 1 else 0) if is_bad else None


class Strides(Observer):
    def __init__(self) -> None:
        self._seen: set[Op] = set()
        self.found: dict[tuple[Memory, bool], Strided] = {}

    def access(self, walk: Walk, access: Access) -> None:
        pointer, op = access.pointer, access.instruction.op
        if not pointer.memory.is_buffer or op in self._seen or access.instruction.kind not in _PLAIN:
            return
        self._seen.add(op)
        vector, offset, width = pointer.vector, pointer.offset, pointer.pointee.width
        if not pointer.is_known:
            address, _, basis, _ = walk.estimates.of_address(pointer)
            vector, offset = (
                (address.vector, address.offset) if address and not basis & GUESSED_PITCH else (None, 0)
            )
        if (
            vector
            and width
            and (waste := _waste(vector, offset % SECTOR, width, walk.lanes, walk.subgroup_size))
        ):
            key = pointer.memory, access.writes
            first = self.found.get(key) or Strided(op, pointer.memory.variable.name, access.writes, *waste, 0)
            self.found[key] = first._replace(ops=first.ops + 1)
