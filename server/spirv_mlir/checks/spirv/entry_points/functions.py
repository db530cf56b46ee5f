"""Which functions may be entry points, and that a module has one."""

from __future__ import annotations

from spirv_mlir.analysis.calls import call_graph
from spirv_mlir.analysis.entry_points import entry_points
from spirv_mlir.analysis.requirements.needs import Profile, any_of
from spirv_mlir.checks.availability import fixes_for
from spirv_mlir.checks.spirv.module.header import capability_span
from spirv_mlir.checks.spirv.rule import Findings, children_named, earliest, is_fully_parsed, module_rule
from spirv_mlir.ir.forms import function_type
from spirv_mlir.ir.graphs import depth_first
from spirv_mlir.ir.ops import Op
from spirv_mlir.text.diagnostics import Diagnostic, Note


@module_rule("entry-point-missing")
def entry_point_missing(module: Op, profile: Profile) -> Findings:
    """Finds a module with no `spirv.EntryPoint` that is not declared a library.

    The fix makes it one, by the `Linkage` capability. It is unsafe: Vulkan loads no libraries, so most
    shaders want an entry point instead.

    Bad:  `#spirv.vce<v1.0, [Shader], []>` on a module of plain functions
    Good: `#spirv.vce<v1.0, [Shader, Linkage], []>`, or a `spirv.EntryPoint "GLCompute" @main`
    """
    if not is_fully_parsed(module):
        return
    if profile.has("GraphARM"):
        if not children_named(module, "spirv.ARM.GraphEntryPoint"):
            span = capability_span(module, profile, "GraphARM")
            yield Diagnostic(span, "a module with `GraphARM` needs a `spirv.ARM.GraphEntryPoint`")
    elif not children_named(module, "spirv.EntryPoint") and not profile.has("Linkage"):
        yield Diagnostic(
            module.form.name_span,
            "the module has no `spirv.EntryPoint`; add one, or the capability `Linkage` if it is a library",
            fixes=lambda: [fix._replace(safe=False) for fix in fixes_for(module, profile, any_of("Linkage"))],
        )


@module_rule("entry-point-function")
def entry_point_function(module: Op, profile: Profile) -> Findings:
    """Finds a function that cannot be an entry point.

    An entry point returns nothing, is not called, and is not linked. Only a `Kernel` takes arguments.

    Bad:  `spirv.func @main(%n: i32) "None" {…}` with `spirv.EntryPoint "GLCompute" @main`
    Good: `spirv.func @main() "None" {…}`, reading `n` from a global variable
    """
    called = {callee: calls for callees in call_graph(module).values() for callee, calls in callees.items()}
    for entry in entry_points(module):
        form, span = entry.function.form, entry.op.at(entry.op.form.attr_span("fn"))
        definition = [Note(entry.function.at(form.symbol_span), "the function is defined here")]
        signature = function_type(form)
        if signature and signature.results:
            message = f"an entry point returns nothing, but {entry.name} returns `{signature.results[0]}`"
            yield Diagnostic(span, message, definition)
        if signature and signature.inputs and entry.model != "Kernel":
            message = f"a `{entry.model}` entry point takes no arguments; give {entry.name} global variables"
            yield Diagnostic(span, message, definition)
        if "linkage_attributes" in form.entries:
            yield Diagnostic(
                span, f"the entry point {entry.name} cannot have `linkage_attributes`", definition
            )
        if entry.function in called:
            call = earliest(called[entry.function])
            message = (
                f"the entry point {entry.name} cannot be called; move its body to a function that both call"
            )
            yield Diagnostic(call.at(call.form.attr_span("callee")), message, [Note(span, "declared here")])


@module_rule("recursive-call")
def recursive_call(module: Op, profile: Profile) -> Findings:
    """Finds recursion that an entry point reaches. It needs a Vulkan `--target-env`: a shader has no stack.

    Bad:  `spirv.FunctionCall @walk() : () -> ()` inside `@walk`
    Good: a `spirv.mlir.loop`
    """
    if not profile.vulkan:
        return
    calls, roots = call_graph(module), [entry.function for entry in entry_points(module)]
    for caller, callee in depth_first(roots, lambda function: calls.get(function, ())).back_edges:
        call = earliest(calls[caller][callee])
        message = f"this call leads back to `@{callee.form.symbol}`, and Vulkan allows no recursion"
        yield Diagnostic(call.at(call.form.attr_span("callee")), message)
