"""Gives the simulator each op in one spelling, with the lengths that specialization gives its arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import Entry, EnumAttr, StringAttr, SymbolRefAttr
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.regular import filled, symbols_in_type
from spirv_mlir.simulator.constants import symbol_value
from spirv_mlir.simulator.dispatch import Refusal
from spirv_mlir.simulator.operations.regular import regular_name
from spirv_mlir.simulator.values import Unsupported, signed
from spirv_mlir.spec.effects import Effect, accesses, ops_that
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.regular import DECORATE

_WITH_EFFECTS = (
    Effect.READS | Effect.WRITES | Effect.MEMORY_BARRIER | Effect.INDEXES_POINTER | Effect.REINTERPRETS
) | Effect.RETURNS
_OTHERS = "Variable Undef FunctionCall Unreachable ConvertPtrToU ConvertUToPtr KHR.AssumeTrue"
# The dialect's attribute for each operand that is a scope or semantics.
_ENUMS = {
    "execution": ("execution_scope", "Scope"),
    "memory": ("memory_scope", "Scope"),
    "semantics": ("semantics", "MemorySemantics"),
    "equal": ("equal_semantics", "MemorySemantics"),
    "unequal": ("unequal_semantics", "MemorySemantics"),
}


@cache
def _dialect_names() -> dict[str, str]:
    names = [*ops_that(_WITH_EFFECTS), *(f"spirv.{name}" for name in _OTHERS.split())]
    twins = {regular_name(name): name for name in names}
    return twins | {name: name for name in ("spirv.OpAtomicFMinEXT", "spirv.OpAtomicFMaxEXT")}


def means_nothing(op: Op) -> bool:
    """Decorations and debug information in the shape of an op."""
    instruction_set = op.form.get("set", StringAttr) if op.name.startswith("spirv.OpExtInst") else None
    if instruction_set:
        return instruction_set.value.startswith("NonSemantic.") or "DebugInfo" in instruction_set.value
    return op.name in (DECORATE, "spirv.OpNop", "spirv.OpenCL.prefetch")


def _respelt(op: Op, name: str) -> tuple[Form, Sequence[Value]]:
    """An instruction in the regular spelling, as the dialect's op: its scopes are attributes there."""
    form, operands = copy(op.form), []
    form.name, form.entries = name, dict(form.entries)
    for part, _, value in filled(op.form):
        if isinstance(value, SymbolRefAttr) and part == "function":
            form.entries["callee"] = Entry("callee", value)
        elif isinstance(value, int) and part in _ENUMS:
            (key, kind), number = _ENUMS[part], constant_integer(op.operands[value], defaults=True)
            if number is None:
                raise Refusal(f"the simulator cannot run `{op.name}` with a `{part}` that is no constant", op)
            form.entries[key] = Entry(key, EnumAttr(kind, enum(kind).names_of(number) or (), number))
        elif isinstance(value, int) and not part.endswith("_ids"):
            operands.append(op.operands[value])
    form.operand_types = [value.type for value in operands]
    form.groups = {access.operand: range(n, n + 1) for n, access in enumerate(accesses(name))}
    return form, operands


class Spellings:
    def __init__(self, spec: Mapping[int, bytes]) -> None:
        self._spec = spec
        self._sized: dict[t.Type, t.Type] = {}

    def of(self, op: Op) -> tuple[Form, Sequence[Value]]:
        inner = op.body[0] if op.name == "spirv.SpecConstantOperation" and op.body else op
        form, operands = op.form.wrapped or inner.form, inner.operands
        if form.spec and form.spec.regular and (name := _dialect_names().get(form.name)):
            form, operands = _respelt(op, name)
        if self._spec and any(map(symbols_in_type, (*form.operand_types, *form.result_types))):
            form = copy(form)
            form.operand_types = [self._specialized(op, each) for each in form.operand_types]
            form.result_types = [self._specialized(op, each) for each in form.result_types]
        return form, operands

    def _specialized(self, user: Op, type_: t.Type) -> t.Type:
        if not symbols_in_type(type_):
            return type_
        if type_ not in self._sized:
            values = [self._field(user, getattr(type_, name)) for name in type_.fields]
            if isinstance(type_, t.ArrayType) and type_.length:
                values[0] = self._length(user, type_.length)
            self._sized[type_] = type(type_)(*values)
        return self._sized[type_]

    def _field(self, user: Op, value: object) -> object:
        if isinstance(value, t.Member):
            return value._replace(type=self._specialized(user, value.type))
        if type(value) is tuple:
            return tuple(self._field(user, each) for each in value)
        return self._specialized(user, value) if isinstance(value, t.Type) else value

    def _length(self, user: Op, name: str) -> int:
        try:
            length = int(signed(symbol_value(user, SymbolRefAttr(name), self._spec, 1).data).item())
        except Unsupported as error:
            raise Refusal(f"the simulator cannot run an array whose length comes {error}", user) from None
        if length < 1:
            raise Refusal(f"`@{name}` is the length of an array, and comes to {length}", user)
        return length
