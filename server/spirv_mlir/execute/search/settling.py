"""Tries the launches that tell whose fault a hazard is, and shrinks the launch that shows it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from spirv_mlir.execute.search.bench import Bench
from spirv_mlir.execute.search.exploring import can_tell_subgroup_size
from spirv_mlir.execute.search.steering import SUBGROUP_SIZES, Change
from spirv_mlir.kernel.blame import (
    Blame,
    Culprit,
    Trial,
    blame,
    differences,
    is_intrinsic,
    is_spared,
    made_up_among,
    suspects_of,
)
from spirv_mlir.kernel.findings import Key
from spirv_mlir.kernel.influences import MADE_UP_DATA, SUBGROUP_SIZE, WORKGROUP_SIZE, Setting
from spirv_mlir.kernel.launch.guesses import Role, contrasts, first_guesses, role_of, used_axes
from spirv_mlir.kernel.launch.inputs import Parameter
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.launch.values import Knob, value_in, with_values
from spirv_mlir.kernel.refusal import Refusal

# In the bench's units: for finding the culprits, and then for shrinking and for explaining needs.
_BUDGET_TO_BLAME, _BUDGET_TO_SHRINK, _BUDGET_TO_EXPLAIN = 200_000, 60_000, 30_000
# A hazard is the kernel's once it has outlasted this many contrasts, should the budget end before the rest.
_ENOUGH_CONTRASTS = 12
_SHRUNK_HAZARDS, _LAUNCHES_TO_SHRINK = 4, 40


class _Settler:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.plan, self._limit = bench, bench.plan, 0
        # The hazards for which every launch was tried that might have excused the kernel.
        self.settled: set[Key] = set()
        self._sorted: list[Trial] = []

    def allow(self, work: int) -> None:
        """Enough for a few launches at least, however long they are."""
        least = min(each.work for each in self.bench.runs)
        self._limit = self.bench.work + max(work, 4 * least if work == _BUDGET_TO_BLAME else 0)

    @property
    def may_go_on(self) -> bool:
        return self.bench.has_launches_left and (
            self.bench.work < self._limit or bool(self.plan.request.launches)
        )

    def hazards(self) -> list[Key]:
        return list(dict.fromkeys(key for run in self.bench.runs for key in run.trial.findings))

    def blame(self, key: Key) -> Blame:
        if len(self._sorted) < len(self.bench.runs):
            self._sorted = sorted(self.bench.trials, key=self.bench.size_of)
        return blame(self.plan, key, self._sorted)

    def attempt(self, launch: Launch, change: Change, data: str) -> Trial | None:
        with suppress(Refusal):
            launch = with_values(launch, change)
            if self.may_go_on or self.bench.has_tried(launch, data):
                run = self.bench.run(launch, data)
                return run.trial if run else None
        return None

    def _probes(self, key: Key, shown: Trial) -> Iterator[tuple[Launch, Change, str]]:
        plan, finding = self.plan, shown.findings[key]
        suspects = suspects_of(finding, shown.launch)
        if not is_intrinsic(finding):
            yield from ((each, {}, shown.data) for each in contrasts(plan, shown.launch, suspects))
            if made_up_among(self.bench.influences.tested, plan) and not plan.request.data:
                yield from ((shown.launch, {}, kind) for kind in ("iota", "zeros", "positive"))
            return
        if made_up_among(suspects, plan) and not plan.request.data:
            yield shown.launch, {}, "iota"
        for size in (32, 64, 128, 256) if plan.open.axes else ():
            for launch in (shown.launch, *first_guesses(plan)):
                yield launch, {Setting(WORKGROUP_SIZE, plan.open.axes[0]): size}, shown.data

    def probe(self, key: Key) -> None:
        if (verdict := self.blame(key)).culprit is Culprit.HOST:
            self.settled.add(key)
            return
        shown, tried = verdict.shown, 0
        for size in SUBGROUP_SIZES if can_tell_subgroup_size(self.bench) else ():
            self.attempt(shown.launch, {SUBGROUP_SIZE: size}, shown.data)
        finding, parts = shown.findings[key], self.plan.open
        is_guessed = parts.parameters or parts.axes or (parts.groups and shown.launch.groups != (1, 1, 1))
        for launch, change, data in self._probes(key, shown):
            if not self.may_go_on and not self.bench.has_tried(launch, data):
                if tried < _ENOUGH_CONTRASTS and is_guessed and not is_intrinsic(finding):
                    return
                break
            trial, tried = self.attempt(launch, change, data), tried + 1
            if trial and is_spared(trial, key, finding) and self.blame(key).culprit is Culprit.HOST:
                break
        self.settled.add(key)

    def shrink(self, key: Key) -> None:
        """Halves the distance of each value from its least, as long as the hazard stays."""
        shown, influences = self.blame(key).shown, self.bench.influences
        launch, data, end = shown.launch, shown.data, len(self.bench.runs) + _LAUNCHES_TO_SHRINK
        roles = {each: role_of(each, influences) for each in self.plan.open.parameters}
        least: Change = dict.fromkeys(used_axes(self.plan, influences), 1)
        least |= {each: int(role not in (Role.OFFSET, Role.SHIFT)) for each, role in roles.items()}

        def stays(change: Change) -> bool:
            nonlocal launch
            if all(value_in(launch, knob) == number for knob, number in change.items()):
                return True
            trial = self.attempt(launch, change, data) if len(self.bench.runs) < end else None
            if trial and key in trial.findings and (trial.is_complete or not shown.is_complete):
                launch = trial.launch
                return True
            return False

        def lower(knobs: list[Knob]) -> None:
            if knobs and not stays({each: least[each] for each in knobs}) and len(knobs) > 1:
                lower(knobs[len(knobs) // 2 :])
                lower(knobs[: len(knobs) // 2])

        lower([*least])
        for knob in least:
            low, high = least[knob], value_in(launch, knob)
            while isinstance(high, int) and high - low > 1 and len(self.bench.runs) < end and self.may_go_on:
                middle = int(low + high) // 2
                low, high = (low, middle) if stays({knob: middle}) else (middle, high)

    def explain(self, key: Key) -> None:
        """Brings launches with and without a hazard together, until one value tells them apart."""
        verdict = self.blame(key)
        if (spared := verdict.spared) is None:
            return
        shown, finding = verdict.shown, verdict.shown.findings[key]
        suspects = suspects_of(finding, shown.launch)
        knobs = differences(self.plan, shown, spared)
        if len(knobs) == 1 and isinstance(knobs[0], Parameter) and knobs[0] in suspects:
            return
        # A stride says more than a count of workgroups does.
        for launch in islice(contrasts(self.plan, shown.launch, suspects), 6):
            trial = self.attempt(launch, {}, shown.data)
            if trial and is_spared(trial, key, finding) and len(differences(self.plan, shown, trial)) == 1:
                return
        while len(knobs := differences(self.plan, shown, spared)) > 1 and self.may_go_on:
            for part in (knobs[: len(knobs) // 2], knobs[len(knobs) // 2 :]):
                change = {each: value_in(spared.launch, each) for each in part if each != MADE_UP_DATA}
                trial = self.attempt(
                    shown.launch, change, spared.data if MADE_UP_DATA in part else shown.data
                )
                if trial and trial is not shown and key in trial.findings:
                    shown = trial
                    break
                if trial and trial is not spared and is_spared(trial, key, finding):
                    spared = trial
                    break
            else:
                return


def settle(bench: Bench) -> dict[Key, Blame]:
    """Every hazard that any launch met. One that could not be settled is the host's, with no explanation."""
    settler, probed = _Settler(bench), set[Key]()

    def probe_new() -> None:
        settler.allow(_BUDGET_TO_BLAME if not probed else _BUDGET_TO_SHRINK)
        while new := [key for key in settler.hazards() if key not in probed]:
            for key in new:
                probed.add(key)
                settler.probe(key)

    def own() -> list[Key]:
        return [key for key in settler.hazards() if settler.blame(key).culprit is not Culprit.HOST]

    probe_new()
    settler.allow(_BUDGET_TO_SHRINK)
    for key in own()[:_SHRUNK_HAZARDS]:
        settler.shrink(key)
    settler.allow(_BUDGET_TO_EXPLAIN)
    for key in settler.hazards():
        if settler.may_go_on and settler.blame(key).culprit is Culprit.HOST:
            settler.explain(key)
    probe_new()
    verdicts = {key: settler.blame(key) for key in settler.hazards()}
    return {
        key: each if key in settler.settled else Blame(Culprit.HOST, each.shown)
        for key, each in verdicts.items()
    }
