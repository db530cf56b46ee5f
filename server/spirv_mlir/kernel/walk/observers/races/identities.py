"""Tells whether two lanes store different values, where neither value is known.

Each gets a fingerprint: sums and products are worked out with an arbitrary number for each element of a
buffer, so that `a + b - a` and `b` agree. An op that maps many inputs to one result, such as a comparison or
a maximum, may well give two lanes the same. It has no fingerprint, and nothing is said.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite, prod

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import float_value
from spirv_mlir.kernel.walk.observers.contents import Contents
from spirv_mlir.kernel.walk.values import terms
from spirv_mlir.kernel.walk.values.lanes import lanes_in
from spirv_mlir.kernel.walk.values.numbers import Number
from spirv_mlir.kernel.walk.values.terms import OPAQUE, Value, selected
from spirv_mlir.spec.ops import spirv_ops

_MAX_TRACED, _MAX_PARTS = 20_000, 16
_PRIME = (1 << 61) - 1
_SUMS = spirv_ops("IAdd FAdd GroupNonUniformIAdd GroupNonUniformFAdd")
_DIFFERENCES, _PRODUCTS = spirv_ops("ISub FSub SNegate FNegate"), spirv_ops("IMul FMul VectorTimesScalar")
_FUSED, _COPIES = spirv_ops("GL.Fma CL.fma"), spirv_ops("ConvertSToF ConvertUToF FConvert Bitcast")
# Other inputs give these another result.
_SCRAMBLERS = spirv_ops("FDiv Not GL.Exp GL.Log GL.Sqrt GL.InverseSqrt CL.exp CL.log CL.sqrt")
_TRACED = _SUMS | _DIFFERENCES | _PRODUCTS | _FUSED | _COPIES | _SCRAMBLERS
# One scalar: a value, the indices of a part of it, a lane, and the part's type.
Scalar = tuple[Value, tuple[int, ...], int, t.Type]


def _of_number(bits: int, type_: t.Type) -> int | None:
    if not isinstance(type_, t.FloatType):
        return bits % _PRIME
    if not isfinite(real := float_value(bits % (1 << type_.width), type_)):
        return None
    numerator, denominator = real.as_integer_ratio()
    return numerator * pow(denominator, -1, _PRIME) % _PRIME


def _of_op(name: str, operands: list[int]) -> int:
    if name in _SUMS:
        return sum(operands)
    if name in _DIFFERENCES:
        return sum(operands[:-1]) - operands[-1]
    if name in _PRODUCTS:
        return prod(operands)
    if name in _FUSED:
        return prod(operands[:-1]) + operands[-1]
    if name in _COPIES or (name == "spirv.FDiv" and operands[0] == 0):
        return operands[0]
    return hash((sorted(_SCRAMBLERS).index(name), *operands))


class Identities:
    def __init__(self, contents: Contents, subgroup_size: int) -> None:
        self._contents, self._subgroup_size = contents, subgroup_size
        self._known: dict[Scalar, int | None] = {}

    def differ(self, type_: t.Type, first: Value, first_lane: int, second: Value, second_lane: int) -> bool:
        for index in range(min(t.part_count(type_) or 0, _MAX_PARTS)):
            parts = terms.part_of(first, index), first_lane, terms.part_of(second, index), second_lane
            if self.differ(t.part_type(type_, index) or t.UNKNOWN, *parts):
                return True
        a, b = (
            terms.folded((*selected(value), lane, type_), self._inputs, self._combined, self._known)
            for value, lane in ((first, first_lane), (second, second_lane))
        )
        return a is not None and b is not None and a != b

    def _inputs(self, scalar: Scalar) -> Sequence[Scalar]:
        value, path, lane, type_ = scalar
        sources: list[tuple[Value, int]] = []
        if len(self._known) > _MAX_TRACED:
            return ()
        if isinstance(value, terms.Computed) and value.instruction.form.name in _TRACED:
            operands = zip(terms.operands_for(value, path) or (), value.instruction.form.operand_types)
            return [(*operand, lane, t.scalar_of(each)) for operand, each in operands]
        if isinstance(value, terms.Mixed):
            sources = [(each, lane) for lanes, each in value.ways if lanes >> lane & 1]
        elif isinstance(value, terms.Shuffled):
            sources = [(value.value, value.sources[lane])]
        elif isinstance(value, terms.Reduced) and value.instruction.form.name in _SUMS:
            size = self._subgroup_size
            sources = [(value.value, n) for n in lanes_in(value.lanes) if n // size == lane // size]
        elif isinstance(value, terms.Later) and value.is_sum:
            sources = [(value.second, lane)]
        elif isinstance(value, terms.Loaded):
            source = self._contents.source(value, lane) if value.pointer.is_known else (OPAQUE, 0)
            sources = [source] if source else []
        return [(*selected(each, path), n, type_) for each, n in sources]

    def _combined(self, scalar: Scalar, inputs: list[int | None]) -> int | None:
        (value, path, lane, type_), known = scalar, [each for each in inputs if each is not None]
        if isinstance(value, Number):
            return _of_number(value.at(lane), type_)
        if isinstance(value, terms.Loaded) and not inputs and len(self._known) <= _MAX_TRACED:
            memory = value.pointer.memory
            return (
                hash((memory.key, value.pointer.address(lane), path)) % _PRIME if memory.is_buffer else None
            )
        if len(known) < len(inputs) or not known:
            return None
        if isinstance(value, (terms.Computed, terms.Reduced)):
            return _of_op(value.instruction.form.name, known) % _PRIME
        # A sum is taken to differ between lanes after more rounds, where it did before them.
        return hash((known[0], 0)) % _PRIME if isinstance(value, terms.Later) else known[0]
