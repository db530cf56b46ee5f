"""One launch of a kernel, as the simulator and a Vulkan device both take it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.values import Array

__all__ = ["Dispatch", "Refusal", "Slot"]


class Dispatch(NamedTuple):
    module: Op
    # The entry point's `spirv.func`.
    function: Op
    groups: tuple[int, int, int]
    workgroup_size: tuple[int, int, int]
    subgroup_size: int
    # Whether the flags or the file ask for that subgroup size. If not, a device may use its own.
    needs_subgroup_size: bool
    # Contiguous arrays of any type and shape, which nobody changes. A device gets one for each binding
    # that the kernel uses; the simulator makes up those that are missing.
    buffers: Mapping[Slot, Array]
    push: bytes
    # By `spec_id`: the bits of each constant that is given, little-endian. A boolean has four bytes.
    spec: Mapping[int, bytes]
