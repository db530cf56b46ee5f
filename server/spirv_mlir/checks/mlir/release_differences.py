"""The ops, types, enum cases and spellings in a form that one release of MLIR does not have."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from spirv_mlir.checks.mlir.common import shown
from spirv_mlir.ir import attributes as a
from spirv_mlir.ir import types as t
from spirv_mlir.ir.constraints import admits, satisfies
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.queries import form_query
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.ops import OpSpec, newer_spec, op_spec
from spirv_mlir.syntax.attributes.builtin import TYPE_FIRST_DENSE
from spirv_mlir.text.statement import Span

MLIR_22, NEWER = "MLIR 22", "newer MLIR"
# Stands for every release, which all lack the spellings that are our own.
ANY_MLIR = "MLIR"
# The name of a release, and words for something that it does not have.
MissingFeature = tuple[str, str]

_SCALAR = "bool|int|float|bf16|f8"
_GUEST_SUGAR = ("sym_name", "callee")
_DROPPED_AFTER_22 = ("LongConstantCompositeINTEL", "SPV_INTEL_long_constant_composite")
_MEMBER = "spirv|named_barrier"
_CONTAINERS = (
    t.PointerType,
    t.ArrayType,
    t.RuntimeArrayType,
    t.CooperativeMatrixType,
    t.ImageType,
    t.ArmTensorType,
)


def _missing_cases(kind: str, *names: str) -> list[MissingFeature]:
    return [
        (NEWER if name in _DROPPED_AFTER_22 else MLIR_22, f"the {kind} `{name}`")
        for name in names
        if name not in enum(kind).cases or name in _DROPPED_AFTER_22
    ]


def _is_part_in_newer(part: t.Type) -> bool:
    if isinstance(part, t.VectorType):
        return part.count > 1 and satisfies(part.element, _SCALAR)
    return not isinstance(part, t.FloatType) or satisfies(part, _SCALAR)


def _in_one_type(type_: t.Type) -> Iterator[MissingFeature]:
    if isinstance(type_, _CONTAINERS) and not _is_part_in_newer(type_.children[0]):
        yield NEWER, f"{shown(type_.children[0])} as a part of a SPIR-V type"
    if isinstance(type_, t.KhronosType):
        yield ANY_MLIR, f"the type `!spirv.{type_.name}`"
    elif isinstance(type_, t.ArrayType) and type_.length:
        yield ANY_MLIR, "arrays whose length is a specialization constant"
    elif isinstance(type_, t.HandleType):
        yield MLIR_22, f"the type `{type_}`"
    elif isinstance(type_, t.PointerType):
        yield from _missing_cases("StorageClass", type_.storage)
        if type_.stride:
            yield ANY_MLIR, "pointers with a stride"
    elif isinstance(type_, t.ImageType):
        yield from _missing_cases("Dim", type_.dim) + _missing_cases("ImageFormat", type_.format)
    elif isinstance(type_, t.StructType):
        for member in type_.written or ():
            yield from _missing_cases("Decoration", *(decoration.name for decoration in member.decorations))
            if member.type is t.NONE or not admits(member.type, _MEMBER, newer=True):
                yield NEWER, f"{shown(member.type)} as a member of a struct"
        yield from _missing_cases("Decoration", *(decoration.name for decoration in type_.decorations))
    elif isinstance(type_, t.VectorType) and isinstance(type_.element, t.PointerType):
        yield MLIR_22, "vectors of pointers"


@lru_cache(maxsize=4096)
def _in_type(type_: t.Type) -> tuple[MissingFeature, ...]:
    return tuple(found for part in type_.walk() for found in _in_one_type(part))


def _in_attribute(attribute: a.Attr) -> Iterator[MissingFeature]:
    stack, seen = [attribute], set()
    while stack:
        if id(current := stack.pop()) in seen:
            continue
        seen.add(id(current))
        if isinstance(current, a.EnumAttr):
            yield from _missing_cases(current.kind, *current.names)
        elif isinstance(current, a.TypeAttr):
            yield from _in_type(current.value)
        elif isinstance(current, a.VceAttr):
            yield from _missing_cases("Capability", *current.capabilities) + _missing_cases(
                "Extension", *current.extensions
            )
        elif isinstance(current, a.DenseAttr) and isinstance(current.type, t.MatrixType):
            yield MLIR_22, "dense values of matrix type"
        elif isinstance(current, a.DenseAttr) and current.text == TYPE_FIRST_DENSE:
            yield MLIR_22, f"`{TYPE_FIRST_DENSE}`"
        elif isinstance(current, a.DialectAttr) and current.name == "spirv.coop_matrix_props_nv":
            yield NEWER, f"`#{current.name}`"
            stack.extend(current.children)
        elif not isinstance(current, a.DialectAttr) or current.name.startswith("spirv."):
            stack.extend(current.children)


def _in_spelling(form: Form, spec: OpSpec) -> Iterator[tuple[MissingFeature, Span]]:
    if spec.newer:
        what = f"`{form.name}`" if spec is op_spec(form.name) else f"this spelling of `{form.name}`"
        yield (MLIR_22, what), form.name_span
    if form.generic:
        return
    if newer_spec(spec).syntax != spec.syntax:
        yield (NEWER, f"this spelling of `{form.name}`"), form.name_span
        return
    for name, entry in form.entries.items():
        in_dictionary = entry.name_span != entry.value_span
        if name in spec.attributes and in_dictionary and not spec.syntax.startswith("@"):
            yield (NEWER, f"`{name}` in the dictionary, but only in the op's own syntax"), entry.name_span
        elif name == "sym_visibility" and not in_dictionary:
            yield (MLIR_22, f"a visibility keyword on `{form.name}`"), entry.span


def _is_newer_property(form: Form, entry: a.Entry) -> bool:
    """Whether a guest in custom form has the entry in `<…>`, as only newer MLIR writes it."""
    if form.generic or form.name not in ("builtin.module", "func.call") or entry.name in _GUEST_SUGAR:
        return False
    dictionary = form.dictionary_span
    return dictionary is None or entry.span.start < dictionary.start


@form_query
def missing_features(form: Form) -> dict[MissingFeature, Span]:
    """Maps each feature that this op uses, and that one release of MLIR lacks, to where it first uses it."""
    if form.spec and form.spec.regular:
        return {(ANY_MLIR, f"`{form.name}`"): form.name_span}
    found = dict(_in_spelling(form, form.spec)) if form.spec else {}
    if form.negatives:
        found[NEWER, "negative numbers here, to which MLIR 22 adds 4,294,967,296"] = form.negatives[0]
    for entry in form.entries.values():
        if _is_newer_property(form, entry):
            found[MLIR_22, f"`<…>` on `{form.name}`"] = entry.span
        for feature in _in_attribute(entry.value):
            found.setdefault(feature, entry.value_span)
    for index, type_ in enumerate(form.operand_types):
        for feature in _in_type(type_):
            found.setdefault(feature, form.operand_type_span(index))
    for index, type_ in enumerate(form.result_types):
        for feature in _in_type(type_):
            found.setdefault(feature, form.result_type_span(index))
    return found
