"""The steps of ops that make pointers."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache, partial

from spirv_mlir.ir.attributes import StringAttr, SymbolRefAttr
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.types import (
    ArrayType,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    StructType,
    Type,
    VectorType,
)
from spirv_mlir.kernel.lanes.numbers import NO_PITCHES, Number, Vector
from spirv_mlir.kernel.lanes.paths import Path, element_of, member_of, start_of
from spirv_mlir.kernel.lanes.rules import built_in_value
from spirv_mlir.kernel.walk.arithmetic import exact, state_of
from spirv_mlir.kernel.walk.findings import Finding, Forbidden, Overrun, Witness
from spirv_mlir.kernel.walk.memory import Flaw, Local, Memory, Place, Shared
from spirv_mlir.kernel.walk.races import READS, WRITES
from spirv_mlir.kernel.walk.structure import BUFFERS, binding_of, is_only_read
from spirv_mlir.kernel.walk.values import (
    OPAQUE,
    UNIFORM,
    State,
    is_uniform,
    joined,
    lanes_between,
    narrowed,
    number_at,
    taints_of,
)
from spirv_mlir.kernel.walk.workgroup import Stop, Workgroup
from spirv_mlir.spec.effects import Effect, ops_that

_ANY_LENGTH = 1 << 63
_POINTER_STEPS = ops_that(Effect.STEPS_POINTER)
# Each decoration as an attribute and in a type, with the access that it forbids.
_RESTRICTIONS = (("non_writable", "NonWritable", WRITES), ("non_readable", "NonReadable", READS))


def _restriction(variable: Op, decoration: str, verb: str) -> Flaw:
    return Flaw(-1, lambda witness: Forbidden(witness, decoration, variable), verb)


def _built_in(workgroup: Workgroup, name: str) -> State:
    search, group = workgroup.search, workgroup.moment.group
    if "Subgroup" in name:
        workgroup.assume_subgroup_size()
    if name in ("WorkgroupId", "NumWorkgroups"):
        numbers = group if name == "WorkgroupId" else search.groups
        return [Number(None, number) for number in numbers] if numbers else UNIFORM
    size = search.lanes.machine.size if name == "GlobalInvocationId" else None
    return exact(built_in_value(name, search.lanes), [a * b for a, b in zip(group, size or (0, 0, 0))])


def _memory_for(workgroup: Workgroup, variable: Op, name: str, type_: PointerType, key: Hashable) -> Memory:
    form, storage = variable.form, type_.storage
    is_set = "initializer" in form.entries or "linkage_attributes" in form.entries
    if storage == "Workgroup" or storage in BUFFERS:
        shared = Shared(name, variable, type_.pointee, storage)
        shared.is_constant = shared.is_buffer and is_only_read(key, workgroup.search.lanes.function)
        if not shared.is_constant:
            workgroup.shared.append(shared)
        if is_set or "aliased" in form.entries:
            shared.forget(workgroup, workgroup.everyone)
        return shared
    built_in = form.get("built_in", StringAttr) if storage == "Input" else None
    if not built_in and storage != "Private":
        return Memory(name, variable, type_.pointee, storage)
    local = Local(name, variable, type_.pointee, storage)
    if built_in:
        local.write(workgroup, 0, type_.pointee, workgroup.everyone, _built_in(workgroup, built_in.value))
    if is_set or built_in:
        local.touched = workgroup.everyone
    return local


def global_place(workgroup: Workgroup, address: Op) -> State:
    """Where a `spirv.mlir.addressof` points. Variables with one binding are one memory."""
    reference, type_ = address.form.get("variable", SymbolRefAttr), address.results[0].type
    variable = address.lookup(reference) if reference else None
    if variable is None or variable.form.broken or not isinstance(type_, PointerType):
        raise Stop
    if variable not in workgroup.addresses:
        form = variable.form
        key = binding_of(variable)
        if key not in workgroup.globals:
            workgroup.globals[key] = _memory_for(workgroup, variable, str(reference), type_, key)
        # On an image they are about its texels, and a load only fetches the handle.
        marks = form.entries if type_.storage != "UniformConstant" else ()
        flaws = [_restriction(variable, name, verb) for name, _, verb in _RESTRICTIONS if name in marks]
        memory = workgroup.globals[key]
        # Loads are quicker through a pointer with no flaw.
        if isinstance(memory, Shared) and memory.is_constant:
            flaws = [flaw for flaw in flaws if flaw.verb is READS]
        workgroup.addresses[variable] = Place(memory, start_of(type_.pointee), 0, tuple(flaws))
    return workgroup.addresses[variable]


def argument_state(workgroup: Workgroup, function: Op, argument: Value) -> State:
    """What the host passes to an entry point."""
    type_ = argument.type
    if not isinstance(type_, PointerType):
        return UNIFORM
    return Place(_memory_for(workgroup, function, argument.name, type_, argument), start_of(type_.pointee))


def address_of(workgroup: Workgroup, op: Op) -> None:
    workgroup.values[op.results[0]] = global_place(workgroup, op)


def variable(workgroup: Workgroup, op: Op) -> None:
    result = op.results[0]
    if not isinstance(result.type, PointerType):
        raise Stop
    local = Local(result.name, op, result.type.pointee, "Function")
    for initializer in op.operands:
        source = initializer.op
        value = workgroup.values.get(initializer)
        if value is None:
            value = state_of(source.form.attr("value") if source else None, initializer.type)
        local.write(workgroup, 0, local.type, workgroup.active, OPAQUE if isinstance(value, Place) else value)
    workgroup.values[result] = Place(local, start_of(local.type))


def _overrun(
    chain: Op, position: int, index: Number, container: Type, name: str, witness: Witness
) -> Finding:
    kinds = ((VectorType, "vector"), (MatrixType, "matrix"))
    kind = next((word for each, word in kinds if isinstance(container, each)), "array")
    length = None if _length(container) == _ANY_LENGTH else _length(container)
    return Overrun(witness, chain, position, number_at(index, witness.lane), length, kind, name)


def _length(container: Type) -> int:
    """The host chooses that of a buffer's array, and of one whose length is a specialization constant."""
    is_open = type(container) is RuntimeArrayType or (type(container) is ArrayType and container.length)
    return _ANY_LENGTH if is_open else getattr(container, "count", 0)


