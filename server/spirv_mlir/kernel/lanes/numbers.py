"""What a value holds in each lane of a subgroup, and integer arithmetic on that."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from spirv_mlir.ir.integers import clamped, integer_ops, wrapped
from spirv_mlir.ir.ops import Value

# What a number rests on: loop-carried values taken on their first pass, and `STAND_IN`.
Assumptions = frozenset[Value | None]
# A value that all lanes share but that is known only at run time was counted as 0.
STAND_IN = None
NO_PITCHES: frozenset[int] = frozenset()
EXACT: Assumptions = frozenset()
_MAX_PITCHES = 8


class Vector:
    """One integer for each lane. Get one from `vector_of`, so that it is a cheap key for caches."""

    __slots__ = ("values", "low", "high")

    def __init__(self, values: tuple[int, ...]) -> None:
        self.values, self.low, self.high = values, min(values), max(values)


vector_of = lru_cache(4096)(Vector)


class Number(NamedTuple):
    """`vector` plus `offset` in each lane; with no vector, all lanes share it.

    `pitches` are the constants that its varying terms were multiplied by: the row lengths of a flat array.
    """

    vector: Vector | None
    offset: int
    assumes: Assumptions = EXACT
    pitches: frozenset[int] = NO_PITCHES

    def lanes(self, count: int) -> list[int]:
        return [value + self.offset for value in self.vector.values] if self.vector else [self.offset] * count


class Unknown(NamedTuple):
    """`reason` completes the sentence "The address …"."""

    reason: str


SHARED = Number(None, 0, frozenset([STAND_IN]))


def number_of(
    values: Sequence[int], assumes: Assumptions = EXACT, pitches: frozenset[int] = NO_PITCHES
) -> Number:
    return _simplified(vector_of(tuple(values)), 0, assumes, pitches)


def _simplified(vector: Vector, offset: int, assumes: Assumptions, pitches: frozenset[int]) -> Number:
    # Lanes that agree only because of an assumption still count as varying.
    if not assumes and vector.low == vector.high:
        return Number(None, vector.values[0] + offset)
    if len(pitches) > _MAX_PITCHES:
        pitches = frozenset(sorted(pitches)[-_MAX_PITCHES:])
    return Number(vector, offset, assumes, pitches)


# A number's vector and offset, and its width in bits.
Operand = tuple[Vector | None, int, int]


def columns_of(operands: Sequence[Operand], is_signed: bool) -> list[Sequence[int]]:
    """Each operand's number in each lane, as an op reads it. There is one lane if none varies."""
    count = max([len(vector.values) if vector else 1 for vector, _, _ in operands])
    return [
        _cut([value + offset for value in vector.values] if offset else vector.values, bits, is_signed)
        if vector
        else [wrapped(offset, bits, is_signed)] * count
        for vector, offset, bits in operands
    ]


def _cut(values: Sequence[int], width: int, is_signed: bool = True) -> Sequence[int]:
    half, mask = 1 << width >> 1 if is_signed else 0, (1 << width) - 1
    if -half <= min(values) and max(values) <= mask - half:
        return values
    return [((value + half) & mask) - half for value in values]


@lru_cache(4096)
def _apply(name: str, width: int, *operands: Operand) -> Vector | None:
    """An integer op's result in each lane, cut to `width` bits. None if it is undefined in some lane."""
    operation = integer_ops(operands[0][2])[name]
    columns = columns_of(operands, operation.is_signed)
    # A clamp's bounds may cross only because a run-time bound was counted as 0.
    is_undefined = None if operation.compute is clamped else operation.is_undefined
    if is_undefined and any(map(is_undefined, *columns)):
        return None
    return vector_of(tuple(_cut(list(map(operation.compute, *columns)), width)))


def add(a: Number, b: Number, width: int) -> Number:
    """Adding a shared value leaves the vector as it is, which is what unrolled code mostly does."""
    offset = wrapped(a.offset + b.offset, width)
    assumes = a.assumes | b.assumes if b.assumes else a.assumes
    if b.vector is None:
        return Number(a.vector, offset, assumes, a.pitches)
    if a.vector is None:
        return Number(b.vector, offset, assumes, b.pitches)
    total = _apply("spirv.IAdd", width, (a.vector, 0, width), (b.vector, 0, width))
    assert total
    return _simplified(total, offset, assumes, a.pitches | b.pitches)


def _scale(a: Number, factor: int, assumes: Assumptions, width: int) -> Number:
    offset = wrapped(a.offset * factor, width)
    if a.vector is None:
        return Number(None, offset, assumes)
    product = _apply("spirv.IMul", width, (a.vector, 0, width), (None, factor, width))
    assert product
    pitches = [abs(factor) * pitch for pitch in (1, *a.pitches)]
    return _simplified(product, offset, assumes, frozenset(pitch for pitch in pitches if 1 < pitch < 2**32))


def compute(name: str, operands: Sequence[Number], widths: Sequence[int], width: int) -> Number | Unknown:
    """Applies an op of `ir/integers.py`. `widths` are the operands' bits, and `width` the result's."""
    a, b = operands[0], operands[-1]
    if name == "spirv.IAdd":
        return add(a, b, width)
    if name == "spirv.ISub":
        return add(a, _scale(b, -1, b.assumes, width), width)
    assumes = EXACT.union(*[operand.assumes for operand in operands])
    if name == "spirv.IMul" and not (a.vector and b.vector):
        return _scale(b, a.offset, assumes, width) if b.vector else _scale(a, b.offset, assumes, width)
    is_shift = name.startswith("spirv.Shift") and b.vector is None and 0 <= b.offset < width
    if is_shift and name == "spirv.ShiftLeftLogical":
        return _scale(a, 1 << b.offset, assumes, width)
    result = _apply(name, width, *[(n.vector, n.offset, bits) for n, bits in zip(operands, widths)])
    if not any(operand.vector for operand in operands):
        return (
            Number(None, result.values[0], assumes) if result else Number(None, 0, assumes | SHARED.assumes)
        )
    if result is None:
        if STAND_IN in assumes:
            return Unknown("divides or shifts by a value that is known only at run time")
        return Unknown("divides by zero or shifts too far")
    pitches = NO_PITCHES.union(*[operand.pitches for operand in operands])
    if is_shift or (name in ("spirv.UDiv", "spirv.SDiv") and b.vector is None):
        divisor = 1 << b.offset if is_shift else abs(b.offset)
        pitches = frozenset(pitch // divisor for pitch in pitches if pitch > divisor and pitch % divisor == 0)
    return _simplified(result, 0, assumes, pitches)
