"""The bytes of variables and buffers, as cells of the greatest size that every access so far respects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import gcd

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.ir.layout import rounded_up
from spirv_mlir.kernel.names import Variable
from spirv_mlir.simulator.memory.made_up import MAX_MADE_UP_BYTES
from spirv_mlir.simulator.memory.tables import Table
from spirv_mlir.simulator.values import EVERYONE, MARK, UNSET, Array

WIDEST_CELL = 8
_DEFINED: Array = np.zeros((1, 1, 1), MARK)
# Bits for each cell, and their marks if any may be undefined.
Contents = tuple[Array, "Array | None"]


class Storage:
    """Bytes that start unset, with a copy for each of its `owners`, which are as for a `Table`."""

    def __init__(self, size: int, owners: tuple[int, int]) -> None:
        self.size, self.owners = size, owners
        # The bytes of a cell. It only ever shrinks, and then cell `n` becomes the cells from `n * split` on.
        self.unit = WIDEST_CELL
        self._data: Table | None = None
        self._marks: Table | None = None

    @property
    def width(self) -> int:
        """The cells of one owner."""
        return max(rounded_up(self.size, WIDEST_CELL), WIDEST_CELL) // self.unit

    @property
    def data(self) -> Table:
        if self._data is None:
            self._data = Table(np.zeros(self.width, f"u{self.unit}"), self.owners)
            self._marks = Table(np.full(self.width, UNSET, MARK), self.owners)
        return self._data

    def refine(self, unit: int) -> None:
        """Cuts the cells smaller."""
        split, self.unit = self.unit // unit, unit
        self._data = self._data and self._data.converted(lambda rows: rows.view(f"u{unit}"))
        self._marks = self._marks and self._marks.converted(lambda rows: rows.repeat(split, axis=1))

    def read(self, cells: Array) -> Contents:
        bits = self.data.get(cells)
        marks = self._marks.get(cells) if self._marks else None
        return bits, marks if marks is not None and marks.any() else None

    def write(self, cells: Array, active: Array, bits: Array, marks: Array | None) -> None:
        self.data.put(cells, bits, active)
        if self._marks:
            self._marks.put(cells, _DEFINED if marks is None else marks, active)

    def snapshot(self) -> list[Array]:
        return [self._data.flat.copy()] if self._data else []


class PrivateStorage(Storage):
    """Each invocation's own. While all use the same cells, a cell is a value, and stays as narrow as that."""

    def __init__(self, size: int, owners: tuple[int, int]) -> None:
        super().__init__(size, owners)
        self._cells: dict[int, Contents] = {}

    @property
    def data(self) -> Table:
        table, kept, self._cells = super().data, self._cells, {}
        for cell, (bits, marks) in kept.items():
            super().write(np.full((1, 1, 1), cell), EVERYONE, bits, marks)
        return table

    def refine(self, unit: int) -> None:
        if self._cells:
            _ = self.data
        super().refine(unit)

    def _unset(self) -> Contents:
        return np.zeros((1, 1, 1), f"u{self.unit}"), _DEFINED + UNSET

    def read(self, cells: Array) -> Contents:
        if self._data or cells.size > len(cells):
            return super().read(cells)
        parts = [self._cells.get(cell) or self._unset() for cell in cells.ravel().tolist()]
        if len(parts) == 1:
            return parts[0]
        bits = np.concatenate(np.broadcast_arrays(*[part for part, _ in parts]))
        if all(marks is None for _, marks in parts):
            return bits, None
        return bits, np.concatenate(np.broadcast_arrays(*[_DEFINED if m is None else m for _, m in parts]))

    def write(self, cells: Array, active: Array, bits: Array, marks: Array | None) -> None:
        if self._data or cells.size > len(cells):
            return super().write(cells, active, bits, marks)
        for part, cell in enumerate(cells.ravel().tolist()):
            new = bits[part : part + 1]
            flags = marks if marks is None or len(marks) == 1 else marks[part : part + 1]
            if active is not EVERYONE:
                old, old_flags = self._cells.get(cell) or self._unset()
                new = np.where(active, new, old)
                if flags is not None or old_flags is not None:
                    flags = np.where(active, *[_DEFINED if f is None else f for f in (flags, old_flags)])
            self._cells[cell] = new, flags if flags is not None and flags.any() else None

    def snapshot(self) -> list[Array]:
        return super().snapshot() + [bits for bits, _ in self._cells.values()]

    def forget(self, active: Array) -> None:
        """The variable is declared anew, as when its function is called again."""
        if active is EVERYONE:
            self._cells, self._data, self._marks = {}, None, None
            return
        cells = np.arange(self.width) if self._data else np.array(list(self._cells), np.int64)
        bits, marks = self._unset()
        self.write(cells.reshape(-1, 1, 1), active, np.broadcast_to(bits, (len(cells), 1, 1)), marks)


