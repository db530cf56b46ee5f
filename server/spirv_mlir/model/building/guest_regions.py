"""Statements that mean something else in another dialect's region than they would anywhere else."""

from __future__ import annotations

from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op, Region
from spirv_mlir.model.building.forms import Forms
from spirv_mlir.syntax import parser
from spirv_mlir.syntax.ops.known_guests import SHORT_NAMES, STRICT_GUESTS


def dialect_inside(holder: Form) -> str | None:
    """The dialect whose own syntax an op's regions may hold, if it is one that we do not know."""
    if holder.spec or holder.generic or holder.broken or holder.name in STRICT_GUESTS:
        return None
    dialect, dot, _ = holder.name.partition(".")
    return dialect if dot else None


def depends_on_place(op: Op) -> bool:
    """False if `form_in_place` surely gives an op the same form in any region."""
    shape, span = op.whole_shape, op.form.name_span
    return shape[0] == "#" or "\n" in shape or shape[span.start : span.end] in SHORT_NAMES


def form_in_place(op: Op, form: Form, forms: Forms, region: Region) -> Form:
    """The form of an op in a region, given the one that its shape has alone."""
    holder = region.op.form
    if (form.spec and not form.faults) or (dialect := dialect_inside(holder)) is None:
        return form
    shape = op.whole_shape
    written = shape[form.name_span.start : form.name_span.end]
    # An op without a dialect has that of the op around it. `module` is too often meant as the builtin one.
    if written in SHORT_NAMES and not form.generic and (written != "module" or form.broken):
        return parser.parse_as_guest(shape, forms.aliases_at(op), form, f"{dialect}.{written}")
    # A guest may list attributes between braces, each with a region of its own.
    if shape[0] == "#" and not region.ordered:
        return parser.parse_as_guest(shape, forms.aliases_at(op), form, holder.name)
    # Such an op, if it has no result either, was taken for more text of the op above it.
    if form.faults and not form.broken and (last := form.faults[-1]).code == "syntax":
        head = shape[: last.span.start].rstrip()
        if shape[last.span.start].isalpha() and "\n" in shape[len(head) : last.span.start]:
            return forms.of_op(op, head)
    return form
