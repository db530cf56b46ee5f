"""Whether a value is the same across a subgroup or a workgroup, and between which numbers it lies."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.types import IntegerType
from spirv_mlir.kernel.lanes.evaluation import evaluate, keeps_pattern
from spirv_mlir.kernel.lanes.machine import Subgroup, subgroups_of, whole_workgroup
from spirv_mlir.kernel.lanes.numbers import Number
from spirv_mlir.kernel.lanes.rules import Parts, assumptions, varies
from spirv_mlir.kernel.walk.barriers import rests_on_launch
from spirv_mlir.kernel.walk.search import search_of
from spirv_mlir.kernel.walk.structure import summary_of
from spirv_mlir.kernel.walk.values import lanes_in, narrowed, number_at


class Spread(NamedTuple):
    """`same_across` is `workgroup`, `subgroup`, or `none` if it is known to differ within a subgroup."""

    same_across: str | None
    bounds: tuple[int, int] | None
    subgroup_size: int


def _is_same(value: Value, lanes: Subgroup) -> bool:
    state = evaluate(value, lanes)
    return not varies(state) and keeps_pattern(assumptions(state), lanes)


def _numbers_seen(value: Value, function: Op) -> Iterator[dict[int, int]]:
    """Each active lane's number, each time that it is worked out. Nothing unless it can be no other."""
    deciding = [condition for branch in summary_of(function).branches for condition in branch.operands[:1]]
    search = None if rests_on_launch([value, *deciding], function) else search_of(function, value)
    if search and not search.skipped_code:
        seen = [(narrowed(state, lanes), lanes) for state, lanes in search.seen]
        numbers = {(state, lanes) for state, lanes in seen if isinstance(state, Number)}
        if all(isinstance(state, Number) for state, _ in seen) and len(numbers) <= 4096:
            yield from ({n: number_at(number, n) for n in lanes_in(lanes)} for number, lanes in numbers)


def spread_of(value: Value) -> Spread | None:
    """None outside a function whose workgroup size is known."""
    function = value.block.region.function
    whole = whole_workgroup(function) if function else None
    if function is None or whole is None:
        return None
    state, size, type_ = evaluate(value, whole), whole.machine.lanes, value.type
    samples: list[dict[int, int]] = []
    if isinstance(type_, IntegerType) and isinstance(state, Number) and not state.assumes:
        samples = [{lane: wrapped(n, type_.width) for lane, n in enumerate(state.lanes(whole.count))}]
    elif isinstance(type_, IntegerType):
        samples = list(_numbers_seen(value, function))
    if samples:
        numbers = {number for sample in samples for number in sample.values()}
        across = "workgroup" if all(len(set(sample.values())) == 1 for sample in samples) else "subgroup"
        if any(len({(n // size, v) for n, v in s.items()}) > len({n // size for n in s}) for s in samples):
            across = "none"
        return Spread(across, (min(numbers), max(numbers)), size)
    if _is_same(value, whole):
        return Spread("workgroup", None, size)
    if all(_is_same(value, subgroup) for subgroup in subgroups_of(function)):
        return Spread("subgroup", None, size)
    first = evaluate(value, subgroups_of(function)[0])
    parts = first.parts if isinstance(first, Parts) else [first]
    differs = any(
        isinstance(part, Number) and part.vector and part.vector.low < part.vector.high for part in parts
    )
    return Spread("none" if differs else None, None, size)
