"""What the model knows of checks: their codes, their scopes, and the set that a `Document` is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from spirv_mlir.ir.forms import Form
from spirv_mlir.text.diagnostics import Diagnostic, Report, Severity
from spirv_mlir.text.settings import Settings


class Rule(NamedTuple):
    """A diagnostic code. `documentation` is its page in `explain` and in docs/reference/codes.md."""

    code: str
    severity: Severity
    documentation: str
    # The binary would be invalid: a warning that `--target-env` makes an error.
    invalid_binary: bool = False


class Check(NamedTuple):
    """`checks/registry.py` says what each field means to whoever writes one."""

    rule: Rule
    scope: str
    function: Callable[..., Any]
    ops: frozenset[str] | None
    when: Callable[[Form], object] | None
    gate: bool
    second_tier: bool
    # The other codes that it yields.
    also: tuple[str, ...]
    reads_heads: bool

    def is_wanted(self, settings: Settings) -> bool:
        """A gate always is, since other checks rely on it."""
        return self.gate or any(map(settings.enables, (self.rule.code, *self.also)))


class CheckSet:
    """The checks to run, and the rule of every code. Forms keep their verdicts under it, so reuse one."""

    def __init__(
        self,
        checks: Sequence[Check],
        rules: Mapping[str, Rule],
        is_suppressed_in_source: Callable[[Report], bool] = lambda report: False,
    ) -> None:
        self.rules, self.is_suppressed_in_source = rules, is_suppressed_in_source
        self._checks = sorted(
            (c for c in checks if c.scope != "file"),
            key=lambda check: (not check.gate, check.scope != "form"),
        )
        self._second_tier = {code for c in checks if c.second_tier for code in (c.rule.code, *c.also)}
        self.of_file = [check for check in checks if check.scope == "file"]
        self._by_name: dict[str, list[Check]] = {}
        self._narrowed: dict[tuple[tuple[str, ...], tuple[str, ...]], CheckSet] = {}

    def wanted_by(self, settings: Settings) -> CheckSet:
        """Without the checks whose codes are all turned off."""
        key = settings.select, settings.ignore
        if key not in self._narrowed:
            checks = [*self._checks, *self.of_file]
            wanted = [check for check in checks if check.is_wanted(settings)]
            self._narrowed[key] = (
                CheckSet(wanted, self.rules, self.is_suppressed_in_source)
                if len(wanted) < len(checks)
                else self
            )
        return self._narrowed[key]

    def severity_of(self, diagnostic: Diagnostic) -> Severity:
        rule = self.rules.get(diagnostic.code or "syntax")
        return diagnostic.severity or (rule.severity if rule else Severity.ERROR)

    def is_about_binary(self, code: str) -> bool:
        return code in self.rules and self.rules[code].invalid_binary

    def is_second_tier(self, code: str) -> bool:
        return code in self._second_tier

    def for_op(self, name: str) -> list[Check]:
        """Gates come first, and among equals the checks of a form."""
        found = self._by_name.get(name)
        if found is None:
            if len(self._by_name) > 2000:
                self._by_name.clear()
            found = self._by_name[name] = [c for c in self._checks if c.ops is None or name in c.ops]
        return found
