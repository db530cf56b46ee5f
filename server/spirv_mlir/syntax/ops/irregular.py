"""Builds the SPIR-V ops that grammar/spirv_ops.peg spells out."""

from __future__ import annotations

from spirv_mlir.ir import attributes as a
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import Entry
from spirv_mlir.ir.forms import Form
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.ops import OpSpec, op_spec
from spirv_mlir.syntax.attributes import numbers
from spirv_mlir.syntax.ops import generic
from spirv_mlir.syntax.ops.draft import Draft, builder, retyped, sugar
from spirv_mlir.syntax.peg import Item, action
from spirv_mlir.syntax.reading import Fault, Reading, enum_name, enum_value, unquote
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import counted, shortened

# Rules that are one enum case: the attribute that each sets, and its enum.
_ENUM_RULES = {
    "addressing_model": ("addressing_model", "AddressingModel"),
    "memory_model": ("memory_model", "MemoryModel"),
    "function_control": ("function_control", "FunctionControl"),
    "execution_model": ("execution_model", "ExecutionModel"),
    "mode_name": ("execution_mode", "ExecutionMode"),
    "image_operands": ("image_operands", "ImageOperands"),
}

_CLASSES: dict[str, type[a.Attr]] = {
    "i32": a.IntegerAttr,
    "alignment": a.IntegerAttr,
    "bool": a.IntegerAttr,
    "string": a.StringAttr,
    "symbol": a.SymbolRefAttr,
    "enum": a.EnumAttr,
    "linkage": a.DialectAttr,
    "vce": a.VceAttr,
}


def _enum_rule(rule: str, name: str, kind: str) -> None:
    action(rule)(lambda _, items, __: sugar(name, enum_value(kind, items, items[0].span), items[0].span))


for _rule, (_name, _kind) in _ENUM_RULES.items():
    _enum_rule(_rule, _name, _kind)


def drop_ignored_attributes(form: Form, spec: OpSpec) -> None:
    """MLIR's parsers for these ops lose an optional attribute of the wrong class, and say nothing."""
    for name, field in spec.attributes.items():
        entry, kind = form.entries.get(name), _CLASSES.get("enum" if field.enum else field.constraint)
        if not (entry and field.arity and kind):
            continue
        if not isinstance(entry.value, kind) or (
            field.constraint == "bool" and a.type_of(entry.value) is not t.I1
        ):
            message = f"`{name}` cannot be `{shortened(str(entry.value))}`, so it is ignored"
            form.faults = [*form.faults, Diagnostic(entry.span, message, code="ignored-attribute")]
            del form.entries[name]


def _i32(item: Item) -> a.Attr:
    return numbers.scalar(item.value, t.I32, item.span)


def _list_of(draft: Draft, name: str, items: list[Item], values: list[a.Attr], empty_at: Span) -> None:
    span = items[0].span.to(items[-1].span) if items else empty_at.after
    draft.set(name, a.ArrayAttr(values).placed(span), span)


def _keyword_entry(keyword: str, name: str, value: a.Attr, span: Span) -> Entry:
    return Entry(name, value, span, Span(span.start, span.start + len(keyword)), value.span)


@action("requires")
def _requires(reading: Reading, items: list[Item], span: Span) -> Entry:
    if not isinstance(items[0].value, a.VceAttr):
        raise Fault(items[0].span, "`requires` takes a `#spirv.vce<version, [capabilities], [extensions]>`")
    return _keyword_entry("requires", "vce_triple", items[0].value, span)._replace(value_span=items[0].span)


@action("initializer")
def _initializer(reading: Reading, items: list[Item], span: Span) -> Entry:
    return _keyword_entry("initializer", "initializer", items[0].value, span)


@action("spec_id")
def _spec_id(reading: Reading, items: list[Item], span: Span) -> Entry:
    if not isinstance(items[0].value, a.IntegerAttr):
        raise Fault(items[0].span, "`spec_id` takes an integer")
    return _keyword_entry("spec_id", "spec_id", items[0].value, span)


@action("built_in")
def _built_in(reading: Reading, items: list[Item], span: Span) -> Entry:
    return _keyword_entry("built_in", "built_in", a.StringAttr(unquote(items[0])).placed(items[0].span), span)


@action(
    "bind",
    "memory_access",
    "source_memory_access",
    "branch_weights",
    "storage_class",
    "control",
    "wrapper_dictionary",
)
def _items(reading: Reading, items: list[Item], span: Span) -> list[Item]:
    return items


@builder("spirv_module", "builtin_module", "gpu_module")
def _nothing_more(draft: Draft) -> None:
    """All that these ops say is in their entries and regions."""


@builder("entry_point", "graph_entry_point")
def _entry_point(draft: Draft) -> None:
    function, *interface = draft.all("symbol_reference")
    draft.set("fn", function.value, function.span)
    _list_of(draft, "interface", interface, [item.value for item in interface], function.span)


