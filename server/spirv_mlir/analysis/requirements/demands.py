"""Everything that one op asks of the `requires` clause, as spirv-val judges it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from spirv_mlir.analysis.instructions import instruction_name, instruction_of
from spirv_mlir.analysis.requirements.decorated import decorations_of
from spirv_mlir.analysis.requirements.needs import NOTHING, Need, Profile, any_of, need_of
from spirv_mlir.analysis.requirements.op_needs import (
    case_needs,
    instruction_need,
    own_needs,
    rules_for,
    spec_operation_needs,
)
from spirv_mlir.analysis.requirements.type_needs import small_types, type_needs
from spirv_mlir.ir.attributes import DialectAttr, EnumAttr, StringAttr, TypeAttr, type_of
from spirv_mlir.ir.forms import Form, function_type
from spirv_mlir.ir.loose_attributes import items
from spirv_mlir.ir.types import (
    ArrayType,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    StructType,
    Type,
    VectorType,
)
from spirv_mlir.spec import khronos
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.ops import OpSpec, spirv_ops
from spirv_mlir.text.statement import Span

# Their results have a type that is reported where it first appears.
FORWARDING = spirv_ops("mlir.addressof mlir.referenceof") | ops_that(Effect.IS_CONSTRUCT | Effect.CALLS)
_CONVERSIONS = ops_that(Effect.CONVERTS_WIDTH)
_TRANSFERS = spirv_ops("Load Store")
# They become no instruction, so nothing is computed.
_TRANSPARENT = spirv_ops("module mlir.merge mlir.yield mlir.referenceof") | ops_that(Effect.IS_CONSTRUCT)
_ROUNDING_IN_VULKAN = any_of(
    "StorageBuffer16BitAccess",
    "UniformAndStorageBuffer16BitAccess",
    "StoragePushConstant16",
    "StorageInputOutput16",
)


class Demand(NamedTuple):
    """A need, with the place in the op that has it and words for what stands there."""

    span: Span
    subject: str
    need: Need


def is_complete(form: Form) -> bool:
    """Whether an op has the operands and results that `demands` reads. In generic syntax it may not."""
    if form.spec and form.spec.regular:
        return True
    return form.spec is not None and all(
        len(types) >= sum(not field.arity for field in fields)
        for types, fields in (
            (form.operand_types, form.spec.operands),
            (form.result_types, form.spec.results),
        )
    )


def demands(form: Form, profile: Profile) -> Iterator[Demand]:
    if form.spec is None:
        return
    if (need := _instruction_need(form.spec)) is not NOTHING:
        yield Demand(form.name_span, f"`{form.name}`", need)
    has_own_needs = form.successors or rules_for(instruction_name(form))
    if has_own_needs and (instruction := instruction_of(form)):
        yield from (Demand(form.name_span, *each) for each in own_needs(instruction, profile))
    if form.wrapped:
        needs = spec_operation_needs(instruction_name(form.wrapped), profile)
        yield from (Demand(form.name_span, *each) for each in needs)
    if form.entries or form.wrapped:
        yield from _attribute_demands(form, profile)
    declared = declared_types(form)
    if form.name not in FORWARDING or not profile.addressing:
        # In a module, an operand's type has been reported where the operand comes from.
        inherited = form.operand_types if profile.addressing else ()
        for span, type_ in declared:
            for need, subject in type_needs(type_).items():
                if not any(need in type_needs(operand) for operand in inherited):
                    yield Demand(span, subject, need)
    if profile.shader and form.name not in _TRANSPARENT and not form.spec.regular:
        yield from _small_type_demands(form, declared, profile)


def declared_types(form: Form) -> list[tuple[Span, Type]]:
    """The types that an op brings into the binary, each with its place."""
    found = [(form.result_type_span(index), type_) for index, type_ in enumerate(form.result_types)]
    if form.name == "spirv.module":
        unused = items(form.attr("unused_types"))
        return [(each.span, each.value) for each in unused if isinstance(each, TypeAttr)]
    if form.symbol is None and "cooperative_matrix_type" not in form.entries:
        return found
    for name, entry in form.entries.items():
        if name == "default_value" and (scalar := type_of(entry.value)):
            found.append((entry.value_span, scalar))
        elif name in ("type", "cooperative_matrix_type") and isinstance(entry.value, TypeAttr):
            found.append((entry.value_span, entry.value.value))
    if signature := function_type(form):
        spans = [argument.span for argument in form.arguments]
        for index, type_ in enumerate(signature.inputs):
            found.append((spans[index] if index < len(spans) else form.symbol_span, type_))
        found += [(form.symbol_span, type_) for type_ in signature.results]
    return found


def variable_type(form: Form) -> PointerType | None:
    """The pointer that a global or local variable is."""
    attribute = form.get("type", TypeAttr) if form.name == "spirv.GlobalVariable" else None
    local = form.result_types[0] if form.name == "spirv.Variable" and form.result_types else None
    type_ = attribute.value if attribute else local
    return type_ if isinstance(type_, PointerType) else None


@cache
def _instruction_need(spec: OpSpec) -> Need:
    fact = spec.instruction if spec.instruction_set == khronos.CORE or spec.regular else None
    return instruction_need(fact) if fact else NOTHING


def _case_demands(
    span: Span, kind: str, name: str, profile: Profile, is_memory_scope: bool = False
) -> Iterator[Demand]:
    if fact := enum(kind).fact(name):
        for subject, need in case_needs(enum(kind).khronos_kind, fact, profile, is_memory_scope):
            yield Demand(span, subject.replace(f"`{fact.name}`", f"`{name}`"), need)


def _attribute_demands(form: Form, profile: Profile) -> Iterator[Demand]:
    assert form.spec is not None
    for name, entry in form.entries.items():
        value = entry.value
        if isinstance(value, EnumAttr) and name in form.spec.attributes and name != "storage_class":
            for case in value.names:
                yield from _case_demands(entry.value_span, value.kind, case, profile, name == "memory_scope")
    for decorated in decorations_of(form):
        fact, value, span = decorated.fact, decorated.value, decorated.entry.value_span
        yield Demand(decorated.span, decorated.label, need_of(fact))
        if fact.name == "BuiltIn" and isinstance(value, StringAttr):
            yield from _case_demands(span, "BuiltIn", value.value, profile)
        elif isinstance(value, DialectAttr) and isinstance(linkage := value.get("linkage_type"), EnumAttr):
            yield from _case_demands(span, "LinkageType", linkage.name, profile)
        elif isinstance(value, EnumAttr):
            for case in value.names:
                yield from _case_demands(span, value.kind, case, profile)
        if fact.name == "FPRoundingMode" and profile.vulkan:
            yield Demand(decorated.span, f"{decorated.label} in Vulkan", _ROUNDING_IN_VULKAN)
        elif fact.name == "NonWritable" and (pointer := variable_type(form)):  # noqa: SIM102
            if pointer.storage in ("Function", "Private"):
                subject = f"{decorated.label} on a `{pointer.storage}` variable"
                yield Demand(decorated.span, subject, Need(version=(1, 4)))


def _small_type_demands(form: Form, declared: list[tuple[Span, Type]], profile: Profile) -> Iterator[Demand]:
    if pointer := variable_type(form):
        yield from _storage_demands(declared[0][0], pointer)
        return
    if form.name == "spirv.func":
        return
    used = [*form.operand_types, *(type_ for _, type_ in declared)]
    if form.name == "spirv.CopyMemory":
        used = [type_.pointee for type_ in used if isinstance(type_, PointerType)]
    for type_ in used:
        # spirv-val follows the pointers that a composite holds.
        for small in small_types(
            type_, form.name == "spirv.CopyMemory" or not isinstance(type_, PointerType)
        ):
            whole = not type_.children or isinstance(type_, (VectorType, MatrixType))
            if form.name in _CONVERSIONS or (whole and form.name in _TRANSFERS):
                continue
            # Until the type can be declared at all, one report where it appears is enough.
            if not profile.lack(small.declaration):
                yield Demand(form.name_span, f"`{form.name}` on {small.name}", any_of(small.arithmetic))


def _storage_demands(span: Span, pointer: PointerType) -> Iterator[Demand]:
    while isinstance(pointer.pointee, PointerType):
        pointer = pointer.pointee
    data, storage = pointer.pointee, pointer.storage
    block = data.element if isinstance(data, (ArrayType, RuntimeArrayType)) else data
    buffer_block = isinstance(block, StructType) and any(d.name == "BufferBlock" for d in block.decorations)
    for small in small_types(data, behind_pointers=True):
        subject = f"a `{storage}` variable with {small.name}"
        access = small.storage.get("StorageBuffer" if buffer_block and storage == "Uniform" else storage)
        if access is None or storage == "Workgroup":
            yield Demand(span, subject, any_of(small.arithmetic, *filter(None, [access])))
        else:
            yield Demand(span, subject, any_of(access, small.arithmetic))
            yield Demand(span, subject, Need((access,), advisory=True))
