"""Works out what a value holds in each lane."""

from __future__ import annotations

from spirv_mlir.analysis.control_flow import Guard
from spirv_mlir.analysis.data_flow import Merge, Source, merge_of
from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.ops import UNDEFINED, Op, Value
from spirv_mlir.ir.queries import function_query
from spirv_mlir.ir.types import ArrayType, PointerType, StructType
from spirv_mlir.kernel.lanes.machine import Subgroup
from spirv_mlir.kernel.lanes.numbers import (
    EXACT,
    NO_PITCHES,
    SHARED,
    Assumptions,
    Number,
    Unknown,
    number_of,
)
from spirv_mlir.kernel.lanes.paths import Pointer, start_of
from spirv_mlir.kernel.lanes.rules import Parts, State, assuming, assumptions, part_at, rule_for, varies
from spirv_mlir.text.interruption import checkpoint

# Whatever depends on this is this too, so that the answer is the same from wherever a cycle is entered.
_CYCLE = Unknown("is defined in terms of itself")
_UNDEFINED = Unknown("uses a value that is not defined")
_MAX_CARRIED = 32
_VALUES_PER_CHECKPOINT = 32


@function_query
def _states(function: Op, subgroup: Subgroup) -> dict[Value, State]:
    """The table of the values that have been evaluated so far. Every entry is final."""
    return {UNDEFINED: _UNDEFINED}


def evaluate(root: Value, subgroup: Subgroup) -> State:
    """What a value holds in each lane; if a loop carries it, on the first pass (see `keeps_pattern`)."""
    known = _states(subgroup.function, subgroup)
    stack = [root]
    opened: dict[Value, Merge | None] = {}
    while stack:
        value = stack[-1]
        if value in known:
            stack.pop()
            continue
        op, is_first_visit = value.op, value not in opened
        if is_first_visit:
            if len(opened) % _VALUES_PER_CHECKPOINT == _VALUES_PER_CHECKPOINT - 1:
                checkpoint()
            opened[value] = merge_of(value)
        merge = opened[value]
        rule, reads_operands = rule_for(op.form) if op else (None, False)
        inputs = op.operands if op and reads_operands else ()
        states: list[State] = []
        depth, is_cyclic = len(stack), False
        for needed in [*inputs, *_read_by(merge.first)] if merge else inputs:
            state = known.get(needed)
            if state is None:
                if is_first_visit and needed not in opened:
                    stack.append(needed)
                state = _CYCLE
            is_cyclic = is_cyclic or state is _CYCLE
            states.append(state)
        if len(stack) > depth:
            continue
        if is_cyclic:
            state = _CYCLE
        elif merge:
            state = _merged(value, merge, subgroup)
        else:
            state = rule(op, states, subgroup) if op and rule else _argument(value, subgroup)
        known[stack.pop()] = state
        if merge or len(known) % _VALUES_PER_CHECKPOINT == 0:
            checkpoint()
    return known[root]


def _read_by(sources: list[Source]) -> list[Value]:
    return [value for source in sources for value in (source.value, *[g.condition for g in source.guards])]


def _argument(value: Value, subgroup: Subgroup) -> State:
    region, type_ = value.block.region, value.type
    if region.op is not region.function or value.block is not region.blocks[0]:
        return Unknown("depends on a block argument whose source is not known")
    is_entry = subgroup.machine.is_entry
    if isinstance(type_, PointerType) and (is_entry or isinstance(type_.pointee, (ArrayType, StructType))):
        return Pointer(value.name, start_of(type_.pointee))
    return SHARED if is_entry else Unknown("depends on an argument, which may differ between lanes")


def passing(guard: Guard, condition: Number, count: int) -> list[bool]:
    """For each of `count` lanes, whether it passes a guard whose condition has this value."""
    width = getattr(guard.condition.type, "width", 32)
    cases = {wrapped(case, width) for case in guard.cases}
    return [(wrapped(lane, width) in cases) != guard.negated for lane in condition.lanes(count)]


def _as_loaded(value: Value, stored: State, subgroup: Subgroup) -> State:
    """Picks the part of a variable that a load through an access chain reads."""
    load = value.op
    chain = load.operands[0].op if load and load.name == "spirv.Load" else None
    if chain is None or chain.name != "spirv.AccessChain":
        return stored
    pointer = evaluate(chain.results[0], subgroup)
    if not isinstance(pointer, Pointer) or varies(pointer):
        return Unknown("depends on a part of a variable that is picked for each lane")
    return part_at(stored, pointer)


