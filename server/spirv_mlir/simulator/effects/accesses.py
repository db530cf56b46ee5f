"""The ops that read and write memory without being atomic."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.layout import Layout, layout_of
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects.bounds import targets
from spirv_mlir.simulator.effects.registry import Effect, effect, rules_at
from spirv_mlir.simulator.effects.transfers import load, store
from spirv_mlir.simulator.memory.pointers import pointee_of
from spirv_mlir.simulator.memory.shapes import Leaf, Shape, check_size, shape_of, zero_of
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import Array, Held, Unsupported, axes_of, choose, joined

Loader = Callable[[Batch, Held], Held]
Storer = Callable[[Batch, Held, Held], None]
# The rows of a cooperative matrix start at multiples of this, or of their own length if that is less.
_MATRIX_ALIGNMENT = 16


class _Shapes(dict[Layout | None, Shape]):
    """The shape of a type under each layout that a pointer to it may carry."""

    def __init__(self, site: Site, type_: t.Type) -> None:
        check_size(type_)
        self._site, self._type = site, type_
        self[None] = shape_of(type_, layout_of(type_, rules_at(site)), site.subgroup_size)

    def __missing__(self, layout: Layout) -> Shape:
        return self.setdefault(layout, shape_of(self._type, layout, self._site.subgroup_size))


def _load_shape(batch: Batch, type_: t.Type, shape: Shape, pointer: Held) -> Held:
    result = None
    for memory, place, active in targets(batch, pointer, shape.extent, AccessKind.READ):
        value = load(batch, shape, memory, place, active)
        if active is batch.active:
            return value
        result = choose(active, value, result or zero_of(type_, batch.subgroup_size))
    return result or zero_of(type_, batch.subgroup_size)


def _store_shape(batch: Batch, shape: Shape, pointer: Held, value: Held) -> None:
    for target in targets(batch, pointer, shape.extent, AccessKind.WRITE):
        store(batch, shape, value, *target)


def loader(site: Site, type_: t.Type) -> Loader:
    shapes = _Shapes(site, type_)
    return lambda batch, pointer: _load_shape(batch, type_, shapes[pointer.data.pointer.layout], pointer)


def storer(site: Site, type_: t.Type) -> Storer:
    shapes = _Shapes(site, type_)
    return lambda batch, pointer, value: _store_shape(
        batch, shapes[pointer.data.pointer.layout], pointer, value
    )


effect("Load")(lambda site: loader(site, site.result_type))
effect("Store")(lambda site: storer(site, site.form.operand_types[1]))


@effect("CopyMemory")
def _copy(site: Site) -> Effect:
    type_ = pointee_of(site.form.operand_types[0])
    read, write = loader(site, type_), storer(site, type_)
    return lambda batch, target, source: write(batch, target, read(batch, source))


def _require_uniform(batch: Batch, numbers: Array, what: str) -> None:
    if numbers.shape[-1] > 1:
        lanes, active = batch.by_subgroup(numbers), batch.by_subgroup(batch.active, False)
        lanes, active = np.broadcast_arrays(lanes, active)
        first = batch.by_invocation(np.take_along_axis(lanes, active.argmax(axis=-1)[..., None], -1))
        reason = f"gives a cooperative matrix the {what} {{0}}, and another lane of its subgroup gives {{1}}"
        batch.undefined(batch.instruction.op, numbers != first, reason, numbers, first, is_immediate=True)


def _require_aligned(batch: Batch, numbers: Array, alignment: int, what: str) -> None:
    reason = f"gives a cooperative matrix {what} {{0}} bytes, which must be a multiple of {alignment}"
    batch.undefined(batch.instruction.op, numbers % alignment != 0, reason, numbers, is_immediate=True)


def _matrix_leaves(site: Site, matrix: t.Type) -> Callable[..., tuple[Leaf, Held]]:
    """Gives each lane the places of its own elements, and the pointer with the stride's marks."""
    layout, rules = site.form.get("matrix_layout", EnumAttr), rules_at(site)
    if not isinstance(matrix, t.CooperativeMatrixType) or matrix.scope != "Subgroup":
        raise Unsupported("outside the `Subgroup` scope")
    if layout is None or not layout.name.startswith(("RowMajor", "ColumnMajor")):
        raise Unsupported("in a blocked layout")
    is_row_major, pointer_type = layout.name.startswith("RowMajor"), site.form.operand_types[0]
    pointee = layout_of(pointee_of(pointer_type), rules).size or 0
    axes, size = axes_of(matrix, site.subgroup_size), layout_of(matrix.element, rules).size or 0
    alignment = 1 if site.is_kernel else gcd(_MATRIX_ALIGNMENT, size * matrix.shape[is_row_major])
    by_stride: dict[tuple[int, int], Leaf] = {}

    def leaf(batch: Batch, strides: Array) -> Leaf:
        firsts = np.arange(axes[0]).reshape(-1, 1, 1) * site.subgroup_size
        elements = (firsts + batch.local_ids % site.subgroup_size) % (matrix.rows * matrix.columns)
        rows, columns = divmod(elements, matrix.columns)
        outer, inner = (rows, columns) if is_row_major else (columns, rows)
        return Leaf(matrix, axes, size, outer * strides + inner * size)

    def compute(batch: Batch, pointer: Held, stride: Held) -> tuple[Leaf, Held]:
        pointer = Held(pointer.data, joined((pointer.undefined, stride.undefined)))
        strides = np.minimum(stride.data.astype(np.uint64), 1 << 31).astype(np.int64) * pointee
        if pointer.undefined is None:
            offset = pointer.data.pointer.offset
            _require_uniform(batch, offset, "offset")
            _require_uniform(batch, stride.data, "stride")
            _require_aligned(batch, offset, alignment, "an offset of")
            _require_aligned(batch, strides, alignment, "a stride of")
        if strides.size > 1:
            return leaf(batch, strides * batch.active), pointer
        if (known := by_stride.get(key := (strides.item(), batch.size))) is None:
            by_stride.clear()
            known = by_stride[key] = leaf(batch, strides)
        return known, pointer

    return compute


@effect("KHR.CooperativeMatrixLoad")
def _load_matrix(site: Site) -> Effect:
    if len(site.form.operand_types) != 2:
        raise Unsupported("without a stride")
    leaves = _matrix_leaves(site, site.result_type)
    return lambda batch, *operands: _load_shape(batch, site.result_type, *leaves(batch, *operands))


@effect("KHR.CooperativeMatrixStore")
def _store_matrix(site: Site) -> Effect:
    if len(site.form.operand_types) != 3:
        raise Unsupported("without a stride")
    leaves = _matrix_leaves(site, site.form.operand_types[1])
    return lambda batch, pointer, value, stride: _store_shape(batch, *leaves(batch, pointer, stride), value)
