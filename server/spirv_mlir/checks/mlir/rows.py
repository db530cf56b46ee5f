"""Holds a form against its row of the op table: counts, attributes, types and the ties between them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from spirv_mlir.checks import registry
from spirv_mlir.checks.mlir.common import Findings, result_span, retype_result, shown, value_span
from spirv_mlir.checks.mlir.regular import regular_faults
from spirv_mlir.ir import attributes as a
from spirv_mlir.ir import types as t
from spirv_mlir.ir.constraints import VECTOR_LENGTHS, admits, describe, satisfies
from spirv_mlir.ir.forms import Form
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.ops import Field, OpSpec, op_spec
from spirv_mlir.syntax.ops.declarative import derive
from spirv_mlir.text.diagnostics import Diagnostic, Edit, Fix, Severity, change_to
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import counted

registry.describe(
    "missing-attribute",
    Severity.ERROR,
    """Finds an op in generic form that lacks an attribute which it needs.

    Bad:  `%c = "spirv.Constant"() : () -> i32`
    Good: `%c = "spirv.Constant"() {value = 1 : i32} : () -> i32`
    """,
)
registry.describe(
    "attribute-kind",
    Severity.ERROR,
    """Finds an op's own attribute with a value of the wrong kind.

    A number without a type is an `i64`, while SPIR-V's literals are `i32`.

    Bad:  `spirv.CompositeExtract %v[1] : vector<4xf32>`
    Good: `spirv.CompositeExtract %v[1 : i32] : vector<4xf32>`
    """,
)
registry.describe(
    "ignored-attribute",
    Severity.WARNING,
    """Finds an op's optional attribute with a value of a kind that MLIR drops without a word.

    Bad:  `spirv.GlobalVariable @id {built_in = 28} : !spirv.ptr<vector<3xi32>, Input>`
    Good: `spirv.GlobalVariable @id built_in("GlobalInvocationId") : !spirv.ptr<vector<3xi32>, Input>`
    """,
)
registry.describe(
    "type-constraint",
    Severity.ERROR,
    """Finds an operand or result of a type that the op does not work on.

    SPIR-V's integers have 8, 16, 32 or 64 bits, its floats 16, 32 or 64, and its vectors 2, 3, 4, 8 or 16
    elements.

    Bad:  `spirv.IAdd %x, %y : f32`
    Good: `spirv.FAdd %x, %y : f32`
    """,
)
registry.describe(
    "type-relation",
    Severity.ERROR,
    """Finds operands and results whose types are each allowed, but do not go together.

    Bad:  `spirv.Dot %a, %b : vector<4xf32> -> f16`
    Good: `spirv.Dot %a, %b : vector<4xf32> -> f32`
    """,
)

_SUCCESSORS = {"spirv.Branch": 1, "spirv.BranchConditional": 2, "spirv.Switch": 1}
# Ops that do one thing, each for its own kind of scalar.
_COUNTERPARTS = (
    ("IAdd", "FAdd"),
    ("ISub", "FSub"),
    ("IMul", "FMul"),
    ("SDiv", "UDiv", "FDiv"),
    ("SNegate", "FNegate"),
    ("IEqual", "FOrdEqual", "LogicalEqual"),
    ("INotEqual", "FOrdNotEqual", "LogicalNotEqual"),
    *(
        (f"S{comparison}", f"U{comparison}", f"FOrd{comparison}")
        for comparison in ("LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual")
    ),
    *((f"GL.S{name}", f"GL.U{name}", f"GL.F{name}") for name in ("Min", "Max", "Clamp")),
    ("GL.SAbs", "GL.FAbs"),
    ("BitwiseAnd", "LogicalAnd"),
    ("BitwiseOr", "LogicalOr"),
    ("Not", "LogicalNot"),
)
_admits = lru_cache(maxsize=4096)(admits)


def _is_i32(value: a.Attr) -> bool:
    return isinstance(value, a.IntegerAttr) and value.type is t.I32


def _is_alignment(value: a.Attr) -> bool:
    return (
        isinstance(value, a.IntegerAttr)
        and _is_i32(value)
        and 0 < value.value < 2**31
        and value.value.bit_count() == 1
    )


def _list_of(test: Callable[[a.Attr], bool]) -> Callable[[a.Attr], bool]:
    return lambda value: isinstance(value, a.ArrayAttr) and not value.element and all(map(test, value.items))


def _instance(*kinds: type[a.Attr]) -> Callable[[a.Attr], bool]:
    return lambda value: isinstance(value, kinds)


def _type(kind: type[t.Type]) -> Callable[[a.Attr], bool]:
    return lambda value: isinstance(value, a.TypeAttr) and isinstance(value.value, (kind, t.UnknownType))


def _is_id(value: a.Attr) -> bool:
    return isinstance(value, (a.TypeAttr, a.SymbolRefAttr, a.StringAttr, a.UnitAttr)) or bool(
        a.type_of(value)
    )


# By the attribute's kind, or by its name where that says more.
_KINDS: dict[str, tuple[str, Callable[[a.Attr], bool]]] = {
    "any": ("", lambda value: True),
    "id": ("a type, a symbol, a string or a constant", _is_id),
    "ids": ("a list of types, symbols, strings, constants, and `unit` for each operand", _list_of(_is_id)),
    "i32": ("an `i32` number, as in `1 : i32`", _is_i32),
    "i32s": ("a list of `i32` numbers, as in `[1 : i32]`", _list_of(_is_i32)),
    "alignment": ("a power of two of type `i32`", _is_alignment),
    "bool": ("`true` or `false`", lambda value: a.type_of(value) is t.I1),
    "string": ("a string", _instance(a.StringAttr)),
    "typed": ("a value with a type", _instance(a.IntegerAttr, a.FloatAttr, a.DenseAttr, a.StringAttr)),
    "type": ("a type", _instance(a.TypeAttr)),
    "function_type": ("a function type", _type(t.FunctionType)),
    "cooperative_matrix_type": ("a cooperative matrix type", _type(t.CooperativeMatrixType)),
    "symbol": (
        "a symbol, as in `@name`",
        lambda value: isinstance(value, a.SymbolRefAttr) and not value.nested,
    ),
    "symbols": ("a list of symbols", _list_of(_instance(a.SymbolRefAttr))),
    "dictionaries": ("a list of dictionaries", _list_of(_instance(a.DictAttr))),
    "dense_i32s": (
        "an `array<i32: …>`",
        lambda value: isinstance(value, a.ArrayAttr) and value.element is t.I32,
    ),
    "dense_ints": (
        "a dense value of integers",
        lambda value: isinstance(value, a.DenseAttr) and isinstance(value.element, t.IntegerType),
    ),
    "linkage": (
        "a `#spirv.linkage_attributes<…>`",
        lambda value: isinstance(value, a.DialectAttr) and value.name == "spirv.linkage_attributes",
    ),
    "vce": ("a `#spirv.vce<…>`", _instance(a.VceAttr)),
}


def attribute_faults(form: Form, field: Field) -> Findings:
    entry = form.entries.get(field.name)
    if entry is None and field.arity:
        return
    if kind := field.enum:
        if entry and isinstance(entry.value, a.EnumAttr) and entry.value.kind == kind:
            return
        is_regular = form.spec and form.spec.regular
        wanted = f"a case of `{kind}` in quotes" if is_regular else f"a `#spirv.{enum(kind).mnemonic}<…>`"
    else:
        wanted, test = (
            _KINDS.get(field.name if field.constraint == "type" else "") or _KINDS[field.constraint]
        )
        if entry and test(entry.value):
            return
    if entry is None:
        message = f"`{form.name}` needs the attribute `{field.name}`{wanted and ': '}{wanted}"
        yield Diagnostic(form.name_span, message, code="missing-attribute")
    else:
        message = f"`{field.name}` must be {wanted}, not {shown(entry.value)}"
        fixes = _typing_fixes(entry) if field.constraint in ("i32", "i32s", "alignment") else []
        yield Diagnostic(value_span(form, field.name), message, fixes=fixes, code="attribute-kind")


def _typing_fixes(entry: a.Entry) -> list[Fix]:
    items = entry.value.items if isinstance(entry.value, a.ArrayAttr) else [entry.value]
    edits = []
    for item in items:
        if not isinstance(item, a.IntegerAttr) or item.span.anchor or not -(2**31) <= item.value < 2**32:
            return []
        if item.type is not t.I32:
            edits.append(Edit(item.span, f"{item.value} : i32"))
    return [Fix("Write the numbers as `i32`", edits, safe=True)] if edits else []


def _count_fault(form: Form, noun: str, found: int, least: int, most: int | None) -> Findings:
    if found < least or (most is not None and found > most):
        wanted = counted(least, noun)
        if most != least:
            wanted = f"at least {wanted}" if most is None else f"{least} or {most} {noun}s"
        yield Diagnostic(form.name_span, f"`{form.name}` takes {wanted}, but has {found}")


def _bounds(fields: Sequence[Field]) -> tuple[int, int | None]:
    arities = [field.arity for field in fields]
    return arities.count(""), None if "*" in arities else len(fields)


class _Place(NamedTuple):
    """An operand or, where `operand` is None, a result."""

    field: Field
    type: t.Type
    operand: int | None

    def span(self, form: Form) -> Span:
        return result_span(form) if self.operand is None else form.operand_type_span(self.operand)

    def __str__(self) -> str:
        if self.operand is None:
            return "the result"
        return "the operand" if self.field.name == "operand" else f"operand `{self.field.name}`"


def _places(form: Form, spec: OpSpec) -> list[_Place]:
    types = form.operand_types
    places = [_Place(field, types[i], i) for field in spec.operands for i in form.groups.get(field.name, ())]
    return places + [_Place(spec.results[0], type_, None) for type_ in form.result_types]


_DERIVATIONS = {
    "bool_like": "the booleans for {}",
    "pointee": "what {} points to",
    "scalar": "the element type of {}",
    "image": "the image in {}",
    "image_scalar": "the sampled type of {}",
}


def _shape(type_: t.Type) -> tuple[int, ...] | None:
    return type_.shape if isinstance(type_, (t.VectorType, t.CooperativeMatrixType)) else None


def _mended(what: str, type_: t.Type, model: t.Type) -> t.Type | None:
    if what == "element type" and t.scalar_of(type_) is type_:
        return t.scalar_of(model)
    return model if what == "type" else None


def _relation_faults(form: Form, spec: OpSpec, places: list[_Place]) -> Findings:
    known = {place.field.name: place for place in places if place.type is not t.UNKNOWN}

    def unlike(names: Sequence[str], what: str, key: Callable[[t.Type], object]) -> Findings:
        group = [known[name] for name in names if name in known]
        for place in group[1:]:
            if key(place.type) != key(group[0].type):
                message = (
                    f"{place} must have the same {what} as {group[0]}, "
                    f"but they are {shown(place.type)} and {shown(group[0].type)}"
                )
                expected = _mended(what, place.type, group[0].type)
                fixes = retype_result(form, expected) if expected and place.operand is None else []
                yield Diagnostic(place.span(form), message, fixes=fixes, code="type-relation")

    for names in spec.same:
        yield from unlike(names, "type", id)
    for names in spec.same_scalar:
        yield from unlike(names, "element type", t.scalar_of)
    for name, how, source in spec.derived:
        if name in known and source in known:
            place, model = known[name], known[source].type
            expected = derive(how, model)
            # MLIR's parser flattens the booleans of a vector, and its verifier does not.
            if how == "bool_like" and isinstance(model, t.VectorType):
                expected = t.VectorType(model.shape, t.I1)
            if expected and place.type is not expected:
                reason = _DERIVATIONS[how].format(known[source])
                message = f"{place} must be {shown(expected)}, {reason}, not {shown(place.type)}"
                fixes = retype_result(form, expected) if place.operand is None else []
                yield Diagnostic(place.span(form), message, fixes=fixes, code="type-relation")
    if "SameOperandsAndResultShape" in spec.traits and not spec.derived:
        yield from unlike(list(known), "shape", _shape)


def _constraint_faults(form: Form, places: list[_Place], newer: bool) -> Findings:
    reported = set()
    for place in places:
        # In custom form one written type stands for several places, and may imply further ones.
        if not _admits(place.type, place.field.constraint, newer) and place.span(form) not in reported:
            reported.add(place.span(form))
            message = f"{place} must be {describe(place.field.constraint)}, not {shown(place.type)}"
            message += _why_not(place.type, place.field.constraint)
            fixes = []
            if other := _counterpart(form, place):
                message += f"; `{other}` is for {_scalars(place.type)}"
                fixes = [change_to(form.name_span, other)]
            yield Diagnostic(place.span(form), message, fixes=fixes, code="type-constraint")


def _counterpart(form: Form, place: _Place) -> str | None:
    """The op that does the same for the operand's kind of scalar."""
    names = next((names for names in _COUNTERPARTS if form.name[6:] in names), ())
    for name in names if place.operand is not None else ():
        if (spec := op_spec(f"spirv.{name}")) and satisfies(place.type, spec.operands[0].constraint):
            return spec.name if spec.name != form.name else None
    return None


