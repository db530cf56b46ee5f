"""What declaring a type needs, and what an 8-bit or 16-bit one needs beyond that."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from spirv_mlir.analysis.instructions import declared_type
from spirv_mlir.analysis.requirements.needs import NOTHING, Need, any_of, need_of
from spirv_mlir.ir import types
from spirv_mlir.ir.graphs import reachable
from spirv_mlir.ir.instructions import Instruction
from spirv_mlir.ir.types import F16, IntegerType, Type
from spirv_mlir.spec import khronos
from spirv_mlir.spec.enums import enum

# spirv-val lets these pass without their capabilities.
UNCHECKED_CASES = ("AtomicCounterMemory", "ShaderCallKHR", "PointSize", "ClipDistance", "CullDistance")
STORAGE_8 = {
    "StorageBuffer": "StorageBuffer8BitAccess",
    "PhysicalStorageBuffer": "StorageBuffer8BitAccess",
    "Uniform": "UniformAndStorageBuffer8BitAccess",
    "PushConstant": "StoragePushConstant8",
    "Workgroup": "WorkgroupMemoryExplicitLayout8BitAccessKHR",
}
STORAGE_16 = {
    "StorageBuffer": "StorageBuffer16BitAccess",
    "PhysicalStorageBuffer": "StorageBuffer16BitAccess",
    "Uniform": "UniformAndStorageBuffer16BitAccess",
    "PushConstant": "StoragePushConstant16",
    "Input": "StorageInputOutput16",
    "Output": "StorageInputOutput16",
    "Workgroup": "WorkgroupMemoryExplicitLayout16BitAccessKHR",
}


class SmallType(NamedTuple):
    """A scalar that a storage capability lets a shader load, store and convert, but not compute with."""

    name: str
    arithmetic: str
    storage: dict[str, str]
    declaration: Need


def _small(name: str, arithmetic: tuple[str, ...], storage: dict[str, str], *waivers: str) -> SmallType:
    declaration = Need((*arithmetic, *dict.fromkeys(storage.values())), waivers=waivers)
    return SmallType(name, arithmetic[0], storage, declaration)


_INT8 = _small("8-bit integers", ("Int8",), STORAGE_8)
_INT16 = _small("16-bit integers", ("Int16",), STORAGE_16, "SPV_AMD_gpu_shader_int16")
_FLOAT16 = _small(
    "16-bit floats",
    ("Float16", "Float16Buffer"),
    STORAGE_16,
    "SPV_AMD_gpu_shader_half_float",
    "SPV_AMD_gpu_shader_half_float_fetch",
)


_NUMBER_NEEDS = {
    ("OpTypeInt", 8): _INT8.declaration,
    ("OpTypeInt", 16): _INT16.declaration,
    ("OpTypeInt", 64): any_of("Int64"),
    ("OpTypeFloat", 16): _FLOAT16.declaration,
    ("OpTypeFloat", 64): any_of("Float64"),
}
_TYPE_WORDS = {
    "OpTypeMatrix": "a matrix type",
    "OpTypeRuntimeArray": "a runtime array",
    "OpTypeCooperativeMatrixKHR": "a cooperative matrix",
    "OpTypeTensorARM": "a tensor type",
    "OpTypeNamedBarrier": "a named barrier",
}
_CASE_WORDS = {
    "StorageClass": "the storage class `{}`",
    "Dim": "a `{}` image",
    "ImageFormat": "the image format `{}`",
    "FPEncoding": "a float in the encoding `{}`",
}


def _as_small(type_: Type) -> SmallType | None:
    if isinstance(type_, IntegerType):
        return {8: _INT8, 16: _INT16}.get(type_.width)
    return _FLOAT16 if type_ is F16 else None


def stored_types(type_: Type) -> Iterator[Type]:
    """The distinct types that a value of this type holds, itself included. Pointers are not followed."""
    seen, stack = {type_}, [type_]
    while stack:
        yield (current := stack.pop())
        if not isinstance(current, types.PointerType):
            stack += [child for child in dict.fromkeys(current.children) if child not in seen]
            seen.update(current.children)


@lru_cache(maxsize=4096)
def small_types(type_: Type, behind_pointers: bool = False) -> tuple[SmallType, ...]:
    parts = reachable([type_], _followed) if behind_pointers else stored_types(type_)
    found = {small.name: small for small in map(_as_small, parts) if small}
    return tuple(found.values())


def is_declared_ahead(type_: Type) -> bool:
    """Whether the encoder gives a pointer an `OpTypeForwardPointer`, as glslang does, though it need not.

    spirv-val does not look behind such a pointer for types that would need a capability.
    """
    if not isinstance(type_, types.PointerType) or type_.storage != "PhysicalStorageBuffer":
        return False
    return (
        isinstance(type_.pointee, types.StructType)
        and bool(type_.pointee.name)
        and any(map(_as_small, type_.pointee.walk()))
    )


def _followed(type_: Type) -> tuple[Type, ...]:
    return () if is_declared_ahead(type_) else type_.children


def case_need(kind: str, name: str) -> Need:
    fact = enum(kind).fact(name)
    return need_of(fact) if fact else NOTHING


def member_built_in(member: types.Member) -> str | None:
    """The main name of the built-in that a struct member is, which may be written as a number."""
    for name, value in member.decorations:
        if name == "BuiltIn" and value is not None:
            facts = enum("BuiltIn").facts
            if isinstance(value, int):
                fact = facts.by_value(value)
            else:
                fact = facts.get(value.rpartition("<")[2].strip('">'))
            return fact.name if fact else None
    return None


@lru_cache(maxsize=4096)
def type_needs(type_: Type) -> dict[Need, str]:
    """Each need of a type and of those inside it, with words for what has that need."""
    found: dict[Need, str] = {}
    for part in type_.walk():
        for subject, need in _own_needs(part):
            if need._replace(advisory=False) != NOTHING:
                found.setdefault(need, subject)
    return found


def _own_needs(type_: Type) -> Iterator[tuple[str, Need]]:
    """In a binary, a type's enums and decorations are operands and instructions with needs of their own."""
    declared = declared_type(type_)
    yield from declaration_needs(declared)
    if fact := khronos.instructions().get(declared.name):
        subject = _TYPE_WORDS.get(fact.name, f"the type `!spirv.{fact.name}`")
        yield subject, Need(fact.capabilities) if fact.capabilities else need_of(fact)
    for choice in declared.choices:
        yield _CASE_WORDS.get(choice.kind, "`{}`").format(choice.name), case_need(choice.kind, choice.name)
    if isinstance(type_, types.ArrayType) and type_.stride:
        yield "an array's stride", any_of("Shader")
    elif isinstance(type_, types.StructType):
        yield from _struct_needs(type_)


