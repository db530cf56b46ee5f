"""Runs one launch on the simulator, with the observers that a user's run wants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.expectations import unchecked, unmet_expectations
from spirv_mlir.execute.outcome import Outcome, results_of, worded_findings
from spirv_mlir.execute.preparing import bindings_for, first_contents
from spirv_mlir.kernel.findings import Invocation, Witness
from spirv_mlir.kernel.launch.request import Triple, triple
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.batch import Observer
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
) -> Simulation:
    """At its start, on new copies of the plan's buffers."""
    bindings, max_steps = bindings_for(first_contents(plan)), plan.request.max_steps
    return Simulation(
        plan.launch, bindings, observers, aliases=plan.aliases, sample=sample, max_steps=max_steps, kept=kept
    )


def reporting(progress: Progress | None) -> Callable[[Simulation], None] | None:
    return progress and (lambda running: progress(running.groups_done, len(running.groups), running.clock))


def _traced(plan: Plan, trace: Trace, progress: Progress | None) -> Trace:
    """Plays the launch again, as far as the end of the traced workgroup."""
    simulation = simulation_of(plan, [trace])
    while not simulation.is_done and simulation.groups_done <= trace.invocation.group:
        simulation.run(_TRACED_STEPS, reporting(progress))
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
    launch, coverage, printed = plan.launch, Coverage(), Printed()
    new_trace = partial(Trace, keeps_order=bool(tracing and tracing.keeps_order))
    trace = tracing and new_trace(invocation_at(launch, tracing.local or (0, 0, 0), tracing.group))
    simulation = simulation_of(
        plan, [*hazard_observers(), coverage, printed, *filter(None, [trace]), *observers]
    )
    start = perf_counter()
    simulation.run(progress=reporting(progress))
    outcome.seconds, outcome.op_count, outcome.printed = (
        perf_counter() - start,
        coverage.op_count,
        printed.lines,
    )
    first = next(iter(simulation.findings), None)
    if tracing and tracing.local is None and first and any(first.witness.invocation):
        trace = _traced(plan, new_trace(first.witness.invocation), progress)
    host, outcome.trace = simulation.host, trace
    outcome.buffers = results_of(plan, first_contents(plan), host.contents(), host.written_slots())
    found = worded_findings(simulation.findings, launch)
    if simulation.has_stopped_early:
        outcome.notes.append("the run stopped at the endless loop")
        return found + unchecked(plan, "the run stopped at an endless loop")
    return found + unmet_expectations(plan, outcome, _last_writer(plan, progress))
