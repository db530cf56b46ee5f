"""Turns the runs of a flattened kernel into closures, and works out what the machine must know about them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple

from spirv_mlir.analysis.bindings import Slot, is_kernel, slot_of
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import EnumAttr, SymbolRefAttr
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.ir.layout import size_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.ordering import SUBGROUP, barrier_of
from spirv_mlir.simulator import (  # noqa: F401
    accesses,
    atomics,
    instructions,
    messages,
    operations,
)
from spirv_mlir.simulator.barriers import require_scope
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.dispatch import Dispatch, Refusal
from spirv_mlir.simulator.effects import EFFECTS, Effect, rules_of
from spirv_mlir.simulator.pointers import reinterpreted
from spirv_mlir.simulator.program import Node, Run, flatten
from spirv_mlir.simulator.registry import OPERATIONS, Site
from spirv_mlir.simulator.values import Held, Unsupported, axes_of
from spirv_mlir.simulator.variables import argument
from spirv_mlir.spec.effects import Effect as Does
from spirv_mlir.spec.effects import accesses as accesses_of
from spirv_mlir.spec.effects import ops_that
from spirv_mlir.spec.enums import enum
from spirv_mlir.text.positions import Position
from spirv_mlir.text.wording import shortened

# How long a register's value is needed: in its own run; in others too; or after the loop that makes it.
BRIEF, LASTING, ESCAPING = range(3)
_MAX_NAMED = 5
UNREACHABLE = frozenset({"spirv.Unreachable", "spirv.OpUnreachable"})


class Step(NamedTuple):
    compute: Effect
    operands: Callable[[list[Any]], Sequence[Held]]
    result: int
    life: int
    # The registers that nothing reads after this step.
    spent: Sequence[int]
    node: Node


def _getter(registers: Sequence[int]) -> Callable[[list[Any]], Sequence[Held]]:
    if len(registers) > 1:
        return itemgetter(*registers)
    return itemgetter(slice(registers[0], registers[0] + 1) if registers else slice(0))


def _whole_scope_first(site: Site, compute: Effect) -> Effect:
    written = site.form.get("execution_scope", EnumAttr)
    scope = written.name if written else getattr(site.result_type, "scope", "Subgroup")
    if (
        "execution" in site.form.groups
        and constant_integer(site.op.operands[0]) == enum("Scope").cases["Workgroup"]
    ):
        scope = "Workgroup"

    def checked(batch: Batch, *operands: Held) -> Held | None:
        require_scope(batch, site.op, scope)
        return compute(batch, *operands)

    return checked


def _build(site: Site, node: Node) -> Effect:
    name, form = site.form.name, site.form
    if node.argument:
        return argument(site, node.argument)
    if name == "spirv.Bitcast" and t.PointerType in map(type, (*form.operand_types, *form.result_types)):
        return reinterpreted(site)
    if name in EFFECTS:
        return EFFECTS[name](site)
    if name not in OPERATIONS:
        raise Unsupported
    compute = OPERATIONS[name](site)
    needs_all = name in ops_that(Does.NEEDS_ALL_LANES) or re.match(r"spirv\.OpGroup(?!NonUniform)", name)
    return _whole_scope_first(site, compute) if needs_all else compute


def _rank(refused: tuple[str, Op]) -> tuple[bool, Position]:
    """An op that is missing altogether comes before the loads and variables that only serve it."""
    return " " in refused[0], refused[1].start


class Compiled:
    """Raises `Refusal`, naming every kind of op that cannot be simulated."""

    def __init__(self, dispatch: Dispatch) -> None:
        subgroup_size, is_opencl = dispatch.subgroup_size, is_kernel(dispatch.module)
        self.runs = flatten(dispatch.function, dispatch.spec)
        self.rules, self._subgroup_size = rules_of(is_opencl), subgroup_size
        self.nodes = [node for run in self.runs for node in run.nodes]
        self.makers = {node.result: node for node in self.nodes}
        self.lives = self._lives()
        built: dict[object, Effect] = {}
        refused: dict[str, Op] = {}
        for node in self.nodes:
            try:
                if (key := node.argument or node.op) not in built:
                    built[key] = _build(Site(node.op, node.form, subgroup_size, is_opencl), node)
            except Unsupported as error:
                refused.setdefault(f"`{node.form.name}` {shortened(str(error), 70)}".strip(), node.op)
        for run in self.runs:
            if run.exit and run.exit.name in ops_that(Does.HALTS) - UNREACHABLE:
                refused.setdefault(f"`{run.exit.name}`", run.exit)
        if refused:
            first, *others = sorted(refused.items(), key=_rank)
            more = "".join(f"; nor {what} on line {op.line + 1}" for what, op in others[:_MAX_NAMED])
            raise Refusal(f"the simulator cannot run {first[0]}{more}", first[1])
        self.steps = [self._steps(run, built) for run in self.runs]

    def _lives(self) -> list[int]:
        homes = {r: run for run in self.runs for r in (*run.parameters, *(n.result for n in run.nodes))}
        lives = [BRIEF] * (max(homes, default=0) + 1)
        loop_ends: dict[Run, int] = {}
        open_loops = [len(self.runs)]
        for run in self.runs:
            while open_loops[-1] < run.index:
                open_loops.pop()
            if run.loop_end is not None:
                open_loops.append(run.loop_end)
            loop_ends[run] = open_loops[-1]
        for run in self.runs:
            used = [r for node in run.nodes for r in node.operands]
            leaving = [run.selector, *(r for edge in run.edges for r in edge.passed)]
            for register in (*used, *leaving, *run.parameters):
                home = homes.get(register, run)
                if loop_ends[home] < run.index:
                    lives[register] = ESCAPING
                elif home is not run or register in run.parameters:
                    lives[register] = max(lives[register], LASTING)
        lives[0] = BRIEF
        return lives

    def _steps(self, run: Run, built: dict[object, Effect]) -> list[Step]:
        needed = {run.selector, *(register for edge in run.edges for register in edge.passed)}
        steps = []
        for node in reversed(run.nodes):
            spent = [r for r in {*node.operands, node.result} - needed if self.lives[r] == BRIEF]
            needed.update(node.operands)
            compute, life = built[node.argument or node.op], self.lives[node.result]
            steps.append(Step(compute, _getter(node.operands), node.result, life, spent, node))
        return steps[::-1]

    def root_of(self, register: int) -> Node | None:
        """The variable or argument that a pointer points into, where the text alone shows that."""
        node = self.makers.get(register)
        while node and node.form.name in ops_that(Does.INDEXES_POINTER | Does.REINTERPRETS):
            node = self.makers.get(node.operands[0])
        return (
            node
            if node and (node.argument or node.form.name in ("spirv.Variable", "spirv.mlir.addressof"))
            else None
        )

    def pointers_of(self, node: Node, writes: bool) -> list[int]:
        """The registers that an op writes through, or else reads through."""
        groups = node.form.groups
        known = [a for a in accesses_of(node.form.name) if (a.writes if writes else a.reads)]
        if known or accesses_of(node.form.name) or not (node.form.spec and node.form.spec.regular):
            return [node.operands[groups[access.operand][0]] for access in known]
        # Nothing says what an instruction outside the dialect does with a pointer.
        return [
            r for r, type_ in zip(node.operands, node.form.operand_types) if isinstance(type_, t.PointerType)
        ]

    def written_slots(self) -> set[Slot] | None:
        """None if the kernel writes through a pointer that may lead into any buffer."""
        slots = set()
        for node in self.nodes:
            for register in self.pointers_of(node, writes=True):
                root = self.root_of(register)
                if root is None:
                    storage = getattr(node.form.operand_types[node.operands.index(register)], "storage", "")
                    if storage not in ("Function", "Private", "Workgroup"):
                        return None
                elif slot := self.slot(root):
                    slots.add(slot)
        return slots

    def slot(self, root: Node) -> Slot | None:
        reference = root.form.get("variable", SymbolRefAttr)
        declared = root.argument or (root.op.lookup(reference) if reference else None)
        return slot_of(declared) if declared else None

    def has_subgroup_barriers(self) -> bool:
        barriers = (node.form for node in self.nodes if node.form.name in ops_that(Does.MEMORY_BARRIER))
        return any(SUBGROUP in barrier_of(form)[:2] for form in barriers)

    def has_atomics(self) -> bool:
        return any(node.form.name in ops_that(Does.ATOMIC) for node in self.nodes)

    def footprint(self) -> tuple[int, int]:
        """Roughly the bytes that the simulator needs for an invocation, and for a workgroup besides."""
        lasting = shared = 0
        for node in self.nodes:
            type_ = node.form.result_types[0] if node.form.result_types else t.I32
            if isinstance(type_, t.PointerType) and self.root_of(node.result) is node:
                size = size_of(type_.pointee, self.rules) or 0
                if type_.storage == "Workgroup":
                    shared += 16 * size
                elif type_.storage in ("Function", "Private"):
                    lasting += 2 * size
            elif self.lives[node.result] != BRIEF and node.operands:
                lasting += 8 * prod(axes_of(type_, self._subgroup_size))
        return lasting + 64 * sum(len(run.parameters) for run in self.runs) + 1024, shared
