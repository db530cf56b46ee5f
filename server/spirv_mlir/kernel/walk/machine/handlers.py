"""Chooses what runs each instruction, and has the ops that move values between lanes."""

from __future__ import annotations

from functools import partial

from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.queries import form_query
from spirv_mlir.kernel import rules
from spirv_mlir.kernel.program import Instruction, Kind
from spirv_mlir.kernel.walk.machine import inputs, memory
from spirv_mlir.kernel.walk.machine.arithmetic import composite_handler, compute_handler, partly_undefined
from spirv_mlir.kernel.walk.machine.state import Handler, Walk
from spirv_mlir.kernel.walk.values.lanes import first_lane, lanes_where
from spirv_mlir.kernel.walk.values.numbers import ZERO, Number, number_of
from spirv_mlir.kernel.walk.values.terms import (
    OPAQUE,
    SHARED,
    Reduced,
    Shuffled,
    Spread,
    Undefined,
    Unknown,
    Value,
    narrowed,
)

_SAME_IN_SUBGROUP = Unknown(Spread.SUBGROUP, ZERO)
# The handler of each kind, and the operands and results that it counts on.
_HANDLERS: dict[Kind, tuple[Handler, int, int]] = {
    Kind.ARGUMENT: (inputs.argument, 0, 0),
    Kind.GLOBAL: (inputs.global_variable, 0, 1),
    Kind.LOCAL: (inputs.local_variable, 0, 1),
    Kind.INDEX: (memory.access_chain, 1, 1),
    Kind.CAST_POINTER: (memory.cast_pointer, 1, 1),
    Kind.LOAD: (memory.load, 1, 1),
    Kind.STORE: (memory.store, 2, 0),
    Kind.COPY: (memory.copy, 2, 0),
    Kind.ATOMIC: (memory.atomic, 1, 0),
    Kind.LOAD_MATRIX: (memory.move_matrix, 1, 1),
    Kind.STORE_MATRIX: (memory.move_matrix, 2, 0),
}


def _shuffled(walk: Walk, instruction: Instruction, value: Value, operand: Number) -> Value:
    size, here, lanes = walk.subgroup_size, walk.lanes, range(walk.count)
    wanted = [rules.SHUFFLES[instruction.form.name](lane % size, operand.at(lane)) for lane in lanes]
    sources = [lane - lane % size + n if 0 <= n < size else walk.count for lane, n in zip(lanes, wanted)]
    missing = here & lanes_where([not here >> source & 1 for source in sources])
    sources = [source if here >> source & 1 else lane for lane, source in zip(lanes, sources)]
    if isinstance(value, Number):
        value = number_of([value.at(source) for source in sources])
    else:
        value = Shuffled(value, sources, Spread.SUBGROUP if len(set(wanted)) == 1 else Spread.LANE)
    undefined = Undefined(instruction, walk.rounds, rules.READS_INACTIVE_LANE, lambda lane: [wanted[lane]])
    return partly_undefined(walk, missing, undefined, value) if missing else value


def _across_lanes(walk: Walk, instruction: Instruction) -> None:
    form, operands = instruction.form, [narrowed(walk.read(n), walk.lanes) for n in instruction.operands]
    scope, operation = (
        getattr(form.get(n, EnumAttr), "name", "") for n in ("execution_scope", "group_operation")
    )
    is_alike = form.name.endswith(("Broadcast", "BroadcastFirst", "Ballot", "All", "Any", "AllEqual"))
    is_alike = operation == "Reduce" or (is_alike and not operation)
    value: Value = OPAQUE if not is_alike else SHARED if scope == "Workgroup" else _SAME_IN_SUBGROUP
    walk.uses_subgroup_size |= scope == "Subgroup"
    # The result depends on which lanes are here.
    if scope == "Subgroup" and walk.lanes == walk.sure:
        if form.name in rules.SHUFFLES and len(operands) == 2 and isinstance(operands[1], Number):
            value = _shuffled(walk, instruction, operands[0], operands[1])
        elif operation == "Reduce" and len(operands) == 1:
            value = Reduced(instruction, operands[0], walk.lanes)
        elif form.name == "spirv.GroupNonUniformElect":
            elected = {first_lane(each & walk.lanes) for each in walk.subgroups}
            value = number_of([-(lane in elected) for lane in range(walk.count)])
    walk.registers[instruction.result] = value


def _collective(then: Handler | None, walk: Walk, instruction: Instruction) -> None:
    for observer in walk.observers:
        observer.collective(walk, instruction)
    if then:
        then(walk, instruction)


def _other(walk: Walk, instruction: Instruction) -> None:
    memory.unknown_access(walk, instruction, instruction.pointers(writes=True))


def _malformed(walk: Walk, instruction: Instruction) -> None:
    memory.unknown_access(walk, instruction)


def _own_handler(form: Form, kind: Kind) -> Handler:
    name, has_result = form.name, len(form.result_types) == 1
    if kind in _HANDLERS:
        handler, operand_count, result_count = _HANDLERS[kind]
        is_whole = len(form.operand_types) >= operand_count and len(form.result_types) >= result_count
        return handler if is_whole else _malformed
    if has_result and (kind is Kind.CONSTANT or name == "arith.constant"):
        return (
            inputs.specialization_constant if "spec_const" in form.entries else inputs.constant_handler(form)
        )
    if kind is Kind.UNKNOWN or not has_result:
        return _malformed if kind is Kind.UNKNOWN else _other
    if name == "spirv.Undef":
        return inputs.undef
    if kind is Kind.CROSS_LANES and "MulAdd" not in name:
        return _other if "Block" in name else _across_lanes
    is_pure = (
        form.spec and ("Pure" in form.spec.traits or name in ("spirv.OpCopyObject",)) and form.operand_types
    )
    if kind is Kind.OTHER or "Image" in name or not is_pure:
        return _other
    return composite_handler(form) if name in inputs.COMPOSITES else compute_handler(form)


@form_query
def handler_of(form: Form, kind: Kind) -> Handler:
    if kind in (Kind.CONTROL_BARRIER, Kind.MEMORY_BARRIER):
        return partial(_collective, None)
    handler = _own_handler(form, kind)
    return (
        partial(_collective, handler) if kind is not Kind.UNKNOWN and rules.required_scope(form) else handler
    )
