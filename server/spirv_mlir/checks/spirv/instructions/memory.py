"""Loads, stores and copies."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.analysis.requirements.type_needs import STORAGE_8, STORAGE_16
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.checks.spirv.rule import alternatives
from spirv_mlir.ir.instructions import UNKNOWN, VECTORS, Choice, Instruction

_SHARED = (
    "Uniform",
    "Workgroup",
    "CrossWorkgroup",
    "Generic",
    "Image",
    "StorageBuffer",
    "PhysicalStorageBuffer",
)
_READ_ONLY = ("UniformConstant", "Input", "PushConstant", "ShaderRecordBufferKHR")
_HANDLES = ("OpTypeImage", "OpTypeSampler", "OpTypeSampledImage", "OpTypeAccelerationStructureKHR")
_WITH_IDS = ("MakePointerAvailable", "MakePointerVisible", "AliasScopeINTELMask", "NoAliasINTELMask")


def _widest_scalar(type_: Instruction) -> int:
    return max(64 if part.is_pointer else part.width for part in type_.stored()) // 8


@rule(
    "memory-operands",
    "Load Store CopyMemory CopyMemorySized CooperativeMatrixLoadKHR CooperativeMatrixStoreKHR",
)
def memory_operands(access: Instruction, profile: Profile) -> Faults:
    """Finds a memory access whose flags contradict each other, the op, or the pointer's storage class.

    An access through `PhysicalStorageBuffer` must state its alignment.

    Bad:  `spirv.Load "PhysicalStorageBuffer" %p : f32`
    Good: `spirv.Load "PhysicalStorageBuffer" %p ["Aligned", 4] : f32`
    """
    pointers = [each.type for each in access.ids[: 2 if "Copy" in access.name else 1]]
    # spirv-val looks at a cooperative matrix's access only if it has flags.
    masks = access.choices or [access.choice("MemoryAccess")] * ("Matrix" not in access.name)
    for index, flags in enumerate(masks):
        only_writes = "Store" in access.name or (len(masks) == 2 and index == 0)
        only_reads = "Load" in access.name or index == 1
        if only_reads and "MakePointerAvailable" in flags:
            yield "`MakePointerAvailable` is for memory that is written, not read", flags
        if only_writes and "MakePointerVisible" in flags:
            yield "`MakePointerVisible` is for memory that is read, not written", flags
        yield from ((fault, flags) for fault in _flag_faults(access, flags, pointers))


def _flag_faults(access: Instruction, flags: Choice, pointers: list[Instruction]) -> Iterator[str]:
    alignment = flags.literal("Aligned")
    if alignment is not None and alignment.bit_count() != 1:
        yield f"the alignment {alignment} is not a power of two"
    for pointer in pointers:
        if pointer.storage == "PhysicalStorageBuffer":
            if "Aligned" not in flags:
                yield "an access through `PhysicalStorageBuffer` needs `Aligned` and an alignment"
            widest = _widest_scalar(access.type if pointer.pointee is UNKNOWN else pointer.pointee)
            if alignment and alignment < widest:
                yield f"an alignment of {alignment} is too small for scalars of {widest} bytes"
        if "NonPrivatePointer" in flags and pointer.storage not in _SHARED:
            yield f"`NonPrivatePointer` is for shared memory, not for `{pointer.storage}`"
    for flag in filter(flags.__contains__, _WITH_IDS):
        if flag not in flags.ids:
            yield f"`{flag}` takes an operand, which only `spirv.{access.name}` can write"
        if flag.startswith("Make") and "NonPrivatePointer" not in flags:
            yield f"`{flag}` needs `NonPrivatePointer` too"


@rule("disallowed-access", "Load Store")
def disallowed_access(access: Instruction, profile: Profile) -> Faults:
    """Finds a store to read-only memory, or a load or store of something that cannot be moved.

    Bad:  `spirv.Store "Input" %p, %v : f32`
    Good: `spirv.Store "Output" %p, %v : f32`
    """
    pointer, loads = access.id(0), access.name == "OpLoad"
    moved, held, storage = (
        access.type if loads else access.id(1).type,
        pointer.type.pointee,
        pointer.type.storage,
    )
    if not moved.is_same(held):
        yield f"the pointer points to `{held}`, not to `{moved}`", pointer
    if loads:
        if moved.holds("OpTypeRuntimeArray"):
            yield "a runtime array has no size, so it cannot be loaded; load its elements", pointer
    elif moved.name == "OpTypeVoid":
        yield "the void type has no value to store", pointer
    elif storage in _READ_ONLY:
        yield f"`{storage}` memory is read-only", pointer
    elif profile.vulkan and moved.holds(*_HANDLES):
        yield "in Vulkan an image, a sampler or an acceleration structure cannot be stored", pointer


@rule("disallowed-access", "CooperativeMatrixLoadKHR CooperativeMatrixStoreKHR")
def matrix_access(access: Instruction, profile: Profile) -> Faults:
    pointer, layout = access.id(0), 1 + ("Store" in access.name)
    held, storage = pointer.type.pointee, pointer.type.storage
    storages = ("Workgroup", "StorageBuffer", "PhysicalStorageBuffer")
    if profile.vulkan and storage not in storages:
        yield (
            f"in Vulkan a cooperative matrix moves through {alternatives(storages)}, not `{storage}`",
            pointer,
        )
    if held is not UNKNOWN and not (held.width and (held.scalar is held or held.name in VECTORS)):
        yield f"a cooperative matrix moves through a pointer to numbers, not to `{held}`", pointer
    if access.id(layout).value in (0, 1) and access.id(layout + 1) is UNKNOWN:
        yield "a layout by rows or by columns needs a stride"


@rule("disallowed-access", "CopyMemory")
def copied_type(copy: Instruction, profile: Profile) -> Faults:
    target, source = copy.id(0).type.pointee, copy.id(1).type.pointee
    if target is UNKNOWN and source is UNKNOWN:
        yield f"`{copy}` needs one typed pointer, to know how much it copies"
    if not target.is_same(source) or "OpTypeVoid" in (target.name, source.name):
        yield f"`{copy}` cannot copy `{source}` to `{target}`"


@rule("disallowed-access", "CopyMemorySized")
def copied_size(copy: Instruction, profile: Profile) -> Faults:
    size = copy.id(2).value
    if size is not None and size <= 0:
        yield f"`{copy}` cannot copy {size} bytes", copy.id(2)
    if not size or not profile.shader or size % 4 == 0 or profile.has("Int8"):
        return
    tables = [STORAGE_8] if size % 2 else [STORAGE_8, STORAGE_16]
    for storage in (copy.id(0).type.storage, copy.id(1).type.storage):
        allowing = [table.get(storage, "") for table in tables]
        if not profile.has(*allowing, *["Int16"] * (size % 2 == 0)):
            yield (
                f"a size of {size} bytes needs {8 * len(tables)}-bit access to `{storage}` memory",
                copy.id(2),
            )


@rule("disallowed-access", "LifetimeStart LifetimeStop")
def lifetime(instruction: Instruction, profile: Profile) -> Faults:
    pointer = instruction.id(0)
    if pointer.type.storage != "Function":
        yield f"`{instruction}` is for `Function` memory, not for `{pointer.type.storage}`", pointer
    if any(instruction.literals) and not profile.has("Addresses"):
        yield f"`{instruction}` takes a size other than 0 only with the capability `Addresses`"
