"""An op's scopes, memory semantics and memory operands, in the dialect's spelling or the regular one."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.analysis.specialization import value_integer
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.regular import filled
from spirv_mlir.ir.types import PointerType
from spirv_mlir.spec.effects import Effect, accesses, ops_that
from spirv_mlir.spec.enums import enum

# For the name of an instruction's operand: its enum, and the dialect's attributes that hold it.
_ENUM_OPERANDS = {
    "execution": ("Scope", ("execution_scope",)),
    "memory": ("Scope", ("memory_scope",)),
    "semantics": ("MemorySemantics", ("memory_semantics", "semantics")),
    "equal": ("MemorySemantics", ("equal_semantics",)),
    "unequal": ("MemorySemantics", ("unequal_semantics",)),
}
_REGULAR_ACCESSES = {
    "spirv.OpLoad": "spirv.Load",
    "spirv.OpStore": "spirv.Store",
    "spirv.OpCopyMemory": "spirv.CopyMemory",
    "spirv.OpCopyMemorySized": "spirv.CopyMemory",
    "spirv.OpCooperativeMatrixLoadKHR": "spirv.KHR.CooperativeMatrixLoad",
    "spirv.OpCooperativeMatrixStoreKHR": "spirv.KHR.CooperativeMatrixStore",
    "spirv.OpAtomicLoad": "spirv.AtomicLoad",
    "spirv.OpAtomicStore": "spirv.AtomicStore",
}
_REGULAR_BARRIERS = ("spirv.OpControlBarrier", "spirv.OpMemoryBarrier", "spirv.OpMemoryNamedBarrier")


class EnumOperand(NamedTuple):
    """`names` is None if it is no constant. `place` is an attribute's name or an operand's index."""

    names: tuple[str, ...] | None
    place: str | int


class PointerUse(NamedTuple):
    pointer: Value
    storage: str
    reads: bool
    writes: bool


def is_atomic(op: Op) -> bool:
    return op.name in ops_that(Effect.ATOMIC) or op.name.startswith("spirv.OpAtomic")


def is_barrier(op: Op) -> bool:
    return op.name in ops_that(Effect.MEMORY_BARRIER) or op.name in _REGULAR_BARRIERS


def is_regular(op: Op) -> bool:
    return bool(op.form.spec and op.form.spec.regular)


def pointer_uses(op: Op) -> list[PointerUse]:
    """The pointers that an op reads or writes through."""
    if is_regular(op):
        twin = _REGULAR_ACCESSES.get(op.name, "spirv.AtomicIAdd" if is_atomic(op) else "")
        pointers = list(zip(op.operands, accesses(twin)))
    else:
        pointers = [(value, each) for each in accesses(op.name) if (value := op.operand(each.operand))]
    return [
        PointerUse(pointer, pointer.type.storage, access.reads, access.writes)
        for pointer, access in pointers
        if isinstance(pointer.type, PointerType)
    ]


def _constant(op: Op, kind: str, index: int) -> EnumOperand:
    number = value_integer(op, op.operands[index], {}) if index < len(op.operands) else None
    return EnumOperand(None if number is None else enum(kind).names_of(number), index)


def enum_operand(op: Op, name: str) -> EnumOperand | None:
    """The scope `execution` or `memory`, or the semantics `semantics`, `equal` or `unequal`."""
    kind, attributes = _ENUM_OPERANDS[name]
    if is_regular(op):
        indices = (each.value for each in filled(op.form) if each.name == name)
        return next((_constant(op, kind, index) for index in indices if isinstance(index, int)), None)
    written = ((attribute, op.form.get(attribute, EnumAttr)) for attribute in attributes)
    return next((EnumOperand(value.names, attribute) for attribute, value in written if value), None)


def mask_name(op: Op, writes: bool) -> str:
    """The attribute for the flags of an op's write or read. A copy may have a second one for its source."""
    if "Image" in op.name:
        return "image_operands"
    second = "second_memory_access" if is_regular(op) else "source_memory_access"
    if not writes and second in op.form.entries:
        return second
    return "memory_operand" if "CooperativeMatrix" in op.name else "memory_access"


def memory_operands(op: Op, writes: bool) -> tuple[tuple[str, ...], EnumOperand | None]:
    """The flags of a write or a read, and the scope that follows `MakePointerAvailable` or `…Visible`."""
    name = mask_name(op, writes)
    mask = op.form.get(name, EnumAttr)
    flags = mask.names if mask else ()
    scoped = [flag for flag in ("MakePointerAvailable", "MakePointerVisible") if flag in flags]
    wanted = "MakePointerAvailable" if writes else "MakePointerVisible"
    if wanted not in scoped or not is_regular(op):
        return flags, None
    index = [each.value for each in filled(op.form) if each.name == f"{name}_ids"][scoped.index(wanted)]
    return flags, _constant(op, "Scope", index) if isinstance(index, int) else None
