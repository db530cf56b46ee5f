"""Runs a binary on whatever Vulkan driver is installed."""

import functools

from spirv_mlir.analysis.entry_points import entry_points, workgroup_size
from spirv_mlir.binary.decoder import decode
from spirv_mlir.checks import analyse
from spirv_mlir.execute.vulkan import Device, DeviceError
from spirv_mlir.execute.vulkan.fitting import kernel_of
from spirv_mlir.simulator.dispatch import Dispatch
from spirv_mlir.text.settings import Settings
from tests.support import unavailable


@functools.cache
def device():
    """One driver for all tests, as starting it takes longer than most kernels."""
    try:
        return Device()
    except DeviceError as error:
        unavailable(str(error))


def dispatch_of(data, groups, buffers, push=b"", spec=None, subgroup_size=None):
    (module,) = analyse(decode(data), Settings()).modules
    function = entry_points(module)[0].function
    size, lanes = workgroup_size(function), subgroup_size or 32
    return Dispatch(module, function, groups, size, lanes, bool(subgroup_size), buffers, push, spec or {})


def dispatch(data, groups, *arrays):
    """Runs the entry point with the arrays bound in order in set 0. Returns the last one as it ends up."""
    buffers, last = {(0, index): array for index, array in enumerate(arrays)}, (0, len(arrays) - 1)
    device().load(buffers)
    return device().run(kernel_of(dispatch_of(data, (groups, 1, 1), buffers), data), [last]).buffers[last]
