"""Values that are not known. Each term says how it was made, which is what observers read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar, Union

from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.program import Instruction
from spirv_mlir.kernel.walk.values.lanes import Lanes
from spirv_mlir.kernel.walk.values.numbers import ZERO, Number, blended_numbers
from spirv_mlir.kernel.walk.values.pointers import Pointer
from spirv_mlir.text.interruption import checkpoint

# A tuple holds the parts of a composite.
Value = Union[Number, Pointer, "Term", tuple["Value", ...]]
# Each open loop's op and its round, from 0.
Rounds = tuple[tuple[Op, int], ...]
# A composite with more parts is not taken apart.
MAX_PARTS = 1024


class Spread(IntEnum):
    """The most lanes that are known to share a value."""

    WORKGROUP, SUBGROUP, LANE = range(3)


class Term:
    __slots__ = ()


@dataclass(eq=False, repr=False, slots=True)
class Unknown(Term):
    """`stand_in` is what a model of the hardware takes for it. If there is none, `reason` says why."""

    spread: Spread
    stand_in: Number | None = None
    reason: str = ""


@dataclass(eq=False, repr=False, slots=True)
class Undefined(Term):
    """What an op leaves undefined. `reason` is formatted with a lane's `numbers`."""

    instruction: Instruction
    rounds: Rounds
    reason: str
    numbers: Callable[[int], Sequence[object]]
    # What hardware most likely gives.
    stand_in: Number | None = None


@dataclass(eq=False, repr=False, slots=True)
class UnsetLoad(Term):
    """What a load finds in a local variable that nothing wrote."""

    instruction: Instruction
    rounds: Rounds
    pointer: Pointer


@dataclass(eq=False, repr=False, slots=True)
class Computed(Term):
    instruction: Instruction
    operands: Sequence[Value]


@dataclass(eq=False, repr=False, slots=True)
class Part(Term):
    whole: Term
    index: int


@dataclass(eq=False, repr=False, slots=True)
class Loaded(Term):
    """`time` counts the accesses before this one."""

    pointer: Pointer
    time: int


@dataclass(eq=False, repr=False, slots=True)
class Shuffled(Term):
    """Each lane has the value of its lane in `sources`."""

    value: Value
    sources: Sequence[int]
    spread: Spread


@dataclass(eq=False, repr=False, slots=True)
class Reduced(Term):
    """Each lane has the reduction over those `lanes` that are in its subgroup."""

    instruction: Instruction
    value: Value
    lanes: Lanes


@dataclass(eq=False, repr=False, slots=True)
class Mixed(Term):
    """A value for each of some disjoint sets of lanes. None is mixed or a tuple; one may be a number."""

    ways: Sequence[tuple[Lanes, Value]]


@dataclass(eq=False, repr=False, slots=True)
class Either(Term):
    """One of two values, as branches on unknown `conditions` went."""

    first: Value
    second: Value
    conditions: Sequence[Value]


@dataclass(eq=False, repr=False, slots=True)
class Later(Term):
    """What a loop carries after any number of rounds, given what it was in two of them.

    If it `is_sum`, each round only adds to it.
    """

    first: Value
    second: Value
    is_sum: bool = False


OPAQUE = Unknown(Spread.LANE, None, "depends on a value that is not worked out for each lane")
SHARED = Unknown(Spread.WORKGROUP, ZERO)
# What a local variable starts with. A load turns it into an `UnsetLoad`.
UNSET = Unknown(Spread.LANE, None, "depends on a variable that nothing has written")


def part_of(value: Value, index: int) -> Value:
    if type(value) is tuple:
        return value[index] if 0 <= index < len(value) else OPAQUE
    if type(value) is Mixed:
        return Mixed([(lanes, part_of(each, index)) for lanes, each in value.ways])
    if isinstance(value, (Unknown, Undefined, UnsetLoad)):
        return value
    return Part(value, index) if isinstance(value, Term) else OPAQUE


def parts_of(value: Value, count: int) -> Sequence[Value]:
    return (
        value if type(value) is tuple and len(value) == count else [part_of(value, n) for n in range(count)]
    )


def ways_of(value: Value, lanes: Lanes) -> list[tuple[Lanes, Value]]:
    if type(value) is Mixed:
        return [(some & lanes, each) for some, each in value.ways if some & lanes]
    return [(lanes, value)] if lanes else []


def narrowed(value: Value, lanes: Lanes) -> Value:
    """The plainest value that is the same in these lanes."""
    return ways[0][1] if type(value) is Mixed and len(ways := ways_of(value, lanes)) == 1 else value


def blended(ways: Sequence[tuple[Lanes, Value]], count: int) -> Value:
    """A value for each of some disjoint sets of lanes, of which there are `count` in all."""
    ways = [way for way in ways if way[0]]
    if all(value is ways[0][1] for _, value in ways):
        return ways[0][1] if ways else OPAQUE
    if sizes := [len(value) for _, value in ways if type(value) is tuple]:
        parts = range(max(sizes))
        return tuple([blended([(lanes, part_of(each, n)) for lanes, each in ways], count) for n in parts])
    others: dict[Value, Lanes] = {}
    number, known = ZERO, 0
    for lanes, value in [way for some, each in ways for way in ways_of(each, some)]:
        if type(value) is Number:
            number, known = blended_numbers(lanes, value, number, count) if known else value, known | lanes
        else:
            others[value] = others.get(value, 0) | lanes
    others |= {number: known} if known else {}
    return (
        Mixed([(lanes, value) for value, lanes in others.items()])
        if len(others) > 1
        else next(iter(others), OPAQUE)
    )


# A value, and the indices of a part of it. Without indices it is the whole.
Selection = tuple[Value, tuple[int, ...]]


def selected(value: Value, path: tuple[int, ...] = ()) -> Selection:
    """The same part of the value that it was made in."""
    while True:
        if type(value) is Part:
            path = (value.index, *path)
            value = value.whole
        elif path and type(value) is tuple:
            value, path = part_of(value, path[0]), path[1:]
        else:
            return value, path


def operands_for(computed: Computed, path: tuple[int, ...]) -> list[Selection] | None:
    """The operands of one component of a result. None if the op does not work component by component."""
    if not path:
        return [selected(each) for each in computed.operands]
    form = computed.instruction.form
    count, counts = t.part_count(form.result_types[0]), [t.part_count(each) for each in form.operand_types]
    if not isinstance(form.result_types[0], t.VectorType) or not {count, None} >= set(counts) >= {count}:
        return None
    return [selected(each, path if parts else ()) for each, parts in zip(computed.operands, counts)]


Node = TypeVar("Node", bound=Hashable)
Result = TypeVar("Result")


def folded(
    root: Node,
    inputs: Callable[[Node], Sequence[Node]],
    combine: Callable[[Node, list[Result]], Result],
    known: dict[Node, Result],
) -> Result:
    """Works out a fact about a term from those of its inputs. A loop makes terms too deep for recursion."""
    stack: list[tuple[Node, Sequence[Node] | None]] = [(root, None)]
    while stack:
        node, needed = stack.pop()
        if needed is not None:
            known[node] = combine(node, [known[each] for each in needed])
            if not len(known) % 256:
                checkpoint()
        elif node not in known:
            needed = inputs(node)
            stack += [(node, needed), *[(each, None) for each in needed if each not in known]]
    return known[root]
