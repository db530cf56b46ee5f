"""The `shape` and `shapex` ops. A builder that raises `Fault` leaves its op to be read as opaque."""

from __future__ import annotations

from spirv_mlir.ir.types import INDEX, UNKNOWN, OpaqueType, TensorType, Type
from spirv_mlir.syntax.ops.draft import Draft, builder, retyped
from spirv_mlir.syntax.peg import Item, action
from spirv_mlir.syntax.reading import Fault, Reading
from spirv_mlir.text.statement import Span

_SHAPE, _SIZE = OpaqueType("!shape.shape"), OpaqueType("!shape.size")
# The result of an op that may write none after `->`.
_IMPLIED_RESULTS = {
    "shape.from_extents": _SHAPE,
    "shape.from_extent_tensor": _SHAPE,
    "shape.shape_of": _SHAPE,
    "shape.concat": _SHAPE,
    "shape.index_to_size": _SIZE,
    "shape.size_to_index": INDEX,
    "shape.cstr_broadcastable": OpaqueType("!shape.witness"),
}
_REGULAR = (
    "add any broadcast dim div get_extent max meet min mul num_elements rank to_extent_tensor value_as_shape"
)
SHAPE_RULES = {
    **dict.fromkeys([*_IMPLIED_RESULTS, *(f"shape.{name}" for name in _REGULAR.split())], "shape_op"),
    "shape.const_shape": "const_shape",
    "shape.const_size": "const_size",
    "shapex.get_ranked_shape": "shape_op",
    "shapex.const_ranked_shape": "make_ranked_shape",
    "shapex.make_ranked_shape": "make_ranked_shape",
    "shapex.ranked_dim": "ranked_dim",
    "tensor.cast": "extent_tensor_cast",
    "tensor.extract": "extent_tensor_extract",
    "tensor.from_elements": "extent_tensor_elements",
}


def _implied(draft: Draft, type_: Type) -> Item:
    return Item("type", type_, draft.form.name_span)


@action("shape_result")
def _result(reading: Reading, items: list[Item], span: Span) -> Type:
    type_: Type = items[0].value
    return type_


@builder("shape_op")
def _regular(draft: Draft) -> None:
    uses, results = draft.all("use"), draft.all("shape_result")
    if not results and draft.form.name not in _IMPLIED_RESULTS:
        raise Fault(None)
    draft.operands("operands", uses, draft.all("type") or [retyped(use, UNKNOWN) for use in uses])
    draft.results(results or [_implied(draft, _IMPLIED_RESULTS[draft.form.name])])


@builder("const_shape")
def _const_shape(draft: Draft) -> None:
    extents = draft.all("array_attribute")[0]
    draft.set("shape", extents.value, extents.span)
    draft.results(draft.all("type") or [_implied(draft, _SHAPE)])


@builder("const_size")
def _const_size(draft: Draft) -> None:
    draft.set("value", draft.items[0].value, draft.items[0].span)
    draft.results([_implied(draft, _SIZE)])


@builder("ranked_dim")
def _ranked_dim(draft: Draft) -> None:
    draft.set("index", draft.items[1].value, draft.items[1].span)
    draft.operands("shape", draft.all("use"), draft.all("type"))
    draft.results(draft.all("shape_result") or [_implied(draft, INDEX)])


@builder("make_ranked_shape")
def _make_ranked_shape(draft: Draft) -> None:
    types = draft.all("type")
    inputs, results = (
        ([], types) if draft.form.name == "shapex.const_ranked_shape" else draft.signature(types[0])
    )
    draft.operands("extents", draft.all("use"), inputs)
    draft.results(results)


def _extent_tensor(draft: Draft) -> Item:
    """The op's first type. An op on any other tensor is none of our business."""
    item = draft.all("type")[0]
    if not isinstance(item.value, TensorType) or item.value.element is not INDEX or item.value.extra:
        raise Fault(None)
    return item


@builder("extent_tensor_cast")
def _cast(draft: Draft) -> None:
    draft.operands("source", draft.all("use"), [_extent_tensor(draft)])
    draft.results(draft.all("type")[1:])


@builder("extent_tensor_extract")
def _extract(draft: Draft) -> None:
    draft.operands("operands", draft.all("use"), [_extent_tensor(draft), _implied(draft, INDEX)])
    draft.results([_implied(draft, INDEX)])


@builder("extent_tensor_elements")
def _elements(draft: Draft) -> None:
    uses = draft.all("use")
    draft.operands("elements", uses, [_implied(draft, INDEX)] * len(uses))
    draft.results([_extent_tensor(draft)])
