"""Holds what a launch asks of a device against the limits of a target."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from spirv_mlir.analysis.calls import functions_reached_from, variable_uses
from spirv_mlir.analysis.entry_points import workgroup_size_source
from spirv_mlir.analysis.target import Target, target_inside
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import TypeAttr
from spirv_mlir.ir.layout import PACKED, Rules, size_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.names import Variable, is_overlaid
from spirv_mlir.kernel.program.spellings import Spellings
from spirv_mlir.text.diagnostics import Diagnostic, Note, Severity

_BOOLEAN_BYTES = 4
_MAX_NOTES = 8
# By the field of a `Target` that has the limit.
_NEEDS = {
    "max_memory": "{name} uses {need:,} bytes of workgroup memory",
    "max_invocations": "a workgroup of {name} has {need:,} invocations",
    "max_workgroup_size": "a workgroup of {name} has a size of {need:,} in {axis}",
    "max_workgroup_count": "{name} is launched as {need:,} workgroups in {axis}",
}


class Excess(NamedTuple):
    """A launch has a `need` beyond the `limit` in one `field` of a `Target`."""

    field: str
    need: int
    limit: int
    axis: str = ""


def workgroup_variables(launch: Launch, rules: Rules = PACKED) -> dict[Op, int]:
    """The bytes of each that a launch uses, largest first, with the padding that `rules` add.

    Blocks are laid over each other, so only the largest of them is listed. Raises `Refusal`.
    """
    rules = rules._replace(boolean_size=_BOOLEAN_BYTES)
    uses, spellings, sizes, blocks = variable_uses(launch.module), Spellings(launch.spec), {}, []
    for variable in {
        each for function in functions_reached_from(launch.function) for each in uses.get(function, ())
    }:
        attr = variable.form.get("type", TypeAttr)
        if attr and isinstance(attr.value, t.PointerType) and attr.value.storage == "Workgroup":
            sizes[variable] = size_of(spellings.sized(variable, attr.value.pointee), rules) or 0
            blocks += [variable] * is_overlaid(Variable(variable, attr.value.pointee))
    ordered = sorted(sizes, key=lambda variable: (-sizes[variable], variable.start))
    hidden = [variable for variable in ordered if variable in blocks][1:]
    return {variable: sizes[variable] for variable in ordered if variable not in hidden}


def excesses(launch: Launch, target: Target) -> Iterator[Excess]:
    """A limit of 0 or None is not known."""
    if target.max_memory and (total := sum(workgroup_variables(launch).values())) > target.max_memory:
        yield Excess("max_memory", total, target.max_memory)
    by_axis = {"max_workgroup_size": launch.workgroup_size, "max_workgroup_count": launch.groups}
    if target.max_invocations and prod(launch.workgroup_size) > target.max_invocations:
        yield Excess("max_invocations", prod(by_axis.pop("max_workgroup_size")), target.max_invocations)
    for field, needs in by_axis.items():
        for axis, need, limit in zip("xyz", needs, getattr(target, field)):
            if 0 < limit < need:
                yield Excess(field, need, limit, axis)


def worded(excess: Excess, launch: Launch, target: Target, allows: str) -> Diagnostic:
    """`allows` leads up to the limit, as in "the device allows"."""
    function, notes = launch.function, []
    span = function.at(function.form.symbol_span)
    if excess.field == "max_memory":
        variables = workgroup_variables(launch).items()
        first, *notes = [Note(op.at(op.form.symbol_span), f"takes {size:,} bytes") for op, size in variables][
            :_MAX_NOTES
        ]
        span = first.span
    elif excess.field != "max_workgroup_count":
        source = workgroup_size_source(function) or function
        span = source.at(source.form.attr_span("values"))
    notes += [Note(target.spans[excess.field], "the limit")] if excess.field in target.spans else []
    need = _NEEDS[excess.field].format(name=f"`@{function.form.symbol}`", need=excess.need, axis=excess.axis)
    return Diagnostic(span, f"{need}, but {allows} {excess.limit:,}", notes, code="device-limit")


def over_limits(launch: Launch) -> list[Diagnostic]:
    """For the target around the kernel, or that of the settings. Raises `Refusal`."""
    target = target_inside(launch.function)
    return (
        [worded(each, launch, target, f"{target.title} allows") for each in excesses(launch, target)]
        if target
        else []
    )


def over_vulkan_minimum(launch: Launch) -> list[Diagnostic]:
    """Infos, for a kernel with no target that is checked for a version of Vulkan. Raises `Refusal`."""
    version = launch.function.piece.settings.target_env or ""
    if not version.startswith("vulkan") or target_inside(launch.function):
        return []
    most = 256 if version >= "vulkan1.4" else 128
    least = Target(None, (most, most, 64), most, 16384, ())._replace(max_workgroup_count=(65535,) * 3)
    found = [worded(each, launch, least, "Vulkan guarantees only") for each in excesses(launch, least)]
    return [each._replace(severity=Severity.INFO) for each in found]
