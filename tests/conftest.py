"""In CI a skip is a failure, so that a missing tool cannot pass for a green run."""

import os

import pytest

from tests.support import NO_CORPUS
from tests.systems import belongs_elsewhere


def pytest_collection_modifyitems(config, items):
    left_out = set(filter(belongs_elsewhere, items))
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))


def _failed_if_skipped(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[-1]
        if not reason.endswith(NO_CORPUS):
            report.outcome, report.longrepr = "failed", f"nothing may skip in CI. {reason}"
    return report
