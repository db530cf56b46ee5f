"""Types that a module may not declare."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.images import image_in
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.ir.graphs import reachable
from spirv_mlir.ir.instructions import ARRAYS, POINTERS, UNKNOWN, VECTORS, Instruction, scope_of

_CODE = "disallowed-type"
_NOT_IN_VULKAN = (
    "CrossWorkgroup",
    "Generic",
    "AtomicCounter",
    "CodeSectionINTEL",
    "DeviceOnlyINTEL",
    "HostOnlyINTEL",
)
_LAID_OUT = ("Uniform", "StorageBuffer", "PushConstant", "PhysicalStorageBuffer")
_MAX_MEMBERS, _MAX_ARGUMENTS = 16383, 255
_NUMBERS = ("OpTypeInt", "OpTypeFloat")
_HANDLES = ("OpTypeImage", "OpTypeSampler", "OpTypeSampledImage")
_OPAQUE = (*_HANDLES, "OpTypeAccelerationStructureKHR", "OpTypeRayQueryKHR", "OpTypeOpaque")
_FLOAT_WIDTHS = {"": (16, 32, 64), "BFloat16KHR": (16,), "Float8E4M3EXT": (8,), "Float8E5M2EXT": (8,)}


@rule(_CODE, _NUMBERS)
def disallowed_type(number: Instruction, profile: Profile) -> Faults:
    """Finds a type that MLIR can write but that this module may not declare.

    Examples are a signed integer in a kernel, a decoration that no struct member may have, a block inside a
    block, and under `--target-env` the storage classes, images and runtime arrays that it rules out.

    Bad:  `spirv.Constant 1 : si32` in a module with the `Kernel` capability
    Good: `spirv.Constant 1 : i32`
    """
    if number.name == "OpTypeFloat":
        if number.width not in _FLOAT_WIDTHS.get(number.encoding, (number.width,)):
            yield f"there is no {number.encoding or 'IEEE 754'} float of {number.width} bits"
        return
    any_width = profile.has("ArbitraryPrecisionIntegersALTERA") or (
        number.width == 4 and profile.has("Int4TypeINTEL")
    )
    if number.width not in (8, 16, 32, 64) and not (number.width and any_width):
        yield f"an integer has 8, 16, 32 or 64 bits, not {number.width}"
    if number.literals[1] > 1 and number.width == 32:
        yield f"an integer's signedness is 0 or 1, not {number.literals[1]}"
    if number.is_signed and number.width == 32 and profile.has("Kernel"):
        yield f"a kernel has no signed integer types; write `i32` for `{number}`"


@rule(_CODE, VECTORS)
def vector_type(vector: Instruction, profile: Profile) -> Faults:
    element = vector.element
    is_gathered = element.is_pointer and profile.has("MaskedGatherScatterINTEL")
    if element.name not in (*_NUMBERS, "OpTypeBool", "") and not is_gathered:
        yield f"a vector holds scalars, not `{element}`"
    if vector.count == 0 or (
        vector.name == "OpTypeVector" and vector.count == 1 and not profile.has("LongVectorEXT")
    ):
        yield f"a vector cannot have {vector.count} components"


@rule(_CODE, "TypeMatrix")
def matrix_type(matrix: Instruction, profile: Profile) -> Faults:
    if matrix.element.name != "OpTypeVector" or matrix.scalar.name != "OpTypeFloat":
        yield f"a matrix's column is a vector of floats, not `{matrix.element}`"
    if matrix.count not in (2, 3, 4):
        yield f"a matrix has 2, 3 or 4 columns, not {matrix.count}"


@rule(_CODE, POINTERS)
def pointer_type(pointer: Instruction, profile: Profile) -> Faults:
    storage = pointer.storage
    if profile.vulkan and storage in _NOT_IN_VULKAN:
        yield f"Vulkan has no storage class `{storage}`"
    is_laid_out = storage in _LAID_OUT or {
        "Workgroup": profile.has("WorkgroupMemoryExplicitLayoutKHR"),
        "UniformConstant": profile.has("DescriptorHeapEXT"),
        "Image": profile.has("DescriptorHeapEXT"),
    }.get(storage)
    if profile.vulkan and pointer.name == "OpTypeUntypedPointerKHR" and not is_laid_out:
        yield f"in Vulkan an untyped pointer needs an explicit layout, which `{storage}` lacks here"


@rule(_CODE, ARRAYS)
def array_type(array: Instruction, profile: Profile) -> Faults:
    if array.element.name in ("OpTypeVoid", "OpTypeFunction"):
        yield f"an array cannot hold `{array.element}`"
    if array.count is not None and array.count < 1:
        yield f"an array has at least one element, not {array.count}"
    if profile.vulkan and array.element.name == "OpTypeRuntimeArray":
        yield "in Vulkan a runtime array cannot be the element of an array"
    if profile.shader and array.has("ArrayStride", "ArrayStrideIdEXT") and array.element.is_block:
        yield "an array of blocks cannot have a stride"


@rule(_CODE, "TypeStruct")
def struct_type(struct: Instruction, profile: Profile) -> Faults:
    members = struct.ids
    if len(members) > _MAX_MEMBERS:
        yield f"a struct has at most {_MAX_MEMBERS} members, not {len(members)}"
    built_ins = sum(
        any(each.name == "BuiltIn" for each in found) for found in struct.member_decorations.values()
    )
    if 0 < built_ins < len(members):
        yield "either all members of a struct are built-ins, or none is"
    for index, member in enumerate(members):
        if member.name in ("OpTypeVoid", "OpTypeFunction"):
            yield f"a struct cannot hold `{member}`"
        if member.members_have("BuiltIn"):
            yield "a struct of built-ins cannot lie in another struct"
        if profile.vulkan and member.name == "OpTypeRuntimeArray" and index < len(members) - 1:
            yield f"in Vulkan only the last member may be a runtime array, but member {index} is one"
    if struct.is_block and any(part.is_block for part in struct.stored()[1:]):
        yield "a block cannot hold another block"
    if (
        profile.vulkan
        and not profile.has("DescriptorHeapEXT", "BindlessTextureNV")
        and struct.holds(*_OPAQUE)
    ):
        yield "in Vulkan a struct cannot hold an image, a sampler or another opaque type"


@rule(_CODE, "TypeFunction")
def function_type(signature: Instruction, profile: Profile) -> Faults:
    parameters = signature.ids[1:]
    if len(parameters) > _MAX_ARGUMENTS:
        yield f"a function takes at most {_MAX_ARGUMENTS} arguments, not {len(parameters)}"
    if any(each.name == "OpTypeVoid" for each in parameters):
        yield "an argument cannot be `none`; remove it"


@rule(_CODE, "TypeImage")
def image_type(type_: Instruction, profile: Profile) -> Faults:
    image = image_in(type_)
    texel = image.texel
    if max(image.depth, image.use) > 2 or max(image.is_arrayed, image.is_multisampled) > 1:
        yield "an image's depth and sampler use are at most 2, and its other flags 0 or 1"
    if profile.opencl:
        if texel.name != "OpTypeVoid" or not type_.choice("AccessQualifier").name:
            yield "an OpenCL image needs a void element and an access qualifier, as `OpTypeImage` has"
        if image.use or image.is_multisampled or (image.is_arrayed and image.dim not in ("1D", "2D")):
            yield "an OpenCL image has an open sampler use, one sample, and layers only in 1D or 2D"
    if texel.name not in (*_NUMBERS, "OpTypeVoid", ""):
        yield f"an image holds integers or floats, not `{texel}`"
    if image.dim in ("SubpassData", "TileImageDataEXT") and (image.use, image.format) != (2, "Unknown"):
        yield f"a `{image.dim}` image must be `NoSampler`, with the format `Unknown`"
    if not profile.vulkan or texel is UNKNOWN:
        return
    if texel.width not in ((32, 64) if texel.name == "OpTypeInt" else (32,)):
        yield f"in Vulkan an image holds `f32` or 32-bit or 64-bit integers, not `{texel}`"
    holds = image.format.endswith("i"), image.format.startswith("R64")
    if image.format != "Unknown" and holds != (texel.name == "OpTypeInt", texel.width == 64):
        yield f"the image format `{image.format}` does not hold `{texel}`"
    if image.use == 0:
        yield "in Vulkan an image must be `NeedSampler` or `NoSampler`"
    if image.dim == "Rect" or (image.dim == "SubpassData" and image.is_arrayed):
        yield f"Vulkan has no {'`Arrayed` ' * (image.dim != 'Rect')}`{image.dim}` image"


@rule(_CODE, "TypeSampledImage")
def sampled_image_type(type_: Instruction, profile: Profile) -> Faults:
    if type_.id(0).name != "OpTypeImage":
        yield f"a sampled image holds an image, not `{type_.id(0)}`"
    if image_in(type_).use == 2:
        yield "a `NoSampler` image cannot be sampled"
    if image_in(type_).dim == "Buffer" and profile.version >= (1, 6):
        yield "from v1.6 on a `Buffer` image cannot be sampled"


@rule(_CODE, "TypeTensorARM")
def tensor_type(tensor: Instruction, profile: Profile) -> Faults:
    if tensor.element.name not in (*_NUMBERS, "OpTypeBool", ""):
        yield f"a tensor holds scalars, not `{tensor.element}`"


@rule(_CODE, "TypeCooperativeMatrixKHR")
def cooperative_matrix_type(matrix: Instruction, profile: Profile) -> Faults:
    if matrix.element.name not in (*_NUMBERS, ""):
        yield f"a cooperative matrix holds numbers, not `{matrix.element}`"
    if (scope := scope_of(matrix.id(1))) not in ("Workgroup", "Subgroup", ""):
        yield f"a cooperative matrix has the scope `Subgroup` or `Workgroup`, not `{scope}`"


def types_in(type_: Instruction) -> list[Instruction]:
    """The type, and all that its declaration mentions."""
    return reachable([type_], lambda each: (part for part in each.ids if part.is_type))