def declaration_needs(type_: Instruction) -> Iterator[tuple[str, Need]]:
    """What a type needs for its widths and counts."""
    name, count = type_.name, type_.count or 0
    if name in ("OpTypeInt", "OpTypeFloat") and not type_.encoding:
        if need := _NUMBER_NEEDS.get((name, type_.width)):
            yield f"the type `{type_}`", need
    elif name == "OpTypeVector" and count > 4:
        wide = ("Vector16",) if count in (8, 16) else ()
        yield f"a vector of {count} elements", any_of(*wide, "LongVectorEXT")
    elif name == "OpTypeCooperativeMatrixKHR" and type_.encoding:
        wanted = "BFloat16CooperativeMatrixKHR" if type_.width == 16 else "Float8CooperativeMatrixEXT"
        yield f"a cooperative matrix of `{type_.element}`", any_of(wanted)
    elif name == "OpTypeImage":
        if (type_.id(0).name, type_.id(0).width) == ("OpTypeInt", 64):
            yield "an image of 64-bit integers", any_of("Int64ImageEXT")
        if type_.literals[2:] == [1, 2] and type_.choice("Dim").name not in (
            "SubpassData",
            "TileImageDataEXT",
        ):
            yield "a multisampled storage image", any_of("StorageImageMultisample")


def _struct_needs(struct: types.StructType) -> Iterator[tuple[str, Need]]:
    if struct.written is None:
        yield "a struct that points to itself", any_of("Addresses", "PhysicalStorageBufferAddresses")
    members = struct.written or ()
    if any(member.offset is not None for member in members):
        yield "a member's offset", any_of("Shader")
    for decoration in (*struct.decorations, *(each for member in members for each in member.decorations)):
        yield f"the decoration `{decoration.name}`", case_need("Decoration", decoration.name)
    for name in filter(None, map(member_built_in, members)):
        yield f"the built-in `{name}`", case_need("BuiltIn", name)._replace(advisory=name in UNCHECKED_CASES)
