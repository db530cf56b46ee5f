"""The configurations of the pipelines that take any loop nest.

`BaseDistribute` and `BaseVectorize` give each invocation a tile of the result, and spread the three innermost
parallel loops over x, y and z. `SubgroupReduce` gives each workgroup one result, and spreads its sum over x.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import gcd, prod
from typing import NamedTuple

from spirv_mlir.analysis.iree.candidates import (
    Candidate,
    Rows,
    candidate_with,
    takes_attributes,
    unconfigured_generics,
    writable_layouts,
)
from spirv_mlir.analysis.iree.config import DISTRIBUTE, REDUCE, VECTORIZE, KernelConfig
from spirv_mlir.analysis.iree.workload import CONVOLUTION, OTHER
from spirv_mlir.ir.layout import size_of

_MOST_INVOCATIONS, _MOST_RESULTS = 512, 64
# What Vulkan promises, for a file that names no target.
_LEAST_WORKGROUP_SIZE, _USUAL_SUBGROUP_SIZE = (128, 128, 64), 32
# IREE compiles more than one vector to an invocation only where a single step covers the reduction.
_MOST_VECTORS, _VECTOR_BYTES = 4, 16
_POWERS_OF_TWO = tuple(1 << power for power in range(11))
# An invocation's tile along the innermost loop, which becomes vectors, and along any other.
_INNER_TILES, _OUTER_TILES = (1, 2, 4, 8, 16), (1, 2, 3, 4, 5, 6, 7, 8)
_REDUCTION_STEPS = (4, 8, 16)


class _Split(NamedTuple):
    """How many invocations lie along a loop, and how much of it each takes."""

    invocations: int
    tile: int


def spread_loops(config: KernelConfig) -> list[int]:
    """The loops that go to x, y and z, in that order."""
    own = candidate_with(config, config.sizes)
    written = [loop for loop, tile in enumerate(own.tile_sizes[0] if own.tile_sizes else ()) if tile]
    return (list(config.workload.parallel) or written)[:-4:-1]


def is_vectorized(config: KernelConfig, pipeline: str) -> bool:
    """Whether IREE turns an invocation's tile into vectors. Of windows, it knows only those with a batch."""
    workload = config.workload
    has_window = any(None in indices for indices in workload.maps)
    return pipeline == VECTORIZE and (not has_window or workload.names[:1] == ("N",))


def tiled_space(config: KernelConfig, pipeline: str) -> Iterator[Candidate]:
    """For `BaseDistribute` or `BaseVectorize`."""
    target, loops = config.target, spread_loops(config)
    most = min((target and target.max_invocations) or _LEAST_WORKGROUP_SIZE[0], _MOST_INVOCATIONS)
    limits = (target and target.max_workgroup_size) or _LEAST_WORKGROUP_SIZE
    splits = [_splits(config, pipeline, loop, min(limit, most)) for loop, limit in zip(loops, limits)]
    least = min(
        config.subgroup_size or _USUAL_SUBGROUP_SIZE,
        prod(max(split.invocations for split in each) for each in splits),
    )
    steps, has_writable_inputs = _reduction_steps(config, pipeline), _needs_writable_inputs(config, pipeline)
    for choice in product(*splits):
        workgroup = [*(split.invocations for split in choice), 1, 1][:3]
        # IREE skips an axis of one, and would then give the work of many invocations to each.
        if any(inner == 1 < outer for inner, outer in pairwise(workgroup)):
            continue
        if least <= prod(workgroup) <= most and prod(split.tile for split in choice) <= _MOST_RESULTS:
            tiles = dict(zip(loops, choice))
            if _count_fits(config, tiles):
                # Where an invocation has one result, `BaseDistribute` gains nothing from cutting up its sum.
                is_plain = pipeline == DISTRIBUTE and all(split.tile == 1 for split in choice)
                for step in [0] if is_plain else steps:
                    rows = _rows(config, pipeline, tiles, step)
                    yield Candidate(pipeline, rows, workgroup, has_writable_inputs=has_writable_inputs)


def _needs_writable_inputs(config: KernelConfig, pipeline: str) -> bool:
    """With no vectors and no fused op, IREE adds up in the result's buffer. NVIDIA's driver takes that buffer
    for read-only if one of the same type is, and so loses all terms but the last."""
    workload, target = config.workload, config.target
    adds_in_buffer = workload.reductions and not workload.is_fused and not is_vectorized(config, pipeline)
    return bool(adds_in_buffer and target and target.is_nvidia and writable_layouts(config))


def _splits(config: KernelConfig, pipeline: str, loop: int, most: int) -> list[_Split]:
    """Only an invocation that takes one element can find itself past the end and do nothing."""
    workload = config.workload
    extent, is_inner = workload.size(loop), loop == spread_loops(config)[0]
    counts = [count for count in _POWERS_OF_TWO if count <= most and (extent is None or count < 2 * extent)]
    is_convolution = workload.kind == CONVOLUTION and pipeline == VECTORIZE
    if extent is None:
        return [_Split(count, 1) for count in counts]
    tiles: Sequence[int] = _INNER_TILES if is_inner else _OUTER_TILES
    if is_convolution and config.op.name == "linalg.generic" and loop == workload.roles["OH"]:
        tiles = (1,)  # With more rows it is no longer vectorized.
    whole = [
        _Split(count, tile)
        for count, tile in product(range(1, most + 1), tiles)
        if extent % (count * tile) == 0 and (count in counts or extent % min(counts[-1], 16))
    ]
    return whole if is_convolution else [*whole, *(_Split(count, 1) for count in counts if extent % count)]


