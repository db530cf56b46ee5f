"""Holds a buffer to what `--expect` says."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spirv_mlir.execute.arrays import as_numbers
from spirv_mlir.ir.ops import Op
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic, Note

_SHOWN = 4
# Relative and absolute, by a float's bytes. They allow for a sum that is taken in another order.
_TOLERANCES = {2: (1e-2, 1e-3), 4: (1e-4, 1e-6), 8: (1e-9, 1e-12)}
# Given the first byte of an element: who last wrote it, and with which op.
LastWriter = Callable[[int], "tuple[str, Op] | None"]


def unmet(
    name: str,
    place: Op,
    got: Array,
    wanted: Array,
    is_bf16: bool,
    tolerances: tuple[float | None, float | None],
    last_writer: LastWriter | None,
) -> Diagnostic | None:
    """`got` has as many bytes as `wanted`, and is read with its shape and type."""
    size = wanted.dtype.itemsize
    got, wanted = (
        as_numbers(each, is_bf16)
        for each in (got.reshape(-1).view(wanted.dtype).reshape(wanted.shape), wanted)
    )
    defaults = _TOLERANCES.get(size, (0, 0)) if wanted.dtype.kind in "fc" else (0, 0)
    rtol, atol = (default if given is None else given for given, default in zip(tolerances, defaults))
    with np.errstate(all="ignore"):
        differs = got != wanted
        if wanted.dtype.kind in "fc" or rtol or atol:
            wide = np.result_type(wanted, np.float32)
            differs &= ~np.isclose(got.astype(wide), wanted.astype(wide), rtol, atol, equal_nan=True)
    wrong = np.flatnonzero(differs)
    if not len(wrong):
        return None
    texts, writers = [], []
    for index in wrong[:_SHOWN].tolist():
        element = f"[{','.join(map(str, np.unravel_index(index, wanted.shape or (1,))))}]"
        text = f"{element} is {got.flat[index]!s}, not {wanted.flat[index]!s}"
        if writer := last_writer and last_writer(index * size):
            text += f", last written by invocation {writer[0]} on line {writer[1].line + 1}"
            writers.append(writer[1])
        texts.append(text + (", never written" if last_writer and not writer else ""))
    first, *others = dict.fromkeys([*writers, place])
    message = (
        f"{len(wrong):,} of the {wanted.size:,} numbers in {name} are not as expected: {'; '.join(texts)}"
    )
    notes = [Note(op.at(op.form.name_span), "also wrote one of them") for op in others if op is not place]
    return Diagnostic(first.at(first.form.name_span), message, notes, code="unmet-expectation")
