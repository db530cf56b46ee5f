"""Whose fault a hazard is, when the launch that met it was guessed. A guess never fails a sound kernel."""

from __future__ import annotations

from collections.abc import Container, Hashable, Mapping, Sequence
from enum import Enum, auto
from math import prod
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import FloatType
from spirv_mlir.kernel import findings as found
from spirv_mlir.kernel.findings import Finding, Key
from spirv_mlir.kernel.influences import (
    MADE_UP_DATA,
    SPEC,
    SUBGROUP_SIZE,
    Data,
    Setting,
    Sources,
    influences_in,
)
from spirv_mlir.kernel.launch.assumptions import Assumptions
from spirv_mlir.kernel.launch.inputs import Parameter
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.launch.values import Knob, changed_knobs

# A smaller workgroup hides a missing barrier, and so excuses none.
_LEAST_LIKELY_WORKGROUP = 32
# By a part of an op's name, the first of the operands that can make its result undefined.
_OFFENDING_OPERANDS = {"Shift": -1, "Shuffle": -1, "Broadcast": -1, "Rotate": -1, "BitField": -2, "Clamp": -2}


class Trial(NamedTuple):
    """What one launch showed. `findings` are in the order met, and `data` is the kind that was made up.

    One that is not complete can show a hazard, but not that it is absent.
    """

    launch: Launch
    reached: Container[Op]
    findings: Mapping[Key, Finding]
    is_complete: bool = True
    data: str = ""


class Culprit(Enum):
    KERNEL = auto()
    # It happens at only some subgroup sizes.
    DEVICE = auto()
    HOST = auto()


class Blame(NamedTuple):
    """`shown` met the hazard. `spared` is the most alike launch that reached its place without it.

    The host's fault has `spared`, or the `data` that gave the offending number, or follows from another.
    """

    culprit: Culprit
    shown: Trial
    spared: Trial | None = None
    data: tuple[Data, ...] = ()
    # For the device's, the sizes at which it happens.
    subgroup_sizes: tuple[int, ...] = ()


def is_intrinsic(finding: Finding) -> bool:
    """Whether it is a kind of hazard that no value of a parameter excuses."""
    if isinstance(finding, found.Race):
        return finding.storage == "Workgroup"
    return isinstance(finding, (found.Divergence, found.UnsetRead))


def places_of(finding: Finding) -> list[Op]:
    """The ops that a launch must reach to meet it."""
    places = [finding.witness.op]
    if isinstance(finding, found.Race):
        places.append(finding.earlier.op)
    elif isinstance(finding, (found.UnsetRead, found.Undefined)) and finding.sink:
        places.append(finding.sink.op)
    elif isinstance(finding, found.Endless) and finding.test:
        places = [finding.test]
    return places


def suspects_of(finding: Finding, launch: Launch) -> Sources:
    """What its offending number is computed from: the index, the divisor, the exit test."""
    influences, op = influences_in(launch.function, launch.spec), finding.witness.op
    if isinstance(finding, found.Overrun):
        return influences.of_operands(finding.chain, slice(finding.position, finding.position + 1))
    if isinstance(finding, found.Race):
        return influences.of_address(op) | influences.of_address(finding.earlier.op)
    if isinstance(finding, found.Undefined):
        if "Group" in op.name and not any(word in op.name for word in _OFFENDING_OPERANDS):
            return frozenset()
        is_divisor = finding.sink is None and any(each in op.name for each in ("Div", "Mod", "Rem"))
        first = next((n for word, n in _OFFENDING_OPERANDS.items() if word in op.name), 0)
        return influences.of_operands(op, slice(-1 if finding.is_bad_index or is_divisor else first, None))
    if isinstance(finding, found.Endless):
        return influences.of_operands(finding.test) if finding.test else frozenset()
    return (
        frozenset() if isinstance(finding, (found.Divergence, found.Forbidden)) else influences.of_address(op)
    )


def made_up_among(sources: Sources, plan: Plan) -> tuple[Data, ...]:
    data = (each for each in sources if isinstance(each, Data))
    own = [
        each
        for each in data
        if each.slot is None or plan.aliases.get(each.slot, each.slot) not in plan.buffers
    ]
    return tuple(sorted(own, key=lambda each: each.slot or (-1, -1)))


def differences(plan: Plan, one: Trial, other: Trial) -> list[Knob]:
    return [*changed_knobs(plan, one.launch, other.launch), *[MADE_UP_DATA] * (one.data != other.data)]


def _stores_zeros(trial: Trial) -> bool:
    """Stores of one value are no race, so data or a factor of zero hides one, and cures none."""
    numbers = trial.launch.parameters.items()
    zeros = {each for each, bits in numbers if not bits and isinstance(each.type, FloatType)}
    launch = trial.launch
    return trial.data == "zeros" or bool(zeros and zeros - influences_in(launch.function, launch.spec).tested)


def is_spared(trial: Trial, key: Key, finding: Finding) -> bool:
    """Whether a launch reached the place of a hazard without meeting it."""
    if not trial.is_complete or key in trial.findings:
        return False
    if isinstance(finding, found.Race):
        if _stores_zeros(trial):
            return False
        mirrored = trial.findings.get((key[0], finding.earlier.op))
        if isinstance(mirrored, found.Race) and mirrored.earlier.op is key[1]:
            return False
    return all(op in trial.reached for op in places_of(finding))


def _given_parts(plan: Plan, launch: Launch) -> Hashable:
    """Two launches that a host makes differ in what is not open, and one does not excuse the other."""
    return plan.open.groups or launch.groups, bool(plan.open.parameters) or launch.parameters


