"""Offsets and strides: where a type must have them, where it must not, and the rules for their values."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from spirv_mlir.analysis.block_layout import layout_fault
from spirv_mlir.analysis.instructions import instruction_of
from spirv_mlir.analysis.requirements.demands import FORWARDING, declared_types
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.analysis.requirements.type_needs import stored_types
from spirv_mlir.checks.spirv.data.structs import ARRAYS, BUFFERS, block_of, innermost, is_decorated
from spirv_mlir.checks.spirv.rule import Findings, form_rule
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.instructions import UNKNOWN
from spirv_mlir.ir.layout import SCALAR, STD140, STD430
from spirv_mlir.ir.types import (
    KhronosType,
    MatrixType,
    PointerType,
    StructType,
    Type,
)
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.diagnostics import Diagnostic, Severity
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import shortened

_VARIABLES = ops_that(Effect.DECLARES_VARIABLE)


def _has_pointers(form: Form) -> bool:
    is_regular = bool(form.spec and form.spec.regular)
    return is_regular or form.symbol is not None or any(isinstance(t, PointerType) for t in form.result_types)


def _block(pointer: PointerType, profile: Profile) -> StructType | None:
    if pointer.storage == "Workgroup" and profile.has("WorkgroupMemoryExplicitLayoutKHR"):
        data = pointer.pointee
        return data if isinstance(data, StructType) and is_decorated(data, "Block") else None
    block = block_of(pointer)
    return None if block and is_decorated(block, "BufferBlock") and pointer.storage != "Uniform" else block


@form_rule("layout-missing", when=_has_pointers)
def layout_missing(form: Form, profile: Profile) -> Findings:
    """Finds a buffer whose struct lacks an offset, an array stride, or a matrix's stride and order.

    The host and the shader agree on where data lies only through these. Without a Vulkan `--target-env` it
    is an info, as `spirv-val` then accepts the binary.

    Bad:  `!spirv.ptr<!spirv.struct<(!spirv.array<4 x f32>)>, StorageBuffer>`
    Good: `!spirv.ptr<!spirv.struct<(!spirv.array<4 x f32, stride=4> [0])>, StorageBuffer>`
    """
    for span, storage, data in _laid_out(form, profile):
        for gap in missing_layout(data) if storage != "PhysicalStorageBuffer" else ():
            message = f"`{storage}` data needs an explicit layout, but {gap}"
            yield Diagnostic(span, message, severity=layout_severity(profile))


def layout_severity(profile: Profile) -> Severity | None:
    return None if profile.vulkan else Severity.INFO


@lru_cache(maxsize=1024)
def missing_layout(block: Type) -> tuple[str, ...]:
    """The offsets, strides and orders that a block lacks, each in the words of a message."""
    gaps = []
    for part in stored_types(block):
        name = shortened(str(part))
        if isinstance(part, ARRAYS) and not part.stride:
            gaps.append(f"`{name}` has no `stride=`")
        members = part.written or () if isinstance(part, StructType) else ()
        if any(member.offset is None for member in members):
            gaps.append(f"the members of `{name}` have no offsets, such as `[0]`")
        for index, member in enumerate(members):
            if isinstance(innermost(member.type), MatrixType):
                if member.decoration("MatrixStride") is None:
                    gaps.append(f"the matrix in member {index} has no `MatrixStride=`")
                if member.decoration("RowMajor") is None and member.decoration("ColMajor") is None:
                    gaps.append(f"the matrix in member {index} is neither `RowMajor` nor `ColMajor`")
    return tuple(gaps)


def _through_untyped_pointer(form: Form) -> Iterator[tuple[Span, str, Type]]:
    """An untyped pointer is given its data's type where it is declared, indexed or followed."""
    instruction = instruction_of(form) if form.spec and form.spec.regular else None
    if instruction is None:
        return
    if instruction.name in ("OpLoad", "OpStore"):
        data = instruction.type if instruction.name == "OpLoad" else instruction.id(1).type
    else:
        data = instruction.id(0) if "Untyped" in instruction.name else UNKNOWN
    data = data.descriptor if data.descriptor.is_block else data
    pointer = instruction.id(0).type if instruction.name in ("OpLoad", "OpStore") else instruction.type
    pointer = instruction.id(1).type if "ArrayLength" in instruction.name else pointer
    is_laid_out = pointer.storage in (*BUFFERS, "Workgroup")
    if pointer.name == "OpTypeUntypedPointerKHR" and is_laid_out and isinstance(data.spelling, Type):
        yield form.name_span, pointer.storage, data.spelling


