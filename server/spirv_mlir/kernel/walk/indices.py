"""A short cut for sums and products far from any overflow, which is most of what compiler output does."""

from __future__ import annotations

import operator
from functools import lru_cache

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.lanes.numbers import EXACT, NO_PITCHES, Number, Vector, vector_of
from spirv_mlir.kernel.walk.arithmetic import Step
from spirv_mlir.kernel.walk.values import OPAQUE
from spirv_mlir.kernel.walk.workgroup import Workgroup

# The sum of two numbers below this fits in 32 bits.
_SMALL = 1 << 30
# Twice as fast as calling `Number`.
_new = tuple.__new__


@lru_cache(4096)
def _sum_of(a: Vector, b: Vector) -> Vector:
    return vector_of(tuple(map(operator.add, a.values, b.values)))


@lru_cache(4096)
def _product_of(vector: Vector, factor: int) -> Vector:
    return vector_of(tuple([value * factor for value in vector.values]))


def index_step(is_sum: bool, general: Step) -> Step:
    """The step of an `IAdd` or an `IMul` of 32 bits or more. It leaves all hard cases to `general`."""

    def step(workgroup: Workgroup, op: Op) -> None:
        values, operands = workgroup.values, op.operands
        a, b = values.get(operands[0], OPAQUE), values.get(operands[1], OPAQUE)
        if type(a) is Number and type(b) is Number:
            first, second = a[0], b[0]
            if is_sum:
                vector, offset = _sum_of(first, second) if first and second else first or second, a[1] + b[1]
            else:
                vector, offset = first and _product_of(first, b[1]), a[1] * b[1]
            is_small = vector is None or -_SMALL < vector.low < vector.high < _SMALL
            if is_small and -_SMALL < offset < _SMALL and (is_sum or second is None):
                values[op.results[0]] = _new(Number, (vector, offset, EXACT, NO_PITCHES))
                return
        elif (a is OPAQUE or b is OPAQUE) and not workgroup.search.follows_data:
            values[op.results[0]] = OPAQUE
            return
        general(workgroup, op)

    return step
