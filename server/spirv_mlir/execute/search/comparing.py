"""Compares what two launches left in their buffers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.expectations import differences
from spirv_mlir.execute.preparing import variable_at
from spirv_mlir.execute.simulating import Play, simulation_of
from spirv_mlir.ir import types as t
from spirv_mlir.kernel.findings import Witness
from spirv_mlir.kernel.names import Variable
from spirv_mlir.simulator.memory.made_up import DataMaker, dtype_for, scalars_in
from spirv_mlir.simulator.observers.writers import LastWriters
from spirv_mlir.simulator.values import Array, from_bits


class Difference(NamedTuple):
    """The first of `total` scalars of a buffer that differ, as each of the two launches left it."""

    slot: Slot
    offset: int
    element: str
    first: str
    second: str
    total: int


def _numbers(data: Array, offsets: Array, scalar: t.Type) -> Array:
    dtype = dtype_for(scalar)
    numbers: Array = data[offsets[:, None] + np.arange(dtype.itemsize)].view(dtype).ravel()
    return from_bits(numbers, scalar) if scalar is t.BF16 else numbers


def _differing(
    slot: Slot, variable: Variable, one: Array, other: Array, rtol: float | None, atol: float | None
) -> Difference | None:
    found = []
    for scalar, offsets in scalars_in(variable.type, variable.rules, 0, len(one)):
        size = dtype_for(scalar).itemsize
        offsets = offsets[offsets + size <= len(one)]
        first, second = _numbers(one, offsets, scalar), _numbers(other, offsets, scalar)
        is_float = isinstance(scalar, t.FloatType)
        if len(wrong := differences(second, first, rtol if is_float else 0, atol if is_float else 0, size)):
            offset, numbers = int(offsets[wrong[0]]), (str(first[wrong[0]]), str(second[wrong[0]]))
            found.append(Difference(slot, offset, variable.element(offset), *numbers, len(wrong)))
    return min(found)._replace(total=sum(each.total for each in found)) if found else None


def first_difference(one: Play, other: Play, make_up: DataMaker) -> Difference | None:
    """Both began with the bytes of `make_up`, which also stand for what only one of them touched."""
    hosts, plan = [each.simulation.host for each in (one, other)], one.plan
    contents = [each.contents() for each in hosts]
    for slot in sorted(hosts[0].written_slots() | hosts[1].written_slots()):
        holder = plan.aliases.get(slot, slot)
        variable = variable_at((one if slot in contents[0] else other).plan.launch.function, slot)
        arrays = [each.get(slot, np.zeros(0, np.uint8)) for each in contents]
        size = max(map(len, arrays))
        first, second = (np.concatenate([a, make_up(variable, holder, len(a), size)]) for a in arrays)
        if np.array_equal(first, second):
            continue
        # An array of buffers has no one layout, so it is read as its first buffer is.
        while isinstance(variable.type, (t.ArrayType, t.RuntimeArrayType)) and slot not in hosts[0].bindings:
            if not isinstance(part := t.part_type(variable.type, 0), t.StructType):
                break
            variable = variable._replace(type=part)
        if found := _differing(slot, variable, first, second, plan.request.rtol, plan.request.atol):
            return found
    return None


def writer_of(play: Play, difference: Difference, make_up: DataMaker) -> Witness | None:
    """Plays the launch again to see who last wrote the scalar."""
    simulation = simulation_of(play.plan, [writers := LastWriters()], make_up=make_up)
    simulation.run()
    binding = simulation.host.bindings.get(play.plan.aliases.get(difference.slot, difference.slot))
    return binding and writers.writer_of(binding.allocation, difference.offset)
