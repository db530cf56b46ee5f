"""Whether a value is the same across a subgroup or a workgroup, and between which numbers it lies."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.ir import ops as ir
from spirv_mlir.ir.types import IntegerType
from spirv_mlir.kernel.program import Block
from spirv_mlir.kernel.walk.launches import plan_of, walk_any_workgroup
from spirv_mlir.kernel.walk.machine.state import Loops, Observer, Walk
from spirv_mlir.kernel.walk.values.estimates import FIRST_ROUND
from spirv_mlir.kernel.walk.values.lanes import Lanes, lanes_in
from spirv_mlir.kernel.walk.values.numbers import Number
from spirv_mlir.kernel.walk.values.terms import Spread, Value, narrowed
from spirv_mlir.text.interruption import checkpoint


class Sharing(NamedTuple):
    """A `spread` of `LANE` means that it is known to differ within a subgroup."""

    spread: Spread
    bounds: tuple[int, int] | None
    subgroup_size: int


class _Samples(Observer):
    """What a value held, and in which lanes, each time that it was worked out."""

    def __init__(self, value: ir.Value) -> None:
        self._value, self._registers = value, dict[Block, list[int]]()
        self.seen: dict[tuple[Value, Lanes], None] = {}

    def block(self, walk: Walk, block: Block) -> None:
        if block not in self._registers:
            own = [
                each.result
                for each in block.instructions
                if self._value in (*each.op.results[:1], each.declared)
            ]
            self._registers[block] = own + [
                n for n, each in zip(block.parameters, block.named) if each is self._value
            ]
        for register in self._registers[block]:
            self.seen[narrowed(walk.read(register), walk.lanes), walk.lanes] = None


def _spread_in(number: Number, lanes: Lanes, size: int) -> Spread:
    checkpoint()
    pairs = {(lane // size, number.at(lane)) for lane in lanes_in(lanes)}
    if len(pairs) > len({subgroup for subgroup, _ in pairs}):
        return Spread.LANE
    return Spread.SUBGROUP if len({each for _, each in pairs}) > 1 else Spread.WORKGROUP


def sharing_of(value: ir.Value) -> Sharing | None:
    """None where nothing is known, as outside a function whose workgroup size is."""
    function, samples = value.block.region.function, _Samples(value)
    plan = plan_of(function) if function else None
    walk = walk_any_workgroup(plan, Loops.ALL, samples) if plan and not plan.open.axes else None
    if walk is None or walk.stop or not samples.seen:
        return None
    size, estimate = walk.subgroup_size, walk.estimates.of
    numbers = [(each, lanes) for each, lanes in samples.seen if isinstance(each, Number)]
    if len(numbers) == len(samples.seen) and isinstance(value.type, IntegerType):
        spread = max(
            _spread_in(each, lanes, size) if each.vector else Spread.WORKGROUP for each, lanes in numbers
        )
        every = {
            each.at(lane) for each, lanes in numbers for lane in (lanes_in(lanes) if each.vector else [0])
        }
        return Sharing(spread, (min(every), max(every)), size)
    estimates = [(estimate(each), lanes) for each, lanes in samples.seen]
    spread = max(each.spread for each, _ in estimates)
    if spread is Spread.LANE:
        differs = any(e.number and _spread_in(e.number, lanes, size) is spread for e, lanes in estimates)
        return Sharing(spread, None, size) if differs else None
    is_steady = not any(each.basis & FIRST_ROUND for each, _ in estimates) or all(
        estimate(then).spread <= estimate(later).spread for later, then in walk.recurrences
    )
    return Sharing(spread, None, size) if is_steady else None
