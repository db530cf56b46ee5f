"""Runs a binary on whatever Vulkan driver is installed."""

import functools

from spirv_mlir.analysis.entry_points import entry_points
from spirv_mlir.binary.decoder import decode
from spirv_mlir.checks import analyse
from spirv_mlir.execute.vulkan import Device, DeviceError
from spirv_mlir.execute.vulkan.fitting import kernel_of
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import resolve
from spirv_mlir.text.settings import Settings
from tests.support import unavailable


@functools.cache
def device():
    """One driver for all tests, as starting it takes longer than most kernels."""
    try:
        return Device()
    except DeviceError as error:
        unavailable(str(error))


def launch_of(data, groups, **asked):
    (module,) = analyse(decode(data), Settings()).modules
    return resolve(entry_points(module)[0].function, Request(groups=groups, **asked)).launch


def dispatch(data, groups, *arrays):
    """Runs the entry point with the arrays bound in order in set 0. Returns the last one as it ends up."""
    buffers, last = {(0, index): array for index, array in enumerate(arrays)}, (0, len(arrays) - 1)
    device().load(buffers)
    return device().run(kernel_of(launch_of(data, (groups, 1, 1)), data, False), [last]).buffers[last]
