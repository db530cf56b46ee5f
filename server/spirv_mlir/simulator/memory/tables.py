"""An array of cells for each owner of some memory, stored once for as long as all owners' are alike."""

from __future__ import annotations

from typing import Any

import numpy as np

from spirv_mlir.simulator.values import EVERYONE, Array


class Table:
    """`owners` is (1, 1) for a buffer, (workgroups, 1) for workgroup memory, else (workgroups, invocations).

    Cells are picked by arrays with three axes: the part of a value, the workgroup and the invocation.
    """

    __slots__ = ("flat", "width", "_owners", "_rows", "_starts")

    def __init__(self, row: Array, owners: tuple[int, int] = (1, 1)) -> None:
        self.flat, self.width, self._owners = row, len(row), owners
        self._rows = (1, 1)
        self._starts: Array | None = None

    def get(self, cells: Array) -> Array:
        if self._starts is None:
            return self.flat.take(cells)
        if self._rows[1] == 1 and cells.shape[1] == 1:
            return self.flat.reshape(-1, self.width).take(cells[:, 0], axis=1).transpose(1, 0, 2)
        return self.flat.take(cells + self._starts)

    def put(self, cells: Array, values: Array, active: Array) -> None:
        places, values = self.places(cells, values, active)
        self.flat[places] = values

    def raise_to(self, cells: Array, values: Array, active: Array) -> None:
        """Each cell keeps the greatest number that it is ever given."""
        places, values = self.places(cells, values, active)
        np.maximum.at(self.flat, places.ravel(), values.ravel())

    def places(self, cells: Array, values: Array, active: Array) -> tuple[Array, Array]:
        """Where in `flat` the active invocations' values go, and those values, in one shape."""
        if self._rows != self._owners:
            self._widen(cells, values, active)
        places = cells if self._starts is None else cells + self._starts
        if active is not EVERYONE:
            places, values, active = np.broadcast_arrays(places, values, active)
            return places[active], values[active]
        if places.shape != values.shape:
            places, values = np.broadcast_arrays(places, values)
        return places, values

    def converted(self, rows: Any) -> Table:
        """A table of the same owners, whose rows are `rows` of these as one array with a row to a line."""
        changed = np.ascontiguousarray(rows(self.flat.reshape(self._rows[0] * self._rows[1], self.width)))
        table = Table(changed[0], self._owners)
        table._lay_out(changed, self._rows)
        return table

    def following(self, split: int, width: int) -> Table:
        """For a storage that has cut each cell into `split`, and has grown to `width`. New cells are 0."""

        def fitted(rows: Array) -> Array:
            # Zeros that are never written take no memory.
            grown = np.zeros((len(rows), width), rows.dtype)
            grown[:, : self.width * split] = rows.repeat(split, axis=1) if split > 1 else rows
            return grown

        return self.converted(fitted)

    def _widen(self, *arrays: Array) -> None:
        groups, size = (
            self._owners[axis] if any(array.shape[axis - 2] > 1 for array in arrays) else self._rows[axis]
            for axis in (0, 1)
        )
        if (groups, size) != self._rows:
            rows = self.flat.reshape(*self._rows, self.width)
            self._lay_out(np.broadcast_to(rows, (groups, size, self.width)).copy(), (groups, size))

    def _lay_out(self, array: Array, rows: tuple[int, int]) -> None:
        self.flat, self._rows = array.reshape(-1), rows
        if rows != (1, 1):
            self._starts = np.arange(rows[0] * rows[1]).reshape(rows) * self.width
