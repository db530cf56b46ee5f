"""A module-wide rule that throws costs only its own findings."""

from spirv_mlir.checks import analyse
from spirv_mlir.checks.spirv.entry_points import functions
from tests.checks.spirv.cases import module


def test_a_rule_that_throws_hides_no_other(monkeypatch):
    text = module("spirv.MemoryBarrier <Device>, <None>", stage="Fragment", modes=())
    before = {report.code for report in analyse(text).reports()}
    assert {"op-outside-function", "execution-mode-missing"} <= before

    def throw(module):
        raise RuntimeError("broken on purpose")

    monkeypatch.setattr(functions, "call_graph", throw)
    reports = analyse(text).reports()
    (crash,) = [report for report in reports if report.code not in before]
    assert "`entry-point-function`" in crash.message
    assert before <= {report.code for report in reports}
