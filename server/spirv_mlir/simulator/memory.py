"""The bytes of variables and buffers, as cells of the greatest size that every access so far respects."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import Rules, path_to, rounded_up
from spirv_mlir.ir.ops import Op
from spirv_mlir.simulator import races
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.dispatch import Slot
from spirv_mlir.simulator.made_up import MAX_MADE_UP_BYTES, made_up_bytes
from spirv_mlir.simulator.ordering import BUFFERS, TILES
from spirv_mlir.simulator.tables import Table
from spirv_mlir.simulator.values import EVERYONE, MARK, Array

# The mark of a cell that nothing has written.
UNSET = -1
WIDEST_CELL = 8
_BINDINGS_PER_SET = 1 << 16
_DEFINED: Array = np.zeros((1, 1, 1), MARK)
# Bits for each cell, and their marks if any may be undefined.
Contents = tuple[Array, "Array | None"]


class Declared(NamedTuple):
    """`name` is as messages give it, and `op` is the variable, or the function of an argument."""

    name: str
    type: t.Type
    op: Op
    rules: Rules


def number_of(slot: Slot) -> int:
    return 1 + slot[0] * _BINDINGS_PER_SET + slot[1]


def slot_numbered(number: int) -> Slot:
    return divmod(number - 1, _BINDINGS_PER_SET)


def element_of(declared: Declared, offset: int, type_: t.Type | None = None) -> str:
    """The name of the scalar at an offset, or of the part there that has this type."""
    return declared.name + "".join(f"[{n}]" for n in path_to(declared.type, offset, declared.rules, type_))


class Memory:
    """Memory that starts unset. A pointer's address has `number` in its upper half."""

    def __init__(self, declared: Declared, number: int, size: int, owners: tuple[int, int]) -> None:
        self.declared, self.number, self.size, self.owners = declared, number, size, owners
        self.unit = WIDEST_CELL
        self._data: Table | None = None
        self._marks: Table | None = None
        self.shadow: races.Shadow | None = None

    def element(self, offset: int) -> str:
        return f"`{element_of(self.declared, offset)}`"

    @property
    def width(self) -> int:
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
        if self._data:
            self._data = self._data.converted(lambda rows: rows.view(f"u{unit}"))
        self._resize_beside_data(lambda rows: rows.repeat(split, axis=1), split)

    def _resize_beside_data(self, rows: Callable[[Array], Array], split: int) -> None:
        self._marks = self._marks and self._marks.converted(rows)
        if self.shadow:
            self.shadow.resize(rows, self.width, split)

    def reach(self, end: int) -> None:
        """An access needs the bytes up to `end`, which are more than `size`."""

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


class Tile(Memory):
    """A variable in workgroup memory."""

    def __init__(self, declared: Declared, number: int, size: int, groups: int) -> None:
        super().__init__(declared, number, size, (groups, 1))
        self.shadow = races.Shadow(TILES, self.width, self.owners)

    def enlarge(self, size: int) -> None:
        """Before any use: another, larger variable lies over this one."""
        self.size, self._data = size, None
        self.shadow = races.Shadow(TILES, self.width, self.owners)


class Private(Memory):
    """Each invocation's own. While all use the same cells, a cell is a value, and stays as narrow as that."""

    def __init__(self, declared: Declared, number: int, size: int, owners: tuple[int, int]) -> None:
        super().__init__(declared, number, size, owners)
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


class Buffer(Memory):
    """Memory that the host gives and reads back. Without `contents` it is made up, and grows with use."""

    def __init__(self, declared: Declared, number: int, contents: bytes | None, is_checked: bool) -> None:
        super().__init__(declared, number, 0, (1, 1))
        self.is_made_up = self.can_grow = contents is None
        self.is_written = False
        # A record of who last wrote each cell, where that is wanted.
        self._writers: Table | None = None
        self._data = Table(np.zeros(0, np.uint64))
        self.shadow = races.Shadow(BUFFERS, 0, self.owners) if is_checked else None
        self._room = 0
        self.extend(contents or b"")
        self.size = len(contents or b"")

    @property
    def width(self) -> int:
        return self._room // self.unit

    @property
    def contents(self) -> Array:
        return self.data.flat.view(np.uint8)[: self.size]

    def extend(self, contents: bytes) -> None:
        """Makes room for `contents`, and takes over those of its bytes that lie past the present room."""
        old, self._room = self.data.flat, max(rounded_up(len(contents), WIDEST_CELL), WIDEST_CELL)
        flat = np.zeros(self.width, old.dtype)
        flat.view(np.uint8)[: len(contents)] = np.frombuffer(contents, np.uint8)
        if self.size:
            flat[: len(old)] = old
        self._data = Table(flat)
        self._resize_beside_data(lambda rows: np.pad(rows, ((0, 0), (0, self.width - rows.shape[1]))), 1)

    def _resize_beside_data(self, rows: Callable[[Array], Array], split: int) -> None:
        super()._resize_beside_data(rows, split)
        self._writers = self._writers and self._writers.converted(rows)

    def reach(self, end: int) -> None:
        if self.can_grow and end <= MAX_MADE_UP_BYTES:
            if end > self._room or not self.size:
                room = min(rounded_up(max(end, 2 * self._room), WIDEST_CELL), MAX_MADE_UP_BYTES)
                self.extend(
                    made_up_bytes(self.declared.type, self.declared.rules, room, slot_numbered(self.number))
                )
            self.size = end

    def watch_writers(self) -> None:
        self._writers = Table(np.zeros(self.width, np.int64))

    def note_writers(self, batch: Batch, op: Op, cells: Array, active: Array) -> None:
        self.is_written = True
        if self._writers:
            self._writers.put(cells, races.global_records(batch, op), active)

    def last_writer(self, offset: int) -> int:
        """A record for `races.author_of`, or 0 if nothing wrote that byte."""
        return int(self._writers.flat[offset // self.unit]) if self._writers else 0
