"""Runs a host function from start to end, for the command and the Python API alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import numpy as np

from spirv_mlir.execute.expectations import UNMET, differences
from spirv_mlir.execute.model.against_cpu import AgainstCpu
from spirv_mlir.execute.model.arguments import (
    arguments_for,
    chosen_function,
    is_scalar,
    result_of,
    result_types,
    scalar_of,
    tensor_of,
)
from spirv_mlir.execute.model.backend import Hooks, Simulated, Stop
from spirv_mlir.execute.model.comparing import DIFFERS, Comparison, Reference
from spirv_mlir.execute.model.cpu_trace import CpuTrace
from spirv_mlir.execute.model.findings import ModelFindings, wrong_numbers
from spirv_mlir.execute.model.footprints import Footprint
from spirv_mlir.execute.model.outcome import Call, ModelOutcome, Ready, Tensor
from spirv_mlir.execute.model.tolerance import Tolerance
from spirv_mlir.execute.running import errors_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.launches import check_arguments
from spirv_mlir.kernel.host.player import Player
from spirv_mlir.kernel.host.playing import play, reachable_kernels
from spirv_mlir.kernel.host.values import View, stored_bits
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import resolve
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.wording import name_span
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.simulator.compiling import compiled
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.wording import counted


def _expected(function: Op, call: Call) -> list[Tensor | None]:
    types, found = result_types(function), list[Tensor | None]()
    if call.expected and len(call.expected) != len(types):
        raise Refusal(
            f"`@{function.form.symbol}` has {counted(len(types), 'result')}, and {len(call.expected)} "
            "are expected; write `(ignored)` for one that does not matter"
        )
    for index, (given, type_) in enumerate(zip(call.expected, types)):
        what = f"expected output {index}"
        if given is None or (isinstance(given, str) and given.strip() == "(ignored)"):
            found.append(None)
        else:
            found.append(
                result_of(scalar_of(given, type_, what), type_)
                if is_scalar(type_)
                else tensor_of(given, what)
            )
    return found


class _Run:
    """One play of a function, with all that it checks."""

    def __init__(self, document: Document, function: Op, call: Call, hooks: Hooks) -> None:
        self._document, self._function, self._call = document, function, call
        self._outcome, self._watchers = ModelOutcome([], function), [*hooks.watchers]
        self._findings, self._tolerance = ModelFindings(self._outcome.dispatches), Tolerance(call.request)
        self._backend = Simulated(
            self._outcome, self._findings, call.request, hooks._replace(watchers=self._watchers)
        )
        self._trace: CpuTrace | None = None

    def outcome(self) -> ModelOutcome:
        function, call, outcome, player = self._function, self._call, self._outcome, Player(self._backend)
        for kernel in reachable_kernels(player, function):
            launch = resolve(kernel, Request(subgroup_size=call.request.subgroup_size)).launch
            compiled(kernel, launch.spec, launch.subgroup_size)
        arguments, expected = arguments_for(function, call.inputs), _expected(function, call)
        with ExitStack() as stack:
            reference = self._reference(call.against, arguments, stack) if call.against else None
            if reference:
                outcome.reference = reference.name
                self._watchers.append(Comparison(reference, outcome, self._findings))
            try:
                values = play(player, function, arguments)
            except Stop as stop:
                outcome.notes.append(f"the run stopped, since {stop}")
                if any(expected):
                    self._add_error(UNMET, f"the results were not held to their expectations, since {stop}")
            else:
                self._take_results(values, expected)
            if reference:
                outcome.notes += reference.notes()
                self._finish_comparing()
        self._findings.place(self._document, function, outcome)
        return outcome

    def _add_error(self, code: str, message: str) -> None:
        self._findings.add(Diagnostic(name_span(self._function), message, code=code), None, message)

    def _reference(self, against: str, arguments: Sequence[Any], stack: ExitStack) -> Reference:
        kind, _, choice = against.partition(":")
        if kind.lower() == "vulkan":
            from spirv_mlir.execute.model.against_driver import AgainstDriver

            return stack.enter_context(
                closing(AgainstDriver(self._document, choice or None, self._tolerance))
            )
        check_arguments(self._function, arguments)
        folder = Path(
            stack.enter_context(TemporaryDirectory(prefix="spirv-mlir-", ignore_cleanup_errors=True))
        )
        log = stack.enter_context(TemporaryFile(dir=folder))  # noqa: SIM115
        self._trace = CpuTrace(against, self._call.compiler_flags, self._function, arguments, folder, log)
        return AgainstCpu(self._trace, self._tolerance)

    def _take_results(self, values: Sequence[Any], expected: Sequence[Tensor | None]) -> None:
        function, request, results = self._function, self._call.request, self._outcome.results
        results += map(result_of, values, result_types(function))
        for index, value in enumerate(values):
            if isinstance(value, View):
                self._backend.check_written(function, value, f"result {index}")
        for index, (value, got, wanted) in enumerate(zip(values, results, expected)):
            if wanted is None:
                continue
            if got.element == "bf16" and wanted.array.dtype == np.uint16:
                wanted = wanted._replace(element="bf16")
            elif (
                got.array.dtype.kind in "iu"
                and wanted.array.dtype.kind in "iu"
                and got.array.itemsize == wanted.array.itemsize
            ):
                # A signless integer is read as the expectation reads it.
                got = got._replace(array=got.array.view(wanted.array.dtype))
            size = stored_bits(got.element) // (16 if got.array.dtype.kind == "c" else 8)
            is_alike = got.array.shape == wanted.array.shape
            wrong = (
                differences(got.numbers, wanted.numbers, request.rtol, request.atol, size)
                if is_alike
                else None
            )
            view = value if isinstance(value, View) else None
            self._backend.judge(function, f"result {index}", view, got.numbers, wanted.numbers, wrong)

    def _finish_comparing(self) -> None:
        """The results show what no comparison of a dispatch does: a missing write, a wrong copy."""
        outcome, verdicts = self._outcome, [each.differs for each in self._outcome.dispatches]
        if any(verdicts):
            return
        for index, got in enumerate(outcome.results):
            if self._trace and (wanted := self._trace.result(index, got)):
                verdicts.append(False)
                if len(wrong := self._tolerance.wrong(got.numbers, wanted.numbers)):
                    numbers = wrong_numbers(got.numbers, wanted.numbers, wrong)
                    self._add_error(
                        DIFFERS,
                        f"no dispatch was seen to differ from the CPU, but result {index} does: {numbers}",
                    )
        if False not in verdicts and outcome.dispatches:
            self._add_error(UNMET, f"nothing could be compared with {outcome.reference}")


def run_model(document: Document, call: Call, hooks: Hooks = Hooks()) -> ModelOutcome:  # noqa: B008
    """Raises `Refusal`. The `watchers` of the hooks may add observers to each dispatch."""
    if errors := errors_of(document, None):
        return ModelOutcome(errors, blamed=[None] * len(errors))
    return _Run(document, chosen_function(document, call.function), call, hooks).outcome()


class Observing:
    """A watcher that asks a function for each dispatch's observers."""

    def __init__(self, observers_for: Callable[[Ready], Sequence[Observer]]) -> None:
        self._observers_for = observers_for

    def before(self, ready: Ready) -> Sequence[Observer]:
        return self._observers_for(ready)

    def after(self, ready: Ready, footprints: Sequence[Footprint]) -> None:
        pass


def dispatch_at(document: Document, call: Call, index: int, hooks: Hooks = Hooks()) -> Ready:  # noqa: B008
    """Plays a model up to one of its dispatches, counted from 0, and gives that ready to simulate."""
    found: list[Ready] = []

    def stop_there(ready: Ready) -> Sequence[Observer]:
        if ready.number == index:
            found.append(ready)
            raise Stop
        return ()

    outcome = run_model(
        document, call._replace(against=None), hooks._replace(watchers=[Observing(stop_there)])
    )
    if outcome.function is None:
        raise Refusal(f"line {outcome.reports[0].range.start.line + 1}: {outcome.reports[0].message}")
    if not found:
        count = counted(len(outcome.dispatches), "dispatch", "dispatches")
        raise Refusal(f"there is no dispatch {index}: the run has {count}, counted from 0")
    return found[0]
