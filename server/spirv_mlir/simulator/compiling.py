"""Turns a program's instructions into closures, once for all launches that have the same constants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple

from spirv_mlir.analysis.bindings import is_kernel
from spirv_mlir.analysis.specialization import NotConstant, Specialization
from spirv_mlir.ir import types as t
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.ir.layout import size_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.names import layout_rules
from spirv_mlir.kernel.program import Block, Instruction, Kind, program_of
from spirv_mlir.kernel.program.loops import Loop
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.rules import required_scope
from spirv_mlir.simulator import operations  # noqa: F401
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects import accesses, atomics, instructions, messages  # noqa: F401
from spirv_mlir.simulator.effects.chains import reinterpreted
from spirv_mlir.simulator.effects.registry import EFFECTS, Effect
from spirv_mlir.simulator.effects.variables import argument, load_from_register, variable_in_register
from spirv_mlir.simulator.operations.float_controls import (
    FloatControls,
    direction_at,
    float_controls,
    under_controls,
)
from spirv_mlir.simulator.operations.shared import with_shared_numbers
from spirv_mlir.simulator.registry import OPERATIONS, Site
from spirv_mlir.simulator.values import Held, Unsupported, axes_of
from spirv_mlir.spec.effects import Effect as Does
from spirv_mlir.spec.effects import ops_that
from spirv_mlir.spec.enums import enum
from spirv_mlir.text.positions import Position
from spirv_mlir.text.wording import shortened

_MAX_NAMED = 5
UNREACHABLE = frozenset({"spirv.Unreachable", "spirv.OpUnreachable"})
_IN_REGISTERS = (t.IntegerType, t.FloatType, t.VectorType, t.MatrixType, t.CooperativeMatrixType)


class Life(IntEnum):
    """Where a register's value is needed."""

    # In its own block; in others too; or after the loop that makes it, as a variable's is.
    BRIEF, LASTING, ESCAPING = range(3)


class Step(NamedTuple):
    """`result` is the register that it sets, which for a store to a variable in a register is that one."""

    compute: Effect
    operands: Callable[[list[Any]], Sequence[Held]]
    result: int
    life: int
    # The registers that nothing reads after this step.
    spent: Sequence[int]
    instruction: Instruction


def _getter(registers: Sequence[int]) -> Callable[[list[Any]], Sequence[Held]]:
    if len(registers) > 1:
        return itemgetter(*registers)
    return itemgetter(slice(registers[0], registers[0] + 1) if registers else slice(0))


def _gathering_first(site: Site, compute: Effect) -> Effect:
    scope = required_scope(site.form)
    if scope is None:
        return compute
    # In the regular spelling of a group op, the scope is an operand.
    if (
        "execution" in site.form.groups
        and constant_integer(site.values[0]) == enum("Scope").cases["Workgroup"]
    ):
        scope = "Workgroup"

    def gathered(batch: Batch, *operands: Held) -> Held | None:
        for tell in batch.events.gather:
            tell(batch, scope)
        return compute(batch, *operands)

    return gathered


def _once_for_a_batch(compute: Effect, key: object) -> Effect:
    def kept(batch: Batch, *operands: Held) -> Held | None:
        if (value := batch.invariants.get(key)) is None and (value := compute(batch, *operands)):
            batch.invariants[key] = value
        return value

    return kept


def _rank(refused: tuple[str, Op]) -> tuple[bool, Position]:
    """An op that is missing altogether comes before the loads and variables that only serve it."""
    return " " in refused[0], refused[1].start


