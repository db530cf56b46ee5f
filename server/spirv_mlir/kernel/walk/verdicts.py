"""A kernel's own faults, from a walk with its open parameters unknown and from a few guessed launches."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from math import prod
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.blame import Culprit, Trial, blame, is_intrinsic, suspects_of
from spirv_mlir.kernel.findings import Finding, Key, Race
from spirv_mlir.kernel.launch.guesses import contrasts, first_guesses, sized_launch
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.walk.launches import plan_of
from spirv_mlir.kernel.walk.machine.state import MAX_INVOCATIONS
from spirv_mlir.kernel.walk.search import Search, search_of

# No further launch is tried once all have taken this many steps.
_MAX_STEPS = 120_000
_MAX_CONTRASTS = 4


class Verdicts(NamedTuple):
    """The first of the `searches` has the open parameters unknown. Each fault has one that shows it."""

    searches: list[Search]
    faults: list[tuple[Finding, Search]]


def _trial(search: Search) -> Trial:
    """A place that may have been reached counts, since in doubt the kernel is not at fault."""
    blocks = (*search.reach.reached, *search.reach.doubtful)
    ops = {each.op for block in blocks for each in block.instructions}
    return Trial(
        search.launch, ops.union(block.exit for block in blocks if block.exit), search.findings.first
    )


class _Guessing:
    def __init__(self, plan: Plan, first: Search) -> None:
        self._plan, self.searches = plan, {first.launch: first}
        self._trials: dict[Launch, Trial] = {}

    def tries(self, launch: Launch) -> bool:
        if launch not in self.searches:
            if sum(each.steps for each in self.searches.values()) > _MAX_STEPS:
                return False
            try:
                self.searches[launch] = search_of(launch.function, launch)
            except Refusal:
                return True
        return True

    def _blamed(self, key: Key) -> Search | None:
        """The search that shows a hazard, if that is the kernel's fault by all launches so far."""
        for launch, search in list(self.searches.items())[bool(self._plan.open.parameters) :]:
            if launch not in self._trials:
                self._trials[launch] = _trial(search)
        if not any(key in each.findings for each in self._trials.values()):
            return None
        verdict = blame(self._plan, key, list(self._trials.values()))
        return self.searches[verdict.shown.launch] if verdict.culprit is Culprit.KERNEL else None

    def _contrasts(self, finding: Finding, launch: Launch) -> Iterator[Launch]:
        every = list(contrasts(self._plan, launch, suspects_of(finding, launch)))
        yield from (each for each in every if each.workgroup_size != launch.workgroup_size)
        if not is_intrinsic(finding):
            yield from islice(
                (each for each in every if each.workgroup_size == launch.workgroup_size), _MAX_CONTRASTS
            )

    def showing(self, key: Key) -> Search | None:
        """None unless the hazard is the kernel's fault. One that takes too long is left to `run`."""
        if (search := self._blamed(key)) is None:
            return None
        finding, parameters = search.findings.first[key], self._plan.open.parameters
        if not is_intrinsic(finding) and not suspects_of(finding, search.launch).isdisjoint(parameters):
            return None
        for launch in self._contrasts(finding, search.launch):
            is_tried = self.tries(launch)
            if not (is_tried or is_intrinsic(finding)) or (search := self._blamed(key)) is None:
                return None
        return search


def _is_mirrored(finding: Finding, faults: dict[Key, Search]) -> bool:
    """Another launch may meet a race in the other order."""
    if (
        not isinstance(finding, Race)
        or (search := faults.get(key := ("data-race", finding.earlier.op))) is None
    ):
        return False
    other = search.findings.first[key]
    return isinstance(other, Race) and other.earlier.op is finding.witness.op


@function_query
def verdicts_of(function: Op) -> Verdicts | None:
    """None for a workgroup that is too large to walk. Raises `Refusal`."""
    plan = plan_of(function)
    assert plan
    launch = sized_launch(plan)
    if prod(launch.workgroup_size) > MAX_INVOCATIONS:
        return None
    first = search_of(function, launch)
    guessing = _Guessing(plan, first)
    # What it met without a guess happens on every launch.
    faults = {} if plan.open.axes else dict.fromkeys(first.findings.first, first)
    if plan.open.parameters and (not first.is_complete or (plan.open.axes and first.findings)):
        all(map(guessing.tries, first_guesses(plan)))
    met = {key: each for search in guessing.searches.values() for key, each in search.findings.first.items()}
    searches = list(guessing.searches.values())
    for key, finding in met.items():
        if key not in faults and not _is_mirrored(finding, faults) and (search := guessing.showing(key)):
            faults[key] = search
    return Verdicts(searches, [(search.findings.first[key], search) for key, search in faults.items()])
