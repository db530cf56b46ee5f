"""The ops that make pointers, and those that read or write through them."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.layout import size_of
from spirv_mlir.kernel.program import Instruction, Kind
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.kernel.walk.machine.inputs import given_value
from spirv_mlir.kernel.walk.machine.state import Access, Walk
from spirv_mlir.kernel.walk.values.footprints import MAX_WIDTH, Footprint, footprint_of
from spirv_mlir.kernel.walk.values.lanes import Lanes, first_lane, lanes_in
from spirv_mlir.kernel.walk.values.numbers import Number, moved
from spirv_mlir.kernel.walk.values.pointers import Index, Pointer, pointee_of
from spirv_mlir.kernel.walk.values.terms import (
    MAX_PARTS,
    OPAQUE,
    UNSET,
    Loaded,
    Mixed,
    UnsetLoad,
    Value,
    blended,
    narrowed,
    part_of,
    parts_of,
)
from spirv_mlir.spec.effects import Effect, ops_that

_READ, _WRITE = AccessKind.READ, AccessKind.WRITE
_MATRIX_MOVES = (Kind.LOAD_MATRIX, Kind.STORE_MATRIX)
_POINTER_STEPS = ops_that(Effect.STEPS_POINTER)
# Pointer arithmetic may go on without end.
_MAX_INDICES = 32
_MAX_MATRIX_ROWS = 256


def _pointer(walk: Walk, register: int) -> Pointer | None:
    value = walk.registers[register]
    return value if type(value) is Pointer or type(value := narrowed(value, walk.lanes)) is Pointer else None


def access_chain(walk: Walk, chain: Instruction) -> None:
    registers, operands = walk.registers, chain.operands
    registers[chain.result], base = OPAQUE, registers[operands[0]]
    if type(base) is not Pointer and type(base := narrowed(base, walk.lanes)) is not Pointer:
        return
    pointee, vector, offset, indices = base.pointee, base.vector, base.offset, base.indices
    is_known, outside, steps = base.is_known, base.outside, chain.form.name in _POINTER_STEPS
    if steps:
        pointee, indices = pointee.repeated, () if is_known and len(indices) > _MAX_INDICES else indices
    for position in range(1, len(operands)):
        index, parts = registers[operands[position]], pointee.parts
        if type(index) is not Number:
            index = narrowed(index, walk.lanes)
        indices += ((pointee, index, chain, position),)
        if pointee.is_struct:
            if type(index) is not Number or index.vector or not 0 <= index.offset < len(parts):
                return
            pointee, offset = parts[index.offset], offset + pointee.layout.offsets[index.offset]
            continue
        if not parts:
            return
        if type(index) is Number:
            low = high = index.offset
            offset += low * pointee.stride
            if own := index.vector:
                vector, low, high = moved(vector, own, pointee.stride), low + own.low, high + own.high
            if (low < 0 or high >= pointee.length) and not (steps and position == 1):
                outside |= ~index.lanes_between(0, pointee.length - 1)
        else:
            is_known = False
        pointee = parts[0]
    is_loose = steps or base.is_loose
    registers[chain.result] = Pointer(
        base.memory, pointee, vector, offset, indices, is_known, outside, is_loose
    )


def cast_pointer(walk: Walk, instruction: Instruction) -> None:
    base, type_ = _pointer(walk, instruction.operands[0]), instruction.form.result_types[0]
    walk.registers[instruction.result] = OPAQUE
    if base and isinstance(type_, t.PointerType):
        pointee = pointee_of(type_.pointee, walk.setup.rules, base.pointee.restrictions)
        walk.registers[instruction.result] = Pointer(
            base.memory, pointee, base.vector, base.offset, base.indices, base.is_known, base.outside, True
        )


def _picks(index: Number, lanes: Lanes) -> dict[int, Lanes]:
    """Each number that an index has, with its lanes."""
    if index.vector is None:
        return {index.offset: lanes}
    picks: dict[int, Lanes] = {}
    for lane in lanes_in(lanes):
        picks[index.at(lane)] = picks.get(index.at(lane), 0) | 1 << lane
    return picks


def _part_at(walk: Walk, whole: Value, indices: Sequence[Index], lanes: Lanes) -> Value:
    if not indices or whole is UNSET:
        return whole
    if type(index := indices[0][1]) is not Number:
        return OPAQUE
    picks = _picks(index, lanes).items()
    return blended(
        [(some, _part_at(walk, part_of(whole, n), indices[1:], some)) for n, some in picks], walk.count
    )


def _with_part(walk: Walk, whole: Value, indices: Sequence[Index], lanes: Lanes, value: Value) -> Value:
    if not indices:
        return (
            value
            if lanes == walk.lanes
            else blended([(lanes, value), (walk.lanes & ~lanes, whole)], walk.count)
        )
    container, index, _, _ = indices[0]
    if type(index) is not Number or container.length > MAX_PARTS:
        return OPAQUE
    parts = list(parts_of(whole, container.length))
    for n, some in _picks(index, lanes).items():
        parts[n] = _with_part(walk, parts[n], indices[1:], some, value)
    return tuple(parts)


def _as_loaded(walk: Walk, instruction: Instruction, pointer: Pointer, value: Value) -> Value:
    """Blames this load for the parts that nothing wrote."""
    if value is UNSET:
        walk.has_undefined = True
        return UnsetLoad(instruction, walk.rounds, pointer)
    if type(value) is tuple and (UNSET in value or not {tuple, Mixed}.isdisjoint(map(type, value))):
        return tuple([_as_loaded(walk, instruction, pointer, part) for part in value])
    if type(value) is Mixed:
        ways = [(lanes & walk.lanes, each) for lanes, each in value.ways if lanes & walk.lanes]
        return blended([(n, _as_loaded(walk, instruction, pointer, each)) for n, each in ways], walk.count)
    return value


def _tell(
    walk: Walk,
    instruction: Instruction,
    kind: AccessKind,
    pointer: Pointer,
    value: Value,
    footprint: Footprint | None = None,
) -> None:
    lanes, width, memory = walk.sure & ~pointer.outside, pointer.pointee.width, pointer.memory
    is_plain = (
        memory.is_shared
        and not memory.is_constant
        and pointer.is_known
        and instruction.kind not in _MATRIX_MOVES
    )
    if is_plain and lanes and width and width <= MAX_WIDTH:
        footprint = footprint_of(pointer.vector, lanes, width)
    access = Access(instruction, kind, pointer, value, lanes, footprint, walk.time, walk.group, walk.rounds)
    walk.time += 1
    for tell in walk.on_access:
        tell(walk, access)


def unknown_access(walk: Walk, instruction: Instruction, written: Sequence[int] = ()) -> None:
    """It may write anything through the operands at these positions, and its result is not known."""
    memories, variables = [], walk.path.variables
    for position in written:
        storage = getattr(instruction.form.operand_types[position], "storage", "")
        if pointer := _pointer(walk, instruction.operands[position]):
            memories.append(pointer.memory)
        else:
            every = dict.fromkeys([*walk.memories.values(), *variables])
            memories += [m for m in every if storage in (m.storage, "Generic") and m.storage != "Input"]
    variables |= {memory: OPAQUE for memory in memories if memory.is_local}
    walk.registers[instruction.result] = OPAQUE
    for observer in walk.observers:
        observer.unknown_access(walk, instruction, memories)


def _read(walk: Walk, instruction: Instruction, register: int) -> Value:
    if (pointer := _pointer(walk, register)) is None:
        unknown_access(walk, instruction)
        return OPAQUE
    memory, value, outside = pointer.memory, None, pointer.outside & walk.lanes
    if memory.is_local:
        value = OPAQUE if pointer.is_loose else walk.path.variables.get(memory, OPAQUE)
        if pointer.indices:
            value = _part_at(walk, value, pointer.indices, walk.lanes & ~outside)
        if type(value) is not Number:
            value = _as_loaded(walk, instruction, pointer, value)
        if pointer.is_known and not outside:
            return value
    elif walk.parameters and pointer.is_known and pointer.vector is None and memory.storage != "Workgroup":
        slot = None if memory.storage == "PushConstant" else memory.key
        value = given_value(walk, slot, pointer.pointee, pointer.offset)
    value = value or Loaded(pointer, walk.time)
    _tell(walk, instruction, _READ, pointer, value)
    return blended([(outside, OPAQUE), (walk.lanes & ~outside, value)], walk.count) if outside else value


def _write(walk: Walk, instruction: Instruction, kind: AccessKind, value: Value) -> None:
    if (pointer := _pointer(walk, instruction.operands[0])) is None:
        return unknown_access(walk, instruction, [0])
    memory, variables = pointer.memory, walk.path.variables
    if memory.is_local:
        if pointer.is_loose or pointer.outside & walk.lanes:
            variables[memory] = OPAQUE
        else:
            variables[memory] = _with_part(
                walk, variables.get(memory, OPAQUE), pointer.indices, walk.lanes, value
            )
            if pointer.is_known:
                return None
    return _tell(walk, instruction, kind, pointer, value)


def load(walk: Walk, instruction: Instruction) -> None:
    walk.registers[instruction.result] = _read(walk, instruction, instruction.operands[0])


def store(walk: Walk, instruction: Instruction) -> None:
    _write(walk, instruction, _WRITE, walk.registers[instruction.operands[1]])


def copy(walk: Walk, instruction: Instruction) -> None:
    _write(walk, instruction, _WRITE, _read(walk, instruction, instruction.operands[1]))


def atomic(walk: Walk, instruction: Instruction) -> None:
    if instruction.form.name != "spirv.AtomicLoad":
        _write(walk, instruction, AccessKind.ATOMIC_WRITE, OPAQUE)
    elif pointer := _pointer(walk, instruction.operands[0]):
        _tell(walk, instruction, AccessKind.ATOMIC_READ, pointer, OPAQUE)
    else:
        unknown_access(walk, instruction)
    walk.registers[instruction.result] = OPAQUE


def move_matrix(walk: Walk, instruction: Instruction) -> None:
    """A cooperative matrix is moved row by row, or column by column, its stride's count of pointees apart."""
    form, operands, is_load = instruction.form, instruction.operands, instruction.kind is Kind.LOAD_MATRIX
    matrix = (form.result_types if is_load else form.operand_types[1:])[0]
    pointer, stride = _pointer(walk, operands[0]), narrowed(walk.read(operands[-1]), walk.lanes)
    if pointer is None or not pointer.memory.is_shared or not isinstance(matrix, t.CooperativeMatrixType):
        return unknown_access(walk, instruction, [] if is_load else [0])
    layout = getattr(form.get("matrix_layout", EnumAttr), "name", "")
    rows, columns = matrix.shape if layout == "RowMajor" else matrix.shape[::-1]
    width, unit = columns * (size_of(matrix.element) or 0), pointer.pointee.layout.size
    lanes = walk.sure & ~pointer.outside
    leaders, footprint = sum(1 << first_lane(each & lanes) for each in walk.subgroups if each & lanes), None
    is_plain = matrix.scope == "Subgroup" and layout in ("RowMajor", "ColumnMajor") and pointer.is_known
    is_plain = is_plain and 0 < rows <= _MAX_MATRIX_ROWS and 0 < width <= MAX_WIDTH
    if is_plain and unit and leaders and type(stride) is Number and stride.vector is None:
        footprint = footprint_of(pointer.vector, leaders, width, rows, stride.offset * unit)
    walk.uses_subgroup_size = True
    value = walk.registers[instruction.result] = Loaded(pointer, walk.time) if is_load else OPAQUE
    stored = value if is_load else walk.read(operands[1])
    return _tell(walk, instruction, _READ if is_load else _WRITE, pointer, stored, footprint)
