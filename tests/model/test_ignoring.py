"""A check whose codes are all ignored is not run, and no other finding goes missing for it."""

from types import CodeType, FunctionType, ModuleType

import pytest

from spirv_mlir.checks import analyse, check_set
from spirv_mlir.checks.mlir.releases import _row_faults
from spirv_mlir.checks.registry import CHECKS, RULES
from spirv_mlir.checks.spirv.instructions.rule import instruction_faults
from spirv_mlir.model import runner
from spirv_mlir.text.settings import Settings
from tests.samples import KERNEL


def codes_in_reach(function):
    """The codes that are spelled in a function, or in any of the checks' helpers that it names."""
    codes, seen, pending = set(), set(), [(function, {})]
    while pending:
        thing, names = pending.pop()
        thing = getattr(thing, "__wrapped__", thing)
        if isinstance(thing, str):
            codes |= {thing} & RULES.keys()
        elif isinstance(thing, tuple):
            pending += [(each, names) for each in thing if isinstance(each, str)]
        elif thing is _row_faults.__wrapped__:
            continue  # Only a gate yields these. Other checks ask whether there are any.
        elif thing is instruction_faults and function.__module__.endswith("data.types"):
            continue  # Those checks take only the messages.
        elif isinstance(thing, FunctionType) and ".checks." in thing.__module__:
            pending.append((thing.__code__, thing.__globals__))
        elif isinstance(thing, CodeType) and thing not in seen:
            seen.add(thing)
            named = [names.get(name) for name in thing.co_names]
            modules = [each for each in named if isinstance(each, ModuleType)]
            named += [getattr(module, name, None) for module in modules for name in thing.co_names]
            pending += [(each, names) for each in (*thing.co_consts, *named)]
    return codes


def test_each_check_declares_the_codes_that_it_can_yield():
    undeclared = {
        check.function.__name__: codes
        for check in CHECKS
        if not check.gate and (codes := codes_in_reach(check.function) - {check.rule.code, *check.also})
    }
    assert not undeclared


def codes_of_checks_run(settings, monkeypatch):
    ran, run = set(), runner._run
    monkeypatch.setattr(runner, "_run", lambda check, *rest: ran.add(check.rule.code) or run(check, *rest))
    analyse(KERNEL, settings).reports()
    return ran


@pytest.mark.parametrize("code", ["bank-conflict", "misplaced-op", "interface-incomplete", "branch-to-entry"])
def test_an_ignored_check_is_not_run(code, monkeypatch):
    assert code in codes_of_checks_run(Settings(), monkeypatch)
    assert code not in codes_of_checks_run(Settings(ignore=(code,)), monkeypatch)


def test_a_selection_runs_only_its_checks_and_the_gates(monkeypatch):
    gates = {check.rule.code for check in CHECKS if check.gate}
    assert codes_of_checks_run(Settings(select=("bank",)), monkeypatch) - gates == {"bank-conflict"}


def test_an_ignored_gate_still_shields_the_other_checks():
    text = '%r = "spirv.CompositeExtract"() {indices = [0 : i32]} : () -> i32'
    assert [report.code for report in analyse(text).reports()] == ["op-signature"]
    assert analyse(text, Settings(ignore=("op-signature",))).reports() == []


def test_forms_keep_their_verdicts_for_equal_settings():
    checks = check_set()
    assert checks.wanted_by(Settings(banks=16)) is checks
    assert checks.wanted_by(Settings(ignore=("bank",))) is checks.wanted_by(Settings(ignore=("bank",)))
