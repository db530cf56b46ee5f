"""Questions about types that several rules ask."""

from __future__ import annotations

from spirv_mlir.ir.types import (
    ArmTensorType,
    ArrayType,
    HandleType,
    ImageType,
    PointerType,
    RuntimeArrayType,
    SampledImageType,
    StructType,
    Type,
)

ARRAYS = (ArrayType, RuntimeArrayType)
HANDLES = (ImageType, SampledImageType, HandleType, ArmTensorType)
# A struct that a variable in one of these holds is a block, decorated so or not.
BUFFERS = ("Uniform", "StorageBuffer", "PushConstant", "PhysicalStorageBuffer")


def innermost(type_: Type, levels: int = -1) -> Type:
    """What is inside arrays, looking through at most `levels` of them."""
    while levels and isinstance(type_, ARRAYS):
        type_, levels = type_.element, levels - 1
    return type_


def is_decorated(type_: Type, *decorations: str) -> bool:
    return isinstance(type_, StructType) and any(each.name in decorations for each in type_.decorations)


def block_of(pointer: PointerType) -> StructType | None:
    """The struct that a buffer variable holds; one in an array of descriptors only if it is marked."""
    data = innermost(pointer.pointee, 1)
    is_block = data is pointer.pointee or is_decorated(data, "Block", "BufferBlock")
    return data if isinstance(data, StructType) and is_block and pointer.storage in BUFFERS else None
