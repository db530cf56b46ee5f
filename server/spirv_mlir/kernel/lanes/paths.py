"""Pointers: where each lane points within a variable, and how it got there."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from spirv_mlir.ir.layout import layout_of, size_of
from spirv_mlir.ir.types import ArrayType, RuntimeArrayType, StructType, Type, part_type
from spirv_mlir.kernel.lanes.numbers import EXACT, NO_PITCHES, Assumptions, Number, Unknown, Vector


class Step(NamedTuple):
    """An index into an array of `length` elements, each `stride` bytes after the last."""

    length: int | None
    stride: int
    indices: Vector | None
    pitches: frozenset[int]


class Path:
    """The part of a pointer that unrolled accesses share. With no `addresses`, all lanes have one."""

    __slots__ = ("pointee", "addresses", "steps", "width")

    def __init__(self, pointee: Type, addresses: tuple[int, ...] | None, steps: tuple[Step, ...]) -> None:
        self.pointee, self.addresses, self.steps = pointee, addresses, steps
        self.width = size_of(pointee)


class Pointer(NamedTuple):
    """Points `offset` bytes past the path's addresses, in the variable called `buffer`."""

    buffer: str
    path: Path
    offset: int = 0
    assumes: Assumptions = EXACT
    built_in: str = ""


_NO_LAYOUT = Unknown("lies in a type whose layout is not known")
# Only the innermost arrays matter to padding, and pointer arithmetic may go on without end.
_MAX_STEPS = 8


@lru_cache(1024)
def start_of(pointee: Type) -> Path:
    return Path(pointee, None, ())


@lru_cache(1024)
def retyped(path: Path, pointee: Type) -> Path:
    return Path(pointee, path.addresses, path.steps)


@lru_cache(4096)
def member_of(path: Path, index: int) -> tuple[Path, int] | None:
    """The path to a member of a struct, and the member's offset."""
    part, offset = part_type(path.pointee, index), layout_of(path.pointee).offset(index)
    return None if part is None or offset is None else (retyped(path, part), offset)


@lru_cache(4096)
def element_of(
    path: Path, index: Vector | None, pitches: frozenset[int], steps_base: bool
) -> tuple[Path, int] | None:
    """The path to each lane's element, and the bytes from one element to the next."""
    container = path.pointee
    part = container if steps_base else part_type(container, 0)
    stride = size_of(container) if steps_base else layout_of(container).stride
    if part is None or stride is None:
        return None
    addresses, steps = path.addresses, path.steps
    if index:
        addresses = tuple(
            [a + i * stride for a, i in zip(addresses or [0] * len(index.values), index.values)]
        )
    if steps_base or isinstance(container, (ArrayType, RuntimeArrayType)):
        length = container.count if isinstance(container, ArrayType) and not steps_base else None
        steps = (*steps[-_MAX_STEPS:], Step(length, stride, index, pitches if index else NO_PITCHES))
    return Path(part, addresses, steps), stride


def indexed(pointer: Pointer, indices: list[Number], steps_base: bool) -> Pointer | Unknown:
    """Follows an access chain. With `steps_base`, the first index moves the base by whole pointees."""
    buffer, path, offset, assumes, built_in = pointer
    for index in indices:
        if type(path.pointee) is StructType and not steps_base:
            found, times = None if index.vector else member_of(path, index.offset), 1
        else:
            found, times = element_of(path, index.vector, index.pitches, steps_base), index.offset
        if found is None:
            return _NO_LAYOUT
        path, steps_base = found[0], False
        offset += found[1] * times
        if index.assumes:
            assumes |= index.assumes
    return Pointer(buffer, path, offset, assumes, built_in)
