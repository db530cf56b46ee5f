"""Where the host binds a kernel's buffers."""

from __future__ import annotations

import re

from spirv_mlir.analysis.calls import functions_reached_from, variable_uses
from spirv_mlir.analysis.requirements.decorated import decorations_of
from spirv_mlir.analysis.requirements.needs import enum_name
from spirv_mlir.ir.attributes import TypeAttr, VceAttr
from spirv_mlir.ir.constants import integer_of
from spirv_mlir.ir.loose_attributes import items, value_of
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.types import UNKNOWN, PointerType, RuntimeArrayType, Type

# The descriptor set and the binding. An OpenCL kernel's arguments are set 0, counted from 0.
Slot = tuple[int, int]


def is_kernel(module: Op) -> bool:
    """Whether OpenCL's rules hold, and not Vulkan's."""
    triple = module.form.get("vce_triple", VceAttr)
    return enum_name(module, "memory_model") == "OpenCL" or bool(triple and "Kernel" in triple.capabilities)


def lays_out_workgroup_memory(module: Op | None) -> bool:
    triple = module.form.get("vce_triple", VceAttr) if module else None
    return bool(triple and any("WorkgroupMemoryExplicitLayout" in each for each in triple.capabilities))


def slot_name(slot: Slot) -> str:
    return f"{slot[0]}:{slot[1]}" if slot[0] else str(slot[1])


def slot_of(declared: Op | Value) -> Slot | None:
    """For a global variable, or an entry point's argument."""
    if isinstance(declared, Op):
        binding, set_ = (integer_of(declared.form.attr(name)) for name in ("binding", "descriptor_set"))
        return None if binding is None else (set_ or 0, binding)
    written = items(declared.block.region.op.form.attr("arg_attrs"))[declared.index : declared.index + 1]
    abi = value_of(written[0], "spirv.interface_var_abi") if written else None
    numbers = re.findall(r"\d+", str(abi)) if abi else []
    return (int(numbers[0]), int(numbers[1])) if len(numbers) > 1 else (0, declared.index)


def slots_of(function: Op) -> dict[Slot, Op | Value]:
    """The bindings that an entry point uses, each with a variable or an argument that names it."""
    uses = variable_uses(function.module) if function.module else {}
    declared: list[Op | Value] = [*function.regions[0].blocks[0].arguments]
    declared += [variable for each in functions_reached_from(function) for variable in uses.get(each, ())]
    return {slot: each for each in declared if (slot := slot_of(each))}


def held_type(declared: Op | Value) -> Type:
    """What a binding's bytes are. An OpenCL kernel's pointer stands for an array."""
    written = declared.form.get("type", TypeAttr) if isinstance(declared, Op) else None
    type_ = declared.type if isinstance(declared, Value) else written.value if written else UNKNOWN
    if not isinstance(type_, PointerType):
        return type_
    is_whole = isinstance(declared, Op) or type_.storage in ("StorageBuffer", "Uniform")
    return type_.pointee if is_whole else RuntimeArrayType(type_.pointee)


def decorations_on(declared: Op | Value) -> list[str]:
    """The names of the decorations of a variable or of a function's argument."""
    if isinstance(declared, Op):
        return [each.fact.name for each in decorations_of(declared.form)]
    found = decorations_of(declared.block.region.op.form)
    return [each.fact.name for each in found if each.argument == declared.index]
