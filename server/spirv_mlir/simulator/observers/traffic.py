"""Counts how often each block runs, and what each access costs in sectors or in turns of the banks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.banks.rule import WORD, phase_lanes, phase_ways
from spirv_mlir.kernel.program import Block, Kind
from spirv_mlir.kernel.sectors import SECTOR, traffic_of
from spirv_mlir.simulator.batch import Access, Batch, Observer
from spirv_mlir.simulator.values import EVERYONE, Array

_INACTIVE = -(1 << 62)
# Of the accesses whose costs are remembered. A loop mostly repeats a few.
_MAX_REMEMBERED_BYTES = 1 << 26


class Pattern(NamedTuple):
    """One execution by one subgroup. Each lane touches `width` bytes from its address on, or has None.

    With `parts`, each lane has that many addresses, one after another.
    """

    addresses: tuple[int | None, ...]
    width: int
    parts: int = 1


class _Price(NamedTuple):
    """Sectors or turns, the least that would do, and for one subgroup the ways of its worst phase."""

    cost: int
    ideal: int
    ways: int
    pattern: Pattern


@dataclass
class AccessCounts:
    """For a buffer, `cost` and `ideal` are sectors. For workgroup memory they are turns of the banks."""

    is_buffer: bool
    variable: str
    bytes_loaded: int = 0
    bytes_stored: int = 0
    cost: int = 0
    ideal: int = 0
    # None for a buffer, and for a cooperative matrix, whose lanes have no addresses of their own.
    ways: int | None = None
    # The execution that wasted most, and by how much.
    worst: Pattern | None = None
    worst_excess: int = -1


class BlockCounts(NamedTuple):
    workgroups: int = 0
    subgroups: int = 0
    lanes: int = 0


@lru_cache(4096)
def _price(row: bytes, width: int, parts: int, banks: int | None) -> _Price:
    addresses = tuple(None if n == _INACTIVE else n for n in np.frombuffer(row, np.int64).tolist())
    pattern = Pattern(addresses, width, parts)
    if banks is None:
        return _Price(*traffic_of((each for each in addresses if each is not None), width), 0, pattern)
    size = phase_lanes(width, banks)
    lanes = [addresses[part::parts] for part in range(parts)]
    phases = [own[first : first + size] for own in lanes for first in range(0, len(own), size)]
    ways = [phase_ways(each, width, banks) for each in phases if each.count(None) < len(each)]
    return _Price(sum(ways), len(ways), max(ways), pattern)


def _addresses(accesses: Sequence[tuple[Access, int]]) -> tuple[Array, int]:
    """Bytes into the storage, with a first axis for the parts of a value, and the bytes of each part.

    Each access comes with the bytes that a cell had then.
    """
    (first, _), unit = accesses[0], accesses[-1][1]
    cells = first.cells
    if len(accesses) == 1 and (len(cells) == 1 or cells.item(-1, 0, 0) - cells.item(0) == len(cells) - 1):
        return cells[:1] * unit, len(cells) * unit
    parts = [part * own + n for access, own in accesses for part in access.cells for n in range(0, own, unit)]
    return np.stack(np.broadcast_arrays(*parts)), unit


class Traffic(Observer):
    """`banks` is the number of banks of workgroup memory. One may watch several launches of a kernel."""

    def __init__(self, banks: int) -> None:
        self._banks = banks
        self.blocks: dict[Block, BlockCounts] = {}
        self.accesses: dict[Op, AccessCounts] = {}
        self._active: Array | None = None
        self._present = BlockCounts()
        # The accesses of the instruction that runs; a struct makes one for each member.
        self._pending: list[tuple[Access, int]] = []
        self._pending_at: tuple[Op, Kind] | None = None
        self._remembered: dict[object, list[tuple[_Price, int]]] = {}
        self._remembered_bytes = 0

    def enter_batch(self, batch: Batch) -> None:
        self._active, self._remembered, self._remembered_bytes = None, {}, 0

    def leave_batch(self, batch: Batch) -> None:
        self._settle(batch)

    def enter_block(self, batch: Batch, block: Block) -> None:
        if self._pending:
            self._settle(batch)
        if batch.active is not self._active:
            self._active = active = batch.active
            runs = np.asarray(batch.by_subgroup(active, False).any(axis=-1))
            copies = batch.groups // len(runs)
            groups, subgroups = (int(np.count_nonzero(each)) * copies for each in (runs.any(axis=-1), runs))
            self._present = BlockCounts(groups, subgroups, batch.count(active))
        (groups, subgroups, lanes), now = self.blocks.get(block, (0, 0, 0)), self._present
        self.blocks[block] = BlockCounts(groups + now[0], subgroups + now[1], lanes + now[2])

    def access(self, batch: Batch, access: Access) -> None:
        if not access.memory.is_shared:
            return
        place, pending = (batch.instruction.op, batch.instruction.kind), self._pending
        if pending and (place != self._pending_at or pending[0][0][:2] != access[:2]):
            self._settle(batch)
        self._pending.append((access, access.memory.storage.unit))
        self._pending_at = place

    def _settle(self, batch: Batch) -> None:
        if not self._pending or not self._pending_at:
            return
        (op, kind), (first, _) = self._pending_at, self._pending[0]
        (addresses, width), self._pending = _addresses(self._pending), []
        is_buffer = first.memory.space != "Workgroup"
        counts = self.accesses.get(op) or self.accesses.setdefault(
            op, AccessCounts(is_buffer, first.memory.variable.name)
        )
        size = batch.count(first.active) * len(addresses) * width
        counts.bytes_stored += size * first.kind.writes
        counts.bytes_loaded += size * (not first.kind.writes or (kind is Kind.ATOMIC and bool(op.results)))
        if not is_buffer and kind in (Kind.LOAD_MATRIX, Kind.STORE_MATRIX):
            return
        for (cost, ideal, ways, pattern), times in self._prices(
            batch, addresses, width, first.active, is_buffer
        ):
            counts.cost += cost * times
            counts.ideal += ideal * times
            counts.ways = None if is_buffer else max(counts.ways or 0, ways)
            if cost - ideal > counts.worst_excess:
                counts.worst, counts.worst_excess = pattern, cost - ideal

    def _prices(
        self, batch: Batch, addresses: Array, width: int, active: Array, is_buffer: bool
    ) -> list[tuple[_Price, int]]:
        """The price of each distinct pattern, with the number of subgroups that have it."""
        # Moving all lanes by whole sectors changes no cost.
        moved = addresses - (addresses.item(0) & -SECTOR)
        key = (
            moved.shape,
            moved.tobytes(),
            width,
            is_buffer,
            active is EVERYONE or (active.shape, active.tobytes()),
        )
        if (known := self._remembered.get(key)) is None:
            self._remembered_bytes += moved.nbytes
            if self._remembered_bytes > _MAX_REMEMBERED_BYTES:
                self._remembered, self._remembered_bytes = {}, 0
            banks = None if is_buffer else self._banks
            rows = _rows(batch, moved, active, SECTOR if is_buffer else WORD)
            known = self._remembered[key] = [
                (_price(row, width, len(moved), banks), times) for row, times in rows
            ]
        return known


def _rows(batch: Batch, addresses: Array, active: Array, granule: int) -> Iterator[tuple[bytes, int]]:
    """Each subgroup's addresses, lane by lane and from its first granule on, with how many share them."""
    lanes = batch.by_subgroup(np.where(active, addresses, _INACTIVE), _INACTIVE)
    rows = np.moveaxis(lanes, 0, -1).reshape(-1, len(lanes) * batch.subgroup_size)
    is_active = rows != _INACTIVE
    starts = np.where(is_active, rows, -_INACTIVE).min(axis=1, keepdims=True) & -granule
    rows = np.where(is_active, rows - starts, _INACTIVE)[is_active.any(axis=1)]
    copies = batch.groups // lanes.shape[1]
    return ((row, times * copies) for row, times in Counter(map(np.ndarray.tobytes, rows)).items())
