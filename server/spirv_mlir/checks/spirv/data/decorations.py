"""Decorations that do not exist, stand on the wrong thing, or have the wrong value."""

from __future__ import annotations

from spirv_mlir.analysis.instructions import declared_type, instruction_at, instruction_name, result_type
from spirv_mlir.analysis.requirements.decorated import (
    Decorated,
    decorations_of,
    extra_entries,
    has_id,
    name_span,
)
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.registry import check
from spirv_mlir.checks.spirv.instructions.decorations import fits_location, objection_to
from spirv_mlir.checks.spirv.rule import Findings, form_rule, op_rule, own_profile
from spirv_mlir.ir.attributes import (
    ArrayAttr,
    Attr,
    DialectAttr,
    EnumAttr,
    FloatAttr,
    IntegerAttr,
    KeywordAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    UnitAttr,
    type_of,
)
from spirv_mlir.ir.forms import Form, function_type
from spirv_mlir.ir.instructions import Choice, Instruction
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import (
    F16,
    I64,
    UNKNOWN,
    PointerType,
    scalar_of,
)
from spirv_mlir.spec import khronos
from spirv_mlir.spec.decorations import decoration, decoration_names
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.ops import spirv_ops
from spirv_mlir.spec.regular import DECORATE
from spirv_mlir.text.diagnostics import Diagnostic, Severity, change_to
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.wording import listed, nearest

# MLIR serializes these even with an attribute that it does not know.
_IGNORE_UNKNOWN_ATTRIBUTES = spirv_ops(
    """func ARM.Graph Constant Undef SpecConstant SpecConstantComposite SpecConstantOperation
    ARM.GraphConstant EXT.ConstantCompositeReplicate EXT.SpecConstantCompositeReplicate"""
)


def _has_decorations(form: Form) -> bool:
    return bool(form.entries or form.wrapped) and form.spec is not None and bool(decorations_of(form))


@check(
    "decoration-unknown",
    "environment",
    when=lambda form: (form.entries or form.wrapped) and any(extra_entries(form)),
    invalid_binary=True,
    also=["decoration-misplaced"],
)
def decoration_unknown(form: Form, around: Op | None, settings: Settings) -> Findings:
    """Finds an attribute that is neither the op's own, nor a decoration, nor another dialect's.

    MLIR's verifier lets it pass, and serializing then fails. Another dialect's attribute has a dotted name.

    Bad:  `spirv.IAdd %a, %b {no_sign_wrap} : i32`
    Good: `spirv.IAdd %a, %b {no_signed_wrap} : i32`
    """
    if around is None or around.name != "spirv.module" or form.spec is None:
        return
    for entry in extra_entries(form):
        # Elsewhere the encoder leaves the attribute out, and the binary is valid.
        refused = (
            has_id(form) and form.name not in _IGNORE_UNKNOWN_ATTRIBUTES
        ) or entry.name not in form.entries
        span = name_span(entry, form)
        if decoration(entry.name) is not None:
            if not has_id(form):
                message = (
                    f"`{form.name}` becomes nothing that `{entry.name}` could decorate, so it is left out"
                )
                yield Diagnostic(span, message, code="decoration-misplaced", severity=Severity.INFO)
        elif (close := nearest(entry.name, [*decoration_names(), *form.spec.attributes])) or refused:
            advice = (
                f"did you mean `{close}`?" if close else "remove it, or prefix it with its dialect's name"
            )
            yield Diagnostic(
                span,
                f"`{entry.name}` is not a decoration, so it has no binary form; {advice}",
                fixes=[change_to(span, close)] if close else [],
                severity=None if refused else Severity.INFO,
            )


def _target(form: Form, argument: int | None) -> Instruction:
    """The op or the argument, with its decorations."""
    signature = function_type(form)
    if argument is None:
        target = Instruction(instruction_name(form.wrapped or form), result_type(form), form.name)
    else:
        type_ = signature.inputs[argument] if signature and argument < len(signature.inputs) else UNKNOWN
        target = Instruction("OpFunctionParameter", declared_type(type_))
    target.decorations = [_as_operand(each) for each in decorations_of(form) if each.argument == argument]
    return target


def _as_operand(decorated: Decorated) -> Choice:
    choice = Choice("Decoration", [decorated.fact.name])
    if choice.name == "BuiltIn" and isinstance(decorated.value, StringAttr):
        choice.literals["BuiltIn"] = [enum("BuiltIn").value_of(decorated.value.value) or 0]
    return choice


@form_rule("decoration-misplaced", when=_has_decorations)
def decoration_misplaced(form: Form, profile: Profile) -> Findings:
    """Finds a decoration on something that it cannot apply to, or beside one that it contradicts.

    Bad:  `spirv.FAdd %a, %b {no_signed_wrap} : f32`
    Good: `spirv.IAdd %a, %b {no_signed_wrap} : i32`
    """
    for decorated in () if form.name == DECORATE else decorations_of(form):
        target = _target(form, decorated.argument)
        if objection := objection_to(_as_operand(decorated), target, profile):
            yield Diagnostic(decorated.span, f"{decorated.label} {objection}")


@op_rule("decoration-misplaced", [DECORATE])
def detached_decoration(op: Op, profile: Profile) -> Findings:
    """A group's decorations may stand on anything, and a parameter's are judged only in a binary."""
    is_judged = op.form.entries.keys().isdisjoint(("by_group", "parameter"))
    instruction = instruction_at(op) if is_judged else None
    target = instruction.id(0) if instruction else None
    for decorated in decorations_of(op.form) if target and target.name else ():
        if target and (objection := objection_to(_as_operand(decorated), target, profile)):
            yield Diagnostic(decorated.span, f"{decorated.label} {objection}")


