"""Gives variables and an entry point's arguments their memory, or a register in its place."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spirv_mlir.analysis.bindings import Slot, decorations_on, held_type, slot_of
from spirv_mlir.analysis.entry_points import entry_points_of
from spirv_mlir.analysis.specialization import symbol_bits
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import StringAttr, SymbolRefAttr, TypeAttr
from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.layout import layout_of
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.names import Variable, is_overlaid
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.rules import RESTRICTIONS, built_in
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects.constants import held
from spirv_mlir.simulator.effects.registry import Effect, effect, rules_at
from spirv_mlir.simulator.effects.transfers import blamed, initialize, load, store
from spirv_mlir.simulator.memory.host import FIRST_VARIABLE, is_array_of_open_buffers
from spirv_mlir.simulator.memory.pointers import START, Address, Pointer, pointee_of, pointer_to
from spirv_mlir.simulator.memory.shapes import Leaf, Shape, check_size, shape_of, zero_of
from spirv_mlir.simulator.memory.storage import Memory, PrivateStorage, Storage
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import EVERYONE, MARK, UNSET, Held, Unsupported, dtype_of

MAX_VARIABLE_BYTES = 16 * 2**20
# What an OpenCL kernel's `Workgroup` argument gets, unless a buffer is given for it.
_LOCAL_ARGUMENT_BYTES = 64 * 2**10
_OVERLAID = "the workgroup's blocks"


def _own_memory(batch: Batch, variable: Variable, space: str, size: int) -> Memory:
    number, is_shared = FIRST_VARIABLE + len(batch.numbered), space == "Workgroup"
    storage = (
        Storage(size, (batch.groups, 1)) if is_shared else PrivateStorage(size, (batch.groups, batch.size))
    )
    memory = Memory(variable, space, number, storage, is_shared=is_shared)
    batch.memories[variable.declared] = batch.numbered[number] = memory
    return memory


def _size(site: Site, type_: t.Type) -> int:
    size = layout_of(type_, rules_at(site)).size
    if size is None:
        raise Unsupported(f"of type `{type_}`")
    if size > MAX_VARIABLE_BYTES:
        raise Unsupported(f"of {size:,} bytes, where the limit is {MAX_VARIABLE_BYTES:,}")
    return size


def _shape(site: Site, type_: t.Type) -> Shape:
    check_size(type_)
    return shape_of(type_, layout_of(type_, rules_at(site)), site.subgroup_size)


@effect("Variable")
def _variable(site: Site) -> Effect:
    variable = Variable(site.op.results[0], pointee_of(site.result_type))
    size, shape = _size(site, variable.type), _shape(site, variable.type) if site.values else None

    def compute(batch: Batch, *first: Held) -> Held:
        memory = batch.memories.get(variable.declared)
        if memory and isinstance(memory.storage, PrivateStorage) and not first:
            memory.storage.forget(batch.active)
        memory = memory or _own_memory(batch, variable, "Function", size)
        if shape:
            initialize(batch, shape, first[0], memory)
        return pointer_to(memory)

    return compute


def variable_in_register(site: Site) -> Effect:
    """Its result is the variable's value, which each store replaces."""
    zero = zero_of(pointee_of(site.result_type), site.subgroup_size)
    unset = Held(zero.data, np.full((1,) * zero.data.ndim, UNSET, MARK))
    return lambda batch, first=unset: first


def load_from_register(site: Site, declared: Value) -> Effect:
    variable, leaf = Variable(declared, site.result_type), _shape(site, site.result_type)
    assert isinstance(leaf, Leaf)
    offsets = leaf.offsets.reshape(*leaf.axes, 1, 1)

    def compute(batch: Batch, value: Held) -> Held:
        if value.undefined is None:
            return value
        return Held(value.data, blamed(batch, variable, offsets, value.undefined, batch.active))

    return compute


@effect("LifetimeStart LifetimeStop")
def _lifetime(site: Site) -> Effect:
    return lambda batch, pointer: None


def _built_in(site: Site, variable: Variable, name: str) -> Effect:
    components = built_in(name)
    if components is None:
        raise Unsupported(f"of the built-in `{name}`")
    scalar, size = t.scalar_of(variable.type), _size(site, variable.type)
    leaf, dtype = _shape(site, scalar), dtype_of(scalar)

    def compute(batch: Batch) -> Held:
        memory = _own_memory(batch, variable, "Input", size)
        numbers = components(batch.launch, batch.group_ids, batch.local_ids)
        for start, component in zip(range(0, size, dtype.itemsize), numbers):
            place = Pointer(memory, START + start, dtype.itemsize)
            store(batch, leaf, Held((START + component).astype(dtype)), memory, place, EVERYONE)
        return pointer_to(memory)

    return compute


