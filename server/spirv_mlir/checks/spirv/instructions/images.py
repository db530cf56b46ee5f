"""What the image instructions ask of an image, a coordinate and their optional operands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.ir.instructions import VECTORS, Choice, Instruction
from spirv_mlir.spec import khronos
from spirv_mlir.text.wording import counted

_CODE = "image-operands"
_AXES = {"1D": 1, "Buffer": 1, "3D": 3, "Cube": 3}
_MIPMAPPED = ("1D", "2D", "3D", "Cube")
_OFFSETS = ("Offset", "ConstOffset", "ConstOffsets", "Offsets")
_ATOMIC_FORMATS = ("R64i", "R64ui", "R32f", "R32i", "R32ui")


class Image(NamedTuple):
    """An image type's operands. `use` is 1 with a sampler, 2 without, and 0 if that is left open."""

    texel: Instruction
    dim: str
    depth: int
    is_arrayed: int
    is_multisampled: int
    use: int
    format: str

    @property
    def axes(self) -> int:
        return _AXES.get(self.dim, 2)


def image_in(type_: Instruction) -> Image:
    """Of an image or a sampled image."""
    image = type_.id(0) if type_.name == "OpTypeSampledImage" else type_
    depth, is_arrayed, is_multisampled, use = (*image.literals, 0, 0, 0, 0)[:4]
    dim, format_ = image.choice("Dim").name, image.choice("ImageFormat").name
    return Image(image.id(0), dim, depth, is_arrayed, is_multisampled, use, format_)


def _moves_texels(name: str) -> bool:
    verbs = ("Sample", "Fetch", "Gather", "DrefGather", "Read", "Write")
    is_vendors = name.endswith(("NV", "QCOM"))
    return name.replace("Sparse", "").removeprefix("OpImage").startswith(verbs) and not is_vendors


@rule(_CODE, _moves_texels)
def texel_access(access: Instruction, profile: Profile) -> Faults:
    """Finds an image op whose coordinate, texel or optional operands do not suit the image.

    Bad:  `spirv.ImageFetch` of a `Dim2D` image at an `i32` coordinate
    Good: the same at a `vector<2xi32>` coordinate
    """
    image = image_in(access.id(0).type)
    for find in (_image_faults, _coordinate_faults, _texel_faults, _flag_faults, _operand_faults):
        yield from (f"`{access}` {fault}" for fault in find(access, image, profile))


def _is_storage_access(access: Instruction) -> bool:
    return access.name.endswith(("Read", "Write"))


def _image_faults(access: Instruction, image: Image, profile: Profile) -> Iterator[str]:
    name = access.name
    if _is_storage_access(access):
        if image.use == 1:
            yield "needs an image that is used without a sampler"
        if image.dim == "TileImageDataEXT" or (image.dim == "SubpassData" and name != "OpImageRead"):
            yield f"cannot work on a `{image.dim}` image"
    elif name.endswith("Fetch"):
        if image.dim == "Cube" or image.use != 1:
            yield "needs a `NeedSampler` image that is no `Cube`"
    elif image.is_multisampled:
        yield "cannot sample a multisampled image"
    if "Proj" in name and (image.is_arrayed or image.dim not in ("1D", "2D", "3D", "Rect")):
        yield "needs a `Dim1D`, `Dim2D`, `Dim3D` or `Rect` image that is not arrayed"
    if "Gather" in name and image.dim not in ("2D", "Cube", "Rect"):
        yield "needs a `Dim2D`, `Cube` or `Rect` image"
    if profile.vulkan and "Dref" in name and image.dim == "3D":
        yield "cannot compare depths in a `Dim3D` image in Vulkan"
    if profile.vulkan and "Gather" in name and "Dref" not in name and access.id(2).is_computed:
        yield "takes a constant component in Vulkan"


def _coordinate_faults(access: Instruction, image: Image, profile: Profile) -> Iterator[str]:
    coordinate = access.id(1)
    is_layered = image.is_arrayed and not (image.dim == "Cube" and _is_storage_access(access))
    needed = image.axes + bool(is_layered) + ("Proj" in access.name)
    if (coordinate.type.lanes or needed) < needed:
        yield f"needs a coordinate of {needed} components for this image, but has `{coordinate.type}`"
    if image.dim == "SubpassData" and coordinate.name not in ("", "OpConstantNull"):
        is_origin = coordinate.name == "OpConstantComposite" and [each.value for each in coordinate.ids] == [
            0,
            0,
        ]
        if not is_origin:
            yield "reads a `SubpassData` image only at the constant coordinate (0, 0)"


