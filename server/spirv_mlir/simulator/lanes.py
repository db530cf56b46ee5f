"""The invocations of a batch of workgroups: which are active, and how they fall into subgroups."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.names import Variable
from spirv_mlir.simulator.values import EVERYONE, MARK, Array

# How many times an op's operands are kept for the message. After that the newest replace the oldest.
_KEPT_PER_OP = 4


class Origin(NamedTuple):
    """One time that an op gave undefined numbers. `reason` is formatted with an invocation's `numbers`.

    For a load of what nothing wrote, `unset` is the variable, and the one number is the offset in it.
    """

    op: Op
    reason: str
    where: Array
    numbers: tuple[Array, ...] = ()
    is_bad_index: bool = False
    # It is a fault as soon as it happens.
    is_immediate: bool = False
    unset: Variable | None = None
    # Those of the value's bits that have been set since.
    defined_bits: int = 0
    # As in a `Witness`.
    calls: tuple[Op, ...] = ()
    rounds: tuple[tuple[Op, int], ...] = ()


class Lanes:
    def __init__(self, groups: int, size: int, subgroup_size: int) -> None:
        # The workgroups in the batch, and the invocations in each.
        self.groups, self.size, self.subgroup_size = groups, size, subgroup_size
        self.subgroups = -(-size // subgroup_size)
        # The workgroup's extents, whose product is `size`.
        self.shape = (size, 1, 1)
        # Who runs the present op: booleans with the last two axes of a value. Somebody always does.
        self.active: Array = EVERYONE
        # A mark is an index into this list, plus one.
        self.origins: list[Origin] = []
        self._marks_of: dict[tuple[Op, str, int], list[int]] = {}

    def undefined(self, op: Op, where: Array, reason: str, *numbers: Array, **details: Any) -> Array | None:
        """Marks for a result that is undefined `where`; None if it is so in no active invocation.

        `reason` follows the invocation's name, as in "shifts by {0}, and the width is 32". Each of `numbers`
        broadcasts against `where`, and is printed as its dtype reads it. `details` are fields of `Origin`.
        """
        if not where.any() or not (where := where & self.active).any():
            return None
        return where * self.mark_for(Origin(op, reason, where, numbers, **details))

    def mark_for(self, origin: Origin) -> np.int32:
        marks = self._marks_of.setdefault((origin.op, origin.reason, origin.defined_bits), [])
        if len(marks) < _KEPT_PER_OP:
            self.origins.append(origin)
            marks.append(len(self.origins))
        else:
            # The first stays, as it is the likeliest to be asked for.
            marks.append(marks.pop(1))
            self.origins[marks[-1] - 1] = origin
        return MARK(marks[-1])

    def by_subgroup(self, data: Array, fill: object = 0) -> Array:
        """Splits the last axis in two: the subgroup, and the lane. A short last subgroup gets `fill`."""
        data = np.broadcast_to(data, (*data.shape[:-1], self.size))
        if missing := self.subgroups * self.subgroup_size - self.size:
            data = np.concatenate([data, np.full((*data.shape[:-1], missing), fill, data.dtype)], axis=-1)
        return data.reshape(*data.shape[:-1], self.subgroups, self.subgroup_size)

    def by_invocation(self, data: Array) -> Array:
        """Undoes `by_subgroup`. Either of the last two axes may have length 1."""
        data = np.broadcast_to(data, (*data.shape[:-2], self.subgroups, self.subgroup_size))
        return data.reshape(*data.shape[:-2], -1)[..., : self.size]

    def whole_matrices(self, data: Array, type_: t.CooperativeMatrixType) -> Array:
        """Gathers cooperative matrices from their lanes, with the axes workgroup, subgroup, row, column."""
        parts = np.moveaxis(self.by_subgroup(data), 0, 2)
        elements = parts.reshape(*parts.shape[:2], -1)[..., : type_.rows * type_.columns]
        return elements.reshape(*parts.shape[:2], type_.rows, type_.columns)

    def shared_out(self, matrices: Array) -> Array:
        """Undoes `whole_matrices`. Components past the last element repeat the first ones."""
        elements = matrices.reshape(*matrices.shape[:2], -1)
        if missing := -elements.shape[2] % self.subgroup_size:
            elements = elements.take(np.arange(elements.shape[2] + missing), axis=2, mode="wrap")
        parts = elements.reshape(*matrices.shape[:2], -1, self.subgroup_size)
        return self.by_invocation(np.moveaxis(parts, 2, 0))
