"""Decides whether a compiled candidate may be dispatched at all. It runs in worker processes."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.entry_points import entry_points, workgroup_size
from spirv_mlir.binary.decoder import DecodeError, decode
from spirv_mlir.checks import analyse
from spirv_mlir.execute.outcome import worded_findings
from spirv_mlir.execute.preparing import bindings_for
from spirv_mlir.execute.profiling.counts import new_traffic, profile_from
from spirv_mlir.execute.running import errors_of
from spirv_mlir.execute.tuning.agreement import Sample, sample_of
from spirv_mlir.execute.tuning.compiler import Build
from spirv_mlir.execute.tuning.inputs import Inputs, made_up_buffers
from spirv_mlir.execute.tuning.merits import Counts, counts_of
from spirv_mlir.execute.vulkan import DeviceInfo, DeviceRefusal
from spirv_mlir.execute.vulkan.fitting import kernel_of, refuse_unless_fits
from spirv_mlir.execute.vulkan.messages import Kernel
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import resolve
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.observers.hazards import hazard_observers
from spirv_mlir.simulator.simulation import Simulation
from spirv_mlir.text.diagnostics import Severity


class Job(NamedTuple):
    build: Build
    inputs: Inputs
    device: DeviceInfo
    # The one that IREE compiled for.
    subgroup_size: int | None
    # The simulator's results are wanted.
    is_reference: bool = False
    wants_counts: bool = False


class Vetted(NamedTuple):
    kernel: Kernel
    sample: Sample = ()
    counts: Counts | None = None


def vet(job: Job) -> Vetted | str:
    """The kernel, if it fits the device and its first and last workgroups meet no hazard. Else why not."""
    build, inputs, device, lanes, is_reference, wants_counts = job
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
        pushed = [np.frombuffer(inputs.push, np.uint8)] if inputs.push else None
        request = Request(
            groups=build.groups, subgroup_size=lanes or device.subgroup_sizes[0], push_arrays=pushed
        )
        launch = resolve(function, request).launch
        kernel = kernel_of(launch, build.binary, needs_subgroup_size=True)
        refuse_unless_fits(kernel, {slot: array.nbytes for slot, array in buffers.items()}, device)
        bindings, groups = bindings_for(buffers), sorted({0, prod(build.groups) - 1})
        traffic = new_traffic(launch)
        observers = [*hazard_observers(), *([traffic] if wants_counts else [])]
        simulation = Simulation(launch, bindings, observers, sample=groups)
        simulation.run()
    except DeviceRefusal as refusal:
        return str(refusal)
    except (DecodeError, Refusal) as error:
        return f"it cannot be simulated: {error}"
    for hazard in worded_findings(simulation.findings, launch):
        return f"{hazard.code} in the simulator: {hazard.message}"
    after = {slot: binding.allocation.contents for slot, binding in bindings.items()}
    sample = sample_of(inputs, buffers, after) if is_reference else ()
    return Vetted(
        kernel, sample, counts_of(profile_from(traffic, launch, len(groups))) if wants_counts else None
    )