def _texel_faults(access: Instruction, image: Image, profile: Profile) -> Iterator[str]:
    name, texel = access.name, access.id(2).type if access.name == "OpImageWrite" else access.type
    if "Sparse" in name:
        if len(texel.ids) != 2 or texel.id(0).name != "OpTypeInt":
            yield f"gives a struct of an integer code and a texel, not `{texel}`"
        texel = texel.id(1)
        lanes = texel.lanes if name.endswith("Read") else 1 if "SampleDref" in name else 4
        if texel.lanes != lanes or not texel.width or (texel.name not in VECTORS and texel.element.is_type):
            yield f"gives a texel of {counted(lanes or 1, 'number')}, not `{texel}`"
    is_open = image.texel.name == "OpTypeVoid" and "Dref" not in name
    if not is_open and not texel.scalar.is_same(image.texel):
        yield f"moves texels of `{image.texel}`, not `{texel}`"
    if name.endswith("Read") and (profile.vulkan or profile.opencl):
        lanes = 1 if profile.opencl and image.depth else 4
        if texel.lanes != lanes:
            yield f"gives {counted(lanes, 'component')} in {profile.target_env}, not `{texel}`"
    flags = access.choice("ImageOperands")
    for flag in ("SignExtend", "ZeroExtend") if name != "OpImageWrite" and "Sparse" not in name else ():
        if flag in flags and (texel.scalar.name != "OpTypeInt" or (texel.is_signed and flag == "ZeroExtend")):
            yield f"cannot take `{flag}` for texels of `{texel}`"
    if profile.vulkan and image.format != "Unknown" and image.texel.name == "OpTypeInt":
        is_signed = "SignExtend" in flags or ("ZeroExtend" not in flags and image.texel.is_signed)
        if is_signed == image.format.endswith("ui"):
            yield f"treats the format `{image.format}` as {'signed' if is_signed else 'unsigned'}"


def _flag_faults(access: Instruction, image: Image, profile: Profile) -> Iterator[str]:
    name, flags = access.name, access.choice("ImageOperands")
    is_implicit, is_explicit, gathers = (
        name.endswith("ImplicitLod"),
        name.endswith("ExplicitLod"),
        "Gather" in name,
    )
    has_levels = gathers and "Dref" not in name and profile.has("ImageGatherBiasLodAMD")
    allowed = {
        "Bias": is_implicit or has_levels,
        "Lod": is_explicit
        or has_levels
        or name.endswith("Fetch")
        or (_is_storage_access(access) and profile.has("ImageReadWriteLodAMD")),
        "Grad": is_explicit and "Lod" not in flags,
        "MinLod": is_implicit or "Grad" in flags,
        "Offset": gathers or not profile.vulkan,
        "ConstOffset": not profile.opencl,
        "ConstOffsets": gathers,
        "MakeTexelAvailable": name == "OpImageWrite" and "NonPrivateTexel" in flags,
        "MakeTexelVisible": name.endswith("Read") and "NonPrivateTexel" in flags,
    }
    if bool(image.is_multisampled) != ("Sample" in flags):
        yield "takes the operand `Sample` exactly when the image is multisampled"
    if sum(flag in flags for flag in _OFFSETS) > 1:
        yield "takes only one kind of offset"
    for flag in flags.names:
        if not allowed.get(flag, True) or (profile.opencl and name == "OpImageWrite"):
            yield f"cannot take `{flag}` here"
        if flag in ("Bias", "Lod", "MinLod") and (image.dim not in _MIPMAPPED or image.is_multisampled):
            yield f"cannot take `{flag}` for an image that has no levels"
        if flag in _OFFSETS[:3] and image.dim == "Cube":
            yield f"cannot take `{flag}` for a `Cube` image"


def _operand_count(flags: Choice) -> int:
    facts = map(khronos.enumerants("ImageOperands").get, flags.names)
    return sum(len(fact.operands) for fact in facts if fact)


