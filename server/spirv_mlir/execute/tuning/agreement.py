"""Whether a kernel's results agree with another's, or with what the simulator made of a part of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.tuning.inputs import Inputs
from spirv_mlir.simulator.values import Array

# By a float's bytes. Sums of our inputs are exact, so this is room only for functions and for their sums.
_TOLERANCE = {2: 1e-2, 4: 1e-4, 8: 1e-9}
_BF16_TOLERANCE = 5e-2

# For each result, the flat indices of the elements that a simulation changed, and their numbers.
Sample = Sequence[tuple[Array, Array]]


def results_in(inputs: Inputs, buffers: Mapping[Slot, Array]) -> list[Array]:
    return [tensor.numbers(buffers) for tensor in inputs.results]


def sample_of(inputs: Inputs, before: Mapping[Slot, Array], after: Mapping[Slot, Array]) -> Sample:
    sample = []
    for old, new in zip(results_in(inputs, before), results_in(inputs, {**before, **after})):
        changed = np.flatnonzero(old != new)
        sample.append((changed, new.reshape(-1)[changed]))
    return sample


def sample_difference(inputs: Inputs, results: Sequence[Array], sample: Sample) -> str:
    """Says how the results differ from the simulator's; nothing if they agree."""
    for tensor, ours, (places, theirs) in zip(inputs.results, results, sample):
        if len(wrong := _differing(ours.reshape(-1)[places], theirs, tensor.is_bf16)):
            example = _example(ours, places[wrong[0]], theirs[wrong[0]])
            return f"{len(wrong)} of {len(places)} results differ from the simulator's; {example}"
    return ""


def difference(inputs: Inputs, results: Sequence[Array], expected: Sequence[Array]) -> str:
    """Says how the results differ from the expected ones; nothing if they agree."""
    for tensor, ours, theirs in zip(inputs.results, results, expected):
        if len(wrong := _differing(ours, theirs, tensor.is_bf16)):
            example = _example(ours, wrong[0], theirs.flat[wrong[0]])
            return f"{len(wrong)} of {ours.size} results differ; {example}"
    return ""


def _differing(ours: Array, theirs: Array, is_bf16: bool) -> Array:
    """Flat indices. The room near zero follows the size of the numbers: a softmax's are all small."""
    places = np.flatnonzero(ours.view(f"u{ours.itemsize}") != theirs.view(f"u{ours.itemsize}"))
    if ours.dtype.kind != "f" or not len(places):
        return places
    room = _BF16_TOLERANCE if is_bf16 else _TOLERANCE[ours.itemsize]
    got, wanted = (each.reshape(-1)[places].astype(np.float64) for each in (ours, theirs))
    # A few thousand tell the size as well as all do.
    some = np.abs(theirs.reshape(-1)[:: theirs.size // 4099 + 1].astype(np.float64))
    size = min(some[np.isfinite(some)].max(initial=0), 1)
    return places[~np.isclose(got, wanted, room, room * size, equal_nan=True)]


def _example(ours: Array, place: int, wanted: float) -> str:
    index = list(map(int, np.unravel_index(place, ours.shape)))
    return f"{index} is {ours.flat[place]:g}, not {wanted:g}"
