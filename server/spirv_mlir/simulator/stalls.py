"""Notices a loop that comes back to its start with nothing changed that its branches depend on."""

from __future__ import annotations

from typing import Any

import numpy as np

from spirv_mlir.ir.graphs import reachable
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.compiling import Compiled
from spirv_mlir.simulator.memory import Memory
from spirv_mlir.simulator.pointers import Address
from spirv_mlir.simulator.program import Node, Run
from spirv_mlir.simulator.values import Array, Held, unsigned

# Looking costs more than a round, so a loop is looked at after this many, and then each time that doubles.
FIRST_LOOK = 64


class Dependencies:
    """The header's parameters and the variables that decide where a loop's branches go."""

    def __init__(self, compiled: Compiled, head: Run) -> None:
        runs = compiled.runs[head.index : (head.loop_end or head.index) + 1]
        nodes = [node for run in runs for node in run.nodes]
        sources: dict[int, list[int]] = {node.result: list(node.operands) for node in nodes if node.result}
        for run in runs:
            for target, passed in run.edges:
                for parameter, register in zip(target.parameters, passed):
                    sources.setdefault(parameter, []).append(register)

        def roots(node: Node, writes: bool) -> set[int | None]:
            found = (compiled.root_of(pointer) for pointer in compiled.pointers_of(node, writes))
            # Two globals may be one buffer, so all buffers count as one variable.
            return {None if root is None or compiled.slot(root) else root.result for root in found}

        writers = [(node, written) for node in nodes if (written := roots(node, True))]
        readers = {node.result: read for node in nodes if node.result and (read := roots(node, False))}
        for result, read in readers.items():
            for node, written in writers:
                if read & written or None in read or _writes_anywhere(compiled, node):
                    sources[result] += node.operands
        # A copy reads without a result, and hands on whatever was stored.
        copies = [node for node in nodes if not node.result and roots(node, False)]
        starts = [run.selector for run in runs] + [r for node, _ in writers if copies for r in node.operands]
        needed = set(reachable(starts, lambda register: sources.get(register, ())))
        self.parameters = [register for register in head.parameters if register in needed]
        read = {root for result in needed & readers.keys() for root in readers[result]}
        self.reads_buffers = None in read
        self.reads_anything = bool(copies) or any(
            compiled.root_of(pointer) is None
            for node in nodes
            if node.result in needed
            for pointer in compiled.pointers_of(node, False)
        )
        self.roots = {root: compiled.makers[root] for root in read if root}

    def values(self, registers: list[Any], active: Array) -> list[Array]:
        return [active, *(part * active for r in self.parameters for part in _arrays(registers[r]))]

    def contents(self, batch: Batch, registers: list[Any]) -> list[Array]:
        memories: list[Memory | None] = [
            registers[root].data.pointer.memory if registers[root] else batch.memories.get(node.op)
            for root, node in self.roots.items()
        ]
        if self.reads_buffers:
            memories += [*batch.launch.buffers.values(), *batch.launch.variables.values()]
        if self.reads_anything:
            memories += [*batch.launch.buffers.values(), *batch.numbered.values()]
        return [array for memory in memories if memory for array in memory.snapshot()]


def _writes_anywhere(compiled: Compiled, writer: Node) -> bool:
    return any(compiled.root_of(r) is None for r in compiled.pointers_of(writer, True))


def _arrays(value: Held) -> list[Array]:
    if isinstance(value.data, tuple):
        return [array for part in value.data for array in _arrays(part)]
    return [value.data.bits if isinstance(value.data, Address) else unsigned(value.data)]


def are_alike(one: list[Array], other: list[Array]) -> bool:
    return len(one) == len(other) and all(map(np.array_equal, one, other))


class Watch:
    """One loop in one batch."""

    def __init__(self, dependencies: Dependencies) -> None:
        self._dependencies = dependencies
        self._next_look, self._has_stalled = FIRST_LOOK, False
        self._values: list[Array] | None = None
        self._contents: list[Array] | None = None

    def has_stalled(self, batch: Batch, registers: list[Any], rounds: int) -> bool:
        """Asked at the start of each round. Memory is only copied once the values have stood still."""
        if not rounds:
            self._next_look, self._values, self._contents = FIRST_LOOK, None, None
        if rounds < self._next_look:
            return False
        values = self._dependencies.values(registers, batch.active)
        if self._values is None:
            self._values = values
            return False
        if are_alike(self._values, values):
            contents = self._dependencies.contents(batch, registers)
            if self._contents is None:
                self._contents = contents
                return False
            if are_alike(self._contents, contents):
                self._values, self._contents, self._has_stalled = None, None, True
                return True
        # A loop that has stalled may well do so again, as a lock's does for each of its takers.
        self._next_look = rounds + 1 if self._has_stalled else 2 * rounds
        self._values = self._contents = None
        return False
