"""Writes out a function's calls and regions as blocks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import count
from typing import NamedTuple

from spirv_mlir.analysis.control_flow import merge_op_of
from spirv_mlir.analysis.specialization import Specialization
from spirv_mlir.ir import ops as ir
from spirv_mlir.ir.attributes import DenseAttr, Entry, EnumAttr, SymbolRefAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.graphs import cycles_together
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.queries import form_query, function_query
from spirv_mlir.kernel.program.parts import Block, Edge, Instruction, Kind, Program
from spirv_mlir.kernel.program.spellings import Spellings, has_other_spelling, kind_of, means_nothing
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.interruption import checkpoint

MAX_OPS = 1_000_000
_MAX_DEPTH = 150
_HOISTED = ops_that(Effect.IS_HOISTED) - {"spirv.SpecConstantOperation"}


class BarrierEdits(NamedTuple):
    """Changes to try out without editing the text. Each new barrier is an `ADDED_BARRIER`."""

    added_before: frozenset[Op] = frozenset()
    removed: frozenset[Op] = frozenset()


def _barrier_for_all_memory() -> Form:
    form, words = Form("spirv.ControlBarrier"), ("WorkgroupMemory", "UniformMemory", "CrossWorkgroupMemory")
    scope, semantics = (
        EnumAttr("Scope", ("Workgroup",), 2),
        EnumAttr("MemorySemantics", ("AcquireRelease", *words), 0x348),
    )
    operands = {"execution_scope": scope, "memory_scope": scope, "memory_semantics": semantics}
    form.entries = {name: Entry(name, value) for name, value in operands.items()}
    return form


AS_WRITTEN, ADDED_BARRIER = BarrierEdits(), _barrier_for_all_memory()


class _Role(Enum):
    """What an op is to the lowering, if it is more than the next instruction of its block."""

    NOTHING, HOISTED, CONSTRUCT, CALL, EXIT, BARRIER = range(6)


def _role(form: Form, kind: Kind) -> _Role | None:
    name = form.name
    if kind is Kind.UNKNOWN:
        return None
    if name == "spirv.mlir.merge" or means_nothing(form):
        return _Role.NOTHING
    if name in _HOISTED and len(form.result_types) == 1:
        return _Role.HOISTED
    if name in ops_that(Effect.IS_CONSTRUCT):
        return _Role.CONSTRUCT
    if name in ops_that(Effect.CALLS):
        return _Role.CALL
    if name in ops_that(Effect.ENDS_BLOCK):
        return _Role.EXIT
    return _Role.BARRIER if kind is Kind.CONTROL_BARRIER else None


@form_query
def _role_and_kind(form: Form) -> tuple[_Role | None, Kind]:
    return _role(form, kind := kind_of(form)), kind


class _Frame(defaultdict[Value, int]):
    """The registers of one call of a function. `after` is where it returns to, unless it is the first."""

    def __init__(self, registers: Iterator[int], after: Block | None, calls: tuple[Op, ...]) -> None:
        super().__init__(registers.__next__)
        self.after, self.calls = after, calls

    def block(self, named: Sequence[Value] = ()) -> Block:
        return Block([self[each] for each in named], named, self.calls)


class _Lowering:
    def __init__(self, specialization: Specialization, edits: BarrierEdits) -> None:
        self._spellings, self._edits = Spellings(specialization), edits
        self._plans: dict[Form, tuple[_Role | None, Kind, Form]] = {}
        self.registers = count(1)
        self.prologue, self._current = Block(), Block()
        self.prologue.edges.append(Edge(self._current))
        self.blocks = [self.prologue, self._current]
        self.frames: dict[tuple[Op, ...], _Frame] = {}
        self._hoisted: dict[object, int] = {}
        self._open: list[Op] = []
        self._op_count = 0

    def add_region(self, holder: Op, frame: _Frame) -> None:
        """Adds the region of a function or a construct. Its first block carries on the current one."""
        if holder in self._open:
            raise Refusal(f"`@{holder.form.symbol}` calls itself, which no kernel may", holder)
        if len(self._open) > _MAX_DEPTH:
            raise Refusal(f"calls and regions nest more than {_MAX_DEPTH} deep here", holder)
        self._open.append(holder)
        self.frames[frame.calls] = frame
        first, *others = _block_order(holder)
        lowered = {block: frame.block(block.arguments) for block in others}
        if holder.name == "spirv.mlir.loop" and others:
            lowered[others[0]].construct = holder
        for block in (first, *others):
            checkpoint()
            self._op_count += len(block.ops)
            if self._op_count > MAX_OPS:
                raise Refusal(f"with its calls written out, the kernel has more than {MAX_OPS:,} ops", holder)
            if block is not first:
                self._start(lowered[block])
            self._add_ops(block.ops, frame, lowered)
        self._open.pop()

    def _start(self, block: Block) -> None:
        self.blocks.append(block)
        self._current = block

    def _go_on_in(self, block: Block, passed: Sequence[int] = ()) -> None:
        self._current.edges.append(Edge(block, passed))
        self._start(block)

    def _add_ops(self, ops: list[Op], frame: _Frame, lowered: dict[ir.Block, Block]) -> None:
        plans, register_of, calls = self._plans, frame.__getitem__, frame.calls
        edited = self._edits.added_before | self._edits.removed
        for op in ops:
            if edited and op in edited:
                if op in self._edits.added_before:
                    self._go_on_in(frame.block())
                    barrier = Instruction(Kind.CONTROL_BARRIER, op, ADDED_BARRIER, (), 0, calls, ())
                    self._current.instructions.append(barrier)
                if op in self._edits.removed:
                    continue
            values = op.operands
            if (plan := plans.get(op.form)) is None:
                form, values = self._spellings.of(op)
                plan = *_role_and_kind(form), form
                if not has_other_spelling(op.form):
                    plans[op.form] = plan
            role, kind, form = plan
            if role is None or role is _Role.BARRIER:
                if role is not None:
                    self._go_on_in(frame.block())
                result = frame[op.results[0]] if op.results else 0
                operands = tuple(map(register_of, values))
                self._current.instructions.append(
                    Instruction(kind, op, form, operands, result, calls, values)
                )
            elif role is _Role.HOISTED:
                self._hoist(op, form, kind, frame)
            elif role is _Role.CONSTRUCT:
                self._add_construct(op, frame)
            elif role is _Role.CALL:
                self._add_call(op, form, frame)
            elif role is _Role.EXIT:
                self._add_exit(op, form, frame, lowered)

    def _add_construct(self, op: Op, frame: _Frame) -> None:
        if op.body:
            self.add_region(op, frame)
            if op.results:
                # They pass as a block's parameters, so that a trace shows them.
                merge = merge_op_of(op)
                self._go_on_in(frame.block(op.results), [frame[v] for v in merge.operands] if merge else [])

    def _hoist(self, op: Op, form: Form, kind: Kind, frame: _Frame) -> None:
        key: object = op if form.name == "spirv.Undef" else op.form
        if variable := op.form.get("variable", SymbolRefAttr):
            key = variable.name
        if op.results and key not in self._hoisted and op.results[0].uses:
            self._hoisted[key] = next(self.registers)
            self.prologue.instructions.append(Instruction(kind, op, form, (), self._hoisted[key], (), ()))
        frame.update(dict.fromkeys(op.results, self._hoisted.get(key, 0)))

    def _add_call(self, op: Op, form: Form, frame: _Frame) -> None:
        reference = form.get("callee", SymbolRefAttr)
        callee = op.lookup(reference) if reference else None
        if callee is None or not callee.body:
            raise Refusal(f"`{reference}` has no body here, so it cannot be run", op)
        after = frame.block(op.results)
        inner = _Frame(self.registers, after, (*frame.calls, op))
        inner.update(zip(callee.regions[0].blocks[0].arguments, [frame[value] for value in op.operands]))
        self._go_on_in(inner.block())
        self.add_region(callee, inner)
        self._start(after)

    def _add_exit(self, op: Op, form: Form, frame: _Frame, lowered: dict[ir.Block, Block]) -> None:
        block, operands = self._current, [frame[value] for value in op.operands]
        block.exit = op
        for successor, target in zip(op.form.successors, op.successors):
            if target not in lowered:
                raise Refusal(f"`{successor.name}` is no block that a branch may go to", op)
            block.edges.append(Edge(lowered[target], [operands[index] for index in successor.operands]))
        if op.name in ops_that(Effect.BRANCHES_ON_VALUE) and operands:
            literals = op.form.get("literals", DenseAttr)
            block.selector, block.cases = operands[0], (literals.values or ()) if literals else ()
        elif form.name in ops_that(Effect.RETURNS) and frame.after:
            block.edges.append(Edge(frame.after, operands))


def _block_order(holder: Op) -> list[ir.Block]:
    """A loop's continue block and a construct's merge block come last, even after a `break`."""
    blocks = holder.regions[0].blocks
    tail = {"spirv.mlir.selection": 1, "spirv.mlir.loop": 2}.get(holder.name, 0)
    last = blocks[max(len(blocks) - tail, 1) :]
    return [*cycles_together(blocks[0], lambda block: [b for b in block.successors if b not in last]), *last]


def _close_loops(blocks: list[Block], registers: Iterator[int]) -> list[Block]:
    """Gives each loop one way back, at its very end, and returns all blocks in order."""
    for index, block in enumerate(blocks):
        block.index = index
    sources: dict[Block, list[Block]] = {}
    for block in blocks:
        for target in {edge.target for edge in block.edges if edge.target.index <= block.index}:
            sources.setdefault(target, []).append(block)
    ends = {head: tails[-1].index for head, tails in sources.items()}
    latches: dict[int, list[Block]] = {}
    for head in sorted(sources, key=lambda block: -block.index):
        index = head.index + 1
        while index <= ends[head]:
            # A loop that starts in this one ends in it too.
            index = ends.get(blocks[index], index) + 1
        end = ends[head] = max(ends[head], index - 1)
        if sources[head] != [blocks[end]] or end in latches:
            latch = Block([next(registers) for _ in head.parameters], calls=head.calls)
            latch.edges.append(Edge(head, latch.parameters))
            for source in sources[head]:
                source.edges = [Edge(latch, e.passed) if e.target is head else e for e in source.edges]
            sources[head] = [latch]
            latches.setdefault(end, []).append(latch)
        else:
            latches[end] = []
    ordered = [each for index, block in enumerate(blocks) for each in (block, *latches.get(index, ()))]
    for index, block in enumerate(ordered):
        block.index = index
    for head, (tail,) in sources.items():
        head.loop_end = tail.index
    return ordered


@function_query
def program_of(function: Op, specialization: Specialization, edits: BarrierEdits = AS_WRITTEN) -> Program:
    """`specialization` must be hashable, as a launch's is. Raises `Refusal`."""
    lowering = _Lowering(specialization, edits)
    frame = _Frame(lowering.registers, None, ())
    for value in function.regions[0].blocks[0].arguments:
        argument = Instruction(Kind.ARGUMENT, function, function.form, (), frame[value], (), [value])
        lowering.prologue.instructions.append(argument)
    lowering.add_region(function, frame)
    blocks = _close_loops(lowering.blocks, lowering.registers)
    return Program(function, blocks, next(lowering.registers), lowering.frames)
