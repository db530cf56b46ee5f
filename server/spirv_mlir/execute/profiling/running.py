"""Profiles a kernel of a document, or each dispatch of a model, for the command and the editor alike."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.execute.model.backend import Hooks
from spirv_mlir.execute.model.outcome import Call, Ready
from spirv_mlir.execute.model.running import Observing, run_model
from spirv_mlir.execute.outcome import worded_findings
from spirv_mlir.execute.preparing import prepare
from spirv_mlir.execute.profiling.counts import Profile, new_traffic, profile_from, sample_of
from spirv_mlir.execute.running import errors_of
from spirv_mlir.execute.search.covering import covering
from spirv_mlir.execute.search.exploring import best_run
from spirv_mlir.execute.search.searching import Search
from spirv_mlir.execute.simulating import Progress, reporting, simulation_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.replay import flags_of, pinned
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.launch.values import value_in, with_values
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.simulator.observers.traffic import Traffic
from spirv_mlir.text.diagnostics import Report


class HasErrors(Exception):
    """`lint` has errors, so nothing ran."""

    def __init__(self, reports: list[Report]) -> None:
        self.reports = reports


def profile_plan(plan: Plan, progress: Progress | None = None) -> Profile:
    traffic, sample = new_traffic(plan.launch), sample_of(plan.launch)
    simulation = simulation_of(plan, [traffic], sample)
    simulation.run(progress=reporting(progress))
    faults = worded_findings(simulation.findings, plan.launch)
    if simulation.has_stopped_early:
        raise Refusal(f"the kernel does not end, so it has no profile: {faults[-1].message}")
    profile = profile_from(traffic, plan.launch, len(sample) if sample else None)
    profile.notes.extend(f"this is not counted, since {each.message}" for each in faults[:3])
    return profile


def _fullest_of(search: Search) -> Plan:
    """Of the launches that reached most, the one that did most work, since it keeps lanes busy."""
    best = best_run(search.bench)
    equals = (each for each in search.bench.runs if each.is_clean and each.places >= best.places)
    return search.plan_of(max(equals, key=lambda each: (len(each.places), each.work), default=best))


def _launched_like(plan: Plan, other: Launch) -> Plan | None:
    """With the other kernel's values, if it has a parameter for each open one, and as large a workgroup."""
    values = {each.name: value_in(other, each) for each in other.parameters}
    size = other.workgroup_size
    if plan.launch.workgroup_size != size or any(each.name not in values for each in plan.open.parameters):
        return None
    launch = with_values(plan.launch, {each: values[each.name] for each in plan.open.parameters})
    return plan._replace(launch=launch._replace(groups=other.groups) if plan.open.groups else launch)


def profile_kernel(
    document: Document,
    function: Op,
    request: Request,
    folder: str = "",
    progress: Progress | None = None,
    beside: Launch | None = None,
) -> Profile:
    """`beside` is the launch of a kernel to compare with. Raises `Refusal` and `HasErrors`."""
    if errors := errors_of(document, function.module):
        raise HasErrors(errors)
    plan = prepare(document, function, request, folder)
    notes, chosen = [*plan.notes], covering(plan)
    if plan.open.parameters and beside and (alike := _launched_like(plan, beside)):
        chosen = alike
    elif plan.open.parameters or plan.open.axes:
        chosen = _fullest_of(Search(plan._replace(expect={}), progress))
        flags = shlex.join(flags_of(pinned(plan, chosen.launch, chosen.request.data or "")))
        notes.append(f"no launch is given, so this is a searched one that reached most: {flags}")
        notes.append("a guessed size or stride can cause waste that a real one does not")
    elif plan.open.groups:
        notes.append(f"no count of workgroups is given, so it is {','.join(map(str, chosen.launch.groups))}")
    profile = profile_plan(chosen, progress)
    profile.notes[:0] = notes
    return profile


class DispatchProfile(NamedTuple):
    """`number` counts the model's dispatches from 0, and `op` is the one in the host function."""

    number: int
    op: Op
    profile: Profile


def profile_model(document: Document, call: Call, hooks: Hooks) -> tuple[list[DispatchProfile], list[Report]]:
    """Each dispatch runs whole, since the next needs its results. Also gives what that run found."""
    watched: list[tuple[int, Op, Launch, Traffic]] = []

    def observers_for(ready: Ready) -> Sequence[Observer]:
        watched.append((ready.number, ready.dispatch.command.op, ready.launch, new_traffic(ready.launch)))
        return [watched[-1][-1]]

    outcome = run_model(document, call, hooks._replace(watchers=[Observing(observers_for)]))
    if outcome.function is None:
        raise HasErrors(outcome.reports)
    profiles = [DispatchProfile(n, op, profile_from(traffic, launch)) for n, op, launch, traffic in watched]
    return profiles, outcome.reports
