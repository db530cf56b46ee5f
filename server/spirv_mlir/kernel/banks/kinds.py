"""Which ops access workgroup memory."""

from __future__ import annotations

from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.types import PointerType
from spirv_mlir.spec.effects import Effect, ops_that

MATRIX_ACCESSES = ops_that(Effect.MOVES_MATRIX)
PLAIN_ACCESSES = ops_that(Effect.LOADS | Effect.STORES) - MATRIX_ACCESSES


def is_workgroup_access(form: Form) -> bool:
    if form.name not in PLAIN_ACCESSES and form.name not in MATRIX_ACCESSES:
        return False
    pointer = form.operand_types[0] if form.operand_types and not form.broken else None
    return isinstance(pointer, PointerType) and pointer.storage == "Workgroup"
