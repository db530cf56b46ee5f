"""Where a pointer leads, and for which invocations an access through it may go ahead."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import gcd

import numpy as np

from spirv_mlir.kernel.findings import OutsideMemory, Overrun, Purpose, StrayAddress, Witness
from spirv_mlir.kernel.names import Element
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.memory.made_up import MAX_MADE_UP_BYTES
from spirv_mlir.simulator.memory.pointers import BadIndex, Pointer
from spirv_mlir.simulator.memory.storage import WIDEST_CELL, MadeUpAllocation, Memory
from spirv_mlir.simulator.values import EVERYONE, Array, Held, Spot, at, largest, unsigned

# A memory, a pointer into it, and the invocations that get there. The offsets of the others are harmless.
Target = tuple[Memory, Pointer, Array]


def targets(batch: Batch, value: Held, extent: int, kind: AccessKind) -> list[Target]:
    """Reports the invocations that cannot access `extent` bytes, and leaves them out."""
    pointer, active = value.data.pointer, batch.active
    memory, reach = pointer.memory, pointer.reach
    if memory and reach is not None and value.undefined is None and reach + extent <= memory.size:
        return [(memory, pointer, active)]
    if value.undefined is not None:
        batch.use(value.undefined, active, Purpose.ADDRESS)
        active = active & (value.undefined == 0)
    for bad in pointer.bad_indices:
        if (where := bad.where & active).any():
            batch.report("out-of-bounds", where, partial(_overrun, pointer, bad, kind))
            active = active & ~where
    if active is not batch.active and not active.any():
        return []
    places = resolved(batch, pointer, active, kind)
    return [found for place in places if (found := _within(batch, *place, extent, kind))]


def _overrun(pointer: Pointer, bad: BadIndex, kind: AccessKind, witness: Witness, spot: Spot) -> Overrun:
    variable, picked = pointer.memory.variable if pointer.memory else None, int(at(bad.picked, spot))
    return Overrun(witness, kind, bad.chain, bad.position, picked, bad.length, bad.container, variable)


def resolved(batch: Batch, pointer: Pointer, active: Array, kind: AccessKind) -> Iterator[Target]:
    """Splits a pointer that is only an address by the memories that it falls into."""
    if pointer.memory:
        yield pointer.memory, pointer, active
        return
    numbers = (pointer.offset + (1 << 31)) >> 32
    used = pointer.offset if active is EVERYONE else pointer.offset * active
    alignment = gcd(WIDEST_CELL, int(np.bitwise_or.reduce(used, axis=None)))
    every, is_active = np.broadcast_arrays(numbers, active)
    found = np.unique(every[is_active]).tolist()
    stray = np.zeros((1, 1), bool)
    for number in found:
        where = active if len(found) == 1 else active & (numbers == number)
        if memory := batch.numbered.get(number) or batch.host.numbered(number, batch.instruction.op):
            offset = pointer.offset - (number << 32)
            yield memory, pointer._replace(memory=memory, offset=offset, alignment=alignment), where
        else:
            stray = stray | where
    if stray.any():
        addresses = unsigned(pointer.offset)
        batch.report(
            "out-of-bounds", stray, lambda who, spot: StrayAddress(who, kind, int(at(addresses, spot)))
        )


class TooMuchToMakeUp(Refusal):
    """An access lies further into a made-up buffer than one may grow."""


def _within(
    batch: Batch, memory: Memory, pointer: Pointer, active: Array, extent: int, kind: AccessKind
) -> Target | None:
    offset, storage = pointer.offset, memory.storage
    if largest(unsigned(offset)) + extent <= memory.size:
        return memory, pointer, active
    if isinstance(storage, MadeUpAllocation) and storage.can_grow:
        storage.grow_to(end := largest(offset if active is EVERYONE else offset * active) + extent)
        if end > memory.size != storage.limit:
            raise TooMuchToMakeUp(
                f"this reaches byte {end:,} of `{memory.variable.name}`, and no buffer of over "
                f"{MAX_MADE_UP_BYTES >> 20} MiB is made up; give the buffers that the kernel needs",
                batch.instruction.op,
            )

    def finding(witness: Witness, spot: Spot) -> OutsideMemory:
        element = Element(memory.variable, int(at(offset, spot)))
        return OutsideMemory(witness, kind, element, extent, memory.size, pointer.chain)

    outside = (offset < 0) | (offset > memory.size - extent)
    if (where := outside & active).any():
        batch.report("out-of-bounds", where, finding)
        if not (active := active & ~outside).any():
            return None
    return memory, pointer._replace(offset=np.where(outside, 0, offset)), active
