"""Takes one batch of workgroups through a program, always by the earliest block that anyone waits at."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spirv_mlir.kernel.findings import Endless, Purpose, Undefined
from spirv_mlir.kernel.program import Block, Edge, Instruction, Kind
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.rules import REACHES_UNREACHABLE
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.compiling import UNREACHABLE, Compiled, Life, Step
from spirv_mlir.simulator.stalls import FIRST_LOOK, Watch, are_alike
from spirv_mlir.simulator.values import EVERYONE, Array, Held, Shared, choose

_KEEPS_NONE = len(Life)


def _add(waiting: dict[int, Array], index: int, mask: Array) -> None:
    if index in waiting:
        mask = waiting[index] | mask
        mask = EVERYONE if np.count_nonzero(mask) == mask.size else mask
    waiting[index] = mask


class Machine:
    """Between calls it stands before instruction `position` of `batch.block`, or before that block's exit.

    `waiting` has the invocations that stand at the start of each other block, by its index.
    """

    def __init__(self, compiled: Compiled, batch: Batch) -> None:
        self.compiled, self.batch = compiled, batch
        self.position = 0
        self.waiting: dict[int, Array] = {0: EVERYONE}
        # Those in a loop that has stalled, and those who wait for them at a barrier.
        self.parked: dict[int, Array] = {}
        # The instructions and exits so far. An observer sets `is_paused` to stop after the present one.
        self.clock, self.is_paused = 0, False
        self.is_running = True
        self._memory_when_resumed: list[Array] | None = None
        # Registers that live this long keep the values of inactive invocations.
        self._kept: int = Life.ESCAPING
        self._watches: dict[Block, Watch] = {}
        self._enter_next()

    @property
    def next_instruction(self) -> Instruction | None:
        instructions = self.batch.block.instructions
        return instructions[self.position] if self.position < len(instructions) else None

    def advance(self, until: int) -> None:
        """Runs until the clock says that, or to the end."""
        batch, all_steps = self.batch, self.compiled.steps
        while self.is_running and self.clock < until and not self.is_paused:
            steps = all_steps[batch.block.index]
            if self.position or self.clock + len(steps) >= until:
                steps = steps[self.position :][: until - self.clock]
            if steps:
                self._execute(steps)
            if self.clock < until and not self.is_paused:
                self.clock += 1
                self._leave(batch.block)

    def _execute(self, steps: Sequence[Step]) -> None:
        batch = self.batch
        registers, active, observers = batch.registers, batch.active, batch.events.execute
        kept = self._kept if self.waiting or self.parked else _KEEPS_NONE
        done = 0
        try:
            for compute, operands, result, life, spent, batch.instruction in steps:
                value = compute(batch, *operands(registers))
                if observers:
                    for tell in observers:
                        tell(batch, batch.instruction, operands(registers), value)
                if life >= kept and value and registers[result]:
                    value = choose(active, value, registers[result])
                registers[result] = value
                for register in spent:
                    registers[register] = None
                done += 1
                if observers and self.is_paused:
                    break
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            # MLIR accepts some ops on types that SPIR-V gives them no meaning for.
            name, advice = batch.instruction.form.name, "if `lint` has no warning on it, please report this"
            raise Refusal(
                f"the simulator cannot run this `{name}` ({error!r}); {advice}", batch.instruction.op
            ) from error
        self.position += done
        self.clock += done

    def _leave(self, block: Block) -> None:
        batch, edges, is_alone = self.batch, block.edges, not (self.waiting or self.parked)
        if not block.selector and len(edges) == 1 and is_alone:
            target, passed = edges[0]
        else:
            if not edges and (op := block.exit) and op.name in UNREACHABLE:
                batch.report(
                    "undefined-result", batch.active, lambda who, _: Undefined(who, REACHES_UNREACHABLE), op
                )
            ways = self._ways(block) if block.selector else [(edge, batch.active) for edge in edges]
            if len(ways) != 1 or not is_alone:
                self._wait_at_targets(block, ways)
                self._enter_next()
                return
            target, passed = ways[0][0]
        # Nobody else is under way, so no value has to be merged, and nobody waited for.
        if passed:
            registers = batch.registers
            for parameter, value in zip(target.parameters, [registers[r] for r in passed]):
                registers[parameter] = value
        if target.loop_end is not None:
            self._count_round(block, target)
        if not self._enters(target):
            self._enter_next()

    def _count_round(self, block: Block, head: Block) -> None:
        rounds = self.batch.rounds
        rounds[head] = rounds.get(head, 0) + 1 if head.index <= block.index else 0

    def _wait_at_targets(self, block: Block, ways: list[tuple[Edge, Array]]) -> None:
        registers = self.batch.registers
        # All are read first, since one edge may overwrite what another passes.
        passed = [[registers[r] for r in edge.passed] if edge.passed else () for edge, _ in ways]
        for ((target, _), mask), values in zip(ways, passed):
            for parameter, value in zip(target.parameters, values):
                keeps_others = target.index in self.waiting or self.compiled.lives[parameter] >= self._kept
                if keeps_others and mask is not EVERYONE and registers[parameter]:
                    value = choose(mask, value, registers[parameter])
                registers[parameter] = value
            if target.loop_end is not None:
                self._count_round(block, target)
            _add(self.waiting, target.index, mask)

    def _ways(self, block: Block) -> list[tuple[Edge, Array]]:
        batch = self.batch
        selector, active, edges = batch.registers[block.selector], batch.active, block.edges
        if type(selector) is Shared and not block.cases:
            return [(edges[not selector.number and len(edges) > 1], active)]
        if selector.undefined is not None:
            batch.use(selector.undefined, active, Purpose.BRANCH)
        if selector.data.dtype.kind == "b":
            taken = selector.data if active is EVERYONE else selector.data & active
            count = np.count_nonzero(taken)
            if not count or count == taken.size or not np.count_nonzero(others := active ^ taken):
                return [(edges[not count], active)]
            ways, choices = [(edges[0], taken), (edges[1], others)], (~taken).view(np.uint8)
        else:
            choices = _choices(selector, block.cases[: len(edges) - 1])
            masks = ((edge, (choices == number) & active) for number, edge in enumerate(edges))
            if len(ways := [(edge, mask) for edge, mask in masks if mask.any()]) == 1:
                return [(ways[0][0], active)]
        for tell in batch.events.part:
            tell(batch, block, choices)
        return ways

    def _enter_next(self) -> None:
        blocks, waiting = self.compiled.program.blocks, self.waiting
        while waiting or self._resume():
            self.batch.active = waiting.pop(index := min(waiting))
            if self._enters(blocks[index]):
                return
        self.is_running = False

    def _enters(self, block: Block) -> bool:
        """False if the active invocations are parked there instead."""
        batch = self.batch
        batch.block, self.position = block, 0
        if (block.loop_end is not None and self._stalls(block)) or (self.parked and self._must_wait(block)):
            return False
        for tell in batch.events.enter_block:
            tell(batch, block)
        return True

    def _stalls(self, head: Block) -> bool:
        rounds = self.batch.rounds.get(head, 0)
        if head not in self._watches:
            if rounds < FIRST_LOOK:
                return False
            self._watches[head] = Watch(self.compiled, head)
        if not self._watches[head].has_stalled(self.batch, rounds):
            return False
        # Another invocation may yet change the memory that the loop reads, as when it gives up a lock.
        _add(self.parked, head.index, self.batch.active)
        self._kept = Life.LASTING
        return True

    def _must_wait(self, block: Block) -> bool:
        """Parks, at a barrier, the invocations whose workgroup has some in a stalled loop."""
        if not block.instructions or block.instructions[0].kind is not Kind.CONTROL_BARRIER:
            return False
        batch, held_up = self.batch, np.zeros((1, 1), bool)
        for mask in self.parked.values():
            held_up = held_up | mask.any(axis=1, keepdims=True)
        if (waits := batch.active & held_up).any():
            _add(self.parked, block.index, waits)
            batch.active = batch.active & ~held_up
        return not batch.active.any()

    def _resume(self) -> bool:
        """Lets the parked invocations try again, unless nothing has changed since they last did."""
        if not self.parked:
            return False
        blocks = self.compiled.program.blocks
        loops = [blocks[index] for index in sorted(self.parked) if blocks[index] in self._watches]
        state = [self.parked[head.index] for head in loops]
        state += [array for head in loops for array in self._watches[head].contents(self.batch)]
        if self._memory_when_resumed is not None and are_alike(self._memory_when_resumed, state):
            for head in loops:
                self._report_loop(head, self.parked[head.index])
            return False
        self._memory_when_resumed = state
        self.waiting.update(self.parked)
        self.parked.clear()
        return True

    def give_up(self) -> None:
        """Reports the loop that has had the most rounds as endless, and stops."""
        batch = self.batch
        heads = self.compiled.program.loops_around[batch.block.index]
        self._report_loop(
            max(heads, key=batch.rounds.__getitem__, default=batch.block), batch.active, self.clock
        )
        _add(self.parked, batch.block.index, batch.active)
        self.is_running = False

    def _report_loop(self, head: Block, where: Array, steps: int = 0) -> None:
        batch, end = self.batch, head.loop_end or head.index
        inside = [block for block in self.compiled.program.blocks[head.index : end + 1] if block.exit]
        tests = [b.exit for b in inside if b.selector and any(edge.target.index > end for edge in b.edges)]
        place = head.construct or next(
            iter([*tests, *(block.exit for block in inside)]), batch.launch.function
        )
        batch.block = head
        batch.report(
            "endless-loop", where, lambda who, _: Endless(who, next(iter(tests), None), steps), place
        )


def _choices(selector: Held, cases: Sequence[int]) -> Array:
    """The index of the edge that each invocation takes."""
    numbers = selector.data
    choices = np.zeros(numbers.shape, np.int32)
    for number, case in reversed(list(enumerate(cases, 1))):
        choices[numbers == numbers.dtype.type(case % (1 << 8 * numbers.itemsize))] = number
    return choices
