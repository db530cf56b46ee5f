"""A form in the making, and the actions for the pieces that many ops' syntax shares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from spirv_mlir.ir import attributes as a
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import Attr, Entry
from spirv_mlir.ir.forms import Argument, Form, Successor, Use
from spirv_mlir.syntax.peg import Item, action
from spirv_mlir.syntax.reading import Fault, Reading, unquote
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import counted


class Draft:
    """Holds a rule's items, from which a builder fills in `form`.

    Entries, attribute dictionaries and regions among the items are taken in without the builder's help.
    """

    def __init__(self, form: Form, reading: Reading, items: list[Item]) -> None:
        self.form, self.reading, self.items = form, reading, items
        self.uses: list[Use] = []
        self.operand_types: list[t.Type] = []
        self.operand_spans: list[Span] = []
        self.successors: list[Successor] = []
        form.uses, form.successors = self.uses, self.successors
        form.operand_types, form.operand_type_spans = self.operand_types, self.operand_spans
        for rule, value, span in items:
            if type(value) is Entry:
                self.add(value)
            elif rule in ("attr_dict", "properties", "inline_properties", "entries"):
                for entry in value:
                    # In MLIR 22 the dictionary yields to the properties, but overrides what a format has set.
                    if form.generic and entry.name in form.entries:
                        continue
                    if form.spec and form.spec.syntax[0] != "@":
                        form.entries.pop(entry.name, None)
                    self.add(entry)
                if rule == "attr_dict":
                    form.dictionary_span = span
            elif rule == "region":
                form.region_starts = (*form.region_starts, span.start)

    def all(self, rule: str) -> list[Item]:
        return [item for item in self.items if item.rule == rule]

    def add(self, entry: Entry) -> None:
        if self.form.entries.setdefault(entry.name, entry) is not entry:
            raise Fault(entry.name_span, f"`{entry.name}` is given twice; keep one", "duplicate-attribute")

    def set(self, name: str, value: Attr, span: Span) -> None:
        self.add(sugar(name, value, span))

    def operands(self, group: str, uses: Sequence[Item], types: Sequence[Item]) -> range:
        """Appends operands, which must be added in the order of the op's table row."""
        if len(uses) != len(types):
            place = types[0].span.to(types[-1].span) if types else uses[0].span.to(uses[-1].span)
            message = f"{counted(len(uses), 'operand')} but {counted(len(types), 'type')}; each needs one"
            raise Fault(place, message, "operand-count")
        added = range(len(self.uses), len(self.uses) + len(uses))
        self.uses += [use.value for use in uses]
        self.operand_types += [item.value for item in types]
        self.operand_spans += [item.span for item in types]
        earlier = self.form.groups.get(group)
        self.form.groups[group] = added if earlier is None else range(earlier.start, added.stop)
        return added

    def results(self, types: Sequence[Item]) -> None:
        self.form.result_types = [item.value for item in types]
        self.form.result_type_spans = [item.span for item in types]

    def successor(self, group: str, item: Item) -> None:
        label, *rest = item.value
        passed = self.operands(
            group, *([each for each in rest if each.rule == rule] for rule in ("use", "type"))
        )
        self.successors.append(Successor(label.value, label.span, passed))

    def signature(self, type_: Item) -> tuple[list[Item], list[Item]]:
        """The inputs and results of a function type, each with its own span where it has one."""
        if not isinstance(type_.value, t.FunctionType):
            raise Fault(
                type_.span, f"expected a function type such as `(i32) -> i32`, but found `{type_.value}`"
            )
        return self.reading.signatures.get(type_.span.start) or (
            [retyped(type_, each) for each in type_.value.inputs],
            [retyped(type_, each) for each in type_.value.results],
        )


Builder = TypeVar("Builder", bound=Callable[[Draft], None])
BUILDERS: dict[str, Callable[[Draft], None]] = {}


def builder(*rules: str) -> Callable[[Builder], Builder]:
    """Names the function that makes a form from the items of an op's rule."""

    def register(function: Builder) -> Builder:
        BUILDERS.update(dict.fromkeys(rules, function))
        return function

    return register


def sugar(name: str, value: Attr, span: Span) -> Entry:
    """An attribute that custom syntax gives without its name."""
    return Entry(name, value, span, span, span)


def retyped(item: Item, type_: t.Type) -> Item:
    """A type that the one written at `item` implies."""
    return Item("type", type_, item.span)


@action("use")
def _use(reading: Reading, items: list[Item], span: Span) -> Use:
    return Use(reading.slot(span.start), int(items[0].value.partition("#")[2] or 0), span)


@action("attr_dict", "properties")
def _entries(reading: Reading, items: list[Item], span: Span) -> list[Entry]:
    value = items[0].value
    return list(value.entries.values()) if isinstance(value, a.DictAttr) else []


@action("inline_properties")
def _inline_properties(reading: Reading, items: list[Item], span: Span) -> list[Entry]:
    if items[0].rule == "dictionary":
        return _entries(reading, items, span)
    return [item.value for item in items]


@action(
    "region", "argument_name", "successor", "result", "function_argument", "function_result", "bare_result"
)
def _items(reading: Reading, items: list[Item], span: Span) -> list[Item]:
    return items


@action("symbol_name")
def _symbol_name(reading: Reading, items: list[Item], span: Span) -> Entry:
    return sugar("sym_name", a.StringAttr(unquote(items[0])).placed(span), span)


@action("visibility")
def _visibility(reading: Reading, items: list[Item], span: Span) -> Entry:
    return sugar("sym_visibility", a.StringAttr(items[0].value).placed(span), span)


def argument(reading: Reading, type_: t.Type, start: int) -> Argument:
    return Argument(reading.slot(start), type_, Span(start, start + 1))


@action("block_argument")
def _block_argument(reading: Reading, items: list[Item], span: Span) -> Argument:
    return argument(reading, items[0].value, span.start)


def _part(item: Item, rule: str) -> Any:
    return next((inner.value for inner in item.value if inner.rule == rule), None)


def function_arguments(reading: Reading, items: list[Item]) -> list[Argument]:
    return [
        argument(reading, _part(item, "type"), item.span.start)
        if item.value[0].rule == "argument_name"
        else Argument(-1, _part(item, "type"), item.span)
        for item in items
    ]


@builder("spirv_function", "graph", "func_function", "gpu_function")
def _function(draft: Draft) -> None:
    form, inputs = draft.form, draft.all("function_argument")
    results = draft.all("function_result") + draft.all("bare_result")
    arguments = function_arguments(draft.reading, inputs)
    for each in arguments:
        if (each.slot < 0) != (arguments[0].slot < 0):
            raise Fault(each.span, "name every argument of a function, or none")
    written = [*inputs, *results]
    span = written[0].span.to(written[-1].span) if written else form.entries["sym_name"].span
    type_ = t.FunctionType(*(tuple(_part(item, "type") for item in side) for side in (inputs, results)))
    draft.set("function_type", a.TypeAttr(type_).placed(span), span)
    for name, side in (("arg_attrs", inputs), ("res_attrs", results)):
        dictionaries = [_part(item, "dictionary") or a.DictAttr([]).placed(item.span) for item in side]
        if any(dictionary.entries for dictionary in dictionaries):
            draft.set(name, a.ArrayAttr(dictionaries).placed(span), span)
    form.arguments = arguments + [each for item in draft.all("attribution") for each in item.value]


@action("attribution")
def _attribution(reading: Reading, items: list[Item], span: Span) -> list[Argument]:
    return function_arguments(reading, items)
