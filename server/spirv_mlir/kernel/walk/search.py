"""Searches one launch for hazards, in its first workgroup and, where their count is known, a few more."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.findings import Findings, Race
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.names import layout_rules
from spirv_mlir.kernel.ordering.model import memory_model_of
from spirv_mlir.kernel.program import program_of
from spirv_mlir.kernel.program.lowering import AS_WRITTEN, BarrierEdits
from spirv_mlir.kernel.walk.launches import plan_of
from spirv_mlir.kernel.walk.machine.control import walked
from spirv_mlir.kernel.walk.machine.state import Setup
from spirv_mlir.kernel.walk.observers.bounds import Bounds
from spirv_mlir.kernel.walk.observers.contents import Contents
from spirv_mlir.kernel.walk.observers.divergence import Convergence
from spirv_mlir.kernel.walk.observers.races.observer import Races
from spirv_mlir.kernel.walk.observers.reach import Reach
from spirv_mlir.kernel.walk.observers.strides import Strided, Strides
from spirv_mlir.kernel.walk.observers.undefined import UndefinedUses

# A guess may make a kernel run far longer than any launch that it was written for.
_MAX_STEPS_OF_GUESS = 20_000


class Search(NamedTuple):
    launch: Launch
    findings: Findings
    reach: Reach
    # Each control barrier that was reached, with races that it prevents.
    kept_apart: dict[Op, dict[tuple[Op, Op], Race]]
    # Every branch was followed, and every address in shared memory was known.
    is_complete: bool
    uses_subgroup_size: bool
    uses_specialization: bool
    strided: list[Strided]
    steps: int

    @property
    def races(self) -> list[Race]:
        return [finding for finding in self.findings if isinstance(finding, Race)]


def _sampled_groups(counts: tuple[int, int, int]) -> list[int]:
    """The first workgroup, its neighbour along each axis, and the last."""
    neighbours = [prod(counts[:axis]) for axis in range(3) if counts[axis] > 1]
    return list(dict.fromkeys([0, *neighbours, prod(counts) - 1]))


@function_query
def search_of(
    function: Op, launch: Launch, edits: BarrierEdits = AS_WRITTEN, subject: Op | None = None
) -> Search:
    """`subject` is a barrier that someone wants to know all about. Raises `Refusal`."""
    plan, program = plan_of(function), program_of(function, launch.spec, *[edits] * (edits is not AS_WRITTEN))
    assert plan
    findings, contents, reach, walks = Findings(), Contents(), Reach(), []
    races, steps = Races(memory_model_of(function), findings, contents, launch.subgroup_size, subject), 0
    strides, is_guess = Strides(), any(each in launch.parameters for each in plan.open.parameters)
    setup = Setup(
        launch,
        layout_rules(function.module),
        aliases=plan.aliases,
        knows_groups=is_guess or not plan.open.groups,
    )
    setup = setup._replace(max_steps=_MAX_STEPS_OF_GUESS) if is_guess else setup
    for group in _sampled_groups(launch.groups):
        observers = (
            reach,
            strides,
            Bounds(findings),
            Convergence(findings),
            races,
            UndefinedUses(findings, contents),
            contents,
        )
        walks.append(walk := walked(program, setup._replace(group=group, steps=steps), observers))
        steps = walk.steps
        if walk.stop:
            break
    return Search(
        launch,
        findings,
        reach,
        races.kept_apart,
        races.saw_all and not reach.doubtful and not reach.stop,
        any(walk.uses_subgroup_size for walk in walks),
        any(walk.uses_specialization for walk in walks),
        list(strides.found.values()),
        steps,
    )
