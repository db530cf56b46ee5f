"""Holds each dispatch to a reference, and words the first that differs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.model.findings import ModelFindings, index_text
from spirv_mlir.execute.model.footprints import Footprint
from spirv_mlir.execute.model.outcome import ModelOutcome, Ready
from spirv_mlir.kernel.wording import invocation_name, name_span
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.simulator.observers.writers import LastWriters
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic, Note

DIFFERS = "dispatch-differs"


class Compared(NamedTuple):
    """An output that starts `offset` bytes into a binding. `wrong` has the flat indices that differ.

    `got` and `wanted` are numbers, and `stored` has those of `wanted` in the type that the memory holds.
    """

    slot: Slot
    offset: int
    name: str
    got: Array
    wanted: Array
    stored: Array
    wrong: Array


class Reference(Protocol):
    name: str

    def before(self, ready: Ready) -> None: ...

    def compare(self, ready: Ready, footprints: Sequence[Footprint], has_hazard: bool) -> list[Compared]:
        """Gives nothing if the dispatch cannot be compared."""

    def notes(self) -> list[str]:
        """Says in the end why dispatches were not compared."""


def written_bytes(ready: Ready, footprints: Sequence[Footprint]) -> dict[Slot, tuple[int, Array]]:
    """For each binding: the first byte that the kernel wrote, and a mask of its writes from there on."""
    found = {}
    for slot, binding in ready.bindings.items():
        if own := [each for each in footprints if each.slot == slot and each.kind.writes]:
            low, high = min(int(each.starts[0]) for each in own), max(int(each.ends[-1]) for each in own)
            steps = np.zeros(high - low + 1, np.int8)
            for each in own:
                steps[each.starts - low] += 1
                steps[each.ends - low] -= 1
            found[slot] = low - binding.start, steps[:-1].cumsum(dtype=np.int8) > 0
    return found


class Comparison:
    """A watcher. Only the first dispatch that differs is an error, since the later ones follow from it."""

    def __init__(self, reference: Reference, outcome: ModelOutcome, findings: ModelFindings) -> None:
        self._reference, self._outcome, self._findings = reference, outcome, findings
        self._writers: LastWriters | None = None
        self.has_differed = False

    def before(self, ready: Ready) -> Sequence[Observer]:
        self._reference.before(ready)
        self._writers = None if self.has_differed else LastWriters()
        return [self._writers] if self._writers else []

    def after(self, ready: Ready, footprints: Sequence[Footprint]) -> None:
        ran = self._outcome.dispatches[ready.number]
        outputs = self._reference.compare(ready, footprints, ran.has_hazard)
        differing = [each for each in outputs if len(each.wrong)]
        ran.differs = bool(differing) if outputs else None
        if differing and self._writers:
            self.has_differed = True
            self._findings.add(self._worded(ready, differing[0], self._writers), ready.number)
            self._outcome.mended = {each.slot: _mended(ready, each) for each in differing}

    def _worded(self, ready: Ready, output: Compared, writers: LastWriters) -> Diagnostic:
        binding, first, op = ready.bindings[output.slot], int(output.wrong[0]), ready.dispatch.command.op
        writer = writers.writer_of(
            binding.allocation, binding.start + output.offset + first * output.stored.itemsize
        )
        who = (
            f"{invocation_name(writer.invocation, ready.launch)} wrote it here"
            if writer
            else "nothing wrote it"
        )
        message = (
            f"dispatch {ready.number} is the first that differs from {self._reference.name}, in "
            f"{len(output.wrong):,} of the {output.wanted.size:,} numbers of {output.name}: "
            f"{index_text(first, output.wanted.shape)} is {output.got.flat[first]!s}, not "
            f"{output.wanted.flat[first]!s}, and {who}"
        )
        notes = [Note(name_span(op), f"dispatch {ready.number} is launched here")] if writer else []
        return Diagnostic(name_span(writer.op if writer else op), message, notes, code=DIFFERS)


def _mended(ready: Ready, output: Compared) -> Array:
    """The binding's bytes, with the reference's numbers in place of the wrong ones."""
    data = ready.bindings[output.slot].contents.copy()
    numbers = data[output.offset :][: output.stored.nbytes].view(output.stored.dtype)
    numbers[output.wrong] = output.stored.reshape(-1)[output.wrong]
    return data
