"""Holds each op to the rules of its instruction."""

from __future__ import annotations

from spirv_mlir.analysis.instructions import Spelled, instruction_at, instruction_name, instruction_of
from spirv_mlir.analysis.requirements.demands import Demand
from spirv_mlir.analysis.requirements.needs import UNMET_CODES, Profile
from spirv_mlir.analysis.requirements.op_needs import constant_needs
from spirv_mlir.checks.availability import unmet
from spirv_mlir.checks.spirv.instructions.rule import instruction_faults
from spirv_mlir.checks.spirv.instructions.signatures import SIGNATURE_CODE
from spirv_mlir.checks.spirv.rule import Findings, form_rule, op_rule
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import IntegerType
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.diagnostics import Diagnostic

# What the rules may find in an op. Types and decorations are judged where they are written.
_CODES = (
    "disallowed-operand", "disallowed-access", "disallowed-scope", "image-operands", "logical-pointer",
    "memory-operands", "memory-semantics", "variable-initializer", "variable-storage",
    "execution-mode-operands",
)  # fmt: skip
_CHAINS = ops_that(Effect.INDEXES_POINTER)


def _needs_definitions(form: Form) -> bool:
    """Whether a rule asks what defines an operand. Other ops share their form's verdict."""
    if form.spec is None:
        return False
    if form.name in _CHAINS:
        return any(isinstance(each, IntegerType) and each.sign == "s" for each in form.operand_types)
    name = instruction_name(form)
    has_initializer = name == "OpVariable" and bool(form.uses or "initializer" in form.entries)
    return form.spec.regular or has_initializer or name.startswith(_ASK_FOR_DEFINITIONS)


_ASK_FOR_DEFINITIONS = ("OpGroupNonUniform", "OpImage", "OpFunctionCall", "OpEmit", "OpEndStream")


def _findings(instruction: Spelled | None, form: Form, profile: Profile) -> Findings:
    if instruction is None or not instruction.is_known:
        return
    for code, message, operand in instruction_faults(instruction, profile):
        span = instruction.spans.get(operand, form.name_span) if operand else form.name_span
        if code == SIGNATURE_CODE and form.spec and not form.spec.regular:
            code = "image-operands" if instruction.name.startswith("OpImage") else "disallowed-operand"
        elif code == "variable-storage":
            span = form.result_type_span() if form.result_types else form.attr_span("type")
        yield Diagnostic(span, message, code=code)


@form_rule(SIGNATURE_CODE, when=lambda form: form.spec and not _needs_definitions(form), also=_CODES)
def instruction_in_form(form: Form, profile: Profile) -> Findings:
    return _findings(instruction_of(form), form, profile)


@op_rule(SIGNATURE_CODE, when=_needs_definitions, also=(*_CODES, *UNMET_CODES))
def instruction_in_op(op: Op, profile: Profile) -> Findings:
    form, instruction = op.form, instruction_at(op)
    yield from _findings(instruction, form, profile)
    if instruction and op.module and form.spec and form.spec.regular:
        needs = constant_needs(instruction, profile)
        yield from unmet((Demand(form.name_span, *each) for each in needs), op.module, profile)
