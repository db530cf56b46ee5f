"""Runs a kernel of a document from start to end, for the command, the editor and the Python API alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.execute.outcome import SIMULATOR, Outcome, made_up_note, placed
from spirv_mlir.execute.preparing import prepare, refuse_open_push_constants
from spirv_mlir.execute.simulating import Progress, Tracing, simulate
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.comments import comments_in
from spirv_mlir.kernel.launch.inputs import slot_called
from spirv_mlir.kernel.launch.kernels import chosen_kernel
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.limits import over_limits
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.text.diagnostics import Report, Severity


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
    if plan.expect or options.saved or options.wants_buffers or kind != SIMULATOR:
        refuse_open_push_constants(plan)
    outcome, found = (
        Outcome([], plan.launch, notes=[*plan.notes], expectations=len(plan.expect)),
        over_limits(plan.launch),
    )
    try:
        if kind == SIMULATOR:
            found += simulate(plan, outcome, options.tracing, options.progress, options.observers)
        elif not found:
            from spirv_mlir.execute.on_device import run_on_driver

            found += run_on_driver(document, plan, outcome, choice or None)
    except Refusal as refusal:
        if not found:
            raise
        outcome.notes.append(f"nothing ran: {refusal}")
    outcome.notes += made_up_note(outcome.buffers, plan.launch)
    outcome.reports = placed(document, function, found)
    return outcome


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