def _restrictions(struct: StructType, index: int) -> list[tuple[str, str]]:
    """Each decoration of a member that forbids an access, with that access."""
    member = struct.written[index] if struct.written else None
    return [(name, verb) for _, name, verb in _RESTRICTIONS if member and member.decoration(name) is not None]


def access_chain(workgroup: Workgroup, op: Op) -> None:
    values, operands = workgroup.values, op.operands
    base = values.get(operands[0], OPAQUE)
    if type(base) is not Place and type(base := narrowed(base, workgroup.active)) is not Place:
        values[op.results[0]] = OPAQUE
        return
    assert isinstance(base, Place)
    path, offset, flaws, taints = base.path, base.offset, base.flaws, base.taints
    is_known, uniform, steps_base = base.is_known, base.is_uniform, op.form.name in _POINTER_STEPS
    for position in range(1, len(operands)):
        index, container = values.get(operands[position], OPAQUE), path.pointee
        if type(index) is not Number and type(index := narrowed(index, workgroup.active)) is not Number:
            is_known, uniform = False, uniform and is_uniform(index)
            taints, index = joined([*taints, *taints_of(index)]), Number(None, 0)
        assert isinstance(index, Number)
        vector, times = index[0], index[1]
        if type(container) is StructType and not steps_base:
            found = member_of(path, times)
            for name, verb in _restrictions(container, times) if found else ():
                flaws += (_restriction(base.memory.definition, name, verb),)
            times = 1
        else:
            found = element_of(path, vector, NO_PITCHES, steps_base)
            length = _length(container)
            low, high = (vector.low + times, vector.high + times) if vector else (times, times)
            if (low < 0 or high >= length) and length and not steps_base:
                finding = partial(_overrun, op, position, index, container, base.memory.name)
                flaws += (Flaw(~lanes_between(index, 0, length - 1), finding),)
            uniform = uniform and vector is None
        if found is None:
            raise Stop
        path, steps_base = found[0], False
        offset += found[1] * times
    place = values[op.results[0]] = Place(base.memory, path, offset, flaws)
    place.is_known, place.is_uniform, place.taints = is_known, uniform, taints


@lru_cache(4096)
def _flat(path: Path, member: int, indices: Vector | None) -> tuple[Path, int, int, int, int] | None:
    """For an array in a struct: the path to its elements, its offset and stride, and what may be added to
    the indices without leaving it."""
    struct, array = path.pointee, member_of(path, member)
    if not isinstance(struct, StructType) or array is None:
        return None
    found, type_ = element_of(array[0], indices, NO_PITCHES, False), array[0].pointee
    if found is None or isinstance(type_, StructType) or _restrictions(struct, member):
        return None
    low, high = (indices.low, indices.high) if indices else (0, 0)
    return found[0], array[1], found[1], -low, _length(type_) - high


def flat_access_chain(workgroup: Workgroup, op: Op) -> None:
    """The step of a chain with two indices. Compiler output is mostly this: a plain array in a struct."""
    values = workgroup.values
    base, member, index = map(values.get, op.operands)
    if type(base) is Place and type(member) is type(index) is Number and base.is_known and not base.taints:
        assert isinstance(member, Number) and isinstance(index, Number)
        found, times = _flat(base.path, member[1], index[0]), index[1]
        if found and found[3] <= times < found[4]:
            offset = base.offset + found[1] + found[2] * times
            values[op.results[0]] = Place(base.memory, found[0], offset, base.flaws)
            return
    access_chain(workgroup, op)


def cast_pointer(workgroup: Workgroup, op: Op) -> None:
    base, type_ = workgroup.values.get(op.operands[0]), op.results[0].type
    if not isinstance(base, Place) or not isinstance(type_, PointerType):
        return unknown_op(workgroup, op)
    place = workgroup.values[op.results[0]] = Place(base.memory, start_of(type_.pointee), 0, base.flaws)
    place.is_known = place.is_uniform = False
    return None


def unknown_op(workgroup: Workgroup, op: Op) -> None:
    """It may write through any pointer that it is given, and its results are not known."""
    for operand in op.operands:
        if isinstance(operand.type, PointerType):
            place = workgroup.values.get(operand)
            if isinstance(place, Place):
                place.memory.forget(workgroup, workgroup.active)
            elif operand.type.storage != "PhysicalStorageBuffer":
                raise Stop
    workgroup.search.is_complete &= "Image" not in op.form.name
    # It may be how invocations wait for each other.
    workgroup.finds_races &= "Atomic" not in op.form.name
