"""Runs one launch on the simulator, with the observers that a user's run wants."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from sys import maxsize
from time import perf_counter
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.expectations import unchecked, unmet_expectations
from spirv_mlir.execute.outcome import Outcome, results_of, worded_findings
from spirv_mlir.execute.preparing import bindings_for, first_contents
from spirv_mlir.kernel.findings import Invocation, Witness
from spirv_mlir.kernel.launch.request import Triple, triple
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.program.reach import checked_places, live_blocks
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.simulator.memory.made_up import DataMaker, data_maker
from spirv_mlir.simulator.observers.coverage import Coverage
from spirv_mlir.simulator.observers.hazards import hazard_observers
from spirv_mlir.simulator.observers.printing import Printed
from spirv_mlir.simulator.observers.trace import Trace
from spirv_mlir.simulator.observers.writers import LastWriters
from spirv_mlir.simulator.simulation import Simulation
from spirv_mlir.text.diagnostics import Diagnostic

# Told how many workgroups are done, how many there are, and the steps so far.
Progress = Callable[[int, int, int], None]
# The steps between two looks at whether a traced workgroup is done.
_TRACED_STEPS = 4096
# How long a launch runs on one core before it tries all, and the steps between two looks at the time.
_SECONDS_ALONE, _STEPS_ALONE = 0.2, 256
_may_fork = ContextVar("may_fork", default=False)


@contextmanager
def using_all_cores() -> Iterator[None]:
    """Inside, a long launch may fork. That is safe for a command, and not in a server or a user's program."""
    token = _may_fork.set(True)
    try:
        yield
    finally:
        _may_fork.reset(token)


class Tracing(NamedTuple):
    """Whose values to keep. Without coordinates: an invocation that meets a hazard, or else the first."""

    local: Triple | None = None
    group: Triple = (0, 0, 0)
    keeps_order: bool = False


def tracing_of(text: str) -> Tracing:
    """Reads `X,Y,Z@X,Y,Z`: an invocation and its workgroup, either of which may be left out."""
    local, _, group = text.partition("@")
    return Tracing(triple(local or "0", fill=0), triple(group or "0", fill=0)) if text.strip() else Tracing()


def invocation_at(launch: Launch, local: Triple, group: Triple) -> Invocation:
    indices = []
    for (x, y, z), extents, noun in (
        (group, launch.groups, "workgroup"),
        (local, launch.workgroup_size, "invocation"),
    ):
        if any(index >= extent for index, extent in zip((x, y, z), extents)):
            raise Refusal(f"there is no {noun} ({x},{y},{z}); they are {' by '.join(map(str, extents))}")
        indices.append((z * extents[1] + y) * extents[0] + x)
    return Invocation(*indices)


def simulation_of(
    plan: Plan,
    observers: Sequence[Observer],
    sample: Sequence[int] | None = None,
    kept: frozenset[int] = frozenset(),
    make_up: DataMaker | None = None,
) -> Simulation:
    """At its start, on new copies of the plan's buffers."""
    make_up = make_up or data_maker(plan.request.data)
    return Simulation(
        plan.launch,
        bindings_for(first_contents(plan, make_up)),
        observers,
        aliases=plan.aliases,
        make_up=make_up,
        sample=sample,
        max_steps=plan.request.max_steps,
        kept=kept,
    )


def reporting(progress: Progress | None) -> Callable[[Simulation], None] | None:
    return progress and (lambda running: progress(running.groups_done, len(running.groups), running.clock))


