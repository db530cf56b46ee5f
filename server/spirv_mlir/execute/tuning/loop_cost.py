"""A rough guess at the time of a loop's round, where invocations read straight from buffers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import ceil, log2, prod

from spirv_mlir.analysis.iree.candidates import Candidate
from spirv_mlir.analysis.iree.config import DISTRIBUTE, REDUCE, KernelConfig
from spirv_mlir.analysis.iree.loop_space import is_vectorized, spread_loops
from spirv_mlir.execute.tuning.matmul_cost import CORES
from spirv_mlir.ir.layout import size_of

_VECTOR_BYTES, _LINE_BYTES, _SECTOR_BYTES = 16, 128, 32
# An access, each cache line that a subgroup touches with it, and a byte that is new to the workgroup.
_ACCESS, _LINE, _NEW_BYTE = 4.0, 5.0, 2.0
# Even from one line, a subgroup takes as long as from another for each so many bytes to a lane.
_LANE_BYTES = 5
# A round of a loop and a step of adding up across lanes, to each invocation; and starting a workgroup.
_ROUND, _SHUFFLE, _WORKGROUP = 2.5, 3.0, 4000.0
# A core wants this many invocations, and suffers from having fewer by this power.
_BUSY_INVOCATIONS, _WAITING, _RESIDENT_WORKGROUPS = 1024, 0.4, 32
# Small workgroups fill the cores more evenly: each invocation past the first number costs, by this power.
_SMALL_WORKGROUP, _BULK = 64, 0.1
# Results past this many no longer stay in registers.
_RESULTS = 48


def cost(config: KernelConfig, candidate: Candidate) -> float:
    workload, lanes = config.workload, config.subgroup_size or 32
    extents = {loop: workload.size(loop) or 1 for loop in workload.extents}
    invocations = max(prod(candidate.workgroup_size), 1)
    tiles = {loop: candidate.tile(0, loop) or extents[loop] for loop in workload.parallel}
    groups = prod(ceil(extents[loop] / tile) for loop, tile in tiles.items())
    depth = prod(extents[loop] for loop in workload.reductions)
    block, along = _shares(config, candidate, extents)
    points = prod(block.values())

    has_vectors = candidate.pipeline == REDUCE or is_vectorized(config, candidate.pipeline)
    work = 1 + _ROUND / points + _WORKGROUP / (prod(tiles.values()) * depth)
    for index, (indices, element) in enumerate(zip(workload.leading_maps, workload.elements)):
        loops, width = [loop for loop in indices if loop in extents], size_of(element) or 1
        if loops:
            accesses = _accesses(loops, width, block, along, has_vectors) / prod(
                block[loop] for loop in loops
            )
            # An element serves each round of the loops that do not index it.
            uses, shared_uses = (
                prod(sizes[loop] for loop in sizes if loop not in loops) for sizes in (block, tiles)
            )
            if index == len(workload.leading_maps) - 1:
                uses = shared_uses = depth
            row = tiles.get(loops[-1], extents[loops[-1]]) * width
            work += accesses / uses + _NEW_BYTE * width * max(_SECTOR_BYTES / row, 1) / shared_uses
    results = prod(block[loop] for loop in workload.parallel)
    if candidate.pipeline == REDUCE:
        work += _SHUFFLE * log2(invocations) * (1 + (invocations > lanes)) * invocations / depth
    else:
        work *= max(invocations / _SMALL_WORKGROUP, 1) ** _BULK

    past_the_end = groups * prod(tiles.values()) / prod(extents[loop] for loop in tiles)
    idle_lanes = ceil(invocations / lanes) * lanes / invocations
    per_core = groups / CORES
    resident = min(ceil(per_core), _RESIDENT_WORKGROUPS) * invocations
    waiting = max(_BUSY_INVOCATIONS / resident, 1) ** _WAITING
    spills = max(results / _RESULTS, 1)
    return float(work * past_the_end * idle_lanes * ceil(per_core) / per_core * waiting * spills)


def _shares(
    config: KernelConfig, candidate: Candidate, extents: Mapping[int, int]
) -> tuple[dict[int, int], dict[int, int]]:
    """For each loop, how much an invocation takes at a time, and how many of a subgroup lie along it."""
    workload, lanes = config.workload, config.subgroup_size or 32
    block, along = dict.fromkeys(extents, 1), dict.fromkeys(extents, 1)
    if candidate.pipeline == REDUCE:
        for loop in workload.reductions[-1:]:
            block[loop] = max(candidate.tile(1, loop) // max(candidate.workgroup_size[0], 1), 1)
            along[loop] = lanes
        return block, along
    for loop in extents:
        block[loop] = max(candidate.tile(1 if loop in workload.parallel else 2, loop), 1)
    for loop, size in zip(spread_loops(config), candidate.workgroup_size):
        along[loop] = max(min(size, lanes), 1)
        lanes = ceil(lanes / along[loop])
    return block, along


def _accesses(
    loops: Sequence[int], width: int, block: Mapping[int, int], along: Mapping[int, int], has_vectors: bool
) -> float:
    """The cost of reading an invocation's block of one operand."""
    *outer, inner = loops
    run = block[inner] * width
    vector = min(run, _VECTOR_BYTES) if has_vectors and block[inner] % 2 == 0 else width
    lines = prod(along[loop] for loop in outer) * min(ceil(along[inner] * run / _LINE_BYTES), along[inner])
    count = prod(block[loop] for loop in loops) * width / vector
    return count * (_ACCESS + _LINE * max(lines, vector / _LANE_BYTES))


def coordinates(config: KernelConfig, candidate: Candidate) -> list[float]:
    workload = config.workload
    level = 1 if candidate.pipeline == REDUCE else 2
    tiles = [candidate.tile(1, loop) for loop in spread_loops(config)]
    steps = [candidate.tile(level, loop) for loop in workload.reductions[-1:]]
    pipelines = [3.0 * (candidate.pipeline == each) for each in (DISTRIBUTE, REDUCE)]
    sizes = [0.7 * log2(max(size, 1)) for size in (*candidate.workgroup_size, *steps)]
    return [*(1.5 * log2(max(tile, 1)) for tile in tiles), *sizes, *pipelines]
