"""The op table: one row per op, which the parser, checks, printer, encoder, decoder and editor all read.

A row's `arguments` lists operands as `name:constraint` and attributes as `name=kind`, in the order that
the instruction has them; `?` after a name makes it optional and `*` variadic. A constraint is
alternatives joined by `|`: a class of types (`int`, `pointer`…), or a container of some, as in
`vector(f16,f32)`, with the lengths after a `;` where they are not SPIR-V's usual ones.

`syntax` is a format in the notation of MLIR's declarative formats, or `@rule` for a rule of the grammar.
`same` lists groups of operands and results that have one type, and `derived` lists `[to, how, from]`.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Any, NamedTuple

from spirv_mlir.spec import khronos
from spirv_mlir.spec.regular import SYNTAX, regular_row
from spirv_mlir.spec.tables import table

_FIELD = re.compile(r"(\w+)([?*]?)([:=])(.*)")
# The instructions that take their operands in another order than their op, in some release of MLIR.
_ORDERS = {
    "spirv.INTEL.MaskedScatter": ("input_vector", "ptr_vector", "alignment", "mask"),
    "spirv.GroupNonUniformQuadSwap": ("execution_scope", "value", "direction"),
}


class Field(NamedTuple):
    name: str
    arity: str  # "", "?" or "*"
    is_attribute: bool
    # A type constraint; or an attribute's kind, such as `i32`, `symbol` or `enum:Scope`.
    constraint: str

    @property
    def enum(self) -> str | None:
        return self.constraint[5:] if self.constraint.startswith("enum:") else None


def _field(text: str) -> Field:
    match = _FIELD.fullmatch(text)
    assert match, text
    return Field(match[1], match[2], match[3] == "=", match[4])


class OpSpec:
    def __init__(self, name: str, row: dict[str, Any]) -> None:
        self.name = name
        self.row = row
        self.arguments = tuple(map(_field, row.get("arguments", ())))
        self.operands = tuple(field for field in self.arguments if not field.is_attribute)
        self.attributes = {field.name: field for field in self.arguments if field.is_attribute}
        self.results = tuple(map(_field, row.get("results", ())))
        self.syntax: str = row["syntax"]
        self.regions: int = row.get("regions", 0)
        self.traits = frozenset(row.get("traits", ()))
        self.same: list[list[str]] = row.get("same", [])
        self.same_scalar: list[list[str]] = row.get("same_scalar", [])
        self.derived: list[list[str]] = row.get("derived", [])
        self.instruction_set: str = row.get("set", khronos.CORE)
        self.opcode: int | None = row.get("opcode")
        # Only MLIR newer than 22 has it.
        self.newer: bool = row.get("newer", False)
        # No MLIR has it: it is an instruction in the spelling of `spec/regular.py`.
        self.regular = self.syntax == SYNTAX

    @property
    def instruction(self) -> khronos.Fact | None:
        return (
            None if self.opcode is None else khronos.instructions(self.instruction_set).by_value(self.opcode)
        )

    def __repr__(self) -> str:
        return f"<OpSpec {self.name}>"


@cache
def op_rows() -> dict[str, Any]:
    """MLIR 22's ops, which a script generates, and those that newer MLIR adds."""
    return table("ops") | {name: row | {"newer": True} for name, row in table("newer_ops").items()}


@cache
def _spec(name: str) -> OpSpec:
    return OpSpec(name, op_rows()[name])


_regular_specs: dict[str, OpSpec] = {}


def op_spec(name: str) -> OpSpec | None:
    """The row of one of the dialect's ops, or of an instruction in the regular spelling."""
    if name in op_rows():
        return _spec(name)
    if (
        name not in _regular_specs
        and name.startswith(("spirv.Op", "spirv.GLSL."))
        and (row := regular_row(name))
    ):
        return _regular_specs.setdefault(name, OpSpec(name, row))
    return _regular_specs.get(name)


@cache
def _names_by_opcode() -> dict[tuple[str, int], str]:
    rows = op_rows().items()
    return {(row.get("set", khronos.CORE), row["opcode"]): name for name, row in rows if "opcode" in row}


def dialect_op(instruction_set: str, opcode: int) -> OpSpec | None:
    """The dialect's own op for an instruction."""
    return op_spec(_names_by_opcode().get((instruction_set, opcode), ""))


@cache
def newer_spec(spec: OpSpec) -> OpSpec:
    """The row as newer MLIR has it. For most ops that is the same object."""
    changes = table("changed_ops").get(spec.name)
    return OpSpec(spec.name, spec.row | changes | {"newer": True}) if changes and not spec.newer else spec


@cache
def instruction_fields(spec: OpSpec) -> tuple[tuple[Field, str], ...]:
    """An op's operands and attributes in its instruction's order, each with the kind that it has there.

    So an enum attribute may be the id of a constant, and an operand a `LiteralInteger`.
    """
    fields = list(spec.arguments)
    if order := _ORDERS.get(spec.name):
        fields.sort(key=lambda field: order.index(field.name))
    operands = spec.instruction.operands if spec.instruction else ()
    kinds = [operand.kind for operand in operands if not operand.kind.startswith("IdResult")]
    return tuple(zip(fields, kinds + [""] * len(fields)))


def spirv_ops(names: str) -> frozenset[str]:
    """The full names for a list such as `"Load GL.Fma"`."""
    return frozenset(f"spirv.{name}" for name in names.split())


def khronos_instruction(name: str) -> khronos.Fact | None:
    """The instruction that an op of this name would be, by the dialect's way of naming."""
    *prefix, last = name.split(".")[1:]
    if prefix in (["GL"], ["CL"]):
        return khronos.instructions(khronos.GLSL if prefix == ["GL"] else khronos.OPENCL).get(last)
    return khronos.instructions().get(f"Op{last}{''.join(prefix)}")


def regular_spelling(name: str) -> str | None:
    """The regular name of the instruction that an op of this name would be."""
    fact = khronos_instruction(name)
    prefix = {"GL": "spirv.GLSL.", "CL": "spirv.OpenCL."}.get(name.split(".")[1], "spirv.")
    return prefix + fact.name if fact and op_spec(prefix + fact.name) else None
