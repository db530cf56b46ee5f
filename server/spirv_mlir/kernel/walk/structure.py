"""What a walk reads off the text of a construct: what it may do, and what its branches depend on."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from enum import IntEnum
from functools import cache, partial

from spirv_mlir.analysis.calls import functions_reached_from
from spirv_mlir.analysis.data_flow import base_of, sources_of, variable_of
from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.ir.constants import integer_of
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.graphs import reachable
from spirv_mlir.ir.ops import Op, Region, Value
from spirv_mlir.ir.queries import form_query, function_query
from spirv_mlir.ir.types import I32, FloatType, PointerType, scalar_of
from spirv_mlir.spec.effects import Effect, accesses, ops_that
from spirv_mlir.text.interruption import checkpoint

_ONLY_PASS_POINTERS = ops_that(Effect.INDEXES_POINTER | Effect.BRANCHES | Effect.RETURNS | Effect.LOADS)
_CHAINS, _CONDITIONAL = ops_that(Effect.INDEXES_POINTER), ops_that(Effect.BRANCHES_ON_VALUE)
_STRIDED = ops_that(Effect.MOVES_MATRIX)
BUFFERS = ("StorageBuffer", "Uniform", "CrossWorkgroup")
_NOTABLE = ops_that(Effect.BRANCHES_ON_VALUE | Effect.RETURNS | Effect.HALTS | Effect.CALLS)


class Summary:
    """What the ops of a construct or a function, and of all that it calls, may do."""

    def __init__(self) -> None:
        # Each variable or parameter that is written, with the ops that write it or hand it on.
        self.written: dict[Value, list[Op]] = {}
        self.branches: list[Op] = []
        self.returns = self.halts = self.calls = self.has_barrier = self.has_atomics = False
        # It has an op that did not parse, or that is of another dialect.
        self.is_unknown = False


@form_query
def _written_operands(form: Form) -> tuple[int, ...] | None:
    """The operands that an op may write through. None for an op of no interest to a summary."""
    name, types = form.name, form.operand_types
    pointers = tuple(n for n, type_ in enumerate(types[: len(form.uses)]) if isinstance(type_, PointerType))
    if name in ops_that(Effect.ATOMIC) or name in _NOTABLE or "Barrier" in name or form.spec is None:
        return () if name in _ONLY_PASS_POINTERS else pointers
    if name in _ONLY_PASS_POINTERS or not pointers:
        return None
    if name in ops_that(Effect.MOVES_MATRIX) and form.result_types:
        return None
    return pointers[:1] if accesses(name) and name in ops_that(Effect.STORES) else pointers


def callee_of(call: Op) -> Op | None:
    reference = call.form.get("callee", SymbolRefAttr)
    callee = call.lookup(reference) if reference else None
    return callee if callee and callee.form.spec and callee.body else None


@function_query
def _notable(region: Region) -> list[tuple[Op, tuple[int, ...] | None]]:
    """The ops directly in a region that matter to a summary, with the operands that they write."""
    checkpoint()
    ops = [op for block in region.blocks for op in block.ops]
    written = {form: _written_operands(form) for form in {op.form for op in ops}}
    return [(op, written[op.form]) for op in ops if op.regions or written[op.form] is not None]


@function_query
def _own_summary(holder: Op) -> tuple[Summary, list[Op]]:
    """Leaves out what callees do, and lists the calls."""
    summary, calls = Summary(), []
    regions = list(holder.regions)
    for region in regions:
        for op, written in _notable(region):
            regions += op.regions
            name = op.form.name
            for pointer in [op.operands[n] for n in written or ()]:
                summary.written.setdefault(base_of(pointer), []).append(op)
            if name in _CONDITIONAL:
                summary.branches.append(op)
            elif name == "spirv.FunctionCall":
                calls.append(op)
            elif name != "spirv.Store":
                summary.returns |= name in ops_that(Effect.RETURNS)
                summary.halts |= name in ops_that(Effect.HALTS)
                summary.has_barrier |= "Barrier" in name
                summary.has_atomics |= "Atomic" in name
                summary.is_unknown |= op.form.spec is None
    return summary, calls


@function_query
def summary_of(holder: Op) -> Summary:
    own, calls = _own_summary(holder)
    if not calls:
        return own
    summary = Summary()
    vars(summary).update(vars(own), written=dict(own.written), branches=list(own.branches), calls=True)
    callees = [callee_of(call) for call in calls]
    summary.is_unknown |= None in callees
    for function in {each for callee in callees if callee for each in functions_reached_from(callee)}:
        theirs = _own_summary(function)[0]
        # What a callee writes through a parameter is counted at the call.
        summary.written |= {base: ops for base, ops in theirs.written.items() if base.op}
        summary.branches += theirs.branches
        for flag in ("halts", "has_barrier", "has_atomics", "is_unknown"):
            setattr(summary, flag, getattr(summary, flag) or getattr(theirs, flag))
    return summary


def is_inside(value: Value, region: Region) -> bool:
    return _is_within(value.block.region, region)


def _is_within(inner: Region | None, region: Region) -> bool:
    while inner and inner.depth > region.depth:
        inner = inner.outer
    return inner is region


def dependencies(values: Iterable[Value], holder: Op) -> list[Value]:
    """These values, and all that they are made of in a construct or function, even through its variables."""
    written, region = summary_of(holder).written, holder.regions[0]

    def inputs(value: Value) -> Iterator[Value]:
        if is_inside(value, region):
            yield from value.op.operands if value.op else ()
            yield from sources_of(value)
        for writer in written.get(value, ()):
            yield from writer.operands

    return reachable(list(values), inputs)


def binding_of(variable: Op) -> Hashable:
    """What two global variables share if they are one memory."""
    binding = tuple(integer_of(variable.form.attr(key)) for key in ("descriptor_set", "binding"))
    return variable if None in binding else binding


def _memory_of(base: Value) -> Hashable:
    variable = variable_of(base)
    definition = variable.definition if variable else None
    return binding_of(definition) if isinstance(definition, Op) else definition


@function_query
def written_memory(entry: Op) -> set[Hashable]:
    """Each binding, variable and parameter that a kernel may write. With None in it, it may write any."""
    return set(map(_memory_of, summary_of(entry).written))


def is_only_read(memory: Hashable, entry: Op) -> bool:
    return memory is not None and written_memory(entry).isdisjoint((memory, None))


def _is_constant_buffer(entry: Op, base: Value) -> bool:
    return getattr(base.type, "storage", "") in BUFFERS and is_only_read(_memory_of(base), entry)


class Change(IntEnum):
    """What differs from one round of a loop to the next. Reading a constant buffer elsewhere is `DATA`."""

    DATA, ADDRESSES, BRANCHES = range(3)


def _receivers(value: Value, user: Op) -> Iterable[Value]:
    """Where a branch or a merge passes a value."""
    if user.form.successors:
        passed = zip(user.form.successors, user.successors)
        return [
            argument
            for successor, block in passed
            for n, argument in zip(successor.operands, block.arguments if block else ())
            if user.operands[n] is value
        ]
    return user.block.region.op.results if user.form.name == "spirv.mlir.merge" else ()


@function_query
def change_of(loop: Op, entry: Op) -> Change:
    """Follows what a loop carries round, in arguments and in variables, to the ops that use it."""
    summary, region, change = summary_of(loop), loop.regions[0], Change.DATA
    if summary.calls:
        return Change.BRANCHES if len(summary.branches) > 1 else Change.ADDRESSES
    # A private variable may be read by another name.
    if any(getattr(base.type, "storage", "") == "Private" for base in summary.written):
        change = Change.ADDRESSES
    variables = [base for base in summary.written if getattr(base.type, "storage", "") == "Function"]
    pending = [*region.blocks[1].arguments, *variables]
    seen, is_constant = set(pending), cache(partial(_is_constant_buffer, entry))
    for value in pending:
        if value.type is not I32 and isinstance(scalar_of(value.type), FloatType):
            continue
        for user in value.uses:
            name, around = user.form.name, user.block.region
            if around is not region and not _is_within(around, region):
                continue
            if name in _CONDITIONAL and user.operands[0] is value:
                if around.op.name != "spirv.mlir.loop" or around.blocks[-1] not in user.successors:
                    return Change.BRANCHES
                change = change if around is region else Change.ADDRESSES
            elif name in _CHAINS and user.operands[0] is not value:
                base = base_of(user.operands[0])
                change = change if is_constant(base) else Change.ADDRESSES
                if getattr(base.type, "storage", "") not in ("Function", "Private"):
                    continue
            elif name in _STRIDED and user.operands[-1] is value:
                change = Change.ADDRESSES
            for each in user.results or _receivers(value, user):
                if each not in seen:
                    seen.add(each)
                    pending.append(each)
    return change
