"""Reads, changes and compares the single values of a launch."""

from __future__ import annotations

from collections.abc import Mapping

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import float_bits
from spirv_mlir.kernel.influences import GROUPS, SPEC, SUBGROUP_SIZE, WORKGROUP_SIZE, Setting
from spirv_mlir.kernel.launch.arrays import number_of, spelt
from spirv_mlir.kernel.launch.conditions import Number
from spirv_mlir.kernel.launch.inputs import Parameter, spec_constants_of
from spirv_mlir.kernel.launch.resolver import Launch, Plan

# One value that a search may choose.
Knob = Parameter | Setting


def open_knobs(plan: Plan) -> list[Knob]:
    """But for the specialization constants, which keep their defaults."""
    parts = plan.open
    return [
        *parts.parameters,
        *(Setting(GROUPS, axis) for axis in range(3) if parts.groups),
        *(Setting(WORKGROUP_SIZE, axis) for axis in parts.axes),
        *[SUBGROUP_SIZE] * parts.subgroup_size,
    ]


def knob_type(launch: Launch, knob: Knob) -> t.Type:
    if isinstance(knob, Parameter):
        return knob.type
    return spec_constants_of(launch.module)[knob.number].type if knob.name == SPEC else t.I32


def _bits(launch: Launch, knob: Knob) -> int:
    if isinstance(knob, Parameter):
        return launch.parameters.get(knob, 0)
    if knob.name == SPEC:
        return launch.spec[knob.number]
    if knob == SUBGROUP_SIZE:
        return launch.subgroup_size
    return (launch.groups if knob.name == GROUPS else launch.workgroup_size)[knob.number]


def value_in(launch: Launch, knob: Knob) -> Number:
    return number_of(_bits(launch, knob), knob_type(launch, knob))


def written_value(launch: Launch, knob: Knob) -> str:
    return spelt(_bits(launch, knob), knob_type(launch, knob))


def with_values(launch: Launch, values: Mapping[Knob, Number]) -> Launch:
    """An integer wraps to its type, and a count is at least 1. Raises `Refusal` for a size that is fixed."""
    parameters, spec = {}, {}
    triples = {GROUPS: list(launch.groups), WORKGROUP_SIZE: list(launch.workgroup_size)}
    for knob, number in values.items():
        if isinstance(type_ := knob_type(launch, knob), t.FloatType):
            bits = float_bits(float(number), type_)
        else:
            bits = int(number) % (1 << getattr(type_, "width", 64))
        if isinstance(knob, Parameter):
            parameters[knob] = bits
        elif knob.name == SPEC:
            spec[knob.number] = bits
        elif knob == SUBGROUP_SIZE:
            launch = launch._replace(subgroup_size=bits)
        else:
            triples[knob.name][knob.number] = max(int(number), 1)
    x, y, z = triples[WORKGROUP_SIZE]
    if (x, y, z) != launch.workgroup_size:
        launch = launch.with_workgroup_size((x, y, z))
    x, y, z = triples[GROUPS]
    launch = launch._replace(groups=(x, y, z), parameters=launch.parameters.updated(parameters))
    return launch.with_spec(spec) if spec else launch


def changed_knobs(plan: Plan, one: Launch, other: Launch) -> list[Knob]:
    knobs = [*open_knobs(plan), *(Setting(SPEC, spec_id) for spec_id in plan.open.spec)]
    return [knob for knob in knobs if _bits(one, knob) != _bits(other, knob)]


def knob_name(launch: Launch, knob: Knob) -> str:
    """For a message."""
    if isinstance(knob, Parameter):
        return f"`{knob.name}`"
    if knob.name == SPEC:
        name = spec_constants_of(launch.module)[knob.number].name
        return f"specialization constant {name}" if name.isdecimal() else f"`{name}`"
    if knob == SUBGROUP_SIZE:
        return "the subgroup size"
    along = f" along {'xyz'[knob.number]}" if knob.number else ""
    return ("the count of workgroups" if knob.name == GROUPS else "the workgroup's size") + along
