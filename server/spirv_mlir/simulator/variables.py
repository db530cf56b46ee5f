"""Gives variables and an entry point's arguments their memory."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from spirv_mlir.analysis.bindings import Slot, decorations_on, held_type, slot_name, slot_of
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import StringAttr, SymbolRefAttr
from spirv_mlir.ir.layout import layout_of
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.simulator.batch import Batch, Launch
from spirv_mlir.simulator.built_ins import BUILT_INS
from spirv_mlir.simulator.constants import symbol_value
from spirv_mlir.simulator.dispatch import Refusal
from spirv_mlir.simulator.effects import Effect, effect, rules_at
from spirv_mlir.simulator.made_up import scalars_in
from spirv_mlir.simulator.memory import (
    WIDEST_CELL,
    Buffer,
    Declared,
    Memory,
    Private,
    Tile,
    number_of,
    slot_numbered,
)
from spirv_mlir.simulator.pointers import SEALS, START, pointee_of, pointer_to
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.transfers import Shape, check_size, load, shape_of, store
from spirv_mlir.simulator.values import EVERYONE, Held, Unsupported, dtype_of

MAX_VARIABLE_BYTES = 16 * 2**20
# What an OpenCL kernel's `Workgroup` argument gets, unless a buffer is given for it.
_LOCAL_ARGUMENT_BYTES = 64 * 2**10
_FIRST_VARIABLE = 1 << 30
# Made-up pointers stand in this much of a runtime array, and lead to bindings below this one.
_POINTER_TABLE_BYTES, _MAX_MADE_UP_BINDING = 512, 4096


def _buffer(launch: Launch, slot: Slot, declared: Declared) -> Buffer:
    if slot not in launch.buffers:
        given, is_written = (
            launch.dispatch.buffers.get(slot),
            launch.written is None or slot in launch.written,
        )
        contents = None if given is None else given.tobytes()
        buffer = launch.buffers[slot] = Buffer(declared, number_of(slot), contents, is_written)
        if slot in launch.watched:
            buffer.watch_writers()
        if given is None:
            _make_up_pointers(launch, buffer)
    return launch.buffers[slot]


def _make_up_pointers(launch: Launch, buffer: Buffer) -> None:
    """Gives a made-up block its fixed part, with each pointer in it aimed at the next free binding."""
    type_, rules = buffer.declared.type, buffer.declared.rules
    size = max(layout_of(type_, rules).extent, _POINTER_TABLE_BYTES)
    scalars = scalars_in(type_, rules, size if buffer.can_grow else buffer.size)
    pointers = {int(n): each for each, starts in scalars if isinstance(each, t.PointerType) for n in starts}
    if (end := max([layout_of(type_, rules).extent, *(start + 8 for start in pointers)])) > buffer.size:
        buffer.reach(end)
    free = ((0, n) for n in range(_MAX_MADE_UP_BINDING) if (0, n) not in launch.claimed)
    for start, slot in zip(sorted(pointers), free):
        launch.claimed[slot] = pointers[start].pointee
        buffer.contents[start : start + 8] = np.array([number_of(slot) << 32]).view(np.uint8)


def memory_numbered(batch: Batch, number: int, user: Op) -> Memory | None:
    """The memory whose addresses start with this number. A buffer may be reached by address alone."""
    launch, slot = batch.launch, slot_numbered(number)
    if slot not in launch.claimed and slot not in launch.dispatch.buffers:
        return batch.numbered.get(number)
    pointer = next(value.type for value in user.operands if isinstance(value.type, t.PointerType))
    type_ = launch.claimed.get(slot) or pointer.pointee
    if layout_of(type_, launch.rules).size:
        type_ = t.RuntimeArrayType(type_)
    return _buffer(launch, slot, Declared(f"buffer {slot_name(slot)}", type_, user, launch.rules))


def _own_memory(batch: Batch, key: Hashable, declared: Declared, size: int, is_shared: bool) -> Memory:
    number = _FIRST_VARIABLE + len(batch.numbered)
    memory: Memory = (
        Tile(declared, number, size, batch.groups)
        if is_shared
        else Private(declared, number, size, (batch.groups, batch.size))
    )
    batch.memories[key] = batch.numbered[number] = memory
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
    op, type_ = site.op, pointee_of(site.result_type)
    declared, size = Declared(op.results[0].name, type_, op, rules_at(site)), _size(site, type_)
    shape = _shape(site, type_) if op.operands else None

    def compute(batch: Batch, *first: Held) -> Held:
        memory = batch.memories.get(op)
        if isinstance(memory, Private) and not first:
            memory.forget(batch.active)
        memory = memory or _own_memory(batch, op, declared, size, is_shared=False)
        if shape:
            store(batch, None, shape, first[0], memory, START, batch.active, WIDEST_CELL)
        return pointer_to(memory)

    return compute


@effect("LifetimeStart LifetimeStop")
def _lifetime(site: Site) -> Effect:
    return lambda batch, pointer: None


def _built_in(site: Site, declared: Declared, name: str) -> Effect:
    components = BUILT_INS.get(name.removesuffix("KHR"))
    if components is None:
        raise Unsupported(f"of the built-in `{name}`")
    scalar, size = t.scalar_of(declared.type), _size(site, declared.type)
    leaf, dtype = _shape(site, scalar), dtype_of(scalar)

    def compute(batch: Batch) -> Held:
        memory = _own_memory(batch, declared.op, declared, size, is_shared=False)
        for index, numbers in enumerate(components(batch)[: size // dtype.itemsize]):
            value = Held((START + numbers).astype(dtype))
            store(batch, None, leaf, value, memory, START + index * dtype.itemsize, EVERYONE, dtype.itemsize)
        return pointer_to(memory)

    return compute


def _push_constants(declared: Declared) -> Effect:
    def compute(batch: Batch) -> Held:
        launch = batch.launch
        if launch.push is None:
            given = launch.dispatch.push
            padded = given.ljust(layout_of(declared.type, declared.rules).extent, b"\0")
            launch.push = Buffer(declared, _FIRST_VARIABLE - 1, padded, is_checked=False)
            if not given:
                _make_up_pointers(launch, launch.push)
        batch.numbered[launch.push.number] = launch.push
        return pointer_to(launch.push)

    return compute


def _program_variable(site: Site, declared: Declared, is_shared: bool, seals: tuple[str, ...]) -> Effect:
    variable, size = declared.op, _size(site, declared.type)
    initializer = variable.form.attr("initializer")
    shape = _shape(site, declared.type) if initializer else None
    if initializer:
        symbol_value(variable, initializer, {}, site.subgroup_size)
    # Workgroup blocks with an explicit layout all lie over each other.
    is_block = is_shared and any(each.name == "Block" for each in getattr(declared.type, "decorations", ()))
    key = "blocks" if is_block else variable

    def compute(batch: Batch) -> Held:
        memory = batch.memories.get(key) or _own_memory(batch, key, declared, size, is_shared)
        if size > memory.size and isinstance(memory, Tile):
            memory.enlarge(size)
        if shape:
            value = symbol_value(variable, initializer, batch.launch.dispatch.spec, site.subgroup_size)
            store(batch, None, shape, value, memory, START, EVERYONE, WIDEST_CELL)
        return pointer_to(memory, seals)

    return compute


def _is_array_of_open_blocks(declared: Declared) -> bool:
    """An array's buffers lie end to end in their binding's bytes, so each needs a size."""
    is_array = isinstance(declared.type, (t.ArrayType, t.RuntimeArrayType))
    return is_array and layout_of(declared.type, declared.rules).stride is None


@effect("mlir.addressof")
def _global_variable(site: Site) -> Effect:
    reference = site.form.get("variable", SymbolRefAttr)
    variable = site.op.lookup(reference) if reference else None
    if variable is None or not isinstance(pointer := site.result_type, t.PointerType):
        raise Unsupported("of an untyped variable")
    declared = Declared(f"@{variable.form.symbol}", pointer.pointee, variable, rules_at(site))
    seals = tuple(name for name in decorations_on(variable) if name in SEALS)
    if built_in := variable.form.get("built_in", StringAttr):
        return _built_in(site, declared, built_in.value)
    if pointer.storage == "PushConstant":
        return _push_constants(declared)
    if pointer.storage in ("StorageBuffer", "Uniform") and _is_array_of_open_blocks(declared):
        raise Unsupported("of an array of buffers that have no fixed size")
    if pointer.storage in ("StorageBuffer", "Uniform", "CrossWorkgroup") and (slot := slot_of(variable)):
        return lambda batch: pointer_to(_buffer(batch.launch, slot, declared), seals)
    if pointer.storage == "CrossWorkgroup":
        return _device_variable(site, declared, seals)
    if pointer.storage in ("Workgroup", "Private", "UniformConstant"):
        return _program_variable(site, declared, pointer.storage == "Workgroup", seals)
    has_binding = pointer.storage in ("StorageBuffer", "Uniform")
    raise Unsupported("of a buffer with no binding" if has_binding else f"of an `{pointer.storage}` variable")


def _device_variable(site: Site, declared: Declared, seals: tuple[str, ...]) -> Effect:
    """An OpenCL variable that all workgroups share, and that starts as zeros."""
    size, initializer = _size(site, declared.type), declared.op.form.attr("initializer")
    shape = _shape(site, declared.type) if initializer else None

    def compute(batch: Batch) -> Held:
        known = batch.launch.variables
        if declared.op not in known:
            known[declared.op] = Buffer(declared, _FIRST_VARIABLE - 2 - len(known), bytes(size), True)
            if shape:
                value = symbol_value(declared.op, initializer, batch.launch.dispatch.spec, site.subgroup_size)
                store(batch, None, shape, value, known[declared.op], START, EVERYONE, WIDEST_CELL)
        batch.numbered[known[declared.op].number] = known[declared.op]
        return pointer_to(known[declared.op], seals)

    return compute


def argument(site: Site, value: Value) -> Effect:
    """What the host passes to an entry point. A value that is no pointer is read from its buffer."""
    function, type_, slot = site.op, value.type, slot_of(value)
    seals = tuple(name for name in decorations_on(value) if name in SEALS)
    assert slot is not None
    if not isinstance(type_, t.PointerType):
        shape = _shape(site, type_)

        def passed(batch: Batch) -> Held:
            buffer = _buffer(batch.launch, slot, Declared(value.name, type_, function, rules_at(site)))
            if buffer.size < shape.extent:
                raise Refusal(f"`{value.name}` takes {shape.extent} bytes, and its buffer has {buffer.size}")
            return load(batch, function, shape, buffer, START, EVERYONE, WIDEST_CELL)

        return passed
    declared = Declared(value.name, held_type(value), function, rules_at(site))

    def compute(batch: Batch) -> Held:
        if type_.storage != "Workgroup":
            return pointer_to(_buffer(batch.launch, slot, declared), seals)
        given = batch.launch.dispatch.buffers.get(slot)
        size = _LOCAL_ARGUMENT_BYTES if given is None else given.nbytes
        return pointer_to(_own_memory(batch, value, declared, size, is_shared=True), seals)

    return compute
