"""Where each invocation stands, and what it waits for."""

from __future__ import annotations

from enum import Enum

from spirv_mlir.execute.debugging.lines import Lines, Point
from spirv_mlir.kernel.program import Kind
from spirv_mlir.simulator.simulation import Simulation
from spirv_mlir.simulator.values import Spot, at


class State(Enum):
    ACTIVE = "active"
    AT_BARRIER = "waits at a barrier"
    WAITING = "waits for another branch"
    STALLED = "in a stalled loop"
    RETURNED = "returned"


def present_point(simulation: Simulation) -> Point:
    return Point(simulation.batch.block, simulation.machine.position)


def point_of(simulation: Simulation, spot: Spot) -> Point | None:
    """The step that an invocation takes next. None if it has returned."""
    machine = simulation.machine
    if machine.is_running and at(machine.batch.active, spot):
        return present_point(simulation)
    masks = (*machine.waiting.items(), *machine.parked.items())
    return next((Point(simulation.program.blocks[index], 0) for index, mask in masks if at(mask, spot)), None)


def state_of(simulation: Simulation, lines: Lines, spot: Spot) -> State:
    machine = simulation.machine
    if machine.is_running and at(machine.batch.active, spot):
        return State.ACTIVE
    if (point := point_of(simulation, spot)) is None:
        return State.RETURNED
    block, position = lines.next_placed(point) or point
    if position < len(block.instructions) and block.instructions[position].kind is Kind.CONTROL_BARRIER:
        return State.AT_BARRIER
    is_parked = point.block.index in machine.parked and at(machine.parked[point.block.index], spot)
    return State.STALLED if is_parked else State.WAITING
