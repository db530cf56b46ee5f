"""Declares rules about binaries. They judge only a module with a `requires` clause: no other has a binary."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any

from spirv_mlir.analysis.calls import declarations
from spirv_mlir.analysis.requirements.needs import Profile, profile_of
from spirv_mlir.checks.registry import check
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.constants import integer_of
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.enums import enum
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.wording import listed

Findings = Iterator[Diagnostic]
FormRule = Callable[[Form, Profile], Findings]
OpRule = Callable[[Op, Profile], Findings]
FormTest = Callable[[Form], object]


def alternatives(names: Iterable[str]) -> str:
    return listed(f"`{name}`" for name in names)


def own_profile(module: Op | None) -> Profile | None:
    """What a module's own `requires` clause offers. None if it has none, or one newer than our rules."""
    if module is None or module.form.name != "spirv.module":
        return None
    profile = profile_of(module, module.piece.settings.target_env)
    return profile if profile and profile.own and not profile.newer_capabilities else None


def form_rule(
    code: str, ops: Iterable[str] | None = None, when: FormTest | None = None, also: Iterable[str] = ()
) -> Callable[[FormRule], FormRule]:
    """A rule that reads one op's text and the module's header."""

    def register(rule: FormRule) -> FormRule:
        @check(code, "environment", ops=ops, when=when, invalid_binary=True, also=also)
        @wraps(rule)
        def run(form: Form, around: Op | None, settings: Settings) -> Iterable[Diagnostic]:
            profile = own_profile(around) if form.spec else None
            return rule(form, profile) if profile else ()

        return rule

    return register


def op_rule(
    code: str, ops: Iterable[str] | None = None, when: FormTest | None = None, also: Iterable[str] = ()
) -> Callable[[OpRule], OpRule]:
    """A rule that also reads where an op's operands and symbols come from."""
    return _rule_on_op(check(code, "op", ops=ops, when=when, invalid_binary=True, also=also))


def module_rule(code: str) -> Callable[[OpRule], OpRule]:
    """A rule about a whole module. What several read is a module query, so it is worked out once."""
    return _rule_on_op(check(code, "module", invalid_binary=True))


def _rule_on_op(register_check: Callable[[Any], object]) -> Callable[[OpRule], OpRule]:
    def register(rule: OpRule) -> OpRule:
        @wraps(rule)
        def run(op: Op) -> Iterable[Diagnostic]:
            profile = own_profile(op if op.form.name == "spirv.module" else op.module)
            return rule(op, profile) if profile and op.form.spec else ()

        register_check(run)
        return rule

    return register


def cases(form: Form, attribute: str) -> frozenset[str]:
    """The bits that a mask sets, or the one case of another enum, under Khronos's main names."""
    value = form.get(attribute, EnumAttr)
    facts = [enum(value.kind).fact(name) for name in value.names] if value else []
    return frozenset(fact.name for fact in facts if fact and (fact.value or not enum(value.kind).mask))  # type: ignore[union-attr]


def integer(form: Form, attribute: str) -> int | None:
    return integer_of(form.attr(attribute))


def earliest(ops: Iterable[Op]) -> Op:
    return min(ops, key=lambda op: op.start)


def children_named(module: Op, *names: str) -> list[Op]:
    return [op for name in names for op in declarations(module).get(name, ())]


def is_fully_parsed(module: Op) -> bool:
    """False while a direct child did not parse: it may be the very op that seems to be missing."""
    return sum(map(len, declarations(module).values())) == len(module.body)


_CONSTANTS = ops_that(Effect.IS_CONSTANT)


def is_computed(value: Value | None) -> bool:
    """Whether a value is surely neither a constant nor a specialization constant."""
    if value is None or str(value.type) == "?":
        return False
    return value.op is None or (value.op.form.spec is not None and value.op.name not in _CONSTANTS)
