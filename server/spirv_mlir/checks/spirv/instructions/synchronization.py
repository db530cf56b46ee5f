"""Scopes and memory semantics, and the atomic and group instructions that take them."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.checks.spirv.rule import alternatives
from spirv_mlir.ir.instructions import UNKNOWN, Instruction, scope_of, semantics_of, synchronizing_operands

_ORDERS = frozenset({"Acquire", "Release", "AcquireRelease", "SequentiallyConsistent"})
_ACQUIRING = frozenset({"Acquire", "AcquireRelease"})
_RELEASING = frozenset({"Release", "AcquireRelease"})
_VULKAN_MEMORY = frozenset({"UniformMemory", "WorkgroupMemory", "ImageMemory", "OutputMemory"})
_VULKAN_ATOMICS = (
    "Uniform",
    "Workgroup",
    "Image",
    "StorageBuffer",
    "PhysicalStorageBuffer",
    "TaskPayloadWorkgroupEXT",
)
_OPENCL_ATOMICS = ("Function", "Workgroup", "CrossWorkgroup", "Generic")
_WITH_SCOPES = ("OpAtomic", "OpGroupNon", "OpLoad", "OpStore", "OpCopyMemory", "OpImage", "OpCooperative")


def _is_not_fixed(operand: Instruction, profile: Profile) -> bool:
    """A shader must give scopes and semantics as plain constants."""
    may_specialize = operand.is_constant and profile.has("CooperativeMatrixNV")
    return profile.shader and operand.name not in ("", "OpConstant") and not may_specialize


@rule("disallowed-scope", lambda name: name.startswith(_WITH_SCOPES) or name.endswith("Barrier"))
def disallowed_scope(instruction: Instruction, profile: Profile) -> Faults:
    """Finds an execution or memory scope that the op, or the `--target-env`, does not have.

    Bad:  `spirv.ControlBarrier <Device>, <Device>, <None>` in Vulkan
    Good: `spirv.ControlBarrier <Workgroup>, <Device>, <None>`
    """
    for role, operand in synchronizing_operands(instruction):
        for fault in _scope_faults(instruction, role, operand, profile) if role != "semantics" else ():
            yield fault, operand


def _scope_faults(
    instruction: Instruction, role: str, operand: Instruction, profile: Profile
) -> Iterator[str]:
    if (operand.type.name, operand.type.width) != ("OpTypeInt", 32):
        yield f"a scope is a 32-bit integer, not `{operand.type}`"
    if _is_not_fixed(operand, profile):
        yield "in a shader a scope must be a constant that cannot be specialized"
    if operand.value is None:
        return
    if not (scope := scope_of(operand)):
        yield f"there is no scope {operand.value}"
    if role == "execution":
        is_group = "NonUniform" in instruction.name
        takes_workgroups = not is_group or (instruction.name.endswith("RotateKHR") and not profile.vulkan)
        allowed = ["Subgroup", *["Workgroup"] * takes_workgroups]
        if scope not in allowed and (profile.vulkan or is_group):
            yield (
                "in Vulkan " * profile.vulkan
                + f"`{instruction}` runs at {alternatives(allowed)} scope, not `{scope}`"
            )
    elif role == "memory" and profile.vulkan:
        early = profile.target_env == "vulkan1.0" and not profile.has("SubgroupBallotKHR", "SubgroupVoteKHR")
        if scope == "CrossDevice" or (scope == "Subgroup" and early):
            yield f"{profile.target_env} has no `{scope}` memory scope"


@rule("disallowed-scope", "ReadClockKHR")
def clock_scope(clock: Instruction, profile: Profile) -> Faults:
    allowed = ("Subgroup", "Device") if profile.vulkan else ("Subgroup", "Workgroup", "Device")
    yield from ((fault, clock.id(0)) for fault in _scope_faults(clock, "clock", clock.id(0), profile))
    if (profile.vulkan or profile.opencl) and scope_of(clock.id(0)) not in ("", *allowed):
        yield f"{profile.target_env} has clocks only at {alternatives(allowed)} scope", clock.id(0)


@rule("memory-semantics", lambda name: name.startswith("OpAtomic") or name.endswith("Barrier"))
def memory_semantics(instruction: Instruction, profile: Profile) -> Faults:
    """Finds memory semantics that contradict each other or the op.

    In Vulkan, and under its memory model, an order and a kind of memory go together.

    Bad:  `spirv.MemoryBarrier <Device>, <AcquireRelease>` in Vulkan
    Good: `spirv.MemoryBarrier <Device>, <AcquireRelease|UniformMemory>`
    """
    operands = list(synchronizing_operands(instruction))
    scope = next((scope_of(each) for role, each in operands if role == "memory"), "")
    semantics = [each for role, each in operands if role == "semantics"]
    for index, operand in enumerate(semantics):
        if _is_not_fixed(operand, profile):
            yield "in a shader memory semantics must be a constant that cannot be specialized", operand
        if operand.value is not None:
            flags = semantics_of(operand)
            yield from ((fault, operand) for fault in _flag_faults(instruction.name, flags, scope, profile))
            if index:
                equal = semantics_of(semantics[0])
                yield from ((fault, operand) for fault in _failed_exchange_faults(flags, equal, profile))


def _follows_vulkan(profile: Profile) -> bool:
    return profile.vulkan or profile.memory_model == "Vulkan"


def _flag_faults(name: str, flags: frozenset[str], scope: str, profile: Profile) -> Iterator[str]:
    orders = sorted(flags & _ORDERS)
    if len(orders) > 1:
        yield f"semantics have one order, not both `{orders[0]}` and `{orders[1]}`"
    if "SequentiallyConsistent" in flags and _follows_vulkan(profile):
        yield "Vulkan has no `SequentiallyConsistent` order; use `AcquireRelease`"
    if name == "OpAtomicLoad" and flags & _RELEASING:
        yield f"an access that only reads cannot have the order `{orders[0]}`"
    if name in ("OpAtomicStore", "OpAtomicFlagClear") and flags & _ACQUIRING:
        yield f"an access that only writes cannot have the order `{orders[0]}`"
    for flag, needed in (("MakeAvailable", _RELEASING), ("MakeVisible", _ACQUIRING)):
        if flag in flags and not flags & needed:
            yield f"`{flag}` needs the order {alternatives(sorted(needed))}"
    if "Volatile" in flags and not name.startswith("OpAtomic"):
        yield "`Volatile` is for atomics, not for barriers"
    if _follows_vulkan(profile):
        if orders and not flags & _VULKAN_MEMORY:
            kinds = alternatives(sorted(_VULKAN_MEMORY))
            yield f"in Vulkan `{orders[0]}` needs the memory that it orders: {kinds}"
        if not orders and (flags & _VULKAN_MEMORY or name == "OpMemoryBarrier"):
            yield "in Vulkan these semantics need an order: `Acquire`, `Release` or `AcquireRelease`"
        if orders and scope == "Invocation":
            yield f"in Vulkan `Invocation` scope takes no order, but this has `{orders[0]}`"


def _failed_exchange_faults(flags: frozenset[str], equal: frozenset[str], profile: Profile) -> Iterator[str]:
    if flags & _RELEASING:
        yield f"an access that only reads cannot have the order `{min(flags & _RELEASING)}`"
    if "SequentiallyConsistent" in flags - equal or ("Acquire" in flags and not equal & _ORDERS):
        yield "a failed exchange cannot have a stronger order than a successful one"
    if _follows_vulkan(profile):
        if (flags - equal) & {*_VULKAN_MEMORY, "MakeVisible"}:
            yield "in Vulkan a failed exchange cannot have stronger semantics than a successful one"
        if "Volatile" in flags ^ equal:
            yield "`Volatile` must be in both semantics or in neither"


@rule("disallowed-access", lambda name: name.startswith("OpAtomic"))
def atomic_memory(atomic: Instruction, profile: Profile) -> Faults:
    pointer = atomic.id(0)
    storage, held = pointer.type.storage, pointer.type.pointee
    everywhere = (*_VULKAN_ATOMICS, *_OPENCL_ATOMICS, "AtomicCounter")
    allowed = _VULKAN_ATOMICS if profile.vulkan else _OPENCL_ATOMICS if profile.opencl else everywhere
    if storage not in allowed or (storage == "Function" and profile.shader):
        yield f"`{atomic}` cannot work on `{storage}` memory here; use memory that invocations share", pointer
    moved = atomic.id(3).type if atomic.name == "OpAtomicStore" else atomic.type
    if "Flag" not in atomic.name and not held.is_same(moved):
        yield f"the pointer points to `{held}`, not to `{moved}`", pointer


@rule("disallowed-operand", lambda name: name.startswith("OpGroupNonUniform"))
def group_operands(instruction: Instruction, profile: Profile) -> Faults:
    name, operation, last = instruction.name, instruction.choice("GroupOperation"), instruction.id(2)
    if name.endswith("Broadcast") and last.is_computed and profile.version < (1, 5):
        yield "the lane must be a constant before v1.5", last
    if name.endswith("RotateKHR") and (size := instruction.id(3).value) is not None and size.bit_count() != 1:
        yield f"the cluster size {size} is not a power of two", instruction.id(3)
    if name.endswith("BitCount"):
        if profile.vulkan and operation.name not in ("Reduce", "InclusiveScan", "ExclusiveScan"):
            yield f"in Vulkan `{instruction}` has no operation `{operation.name}`", operation
    elif operation.name.startswith("Partitioned"):
        if last.type.lanes != 4:
            yield f"`{operation.name}` takes a ballot, which only the regular spelling can give", operation
    elif operation.name and last is UNKNOWN:
        if "ClusteredReduce" in operation:
            yield "`ClusteredReduce` takes a cluster size", operation
    elif operation.name and (last.is_computed or last.type.name != "OpTypeInt" or last.type.is_signed):
        yield "the cluster size must be a constant unsigned integer", last


@rule("disallowed-operand", "GroupAsyncCopy")
def asynchronous_copy(copy: Instruction, profile: Profile) -> Faults:
    target, source, count = (copy.id(index).type for index in (1, 2, 3))
    if {target.storage, source.storage} != {"Workgroup", "CrossWorkgroup"}:
        yield f"`{copy}` copies between `Workgroup` and `CrossWorkgroup` memory"
    if not target.pointee.is_same(source.pointee) or (target.ids and not target.pointee.width):
        yield f"`{copy}` copies numbers of one type, not `{source.pointee}` to `{target.pointee}`"
    if f"Physical{count.width}" != profile.addressing:
        yield f"`{copy}` counts in `size_t`, which under `{profile.addressing}` is not `{count}`"


@rule("disallowed-operand", lambda name: name.endswith(("Pipe", "PipePackets")) and name != "OpTypePipe")
def pipe_access(instruction: Instruction, profile: Profile) -> Faults:
    wanted = [f"{verb}Only" for verb in ("Read", "Write") if verb in instruction.name] or [
        "ReadOnly",
        "WriteOnly",
    ]
    for operand in instruction.ids:
        if operand.type.name == "OpTypePipe" and operand.type.choices[0].name not in wanted:
            yield f"`{instruction}` takes a pipe that is {alternatives(wanted)}", operand
        if operand.type.is_pointer and operand.type.storage != "Generic":
            yield f"`{instruction}` takes a `Generic` pointer", operand
