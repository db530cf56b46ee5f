"""The steps of ops that invocations run together: barriers, and what moves values between lanes."""

from __future__ import annotations

from collections.abc import Callable

from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import CooperativeMatrixType
from spirv_mlir.kernel.lanes.activity import Lanes
from spirv_mlir.kernel.lanes.numbers import Number, number_of
from spirv_mlir.kernel.ordering import SUBGROUP, WORKGROUP, barrier_of
from spirv_mlir.kernel.walk.arithmetic import undefined
from spirv_mlir.kernel.walk.findings import Divergence, Witness
from spirv_mlir.kernel.walk.memory import Shared
from spirv_mlir.kernel.walk.values import (
    OPAQUE,
    Data,
    State,
    Taint,
    derived,
    first_lane,
    joined,
    lanes_in,
    lanes_where,
    number_at,
    taints_of,
)
from spirv_mlir.kernel.walk.workgroup import Stop, Workgroup

# The lane of its subgroup that a lane reads, given the op's last operand.
_SHUFFLES: dict[str, Callable[[int, int], int]] = {
    "Shuffle": lambda lane, operand: operand,
    "Broadcast": lambda lane, operand: operand,
    "ShuffleXor": lambda lane, operand: lane ^ operand,
    "ShuffleUp": lambda lane, operand: lane - operand,
    "ShuffleDown": lambda lane, operand: lane + operand,
}


def require_scope(workgroup: Workgroup, op: Op, scope: str) -> bool:
    """Reports an op that only a part of its scope runs. Says whether all are there."""
    active = workgroup.active
    if active == workgroup.everyone or scope == "Invocation":
        return True
    if scope == "Subgroup":
        workgroup.assume_subgroup_size()
    is_whole = True
    for expected in workgroup.subgroups(active) if scope == "Subgroup" else [workgroup.everyone]:
        is_whole = is_whole and not expected & ~active
        if absent := expected & ~active & ~workgroup.unsure:
            here, away = first_lane(expected & active), first_lane(absent)
            both = 1 << here | 1 << away
            branches = (
                branch
                for branch, some, every in reversed(workgroup.partings)
                if every & both == both and some & both not in (0, both)
            )
            witness, counts = Witness(op, here, workgroup.moment), (expected & active, expected)
            arrived, total = (lanes.bit_count() for lanes in counts)
            workgroup.report(op, Divergence(witness, away, arrived, total, scope, next(branches, None)))
            break
    return is_whole


def _order(workgroup: Workgroup, memory: Shared, barrier: Op, lanes: Lanes, fences: list[Op]) -> None:
    reach = max(barrier_of(each.form).reach_in(memory.storage) for each in (barrier, *fences))
    reach = min(reach, barrier_of(barrier.form).execution)
    if reach == WORKGROUP or (reach == SUBGROUP and workgroup.count <= workgroup.subgroup_size):
        memory.order(workgroup, barrier)
    else:
        memory.order_subgroups(workgroup, barrier, lanes if reach == SUBGROUP else 0)


def control_barrier(workgroup: Workgroup, op: Op) -> None:
    scope = op.form.get("execution_scope", EnumAttr)
    if scope is None:
        raise Stop
    workgroup.search.kept_apart.setdefault(op, {})
    if SUBGROUP in barrier_of(op.form)[:2]:
        workgroup.assume_subgroup_size()
    is_whole = require_scope(workgroup, op, scope.name)
    workgroup.search.is_complete &= is_whole
    for memory in workgroup.shared:
        if is_whole:
            _order(workgroup, memory, op, workgroup.active, list(workgroup.fences))
        else:
            memory.order(workgroup, None)
    workgroup.last_barrier, workgroup.fences = (op, workgroup.active), {}


def full_barrier(workgroup: Workgroup, op: Op) -> None:
    """The step of a barrier that a rewrite puts at an op."""
    if workgroup.active != workgroup.everyone:
        workgroup.report(op, Divergence(Witness(op, 0, workgroup.moment), 0, 0, 0, "Workgroup", None))
    for memory in workgroup.shared:
        memory.order(workgroup, None)


