"""Runs a kernel of a document from start to end, for the command, the editor and the Python API alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import prod
from time import perf_counter
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import held_type, is_kernel, slot_name, slots_of
from spirv_mlir.checks import with_origins
from spirv_mlir.execute.arrays import type_name
from spirv_mlir.execute.expectations import LastWriter, unmet
from spirv_mlir.execute.planning import Plan, chosen_kernel, plan
from spirv_mlir.execute.request import Request, Triple, triple
from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import rounded_up
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.walk.limits import exceeded_limits
from spirv_mlir.model.document import Document
from spirv_mlir.model.reporting import in_order
from spirv_mlir.simulator.batch import Launch
from spirv_mlir.simulator.dispatch import Dispatch, Refusal, Slot
from spirv_mlir.simulator.effects import rules_of
from spirv_mlir.simulator.findings import Invocation
from spirv_mlir.simulator.machine import DEFAULT_MAX_STEPS, Simulation
from spirv_mlir.simulator.made_up import dtype_for, made_up_bytes, sole_scalar
from spirv_mlir.simulator.races import author_of
from spirv_mlir.simulator.trace import Trace
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic, Note, Related, Report, Severity
from spirv_mlir.text.wording import listed

SIMULATOR = "simulator"
# Told how many workgroups are done, and how many there are.
Progress = Callable[[int, int], None]


class Tracing(NamedTuple):
    """Whose values to keep. Without coordinates: an invocation that meets a hazard, or else the first."""

    local: Triple | None = None
    group: Triple = (0, 0, 0)
    keeps_order: bool = False


def tracing_of(text: str) -> Tracing:
    """Reads `X,Y,Z@X,Y,Z`: an invocation and its workgroup, either of which may be left out."""
    local, _, group = text.partition("@")
    return Tracing(triple(local or "0", fill=0), triple(group or "0", fill=0)) if text.strip() else Tracing()


class Result(NamedTuple):
    """A buffer after a run. `name` is its variable's, and `scalar` the one type that the kernel has in it."""

    array: Array
    name: str
    scalar: t.Type | None
    is_made_up: bool
    is_written: bool

    @property
    def is_bf16(self) -> bool:
        return self.scalar is t.BF16


@dataclass
class Outcome:
    """All `reports` are errors. Without a `dispatch` they are `lint`'s, and nothing ran."""

    reports: list[Report]
    dispatch: Dispatch | None = None
    buffers: dict[Slot, Result] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    device: str = SIMULATOR
    seconds: float | None = None
    # The ops that were simulated, counted once for each invocation.
    op_count: int = 0
    printed: list[str] = field(default_factory=list)
    trace: Trace | None = None


def _reports(document: Document, function: Op, diagnostics: Iterable[Diagnostic]) -> list[Report]:
    reports = (
        Report(
            function.range(each.span),
            Severity.ERROR,
            each.code or "",
            each.message,
            [Related(function.range(note.span), note.message) for note in each.related],
            function,
            each,
        )
        for each in diagnostics
    )
    return with_origins(in_order([each for each in reports if not document.is_suppressed(each)]))


def _over_limits(dispatch: Dispatch) -> list[Diagnostic]:
    return [
        Diagnostic(excess.span, excess.message, [Note(*each) for each in excess.related], code="device-limit")
        for excess in exceeded_limits(dispatch.function, dispatch.workgroup_size, dispatch.groups)
        if not excess.is_minimum
    ]


def _with_expected_sizes(planned: Plan) -> Dispatch:
    """A buffer that is expected but not given starts with made-up numbers, in the expected shape."""
    dispatch, buffers = planned.dispatch, dict(planned.dispatch.buffers)
    declared, rules = slots_of(dispatch.function), rules_of(is_kernel(dispatch.module))
    for slot, wanted in planned.request.expect.items():
        if slot not in buffers:
            type_ = held_type(declared[slot]) if slot in declared else t.RuntimeArrayType(t.I32)
            data = made_up_bytes(type_, rules, wanted.nbytes, slot)
            buffers[slot] = np.frombuffer(data, wanted.dtype).reshape(wanted.shape)
        elif buffers[slot].nbytes != wanted.nbytes:
            raise Refusal(
                f"buffer {slot_name(slot)} is given as `{type_name(buffers[slot])}` and expected as "
                f"`{type_name(wanted)}`, which differ in size"
            )
    return dispatch._replace(buffers=buffers)


