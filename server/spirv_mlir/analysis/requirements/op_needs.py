"""Needs that follow from an instruction's types and constants rather than from its opcode."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from spirv_mlir.analysis.requirements.needs import NOTHING, Need, Profile, any_of, need_of
from spirv_mlir.analysis.requirements.type_needs import UNCHECKED_CASES
from spirv_mlir.ir.instructions import (
    VECTORS,
    Instruction,
    case_names,
    held_by,
    synchronizing_operands,
)
from spirv_mlir.spec import khronos
from spirv_mlir.spec.regular import VARIABLES

Needs = Iterator[tuple[str, Need]]
# The storage classes whose logical pointers may be chosen at run time, and what allows it.
VARIABLE_POINTERS = {"StorageBuffer": "VariablePointersStorageBuffer", "Workgroup": "VariablePointers"}
# A pointer that comes from one of these is chosen at run time.
CHOOSES_POINTERS = frozenset({
    "OpSelect", "OpPhi", "OpLoad", "OpFunction", "OpConstantNull", "OpPtrAccessChain",
    "OpUntypedPtrAccessChainKHR",
})  # fmt: skip
COMPARES_POINTERS = ("OpPtrEqual", "OpPtrNotEqual", "OpPtrDiff")
_SINCE_1_4 = Need(version=(1, 4))
_STORAGE_IMAGES = {"1D": "Image1D", "Rect": "ImageRect", "Buffer": "ImageBuffer"}
# These reach the binary as ids of constants, of which spirv-val looks only at the capabilities.
_CONSTANT_OPERANDS = ("Scope", "MemorySemantics", "CooperativeMatrixLayout")


def instruction_need(fact: khronos.Fact) -> Need:
    """A capability settles it: the version or extension is then asked of the capability."""
    has_own_extension = fact.name == "OpTerminateInvocation"
    if fact.capabilities and not has_own_extension:
        return Need(fact.capabilities, last_version=fact.last_version)
    return NOTHING if need_of(fact) == NOTHING else need_of(fact)


def case_needs(kind: str, fact: khronos.Fact, profile: Profile, is_memory_scope: bool = False) -> Needs:
    """What one case of an enum operand needs."""
    if (need := need_of(fact)) != NOTHING:
        if kind in _CONSTANT_OPERANDS:
            need = Need(need.capabilities)
        elif kind == "GroupOperation" and fact.name in ("Reduce", "InclusiveScan", "ExclusiveScan"):
            need = need._replace(waivers=("SPV_AMD_shader_ballot",))
        yield f"`{fact.name}`", need._replace(advisory=fact.name in UNCHECKED_CASES)
    if is_memory_scope and fact.name == "Device" and profile.has("VulkanMemoryModel"):
        yield "`Device` scope under the Vulkan memory model", any_of("VulkanMemoryModelDeviceScope")


def constant_needs(instruction: Instruction, profile: Profile) -> Needs:
    """What the constants need that give scopes and semantics. The dialect's ops have attributes for those."""
    for role, operand in synchronizing_operands(instruction):
        kind = "MemorySemantics" if role == "semantics" else "Scope"
        for name in () if operand.value is None else case_names(kind, operand.value):
            if fact := khronos.enumerants(kind).get(name):
                yield from case_needs(kind, fact, profile, role == "memory")


def own_needs(instruction: Instruction, profile: Profile) -> Needs:
    for rule in rules_for(instruction.name):
        yield from rule(instruction, profile)


def variable_pointers(instruction: Instruction) -> list[Instruction]:
    """The types of the pointers that it picks, keeps or compares, which logical addressing restricts."""
    if instruction.name in VARIABLES:
        found = held_by(instruction).stored()
    elif instruction.name in COMPARES_POINTERS:
        found = [instruction.id(0).type]
    else:
        found = [instruction.type] if instruction.name in CHOOSES_POINTERS else []
    return [each for each in found if each.is_logical_pointer]


def _pointers(instruction: Instruction, profile: Profile) -> Needs:
    for pointer in variable_pointers(instruction) if profile.logical else ():
        if wanted := VARIABLE_POINTERS.get(pointer.storage):
            yield f"a `{pointer.storage}` pointer that is chosen at run time", any_of(wanted)


def _call(call: Instruction, profile: Profile) -> Needs:
    for argument in call.ids[1:] if profile.logical else ():
        if argument.type.storage == "StorageBuffer":
            yield "passing a `StorageBuffer` pointer", any_of("VariablePointersStorageBuffer")


