"""Bank conflicts in the editor: hover on accesses and on a group's variables, and inlay hints."""

from __future__ import annotations

from spirv_mlir.analysis.data_flow import variable_of
from spirv_mlir.ide.results import Hover, InlayHint
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.banks.accesses import Access, access_of, advice
from spirv_mlir.kernel.banks.groups import Group, group_of
from spirv_mlir.kernel.banks.kinds import is_workgroup_access
from spirv_mlir.model.document import Document
from spirv_mlir.reference.bank_report import MODEL_NOTE, degree, drawing, function_name, setting, sizes
from spirv_mlir.text.markdown import block, code
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import counted

_MAX_LISTED = 12
_MAX_FUNCTIONS = 4


def _about_access(op: Op) -> str:
    access = access_of(op)
    if not isinstance(access, Access):
        return f"**Bank conflicts are unknown**: the address {access.reason}."
    ways, picture = access.pattern.ways, "\n".join(drawing(access))
    head = f"**{degree(ways).capitalize()}**" + (access.buffer and f" in {code(access.buffer)}")
    parts = [f"{head}: {advice(access)}." if ways > 1 else head + ".", picture and block(picture, "text")]
    return "\n\n".join(filter(None, [*parts, f"{setting(access)} {MODEL_NOTE}"]))


def _about_group(group: Group, definition: Op | Value) -> str:
    buffers = sorted(group.buffers, key=lambda buffer: buffer.variable.definition is not definition)
    lines = [f"- {code(buffer.variable.name)}: {sizes(buffer)}" for buffer in buffers[:_MAX_LISTED]]
    if len(buffers) > _MAX_LISTED:
        lines.append(f"- and {len(buffers) - _MAX_LISTED} more")
    count = counted(len(group.instructions), "multiply-accumulate")
    return f"**Bank group** of {code(function_name(group.function))}, read by {count}:\n\n" + "\n".join(lines)


def _variables(op: Op) -> list[tuple[Span, Op | Value]]:
    """Where an op names a variable, with its definition."""
    form = op.form
    if form.name == "spirv.GlobalVariable":
        return [(form.name_span, op), (form.symbol_span, op)]
    values = [*op.results, *(op.regions[0].blocks[0].arguments if form.arguments and op.body else ())]
    places = [*[(value.site, value) for value in values], *zip([use.span for use in form.uses], op.operands)]
    found = [(span, variable.definition) for span, value in places if (variable := variable_of(value))]
    if form.name == "spirv.Variable":
        found += [(form.name_span, value) for value in op.results]
    return found + [(name.span, symbol) for name in form.symbol_refs if (symbol := op.lookup(name))]


def _functions_using(definition: Op | Value) -> list[Op]:
    if isinstance(definition, Value):
        functions = {definition.block.region.function}
    elif definition.name == "spirv.GlobalVariable" and "built_in" not in definition.form.entries:
        users = definition.block.region.table.symbol_users.get(definition.form.symbol or "", ())
        functions = {user.function for user in users}
    else:
        return []
    return sorted(filter(None, functions), key=lambda function: function.start)


def hover(document: Document, position: Position) -> Hover | None:
    op = document.statement_at(position)
    if not isinstance(op, Op) or op.form.broken:
        return None
    for span, definition in _variables(op):
        if op.range(span).touches(position):
            texts = []
            for group in filter(None, map(group_of, _functions_using(definition))):
                if any(buffer.variable.definition is definition for buffer in group.buffers):
                    texts.append(_about_group(group, definition))
                if len(texts) == _MAX_FUNCTIONS:
                    break
            if texts:
                return Hover(op.range(span), "\n\n".join(texts))
    if is_workgroup_access(op.form):
        # From the result's name to the pointer: what follows has hovers of its own.
        where = Range(op.start, op.range(op.form.uses[0].span).end)
        return Hover(where, _about_access(op)) if where.touches(position) else None
    return None


def inlay_hints(document: Document, where: Range) -> list[InlayHint]:
    hints = []
    for op in document.statements_in(where):
        if (
            isinstance(op, Op)
            and is_workgroup_access(op.form)
            and isinstance(access := access_of(op), Access)
        ):
            ways = access.pattern.ways
            label = "1-way, no conflict" if ways == 1 else degree(ways)
            hints.append(InlayHint(op.end, label, f"{setting(access)} {MODEL_NOTE}"))
    return hints
