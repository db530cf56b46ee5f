"""Tries launches until every place is reached and each size has been varied, or the budget is spent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from math import prod
from random import Random
from statistics import median_low
from sys import maxsize

from spirv_mlir.execute.search.bench import FIRST_DATA, Bench, Run
from spirv_mlir.execute.search.steering import (
    SUBGROUP_SIZES,
    Change,
    Proposal,
    bases,
    interleaved,
    longer_loops,
    proposals,
    shut_branches,
    unrepeated_loops,
)
from spirv_mlir.kernel.blame import made_up_among
from spirv_mlir.kernel.influences import SUBGROUP_SIZE, WORKGROUP_SIZE, Setting
from spirv_mlir.kernel.launch.conditions import Number
from spirv_mlir.kernel.launch.guesses import Role, first_guesses, guessed, role_of, used_axes
from spirv_mlir.kernel.launch.inputs import Parameter
from spirv_mlir.kernel.launch.request import DATA_KINDS
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.launch.values import Knob, with_values
from spirv_mlir.kernel.program import Block
from spirv_mlir.kernel.refusal import Refusal

# In the bench's units: all that exploring may take, and what it takes once every place is reached.
_BUDGET, _BUDGET_WHEN_REACHED = 220_000, 110_000
_TYPICAL_WORK, _MOST_STRETCH = 5_000, 3
_RANDOM_LAUNCHES, _RANDOM_LAUNCHES_WHEN_REACHED = 120, 24
# For a branch that hides no barrier and no access.
_TRIES_OF_OTHER_BRANCHES = 6
_MOST_PATIENCE = 64
_FLOATS = (0, 0.5, -1, 2, 0.125, 16)
# Small ones, and one that shifts all away in whichever of its bytes a kernel looks.
_SHIFTS = (0, 1, 2, 5, 0x14141414, 20)
_LARGEST_CONSTANT = 1 << 13


def best_run(bench: Bench) -> Run:
    """The one that reached most; of equals, one with no hazard, and then the first."""
    defaults = bench.plan.launch

    def merit(run: Run) -> tuple[object, ...]:
        is_usual = run.launch.subgroup_size == defaults.subgroup_size
        return run.trial.is_complete, len(run.places), run.is_clean, bench.keeps_defaults(run), is_usual

    return max(bench.runs, key=merit)


def can_tell_subgroup_size(bench: Bench) -> bool:
    return bench.plan.open.subgroup_size and bool(bench.influences.subgroup_ops)


class _Explorer:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.plan = bench, bench.plan
        self.data = self.plan.request.data or FIRST_DATA
        self.roles = {each: role_of(each, bench.influences) for each in self.plan.open.parameters}
        self.axes = used_axes(self.plan, bench.influences)
        self.random = Random(0)
        self._steered: dict[Block, Iterator[Proposal]] = {}
        self._turns: dict[Block, int] = {}
        self._shut: tuple[int, tuple[list[Block], list[Block]]] = -1, ([], [])
        made_up = made_up_among(bench.influences.everything, self.plan)
        self.kinds = [*DATA_KINDS] if made_up and not self.plan.request.data else []

    def attempt(self, proposal: Proposal) -> bool:
        """Whether it made a new launch."""
        launch, change, data = proposal
        with suppress(Refusal):
            kept = self.bench.assumptions.nearest_kept(with_values(launch, change))
            if kept and not self.bench.has_tried(kept, data):
                self.bench.run(kept, data)
                return True
        return False

    def start(self, guesses: list[Launch]) -> None:
        """Ends with a launch that ran to its end, if patience gets one."""
        bench = self.bench
        while True:
            for launch in guesses if bench.patience == 1 else (guesses[-1], guesses[0]):
                if not bench.runs or self.may_go_on() or not self._has_finished():
                    self.attempt((launch, {}, self.data))
            for proposal in self._rescues() if bench.runs and bench.patience == 1 else ():
                if not self._has_finished():
                    self.attempt(proposal)
            is_hopeless = not self.roles or not bench.runs or bench.runs[0].steps == maxsize
            if self._has_finished() or is_hopeless:
                return
            if bench.patience >= _MOST_PATIENCE:
                # Patience did not help, so it must not multiply the rest of the search.
                bench.patience = 1
                return
            bench.be_more_patient()

    def _has_finished(self) -> bool:
        """A launch that merely ends early does not count."""
        enough = max((len(each.places) for each in self.bench.runs), default=0) / 2
        return any(each.trial.is_complete and len(each.places) >= enough for each in self.bench.runs)

    def _rescues(self) -> Iterator[Proposal]:
        launch = self.bench.runs[0].launch
        for size in (256, 128, 32) if self.plan.open.axes else ():
            yield launch, {Setting(WORKGROUP_SIZE, self.plan.open.axes[0]): size}, self.data
        yield from ((launch, {}, kind) for kind in self.kinds if kind in ("positive", "zeros"))
        yield from ((guessed(self.plan, size), {}, self.data) for size in (2, 4, 32) if self.roles)

    def may_go_on(self) -> bool:
        bench = self.bench
        budget = _BUDGET if len(bench.reached) < len(bench.places) else _BUDGET_WHEN_REACHED
        if asked := self.plan.request.launches:
            # A count that the user gave is the budget. A part of it is kept for settling what is found.
            has_findings = any(each.trial.findings for each in bench.runs)
            return len(bench.runs) < (asked - asked // 3 if has_findings else asked)
        # A kernel whose every launch is long still gets a fair number of them.
        typical = median_low(each.work for each in bench.runs)
        budget = min(max(budget, budget * typical // _TYPICAL_WORK), _MOST_STRETCH * budget)
        return bench.work < budget * bench.patience and len(bench.runs) < bench.most_launches * 2 // 3

    def steer(self) -> bool:
        """Gives one more try to the shut branch that has had the fewest."""
        if self._shut[0] != len(self.bench.blocks):
            self._shut = len(self.bench.blocks), shut_branches(self.bench)
        for hides_places, guards in zip((True, False), self._shut[1]):
            for guard in sorted(guards, key=lambda each: self._turns.get(each, 0)):
                if not hides_places and self._turns.get(guard, 0) >= _TRIES_OF_OTHER_BRANCHES:
                    break
                if guard not in self._steered:
                    self._steered[guard] = proposals(self.bench, guard, hides_places)
                self._turns[guard] = self._turns.get(guard, 0) + 1
                if any(map(self.attempt, self._steered[guard])):
                    return True
        return False

    def _second_rounds(self) -> Iterator[Proposal]:
        for head in unrepeated_loops(self.bench):
            for proposal in islice(longer_loops(self.bench, [head], bases(self.bench, head)[0]), 8):
                if head.index not in self.bench.repeated:
                    yield proposal

    def _sizes(self, parameter: Parameter, count: int) -> list[Number]:
        """Around the workgroup's size, and around each constant that the parameter meets."""
        if (role := self.roles[parameter]) is not Role.SIZE:
            others = {Role.FLOAT: _FLOATS, Role.SHIFT: _SHIFTS, Role.OFFSET: (0, 1, 4, count)}
            return [*others.get(role, (1, 4, count, count + 1))]
        met = self.bench.influences.integers_met_by(parameter, self.plan.launch.spec)
        constants = [each for each in met if 2 < each <= _LARGEST_CONSTANT][:6]
        around = [each + step for step in (0, 1, -1) for each in constants]
        sizes = [
            count + 3,
            1,
            4 * count,
            count // 2 + 1,
            *around,
            2 * count + 1,
            count,
            0,
            2,
            8,
            9 * count + 2,
        ]
        return list(dict.fromkeys(sizes))

    def _base(self) -> Run:
        """A run that reaches most at little cost."""
        most = best_run(self.bench)
        runs = [e for e in self.bench.runs if e.trial.is_complete and e.launch.spec == most.launch.spec]
        enough = [each for each in runs if 4 * len(each.places) >= 3 * len(most.places)]
        return min(enough, key=lambda each: (not each.is_clean, each.work // 2000), default=most)

    def _shapes(self) -> Iterator[Proposal]:
        """The other counts, sizes and kinds of data, on the launch that reached most."""
        best = best_run(self.bench)
        for axes in (self.axes, *([each] for each in self.axes)):
            yield best.launch, dict.fromkeys(axes, 2), best.data
        for run in dict.fromkeys([best, self._base()]) if can_tell_subgroup_size(self.bench) else ():
            for size in SUBGROUP_SIZES:
                yield run.launch, {SUBGROUP_SIZE: size}, run.data
        for size in (32, 128, 256) if len(self.plan.open.axes) in (1, 3) else ():
            yield best.launch, {Setting(WORKGROUP_SIZE, self.plan.open.axes[0]): size}, best.data
        if self.kinds and made_up_among(self.bench.influences.tested, self.plan):
            yield from ((best.launch, {}, kind) for kind in self.kinds)

    def _sweep(self) -> Iterator[Proposal]:
        """One size at a time, so that each launch stays small."""
        base = self._base()
        count = prod(base.launch.workgroup_size)
        sizes = [each for each, role in self.roles.items() if role is Role.SIZE]
        sizes.sort(key=lambda each: each not in self.bench.influences.tested)
        changes = interleaved([{each: size} for size in self._sizes(each, count)] for each in sizes)
        for number, change in enumerate(changes):
            is_large = max(change.values()) > count
            groups: Change = dict.fromkeys(self.axes[:1] if number % 2 else self.axes, 2) if is_large else {}
            yield self._base().launch, groups | change, base.data

    def _mutation(self) -> Proposal:
        choice, bench = self.random.choice, self.bench
        spec = best_run(bench).launch.spec
        runs = [each for each in bench.runs if each.trial.is_complete and each.launch.spec == spec]
        base = max((choice(runs or bench.runs) for _ in range(3)), key=lambda each: len(each.blocks))
        count, change = prod(base.launch.workgroup_size), Change()
        sizes = [each for each, role in self.roles.items() if role is Role.SIZE]
        for _ in range(choice((1, 2, 2, 3, 4))):
            parameter = choice(choice((sizes, sizes, [])) or [*self.roles])
            change[parameter] = choice(self._sizes(parameter, count))
        knobs: list[tuple[Knob, tuple[int, ...]]] = [(each, (1, 1, 2, 3)) for each in self.axes]
        knobs += [(SUBGROUP_SIZE, SUBGROUP_SIZES)] * can_tell_subgroup_size(bench)
        change |= {knob: choice(values) for knob, values in knobs if self.random.random() < 0.3}
        return (
            base.launch,
            change,
            choice(self.kinds) if self.kinds and self.random.random() < 0.2 else base.data,
        )

    def _mutations(self) -> Iterator[Proposal]:
        for number in range(4 * self.bench.most_launches if self.roles else 0):
            is_reached = len(self.bench.reached) == len(self.bench.places)
            enough = _RANDOM_LAUNCHES_WHEN_REACHED if is_reached else _RANDOM_LAUNCHES
            if number >= enough and not self.plan.request.launches:
                return
            yield self._mutation()

    def explore(self) -> None:
        for _ in range(12):
            if not self.may_go_on() or not shut_branches(self.bench)[0] or not self.steer():
                break
        variations = chain(self._second_rounds(), self._shapes(), self._sweep())
        variations = chain(variations, self._second_rounds(), self._shapes(), self._mutations())
        while self.may_go_on():
            has_varied = any(map(self.attempt, variations))
            if not (self.may_go_on() and self.steer()) and not has_varied:
                return


def explore(bench: Bench, real: Sequence[Launch] = ()) -> None:
    """`real` are launches that a host makes, and replace the guesses. Raises `Refusal` if none can start."""
    explorer = _Explorer(bench)
    explorer.start(list(real or first_guesses(bench.plan)))
    if not bench.runs:
        raise bench.refusal or bench.assumptions.refusal(guessed(bench.plan, 1))
    explorer.explore()