def _wanted_value(fact: khronos.Fact, value: Attr) -> str | None:
    """What a decoration takes, if `value` is not that."""
    kinds = [operand.kind for operand in fact.operands]
    if not kinds:
        return None if isinstance(value, UnitAttr) else "no value"
    if fact.name == "LinkageAttributes":
        return None if isinstance(value, DialectAttr) else "a `#spirv.linkage_attributes<…>`"
    if fact.name.startswith("CacheControl"):
        name = f"spirv.cache_control_{'load' if 'Load' in fact.name else 'store'}_intel"
        items = value.items if isinstance(value, ArrayAttr) else ()
        fits = items and all(isinstance(item, DialectAttr) and item.name == name for item in items)
        return None if fits else f"a list of one or more `#{name}<…>`"
    values = () if isinstance(value, UnitAttr) else value.items if isinstance(value, ArrayAttr) else (value,)
    if fact.operands[-1].quantifier == "*":
        kinds += kinds[-1:] * (len(values) - len(kinds))
    if len(values) == len(kinds) and all(map(_is_operand, kinds, values)):
        return None
    return listed(map(_operand_words, kinds), "and")


def _is_operand(kind: str, value: Attr) -> bool:
    if kind.startswith("Id"):
        return isinstance(value, (SymbolRefAttr, TypeAttr, StringAttr)) or type_of(value) not in (None, I64)
    if kind in ("LiteralString", "LiteralFloat"):
        return isinstance(value, StringAttr if kind == "LiteralString" else FloatAttr)
    if isinstance(value, IntegerAttr):
        if kind == "LiteralInteger":
            return -(2**31) <= value.value < 2**32
        return 0 <= value.value < 2**32 and enum(kind).names_of(value.value) is not None
    if kind != "LiteralInteger" and isinstance(value, (StringAttr, KeywordAttr)):
        # A misspelt built-in has its own rule.
        return kind == "BuiltIn" or enum(kind).value_of(value.value) is not None
    return isinstance(value, EnumAttr) and enum(value.kind).khronos_kind == kind


def _operand_words(kind: str) -> str:
    literals = {"LiteralInteger": "a 32-bit integer", "LiteralString": "a string", "LiteralFloat": "a float"}
    if kind.startswith("Id"):
        return "a symbol, or a constant such as `4 : i32`"
    if kind in literals:
        return literals[kind]
    return f"a `#spirv.{enum(kind).mnemonic}<…>`" if enum(kind).mnemonic else f"the name of a `{kind}`"


@form_rule("decoration-value", when=_has_decorations)
def decoration_value(form: Form, profile: Profile) -> Findings:
    """Finds a decoration with a value of the wrong kind, or out of range.

    Bad:  `spirv.FAdd %a, %b {fp_fast_math_mode} : f32`
    Good: `spirv.FAdd %a, %b {fp_fast_math_mode = #spirv.fastmath_mode<NotNaN|NotInf>} : f32`
    """
    for decorated in decorations_of(form):
        fact, value, label = decorated.fact, decorated.value, decorated.label
        span = decorated.span if isinstance(value, UnitAttr) else decorated.entry.value_span
        if wanted := _wanted_value(fact, value):
            yield Diagnostic(span, f"{label} takes {wanted}")
        elif fact.name.startswith("CacheControl") and len(value.children) > 1:
            yield Diagnostic(
                span, f"spirv-val takes only one {label} on a value, and this has {len(value.children)}"
            )
        elif isinstance(value, EnumAttr):
            if fact.name == "FPRoundingMode" and profile.vulkan and value.name not in ("RTE", "RTZ"):
                yield Diagnostic(span, f"Vulkan rounds only by `RTE` or `RTZ`, not by `{value.name}`")
            elif fact.name == "FPFastMathMode" and value.value & 0x40000 and ~value.value & 0x30000:
                yield Diagnostic(span, "`AllowTransform` needs `AllowContract` and `AllowReassoc` too")
        elif fact.name == "Component" and profile.vulkan and isinstance(value, IntegerAttr):
            pointer = _target(form, decorated.argument).type
            if pointer.pointee.is_type and not fits_location(pointer.pointee, value.value):
                message = f"`{pointer.pointee}` does not fit in one location from component {value.value}"
                yield Diagnostic(span, message)


@check(
    "decoration-misplaced", "group", when=lambda form: "fp_rounding_mode" in form.entries, invalid_binary=True
)
def rounding_outside_a_store(unit: Op, ops: list[Op]) -> Findings:
    profile = own_profile(unit.module)
    for op in ops if profile and profile.shader else ():
        if op.name == "spirv.FConvert" and not all(map(_stores_half, op.results[0].uses)):
            span = op.at(name_span(op.form.entries["fp_rounding_mode"], op.form))
            message = (
                "in a shader `fp_rounding_mode` applies only to a value that is used for nothing "
                "but to be stored as `f16` in a buffer, an input or an output"
            )
            yield Diagnostic(span, message)


def _stores_half(user: Op) -> bool:
    pointer = user.form.operand_type("ptr") if user.name == "spirv.Store" else None
    storages = ("StorageBuffer", "PhysicalStorageBuffer", "Uniform", "PushConstant", "Input", "Output")
    stores = (
        isinstance(pointer, PointerType) and pointer.storage in storages and scalar_of(pointer.pointee) is F16
    )
    return stores or user.name == "spirv.FConvert" or user.form.spec is None
