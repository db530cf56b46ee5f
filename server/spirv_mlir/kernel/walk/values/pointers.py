"""Variables, and where each lane points within one."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property, lru_cache
from typing import Any

from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import Layout, Rules, layout_of
from spirv_mlir.kernel.names import Element, Variable
from spirv_mlir.kernel.program import Instruction
from spirv_mlir.kernel.rules import BUFFER_STORAGE, RESTRICTIONS
from spirv_mlir.kernel.walk.values.lanes import Lanes
from spirv_mlir.kernel.walk.values.numbers import Vector

ANY_LENGTH = 1 << 63


class Memory:
    """A variable. Two with one `key` are one buffer, in whichever workgroup they are met."""

    def __init__(
        self, variable: Variable, storage: str, key: Hashable, is_set: bool, is_constant: bool = False
    ) -> None:
        self.variable, self.storage, self.key, self.is_set = variable, storage, key, is_set
        self.is_buffer = storage in BUFFER_STORAGE
        self.is_shared = self.is_buffer or storage == "Workgroup"
        # It is a buffer that the kernel never writes.
        self.is_constant = is_constant and self.is_buffer
        # Each invocation has its own, so a path holds its value.
        self.is_local = storage in ("Function", "Private", "Input")


class Pointee:
    """A type as it lies in a variable. `restrictions` are the decorations that forbid accesses to it."""

    def __init__(self, type_: t.Type, layout: Layout, restrictions: tuple[str, ...]) -> None:
        self.type, self.layout, self.restrictions = type_, layout, restrictions
        self.is_struct = isinstance(type_, t.StructType)
        self.length = t.part_count(type_) or ANY_LENGTH
        self.stride, self.width = layout.stride or 0, layout.size and layout.extent

    @cached_property
    def parts(self) -> list[Pointee]:
        """One for each member of a struct, and one for all elements of anything else."""
        parts, members = [], self.type.members if isinstance(self.type, t.StructType) else ()
        for index, layout in enumerate(self.layout.parts):
            own = [name for name in RESTRICTIONS if members and members[index].decoration(name) is not None]
            parts.append(
                Pointee(t.part_type(self.type, index) or t.UNKNOWN, layout, (*self.restrictions, *own))
            )
        return parts

    @cached_property
    def repeated(self) -> Pointee:
        """An array of it, through which pointer arithmetic steps."""
        size = self.layout.size
        layout = Layout(None, self.layout.alignment, 0, (self.layout,), stride=size)
        return Pointee(t.RuntimeArrayType(self.type), layout, self.restrictions)


@lru_cache(1024)
def pointee_of(type_: t.Type, rules: Rules, restrictions: tuple[str, ...] = ()) -> Pointee:
    return Pointee(type_, layout_of(type_, rules), restrictions)


# A container, the value of an index into it, and the chain and its operand that give that index.
Index = tuple[Pointee, Any, Instruction, int]


class Pointer:
    """Each lane points `offset` bytes past its number in `vector`, if the pointer `is_known`.

    In the lanes that are `outside`, an index has left its container. A pointer that was cast or stepped
    `is_loose`: its `indices` are no path through the variable's type.
    """

    __slots__ = ("memory", "pointee", "vector", "offset", "indices", "is_known", "outside", "is_loose")

    def __init__(
        self,
        memory: Memory,
        pointee: Pointee,
        vector: Vector | None = None,
        offset: int = 0,
        indices: tuple[Index, ...] = (),
        is_known: bool = True,
        outside: Lanes = 0,
        is_loose: bool = False,
    ) -> None:
        self.memory, self.pointee, self.vector, self.offset = memory, pointee, vector, offset
        self.indices, self.is_known, self.outside, self.is_loose = indices, is_known, outside, is_loose

    def address(self, lane: int) -> int:
        return self.vector.values[lane] + self.offset if self.vector else self.offset

    def element(self, address: int) -> Element:
        """What lies at an address, or the whole variable if the pointer is not known."""
        variable = self.memory.variable
        if self.is_known:
            return Element(variable, address, self.pointee.type)
        return Element(variable, 0, variable.type)