@builder("execution_mode")
def _execution_mode(draft: Draft) -> None:
    function, mode, *values = draft.items
    draft.set("fn", function.value, function.span)
    _list_of(draft, "values", values, [_i32(value) for value in values], mode.span)


@builder("execution_mode_id")
def _execution_mode_id(draft: Draft) -> None:
    function, mode, *values = draft.items
    draft.set("fn", function.value, function.span)
    _list_of(draft, "values", values, [value.value for value in values], mode.span)


def _variable_type(draft: Draft) -> Item:
    for bind in draft.all("bind"):
        for name, number in zip(("descriptor_set", "binding"), bind.value):
            draft.add(_keyword_entry("bind", name, _i32(number), bind.span))
    written = draft.items[-1]
    if not isinstance(written.value, t.PointerType):
        message = f"a variable's type is a pointer, as in `!spirv.ptr<{written.value}, Function>`"
        raise Fault(written.span, message, "invalid-type")
    return written


def _set_type(draft: Draft, written: Item) -> None:
    draft.set("type", a.TypeAttr(written.value).placed(written.span), written.span)


@builder("global_variable")
def _global_variable(draft: Draft) -> None:
    _set_type(draft, _variable_type(draft))


@builder("variable")
def _variable(draft: Draft) -> None:
    written, uses = _variable_type(draft), draft.all("use")
    draft.operands("initializer", uses, [retyped(written, written.value.pointee)] * len(uses))
    draft.results([written])
    storage = enum_value("StorageClass", [written._replace(value=written.value.storage)], written.span)
    draft.set("storage_class", storage, written.span)


@builder("constant")
def _constant(draft: Draft) -> None:
    value, *written = draft.items
    draft.set("value", value.value, value.span)
    own = a.type_of(value.value)
    if own is None or isinstance(own, t.TensorType):
        if not written:
            raise Fault(
                value.span, "this constant needs its result type after it, as in `: !spirv.array<2 x f32>`"
            )
    elif written and not isinstance(own, t.ArmTensorType):
        raise Fault(written[0].span, f"this constant's type is already `{own}`; remove the second type")
    draft.results(written or [retyped(value, own or t.UNKNOWN)])


@builder("spec_constant")
def _spec_constant(draft: Draft) -> None:
    draft.set("default_value", draft.items[-1].value, draft.items[-1].span)


@builder("spec_constant_composite")
def _spec_constant_composite(draft: Draft) -> None:
    parts = draft.all("symbol_reference")
    _list_of(draft, "constituents", parts, [part.value for part in parts], draft.form.name_span)
    _set_type(draft, draft.items[-1])


@builder("spec_constant_replicate")
def _spec_constant_replicate(draft: Draft) -> None:
    (part,) = draft.all("symbol_reference")
    draft.set("constituent", part.value, part.span)
    _set_type(draft, draft.items[-1])


@builder("spec_constant_operation")
def _spec_constant_operation(draft: Draft) -> None:
    name, *rest = (
        item for item in draft.items if item.rule not in ("wrapper_dictionary", "trailing_location")
    )
    form, wrapped = draft.form, Form(unquote(name))
    wrapped.spec, wrapped.name_span = op_spec(wrapped.name), name.span
    generic.build(Draft(wrapped, draft.reading, rest))
    if len(wrapped.result_types) != 1:
        raise Fault(rest[-1].span, "the wrapped op must have exactly one result")
    form.entries, form.dictionary_span, form.wrapped = {}, None, wrapped
    for own in draft.all("wrapper_dictionary"):
        form.entries, form.dictionary_span = dict(own.value[0].value.entries), own.span
    form.uses, form.operand_types, form.operand_type_spans = (
        wrapped.uses,
        wrapped.operand_types,
        wrapped.operand_type_spans,
    )
    form.result_types, form.result_type_spans = wrapped.result_types, wrapped.result_type_spans


def _storage_class(reading: Reading, token: Item) -> str:
    if token.rule == "string":
        return enum_name("StorageClass", token)
    attr = reading.alias(token.value, token.span)
    if not isinstance(attr, a.StringAttr) or enum("StorageClass").value_of(attr.value) is None:
        raise Fault(token.span, f'`{shortened(token.value)}` is not a storage class such as `"Function"`')
    return attr.value


def _pointers(draft: Draft, *groups: str) -> Item:
    """Adds the pointer operands and the memory operands of a memory op. Returns the type pointed to."""
    for prefix in ("", "source_"):
        for access in draft.all(prefix + "memory_access"):
            mask, *alignment = access.value
            value = enum_value("MemoryAccess", [mask], mask.span)
            if ("Aligned" in value.names) != bool(alignment):
                raise Fault(
                    access.span, 'an alignment goes with `Aligned`, and only with it: `["Aligned", 4]`'
                )
            draft.set(prefix + "memory_access", value, mask.span)
            for number in alignment:
                draft.set(prefix + "alignment", _i32(number), number.span)
    written = draft.all("type")[0]
    pointee = written.value
    if groups == ("ptr",) and draft.form.name.endswith("BlockWrite") and isinstance(pointee, t.VectorType):
        pointee = pointee.element
    for group, storage, use in zip(groups, draft.all("storage_class"), draft.all("use")):
        pointer = t.PointerType(pointee, _storage_class(draft.reading, storage.value[0]))
        draft.operands(group, [use], [retyped(written, pointer)])
    return written


