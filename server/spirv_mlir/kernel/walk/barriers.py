"""Which barriers a kernel can do without, and where it needs others. Each answer is tried out by a search."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from spirv_mlir.analysis.calls import functions_reached_from
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.findings import Race, Witness
from spirv_mlir.kernel.launch.resolver import Launch, Numbers, size_constants
from spirv_mlir.kernel.ordering.gaps import OF_ACCESSES
from spirv_mlir.kernel.ordering.semantics import DEVICE, WORKGROUP, sync_of
from spirv_mlir.kernel.program.lowering import AS_WRITTEN, BarrierEdits
from spirv_mlir.kernel.walk.launches import plan_of, walk_any_workgroup
from spirv_mlir.kernel.walk.machine.state import Access, Loops, Observer, Walk
from spirv_mlir.kernel.walk.observers.reach import Reach
from spirv_mlir.kernel.walk.search import Search, search_of
from spirv_mlir.spec.effects import Effect, ops_that

_MAX_TRIALS = 12


class _Addresses(Observer):
    are_known = True

    def access(self, walk: Walk, access: Access) -> None:
        self.are_known &= access.pointer.is_known or access.pointer.memory.storage != "Workgroup"


def _stands_for_all_launches(function: Op) -> bool:
    """Whether no branch, and no address in workgroup memory, depends on what a host or a device chooses."""
    plan, reach, addresses = plan_of(function), Reach(), _Addresses()
    if (
        plan is None
        or plan.open.axes
        or plan.request.workgroup_size
        or any(n is not None for n in size_constants(function))
    ):
        return False
    # A comment names one launch among those that the kernel is written for.
    plan = plan._replace(
        launch=plan.launch._replace(parameters=Numbers()),
        open=plan.open._replace(groups=True, spec=tuple(plan.launch.spec)),
    )
    walk = walk_any_workgroup(plan, Loops.ENDS, reach, addresses)
    if walk is None or (walk.uses_subgroup_size and plan.open.subgroup_size):
        return False
    return addresses.are_known and not reach.doubtful and not walk.stop


def needless_barriers(function: Op, search: Search) -> list[Op]:
    """Those that keep nothing apart in any workgroup, even with all the others of this list gone."""
    idle = [
        barrier
        for barrier, kept in search.kept_apart.items()
        if not kept and sync_of(barrier).execution == WORKGROUP
    ]
    if not idle or not search.is_complete or search.findings or len(functions_reached_from(function)) > 1:
        return []
    if not _stands_for_all_launches(function):
        return []
    # One that orders no memory by itself may still be what a memory barrier or a subgroup relies on.
    without = search_of(function, search.launch, BarrierEdits(removed=frozenset(idle)))
    return idle if without.is_complete and not without.findings else []


def _holders(witness: Witness) -> list[Op]:
    """An op, and the constructs and calls that it runs within, innermost first."""
    holders: list[Op] = []
    for op in (witness.op, *witness.calls[::-1]):
        holders += [op, *[outer for outer in op.ancestors() if outer.name in ops_that(Effect.IS_CONSTRUCT)]]
    return holders


def _places_between(first: Witness, second: Witness) -> list[Op]:
    """The ops before which a barrier would part two accesses: in the fewest loops first, then the latest."""
    earlier, later, places = _holders(first), _holders(second), {}
    for depth, place in enumerate(later):
        around = later[depth + 1 :]
        rounds = [[each for each in side.rounds if each[0] in around] for side in (first, second)]
        if earlier[-len(around) - 1 :] == later[depth:] and rounds[0] == rounds[1]:
            break
        places[place] = len(rounds[1])
    return sorted(places, key=places.__getitem__)


def _remedies(race: Race, edits: BarrierEdits) -> Iterator[BarrierEdits]:
    """The changes that would part two accesses, the least first. A barrier is widened by replacing it."""
    gap = race.gap
    if gap and gap.distance < DEVICE and not any(lack.missing in OF_ACCESSES for lack in gap.lacks):
        short = {lack.op for lack in gap.lacks}
        if short and not all(op.name == "spirv.ControlBarrier" for op in short):
            # The gap has a fix of its own, for the memory barriers or the atomics that the author chose.
            return
        if short - edits.added_before:
            yield BarrierEdits(edits.added_before | short, edits.removed | short)
        for place in _places_between(race.earlier, race.witness):
            if place not in edits.added_before:
                yield edits._replace(added_before=edits.added_before | {place})


def _diverging(search: Search) -> set[Op]:
    return {op for code, op in search.findings.first if code == "divergent-barrier"}


@function_query
def mended(function: Op, launch: Launch) -> tuple[BarrierEdits, set[Op]]:
    """Barriers that end as many of a kernel's races as can be, and the accesses that still race then."""
    edits, search, trials = AS_WRITTEN, search_of(function, launch), _MAX_TRIALS
    diverging, hopeless = _diverging(search), set[Op]()
    while race := next((race for race in search.races if race.witness.op not in hopeless), None):
        for remedy in islice(_remedies(race, edits), trials):
            trials, tried = trials - 1, search_of(function, launch, remedy)
            if _diverging(tried) <= diverging:
                edits, search = remedy, tried
                break
        else:
            hopeless.add(race.witness.op)
    return edits, {race.witness.op for race in search.races}


def better_place(launch: Launch, barrier: Op) -> Op | None:
    """An op before which a divergent barrier can stand instead, with no fault left."""
    for selection in islice(barrier.ancestors(), 4):
        if selection.name != "spirv.mlir.selection":
            break
        siblings = selection.block.ops
        for place in (*siblings[siblings.index(selection) + 1 :][:1], selection):
            tried = search_of(launch.function, launch, BarrierEdits(frozenset([place]), frozenset([barrier])))
            if tried.is_complete and not tried.findings:
                return place
    return None
