"""Chooses a device, and runs and times kernels on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.vulkan.child import Child
from spirv_mlir.execute.vulkan.fitting import kernel_of, refuse_unless_fits
from spirv_mlir.execute.vulkan.messages import DeviceError, DeviceInfo, Kernel
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.wording import shortened

# For one request to the driver: starting it, or compiling and running a kernel.
TIME_LIMIT_SECONDS = 60.0
_BEST_FIRST = ("discrete GPU", "integrated GPU", "virtual GPU", "CPU", "other")


class DeviceRun(NamedTuple):
    buffers: dict[Slot, Array]
    device: str
    seconds: float


class Device:
    """Keeps its buffers from kernel to kernel. After a crash or a hang, the next kernel gets a new driver."""

    def __init__(self, wanted: str | None = None) -> None:
        self._child: Child | None = Child()
        self._buffers: Mapping[Slot, Array] = {}
        self._is_loaded = False
        try:
            self.info = _chosen(self._child.call("devices", seconds=TIME_LIMIT_SECONDS), wanted)
        except BaseException:
            self.close()
            raise

    def load(self, buffers: Mapping[Slot, Array]) -> None:
        """Sets what the buffers hold at the start of each `run`."""
        if buffers is not self._buffers:
            self._buffers, self._is_loaded = buffers, False

    def check(self, kernel: Kernel) -> None:
        """Raises `DeviceRefusal` if the kernel does not fit this device. `run` and `time` do so too."""
        refuse_unless_fits(kernel, {slot: array.nbytes for slot, array in self._buffers.items()}, self.info)

    def run(self, kernel: Kernel, wanted: Sequence[Slot]) -> DeviceRun:
        """Dispatches the kernel once, and reads the `wanted` buffers back."""
        contents, seconds = self._dispatch("run", kernel, wanted)
        given = self._buffers
        buffers = {
            slot: np.frombuffer(data, given[slot].dtype, given[slot].size).reshape(given[slot].shape)
            for slot, data in zip(wanted, contents)
        }
        return DeviceRun(buffers, self.info.name, seconds)

    def time(self, kernel: Kernel, repeats: int, warming: float) -> list[float]:
        """The seconds of each of a row of dispatches, on whatever the buffers have come to hold.

        The row is run again and again for `warming` seconds, and the last one counts.
        """
        seconds: list[float] = self._dispatch("time", kernel, repeats, warming)
        return seconds

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child, self._is_loaded = None, False

    def _dispatch(self, method: str, kernel: Kernel, *arguments: object) -> Any:
        self.check(kernel)
        child = self._child = self._child or Child()
        try:
            if not self._is_loaded:
                contents = {slot: array.tobytes() for slot, array in self._buffers.items()}
                child.call("load", self.info.index, contents, seconds=TIME_LIMIT_SECONDS)
                self._is_loaded = True
            return child.call(method, kernel, *arguments, seconds=TIME_LIMIT_SECONDS)
        except BaseException:
            self.close()
            raise


def _chosen(devices: Sequence[DeviceInfo], wanted: str | None) -> DeviceInfo:
    if wanted is None:
        return min(devices, key=lambda device: _BEST_FIRST.index(device.kind))
    # A number that is no index may be part of a name, as in `4090`. A digit alone is meant as an index.
    found = [device for device in devices if str(device.index) == wanted]
    if not found and len(wanted) > 1:
        found = [device for device in devices if wanted.lower() in device.name.lower()]
    if not found:
        choices = "".join(f"\n  {device}" for device in devices)
        raise DeviceError(
            f"there is no Vulkan device `{shortened(wanted)}`; give an index or part of a name:{choices}"
        )
    return found[0]


def list_devices() -> list[DeviceInfo]:
    with closing(Child()) as child:
        devices: list[DeviceInfo] = child.call("devices", seconds=TIME_LIMIT_SECONDS)
        return devices


def run_on_device(
    launch: Launch,
    buffers: Mapping[Slot, Array],
    binary: bytes,
    device: str | None,
    needs_subgroup_size: bool,
) -> DeviceRun:
    """`device` is an index or part of a name. Without it, a discrete GPU comes before any other kind."""
    kernel = kernel_of(launch, binary, needs_subgroup_size)
    with closing(Device(device)) as chosen:
        chosen.load(buffers)
        return chosen.run(kernel, list(buffers))
