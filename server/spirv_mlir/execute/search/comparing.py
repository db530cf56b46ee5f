"""Compares what two launches left in their buffers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.expectations import differences
from spirv_mlir.execute.preparing import variable_at
from spirv_mlir.execute.simulating import Play, simulation_of
from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import layout_of
from spirv_mlir.kernel.findings import Witness
from spirv_mlir.kernel.launch.resolver import Plan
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
    found, end = [], layout_of(variable.type, variable.rules).extent
    scalars = list(scalars_in(variable.type, variable.rules, 0, len(one)))
    if not any(isinstance(each, t.RuntimeArrayType) for each in variable.type.walk()):
        # The other kernel may have a longer buffer there.
        scalars.append((t.I32, np.arange(end, len(one), 4)))
    for scalar, offsets in scalars:
        size = dtype_for(scalar).itemsize
        offsets = offsets[offsets + size <= len(one)]
        first, second = _numbers(one, offsets, scalar), _numbers(other, offsets, scalar)
        is_float = isinstance(scalar, t.FloatType)
        if len(wrong := differences(second, first, rtol if is_float else 0, atol if is_float else 0, size)):
            offset, numbers = int(offsets[wrong[0]]), (str(first[wrong[0]]), str(second[wrong[0]]))
            found.append(Difference(slot, offset, variable.element(offset), *numbers, len(wrong)))
    return min(found)._replace(total=sum(each.total for each in found)) if found else None


class Remains(NamedTuple):
    """The bytes that a launch left in each buffer. `tables` are the slots that hold arrays of buffers."""

    plan: Plan
    contents: dict[Slot, Array]
    written: set[Slot]
    tables: set[Slot]


def remains_of(play: Play) -> Remains:
    host = play.simulation.host
    contents = host.contents()
    tables = contents.keys() - host.bindings.keys() - play.plan.aliases.keys()
    return Remains(play.plan, contents, host.written_slots(), tables)


def first_difference(one: Remains, other: Remains, make_up: DataMaker) -> Difference | None:
    """Both began with the bytes of `make_up`, which also stand for what only one of them touched."""
    plan = one.plan
    for slot in sorted(one.written | other.written):
        holder = plan.aliases.get(slot, slot)
        variable = variable_at((one if slot in one.contents else other).plan.launch.function, slot)
        if slot in one.tables | other.tables:
            # An array of buffers has no one layout, so it is read as its first buffer is.
            variable = variable._replace(type=t.part_type(variable.type, 0) or variable.type)
        arrays = [each.contents.get(slot, np.zeros(0, np.uint8)) for each in (one, other)]
        size = max(map(len, arrays))
        first, second = (np.concatenate([a, make_up(variable, holder, len(a), size)]) for a in arrays)
        if not np.array_equal(first, second) and (
            found := _differing(slot, variable, first, second, plan.request.rtol, plan.request.atol)
        ):
            return found
    return None


def writer_of(plan: Plan, difference: Difference, make_up: DataMaker) -> Witness | None:
    """Plays the launch again to see who last wrote the scalar."""
    simulation = simulation_of(plan, [writers := LastWriters()], make_up=make_up)
    simulation.run()
    binding = simulation.host.bindings.get(plan.aliases.get(difference.slot, difference.slot))
    return binding and writers.writer_of(binding.allocation, difference.offset)
