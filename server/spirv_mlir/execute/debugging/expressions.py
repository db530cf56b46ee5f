"""Evaluates the expressions of `kernel/launch/conditions.py` for all invocations of a batch at once."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spirv_mlir.kernel.launch.conditions import Expression, Name, Operation, Undecidable, value_of
from spirv_mlir.simulator.values import EVERYONE, Array

# Where NumPy gives what Python would: always, for floats, and for integers too small to overflow.
_COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply}
_SMALL = 1 << 31


class Numbers(NamedTuple):
    """`known` is false for an invocation whose number is undefined, or has a division by zero in it."""

    numbers: Array
    known: Array = EVERYONE

    @property
    def is_true(self) -> Array:
        return np.asarray((self.numbers != 0) & self.known)

    @property
    def is_false(self) -> Array:
        return np.asarray((self.numbers == 0) & self.known)


def _no_names(name: str, path: object) -> int:
    raise AssertionError(name)


def _one_by_one(sign: str, *operands: Any) -> Any:
    try:
        return value_of(Operation(sign, operands), _no_names)
    except Undecidable:
        return None


def _widened(numbers: Array) -> Array | None:
    if numbers.dtype.kind == "f":
        return numbers.astype(np.float64)
    is_small = numbers.dtype.kind != "O" and int(numbers.min()) > -_SMALL and int(numbers.max()) < _SMALL
    return numbers.astype(np.int64) if is_small else None


def _operate(sign: str, operands: list[Numbers]) -> Numbers:
    left, right = operands[0], operands[-1]
    if sign == "not":
        return Numbers(left.is_false, left.known)
    if sign in ("and", "or"):
        join, dual = (np.logical_and, np.logical_or) if sign == "and" else (np.logical_or, np.logical_and)
        true = join(left.is_true, right.is_true)
        return Numbers(true, true | dual(left.is_false, right.is_false))
    known = left.known & right.known
    if sign in _COMPARISONS:
        return Numbers(np.asarray(_COMPARISONS[sign](left.numbers, right.numbers), bool), known)
    wide = [_widened(each.numbers) for each in operands]
    if sign in _ARITHMETIC and len(wide) == 2 and wide[0] is not None and wide[1] is not None:
        return Numbers(_ARITHMETIC[sign](wide[0], wide[1]), known)
    results = np.frompyfunc(partial(_one_by_one, sign), len(operands), 1)(
        *(each.numbers for each in operands)
    )
    is_decided = np.not_equal(results, None)  # type: ignore[call-overload, unused-ignore]
    return Numbers(np.where(is_decided, results, 0), known & is_decided)


def _like(literal: Expression, other: Numbers) -> Numbers | None:
    """`x == 0.1` must hold for the `float` nearest to 0.1, as it does in a kernel."""
    if isinstance(literal, Operation) and literal.sign == "-" and len(literal.operands) == 1:
        inner = _like(literal.operands[0], other)
        return inner and Numbers(-inner.numbers)
    if isinstance(literal, float) and other.numbers.dtype.kind == "f":
        rounded = np.array(literal, other.numbers.dtype, ndmin=2)
        return Numbers(rounded) if np.isfinite(rounded).all() else None
    return None


def evaluated(expression: Expression, read: Callable[[Name], Numbers]) -> Numbers:
    if isinstance(expression, Name):
        return read(expression)
    if not isinstance(expression, Operation):
        return Numbers(np.array(expression, ndmin=2))
    operands = [evaluated(each, read) for each in expression.operands]
    with np.errstate(all="ignore"):
        if expression.sign in _COMPARISONS:
            pairs = zip(expression.operands, operands, reversed(operands))
            operands = [_like(written, other) or own for written, own, other in pairs]
        return _operate(expression.sign, operands)
