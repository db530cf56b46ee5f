"""What one op means to the memory model, in the terms of Vulkan's, whichever model its module declares."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.analysis.coherence import qualifiers_of
from spirv_mlir.analysis.memory_operands import (
    EnumOperand,
    enum_operand,
    is_atomic,
    memory_operands,
    pointer_uses,
)
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.ops import Op

# A scope, and also the distance between two invocations: the least scope that holds both. A launch stays on
# one queue, so `QueueFamily` is as wide as `Device`.
INVOCATION, SUBGROUP, WORKGROUP, DEVICE = range(4)
SCOPE_NAMES = ("Invocation", "Subgroup", "Workgroup", "Device")
# The kinds of memory that semantics can name, as bits.
TILES, BUFFERS, IMAGES = MEMORIES = 1, 2, 4
_STORAGE = {
    "Workgroup": TILES,
    "Image": IMAGES,
    **dict.fromkeys(("StorageBuffer", "Uniform", "PhysicalStorageBuffer", "CrossWorkgroup"), BUFFERS),
}
_TWO_SIDED = {"AcquireRelease", "SequentiallyConsistent"}


class Sync(NamedTuple):
    """What a barrier or an atomic orders. `execution` is `INVOCATION` but for a control barrier."""

    execution: int
    scope: int
    memories: int
    releases: bool
    acquires: bool
    makes_available: bool = False
    makes_visible: bool = False
    # Under the models before Vulkan's, whose programs put a memory barrier only before a control barrier.
    is_legacy: bool = False

    @property
    def completes(self) -> bool:
        """Whether a later control barrier passes this release on with no acquire."""
        return self.is_legacy and self.releases and self.acquires


# One that orders all that a barrier can.
FULL_BARRIER = Sync(WORKGROUP, WORKGROUP, sum(MEMORIES), True, True, True, True)


class Access(NamedTuple):
    """`coherence` is the scope that it makes its write available to, or makes writes visible from."""

    memory: int
    reads: bool
    writes: bool
    coherence: int
    is_private: bool = False
    atomic_scope: int | None = None

    @property
    def is_store(self) -> bool:
        """Two of these that store the same value are no race."""
        return self.writes and self.atomic_scope is None

    def conflicts_from(self, other: Access) -> int | None:
        """The least distance at which the two race unless they are ordered. None if they never do."""
        if not self.writes and not other.writes:
            return None
        if self.atomic_scope is None or other.atomic_scope is None:
            return SUBGROUP
        shared = min(self.atomic_scope, other.atomic_scope)
        return None if shared == DEVICE else shared + 1


def memory_of(storage: str) -> int:
    """The kind of memory of a storage class, or 0 where invocations do not share it."""
    return _STORAGE.get(storage, 0)


def scope_named(name: str) -> int:
    return SCOPE_NAMES.index(name) if name in SCOPE_NAMES else DEVICE


def declared_model(op: Op) -> str:
    """`Vulkan`, `OpenCL` or, for all else, `GLSL450`."""
    model = op.module.form.get("memory_model", EnumAttr) if op.module else None
    return model.name if model and model.name in ("Vulkan", "OpenCL") else "GLSL450"


def semantics_word(memory: int, model: str) -> str:
    """How semantics name a kind of memory."""
    buffers = "CrossWorkgroupMemory" if model == "OpenCL" else "UniformMemory"
    return {TILES: "WorkgroupMemory", BUFFERS: buffers, IMAGES: "ImageMemory"}[memory]


def _scope(operand: EnumOperand | None) -> int:
    return INVOCATION if operand is None else scope_named(operand.names[0]) if operand.names else DEVICE


def semantics_operand(op: Op, failed: bool = False) -> EnumOperand | None:
    return enum_operand(op, "semantics") or enum_operand(op, "unequal" if failed else "equal")


def sync_of(op: Op, failed: bool = False) -> Sync:
    """For a barrier or an atomic. `failed` asks for a compare-exchange that finds another value."""
    model, operand = declared_model(op), semantics_operand(op, failed)
    execution = WORKGROUP if op.name.endswith("NamedBarrier") else _scope(enum_operand(op, "execution"))
    execution, scope = min(execution, WORKGROUP), _scope(enum_operand(op, "memory"))
    if operand is None or operand.names is None:
        return Sync(execution, scope, sum(MEMORIES), True, True, True, True, model != "Vulkan")
    words = set(operand.names)
    memories = sum(memory for memory in MEMORIES if semantics_word(memory, model) in words)
    if model == "OpenCL" and is_atomic(op):
        # OpenCL C has no way to name memory on an atomic, which orders the kind that it is in.
        memories = memories or sum({memory_of(use.storage) for use in pointer_uses(op)}) or TILES | BUFFERS
    uses = pointer_uses(op)
    releases = bool(words & {"Release", *_TWO_SIDED}) and not failed and all(use.writes for use in uses)
    acquires = bool(words & {"Acquire", *_TWO_SIDED}) and all(use.reads for use in uses)
    available, visible = releases and "MakeAvailable" in words, acquires and "MakeVisible" in words
    return Sync(execution, scope, memories, releases, acquires, available, visible, model != "Vulkan")


def access_of(op: Op, memory: int, writes: bool) -> Access:
    """The op's write, or else its read: that of a copy's source, or of a compare-exchange that fails."""
    uses, model = pointer_uses(op), declared_model(op)
    use = next((each for each in uses if (each.writes if writes else each.reads)), None)
    atomic_scope = _scope(enum_operand(op, "memory")) if is_atomic(op) else None
    reads = not writes or (atomic_scope is not None and use is not None and use.reads)
    if model != "Vulkan":
        is_coherent = model == "OpenCL" or (use is not None and bool(qualifiers_of(use.pointer)))
        coherence = max(DEVICE if is_coherent else WORKGROUP, atomic_scope or 0)
        return Access(memory, reads, writes, coherence, False, atomic_scope)
    if atomic_scope is not None:
        return Access(memory, reads, writes, atomic_scope, False, atomic_scope)
    flags, scope = memory_operands(op, writes)
    coherence = _scope(scope)
    if scope is None and ("MakePointerAvailable" if writes else "MakePointerVisible") in flags:
        # The dialect's ops have the flag and no place for its scope.
        coherence = DEVICE
    return Access(memory, reads, writes, coherence, "NonPrivatePointer" not in flags)
