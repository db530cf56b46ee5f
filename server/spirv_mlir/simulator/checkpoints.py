"""Copies of a simulation to go back to, which share all that has not changed, within a budget of memory."""

from __future__ import annotations

import io
import pickle
from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from spirv_mlir.kernel.findings import Findings
from spirv_mlir.simulator.batch import Events, Observer
from spirv_mlir.simulator.compiling import Compiled
from spirv_mlir.simulator.memory.pointers import START
from spirv_mlir.simulator.memory.tables import Table
from spirv_mlir.simulator.simulation import Simulation
from spirv_mlir.simulator.values import EVERYONE, Array, Held, Shared

MAX_BYTES, MAX_CHECKPOINTS = 512 * 2**20, 512
_PAGE_BYTES = 1 << 16
# About what a shared object costs, apart from its numbers.
_OBJECT_BYTES = 64


@cache
def _never_changes(kind: type) -> bool:
    """All that a simulation changes is of the simulator's own types, or a container or an array."""
    package = kind.__module__.split(".")
    is_text = package[0] == "spirv_mlir" and package[1] != "simulator"
    return is_text or issubclass(kind, (Compiled, Shared, FunctionType, partial, np.dtype))


class _Paged(NamedTuple):
    """A large array, cut up so that a later copy can share the pages that are still the same."""

    pages: list[bytes]
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    # No value is ever a view of a table, so its bytes are free again once its simulation is dropped.
    is_table: bool

    def array(self, spare: list[bytearray], lent: list[bytearray]) -> Array:
        """Mending the bytes of a `spare` table is much quicker than filling new ones."""
        size = sum(map(len, self.pages))
        fitting = (index for index, each in enumerate(spare) if len(each) == size and self.is_table)
        if (index := next(fitting, None)) is None:
            data = bytearray().join(self.pages)
        else:
            data = spare.pop(index)
            for start, page in zip(range(0, size, _PAGE_BYTES), self.pages):
                if not data.startswith(page, start):
                    data[start : start + len(page)] = page
        lent += [data] * self.is_table
        return np.frombuffer(data, self.dtype).reshape(self.shape)


def _paged(array: Array, earlier: Sequence[bytes], is_table: bool) -> _Paged:
    data, pages = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, []
    for number, start in enumerate(range(0, len(data), _PAGE_BYTES)):
        page, old = data[start : start + _PAGE_BYTES], earlier[number] if number < len(earlier) else b""
        pages.append(old if len(old) == len(page) and old.startswith(page) else bytes(page))
    return _Paged(pages, array.dtype, array.shape, is_table)


class _Checkpoint:
    """`outside` has what the pickle leaves out, and `sizes` the bytes that it keeps alive, by `id`."""

    def __init__(self, simulation: Simulation, earlier: _Checkpoint | None) -> None:
        self.outside: list[object] = []
        self.paged: list[_Paged] = []
        self.sizes: dict[int, int] = {}
        numbers: dict[int, int] = {}
        tables: set[int] = set()
        earlier_arrays = iter(earlier.paged if earlier else ())

        def stand_in(thing: Any) -> object:
            kind: type = type(thing)
            if kind is Held and type(thing.data) is np.ndarray:
                for array in (thing.data, thing.undefined):
                    if array is not None:
                        whole = array.base if isinstance(array.base, np.ndarray) else array
                        self.sizes[id(whole)] = whole.nbytes
                return thing
            if kind is Table:
                tables.add(id(thing.flat))
            if kind is np.ndarray and thing.nbytes >= _PAGE_BYTES:
                old_pages = getattr(next(earlier_arrays, None), "pages", ())
                self.paged.append(paged := _paged(thing, old_pages, id(thing) in tables))
                self.sizes.update((id(page), len(page)) for page in paged.pages)
                return paged
            if kind is Events or kind is Findings or isinstance(thing, Observer):
                return kind
            return thing if thing is EVERYONE or thing is START or _never_changes(kind) else None

        class Pickler(pickle.Pickler):
            def persistent_id(_, thing: Any) -> int | None:
                if thing is None or type(thing) is int:
                    return None
                if id(thing) not in numbers:
                    if (other := stand_in(thing)) is None:
                        return None
                    numbers[id(thing)] = len(self.outside)
                    self.outside.append(other)
                    # An id is only unique while its object lives, and pickle makes some of its own.
                    seen.append(thing)
                return numbers[id(thing)]

        seen: list[object] = []
        Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(simulation)
        seen.clear()
        self._pickled = stream.getvalue()
        self.sizes[id(self)] = len(self._pickled) + _OBJECT_BYTES * (len(self.outside) + len(self.sizes))

    def restored(self, spare: list[bytearray], lent: list[bytearray]) -> Simulation:
        outside = [
            each.array(spare, lent) if type(each) is _Paged else Findings() if each is Findings else each
            for each in self.outside
        ]

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> object:
                return outside[number]

        simulation: Simulation = Unpickler(io.BytesIO(self._pickled)).load()
        simulation.watch_with([])
        return simulation


class Checkpoints:
    """A restored simulation has no observers and no findings, so a checkpoint pays for neither.

    Past the budget, those go first that leave the smallest gap for their distance from the newest. The first
    and the newest always stay.
    """

    def __init__(self) -> None:
        self.bytes = 0
        self._clocks: list[int] = []
        self._saved: dict[int, _Checkpoint] = {}
        self._users: Counter[int] = Counter()
        self._lent: list[bytearray] = []

    def latest(self, clock: int) -> int:
        """The clock of the last checkpoint that is not after this one."""
        return self._clocks[bisect_right(self._clocks, clock) - 1]

    def restored(self, clock: int) -> Simulation:
        """It takes over the memory of the one that was restored last, which must not be used again."""
        spare, self._lent = self._lent, []
        return self._saved[clock].restored(spare, self._lent)

    def save(self, simulation: Simulation) -> None:
        if (clock := simulation.clock) in self._saved:
            return
        earlier = self._saved[self.latest(clock)] if self._saved else None
        self._saved[clock] = saved = _Checkpoint(simulation, earlier)
        insort(self._clocks, clock)
        self.bytes += sum(size for key, size in saved.sizes.items() if key not in self._users)
        self._users.update(saved.sizes.keys())
        while len(self._clocks) > MAX_CHECKPOINTS or (self.bytes > MAX_BYTES and len(self._clocks) > 2):
            self._drop(self._least_needed(clock))

    def _least_needed(self, now: int) -> int:
        clocks = [*self._clocks, self._clocks[-1] + abs(self._clocks[-1] - now)]
        losses = (
            ((after - before) / abs(clock - now), clock)
            for before, clock, after in zip(clocks, clocks[1:], clocks[2:])
            if clock != now
        )
        return min(losses)[1]

    def _drop(self, clock: int) -> None:
        self._clocks.remove(clock)
        for key, size in self._saved.pop(clock).sizes.items():
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key]
                self.bytes -= size
