"""Declares rules about one instruction, and runs them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.registry import describe
from spirv_mlir.checks.spirv.instructions.signatures import SIGNATURE_CODE, signature_fault
from spirv_mlir.ir.instructions import Choice, Instruction
from spirv_mlir.text.diagnostics import Severity

# A message, alone or with the operand that is to blame.
Faults = Iterator[str | tuple[str, Instruction | Choice]]
Rule = Callable[[Instruction, Profile], Faults]


class Fault(NamedTuple):
    code: str
    message: str
    operand: Instruction | Choice | None = None


_RULES: list[tuple[str, Callable[[str], object], Rule]] = []


def rule(code: str, names: str | Iterable[str] | Callable[[str], object]) -> Callable[[Rule], Rule]:
    """`names` chooses the instructions; in a string they go without their `Op`.

    A rule may rely on the instruction's row in `spec/signatures.py`. Only its first fault is reported, so
    each test may also rely on those before it. The first docstring under a code documents it.
    """
    if isinstance(names, str):
        names = [name if "." in name else f"Op{name}" for name in names.split()]
    applies = names if callable(names) else frozenset(names).__contains__

    def register(function: Rule) -> Rule:
        describe(code, Severity.WARNING, function.__doc__ or "", invalid_binary=True)
        _RULES.append((code, applies, function))
        return function

    return register


@cache
def _rules_for(name: str) -> list[tuple[str, Rule]]:
    return [(code, function) for code, applies, function in _RULES if applies(name)]


def instruction_faults(instruction: Instruction, profile: Profile) -> list[Fault]:
    """At most one of each code."""
    if message := signature_fault(instruction):
        return [Fault(SIGNATURE_CODE, message)]
    found: dict[str, Fault] = {}
    for code, function in _rules_for(instruction.name):
        if code not in found and (fault := next(function(instruction, profile), None)):
            found[code] = Fault(code, fault) if isinstance(fault, str) else Fault(code, *fault)
    return list(found.values())