def _count_fits(config: KernelConfig, tiles: dict[int, _Split]) -> bool:
    """IREE lays all workgroups out along x. With a dynamic extent it caps their count itself."""
    workload, limits = config.workload, config.target.max_workgroup_count if config.target else ()
    counts = (-(-(workload.size(loop) or 1) // prod(tiles.get(loop, (1,)))) for loop in workload.parallel)
    return not limits or prod(counts) <= limits[0]


def _reduction_steps(config: KernelConfig, pipeline: str) -> list[int]:
    """How much of the innermost reduction is unrolled. 0 leaves the reduction level out."""
    workload = config.workload
    if not workload.reductions:
        return [0]
    extent = workload.size(workload.reductions[-1])
    is_filter = workload.kind == CONVOLUTION and "IC" not in workload.names
    if is_filter or not extent:
        return [1]
    steps = [step for step in _REDUCTION_STEPS if extent % step == 0]
    return steps or [max(step for step in (1, 2, 3) if extent % step == 0)]


def _rows(config: KernelConfig, pipeline: str, tiles: dict[int, _Split], step: int) -> Rows:
    workload = config.workload
    outer = [int(loop in workload.parallel) for loop in range(max(tiles) + 1)]
    if not workload.parallel:
        outer = candidate_with(config, config.sizes).tile_sizes[0][: len(outer)]
    rows = [
        [prod(tiles[loop]) if loop in tiles else size for loop, size in enumerate(outer)],
        [tiles[loop].tile if loop in tiles else min(size, 1) for loop, size in enumerate(outer)],
    ]
    if step:
        *others, last = workload.reductions
        loops = range(max(last, *workload.parallel) + 1)
        rows.append([step if loop == last else int(loop in others) for loop in loops])
    if workload.kind == CONVOLUTION and pipeline == VECTORIZE:
        rows.append([int(loop == workload.roles["OH"]) for loop in workload.parallel])
    return rows


def can_share_reduction(config: KernelConfig) -> bool:
    """Whether `SubgroupReduce` could take a dispatch that IREE gave one invocation for each result."""
    workload, function = config.workload, config.op.function
    if config.op.name != "linalg.generic" or not function or workload.reductions != [len(workload.parallel)]:
        return False
    return (
        (workload.kind == OTHER or config.pipeline == DISTRIBUTE)
        and not any(None in indices for indices in workload.maps)
        and (workload.size(workload.reductions[0]) or 0) >= (config.subgroup_size or _USUAL_SUBGROUP_SIZE)
        and _count_fits(config, {})
        and all(takes_attributes(op) for op in unconfigured_generics(config))
    )


def reduction_space(config: KernelConfig) -> Iterator[Candidate]:
    """For `SubgroupReduce`. One subgroup adds up the others' sums, so each must have a lane in it."""
    workload, target = config.workload, config.target
    lanes = config.subgroup_size or _USUAL_SUBGROUP_SIZE
    most = min((target and target.max_invocations) or _LEAST_WORKGROUP_SIZE[0], lanes * lanes)
    vector = _VECTOR_BYTES // (size_of(workload.elements[-1]) or 4)
    own = candidate_with(config, config.sizes)
    first_level = own.tile_sizes[0] if own.pipeline == REDUCE else [1] * len(workload.parallel)
    depth = prod(workload.size(loop) or 0 for loop in workload.reductions)
    # IREE masks the lanes that lie past the end.
    is_masked = len(workload.reductions) == 1 and (not depth or depth % lanes != 0)
    for invocations, width in product(range(lanes, most + 1, lanes), _POWERS_OF_TWO):
        step = invocations * width
        if is_masked:
            is_wanted = invocations in _POWERS_OF_TWO and width <= vector and (not depth or step < depth)
            tiles = [*[0] * workload.reductions[0], step] if is_wanted else None
        else:
            is_wanted = width <= vector or (step == depth and width <= _MOST_VECTORS * vector)
            tiles = _reduction_tiles(config, invocations, width) if is_wanted else None
        if tiles:
            yield Candidate(REDUCE, [first_level, tiles], [invocations, 1, 1])


def _reduction_tiles(config: KernelConfig, invocations: int, width: int) -> list[int] | None:
    """The tile of which each invocation takes `width` neighbours, if one divides the reduction."""
    workload = config.workload
    tiles = [0] * (workload.reductions[-1] + 1)
    for loop in reversed(workload.reductions):
        extent = workload.size(loop)
        if not extent or extent % width:
            return None
        share = gcd(invocations, extent // width)
        tiles[loop], invocations, width = share * width, invocations // share, 1
    return tiles if invocations == 1 else None
