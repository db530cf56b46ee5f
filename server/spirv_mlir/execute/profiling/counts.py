"""From what the simulator's observer counted to a profile of each op, and of the whole kernel."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.target import target_inside
from spirv_mlir.ir import types as t
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.banks.rule import bank_count
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.limits import workgroup_variables
from spirv_mlir.kernel.program import Block, Kind, program_of
from spirv_mlir.simulator.observers.traffic import AccessCounts, BlockCounts, Traffic
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.gpus import core_limits

# A launch of more invocations than the first runs only as many as the second.
_MAX_EXACT, _SAMPLED = 1 << 16, 1 << 15
_NO_ARITHMETIC = re.compile("Composite|Shuffle|Broadcast|Dynamic|Select|Bitcast|Copy|Convert|Transpose")


@dataclass
class OpCounts:
    """`executions` counts once for each subgroup, and `lanes` the invocations in all of those."""

    op: Op
    executions: int = 0
    lanes: int = 0
    access: AccessCounts | None = None

    @property
    def active_lanes(self) -> float:
        return self.lanes / (self.executions or 1)


class Totals(NamedTuple):
    """Bytes and sectors are those of buffers. A barrier counts once for each workgroup."""

    bytes_loaded: int
    bytes_stored: int
    sectors: int
    ideal_sectors: int
    # The turns that conflicts add to the accesses of workgroup memory.
    extra_bank_turns: int
    barriers: int
    # Operations on floats, and those of integer dot and matrix products. A multiply-add counts twice.
    arithmetic: int
    executions: int

    @property
    def arithmetic_per_byte(self) -> float | None:
        moved = self.bytes_loaded + self.bytes_stored
        return self.arithmetic / moved if moved else None


class Occupancy(NamedTuple):
    """At most so many workgroups fit one core, for want of `limited_by`. Registers may allow fewer."""

    workgroups: int
    limited_by: str


class Profile(NamedTuple):
    launch: Launch
    ops: dict[Op, OpCounts]
    totals: Totals
    workgroup_memory: int
    occupancy: Occupancy | None
    # The workgroups that ran. If those are not all, the counts are scaled up to the launch.
    sampled: int
    notes: list[str]


def sample_of(launch: Launch) -> Sequence[int] | None:
    """None for a launch that runs whole. The others are drawn with a fixed seed, to follow no axis."""
    groups, size = prod(launch.groups), prod(launch.workgroup_size)
    if groups * size <= _MAX_EXACT:
        return None
    return sorted(np.random.default_rng(0).choice(groups, max(_SAMPLED // size, 1), replace=False).tolist())


def _arithmetic(form: Form, lanes: int) -> float:
    """The operations of one lane in one execution."""
    name, result, types = form.name, form.result_types[0], form.operand_types
    if isinstance(result, t.CooperativeMatrixType) and "MulAdd" in name:
        return 2 * prod(result.shape) * getattr(types[0], "columns", 0) / lanes
    count = _scalars(result, lanes)
    if "Dot" in name:
        return 2 * (t.part_count(types[0]) or 4)
    if not isinstance(t.scalar_of(result), t.FloatType) or _NO_ARITHMETIC.search(name):
        return 0
    if "Matrix" in name and "Times" in name and "Scalar" not in name:
        return 2 * count * (t.part_count(types[0]) or 1)
    return count * (
        2 if name in ops_that(Effect.MULTIPLY_ACCUMULATES) or name.endswith(("mad", "Fma")) else 1
    )


def _scalars(type_: t.Type, lanes: int) -> float:
    if isinstance(type_, t.CooperativeMatrixType):
        return prod(type_.shape) / lanes
    return prod(type_.shape) if isinstance(type_, (t.VectorType, t.MatrixType)) else 1


def _ops_in(block: Block, before: Block | None) -> Iterator[Op]:
    if before and block.calls[:-1] == before.calls != block.calls:
        yield block.calls[-1]
    yield from (each.op for each in block.instructions if each.kind is not Kind.ARGUMENT)
    yield from filter(None, [block.exit])


def _occupancy(launch: Launch, memory: int) -> Occupancy | None:
    target = target_inside(launch.function)
    if target is None:
        return None
    bounds = (
        [Occupancy(target.max_memory // memory, "workgroup memory")] if memory and target.max_memory else []
    )
    if limits := core_limits(target.architecture):
        subgroups = -(-prod(launch.workgroup_size) // launch.subgroup_size)
        bounds.append(Occupancy(limits.invocations // (subgroups * launch.subgroup_size), "invocations"))
        bounds.append(Occupancy(limits.workgroups, "slots for workgroups"))
    return min(bounds, default=None)


def profile_from(traffic: Traffic, launch: Launch, sampled: int | None = None) -> Profile:
    """`sampled` is the number of workgroups that the observer saw, if those were not all."""
    groups = prod(launch.groups)
    scale, ops = groups / (sampled or groups or 1), dict[Op, OpCounts]()
    blocks, barriers, arithmetic = program_of(launch.function, launch.spec).blocks, 0, 0.0
    for block, before in zip(blocks, [None, *blocks]):
        if block not in traffic.blocks:
            continue
        counts = BlockCounts(*(round(each * scale) for each in traffic.blocks[block]))
        for op in _ops_in(block, before):
            own = ops.setdefault(op, OpCounts(op))
            own.executions, own.lanes = own.executions + counts.subgroups, own.lanes + counts.lanes
        for each in block.instructions:
            barriers += counts.workgroups * (each.kind is Kind.CONTROL_BARRIER)
            if each.kind in (Kind.COMPUTE, Kind.CROSS_LANES) and each.form.result_types and each.operands:
                arithmetic += counts.lanes * _arithmetic(each.form, launch.subgroup_size)
    for op, access in traffic.accesses.items():
        sums = {
            name: round(getattr(access, name) * scale)
            for name in ("bytes_loaded", "bytes_stored", "cost", "ideal")
        }
        ops[op].access = replace(access, **sums)
    accesses = [each.access for each in ops.values() if each.access]
    buffers = [each for each in accesses if each.is_buffer]
    totals = Totals(
        sum(each.bytes_loaded for each in buffers),
        sum(each.bytes_stored for each in buffers),
        sum(each.cost for each in buffers),
        sum(each.ideal for each in buffers),
        sum(each.cost - each.ideal for each in accesses if not each.is_buffer),
        barriers,
        round(arithmetic),
        sum(each.executions for each in ops.values()),
    )
    memory, in_order = (
        sum(workgroup_variables(launch).values()),
        dict(sorted(ops.items(), key=lambda item: item[0].start)),
    )
    return Profile(launch, in_order, totals, memory, _occupancy(launch, memory), sampled or groups, [])


def new_traffic(launch: Launch) -> Traffic:
    return Traffic(bank_count(launch.function))
