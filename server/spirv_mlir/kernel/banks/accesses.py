"""The conflict degree of one load or store of workgroup memory."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.banks.conflicts import WORD, Pattern, pattern_of
from spirv_mlir.kernel.banks.kinds import MATRIX_ACCESSES
from spirv_mlir.kernel.lanes.activity import active_lanes
from spirv_mlir.kernel.lanes.evaluation import evaluate, keeps_pattern
from spirv_mlir.kernel.lanes.machine import Subgroup, subgroups_of
from spirv_mlir.kernel.lanes.numbers import Unknown
from spirv_mlir.kernel.lanes.paths import Pointer
from spirv_mlir.text.interruption import checkpoint


class Access(NamedTuple):
    pattern: Pattern
    pointer: Pointer
    subgroup: Subgroup


def access_of(op: Op) -> Access | Unknown:
    """How a load or store falls on the banks, in the first subgroup in which some lane gets to it."""
    if op.form.name in MATRIX_ACCESSES:
        return Unknown("of a cooperative matrix is not tied to a lane")
    for subgroup in subgroups_of(op.unit):
        checkpoint()
        active = active_lanes(op, subgroup)
        if True in active:
            break
    pointer = evaluate(op.operands[0], subgroup)
    if not isinstance(pointer, Pointer):
        return pointer if isinstance(pointer, Unknown) else Unknown("is known only at run time")
    if pointer.assumes and not keeps_pattern(pointer.assumes, subgroup):
        return Unknown("moves by a different amount in each lane on every pass of a loop")
    width, banks = pointer.path.width, subgroup.machine.banks
    if not width or width > banks * WORD:
        return Unknown("is that of a value wider than all banks together, or of no fixed size")
    return Access(pattern_of(pointer.path, pointer.offset % WORD, width, active, banks), pointer, subgroup)


def advice(access: Access) -> str:
    padding = access.pattern.padding
    if padding is None:
        return "no row padding lowers it, so let neighbouring lanes use neighbouring elements"
    outcome = "removes it" if padding.ways == 1 else f"lowers it to {padding.ways} ways"
    return f"padding each row of {padding.row} elements by {padding.elements} {outcome}"
