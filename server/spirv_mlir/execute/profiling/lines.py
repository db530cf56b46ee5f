"""A profile by line, and in a few words."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from math import prod
from typing import NamedTuple, TypeVar

from spirv_mlir.execute.profiling.counts import OpCounts, Profile
from spirv_mlir.ir.ops import Op
from spirv_mlir.text.wording import counted

Line = TypeVar("Line", bound=Hashable)
DISCLAIMER = "these are counts in a model of the hardware, not times"


class LineCounts(NamedTuple):
    """The executions and lanes are those of the line's busiest op. None where no op has such a count."""

    executions: int
    active_lanes: float
    bytes: int | None
    sectors: int | None
    ideal_sectors: int | None
    ways: int | None
    bank_turns: int | None
    # One for each op that a subgroup runs, and one more for each sector and each turn of the banks.
    cost: int


def summed(ops: Sequence[OpCounts]) -> LineCounts:
    busiest, accesses = (
        max(ops, key=lambda each: each.executions),
        [each.access for each in ops if each.access],
    )
    buffers = [each for each in accesses if each.is_buffer]
    return LineCounts(
        busiest.executions,
        busiest.active_lanes,
        sum(max(each.bytes_loaded, each.bytes_stored) for each in accesses) if accesses else None,
        sum(each.cost for each in buffers) if buffers else None,
        sum(each.ideal for each in buffers) if buffers else None,
        max((each.ways for each in accesses if each.ways), default=None),
        sum(each.cost for each in accesses if each.ways) or None,
        sum(each.executions for each in ops) + sum(each.cost for each in accesses),
    )


def by_line(profile: Profile, line_of: Callable[[Op], Line | None]) -> dict[Line, LineCounts]:
    lines: dict[Line, list[OpCounts]] = {}
    for op, counts in profile.ops.items():
        if (line := line_of(op)) is not None:
            lines.setdefault(line, []).append(counts)
    return {line: summed(ops) for line, ops in lines.items()}


def launch_words(profile: Profile) -> str:
    launch, groups = profile.launch, prod(profile.launch.groups)
    words = f"{counted(groups, 'workgroup')} of {prod(launch.workgroup_size)}"
    words += f", in subgroups of {launch.subgroup_size}"
    return words + f", scaled up from a sample of {profile.sampled}" * (profile.sampled < groups)


def summary_rows(profile: Profile) -> list[tuple[str, str]]:
    totals, fits = profile.totals, profile.occupancy
    used = f", {totals.ideal_sectors / totals.sectors:.0%} used" if totals.sectors else ""
    ratio = f", {ratio:.3g} for each byte" if (ratio := totals.arithmetic_per_byte) is not None else ""
    return [
        ("bytes loaded", f"{totals.bytes_loaded:,}"),
        ("bytes stored", f"{totals.bytes_stored:,}"),
        ("sectors", f"{totals.sectors:,}{used}"),
        ("arithmetic", f"{totals.arithmetic:,}{ratio}"),
        ("instructions", f"{totals.executions:,}"),
        ("barriers", f"{totals.barriers:,}"),
        ("workgroup memory", f"{profile.workgroup_memory:,} bytes"),
        ("extra bank turns", f"{totals.extra_bank_turns:,}"),
        (
            "workgroups to a core",
            f"at most {fits.workgroups}, by {fits.limited_by}" if fits else "not known for this target",
        ),
    ]