class Compiled:
    """Raises `Refusal`, naming every kind of op that cannot be simulated.

    The `kept` registers hold each invocation's last value to the end, for a debugger to read.
    """

    def __init__(self, function: Op, spec: Specialization, subgroup_size: int, kept: frozenset[int]) -> None:
        self.program = program = program_of(function, spec)
        self._site = Site(
            function,
            function.form,
            subgroup_size,
            bool(function.module and is_kernel(function.module)),
            spec=spec,
        )
        # The local variables whose register holds their value, and not their address.
        self.in_registers = frozenset(
            register
            for register in program.plain_variables
            if isinstance(
                getattr(program.makers[register].form.result_types[0], "pointee", None), _IN_REGISTERS
            )
        )
        # The test of each loop that counts, by the loop's first block.
        heads = (block for block in program.blocks if block.loop_end is not None)
        self.tests = {head: test for head in heads if (test := Loop(program, head).test)}
        self.lives, self._controls = self._lives(), float_controls(function)
        for register in kept:
            self.lives[register] = int(Life.ESCAPING)
        self._built: dict[object, Effect] = {}
        self._refused: dict[str, Op] = {}
        # The registers that hold the same whenever they are set: constants, built-ins and push constants.
        self._invariant = {each.result for each in program.blocks[0].instructions if _is_invariant(each)}
        self.steps = [self._steps(block) for block in program.blocks]
        if self._refused:
            first, *others = sorted(self._refused.items(), key=_rank)
            more = "".join(f"; nor {what} on line {op.line + 1}" for what, op in others[:_MAX_NAMED])
            raise Refusal(f"the simulator cannot run {first[0]}{more}", first[1])

    def _closure(self, instruction: Instruction) -> Effect:
        kind, operands, op = instruction.kind, instruction.operands, instruction.op
        site = self._site._replace(op=op, form=instruction.form, values=instruction.values)
        if kind is Kind.ARGUMENT:
            return argument(site)
        if kind is Kind.LOCAL and instruction.result in self.in_registers:
            return variable_in_register(site)
        if kind is Kind.LOAD and operands[0] in self.in_registers:
            return load_from_register(site, self.program.makers[operands[0]].op.results[0])
        if kind is Kind.STORE and operands[0] in self.in_registers:
            return lambda batch, old, value: value
        if op not in self._built:
            self._built[op] = _gathering_first(site, _built(site, self._controls))
        if kind in (Kind.INDEX, Kind.LOAD) and self._invariant.issuperset(operands):
            # A pointer that is loaded may lead to memory that changes.
            if kind is Kind.INDEX or not isinstance(site.result_type, t.PointerType):
                self._invariant.add(instruction.result)
            return _once_for_a_batch(self._built[op], instruction)
        return self._built[op]

    def _lives(self) -> list[int]:
        program = self.program
        blocks = program.blocks
        homes = {r: b for b in blocks for r in (*b.parameters, *(each.result for each in b.instructions))}
        lives: list[int] = [Life.BRIEF] * program.register_count
        ends = [loops[-1].loop_end or 0 if loops else len(blocks) for loops in program.loops_around]
        for block in blocks:
            used = [register for each in block.instructions for register in each.operands]
            leaving = [block.selector, *(register for edge in block.edges for register in edge.passed)]
            for register in (*used, *leaving, *block.parameters):
                home = homes.get(register, block)
                if ends[home.index] < block.index or register in self.in_registers:
                    lives[register] = Life.ESCAPING
                elif home is not block or register in block.parameters:
                    lives[register] = max(lives[register], Life.LASTING)
        for test in self.tests.values():
            for register in (*test.comparison.operands, test.counter.step):
                lives[register] = max(lives[register], Life.LASTING)
        lives[0] = Life.BRIEF
        return [int(life) for life in lives]

    def _steps(self, block: Block) -> list[Step]:
        if block.exit and block.exit.name in ops_that(Does.HALTS) - UNREACHABLE:
            self._refused.setdefault(f"`{block.exit.name}`", block.exit)
        closures = []
        for each in block.instructions:
            try:
                closures.append((each, self._closure(each)))
            except (Unsupported, NotConstant) as error:
                self._refused.setdefault(f"`{each.form.name}` {shortened(str(error), 70)}".strip(), each.op)
        needed = {block.selector, *(register for edge in block.edges for register in edge.passed)}
        steps = []
        for each, compute in reversed(closures):
            is_assignment = each.kind is Kind.STORE and each.operands[0] in self.in_registers
            result = each.operands[0] if is_assignment else each.result
            spent = [r for r in {*each.operands, result} - needed if r and self.lives[r] == Life.BRIEF]
            needed.update(each.operands)
            steps.append(Step(compute, _getter(each.operands), result, self.lives[result], spent, each))
        return steps[::-1]

    @cached_property
    def footprint(self) -> tuple[int, int]:
        """Roughly the bytes that the simulator needs for an invocation, and for a workgroup besides."""
        program, lasting, shared = self.program, 0, 0
        for each in program.instructions:
            type_ = each.form.result_types[0] if each.form.result_types else t.I32
            if isinstance(type_, t.PointerType) and each.kind in (Kind.GLOBAL, Kind.LOCAL):
                size = size_of(type_.pointee, layout_rules(program.function.module)) or 0
                if type_.storage == "Workgroup":
                    shared += 16 * size
                elif type_.storage in ("Function", "Private"):
                    lasting += 2 * size
            elif self.lives[each.result] != Life.BRIEF and each.operands:
                lasting += 8 * prod(axes_of(type_, self._site.subgroup_size))
        return lasting + 64 * sum(len(block.parameters) for block in program.blocks) + 1024, shared


def _is_invariant(instruction: Instruction) -> bool:
    if instruction.kind is Kind.GLOBAL:
        return getattr(instruction.form.result_types[0], "storage", "") in ("Input", "PushConstant")
    return instruction.kind is Kind.CONSTANT and not isinstance(
        instruction.form.result_types[0], t.PointerType
    )


def _built(site: Site, controls: FloatControls) -> Effect:
    name, form = site.form.name, site.form
    if name == "spirv.Bitcast" and t.PointerType in map(type, (*form.operand_types, *form.result_types)):
        return reinterpreted(site)
    if name in EFFECTS:
        direction_at(site, controls)
        return EFFECTS[name](site)
    if name not in OPERATIONS:
        raise Unsupported
    return with_shared_numbers(site, under_controls(site, controls))


@function_query
def compiled(function: Op, spec: Specialization, subgroup_size: int) -> Compiled:
    return Compiled(function, spec, subgroup_size, frozenset())
