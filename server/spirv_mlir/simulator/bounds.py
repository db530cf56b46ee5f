"""Where a pointer leads, and for which invocations an access through it may go ahead."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import gcd

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op
from spirv_mlir.simulator.batch import Batch, Spot, at
from spirv_mlir.simulator.dispatch import Refusal
from spirv_mlir.simulator.findings import Account
from spirv_mlir.simulator.made_up import MAX_MADE_UP_BYTES
from spirv_mlir.simulator.memory import WIDEST_CELL, Buffer, Memory
from spirv_mlir.simulator.pointers import Overrun, Pointer
from spirv_mlir.simulator.races import ATOMIC_READ, ATOMIC_WRITE, READ, VERBS, WRITE
from spirv_mlir.simulator.values import EVERYONE, Array, Held, unsigned
from spirv_mlir.simulator.variables import memory_numbered

_BARRED_BY = {
    READ: ("NonReadable",),
    WRITE: ("NonWritable",),
    ATOMIC_READ: ("NonReadable",),
    ATOMIC_WRITE: ("NonWritable", "NonReadable"),
}
# A memory, the offsets into it, the invocations that get there, and what divides the offsets.
Target = tuple[Memory, Array, Array, int]


def targets(batch: Batch, op: Op, value: Held, extent: int, access: int) -> list[Target]:
    """Reports the invocations that cannot access `extent` bytes, and leaves them out. Their offset is 0."""
    pointer, active = value.data.pointer, batch.active
    if value.undefined is not None:
        batch.use(op, value.undefined, active, "an address")
        active = active & (value.undefined == 0)
    for overrun in pointer.overruns:
        if (where := overrun.where & active).any():
            batch.report("out-of-bounds", op, where, partial(_overran, pointer, overrun, access))
            active = active & ~where
    if active is not batch.active and not active.any():
        return []
    places = [(pointer, active)] if pointer.memory else _resolved(batch, op, pointer, active, access)
    return [found for one, lanes in places if (found := _within(batch, op, one, lanes, extent, access))]


def _overran(pointer: Pointer, overrun: Overrun, access: int, spot: Spot) -> Account:
    index, container = int(at(overrun.picked, spot)), overrun.container
    noun = "vector" if isinstance(container, t.VectorType) else "array"
    noun = "matrix" if isinstance(container, (t.MatrixType, t.CooperativeMatrixType)) else noun
    size = f"which has {overrun.length:,}" if overrun.length else "which starts at 0"
    part = {"array": "element", "vector": "component", "matrix": "part"}[noun]
    inside = f" in `{pointer.memory.declared.name}`" if pointer.memory else ""
    text = f"{VERBS[access]} {part} {index} of {'an' if noun == 'array' else 'a'} {noun}{inside}, {size}"
    return text, [(overrun.chain, f"the index is {index} here")]


def _resolved(
    batch: Batch, op: Op, pointer: Pointer, active: Array, access: int
) -> Iterator[tuple[Pointer, Array]]:
    """Splits a pointer that is only an address by the memories that it falls into."""
    numbers = (pointer.offset + (1 << 31)) >> 32
    used = pointer.offset if active is EVERYONE else pointer.offset * active
    alignment = gcd(WIDEST_CELL, int(np.bitwise_or.reduce(used, axis=None)))
    every, is_active = np.broadcast_arrays(numbers, active)
    found = np.unique(every[is_active]).tolist()
    stray = np.zeros((1, 1), bool)
    for number in found:
        where = active if len(found) == 1 else active & (numbers == number)
        if memory := memory_numbered(batch, number, op):
            offset = pointer.offset - (number << 32)
            yield pointer._replace(memory=memory, offset=offset, alignment=alignment), where
        else:
            stray = stray | where

    def account(spot: Spot) -> Account:
        address = int(at(unsigned(pointer.offset), spot))
        return f"{VERBS[access]} at the address {address:#x}, which is in no buffer or variable", []

    if stray.any():
        batch.report("out-of-bounds", op, stray, account)


def _within(batch: Batch, op: Op, pointer: Pointer, active: Array, extent: int, access: int) -> Target | None:
    memory, offset = pointer.memory, pointer.offset
    assert memory is not None
    for seal in pointer.seals:
        if seal in _BARRED_BY[access]:
            batch.report("forbidden-access", op, active, partial(_sealed, pointer, seal, access))
            break
    if int(unsigned(offset).max()) + extent > memory.size:
        end = int((offset * active).max()) + extent
        if end > memory.size:
            memory.reach(end)
        if end > memory.size and isinstance(memory, Buffer) and memory.can_grow:
            raise Refusal(
                f"line {op.line + 1} reaches byte {end:,} of `{memory.declared.name}`, and no buffer of over "
                f"{MAX_MADE_UP_BYTES >> 20} MiB is made up; give the buffers that the kernel needs"
            )
        outside = (offset < 0) | (offset > memory.size - extent)
        if (where := outside & active).any():
            batch.report("out-of-bounds", op, where, partial(_outside, pointer, extent, access))
            if not (active := active & ~outside).any():
                return None
        offset = np.where(outside, 0, offset)
    return memory, offset, active, pointer.alignment


def _sealed(pointer: Pointer, seal: str, access: int, spot: Spot) -> Account:
    assert pointer.memory is not None
    word = "non_writable" if seal == "NonWritable" else "non_readable"
    element = pointer.memory.element(int(at(pointer.offset, spot)))
    return f"{VERBS[access]} {element}, which is `{word}`", [(pointer.memory.declared.op, "declared here")]


def _outside(pointer: Pointer, extent: int, access: int, spot: Spot) -> Account:
    assert pointer.memory is not None
    memory, start = pointer.memory, int(at(pointer.offset, spot))
    text = (
        f"{VERBS[access]} {memory.element(start)}, bytes {start:,} to {start + extent - 1:,}, "
        f"but `{memory.declared.name}` has {memory.size:,} bytes"
    )
    return text, [(pointer.chain, "the index is taken here")] if pointer.chain else []