def _results(
    dispatch: Dispatch, request: Request, after: dict[Slot, Array], written: Iterable[Slot]
) -> dict[Slot, Result]:
    declared, rules = slots_of(dispatch.function), rules_of(is_kernel(dispatch.module))
    results, written = {}, set(written)
    for slot, array in sorted({**dispatch.buffers, **after}.items()):
        holder, given = declared.get(slot), dispatch.buffers.get(slot)
        name = "" if holder is None else f"@{holder.form.symbol}" if isinstance(holder, Op) else holder.name
        scalar = sole_scalar(held_type(holder), rules) if holder else None
        dtype, data = dtype_for(scalar) if given is None else given.dtype, array.reshape(-1).view(np.uint8)
        numbers = data[: len(data) - len(data) % dtype.itemsize].copy().view(dtype)
        array = numbers if given is None else numbers.reshape(given.shape)
        results[slot] = Result(array, name, scalar, slot not in request.buffers, slot in written)
    return results


def _input_notes(buffers: dict[Slot, Result]) -> list[str]:
    made_up = [
        f"{slot_name(slot)} ({type_name(each.array, each.is_bf16)})"
        for slot, each in buffers.items()
        if each.is_made_up
    ]
    noun = "buffers" if len(made_up) > 1 else "buffer"
    notes = [f"made up the numbers in {noun} {listed(made_up, 'and')}; give your own with --buffer"] * bool(
        made_up
    )
    for slot, each in buffers.items():
        # NumPy's default type, which no kernel that wants narrower floats can make sense of.
        if (
            each.array.dtype == np.float64
            and isinstance(each.scalar, t.FloatType)
            and each.scalar is not t.F64
        ):
            notes.append(
                f"buffer {slot_name(slot)} is given as f64, and the kernel reads its bytes as {each.scalar}"
            )
    return notes


def _last_writer(launch: Launch, slot: Slot) -> LastWriter:
    def writer(offset: int) -> tuple[str, Op] | None:
        if slot not in launch.buffers or not (record := launch.buffers[slot].last_writer(offset)):
            return None
        invocation, op = author_of(record, launch.op_numbers)
        return launch.findings.name(invocation), op

    return writer


def _unmet(outcome: Outcome, dispatch: Dispatch, request: Request, launch: Launch | None) -> list[Diagnostic]:
    found, declared = [], slots_of(dispatch.function)
    for slot, wanted in request.expect.items():
        result, holder = outcome.buffers[slot], declared.get(slot)
        name = f"buffer {slot_name(slot)}" + (f" (`{result.name}`)" if result.name else "")
        place, writer = (
            holder if isinstance(holder, Op) else dispatch.function,
            _last_writer(launch, slot) if launch else None,
        )
        found.append(
            unmet(name, place, result.array, wanted, result.is_bf16, (request.rtol, request.atol), writer)
        )
    return [each for each in found if each]


def _traced(dispatch: Dispatch, tracing: Tracing) -> Invocation:
    indices = []
    for (x, y, z), extents, noun in (
        (tracing.group, dispatch.groups, "workgroup"),
        (tracing.local or (0, 0, 0), dispatch.workgroup_size, "invocation"),
    ):
        if any(index >= extent for index, extent in zip((x, y, z), extents)):
            raise Refusal(f"there is no {noun} ({x},{y},{z}); they are {' by '.join(map(str, extents))}")
        indices.append((z * extents[1] + y) * extents[0] + x)
    return Invocation(*indices)


def _simulate(
    outcome: Outcome, dispatch: Dispatch, request: Request, tracing: Tracing | None, progress: Progress
) -> list[Diagnostic]:
    steps, total = request.max_steps or DEFAULT_MAX_STEPS, prod(dispatch.groups)
    simulation = Simulation(dispatch, request.expect)
    outcome.trace = tracing and Trace(_traced(dispatch, tracing), tracing.keeps_order)
    launch, start = simulation.launch, perf_counter()
    simulation.run(steps, outcome.trace, lambda done: progress(done, total))
    outcome.seconds, outcome.op_count, outcome.printed = (
        perf_counter() - start,
        launch.op_count,
        launch.printed,
    )
    hazards = list(launch.findings.hazards.values())
    if tracing and tracing.local is None and hazards and any(who := hazards[0].invocation):
        outcome.trace = Trace(who, tracing.keeps_order)
        Simulation(dispatch).run(steps, outcome.trace, lambda done: progress(done, total), who.group + 1)
    after = {slot: buffer.contents for slot, buffer in launch.buffers.items()}
    outcome.buffers = _results(
        dispatch, request, after, [s for s, each in launch.buffers.items() if each.is_written]
    )
    found = [hazard.diagnostic() for hazard in hazards]
    if any(hazard.code == "endless-loop" for hazard in hazards):
        outcome.notes.append("the run stopped at the endless loop")
        return found
    return found + _unmet(outcome, dispatch, request, launch)


