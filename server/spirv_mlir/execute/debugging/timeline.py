"""A launch that can be put at any step: forwards by running, and backwards by a replay from a checkpoint."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import islice
from sys import maxsize
from time import perf_counter

from spirv_mlir.kernel.findings import Finding
from spirv_mlir.kernel.program import Block, Instruction
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.batch import Batch, Observer
from spirv_mlir.simulator.checkpoints import Checkpoints
from spirv_mlir.simulator.observers.hazards import hazard_observers
from spirv_mlir.simulator.simulation import Simulation
from spirv_mlir.simulator.values import Held
from spirv_mlir.text.interruption import Interrupted

# The running time between two checkpoints, which is also the longest replay; and between two looks at
# whether to stop. Where checkpoints are slow to make, they take a share of the time and no more.
_CHECKPOINT_SECONDS, _SLICE_SECONDS, _CHECKPOINT_SHARE = 0.025, 0.004, 0.25


class _NewFindings(Observer):
    """Pauses after the step that adds a finding or ends a batch, so that its clock is known."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._first, self.count = simulation, simulation.findings.first, 0

    def execute(
        self, batch: Batch, instruction: Instruction, operands: Sequence[Held], result: Held | None
    ) -> None:
        if len(self._first) != self.count:
            self._simulation.pause()

    def enter_block(self, batch: Batch, block: Block) -> None:
        if len(self._first) != self.count:
            self._simulation.pause()

    def leave_batch(self, batch: Batch) -> None:
        self._simulation.pause()


class Timeline:
    """`simulation` stands before step `clock`. It is another object after each move.

    Only the simulation that has come furthest, the scout, looks for hazards. It never goes back, so no
    checkpoint holds its shadow of memory, and a replay is quicker than the first run.
    """

    def __init__(self, start: Callable[[Sequence[Observer]], Simulation]) -> None:
        self.simulation = self._scout = start(hazard_observers())
        self._new_findings = _NewFindings(self._scout)
        self._scouting = [*self._scout.observers, self._new_findings]
        self.checkpoints = Checkpoints()
        self.checkpoints.save(self._scout)
        # The hazards met so far, by the step that meets them, and those steps in order.
        self.hazards: dict[int, list[Finding]] = {}
        self._hazard_steps: list[int] = []
        # The clock at which each batch starts, by its first workgroup.
        self._batch_starts = {0: 0}
        # The last clock, once it is known, and why the simulator could not go past it.
        self.end = maxsize
        self.refusal: Refusal | None = None
        # Asked every few milliseconds. If it says so, `Interrupted` is raised, between two steps.
        self.must_stop: Callable[[], bool] = lambda: False
        self._slice, self._unsaved_seconds, self._interval = 16, 0.0, _CHECKPOINT_SECONDS

    @property
    def clock(self) -> int:
        return self.simulation.clock

    def advance(self, until: int, observers: Sequence[Observer] = ()) -> None:
        """Takes a step or more. It returns early after a hazard, at an observer's pause, or in a while."""
        if self.must_stop():
            raise Interrupted
        simulation, before = self.simulation, self.clock
        is_scout = simulation is self._scout
        if not is_scout:
            known = self._hazard_steps[(index := bisect_left(self._hazard_steps, before)) : index + 1]
            until = min(until, self.end if self.refusal else self._scout.clock, *(step + 1 for step in known))
        wanted = [*self._scouting, *observers] if is_scout else list(observers)
        if simulation.observers != wanted:
            simulation.watch_with(wanted)
        steps, start = min(until - before, self._slice), perf_counter()
        try:
            simulation.run(steps)
        except Refusal as refusal:
            self._end_with(refusal)
            return
        self._count_time(perf_counter() - start, self.clock - before)
        if is_scout:
            self._note_hazards()
            if not simulation.is_done:
                self._batch_starts.setdefault(simulation.groups_done, self.clock)
        elif not self.refusal and self.clock == self._scout.clock:
            self.simulation = self._scout
        if simulation.is_done:
            self.end = self.clock

    def _note_hazards(self) -> None:
        findings, watch = self._scout.findings, self._new_findings
        if len(findings) > watch.count:
            self.hazards[self.clock - 1] = list(islice(findings, watch.count, None))
            self._hazard_steps.append(self.clock - 1)
            watch.count = len(findings)

    def _end_with(self, refusal: Refusal) -> None:
        """The scout stands in the middle of an instruction, so a replay takes its place."""
        machine, batch = self._scout.machine, self._scout.batch
        rest = batch.block.instructions[machine.position :]
        self.end = self.clock + (rest.index(batch.instruction) if batch.instruction in rest else 0)
        self.refusal = refusal
        self.simulation = self.checkpoints.restored(self.checkpoints.latest(self.end))
        self.simulation.run(self.end - self.clock)

    def _count_time(self, seconds: float, steps: int) -> None:
        if steps == self._slice or seconds > 2 * _SLICE_SECONDS:
            self._slice = max(min(int(steps * _SLICE_SECONDS / (seconds + 1e-9)), 2 * self._slice), 1)
        if self.checkpoints.latest(self.clock) > self.clock - steps:
            self._unsaved_seconds = 0
        self._unsaved_seconds += seconds
        if self._unsaved_seconds >= self._interval:
            self.save()

    def save(self) -> None:
        start = perf_counter()
        self.checkpoints.save(self.simulation)
        self._interval = max(_CHECKPOINT_SECONDS, (perf_counter() - start) / _CHECKPOINT_SHARE)
        self._unsaved_seconds = 0

    def batch_start(self, group: int) -> int | None:
        """The clock at which the batch with this workgroup starts, once the scout has come that far."""
        return self._batch_starts.get(group - group % self.simulation.batch_groups)

    def seek_batch(self, group: int) -> bool:
        """Goes to the start of the batch that has this workgroup. False if the launch ends before it."""
        while (start := self.batch_start(group)) is None and self.end == maxsize:
            self.simulation = self._scout
            self.advance(maxsize)
        if start is not None:
            self.seek(start)
        return start is not None

    def seek(self, clock: int) -> None:
        """Goes to a step, or to the end if that comes first."""
        if not self.refusal and clock >= self._scout.clock:
            self.simulation = self._scout
        elif not (latest := self.checkpoints.latest(clock)) <= self.clock <= clock:
            self.simulation, self._unsaved_seconds = self.checkpoints.restored(latest), 0
        while self.clock < min(clock, self.end):
            self.advance(clock)