class Allocation(Storage):
    """Memory that the host owns, so it outlives a launch. It starts as zeros, or with `is_unset`, unset."""

    def __init__(self, size: int, is_unset: bool = False) -> None:
        super().__init__(size, (1, 1))
        self._data = Table(np.zeros(super().width, np.uint64))
        self._marks = Table(np.full(self.width, UNSET, np.int8)) if is_unset else None
        # Whether a kernel has written it.
        self.is_written = False

    @classmethod
    def holding(cls, array: Array) -> Allocation:
        """With a copy of an array's bytes."""
        allocation = cls(array.nbytes)
        allocation.contents[:] = array.reshape(-1).view(np.uint8)
        return allocation

    @property
    def width(self) -> int:
        return self.data.width

    @property
    def contents(self) -> Array:
        """Its bytes, not copied."""
        return self.data.flat.view(np.uint8)[: self.size]

    def unset_bytes(self, start: int, end: int) -> Array | None:
        """A Boolean for each byte of a range. None if all of it is set."""
        cells = self._marks.flat[start // self.unit : -(-end // self.unit)] if self._marks else None
        if cells is None or not cells.any():
            return None
        unset: Array = cells.repeat(self.unit)[start % self.unit :][: end - start] != 0
        return unset

    def put_bytes(self, start: int, data: Array, unset: Array | None = None) -> None:
        """A write by the host. `unset` is as `unset_bytes` gives it, for a copy."""
        self.contents[start : start + len(data)] = data
        if unset is not None and not self._marks:
            self._marks = Table(np.zeros(self.width, np.int8))
        if self._marks:
            changes = () if unset is None else np.flatnonzero(unset[1:] != unset[:-1]) + 1
            if (
                unit := gcd(self.unit, start, len(data), int(np.bitwise_or.reduce(np.array(changes, int))))
            ) < self.unit:
                self.refine(unit)
            self._marks.flat[start // unit : (start + len(data)) // unit] = (
                0 if unset is None else UNSET * unset[::unit]
            )

    def write(self, cells: Array, active: Array, bits: Array, marks: Array | None) -> None:
        # An undefined value is a fault where it is stored here, and no later load has to repeat that.
        super().write(cells, active, bits, None)
        self.is_written = True


class MadeUpAllocation(Allocation):
    """Grows to fit each access, up to its real size if that is known as `limit`.

    `make` gives its bytes from one offset to another.
    """

    def __init__(self, make: Callable[[int, int], Array], limit: int | None = None) -> None:
        super().__init__(0)
        self.make, self.can_grow, self._made = make, True, 0
        self.limit = limit

    def grow_to(self, size: int) -> None:
        size = size if self.limit is None else min(size, self.limit)
        if not self.can_grow or not self.size < size <= MAX_MADE_UP_BYTES:
            return
        if size > self._made:
            room = min(rounded_up(max(size, self._made * 5 // 4, 4096), WIDEST_CELL), MAX_MADE_UP_BYTES)
            flat = np.concatenate([self.data.flat.view(np.uint8)[: self._made], self.make(self._made, room)])
            self._data, self._made = Table(flat.view(f"u{self.unit}")), room
        self.size = size


@dataclass(eq=False)
class Memory:
    """A variable or a binding: `length` bytes of a storage from `start` on, or without a length, all of it.

    `space` is its storage class. The address of each byte has `number` in its upper half.
    """

    variable: Variable
    space: str
    number: int
    storage: Storage
    start: int = 0
    length: int | None = None
    slot: Slot | None = None
    # Several invocations reach it: it is a buffer or workgroup memory.
    is_shared: bool = False
    # False if the text shows that nothing in this launch writes these bytes.
    may_change: bool = True

    @property
    def size(self) -> int:
        return self.storage.size - self.start if self.length is None else self.length
