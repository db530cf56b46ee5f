"""The bytes that each command touched, and the conflicts between commands that may run together."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.values import Command, Resource
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.batch import Access, Batch, Observer
from spirv_mlir.simulator.memory.tables import Table
from spirv_mlir.simulator.values import Array

# The commands before the present one that it is held against.
WINDOW = 256
_ATOMIC = (AccessKind.ATOMIC_READ, AccessKind.ATOMIC_WRITE)


class Footprint(NamedTuple):
    """Runs of bytes in one `Buffer`, sorted and apart. `ops[users[n]]` touched the start of run `n`."""

    buffer: int
    slot: Slot | None
    kind: AccessKind
    starts: Array
    ends: Array
    users: Array
    ops: Sequence[Op]

    def op_at(self, offset: int) -> Op | None:
        """The op at the start of the run that holds a byte."""
        run = int(np.searchsorted(self.ends, offset, "right"))
        return self.ops[self.users[run]] if run < len(self.ends) and self.starts[run] <= offset else None

    def first_shared(self, other: Footprint) -> int | None:
        runs = np.minimum(np.searchsorted(other.ends, self.starts, "right"), len(other.ends) - 1)
        firsts = np.maximum(self.starts, other.starts[runs])
        shared = firsts[firsts < np.minimum(self.ends, other.ends[runs])]
        return int(shared[0]) if len(shared) else None


def whole_footprint(op: Op, resource: Resource, kind: AccessKind) -> Footprint:
    starts = np.array([resource.offset])
    return Footprint(resource.allocation.number, None, kind, starts, starts + resource.size, starts * 0, [op])


class Footprints(Observer):
    """Watches the given slots of one launch."""

    def __init__(self, resources: Mapping[Slot, Resource]) -> None:
        self._resources = resources
        # By slot, kind and size of a cell: the number of the op that touched each cell, from 1.
        self._tables: dict[tuple[Slot, AccessKind, int], Table] = {}
        self._numbers: dict[Op, int] = {}

    def access(self, batch: Batch, access: Access) -> None:
        slot, storage = access.memory.slot, access.memory.storage
        if slot is None or slot not in self._resources:
            return
        if (key := (slot, access.kind, storage.unit)) not in self._tables:
            self._tables[key] = Table(np.zeros(storage.width, np.uint16))
        number = self._numbers.setdefault(batch.instruction.op, min(len(self._numbers) + 1, 0xFFFF))
        self._tables[key].put(access.cells, np.full((1, 1, 1), number, np.uint16), access.active)

    def found(self) -> Iterator[Footprint]:
        ops = list(self._numbers)
        for (slot, kind, unit), table in self._tables.items():
            resource = self._resources[slot]
            first = resource.offset // unit
            cells = table.flat[first : -(-(resource.offset + (resource.size or 0)) // unit)]
            edges = np.flatnonzero(np.diff(cells != 0, prepend=False, append=False))
            if len(edges):
                starts, ends = (edges[::2] + first) * unit, (edges[1::2] + first) * unit
                yield Footprint(
                    resource.allocation.number, slot, kind, starts, ends, cells[edges[::2]] - 1, ops
                )


class Done(NamedTuple):
    """A command that has run. `dispatch` is its index among the dispatches, if it is one."""

    command: Command
    dispatch: int | None
    footprints: Sequence[Footprint]


class Conflict(NamedTuple):
    earlier: Done
    earlier_footprint: Footprint
    footprint: Footprint
    offset: int


class History:
    """The latest commands."""

    def __init__(self) -> None:
        self._done: deque[Done] = deque(maxlen=WINDOW)

    def add(self, done: Done) -> list[Conflict]:
        """Gives the first conflict with each earlier command that it does not wait for."""
        command = done.command
        first = self._done[0].command.number if self._done else command.number
        awaited = command.after >> first
        is_alone = awaited + 1 == 1 << command.number - first
        others = [] if is_alone else [e for e in self._done if not awaited >> e.command.number - first & 1]
        # Its own set of commands is as long as the program so far, and is not needed again.
        self._done.append(done._replace(command=command._replace(after=0)))
        return [found for other in others if (found := next(_conflicts(other, done), None))]

    def last_writer(self, buffer: int, offset: int) -> Done | None:
        for done in reversed(self._done):
            if any(
                each.buffer == buffer and each.kind.writes and each.op_at(offset) for each in done.footprints
            ):
                return done
        return None


def _conflicts(earlier: Done, later: Done) -> Iterator[Conflict]:
    for old in earlier.footprints:
        for new in later.footprints:
            is_ordered = (old.kind in _ATOMIC and new.kind in _ATOMIC) or not (
                old.kind.writes or new.kind.writes
            )
            if old.buffer == new.buffer and not is_ordered and (offset := new.first_shared(old)) is not None:
                yield Conflict(earlier, old, new, offset)
