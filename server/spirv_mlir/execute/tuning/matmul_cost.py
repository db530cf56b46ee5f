"""A rough guess at the time of a multiply-add, in a matmul whose tiles go through workgroup memory."""

from __future__ import annotations

from math import log2, pow, prod, sqrt
from typing import NamedTuple

from spirv_mlir.analysis.iree.candidates import Candidate
from spirv_mlir.analysis.iree.config import COOPERATIVE, DEPTH, STORE_STAGE, KernelConfig, Sizes, X, Y, Z
from spirv_mlir.analysis.iree.usage import workgroup_counts
from spirv_mlir.ir.layout import size_of

# The GPU that the model has in mind: its cores, and what each holds.
CORES, _REGISTERS, _MEMORY = 128, 65536, 200_000
_MOST_REGISTERS, _SPARE_REGISTERS = 255, 32
# A core needs this many invocations to hide the wait for memory.
_BUSY_INVOCATIONS = 384
# The cost of a byte from a buffer and from workgroup memory, and of a barrier to each invocation.
_BUFFER_BYTE, _WORKGROUP_BYTE, _BARRIER = 3.0, 0.5, 60.0
_COOPERATIVE_SPEED = 16
# A load is of this many bytes, and a cache line of this many.
_VECTOR_BYTES, _LINE_BYTES = 16, 64
# The factors for a tile that the invocations cannot copy in equal vectors, and for each further stage.
_UNEVEN_COPY, _STAGE = 3.0, 1.1
# IREE unrolls a step of the reduction. Past this many ops, the code no longer fits a core's cache.
_UNROLLED = 2048


class _Tiles(NamedTuple):
    """A workgroup's M, N and K, and the M and N of one invocation or one cooperating subgroup."""

    m: int
    n: int
    k: int
    own_m: float
    own_n: float


def cost(config: KernelConfig, candidate: Candidate) -> float:
    tiles = _tiles(config, candidate.sizes)
    return _work(config, candidate, tiles) * _waste(config, candidate, tiles)


def _work(config: KernelConfig, candidate: Candidate, tiles: _Tiles) -> float:
    """A multiply-add, with its share of the loads and barriers."""
    (m, n, k, own_m, own_n), sizes = tiles, candidate.sizes
    invocations, width = prod(candidate.workgroup_size), size_of(config.workload.elements[0]) or 4
    results = m * n / invocations
    if config.pipeline == COOPERATIVE:
        arithmetic, factor = 1 / _COOPERATIVE_SPEED, pow(16**3 / _native_volume(config, sizes), 0.05)
        own_bytes = width * (1 / own_m + 1 / own_n)
    else:
        arithmetic, factor = 1, 1.5 if own_n % 4 or k % 4 else 1
        # Neighbours share what they read of A. In B, more than a vector each makes them meet in a bank.
        sharing, conflicts = min(sizes[X], 16) / 8, max(own_n * width / _VECTOR_BYTES, 1)
        own_bytes = width * (conflicts / own_m + 1 / (sharing * own_n))
        factor *= max(results * k / _UNROLLED, 1) ** 0.25
    if not candidate.memory:
        return factor * (arithmetic + 2 * _BUFFER_BYTE * own_bytes)
    if not _copies_evenly(config, tiles, invocations, width):
        factor *= _UNEVEN_COPY
    factor *= _STAGE ** (max(sizes.get(DEPTH, 1), 1) - 1)
    if config.pipeline != COOPERATIVE and sizes.get(STORE_STAGE) == 0:
        factor *= _STAGE
    shared_bytes = width * (1 / m + 1 / n) * sqrt(max(_LINE_BYTES / (k * width), 1))
    loads = _BUFFER_BYTE * shared_bytes + _WORKGROUP_BYTE * own_bytes
    return factor * (arithmetic + loads + _BARRIER / (results * k))


def _copies_evenly(config: KernelConfig, tiles: _Tiles, invocations: int, width: int) -> bool:
    """IREE copies in vectors only if the invocations cover whole rows, or one row in whole rounds."""
    workload = config.workload
    for indices, other in zip(workload.maps, (tiles.m, tiles.n)):
        row, rows = (tiles.k, other) if indices[-1] == workload.roles["K"] else (other, tiles.k)
        vectors, rest = divmod(row * width, _VECTOR_BYTES)
        if rest or (vectors % invocations and (invocations % vectors or rows * vectors % invocations)):
            return False
    return True


def _waste(config: KernelConfig, candidate: Candidate, tiles: _Tiles) -> float:
    """The factor for registers that spill, and for cores with too little to do."""
    workload, invocations = config.workload, prod(candidate.workgroup_size)
    width, result_width = (size_of(workload.elements[index]) or 4 for index in (0, -1))
    held = tiles.m * tiles.n * result_width + (
        (tiles.m + tiles.n) * tiles.k * width if candidate.memory else 0
    )
    operands = (tiles.own_m + tiles.own_n) * width / (8 if config.pipeline == COOPERATIVE else 4)
    registers = _SPARE_REGISTERS + held / 4 / invocations + operands
    spills = max(registers / min(_MOST_REGISTERS, _REGISTERS / invocations), 1) ** 3

    groups = prod(count or 1 for count in workgroup_counts(config, candidate.sizes).values())
    resident = max(min(_REGISTERS // (registers * invocations), _MEMORY // (candidate.memory or 1)), 1)
    active = min(resident, max(groups / CORES, 1)) * invocations
    waiting = max(_BUSY_INVOCATIONS / active, 1) ** 0.25
    return float(
        spills * waiting * max(CORES / groups, 1) * max((config.subgroup_size or 32) / invocations, 1)
    )


def _tiles(config: KernelConfig, sizes: Sizes) -> _Tiles:
    roles = config.workload.roles
    m, n, k = (max(sizes.get(config.tile(role), 1), 1) for role in "MNK")
    if config.pipeline == COOPERATIVE:
        return _Tiles(m, n, k, max(sizes.get((1, roles["M"]), 1), 1), max(sizes.get((1, roles["N"]), 1), 1))
    return _Tiles(m, n, k, m / max(sizes[Y], 1), n / max(sizes[X], 1))


def _native_volume(config: KernelConfig, sizes: Sizes) -> int:
    """The multiply-adds in one instruction."""
    return (
        prod(sizes.get((3, loop)) or 1 for loop in config.workload.roles.values())
        if config.pipeline == COOPERATIVE
        else 1
    )


def coordinates(config: KernelConfig, candidate: Candidate) -> list[float]:
    sizes = candidate.sizes
    logarithms = map(log2, (*_tiles(config, sizes), sizes[Z], _native_volume(config, sizes) ** 2))
    return [*logarithms, 0.7 * sizes.get(DEPTH, 0), 0.7 * sizes.get(STORE_STAGE, 0)]
