"""A kernel's barriers, atomics and accesses, and how much of the memory model they need.

Most kernels need little: each barrier that names a kind of memory orders all earlier accesses to it before
all later ones. A machine drops what such a barrier `settles`, and asks `History` only about the rest.
"""

from __future__ import annotations

from spirv_mlir.analysis.calls import functions_reached_from
from spirv_mlir.analysis.memory_operands import is_atomic, is_barrier, pointer_uses
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.ordering.semantics import (
    BUFFERS,
    DEVICE,
    INVOCATION,
    SUBGROUP,
    TILES,
    WORKGROUP,
    Access,
    Sync,
    access_of,
    declared_model,
    memory_of,
    sync_of,
)


def settles(barrier: Sync, memory: int, fence: Sync | None = None) -> int:
    """The scope within which a control barrier orders the plain accesses to a kind of memory.

    `fence` is a memory barrier that the same invocations have run since their last access to that memory.
    """
    reach = INVOCATION
    if barrier.memories & memory and barrier.releases and barrier.acquires:
        reach = barrier.scope
    if fence and fence.memories & memory and fence.completes:
        reach = max(reach, fence.scope)
    return min(reach, barrier.execution)


class MemoryModel:
    def __init__(self, function: Op) -> None:
        ops = [op for each in functions_reached_from(function) for op in each.walk() if op.form.spec]
        ordering = [op for op in ops if "Atomic" in op.form.name or "Barrier" in op.form.name]
        atomics = [op for op in ordering if is_atomic(op)]
        self._is_vulkan = declared_model(function) == "Vulkan"
        self._syncs: dict[tuple[Op, bool], Sync] = {}
        self._accesses: dict[tuple[Op, int, bool], Access] = {}
        self._barriers = {self.sync(op) for op in ordering if is_barrier(op)}
        syncs = self._barriers | {self.sync(op, failed) for op in atomics for failed in (False, True)}
        # An update that neither acquires nor has its result used tells its invocation nothing.
        telling = [op for op in atomics if op.results and (op.results[0].uses or self._is_meant_to_read(op))]
        through = sum({memory for op in telling for memory, _ in _uses(op)})
        carriers = [sync for sync in syncs if self._may_work_through(sync, through)]
        # Whether an atomic may carry an order, or falls short of that by one side.
        self.hands_over = bool(carriers)
        # Where none does: the atomics that an author may have meant to.
        self.relaxed_signals = [] if carriers else telling
        self.hands_over_between_groups = self.hands_over and bool(through & BUFFERS)
        accesses = {
            self.access(op, *use) for op in (ops if self._is_vulkan else atomics) for use in _uses(op)
        }
        loose = [access for access in accesses if not self.is_plain(access)]
        # Whether it matters which invocations share a subgroup.
        self.has_subgroup_scope = any(SUBGROUP in (sync.execution, sync.scope) for sync in syncs) or any(
            access.coherence == SUBGROUP for access in accesses
        )
        # The kinds of memory that have accesses which are not plain.
        self.loose_memories = sum({access.memory for access in loose})
        # The kinds of memory in which two accesses may be ordered though no barrier has settled the first.
        self.intricate_memories = sum({access.memory for access in loose if not access.is_private})
        for sync in syncs:
            is_simple = sync.releases and sync.acquires and sync.execution >= min(sync.scope, WORKGROUP)
            if (sync in self._barriers and not is_simple) or sync in carriers:
                self.intricate_memories |= sync.memories
        if self.hands_over:
            # An atomic that releases is itself ordered, whatever memory it names.
            self.intricate_memories |= through

    def _is_meant_to_read(self, atomic: Op) -> bool:
        return self.sync(atomic).acquires or not any(use.writes for use in pointer_uses(atomic))

    def _may_work_through(self, sync: Sync, memories: int) -> bool:
        """Whether a barrier or an atomic may release or acquire through atomics in these memories."""
        if not (sync.memories and memories and (sync.releases or sync.acquires)):
            return False
        if not sync.execution:
            return True
        # Within its execution scope, a control barrier has nothing to gain from an atomic.
        widest = DEVICE if sync.memories & memories & BUFFERS else WORKGROUP
        return bool(sync.memories & memories) and min(sync.scope, widest) > sync.execution

    def sync(self, op: Op, failed: bool = False) -> Sync:
        if (op, failed) not in self._syncs:
            self._syncs[op, failed] = sync_of(op, failed)
        return self._syncs[op, failed]

    def access(self, op: Op, memory: int, writes: bool) -> Access:
        if not (self._is_vulkan or self.hands_over_between_groups or is_atomic(op)):
            # `Coherent` would make no difference, and takes time to look for.
            return Access(memory, not writes, writes, WORKGROUP)
        if (op, memory, writes) not in self._accesses:
            self._accesses[op, memory, writes] = access_of(op, memory, writes)
        return self._accesses[op, memory, writes]

    def is_plain(self, access: Access) -> bool:
        """Whether it is ordered against any other plain access by a barrier that `settles` its memory."""
        if access.is_private or access.coherence >= WORKGROUP:
            return not access.is_private
        naming = [barrier for barrier in self._barriers if barrier.memories & access.memory]
        return all(barrier.makes_available and barrier.makes_visible for barrier in naming)

    def is_forgotten_when_settled(self, memory: int) -> bool:
        """Whether no later access can race with those that a barrier has settled in all workgroups so far."""
        return not memory & self.loose_memories and not (memory == BUFFERS and self.hands_over_between_groups)


def _uses(op: Op) -> list[tuple[int, bool]]:
    """Each kind of shared memory that an op may access, and whether it writes there."""
    return [
        (memory, use.writes)
        for use in pointer_uses(op)
        for memory in ((TILES, BUFFERS) if use.storage == "Generic" else (memory_of(use.storage),))
        if memory
    ]


@function_query
def memory_model_of(function: Op) -> MemoryModel:
    return MemoryModel(function)
