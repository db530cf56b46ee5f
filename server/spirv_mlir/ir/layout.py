"""Where the bytes of a type lie in memory: its size, its alignment, and the place of each part.

Written offsets, strides, `MatrixStride`, `RowMajor` and `CPacked` always hold. `Rules` decide the rest.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from spirv_mlir.ir import types as t


class Rules(NamedTuple):
    """How to place what no decoration places."""

    aligns_scalars: bool = True
    # A vector is aligned to its whole size, with three components counted as four.
    aligns_vectors: bool = True
    # A vector of three components also takes the room of four.
    pads_vectors: bool = False
    # The least alignment of an array, a matrix or a struct.
    aggregate_alignment: int = 1
    # Of pointers other than `PhysicalStorageBuffer` ones. None under logical addressing.
    pointer_size: int | None = None
    boolean_size: int = 1


PACKED = Rules(aligns_scalars=False, aligns_vectors=False)
SCALAR = Rules(aligns_vectors=False)
STD430 = Rules()
STD140 = Rules(aggregate_alignment=16)
OPENCL = Rules(pads_vectors=True, pointer_size=8)


class Layout(NamedTuple):
    """All figures are bytes. A cooperative matrix counts as its elements in a row."""

    # With the padding at its end. None if it holds a runtime array or a type that has no bytes, as an image.
    size: int | None
    alignment: int
    # Up to the end of its last scalar. A runtime array counts as empty.
    extent: int
    # One for each member of a struct; one for all elements, columns or components of anything else.
    parts: tuple[Layout, ...] = ()
    # Of a struct's members.
    offsets: tuple[int, ...] = ()
    # From one element, column or component to the next. None for a struct, or if they have no size.
    stride: int | None = None

    def part(self, index: int) -> Layout:
        """Unlike `layout_of` the part's type, this remembers how an enclosing member lays out a matrix."""
        return self.parts[index if self.offsets else 0]

    def offset(self, index: int) -> int | None:
        """The bytes before a part. None if there is no such member, or the stride is not known."""
        if self.stride is not None:
            return self.stride * index
        return self.offsets[index] if 0 <= index < len(self.offsets) else None


def rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def size_of(type_: t.Type, rules: Rules = PACKED) -> int | None:
    return layout_of(type_, rules).size


def member_layout(member: t.Member, rules: Rules = PACKED) -> Layout:
    row_major = member.decoration("RowMajor") is not None
    return layout_of(member.type, rules, member.decoration("MatrixStride") or 0, row_major)


@lru_cache(4096)
def layout_of(
    type_: t.Type, rules: Rules = PACKED, matrix_stride: int = 0, row_major: bool = False
) -> Layout:
    """The last two arguments are the decorations of the struct member that the type stands in."""
    if isinstance(type_, t.StructType):
        return _struct(type_, rules)
    if isinstance(type_, (t.ArrayType, t.RuntimeArrayType)):
        element = layout_of(type_.element, rules, matrix_stride, row_major)
        return _array(element, t.part_count(type_), type_.stride, rules)
    if isinstance(type_, t.MatrixType):
        return _matrix(type_, rules, matrix_stride, row_major)
    if isinstance(type_, t.VectorType):
        return _vector(layout_of(type_.element, rules), type_.count, rules)
    if isinstance(type_, t.CooperativeMatrixType):
        return _array(layout_of(type_.element, rules), type_.rows * type_.columns, 0, rules)
    size = None
    if isinstance(type_, (t.IntegerType, t.FloatType)):
        size = rules.boolean_size if type_.width == 1 else (type_.width + 7) // 8
    elif isinstance(type_, t.PointerType):
        size = 8 if type_.storage == "PhysicalStorageBuffer" else rules.pointer_size
    # What has no size is aligned as an address would be.
    return Layout(size, (size or 8) if rules.aligns_scalars else 1, size or 0)


def _vector(scalar: Layout, count: int, rules: Rules) -> Layout:
    slots = 4 if count == 3 else max(count, 1)
    size = None if scalar.size is None else scalar.size * (slots if rules.pads_vectors else count)
    alignment = scalar.alignment * (slots if rules.aligns_vectors else 1)
    return Layout(size, alignment, scalar.extent * count, (scalar,), stride=scalar.size)


def _array(element: Layout, count: int | None, written_stride: int, rules: Rules) -> Layout:
    alignment = rounded_up(element.alignment, rules.aggregate_alignment)
    stride = written_stride or (None if element.size is None else rounded_up(element.size, alignment))
    size = None if count is None or stride is None else count * stride
    extent = (count - 1) * (stride or 0) + element.extent if count else 0
    return Layout(size, alignment, extent, (element,), stride=stride)


def _matrix(matrix: t.MatrixType, rules: Rules, written_stride: int, row_major: bool) -> Layout:
    scalar, (rows, columns) = layout_of(matrix.element, rules), matrix.shape
    if not row_major:
        return _array(_vector(scalar, rows, rules), columns, written_stride, rules)
    by_rows = _array(_vector(scalar, columns, rules), rows, written_stride, rules)
    # An index still picks a column, whose components now lie a row apart.
    extent = (rows - 1) * (by_rows.stride or 0) + scalar.extent
    column = _vector(scalar, rows, SCALAR)._replace(extent=extent, stride=by_rows.stride)
    return by_rows._replace(parts=(column,), stride=scalar.size)


def _struct(struct: t.StructType, rules: Rules) -> Layout:
    members = struct.written or ()
    parts = tuple(member_layout(member, rules) for member in members)
    is_packed = any(decoration.name == "CPacked" for decoration in struct.decorations)
    offsets, end, extent = [], 0, 0
    for member, part in zip(members, parts):
        offset = (
            rounded_up(end, 1 if is_packed else part.alignment) if member.offset is None else member.offset
        )
        offsets.append(offset)
        end, extent = max(end, offset + (part.size or 0)), max(extent, offset + part.extent)
    widest = 1 if is_packed else max((part.alignment for part in parts), default=1)
    alignment = rounded_up(widest, rules.aggregate_alignment)
    is_sized = struct.written is not None and all(part.size is not None for part in parts)
    return Layout(rounded_up(end, alignment) if is_sized else None, alignment, extent, parts, tuple(offsets))


def steps_to(
    type_: t.Type, offset: int, rules: Rules, reached: t.Type | None = None
) -> Iterator[tuple[t.Type, int]]:
    """Each composite, with the index in it, down to the scalar or the `reached` part with byte `offset`."""
    layout = layout_of(type_, rules)
    while type_ is not reached and layout.parts:
        if layout.offsets:
            index = max((start, n) for n, start in enumerate(layout.offsets) if start <= offset or not n)[1]
        elif isinstance(type_, t.MatrixType) and (row := layout.parts[0].stride or 1) > (layout.stride or 1):
            index = offset % row // (layout.stride or 1)
        else:
            index = offset // (layout.stride or 1)
        yield type_, index
        offset -= layout.offset(index) or 0
        type_, layout = t.part_type(type_, index) or t.UNKNOWN, layout.part(index)
