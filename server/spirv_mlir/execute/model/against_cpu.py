"""Finds each dispatch's outputs in its bindings, and holds them to those of the source model on the CPU.

A binding is often a whole slab of transient memory, and only the kernel knows where in it a tensor lies. So
a tensor is tried at each place where it would cover all that the kernel wrote there.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.model.comparing import Compared, written_bytes
from spirv_mlir.execute.model.cpu_trace import CpuTrace, Traced
from spirv_mlir.execute.model.footprints import Footprint
from spirv_mlir.execute.model.memory import WORD
from spirv_mlir.execute.model.outcome import Ready, Tensor
from spirv_mlir.execute.model.tolerance import Tolerance
from spirv_mlir.kernel.host.values import type_text
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.wording import counted

# IREE packs tensors at multiples of this, unless one is written in place as a part of another.
_ALIGNMENT = 64
# With more places than this to choose from, a tensor that fits at none is not compared.
_MAX_PLACES = 256
# The two schedules may order the dispatches of one kernel differently, by up to this many places.
_MAX_REORDERING = 8
# That one dispatch writes through one binding.
_MAX_TENSORS = 8


class AgainstCpu:
    name = "the CPU"

    def __init__(self, trace: CpuTrace, tolerance: Tolerance) -> None:
        self._trace, self._tolerance = trace, tolerance
        self._unknown = 0

    def before(self, ready: Ready) -> None:
        pass

    def notes(self) -> list[str]:
        note = (
            f"the CPU has no counterpart of {counted(self._unknown, 'dispatch', 'dispatches')}; "
            "give `--iree-flag` each flag that shaped the dump, such as its level of optimization"
        )
        return [note] if self._unknown else []

    def compare(self, ready: Ready, footprints: Sequence[Footprint], has_hazard: bool) -> list[Compared]:
        waiting = self._trace.dispatches.get(ready.launch.function.form.symbol or "")
        if not waiting:
            self._unknown += 1
            return []
        written, tried = written_bytes(ready, footprints), []
        for index, traced in enumerate(islice(waiting, _MAX_REORDERING)):
            outputs = self._outputs(ready, written, traced)
            tried.append((not outputs, sum(len(each.wrong) for each in outputs), index, outputs))
            if outputs and not tried[-1][1]:
                break
        *_, index, outputs = min(tried)
        del waiting[index]
        return outputs

    def _outputs(
        self, ready: Ready, written: dict[Slot, tuple[int, Array]], traced: Traced
    ) -> list[Compared]:
        """Pairs the written bindings with the traced outputs, the best fits first."""
        inputs, outputs = ([*filter(None, map(self._trace.tensor, places))] for places in traced)
        self._tolerance.meet(
            [each.element for each in (*inputs, *outputs)], [each.numbers for each in inputs]
        )
        largest = max((each.array.nbytes for each in outputs), default=0)
        parts = [(slot, part) for slot in written for part in _parts(*written[slot], largest)]
        fits = [
            (len(fit.wrong), abs(order - index), order, index, fit)
            for order, (slot, part) in enumerate(parts)
            for index, tensor in enumerate(outputs)
            if (fit := self._best_place(ready, slot, part, tensor))
        ]
        pairs, taken = dict[int, Compared](), set[int]()
        for *_, order, index, fit in sorted(fits, key=lambda each: each[:4]):
            if index not in pairs and order not in taken:
                taken.add(order)
                pairs[index] = fit._replace(name=f"its output {index} (`{fit.name}`)")
        return [pairs[index] for index in sorted(pairs)]

    def _best_place(
        self, ready: Ready, slot: Slot, written: tuple[int, Array], tensor: Tensor
    ) -> Compared | None:
        (low, mask), contents, best = written, ready.bindings[slot].contents, None
        size, width = tensor.array.nbytes, tensor.array.itemsize
        places = list(islice(_places(low, low + len(mask), size, len(contents), width), _MAX_PLACES + 1))
        for offset in places:
            # Only what the kernel wrote counts. The rest of a tensor may be unset, here and on the CPU.
            stored, first = tensor.array.copy(), -(-max(low - offset, 0) // width)
            own = first + np.flatnonzero(mask[offset + first * width - low :: width][: stored.size - first])
            stored.reshape(-1)[own] = contents[offset : offset + size].view(stored.dtype)[own]
            got, wanted = tensor._replace(array=stored).numbers, tensor.numbers
            wrong = self._tolerance.wrong(got, wanted)
            if best is None or len(wrong) < len(best.wrong):
                name = type_text(wanted.shape, tensor.element)
                best = Compared(slot, offset, name, got, wanted, tensor.array, wrong)
            if not len(wrong):
                return best
        return best if len(places) <= _MAX_PLACES else None


def _parts(low: int, mask: Array, largest: int) -> list[tuple[int, Array]]:
    """Writes that span more than the `largest` output are those of several tensors, with gaps between."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    if len(mask) < largest + 2 * WORD or len(edges) > 2 * _MAX_TENSORS:
        return [(low, mask)]
    return [(low + start, mask[start:end]) for start, end in zip(edges[::2], edges[1::2])]


def _places(low: int, high: int, size: int, room: int, width: int) -> Iterator[int]:
    """Where in `room` bytes a tensor may start, if it is to cover those from `low` to `high`.

    A kernel may write narrow numbers as whole words, and so reach a little past both ends.
    """
    slack = WORD - 1 if width < WORD else 0
    first, last = max(high - slack - size, 0), min(low + slack, room - size)
    if size and high - low >= size:
        yield from range(first, last + 1)
    elif size:
        yield from range(-(-first // _ALIGNMENT) * _ALIGNMENT, last + 1, _ALIGNMENT)
