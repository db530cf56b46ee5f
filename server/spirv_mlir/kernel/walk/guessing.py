"""Walks a few guessed launches, and keeps the hazards that are the kernel's own fault."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from spirv_mlir.kernel.blame import Culprit, Trial, blame, is_intrinsic, suspects_of
from spirv_mlir.kernel.findings import Finding, Key, Race
from spirv_mlir.kernel.launch.guesses import contrasts, first_guesses
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.walk.search import Search, search_of

# No further launch is tried once all have taken this many steps.
_MAX_STEPS = 120_000
_MAX_CONTRASTS = 4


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
        finding = search.findings.first[key]
        if not is_intrinsic(finding) and (parameters := self._plan.open.parameters):
            # A loop that only a large guess runs far enough is no suspect, and yet the cause.
            smallest = next(iter(self._trials.values()))
            if key not in smallest.findings or not suspects_of(finding, search.launch).isdisjoint(parameters):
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


def guessed_faults(plan: Plan, first: Search, faults: dict[Key, Search]) -> list[Search]:
    """Adds to the `faults` that need no guess. Gives the searches of the first guesses, after `first`."""
    guessing = _Guessing(plan, first)
    for launch in first_guesses(plan) if plan.open.parameters else ():
        guessing.tries(launch)
    searches = list(guessing.searches.values())
    for key, finding in {key: each for s in searches for key, each in s.findings.first.items()}.items():
        if key not in faults and not _is_mirrored(finding, faults) and (search := guessing.showing(key)):
            faults[key] = search
    return searches
