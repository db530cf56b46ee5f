"""Flattens an entry point, with its calls and regions, into runs of ops on numbered registers.

Every jump goes forward, but for the one from a loop's last run to its first. So running the earliest run that
anyone waits at makes invocations meet again after a branch, and at the end of each round.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from spirv_mlir.analysis.control_flow import merge_op_of
from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.graphs import cycles_together
from spirv_mlir.ir.ops import Block, Op, Value
from spirv_mlir.simulator.dispatch import Refusal
from spirv_mlir.simulator.spellings import Spellings, means_nothing
from spirv_mlir.spec.effects import Effect, ops_that

MAX_OPS = 1_000_000
_MAX_DEPTH = 150
_CONSTRUCTS, _ENDS, _BARRIERS = map(
    ops_that, (Effect.IS_CONSTRUCT, Effect.ENDS_BLOCK, Effect.CONTROL_BARRIER)
)
_HOISTED = ops_that(Effect.IS_HOISTED) - {"spirv.SpecConstantOperation"}


class Node(NamedTuple):
    """An op, or with `argument`, what the host passes to the entry point. `result` is 0 if it has none."""

    op: Op
    form: Form
    operands: Sequence[int]
    result: int
    argument: Value | None = None


class Edge(NamedTuple):
    target: Run
    passed: Sequence[int] = ()


@dataclass(eq=False)
class Run:
    """Ops that follow one another. With several edges, the `selector` of the `exit` op chooses."""

    parameters: Sequence[int] = ()
    # The values that the parameters stand for, where the text names them.
    named: Sequence[Value] = ()
    nodes: list[Node] = field(default_factory=list)
    exit: Op | None = None
    selector: int = 0
    edges: list[Edge] = field(default_factory=list)
    # The `spirv.mlir.loop` whose header this is.
    construct: Op | None = None
    index: int = 0
    # For the first run of a loop, the index of its last.
    loop_end: int | None = None


class _Frame(dict[Value, int]):
    """One call of a function. `after` is where it returns to; the entry point returns nowhere."""

    def __init__(self, registers: Iterator[int], after: Run | None) -> None:
        self._registers, self.after = registers, after

    def __missing__(self, value: Value) -> int:
        return self.setdefault(value, next(self._registers))


class _Flattener:
    def __init__(self, spec: Mapping[int, bytes]) -> None:
        self._spellings = Spellings(spec)
        self.registers = count(1)
        self.prologue = Run()
        self.current = Run()
        self.prologue.edges.append(Edge(self.current))
        self.runs = [self.prologue, self.current]
        self._hoisted: dict[object, int] = {}
        self._open: list[Op] = []
        self._ops = 0

    def body(self, holder: Op, frame: _Frame) -> None:
        """Adds the region of a function or a construct. Its first block carries on the current run."""
        if holder in self._open:
            raise Refusal(f"`@{holder.form.symbol}` calls itself, which no kernel may", holder)
        if len(self._open) > _MAX_DEPTH:
            raise Refusal(f"calls and regions nest more than {_MAX_DEPTH} deep here", holder)
        self._open.append(holder)
        first, *others = _block_order(holder)
        runs = {block: Run([frame[each] for each in block.arguments], block.arguments) for block in others}
        if holder.name == "spirv.mlir.loop" and others:
            runs[others[0]].construct = holder
        for block in (first, *others):
            if block is not first:
                self._start(runs[block])
            for op in block.ops:
                self._add(op, frame, runs)
        self._open.pop()

    def _start(self, run: Run) -> None:
        self.runs.append(run)
        self.current = run

    def _add(self, op: Op, frame: _Frame, runs: dict[Block, Run]) -> None:
        self._ops += 1
        if self._ops > MAX_OPS:
            raise Refusal(f"with its calls written out, the kernel has more than {MAX_OPS:,} ops", op)
        if means_nothing(op):
            return
        form, values = self._spellings.of(op)
        name = form.name
        if name in _HOISTED:
            self._hoist(op, form, frame)
        elif name in _CONSTRUCTS:
            if op.body:
                self.body(op, frame)
                merge = merge_op_of(op)
                self._name(op.results, [frame[value] for value in merge.operands] if merge else [], frame)
        elif name == "spirv.FunctionCall":
            self._call(op, form, frame)
        elif name in _ENDS and name != "spirv.mlir.merge":
            self._leave(op, form, frame, runs)
        elif name != "spirv.mlir.merge":
            if name in _BARRIERS:
                self.current.edges.append(Edge(barrier := Run()))
                self._start(barrier)
            result = frame[op.results[0]] if op.results else 0
            self.current.nodes.append(Node(op, form, [frame[value] for value in values], result))

    def _name(self, results: Sequence[Value], registers: Sequence[int], frame: _Frame) -> None:
        """Passes values on as a run's parameters, so that a trace shows them."""
        if results:
            self.current.edges.append(
                Edge(after := Run([frame[each] for each in results], results), registers)
            )
            self._start(after)

    def _hoist(self, op: Op, form: Form, frame: _Frame) -> None:
        key: object = op if form.name == "spirv.Undef" else op.form
        if variable := op.form.get("variable", SymbolRefAttr):
            key = variable.name
        if key not in self._hoisted and op.results[0].uses:
            self._hoisted[key] = next(self.registers)
            self.prologue.nodes.append(Node(op, form, (), self._hoisted[key]))
        frame[op.results[0]] = self._hoisted.get(key, 0)

    def _call(self, op: Op, form: Form, frame: _Frame) -> None:
        reference = form.get("callee", SymbolRefAttr)
        callee = op.lookup(reference) if reference else None
        if callee is None or not callee.body:
            raise Refusal(f"`{reference}` has no body here, so it cannot be run", op)
        after = Run([frame[value] for value in op.results], op.results)
        inner = _Frame(self.registers, after)
        inner.update(zip(callee.regions[0].blocks[0].arguments, [frame[value] for value in op.operands]))
        self.body(callee, inner)
        self._start(after)

    def _leave(self, op: Op, form: Form, frame: _Frame, runs: dict[Block, Run]) -> None:
        run, operands = self.current, [frame[value] for value in op.operands]
        run.exit = op
        for successor, block in zip(op.form.successors, op.successors):
            if block not in runs:
                raise Refusal(f"`{successor.name}` is no block that a branch may go to", op)
            run.edges.append(Edge(runs[block], [operands[index] for index in successor.operands]))
        if op.name in ops_that(Effect.BRANCHES_ON_VALUE):
            run.selector = operands[0]
        elif form.name in ops_that(Effect.RETURNS) and frame.after:
            run.edges.append(Edge(frame.after, operands))


