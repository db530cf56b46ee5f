"""A pointer, as a place in a variable or a buffer for each invocation."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import Layout
from spirv_mlir.ir.ops import Op
from spirv_mlir.simulator.memory.storage import WIDEST_CELL, Memory
from spirv_mlir.simulator.values import Array, Held, Unsupported, signed

START: Array = np.zeros((1, 1), np.int64)
MAX_BAD_INDICES = 4


class BadIndex(NamedTuple):
    """The invocations for which the operand of `chain` at `position` is outside its `container`."""

    chain: Op
    position: int
    where: Array
    picked: Array
    length: int | None
    container: t.Type


class Pointer(NamedTuple):
    """Bytes into `memory`. Where that is None or differs between invocations, `offset` is a whole address."""

    memory: Memory | None
    offset: Array
    # A power of two that divides every offset.
    alignment: int = WIDEST_CELL
    # The decorations among `RESTRICTIONS` that hold for the pointee.
    restrictions: tuple[str, ...] = ()
    # Set where a struct's member decides how the pointee's matrices lie.
    layout: Layout | None = None
    bad_indices: tuple[BadIndex, ...] = ()
    chain: Op | None = None
    # Where it is known, no offset is negative or greater than this.
    reach: int | None = None


class Address:
    """The `data` of a pointer value. It is no tuple, since those are arrays and structs."""

    __slots__ = ("pointer",)

    def __init__(self, pointer: Pointer) -> None:
        self.pointer = pointer

    @property
    def bits(self) -> Array:
        memory, offset = self.pointer[:2]
        return offset + (memory.number << 32) if memory else offset

    def unless(self, condition: Array, other: Address) -> Address:
        one, two = self.pointer, other.pointer
        memory = one.memory if one.memory is two.memory else None
        offset = np.where(condition, *((two.offset, one.offset) if memory else (other.bits, self.bits)))
        bad_indices = [
            bad._replace(where=where)
            for pointer, chosen in ((one, ~condition), (two, condition))
            for bad in pointer.bad_indices
            if (where := bad.where & chosen).any()
        ]
        restrictions, alignment = (
            tuple({*one.restrictions} & {*two.restrictions}),
            min(one.alignment, two.alignment),
        )
        kept = tuple(bad_indices[:MAX_BAD_INDICES])
        return Address(
            Pointer(memory, offset, alignment, restrictions, one.layout or two.layout, kept, one.chain)
        )


def pointer_to(memory: Memory, restrictions: tuple[str, ...] = ()) -> Held:
    return Held(Address(Pointer(memory, START, restrictions=restrictions, reach=0)))


def from_address(bits: Array, marks: Array | None = None) -> Held:
    return Held(Address(Pointer(None, signed(bits))), marks)


def pointee_of(type_: t.Type) -> t.Type:
    if not isinstance(type_, t.PointerType):
        raise Unsupported(f"on `{type_}`")
    return type_.pointee
