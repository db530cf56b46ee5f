"""Words what a host must see to, from the hazards that a guess explains."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from spirv_mlir.execute.preparing import variable_at
from spirv_mlir.kernel import findings as found
from spirv_mlir.kernel.blame import Blame, Culprit, Trial, differences, is_intrinsic
from spirv_mlir.kernel.findings import Finding, Key
from spirv_mlir.kernel.influences import MADE_UP_DATA
from spirv_mlir.kernel.launch.resolver import Plan
from spirv_mlir.kernel.launch.values import Knob, knob_name, written_value
from spirv_mlir.kernel.wording import name_span
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.wording import listed

_NAMED_VALUES = 3


def _hazard(finding: Finding) -> str:
    if isinstance(finding, found.Race):
        return f"`{finding.element.variable.name}` races"
    if isinstance(finding, found.Overrun):
        return f"an index{f' in `{finding.variable.name}`' if finding.variable else ''} is out of bounds"
    if isinstance(finding, found.OutsideMemory):
        return f"an access to `{finding.element.variable.name}` is out of bounds"
    if isinstance(finding, found.UnsetRead):
        return f"`{finding.element.variable.name}` is read before it is set"
    if isinstance(finding, found.Undefined):
        name = finding.witness.op.name
        if finding.sink is None and any(word in name for word in ("Div", "Mod", "Rem")):
            return "a division has no defined result"
        return "a shift is too wide" if "Shift" in name else f"`{name}` has no defined result"
    return {
        found.Endless: "this loop does not end",
        found.Divergence: "only some invocations reach this barrier",
        found.StrayAddress: "an address lies in no buffer",
    }.get(type(finding), "a forbidden access happens")


def _value(trial: Trial, knob: Knob) -> str:
    return f"`{trial.data}`" if knob == MADE_UP_DATA else written_value(trial.launch, knob)


def _circumstance(plan: Plan, verdict: Blame) -> tuple[str, Hashable]:
    """With what makes two needs the same."""
    shown, spared, launch = verdict.shown, verdict.spared, plan.launch
    if verdict.data:
        slots = [each.slot for each in verdict.data if each.slot]
        buffers = (
            listed([f"`{variable_at(launch.function, slot).name}`" for slot in slots], "and") or "a buffer"
        )
        return f"for some numbers in {buffers}, which were made up", verdict.data
    if spared is None:
        return "on a guessed launch, and the search ended before it could tell whether on all", None
    knobs = differences(plan, shown, spared)
    named, more = knobs[:_NAMED_VALUES], ", among other changes" * (len(knobs) > _NAMED_VALUES)
    names = ["the made-up data" if each == MADE_UP_DATA else knob_name(launch, each) for each in named]
    bad = listed([f"{name} is {_value(shown, each)}" for name, each in zip(names, named)], "and")
    good = listed([_value(spared, each) for each in named], "and")
    return f"when {bad}, and not when {'they are' if named[1:] else 'it is'} {good}{more}", tuple(knobs)


def needs_of(plan: Plan, verdicts: Mapping[Key, Blame]) -> list[Diagnostic]:
    """One for each kind of hazard and cause. What merely follows from another hazard is left out."""
    best: dict[str, int] = {}
    needs: dict[tuple[str, Hashable], tuple[int, str, Diagnostic]] = {}
    for key, verdict in verdicts.items():
        finding = verdict.shown.findings[key]
        is_explained = verdict.spared or verdict.data
        if verdict.culprit is Culprit.HOST and (is_explained or not is_intrinsic(finding)):
            hazard, (circumstance, cause) = _hazard(finding), _circumstance(plan, verdict)
            vagueness = 1 if verdict.data else len(cause) if isinstance(cause, tuple) else 1 << 30
            best[hazard] = min(vagueness, best.get(hazard, vagueness))
            need = Diagnostic(name_span(key[1]), f"{hazard} {circumstance}", code=key[0])
            needs.setdefault((key[0], cause), (vagueness, hazard, need))
    return [need for vagueness, hazard, need in needs.values() if vagueness == best[hazard]]
