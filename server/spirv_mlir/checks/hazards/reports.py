"""Turns searches into diagnostics: each fault with its launch and its fixes, and what was not checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from spirv_mlir.checks.hazards import fixes
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.blame import suspects_of
from spirv_mlir.kernel.findings import Finding
from spirv_mlir.kernel.influences import influences_in
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.launch.values import written_value
from spirv_mlir.kernel.walk.search import Search
from spirv_mlir.kernel.walk.unreached import Obstacle, Why
from spirv_mlir.kernel.wording import name_span, operand_span, worded
from spirv_mlir.text.diagnostics import Diagnostic, Note
from spirv_mlir.text.wording import counted, listed

_MAX_NAMED, _MAX_NOTES = 6, 8
_RUN_CHECKS = "`spirv-mlir run` checks the rest"
_OBSTACLES = {
    Why.DATA: f"the way there depends on a value that is known only at run time; {_RUN_CHECKS}",
    Why.PARAMETERS: "no guess for the push constants and uniforms leads there; give them in a `run` comment",
    Why.LAUNCH: f"only another workgroup or specialization gets there; {_RUN_CHECKS}",
    Why.BOUND: f"the search reached its bound here; {_RUN_CHECKS}",
}


def _guessed_values(finding: Finding, launch: Launch, plan: Plan) -> Iterator[str]:
    """Those that the finding may depend on: what its numbers are made of, and what branches test."""
    if plan.open.axes:
        size = ",".join(map(str, launch.workgroup_size))
        yield f"a workgroup size of {size.removesuffix(',1').removesuffix(',1')}"
    if guessed := [each for each in plan.open.parameters if each in launch.parameters]:
        suspects, tested = suspects_of(finding, launch), influences_in(launch.function, launch.spec).tested
        named = sorted(
            (each for each in guessed if each in suspects | tested), key=lambda each: each not in suspects
        )
        yield from (f"`{each.name}` = {written_value(launch, each)}" for each in named[:_MAX_NAMED])
        if len(named) > _MAX_NAMED:
            yield counted(len(named) - _MAX_NAMED, "more guess", "more guesses")


def fault(finding: Finding, search: Search, plan: Plan) -> Diagnostic:
    launch = search.launch
    assumed = list(_guessed_values(finding, launch, plan))
    if search.uses_subgroup_size and not plan.request.subgroup_size:
        assumed.append(f"subgroups of {launch.subgroup_size}")
    if search.uses_specialization and plan.open.spec:
        assumed.append("the default of each specialization constant")
    diagnostic = worded(finding, launch, f"assuming {listed(assumed, 'and')}" if assumed else "")
    return diagnostic._replace(fixes=partial(fixes.for_finding, launch, finding))


def _not_reached(obstacle: Obstacle, ops: Sequence[Op]) -> Diagnostic:
    barriers = sum("Barrier" in op.name for op in ops)
    counts = [counted(barriers, "barrier")] if barriers else []
    counts += [counted(len(ops) - barriers, "workgroup access", "workgroup accesses")] * (barriers < len(ops))
    verb = "was" if len(ops) == 1 else "were"
    message = f"{listed(counts, 'and')} {verb} not checked: {_OBSTACLES[obstacle.why]}"
    first = sorted(ops, key=lambda op: "Barrier" not in op.name)[:_MAX_NOTES]
    notes = [Note(name_span(op), "not reached") for op in first]
    span = operand_span(obstacle.op) if obstacle.op.form.successors else name_span(obstacle.op)
    return Diagnostic(span, message, notes, code="hazards-cut-short", cause=(obstacle.op.unit, obstacle.why))


def cuts(
    function: Op, searches: Sequence[Search], obstacles: Mapping[Obstacle, Sequence[Op]]
) -> Iterator[Diagnostic]:
    yield from (_not_reached(*each) for each in obstacles.items())
    deeds = {} if searches else {function: "does not take a workgroup this large"}
    # That a guess runs long says nothing of the kernel.
    for search in searches[:1]:
        for loop, rounds in islice(search.reach.skipped.items(), 1):
            deeds[loop] = f"passed over {counted(rounds, 'round')} of this loop to stay within its bound"
        if (stop := search.reach.stop) and stop.is_bound and Obstacle(stop.op, Why.BOUND) not in obstacles:
            deeds.setdefault(stop.op, "reached its bound here")
    for op, deed in deeds.items():
        yield Diagnostic(
            name_span(op), f"the search for hazards {deed}; {_RUN_CHECKS}", code="hazards-cut-short"
        )


def needless(barrier: Op) -> Diagnostic:
    message = "this barrier keeps no two accesses apart, so the kernel is the same without it"
    return Diagnostic(name_span(barrier), message, (), [fixes.removal(barrier)], "needless-barrier")