def _overlay(site: Site, batch: Batch, first: Variable) -> Memory:
    """The memory of all workgroup blocks. One that the kernel only lists still gives it its zeros."""
    entries = entry_points_of(batch.launch.function)
    declared = {op for each in entries for _, op in each.listed_variables}
    declared |= {op for each in entries for op in each.used_variables}
    blocks = {first}
    for op in declared:
        attr = op.form.get("type", TypeAttr)
        if attr and isinstance(attr.value, t.PointerType) and attr.value.storage == "Workgroup":
            blocks.update(filter(is_overlaid, [Variable(op, attr.value.pointee)]))
    memory = _own_memory(batch, first, "Workgroup", max(layout_of(each.type).size or 0 for each in blocks))
    for each in blocks:
        if each.op.form.attr("initializer"):
            initialize(batch, _shape(site, each.type), zero_of(each.type, site.subgroup_size), memory)
    return memory


def _program_variable(site: Site, variable: Variable, space: str, restrictions: tuple[str, ...]) -> Effect:
    size, initializer = _size(site, variable.type), variable.op.form.attr("initializer")
    shape = _shape(site, variable.type) if initializer else None
    first = initializer and held(
        symbol_bits(variable.op, initializer, site.spec), variable.type, site.subgroup_size
    )

    def memory_for(batch: Batch) -> Memory:
        if space == "CrossWorkgroup":
            return batch.host.device_variable(variable, size)
        if space != "Workgroup" or not is_overlaid(variable):
            return _own_memory(batch, variable, space, size)
        if _OVERLAID not in batch.memories:
            batch.memories[_OVERLAID] = _overlay(site, batch, variable)
        batch.memories[variable.declared] = own = replace(batch.memories[_OVERLAID], variable=variable)
        return own

    def compute(batch: Batch) -> Held:
        if known := batch.host.memories.get(variable):
            return pointer_to(known, restrictions)
        memory = memory_for(batch)
        if shape and first:
            initialize(batch, shape, first, memory)
        return pointer_to(memory, restrictions)

    return compute


def _restrictions(declared: Op | Value) -> tuple[str, ...]:
    return tuple(name for name in decorations_on(declared) if name in RESTRICTIONS)


def _refuse_negative_numbers(variable: Variable, slot: Slot) -> None:
    """MLIR takes them, and wraps them round to numbers that no device has room for."""
    numbers = [("descriptor set", slot[0]), ("binding", slot[1])]
    for type_ in variable.type.walk():
        numbers += [("offset", member.offset or 0) for member in getattr(type_, "written", None) or ()]
        numbers.append(("stride", getattr(type_, "stride", 0)))
    for noun, number in numbers:
        if wrapped(number, 32) < 0:
            raise Refusal(
                f"`{variable.name}` has the {noun} {wrapped(number, 32)}, which must not be negative",
                variable.op,
            )


@effect("mlir.addressof")
def _global_variable(site: Site) -> Effect:
    reference = site.form.get("variable", SymbolRefAttr)
    declared = site.op.lookup(reference) if reference else None
    if declared is None or not isinstance(pointer := site.result_type, t.PointerType):
        raise Unsupported("of an untyped variable")
    variable, space, restrictions = (
        Variable(declared, pointer.pointee),
        pointer.storage,
        _restrictions(declared),
    )
    if name := declared.form.get("built_in", StringAttr):
        return _built_in(site, variable, name.value)
    if space == "PushConstant":
        return lambda batch: pointer_to(batch.host.push_constants(variable))
    if space in ("StorageBuffer", "Uniform", "CrossWorkgroup") and (slot := slot_of(declared)):
        _refuse_negative_numbers(variable, slot)
        if not is_array_of_open_buffers(variable.type, layout_of(variable.type, variable.rules)):
            return lambda batch: pointer_to(batch.host.buffer(slot, variable, space), restrictions)

        def first_buffer(batch: Batch) -> Held:
            address = START + (batch.host.array_of_buffers(slot, variable, space) << 32)
            return Held(Address(Pointer(None, address, restrictions=restrictions)))

        return first_buffer
    if space in ("Workgroup", "Private", "UniformConstant", "CrossWorkgroup"):
        return _program_variable(site, variable, space, restrictions)
    has_binding = space in ("StorageBuffer", "Uniform")
    raise Unsupported("of a buffer with no binding" if has_binding else f"of an `{space}` variable")


def argument(site: Site) -> Effect:
    """What the host passes to an entry point. A value that is no pointer is read from its buffer."""
    (value,) = site.values
    type_, slot, variable = value.type, slot_of(value), Variable(value, held_type(value))
    assert slot is not None
    if not isinstance(type_, t.PointerType):
        shape = _shape(site, type_)

        def passed(batch: Batch) -> Held:
            memory = replace(batch.host.buffer(slot, variable, "Function"), is_shared=False)
            if memory.size < shape.extent:
                raise Refusal(f"`{value.name}` takes {shape.extent} bytes, and its buffer has {memory.size}")
            return load(batch, shape, memory, Pointer(memory, START), EVERYONE)

        return passed

    def compute(batch: Batch) -> Held:
        if type_.storage != "Workgroup":
            return pointer_to(batch.host.buffer(slot, variable, type_.storage), _restrictions(value))
        given = batch.host.bindings.get(slot)
        size = len(given.contents) if given else _LOCAL_ARGUMENT_BYTES
        return pointer_to(_own_memory(batch, variable, "Workgroup", size), _restrictions(value))

    return compute
