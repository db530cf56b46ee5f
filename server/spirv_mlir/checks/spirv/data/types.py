"""Holds the types that ops write to SPIR-V's rules, and finds those that no instruction could declare."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from spirv_mlir.analysis.instructions import declared_type
from spirv_mlir.analysis.requirements.demands import FORWARDING, declared_types
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.analysis.requirements.type_needs import member_built_in
from spirv_mlir.checks.spirv.instructions.decorations import member_faults, objection_to
from spirv_mlir.checks.spirv.instructions.rule import instruction_faults
from spirv_mlir.checks.spirv.instructions.types import types_in
from spirv_mlir.checks.spirv.rule import Findings, form_rule, op_rule
from spirv_mlir.ir import types
from spirv_mlir.ir.attributes import type_of
from spirv_mlir.ir.forms import Form, function_type
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import FloatType, IntegerType, StructType, Type
from spirv_mlir.spec.enums import enum
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.wording import shortened


def _declares_a_suspect(form: Form) -> bool:
    """Spares the many ops whose types are plain scalars and vectors, or come from their operands."""
    if form.name in FORWARDING or form.name == "spirv.module":
        return False
    return (
        form.symbol is not None
        or "cooperative_matrix_type" in form.entries
        or any(_is_suspect(type_) for type_ in form.result_types)
    )


@lru_cache(maxsize=4096)
def _is_suspect(type_: Type) -> bool:
    scalar = type_.element if isinstance(type_, types.VectorType) else type_
    return (
        bool(scalar.children)
        or getattr(scalar, "sign", "") == "s"
        or not (_is_spirv(type_) and _is_spirv(scalar))
    )


@form_rule("disallowed-type", when=_declares_a_suspect)
def disallowed_type(form: Form, profile: Profile) -> Findings:
    if (signature := function_type(form)) and declared_type(signature).is_type:
        yield from (
            Diagnostic(form.symbol_span, fault.message)
            for fault in instruction_faults(declared_type(signature), profile)
        )
    for span, type_ in declared_types(form):
        for fault in _faults(type_, profile):
            if not any(fault in _faults(operand, profile) for operand in form.operand_types):
                yield Diagnostic(span, fault)


@op_rule("disallowed-type", ["spirv.module"], when=lambda form: "unused_types" in form.entries)
def unused_type(module: Op, profile: Profile) -> Findings:
    return disallowed_type(module.form, profile)


@lru_cache(maxsize=4096)
def _faults(type_: Type, profile: Profile) -> tuple[str, ...]:
    found = [fault for part in type_.walk() for fault in _spelling_faults(part, profile)]
    for part in () if found else types_in(declared_type(type_)):
        found += (fault.message for fault in instruction_faults(part, profile))
        found += member_faults(part, profile)
        objections = ((each.name, objection_to(each, part, profile)) for each in part.decorations)
        found += (f"`{name}` {objection}" for name, objection in objections if objection)
    return tuple(dict.fromkeys(found))


def _spelling_faults(type_: Type, profile: Profile) -> Iterator[str]:
    if not _is_spirv(type_):
        yield f"SPIR-V has no type like `{shortened(str(type_))}`"
    elif isinstance(type_, StructType):
        yield from _decoration_faults(type_)
    elif isinstance(type_, types.PointerType) and isinstance(struct := type_.pointee, StructType):
        is_ahead = struct.written is None
        if profile.vulkan and is_ahead and type_.storage != "PhysicalStorageBuffer":
            yield "in Vulkan a struct can point to itself only through `PhysicalStorageBuffer`"


def _is_spirv(type_: Type) -> bool:
    if isinstance(type_, types.VectorType):
        return len(type_.shape) == 1 and type_.count > 1 and not type_.scalable
    if isinstance(type_, (IntegerType, FloatType)):
        return type_.width in (1, 8, 16, 32, 64)
    foreign = (types.OpaqueType, types.TensorType, types.MemRefType, types.ComplexType, types.TupleType)
    return type_ is types.NONE or not isinstance(type_, foreign)


def _decoration_faults(struct: StructType) -> Iterator[str]:
    members = struct.written or ()
    for decoration in (*struct.decorations, *(each for member in members for each in member.decorations)):
        fact = enum("Decoration").fact(decoration.name)
        kinds = [operand.kind for operand in fact.operands] if fact else []
        if len(kinds) > 1 or any(kind.startswith("Id") for kind in kinds):
            yield f"`{decoration.name}` takes operands that a type cannot hold"
        elif bool(kinds) != (decoration.value is not None):
            yield f"`{decoration.name}` takes {'a' if kinds else 'no'} value"
        elif (
            kinds
            and kinds[0].startswith("Literal")
            and (kinds[0] == "LiteralInteger") != isinstance(decoration.value, int)
        ):
            yield f"`{decoration.name}` takes {'an integer' if kinds[0] == 'LiteralInteger' else 'a string'}"
    for member in members:
        if (number := member.decoration("BuiltIn")) is not None and not member_built_in(member):
            yield f"there is no built-in {number}"


@form_rule("disallowed-operand", ["spirv.EXT.ConstantCompositeReplicate"])
def mixed_constituents(form: Form, profile: Profile) -> Findings:
    value = form.attr("value")
    scalars = [types.scalar_of(type_) for part in (value.walk() if value else ()) if (type_ := type_of(part))]
    if odd := [scalar for scalar in scalars if scalar is not scalars[0]]:
        yield Diagnostic(form.attr_span("value"), f"the list mixes `{scalars[0]}` and `{odd[0]}`")
