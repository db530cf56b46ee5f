"""What an op's text says, apart from its SSA names. Ops with one shape share one `Form`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

from spirv_mlir.ir.attributes import Attr, DialectAttr, Entry, SymbolRefAttr, TypeAttr
from spirv_mlir.ir.types import FunctionType, Type
from spirv_mlir.spec.ops import OpSpec
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.statement import NOWHERE, Span

AttrT = TypeVar("AttrT", bound=Attr)
# The results of queries. Only `ir/queries.py` reads or adds to them.
Facts = dict[Hashable, object]


class Use(NamedTuple):
    """An operand as written. `slot` indexes the op's names; `number` is the 1 of `%r#1`."""

    slot: int
    number: int
    span: Span


class ResultName(NamedTuple):
    """`%r`, or with a `size` of 2, `%r:2`."""

    slot: int
    size: int
    span: Span


class Argument(NamedTuple):
    """An argument of a block or function. An unnamed one has a `slot` of -1."""

    slot: int
    type: Type
    span: Span


class Successor(NamedTuple):
    """A branch target, with its `^`, and which of the op's operands are passed to it."""

    name: str
    span: Span = NOWHERE
    operands: range = range(0)


class Form:
    """Custom and generic syntax give the same form.

    Operands stand in the order of the op's table row, and attributes under that row's names: a symbol's
    name is `sym_name`, and a function has `function_type` and `arg_attrs`. The types are those that the
    text gives or implies, which the model compares with the operands' definitions.
    """

    # None for an op of another dialect, and for a broken one.
    spec: OpSpec | None = None
    # Read without knowing its syntax: operand and result types are unknown, and `body` holds the rest.
    opaque = False
    # It did not parse. `faults` says why, and no check runs on it.
    broken = False
    generic = False
    # Its names may be definitions of its own, so one that is undefined is no error.
    lenient = False
    faults: Sequence[Diagnostic] = ()
    name_span = NOWHERE
    result_names: Sequence[ResultName] = ()
    result_types: Sequence[Type] = ()
    result_type_spans: Sequence[Span] = ()
    uses: Sequence[Use] = ()
    operand_types: Sequence[Type] = ()
    operand_type_spans: Sequence[Span] = ()
    successors: Sequence[Successor] = ()
    # The entry block's arguments, where the op's own text names them.
    arguments: Sequence[Argument] = ()
    # Where each region's `{` stands.
    region_starts: Sequence[int] = ()
    # The symbol that it defines (for an opaque op, might define), and those that it mentions.
    symbol: str | None = None
    symbol_span = NOWHERE
    symbol_refs: Sequence[SymbolRefAttr] = ()
    # Where each `#alias` or `!alias` that it uses is written.
    alias_uses: Sequence[tuple[str, Span]] = ()
    # The same for aliases of locations, which may be defined further down.
    location_uses: Sequence[tuple[str, Span]] = ()
    # Negative strides, offsets and bindings, which MLIR 22 wraps round.
    negatives: Sequence[Span] = ()
    body: DialectAttr | None = None
    # The op after `wraps` in a `spirv.SpecConstantOperation`. It has the same operands.
    wrapped: Form | None = None
    # The span of the attribute dictionary with its braces, if one is written.
    dictionary_span: Span | None = None
    # A form that differs only in one word (`syntax/statements/twins.py`), whose passed checks hold here too.
    twin: Form | None = None
    # Set by the parser for an op that only binds values: its result's type, if it has one, and each
    # operand's slot and type.
    plain: tuple[Type | None, list[tuple[int, Type]]] | None = None

    def __init__(self, name: str) -> None:
        self.name = name
        self.entries: dict[str, Entry] = {}
        # The operands that each name of the table row covers; linalg ops have `ins` and `outs`.
        self.groups: dict[str, range] = {}
        self.facts: Facts = {}

    def attr(self, name: str) -> Attr | None:
        entry = self.entries.get(name)
        return entry.value if entry else None

    def get(self, name: str, kind: type[AttrT]) -> AttrT | None:
        """The attribute of that name, if it is of that class."""
        entry = self.entries.get(name)
        return entry.value if entry and isinstance(entry.value, kind) else None

    def operand_type(self, group: str) -> Type | None:
        indices = self.groups.get(group)
        return self.operand_types[indices[0]] if indices else None

    def attr_span(self, name: str) -> Span:
        return self.entries[name].value_span if name in self.entries else self.name_span

    def operand_type_span(self, index: int) -> Span:
        """Where the operand's type is written, or else the type that implies it."""
        return self.operand_type_spans[index] if index < len(self.operand_type_spans) else self.name_span

    def result_type_span(self, index: int = 0) -> Span:
        return self.result_type_spans[index] if index < len(self.result_type_spans) else self.name_span

    def __repr__(self) -> str:
        return f"<Form {self.name}>"


def function_type(form: Form) -> FunctionType | None:
    attribute = form.get("function_type", TypeAttr)
    return attribute.value if attribute and isinstance(attribute.value, FunctionType) else None
