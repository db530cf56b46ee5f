"""The legal configurations of the two pipelines that promote a matmul's tiles to workgroup memory."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import product

from spirv_mlir.analysis.iree.candidates import Candidate
from spirv_mlir.analysis.iree.config import AXES, DEPTH, PROMOTE, STORE_STAGE, KernelConfig, Sizes
from spirv_mlir.analysis.iree.editing import tile_rows
from spirv_mlir.analysis.iree.rules import memory_faults
from spirv_mlir.analysis.iree.solver import branches, is_legal
from spirv_mlir.analysis.iree.usage import (
    Memory,
    has_even_shares,
    invocations,
    promoted_memory,
    results_per_invocation,
)

# Pairs of `pipeline_depth` and `store_stage`.
_PIPELININGS = ((0, 1), (1, 1), (1, 0), (2, 0), (2, 1), (3, 0), (3, 1))


def matmul_space(config: KernelConfig, most_results: int) -> list[Candidate]:
    """Those of `MatmulPromoteVectorize` whose tiles are not promoted are left out, if any other exists."""
    promoted = list(_candidates(config, most_results, True)) if config.pipeline == PROMOTE else []
    return promoted or list(_candidates(config, most_results, False))


def _candidates(config: KernelConfig, most_results: int, must_promote: bool) -> Iterator[Candidate]:
    tiles = [config.tile(role) for role in config.workload.roles]
    fitting: dict[Hashable, list[tuple[Sizes, int]]] = {}
    for branch in branches(config):
        for choices in product(*branch):
            sizes = dict(config.sizes)
            for choice in choices:
                sizes.update(choice)
            if results_per_invocation(config, sizes) > most_results:
                continue
            # Of the workgroup, the memory depends only on these two facts.
            is_lone = invocations(sizes) == config.subgroup_size
            is_even = config.workload.is_fused and has_even_shares(config, sizes)
            key = (*map(sizes.get, tiles), is_lone, is_even)
            if key not in fitting:
                fitting[key] = list(_pipelinings(config, sizes, must_promote))
            if fitting[key] and is_legal(config, {**sizes, **fitting[key][0][0]}):
                rows, workgroup = tile_rows(config, sizes), [sizes[axis] for axis in AXES]
                for each, memory in fitting[key]:
                    yield Candidate(config.pipeline, rows, workgroup, each[DEPTH], each[STORE_STAGE], memory)


def _pipelinings(config: KernelConfig, sizes: Sizes, must_promote: bool) -> Iterator[tuple[Sizes, int]]:
    """The choices of pipelining that differ and fit in workgroup memory, each with its bytes."""
    # `MatmulPromoteVectorize` takes a depth of 0 for 1.
    for depth, stage in _PIPELININGS[config.pipeline == PROMOTE :]:
        whole = {**sizes, **(pipelining := {DEPTH: depth, STORE_STAGE: stage})}
        memory = promoted_memory(config, whole) or Memory()
        if (memory.promotes_inputs or not must_promote) and not any(memory_faults(config, whole)):
            yield pipelining, memory.total
        if not memory.promotes_inputs:
            return
