"""What the simulator holds for an SSA value: its numbers in every invocation of a batch of workgroups.

The last two axes of every array are the workgroup and the invocation in it. Either has length 1 where the
value is the same all along it, so a constant is `(1, 1)` and a local id is `(1, invocations)`. Before them:

    scalar              nothing
    vector              (components,)
    matrix              (columns, rows)
    cooperative matrix  (length,): element `e`, row by row, is component `e // lanes` of lane `e % lanes`

These leading axes always have their full length. Integers are unsigned whatever their type says, and bf16 is
a float32 that has been rounded. An array or a struct is a tuple of `Held`, and a pointer is an `Address`.
No array is changed once it is made, so views are shared freely. Inactive invocations hold any numbers.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirv_mlir.ir import types as t

Array = NDArray[Any]
# Marks are of this type: 0 where a number is defined, else which `Origin` made it undefined.
MARK = np.int32
# The mark of what nothing has written. A load replaces it with one that names the load.
UNSET = -1
EVERYONE: Array = np.ones((1, 1), bool)
_SIGNED, _UNSIGNED = ({size: np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8)} for kind in "iu")
_FLOATS = {"f16": np.float16, "bf16": np.float32, "f32": np.float32, "f64": np.float64}


class Unsupported(Exception):
    """The simulator cannot run an op or hold a type. The text, if any, says which use of it."""


class Held:
    """`undefined` is None, or marks with as many axes as `data`, any of which may have length 1.

    The parts of an array or a struct carry their own marks.
    """

    __slots__ = ("data", "undefined")

    def __init__(self, data: Any, undefined: Array | None = None) -> None:
        self.data = data
        self.undefined = undefined


class Shared(Held):
    """An integer or a Boolean that all lanes share, as a Python number. `data` is made when first read."""

    __slots__ = ("number", "_dtype")

    def __init__(self, number: int, dtype: np.dtype[Any]) -> None:
        self.number, self._dtype, self.undefined = number, dtype, None

    def __getattr__(self, name: str) -> Any:
        if name != "data":
            raise AttributeError(name)
        self.data = np.array(self.number, self._dtype, ndmin=2)
        return self.data


def largest(data: Array) -> int:
    # On small arrays this takes a fraction of the time of `max`.
    number: int = data.item(data.argmax())
    return number


def dtype_of(type_: t.Type) -> np.dtype[Any]:
    """How the scalars of a scalar, vector, matrix or cooperative matrix are held."""
    scalar = type_ if isinstance(type_, t.ShapedType) else t.scalar_of(type_)
    if isinstance(scalar, t.IntegerType) and scalar.width in (1, 8, 16, 32, 64):
        return np.dtype(bool if scalar.width == 1 else f"u{scalar.width // 8}")
    if isinstance(scalar, t.FloatType) and scalar.name in _FLOATS:
        return np.dtype(_FLOATS[scalar.name])
    raise Unsupported(f"of type `{scalar}`")


def axes_of(type_: t.Type, subgroup_size: int) -> tuple[int, ...]:
    """The axes that stand before those of the workgroup and the invocation."""
    if isinstance(type_, t.VectorType):
        return (type_.count,)
    if isinstance(type_, t.MatrixType):
        return type_.count, type_.column.count
    if isinstance(type_, t.CooperativeMatrixType):
        return (-(-type_.rows * type_.columns // subgroup_size),)
    return ()


def signed(data: Array) -> Array:
    return data.view(_SIGNED[data.itemsize])


def unsigned(data: Array) -> Array:
    return data.view(_UNSIGNED[data.itemsize])


def to_bits(data: Array, type_: t.Type) -> Array:
    """The bit patterns of numbers of this type, as unsigned integers of its width."""
    return (unsigned(data) >> 16).astype(np.uint16) if t.scalar_of(type_) is t.BF16 else unsigned(data)


def from_bits(bits: Array, type_: t.Type) -> Array:
    scalar = t.scalar_of(type_)
    if scalar is t.BF16:
        return (bits.astype(np.uint32) << 16).view(np.float32)
    dtype = dtype_of(scalar)
    return bits != 0 if dtype.kind == "b" else bits.view(dtype)


def rounded_to_bf16(data: Array) -> Array:
    """The nearest bf16 to each float32, with ties to even."""
    bits = unsigned(data.astype(np.float32, copy=False))
    nearest = np.where(np.isnan(data), bits | 0x400000, bits + 0x7FFF + (bits >> 16 & 1))
    return (nearest & np.uint32(0xFFFF0000)).view(np.float32)


def joined(marks: Iterable[Array | None]) -> Array | None:
    """Undefined wherever any of these is."""
    present = [each for each in marks if each is not None]
    return reduce(np.maximum, present) if present else None


def per_invocation(value: Held) -> Array | None:
    """Marks with only the last two axes: undefined where any part of the value is."""
    if isinstance(value.data, tuple):
        return joined(map(per_invocation, value.data))
    marks = value.undefined
    return marks if marks is None or marks.ndim == 2 else marks.max(axis=tuple(range(marks.ndim - 2)))


def with_marks(value: Held, marks: Array | None) -> Held:
    """The value, undefined also where `marks` say."""
    if marks is None:
        return value
    if isinstance(value.data, tuple):
        return Held(tuple(with_marks(part, marks) for part in value.data))
    missing = getattr(value.data, "ndim", 2) - marks.ndim
    return Held(value.data, joined((value.undefined, marks.reshape((1,) * missing + marks.shape))))


def choose(condition: Array, first: Held, second: Held) -> Held:
    """`first` where the condition holds and `second` elsewhere, for values of any type."""
    if first is second or (type(first) is Shared is type(second) and first.number == second.number):
        return first
    one, other = first.data, second.data
    if isinstance(one, tuple):
        return Held(tuple(choose(condition, *parts) for parts in zip(one, other, strict=True)))
    data = np.where(condition, one, other) if isinstance(one, np.ndarray) else one.unless(~condition, other)
    if first.undefined is None and second.undefined is None:
        return Held(data)
    defined = np.zeros((1,) * getattr(data, "ndim", 2), MARK)
    marks = np.where(
        condition,
        defined if first.undefined is None else first.undefined,
        defined if second.undefined is None else second.undefined,
    )
    return Held(data, marks if marks.any() else None)


# The place of one number in an array: its part, its workgroup in the batch, and its invocation.
Spot = tuple[int, ...]


def first_spot(where: Array) -> Spot:
    """The first invocation that has a true, and the first part in which it has."""
    by_invocation = np.moveaxis(where, (-2, -1), (0, 1))
    group, local, *part = map(int, np.unravel_index(by_invocation.argmax(), by_invocation.shape))
    return (*part, group, local)


def at(array: Array, spot: Spot) -> Any:
    """The number at a spot, as if the array were broadcast to it."""
    spot = ((0,) * array.ndim + spot)[-array.ndim :]
    return array[tuple(index if extent > 1 else 0 for index, extent in zip(spot, array.shape))]
