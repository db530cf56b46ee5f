"""Lists each write to some variables or elements, for `run --watch`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spirv_mlir.execute.debugging.inspecting import Frame, Naming
from spirv_mlir.execute.debugging.lines import Line
from spirv_mlir.execute.debugging.views import InRegister, View, in_memory, nth
from spirv_mlir.kernel.launch.conditions import Name, parse_condition
from spirv_mlir.kernel.launch.inputs import no_such
from spirv_mlir.kernel.launch.request import read_flag
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.wording import invocation_name
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.memory.storage import Memory, Storage
from spirv_mlir.simulator.observers.watching import Sighting, Watched, Watcher, memory_of
from spirv_mlir.simulator.values import at

MAX_WRITES = 100_000


class Write(NamedTuple):
    line: Line
    mlir_line: int
    invocation: str
    element: str
    value: str


def _name_in(text: str) -> Name:
    if not isinstance(name := parse_condition(text).expression, Name):
        raise Refusal("write a variable or an element, as in `sum` or `dst[3]`")
    return name


def _watched(frame: Frame, name: Name) -> Iterator[Watched]:
    """A local's name stands for every variable that has it, in any function."""
    scopes, spellings = frame.naming.scopes, (name.name, f"%{name.name}", f"@{name.name}")
    every = [*scopes.globals, *(each for symbols in scopes.locals.values() for each in symbols)]
    named = {each.variable: each.member for each in every if each.variable and each.name in spellings}
    if not named:
        raise no_such("variable", name.name, dict.fromkeys(each.name for each in every if each.variable))
    for variable, member in named.items():
        # Only offsets are wanted, so the variable needs no bytes.
        view: View = in_memory(Memory(variable, "", 0, Storage(0, (1, 1)), is_shared=True))
        view = view if member is None else nth(frame.batch, view, member)
        yield frame.watched(frame.descend(view, name))


class WriteLog(Watcher):
    """`writes` has the first of `count`. Raises `Refusal` for a name that is wrong, at once or as it runs."""

    def __init__(self, texts: Sequence[str], path: str) -> None:
        super().__init__([], self._log)
        self._names, self._path = [read_flag("watch", text, _name_in) for text in texts], path
        self._naming: Naming | None = None
        self.writes: list[Write] = []
        self.count = 0

    def enter_batch(self, batch: Batch) -> None:
        if self._naming is None:
            self._naming = Naming(batch.launch, self._path)
            frame = Frame(self._naming, batch, (0, 0), None, ())
            self.watched = list(dict.fromkeys(each for name in self._names for each in _watched(frame, name)))

    def _value(self, batch: Batch, sighting: Sighting) -> View:
        """What a copy or a matrix has left is read back from the memory."""
        if sighting.value and sighting.type:
            return InRegister(sighting.type, sighting.value)
        memory = memory_of(batch, sighting.watched.variable)
        assert memory is not None
        return in_memory(memory, sighting.type, sighting.offset)

    def _log(self, batch: Batch, sighting: Sighting) -> None:
        assert self._naming is not None
        spots = np.argwhere(np.broadcast_to(sighting.where, (batch.groups, batch.size)))
        room, self.count = MAX_WRITES - len(self.writes), self.count + len(spots)
        view, op = self._value(batch, sighting), batch.instruction.op
        line = self._naming.lines.nearest_line(op)
        for spot in map(tuple, spots[:room].tolist()):
            element = sighting.watched.variable.element(int(at(sighting.offset, spot)), view.type)
            who, value = (
                invocation_name(batch.invocation(spot), batch.launch),
                self._naming.wording.text(batch, spot, view),
            )
            self.writes.append(Write(line, op.line + 1, who, element, value))
