"""The steps of ops that read or write through a pointer."""

from __future__ import annotations

from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.layout import size_of
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.types import (
    CooperativeMatrixType,
)
from spirv_mlir.kernel.lanes.activity import Lanes
from spirv_mlir.kernel.lanes.numbers import Number
from spirv_mlir.kernel.lanes.paths import start_of
from spirv_mlir.kernel.walk.findings import Overrun, Witness
from spirv_mlir.kernel.walk.footprints import MAX_WIDTH, matrix_footprint
from spirv_mlir.kernel.walk.memory import Place, Shared
from spirv_mlir.kernel.walk.races import READS, UPDATES, WRITES
from spirv_mlir.kernel.walk.synchronization import require_scope
from spirv_mlir.kernel.walk.values import (
    OPAQUE,
    State,
    first_lane,
    narrowed,
    tainted,
    taints_of,
)
from spirv_mlir.kernel.walk.workgroup import Stop, Workgroup

# These can give part of a word its first value, which is how narrow types are stored.
_OVERWRITING_ATOMICS = ("AtomicAnd", "AtomicOr", "AtomicExchange", "AtomicStore")
_MAX_MATRIX_ROWS = 256


def _entered(workgroup: Workgroup, op: Op, pointer: Value, verb: str) -> tuple[Place | None, Lanes]:
    """The place that an op goes to, and the lanes that may. The others are reported."""
    place, lanes = workgroup.values.get(pointer, OPAQUE), workgroup.active
    if type(place) is not Place and type(place := narrowed(place, lanes)) is not Place:
        if verb is not READS and getattr(pointer.type, "storage", "") != "PhysicalStorageBuffer":
            raise Stop
        workgroup.search.is_complete = False
        return None, 0
    assert isinstance(place, Place)
    if place.taints:
        workgroup.use(op, place.taints, lanes)
    for flaw in place.flaws:
        if flaw.lanes & lanes and (flaw.verb is None or flaw.verb is verb or verb is UPDATES):
            workgroup.report(op, flaw.finding(Witness(op, first_lane(flaw.lanes & lanes), workgroup.moment)))
            # What follows from one fault is not worth a report of its own.
            if verb is not READS:
                place.memory.forget(workgroup, flaw.lanes & lanes)
            workgroup.search.is_complete = False
            lanes &= ~flaw.lanes
    return place, lanes


def _loaded(workgroup: Workgroup, op: Op, pointer: Value) -> State:
    place, lanes = _entered(workgroup, op, pointer, READS)
    if place is None or not lanes:
        return OPAQUE
    state = place.memory.load(workgroup, op, place, lanes)
    return state if lanes == workgroup.active else workgroup.blend(lanes, state, OPAQUE)


def load(workgroup: Workgroup, op: Op) -> None:
    values = workgroup.values
    place = values.get(op.operands[0])
    if type(place) is Place and not place.flaws and not place.taints:
        values[op.results[0]] = place.memory.load(workgroup, op, place, workgroup.active)
    else:
        values[op.results[0]] = _loaded(workgroup, op, op.operands[0])


def store(workgroup: Workgroup, op: Op) -> None:
    """Also the step of `spirv.CopyMemory`."""
    source = op.operands[1]
    is_copy = op.form.name == "spirv.CopyMemory"
    value = _loaded(workgroup, op, source) if is_copy else workgroup.values.get(source, OPAQUE)
    place, lanes = _entered(workgroup, op, op.operands[0], WRITES)
    if place and lanes:
        place.memory.store(workgroup, op, place, lanes, value)


def atomic(workgroup: Workgroup, op: Op) -> None:
    name = op.form.name.removeprefix("spirv.")
    semantics = op.form.get("semantics", EnumAttr) or op.form.get("equal_semantics", EnumAttr)
    if semantics and any("Acquire" in word or "Sequential" in word for word in semantics.names):
        workgroup.finds_races = workgroup.search.is_complete = False
    for operand in op.operands[1:]:
        workgroup.use(op, taints_of(workgroup.values.get(operand, OPAQUE)), workgroup.active)
    if name == "AtomicLoad":
        workgroup.search.is_complete = False
        _entered(workgroup, op, op.operands[0], READS)
        return
    place, lanes = _entered(workgroup, op, op.operands[0], WRITES if name == "AtomicStore" else UPDATES)
    if place and lanes and isinstance(place.memory, Shared):
        place.memory.update(workgroup, op, place, lanes, name not in _OVERWRITING_ATOMICS)
    elif place:
        place.memory.forget(workgroup, lanes)


def move_matrix(workgroup: Workgroup, op: Op) -> None:
    """A cooperative matrix is moved row by row, or column by column, `stride` pointees apart."""
    verb = READS if op.results else WRITES
    value = OPAQUE if op.results else workgroup.values.get(op.operands[1], OPAQUE)
    matrix, layout = (op.results or op.operands[1:])[0].type, op.form.get("matrix_layout", EnumAttr)
    if not isinstance(matrix, CooperativeMatrixType) or layout is None:
        raise Stop
    require_scope(workgroup, op, matrix.scope)
    for result in op.results:
        workgroup.values[result] = OPAQUE
    place, lanes = _entered(workgroup, op, op.operands[0], verb)
    if place is None or not isinstance(memory := place.memory, Shared):
        return
    if memory.is_buffer:
        workgroup.use(op, taints_of(value), lanes)
    if verb is READS and memory.is_constant:
        return
    rows, columns = matrix.shape if layout.name == "RowMajor" else matrix.shape[::-1]
    stride, unit = workgroup.values.get(op.operands[-1]), place.path.width or 0
    width, subgroups = columns * (size_of(matrix.element) or 0), workgroup.subgroups(lanes)
    leaders = sum(1 << first_lane(subgroup & lanes) for subgroup in subgroups)
    is_plain = matrix.scope == "Subgroup" and layout.name in ("RowMajor", "ColumnMajor")
    is_plain = is_plain and 0 < rows <= _MAX_MATRIX_ROWS and 0 < width <= MAX_WIDTH and unit > 0
    if not (is_plain and leaders and place.is_known and isinstance(stride, Number) and stride.vector is None):
        workgroup.search.is_complete = False
        if verb is WRITES:
            memory.forget(workgroup, lanes)
        return
    workgroup.assume_subgroup_size()
    footprint = matrix_footprint(place.path, leaders, rows, stride.offset * unit, width)
    size, end = size_of(memory.type), footprint.high + place.offset
    if size is not None and end > size and not memory.is_buffer:
        witness = Witness(op, footprint.runs[-1][1], workgroup.moment)
        chain = op.operands[0].op or op
        last = len(chain.operands) - 1
        workgroup.report(
            op, Overrun(witness, chain, last, (end - 1) // unit, size // unit, "array", memory.name)
        )
        memory.forget(workgroup, lanes)
    elif not memory.touch(workgroup, op, verb, footprint, place.offset, place.path.pointee, OPAQUE):
        written = memory.written
        start, lane = next(
            (byte, lane)
            for first, lane in footprint.runs
            for byte in range(first + place.offset, first + place.offset + width)
            if written is not None and not written.has(byte)
        )
        readers = next(subgroup for subgroup in subgroups if subgroup >> lane & 1)
        where = Place(memory, start_of(place.path.pointee), start)
        workgroup.values[op.results[0]] = tainted(OPAQUE, [memory.unset(workgroup, op, where, readers)])
