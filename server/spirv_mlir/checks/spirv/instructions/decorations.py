"""What each decoration may stand on, and beside."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.rule import alternatives
from spirv_mlir.ir.instructions import (
    ARRAYS,
    POINTERS,
    UNKNOWN,
    VECTORS,
    Choice,
    Instruction,
    case_names,
    held_by,
)
from spirv_mlir.spec.decorations import NOT_ON_MEMBERS, PLACES, VULKAN_STORAGE
from spirv_mlir.spec.regular import VARIABLES

_INTERFACE = ("Input", "Output")
_EXCLUSIVE = {
    "Aliased": "Restrict",
    "AliasedPointer": "RestrictPointer",
    "NoContraction": "FPFastMathMode",
    "BufferBlock": "Block",
    "ColMajor": "RowMajor",
}
_MAY_REPEAT = ("UserSemantic", "FuncParamAttr", "CacheControlLoadINTEL", "CacheControlStoreINTEL")
_WRAPPING = ("OpIAdd", "OpISub", "OpIMul", "OpShiftLeftLogical", "OpSNegate", "OpExtInst")
_FLOAT_CONVERSIONS = ("OpFConvert", "OpConvertFToU", "OpConvertFToS", "OpConvertSToF", "OpConvertUToF")
_SCALAR_SPEC_CONSTANTS = (
    "OpSpecConstant",
    "OpSpecConstantTrue",
    "OpSpecConstantFalse",
    "OpSpecConstantDataKHR",
)
_WORKGROUP_SIZE = 25


def _places(target: Instruction) -> tuple[str, ...]:
    """What the target is, in the words of `PLACES`."""
    name = target.name
    if name in VARIABLES:
        return "a variable", "a variable or a pointer argument"
    if name in ("OpFunctionParameter", "OpRawAccessChainNV", "OpBufferPointerEXT") and target.type.is_pointer:
        return ("a variable or a pointer argument",)
    if name in _WRAPPING or "." in name:
        return ("integer arithmetic that can overflow",)
    if name in (*ARRAYS, *POINTERS):
        return ("an array type",)
    if name in _SCALAR_SPEC_CONSTANTS:
        return ("a scalar specialization constant",)
    return ("a struct type",) if name == "OpTypeStruct" else ()


def fits_location(type_: Instruction, component: int) -> bool:
    """Whether an input or output, or each of an array of them, can start at this component of a location."""
    while type_.name in ARRAYS:
        type_ = type_.element
    if not type_.width or (type_.scalar is not type_ and type_.name not in VECTORS):
        return False
    each = 2 if type_.width == 64 else 1
    return component % each == 0 and 0 <= component <= 4 - each * (type_.lanes or 1)


def objection_to(decoration: Choice, target: Instruction, profile: Profile) -> str | None:
    """Why one of the target's decorations cannot stand there, in words that follow its name."""
    return next(_objections(decoration, target, profile), None)


def _objections(decoration: Choice, target: Instruction, profile: Profile) -> Iterator[str]:
    name = decoration.name
    if name == "BuiltIn" and decoration.literal() == _WORKGROUP_SIZE and target.is_constant:
        return
    if name in PLACES and PLACES[name] not in _places(target):
        other = (
            "this type"
            if target.is_type
            else "this argument"
            if "Parameter" in target.name
            else f"`{target}`"
        )
        yield f"applies to {PLACES[name]}, not to {other}"
    yield from _clashes(decoration, target.decorations, profile)
    if name in ("Uniform", "UniformId") and target.type.name in ("", "OpTypeVoid"):
        yield "needs something with a value"
    if name == "ArrayStride" and decoration.literal() == 0 and profile.vulkan and target.name in ARRAYS:
        yield "cannot be 0"
    if name == "RelaxedPrecision" and target.is_type:
        yield "cannot stand on a type"
    if name == "FPRoundingMode":
        if profile.shader and target.name != "OpFConvert":
            yield "applies in a shader only to `spirv.FConvert`"
        if profile.has("Kernel") and target.name not in _FLOAT_CONVERSIONS:
            yield "applies only to a conversion to or from floats"
    if name == "PerVertexKHR" and profile.vulkan and not target.type.is_pointer:
        yield "applies in Vulkan to `Input` variables"
    if target.type.is_pointer:
        yield from _storage_objections(name, target, profile)


def _clashes(decoration: Choice, beside: Sequence[Choice], profile: Profile) -> Iterator[str]:
    if (name := decoration.name) in _MAY_REPEAT:
        return
    names = [each.name for each in beside]
    if names.count(name) > 1:
        yield "is given twice"
    if _EXCLUSIVE.get(name) in names:
        yield f"contradicts `{_EXCLUSIVE[name]}`; keep one of them"
    if name in ("Coherent", "Volatile") and profile.memory_model == "Vulkan":
        yield "is not allowed under the Vulkan memory model; say it on each access instead"
    if name in ("GLSLShared", "GLSLPacked") and profile.vulkan:
        yield "is not allowed in Vulkan"


def _storage_objections(name: str, target: Instruction, profile: Profile) -> Iterator[str]:
    storage = target.type.storage
    if profile.vulkan and storage not in VULKAN_STORAGE.get(name, (storage,)):
        yield f"applies in Vulkan to {alternatives(VULKAN_STORAGE[name][:3])} variables, not to `{storage}`"
    if name == "NonReadable" and not _can_be_read_only(target):
        yield "applies to a buffer or a storage image"
    is_local = storage in ("Function", "Private") and target.name in VARIABLES
    if name == "NonWritable" and not is_local and not _can_be_read_only(target):
        yield "applies to a buffer, a storage image, or a `Private` or `Function` variable"
    if name == "Component" and storage not in _INTERFACE:
        yield f"applies to `Input` or `Output` variables, not to `{storage}`"


def _can_be_read_only(target: Instruction) -> bool:
    data, storage = held_by(target).descriptor, target.type.storage
    if data is UNKNOWN or target.name not in (*VARIABLES, "OpFunctionParameter"):
        return True
    if storage in ("UniformConstant", "TileAttachmentQCOM"):
        return data.name == "OpTypeTensorARM" or (data.name == "OpTypeImage" and data.literals[3] == 2)
    if storage == "StorageBuffer" and data.has("BufferBlock"):
        return False
    return storage in ("Uniform", "StorageBuffer") and data.name == "OpTypeStruct"


def member_faults(struct: Instruction, profile: Profile) -> Iterator[str]:
    for index, found in struct.member_decorations.items():
        for decoration in found:
            name, number = decoration.name, decoration.literal()
            if name in NOT_ON_MEMBERS:
                yield f"`{name}` does not apply to a struct member"
            elif clash := next(_clashes(decoration, found, profile), None):
                yield f"on member {index}, `{name}` {clash}"
            elif name == "BuiltIn" and profile.vulkan:
                for built_in in case_names(name, number or 0):
                    if "Subgroup" in built_in:
                        yield f"in Vulkan `{built_in}` is a variable of its own, not a member"
            elif name == "Component" and profile.vulkan and not fits_location(struct.id(index), number or 0):
                yield f"member {index} does not fit in one location from component {number}"
