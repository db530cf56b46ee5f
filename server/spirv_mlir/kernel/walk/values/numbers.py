"""Known numbers in each lane, and arithmetic on them. Loops repeat, so results are cached."""

from __future__ import annotations

import operator
from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache

from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.kernel.walk.values.lanes import Lanes, lanes_in, lanes_where

_MAX_PITCHES = 8
_NO_PITCHES: frozenset[int] = frozenset()


class Vector:
    """One integer for each lane. Get one from `vector_of`, so that it is a cheap key for caches.

    `pitches` are the constants that its terms were multiplied by: the row lengths of a flat array.
    """

    __slots__ = ("values", "pitches", "low", "high")

    def __init__(self, values: tuple[int, ...], pitches: frozenset[int] = _NO_PITCHES) -> None:
        self.values, self.low, self.high = values, min(values), max(values)
        self.pitches = pitches if len(pitches) <= _MAX_PITCHES else frozenset(sorted(pitches)[-_MAX_PITCHES:])


vector_of = lru_cache(2048)(Vector)


class Number:
    """`vector` plus `offset` in each lane, in its type's signed range: true is -1, and a float its bits."""

    __slots__ = ("vector", "offset")

    def __init__(self, vector: Vector | None, offset: int) -> None:
        self.vector, self.offset = vector, offset

    def at(self, lane: int) -> int:
        return self.vector.values[lane] + self.offset if self.vector else self.offset

    @property
    def low(self) -> int:
        return self.vector.low + self.offset if self.vector else self.offset

    def lanes_between(self, low: int, high: int) -> Lanes:
        vector, low, high = self.vector, low - self.offset, high - self.offset
        if vector is None:
            return -(low <= 0 <= high)
        if low <= vector.low and vector.high <= high:
            return -1
        return _lanes_between(vector, max(low, vector.low), min(high, vector.high))


ZERO = Number(None, 0)
# A number's vector and offset, and its width in bits.
_Operand = tuple[Vector | None, int, int]


@lru_cache(2048)
def _lanes_between(vector: Vector, low: int, high: int) -> Lanes:
    return lanes_where([low <= value <= high for value in vector.values])


def number_of(values: Sequence[int], pitches: frozenset[int] = _NO_PITCHES) -> Number:
    vector = vector_of(tuple(values), pitches)
    return Number(vector, 0) if vector.low < vector.high else Number(None, vector.low)


@lru_cache(2048)
def moved(start: Vector | None, steps: Vector, factor: int) -> Vector:
    """`start` plus `factor` times `steps`."""
    values, pitches = steps.values, steps.pitches
    if factor != 1:
        values = tuple([value * factor for value in values])
        pitches = frozenset(n for pitch in (1, *pitches) if 1 < (n := abs(factor) * pitch) < 1 << 32)
    if start:
        values, pitches = tuple(map(operator.add, start.values, values)), pitches | start.pitches
    return vector_of(values, pitches)


def _fitting(vector: Vector | None, offset: int, half: int) -> Number | None:
    if vector is None:
        return Number(None, offset) if -half <= offset < half else None
    low, high = vector.low + offset, vector.high + offset
    return Number(vector, offset) if -half <= low < high < half else None


def plain_sum(a: Number, b: Number, half: int) -> Number | None:
    """None if it leaves the range from `-half` up to `half`, or if the lanes' differences cancel."""
    vector = moved(a.vector, b.vector, 1) if a.vector and b.vector else a.vector or b.vector
    return _fitting(vector, a.offset + b.offset, half)


def plain_product(a: Number, b: Number, half: int) -> Number | None:
    """As `plain_sum`, and None too if both factors differ by lane."""
    if b.vector:
        a, b = b, a
    if b.vector:
        return None
    return _fitting(a.vector and moved(None, a.vector, b.offset), a.offset * b.offset, half)


def _cut(values: Sequence[int], width: int, is_signed: bool = True) -> Sequence[int]:
    half, mask = 1 << width >> 1 if is_signed else 0, (1 << width) - 1
    if -half <= min(values) and max(values) <= mask - half:
        return values
    return [((value + half) & mask) - half for value in values]


