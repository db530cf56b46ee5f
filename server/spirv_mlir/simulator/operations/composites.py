"""Building vectors, matrices, arrays and structs, and taking them apart."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import ArrayAttr, TypeAttr
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.registry import Compute, Site, operation
from spirv_mlir.simulator.values import (
    MARK,
    Array,
    Held,
    Unsupported,
    axes_of,
    choose,
    joined,
    signed,
    with_marks,
)

# Up to this many numbers, a copy is quicker to make than a view that repeats them.
_SMALL = 4096
_NO_COMPONENT = 0xFFFFFFFF


def _literals(site: Site, name: str) -> tuple[int, ...]:
    attribute = site.form.get(name, ArrayAttr)
    return tuple(attribute.integers() or ()) if attribute else ()


def _unless_clear(marks: Array) -> Array | None:
    return marks if marks.any() else None


def _full_marks(value: Held) -> Array:
    """The marks, with a place for each component."""
    marks = np.zeros((1, 1), MARK) if value.undefined is None else value.undefined
    return np.broadcast_to(marks, value.data.shape[:-2] + marks.shape[-2:])


def _repeated(data: Array, count: int) -> Array:
    if data.size < _SMALL:
        return data[None].repeat(count, 0)
    return np.broadcast_to(data, (count, *data.shape))


def _stacked(parts: Sequence[Array]) -> Array:
    shapes = {part.shape for part in parts}
    if len(shapes) == 1:
        return np.array(parts)
    result = np.empty((len(parts), *map(max, *shapes)), parts[0].dtype)
    for index, part in enumerate(parts):
        result[index] = part
    return result


def _assembled(lanes: Lanes, *parts: Held) -> Held:
    data = _stacked([part.data for part in parts])
    for part in parts:
        if part.undefined is not None:
            return Held(data, _stacked([_full_marks(part) for part in parts]))
    return Held(data)


def _part(value: Held, index: int) -> Held:
    data, marks = value.data, value.undefined
    if type(data) is tuple:
        part: Held = data[index]
        return part
    if marks is None:
        return Held(data[index])
    return Held(data[index], _unless_clear(marks[index if len(marks) > 1 else 0]))


def _components(value: Held) -> list[Held]:
    return [value] if value.data.ndim == 2 else [_part(value, index) for index in range(len(value.data))]


@operation("CompositeConstruct EXT.CompositeConstructReplicate")
def _construct(site: Site) -> Compute:
    type_, operand_types = site.result_type, site.form.operand_types
    if isinstance(type_, (t.ArrayType, t.StructType)):
        copies = (t.part_count(type_) or 0) if len(operand_types) == 1 else 1
        return lambda lanes, *parts: Held(parts * copies)
    if not (axes := axes_of(type_, site.subgroup_size)):
        raise Unsupported(f"of type `{type_}`")
    if isinstance(type_, t.VectorType) and any(isinstance(each, t.VectorType) for each in operand_types):
        return lambda lanes, *parts: _assembled(
            lanes, *(each for part in parts for each in _components(part))
        )
    if len(set(site.op.operands)) > 1:
        return _assembled

    def splat(lanes: Lanes, part: Held, *same: Held) -> Held:
        return Held(_repeated(part.data, axes[0]), None if part.undefined is None else part.undefined[None])

    return splat


def _past_the_share(site: Site, composite: t.Type, indices: tuple[int, ...]) -> Compute | None:
    """What stands in for an op whose index is past a lane's share of a cooperative matrix."""
    for index in indices[:-1]:
        composite = t.part_type(composite, index) or t.UNKNOWN
    if not isinstance(composite, t.CooperativeMatrixType):
        return None
    (length,) = axes_of(composite, site.subgroup_size)
    if 0 <= indices[-1] < length:
        return None
    reason = f"names component {indices[-1]} of a cooperative matrix, of which each lane holds {length}"

    def compute(lanes: Lanes, *operands: Held) -> Held:
        value = operands[-1]
        for index in (*indices[:-1], 0) if len(operands) == 1 else ():
            value = _part(value, index)
        return with_marks(value, lanes.undefined(site.op, lanes.active, reason, is_bad_index=True))

    return compute


@operation("CompositeExtract")
def _extract(site: Site) -> Compute:
    indices = _literals(site, "indices")

    def compute(lanes: Lanes, value: Held) -> Held:
        for index in indices:
            value = _part(value, index)
        return value

    return _past_the_share(site, site.form.operand_types[0], indices) or compute


