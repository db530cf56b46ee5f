"""Sees to it that a loop does not take too many rounds: passes over some, or lets one stand for the rest."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from spirv_mlir.kernel.program import Block
from spirv_mlir.kernel.program.loops import FOREVER, Change, Loop
from spirv_mlir.kernel.walk.machine.state import Loops, Path, Stop, Walk
from spirv_mlir.kernel.walk.values.lanes import Lanes, lanes_in
from spirv_mlir.kernel.walk.values.numbers import Number, columns, computed
from spirv_mlir.kernel.walk.values.pointers import Memory, Pointer
from spirv_mlir.kernel.walk.values.terms import OPAQUE, Later, Mixed, Value, narrowed

# Rounds that all take the same way are passed over if they cost more steps than this. The allowance shrinks
# to the second number as a walk goes on, so that a small kernel is walked in full and a large one soon.
_WORTH_SKIPPING, _WORTH_SKIPPING_LATE = 1500, 100
# A loop that does not count is watched this long for two rounds that start alike.
_WATCHED_ROUNDS = 64


def _numbers_in(value: Value | None) -> Hashable:
    """All of a value that a branch can be decided by."""
    if isinstance(value, Number):
        return value.vector and value.vector.values, value.offset
    if isinstance(value, Mixed):
        return tuple((lanes, _numbers_in(each)) for lanes, each in value.ways)
    if isinstance(value, Pointer):
        return value
    return tuple(map(_numbers_in, value)) if isinstance(value, tuple) else None


class LoopRun:
    """One time through a loop, from its first round until all lanes have left."""

    def __init__(self, walk: Walk, loop: Loop) -> None:
        self.loop, self.outer_rounds, self.number = loop, walk.rounds, 0
        # The lanes that may have left, and where they went.
        self.left: Lanes = 0
        self.target: Block | None = None
        self._walked, self._steps = 0, walk.steps
        self._first = Path(0, dict(walk.path.variables), walk.path.registers)
        self._stand_ins: dict[int | Memory, Later] | None = None
        self._earlier: Hashable = None

    def start_next_round(self, walk: Walk) -> bool:
        """The registers still hold the last round's values. False if no more rounds need to be walked."""
        path, loops, cost = walk.path, walk.setup.loops, walk.steps - self._steps
        self.number, self._walked, self._steps = self.number + 1, self._walked + 1, walk.steps
        if self._stand_ins is not None:
            held = dict[Hashable, Value]([*path.variables.items(), *path.registers.items()])
            walk.recurrences += [(later, held[key]) for key, later in self._stand_ins.items() if key in held]
            walk.halted |= path.lanes & ~self.left
            return False
        is_dear = walk.steps > walk.max_steps // 2 if loops is Loops.ALL else not walk.sure
        if path.lanes & self.left or loops is Loops.FIRST or is_dear:
            self._stand_in_for_the_rest(walk)
        elif self._walked & (self._walked - 1) == 0:
            # Looked into after 1, 2, 4 and 8 rounds and so on, so that it costs next to nothing.
            left = self._rounds_left(walk)
            if left == FOREVER or self.loop.has_fixed_test:
                self._never_ends(walk)
            elif left and loops is Loops.ENDS:
                self._skip_if_dear(walk, left, cost)
            self._earlier = self._deciding(walk) if left is None and self._walked > 1 else None
        elif (
            self._earlier is not None
            and self._walked < _WATCHED_ROUNDS
            and self._deciding(walk) == self._earlier
        ):
            self._never_ends(walk)
        return True

    def ends_at(self, walk: Walk, block: Block) -> bool:
        """Whether only the way out of a round is of interest, since the rest would repeat the first round."""
        is_last = self._stand_ins is not None and walk.setup.loops is Loops.FIRST
        return is_last and block is self.loop.head is self.loop.only_exit and self.loop.change is Change.DATA

    def _variables(self, walk: Walk) -> dict[Memory, int]:
        """The local variables that the loop may write, each with its holder."""
        writers = self.loop.writers
        found = {each: 0 for each in walk.path.variables if each.storage != "Input"} if 0 in writers else {}
        for holder in writers:
            if (
                isinstance(pointer := walk.registers[holder], Pointer)
                and pointer.memory in walk.path.variables
            ):
                found[pointer.memory] = holder
        return found

    def _replace_held(self, walk: Walk, replace: Callable[[int, int | Memory, Value, Value], Value]) -> None:
        """`replace` gets each holder, what it is kept under, and its values in the first round and now."""
        path, first = walk.path, self._first
        for holder, value in path.registers.items():
            if self.loop.updates.get(holder) != holder:
                path.registers[holder] = replace(holder, holder, first.registers.get(holder, OPAQUE), value)
        for memory, holder in self._variables(walk).items():
            value = path.variables[memory]
            path.variables[memory] = replace(holder, memory, first.variables.get(memory, value), value)

    def _stand_in_for_the_rest(self, walk: Walk) -> None:
        self._stand_ins = stand_ins = dict[int | Memory, Later]()
        self._replace_held(walk, lambda _, key, first, now: stand_ins.setdefault(key, Later(first, now)))
        for observer in walk.observers:
            observer.skip(walk, self.loop, None)

    def _deciding(self, walk: Walk) -> Hashable:
        """All that the branches of the coming round depend on. If two rounds start alike, so do all."""
        path, deciding = walk.path, self.loop.deciding
        if deciding is None:
            return None
        held = [value for holder, value in path.registers.items() if holder in deciding]
        held += [path.variables[memory] for memory, n in self._variables(walk).items() if n in deciding]
        return path.lanes, _numbers_in(tuple(held))

    def _rounds_left(self, walk: Walk) -> int | None:
        """How many times more the exit test holds in all lanes."""
        test = self.loop.test
        if test is None:
            return None
        operands = test.comparison.operands
        registers = operands[test.side], operands[1 - test.side], test.counter.step
        numbers = [n for each in registers if isinstance(n := narrowed(walk.read(each), walk.lanes), Number)]
        if len(numbers) < len(registers):
            return None
        rows = list(zip(*columns(numbers, test.counter.width)))
        found = [
            test.rounds_after(*row) for row in ({rows[n] for n in lanes_in(walk.lanes)} if rows[1:] else rows)
        ]
        return None if None in found else min(rounds for rounds in found if rounds is not None)

    def _never_ends(self, walk: Walk) -> None:
        if walk.setup.loops is Loops.ALL:
            return self._stand_in_for_the_rest(walk)
        for observer in walk.observers:
            observer.endless(walk, self.loop)
        raise Stop(self.loop.op)

    def _skip_if_dear(self, walk: Walk, left: int, cost: int) -> None:
        loop = self.loop
        others = [value for holder, value in walk.path.registers.items() if holder not in loop.counters]
        # What is carried besides the counters, such as the stage of a pipeline, takes a round to be known.
        count = left - 1 - any(isinstance(value, Number) for value in others)
        affordable = max(_WORTH_SKIPPING - walk.steps // 2, _WORTH_SKIPPING_LATE)
        if count * cost <= affordable:
            return
        if loop.change is Change.BRANCHES:
            # A round in the middle may do what those at the ends do not.
            affordable = (walk.max_steps - walk.steps) // 2
            if count * cost <= affordable or self._walked * cost <= affordable // 16:
                return
        elif loop.change is Change.ADDRESSES and self._walked == 1 and written_memory(walk, loop):
            # A round may race with the next.
            return

        def advanced(holder: int, key: int | Memory, first: Value, now: Value) -> Value:
            counter, start = loop.counters.get(holder), narrowed(now, walk.lanes)
            step = narrowed(walk.read(counter.step), walk.lanes) if counter else None
            if not counter or not isinstance(start, Number) or not isinstance(step, Number):
                return Later(first, now, holder in loop.sums)
            widths = [counter.width] * 2
            gain = computed("spirv.IMul", [step, Number(None, counter.sign * count)], widths, counter.width)
            return computed("spirv.IAdd", [start, gain], widths, counter.width)

        self._replace_held(walk, advanced)
        self.number += count
        for observer in walk.observers:
            observer.skip(walk, loop, count)


def written_memory(walk: Walk, loop: Loop) -> list[Memory]:
    """The shared memory that a loop may write."""
    pointers = [pointer for holder in loop.writers if isinstance(pointer := walk.read(holder), Pointer)]
    memories = walk.memories.values() if 0 in loop.writers else [each.memory for each in pointers]
    return [memory for memory in memories if memory.is_shared]
