"""Decorations: where each may stand, and its name as an attribute (`NoSignedWrap` is `no_signed_wrap`)."""

from __future__ import annotations

import re
from functools import cache

from spirv_mlir.spec import khronos

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")

# What a decoration may stand on, in the words of a message. Not every decoration has an entry.
PLACES = {
    **dict.fromkeys(["Block", "BufferBlock", "GLSLShared", "GLSLPacked", "CPacked"], "a struct type"),
    **dict.fromkeys(["RowMajor", "ColMajor", "MatrixStride"], "a struct member"),
    **dict.fromkeys(["NoSignedWrap", "NoUnsignedWrap"], "integer arithmetic that can overflow"),
    **dict.fromkeys(
        "BuiltIn Invariant Constant Location Index Binding DescriptorSet InputAttachmentIndex".split(),  # noqa: SIM905
        "a variable",
    ),
    **dict.fromkeys(
        """NoPerspective Flat Patch Centroid Sample Restrict Aliased Volatile Coherent NonWritable
        NonReadable XfbBuffer XfbStride Component Stream RestrictPointer AliasedPointer
        PerPrimitiveEXT""".split(),  # noqa: SIM905
        "a variable or a pointer argument",
    ),
    "ArrayStride": "an array type",
    "SpecId": "a scalar specialization constant",
}
# Attributes of an op's row that are decorations all the same.
INHERENT = frozenset({"location", "binding", "descriptor_set", "built_in", "linkage_attributes", "spec_id"})
_INTERFACE = ("Input", "Output")
_RESOURCES = ("StorageBuffer", "Uniform", "UniformConstant", "TileAttachmentQCOM")
_RAY_STORAGE = """RayPayloadKHR IncomingRayPayloadKHR HitAttributeKHR CallableDataKHR IncomingCallableDataKHR
    ShaderRecordBufferKHR HitObjectAttributeNV HitObjectAttributeEXT TileImageEXT"""
# The storage classes that Vulkan allows a variable with the decoration.
VULKAN_STORAGE = {
    **dict.fromkeys(["Flat", "NoPerspective", "Centroid", "Sample", "Invariant"], _INTERFACE),
    **dict.fromkeys(["Binding", "DescriptorSet"], _RESOURCES),
    "Location": (*_INTERFACE, *_RAY_STORAGE.split()),
    "Index": ("Output",),
    "InputAttachmentIndex": ("UniformConstant",),
    "PerVertexKHR": ("Input",),
}
NOT_ON_MEMBERS = frozenset(
    """SpecId Block BufferBlock ArrayStride GLSLShared GLSLPacked CPacked Aliased Constant Uniform UniformId
    SaturatedConversion Index Binding DescriptorSet FuncParamAttr FPRoundingMode FPFastMathMode
    LinkageAttributes NoContraction InputAttachmentIndex Alignment MaxByteOffset AlignmentId MaxByteOffsetId
    NoSignedWrap NoUnsignedWrap NonUniform RestrictPointer AliasedPointer CounterBuffer""".split()  # noqa: SIM905
)


def attribute_name(decoration: str) -> str:
    return _WORD_START.sub("_", decoration).lower()


@cache
def decoration_names() -> dict[str, str]:
    """Maps each attribute name to the decoration's name, aliases included."""
    return {attribute_name(name): name for name in khronos.enumerants("Decoration").names}


def decoration(attribute: str) -> khronos.Fact | None:
    """The decoration that an attribute's name stands for. MLIR takes `Constant` as well as `constant`."""
    name = attribute.capitalize() if attribute.startswith(khronos.NEWER.lower()) else attribute
    return khronos.enumerants("Decoration").get(decoration_names().get(attribute, name))
