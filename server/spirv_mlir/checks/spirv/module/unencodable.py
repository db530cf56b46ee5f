"""What has no place in a binary: ops of other dialects, ops outside functions, and names of nothing."""

from __future__ import annotations

from spirv_mlir.analysis.calls import declarations
from spirv_mlir.analysis.entry_points import MODE_OPS
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.registry import check
from spirv_mlir.checks.spirv.rule import Findings, children_named, is_fully_parsed, module_rule, own_profile
from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.regular import DECORATE, EXECUTION_MODE
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.wording import shortened

# The encoder moves these to the module's constants from wherever they stand.
_HOISTED = ops_that(Effect.IS_HOISTED)
_HEADER = ops_that(Effect.DECLARES_ENTRY_POINT | Effect.SETS_EXECUTION_MODE) | {DECORATE, EXECUTION_MODE}


@check("unlowered-op", "op", when=lambda form: not form.name.startswith(("spirv.", "<")), invalid_binary=True)
def unlowered_op(op: Op) -> Findings:
    """Finds an op of another dialect in a selection or a loop, where MLIR's verifier does not look for one.

    It has no instruction, so the module cannot be serialized until it is lowered.

    Bad:  `%one = arith.constant 1 : i32` in a `spirv.mlir.loop`
    Good: `%one = spirv.Constant 1 : i32`
    """
    if op.block.region.op.name in ops_that(Effect.IS_CONSTRUCT) and own_profile(op.module):
        message = f"`{shortened(op.name)}` has no binary form; lower it to SPIR-V ops"
        yield Diagnostic(op.form.name_span, message)


@module_rule("op-outside-function")
def op_outside_function(module: Op, profile: Profile) -> Findings:
    """Finds an instruction that stands directly in a module, where nothing would run it.

    Bad:  `spirv.MemoryBarrier <Device>, <None>` beside the functions
    Good: the same inside a `spirv.func`
    """
    for name, ops in declarations(module).items():
        is_declaration = ops[0].form.symbol is not None or name in _HEADER
        if not is_declaration and name not in _HOISTED and not name.startswith("spirv.mlir."):
            message = f"`{name}` has no binary form outside a function; move it into one"
            yield from (Diagnostic(op.at(op.form.name_span), message) for op in ops)


@module_rule("entry-point-symbol")
def entry_point_symbol(module: Op, profile: Profile) -> Findings:
    """Finds an execution mode that names no function, or a graph's entry point that names a missing symbol.

    MLIR does not look these names up until it serializes the module.

    Bad:  `spirv.ExecutionMode @mian "LocalSize", 64, 1, 1`
    Good: `spirv.ExecutionMode @main "LocalSize", 64, 1, 1`
    """
    table = module.regions[0]
    for op in children_named(module, "spirv.ARM.GraphEntryPoint", *MODE_OPS):
        function = op.form.get("fn", SymbolRefAttr)
        for reference in filter(None, [function]) if op.name in MODE_OPS else op.form.symbol_refs:
            target, span = table.symbol(reference.name), op.at(reference.span)
            if target is None and is_fully_parsed(module):
                yield Diagnostic(span, f"`{reference}` is not defined in this module")
            elif target and target.form.spec and op.name in MODE_OPS and target.name != "spirv.func":
                yield Diagnostic(span, f"`{reference}` is a `{target.name}`, not a function")
