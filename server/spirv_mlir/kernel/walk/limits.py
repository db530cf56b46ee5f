"""Holds what a kernel asks of a device against the limits of its target."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from spirv_mlir.analysis.entry_points import entry_points_of, mode_name, mode_ops, workgroup_size_constant
from spirv_mlir.analysis.target import Target, target_inside
from spirv_mlir.ir.attributes import TypeAttr
from spirv_mlir.ir.layout import size_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import PointerType
from spirv_mlir.text.statement import Span

_VULKAN_COUNT = (65535, 65535, 65535)


class Excess(NamedTuple):
    """`message` is about `span`. It `is_minimum` where the limit is only what every Vulkan device has."""

    span: Span
    message: str
    related: Sequence[tuple[Span, str]]
    is_minimum: bool


def _vulkan_minimum(version: str) -> Target:
    most = 256 if version >= "vulkan1.4" else 128
    return Target(None, (most, most, 64), most, 16384, ())


def _workgroup_variables(function: Op) -> dict[Op, int]:
    """The bytes of each that an entry point uses, without any padding that a driver may add."""
    sizes = {}
    for entry in entry_points_of(function):
        for variable in entry.used_variables:
            attr = variable.form.get("type", TypeAttr)
            if attr and isinstance(attr.value, PointerType) and attr.value.storage == "Workgroup":
                sizes[variable] = size_of(attr.value.pointee) or 0
    return dict(sorted(sizes.items(), key=lambda item: (-item[1], item[0].start)))


def exceeded_limits(function: Op, size: Sequence[int] | None, groups: Sequence[int] | None) -> list[Excess]:
    """For an entry point launched as `groups` workgroups of `size` invocations, where those are known."""
    target, environment = target_inside(function), function.piece.settings.target_env or ""
    is_minimum = target is None
    if is_minimum and not environment.startswith("vulkan"):
        return []
    target = target or _vulkan_minimum(environment)
    allows = "Vulkan guarantees only" if is_minimum else f"{target.title} allows"
    return [
        Excess(
            span,
            f"{need}, but {allows} {limit:,}",
            [*related, *[(target.spans[field], "the limit") for _ in range(field in target.spans)]],
            is_minimum,
        )
        for span, need, limit, field, related in _needs(
            function, target, size or (), groups or (), is_minimum
        )
    ]


def _needs(
    function: Op, target: Target, size: Sequence[int], groups: Sequence[int], is_minimum: bool
) -> Iterator[tuple[Span, str, int, str, list[tuple[Span, str]]]]:
    variables, name = _workgroup_variables(function), f"`@{function.form.symbol}`"
    # Variables that are laid over each other take the room of the largest.
    overlap = any("aliased" in variable.form.entries for variable in variables)
    total = max(variables.values(), default=0) if overlap else sum(variables.values())
    if target.max_memory and total > target.max_memory:
        places = [(op.at(op.form.symbol_span), f"takes {taken:,} bytes") for op, taken in variables.items()]
        need = f"{name} uses {total:,} bytes of workgroup memory"
        yield places[0][0], need, target.max_memory, "max_memory", places[1:8]
    modes = [op for op in mode_ops(function) if mode_name(op).removesuffix("Id") == "LocalSize"]
    source = (function.module and workgroup_size_constant(function.module)) or next(iter(modes), function)
    where = source.at(source.form.attr_span("values"))
    if target.max_invocations and prod(size) > target.max_invocations:
        need = f"a workgroup of {name} has {prod(size):,} invocations"
        yield where, need, target.max_invocations, "max_invocations", []
    else:
        for axis, extent, limit in zip("xyz", size, target.max_workgroup_size):
            if 0 < limit < extent:
                need = f"a workgroup of {name} has a size of {extent:,} in {axis}"
                yield where, need, limit, "max_workgroup_size", []
    for axis, count, limit in zip("xyz", groups, _VULKAN_COUNT if is_minimum else target.max_workgroup_count):
        if 0 < limit < count:
            need = f"{name} is launched as {count:,} workgroups in {axis}"
            yield function.at(function.form.symbol_span), need, limit, "max_workgroup_count", []
