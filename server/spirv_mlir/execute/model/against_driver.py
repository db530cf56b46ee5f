"""Runs each dispatch on a Vulkan driver too, from the bytes that the simulator starts with."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from spirv_mlir.analysis.bindings import Slot, slots_of
from spirv_mlir.binary.output import Refused, encode_checked
from spirv_mlir.execute.model.comparing import Compared, written_bytes
from spirv_mlir.execute.model.footprints import Footprint
from spirv_mlir.execute.model.memory import dtype_named
from spirv_mlir.execute.model.outcome import Ready, Tensor
from spirv_mlir.execute.model.tolerance import Tolerance
from spirv_mlir.execute.preparing import variable_at
from spirv_mlir.execute.vulkan import Device, DeviceError, DeviceRefusal
from spirv_mlir.execute.vulkan.fitting import kernel_of
from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.memory.made_up import sole_scalar
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.wording import counted

# Whole numbers of any type start at multiples of this.
_WIDEST = 8


@function_query
def _half_types(kernel: Op) -> list[str]:
    """The floats of 16 bits that a kernel computes in, or that IREE has put in its name."""
    used = {str(t.scalar_of(type_)) for op in kernel.walk() for type_ in op.form.result_types}
    return sorted({"f16", "bf16"} & {*used, *re.findall(r"b?f16", kernel.form.symbol or "")})


def _declared(kernel: Op, slot: Slot) -> str:
    name = str(sole_scalar(variable_at(kernel, slot)))
    return name if dtype_named(name) else "i32"


def _numbers(data: Array, element: str) -> Tensor:
    dtype = dtype_named(element)
    assert dtype is not None
    return Tensor(data[: len(data) - len(data) % dtype.itemsize].view(dtype), element)


class AgainstDriver:
    """Each binding gets a buffer of its own, which changes nothing for a kernel that has no race."""

    def __init__(self, document: Document, choice: str | None, tolerance: Tolerance) -> None:
        try:
            self._device = Device(choice)
        except DeviceError as error:
            raise Refusal(str(error)) from None
        self._document, self._tolerance, self.name = document, tolerance, self._device.info.name
        self._binaries: dict[Op, bytes] = {}
        self._before: dict[Slot, Array] = {}
        # The dispatches that did not run there, by the reason.
        self._left_out: dict[str, list[int]] = {}

    def close(self) -> None:
        self._device.close()

    def notes(self) -> list[str]:
        return [
            f"{counted(len(own), 'dispatch', 'dispatches')} left out, the first being {own[0]}: {reason}"
            for reason, own in self._left_out.items()
        ]

    def before(self, ready: Ready) -> None:
        self._before = {
            slot: ready.bindings[slot].contents.copy() for slot in slots_of(ready.launch.function)
        }

    def _run(self, ready: Ready) -> dict[Slot, Array]:
        launch = ready.launch
        if launch.module not in self._binaries:
            self._binaries[launch.module] = encode_checked(self._document, launch.module).data
        self._device.load(self._before)
        kernel = kernel_of(launch, self._binaries[launch.module], needs_subgroup_size=True)
        wanted = [slot for slot in self._before if ready.dispatch.bindings[slot[1]].is_written]
        return self._device.run(kernel, wanted).buffers

    def compare(self, ready: Ready, footprints: Sequence[Footprint], has_hazard: bool) -> list[Compared]:
        if 0 in ready.launch.groups:
            return []
        try:
            if has_hazard:
                raise DeviceRefusal("a driver is given no dispatch that has a hazard")
            after = self._run(ready)
        except (DeviceRefusal, Refused) as refusal:
            self._left_out.setdefault(str(refusal), []).append(ready.number)
            return []
        except DeviceError as error:
            raise Refusal(f"dispatch {ready.number}: {error}") from None
        kernel = ready.launch.function
        self._tolerance.forget()
        self._tolerance.meet(
            [*_half_types(kernel), *(_declared(kernel, slot) for slot in self._before)],
            self._inputs(ready, footprints),
        )
        written = written_bytes(ready, footprints)
        return [self._output(ready, slot, theirs, written.get(slot)) for slot, theirs in after.items()]

    def _inputs(self, ready: Ready, footprints: Sequence[Footprint]) -> Iterator[Array]:
        """The first stretch that the kernel read of each binding, where its type is certain."""
        kernel = ready.launch.function
        for each in footprints:
            if each.slot and not each.kind.writes and not _half_types(kernel):
                start = ready.bindings[each.slot].start
                data = self._before[each.slot][each.starts[0] - start : each.ends[0] - start]
                yield _numbers(data, _declared(kernel, each.slot)).numbers

    def _output(self, ready: Ready, slot: Slot, theirs: Array, written: tuple[int, Array] | None) -> Compared:
        """Compares from the first byte that either side wrote to the last."""
        ours, kernel = self._before[slot].copy(), ready.launch.function
        touched = theirs != ours
        if written:
            own = slice(written[0], written[0] + len(written[1]))
            ours[own][written[1]] = ready.bindings[slot].contents[own][written[1]]
            touched[own] |= written[1]
        first = int(touched.argmax()) // _WIDEST * _WIDEST if touched.any() else len(ours)
        end = len(ours) - int(touched[::-1].argmax()) if touched.any() else len(ours)
        span, readings = slice(first, end + -end % _WIDEST), []
        # A compiler moves halves as wider numbers, so the declared type may not be what the bytes mean.
        for element in (*_half_types(kernel), _declared(kernel, slot)):
            got, wanted = (_numbers(each[span], element) for each in (ours, theirs))
            name = f"binding {slot[1]}" + (f" from byte {first:,} on" if first else "")
            wrong = self._tolerance.wrong(got.numbers, wanted.numbers)
            readings.append(Compared(slot, first, name, got.numbers, wanted.numbers, wanted.array, wrong))
        return min(readings, key=lambda each: len(each.wrong) * each.stored.itemsize)