def _select(select: Instruction, profile: Profile) -> Needs:
    is_composite = select.type.name == "OpTypeStruct" or select.type.element.is_type
    if is_composite and select.id(0).type.name == "OpTypeBool":
        yield "choosing between composites by one scalar condition", _SINCE_1_4


def _copy(copy: Instruction, profile: Profile) -> Needs:
    if len(copy.choices) > 1:
        yield "a second memory access, for the source,", _SINCE_1_4


def _atomic(atomic: Instruction, profile: Profile) -> Needs:
    data = atomic.id(3).type if atomic.name == "OpAtomicStore" else atomic.type
    if data.name == "OpTypeInt" and data.width == 64:
        yield "an atomic on 64-bit integers", any_of("Int64Atomics")
    elif data.name in VECTORS:
        yield f"`{atomic}` on `{data}`", any_of("AtomicFloat16VectorNV")
    elif data.name == "OpTypeFloat" and atomic.name.endswith("EXT") and data.width > 8:
        operation = "Add" if "Add" in atomic.name else "MinMax"
        yield f"`{atomic}` on `{data}`", any_of(f"AtomicFloat{data.width}{operation}EXT")


def _integer_dot(dot: Instruction, profile: Profile) -> Needs:
    vector = dot.id(0).type
    if vector.name not in VECTORS:
        yield "a dot product of packed integers", any_of("DotProductInput4x8BitPacked")
    elif (vector.count, vector.width) == (4, 8):
        yield f"a dot product of `{vector}`", any_of("DotProductInput4x8Bit", "DotProductInputAll")
    else:
        yield f"a dot product of `{vector}`", any_of("DotProductInputAll")


def _dot(dot: Instruction, profile: Profile) -> Needs:
    if dot.type.encoding == "BFloat16KHR":
        yield "a dot product of `bf16`", any_of("BFloat16DotProductKHR")


def _bitcast(cast: Instruction, profile: Profile) -> Needs:
    types = (cast.type, cast.id(0).type)
    if any(each.is_pointer for each in types) and any(each.name in VECTORS for each in types):
        need = Need(version=(1, 5), extensions=("SPV_KHR_physical_storage_buffer",))
        yield "a cast between a pointer and a vector", need


def _storage_image(access: Instruction, profile: Profile) -> Needs:
    image = access.id(0).type
    if image.name != "OpTypeImage":
        return
    dim, (_, is_arrayed, is_multisampled, sampled) = image.choice("Dim").name, image.literals
    if sampled == 2:
        if dim in _STORAGE_IMAGES:
            yield f"access to a `{dim}` storage image", any_of(_STORAGE_IMAGES[dim])
        if is_arrayed and dim == "Cube":
            yield "access to an array of cube storage images", any_of("ImageCubeArray")
        if is_arrayed and is_multisampled:
            yield "access to an array of multisampled storage images", any_of("ImageMSArray")
    if "Unknown" in image.choice("ImageFormat") and dim != "SubpassData" and not profile.has("Kernel"):
        wanted = f"StorageImage{'Write' if access.name == 'OpImageWrite' else 'Read'}WithoutFormat"
        yield f"`{access}` on an image of unknown format", Need((wanted,), advisory=not profile.vulkan)


@cache
def rules_for(name: str) -> list[Callable[[Instruction, Profile], Needs]]:
    applicable = {
        _pointers: name in (*CHOOSES_POINTERS, *COMPARES_POINTERS, *VARIABLES),
        _call: name == "OpFunctionCall",
        _select: name == "OpSelect",
        _copy: name.startswith("OpCopyMemory"),
        _atomic: name.startswith("OpAtomic"),
        _integer_dot: name.removesuffix("AccSat") in ("OpSDot", "OpUDot", "OpSUDot"),
        _dot: name == "OpDot",
        _bitcast: name == "OpBitcast",
        _storage_image: name in ("OpImageRead", "OpImageSparseRead", "OpImageWrite"),
    }
    return [rule for rule, applies in applicable.items() if applies]


def spec_operation_needs(name: str, profile: Profile) -> Needs:
    """What an instruction needs to stand in an `OpSpecConstantOp`."""
    if name == "OpUConvert" and not profile.has("Kernel"):
        yield "`UConvert` as a specialization constant", Need((), (1, 4), ("SPV_AMD_gpu_shader_int16",))
