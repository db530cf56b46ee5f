"""The limits of real GPUs, under the names that `iree-compile --iree-vulkan-target` takes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from spirv_mlir.spec.tables import table

# What NVIDIA's Vulkan driver reports as `maxComputeSharedMemorySize`. IREE's figures are CUDA's.
_NVIDIA_DRIVER_MEMORY = 49152


class CoreLimits(NamedTuple):
    """What one core holds at a time: an NVIDIA multiprocessor, or an AMD compute unit."""

    invocations: int
    workgroups: int


_CORE_LIMITS = {
    r"sm_(6\d|70|80|90)": CoreLimits(2048, 32),
    r"sm_75": CoreLimits(1024, 16),
    r"sm_8[67]": CoreLimits(1536, 16),
    r"sm_89": CoreLimits(1536, 24),
    r"gfx(103\d|1[12]\d\d)": CoreLimits(1024, 16),
}


class Gpu(NamedTuple):
    """`intrinsics` are IREE's names for the cooperative matrices that it multiplies in hardware."""

    architecture: str
    subgroup_sizes: Sequence[int]
    max_workgroup_size: Sequence[int]
    max_invocations: int
    max_memory: int
    max_workgroup_counts: Sequence[int]
    intrinsics: Sequence[str]
    # The banks of its workgroup memory, where IREE gives them.
    banks: int | None = None


class _Gpus(Mapping[str, Gpu]):
    """Like IREE, it takes a name in either case, and any three-digit Adreno."""

    def __getitem__(self, name: str) -> Gpu:
        name = re.sub(r"^adreno-\d{3}l?$", "adreno", name.lower())
        for family in table("gpus")["families"]:
            if name in family["names"]:
                return Gpu(family["names"][name], **family["limits"])
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (name for family in table("gpus")["families"] for name in family["names"])

    def __len__(self) -> int:
        return sum(1 for _ in self)


GPUS: Mapping[str, Gpu] = _Gpus()


def banks_per_subgroup(banks: int | None, intrinsics: Iterable[str]) -> int | None:
    """IREE counts the 64 banks of an RDNA 3 or 4 processor, but a wave reaches one set of 32.

    See section 12.1 of AMD's ISA guides. The intrinsics tell the family, since IREE may leave `arch` empty.
    """
    return min(banks, 32) if banks and any(name.startswith("WMMAR") for name in intrinsics) else banks


def core_limits(architecture: str) -> CoreLimits | None:
    """`architecture` may be any of a GPU's names."""
    architecture = GPUS[architecture].architecture if architecture in GPUS else architecture
    return next((limits for names, limits in _CORE_LIMITS.items() if re.fullmatch(names, architecture)), None)


def driver_memory(architecture: str) -> int | None:
    """The workgroup memory that the Vulkan driver gives, where that may be less than IREE assumes."""
    return _NVIDIA_DRIVER_MEMORY if architecture.startswith("sm_") else None
