"""The barriers and accesses to workgroup memory that no search was sure to reach, and why."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.program import Block, Instruction, Kind, program_of
from spirv_mlir.kernel.walk.launches import plan_of, walk_any_workgroup
from spirv_mlir.kernel.walk.machine.state import Loops
from spirv_mlir.kernel.walk.observers.reach import Reach
from spirv_mlir.kernel.walk.search import Search

_ACCESSES = (Kind.LOAD, Kind.STORE, Kind.COPY, Kind.ATOMIC, Kind.LOAD_MATRIX, Kind.STORE_MATRIX)


class Why(Enum):
    # A branch depends on what is known only at run time.
    DATA = auto()
    # No guess for the open parameters takes a branch.
    PARAMETERS = auto()
    # Only another workgroup, or another value of a specialization constant, takes it.
    LAUNCH = auto()
    BOUND = auto()


class Obstacle(NamedTuple):
    op: Op
    why: Why


def _is_place(instruction: Instruction) -> bool:
    if instruction.kind not in _ACCESSES:
        return instruction.kind is Kind.CONTROL_BARRIER
    return any(getattr(each, "storage", "") == "Workgroup" for each in instruction.form.operand_types)


def unreached(function: Op, searches: Sequence[Search]) -> dict[Obstacle, list[Op]]:
    """Code that no launch can get to is left out."""
    first, plan = searches[0], plan_of(function)
    if plan is None or (first.reach.stop and not first.reach.stop.is_bound):
        return {}
    reached = {block for search in searches for block in search.reach.reached}
    blocks = program_of(function, first.launch.spec).blocks
    places = {
        each.op: block
        for block in blocks
        if block not in reached
        for each in block.instructions
        if _is_place(each)
    }
    # An op in a function has a copy for each call.
    for block in reached if places else ():
        for each in block.instructions:
            places.pop(each.op, None)
    if not places:
        return {}
    anywhere = Reach()
    walk_any_workgroup(plan, Loops.FIRST, anywhere)
    stops = [stop for search in searches if (stop := search.reach.stop) and stop.is_bound]
    reaches = [(search.reach, Why.DATA) for search in searches[len(searches) > 1 :]]

    def obstacle_to(block: Block) -> Obstacle | None:
        for reach, why in (*reaches, (first.reach, Why.PARAMETERS), (anywhere, Why.LAUNCH)):
            if why is Why.PARAMETERS and stops:
                return Obstacle(stops[0].op, Why.BOUND)
            if block in reach.doubtful:
                forks = [fork for fork in reach.doubtful[block] if fork in reached]
                branch = max(forks, key=lambda fork: fork.index).exit if forks else None
                return Obstacle(branch or function, why)
        return None

    found: dict[Obstacle, list[Op]] = {}
    for op, block in places.items():
        if obstacle := obstacle_to(block):
            found.setdefault(obstacle, []).append(op)
    return found
