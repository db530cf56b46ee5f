"""The checks, one module or package per family. Importing one registers its checks.

Other packages import only this module.
"""

from __future__ import annotations

from functools import cache

from spirv_mlir.checks import (  # noqa: F401
    announcements,
    availability,
    banks,
    composites,
    constants,
    expectations,
    hazards,
    kernel_config,
    lit,
    mlir,
    searches,
    shapes,
    spirv,
)
from spirv_mlir.checks.availability import lack_message
from spirv_mlir.checks.origins import is_suppressed_in_source, on_source_lines, with_origins
from spirv_mlir.checks.provenance import reports_in_dump, traced_reports
from spirv_mlir.checks.registry import CHECKS, RULES
from spirv_mlir.checks.spirv.instructions.decorations import member_faults, objection_to
from spirv_mlir.checks.spirv.instructions.rule import instruction_faults
from spirv_mlir.checks.spirv.module.coverage import UNCHECKED, unchecked_message, unchecked_parts
from spirv_mlir.model.checking import Check, CheckSet, Rule
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.settings import Settings

__all__ = [
    "RULES",
    "UNCHECKED",
    "Rule",
    "analyse",
    "check_set",
    "check_settings",
    "instruction_faults",
    "lack_message",
    "member_faults",
    "objection_to",
    "on_source_lines",
    "reports_in_dump",
    "traced_reports",
    "unchecked_message",
    "unchecked_parts",
    "with_origins",
]


def check_set(least: Severity = Severity.HINT) -> CheckSet:
    """All checks but those whose findings are milder than `least`."""
    return _check_set(least, len(CHECKS), CHECKS[-1])


@cache
def _check_set(least: Severity, count: int, newest: Check) -> CheckSet:
    """The last two arguments tell apart the lists that tests make by adding a check."""
    return CheckSet(
        [check for check in CHECKS[:count] if check.rule.severity <= least], RULES, is_suppressed_in_source
    )


def analyse(text: str, settings: Settings | None = None, least: Severity = Severity.HINT) -> Document:
    """A document that is parsed and checked as it is read."""
    return Document(text, settings or Settings(), check_set(least))


def check_settings(settings: Settings) -> None:
    """Raises `ConfigError` if the settings name a diagnostic code or a GPU that does not exist."""
    if settings.select or settings.ignore or settings.target:
        from spirv_mlir.spec.gpus import GPUS
        from spirv_mlir.text.config import check_names

        check_names(settings, RULES, GPUS)
