"""Entry points: what each reaches and uses, its execution modes, and the size of its workgroups.

A question about one function reads the symbol table for that name; only `entry_points` reads them all.
"""

from __future__ import annotations

from functools import cached_property

from spirv_mlir.analysis.calls import (
    declarations,
    functions_reached_from,
    functions_reaching,
    users_of,
    variable_uses,
)
from spirv_mlir.analysis.requirements.needs import enum_name
from spirv_mlir.analysis.specialization import Specialization, symbol_integer
from spirv_mlir.ir.attributes import Attr, DenseAttr, StringAttr, SymbolRefAttr
from spirv_mlir.ir.constants import integer_of
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.loose_attributes import integers, items, value_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import module_query

MODE_OPS = ("spirv.ExecutionMode", "spirv.ExecutionModeId")
SIZE_CONSTANT_OPS = ("spirv.Constant", "spirv.SpecConstant", "spirv.SpecConstantComposite")


class EntryPoint:
    """A `spirv.EntryPoint` and its function. Each fact is worked out when first read."""

    def __init__(self, op: Op, function: Op) -> None:
        self.op, self.function = op, function
        self.model = enum_name(op, "execution_model")
        # As messages quote it.
        self.name = f"`@{function.form.symbol}`"

    @cached_property
    def modes(self) -> dict[str, list[int]]:
        return execution_modes(self.function)

    @cached_property
    def interface(self) -> list[SymbolRefAttr]:
        return [item for item in items(self.op.form.attr("interface")) if isinstance(item, SymbolRefAttr)]

    @cached_property
    def listed_variables(self) -> list[tuple[SymbolRefAttr, Op]]:
        """The interface, as far as it names variables."""
        table = self.op.block.region
        found = [(reference, table.symbol(reference.name)) for reference in self.interface]
        return [(reference, op) for reference, op in found if op and op.form.name == "spirv.GlobalVariable"]

    @cached_property
    def used_variables(self) -> dict[Op, list[Op]]:
        """Each global variable that it uses, even through calls, with the ops that take its address."""
        uses = variable_uses(self.op.module) if self.op.module else {}
        found: dict[Op, list[Op]] = {}
        for function in functions_reached_from(self.function):
            for variable, addresses in uses.get(function, {}).items():
                found.setdefault(variable, []).extend(addresses)
        return found


def named_function(op: Op) -> Op | None:
    """The function that an entry point or an execution mode names."""
    reference = op.form.get("fn", SymbolRefAttr)
    function = op.lookup(reference) if reference else None
    return function if function and function.form.name == "spirv.func" and function.form.spec else None


def _ops_naming(function: Op, *names: str) -> list[Op]:
    beside = (op for op in users_of(function, *names) if op.block.region is function.block.region)
    return [op for op in beside if op.form.spec and named_function(op) is function]


@module_query
def entry_points(module: Op) -> list[EntryPoint]:
    declared = declarations(module).get("spirv.EntryPoint", ())
    return [EntryPoint(op, function) for op in declared if (function := named_function(op))]


def entry_points_of(function: Op) -> list[EntryPoint]:
    """A function may be an entry point once for each execution model."""
    return [EntryPoint(op, function) for op in _ops_naming(function, "spirv.EntryPoint")]


def entry_points_reaching(function: Op) -> list[EntryPoint]:
    return [entry for caller in functions_reaching(function) for entry in entry_points_of(caller)]


def is_entry(function: Op) -> bool:
    """Whether the host starts this function, by a `spirv.EntryPoint` or the ABI that lowers to one."""
    return "spirv.entry_point_abi" in function.form.entries or bool(entry_points_of(function))


def mode_ops(function: Op) -> list[Op]:
    return _ops_naming(function, *MODE_OPS)


def mode_name(mode: Op) -> str:
    return enum_name(mode, "execution_mode")


def mode_values(mode: Op, specialization: Specialization | None = None) -> list[int]:
    """A mode's numbers, or those of the constants that it names. Empty if any is not known."""
    return _numbers(mode, mode.form.attr("values"), specialization or {})


