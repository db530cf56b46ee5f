"""Which lanes of a subgroup may get to an op. A lane is left out only if it is known not to."""

from __future__ import annotations

from spirv_mlir.analysis.control_flow import Guard, flow_of
from spirv_mlir.analysis.data_flow import merge_of
from spirv_mlir.ir.ops import Block, Op, Region, Value
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.lanes.evaluation import evaluate, passing
from spirv_mlir.kernel.lanes.machine import Subgroup
from spirv_mlir.kernel.lanes.numbers import Number
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.interruption import checkpoint

# A set of lanes has bit n set for lane n.
Lanes = int
_ALL: Lanes = -1
# For each block, its constructs in which lanes leave the function, each with the lanes left after it.
_Survivors = dict[Block, list[tuple[Op, Lanes]]]
_MAX_TERMS = 32


def active_lanes(op: Op, subgroup: Subgroup) -> tuple[bool, ...]:
    survivors, lanes = _survivors(subgroup.function, subgroup), _ALL
    while True:
        region = op.block.region
        if region.labels:
            lanes &= _lanes_by_block(region, subgroup).get(op.block, _ALL)
        for construct, left in survivors.get(op.block, ()):
            if construct.start < op.start:
                lanes &= left
        if region.scope is region:
            return tuple([lanes >> lane & 1 == 1 for lane in range(subgroup.count)])
        op = region.op


@function_query
def _lanes_by_block(region: Region, subgroup: Subgroup) -> dict[Block, Lanes]:
    return _follow_edges(region, subgroup, _survivors(subgroup.function, subgroup))


def _follow_edges(region: Region, subgroup: Subgroup, survivors: _Survivors) -> dict[Block, Lanes]:
    """The lanes that may enter each reachable block, if all enter the region."""
    flow, entering = flow_of(region), {region.blocks[0]: _ALL}
    for block in list(flow.guards)[1:]:
        checkpoint()
        entering[block] = 0
        # A lane that comes round a loop has entered it before.
        for edge in (edge for edge in flow.edges[block] if not edge.closes_loop):
            source, guard = edge.branch.block, flow.guard_on(edge)
            left = survivors[source][-1][1] if source in survivors else _ALL
            entering[block] |= entering[source] & left & (_may_pass(guard, subgroup) if guard else _ALL)
    return entering


@function_query
def _constructs_with_exits(function: Op) -> list[Op]:
    """The selections and loops with a return or the like inside, innermost first and then in order."""
    exits, constructs = ops_that(Effect.RETURNS | Effect.HALTS), ops_that(Effect.IS_CONSTRUCT)
    found: set[Op] = set()
    for count, op in enumerate(function.walk()):
        if count % 2048 == 0:
            checkpoint()
        outer = op.parent if op.form.name in exits else None
        while outer and outer.form.name in constructs and outer not in found:
            found.add(outer)
            outer = outer.parent
    return sorted(found, key=lambda op: (-op.block.region.depth, op.start))


@function_query
def _survivors(function: Op, subgroup: Subgroup) -> _Survivors:
    survivors: _Survivors = {}
    for construct in _constructs_with_exits(function):
        region, earlier = construct.regions[0], survivors.get(construct.block)
        before = earlier[-1][1] if earlier else _ALL
        left = before & _follow_edges(region, subgroup, survivors).get(region.blocks[-1], 0)
        if left != before:
            survivors.setdefault(construct.block, []).append((construct, left))
    return survivors


def _may_pass(guard: Guard, subgroup: Subgroup) -> Lanes:
    """Judges by the guard's condition or, if that is not known, by the known terms that must hold with it."""
    lanes = _ALL
    terms: list[tuple[Value, bool]] = [(guard.condition, guard.negated)]
    for value, wanted in terms:
        condition, op = evaluate(value, subgroup), value.op
        if isinstance(condition, Number):
            # This is most loops' test, and it is not worth a look at the loop.
            if condition.vector is None and condition.assumes and op and "Logical" not in op.name:
                continue
            if _holds_on_every_pass(guard, condition):
                passes = passing(guard._replace(negated=wanted), condition, subgroup.count)
                lanes &= sum(passed << lane for lane, passed in enumerate(passes))
                continue
        if op and not op.form.broken and len(terms) < _MAX_TERMS:
            if op.name == ("spirv.LogicalAnd" if wanted else "spirv.LogicalOr"):
                terms += [(operand, wanted) for operand in op.operands]
            elif op.name == "spirv.LogicalNot":
                terms += [(operand, not wanted) for operand in op.operands]
    return lanes


def _holds_on_every_pass(guard: Guard, condition: Number) -> bool:
    """Whether lanes that fail are off for good. Those that fail a loop's own test never enter it."""
    merges = (merge_of(carried) if carried else None for carried in condition.assumes)
    return all(not guard.leaves and merge and merge.loops == {guard.loop} for merge in merges)
