"""The ops that read and write memory without being atomic."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.layout import Layout, layout_of
from spirv_mlir.simulator.barriers import require_scope
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.bounds import targets
from spirv_mlir.simulator.effects import Effect, effect, rules_at
from spirv_mlir.simulator.pointers import pointee_of
from spirv_mlir.simulator.races import READ, WRITE
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.transfers import Leaf, Shape, check_size, load, shape_of, store, zero_of
from spirv_mlir.simulator.values import Array, Held, Unsupported, axes_of, choose, joined

Loader = Callable[[Batch, Held], Held]
Storer = Callable[[Batch, Held, Held], None]


def _shapes(site: Site, type_: t.Type) -> Callable[[Held], Shape]:
    check_size(type_)
    plain = shape_of(type_, layout_of(type_, rules_at(site)), site.subgroup_size)
    others: dict[Layout, Shape] = {}

    def shape(pointer: Held) -> Shape:
        if (layout := pointer.data.pointer.layout) is None:
            return plain
        return others.get(layout) or others.setdefault(layout, shape_of(type_, layout, site.subgroup_size))

    return shape


def _load_shape(batch: Batch, site: Site, type_: t.Type, shape: Shape, pointer: Held) -> Held:
    result = None
    for memory, offset, active, alignment in targets(batch, site.op, pointer, shape.extent, READ):
        value = load(batch, site.op, shape, memory, offset, active, alignment)
        if active is batch.active:
            return value
        result = choose(active, value, result or zero_of(type_, site.subgroup_size))
    return result or zero_of(type_, site.subgroup_size)


def _store_shape(batch: Batch, site: Site, shape: Shape, pointer: Held, value: Held) -> None:
    for target in targets(batch, site.op, pointer, shape.extent, WRITE):
        store(batch, site.op, shape, value, *target)


def loader(site: Site, type_: t.Type) -> Loader:
    shape = _shapes(site, type_)
    return lambda batch, pointer: _load_shape(batch, site, type_, shape(pointer), pointer)


def storer(site: Site, type_: t.Type) -> Storer:
    shape = _shapes(site, type_)
    return lambda batch, pointer, value: _store_shape(batch, site, shape(pointer), pointer, value)


effect("Load")(lambda site: loader(site, site.result_type))
effect("Store")(lambda site: storer(site, site.form.operand_types[1]))


@effect("CopyMemory")
def _copy(site: Site) -> Effect:
    type_ = pointee_of(site.form.operand_types[0])
    read, write = loader(site, type_), storer(site, type_)
    return lambda batch, target, source: write(batch, target, read(batch, source))


def _matrix_leaves(site: Site, matrix: t.Type) -> Callable[[Batch, Held, Held], tuple[Leaf, Held]]:
    """Gives each lane the places of its own elements, and the pointer with the stride's marks."""
    layout, rules = site.form.get("matrix_layout", EnumAttr), rules_at(site)
    if not isinstance(matrix, t.CooperativeMatrixType) or matrix.scope != "Subgroup":
        raise Unsupported("outside the `Subgroup` scope")
    if layout is None or layout.name not in ("RowMajor", "ColumnMajor"):
        raise Unsupported("in a blocked layout")
    pointee = layout_of(pointee_of(site.form.operand_types[0]), rules).size or 0
    axes, size = axes_of(matrix, site.subgroup_size), layout_of(matrix.element, rules).size or 0
    by_stride: dict[int, Leaf] = {}

    def leaf(batch: Batch, strides: Array) -> Leaf:
        firsts = np.arange(axes[0]).reshape(-1, 1, 1) * site.subgroup_size
        elements = (firsts + batch.local_ids % site.subgroup_size) % (matrix.rows * matrix.columns)
        rows, columns = divmod(elements, matrix.columns)
        outer, inner = (rows, columns) if layout.name == "RowMajor" else (columns, rows)
        return Leaf(matrix, axes, size, outer * (strides * pointee) + inner * size)

    def compute(batch: Batch, pointer: Held, stride: Held) -> tuple[Leaf, Held]:
        require_scope(batch, site.op, "Subgroup")
        pointer = Held(pointer.data, joined((pointer.undefined, stride.undefined)))
        strides = np.minimum(stride.data.astype(np.uint64), 1 << 31).astype(np.int64)
        if strides.size > 1:
            return leaf(batch, strides * batch.active), pointer
        if (key := strides.item()) not in by_stride:
            by_stride.clear()
            by_stride[key] = leaf(batch, strides)
        return by_stride[key], pointer

    return compute


@effect("KHR.CooperativeMatrixLoad")
def _load_matrix(site: Site) -> Effect:
    leaves = _matrix_leaves(site, site.result_type)
    return lambda batch, *operands: _load_shape(batch, site, site.result_type, *leaves(batch, *operands))


@effect("KHR.CooperativeMatrixStore")
def _store_matrix(site: Site) -> Effect:
    leaves = _matrix_leaves(site, site.form.operand_types[1])
    return lambda batch, pointer, value, stride: _store_shape(
        batch, site, *leaves(batch, pointer, stride), value
    )
