"""How far two machines' results may lie apart by rounding alone."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from spirv_mlir.execute.expectations import differences
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.simulator.values import Array

# The relative tolerance of a tensor, and the precision of one number. The former allows for long sums, for
# approximated functions, and for what earlier dispatches have added.
_BOUNDS = {"bf16": (1e-1, 8e-3), "f16": (3e-2, 1e-3), "f32": (1e-3, 1e-6), "f64": (1e-5, 1e-12)}
# Where floats are rounded to integers, this share of them may lie on a boundary.
_SHARE_ON_A_BOUNDARY = 1e-3


def _typical(numbers: Array) -> float:
    magnitudes = abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    return float(np.median(magnitudes)) if len(magnitudes) else 0


class Tolerance:
    """It is that of the coarsest float type met so far, whose rounding all later results carry."""

    def __init__(self, request: Request) -> None:
        self._rtol, self._atol = request.rtol, request.atol
        self._bounds = _BOUNDS["f64"]
        # The typical magnitude of the present dispatch's inputs, which says how much may have cancelled.
        self._terms = 0.0

    def forget(self) -> None:
        """The next dispatch starts from the same bytes on both sides."""
        self._bounds = _BOUNDS["f64"]

    def meet(self, elements: Iterable[str], inputs: Iterable[Array]) -> None:
        """Is told the types in each dispatch, and its inputs."""
        self._terms = max((_typical(each) for each in inputs if each.dtype.kind in "fc"), default=0)
        names = (each.removeprefix("complex<").removesuffix(">") for each in elements)
        self._bounds = max([self._bounds, *(_BOUNDS[name] for name in names if name in _BOUNDS)])

    def wrong(self, got: Array, wanted: Array) -> Array:
        """The flat indices that differ."""
        if not len(unequal := differences(got, wanted, 0, 0)):
            return unequal
        if wanted.dtype.kind not in "fc":
            distances = abs(got.flat[unequal].astype(float) - wanted.flat[unequal].astype(float))
            is_rounding = (
                self._terms and len(unequal) <= _SHARE_ON_A_BOUNDARY * wanted.size and distances.max() <= 1
            )
            return unequal[:0] if is_rounding else unequal
        relative, precision = self._bounds
        rtol = relative if self._rtol is None else self._rtol
        atol = self._atol
        if atol is None:
            atol = rtol * _typical(wanted) + precision * self._terms
        return differences(got, wanted, rtol, atol)
