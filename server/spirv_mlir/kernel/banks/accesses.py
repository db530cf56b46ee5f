"""The conflict degree of each load and store of workgroup memory, from a walk of their function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.banks.conflicts import Dimension, Pattern, pattern_of
from spirv_mlir.kernel.banks.kinds import MATRIX_ACCESSES
from spirv_mlir.kernel.banks.rule import WORD, bank_count
from spirv_mlir.kernel.program import Instruction
from spirv_mlir.kernel.walk.launches import plan_of, walk_any_workgroup
from spirv_mlir.kernel.walk.machine import state
from spirv_mlir.kernel.walk.machine.state import Loops, Observer, Walk
from spirv_mlir.kernel.walk.values.estimates import GUESSED_PITCH
from spirv_mlir.kernel.walk.values.lanes import first_lane
from spirv_mlir.kernel.walk.values.pointers import ANY_LENGTH, Memory, Pointer


class Access(NamedTuple):
    """The lanes share `offset`. `basis` is that of the address's estimate."""

    pattern: Pattern
    buffer: str
    offset: int
    subgroup_size: int
    basis: int = 0


class Unknown(NamedTuple):
    """`reason` completes the sentence "The address …"."""

    reason: str


_GUESSED_SIZE = Unknown("is used in a workgroup whose size is open; a `run` comment can give it")
_GUESSED_PITCH = Unknown("depends on a push constant or a uniform that is open; a `run` comment can give it")
_NOT_REACHED = Unknown("is in code that could not be followed")


def _dimensions(walk: Walk, pointer: Pointer) -> tuple[Dimension, ...]:
    return tuple(
        Dimension(
            each.length if each.length < ANY_LENGTH else None, each.stride, number.vector if number else None
        )
        for each, index, _, _ in pointer.indices
        if isinstance(each.type, (t.ArrayType, t.RuntimeArrayType))
        for number in [walk.estimates.of(index).number]
    )


class _Conflicts(Observer):
    """Keeps the worst execution of each op, in the first subgroup in which some lane gets to it."""

    def __init__(self, banks: int) -> None:
        self._banks = banks
        self.found: dict[Op, Access | Unknown] = {}

    def access(self, walk: Walk, access: state.Access) -> None:
        op, pointer = access.instruction.op, access.pointer
        if pointer.memory.storage == "Workgroup" and not access.instruction.calls:
            old, new = self.found.get(op), self._judged(walk, pointer)
            if isinstance(old, Access) and isinstance(new, Access):
                worst = new if new.pattern.ways > old.pattern.ways else old
                self.found[op] = worst._replace(basis=old.basis | new.basis)
            elif not isinstance(old, Unknown):
                self.found[op] = new

    def unknown_access(self, walk: Walk, instruction: Instruction, written: Sequence[Memory]) -> None:
        self.found[instruction.op] = Unknown("starts from a pointer that is known only at run time")

    def _judged(self, walk: Walk, pointer: Pointer) -> Access | Unknown:
        address, _, basis, reason = walk.estimates.of_address(pointer)
        width, size, declared = pointer.pointee.width, walk.subgroup_size, pointer.memory.variable.declared
        if address is None:
            return Unknown(reason)
        if basis & GUESSED_PITCH:
            return _GUESSED_PITCH
        if not width or width > self._banks * WORD:
            return Unknown("is that of a value wider than all banks together, or of no fixed size")
        first = first_lane(walk.lanes) // size * size
        shape = address.vector, address.offset % WORD, width, range(first, min(first + size, walk.count))
        pattern = pattern_of(*shape, walk.lanes, self._banks)
        if pattern.ways > 1:
            pattern = pattern_of(*shape, walk.lanes, self._banks, _dimensions(walk, pointer))
        name = f"@{declared.form.symbol}" if isinstance(declared, Op) else declared.name
        return Access(pattern, name, address.offset, size, basis)


@function_query
def _accesses_in(function: Op, flags: str) -> tuple[dict[Op, Access | Unknown], bool]:
    """Each op that was reached, and whether no lane can get to the others."""
    conflicts = _Conflicts(bank_count(function))
    walk = walk_any_workgroup(plan, Loops.FIRST, conflicts) if (plan := plan_of(function, flags)) else None
    return conflicts.found, walk is not None and walk.stop is None and walk.setup.knows_workgroup_size


def access_of(op: Op, flags: str = "") -> Access | Unknown:
    """`flags` are those of a `run` comment, and override the comments of the file."""
    if op.form.name in MATRIX_ACCESSES:
        return Unknown("of a cooperative matrix is not tied to a lane")
    (found, is_complete), plan = _accesses_in(op.unit, flags), plan_of(op.unit, flags)
    access = found.get(op)
    if access is None:
        is_plain = all(
            each.form.spec for each in op.ancestors() if each.function is op.unit and each is not op.unit
        )
        if not (plan and is_complete and is_plain):
            return _NOT_REACHED
        idle = pattern_of(None, 0, WORD, range(0), 0, bank_count(op.unit))
        access = Access(idle, "", 0, plan.launch.subgroup_size)
    is_guess = plan is not None and len(plan.open.axes) > 0 and plan.launch.spec
    return _GUESSED_SIZE if is_guess and isinstance(access, Access) and access.pattern.ways == 1 else access


def advice(access: Access) -> str:
    padding = access.pattern.padding
    if padding is None:
        return "no row padding lowers it, so let neighbouring lanes use neighbouring elements"
    outcome = "removes it" if padding.ways == 1 else f"lowers it to {padding.ways} ways"
    return f"padding each row of {padding.row} elements by {padding.elements} {outcome}"
