"""Rules that follow a pointer or an image back to where it comes from."""

from __future__ import annotations

from spirv_mlir.analysis.data_flow import derivation_of
from spirv_mlir.analysis.instructions import declared_type, instruction_name
from spirv_mlir.analysis.requirements.demands import Demand
from spirv_mlir.analysis.requirements.needs import UNMET_CODES, Profile, any_of
from spirv_mlir.checks.availability import unmet
from spirv_mlir.checks.registry import check
from spirv_mlir.checks.spirv.data.structs import innermost, is_decorated
from spirv_mlir.checks.spirv.rule import (
    Findings,
    op_rule,
    own_profile,
)
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.types import PointerType, SampledImageType
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.diagnostics import Diagnostic

# Atomics have rules of their own.
_LOADS = ops_that(Effect.LOADS) - ops_that(Effect.ATOMIC)
_STORES = ops_that(Effect.STORES) - ops_that(Effect.ATOMIC)


def _pointer(form: Form, index: int = 0) -> PointerType | None:
    type_ = form.operand_types[index] if index < len(form.operand_types) else None
    return type_ if isinstance(type_, PointerType) else None


def _writes_uniform(form: Form) -> bool:
    return bool((pointer := _pointer(form)) and pointer.storage == "Uniform")


def _global_behind(value: Value, user: Op) -> Op | None:
    """The `addressof` that a pointer comes from through access chains."""
    for chain in derivation_of(value):
        value = chain.operands[0]
        value.watch(user)
    is_variable = value.op and value.op.name == "spirv.mlir.addressof" and isinstance(value.type, PointerType)
    return value.op if is_variable else None


@op_rule("disallowed-access", ["spirv.Store"], when=_writes_uniform)
def store_to_uniform_block(op: Op, profile: Profile) -> Findings:
    address = _global_behind(op.operands[0], op) if profile.vulkan else None
    if address and not is_decorated(innermost(address.results[0].type.children[0], 1), "BufferBlock"):
        yield Diagnostic(
            op.form.uses[0].span, "in Vulkan a `Uniform` block is read-only; use `StorageBuffer`"
        )


def _gives_logical_pointer(form: Form) -> bool:
    return any(declared_type(type_).is_logical_pointer for type_ in form.result_types)


@op_rule("missing-capability", ["spirv.Select"], when=_gives_logical_pointer, also=UNMET_CODES)
def choice_between_buffers(op: Op, profile: Profile) -> Findings:
    addresses = [_global_behind(value, op) for value in op.operands[1:]]
    variables = {str(address.form.attr("variable")) for address in addresses if address}
    if op.module and profile.logical and profile.has("VariablePointersStorageBuffer") and len(variables) > 1:
        demand = Demand(op.form.name_span, "choosing between two buffers", any_of("VariablePointers"))
        yield from unmet([demand], op.module, profile)


@check("logical-pointer", "group", ops=["spirv.Undef"], when=_gives_logical_pointer, invalid_binary=True)
def access_through_undef(unit: Op, ops: list[Op]) -> Findings:
    profile = own_profile(unit.module)
    for op in ops if profile and profile.addressing == "Logical" else ():
        for user in set(op.results[0].uses):
            if user.name in _LOADS | _STORES and user.operands[0] is op.results[0]:
                message = "under `Logical` addressing an undefined pointer cannot be followed; use a variable"
                yield Diagnostic(user.at(user.form.uses[0].span), message)


@op_rule("image-operands", when=lambda form: any(isinstance(t, SampledImageType) for t in form.operand_types))
def image_across_blocks(op: Op, profile: Profile) -> Findings:
    for use, value in zip(op.form.uses, op.operands):
        if value.op and instruction_name(value.op.form) == "OpSampledImage" and value.block is not op.block:
            yield Diagnostic(use.span, "the result of `spirv.SampledImage` can be used only in its own block")
