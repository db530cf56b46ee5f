"""Where a value or a pointer comes from: through block arguments, constructs, variables and access chains."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spirv_mlir.analysis.control_flow import Edge, edges_into, merge_op_of
from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.queries import function_query
from spirv_mlir.ir.types import PointerType, Type
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.ops import spirv_ops

_ACCESS_CHAINS = ops_that(Effect.INDEXES_POINTER)
_CONSTRUCTS = ops_that(Effect.IS_CONSTRUCT)
_CONVERSIONS = ops_that(Effect.REINTERPRETS | Effect.CONVERTS_WIDTH | Effect.CONVERTS_KIND) | spirv_ops(
    """SatConvertSToU SatConvertUToS INTEL.ConvertBF16ToF INTEL.ConvertFToBF16 INTEL.RoundFToTF32
    GL.UnpackHalf2x16 GL.UnpackSnorm4x8"""
)
_PICKS = spirv_ops(
    """CompositeExtract VectorExtractDynamic GroupNonUniformShuffle GroupNonUniformShuffleXor
    GroupNonUniformShuffleUp GroupNonUniformShuffleDown"""
)
# The ops that only move data about, and how many of their operands are that data.
_MOVES: dict[str, int | None] = {
    **dict.fromkeys(_ACCESS_CHAINS | _CONVERSIONS | _PICKS, 1),
    **dict.fromkeys(spirv_ops("CompositeInsert VectorInsertDynamic VectorShuffle"), 2),
    "spirv.CompositeConstruct": None,
}


class Variable(NamedTuple):
    """`definition` is a global's op, or the value that is a local variable or a pointer argument."""

    name: str
    definition: Op | Value
    type: Type

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.definition, Op) and "built_in" in self.definition.form.entries


class Origins(NamedTuple):
    """For a function's values: the variables that a pointer may point into, and that data was loaded from."""

    pointed: Mapping[Value, frozenset[Variable]]
    loaded: Mapping[Value, frozenset[Variable]]


def derivation_of(pointer: Value, through: frozenset[str] = _ACCESS_CHAINS) -> list[Op]:
    """The ops, last first, that each make a pointer out of their first operand and so lead to this one."""
    found: dict[Op, None] = {}
    while (op := pointer.op) and op.form.name in through and op.operands and op not in found:
        found[op], pointer = None, op.operands[0]
    return list(found)


def base_of(pointer: Value) -> Value:
    """The pointer that this one comes from through any number of access chains."""
    chains = derivation_of(pointer)
    return chains[-1].operands[0] if chains else pointer


def variable_of(value: Value) -> Variable | None:
    """The variable that a pointer is, as opposed to one that it points into."""
    op, type_ = value.op, value.type
    if not isinstance(type_, PointerType):
        return None
    if op is None:
        region = value.block.region
        is_parameter = region.op is region.function and value.block is region.blocks[0]
        return Variable(value.name, value, type_.pointee) if is_parameter else None
    if op.name == "spirv.Variable":
        return Variable(value.name, value, type_.pointee)
    reference = op.form.get("variable", SymbolRefAttr) if op.name == "spirv.mlir.addressof" else None
    definition = op.lookup(reference) if reference else None
    return Variable(str(reference), definition, type_.pointee) if definition else None


def _passed_along(edge: Edge, argument: Value) -> Value | None:
    passed = edge.branch.form.successors[edge.successor].operands
    return edge.branch.operands[passed[argument.index]] if argument.index < len(passed) else None


def sources_of(value: Value) -> Sequence[Value]:
    """The values whose data this one may get, unchanged but for its type or place. Memory is not followed."""
    op = value.op
    if op is None:
        edges = edges_into(value.block.region).get(value.block, ())
        return [source for edge in edges if (source := _passed_along(edge, value))]
    if op.form.name in _CONSTRUCTS:
        end = merge_op_of(op)
        return end.operands[value.index : value.index + 1] if end else ()
    if op.form.broken:
        return ()
    if op.form.name == "spirv.Select" and isinstance(value.type, PointerType):
        return op.operands[1:]
    return op.operands[: _MOVES.get(op.form.name, 0)]


@function_query
def origins_in(function: Op) -> Origins:
    ops, loads = list(function.walk()), ops_that(Effect.LOADS)
    values = [value for op in ops if not op.form.broken for value in op.results]
    values += [
        value for op in ops for region in op.regions for block in region.blocks for value in block.arguments
    ]
    receivers: dict[Value, list[Value]] = {}
    for value in values:
        for source in sources_of(value):
            receivers.setdefault(source, []).append(value)

    def spread(found: dict[Value, frozenset[Variable]]) -> dict[Value, frozenset[Variable]]:
        pending = list(found)
        while pending:
            variables = found[source := pending.pop()]
            for receiver in receivers.get(source, ()):
                if receiver not in found or not variables <= found[receiver]:
                    found[receiver] = found[receiver] | variables if receiver in found else variables
                    pending.append(receiver)
        return found

    pointed = spread({value: frozenset([variable]) for value in values if (variable := variable_of(value))})
    loaded = {
        value: pointed.get(op.operands[0], frozenset())
        for value in values
        if (op := value.op) and op.form.name in loads and op.operands
    }
    return Origins(pointed, spread(loaded))
