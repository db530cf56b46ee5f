"""The form of an op with regions, whose text is its head and the tails that close them."""

from __future__ import annotations

from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op, Part, Tail
from spirv_mlir.model.building.forms import Forms
from spirv_mlir.syntax import parser
from spirv_mlir.syntax.reading import Fault
from spirv_mlir.text.statement import Span


def is_unclosed(op: Op) -> bool:
    last = op.parts[-1] if op.parts else op
    return isinstance(last, Part) and last.brace is not None and last.brace.unclosed


def form_with_regions(op: Op, forms: Forms) -> Form:
    """Also gives the op its `parts`."""
    parts: list[Tail] = []
    brace = op.brace
    while brace and brace.partner:
        parts.append(brace.partner)
        brace = brace.partner.brace
    op.parts = parts
    shape = op.whole_shape + "}" * is_unclosed(op)
    form = forms.of_op(op, shape)
    offset = -1
    for part in () if form.opaque else (op, *parts):
        offset += len(part.shape)
        if part.brace and part.brace.opens and offset not in form.region_starts:
            fault = Fault(Span(offset, offset + 1), "this `{` holds ops, but attributes are due here")
            return parser.with_fault(form, shape, forms.aliases_at(op), fault)
    return form


def names_arguments(form: Form) -> bool:
    """Whether the head itself starts the entry block."""
    return not form.opaque and any(argument.slot >= 0 for argument in form.arguments)