def _operand_faults(access: Instruction, image: Image, profile: Profile) -> Iterator[str]:
    flags = access.choice("ImageOperands")
    wanted, given = _operand_count(flags), sum(map(len, flags.ids.values()))
    if wanted != given:
        yield f"needs {counted(wanted, 'value')} for its image operands, but has {given}"
    level = "OpTypeFloat" if access.name.endswith(("Lod", "Gather")) else "OpTypeInt"
    types = {
        "Bias": ("OpTypeFloat", 1),
        "Lod": (level, 1),
        "MinLod": ("OpTypeFloat", 1),
        "Grad": ("OpTypeFloat", image.axes),
        "Offset": ("OpTypeInt", image.axes),
        "ConstOffset": ("OpTypeInt", image.axes),
        "ConstOffsets": ("OpTypeInt", 2),
        "Sample": ("OpTypeInt", 1),
    }
    for flag, operand in ((name, each) for name in types for each in flags.ids.get(name, ())):
        type_, (scalar, lanes) = operand.type, types[flag]
        if flag == "ConstOffsets":
            if type_.name != "OpTypeArray" or type_.count != 4:
                yield f"takes an array of 4 offsets for `{flag}`, not `{type_}`"
            type_ = type_.element
        number = type_.element if type_.name in VECTORS else type_
        if (number.name, type_.lanes, type_.width) != (scalar, lanes, 32):
            noun = "32-bit float" if scalar == "OpTypeFloat" else "32-bit integer"
            yield f"takes {counted(lanes, noun)} for `{flag}`, not `{type_}`"
        if flag.startswith("Const") and operand.is_computed:
            yield f"takes a constant for `{flag}`"


@rule(_CODE, "SampledImage Image")
def combined_image(instruction: Instruction, profile: Profile) -> Faults:
    given, made = instruction.id(0).type, instruction.type
    if instruction.name == "OpImage":
        if not made.is_same(given.id(0)):
            yield f"`{given}` does not hold `{made}`"
    elif image_in(given)._replace(depth=0) != image_in(made)._replace(depth=0) or (
        given.choice("AccessQualifier").name != made.id(0).choice("AccessQualifier").name
    ):
        yield f"`{instruction}` cannot make `{made}` of `{given}`"


@rule(_CODE, "ImageTexelPointer")
def texel_pointer(instruction: Instruction, profile: Profile) -> Faults:
    image, result = image_in(instruction.id(0).type.pointee), instruction.type
    has_vectors = profile.has("AtomicFloat16VectorNV")
    if result.storage != "Image" or not (result.pointee.is_same(image.texel) or has_vectors):
        yield f"`{instruction}` gives an `Image` pointer to `{image.texel}`, not `{result}`"
    if image.dim in ("SubpassData", "TileImageDataEXT"):
        yield f"`{instruction}` cannot point into a `{image.dim}` image"
    needed = image.axes + bool(image.is_arrayed and image.dim != "Cube")
    if instruction.id(1).type.lanes != needed:
        yield f"`{instruction}` needs a coordinate of {counted(needed, 'component')} for this image"
    if not image.is_multisampled and instruction.id(2).name and instruction.id(2).value != 0:
        yield f"`{instruction}` takes the constant sample 0 for an image that is not multisampled"
    if profile.vulkan and image.format not in _ATOMIC_FORMATS and not has_vectors:
        yield f"in Vulkan `{instruction}` cannot point into an image of the format `{image.format}`"


@rule(_CODE, "ImageQuerySizeLod ImageQuerySize ImageQueryLevels ImageQuerySamples ImageQueryLod")
def image_query(query: Instruction, profile: Profile) -> Faults:
    image, asked = image_in(query.id(0).type), query.name.removeprefix("OpImageQuery")
    has_levels = image.dim in _MIPMAPPED
    suits = {
        "SizeLod": has_levels and not image.is_multisampled,
        "Size": image.dim in ("Buffer", "Rect") or (has_levels and (image.is_multisampled or image.use != 1)),
        "Samples": image.dim == "2D" and image.is_multisampled,
    }
    if not suits.get(asked, has_levels):
        yield f"`{query}` cannot be asked of `{query.id(0).type}`"
    if profile.vulkan and asked in ("SizeLod", "Levels") and image.use != 1:
        yield f"in Vulkan `{query}` needs a `NeedSampler` image"
    extents = (2 if image.dim == "Cube" else image.axes) + bool(image.is_arrayed)
    if asked.startswith("Size") and query.type.lanes != extents:
        yield f"`{query}` gives {counted(extents, 'integer')} for this image, not `{query.type}`"
    if asked == "Lod" and (query.id(1).type.lanes or 0) < image.axes:
        yield f"`{query}` needs a coordinate of {image.axes} components for this image"


@rule(_CODE, "Phi")
def handle_across_blocks(phi: Instruction, profile: Profile) -> Faults:
    is_handle = phi.type.name in ("OpTypeImage", "OpTypeSampler", "OpTypeSampledImage")
    if is_handle and not profile.has("BindlessTextureNV"):
        yield "an image or a sampler cannot be a block's argument; load it there", phi.type
