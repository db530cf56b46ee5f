"""Loops: which can never end, and which count, so that a walk may go on at their last rounds."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from spirv_mlir.analysis.control_flow import flow_of
from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.ir.ops import Block, Op, Value
from spirv_mlir.ir.queries import function_query
from spirv_mlir.ir.types import IntegerType, PointerType
from spirv_mlir.kernel.lanes.numbers import Number
from spirv_mlir.kernel.walk.memory import Local, Place
from spirv_mlir.kernel.walk.structure import dependencies, is_inside, summary_of
from spirv_mlir.kernel.walk.values import OPAQUE, State, lanes_in, narrowed
from spirv_mlir.kernel.walk.workgroup import Workgroup
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.ops import spirv_ops

# For each test, the least and the greatest that the counter less the bound may be. None is no limit.
_GAPS = {
    "LessThan": (None, -1),
    "LessThanEqual": (None, 0),
    "GreaterThan": (1, None),
    "GreaterThanEqual": (0, None),
}
_SUMS = spirv_ops("IAdd ISub FAdd FSub GL.Fma CL.fma")
FOREVER = 1 << 65


class Counter(NamedTuple):
    """A header's argument or a variable that each round changes by `sign` times `step`, to `update`."""

    holder: Value
    update: Value
    step: Value
    sign: int


class Counting(NamedTuple):
    """A loop that goes on while `test` is `stays`. Its operand at `side` moves with the `leader`."""

    counters: list[Counter]
    # The header's other arguments that change, and the arguments and variables that are added to.
    others: list[Value]
    sums: list[Value]
    leader: Counter
    test: Op
    side: int
    stays: bool


def exit_tests(loop: Op) -> list[Op]:
    region = loop.regions[0]
    return [edge.branch for edge in flow_of(region).edges.get(region.blocks[-1], ())]


def _every_round(loop: Op) -> set[Block]:
    """Blocks that each whole round passes: the straight runs after the header and before the back edge."""
    header, edges = loop.regions[0].blocks[1], flow_of(loop.regions[0]).edges
    latches = [edge.branch.block for edge in edges.get(header, ()) if edge.closes_loop]
    if len(latches) != 1:
        return set()
    backward, forward = latches, [header]
    while len(into := edges[backward[-1]]) == 1 and into[0].branch.block not in backward:
        backward.append(into[0].branch.block)
    while len(after := forward[-1].successors) == 1 and after[0] not in forward:
        forward += after
    return {*backward, *forward}


def _is_invariant(value: Value, loop: Op, depth: int = 6) -> bool:
    op = value.op
    if isinstance(value.type, PointerType):
        is_variable = op is not None and op.name == "spirv.Variable" and not is_inside(value, loop.regions[0])
        return value.type.storage == "Input" or (is_variable and value not in summary_of(loop).written)
    if not is_inside(value, loop.regions[0]):
        return True
    if op is None and value.block is loop.regions[0].blocks[1]:
        return passed_round(loop).get(value) is value
    if op is None or depth == 0:
        return False
    is_plain = op.name in integer_ops(32) or op.name in ops_that(Effect.IS_CONSTANT | Effect.REINTERPRETS)
    is_plain = is_plain or op.name in ("spirv.Load", "spirv.CompositeExtract")
    return is_plain and all(_is_invariant(operand, loop, depth - 1) for operand in op.operands)


def _reads(value: Value, holder: Value, loop: Op) -> bool:
    while (
        value.op
        and value.op.name == "spirv.Bitcast"
        and value.op.operands
        and value.op.operands[0] is not value
    ):
        value = value.op.operands[0]
        if value.op and value.op.name == "spirv.Bitcast":
            return False
    is_load = value.op is not None and value.op.name == "spirv.Load" and holder in value.op.operands
    return value is holder or (is_load and is_inside(value, loop.regions[0]))


def _counter(holder: Value, update: Value, loop: Op) -> Counter | None:
    op = update.op
    if op is None or op.name not in ("spirv.IAdd", "spirv.ISub") or not isinstance(update.type, IntegerType):
        return None
    orders = [op.operands, op.operands[::-1]] if op.name == "spirv.IAdd" else [op.operands]
    for old, step in orders if len(op.operands) == 2 else ():
        if _reads(old, holder, loop) and _is_invariant(step, loop):
            return Counter(holder, update, step, 1 if op.name == "spirv.IAdd" else -1)
    return None


def _adds_to(update: Value, holder: Value, loop: Op) -> bool:
    op = update.op
    terms = op.operands if op and op.name in _SUMS else ()
    return any(_reads(term, holder, loop) for term in terms)


@function_query
def passed_round(loop: Op) -> dict[Value, Value]:
    """What the back edge gives each argument of the header. Empty unless there is just one."""
    header = loop.regions[0].blocks[1]
    edges = [edge for edge in flow_of(loop.regions[0]).edges.get(header, ()) if edge.closes_loop]
    if len(edges) != 1:
        return {}
    edge = edges[0]
    passed = edge.branch.form.successors[edge.successor].operands
    return dict(zip(header.arguments, [edge.branch.operands[n] for n in passed]))


