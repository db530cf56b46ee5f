"""The ops of other dialects that have rules of their own, so that their values have types."""

from __future__ import annotations

from spirv_mlir.ir.attributes import type_of
from spirv_mlir.ir.types import UNKNOWN
from spirv_mlir.syntax.ops.draft import Draft, builder, retyped
from spirv_mlir.syntax.ops.shapes import SHAPE_RULES

# Names that may be written without their dialect.
SHORT_NAMES = {
    "module": "builtin.module",
    "func": "func.func",
    "return": "func.return",
    "call": "func.call",
    "call_indirect": "func.call_indirect",
    "constant": "arith.constant",
}
GUEST_RULES = {
    "builtin.module": "builtin_module",
    "gpu.module": "gpu_module",
    "func.func": "func_function",
    "util.func": "func_function",
    "gpu.func": "gpu_function",
    "func.call": "func_call",
    "func.return": "func_return",
    "arith.constant": "arith_constant",
    "cf.br": "cf_branch",
    "cf.cond_br": "cf_conditional_branch",
    **SHAPE_RULES,
}
# Their rules are complete, so a mismatch is an error. Any other guest that does not match is read as opaque.
STRICT_GUESTS = frozenset({"builtin.module", "func.func", "func.call", "func.return", "arith.constant"})


@builder("func_call")
def _call(draft: Draft) -> None:
    callee = draft.items[0]
    draft.set("callee", callee.value, callee.span)
    inputs, results = draft.signature(draft.items[-1])
    draft.operands("operands", draft.all("use"), inputs)
    draft.results(results)


@builder("func_return")
def _return(draft: Draft) -> None:
    draft.operands("operands", draft.all("use"), draft.all("type"))


@builder("arith_constant")
def _constant(draft: Draft) -> None:
    (value,) = draft.all("attribute") or draft.all("symbol_reference")
    draft.set("value", value.value, value.span)
    draft.results(draft.all("type") or [retyped(value, type_of(value.value) or UNKNOWN)])
