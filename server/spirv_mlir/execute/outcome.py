"""What a run found, and what it left in the buffers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import Slot, slot_name
from spirv_mlir.checks import with_origins
from spirv_mlir.execute.arrays import type_name
from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import Findings
from spirv_mlir.kernel.launch.inputs import buffers_of
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.wording import worded
from spirv_mlir.model.document import Document
from spirv_mlir.model.reporting import in_order
from spirv_mlir.simulator.memory.made_up import dtype_for, sole_scalar
from spirv_mlir.simulator.observers.trace import Trace
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic, Related, Report, Severity
from spirv_mlir.text.positions import Range
from spirv_mlir.text.wording import counted, listed

SIMULATOR = "simulator"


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
    """Without a `launch`, the `reports` are `lint`'s errors, and nothing ran."""

    reports: list[Report]
    launch: Launch | None = None
    buffers: dict[Slot, Result] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    device: str = SIMULATOR
    seconds: float | None = None
    # The ops that were simulated, counted once for each invocation.
    op_count: int = 0
    printed: list[str] = field(default_factory=list)
    trace: Trace | None = None
    expectations: int = 0
    expectations_met: int = 0
    # How many launches the simulator ran. `launch`, the buffers and the trace are those of one of them.
    launches: int = 0
    # The barriers and accesses in live code, and all ops that any launch reached.
    places: list[Op] = field(default_factory=list)
    reached: Collection[Op] = ()
    unreached: list[Report] = field(default_factory=list)
    needs: list[Report] = field(default_factory=list)
    # Those parts of `launch` that a search chose, as flags.
    guesses: list[str] = field(default_factory=list)
    # The flags that show each report again, by its code and its range.
    replays: dict[tuple[str, Range], list[str]] = field(default_factory=dict)

    @property
    def has_failed(self) -> bool:
        return any(report.severity == Severity.ERROR for report in self.reports)

    def replay_of(self, report: Report) -> list[str]:
        return self.replays.get((report.code, report.range), [])

    @property
    def verdict(self) -> str:
        """What was found, and in how much."""
        errors = sum(report.severity == Severity.ERROR for report in self.reports)
        counts = ((errors, "error"), (len(self.reports) - errors, "warning"))
        text = " and ".join(counted(*each) for each in counts if each[0]) or "no fault found"
        if self.launches:
            reached = sum(op in self.reached for op in self.places)
            text += f" in {counted(self.launches, 'launch', 'launches')}, which reached {reached:,} of "
            text += counted(len(self.places), "barrier or access", "barriers and accesses")
        if self.expectations:
            text += f"; {self.expectations_met} of {counted(self.expectations, 'expectation')} met"
        return text


def worded_findings(findings: Findings, launch: Launch) -> list[Diagnostic]:
    counts = (findings.counts[key] for key in findings.first)
    return [worded(each, launch, f"{n:,} times here" if n > 1 else "") for each, n in zip(findings, counts)]


def _report(function: Op, diagnostic: Diagnostic) -> Report:
    """One that has no severity is an error."""
    return Report(
        function.range(diagnostic.span),
        diagnostic.severity or Severity.ERROR,
        diagnostic.code or "",
        diagnostic.message,
        [Related(function.range(note.span), note.message) for note in diagnostic.related],
        function,
        diagnostic,
    )


def reports_of(function: Op, diagnostics: Iterable[Diagnostic]) -> list[Report]:
    """In the order of the text."""
    return with_origins(in_order([_report(function, each) for each in diagnostics]))


def placed(document: Document, function: Op, diagnostics: Iterable[Diagnostic]) -> list[Report]:
    """The reports that no comment silences."""
    shown = (each for each in diagnostics if not document.is_suppressed(_report(function, each)))
    return reports_of(function, shown)


def remarks(function: Op, diagnostics: Iterable[Diagnostic]) -> list[Report]:
    """Places what is no finding, such as a need, in the order of the text."""
    reports = sorted((_report(function, each) for each in diagnostics), key=lambda each: each.range)
    return [
        each._replace(severity=Severity.HINT, origin=own.origin)
        for each, own in zip(reports, with_origins(reports))
    ]


def results_of(
    plan: Plan, before: Mapping[Slot, Array], after: Mapping[Slot, Array], written: Collection[Slot]
) -> dict[Slot, Result]:
    """Each buffer has the shape and the type that it had `before`, or else the kernel's type."""
    variables, results = buffers_of(plan.launch.function), {}
    for slot, array in sorted({**before, **after}.items()):
        holder, variable = plan.aliases.get(slot, slot), next(iter(variables.get(slot, ())), None)
        scalar, given = sole_scalar(variable) if variable else None, before.get(holder)
        dtype, data = dtype_for(scalar) if given is None else given.dtype, array.reshape(-1).view(np.uint8)
        numbers = data[: len(data) - len(data) % dtype.itemsize].copy().view(dtype)
        array = numbers if given is None else numbers.reshape(given.shape)
        results[slot] = Result(
            array, variable.name if variable else "", scalar, holder not in plan.buffers, slot in written
        )
    return results


def made_up_note(buffers: Mapping[Slot, Result], plan: Plan) -> list[str]:
    """Leaves out a buffer that is expected, since that gives its size."""
    names = [
        f"{slot_name(slot)} ({type_name(each.array, each.is_bf16)})"
        for slot, each in buffers.items()
        if each.is_made_up and slot not in plan.expect
    ]
    if not names:
        return []
    noun, own = ("buffers", "their") if len(names) > 1 else ("buffer", "its")
    bounds = (
        "within the sizes that the host gives"
        if plan.launch.binding_sizes
        else f"so {own} bounds were not checked"
    )
    return [f"made up the numbers in {noun} {listed(names, 'and')}, {bounds}; give your own with --buffer"]
