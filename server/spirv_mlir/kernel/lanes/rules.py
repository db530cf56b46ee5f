"""What each op makes of its operands' lanes. A rule is chosen once for each form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from spirv_mlir.ir.attributes import (
    ArrayAttr,
    Attr,
    DenseAttr,
    EnumAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
)
from spirv_mlir.ir.constants import constant_of
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import form_query
from spirv_mlir.ir.types import IntegerType, PointerType, Type, VectorType, scalar_of
from spirv_mlir.kernel.lanes.machine import Machine, Subgroup
from spirv_mlir.kernel.lanes.numbers import (
    EXACT,
    SHARED,
    Assumptions,
    Number,
    Unknown,
    add,
    compute,
    number_of,
)
from spirv_mlir.kernel.lanes.paths import Pointer, indexed, retyped, start_of
from spirv_mlir.spec.effects import Effect, ops_that


class Parts(NamedTuple):
    """A vector. One that all lanes share may also be a single `Number`, which is then each of its parts."""

    parts: tuple[Number | Unknown, ...]


State = Number | Parts | Pointer | Unknown
Rule = Callable[[Op, list[State], Subgroup], State]

_POINTER_STEPS = ops_that(Effect.STEPS_POINTER)
_SHARED_STORAGE = ("Workgroup", "CrossWorkgroup", "StorageBuffer", "PhysicalStorageBuffer", "PushConstant")
_SHARED_BUILT_INS = ("WorkgroupId", "NumWorkgroups", "GlobalSize", "GlobalOffset", "WorkDim", "DeviceIndex")
_MAX_PARTS = 16
_MALFORMED = Unknown("comes from an op with an error")
_NO_SIZE = Unknown(
    "depends on the workgroup size, which no `LocalSize` execution mode gives for this function"
)


def varies(state: State) -> bool:
    """Whether the lanes may hold different values."""
    if isinstance(state, Number):
        return state.vector is not None
    if isinstance(state, Pointer):
        return state.path.addresses is not None
    return isinstance(state, Unknown) or any(map(varies, state.parts))


def assumptions(state: State) -> Assumptions:
    if isinstance(state, Parts):
        return EXACT.union(*map(assumptions, state.parts))
    return EXACT if isinstance(state, Unknown) else state.assumes


def assuming(state: State, assumes: Assumptions) -> State:
    if isinstance(state, Parts):
        return Parts(tuple(_scalar(assuming(part, assumes)) for part in state.parts))
    return state if isinstance(state, Unknown) else state._replace(assumes=state.assumes | assumes)


def _scalar(state: State) -> Number | Unknown:
    return state if isinstance(state, (Number, Unknown)) else _MALFORMED


def _part_count(type_: Type) -> int:
    return min(type_.count, _MAX_PARTS) if isinstance(type_, VectorType) else 1


def _parts(state: State, type_: Type) -> list[Number | Unknown]:
    parts = state.parts if isinstance(state, Parts) else [_scalar(state)] * _part_count(type_)
    return [*parts, *[_MALFORMED] * _MAX_PARTS][: _part_count(type_)]


def _pure(op: Op, states: list[State], subgroup: Subgroup) -> State:
    """A pure op gives all lanes one value if they share its operands."""
    for state in states:
        if varies(state):
            return state if isinstance(state, Unknown) else _not_modelled(op, states, subgroup)
    return assuming(SHARED, EXACT.union(*map(assumptions, states)))


def _not_modelled(op: Op, states: list[State], subgroup: Subgroup) -> State:
    return (
        _MALFORMED
        if op.form.broken
        else Unknown(f"depends on `{op.name}`, which is not worked out for each lane")
    )


def constant_value(attr: Attr | None) -> State:
    if isinstance(attr, IntegerAttr):
        return Number(None, wrapped(attr.value, min(getattr(attr.type, "width", 64), 64) or 1))
    if isinstance(attr, DenseAttr) and isinstance(attr.type, VectorType) and attr.count <= _MAX_PARTS:
        element, values = attr.element, attr.values
        if isinstance(element, IntegerType) and values:
            numbers = [_scalar(constant_value(IntegerAttr(value, element))) for value in values]
            return Parts(tuple(numbers)) if len(numbers) > 1 else numbers[0]
    return SHARED


def _spec_constant(op: Op, states: list[State], subgroup: Subgroup) -> State:
    return assuming(constant_value(constant_of(op.results[0], defaults=True)), SHARED.assumes)


def _variable(op: Op, states: list[State], subgroup: Subgroup) -> State:
    type_, reference = op.results[0].type, op.form.get("variable", SymbolRefAttr)
    if not isinstance(type_, PointerType):
        return _MALFORMED
    variable = op.lookup(reference) if reference else None
    built_in = variable.form.get("built_in", StringAttr) if variable else None
    name = str(reference) if reference else op.results[0].name
    return Pointer(name, start_of(type_.pointee), 0, EXACT, built_in.value if built_in else "")


def _access_chain(op: Op, states: list[State], subgroup: Subgroup) -> State:
    base, *rest = states
    indices = [state for state in rest if type(state) is Number]
    if type(base) is Pointer and len(indices) == len(rest):
        return indexed(base, indices, op.form.name in _POINTER_STEPS)
    unknown = (state for state in states if isinstance(state, Unknown))
    return next(unknown, Unknown("starts from a pointer that is known only at run time"))


def built_in_value(name: str, subgroup: Subgroup) -> State:
    """What a built-in holds in the first workgroup. One that differs in others rests on `STAND_IN`."""
    return _built_in(name, subgroup.machine, subgroup.index * subgroup.machine.lanes, subgroup.count)


@lru_cache(256)
def _built_in(name: str, machine: Machine, first: int, count: int) -> State:
    size, invocations = machine.size, range(first, first + count)
    if name == "LocalInvocationIndex":
        return number_of(invocations)
    if name == "SubgroupLocalInvocationId":
        return number_of([invocation % machine.lanes for invocation in invocations])
    if name == "SubgroupId":
        return number_of([invocation // machine.lanes for invocation in invocations])
    if name in ("SubgroupSize", "SubgroupMaxSize"):
        return Number(None, machine.lanes)
    if name == "NumSubgroups":
        return Number(None, -(-prod(size) // machine.lanes)) if size else SHARED
    if name in _SHARED_BUILT_INS:
        return SHARED
    if name not in ("LocalInvocationId", "GlobalInvocationId", "WorkgroupSize", "EnqueuedWorkgroupSize"):
        return Unknown("depends on a built-in that is not worked out for each lane")
    if size is None:
        return _NO_SIZE
    if name.endswith("Size"):
        return Parts(tuple(Number(None, extent) for extent in size))
    x, y, z = size
    ids = Parts(tuple(number_of([i // a % b for i in invocations]) for a, b in ((1, x), (x, y), (x * y, z))))
    return ids if name == "LocalInvocationId" else assuming(ids, SHARED.assumes)


def part_at(whole: State, pointer: Pointer) -> State:
    """What a pointer that all lanes share reads, where its variable holds `whole`."""
    if isinstance(whole, Parts) and not isinstance(pointer.path.pointee, VectorType):
        whole = whole.parts[pointer.offset // (pointer.path.width or 1) % len(whole.parts)]
    return assuming(whole, pointer.assumes)


def _load(op: Op, states: list[State], subgroup: Subgroup) -> State:
    pointer, storage = states[0], getattr(op.operands[0].type, "storage", "")
    if isinstance(pointer, Pointer) and pointer.built_in and not varies(pointer):
        return part_at(built_in_value(pointer.built_in, subgroup), pointer)
    if (storage in _SHARED_STORAGE or storage.startswith("Uniform")) and not varies(pointer):
        return assuming(SHARED, assumptions(pointer))
    if storage == "Function":
        return Unknown("depends on a variable that is not simply stored and then loaded")
    return Unknown("depends on data that each lane loads")


def _composite(op: Op, states: list[State], subgroup: Subgroup) -> State:
    form, type_ = op.form, op.results[0].type
    listed = form.get("components" if form.name == "spirv.VectorShuffle" else "indices", ArrayAttr)
    indices = (listed and listed.integers()) or []
    is_extract = form.name == "spirv.CompositeExtract"
    if not isinstance(op.operands[0].type if is_extract else type_, VectorType):
        return _pure(op, states, subgroup)
    parts = [part for state, value in zip(states, op.operands) for part in _parts(state, value.type)]
    if form.name == "spirv.CompositeInsert":
        indices = [0 if [n] == indices else n + 1 for n in range(len(parts) - 1)]
    if form.name != "spirv.CompositeConstruct":
        parts = [parts[index] if 0 <= index < len(parts) else SHARED for index in indices]
    return (parts[0] if is_extract else Parts(tuple(parts[:_MAX_PARTS]))) if parts else _MALFORMED


def _cast(op: Op, states: list[State], subgroup: Subgroup) -> State:
    state, before, after = states[0], scalar_of(op.operands[0].type), scalar_of(op.results[0].type)
    if isinstance(state, Pointer) and isinstance(after, PointerType):
        return state._replace(path=retyped(state.path, after.pointee))
    if isinstance(before, IntegerType) and isinstance(after, IntegerType) and before.width == after.width:
        return state
    return _pure(op, states, subgroup)


def _select_pointer(op: Op, states: list[State], subgroup: Subgroup) -> State:
    condition = states[0]
    if not isinstance(condition, Number) or condition.vector or len(states) != 3:
        return Unknown("depends on a pointer that is picked for each lane")
    return assuming(states[1 if condition.offset else 2], condition.assumes)


def _arithmetic(form: Form) -> Rule:
    name = form.name
    types = [scalar_of(type_) for type_ in (*form.operand_types, *form.result_types)]
    bits = [type_.width for type_ in types if isinstance(type_, IntegerType) and 0 < type_.width <= 64]
    if (
        len(bits) != len(types)
        or not len(form.uses) == len(form.operand_types) == integer_ops(32)[name].operand_count
    ):
        return _pure
    *widths, width = bits

    def scalar(states: Sequence[State]) -> Number | Unknown:
        numbers = [state for state in states if type(state) is Number]
        if len(numbers) < len(states):
            return next((state for state in states if isinstance(state, Unknown)), _MALFORMED)
        return compute(name, numbers, widths, width)

    def on_scalars(op: Op, states: list[State], subgroup: Subgroup) -> State:
        a, b = states[0], states[-1]
        return (
            add(a, b, width)
            if name == "spirv.IAdd" and type(a) is Number and type(b) is Number
            else scalar(states)
        )

    def on_vectors(op: Op, states: list[State], subgroup: Subgroup) -> State:
        return Parts(tuple(map(scalar, zip(*[_parts(state, form.result_types[0]) for state in states]))))

    return on_vectors if isinstance(form.result_types[0], VectorType) else on_scalars


_WITHOUT_OPERANDS: dict[str, Rule] = {
    "spirv.mlir.addressof": _variable,
    "spirv.Variable": _variable,
    "spirv.mlir.referenceof": _spec_constant,
}
_WITH_OPERANDS: dict[str, Rule] = {
    "spirv.Load": _load,
    **dict.fromkeys(ops_that(Effect.INDEXES_POINTER), _access_chain),
    **dict.fromkeys(("spirv.Bitcast", "spirv.KHR.Expect"), _cast),
    **dict.fromkeys(("spirv.CompositeExtract", "spirv.CompositeInsert"), _composite),
    **dict.fromkeys(("spirv.CompositeConstruct", "spirv.VectorShuffle"), _composite),
}


def _is_collective(form: Form) -> bool:
    """Whether the op hands one result to the whole subgroup."""
    operation = form.get("group_operation", EnumAttr)
    if operation:
        return operation.name == "Reduce"
    return "Group" in form.name and form.name.endswith(
        ("Broadcast", "BroadcastFirst", "Ballot", "All", "Any")
    )


def _collective(op: Op, states: list[State], subgroup: Subgroup) -> State:
    scope = op.form.get("execution_scope", EnumAttr)
    is_within_scope = subgroup.count <= subgroup.machine.lanes or (scope and scope.name == "Workgroup")
    return SHARED if is_within_scope else Unknown("differs between subgroups")


@form_query
def rule_for(form: Form) -> tuple[Rule, bool]:
    """The rule of an op, and whether it needs the states of the op's operands."""
    name = form.name
    if form.broken:
        return _not_modelled, False
    if _is_collective(form):
        return _collective, False
    if name in ("spirv.Constant", "arith.constant"):
        constant = constant_value(form.attr("value"))
        return lambda op, states, subgroup: constant, False
    if form.spec is None or len(form.result_types) != 1:
        return _not_modelled, False
    if name in _WITHOUT_OPERANDS:
        return _WITHOUT_OPERANDS[name], False
    if name in _WITH_OPERANDS and form.uses:
        return _WITH_OPERANDS[name], True
    if name == "spirv.Select" and form.uses and isinstance(form.result_types[0], PointerType):
        return _select_pointer, True
    if name in integer_ops(32):
        return _arithmetic(form), True
    is_pure = "Pure" in form.spec.traits or name == "spirv.SpecConstantOperation"
    return (
        (_pure, True)
        if is_pure and name not in ops_that(Effect.CROSSES_LANES) and not form.region_starts
        else (_not_modelled, False)
    )
