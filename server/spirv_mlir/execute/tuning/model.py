"""A rough guess at how long a configuration takes, by which the legal space is put in order.

The unit is the time of one multiply-add in a GPU that is kept busy.
docs/reference/tuning.md states the terms.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import prod

from spirv_mlir.analysis.iree.candidates import Candidate
from spirv_mlir.analysis.iree.config import KernelConfig
from spirv_mlir.analysis.iree.space import Kernel
from spirv_mlir.execute.tuning import loop_cost, matmul_cost

# What a dynamic extent counts as, where no input gives it.
_LARGE = 1024


def sized(config: KernelConfig, extents: Mapping[int, int]) -> KernelConfig:
    """The configuration with a number for each dynamic extent. The functions below take only such a one."""
    known = {
        loop: extent._replace(size=extent.size or extents.get(loop) or _LARGE)
        for loop, extent in config.workload.extents.items()
    }
    return config._replace(workload=config.workload._replace(extents=known, tiled=False))


def ranked(kernel: Kernel, extents: Mapping[int, int] = {}) -> list[tuple[float, Candidate]]:
    """The legal configurations with their costs, the cheapest first."""
    config = sized(kernel.config, extents)
    costs = [(cost(config, candidate), candidate) for candidate in kernel.legal_space()]
    return sorted(costs, key=lambda pair: pair[0])


def cost(config: KernelConfig, candidate: Candidate) -> float:
    """For one round of the op's innermost loop."""
    return matmul_cost.cost(config, candidate) if config.is_matmul else loop_cost.cost(config, candidate)


def whole_cost(config: KernelConfig, candidate: Candidate) -> float:
    return cost(config, candidate) * prod(extent.size or 1 for extent in config.workload.extents.values())


def coordinates(config: KernelConfig, candidate: Candidate) -> list[float]:
    """A place for a configuration, such that near ones tend to take much the same time."""
    if config.is_matmul:
        return matmul_cost.coordinates(config, candidate)
    return loop_cost.coordinates(config, candidate)