class _Case:
    """One hazard, with the launches that met it and those that reached its place without it."""

    def __init__(self, plan: Plan, key: Key, trials: Sequence[Trial]) -> None:
        self.plan, self.key, self.trials = plan, key, trials
        self.showing = [each for each in trials if key in each.findings]
        self.finding = self.showing[0].findings[key]
        given = {_given_parts(plan, each.launch) for each in self.showing}
        alike = (each for each in trials if _given_parts(plan, each.launch) in given)
        self.sparing = [each for each in alike if is_spared(each, key, self.finding)]
        self.suspects = suspects_of(self.finding, self.showing[0].launch)
        self.assumed = Assumptions(plan).knobs

    def pairs(self, sparing: Sequence[Trial]) -> list[tuple[list[Knob], Trial, Trial]]:
        """Each with what differs. The most alike come first, and then those that differ in a suspect."""
        pairs = [(differences(self.plan, a, b), a, b) for a in self.showing for b in sparing]
        telling = {each for each in self.suspects if isinstance(each, Parameter)}
        return sorted(pairs, key=lambda each: (len(each[0]), not telling.issuperset(each[0])))

    def host(self, sparing: Sequence[Trial]) -> Blame:
        _, shown, spared = self.pairs(sparing)[0]
        return Blame(Culprit.HOST, shown, spared)

    def is_respecialized(self, trial: Trial) -> bool:
        spec, defaults = trial.launch.spec, self.plan.launch.spec
        return any(
            spec[n] != defaults[n] and Setting(SPEC, n) not in self.assumed for n in self.plan.open.spec
        )

    def by_specialization(self) -> Blame | None:
        if usual := [each for each in self.showing if not self.is_respecialized(each)]:
            self.showing = usual
            return None
        places, usual = places_of(self.finding), [e for e in self.trials if not self.is_respecialized(e)]
        if not all(any(op in each.reached for each in usual) for op in places):
            return None
        return self.host(self.sparing) if self.sparing else Blame(Culprit.HOST, self.showing[0])

    def by_earlier_hazard(self) -> Blame | None:
        """After a bad index or divisor that the host caused, a launch shows nothing of the kernel."""
        verdicts: dict[Key, bool] = {}

        def is_spoilt(trial: Trial) -> bool:
            for key, finding in trial.findings.items():
                if key == self.key:
                    break
                if not is_intrinsic(finding) and not isinstance(finding, found.Race):
                    if key not in verdicts:
                        verdicts[key] = blame(self.plan, key, self.trials).culprit is Culprit.HOST
                    if verdicts[key]:
                        return True
            return False

        first, self.showing = self.showing[0], [each for each in self.showing if not is_spoilt(each)]
        return None if self.showing else Blame(Culprit.HOST, first)

    def by_guessed_shape(self, data: tuple[Data, ...]) -> Blame | None:
        """For an intrinsic hazard: other data at an index, or a workgroup size at which it never happens."""
        sparing_data = {b.data for knobs, _, b in self.pairs(self.sparing) if knobs == [MADE_UP_DATA]}
        if data and sparing_data - {each.data for each in self.showing}:
            return Blame(Culprit.HOST, self.showing[0], data=data)
        sizes = {each.launch.workgroup_size for each in self.showing}
        for size in sorted({each.launch.workgroup_size for each in self.sparing} - sizes):
            own = [each for each in self.sparing if each.launch.workgroup_size == size]
            if prod(size) >= _LEAST_LIKELY_WORKGROUP and self.plan.open.axes and len(own) > self.is_varied:
                return self.host(own)
        return None

    @property
    def is_varied(self) -> bool:
        return bool(self.plan.open.parameters)

    def by_guessed_value(self) -> Blame | None:
        if real := [each for each in self.showing if each.launch.binding_sizes]:
            # A host function in the file makes this launch, so it is no guess.
            self.showing = real
            return None
        sizes = {each.launch.subgroup_size for each in self.showing}
        if not (sparing := [each for each in self.sparing if each.launch.subgroup_size in sizes]):
            return None
        changes = [set(knobs) for knobs, _, _ in self.pairs(sparing)] if self.assumed else []
        # An assumption makes it the kernel's again, unless the offending number has a value left free.
        if any(each <= self.assumed for each in changes) and not any(
            each <= self.suspects - self.assumed and not any(isinstance(knob, Setting) for knob in each)
            for each in changes
        ):
            return None
        return self.host(sparing)

    def by_subgroup_size(self) -> Blame | None:
        sizes = sorted({each.launch.subgroup_size for each in self.showing})
        others = [
            each
            for each in self.trials
            if each.is_complete and each.launch.subgroup_size not in sizes and self.key not in each.findings
        ]
        for knobs, shown, spared in self.pairs(others)[:1]:
            if knobs == [SUBGROUP_SIZE]:
                return Blame(Culprit.DEVICE, shown, spared, subgroup_sizes=tuple(sizes))
        return None


def blame(plan: Plan, key: Key, trials: Sequence[Trial]) -> Blame:
    """At least one of the trials met the hazard. `guesses.contrasts` has launches worth adding to them."""
    case = _Case(plan, key, trials)
    data = made_up_among(case.suspects, plan)
    if is_intrinsic(case.finding):
        verdict = case.by_specialization() or case.by_earlier_hazard() or case.by_guessed_shape(data)
    elif data:
        verdict = Blame(Culprit.HOST, case.showing[0], data=data)
    else:
        verdict = case.by_specialization() or case.by_guessed_value()
    return verdict or case.by_subgroup_size() or Blame(Culprit.KERNEL, case.showing[0])
