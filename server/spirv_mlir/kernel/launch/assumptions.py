"""What `--assume` promises of a launch, and how to make a guess keep that promise."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from spirv_mlir.kernel.influences import GROUPS, SPEC, SUBGROUP_SIZE, WORKGROUP_SIZE, Setting
from spirv_mlir.kernel.launch.conditions import (
    Expression,
    Name,
    Number,
    Operation,
    Path,
    Undecidable,
    parts_of,
    spelt_path,
    value_of,
)
from spirv_mlir.kernel.launch.hosted import is_wholly_hosted
from spirv_mlir.kernel.launch.inputs import no_such, parameters_of, spec_constants_of
from spirv_mlir.kernel.launch.resolver import Launch, Plan, launches_by_host
from spirv_mlir.kernel.launch.values import Knob, open_knobs, value_in, with_values
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import shortened

_MAX_REPAIRS = 400
_MAX_COUNT = 1024


def _conjuncts(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, Operation) and expression.sign == "and":
        for operand in expression.operands:
            yield from _conjuncts(operand)
    else:
        yield expression


def _knobs_by_name(launch: Launch) -> dict[str, Knob]:
    names: dict[str, Knob] = {"subgroup_size": SUBGROUP_SIZE}
    for word, kind in (("groups", GROUPS), ("workgroup_size", WORKGROUP_SIZE)):
        names |= {f"{word}[{axis}]": Setting(kind, axis) for axis in range(3)}
    for constant in spec_constants_of(launch.module).values():
        names |= dict.fromkeys(constant.names, Setting(SPEC, constant.id))
    for parameter in reversed(parameters_of(launch.function)):
        names |= dict.fromkeys([parameter.name, parameter.full_name], parameter)
    return names


class Assumptions:
    """Raises `Refusal` for a name that the kernel lacks. `knobs` are the open values that they speak of.

    Host functions that give all their launches in full make a promise too: that there is no other.
    """

    def __init__(self, plan: Plan) -> None:
        conditions = plan.request.assume.values()
        self._names = _knobs_by_name(plan.launch) if conditions else {}
        self._open = {*open_knobs(plan), *(Setting(SPEC, spec_id) for spec_id in plan.open.spec)}
        self._parts = [(part, each.text) for each in conditions for part in _conjuncts(each.expression)]
        self.knobs = {knob for part, _ in self._parts for knob in self._open_in(part, plan.launch)}
        is_open = plan.open.groups or plan.open.parameters
        real = launches_by_host(plan) if is_open and is_wholly_hosted(plan.launch.function) else ()
        self._real = {(each.groups, each.parameters) for each in real if not self._broken(each)}

    def _knob(self, name: str, path: Path) -> Knob:
        name = name.lstrip("@%")
        by_index = tuple("xyzw".index(step) if step in ("x", "y", "z", "w") else step for step in path[-1:])
        for spelling in (spelt_path(name, path), spelt_path(name, path[:-1] + by_index)):
            if spelling in self._names:
                return self._names[spelling]
        own = [each for each, knob in self._names.items() if getattr(knob, "name", "") in (each, SPEC)]
        raise Refusal(f"`--assume`: {no_such('constant', spelt_path(name, path), own[::-1])}")

    def _number(self, launch: Launch, name: str, path: Path) -> Number:
        return value_in(launch, self._knob(name, path))

    def _open_in(self, expression: Expression, launch: Launch) -> list[Knob]:
        lookup, found = partial(self._number, launch), []
        for each in parts_of(expression):
            with suppress(Undecidable):
                found += [self._knob(each.name, each.path(lookup))] if isinstance(each, Name) else []
        return [knob for knob in dict.fromkeys(found) if knob in self._open]

    def _value(self, expression: Expression, launch: Launch) -> Number:
        try:
            return value_of(expression, partial(self._number, launch))
        except Undecidable:
            return 0

    def _broken(self, launch: Launch) -> list[tuple[Expression, str]]:
        return [(part, text) for part, text in self._parts if not self._value(part, launch)]

    def hold(self, launch: Launch) -> bool:
        return not self._broken(launch) and (
            not self._real or (launch.groups, launch.parameters) in self._real
        )

    def _moves(self, part: Expression, launch: Launch) -> Iterator[Launch]:
        """Launches that differ in one value, which comes from the numbers in a broken condition."""
        numbers = {self._value(each, launch) for each in parts_of(part)}
        numbers = {each for each in numbers if abs(each) < 1 << 63}
        for knob in self._open_in(part, launch):
            own = value_in(launch, knob)
            wanted = {each + step for each in numbers for step in (-1, 0, 1)}
            wanted |= {own + each - other for each in numbers for other in numbers}
            for each in filter(None, numbers):
                wanted |= {own + -own % each + other for other in (0, *numbers)}
                wanted |= {other // each + step for other in numbers for step in (0, 1)}
            if isinstance(knob, Setting) and knob.name != SPEC:
                wanted = {each for each in wanted if 0 < each <= _MAX_COUNT}
                wanted = {1 << n for n in range(8)} if knob == SUBGROUP_SIZE else wanted
            # Zero meets many a condition, and leaves a kernel nothing to do.
            for number in sorted(wanted, key=lambda each: (each <= 0, abs(each - own), each)):
                with suppress(Refusal):
                    yield with_values(launch, {knob: number})

    def nearest_kept(self, launch: Launch) -> Launch | None:
        """A launch near this one that keeps every promise, if a few changes give one."""
        pending, seen = [launch], {launch}
        while pending and len(seen) < _MAX_REPAIRS:
            if not (broken := self._broken(launch := pending.pop())):
                return launch if self.hold(launch) else None
            part = broken[0][0]
            moves = [each for each in self._moves(part, launch) if each not in seen]
            mended = [each for each in moves if self._value(part, each)][:8] or moves[:4]
            seen.update(mended)
            pending += mended[::-1]
        return None

    def refusal(self, launch: Launch) -> Refusal:
        """For a launch that breaks a promise, and that cannot be mended."""
        part, text = self._broken(launch)[0]
        problem = "no launch was found that meets it; give values that do"
        if not self._open_in(part, launch):
            problem = "the given values do not meet it"
        return Refusal(f"`--assume {shortened(text)}`: {problem}")
