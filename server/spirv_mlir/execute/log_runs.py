"""Simulates each form that a log's passes gave a kernel, on the same inputs, until one goes wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import slot_name, slots_of
from spirv_mlir.analysis.exports import export_of, workgroup_count
from spirv_mlir.analysis.logs.history import History, Sight
from spirv_mlir.analysis.logs.versions import Lineage, Version
from spirv_mlir.execute.outcome import Outcome
from spirv_mlir.execute.preparing import prepare, with_made_up_buffers
from spirv_mlir.execute.running import Options, errors_of, run_kernel
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.kernels import kernels_in
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import launches_by_host, resolve, stated_subgroup_size
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Report, Severity

FIRST, SAME, SKIPPED, DIFFERS, HAZARD, INVALID = "first", "same", "skipped", "differs", "hazard", "invalid"
_UNMET = "unmet-expectation"
Reader = Callable[[str], Document]


class Trial(NamedTuple):
    """One kernel at one step. `reports` are placed in `lines`, and `notes` say what was assumed or amiss."""

    kernel: str
    version: Version
    lines: list[str]
    result: str
    reports: list[Report]
    notes: list[str]


def trials(history: History, lineage: Lineage, request: Request, read: Reader) -> Iterator[Trial]:
    """A kernel's trials end with the first that has reports. `request.entry` may pick one kernel."""
    settled = _kernels(read(history.standalone(lineage.settled)), request) if lineage.settled else {}
    hosted = _kernels(_program(history, lineage.hosted, read), request) if lineage.hosted else {}
    benches: dict[str, _Bench] = {}
    for version in lineage.versions:
        document = read(history.standalone(version.sight))
        kernels = _kernels(document, request)
        for name in kernels.keys() - benches.keys():
            benches[name] = _Bench(request, settled.get(name), hosted.get(name))
        errors = errors_of(document, None)
        for name, bench in sorted(benches.items()):
            if not bench.has_failed:
                result, reports, notes = (
                    (INVALID, errors, []) if errors else bench.run(document, kernels.get(name))
                )
                bench.has_failed = bool(reports)
                yield Trial(name, version, document.lines, result, reports, notes)


@lru_cache(maxsize=1)
def _program(history: History, sight: Sight, read: Reader) -> Document:
    """All kernels of a model share it."""
    return read(history.standalone(sight))


def _kernels(document: Document, request: Request) -> dict[str, Op]:
    found = {each.form.symbol or "": each for module in document.modules for each in kernels_in(module)}
    wanted = request.entry and request.entry.removeprefix("@")
    return {name: function for name, function in found.items() if wanted in (None, name)}


class _Bench:
    """The inputs of one kernel and, once a version has run, what it left in the buffers."""

    def __init__(self, request: Request, exported: Op | None, hosted: Op | None) -> None:
        self._request, self._notes = request, list[str]()
        self._first: Outcome | None = None
        self.has_failed = False
        if hosted:
            self._launch_as_host(hosted)
        if exported:
            self._launch_like(exported)

    def _launch_as_host(self, kernel: Op) -> None:
        for launch in launches_by_host(resolve(kernel, Request()))[:1]:
            pushed = [np.frombuffer(launch.push, np.uint8)] if launch.push else None
            self._request = self._request.over(Request(groups=launch.groups, push_arrays=pushed))

    def _launch_like(self, exported: Op) -> None:
        """Most dumps show the module without the export that says how to launch it."""
        x, y, z = workgroup_count(exported) or (0, 0, 0)
        lanes = stated_subgroup_size(exported)
        self._request = self._request.over(Request(groups=(x, y, z) if x else None, subgroup_size=lanes))
        if export_of(exported) and not self._request.groups:
            self._notes.append(
                "the export's count of workgroups is not constant, so one runs; set it with --groups"
            )

    def run(self, document: Document, function: Op | None) -> tuple[str, list[Report], list[str]]:
        if function is None:
            return SKIPPED, [], ["the module no longer has this entry point"]
        try:
            if self._first:
                return *self._compare(self._first, document, function), []
            outcome = run_kernel(document, function, self._request, Options())
            notes = [*self._notes, *outcome.notes]
            if not outcome.reports and any(each.is_made_up for each in outcome.buffers.values()):
                # The numbers follow a buffer's type, which a pass may change.
                after = {slot: each.array for slot, each in outcome.buffers.items()}
                contents = with_made_up_buffers(prepare(document, function, self._request), after)
                self._request = self._request._replace(buffers={slot_name(s): a for s, a in contents.items()})
                outcome = run_kernel(document, function, self._request, Options())
        except Refusal as refusal:
            return SKIPPED, [], [str(refusal)]
        self._first = outcome
        if not outcome.reports and not any(each.is_written for each in outcome.buffers.values()):
            notes.append(
                "it writes no buffer, so there are no results to compare; its sizes may come from --push"
            )
        return _fault(outcome) or FIRST, outcome.reports, notes

    def _compare(self, first: Outcome, document: Document, function: Op) -> tuple[str, list[Report]]:
        assert first.launch
        dropped = slots_of(first.launch.function).keys() - slots_of(function).keys()
        if lost := [slot for slot in sorted(dropped) if first.buffers[slot].is_written]:
            message = f"the kernel wrote buffer {slot_name(lost[0])}, and no longer uses it"
            return DIFFERS, [Report(function.range(function.form.name_span), Severity.ERROR, _UNMET, message)]
        results = {slot_name(slot): each.array for slot, each in first.buffers.items()} | dict(
            self._request.expect
        )
        buffers, expect = (
            {slot: array for slot, array in arrays.items() if slot not in map(slot_name, dropped)}
            for arrays in (self._request.buffers, results)
        )
        outcome = run_kernel(
            document, function, self._request._replace(buffers=buffers, expect=expect), Options()
        )
        return _fault(outcome) or SAME, outcome.reports


def _fault(outcome: Outcome) -> str:
    if any(report.code != _UNMET for report in outcome.reports):
        return HAZARD
    return DIFFERS if outcome.reports else ""