def _block_order(holder: Op) -> list[Block]:
    """A loop's continue block and a construct's merge block come last, even after a `break`."""
    blocks = holder.regions[0].blocks
    tail = {"spirv.mlir.selection": 1, "spirv.mlir.loop": 2}.get(holder.name, 0)
    last = blocks[max(len(blocks) - tail, 1) :]
    return [*cycles_together(blocks[0], lambda block: [b for b in block.successors if b not in last]), *last]


def _close_loops(runs: list[Run], registers: Iterator[int]) -> list[Run]:
    """Gives each loop one way back, at its very end, and returns all runs in order."""
    for index, run in enumerate(runs):
        run.index = index
    sources: dict[Run, list[Run]] = {}
    for run in runs:
        for target in {edge.target for edge in run.edges if edge.target.index <= run.index}:
            sources.setdefault(target, []).append(run)
    ends = {head: tails[-1].index for head, tails in sources.items()}
    latches: dict[int, list[Run]] = {}
    for head in sorted(sources, key=lambda run: -run.index):
        index = head.index + 1
        while index <= ends[head]:
            # A loop that starts in this one ends in it too.
            index = ends.get(runs[index], index) + 1
        end = ends[head] = max(ends[head], index - 1)
        if sources[head] != [runs[end]] or end in latches:
            latch = Run([next(registers) for _ in head.parameters])
            latch.edges.append(Edge(head, latch.parameters))
            for source in sources[head]:
                source.edges = [Edge(latch, e.passed) if e.target is head else e for e in source.edges]
            sources[head] = [latch]
            latches.setdefault(end, []).append(latch)
        else:
            latches[end] = []
    ordered = [each for index, run in enumerate(runs) for each in (run, *latches.get(index, ()))]
    for index, run in enumerate(ordered):
        run.index = index
    for head, (tail,) in sources.items():
        head.loop_end = tail.index
    return ordered


def flatten(function: Op, spec: Mapping[int, bytes]) -> list[Run]:
    """The first run makes the constants, the addresses of globals and the arguments, for everyone."""
    flattener = _Flattener(spec)
    frame = _Frame(flattener.registers, None)
    for value in function.regions[0].blocks[0].arguments:
        flattener.prologue.nodes.append(Node(function, function.form, (), frame[value], value))
    flattener.body(function, frame)
    return _close_loops(flattener.runs, flattener.registers)
