"""What a host gives a kernel, by name: its buffers, its parameters and its specialization constants."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot, held_type, is_kernel, slot_name, slot_of, slots_of
from spirv_mlir.analysis.calls import declarations, functions_reached_from, variable_uses
from spirv_mlir.analysis.requirements.needs import enum_name
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import TypeAttr, type_of
from spirv_mlir.ir.constants import constant_integer, integer_of, scalar_bits
from spirv_mlir.ir.layout import Layout, layout_of
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.queries import function_query, module_query
from spirv_mlir.kernel.launch.arrays import Scalar
from spirv_mlir.kernel.names import Variable, is_generated, member_names, name_of
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.wording import listed, nearest, shortened

# Of the scalars in one block. Those after them are data, and no parameters.
MAX_PARAMETERS = 1024
_MAX_LISTED = 30
_NUMBERED_SLOT = re.compile(r"(?:([0-9]{1,9})\s*:\s*)?([0-9]{1,9})")


def no_such(noun: str, name: str, known: Iterable[str]) -> Refusal:
    known = list(known)
    meant = nearest(name, known)
    others = listed([f"`{each}`" for each in known[:_MAX_LISTED]], "and") or "none"
    advice = f"did you mean `{meant}`?" if meant and not meant.isdecimal() else f"it has {others}"
    return Refusal(f"the kernel has no {noun} `{shortened(name)}`; {advice}")


def buffers_of(function: Op) -> dict[Slot, list[Variable]]:
    """Each binding that a kernel or its module declares, with its variables. Those that it uses lead."""
    variables = declarations(function.module).get("spirv.GlobalVariable", ()) if function.module else ()
    found: dict[Slot, list[Variable]] = {}
    for declared in dict.fromkeys([*slots_of(function).values(), *variables]):
        if slot := slot_of(declared):
            found.setdefault(slot, []).append(Variable(declared, held_type(declared)))
    return dict(sorted(found.items()))


def _names_of_buffer(variable: Variable) -> Iterator[str]:
    yield variable.name.lstrip("@%")
    yield name_of(variable.declared).lstrip("@%")
    if isinstance(block := variable.type, t.StructType):
        members = member_names(variable.declared.block.region.module, block)
        yield from filter(None, [block.name, *members[: len(members) == 1]])


def slot_called(function: Op, name: str) -> Slot:
    """`name` is `[SET:]BINDING`, or that of the variable, its block or its only member."""
    module, buffers = function.module, buffers_of(function)
    assert module is not None
    if numbered := _NUMBERED_SLOT.fullmatch(name):
        slot = int(numbered[1] or 0), int(numbered[2])
        # With physical addressing a kernel may reach any buffer, by its address.
        if slot in buffers or enum_name(module, "addressing_model") == "PhysicalStorageBuffer64":
            return slot
        known = listed([*map(slot_name, buffers)][:_MAX_LISTED], "and") or "none"
        raise Refusal(
            f"the kernel has no {'argument' if is_kernel(module) else 'binding'} {name}; it has {known}"
        )
    names = {slot: [n for each in own for n in _names_of_buffer(each)] for slot, own in buffers.items()}
    slots = [slot for slot, own in names.items() if name.lstrip("@%") in own]
    if len(slots) > 1:
        raise Refusal(
            f"`{shortened(name)}` names the bindings {listed(map(slot_name, slots), 'and')}; give one"
        )
    if not slots:
        raise no_such("buffer", name, [own[0] for own in names.values()])
    return slots[0]


class Parameter(NamedTuple):
    """One scalar of the push constants, of a uniform buffer, or among an OpenCL kernel's arguments.

    `slot` is None for a push constant. `type` may be a pointer's.
    """

    name: str
    slot: Slot | None
    offset: int
    size: int
    type: t.Type
    # Whether the kernel may read it, as far as constant indices show.
    is_read: bool
    # With the variable's name in front, as in `p.cols`.
    full_name: str


def _scalars(type_: t.Type, layout: Layout, start: int) -> Iterator[tuple[int, int, t.Type]]:
    """The offset, the size and the type of each. A runtime array has none."""
    if not layout.parts and layout.size:
        yield start, layout.size, type_
    for index in range(t.part_count(type_) or 0 if layout.parts else 0):
        part, offset = t.part_type(type_, index), layout.offset(index)
        if part and offset is not None:
            yield from _scalars(part, layout.part(index), start + offset)


def _bytes_read(pointer: Value, type_: t.Type, layout: Layout, start: int) -> Iterator[range]:
    """The ranges that the uses of a pointer may reach."""
    for user in pointer.uses:
        if (
            user.name not in ops_that(Effect.INDEXES_POINTER) - ops_that(Effect.STEPS_POINTER)
            or not user.results
        ):
            yield range(start, start + layout.extent)
            continue
        part, inner, first = type_, layout, start
        for index in map(constant_integer, user.operands[1:]):
            offset = None if index is None or not inner.parts else inner.offset(index)
            if index is None or offset is None:
                yield range(first, first + inner.extent)
                break
            part, inner, first = t.part_type(part, index) or t.UNKNOWN, inner.part(index), first + offset
        else:
            yield from _bytes_read(user.results[0], part, inner, first)


def _parameter_blocks(function: Op) -> dict[Op | Value, list[Value]]:
    """Each variable or argument that holds parameters, with the values that stand for it."""
    blocks: dict[Op | Value, list[Value]] = {}
    uses = variable_uses(function.module) if function.module else {}
    for reached in functions_reached_from(function):
        for variable, addresses in uses.get(reached, {}).items():
            attr = variable.form.get("type", TypeAttr)
            storage = getattr(attr.value, "storage", "") if attr else ""
            is_storage = any(
                each.name == "BufferBlock" for each in getattr(held_type(variable), "decorations", ())
            )
            if storage == "PushConstant" or (storage == "Uniform" and slot_of(variable) and not is_storage):
                blocks.setdefault(variable, []).extend(op.results[0] for op in addresses)
    for argument in function.regions[0].blocks[0].arguments:
        if not isinstance(argument.type, t.PointerType):
            blocks[argument] = [argument]
    return blocks


@function_query
def parameters_of(function: Op) -> list[Parameter]:
    """The push constants first, and each block's in the order of its members."""
    found: dict[tuple[Slot | None, int], Parameter] = {}
    for declared, pointers in _parameter_blocks(function).items():
        variable, slot = Variable(declared, held_type(declared)), slot_of(declared)
        layout = layout_of(variable.type, variable.rules)
        ranges = {each for pointer in pointers for each in _bytes_read(pointer, variable.type, layout, 0)}
        for offset, size, type_ in islice(_scalars(variable.type, layout, 0), MAX_PARAMETERS):
            path, full_name = variable.path(offset), variable.element(offset).lstrip("@%")
            name = path[1:] if path.startswith(".") else f"push{path}" if slot is None else full_name
            is_read = any(offset in each for each in ranges)
            if is_read or (slot, offset) not in found:
                found[slot, offset] = Parameter(name, slot, offset, size, type_, is_read, full_name)
    parameters = sorted(found.values(), key=lambda each: (each.slot or (-1, -1), each.offset))
    seen: set[str] = set()
    for index, each in enumerate(parameters):
        parameters[index] = each._replace(name=each.full_name) if each.name in seen else each
        seen.add(each.name)
    return parameters


