"""Finds results that depend on the subgroup size, which is the device's choice."""

from __future__ import annotations

from spirv_mlir.execute.search.bench import Bench, Run
from spirv_mlir.execute.search.comparing import first_difference, remains_of, writer_of
from spirv_mlir.execute.search.exploring import can_tell_subgroup_size
from spirv_mlir.execute.simulating import simulation_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.influences import influences_in
from spirv_mlir.kernel.program import Kind
from spirv_mlir.kernel.wording import name_span
from spirv_mlir.simulator.memory.made_up import data_maker
from spirv_mlir.simulator.observers.numbers import Digests
from spirv_mlir.text.diagnostics import Diagnostic, Note, Severity

_COMPARED_LAUNCHES = 3


def _parting(bench: Bench, one: Run, other: Run, store: Op | None) -> Op:
    """The first subgroup op or built-in that gives other numbers, if possible one that leads to the store."""
    influences = influences_in(one.launch.function, one.launch.spec)
    sums = []
    for run in (one, other):
        digests = Digests(influences.subgroup_ops)
        simulation_of(bench.plan_for(run.launch, run.data), [digests]).run()
        sums.append(digests.sums)
    stores = influences.copies.get(store, []) if store else []
    feeding = set(influences.feeding([register for each in stores for register in each.operands]))
    return min(
        [*sums[0], *influences.subgroup_ops],
        key=lambda e: (sums[0].get(e) == sums[1].get(e), e not in feeding, e.kind is not Kind.CROSS_LANES),
    ).op


def _twins(bench: Bench) -> list[list[Run]]:
    """Runs with no hazard that differ only in the subgroup size. The longest come first."""
    groups: dict[object, list[Run]] = {}
    for run in bench.runs:
        if run.is_clean and bench.keeps_defaults(run):
            groups.setdefault((run.launch._replace(subgroup_size=0), run.data), []).append(run)
    twins = [sorted(each, key=lambda run: abs(run.launch.subgroup_size - 32)) for each in groups.values()]
    return sorted((each for each in twins if len(each) > 1), key=lambda each: -each[0].work)


def subgroup_dependence(bench: Bench) -> tuple[Diagnostic, Run] | None:
    """With one of the two launches that show it."""
    for first, *others in _twins(bench)[:_COMPARED_LAUNCHES] if can_tell_subgroup_size(bench) else ():
        own, make_up = remains_of(bench.play_of(first)), data_maker(first.data)
        for other in others:
            theirs = remains_of(bench.play_of(other))
            if not (found := first_difference(own, theirs, make_up)):
                continue
            writer = writer_of(own.plan, found, make_up) or writer_of(theirs.plan, found, make_up)
            message = (
                f"the result depends on the subgroup size: `{found.element}` is {found.first} with "
                f"{first.launch.subgroup_size} lanes, and {found.second} with {other.launch.subgroup_size}"
            )
            notes = [Note(name_span(writer.op), "it is stored here")] if writer else []
            place = name_span(_parting(bench, first, other, writer and writer.op))
            return Diagnostic(
                place, message, notes, code="subgroup-dependent", severity=Severity.WARNING
            ), other
    return None
