"""ARM graphs: their entry points and their constants."""

from __future__ import annotations

from spirv_mlir.analysis.instructions import declared_type
from spirv_mlir.analysis.requirements.demands import variable_type
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.registry import check
from spirv_mlir.checks.spirv.rule import Findings, integer, op_rule, own_profile
from spirv_mlir.ir.attributes import ArrayAttr, SymbolRefAttr
from spirv_mlir.ir.forms import function_type
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import NONE, PointerType
from spirv_mlir.text.diagnostics import Diagnostic, Note
from spirv_mlir.text.wording import counted


@op_rule("interface-mismatch", ["spirv.ARM.GraphEntryPoint"])
def interface_mismatch(op: Op, profile: Profile) -> Findings:
    """Finds a graph's entry point that does not list one matching variable for each input and output.

    Bad:  `spirv.ARM.GraphEntryPoint @filter, @in` for a graph with one input and one output
    Good: `spirv.ARM.GraphEntryPoint @filter, @in, @out`
    """
    reference, listed = op.form.get("fn", SymbolRefAttr), op.form.get("interface", ArrayAttr)
    graph = op.lookup(reference) if reference else None
    signature = function_type(graph.form) if graph else None
    if graph is None or signature is None or listed is None:
        return
    wanted = (*signature.inputs, *signature.results)
    if graph.name != "spirv.ARM.Graph":
        yield Diagnostic(op.form.attr_span("fn"), f"`{reference}` is a `{graph.name}`, not a graph")
    elif len(wanted) != len(listed.items):
        message = (
            f"`{reference}` needs {counted(len(wanted), 'variable')}, but this lists {len(listed.items)}"
        )
        yield Diagnostic(op.form.attr_span("fn"), message)
    for item, type_ in zip(listed.items, wanted):
        variable = op.lookup(item) if isinstance(item, SymbolRefAttr) else None
        pointer = PointerType(type_, "UniformConstant")
        if (
            variable
            and variable.form.spec
            and not declared_type(variable_type(variable.form) or NONE).is_same(declared_type(pointer))
        ):
            yield Diagnostic(item.span, f"`{item}` must be a variable of type `{pointer}`")


@check("duplicate-graph-constant", "group", ops=["spirv.ARM.GraphConstant"], invalid_binary=True)
def repeated_graph_constant(unit: Op, ops: list[Op]) -> Findings:
    """Finds two constants of a graph that have one id but different types.

    The host supplies a constant's data by its id, so an id has one type.

    Bad:  `{graph_constant_id = 1 : i32}` on a `2xi32` tensor and on a `3xi32` one
    Good: `{graph_constant_id = 2 : i32}` on the second
    """
    taken: dict[int | None, Op] = {}
    for op in ops if own_profile(unit.module) else ():
        number = integer(op.form, "graph_constant_id")
        # The encoder merges two of one type.
        if (earlier := taken.setdefault(number, op)).form.result_types != op.form.result_types:
            span, other = (each.at(each.form.attr_span("graph_constant_id")) for each in (op, earlier))
            yield Diagnostic(
                span,
                f"the constant id {number} is already taken, with another type",
                [Note(other, "taken here")],
            )
