"""The variables that feed a function's multiply-accumulates, which want banks of their own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from spirv_mlir.analysis.data_flow import (
    Origins,
    Variable,
    derivation_of,
    origins_in,
    sources_of,
    variable_of,
)
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.ir.layout import layout_of, size_of
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.queries import function_query
from spirv_mlir.ir.types import PointerType, Type, part_type
from spirv_mlir.spec.effects import Effect, ops_that

_FUSED = ops_that(Effect.MULTIPLY_ACCUMULATES)
_MULTIPLIES = ops_that(Effect.MULTIPLIES)
_ADDS = ops_that(Effect.ADDS)
_STORES = ops_that(Effect.STORES)
_ACCESS_CHAINS = ops_that(Effect.INDEXES_POINTER)


class Buffer(NamedTuple):
    """Each store of loaded data stays in one aligned block of `min_block_size` bytes; 0 with no store."""

    variable: Variable
    size: int | None
    min_block_size: int


class Group(NamedTuple):
    """A multiply that feeds an add stands in `instructions` as the multiply."""

    function: Op
    instructions: list[Op]
    buffers: list[Buffer]


def _loaded_from(origins: Origins, values: Iterable[Value]) -> set[Variable]:
    return {
        variable for value in values for variable in origins.loaded.get(value, ()) if not variable.is_built_in
    }


def _index_values(ops: list[Op]) -> set[Value]:
    """The values that indices are computed from, back to where they are loaded."""
    pending = [index for op in ops if op.form.name in _ACCESS_CHAINS for index in op.operands[1:]]
    stored: dict[Value, list[Value]] = {}
    for op in ops:
        if op.form.name == "spirv.Store" and op.operands and op.operands[0].op:
            stored.setdefault(op.operands[0], []).extend(op.operands[1:])
    found = set(pending)
    while pending:
        value = pending.pop()
        inputs = [*(value.op.operands if value.op else ()), *sources_of(value)]
        if value.op and value.op.name == "spirv.Variable":
            inputs += stored.get(value, ())
        pending += [operand for operand in inputs if operand not in found]
        found.update(inputs)
    return found


def _accumulations(ops: list[Op], origins: Origins) -> Iterator[tuple[Op, set[Variable]]]:
    """Each multiply-accumulate, with the variables that it reads."""
    indices: set[Value] | None = None
    for op in ops:
        name = op.form.name
        if name in _FUSED:
            operands = list(op.operands)
        elif name in _MULTIPLIES and op.results:
            adds = [user for user in op.results[0].uses if user.form.name in _ADDS]
            if not adds:
                continue
            operands = [*op.operands, *[operand for add in adds for operand in add.operands]]
        else:
            continue
        # Zero points of quantized data are no part of a group.
        if any(
            variable.name[1:].lstrip('"').startswith("zp_")
            for variable in _loaded_from(origins, operands[:2])
        ):
            continue
        variables = _loaded_from(origins, operands)
        if name == "spirv.IMul":
            # `row * pitch + column` has the same ops, but works out an address.
            if not variables:
                continue
            indices = _index_values(ops) if indices is None else indices
            if op.results[0] in indices:
                continue
        yield op, variables


def _constant_offset(pointer: Value) -> int:
    """The bytes from its variable's start; 0 unless every index on the way is a constant."""
    offset = 0
    for op in derivation_of(pointer, ops_that(Effect.INDEXES_POINTER | Effect.REINTERPRETS)):
        pointer = op.operands[0]
        type_: Type | None = getattr(pointer.type, "pointee", None)
        for place, operand in enumerate(op.operands[1:]):
            index = constant_integer(operand, guests=True)
            if index is None or type_ is None:
                return 0
            if place == 0 and op.name in ops_that(Effect.STEPS_POINTER):
                offset += index * (size_of(type_) or 0)
            else:
                offset += layout_of(type_).offset(index) or 0
                type_ = part_type(type_, index)
    return max(offset, 0) if variable_of(pointer) else 0


def _min_block_sizes(ops: list[Op], origins: Origins) -> Mapping[Variable, int]:
    sizes: dict[Variable, int] = {}
    for op in ops:
        if op.form.name in _STORES and len(op.operands) > 1 and op.operands[1] in origins.loaded:
            width = size_of(op.operands[1].type)
        elif (
            op.form.name == "spirv.CopyMemory"
            and op.operands
            and isinstance(op.operands[0].type, PointerType)
        ):
            width = size_of(op.operands[0].type.pointee)
        else:
            continue
        first = _constant_offset(op.operands[0])
        span = 1 << (first ^ (first + width - 1)).bit_length() if width else 0
        for variable in origins.pointed.get(op.operands[0], ()):
            sizes[variable] = max(sizes.get(variable, 0), span)
    return sizes


def _position(variable: Variable) -> tuple[object, int]:
    definition = variable.definition
    if isinstance(definition, Op):
        return definition.start, 0
    return (definition.op or definition.block.region.op).start, definition.index


@function_query
def group_of(function: Op) -> Group | None:
    """None if no multiply-accumulate of the function reads a variable."""
    ops, origins = [op for op in function.walk() if not op.form.broken], origins_in(function)
    accumulations = dict(_accumulations(ops, origins))
    variables = sorted(set().union(*accumulations.values()), key=_position)
    if not variables:
        return None
    blocks = _min_block_sizes(ops, origins)
    return Group(
        function, list(accumulations), [Buffer(v, size_of(v.type), blocks.get(v, 0)) for v in variables]
    )
