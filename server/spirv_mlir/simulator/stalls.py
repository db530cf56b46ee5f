"""Notices a loop that comes back to its start with nothing changed that its branches depend on,
and one whose counter can never pass its test.
"""

from __future__ import annotations

import numpy as np

from spirv_mlir.ir.graphs import reachable
from spirv_mlir.kernel.program import Block, Instruction, Kind
from spirv_mlir.kernel.program.loops import FOREVER
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.compiling import Compiled
from spirv_mlir.simulator.memory.pointers import Address
from spirv_mlir.simulator.values import Array, Held, unsigned

# Looking costs more than a round, so a loop is looked at after this many, and then each time that doubles.
FIRST_LOOK = 64


def _arrays(value: Held) -> list[Array]:
    if isinstance(value.data, tuple):
        return [array for part in value.data for array in _arrays(part)]
    return [value.data.bits if isinstance(value.data, Address) else unsigned(value.data)]


def are_alike(one: list[Array], other: list[Array]) -> bool:
    return len(one) == len(other) and all(map(np.array_equal, one, other))


class Watch:
    """One loop in one batch. It knows the registers and the memory that decide where the branches go."""

    def __init__(self, compiled: Compiled, head: Block) -> None:
        program, in_registers = compiled.program, compiled.in_registers
        blocks = program.blocks[head.index : (head.loop_end or head.index) + 1]
        instructions = [each for block in blocks for each in block.instructions]
        sources = {each.result: list(each.operands) for each in instructions if each.result}
        for block in blocks:
            for target, passed in block.edges:
                for parameter, register in zip(target.parameters, passed):
                    sources.setdefault(parameter, []).append(register)
        for each in instructions:
            if each.kind is Kind.STORE and each.operands[0] in in_registers:
                sources.setdefault(each.operands[0], []).append(each.operands[1])

        def roots(instruction: Instruction, writes: bool) -> list[Instruction | None]:
            pointers = [instruction.operands[position] for position in instruction.pointers(writes)]
            return [program.root_of(pointer) for pointer in pointers if pointer not in in_registers]

        def may_meet(read: Instruction | None, written: Instruction | None) -> bool:
            # Two bindings may be one buffer.
            return not read or not written or read is written or bool(read.slot and written.slot)

        writers = [(each, written) for each in instructions if (written := roots(each, True))]
        readers = {each.result: read for each in instructions if each.result and (read := roots(each, False))}
        for result, read in readers.items():
            for writer, written in writers:
                if any(may_meet(one, other) for one in read for other in written):
                    sources[result] += writer.operands
        # A copy reads without a result, and hands on whatever was stored.
        has_copies = any(not each.result and roots(each, False) for each in instructions)
        starts = [block.selector for block in blocks] + [
            r for each, _ in writers if has_copies for r in each.operands
        ]
        needed = set(reachable(starts, lambda register: sources.get(register, ())))
        self._registers = [r for r in (*head.parameters, *sorted(in_registers)) if r in needed]
        read_roots = {root for result in needed & readers.keys() for root in readers[result]}
        self._reads_anything = has_copies or None in read_roots
        self._reads_buffers = self._reads_anything or any(root and root.slot for root in read_roots)
        self._declared = [root.declared for root in read_roots if root]
        self._test = compiled.tests.get(head)
        self._next_look, self._has_stalled = FIRST_LOOK, False
        self._values: list[Array] | None = None
        self._contents: list[Array] | None = None

    def contents(self, batch: Batch) -> list[Array]:
        memories = [
            each for key, each in batch.memories.items() if self._reads_anything or key in self._declared
        ]
        memories += [
            each
            for each in batch.host.memories.values()
            if each.may_change and (self._reads_buffers or each.variable.declared in self._declared)
        ]
        return [
            array
            for storage in dict.fromkeys(each.storage for each in memories)
            for array in storage.snapshot()
        ]

    def _counts_for_ever(self, batch: Batch) -> bool:
        """Whether all active invocations do, as with `i != 7` in steps of 2, or an unsigned `i >= 0`."""
        if (test := self._test) is None:
            return False
        operands = test.comparison.operands
        registers = operands[test.side], operands[1 - test.side], test.counter.step
        *numbers, active = np.broadcast_arrays(
            *(batch.registers[each].data for each in registers), batch.active
        )
        rows = zip(*(each[active].tolist() for each in numbers))
        return all(test.rounds_after(*row) == FOREVER for row in rows)

    def has_stalled(self, batch: Batch, rounds: int) -> bool:
        """Asked at the start of each round. Memory is only copied once the values have stood still."""
        if not rounds:
            self._next_look, self._values, self._contents = FIRST_LOOK, None, None
        if rounds < self._next_look:
            return False
        if self._counts_for_ever(batch):
            return True
        held = filter(None, (batch.registers[register] for register in self._registers))
        values = [batch.active, *(part * batch.active for value in held for part in _arrays(value))]
        if self._values is None:
            self._values = values
            return False
        if are_alike(self._values, values):
            contents = self.contents(batch)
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
