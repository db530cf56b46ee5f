"""The editor action that writes a module's minimal `requires` clause."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.minimal import minimal_fix
from spirv_mlir.analysis.requirements.needs import UNMET_CODES
from spirv_mlir.ide.results import Action
from spirv_mlir.ir.ops import Op
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import placed_edits
from spirv_mlir.text.positions import Range


def actions(document: Document, where: Range) -> list[Action]:
    """Offers the minimal clause on a module's header, and as a quick fix where something is unavailable."""
    statement = document.statement_at(where.start)
    if not isinstance(statement, Op):
        return []
    on_header = statement.name == "spirv.module"
    module = statement if on_header else statement.module
    # Without a clause, the header's own diagnostic has this fix.
    if module is None or (on_header and "vce_triple" not in module.form.entries):
        return []
    lines = range(statement.line, statement.own_position(len(statement.shape)).line + 1)
    reports = document.reports(second_tier=False, near=where)
    mends = any(r.code in UNMET_CODES and r.range.start.line in lines for r in reports)
    kind = "quickfix" if mends else "refactor.rewrite"

    def worked_out() -> list[Action]:
        if (fix := minimal_fix(module)) is None:
            return []
        edits = placed_edits([*fix.edits, *fix.more_edits()], module, document.lines)
        return [Action(fix.title, kind, edits)]

    return (
        [Action("Write the minimal `requires` clause", kind, later=worked_out)] if mends or on_header else []
    )