@builder("load")
def _load(draft: Draft) -> None:
    draft.results([_pointers(draft, "ptr")])


@builder("store", "block_write")
def _store(draft: Draft) -> None:
    written = _pointers(draft, "ptr")
    draft.operands("value", draft.all("use")[1:], [written])


@builder("copy_memory")
def _copy_memory(draft: Draft) -> None:
    _pointers(draft, "target", "source")


@builder("composite_extract")
def _composite_extract(draft: Draft) -> None:
    use, indices, written = draft.items
    draft.set("indices", indices.value, indices.span)
    draft.operands("composite", [use], [written])
    reached = written.value
    if not indices.value.items:
        raise Fault(indices.span, "at least one index is needed, as in `[0 : i32]`", "composite-index")
    for index in indices.value.items:
        if not isinstance(index, a.IntegerAttr):
            raise Fault(
                indices.span, f"an index is an integer such as `0 : i32`, not `{index}`", "composite-index"
            )
        place = index.span if index.span.anchor is None else indices.span
        count, part = t.part_count(reached), t.part_type(reached, index.value)
        if count is not None and not 0 <= index.value < count:
            message = f"index {index.value} is out of range: `{reached}` has {counted(count, 'element')}"
            raise Fault(place, message, "composite-index")
        if isinstance(reached, t.ArmTensorType) and None in (reached.shape or ()):
            raise Fault(place, f"`{reached}` has no fixed size, so it cannot be indexed", "composite-index")
        if part is None:
            raise Fault(place, f"`{reached}` is not a composite, so it cannot be indexed", "composite-index")
        reached = part
    draft.results([retyped(written, reached)])


@builder("composite_insert")
def _composite_insert(draft: Draft) -> None:
    part, composite, indices, part_type, composite_type = draft.items
    draft.set("indices", indices.value, indices.span)
    draft.operands("object", [part], [part_type])
    draft.operands("composite", [composite], [composite_type])
    draft.results([composite_type])


@builder("extended_arithmetic")
def _extended_arithmetic(draft: Draft) -> None:
    written = draft.items[-1]
    if not isinstance(written.value, t.StructType) or len(written.value.members) != 2:
        raise Fault(
            written.span, f"the result is a struct of two members, not `{written.value}`", "invalid-type"
        )
    for group, use in zip(("operand1", "operand2"), draft.all("use")):
        draft.operands(group, [use], [retyped(written, written.value.members[0].type)])
    draft.results([written])


@builder("branch", "cf_branch")
def _branch(draft: Draft) -> None:
    draft.successor("targetOperands", draft.items[0])


@builder("branch_conditional", "cf_conditional_branch")
def _branch_conditional(draft: Draft) -> None:
    draft.operands("condition", draft.items[:1], [retyped(draft.items[0], t.I1)])
    for group, successor in zip(("trueTargetOperands", "falseTargetOperands"), draft.all("successor")):
        draft.successor(group, successor)
    for weights in draft.all("branch_weights"):
        draft.set(
            "branch_weights", a.ArrayAttr([*map(_i32, weights.value)]).placed(weights.span), weights.span
        )


@builder("switch")
def _switch(draft: Draft) -> None:
    selector, written = draft.items[:2]
    default, *cases = draft.all("successor")
    if not isinstance(written.value, t.IntegerType):
        raise Fault(written.span, f"a selector is an integer, not `{written.value}`", "invalid-type")
    draft.operands("selector", [selector], [written])
    draft.successor("defaultOperands", default)
    draft.operands("targetOperands", [], [])
    for case in cases:
        draft.successor("targetOperands", case)
    if literals := draft.all("number"):
        # MLIR reads a case as 64 bits and keeps as many as the selector has.
        values = [numbers.scalar_value(literal.value, t.I64, literal.span) for literal in literals]
        wrap = written.value
        values = [value % 2**wrap.width if wrap.sign == "u" else a.signed(value, wrap) for value in values]
        span = literals[0].span.to(literals[-1].span)
        draft.set("literals", a.DenseAttr(t.VectorType((len(values),), wrap), values).placed(span), span)
    sizes = [a.IntegerAttr(len(successor.operands), t.I32) for successor in draft.successors[1:]]
    draft.set("case_operand_segments", a.ArrayAttr(sizes, t.I32), draft.form.name_span)


@builder("selection", "loop")
def _structured(draft: Draft) -> None:
    word = draft.form.name.rpartition(".")[2]
    control = draft.all("control")
    case = control[0].value[0] if control else Item("bare_id", "None", draft.form.name_span.after)
    draft.set(f"{word}_control", enum_value(f"{word.title()}Control", [case], case.span), case.span)
    draft.results(draft.all("type"))