def parameter_called(function: Op, name: str, is_push: bool) -> Parameter:
    own = [each for each in parameters_of(function) if (each.slot is None) == is_push]
    wanted = re.sub(r"\.([xyzw])$", lambda axis: f"[{'xyzw'.index(axis[1])}]", name.lstrip("@%"))
    for spelling in (name, wanted):
        if found := next((each for each in own if spelling in (each.name, each.full_name)), None):
            return found
    raise no_such("push constant" if is_push else "uniform", name, [each.name for each in own])


class SpecConstant(NamedTuple):
    """All specialization constants with one id. `op` is the one that the author wrote."""

    id: int
    op: Op
    type: Scalar
    default: int
    names: tuple[str, ...]

    @property
    def name(self) -> str:
        symbol = self.op.form.symbol or ""
        return str(self.id) if is_generated(symbol) else symbol


@module_query
def spec_constants_of(module: Op) -> dict[int, SpecConstant]:
    """glslang gives `local_size_x_id` a constant of its own, with no name and a default of 1."""
    sharing: dict[int, list[SpecConstant]] = {}
    for op in declarations(module).get("spirv.SpecConstant", ()):
        spec_id, default = integer_of(op.form.attr("spec_id")), op.form.attr("default_value")
        type_, bits = type_of(default), scalar_bits(default)
        if spec_id is not None and bits is not None and isinstance(type_, (t.IntegerType, t.FloatType)):
            constant = SpecConstant(spec_id, op, type_, bits % (1 << type_.width), (op.form.symbol or "",))
            sharing.setdefault(spec_id, []).append(constant)
    return {
        spec_id: min(own, key=lambda each: (is_generated(each.names[0]), each.default == 1))._replace(
            names=tuple(each.names[0] for each in own)
        )
        for spec_id, own in sorted(sharing.items())
    }
