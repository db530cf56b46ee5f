"""Compares our warnings on a module with spirv-val's verdict on its binary."""

import random
import re
import subprocess
from typing import NamedTuple

from spirv_mlir.analysis.requirements.minimal import minimal_fix
from spirv_mlir.binary.encoder import encode
from spirv_mlir.binary.errors import Refused
from spirv_mlir.checks import analyse
from spirv_mlir.checks.registry import RULES
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import TextEdit
from spirv_mlir.text.settings import TARGET_ENVS, Settings
from tests.checks.hazards.kernels import WARNINGS as OF_RUNNING
from tests.checks.spirv.generated import GENERATORS
from tests.checks.spirv.mutations import Mutator
from tests.support import validator

KINDS = ("mutant", *GENERATORS)
_WEIGHTS = {"mutant": 10, "op": 5, "flow": 1, "buffer": 1, "interface": 2, "variable": 3}
_VALIDATOR_ENVS = {None: "spv1.6", "universal": "spv1.6", "opencl": "opencl2.2"}
# Warnings that we give on purpose even where the binary is valid; docs/reference/validity.md has the reasons.
_DEPARTURES = re.compile(
    "is reached twice with different values|^ignored-attribute|a workgroup of .* is empty"
)


class Trial(NamedTuple):
    """`rejection` is why there is no valid binary, if there is none. `is_owned_up` is for `validity-unchecked`."""

    text: str
    target_env: str | None
    warnings: list[str]
    rejection: str
    is_owned_up: bool = False

    @property
    def verdict(self):
        if any(warning.startswith("internal-error") for warning in self.warnings):
            return "crashed"
        if self.rejection:
            return "invalid" if self.warnings else "unchecked" if self.is_owned_up else "missed"
        return "falsely warned" if self.warnings else "valid"

    @property
    def agrees(self):
        return self.verdict in ("valid", "invalid", "unchecked")

    def __str__(self):
        reason = self.warnings[0] if self.warnings else self.rejection
        return f"// {self.verdict} ({self.target_env}): {reason}\n{self.text}"


def rejection(module, target_env=None):
    """Why a module has no binary that spirv-val accepts; empty if it has one."""
    try:
        data = encode(module).data
    except Refused as refusal:
        return f"not encoded: {refusal}"
    command = [validator(), "--target-env", _VALIDATOR_ENVS.get(target_env, target_env), "-"]
    result = subprocess.run(command, input=data, capture_output=True, timeout=60)
    return (" ".join(result.stderr.decode(errors="replace").split()) or "failed") if result.returncode else ""


def _is_accepted(document):
    """Whether MLIR would take the text, and it is one module."""
    errors = [report for report in document.reports() if report.severity is Severity.ERROR]
    return len(document.modules) == 1 and all(RULES[error.code].invalid_binary for error in errors)


def with_minimal_clause(text, target_env=None):
    """None for a text that MLIR itself would refuse."""
    document = analyse(text, Settings(target_env), Severity.ERROR)
    if not _is_accepted(document):
        return None
    fix = minimal_fix(module := document.modules[0])
    return apply_edits(text, [TextEdit(module.range(span), new) for span, new in fix.edits]) if fix else text


def judge(text, target_env=None):
    """None for a text that MLIR itself would refuse, or that has no `requires` clause."""
    # A valid binary may well race or loop for ever, so hazards do not count.
    document = analyse(text, Settings(target_env, ignore=tuple(OF_RUNNING)), Severity.WARNING)
    reports = [report for report in document.reports() if report.severity <= Severity.WARNING]
    warnings = [f"{report.code}: {report.message}" for report in reports]
    if not _is_accepted(document) or "vce_triple" not in document.modules[0].form.entries:
        return None
    is_owned_up = "validity-unchecked" in {
        report.code for report in analyse(text, Settings(select=("validity",))).reports()
    }
    if not (reason := rejection(document.modules[0], target_env)):
        warnings = [warning for warning in warnings if not _DEPARTURES.search(warning)]
    return Trial(text, target_env, warnings, reason, is_owned_up)


def _environment(chance, text):
    """Mostly none, or one that takes the module's version."""
    version = int(match[1]) if (match := re.search(r"vce<v1\.(\d)", text)) else 0
    vulkans = TARGET_ENVS[(version > 0) + (version > 3) + (version > 5) : 5]
    fitting = "opencl" if " OpenCL " in text else chance.choice(vulkans)
    return chance.choice([None] * 6 + [fitting] * 8 + [chance.choice(TARGET_ENVS)])


def trials(groups, seed, count, kinds=KINDS):
    """Yields `count` trials on modules that MLIR would accept. `groups` are lists of seeds, drawn from equally.

    Modules that prove valid become seeds too, so that changes add up.
    """
    chance, found = random.Random(seed), []
    mutate = Mutator(chance)
    for _ in range(count):
        kind, trial = chance.choices(kinds, [_WEIGHTS[kind] for kind in kinds])[0], None
        while trial is None:
            if kind in GENERATORS:
                text = GENERATORS[kind](chance)
            else:
                text = original = chance.choice(chance.choice([*groups, *[found] * bool(found)]))
                while text == original or chance.random() < 0.3:
                    text = mutate(text)
            target_env = _environment(chance, text)
            # Otherwise a missing capability would hide most other faults.
            if chance.random() < (0.95 if kind in GENERATORS else 0.6):
                text = with_minimal_clause(text, target_env)
            trial = text and judge(text, target_env)
        if trial.verdict == "valid" and len(text) < 4000:
            found.append(text)
        yield trial
