"""What is imported has no definition."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.mlir.modules import is_imported
from spirv_mlir.checks.spirv.rule import Findings, children_named, module_rule
from spirv_mlir.ir.ops import Op
from spirv_mlir.text.diagnostics import Diagnostic


@module_rule("linkage-mismatch")
def linkage_mismatch(module: Op, profile: Profile) -> Findings:
    """Finds an imported function that has a body, or an imported variable that has an initializer.

    Its definition comes from the module that it is linked with.

    Bad:  `spirv.GlobalVariable @seed initializer(@one) {linkage_attributes = …<Import>…} : …`
    Good: the same without `initializer(@one)`, or with the linkage type `Export`
    """
    for op in children_named(module, "spirv.func", "spirv.GlobalVariable"):
        form = op.form
        if (op.body or "initializer" in form.entries) and is_imported(form):
            content = "a body" if op.body else "an initializer"
            message = f"`@{form.symbol}` is imported, so it cannot have {content}"
            yield Diagnostic(op.at(form.symbol_span), message)