def _operands(numbers: Sequence[Number], widths: Sequence[int]) -> list[_Operand]:
    return [(number.vector, number.offset, width) for number, width in zip(numbers, widths)]


def _columns(operands: Sequence[_Operand], is_signed: bool) -> list[Sequence[int]]:
    """Each operand's number in each lane, as an op reads it. There is one lane if none varies."""
    count = max([len(vector.values) if vector else 1 for vector, _, _ in operands])
    return [
        _cut([value + offset for value in vector.values] if offset else vector.values, width, is_signed)
        if vector
        else [wrapped(offset, width, is_signed)] * count
        for vector, offset, width in operands
    ]


def columns(numbers: Sequence[Number], width: int, is_signed: bool = True) -> list[Sequence[int]]:
    return _columns(_operands(numbers, [width] * len(numbers)), is_signed)


@lru_cache(2048)
def _computed(name: str, width: int, *operands: _Operand) -> Number:
    meaning = integer_ops(operands[0][2])[name]
    numbers, is_undefined = _columns(operands, meaning.is_signed), meaning.is_undefined
    if is_undefined and any(map(is_undefined, *numbers)):
        results = [0 if is_undefined(*row) else meaning.compute(*row) for row in zip(*numbers)]
    else:
        results = list(map(meaning.compute, *numbers))
    pitches = _NO_PITCHES.union(*[vector.pitches for vector, _, _ in operands if vector])
    last = 0 if operands[-1][0] else operands[-1][1]
    if name.startswith("spirv.ShiftRight") or name.endswith("Div"):
        divisor = abs(last) if name.endswith("Div") else 1 << last % 64
        pitches = frozenset(n // divisor for n in pitches if 0 < divisor < n and n % divisor == 0)
    return number_of(_cut(results, width), pitches)


def computed(name: str, numbers: Sequence[Number], widths: Sequence[int], width: int) -> Number:
    """An op of `ir/integers.py`, which gives 0 where it is undefined. `width` is that of the result."""
    a, b, half, result = numbers[0], numbers[-1], 1 << width >> 1, None
    if name == "spirv.IAdd":
        result = plain_sum(a, b, half)
    elif name == "spirv.ISub":
        result = _fitting(moved(a.vector, b.vector, -1) if b.vector else a.vector, a.offset - b.offset, half)
    elif name == "spirv.IMul":
        result = plain_product(a, b, half)
    elif name == "spirv.ShiftLeftLogical" and b.vector is None and 0 <= b.offset < width:
        result = plain_product(a, Number(None, 1 << b.offset), half)
    return result or _computed(name, width, *_operands(numbers, widths))


@lru_cache(2048)
def _holding(test: Callable[..., object], is_signed: bool, *operands: _Operand) -> Lanes:
    flags = list(map(test, *_columns(operands, is_signed)))
    return -bool(flags[0]) if len(flags) == 1 else lanes_where(flags)


def lanes_holding(
    test: Callable[..., object], is_signed: bool, numbers: Sequence[Number], widths: Sequence[int]
) -> Lanes:
    return _holding(test, is_signed, *_operands(numbers, widths))


@lru_cache(2048)
def _blended(lanes: Lanes, count: int, *operands: _Operand) -> Number:
    chosen, others = _columns(operands, True)
    values = list(others) * (count // len(others))
    for lane in lanes_in(lanes & (1 << count) - 1):
        values[lane] = chosen[lane % len(chosen)]
    return number_of(values, _NO_PITCHES.union(*[vector.pitches for vector, _, _ in operands if vector]))


def blended_numbers(lanes: Lanes, first: Number, second: Number, count: int) -> Number:
    """`first` in some of `count` lanes, and `second` in the others."""
    if first.vector is second.vector and first.offset == second.offset:
        return first
    return _blended(lanes, count, (first.vector, first.offset, 64), (second.vector, second.offset, 64))


def floats_of(bits: Sequence[int]) -> Sequence[float]:
    return array("f", array("i", bits).tobytes())


def bits_of(floats: Sequence[float]) -> Sequence[int]:
    """Rounds each to 32 bits."""
    return array("i", array("f", floats).tobytes())