def first_contents(outcome: Outcome) -> dict[Slot, Array]:
    """Every buffer as a simulation began with it. One that was made up is padded to whole 16 bytes."""
    dispatch, contents = outcome.dispatch, {}
    assert dispatch is not None
    declared, rules = slots_of(dispatch.function), rules_of(is_kernel(dispatch.module))
    for slot in outcome.buffers.keys() & declared.keys() - dispatch.buffers.keys():
        after = outcome.buffers[slot].array
        data = made_up_bytes(held_type(declared[slot]), rules, rounded_up(after.nbytes or 1, 16), slot)
        contents[slot] = np.frombuffer(data, after.dtype)
    return {**contents, **dispatch.buffers}


def _on_device(
    outcome: Outcome, document: Document, dispatch: Dispatch, request: Request, choice: str | None
) -> list[Diagnostic]:
    from spirv_mlir.binary.output import Refused, encode_checked
    from spirv_mlir.execute.vulkan import DeviceError, DeviceRefusal, run_on_device

    if slots_of(dispatch.function).keys() - dispatch.buffers.keys():
        # Only a simulation can tell how long the buffers that nobody gave must be.
        if found := _simulate(outcome, dispatch, request._replace(expect={}), None, lambda done, total: None):
            outcome.notes.append(
                "the simulation that sizes the made-up buffers found this, so no device ran it"
            )
            return found
        dispatch = dispatch._replace(buffers=first_contents(outcome))
    try:
        done = run_on_device(dispatch, encode_checked(document, dispatch.module).data, choice)
    except DeviceRefusal as refusal:
        outcome.buffers, outcome.seconds, outcome.device = {}, None, "vulkan"
        return [
            Diagnostic(
                dispatch.function.at(dispatch.function.form.symbol_span), str(refusal), code="device-limit"
            )
        ]
    except (DeviceError, Refused) as error:
        raise Refusal(str(error)) from None
    changed = [
        slot for slot, array in done.buffers.items() if array.tobytes() != dispatch.buffers[slot].tobytes()
    ]
    outcome.buffers = _results(dispatch, request, dict(done.buffers), changed)
    outcome.device, outcome.seconds, outcome.op_count = done.device, done.seconds, 0
    return _unmet(outcome, dispatch, request, None)


def run_kernel(
    document: Document,
    function: Op,
    request: Request,
    folder: str = "",
    device: str = SIMULATOR,
    tracing: Tracing | None = None,
    progress: Progress = lambda done, total: None,
) -> Outcome:
    """`device` is `simulator`, `vulkan` or `vulkan:NAME|INDEX`. Raises `Refusal`."""
    kind, _, choice = device.partition(":")
    if (kind := kind.lower()) != "vulkan" and (kind, choice) != (SIMULATOR, ""):
        raise Refusal(f"there is no device `{device}`; write `simulator`, `vulkan` or `vulkan:NAME|INDEX`")
    if tracing and kind != SIMULATOR:
        raise Refusal("only the simulator can trace")
    if errors := errors_of(document, function.module):
        return Outcome(errors)
    planned = plan(document, function, request, folder)
    dispatch = _with_expected_sizes(planned)
    outcome, found = Outcome([], dispatch, notes=planned.notes), _over_limits(dispatch)
    try:
        if kind == SIMULATOR:
            found += _simulate(outcome, dispatch, planned.request, tracing, progress)
        elif not found:
            found += _on_device(outcome, document, dispatch, planned.request, choice or None)
    except Refusal as refusal:
        if not found:
            raise
        outcome.notes.append(f"nothing ran: {refusal}")
    outcome.notes += _input_notes(outcome.buffers)
    outcome.reports = _reports(document, function, found)
    return outcome


def run_document(
    document: Document,
    request: Request,
    folder: str = "",
    device: str = SIMULATOR,
    tracing: Tracing | None = None,
    progress: Progress = lambda done, total: None,
    check: Callable[[Op], None] = lambda function: None,
) -> Outcome:
    """As `run_kernel`, for the kernel that the request picks. `check` may refuse that kernel."""
    try:
        function = chosen_kernel(document, request, folder)
    except Refusal:
        # An error may be why the kernel is not seen.
        if errors := errors_of(document, None):
            return Outcome(errors)
        raise
    check(function)
    return run_kernel(document, function, request, folder, device, tracing, progress)


def errors_of(document: Document, module: Op | None) -> list[Report]:
    """The errors that stop a run: those in a module, or with none, all."""

    near = module.extent if module else None
    errors = [r for r in document.reports(second_tier=False, near=near) if r.severity == Severity.ERROR]
    if module is None or not errors:
        return errors
    from spirv_mlir.binary.output import reports_on

    return reports_on([module], errors)
