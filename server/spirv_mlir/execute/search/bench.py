"""Runs the launches of one search, and keeps count of the work. No clock is read, so a search repeats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from sys import maxsize

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.simulating import Play, Progress
from spirv_mlir.ir.layout import layout_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import FloatType
from spirv_mlir.kernel.blame import Trial
from spirv_mlir.kernel.influences import influences_in
from spirv_mlir.kernel.launch.assumptions import Assumptions
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.launch.values import value_in
from spirv_mlir.kernel.names import Variable
from spirv_mlir.kernel.program.reach import checked_places, live_blocks
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.simulator.effects.bounds import TooMuchToMakeUp
from spirv_mlir.simulator.memory.made_up import DataMaker, data_maker
from spirv_mlir.simulator.observers.comparisons import FirstOperands, RepeatedLoops
from spirv_mlir.simulator.values import Array

DEFAULT_LAUNCHES = 400
FIRST_DATA = "mixed"
# Work is counted in steps of a small launch. So many invocations make a step cost as much again.
_LANES_PER_STEP = 3000
_WORK_TO_START, _WORK_TO_COMPILE, _BYTES_PER_STEP = 150, 4, 1000
# What a guessed launch may take, and make up of one buffer, before it is dropped.
_MOST_WORK, _MOST_BYTES = 25_000, 2 << 20
# The first guess is small, so it shows how long the kernel is at least.
_MOST_WORK_AT_FIRST = 300_000


@dataclass(eq=False)
class Run:
    """`blocks` are the indices of those entered. `obstacle` is what ended it early, but for its length."""

    trial: Trial
    counts: dict[tuple[str, Op], int]
    blocks: frozenset[int]
    places: frozenset[Op]
    operands: FirstOperands
    work: int
    # After which it was dropped.
    steps: int
    obstacle: Refusal | None

    @property
    def launch(self) -> Launch:
        return self.trial.launch

    @property
    def data(self) -> str:
        return self.trial.data

    @property
    def is_clean(self) -> bool:
        return self.trial.is_complete and not self.trial.findings


class Bench:
    """Raises `Refusal`. `work` is all that the `runs` have taken."""

    def __init__(self, plan: Plan, progress: Progress | None = None) -> None:
        self.plan, self._progress = plan, progress
        self.assumptions = Assumptions(plan)
        self.influences = influences_in(plan.launch.function, plan.launch.spec)
        self.live = live_blocks(self.influences.program)
        self.places = checked_places(self.live)
        self.most_launches = plan.request.launches or DEFAULT_LAUNCHES
        self.runs: list[Run] = []
        self.blocks: set[int] = set()
        self.repeated: set[int] = set()
        self.reached: set[Op] = set()
        # `patience` multiplies what one launch may take.
        self.work, self.patience = 0, 1
        self._known: dict[tuple[Launch, str], Run | None] = {}
        self._compiled: set[object] = set()
        self._made: dict[tuple[Variable, Slot, str], Array] = {}
        self._longest: tuple[Run, Play] | None = None
        self.refusal: Refusal | None = None

    @property
    def trials(self) -> list[Trial]:
        return [each.trial for each in self.runs]

    @property
    def has_launches_left(self) -> bool:
        return len(self.runs) < self.most_launches

    def plan_for(self, launch: Launch, data: str) -> Plan:
        """What is open stays marked so, since it was guessed."""
        return self.plan._replace(launch=launch, request=self.plan.request._replace(data=data or None))

    def size_of(self, trial: Trial) -> tuple[int, ...]:
        """The less, the easier a launch is to follow."""
        launch = trial.launch
        integers = (each for each in launch.parameters if not isinstance(each.type, FloatType))
        total = sum(int(abs(value_in(launch, each))) for each in integers)
        oddities = (launch.subgroup_size != self.plan.launch.subgroup_size) + (trial.data != FIRST_DATA)
        return not trial.is_complete, oddities, prod(launch.groups) * prod(launch.workgroup_size), total

    def keeps_defaults(self, run: Run) -> bool:
        return all(run.launch.spec[n] == self.plan.launch.spec[n] for n in self.plan.open.spec)

    def has_tried(self, launch: Launch, data: str) -> bool:
        return (launch, data) in self._known

    def be_more_patient(self) -> None:
        self.patience *= 8
        self._known = {key: run for key, run in self._known.items() if not run or run.trial.is_complete}

    def _maker(self, data: str, is_bounded: bool) -> DataMaker:
        def make_up(variable: Variable, slot: Slot, first: int, end: int) -> Array:
            declared = layout_of(variable.type, variable.rules).extent
            if is_bounded and end > _MOST_BYTES * self.patience + 2 * declared:
                raise TooMuchToMakeUp(f"a guess leads to byte {end:,} of `{variable.name}`")
            self.work += (end - first) // _BYTES_PER_STEP
            if end > _MOST_BYTES:
                return data_maker(data)(variable, slot, first, end)
            made = self._made.get((variable, slot, data), np.zeros(0, np.uint8))
            if len(made) < end:
                more = data_maker(data)(variable, slot, len(made), end)
                made = self._made[variable, slot, data] = np.concatenate([made, more])
            return made[first:end]

        return make_up

    def play_of(self, run: Run, observers: Sequence[Observer] = ()) -> Play:
        """A run as it ended. The longest is kept, and any other is played again."""
        if self._longest and self._longest[0] is run and not observers:
            return self._longest[1]
        play = Play(self.plan_for(run.launch, run.data), observers, self._maker(run.data, False))
        self.work += run.work
        play.run(run.steps)
        return play

    def run(self, launch: Launch, data: str) -> Run | None:
        """None for a launch that breaks an assumption, cannot start, or is past `--launches`."""
        if (launch, data) not in self._known and self.has_launches_left:
            try:
                run = self._played(launch, data) if self.assumptions.hold(launch) else None
            except Refusal as refusal:
                run, self.refusal = None, self.refusal or refusal
                self.work += _WORK_TO_START
            self._known[launch, data] = run
        return self._known.get((launch, data))

    def _played(self, launch: Launch, data: str) -> Run:
        # Nothing that is guessed makes the first launch long, unless it has parameters.
        is_bounded = bool(self.plan.open.parameters or self.runs)
        influences, before = influences_in(launch.function, launch.spec), self.work
        if (launch.spec, launch.subgroup_size) not in self._compiled:
            self._compiled.add((launch.spec, launch.subgroup_size))
            self.work += _WORK_TO_COMPILE * len(influences.program.instructions)
            before = self.work
        operands, loops = FirstOperands(influences.comparisons), RepeatedLoops()
        has_use = self.plan.open.parameters or self.runs
        play = Play(
            self.plan_for(launch, data), [operands, loops] if has_use else [], self._maker(data, is_bounded)
        )
        simulation, obstacle = play.simulation, None
        lanes = min(simulation.batch_groups, len(simulation.groups)) * prod(launch.workgroup_size)
        weight = 1 + lanes / _LANES_PER_STEP
        complete = (each for each in self.runs if each.trial.is_complete)
        _, least = min(((-len(each.places), each.work) for each in complete), default=(0, 0))
        usual = _MOST_WORK * self.patience if self.runs else _MOST_WORK_AT_FIRST
        allowed = max(usual, 4 * least) / (weight if self.plan.open.groups else 1)
        try:
            play.run(int(allowed) if is_bounded else maxsize, self._progress and self._report)
        except TooMuchToMakeUp as refusal:
            obstacle = refusal
        self.work += _WORK_TO_START + int(simulation.clock * weight)
        ops, is_complete = play.coverage.ops, simulation.is_done and not simulation.has_stopped_early
        if not simulation.is_done:
            # The rest of the last block may never have run.
            block, position = simulation.batch.block, simulation.machine.position
            if obstacle and simulation.batch.instruction in block.instructions:
                position = block.instructions.index(simulation.batch.instruction)
            ops -= {each.op for each in block.instructions[position:]}
        ops |= {block.exit for block in play.coverage.blocks if block.exit}
        run = Run(
            Trial(launch, ops, simulation.findings.first, is_complete, data),
            simulation.findings.counts,
            frozenset(block.index for block in play.coverage.blocks),
            frozenset(ops.intersection(self.places)),
            operands,
            self.work - before,
            maxsize if simulation.is_done else simulation.clock,
            obstacle,
        )
        self.repeated |= loops.heads
        self._record(run, play)
        return run

    def _record(self, run: Run, play: Play) -> None:
        self.runs.append(run)
        self.blocks |= run.blocks
        self.reached |= run.places
        if play.simulation.is_done and (not self._longest or run.work > self._longest[0].work):
            self._longest = run, play

    def _report(self, done: int, total: int, steps: int) -> None:
        """The workgroups are the present launch's, and the steps are the whole search's."""
        assert self._progress is not None
        self._progress(done, total, self.work + steps)
