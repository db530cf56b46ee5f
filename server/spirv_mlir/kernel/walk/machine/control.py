"""Runs the earliest block that any lanes wait at, so that lanes meet again where their ways do."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar

from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.program import Block, Edge, Program
from spirv_mlir.kernel.program.loops import loop_at
from spirv_mlir.kernel.walk.machine.handlers import handler_of
from spirv_mlir.kernel.walk.machine.rounds import LoopRun
from spirv_mlir.kernel.walk.machine.state import Handler, Observer, Path, Setup, Stop, Walk
from spirv_mlir.kernel.walk.values.lanes import Lanes
from spirv_mlir.kernel.walk.values.numbers import Number
from spirv_mlir.kernel.walk.values.terms import Either, Value, blended, narrowed, part_of, ways_of
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.interruption import checkpoint

_BETWEEN_CHECKPOINTS = 256
Key = TypeVar("Key")


def walked(program: Program, setup: Setup, observers: Sequence[Observer]) -> Walk:
    walk = Walk(program, setup, observers)
    try:
        _Control(walk).run()
    except Stop as stop:
        walk.stop = stop.with_traceback(None)
    for observer in observers:
        observer.end(walk)
    return walk


def _ways(block: Block, condition: Value, lanes: Lanes) -> list[Lanes]:
    """The lanes that may take each edge."""
    ways = [0] * len(block.edges)
    is_switch = block.exit is not None and block.exit.name == "spirv.Switch"
    width = getattr(block.exit.operands[0].type, "width", 32) if block.exit else 32
    for some, value in ways_of(condition, lanes):
        if type(value) is not Number:
            ways = [way | some for way in ways]
            continue
        for index, case in zip(range(1, len(ways)), block.cases if is_switch else [0]):
            taken = some & value.lanes_between(wrapped(case, width), wrapped(case, width))
            ways[index], some = ways[index] | taken, some & ~taken
        ways[0] |= some
    return ways


class _Control:
    def __init__(self, walk: Walk) -> None:
        self._walk, self._waiting = walk, {walk.program.blocks[0]: walk.path}
        self._runs: list[LoopRun] = []
        self._handlers: dict[Form, Handler] = {}
        self._conditions: dict[Block, Value] = {}
        # The lanes that may have come to the kernel's end.
        self._ended: Lanes = 0

    def run(self) -> None:
        walk, waiting = self._walk, self._waiting
        while waiting:
            block = min(waiting, key=attrgetter("index"))
            walk.path = path = waiting.pop(block)
            walk.lanes, walk.sure = path.lanes, path.lanes & ~self._ended
            for other in waiting.values():
                walk.sure &= ~other.lanes
            if self._enter(block):
                for register, value in path.registers.items():
                    walk.registers[register] = value
                self._execute(block)
                self._leave(block)

    def _enter(self, block: Block) -> bool:
        walk, runs = self._walk, self._runs
        while runs and runs[-1].loop.end < block.index:
            walk.rounds = runs.pop().outer_rounds
        if block.loop_end is None:
            return True
        if not runs or runs[-1].loop.head is not block:
            runs.append(LoopRun(walk, loop_at(walk.program.function, walk.program, block)))
        elif not runs[-1].start_next_round(walk):
            return False
        walk.rounds = (*runs[-1].outer_rounds, (runs[-1].loop.op, runs[-1].number))
        return True

    def _execute(self, block: Block) -> None:
        walk, handlers, instructions = self._walk, self._handlers, block.instructions
        walk.steps += len(instructions) + 1
        if walk.steps > walk.max_steps:
            raise Stop(walk.rounds[0][0] if walk.rounds else self._place(block), is_bound=True)
        for first in range(0, len(instructions) or 1, _BETWEEN_CHECKPOINTS):
            checkpoint()
            for each in instructions[first : first + _BETWEEN_CHECKPOINTS]:
                try:
                    handler = handlers[each.form]
                except KeyError:
                    handler = handlers[each.form] = handler_of(each.form, each.kind)
                handler(walk, each)
        for observer in walk.observers:
            observer.block(walk, block)

    def _place(self, block: Block) -> Op:
        return block.exit or (block.instructions[0].op if block.instructions else self._walk.program.function)

    def _leave(self, block: Block) -> None:
        walk, path = self._walk, self._walk.path
        successors = block.exit.form.successors if block.exit else ()
        if (len(successors) != len(block.edges) and (successors or block.selector)) or not (
            block.edges or block.exit
        ):
            raise Stop(self._place(block))
        if block.exit and not block.edges:
            self._ended |= path.lanes
            walk.halted |= path.lanes if block.exit.name in ops_that(Effect.HALTS) else 0
            for run in self._runs:
                run.left |= path.lanes
        elif not block.selector:
            self._go(block, block.edges[0], path)
        else:
            self._conditions[block] = condition = narrowed(walk.read(block.selector), path.lanes)
            ways = _ways(block, condition, path.lanes)
            if self._runs and self._runs[-1].ends_at(walk, block):
                end = self._runs[-1].loop.end
                ways = [lanes * (edge.target.index > end) for lanes, edge in zip(ways, block.edges)]
            for observer in walk.observers:
                observer.branch(walk, block, condition, ways)
            taken = [index for index, lanes in enumerate(ways) if lanes]
            for index in taken:
                forks = path.forks if type(condition) is Number else path.forks | {(block, index)}
                variables = path.variables if index == taken[-1] else dict(path.variables)
                self._go(block, block.edges[index], Path(ways[index], variables, {}, forks))

    def _go(self, block: Block, edge: Edge, path: Path) -> None:
        (target, passed), read = edge, self._walk.read
        if len(passed) != len(target.parameters):
            raise Stop(self._place(block))
        path.registers = {}
        for run in reversed(self._runs):
            if target.index <= run.loop.end:
                break
            # Other lanes' rounds will overwrite what these take out of the loop.
            if run.loop.head.construct:
                taken = [n for each in target.edges for n in each.passed if not target.instructions]
            elif run.target in (None, target):
                taken = list(run.loop.made)
            else:
                raise Stop(run.loop.op)
            path.registers |= {register: read(register) for register in taken}
            run.left, run.target = run.left | path.lanes, target
        path.registers.update(zip(target.parameters, map(read, passed)))
        if (other := self._waiting.setdefault(target, path)) is not path:
            self._join(other, path)

    def _join(self, path: Path, other: Path) -> None:
        both, count = path.lanes & other.lanes, self._walk.count
        conditions = [self._conditions[block] for block, _ in path.forks ^ other.forks]

        def joined(first: Value, second: Value) -> Value:
            if first is second:
                return first
            if sizes := [len(each) for each in (first, second) if type(each) is tuple]:
                return tuple([joined(part_of(first, n), part_of(second, n)) for n in range(max(sizes))])
            a, b = narrowed(first, both), narrowed(second, both)
            is_same = type(a) is Number and type(b) is Number and (a.vector, a.offset) == (b.vector, b.offset)
            either = a if is_same or a is b or not both else Either(a, b, conditions)
            return blended(
                [(path.lanes & ~both, first), (other.lanes & ~both, second), (both, either)], count
            )

        def join_all(own: dict[Key, Value], others: dict[Key, Value]) -> None:
            for key, value in others.items():
                if (first := own.setdefault(key, value)) is not value:
                    own[key] = joined(first, value)

        join_all(path.variables, other.variables)
        join_all(path.registers, other.registers)
        path.lanes, path.forks = (
            path.lanes | other.lanes,
            path.forks & other.forks if both else path.forks | other.forks,
        )
