"""What a value holds during a walk: known numbers, or data of which only the origin is known."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Union

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.lanes.activity import Lanes
from spirv_mlir.kernel.lanes.numbers import Number, Vector, number_of
from spirv_mlir.kernel.walk.findings import Finding

if TYPE_CHECKING:
    from spirv_mlir.kernel.walk.memory import Place

# A number is always within its type's signed range. A list holds the parts of a composite.
State = Union[Number, "Data", "Place", list["State"]]
# The states, each in one lane, that a lane's data is made of. None if they are not known.
Sources = Sequence[tuple[State, int]] | None
_MAX_TAINTS = 4


class Taint(NamedTuple):
    """In `lanes` a value is undefined. `finding` says why, given one of them and the op that it got to."""

    lanes: Lanes
    op: Op
    finding: Callable[[int, Op], Finding]


class Data:
    """A value that is not known. Two are the same if their `label` and their `sources` in turn are.

    With no label it is a copy of its one source. `sources` may be a list, of states in the same lane.
    """

    __slots__ = ("label", "sources", "is_uniform", "taints", "reals", "choice")

    def __init__(
        self,
        label: Hashable,
        sources: Sequence[State] | Callable[[int], Sources] | None,
        is_uniform: bool = False,
        taints: tuple[Taint, ...] = (),
    ) -> None:
        self.label, self.sources, self.is_uniform, self.taints = label, sources, is_uniform, taints
        # A float that follows from constants and invocation ids: one number for all lanes, or one each.
        self.reals: Sequence[float] | None = None
        # Where it is the first state in some lanes and the second in the others.
        self.choice: tuple[Lanes, State, State] | None = None


OPAQUE = Data(None, None)
UNIFORM = Data("uniform", None, True)
# The labels of what a buffer held at the start, and of a sum after rounds that were passed over.
INPUT, LATER = "input", "later"


def first_lane(lanes: Lanes) -> int:
    return (lanes & -lanes).bit_length() - 1


@lru_cache(1024)
def lanes_in(lanes: Lanes) -> tuple[int, ...]:
    return tuple([lane for lane, bit in enumerate(bin(lanes)[:1:-1]) if bit == "1"])


def lanes_where(flags: Iterable[object]) -> Lanes:
    return int("".join(["1" if flag else "0" for flag in flags])[::-1], 2)


def number_at(number: Number, lane: int) -> int:
    return number.vector.values[lane] + number.offset if number.vector else number.offset


@lru_cache(4096)
def _lanes_between(vector: Vector, low: int, high: int) -> Lanes:
    return lanes_where([low <= value <= high for value in vector.values])


def lanes_between(number: Number, low: int, high: int) -> Lanes:
    """All lanes are -1, so cut the result down to those that count."""
    vector, low, high = number.vector, low - number.offset, high - number.offset
    if vector is None:
        return -(low <= 0 <= high)
    if low <= vector.low and vector.high <= high:
        return -1
    return _lanes_between(vector, max(low, vector.low), min(high, vector.high))


def true_lanes(condition: Number) -> Lanes:
    return ~lanes_between(condition, 0, 0)


def is_uniform(state: State) -> bool:
    if isinstance(state, Number):
        return state.vector is None
    return all(map(is_uniform, state)) if isinstance(state, list) else state.is_uniform


def taints_of(state: State) -> tuple[Taint, ...]:
    if isinstance(state, list):
        return joined([taint for part in state for taint in taints_of(part)])
    return () if isinstance(state, Number) else state.taints


def joined(taints: Sequence[Taint]) -> tuple[Taint, ...]:
    return tuple(dict.fromkeys(taints))[:_MAX_TAINTS] if taints else ()


def within(taints: Iterable[Taint], lanes: Lanes) -> list[Taint]:
    return [taint._replace(lanes=taint.lanes & lanes) for taint in taints if taint.lanes & lanes]


def derived(label: Hashable, inputs: Sequence[State]) -> Data:
    """The result of a pure op."""
    uniform, taints = True, list[Taint]()
    for state in inputs:
        if type(state) is Data:
            uniform = uniform and state.is_uniform
            taints += state.taints
        else:
            uniform = uniform and is_uniform(state)
            taints += taints_of(state)
    return Data(label, inputs, uniform, joined(taints))


def tainted(state: State, taints: Sequence[Taint]) -> State:
    if not taints:
        return state
    if isinstance(state, list):
        return [tainted(part, taints) for part in state]
    return Data(None, [state], False, joined([*taints_of(state), *taints]))


def narrowed(state: State, lanes: Lanes) -> State:
    """The plainest state that is the same in these lanes."""
    while type(state) is Data and state.choice:
        chosen, first, second = state.choice
        if lanes & chosen and lanes & ~chosen:
            break
        state = first if lanes & chosen else second
    return state


def part_of(state: State, index: int) -> State:
    if isinstance(state, list):
        return state[index] if 0 <= index < len(state) else OPAQUE
    if type(state) is Data and state.sources is not None:
        return Data(index, [state], state.is_uniform, state.taints)
    return state if type(state) is Data else OPAQUE


@lru_cache(2048)
def _blended_numbers(lanes: Lanes, first: Number, second: Number, count: int) -> Number:
    values, chosen = second.lanes(count), first.lanes(count)
    for lane in lanes_in(lanes & (1 << count) - 1):
        values[lane] = chosen[lane]
    return number_of(values)


def blended(lanes: Lanes, first: State, second: State, count: int) -> State:
    """`first` in some of `count` lanes, and `second` in the others."""
    if first is second:
        return first
    if isinstance(first, Number) and isinstance(second, Number):
        return first if first == second else _blended_numbers(lanes, first, second, count)
    if isinstance(first, list) or isinstance(second, list):
        parts = range(max([len(each) for each in (first, second) if isinstance(each, list)]))
        return [blended(lanes, part_of(first, n), part_of(second, n), count) for n in parts]
    first, second = narrowed(first, lanes), narrowed(second, ~lanes)
    taints = joined(within(taints_of(first), lanes) + within(taints_of(second), ~lanes))
    data = Data(None, lambda lane: [(first if lanes >> lane & 1 else second, lane)], False, taints)
    data.choice = lanes, first, second
    return data
