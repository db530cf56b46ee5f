"""Gives the machines each op in one spelling, with the sizes that specialization gives its types."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cache

from spirv_mlir.analysis.specialization import NotConstant, Specialization, symbol_bits, value_integer
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import Attr, Entry, EnumAttr, StringAttr, SymbolRefAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.regular import filled, symbols_in_type
from spirv_mlir.kernel.program.parts import Kind
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.spec.effects import Effect, accesses, ops_that
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.regular import DECORATE

PRINTF_SET = "NonSemantic.DebugPrintf"
_WITH_EFFECTS = (
    Effect.READS | Effect.WRITES | Effect.MEMORY_BARRIER | Effect.INDEXES_POINTER | Effect.REINTERPRETS
) | Effect.RETURNS
_OTHERS = "Variable Undef FunctionCall Unreachable ConvertPtrToU ConvertUToPtr KHR.AssumeTrue"
_FLOAT_ATOMICS = ("spirv.OpAtomicFMinEXT", "spirv.OpAtomicFMaxEXT")
# The dialect's attribute for each operand that is a scope, semantics or a layout.
_ENUMS = {
    "execution": ("execution_scope", "Scope"),
    "memory": ("memory_scope", "Scope"),
    "semantics": ("semantics", "MemorySemantics"),
    "equal": ("equal_semantics", "MemorySemantics"),
    "unequal": ("unequal_semantics", "MemorySemantics"),
    "memory_layout": ("matrix_layout", "CooperativeMatrixLayout"),
}
_MATRIX_USES = ("MatrixA", "MatrixB", "MatrixAcc")


def regular_name(name: str) -> str:
    """Unlike `spec.ops.regular_spelling` this reads no grammar, which every run would have to wait for."""
    *prefix, last = name.split(".")[1:]
    tag = "".join(prefix)
    return {"GL": f"spirv.GLSL.{last}", "CL": f"spirv.OpenCL.{last}"}.get(tag, f"spirv.Op{last}{tag}")


@cache
def _dialect_names() -> dict[str, str]:
    names = [*ops_that(_WITH_EFFECTS), *(f"spirv.{name}" for name in _OTHERS.split())]
    return {regular_name(name): name for name in names} | {name: name for name in _FLOAT_ATOMICS}


@cache
def _kinds() -> dict[str, Kind]:
    """A later row overrides an earlier one."""
    rows = (
        (ops_that(Effect.CROSSES_LANES), Kind.CROSS_LANES),
        (ops_that(Effect.READS | Effect.WRITES), Kind.OTHER),
        (ops_that(Effect.IS_CONSTANT) - {"spirv.SpecConstantOperation"}, Kind.CONSTANT),
        (ops_that(Effect.INDEXES_POINTER), Kind.INDEX),
        (ops_that(Effect.ATOMIC) | {*_FLOAT_ATOMICS}, Kind.ATOMIC),
        (ops_that(Effect.MEMORY_BARRIER), Kind.MEMORY_BARRIER),
        (ops_that(Effect.CONTROL_BARRIER), Kind.CONTROL_BARRIER),
    )
    return {name: kind for names, kind in rows for name in names} | {
        "spirv.mlir.addressof": Kind.GLOBAL,
        "spirv.Variable": Kind.LOCAL,
        "spirv.Load": Kind.LOAD,
        "spirv.Store": Kind.STORE,
        "spirv.CopyMemory": Kind.COPY,
        "spirv.KHR.CooperativeMatrixLoad": Kind.LOAD_MATRIX,
        "spirv.KHR.CooperativeMatrixStore": Kind.STORE_MATRIX,
    }


def kind_of(form: Form) -> Kind:
    name = form.name
    if form.spec is None or len(form.uses) < len(form.operand_types):
        return Kind.UNKNOWN
    if kind := _kinds().get(name):
        # In generic syntax an op parses without its operands.
        lacks_pointer = not all(form.groups.get(each.operand) for each in accesses(name))
        return Kind.UNKNOWN if lacks_pointer or (kind is Kind.INDEX and not form.operand_types) else kind
    if name != "spirv.Select" and t.PointerType in map(type, form.operand_types):
        is_cast = name in ops_that(Effect.REINTERPRETS) and t.PointerType in map(type, form.result_types)
        return Kind.CAST_POINTER if is_cast else Kind.OTHER
    if name.startswith(("spirv.OpGroup", "spirv.OpSubgroup")):
        return Kind.CROSS_LANES
    return Kind.COMPUTE if len(form.result_types) == 1 else Kind.OTHER


def means_nothing(form: Form) -> bool:
    """Decorations and debug information in the shape of an op."""
    instruction_set = form.get("set", StringAttr) if form.name.startswith("spirv.OpExtInst") else None
    if instruction_set and instruction_set.value != PRINTF_SET:
        return instruction_set.value.startswith("NonSemantic.") or "DebugInfo" in instruction_set.value
    return form.name in (DECORATE, "spirv.OpNop", "spirv.OpenCL.prefetch")


def has_other_spelling(form: Form) -> bool:
    """Whether `Spellings.of` has to look at each op of this form, and not just at one."""
    is_regular = bool(form.spec and form.spec.regular)
    return form.name == "spirv.SpecConstantOperation" or (is_regular and form.name in _dialect_names())


class Spellings:
    def __init__(self, specialization: Specialization) -> None:
        self._specialization = specialization
        self._sized: dict[t.Type, t.Type] = {}

    def of(self, op: Op) -> tuple[Form, Sequence[Value]]:
        inner = op.body[0] if op.name == "spirv.SpecConstantOperation" and op.body else op
        form, operands = op.form.wrapped or inner.form, inner.operands
        if form.spec and form.spec.regular and (name := _dialect_names().get(form.name)):
            form, operands = self._respelt(op, name)
        if any(map(symbols_in_type, (*form.operand_types, *form.result_types))):
            form = _copied(form)
            form.operand_types = [self.sized(op, each) for each in form.operand_types]
            form.result_types = [self.sized(op, each) for each in form.result_types]
        return form, operands

    def _respelt(self, op: Op, name: str) -> tuple[Form, Sequence[Value]]:
        """An instruction in the regular spelling, as the dialect's op: its scopes are attributes there."""
        form, operands = _copied(op.form), []
        form.name, form.entries = name, dict(form.entries)
        for part, _, value in filled(op.form):
            if isinstance(value, SymbolRefAttr) and part == "function":
                form.entries["callee"] = Entry("callee", value)
            elif isinstance(value, int) and value >= len(op.operands):
                raise Refusal(f"`{op.name}` lacks its operand `{part}`", op)
            elif isinstance(value, int) and part in _ENUMS:
                (key, kind), number = (
                    _ENUMS[part],
                    value_integer(op, op.operands[value], self._specialization),
                )
                if number is None:
                    raise Refusal(f"`{op.name}` cannot be run with a `{part}` that is no constant", op)
                form.entries[key] = Entry(key, EnumAttr(kind, enum(kind).names_of(number) or (), number))
            elif isinstance(value, int) and not part.endswith("_ids"):
                operands.append(op.operands[value])
        form.operand_types = [value.type for value in operands]
        form.groups = {access.operand: range(n, n + 1) for n, access in enumerate(accesses(name))}
        return form, operands

    def sized(self, user: Op, type_: t.Type) -> t.Type:
        if not symbols_in_type(type_):
            return type_
        if type_ not in self._sized:
            self._sized[type_] = self._specialized(user, type_)
        return self._sized[type_]

    def _specialized(self, user: Op, type_: t.Type) -> t.Type:
        if isinstance(type_, t.KhronosType) and type_.name == "OpTypeCooperativeMatrixKHR":
            element, *others = type_.operands
            scope, rows, columns, use = (self._number(user, each) for each in others)
            if min(rows, columns) < 1 or use not in range(len(_MATRIX_USES)):
                raise Refusal(f"a cooperative matrix here comes to {rows} by {columns}, of use {use}", user)
            scopes = enum("Scope").names_of(scope) or ("",)
            return t.CooperativeMatrixType(rows, columns, element, scopes[0], _MATRIX_USES[use])
        values = [self._field(user, getattr(type_, name)) for name in type_.fields]
        if isinstance(type_, t.ArrayType) and type_.length:
            values[0] = length = self._number(user, SymbolRefAttr(type_.length))
            if length < 1:
                raise Refusal(f"`@{type_.length}` is the length of an array, and comes to {length}", user)
        return type(type_)(*values)

    def _field(self, user: Op, value: object) -> object:
        if isinstance(value, t.Member):
            return value._replace(type=self.sized(user, value.type))
        if type(value) is tuple:
            return tuple(self._field(user, each) for each in value)
        return self.sized(user, value) if isinstance(value, t.Type) else value

    def _number(self, user: Op, written: object) -> int:
        try:
            bits = symbol_bits(user, written, self._specialization) if isinstance(written, Attr) else written
        except NotConstant as error:
            raise Refusal(f"a type cannot be sized {error}", user) from None
        if not isinstance(bits, int):
            raise Refusal(f"`{written}` gives a type its size, and is no integer", user)
        return wrapped(bits, 32)


def _copied(form: Form) -> Form:
    twin = copy(form)
    # What queries found out about the form need not hold for its twin.
    twin.facts = {}
    return twin
