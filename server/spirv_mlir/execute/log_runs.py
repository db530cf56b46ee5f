"""Simulates each form that a log's passes gave a kernel, on the same launches, until one goes wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.exports import workgroup_count
from spirv_mlir.analysis.logs.history import History, Sight
from spirv_mlir.analysis.logs.versions import Lineage, Version
from spirv_mlir.execute.expectations import UNMET
from spirv_mlir.execute.outcome import placed
from spirv_mlir.execute.preparing import prepare
from spirv_mlir.execute.running import Options, errors_of, run_kernel
from spirv_mlir.execute.search.equivalence import Reference, Verdict, compared
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.kernels import kernels_in
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import launches_by_host, resolve, stated_subgroup_size
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.wording import name_span
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Diagnostic, Report, Severity
from spirv_mlir.text.positions import Position, Range

FIRST, SAME, SKIPPED, DIFFERS, HAZARD, INVALID = "first", "same", "skipped", "differs", "hazard", "invalid"
LOST = "lost"
_START = Range(Position(0, 0), Position(0, 0))
Reader = Callable[[str], Document]


class Result(NamedTuple):
    """`notes` say what was assumed or amiss, and `flags` give the launch that the `reports` are of."""

    kind: str
    reports: list[Report]
    notes: Sequence[str] = ()
    flags: Sequence[str] = ()
    launches: int = 0


class Trial(NamedTuple):
    """One kernel at one step. The reports are placed in `lines`."""

    kernel: str
    version: Version
    lines: list[str]
    result: Result


def trials(history: History, lineage: Lineage, request: Request, read: Reader) -> Iterator[Trial]:
    """A kernel's trials end with the first that has reports. `request.entry` may pick one kernel."""
    settled = _kernels(read(history.standalone(lineage.settled)), request) if lineage.settled else {}
    hosted = _kernels(_program(history, lineage.hosted, read), request) if lineage.hosted else {}
    benches: dict[str, _Bench] = {}
    for version in lineage.versions:
        document = read(history.standalone(version.sight))
        kernels = _kernels(document, request)
        new, gone = sorted(kernels.keys() - benches.keys()), sorted(benches.keys() - kernels.keys())
        if len(new) == len(gone) == 1:
            # A pass has renamed it.
            benches[new.pop()] = benches.pop(gone[0])
        for name in new:
            benches[name] = _Bench(request, settled.get(name), hosted.get(name))
        errors = errors_of(document, None)
        for name, bench in sorted(benches.items()):
            if not bench.has_failed:
                result = Result(INVALID, errors) if errors else bench.run(document, kernels.get(name))
                bench.has_failed = bool(result.reports)
                yield Trial(name, version, document.lines, result)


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
        self._request = request
        self._first: Reference | None = None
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

    def run(self, document: Document, function: Op | None) -> Result:
        if function is None:
            message = "the module no longer has this entry point"
            where = document.modules[0].range(name_span(document.modules[0])) if document.modules else _START
            return Result(LOST, [Report(where, Severity.ERROR, UNMET, message)])
        try:
            if self._request.expect:
                outcome = run_kernel(document, function, self._request, Options())
                if errors := [each for each in outcome.reports if each.severity == Severity.ERROR]:
                    return Result(_fault(errors), errors)
            if self._first:
                plan = prepare(document, function, Request(max_steps=self._request.max_steps))
                return _result(document, function, compared(self._first, plan), SAME)
            self._first = first = Reference(prepare(document, function, self._request))
        except Refusal as refusal:
            return Result(SKIPPED, [], [str(refusal)])
        result = _result(document, function, first.faults or Verdict([], None, [], len(first.runs)), FIRST)
        if not result.reports and first.runs and not first.writes:
            result = result._replace(notes=["it writes no buffer, so there are no results to compare"])
        return result


def _result(document: Document, function: Op, verdict: Verdict, unless_faulty: str) -> Result:
    found = verdict.found
    if found and verdict.culprit is not function:
        # The launch was searched in this form, and the place is in the first.
        message = f"in the first form, and not in this one: {found[0].message}"
        found = [Diagnostic(name_span(function), message, code=UNMET)]
    reports = placed(document, function, found)
    result = _fault(reports) if reports else unless_faulty
    return Result(result, reports, verdict.notes, verdict.flags, verdict.launches)


def _fault(reports: list[Report]) -> str:
    return DIFFERS if all(report.code == UNMET for report in reports) else HAZARD