def _merged(value: Value, merge: Merge, subgroup: Subgroup) -> State:
    state = _as_loaded(value, _chosen(merge.first, subgroup), subgroup)
    if not merge.later:
        return state
    if len(assumptions(state)) > _MAX_CARRIED:
        return Unknown("is carried through too many loops")
    return assuming(state, frozenset([value]))


def _chosen(sources: list[Source], subgroup: Subgroup) -> State:
    """Gives each lane the last source whose guards it passes."""
    states = [evaluate(source.value, subgroup) for source in sources]
    conditions = {guard: evaluate(guard.condition, subgroup) for source in sources for guard in source.guards}
    carried = any(assumptions(state) - SHARED.assumes for state in states)
    if carried and any(guard.loop and varies(condition) for guard, condition in conditions.items()):
        return Unknown("comes out of a loop that lanes leave at different times")
    if all(state == states[0] for state in states):
        return states[0]
    assumes, count = EXACT, subgroup.count
    passed: dict[Guard, list[bool]] = {}
    for guard, condition in conditions.items():
        if not isinstance(condition, Number):
            return Unknown("depends on a branch whose condition is not known")
        passed[guard] = passing(guard, condition, count)
        assumes |= condition.assumes
    choices = [0] * count
    for index, source in enumerate(sources):
        masks = [passed[guard] for guard in source.guards]
        choices = [index if all(mask[lane] for mask in masks) else old for lane, old in enumerate(choices)]
    for state in states:
        if isinstance(state, Unknown):
            return state
        assumes |= assumptions(state)
    if not any(map(varies, conditions.values())):
        return assuming(states[choices[0]], assumes)
    numbers = [state for state in states if isinstance(state, Number)]
    if len(numbers) < len(states):
        return Unknown("depends on a pointer or vector that a branch picks for each lane")
    columns = [number.lanes(count) for number in numbers]
    pitches = NO_PITCHES.union(*[number.pitches for number in numbers])
    return number_of([columns[choice][lane] for lane, choice in enumerate(choices)], assumes, pitches)


def _moves_alike(first: State, second: State, count: int) -> bool:
    """Whether the second is the first plus one amount for all lanes."""
    if isinstance(first, Number) and isinstance(second, Number):
        if first.vector is second.vector:
            return True
        before, after = first.lanes(count), second.lanes(count)
    elif isinstance(first, Pointer) and isinstance(second, Pointer):
        before, after = (list(pointer.path.addresses or [0] * count) for pointer in (first, second))
    elif isinstance(first, Parts) and isinstance(second, Parts):
        return all(_moves_alike(a, b, count) for a, b in zip(first.parts, second.parts))
    else:
        return not varies(first) and not varies(second)
    return len({b - a for a, b in zip(before, after)}) == 1


@function_query
def _second_pass(function: Op, subgroup: Subgroup, carried: Value) -> tuple[bool, Assumptions]:
    """Whether a loop's second pass keeps a value's pattern across lanes, and what that answer rests on."""
    first, merge, keeps, assumes = evaluate(carried, subgroup), merge_of(carried), True, EXACT
    updates = merge.later if merge else []
    # Lanes that leave a loop do not come back, but those that skip an update fall behind.
    may_be_skipped = carried.op is not None or len(updates) > 1
    for source in updates:
        second = _as_loaded(carried, evaluate(source.value, subgroup), subgroup)
        conditions = [evaluate(guard.condition, subgroup) for guard in source.guards if not guard.loop]
        keeps = keeps and _moves_alike(first, second, subgroup.count)
        keeps = keeps and not (may_be_skipped and any(map(varies, conditions)))
        assumes |= assumptions(second)
    return keeps, assumes


def keeps_pattern(assumes: Assumptions, subgroup: Subgroup) -> bool:
    """Whether the first pass stands for all: every loop moves these values alike in all lanes."""
    seen, pending, keeps = set(assumes), list(assumes), True
    while pending:
        if carried := pending.pop():
            kept, further = _second_pass(subgroup.function, subgroup, carried)
            keeps = keeps and kept
            pending += further - seen
            seen |= further
    return keeps