def memory_barrier(workgroup: Workgroup, op: Op) -> None:
    """Adds to the next control barrier, and to the last for memory that has not been touched since."""
    workgroup.fences[op] = None
    if workgroup.last_barrier:
        barrier, lanes = workgroup.last_barrier
        for memory in workgroup.shared:
            latest = memory.log.reads[-1:] + memory.log.writes[-1:]
            if latest and all(touch.barrier is barrier for touch in latest):
                _order(workgroup, memory, barrier, lanes, [op])


def multiply_matrices(workgroup: Workgroup, op: Op) -> None:
    result = op.results[0]
    if isinstance(result.type, CooperativeMatrixType):
        require_scope(workgroup, op, result.type.scope)
    inputs = [workgroup.values.get(value, OPAQUE) for value in op.operands]
    workgroup.values[result] = Data(None, None, False, derived(None, inputs).taints)


def elect(workgroup: Workgroup, op: Op) -> None:
    workgroup.assume_subgroup_size()
    active = workgroup.active
    elected = {first_lane(subgroup & active) for subgroup in workgroup.subgroups(active)}
    number = number_of([-(lane in elected) for lane in range(workgroup.count)])
    workgroup.values[op.results[0]] = OPAQUE if workgroup.unsure else number


def _shuffled(workgroup: Workgroup, op: Op, value: State, operand: Number, kind: str) -> State:
    size, active, lanes = workgroup.subgroup_size, workgroup.active, range(workgroup.count)
    wanted = [_SHUFFLES[kind](lane % size, number_at(operand, lane)) for lane in lanes]
    sources = [lane - lane % size + n if 0 <= n < size else workgroup.count for lane, n in zip(lanes, wanted)]
    missing = active & lanes_where([not active >> source & 1 for source in sources])
    sources = [lane if not active >> source & 1 else source for lane, source in zip(lanes, sources)]
    if isinstance(value, Number) and not missing:
        return number_of([number_at(value, source) for source in sources])
    taints = [
        taint._replace(lanes=lanes_where([taint.lanes >> source & 1 for source in sources]))
        for taint in taints_of(value)
    ]
    if missing and not workgroup.unsure:
        taints.append(undefined(workgroup, op, missing, "shuffle", lambda lane: [wanted[lane]]))
    return Data(
        None, lambda lane: None if missing >> lane & 1 else [(value, sources[lane])], False, joined(taints)
    )


def _reduced(workgroup: Workgroup, op: Op, value: State) -> State:
    active, size = workgroup.active, workgroup.subgroup_size
    subgroups = [subgroup & active for subgroup in workgroup.subgroups(-1)]
    taints: list[Taint] = [
        taint._replace(lanes=sum(lanes for lanes in subgroups if lanes & taint.lanes))
        for taint in taints_of(value)
    ]
    return Data(
        op.form.name,
        lambda lane: [(value, n) for n in lanes_in(subgroups[lane // size])],
        False,
        joined(taints),
    )


def cross_lanes(workgroup: Workgroup, op: Op) -> None:
    form, states = op.form, [workgroup.values.get(value, OPAQUE) for value in op.operands]
    scope, operation = form.get("execution_scope", EnumAttr), form.get("group_operation", EnumAttr)
    kind = form.name.removeprefix("spirv.GroupNonUniform")
    state: State = OPAQUE
    if scope and scope.name == "Subgroup":
        workgroup.assume_subgroup_size()
        if kind in _SHUFFLES and len(states) == 2 and isinstance(states[1], Number):
            workgroup.spent += workgroup.count >> 3
            state = _shuffled(workgroup, op, states[0], states[1], kind)
        elif operation and operation.name == "Reduce" and len(states) == 1 and not workgroup.unsure:
            state = _reduced(workgroup, op, states[0])
    workgroup.values[op.results[0]] = state
