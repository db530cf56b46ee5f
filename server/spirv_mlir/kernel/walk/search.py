"""Searches an entry point for hazards, in its first workgroup and, where their count is known, a few more."""

from __future__ import annotations

from contextlib import suppress

from spirv_mlir.analysis.entry_points import (
    entry_points_of,
    mode_name,
    mode_ops,
    workgroup_size_constant,
)
from spirv_mlir.analysis.exports import workgroup_count
from spirv_mlir.analysis.requirements.needs import enum_name
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.lanes.machine import Subgroup, subgroups_of, whole_workgroup
from spirv_mlir.kernel.walk.findings import CutShort, Race
from spirv_mlir.kernel.walk.pointers import argument_state
from spirv_mlir.kernel.walk.races import READS, Log, report_races
from spirv_mlir.kernel.walk.walk import Walk
from spirv_mlir.kernel.walk.workgroup import NeedsData, Rewrite, Search, Stop, Workgroup

AS_WRITTEN = Rewrite()


def compute_model(function: Op) -> str | None:
    """`GLCompute` or `Kernel`, if the function is an entry point of either kind, or is lowered to one."""
    models = [entry.model for entry in entry_points_of(function)]
    if not models and "spirv.entry_point_abi" in function.form.entries:
        return (
            "Kernel"
            if function.module and enum_name(function.module, "memory_model") == "OpenCL"
            else "GLCompute"
        )
    return next((model for model in models if model in ("GLCompute", "Kernel")), None)


def _sampled_groups(counts: tuple[int, ...] | None) -> list[tuple[int, ...]]:
    """The first workgroup, its neighbour along each axis, and the last."""
    first, counts = (0, 0, 0), counts or (1, 1, 1)
    neighbours = [tuple(int(n == axis) for n in range(3)) for axis in range(3) if counts[axis] > 1]
    return list(dict.fromkeys([first, *neighbours, tuple(count - 1 for count in counts)]))


def _compare_groups(workgroup: Workgroup, earlier: dict[str, Log]) -> None:
    """Holds a workgroup's accesses to buffers against those of the groups before it, and adds them."""
    for memory in workgroup.shared:
        log, own = earlier.setdefault(memory.name, Log()), Log()
        for touch in memory.touches:
            if touch.verb is READS:
                own.reads.append(touch)
                if not log.writes:
                    continue
            pages = touch.footprint.pages(touch.offset)
            workgroup.spend(touch.op, 1 + len(pages))
            if touch.verb is not READS:
                own.add_write(touch, pages)
            report_races(workgroup, memory, log.candidates(touch, pages), touch, across_groups=True)
        log.extend(own)


def _has_specialized_size(function: Op) -> bool:
    constant = workgroup_size_constant(function.module) if function.module else None
    by_id = any(mode_name(mode) == "LocalSizeId" for mode in mode_ops(function))
    return by_id or (constant is not None and constant.name != "spirv.Constant")


def _walk_groups(search: Search, function: Op) -> Search:
    search.groups, search.is_shader = workgroup_count(function), compute_model(function) != "Kernel"
    if _has_specialized_size(function):
        search.assume_defaults()
    groups, spent = _sampled_groups(search.groups), 0
    earlier: dict[str, Log] = {}
    for group in groups:
        workgroup = Workgroup(search, group, spent)
        try:
            arguments = function.regions[0].blocks[0].arguments
            Walk(workgroup).run(function, [argument_state(workgroup, function, each) for each in arguments])
            if len(groups) > 1 and workgroup.finds_races:
                _compare_groups(workgroup, earlier)
        except Stop:
            search.is_complete, search.skipped_code = False, True
            break
        spent = workgroup.spent
    return search


@function_query
def search_of(
    function: Op, subject: Op | Value | None = None, rewrite: Rewrite = AS_WRITTEN
) -> Search | None:
    """None for a function that is no compute entry point, or whose workgroup size is not known."""
    if not compute_model(function) or not function.body or subgroups_of(function)[0].machine.size is None:
        return None
    lanes: Subgroup | None = whole_workgroup(function)
    if lanes is None:
        search = Search(subgroups_of(function)[0], False, subject, rewrite)
        search.is_complete, search.findings[CutShort, function] = False, CutShort(function)
        return search
    with suppress(NeedsData):
        return _walk_groups(Search(lanes, False, subject, rewrite), function)
    return _walk_groups(Search(lanes, True, subject, rewrite), function)


def races_in(search: Search) -> list[Race]:
    return [finding for finding in search.findings.values() if isinstance(finding, Race)]
