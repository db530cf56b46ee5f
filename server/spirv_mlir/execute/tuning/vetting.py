"""Decides whether a compiled candidate may be dispatched at all. It runs in worker processes."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from spirv_mlir.analysis.entry_points import entry_points, workgroup_size
from spirv_mlir.analysis.iree.config import KernelConfig
from spirv_mlir.binary.decoder import DecodeError, decode
from spirv_mlir.checks import analyse
from spirv_mlir.execute.running import errors_of
from spirv_mlir.execute.tuning.compiler import Build
from spirv_mlir.execute.tuning.inputs import Inputs, made_up_buffers
from spirv_mlir.execute.vulkan import DeviceInfo, DeviceRefusal
from spirv_mlir.execute.vulkan.fitting import kernel_of, refuse_unless_fits
from spirv_mlir.execute.vulkan.messages import Kernel
from spirv_mlir.simulator.dispatch import Dispatch, Refusal
from spirv_mlir.simulator.machine import DEFAULT_MAX_STEPS, Simulation
from spirv_mlir.text.diagnostics import Severity

# A kernel that takes more steps than this for each term of its sums is no winner, whether it ends or not.
_STEPS_PER_TERM = 1000


class Job(NamedTuple):
    build: Build
    inputs: Inputs
    device: DeviceInfo
    # The one that IREE compiled for.
    subgroup_size: int | None
    # The multiply-adds that go into one element of the result.
    depth: int


def job_for(build: Build, config: KernelConfig, inputs: Inputs, device: DeviceInfo) -> Job:
    workload = config.workload
    depth = prod(workload.size(loop) or 1 for loop in workload.extents if loop not in workload.parallel)
    return Job(build, inputs, device, config.subgroup_size, depth)


def vet(job: Job) -> Kernel | str:
    """The kernel, if it fits the device and its first workgroup meets no hazard. Else why not."""
    build, inputs, device, lanes, depth = job
    if build.failure:
        return build.failure
    try:
        document = analyse(decode(build.binary), least=Severity.ERROR)
        (module,) = document.modules
        if errors := errors_of(document, module):
            return f"its binary is invalid: {errors[0].message}"
        named = (each.function for each in entry_points(module) if each.function.form.symbol == inputs.entry)
        function = next(named, None)
        size = workgroup_size(function) if function else None
        if not function or not size:
            return f"its binary has no entry point `{inputs.entry}` with a workgroup size"
        buffers = made_up_buffers(inputs)
        dispatch = Dispatch(
            module,
            function,
            build.groups,
            (size[0], size[1], size[2]),
            subgroup_size=lanes or device.subgroup_sizes[0],
            needs_subgroup_size=True,
            buffers=buffers,
            push=inputs.push,
            spec={},
        )
        kernel = kernel_of(dispatch, build.binary)
        refuse_unless_fits(kernel, {slot: array.nbytes for slot, array in buffers.items()}, device)
        simulation = Simulation(dispatch)
        simulation.run(max(DEFAULT_MAX_STEPS, depth * _STEPS_PER_TERM), groups=1)
    except DeviceRefusal as refusal:
        return str(refusal)
    except (DecodeError, Refusal) as error:
        return f"it cannot be simulated: {error}"
    for hazard in simulation.launch.findings.hazards.values():
        return f"{hazard.code} in its first workgroup: {hazard.message.partition('; ')[0]}"
    return kernel
