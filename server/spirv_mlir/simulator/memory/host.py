"""What the host gives one launch: ranges of its allocations, push constants, and made-up buffers."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import Slot, slot_name, slots_of
from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import Layout, layout_of, rounded_up
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.names import Variable, layout_rules
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.memory.made_up import DataMaker, made_up_bytes, scalars_in
from spirv_mlir.simulator.memory.storage import Allocation, MadeUpAllocation, Memory
from spirv_mlir.simulator.values import Array

# The upper half of an address is the number of a binding; from here on, of a buffer in an array, of memory
# that lasts for the launch, or of a batch's own.
_FIRST_ELEMENT, _FIRST_OWN, FIRST_VARIABLE = 1 << 29, 3 << 28, 1 << 30
_BINDINGS_PER_SET, _MAX_BUFFERS_IN_ARRAY = 1 << 16, 1 << 16
# Made-up pointers stand in this much of a runtime array, and lead to bindings below this one.
_POINTER_TABLE_BYTES, _MAX_MADE_UP_BINDING = 512, 4096


class Binding(NamedTuple):
    """`size` bytes of an allocation from `start` on, or without a size, all the rest. Two may overlap."""

    allocation: Allocation
    start: int = 0
    size: int | None = None

    @property
    def contents(self) -> Array:
        return self.allocation.contents[self.start :][: self.size]

    def overlaps(self, other: Binding) -> bool:
        ends = [each.start + each.size for each in (self, other) if each.size is not None]
        return self.allocation is other.allocation and all(max(self.start, other.start) < end for end in ends)


def number_of(slot: Slot) -> int:
    return (1 + slot[0] * _BINDINGS_PER_SET + slot[1]) % _FIRST_ELEMENT


def is_array_of_open_buffers(type_: t.Type, layout: Layout) -> bool:
    """Whether it is an array of buffers that each end in a runtime array."""
    is_array = isinstance(type_, (t.ArrayType, t.RuntimeArrayType))
    return is_array and layout.stride is None and isinstance(t.part_type(type_, 0), t.StructType)


class HostMemory:
    """`written` are the slots that the kernel may write, or None if that may be any."""

    def __init__(
        self,
        launch: Launch,
        bindings: Mapping[Slot, Binding],
        aliases: Mapping[Slot, Slot] = {},
        make_up: DataMaker = made_up_bytes,
    ) -> None:
        self._launch, self._aliases, self._make_up = launch, aliases, make_up
        # The given ones, and those made up so far. An alias has none of its own.
        self.bindings = dict(bindings)
        self.written: frozenset[Slot] | None = None
        # All that the launch has used so far, by what declares it, and by number.
        self.memories: dict[object, Memory] = {}
        self._numbered: dict[int, Memory] = {}
        # The slots that the kernel declares, or that a made-up pointer leads to, with that one's pointee.
        self._claimed: dict[Slot, t.Type | None] = dict.fromkeys(slots_of(launch.function))
        self._arrays: list[tuple[Slot, Variable, str]] = []
        self._made_up_elements: dict[Slot, dict[int, Binding]] = {}

    def contents(self) -> dict[Slot, Array]:
        """The bytes of each buffer as they stand. Those of an array lie end to end, all of one length."""
        found = {slot: binding.contents for slot, binding in self.bindings.items()}
        for slot, elements in self._made_up_elements.items():
            table = np.zeros(
                (max(elements) + 1, max(len(each.contents) for each in elements.values())), np.uint8
            )
            for index, each in elements.items():
                table[index, : len(each.contents)] = each.contents
            found[slot] = table.reshape(-1)
        return found | {slot: found[holder] for slot, holder in self._aliases.items() if holder in found}

    def written_slots(self) -> set[Slot]:
        """Those whose bytes a kernel has written, through them or through another slot."""
        own = {slot for slot, binding in self.bindings.items() if binding.allocation.is_written}
        elements = self._made_up_elements.items()
        own |= {slot for slot, each in elements if any(b.allocation.is_written for b in each.values())}
        return own | {slot for slot, holder in self._aliases.items() if holder in own}

    def _add(self, key: object, memory: Memory) -> Memory:
        self.memories[key] = memory
        self._numbered.setdefault(memory.number, memory)
        return memory

    def _may_change(self, slot: Slot, binding: Binding) -> bool:
        if self.written is None or slot in self.written:
            return True
        others = [self._aliases.get(each, each) for each in self.written]
        overlapping = (binding.overlaps(self.bindings[each]) for each in others if each in self.bindings)
        return self._aliases.get(slot, slot) in others or any(overlapping)

    def _bound(self, variable: Variable, space: str, number: int, slot: Slot, binding: Binding) -> Memory:
        return Memory(variable, space, number, *binding, slot, True, self._may_change(slot, binding))

    def buffer(self, slot: Slot, variable: Variable, space: str) -> Memory:
        if known := self.memories.get((slot, variable)):
            return known
        if (holder := self._aliases.get(slot, slot)) not in self.bindings:
            self.bindings[holder] = Binding(self._made_up(variable, holder))
        binding = self.bindings[holder]
        if isinstance(binding.allocation, MadeUpAllocation):
            binding.allocation.grow_to(layout_of(variable.type, variable.rules).extent)
        for parameter, bits in self._launch.parameters.items():
            if parameter.slot == slot and parameter.offset + parameter.size <= len(binding.contents):
                data = np.frombuffer(bits.to_bytes(parameter.size, "little"), np.uint8)
                binding.allocation.put_bytes(binding.start + parameter.offset, data)
        return self._add((slot, variable), self._bound(variable, space, number_of(slot), slot, binding))

    def _made_up(self, variable: Variable, slot: Slot) -> MadeUpAllocation:
        allocation = MadeUpAllocation(
            partial(self._make_up, variable, slot), self._launch.binding_sizes.get(slot)
        )
        end = max(layout_of(variable.type, variable.rules).extent, _POINTER_TABLE_BYTES)
        if pointers := _pointers_in(variable, end):
            allocation.grow_to(max(pointers) + 8)
            self._aim(allocation, pointers)
        return allocation

    def _aim(self, allocation: Allocation, pointers: Mapping[int, t.PointerType]) -> None:
        """Lets the pointers at these offsets lead to the next free bindings."""
        free = ((0, n) for n in range(_MAX_MADE_UP_BINDING) if (0, n) not in self._claimed)
        for start, slot in zip(sorted(pointers), free):
            self._claimed[slot] = pointers[start].pointee
            allocation.put_bytes(start, np.array([number_of(slot) << 32]).view(np.uint8))

    def push_constants(self, variable: Variable) -> Memory:
        if known := self.memories.get(variable):
            return known
        size = layout_of(variable.type, variable.rules).extent
        allocation = Allocation.holding(np.frombuffer(self._launch.push.ljust(size, b"\0"), np.uint8))
        given = {each.offset for each in self._launch.parameters if each.slot is None}
        self._aim(allocation, {n: each for n, each in _pointers_in(variable, size).items() if n not in given})
        number = _FIRST_OWN + len(self.memories)
        return self._add(variable, Memory(variable, "PushConstant", number, allocation, may_change=False))

    def device_variable(self, variable: Variable, size: int) -> Memory:
        """An OpenCL variable that all workgroups share, and that starts as zeros."""
        number = _FIRST_OWN + len(self.memories)
        return self._add(
            variable, Memory(variable, "CrossWorkgroup", number, Allocation(size), is_shared=True)
        )

    def array_of_buffers(self, slot: Slot, variable: Variable, space: str) -> int:
        """The number of the first buffer. The others follow it."""
        if (slot, variable, space) not in self._arrays:
            self._arrays.append((slot, variable, space))
        return _FIRST_ELEMENT + self._arrays.index((slot, variable, space)) * _MAX_BUFFERS_IN_ARRAY

    def _element(self, number: int) -> Memory | None:
        """A given array is cut into equal parts. One whose length is not declared holds one buffer."""
        array, index = divmod(number - _FIRST_ELEMENT, _MAX_BUFFERS_IN_ARRAY)
        slot, whole, space = self._arrays[array]
        variable = Variable(whole.declared, t.part_type(whole.type, 0) or t.UNKNOWN, f"{whole.name}[{index}]")
        if given := self.bindings.get(self._aliases.get(slot, slot)):
            count = t.part_count(whole.type) or 1
            size, rest = divmod(len(given.contents), count)
            if rest:
                raise Refusal(
                    f"`{whole.name}` is {count} buffers, and {size * count + rest} bytes do not divide so"
                )
            if index >= count:
                return None
            binding = Binding(given.allocation, given.start + index * size, size)
        else:
            elements = self._made_up_elements.setdefault(slot, {})
            binding = elements.setdefault(index, Binding(self._made_up(variable, (slot[0] + index, slot[1]))))
        return self._add(number, self._bound(variable, space, number, slot, binding))

    def peek(self, number: int) -> Memory | None:
        """As `numbered` gives it, for a debugger: a buffer of an array is not marked as used."""
        if number in self._numbered or not self._is_element(number):
            return self._numbered.get(number)
        scratch = copy(self)
        scratch.memories, scratch._numbered, scratch._made_up_elements = {}, {}, {}
        scratch._claimed = dict(self._claimed)
        return scratch._element(number)

    def _is_element(self, number: int) -> bool:
        return 0 <= number - _FIRST_ELEMENT < len(self._arrays) * _MAX_BUFFERS_IN_ARRAY

    def numbered(self, number: int, user: Op) -> Memory | None:
        """The memory whose addresses start with this number. A buffer may be reached by its address alone."""
        if number in self._numbered:
            return self._numbered[number]
        if self._is_element(number):
            return self._element(number)
        slot = divmod(number - 1, _BINDINGS_PER_SET)
        if slot not in self._claimed and slot not in self.bindings:
            return None
        pointer = next(value.type for value in user.operands if isinstance(value.type, t.PointerType))
        type_ = self._claimed.get(slot) or pointer.pointee
        if layout_of(type_, layout_rules(user.module)).size:
            type_ = t.RuntimeArrayType(type_)
        return self.buffer(slot, Variable(user, type_, f"buffer {slot_name(slot)}"), pointer.storage)


def _pointers_in(variable: Variable, end: int) -> dict[int, t.PointerType]:
    if not any(isinstance(each, t.PointerType) for each in variable.type.walk()):
        return {}
    scalars = scalars_in(variable.type, variable.rules, 0, rounded_up(end, 8))
    return {int(n): each for each, starts in scalars if isinstance(each, t.PointerType) for n in starts}
