"""Proposes launches that may open a shut branch, from the operands of the comparisons that decide it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from math import ceil, prod

from spirv_mlir.execute.search.bench import Bench, Run
from spirv_mlir.ir import types as t
from spirv_mlir.ir.graphs import reachable
from spirv_mlir.kernel.blame import made_up_among
from spirv_mlir.kernel.influences import GROUPS, SPEC, SUBGROUP_SIZE, Setting, influences_in
from spirv_mlir.kernel.launch.conditions import Number
from spirv_mlir.kernel.launch.inputs import Parameter
from spirv_mlir.kernel.launch.request import DATA_KINDS
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.launch.values import Knob, knob_type, open_knobs, value_in
from spirv_mlir.kernel.program import Block

SUBGROUP_SIZES = (32, 8, 16, 64)
_MOST_GROUPS, _MOST_SPECIALIZED, _MOST_SIZE = 9, 1024, 1 << 21
# Of the instructions that lead to a branch, nearest first.
_LOOKED_AT = 60
Change = dict[Knob, Number]
# A launch, what to change in it, and the kind of data.
Proposal = tuple[Launch, Change, str]


def interleaved(lists: Iterable[Iterable[Change]]) -> Iterator[Change]:
    return (each for row in zip_longest(*lists) for each in row if each is not None)


def shut_branches(bench: Bench) -> tuple[list[Block], list[Block]]:
    """Entered blocks with a way out that nobody took: those that keep places unreached, and the others."""
    shut = {block for block in bench.live if block.index not in bench.blocks}
    wanted, guards, others = set(bench.places) - bench.reached, list[Block](), list[Block]()

    def beyond(block: Block) -> list[Block]:
        return [edge.target for edge in block.edges if edge.target in shut]

    for block in bench.live:
        if block.selector and block not in shut and (first := beyond(block)):
            hides = any(each.op in wanted for b in reachable(first, beyond) for each in b.instructions)
            (guards if hides else others).append(block)
    return guards, others


def _exit_tests(bench: Bench, head: Block) -> list[Block]:
    end = head.loop_end or head.index
    inside = bench.influences.program.blocks[head.index : end + 1]
    return [each for each in inside if each.selector and any(edge.target.index > end for edge in each.edges)]


def _bounds_of(bench: Bench, head: Block) -> list[Parameter]:
    sources = bench.influences.of(each.selector for each in _exit_tests(bench, head))
    integers = (each for each in bench.plan.open.parameters if isinstance(each.type, t.IntegerType))
    return [each for each in integers if each in sources]


def unrepeated_loops(bench: Bench) -> list[Block]:
    """Loops that use workgroup memory and have run only once. A missing barrier shows in the second round."""
    blocks, found = bench.influences.program.blocks, []
    for head in bench.live:
        if head.loop_end is not None and head.index in bench.blocks and head.index not in bench.repeated:
            inside = (each for block in blocks[head.index : head.loop_end + 1] for each in block.instructions)
            storages = (getattr(type_, "storage", "") for each in inside for type_ in each.form.operand_types)
            if _bounds_of(bench, head) and "Workgroup" in storages:
                found.append(head)
    return found


def longer_loops(bench: Bench, heads: Sequence[Block], run: Run) -> Iterator[Proposal]:
    """Raises the bounds of loops, innermost first: together, since one may cap another, and each alone."""
    count = prod(run.launch.workgroup_size)
    for size in (count + 3, 8 * count + 1, 40 * count + 1):
        for bounds in (_bounds_of(bench, head) for head in reversed(heads)):
            for knobs in (bounds, *([each] for each in bounds)):
                yield run.launch, dict.fromkeys(knobs, size), run.data


def _targets(own: Number, ranges: Sequence[tuple[Number, Number]], is_float: bool) -> list[Number]:
    """Values of an input that would carry one side of a comparison past the other, were it proportional."""
    found: list[Number] = []
    for mine, other in (ranges, ranges[::-1]) if len(ranges) == 2 else ():
        for ours, theirs in dict.fromkeys([(mine[0], other[1]), (mine[1], other[0])]):
            step = abs(theirs) / 2 + 0.5 if is_float else 1
            moves = [own + theirs - ours + each for each in (step, 0, -step)]
            if own == ours:
                found[:0] = moves
            else:
                found += [ceil(own * (theirs + 1) / ours)] if ours > 0 and theirs > 0 else []
                found += moves[:2]
    return found


def _values_for(run: Run, knob: Knob, guard: Block) -> list[Number]:
    launch = run.launch
    influences, own = influences_in(launch.function, launch.spec), value_in(launch, knob)
    guard, type_ = influences.program.blocks[guard.index], knob_type(launch, knob)
    if knob == SUBGROUP_SIZE:
        return [*SUBGROUP_SIZES]
    if isinstance(type_, t.IntegerType) and type_.width == 1:
        return [1 - own]
    is_float, near = isinstance(type_, t.FloatType), influences.feeding([guard.selector])[:_LOOKED_AT]
    values: list[Number] = [*guard.cases]
    for each in near:
        if each in influences.comparisons and knob in influences.of(each.operands):
            values += _targets(own, run.operands.ranges(each), is_float)[:4]
    count, constants = prod(launch.workgroup_size), influences.integers_in(near, launch.spec)[:4]
    if is_float:
        return list(dict.fromkeys([*values[:4], 0, -1, 1, 0.01, 100]))
    if isinstance(knob, Setting) and knob.name == GROUPS:
        return [each for each in dict.fromkeys([2, *map(int, values), 3, 5]) if 0 < each <= _MOST_GROUPS]
    first = 2 + len(guard.cases)
    # The comparison may count tiles, or rounds of the whole workgroup.
    scaled = [(each + 1) * count for each in constants[:1] if each > 1]
    values = [*values[:first], *scaled, 0, 1, *values[first : first + 2], 4 * count, *constants, 64 * count]
    values += [own + 1, 2, 1 << 16]
    least = -_MOST_SIZE if getattr(type_, "sign", "") == "s" else 0
    most = _MOST_SIZE if isinstance(knob, Parameter) else _MOST_SPECIALIZED
    return [each for each in dict.fromkeys(map(int, values)) if least <= each <= most and each != own]


def bases(bench: Bench, guard: Block) -> list[Run]:
    """Of the runs that got to a branch, the cheapest and the one that got furthest."""
    runs = [each for each in bench.runs if guard.index in each.blocks]
    runs = [*filter(bench.keeps_defaults, runs)] or runs
    runs = [each for each in runs if each.trial.is_complete] or runs
    cheapest = min(runs, key=lambda each: (not each.is_clean, each.work))
    return list(dict.fromkeys([cheapest, max(runs, key=lambda each: (len(each.blocks), -each.work))]))


def proposals(bench: Bench, guard: Block, hides_places: bool) -> Iterator[Proposal]:
    """Only a branch that `hides_places` is worth another specialization constant."""
    plan, sources = bench.plan, bench.influences.of_exit(guard)
    knobs = [each for each in open_knobs(plan) if each in sources]
    constants = [Setting(SPEC, n) for n in plan.open.spec if Setting(SPEC, n) in sources and hides_places]
    sizes = [each for each in knobs if isinstance(each, Parameter) and isinstance(each.type, t.IntegerType)]
    axes = [each for each in knobs if isinstance(each, Setting) and each.name == GROUPS]

    def moves(run: Run, own: Sequence[Knob]) -> list[Proposal]:
        changes = interleaved([{knob: each} for each in _values_for(run, knob, guard)] for knob in own)
        return [(run.launch, each, run.data) for each in changes]

    first, *others = bases(bench, guard)
    single, count = moves(first, knobs), prod(first.launch.workgroup_size)
    yield from single[: 2 * len(knobs)]
    if made_up_among(sources, plan) and not plan.request.data:
        yield from ((run.launch, {}, kind) for run in (first, *others) for kind in DATA_KINDS)
    for size in (4 * count, 1, 0, 2 * count + 1) if len(sizes) + len(axes) > 1 else ():
        together: Change = dict.fromkeys(sizes, size)
        yield first.launch, together | dict.fromkeys(axes, 2 if size > count else 1), first.data
    if not knobs:
        yield from moves(first, constants)
    yield from single[2 * len(knobs) : 6 * len(knobs)]
    for run in others:
        yield from moves(run, knobs)[: 4 * len(knobs)]
    yield from moves(first, constants)
    yield from single[6 * len(knobs) :]
    # The comparison may be on a loop's counter.
    yield from longer_loops(bench, bench.influences.program.loops_around[guard.index], first)
