"""The plain data that passes between us and the process that holds the driver."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.text.wording import listed

Slot = tuple[int, int]
# M, N and K, and the elements of A, B and the accumulator, as in `(16, 16, 16, "f16", "f16", "f32")`.
MatrixProduct = tuple[int, int, int, str, str, str]


class DeviceError(Exception):
    """There is no driver, or it failed, crashed or hung. Its `str()` is for users."""


class DeviceRefusal(DeviceError):
    """The device lacks something that the kernel needs. Nothing was dispatched."""


class Limits(NamedTuple):
    """Memory is in bytes."""

    workgroup_memory: int
    invocations: int
    workgroup_size: tuple[int, ...]
    workgroup_count: tuple[int, ...]
    # In one workgroup, where their size is chosen.
    subgroups: int
    push_constants: int
    storage_buffer: int
    uniform_buffer: int
    storage_buffers: int
    uniform_buffers: int
    descriptor_sets: int


class DeviceInfo(NamedTuple):
    index: int  # type: ignore[assignment]
    name: str
    kind: str
    driver: str
    version: tuple[int, int]
    # Those that a compute kernel can ask for.
    subgroup_sizes: tuple[int, ...]
    limits: Limits
    # Vulkan's names of the features, extensions and kinds of subgroup op that it has.
    features: frozenset[str]
    matrix_products: frozenset[MatrixProduct]

    def __str__(self) -> str:
        limits, lanes = self.limits, listed(map(str, self.subgroup_sizes))
        return (
            f"{self.index}: {self.name} ({self.kind}, {self.driver}, Vulkan 1.{self.version[1]}): "
            f"subgroups of {lanes}; a workgroup has up to {limits.invocations} invocations and "
            f"{limits.workgroup_memory} bytes"
        )


class Binding(NamedTuple):
    slot: Slot
    is_uniform: bool


class Kernel(NamedTuple):
    """A binary, how to launch it, and what it asks of a device."""

    binary: bytes
    entry: str
    groups: tuple[int, int, int]
    workgroup_size: tuple[int, int, int]
    # Whether it can tell how invocations are grouped.
    sees_subgroups: bool
    # None if any will do.
    subgroup_size: int | None
    bindings: tuple[Binding, ...]
    push: bytes
    spec: tuple[tuple[int, bytes], ...]
    version: tuple[int, int]
    capabilities: tuple[str, ...]
    # Pairs of something else that it has, in words, and the feature that this needs.
    needs: tuple[tuple[str, str], ...]
    workgroup_memory: int
    matrix_products: frozenset[MatrixProduct]
