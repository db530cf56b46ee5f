"""What a kernel starts with: its constants, its variables, its arguments and the built-ins."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from spirv_mlir.analysis.bindings import decorations_on, held_type, slot_of
from spirv_mlir.analysis.entry_points import is_entry
from spirv_mlir.analysis.specialization import Bits, NotConstant, constant_bits, symbol_bits
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import StringAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.layout import size_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel import rules
from spirv_mlir.kernel.names import Variable, is_overlaid
from spirv_mlir.kernel.program import Instruction
from spirv_mlir.kernel.walk.machine.state import Handler, Stop, Walk
from spirv_mlir.kernel.walk.values.numbers import Number, number_of
from spirv_mlir.kernel.walk.values.pointers import Memory, Pointee, Pointer, pointee_of
from spirv_mlir.kernel.walk.values.terms import (
    MAX_PARTS,
    OPAQUE,
    SHARED,
    UNSET,
    Spread,
    Undefined,
    Unknown,
    Value,
)
from spirv_mlir.spec.ops import spirv_ops

COMPOSITES = spirv_ops("CompositeExtract CompositeInsert CompositeConstruct VectorShuffle")
_BY_GROUP = ("WorkgroupId", "GlobalInvocationId", "GlobalLinearId")
_BY_COUNT = ("NumWorkgroups", "GlobalSize", "WorkDim")
_BY_SIZE = ("LocalInvocationId", "GlobalInvocationId", "WorkgroupSize", "EnqueuedWorkgroupSize")
_NO_SIZE = Unknown(
    Spread.LANE,
    None,
    "depends on the workgroup size, which no `LocalSize` execution mode gives for this function",
)
_ARGUMENT = Unknown(Spread.LANE, None, "depends on an argument, which may differ between lanes")


def _value_of(bits: Bits, type_: t.Type | None) -> Value:
    if isinstance(type_, (t.IntegerType, t.FloatType)) and isinstance(bits, int):
        return Number(None, wrapped(bits, type_.width)) if 0 < type_.width <= 64 else SHARED
    if type_ is None or not isinstance(bits, tuple) or t.part_count(type_) != len(bits):
        return SHARED
    return tuple([_value_of(each, t.part_type(type_, index)) for index, each in enumerate(bits)])


def _is_small(type_: t.Type) -> bool:
    return (size_of(type_) or 0) <= 4 * MAX_PARTS


def _as_stand_in(value: Value) -> Value:
    if isinstance(value, Number):
        return Unknown(Spread.LANE if value.vector else Spread.WORKGROUP, value)
    return tuple(map(_as_stand_in, value)) if isinstance(value, tuple) else value


def constant_handler(form: Form) -> Handler:
    try:
        type_ = form.result_types[0]
        value = _value_of(constant_bits(form.attr("value"), type_), type_) if _is_small(type_) else SHARED
    except NotConstant:
        value = SHARED

    def constant(walk: Walk, instruction: Instruction) -> None:
        walk.registers[instruction.result] = value

    return constant


def specialization_constant(walk: Walk, instruction: Instruction) -> None:
    form, walk.uses_specialization = instruction.form, True
    try:
        bits = symbol_bits(instruction.op, form.attr("spec_const"), walk.setup.launch.spec)
    except NotConstant:
        bits = None
    value = _value_of(bits, form.result_types[0]) if _is_small(form.result_types[0]) else SHARED
    walk.registers[instruction.result] = value if walk.setup.knows_specialization else _as_stand_in(value)


def undef(walk: Walk, instruction: Instruction) -> None:
    """A composite that is only filled in or shuffled is left alone: that is how compilers build vectors."""
    result = instruction.op.results[0]
    if t.part_count(result.type) is None or any(user.name not in COMPOSITES for user in result.uses):
        walk.has_undefined = True
        walk.registers[instruction.result] = Undefined(instruction, (), rules.USES_UNDEF, lambda lane: ())


class _Shape(NamedTuple):
    groups: Sequence[int]
    workgroup_size: Sequence[int]
    subgroup_size: int


@lru_cache(256)
def _built_in_numbers(name: str, shape: _Shape, group: int, count: int, width: int) -> tuple[Number, ...]:
    rule = rules.built_in(name)
    rows = [rule(shape, group, lane) for lane in range(count)] if rule else ()
    return tuple(number_of([wrapped(value, width) for value in column]) for column in zip(*rows))


def _built_in(walk: Walk, name: str, type_: t.Type) -> Value:
    setup, launch, width = walk.setup, walk.setup.launch, getattr(t.scalar_of(type_), "width", 32)
    walk.uses_subgroup_size |= "Subgroup" in name
    if name in _BY_SIZE and not setup.knows_workgroup_size:
        return _NO_SIZE
    if name in _BY_COUNT and not setup.knows_groups:
        return SHARED
    groups, group = (launch.groups, walk.group) if name in (*_BY_GROUP, *_BY_COUNT) else ((1, 1, 1), 0)
    shape = _Shape(groups, launch.workgroup_size, launch.subgroup_size)
    numbers = _built_in_numbers(name, shape, group, walk.count, width)
    if not numbers:
        return Unknown(Spread.LANE, None, "depends on a built-in that is not worked out for each lane")
    value = numbers if t.part_count(type_) else numbers[0]
    return _as_stand_in(value) if name in _BY_GROUP and setup.group is None else value


def _pointer_to(walk: Walk, variable: Variable, pointee: t.Type, storage: str) -> Pointer:
    """Variables with one binding are one memory."""
    declared, slot = variable.declared, slot_of(variable.declared)
    entries = declared.form.entries if isinstance(declared, Op) else {}
    key: Hashable = walk.setup.aliases.get(slot, slot) if slot else declared
    if storage == "Workgroup" and is_overlaid(variable):
        key = storage
    is_set = not entries.keys().isdisjoint(("initializer", "linkage_attributes", "aliased"))
    is_set |= not isinstance(declared, Op) and storage != "Workgroup"
    written = walk.program.written_slots
    is_constant = written is not None and all(walk.setup.aliases.get(each, each) != key for each in written)
    memory = walk.memories.setdefault(key, Memory(variable, storage, key, is_set, bool(slot) and is_constant))
    if memory.is_local:
        name = declared.form.get("built_in", StringAttr) if isinstance(declared, Op) else None
        unset = OPAQUE if is_set or storage == "Input" else UNSET
        walk.path.variables[memory] = _built_in(walk, name.value, pointee) if name else unset
    # On an image they are about its texels, and a load only fetches the handle.
    marks = decorations_on(declared) if memory.is_shared else ()
    restrictions = tuple(name for name in rules.RESTRICTIONS if name in marks)
    return Pointer(memory, pointee_of(pointee, walk.setup.rules, restrictions))


def global_variable(walk: Walk, instruction: Instruction) -> None:
    declared, type_ = instruction.declared, instruction.form.result_types[0]
    if not isinstance(declared, Op) or declared.form.broken or not isinstance(type_, t.PointerType):
        raise Stop(instruction.op)
    variable = Variable(declared, type_.pointee)
    walk.registers[instruction.result] = _pointer_to(walk, variable, type_.pointee, type_.storage)


def argument(walk: Walk, instruction: Instruction) -> None:
    (declared,), from_host = instruction.values, is_entry(instruction.op)
    type_, value = declared.type, SHARED if from_host else _ARGUMENT
    if not isinstance(type_, t.PointerType):
        given = walk.parameters and given_value(
            walk, slot_of(declared), pointee_of(type_, walk.setup.rules), 0
        )
        walk.registers[instruction.result] = given or value
    elif from_host or isinstance(type_.pointee, (t.ArrayType, t.StructType)):
        variable = Variable(declared, held_type(declared) if from_host else type_.pointee)
        walk.registers[instruction.result] = _pointer_to(walk, variable, type_.pointee, type_.storage)
    else:
        walk.registers[instruction.result] = value


def local_variable(walk: Walk, instruction: Instruction) -> None:
    type_, declared = instruction.form.result_types[0], instruction.declared
    if not isinstance(type_, t.PointerType) or declared is None:
        raise Stop(instruction.op)
    # In a loop it is the same variable in each round.
    if not isinstance(pointer := walk.registers[instruction.result], Pointer):
        memory = Memory(Variable(declared, type_.pointee), "Function", declared, False)
        pointer = walk.registers[instruction.result] = Pointer(
            memory, pointee_of(type_.pointee, walk.setup.rules)
        )
    first = walk.read(instruction.operands[0]) if instruction.operands else UNSET
    walk.path.variables[pointer.memory] = OPAQUE if isinstance(first, Pointer) else first


def given_value(walk: Walk, slot: Hashable, pointee: Pointee, offset: int) -> Value | None:
    """What the launch puts at an offset of the push constants or of a uniform buffer, if it gives it all."""
    if not pointee.parts:
        bits = walk.parameters.get((slot, offset))
        return None if bits is None else _value_of(bits, pointee.type)
    parts = [
        given_value(
            walk, slot, pointee.parts[n * pointee.is_struct], offset + (pointee.layout.offset(n) or 0)
        )
        for n in range(pointee.length if pointee.length <= MAX_PARTS else 0)
    ]
    known = tuple(part or SHARED for part in parts)
    return known if any(parts) else None