@function_query
def counting_of(loop: Op) -> Counting | None:
    """For a loop with one way out, whose test compares a counter with what does not change."""
    summary, exits, always = summary_of(loop), exit_tests(loop), _every_round(loop)
    if summary.returns or summary.halts or summary.is_unknown or len(exits) != 1:
        return None
    branch = exits[0]
    is_test = branch.name == "spirv.BranchConditional" and branch.block in always and branch.operands
    test = branch.operands[0].op if is_test else None
    if test is None or len(test.operands) != 2 or not (test.name[7:] in _GAPS or test.name.endswith("Equal")):
        return None
    updates = dict(passed_round(loop))
    for base, (store, *rest) in summary.written.items():
        is_variable = base.op and base.op.name == "spirv.Variable" and not is_inside(base, loop.regions[0])
        if is_variable and not rest and store.name == "spirv.Store" and store.operands[0] is base:
            updates |= {base: store.operands[-1]} if store.block in always else {}
    counters = [counter for holder, update in updates.items() if (counter := _counter(holder, update, loop))]
    counted = {counter.holder for counter in counters}
    changing = {held: new for held, new in updates.items() if held not in counted and new is not held}
    others = [held for held in changing if held.op is None]
    sums = [held for held, new in changing.items() if _adds_to(new, held, loop)]
    for counter in counters:
        for side, operand in enumerate(test.operands):
            moves = operand is counter.update or _reads(operand, counter.holder, loop)
            if moves and _is_invariant(test.operands[1 - side], loop):
                stays = branch.successors[0] is not loop.regions[0].blocks[-1]
                return Counting(counters, others, sums, counter, test, side, stays)
    return None


@function_query
def has_fixed_test(loop: Op) -> bool:
    """Whether each round passes the loop's one way out, and nothing that its test reads is ever changed."""
    summary, exits = summary_of(loop), exit_tests(loop)
    if summary.returns or summary.halts or summary.is_unknown or len(exits) != 1 or not exits[0].operands:
        return False
    return exits[0].block in _every_round(loop) and _is_invariant(exits[0].operands[0], loop)


def _rounds_after(counting: Counting, value: int, bound: int, step: int) -> int | None:
    """How many more times the test holds, after it held for `value`. None if the counter wraps first."""
    name, width = counting.test.name, getattr(counting.leader.update.type, "width", 32)
    if name[7:] not in _GAPS:
        if name != ("spirv.INotEqual" if counting.stays else "spirv.IEqual"):
            return None
        if (bound - value) % (step & -step):
            return FOREVER
        return (
            (bound - value) // step - 1
            if (bound - value) % step == 0 and (bound - value) * step > 0
            else None
        )
    low, high = _GAPS[name[7:]]
    if counting.side:
        low, high = (None if high is None else -high), (None if low is None else -low)
    if not counting.stays:
        low, high = (None if high is None else high + 1), (None if low is None else low - 1)
    is_signed = name[6] == "S"
    value, bound = wrapped(value, width, is_signed), wrapped(bound, width, is_signed)
    least = -(1 << width >> 1) if is_signed else 0
    if (low is not None and bound + low <= least) or (
        high is not None and bound + high >= least + (1 << width) - 1
    ):
        return FOREVER
    limit = high if step > 0 else low
    return None if limit is None else max((bound + limit - value) // step, 0)


def rounds_left(workgroup: Workgroup, counting: Counting) -> int | None:
    """At the start of a round but the first: how many times more the test holds in all active lanes."""
    values, operands = workgroup.values, counting.test.operands
    moving, active = operands[counting.side], workgroup.active
    numbers = [
        narrowed(values.get(each, OPAQUE), active)
        for each in (moving, operands[1 - counting.side], counting.leader.step)
    ]
    columns = [number for number in numbers if isinstance(number, Number)]
    if len(columns) < len(numbers):
        return None
    count = workgroup.count if any(number.vector for number in columns) else 1
    rows = list(zip(*[number.lanes(count) for number in columns]))
    workgroup.spent += count >> 4
    # The header's argument has moved on since the test, and anything made of it has not.
    sign, back = counting.leader.sign, moving is counting.leader.holder
    found = [
        _rounds_after(counting, value - back * sign * by, bound, sign * by) if by else FOREVER
        for value, bound, by in ({rows[lane] for lane in lanes_in(active)} if count > 1 else rows)
    ]
    return None if None in found else min(rounds for rounds in found if rounds is not None)


@function_query
def _deciding(loop: Op) -> list[Value] | None:
    """The header's arguments and the variables that its branches depend on. None if they cannot be listed."""
    summary, region = summary_of(loop), loop.regions[0]
    found = dependencies([value for branch in summary.branches for value in branch.operands[:1]], loop)
    holders = [
        value
        for value in found
        if (value.op is None and value.block is region.blocks[1])
        or (isinstance(value.type, PointerType) and value.type.storage in ("Function", "Private"))
    ]
    # A callee's branches depend on its arguments, and another name may write the same variable.
    is_plain = all(
        value.op and value.op.name != "spirv.mlir.addressof"
        for value in holders
        if isinstance(value.type, PointerType)
    )
    return (
        holders
        if is_plain and not (summary.calls and len(summary.branches) > len(exit_tests(loop)))
        else None
    )


def _frozen(state: State | None) -> Hashable:
    if isinstance(state, list):
        return tuple(map(_frozen, state))
    if isinstance(state, Place) and isinstance(local := state.memory, Local):
        return tuple((at, _frozen(value), lanes) for at, (value, lanes) in local.cells.items())
    if isinstance(state, Number):
        return state.vector and state.vector.values, state.offset
    # Unknown data decides no branch that is followed, but a choice may hide a number.
    return object() if getattr(state, "choice", None) else None


def deciding_state(workgroup: Workgroup, loop: Op) -> Hashable:
    """All that the branches of the coming round depend on. If two rounds start alike, so do all."""
    holders = _deciding(loop)
    if holders is None:
        return object()
    workgroup.spent += len(holders)
    return workgroup.active, tuple(_frozen(workgroup.values.get(holder)) for holder in holders)