def _laid_out(form: Form, profile: Profile) -> Iterator[tuple[Span, str, Type]]:
    yield from (
        _through_untyped_pointer(form) if profile.vulkan and not profile.has("DescriptorHeapEXT") else ()
    )
    for span, pointer in declared_types(form):
        if not isinstance(pointer, PointerType):
            continue
        if form.name in _VARIABLES and (block := _block(pointer, profile)):
            yield span, pointer.storage, block
        elif pointer.storage == "PhysicalStorageBuffer" and form.name not in FORWARDING:
            yield span, pointer.storage, pointer.pointee


@form_rule("layout-misaligned", when=_has_pointers)
def layout_misaligned(form: Form, profile: Profile) -> Findings:
    """Finds an offset or a stride that breaks Vulkan's layout rules.

    Uniform blocks follow std140 and other buffers std430; from Vulkan 1.1 on a vector need only be aligned to
    its scalar. The optional scalar and standard uniform layouts are not assumed. Without a Vulkan
    `--target-env` only `PhysicalStorageBuffer` data is held to these rules, as an info, and the module's
    attribute `scalar_block_layout` allows it the scalar layout.

    Bad:  `!spirv.struct<(f32 [0], vector<4xf32> [4])>`
    Good: `!spirv.struct<(f32 [0], vector<4xf32> [16])>`
    """
    for span, storage, data in _laid_out(form, profile):
        is_complete = storage == "PhysicalStorageBuffer" or not missing_layout(data)
        is_judged = profile.vulkan or storage == "PhysicalStorageBuffer"
        if is_judged and is_complete and (fault := misalignment(data, storage, profile)):
            yield Diagnostic(span, fault, severity=layout_severity(profile), cause=data)


def misalignment(data: Type, storage: str, profile: Profile) -> str | None:
    if any(
        isinstance(part, KhronosType) and part.name.startswith("OpTypeVector") for part in stored_types(data)
    ):
        return None
    rules = STD140 if storage == "Uniform" and not is_decorated(data, "BufferBlock") else STD430
    relaxed = profile.vulkan and profile.target_env != "vulkan1.0"
    if not (fault := layout_fault(data, rules, relaxed)):
        return None
    if profile.scalar_layout and not profile.vulkan and not layout_fault(data, SCALAR):
        return None
    fault += f", under the {'std140' if rules is STD140 else 'std430'} rules"
    if not relaxed and not layout_fault(data, rules, relaxed=True):
        fault += "; `--target-env vulkan1.1` or newer allows it"
    return fault


@form_rule("layout-forbidden", _VARIABLES)
def layout_forbidden(form: Form, profile: Profile) -> Findings:
    """Finds offsets or strides on data whose layout is the driver's. It needs a Vulkan `--target-env`.

    That is `Workgroup` and `UniformConstant` data, and from v1.5 on `Function` and `Private` data.

    Bad:  `!spirv.ptr<!spirv.array<4 x f32, stride=4>, Workgroup>`
    Good: `!spirv.ptr<!spirv.array<4 x f32>, Workgroup>`
    """
    if not profile.vulkan:
        return
    barred = ["UniformConstant", *(("Function", "Private") if profile.version >= (1, 5) else ())]
    barred.append("Workgroup")
    for span, pointer in declared_types(form):
        if not isinstance(pointer, PointerType) or pointer.storage not in barred:
            continue
        if pointer.storage == "Workgroup" and is_decorated(pointer.pointee, "Block"):
            continue
        if part := next(filter(_has_layout, stored_types(pointer.pointee)), None):
            advice = f"remove the offsets, strides or `Block` from `{shortened(str(part))}`"
            yield Diagnostic(span, f"in Vulkan `{pointer.storage}` data has no explicit layout; {advice}")


def _has_layout(type_: Type) -> bool:
    if isinstance(type_, StructType):
        members = type_.written or ()
        placed = any(
            each.offset is not None or each.decoration("MatrixStride") is not None for each in members
        )
        return placed or is_decorated(type_, "Block", "BufferBlock")
    return isinstance(type_, ARRAYS) and bool(type_.stride)
