"""Runs a kernel of a document from start to end, for the command, the editor and the Python API alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.execute.not_a_number import not_a_number
from spirv_mlir.execute.outcome import SIMULATOR, Outcome, made_up_note, placed, remarks
from spirv_mlir.execute.preparing import prepare, refuse_open_push_constants
from spirv_mlir.execute.search.covering import covering
from spirv_mlir.execute.search.searching import Search
from spirv_mlir.execute.simulating import Progress, Tracing, new_trace, simulate, traced
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.assumptions import Assumptions
from spirv_mlir.kernel.launch.comments import comments_in
from spirv_mlir.kernel.launch.inputs import slot_called
from spirv_mlir.kernel.launch.kernels import chosen_kernel
from spirv_mlir.kernel.launch.replay import flags_of, naming, pinned
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import Plan
from spirv_mlir.kernel.limits import over_limits
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.wording import name_span
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.text.diagnostics import Diagnostic, Report, Severity

# Each diagnostic with the plan of a launch that shows it.
Found = list[tuple[Diagnostic, Plan]]


class Options(NamedTuple):
    """What a shell asks of a run, and a comment cannot."""

    # From where the files of a comment count.
    folder: str = ""
    # `simulator`, `vulkan` or `vulkan:NAME|INDEX`.
    device: str = SIMULATOR
    tracing: Tracing | None = None
    progress: Progress | None = None
    # The buffers that will be saved, by their names as written.
    saved: Sequence[str] = ()
    # The caller will use the buffers, though it names none to save.
    wants_buffers: bool = False
    # These watch the launch whose values are shown.
    observers: Sequence[Observer] = ()


def run_kernel(document: Document, function: Op, request: Request, options: Options) -> Outcome:
    """Raises `Refusal`."""
    kind, _, choice = options.device.partition(":")
    if (kind := kind.lower()) != "vulkan" and (kind, choice) != (SIMULATOR, ""):
        raise Refusal(
            f"there is no device `{options.device}`; write `simulator`, `vulkan` or `vulkan:NAME|INDEX`"
        )
    if (options.tracing or options.observers) and kind != SIMULATOR:
        raise Refusal("only the simulator can trace")
    if errors := errors_of(document, function.module):
        return Outcome(errors)
    for name in options.saved:
        slot_called(function, name)
    plan = prepare(document, function, request, options.folder)
    outcome = Outcome([], plan.launch, notes=[*plan.notes], expectations=len(plan.expect))
    is_searched = not (plan.expect or options.saved or options.wants_buffers or kind != SIMULATOR)
    if not is_searched:
        plan = _one_launch(plan)
    found: Found = [(each, plan) for each in over_limits(plan.launch)]
    try:
        if is_searched:
            found += _search(document, plan, outcome, options)
        elif kind == SIMULATOR:
            own = simulate(plan, outcome, options.tracing, options.progress, options.observers)
            found += [(each, plan) for each in (*own, *not_a_number(plan, outcome))]
        elif not found:
            from spirv_mlir.execute.on_device import run_on_driver

            found += [(each, plan) for each in run_on_driver(document, plan, outcome, choice or None)]
    except Refusal as refusal:
        if not found:
            raise
        outcome.notes.append(f"nothing ran: {refusal}")
    outcome.notes += made_up_note(outcome.buffers, plan)
    outcome.reports = placed(document, function, [each for each, _ in found])
    outcome.unreached = remarks(function, _unreached(outcome))
    for each, shown in found[::-1]:
        asked = pinned(plan, shown.launch, shown.request.data or "").over(
            naming(function, request, document.modules)
        )
        # Two subgroup sizes are compared, and that takes a launch of each.
        is_compared = each.code == "subgroup-dependent"
        asked = asked._replace(subgroup_size=None, launches=None) if is_compared else asked
        asked = asked._replace(launches=1) if is_searched and not is_compared else asked
        outcome.replays[each.code or "", function.range(each.span)] = flags_of(asked)
    return outcome


def _unreached(outcome: Outcome) -> list[Diagnostic]:
    places = (op for op in outcome.places if op not in outcome.reached)
    return [Diagnostic(name_span(op), "no launch reached this", code="not-reached") for op in places]


def _one_launch(plan: Plan) -> Plan:
    refuse_open_push_constants(plan)
    plan = covering(plan)
    if not (assumptions := Assumptions(plan)).hold(plan.launch):
        raise assumptions.refusal(plan.launch)
    return plan


def _search(document: Document, plan: Plan, outcome: Outcome, options: Options) -> Found:
    """The outcome gets the values of a launch that met a hazard, or else of the one that reached most."""
    search = Search(plan, options.progress)
    found, run, bench = search.findings(), search.shown_run(), search.bench
    shown = search.plan_of(run)
    bench.play_of(run, options.observers).fill_in(outcome)
    if options.tracing:
        faults = (finding.witness for key, finding in run.trial.findings.items() if key in search.faults)
        trace = new_trace(run.launch, options.tracing, next(faults, None))
        outcome.trace = traced(shown, trace, options.progress, run.steps)
    outcome.launches, outcome.places, outcome.reached = len(bench.runs), bench.places, bench.reached
    outcome.guesses = flags_of(pinned(plan, run.launch, run.data))
    outcome.needs = remarks(plan.launch.function, search.needs())
    outcome.needs = [each for each in outcome.needs if not document.is_suppressed(each)]
    outcome.notes += search.notes()
    nans = not_a_number(shown, outcome) if run.trial.is_complete else []
    return [*((each, search.plan_of(own)) for each, own in found), *((each, shown) for each in nans)]


def run_document(document: Document, request: Request, options: Options) -> Outcome:
    """As `run_kernel`, for the kernel that the request picks."""
    try:
        function = chosen_kernel(document.modules, request, comments_in(document.lines))
    except Refusal:
        # An error may be why the kernel is not seen.
        if errors := errors_of(document, None):
            return Outcome(errors)
        raise
    return run_kernel(document, function, request, options)


def errors_of(document: Document, module: Op | None) -> list[Report]:
    """The errors that stop a run: those in a module, or with none, all."""
    near = module.extent if module else None
    errors = [r for r in document.reports(second_tier=False, near=near) if r.severity == Severity.ERROR]
    if module is None or not errors:
        return errors
    from spirv_mlir.binary.output import reports_on

    return reports_on([module], errors)
