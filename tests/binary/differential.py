"""Compares what `lint` says of a binary with spirv-val's verdict."""

import subprocess
from typing import NamedTuple

from spirv_mlir.binary.containers import Held
from spirv_mlir.binary.errors import DecodeError
from spirv_mlir.binary.examination import NOT_FROM_TEXT, examine
from spirv_mlir.checks import RULES, analyse
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.settings import Settings
from tests.support import validator


def findings(data, target_env=None):
    """Those that bear on validity. A valid binary may well race."""
    codes = [code for code, rule in RULES.items() if rule.invalid_binary or rule.severity is Severity.ERROR]
    examination = examine([Held(data)], Settings(target_env))
    settings = Settings(target_env, select=tuple(codes), ignore=(*NOT_FROM_TEXT, "hazards"))
    return examination.merged(analyse(examination.text, settings).reports())


def rejection(data, target_env=None):
    environment = target_env if target_env and target_env != "universal" else "spv1.6"
    command = [validator(), "--target-env", environment, "-"]
    result = subprocess.run(command, input=data, capture_output=True, timeout=60)
    return (" ".join(result.stderr.decode(errors="replace").split()) or "failed") if result.returncode else ""


class Trial(NamedTuple):
    verdict: str
    reason: str

    @property
    def agrees(self):
        return self.verdict in ("valid", "invalid", "unchecked")


def judge(data, target_env):
    try:
        found = [(each.severity, f"{each.code}: {each.message}") for each in findings(data, target_env)]
    except DecodeError as error:
        found = [(Severity.ERROR, f"damaged: {error}")]
    faults = [message for severity, message in found if severity <= Severity.WARNING]
    if crash := next((message for message in faults if message.startswith("internal-error")), None):
        return Trial("crashed", crash)
    if not (reason := rejection(data, target_env)):
        return Trial("falsely warned", faults[0]) if faults else Trial("valid", "")
    is_owned_up = any(message.startswith("validity-unchecked") for _, message in found)
    return Trial("invalid" if faults else "unchecked" if is_owned_up else "missed", reason)
