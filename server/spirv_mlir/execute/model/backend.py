"""Carries out a host function's commands on the simulator, and checks what one launch cannot see."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from spirv_mlir.analysis.bindings import slot_name, slots_of
from spirv_mlir.analysis.entry_points import workgroup_size
from spirv_mlir.execute.arrays import preview
from spirv_mlir.execute.expectations import UNMET, differences
from spirv_mlir.execute.model.findings import (
    ModelFindings,
    command_name,
    index_text,
    worded_conflict,
    wrong_numbers,
)
from spirv_mlir.execute.model.footprints import Done, Footprint, Footprints, History, whole_footprint
from spirv_mlir.execute.model.memory import WORD, Buffer, allocation_of, numbers_of, range_of, tensor_range
from spirv_mlir.execute.model.outcome import ModelOutcome, Ran, Ready
from spirv_mlir.execute.simulating import reporting
from spirv_mlir.ir.layout import rounded_up
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Finding, UnsetRead
from spirv_mlir.kernel.host.values import Command, Dispatch, Resource, View, stored_bits, type_text
from spirv_mlir.kernel.launch.arrays import check_size
from spirv_mlir.kernel.launch.inputs import parameters_of
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import resolve
from spirv_mlir.kernel.limits import over_limits
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.kernel.wording import name_span, worded
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.simulator.memory.storage import Allocation
from spirv_mlir.simulator.observers.hazards import hazard_observers
from spirv_mlir.simulator.observers.printing import Printed
from spirv_mlir.simulator.simulation import Simulation
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic, Note

_MAX_PRINTED = 1024


class Stop(Exception):
    """Ends a play early. Its text says why."""


class Watcher(Protocol):
    """Follows a play from dispatch to dispatch."""

    def before(self, ready: Ready) -> Sequence[Observer]:
        """Gives more observers for the dispatch. It may raise `Stop`."""

    def after(self, ready: Ready, footprints: Sequence[Footprint]) -> None: ...


class Hooks(NamedTuple):
    watchers: Sequence[Watcher] = ()
    # Told the dispatch's index, how many of its workgroups are done, how many there are, and its steps.
    progress: Callable[[int, int, int, int], None] | None = None


def _only_clears_bits(finding: Finding) -> bool:
    """Without narrow stores, a kernel writes a byte by clearing it in its word, which may well be unset."""
    op = finding.witness.op
    return isinstance(finding, UnsetRead) and op.name == "spirv.AtomicAnd" and finding.sink.op is op


class Simulated:
    def __init__(
        self, outcome: ModelOutcome, findings: ModelFindings, request: Request, hooks: Hooks
    ) -> None:
        self._outcome, self._findings, self._request, self._hooks = outcome, findings, request, hooks
        self._history = History()

    def allocate(self, op: Op, size: int | None) -> Buffer:
        if size is None:
            raise Refusal("the size of this buffer has no value")
        check_size(size, "this buffer")
        return Buffer(op, lambda: Allocation(rounded_up(size, WORD), is_unset=True))

    def constant(self, op: Op, contents: Callable[[], bytes]) -> Buffer:
        return Buffer(op, lambda: allocation_of(contents()), is_constant=True)

    def free(self, op: Op, resource: Resource) -> None:
        if resource.allocation:
            resource.allocation.free(op)

    def decide(self, op: Op) -> bool:
        raise Refusal("the condition here has no value")

    def load(self, op: Op, resource: Resource) -> bytes:
        self.check_written(op, View(resource, (resource.size,), "i8"), "what the host reads here")
        return range_of(resource).contents.tobytes()

    def fill(self, command: Command, target: Resource, pattern: bytes | None) -> None:
        if not pattern:
            raise Refusal("the number to write here has no value")
        allocation, start, size = range_of(target)
        rounds = -(-(size or 0) // len(pattern))
        allocation.put_bytes(start, np.tile(np.frombuffer(pattern, np.uint8), rounds)[:size])
        self._record(Done(command, None, [whole_footprint(command.op, target, AccessKind.WRITE)]), [target])

    def copy(self, command: Command, source: Resource, target: Resource) -> None:
        origin, (allocation, start, size) = range_of(source), range_of(target)
        unset = origin.allocation.unset_bytes(origin.start, origin.start + (size or 0))
        allocation.put_bytes(start, origin.contents, unset)
        sides = ((source, AccessKind.READ), (target, AccessKind.WRITE))
        self._record(
            Done(command, None, [whole_footprint(command.op, *each) for each in sides]), [source, target]
        )

    def _record(self, done: Done, resources: Sequence[Resource]) -> None:
        for conflict in self._history.add(done):
            new = conflict.footprint
            start = resources[new.slot[1]].offset if new.slot else int(new.starts[0])
            self._findings.add(worded_conflict(done, conflict, start), done.dispatch)

    def _ready(self, dispatch: Dispatch) -> Ready:
        kernel = dispatch.kernel
        if dispatch.groups is None or None in dispatch.push:
            raise Refusal("a count or a push constant of this dispatch has no value")
        bindings = {(0, n): range_of(each.resource, WORD) for n, each in enumerate(dispatch.bindings)}
        if unbound := slots_of(kernel).keys() - bindings.keys():
            raise Refusal(
                f"the kernel uses binding {slot_name(min(unbound))}, which this dispatch does not give"
            )
        pushed = any(each.slot is None and each.is_read for each in parameters_of(kernel))
        request = Request(
            groups=dispatch.groups,
            workgroup_size=None if workgroup_size(kernel) else dispatch.threads,
            subgroup_size=self._request.subgroup_size,
            buffers={slot_name(p.slot): bindings[p.slot].contents for p in parameters_of(kernel) if p.slot},
            push_arrays=[np.array(dispatch.push, np.uint64).astype(np.uint32)] if pushed else None,
        )
        return Ready(len(self._outcome.dispatches), dispatch, resolve(kernel, request).launch, bindings)

    def dispatch(self, dispatch: Dispatch) -> None:
        ready = self._ready(dispatch)
        index, launch, progress = ready.number, ready.launch, self._hooks.progress
        ran = Ran(launch.function.form.symbol or "", dispatch.command.op, launch.groups, dispatch.push)
        self._outcome.dispatches.append(ran)
        resources = [each.resource for each in dispatch.bindings]
        changing = {
            (0, n): each.resource
            for n, each in enumerate(dispatch.bindings)
            if each.is_written or not each.resource.allocation.is_constant
        }
        touched, printed = Footprints(changing), Printed()
        extra = [observer for watcher in self._hooks.watchers for observer in watcher.before(ready)]
        found, has_stopped = over_limits(launch), False
        if 0 not in launch.groups:
            observers = [*hazard_observers(), touched, printed, *extra]
            simulation = Simulation(launch, ready.bindings, observers, max_steps=self._request.max_steps)
            simulation.run(progress=reporting(progress and (lambda *state: progress(index, *state))))
            found += [worded(each, launch) for each in simulation.findings if not _only_clears_bits(each)]
            has_stopped = simulation.has_stopped_early
        ran.has_hazard, footprints = bool(found), list(touched.found())
        self._outcome.printed += printed.lines
        for each in found:
            self._findings.add(each, index)
        if has_stopped:
            raise Stop(f"dispatch {index} does not end")
        self._record(Done(dispatch.command, index, footprints), resources)
        for watcher in self._hooks.watchers:
            watcher.after(ready, footprints)

    def show(self, op: Op, view: View) -> None:
        numbers = numbers_of(view)
        text = f"[{', '.join(map(str, numbers.flat))}]" if numbers.size <= _MAX_PRINTED else preview(numbers)
        self._outcome.printed.append(f"{type_text(view.shape, view.element)} = {text}")

    def expect(self, op: Op, actual: View, wanted: View, atol: float, rtol: float) -> None:
        got, numbers = numbers_of(actual), numbers_of(wanted)
        wrong = differences(got, numbers, rtol, atol) if got.shape == numbers.shape else None
        self.judge(op, "the checked tensor", actual, got, numbers, wrong)

    def judge(
        self, op: Op, name: str, view: View | None, got: Array, wanted: Array, wrong: Array | None
    ) -> None:
        """Counts an expectation. `wrong` has the flat indices that differ, or is None if the shapes do."""
        self._outcome.expectations += 1
        if wrong is not None and not len(wrong):
            self._outcome.expectations_met += 1
            return
        writer, notes = None, []
        if wrong is None:
            message = f"{name} has the shape {list(got.shape)}, and {list(wanted.shape)} is expected"
        else:
            message = f"{len(wrong):,} of the {wanted.size:,} numbers in {name} are not as expected: "
            message += wrong_numbers(got, wanted, wrong)
        if view and wrong is not None:
            offset = view.resource.offset + int(wrong[0]) * max(stored_bits(view.element) // 8, 1)
            writer = self._history.last_writer(view.resource.allocation.number, offset)
        if writer:
            notes = [Note(name_span(writer.command.op), f"{command_name(writer)} wrote the first of them")]
        diagnostic = Diagnostic(name_span(op), message, notes, code=UNMET)
        self._findings.add(diagnostic, writer.dispatch if writer else None, name)

    def check_written(self, op: Op, view: View, name: str) -> None:
        allocation, start, size = tensor_range(view)
        if (unset := allocation.unset_bytes(start, start + (size or 0))) is not None and unset.any():
            first = int(unset.argmax()) * 8 // stored_bits(view.element)
            element = index_text(first, [extent or 0 for extent in view.shape])
            message = f"nothing has written {int(unset.sum()):,} bytes of {name}, from {element} on"
            notes = [Note(name_span(view.resource.allocation.origin), "its buffer is made here")]
            self._findings.add(
                Diagnostic(name_span(op), message, notes, code="uninitialized-read"), None, name
            )