class Play:
    """A simulation that is watched for hazards, for its reach and for what it prints."""

    def __init__(
        self, plan: Plan, observers: Sequence[Observer] = (), make_up: DataMaker | None = None
    ) -> None:
        self.plan, self.coverage, self.printed, self.seconds = plan, Coverage(), Printed(), 0.0
        watchers = [*hazard_observers(), self.coverage, self.printed, *observers]
        self.simulation = simulation_of(plan, watchers, make_up=make_up)
        self._make_up, self._is_watched = make_up, bool(observers)

    def run(self, steps: int = maxsize, progress: Progress | None = None) -> None:
        start = perf_counter()
        if steps == maxsize and not self._is_watched and _may_fork.get():
            self._try_all_cores(progress)
        self.simulation.run(steps, reporting(progress))
        self.seconds += perf_counter() - start

    def _try_all_cores(self, progress: Progress | None) -> None:
        """Once the launch has shown that it is long, and while most of it is still to do."""
        simulation, end = self.simulation, perf_counter() + _SECONDS_ALONE
        while not simulation.is_done and perf_counter() < end:
            simulation.run(_STEPS_ALONE, reporting(progress))
        if not simulation.is_done and 4 * simulation.groups_done < len(simulation.groups):
            from spirv_mlir.execute.cores import finish_on_all_cores

            start = partial(simulation_of, self.plan, make_up=self._make_up)
            finish_on_all_cores(simulation, self.coverage, self.printed, start, progress)

    def fill_in(self, outcome: Outcome) -> None:
        """With the launch and what it left."""
        host, plan = self.simulation.host, self.plan
        outcome.launch, outcome.seconds = plan.launch, self.seconds
        outcome.op_count, outcome.printed = self.coverage.op_count, self.printed.lines
        outcome.buffers = results_of(plan, first_contents(plan), host.contents(), host.written_slots())
        if self.simulation.has_stopped_early:
            outcome.notes.append("the run stopped at the endless loop")


def new_trace(launch: Launch, tracing: Tracing, witness: Witness | None = None) -> Trace:
    """Of the invocation that was asked for, else the witness of a hazard, else the first."""
    if witness and tracing.local is None:
        return Trace(witness.invocation, keeps_order=tracing.keeps_order)
    invocation = invocation_at(launch, tracing.local or (0, 0, 0), tracing.group)
    return Trace(invocation, keeps_order=tracing.keeps_order)


def traced(plan: Plan, trace: Trace, progress: Progress | None, steps: int = maxsize) -> Trace:
    """Plays the launch again, as far as the end of the traced workgroup, or for that many steps."""
    simulation = simulation_of(plan, [trace])
    while not simulation.is_done and simulation.groups_done <= trace.invocation.group:
        if simulation.clock >= steps:
            break
        simulation.run(min(_TRACED_STEPS, steps - simulation.clock), reporting(progress))
    return trace


def _last_writer(plan: Plan, progress: Progress | None) -> Callable[[Slot, int], Witness | None]:
    """Plays the launch again when first asked, so that a run that meets its expectations pays nothing."""
    writers = LastWriters()
    replays: list[Simulation] = []

    def writer(slot: Slot, offset: int) -> Witness | None:
        if not replays:
            replays.append(simulation_of(plan, [writers]))
            replays[0].run(progress=reporting(progress))
        return writers.writer_of(replays[0].host.bindings[plan.aliases.get(slot, slot)].allocation, offset)

    return writer


def simulate(
    plan: Plan,
    outcome: Outcome,
    tracing: Tracing | None = None,
    progress: Progress | None = None,
    observers: Sequence[Observer] = (),
) -> list[Diagnostic]:
    """Fills in the outcome of the plan's launch, and gives the hazards and the unmet expectations."""
    launch = plan.launch
    trace = tracing and new_trace(launch, tracing)
    play = Play(plan, [*filter(None, [trace]), *observers])
    play.run(progress=progress)
    simulation = play.simulation
    first = next(iter(simulation.findings), None)
    if tracing and tracing.local is None and first and any(first.witness.invocation):
        trace = traced(plan, new_trace(launch, tracing, first.witness), progress)
    play.fill_in(outcome)
    outcome.trace, outcome.launches = trace, 1
    outcome.places, outcome.reached = checked_places(live_blocks(simulation.program)), play.coverage.ops
    found = worded_findings(simulation.findings, launch)
    if simulation.has_stopped_early:
        return found + unchecked(plan, "the run stopped at an endless loop")
    return found + unmet_expectations(plan, outcome, _last_writer(plan, progress))
