"""Runs one launch on a Vulkan driver."""

from __future__ import annotations

import numpy as np

from spirv_mlir.analysis.bindings import Slot, slot_name, slots_of
from spirv_mlir.binary.output import Refused, encode_checked
from spirv_mlir.execute.expectations import unmet_expectations
from spirv_mlir.execute.outcome import Outcome, results_of
from spirv_mlir.execute.preparing import first_contents, with_made_up_buffers
from spirv_mlir.execute.simulating import simulate
from spirv_mlir.execute.vulkan import DeviceError, DeviceRefusal, run_on_device
from spirv_mlir.kernel.launch.resolver import Plan
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic


def _with_uniforms(plan: Plan, contents: dict[Slot, Array]) -> dict[Slot, Array]:
    """The simulator writes these numbers itself, and a device has to be given them."""
    for parameter, bits in plan.launch.parameters.items():
        if parameter.slot in contents and parameter.slot:
            contents[parameter.slot] = array = contents[parameter.slot].copy()
            place = array.reshape(-1).view(np.uint8)[parameter.offset :][: parameter.size]
            place[:] = np.frombuffer(bits.to_bytes(parameter.size, "little"), np.uint8)[: len(place)]
    return contents


def run_on_driver(document: Document, plan: Plan, outcome: Outcome, choice: str | None) -> list[Diagnostic]:
    """Fills in the outcome. `choice` is a device's index, or a part of its name."""
    launch, contents = plan.launch, first_contents(plan)
    if plan.aliases:
        raise Refusal(
            f"only the simulator can bind one buffer at two slots, as at {slot_name(min(plan.aliases))}"
        )
    if slots_of(launch.function).keys() - contents.keys():
        # Only a simulation can tell how long the buffers that nobody gave must be.
        if found := simulate(plan._replace(buffers=contents, expect={}), outcome):
            outcome.notes.append(
                "the simulation that sizes the made-up buffers found this, so no device ran it"
            )
            return found
        contents = with_made_up_buffers(plan, {slot: each.array for slot, each in outcome.buffers.items()})
    contents = _with_uniforms(plan, contents)
    try:
        binary = encode_checked(document, launch.module).data
        done = run_on_device(
            launch, contents, binary, choice, needs_subgroup_size=not plan.open.subgroup_size
        )
    except DeviceRefusal as refusal:
        outcome.buffers, outcome.seconds, outcome.device = {}, None, "vulkan"
        return [
            Diagnostic(
                launch.function.at(launch.function.form.symbol_span), str(refusal), code="device-limit"
            )
        ]
    except (DeviceError, Refused) as error:
        raise Refusal(str(error)) from None
    changed = [slot for slot, array in done.buffers.items() if array.tobytes() != contents[slot].tobytes()]
    outcome.buffers = results_of(plan, contents, done.buffers, changed)
    outcome.device, outcome.seconds, outcome.op_count = done.device, done.seconds, 0
    return unmet_expectations(plan, outcome)
