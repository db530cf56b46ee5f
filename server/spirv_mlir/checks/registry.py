"""How checks are declared. A check's *scope* says what it may read, and so when an edit runs it again.

| scope | called with | may read | runs again when |
|---|---|---|---|
| `form` | `form` | that form | never: the verdict is kept with the shape |
| `environment` | `form, around, settings` | also `around`: the nearest `spirv.module`, or else op with a `spirv.target_env`, or None; only its form and its ancestors' | one of those forms changes |
| `op` | `op` | also its ancestors' forms, its operands' defining ops, the symbols that it mentions, its successors' arguments, whether it is last in its block, and what it reached through `Value.watch` | any of those changes |
| `region` | `region` | its blocks, their arguments, their lengths, their first and last ops, its op's form and its environment; not every op | one of those changes |
| `module` | `op`, a `spirv.module` | its direct children, and the ops at any depth that mention a symbol (`region.symbol_users`), and whether an `addressof` has uses | one of those changes |
| `group` | `unit, ops` | the RUN lines, the `run` comments, anything in `unit`, the ops outside functions in the regions around it, and every `spirv.FunctionCall` | one of those changes |
| `file` | `lines`, of a file with RUN lines | those lines; it is of the second tier, and anchors its own spans | any line changes |

`ops` (names) and `when` (a test of the form, made once per shape) choose the ops; for `region`, its owner.
A `group` check gets the chosen ops of one function (or of the root, outside functions), in order.
With `second_tier` it runs after the first diagnostics are out, and may also read the functions that `unit` calls. It calls
`checkpoint` of `text/interruption.py` as it goes.

A check names in `also` every other code that it yields. It is not run when all its codes are ignored, unless it is a gate.

An `op` check that runs on many ops sets `reads_heads=False` if it reads no more of its ancestors than their names. An edit to
an ancestor's head then runs it only on ops that have findings.

If a `gate` finds an error, no other check sees the op, so later checks may rely on what it establishes. No check of
`environment` scope is one.
No check sees a broken op as its subject, but it may meet one as a definition, a symbol or a neighbour.

A `form` or `environment` check must not find fault with a symbol's spelling or a small constant's value: see `Form.twin`.

A span without an anchor is in the subject op. `Op.at` anchors one in another op.
"""  # noqa: E501

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from spirv_mlir.ir.forms import Form
from spirv_mlir.model.checking import Check, Rule
from spirv_mlir.model.codes import MODEL_RULES
from spirv_mlir.text.diagnostics import Severity

Function = TypeVar("Function", bound=Callable[..., Any])


RULES: dict[str, Rule] = dict(MODEL_RULES)
CHECKS: list[Check] = []


def describe(code: str, severity: Severity, documentation: str, invalid_binary: bool = False) -> Rule:
    """Declares a code. A check that yields several sets `Diagnostic.code` to those declared this way."""
    if code not in RULES or not RULES[code].documentation:
        RULES[code] = Rule(code, severity, documentation, invalid_binary)
    return RULES[code]


def check(
    code: str,
    scope: str = "form",
    *,
    ops: Iterable[str] | None = None,
    when: Callable[[Form], object] | None = None,
    severity: Severity = Severity.ERROR,
    invalid_binary: bool = False,
    gate: bool = False,
    second_tier: bool = False,
    also: Iterable[str] = (),
    reads_heads: bool = True,
) -> Callable[[Function], Function]:
    """Registers a function that yields diagnostics. The first docstring under a code documents it."""

    def register(function: Function) -> Function:
        default = Severity.WARNING if invalid_binary else severity
        rule = describe(code, default, function.__doc__ or "", invalid_binary)
        names = None if ops is None else frozenset(ops)
        CHECKS.append(Check(rule, scope, function, names, when, gate, second_tier, tuple(also), reads_heads))
        return function

    return register