def _scalars(type_: t.Type) -> str:
    scalar = t.scalar_of(type_)
    return "booleans" if scalar is t.I1 else "floats" if isinstance(scalar, t.FloatType) else "integers"


def _why_not(type_: t.Type, constraint: str) -> str:
    scalar = t.scalar_of(type_)
    if isinstance(type_, t.VectorType) and (len(type_.shape) != 1 or type_.count not in VECTOR_LENGTHS):
        return "; SPIR-V's vectors have one dimension of 2, 3, 4, 8 or 16 elements"
    if scalar is t.INDEX or (isinstance(scalar, t.IntegerType) and scalar.width not in (1, 8, 16, 32, 64)):
        return "; SPIR-V's integers have 8, 16, 32 or 64 bits"
    if isinstance(scalar, t.FloatType) and "float" in constraint and not satisfies(scalar, "float"):
        return "; here a float is `f16`, `f32` or `f64`"
    if scalar is t.I1 and "int" in constraint.replace("pointer", "") and "bool" not in constraint:
        return "; `i1` is a boolean"
    return ""


def row_faults(form: Form, spec: OpSpec, newer: bool) -> list[Diagnostic]:
    """What one release of MLIR finds wrong with a form: its counts and attributes, and then its types."""
    faults: list[Diagnostic] = []
    if form.generic or spec is not form.spec:
        successors = _SUCCESSORS.get(form.name, 0)
        if spec.regular:
            faults += regular_faults(form)
        else:
            faults += _count_fault(form, "operand", len(form.operand_types), *_bounds(spec.operands))
        faults += _count_fault(form, "region", len(form.region_starts), spec.regions, spec.regions)
        most = None if form.name == "spirv.Switch" else successors
        faults += _count_fault(form, "successor", len(form.successors), successors, most)
    if form.generic or len(form.result_types) > 1:
        faults += _count_fault(form, "result", len(form.result_types), *_bounds(spec.results))
    miscounted = bool(faults)
    for field in spec.attributes.values():
        faults += attribute_faults(form, field)
    if miscounted:
        return faults
    places = _places(form, spec)
    return faults + ([*_constraint_faults(form, places, newer)] or [*_relation_faults(form, spec, places)])