def _replaced(whole: Array, indices: tuple[int, ...], part: Array) -> Array:
    if whole.shape[-2:] == part.shape[-2:]:
        result = whole.copy()
    else:
        result = np.empty((*whole.shape[:-2], *map(max, whole.shape[-2:], part.shape[-2:])), whole.dtype)
        result[...] = whole
    result[indices] = part
    return result


def _inserted(whole: Held, indices: tuple[int, ...], part: Held) -> Held:
    if not indices:
        return part
    if type(parts := whole.data) is tuple:
        at = indices[0]
        return Held((*parts[:at], _inserted(parts[at], indices[1:], part), *parts[at + 1 :]))
    data = _replaced(whole.data, indices, part.data)
    if whole.undefined is None and part.undefined is None:
        return Held(data)
    return Held(data, _unless_clear(_replaced(_full_marks(whole), indices, _full_marks(part))))


@operation("CompositeInsert")
def _insert(site: Site) -> Compute:
    indices = _literals(site, "indices")
    return _past_the_share(site, site.result_type, indices) or (
        lambda lanes, part, whole: _inserted(whole, indices, part)
    )


@operation("VectorShuffle")
def _shuffle(site: Site) -> Compute:
    first_count = t.part_count(site.form.operand_types[0]) or 0
    picks = [index & _NO_COMPONENT for index in _literals(site, "components")]

    def component(lanes: Lanes, index: int, first: Held, second: Held) -> Held:
        if index != _NO_COMPONENT:
            return _part(first, index) if index < first_count else _part(second, index - first_count)
        reason = "takes a component that the shuffle leaves undefined"
        return Held(first.data[0], lanes.undefined(site.op, lanes.active, reason))

    return lambda lanes, a, b: _assembled(lanes, *[component(lanes, index, a, b) for index in picks])


def _index_marks(site: Site, lanes: Lanes, index: Held, count: int) -> Array | None:
    outside = index.data >= count
    if index.undefined is not None:
        outside = outside & (index.undefined == 0)
    reason = f"names component {{0}} of a vector of {count}"
    marks = lanes.undefined(site.op, outside, reason, signed(index.data), is_bad_index=True)
    return joined((index.undefined, marks))


def _picked(vector: Held, indices: Array) -> Held:
    at = indices.astype(np.intp)
    marks = (
        None if vector.undefined is None else _unless_clear(np.take_along_axis(_full_marks(vector), at, 0))
    )
    return Held(np.take_along_axis(vector.data, at, 0), marks)


@operation("VectorExtractDynamic")
def _extract_dynamic(site: Site) -> Compute:
    def compute(lanes: Lanes, vector: Held, index: Held) -> Held:
        count = len(vector.data)
        value = _part(_picked(vector, np.minimum(index.data, count - 1)[None]), 0)
        return with_marks(value, _index_marks(site, lanes, index, count))

    return compute


@operation("CL.shuffle CL.shuffle2")
def _shuffle_by_mask(site: Site) -> Compute:
    def compute(lanes: Lanes, *operands: Held) -> Held:
        *vectors, mask = operands
        whole = _assembled(lanes, *(each for vector in vectors for each in _components(vector)))
        return with_marks(_picked(whole, mask.data % len(whole.data)), mask.undefined)

    return compute


@operation("VectorInsertDynamic")
def _insert_dynamic(site: Site) -> Compute:
    count = t.part_count(site.result_type) or 0
    places = np.arange(count, dtype=np.uint8).reshape(-1, 1, 1)

    def compute(lanes: Lanes, vector: Held, part: Held, index: Held) -> Held:
        return with_marks(choose(places == index.data, part, vector), _index_marks(site, lanes, index, count))

    return compute


@operation("Transpose")
def _transpose(site: Site) -> Compute:
    def compute(lanes: Lanes, matrix: Held) -> Held:
        marks = matrix.undefined
        return Held(matrix.data.swapaxes(0, 1), None if marks is None else marks.swapaxes(0, 1))

    return compute


@operation("KHR.CooperativeMatrixLength")
def _share_length(site: Site) -> Compute:
    matrix = site.form.get("cooperative_matrix_type", TypeAttr)
    assert matrix
    length = Held(np.full((1, 1), axes_of(matrix.value, site.subgroup_size)[0], np.uint32))
    return lambda lanes: length
