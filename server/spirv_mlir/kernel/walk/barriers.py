"""Which barriers a kernel can do without, and where it needs others. Each answer is tried out by a search."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from spirv_mlir.analysis.calls import functions_reached_from
from spirv_mlir.analysis.data_flow import variable_of
from spirv_mlir.ir.attributes import StringAttr
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.queries import function_query
from spirv_mlir.ir.types import PointerType
from spirv_mlir.kernel.ordering import WORKGROUP, barrier_of
from spirv_mlir.kernel.walk.findings import Divergence, Race, Witness
from spirv_mlir.kernel.walk.search import AS_WRITTEN, races_in, search_of
from spirv_mlir.kernel.walk.structure import dependencies, summary_of
from spirv_mlir.kernel.walk.workgroup import Rewrite, Search
from spirv_mlir.spec.effects import Effect, ops_that

_MAX_TRIALS = 12


def rests_on_launch(values: list[Value], function: Op) -> bool:
    """Whether some values may differ in another workgroup, or with other sizes and specializations."""
    for value in dependencies(values, function):
        if value.op and value.op.name in ops_that(Effect.IS_SPECIALIZED | Effect.CALLS):
            return True
        variable = variable_of(value)
        if variable and isinstance(variable.definition, Op):
            built_in = variable.definition.form.get("built_in", StringAttr)
            if not built_in or not built_in.value.startswith("Local"):
                return True
    return False


def needless_barriers(function: Op, search: Search) -> list[Op]:
    """Those that keep nothing apart in any workgroup, even with all the others of this list gone."""
    idle = [
        barrier
        for barrier, kept in search.kept_apart.items()
        if not kept and barrier_of(barrier.form).execution == WORKGROUP
    ]
    if not idle or not search.is_complete or search.findings or len(functions_reached_from(function)) > 1:
        return []
    deciding = [value for branch in summary_of(function).branches for value in branch.operands[:1]]
    for op in function.walk():
        type_ = op.results[0].type if op.results else None
        if isinstance(type_, PointerType) and type_.storage == "Workgroup":
            deciding += op.operands[1:]
    if rests_on_launch(deciding, function):
        return []
    # One that orders no memory by itself may still be what a memory barrier or a subgroup relies on.
    without = search_of(function, None, Rewrite(removed=frozenset(idle)))
    return idle if without and without.is_complete and not without.findings else []


def _holders(witness: Witness) -> list[Op]:
    """An op, and the constructs and calls that it runs within, innermost first."""
    holders: list[Op] = []
    for op in (witness.op, *witness.moment.calls[::-1]):
        holders += [op, *[outer for outer in op.ancestors() if outer.name in ops_that(Effect.IS_CONSTRUCT)]]
    return holders


def _remedies(race: Race, rewrite: Rewrite) -> Iterator[Rewrite]:
    """The changes that would part two accesses, the least first."""
    first, second = race.first.witness, race.second.witness
    if first.moment.group != second.moment.group:
        return
    if race.barrier:
        yield rewrite._replace(widened=rewrite.widened | {race.barrier})
    earlier, later = _holders(first), _holders(second)
    for depth, place in enumerate(later):
        around = later[depth + 1 :]
        rounds = [[each for each in side.moment.rounds if each[0] in around] for side in (first, second)]
        if earlier[-len(around) - 1 :] == later[depth:] and rounds[0] == rounds[1]:
            return
        if place not in rewrite.added_before:
            yield rewrite._replace(added_before=rewrite.added_before | {place})


def _diverging(search: Search) -> set[Op]:
    return {op for kind, op in search.findings if kind is Divergence}


@function_query
def mended(function: Op) -> tuple[Rewrite, set[Op]]:
    """Barriers that end as many of a kernel's races as can be, and the accesses that still race then."""
    rewrite, search, trials = AS_WRITTEN, search_of(function), _MAX_TRIALS
    assert search
    diverging, hopeless = _diverging(search), set[Op]()
    while race := next((race for race in races_in(search) if race.second.witness.op not in hopeless), None):
        for remedy in islice(_remedies(race, rewrite), trials):
            trials, tried = trials - 1, search_of(function, None, remedy)
            if tried and _diverging(tried) <= diverging:
                rewrite, search = remedy, tried
                break
        else:
            hopeless.add(race.second.witness.op)
    return rewrite, {race.second.witness.op for race in races_in(search)}


def better_place(function: Op, barrier: Op) -> Op | None:
    """An op before which a divergent barrier can stand instead, with no fault left."""
    for selection in islice(barrier.ancestors(), 4):
        if selection.name != "spirv.mlir.selection":
            break
        siblings = selection.block.ops
        for place in (*siblings[siblings.index(selection) + 1 :][:1], selection):
            tried = search_of(function, None, Rewrite(frozenset([place]), removed=frozenset([barrier])))
            if tried and tried.is_complete and not tried.findings:
                return place
    return None
