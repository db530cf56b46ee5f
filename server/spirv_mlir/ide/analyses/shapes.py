"""Inferred shapes in the editor: hover, inlay hints, and the action that lowers a function."""

from __future__ import annotations

from spirv_mlir.analysis.shapes.extents import SHAPE, SIZE, is_extent_tensor, is_ranked_type, shown
from spirv_mlir.analysis.shapes.inference import Inference, inference_in
from spirv_mlir.ide.results import Action, Hover, InlayHint
from spirv_mlir.ir.ops import FUNCTIONS, Label, Op, Value
from spirv_mlir.model.document import Document
from spirv_mlir.model.scopes import origin
from spirv_mlir.rewrite.shape_lowering import lower, needs_lowering
from spirv_mlir.text.markdown import code
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.wording import counted

_TITLE = "Convert shape ops to shapex"


def _inference(value: Value) -> Inference:
    return inference_in(value.block.region.unit)


def _is_shape_op(op: Op | None) -> bool:
    return op is not None and op.name.startswith(("shape.", "shapex."))


def _is_shape(value: Value) -> bool:
    """A tensor of indices is a shape only where shape ops make it, take it, or might pass it on."""
    if value.type is SHAPE or is_ranked_type(value.type):
        return True
    if not is_extent_tensor(value.type):
        return False
    op = value.op
    if op and op.name == "tensor.cast" and op.operands:
        op = op.operands[0].op
    takers = [user for user in value.uses if not user.name.endswith(("shape_of", ".dim", "get_ranked_shape"))]
    if any(map(_is_shape_op, [op, *takers])):
        return True
    return op is None and any(_is_shape_op(passed.op) for passed in _inference(value).incoming(value))


def _is_extent(value: Value) -> bool:
    op = value.op
    reads_shape = op is not None and op.name == "tensor.extract" and any(map(_is_shape, op.operands[:1]))
    return value.type is SIZE or reads_shape or (_is_shape_op(op) and str(value.type) == "index")


def _defined_by(statement: object) -> list[Value]:
    if isinstance(statement, Label):
        return statement.block.arguments
    if not isinstance(statement, Op):
        return []
    entry = statement.regions[0].blocks[:1] if statement.regions and statement.form.arguments else []
    return [*statement.results, *[argument for block in entry for argument in block.arguments]]


def _describe(value: Value) -> str | None:
    if not _is_shape(value):
        number = _inference(value).number(value)
        return None if number is None else f"Inferred value: {code(number)}"
    shape = _inference(value).shape(value)
    if shape is None:
        return "Inferred shape: unranked, since not even its rank is known before run time"
    dynamic = shape.count(None)
    known = f"{counted(dynamic, 'extent')} known only at run time" if dynamic else "all extents known"
    return f"Inferred shape: {code(shown(shape))}, of rank {len(shape)}, with {known}"


def hover(document: Document, position: Position) -> Hover | None:
    statement = document.statement_at(position)
    if statement is None:
        return None
    places = [(value.site, value) for value in _defined_by(statement)]
    if isinstance(statement, Op):
        places += [(use.span, origin(value)) for use, value in zip(statement.form.uses, statement.operands)]
        if _is_shape_op(statement):
            places += [(statement.form.name_span, value) for value in statement.results]
    found = [
        (statement.range(span), value) for span, value in places if _is_shape(value) or _is_extent(value)
    ]
    found = [(where, value) for where, value in found if where.touches(position)]
    texts = [text for _, value in found if (text := _describe(value))]
    return Hover(found[0][0], "\n\n".join(texts)) if texts else None


def inlay_hints(document: Document, where: Range) -> list[InlayHint]:
    """Follows each shape's name with its extents, unless its type spells them out."""
    values = [value for statement in document.statements_in(where) for value in _defined_by(statement)]
    values = [value for value in values if _is_shape(value) and not is_ranked_type(value.type)]
    labels: dict[Position, list[str]] = {}
    for value in values:
        shape, site = _inference(value).shape(value), value.site
        if site.anchor and site.end > site.start:
            labels.setdefault(site.anchor.range(site).end, []).append(
                "[*]" if shape is None else shown(shape)
            )
    return [
        InlayHint(position, ", ".join(shapes), "The inferred shape; ? is known only at run time")
        for position, shapes in labels.items()
        if set(shapes) != {"[*]"} and where.start.line <= position.line <= where.end.line
    ]


def actions(document: Document, where: Range) -> list[Action]:
    op = document.op_at(where.start)
    function = op if op.name in FUNCTIONS else op.function
    # A kernel can be huge, and may hold no op of another dialect.
    if function is None or function.name.startswith("spirv.") or not needs_lowering(function):
        return []
    edits, errors = lower(document, function)
    if errors:
        reason = f"line {errors[0].range.start.line + 1}: {errors[0].message}"
        return [Action(_TITLE, "refactor.rewrite", disabled=reason)]
    return [Action(_TITLE, "refactor.rewrite", edits)] if edits else []