def execution_modes(function: Op, specialization: Specialization | None = None) -> dict[str, list[int]]:
    """The numbers of each mode that is set on a function, under Khronos's main name. The first set wins."""
    modes: dict[str, list[int]] = {}
    for op in mode_ops(function):
        modes.setdefault(mode_name(op), mode_values(op, specialization))
    return modes


def _numbers(holder: Op, listed: Attr | None, specialization: Specialization) -> list[int]:
    numbers = []
    for item in items(listed):
        is_symbol = isinstance(item, SymbolRefAttr)
        number = symbol_integer(holder, item, specialization) if is_symbol else integer_of(item)
        if number is None:
            return []
        numbers.append(number)
    return numbers


def is_workgroup_size(form: Form) -> bool:
    """Whether this is a constant that stands in for the `LocalSize` mode."""
    built_in = form.get("built_in", StringAttr) if form.name in SIZE_CONSTANT_OPS else None
    return built_in is not None and built_in.value == "WorkgroupSize"


@module_query
def workgroup_size_constant(module: Op) -> Op | None:
    return next((op for op in module.body if is_workgroup_size(op.form)), None)


def _constant_size(constant: Op, specialization: Specialization) -> list[int]:
    if dense := constant.form.get("value", DenseAttr):
        values = list(dense.values or ())
        return values * 3 if len(values) == 1 else values
    listed = constant.form.attr("constituents") or constant.form.attr("value")
    return _numbers(constant, listed, specialization)


@module_query
def _common_modes(module: Op) -> dict[str, list[int]]:
    first, *others = [_by_literal_name(entry.modes) for entry in entry_points(module)] or [{}]
    return {name: values for name, values in first.items() if all(o.get(name) == values for o in others)}


def _by_literal_name(modes: dict[str, list[int]]) -> dict[str, list[int]]:
    """`LocalSizeId` says what `LocalSize` does."""
    return {name.removesuffix("Id"): values for name, values in modes.items()}


def _modes_in_force(function: Op, specialization: Specialization | None) -> dict[str, list[int]]:
    """A function's own modes or, if it is only called, those on which all entry points agree."""
    module = function.module
    if module is None or module.regions[0].symbol(function.form.symbol or "") is not function:
        return {}
    if _ops_naming(function, "spirv.EntryPoint", *MODE_OPS):
        return _by_literal_name(execution_modes(function, specialization))
    return _common_modes(module)


def workgroup_size(function: Op, specialization: Specialization | None = None) -> tuple[int, ...] | None:
    """The extents in x, y and z of the workgroups that run a function, if anything gives them.

    A `WorkgroupSize` constant overrides the `LocalSize` and `LocalSizeId` modes. Before a function is
    lowered, `spirv.entry_point_abi` or `gpu.known_block_size` gives its size.
    """
    constant = workgroup_size_constant(function.module) if function.module else None
    sizes = (
        _constant_size(constant, specialization or {})
        if constant
        else _modes_in_force(function, specialization).get("LocalSize"),
        integers(value_of(function.form.attr("spirv.entry_point_abi"), "workgroup_size")),
        integers(function.form.attr("gpu.known_block_size")),
    )
    return next(((*size, 1, 1)[:3] for size in sizes if size and len(size) <= 3 and min(size) > 0), None)


def workgroup_size_source(function: Op) -> Op | None:
    """The constant or the execution mode that gives a function's workgroup size."""
    constant = workgroup_size_constant(function.module) if function.module else None
    modes = (op for op in mode_ops(function) if mode_name(op).removesuffix("Id") == "LocalSize")
    return constant or next(modes, None)


def subgroup_size(function: Op) -> int | None:
    """The subgroup size that a function asks for. Without one, it is the target's."""
    abi = function.form.attr("spirv.entry_point_abi")
    sizes = (
        *_modes_in_force(function, None).get("SubgroupSize", ()),
        integer_of(value_of(abi, "subgroup_size")),
    )
    return next((size for size in sizes if size and size > 0), None)
