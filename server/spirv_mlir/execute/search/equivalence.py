"""Runs two kernels on the same searched launches and the same bytes, to see whether they compute the same."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest
from math import gcd
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.expectations import UNMET
from spirv_mlir.execute.outcome import worded_findings
from spirv_mlir.execute.search.bench import Run
from spirv_mlir.execute.search.comparing import Remains, first_difference, remains_of, writer_of
from spirv_mlir.execute.search.exploring import best_run
from spirv_mlir.execute.search.searching import Search
from spirv_mlir.execute.simulating import Play, Progress
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.blame import Culprit, made_up_among
from spirv_mlir.kernel.launch.guesses import guessed
from spirv_mlir.kernel.launch.inputs import buffers_of, parameters_of, spec_constants_of
from spirv_mlir.kernel.launch.replay import flags_of, pinned
from spirv_mlir.kernel.launch.request import Triple
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.limits import over_limits
from spirv_mlir.kernel.names import Variable
from spirv_mlir.kernel.program import program_of
from spirv_mlir.kernel.program.reach import checked_places, live_blocks
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.wording import invocation_name, name_span
from spirv_mlir.simulator.effects.bounds import TooMuchToMakeUp
from spirv_mlir.simulator.memory.made_up import DataMaker, data_maker
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic

# In the bench's units: the work of the launches that are compared.
_BUDGET = 80_000
# One kernel may take so many times the other's steps, and so many more, before it counts as running on.
_SLOWER, _MORE_STEPS = 200, 1_000_000
# They show what a branch never does: a sign, a large magnitude, a mixed-up index.
_OTHER_DATA = ("signed", "iota", "wide")


class Verdict(NamedTuple):
    """`found` stands in the text of the `culprit`, and `flags` give the launch. Or all is the same."""

    found: list[Diagnostic]
    culprit: Op | None
    flags: list[str]
    launches: int
    # Of the barriers and accesses of the second kernel.
    reached: int = 0
    places: int = 0
    notes: tuple[str, ...] = ()


def _bytes_of(launch: Launch) -> dict[tuple[Slot | None, int], int]:
    return {
        (each.slot, each.offset + n): byte
        for each, bits in launch.parameters.items()
        for n, byte in enumerate(bits.to_bytes(each.size, "little"))
    }


def _carried_over(source: Plan, plan: Plan) -> Plan:
    """`plan` with the launch and the buffers of `source`. Parameters go by their bytes, not by name."""
    given, launch = source.launch, guessed(plan, 1)
    defaults, known = spec_constants_of(given.module), _bytes_of(given)
    spec = {n: bits for n, bits in given.spec.items() if n in launch.spec and bits != defaults[n].default}
    if plan.open.axes:
        with suppress(Refusal):
            launch = launch.with_workgroup_size(given.workgroup_size)
    places = {
        each: [(each.slot, each.offset + n) for n in range(each.size)]
        for each in parameters_of(launch.function)
    }
    numbers = {
        each: int.from_bytes(bytes(known.get(place, 0) for place in own), "little")
        for each, own in places.items()
        if any(place in known for place in own)
    }
    launch = launch.with_spec(spec)._replace(
        groups=given.groups if plan.open.groups else launch.groups,
        subgroup_size=given.subgroup_size if plan.open.subgroup_size else launch.subgroup_size,
        parameters=launch.parameters.updated(numbers),
    )
    request = plan.request._replace(data=source.request.data)
    return plan._replace(
        launch=launch, request=request, buffers=source.buffers, aliases=source.aliases, expect={}
    )


def _with_as_many_invocations(one: Launch, other: Launch) -> tuple[Triple, Triple]:
    """The least counts of workgroups, from those of `one` up, that give both as many invocations."""
    counts, others = [], []
    for count, size, other_size in zip(one.groups, one.workgroup_size, other.workgroup_size):
        counts.append(count + -count % (other_size // gcd(size, other_size)))
        others.append(counts[-1] * size // other_size)
    (x, y, z), (u, v, w) = counts, others
    return (x, y, z), (u, v, w)


class Reference:
    """A kernel with its searched launches that have no hazard, and what they left. Raises `Refusal`."""

    def __init__(self, plan: Plan, progress: Progress | None = None) -> None:
        self.plan = plan._replace(expect={})
        self.search, self.function = Search(self.plan, progress), plan.launch.function
        self._remains: dict[Run, Remains] = {}

    @cached_property
    def faults(self) -> Verdict | None:
        """The kernel's own errors, which leave nothing to hold another to."""
        errors = [each for each in self.search.findings() if each[0].severity is None]
        found = [*over_limits(self.plan.launch), *(each for each, _ in errors)]
        flags = self._flags(errors[0][1] if errors else best_run(self.search.bench))
        return Verdict(found, self.function, flags, len(self.search.bench.runs)) if found else None

    def _flags(self, run: Run) -> list[str]:
        return flags_of(pinned(self.plan, run.launch, run.data))

    @cached_property
    def runs(self) -> list[Run]:
        """The smallest first, so that a difference shows on a small launch."""
        bench, chosen, work, blocks = self.search.bench, dict[Run, None](), 0, set[int]()
        best = best_run(bench)
        if made_up_among(bench.influences.everything, self.plan) and not self.plan.request.data:
            for kind in _OTHER_DATA[: 1 if best.work > _BUDGET else None]:
                bench.run(best.launch, kind)
        clean = [each for each in bench.runs if each.is_clean]
        if any(each.culprit is Culprit.DEVICE for each in self.search.faults.values()):
            sizes = {size for each in self.search.faults.values() for size in each.subgroup_sizes}
            clean = [each for each in clean if each.launch.subgroup_size not in sizes]
        like_best = [each for each in clean if each.launch._replace(groups=best.launch.groups) == best.launch]
        by_size = sorted(clean, key=lambda each: each.work)
        for run in (*like_best, *filter(None, (e for row in zip_longest(clean, by_size) for e in row))):
            if run not in chosen and (work < _BUDGET or run in like_best or not run.blocks <= blocks):
                chosen[run], work, blocks = None, work + run.work, blocks | run.blocks
        return sorted(chosen, key=lambda each: bench.size_of(each.trial))

    def remains(self, run: Run) -> Remains:
        if run not in self._remains:
            self._remains[run] = remains_of(self.search.bench.play_of(run))
        return self._remains[run]

    @property
    def writes(self) -> bool:
        return any(self.remains(run).written for run in self.runs)

    def _maker(self, data: str) -> DataMaker:
        """The numbers follow a buffer's type, and the other kernel may have another there."""
        own = buffers_of(self.function)

        def make_up(variable: Variable, slot: Slot, first: int, end: int) -> Array:
            is_whole = slot in own and not variable.label
            return data_maker(data)(own[slot][0] if is_whole else variable, slot, first, end)

        return make_up

    def _pairs(self, plan: Plan, evens_out: bool) -> Iterator[tuple[Run, Plan]]:
        for run in self.runs:
            other = _carried_over(self.search.plan_of(run), plan)
            if not evens_out:
                yield run, other
                continue
            own, groups = _with_as_many_invocations(run.launch, other.launch)
            if (
                evened := self.search.bench.run(run.launch._replace(groups=own), run.data)
            ) and evened.is_clean:
                yield evened, other._replace(launch=other.launch._replace(groups=groups))

    def _difference(self, run: Run, play: Play, make_up: DataMaker) -> list[Diagnostic]:
        launch = play.plan.launch
        try:
            play.run(_SLOWER * run.work + _MORE_STEPS)
        except TooMuchToMakeUp as refusal:
            message = "this reaches far past all that the other kernel touches"
            return [Diagnostic(name_span(refusal.op or launch.function), message, code=UNMET)]
        if play.simulation.findings:
            return worded_findings(play.simulation.findings, launch)
        if not play.simulation.is_done:
            message = (
                f"the kernel still runs after {play.simulation.clock:,} steps, long after the other ended"
            )
            return [Diagnostic(name_span(launch.function), message, code=UNMET)]
        if not (found := first_difference(self.remains(run), remains_of(play), make_up)):
            return []
        writer = writer_of(play.plan, found, make_up)
        who = f"last written by {invocation_name(writer.invocation, launch)}" if writer else "never written"
        message = f"`{found.element}` is {found.second}, not {found.first}, {who}"
        message += f"; {found.total:,} numbers of that buffer differ" * (found.total > 1)
        return [Diagnostic(name_span(writer.op if writer else launch.function), message, code=UNMET)]

    def _held_to(self, plan: Plan, evens_out: bool) -> Verdict:
        function, reached, count = plan.launch.function, set[Op](), 0
        for count, (run, other) in enumerate(self._pairs(plan, evens_out), 1):
            make_up = self._maker(run.data)
            play = Play(other, make_up=make_up)
            if found := self._difference(run, play, make_up):
                return Verdict(found, function, self._flags(run), count)
            reached |= play.coverage.ops
        places = checked_places(live_blocks(program_of(function, plan.launch.spec)))
        return Verdict([], None, [], count, len(reached.intersection(places)), len(places))

    def compared_with(self, plan: Plan) -> Verdict:
        """On this kernel's launches. Raises `Refusal` if there are none, or the other cannot be simulated."""
        if not self.runs:
            raise Refusal("every launch that was tried has a hazard or was dropped; give one with flags")
        if found := over_limits(plan.launch):
            return Verdict(found, plan.launch.function, [], 0)
        verdict, sizes = (
            self._held_to(plan, False),
            (self.plan.launch.workgroup_size, plan.launch.workgroup_size),
        )
        if verdict.found and self.plan.open.groups and plan.open.groups and sizes[0] != sizes[1]:
            evened = self._held_to(plan, True)
            if evened.launches and not evened.found:
                note = "the workgroups differ in size, so each kernel got as many invocations, not workgroups"
                return evened._replace(notes=(note,))
        return verdict


def compared(reference: Reference, plan: Plan, progress: Progress | None = None) -> Verdict:
    """Where the first kernel's launches leave a part of the second unreached, the second's are tried too."""
    verdict = reference.compared_with(plan)
    if verdict.found or verdict.reached == verdict.places:
        return verdict
    given = reference.plan
    own = _carried_over(given, plan)
    # What was given to the first kernel holds for both.
    places = {(each.slot, each.offset) for each in given.launch.parameters}
    parameters = tuple(each for each in plan.open.parameters if (each.slot, each.offset) not in places)
    parts = plan.open._replace(
        groups=plan.open.groups and given.open.groups,
        subgroup_size=plan.open.subgroup_size and given.open.subgroup_size,
        parameters=parameters,
    )
    other = Reference(own._replace(open=parts), progress)
    if other.faults or not other.runs:
        return other.faults or verdict
    back = other.compared_with(given)
    reached = len(frozenset[Op]().union(*(run.places for run in other.runs)))
    launches = verdict.launches + back.launches
    return back if back.found else verdict._replace(launches=launches, reached=max(reached, verdict.reached))
