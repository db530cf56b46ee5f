"""The places of a profile that waste most, each with its reason and the way out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby, pairwise
from math import prod
from typing import NamedTuple

from spirv_mlir.execute.profiling.counts import OpCounts, Profile
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.sectors import SECTOR
from spirv_mlir.simulator.observers.traffic import AccessCounts, Pattern

# To rank them, a needless sector and a needless turn of the banks weigh one, and an idle instruction this.
_IDLE_WEIGHT = 1 / 8
# Less than this share of a place's cost is no waste worth a reader's time.
_LEAST_SHARE = 0.1
_NEIGHBOURS = "give neighbouring lanes neighbouring elements"


class Waste(NamedTuple):
    """`kind` is `sectors`, `banks` or `lanes`."""

    op: Op
    kind: str
    weight: float
    reason: str
    advice: str
    variable: str = ""


def lane_distance(pattern: Pattern) -> int | None:
    """The bytes from one lane's address to the next one's, if most neighbours agree on them."""
    firsts = pattern.addresses[:: pattern.parts]
    steps = Counter(b - a for a, b in pairwise(firsts) if a is not None and b is not None)
    step, count = steps.most_common(1)[0] if steps else (0, 0)
    return abs(step) if 2 * count > steps.total() else None


def _share(part: int, whole: int) -> str:
    fraction = Fraction(part, whole)
    return str(fraction) if fraction.numerator == 1 or fraction.denominator <= 8 else f"{part / whole:.0%}"


def _verb(access: AccessCounts) -> str:
    if not access.bytes_stored:
        return "load"
    return "update" if access.bytes_loaded else "store"


def _of_sectors(op: Op, access: AccessCounts, pattern: Pattern) -> Waste:
    distance, width = lane_distance(pattern), pattern.width * pattern.parts
    cause = "lanes are scattered"
    advice = "Sort or tile the indices, so that the lanes of a subgroup stay close."
    if distance and distance > width:
        cause = f"lanes are {distance:,} bytes apart"
        advice = f"To {_NEIGHBOURS}, swap the two indices, or pass a tile through workgroup memory."
        if distance <= 2 * SECTOR:
            advice = f"Move each lane's run of elements as one vector, or {_NEIGHBOURS}."
    elif distance:
        cause = f"runs of lanes start or end inside a {SECTOR}-byte sector"
        advice = f"Make each row start at a multiple of {SECTOR} bytes, and fill whole sectors."
    reason = (
        f"the {_verb(access)} of `{access.variable}` takes {access.cost:,} sectors where {access.ideal:,} "
        f"would do: {cause}, so {_share(access.ideal, access.cost)} of each sector is used"
    )
    return Waste(op, "sectors", access.cost - access.ideal, reason, advice, access.variable)


def _of_banks(op: Op, access: AccessCounts, pattern: Pattern) -> Waste:
    distance = lane_distance(pattern)
    cause = f"lanes are {distance:,} bytes apart" if distance else "lanes meet on one bank"
    reason = (
        f"the {_verb(access)} of `{access.variable}` takes {access.cost:,} turns of the banks where "
        f"{access.ideal:,} would do: {cause}, which is a {access.ways}-way conflict"
    )
    advice = f"Pad each row by one element, or {_NEIGHBOURS}; `banks` says which helps."
    return Waste(op, "banks", access.cost - access.ideal, reason, advice, access.variable)


def _of_lanes(profile: Profile) -> Iterator[Waste]:
    """Ops that follow one another with the same counts are one place."""
    lanes, size = profile.launch.subgroup_size, prod(profile.launch.workgroup_size)
    if size < lanes:
        reason = (
            f"a workgroup has {size} invocations, so {lanes - size} of a subgroup's {lanes} lanes are idle"
        )
        weight = profile.totals.executions * (1 - size / lanes) * _IDLE_WEIGHT
        yield Waste(profile.launch.function, "lanes", weight, reason, f"Make its size a multiple of {lanes}.")
    for (executions, active), run in groupby(
        profile.ops.values(), lambda each: (each.executions, each.active_lanes)
    ):
        counted: list[OpCounts] = [*run]
        if executions and active <= min(size, lanes) / 2:
            weight = executions * len(counted) * (1 - active / lanes) * _IDLE_WEIGHT
            total = executions * len(counted)
            reason = f"{total:,} instructions from here on run with {active:.3g} of {lanes} lanes active"
            advice = "Spread this work over the subgroup, as a reduction does, or branch by whole subgroups."
            if weight >= _LEAST_SHARE * _IDLE_WEIGHT * profile.totals.executions:
                yield Waste(counted[0].op, "lanes", weight, reason, advice)


def wastes_in(profile: Profile) -> list[Waste]:
    """The worst first."""
    found = list(_of_lanes(profile))
    for op, counts in profile.ops.items():
        access = counts.access
        if access and access.worst and access.cost - access.ideal > _LEAST_SHARE * access.cost:
            found.append((_of_sectors if access.is_buffer else _of_banks)(op, access, access.worst))
    return sorted(found, key=lambda each: -each.weight)
