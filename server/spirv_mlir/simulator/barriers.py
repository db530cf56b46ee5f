"""Barriers, and the check that all of a scope runs an op together."""

from __future__ import annotations

import numpy as np

from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.ordering import (
    INVOCATION,
    SEMANTICS,
    SUBGROUP,
    WORKGROUP,
    Barrier,
    barrier_of,
    reach_of,
)
from spirv_mlir.simulator.batch import Batch, Spot, at, first_spot
from spirv_mlir.simulator.effects import Effect, effect
from spirv_mlir.simulator.findings import Account
from spirv_mlir.simulator.ordering import BUFFERS, TILES
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import EVERYONE, Array, Held

_KINDS = {word: TILES if storage == "Workgroup" else BUFFERS for storage, word in SEMANTICS.items()}


def kinds_of(barrier: Barrier) -> list[int]:
    """The kinds of memory that its semantics name."""
    return sorted({_KINDS[word] for word in barrier.semantics if word in _KINDS})


def _whole_scopes(batch: Batch, active: Array, reach: int) -> Array:
    """True for all of each workgroup or subgroup in which anyone is active."""
    if active.shape[1] == 1:
        return active
    whole: Array
    if reach == WORKGROUP:
        whole = np.logical_or.reduce(active, axis=1, keepdims=True)
    else:
        whole = batch.by_invocation(
            np.logical_or.reduce(batch.by_subgroup(active, False), axis=-1, keepdims=True)
        )
    return EVERYONE if whole.all() else whole


def require_scope(batch: Batch, op: Op, scope: str) -> None:
    active, reach = batch.active, reach_of(scope)
    if active.shape[1] == 1 or reach == INVOCATION:
        return
    absent = _whole_scopes(batch, active, reach) & ~active
    if not absent.any():
        return

    def account(spot: Spot) -> Account:
        width = batch.size if reach == WORKGROUP else batch.subgroup_size
        together = (batch.local_ids // width == spot[1] // width) & (
            batch.group_ids == batch.first_group + spot[0]
        )
        missing = first_spot(absent & together)
        name = batch.launch.findings.name(batch.invocation(missing), batch.invocation(spot))
        arrived, noun = batch.count(active & together), "workgroup" if reach == WORKGROUP else "subgroup"
        text = (
            f"gets here without {name}: only {arrived} of the {noun}'s {batch.count(together)} invocations do"
        )
        parted = (
            branch
            for branch, (there, choices) in reversed(batch.partings.items())
            if at(there, spot) and at(there, missing) and at(choices, spot) != at(choices, missing)
        )
        return text, [(branch, "the two part here") for branch in [next(parted, None)] if branch]

    batch.report("divergent-barrier", op, active & _whole_scopes(batch, absent, reach), account)


def _order(batch: Batch, kind: int, reach: int, active: Array) -> None:
    if reach == SUBGROUP and batch.subgroups == 1:
        reach = WORKGROUP
    if reach != INVOCATION:
        # After a divergent barrier its scope counts as ordered, so that one fault gives one finding.
        batch.ordering.order(kind, reach, _whole_scopes(batch, active, reach))


def _meet(batch: Batch, op: Op, barrier: Barrier) -> None:
    ordering, kinds = batch.ordering, kinds_of(barrier)
    ordering.fence(kinds, batch.active)
    for kind in (TILES, BUFFERS):
        reach = max(barrier.memory if kind in kinds else INVOCATION, ordering.fence_reach[kind])
        _order(batch, kind, min(reach, barrier.execution), batch.active)
    ordering.barrier = op, batch.active, ordering.fences
    ordering.fence_reach, ordering.touched = [INVOCATION, INVOCATION], [False, False]


@effect("ControlBarrier")
def _control_barrier(site: Site) -> Effect:
    barrier, scope = barrier_of(site.form), site.form.get("execution_scope", EnumAttr)

    def compute(batch: Batch) -> None:
        require_scope(batch, site.op, scope.name if scope else "Workgroup")
        _meet(batch, site.op, barrier)

    return compute


@effect("MemoryBarrier")
def _memory_barrier(site: Site) -> Effect:
    barrier = barrier_of(site.form)

    def compute(batch: Batch) -> None:
        """Adds to the next control barrier, and to the last for memory that was not touched since."""
        ordering, kinds = batch.ordering, kinds_of(barrier)
        ordering.fence(kinds, batch.active)
        for kind in kinds:
            ordering.fence_reach[kind] = max(ordering.fence_reach[kind], barrier.memory)
            if ordering.barrier and not ordering.touched[kind]:
                last, active, _ = ordering.barrier
                _order(batch, kind, min(barrier.memory, barrier_of(last.form).execution), active)

    return compute


@effect("NamedBarrierInitialize")
def _named_barrier(site: Site) -> Effect:
    return lambda batch, count: count


@effect("MemoryNamedBarrier")
def _meet_at_named_barrier(site: Site) -> Effect:
    barrier = barrier_of(site.form)._replace(execution=WORKGROUP)

    def compute(batch: Batch, count: Held) -> None:
        require_scope(batch, site.op, "Subgroup")
        _meet(batch, site.op, barrier)

    return compute
