"""Watches the numbers that ops give: where a NaN arises, and what the subgroup ops come to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np

from spirv_mlir.kernel.findings import Witness
from spirv_mlir.kernel.program import Instruction, Kind
from spirv_mlir.kernel.rules import BUFFER_STORAGE
from spirv_mlir.simulator.batch import Batch, Observer
from spirv_mlir.simulator.values import Array, Held, at, first_spot

_OWN_STORAGE = ("Function", "Private", "Workgroup")


def _nans(value: Held | None) -> Array:
    """For each invocation, whether any part of the value is a NaN."""
    data = value and value.data
    if isinstance(data, tuple):
        return np.logical_or.reduce(np.broadcast_arrays(np.zeros((1, 1), bool), *map(_nans, data)))  # type: ignore[no-any-return]
    if not isinstance(data, np.ndarray) or data.dtype.kind != "f":
        return np.zeros((1, 1), bool)
    return np.isnan(data).reshape(-1, *data.shape[-2:]).any(axis=0)  # type: ignore[return-value]


class NaNs(Observer):
    """`store` is the first that puts a NaN into a buffer, unless the host's data had one before that.

    `makers` are the instructions that made one of other numbers until then, with those numbers.
    """

    def __init__(self) -> None:
        self.makers: dict[Instruction, tuple[Witness, list[float]]] = {}
        self.store: Instruction | None = None
        self.is_settled = False

    def execute(
        self, batch: Batch, instruction: Instruction, operands: Sequence[Held], result: Held | None
    ) -> None:
        if self.is_settled:
            return
        types = instruction.form.operand_types
        if any(getattr(types[n], "storage", "") in BUFFER_STORAGE for n in instruction.pointers(writes=True)):
            if any((_nans(each) & batch.active).any() for each in operands):
                self.store, self.is_settled = instruction, True
        elif instruction not in self.makers and (where := _nans(result) & batch.active).any():
            if reads := instruction.pointers(writes=False):
                self.is_settled = getattr(types[reads[0]], "storage", "") not in _OWN_STORAGE
            elif instruction.kind is Kind.ARGUMENT:
                self.is_settled = True
            else:
                self._note_maker(batch, instruction, operands, where)

    def _note_maker(
        self, batch: Batch, instruction: Instruction, operands: Sequence[Held], where: Array
    ) -> None:
        for each in operands:
            given = _nans(each)
            where = where & ~(given.any() if instruction.kind is Kind.CROSS_LANES else given)
        if where.any():
            spot = first_spot(where)
            arrays = [each.data for each in operands if getattr(each.data, "ndim", 0) == 2]
            numbers = [float(at(each, spot)) for each in arrays if each.dtype.kind == "f"]
            self.makers[instruction] = batch.witness(spot), numbers


class Digests(Observer):
    """A checksum of all that each of some ops has given, in the order of their first runs."""

    def __init__(self, instructions: Iterable[Instruction]) -> None:
        self._wanted = set(instructions)
        self.sums: dict[Instruction, int] = {}

    def execute(
        self, batch: Batch, instruction: Instruction, operands: Sequence[Held], result: Held | None
    ) -> None:
        if instruction in self._wanted and result and isinstance(data := result.data, np.ndarray):
            data, active, _ = np.broadcast_arrays(data, batch.active, batch.group_ids + batch.local_ids)
            self.sums[instruction] = crc32(data[active].tobytes(), self.sums.get(instruction, 0))
