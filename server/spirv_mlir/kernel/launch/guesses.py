"""The first launches to try where parts are open. `lint` walks these, and a search starts from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from math import prod

from spirv_mlir.ir import types as t
from spirv_mlir.kernel.influences import GROUPS, WORKGROUP_SIZE, Influences, Setting, Sources, influences_in
from spirv_mlir.kernel.launch.assumptions import Assumptions
from spirv_mlir.kernel.launch.conditions import Number
from spirv_mlir.kernel.launch.inputs import Parameter
from spirv_mlir.kernel.launch.resolver import Launch, Plan, launches_by_host
from spirv_mlir.kernel.launch.values import Knob, value_in, with_values
from spirv_mlir.kernel.refusal import Refusal

# For one, two and three open axes.
_WORKGROUP_SIZES = ((64,), (8, 8), (4, 4, 4))
# A small size, which is no multiple of a vector's or a tile's.
_SMALL = 3
# Primes, each of which is past the reach of a few steps by the one before it.
_WIDE_STRIDES = (67, 1031, 8209, 131, 2053, 16411, 257, 4099)


class Role(Enum):
    """What a parameter is likely to be, by how the kernel uses it."""

    # It decides a branch, or divides.
    SIZE = auto()
    # It multiplies, or only adds, on its way to an address.
    STRIDE = auto()
    OFFSET = auto()
    SHIFT = auto()
    FLOAT = auto()


def role_of(parameter: Parameter, influences: Influences) -> Role:
    if isinstance(parameter.type, t.FloatType):
        return Role.FLOAT
    if parameter in influences.shifts:
        return Role.SHIFT
    if parameter in influences.tested or parameter in influences.divisors:
        return Role.SIZE
    return Role.STRIDE if parameter in influences.factors else Role.OFFSET


def used_axes(plan: Plan, influences: Influences) -> list[Setting]:
    """Of an open count of workgroups, the axes along which the kernel can tell one from another."""
    axes = (Setting(GROUPS, axis) for axis in range(3))
    return [each for each in axes if plan.open.groups and each in influences.everything]


def sized_launch(plan: Plan) -> Launch:
    """The plan's launch, with a likely workgroup size where that is open. Raises `Refusal`."""
    if not plan.open.axes:
        return plan.launch
    known = influences_in(plan.launch.function, plan.launch.spec).everything
    axes: list[Knob] = [Setting(WORKGROUP_SIZE, axis) for axis in plan.open.axes]
    # A kernel that only reads its linear index can tell every axis, and is meant for one.
    axes = [each for each in axes if each in known] or axes[:1]
    axes = axes[:1] if len(axes) == 3 or prod(plan.launch.workgroup_size) > 16 else axes
    sizes = _WORKGROUP_SIZES[len(axes) - 1] if prod(plan.launch.workgroup_size) <= 16 else (1,)
    return with_values(plan.launch, dict(zip(axes, sizes)))


def guessed(plan: Plan, size: int, groups: int = 1) -> Launch:
    """Every open size and stride is `size`, and there are that many `groups` along each used axis."""
    launch = sized_launch(plan)
    if not plan.open.parameters and (groups == 1 or not plan.open.groups):
        return launch
    influences = influences_in(launch.function, launch.spec)
    by_role = {Role.SIZE: size, Role.STRIDE: size, Role.OFFSET: 0, Role.SHIFT: 0, Role.FLOAT: 1}
    values: dict[Knob, Number] = {each: by_role[role_of(each, influences)] for each in plan.open.parameters}
    return with_values(launch, values | dict.fromkeys(used_axes(plan, influences), groups))


def _kept(plan: Plan, launches: Iterable[Launch]) -> Iterator[Launch]:
    assumptions, seen = Assumptions(plan), set[Launch]()
    for launch in map(assumptions.nearest_kept, launches):
        if launch and launch not in seen:
            seen.add(launch)
            yield launch


def first_guesses(plan: Plan) -> Iterator[Launch]:
    """Sizes that leave invocations idle, that need a second round or workgroup, that fit exactly, and of 1.

    A plan with no open parameter gives one launch. So does one that is refused, for whoever runs it to say.
    Where a host function launches the kernel, its launches take the place of guesses.
    """
    if real := list(_kept(plan, launches_by_host(plan))):
        return iter(real)
    try:
        first = guessed(plan, _SMALL)
        count = prod(first.workgroup_size)
        sizes = [(count + _SMALL, 2), (count, 1), (1, 1)] if plan.open.parameters else []
        launches = list(_kept(plan, [first, *(guessed(plan, *each) for each in sizes)]))
    except Refusal:
        launches = []
    return iter(launches or [plan.launch])


def contrasts(plan: Plan, launch: Launch, suspects: Sources) -> Iterator[Launch]:
    """Launches like one that met a hazard, on which it may go away. The likeliest come first.

    `suspects` are what the offending number is computed from.
    """
    influences = influences_in(launch.function, launch.spec)
    roles = {each: role_of(each, influences) for each in plan.open.parameters}
    own = [each for each in roles if each in suspects]
    single: dict[Knob, Number] = dict.fromkeys(used_axes(plan, influences), 1)
    strides = [each for each in own if each in influences.factors and roles[each] is not Role.SHIFT]
    wide: dict[Knob, Number] = dict(zip(strides, _WIDE_STRIDES * len(strides)))
    only_strides: dict[Knob, Number] = {each: wide[each] for each in strides if roles[each] is Role.STRIDE}
    ones: dict[Knob, Number] = {each: 1 for each, role in roles.items() if role is Role.SIZE}
    count = prod(launch.workgroup_size)

    def changes() -> Iterator[dict[Knob, Number]]:
        for size in (256, 32, 128) if plan.open.axes else ():
            yield {Setting(WORKGROUP_SIZE, plan.open.axes[0]): size}
        for each in sorted(own, key=lambda each: roles[each] is not Role.STRIDE):
            yield {each: max(abs(value_in(launch, each)) * 64, 1024 if each in wide else 1)}
        for knob in single:
            yield {knob: 1}
        yield from (single, only_strides, single | only_strides, single | wide, single | ones)
        yield single | ones | only_strides
        yield single | ones | wide
        for each in [*own, *(each for each in roles if each in influences.tested and each not in own)]:
            number = value_in(launch, each)
            others = (0, -number, number / 64) if roles[each] is Role.FLOAT else (1, 0, 2, count, 4 * count)
            for other in others:
                yield {each: other}
        for size in (16, 8, 1) if plan.open.axes else ():
            yield {Setting(WORKGROUP_SIZE, plan.open.axes[0]): size}

    return (each for each in _kept(plan, (with_values(launch, c) for c in changes())) if each != launch)
