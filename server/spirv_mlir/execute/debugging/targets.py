"""The one launch that is debugged: as given, as a search picks it, or as a model dispatches it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from spirv_mlir.execute.debugging.lines import Lines
from spirv_mlir.execute.expectations import unchecked, unmet_expectations
from spirv_mlir.execute.model.outcome import Call, Ready
from spirv_mlir.execute.model.running import dispatch_at
from spirv_mlir.execute.outcome import Outcome, results_of
from spirv_mlir.execute.preparing import first_contents, prepare
from spirv_mlir.execute.running import errors_of
from spirv_mlir.execute.search.covering import covering
from spirv_mlir.execute.search.searching import searched_plan
from spirv_mlir.execute.simulating import simulation_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Finding, Race, code_of
from spirv_mlir.kernel.launch.comments import comments_in
from spirv_mlir.kernel.launch.guesses import sized_launch
from spirv_mlir.kernel.launch.kernels import chosen_kernel
from spirv_mlir.kernel.launch.replay import flags_of, pinned
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.limits import over_limits
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.sources import embedded_sources, source_lines
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.simulator.simulation import Simulation
from spirv_mlir.text.wording import counted

# A search cannot be paused, and its first launch may never end.
_MOST_SEARCHED_STEPS = 300_000


class _TooLong(Exception):
    pass


class Hazard(NamedTuple):
    """One that an editor shows. `line` is the MLIR's, from 1, or 0 for any."""

    code: str
    line: int

    def is_like(self, finding: Finding) -> bool:
        ops = [finding.witness.op, *([finding.earlier.op] if isinstance(finding, Race) else [])]
        is_there = not self.line or any(op.line < self.line <= op.end.line + 1 for op in ops)
        return is_there and code_of(finding) == self.code


class Target(NamedTuple):
    """`decoded` is the text of a binary. `notes` tell the user which launch this is."""

    path: str
    decoded: str | None
    run: Plan | Ready
    notes: Sequence[str]

    @property
    def launch(self) -> Launch:
        return self.run.launch

    def start(self, observers: Sequence[Observer], kept: frozenset[int]) -> Simulation:
        if isinstance(self.run, Plan):
            return simulation_of(self.run, observers, kept=kept)
        return Simulation(self.launch, self.run.copied_bindings(), observers, kept=kept)

    def unmet(self, ended: Simulation) -> list[str]:
        """The errors that are no hazard: an exceeded limit, or an expectation that is not met."""
        found, plan, host = over_limits(self.launch), self.run, ended.host
        if isinstance(plan, Plan) and ended.has_stopped_early:
            found += unchecked(plan, "the run stopped at an endless loop")
        elif isinstance(plan, Plan) and plan.expect:
            buffers = results_of(plan, first_contents(plan), host.contents(), host.written_slots())
            found += unmet_expectations(plan, Outcome([], self.launch, buffers))
        return [f"{each.code}: {each.message}" for each in found]


def _refuse_errors(document: Document, module: Op | None, path: str) -> None:
    if errors := errors_of(document, module):
        more = f" (and {counted(len(errors) - 1, 'more error')})" * (len(errors) > 1)
        raise Refusal(f"{os.path.basename(path)}:{errors[0].range.start.line + 1}: {errors[0].message}{more}")


def _shape(launch: Launch) -> str:
    groups = counted(prod(launch.groups), "workgroup")
    size = f"{prod(launch.workgroup_size)}, in subgroups of {launch.subgroup_size}"
    return f"@{launch.function.form.symbol} as {groups} of {size}"


def _give_up_when_long(done: int, total: int, steps: int) -> None:
    if steps > _MOST_SEARCHED_STEPS:
        raise _TooLong


def _completed(plan: Plan, hazard: Hazard | None) -> Plan:
    """Gives the open parts of a launch their values. The subgroup's size alone is worth no search."""
    parts = plan.open
    if hazard:
        return searched_plan(plan, hazard.is_like)
    if plan.buffers and not parts.parameters:
        return covering(plan._replace(launch=sized_launch(plan)))
    try:
        is_open = parts.groups or parts.axes or parts.parameters
        return searched_plan(plan, progress=_give_up_when_long) if is_open else plan
    except _TooLong:
        return plan._replace(launch=sized_launch(plan))


def kernel_target(
    path: str, decoded: str | None, document: Document, request: Request, hazard: Hazard | None
) -> Target:
    """With a `hazard`, the launch is one that meets it, if a search finds one. Raises `Refusal`."""
    try:
        function = chosen_kernel(document.modules, request, comments_in(document.lines))
    except Refusal:
        # An error may be why the kernel is not seen.
        _refuse_errors(document, None, path)
        raise
    _refuse_errors(document, function.module, path)
    plan = prepare(document, function, request, os.path.dirname(path))
    chosen = _completed(plan, hazard)
    guesses = " ".join(flags_of(pinned(plan, chosen.launch, chosen.request.data or "")))
    notes = [f"debugging {_shape(chosen.launch)}", *[f"what was open is taken as {guesses}"] * bool(guesses)]
    return Target(path, decoded, chosen, [*notes, *plan.notes])


def model_target(path: str, document: Document, call: Call, dispatch: int) -> Target:
    """Plays the dispatches before that one. Raises `Refusal`."""
    ready = dispatch_at(document, call, dispatch)
    return Target(path, None, ready, [f"debugging dispatch {dispatch}: {_shape(ready.launch)}"])


def outdated_sources(target: Target, lines: Lines) -> Iterator[str]:
    """A note for each source file that is no longer the text which the binary carries."""
    for name, compiled in embedded_sources(target.launch.module).items():
        present = source_lines(None, name, target.path) if name in lines.files else ()
        used = {line.number for line in lines.placed.values() if line.file == lines.files.get(name)}
        if present and any(
            "".join(present[n - 1 : n]).strip() != "".join(compiled[n - 1 : n]).strip() for n in used
        ):
            yield f"{os.path.basename(name)} has changed since it was compiled, so its lines may not match"
