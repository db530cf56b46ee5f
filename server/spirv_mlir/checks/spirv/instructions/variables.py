"""What a variable of each storage class may hold, and how it may start."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.ir.instructions import COOPERATIVE_MATRICES, UNKNOWN, Instruction, held_by, initializer_of
from spirv_mlir.spec.regular import VARIABLES

# Nothing outside the shader sees how these are laid out.
_HIDDEN_FROM_HOST = frozenset(
    """Function Private Workgroup CrossWorkgroup UniformConstant TaskPayloadWorkgroupEXT RayPayloadKHR
    IncomingRayPayloadKHR HitAttributeKHR CallableDataKHR IncomingCallableDataKHR NodePayloadAMDX
    HitObjectAttributeNV HitObjectAttributeEXT""".split()  # noqa: SIM905
)
_LOCAL = ("Function", "Private")
_INTERFACE = ("Input", "Output")
_DESCRIPTORS = (
    "OpTypeImage",
    "OpTypeSampler",
    "OpTypeSampledImage",
    "OpTypeTensorARM",
    "OpTypeAccelerationStructureKHR",
)


@rule("variable-storage", VARIABLES)
def variable_storage(variable: Instruction, profile: Profile) -> Faults:
    """Finds a variable whose storage class cannot hold its type.

    Booleans have no size, so the host cannot see them; cooperative matrices live only in `Function` and
    `Private`. In Vulkan a buffer is a struct, and `UniformConstant` holds only images and samplers.

    Bad:  `spirv.GlobalVariable @flags : !spirv.ptr<!spirv.struct<(i1 [0])>, StorageBuffer>`
    Good: `spirv.GlobalVariable @flags : !spirv.ptr<!spirv.struct<(i32 [0])>, StorageBuffer>`
    """
    data, storage = held_by(variable), variable.storage
    if storage != variable.type.storage:
        yield f"the variable is in `{storage}`, but its type points to `{variable.type.storage}`"
    if storage in ("PhysicalStorageBuffer", "Generic"):
        yield f"no variable lives in `{storage}`; keep a pointer to it in another storage class"
    if data is UNKNOWN:
        needs_type = storage in (*_LOCAL, "Workgroup") or (profile.vulkan and storage != "UniformConstant")
        if needs_type and variable.name == "OpUntypedVariableKHR":
            yield f"an untyped variable in `{storage}` must give the type of its data"
        return
    is_built_in = variable.has("BuiltIn") or any(part.members_have("BuiltIn") for part in data.stored())
    if (
        data.holds("OpTypeBool")
        and storage not in _HIDDEN_FROM_HOST
        and not (is_built_in and storage in _INTERFACE)
    ):
        yield f"`{storage}` memory cannot hold `i1`, which has no size; use an integer"
    if storage not in _LOCAL:
        if data.holds(*COOPERATIVE_MATRICES):
            yield f"a cooperative matrix lives only in `Function` or `Private`, not in `{storage}`"
        if profile.logical and any(part.is_logical_pointer for part in data.stored()):
            yield f"a logical pointer lives only in `Function` or `Private`, not in `{storage}`"
    if storage == "Workgroup" and profile.shader:
        if variable.name == "OpUntypedVariableKHR" and not data.has("Block"):
            yield "an untyped `Workgroup` variable holds a struct with the decoration `Block`"
        if (
            data.has("Block")
            and profile.version >= (1, 4)
            and not profile.has("WorkgroupMemoryExplicitLayoutKHR")
        ):
            yield "a `Block` in `Workgroup` memory needs the capability `WorkgroupMemoryExplicitLayoutKHR`"
    if profile.vulkan:
        yield from _vulkan_faults(data, storage, profile)


def _vulkan_faults(data: Instruction, storage: str, profile: Profile) -> Iterator[str]:
    held = data.descriptor
    if storage == "UniformConstant" and held.name not in _DESCRIPTORS:
        yield "in Vulkan a `UniformConstant` variable holds an image or a sampler, or an array of them"
    if storage in ("Uniform", "StorageBuffer") and held.name != "OpTypeStruct":
        yield f"in Vulkan a `{storage}` variable holds a struct or an array of structs; wrap it in one"
    if storage == "PushConstant" and data.name != "OpTypeStruct":
        yield "in Vulkan a `PushConstant` variable holds a struct; wrap it in one"
    if storage in ("StorageBuffer", "PushConstant") and held.has("BufferBlock"):
        yield f"in Vulkan `BufferBlock` belongs with `Uniform`, not with `{storage}`"
    if data.name == "OpTypeRuntimeArray":
        if storage not in ("Uniform", "StorageBuffer", "UniformConstant"):
            yield f"in Vulkan a `{storage}` variable cannot be a runtime array"
        if not profile.has("RuntimeDescriptorArray"):
            yield "in Vulkan a runtime array of descriptors needs the capability `RuntimeDescriptorArray`"
    for struct in (part for part in data.stored() if part.name == "OpTypeStruct"):
        is_buffer = struct is held and storage in ("StorageBuffer", "Uniform")
        if not is_buffer and any(member.name == "OpTypeRuntimeArray" for member in struct.ids):
            yield "in Vulkan only the outermost struct of a buffer can end in a runtime array"
        if struct is data and struct.members_have("Invariant") and storage not in _INTERFACE:
            yield f"in Vulkan a member with `Invariant` belongs in `Input` or `Output`, not in `{storage}`"


@rule("variable-initializer", VARIABLES)
def variable_initializer(variable: Instruction, profile: Profile) -> Faults:
    """Finds an initializer of the wrong type, or on a variable that something else fills.

    Bad:  `spirv.GlobalVariable @size initializer(@default) : !spirv.ptr<i32, Input>`
    Good: `spirv.GlobalVariable @size initializer(@default) : !spirv.ptr<i32, Private>`
    """
    initializer, storage = initializer_of(variable), variable.storage
    if initializer is UNKNOWN:
        return
    if storage in ("Input", "TaskPayloadWorkgroupEXT", "HitObjectAttributeNV", "HitObjectAttributeEXT"):
        yield f"a variable in `{storage}` cannot have an initializer", initializer
    is_zeroed = storage == "Workgroup" and initializer.name == "OpConstantNull"
    if profile.vulkan and storage not in (*_LOCAL, "Output") and not is_zeroed:
        yield f"in Vulkan a variable in `{storage}` cannot have an initializer", initializer
    is_global = initializer.name in VARIABLES and initializer.type.storage != "Function"
    if initializer.is_computed and not is_global:
        yield "an initializer is a constant or a global variable", initializer
    if not initializer.type.is_same(held_by(variable)):
        yield (
            f"the initializer is `{initializer.type}`, but the variable holds `{held_by(variable)}`",
            initializer,
        )
