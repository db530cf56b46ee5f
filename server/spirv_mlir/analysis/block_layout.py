"""Holds the offsets and strides of a buffer's data against Vulkan's rules, as spirv-val does."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.ir.layout import Rules, layout_of, member_layout, rounded_up
from spirv_mlir.ir.types import ArrayType, MatrixType, Member, RuntimeArrayType, StructType, Type, VectorType
from spirv_mlir.text.wording import shortened


def layout_fault(data: Type, rules: Rules, relaxed: bool = False) -> str | None:
    """The first offset or stride that breaks the rules, in the words of a message."""
    holder = data if isinstance(data, StructType) else StructType((Member(data, 0),))
    return next(_LayoutCheck(rules, relaxed).faults(holder, 0), None)


def _measured_size(type_: Type, member: Member) -> int:
    """The bytes that spirv-val takes a member, or an element of it, to fill.

    Unlike `Layout.extent` it infers no stride, counts a matrix's last column in full, and ends a struct at
    the member that is written last, which it measures without its `MatrixStride`.
    """
    if isinstance(type_, MatrixType):
        stride = member.decoration("MatrixStride") or 0
        if member.decoration("RowMajor") is None:
            return type_.count * stride
        return (type_.column.count - 1) * stride + type_.count * layout_of(type_.element).extent
    if isinstance(type_, ArrayType):
        return (type_.count - 1) * type_.stride + _measured_size(type_.element, member)
    if isinstance(type_, StructType) and type_.written:
        last = type_.written[-1]
        return (last.offset or 0) + _measured_size(last.type, Member(last.type))
    return layout_of(type_).extent


class _LayoutCheck:
    """Holds structs to some rules. With `relaxed`, a vector need only be aligned to its scalar."""

    def __init__(self, rules: Rules, relaxed: bool) -> None:
        self.rules, self.relaxed = rules, relaxed
        self.checked: set[tuple[Type, int]] = set()
        self.alignments: dict[Type, int] = {}

    def _alignment(self, member: Member) -> int:
        """With `relaxed`, spirv-val aligns a struct only as loosely as its members."""
        struct = member.type
        while isinstance(struct, (ArrayType, RuntimeArrayType)):
            struct = struct.element
        if not self.relaxed or not isinstance(struct, StructType):
            return member_layout(member, self.rules).alignment
        if struct not in self.alignments:
            loosened = (
                Member(each.type.element) if isinstance(each.type, VectorType) else each
                for each in struct.written or ()
            )
            self.alignments[struct] = max([self.rules.aggregate_alignment, *map(self._alignment, loosened)])
        return self.alignments[struct]

    def faults(self, struct: StructType, base: int) -> Iterator[str]:
        if (struct, base % 256) in self.checked:
            return
        self.checked.add((struct, base % 256))
        free = 0
        members = sorted(enumerate(struct.written or ()), key=lambda pair: pair[1].offset or 0)
        for index, member in members:
            if member.offset is None:
                yield f"member {index} has no offset"
                return
            type_, offset = member.type, base + member.offset
            alignment, size = self._alignment(member), _measured_size(type_, member)
            where = f"member {index} (`{shortened(str(type_), 40)}`) at offset {member.offset}"
            loose = self.relaxed and isinstance(type_, VectorType)
            needed = layout_of(type_.children[0], self.rules).alignment if loose else alignment
            if offset % needed:
                yield f"{where} must be aligned to {needed} bytes"
            elif offset < free:
                yield f"{where} overlaps the one before it, which ends at {free - base}"
            elif loose and (offset % 16 if size > 16 else offset // 16 != (offset + size - 1) // 16):
                yield f"{where} straddles a 16-byte boundary"
            elif isinstance(type_, RuntimeArrayType) and index != members[-1][0]:
                yield f"{where} is a runtime array, so it must lie last"
            yield from self._inner_faults(member, offset, where)
            free = offset + size
            if isinstance(type_, (ArrayType, StructType)):
                free = rounded_up(free, alignment)

    def _inner_faults(self, member: Member, offset: int, where: str) -> Iterator[str]:
        # Arrays, and a matrix in them, are all aligned as the member is.
        type_, starts, alignment = member.type, [offset], self._alignment(member)
        while isinstance(type_, (ArrayType, RuntimeArrayType)):
            size = _measured_size(type_.element, member)
            if type_.stride % alignment or type_.stride < max(size, 1):
                least = rounded_up(max(size, 1), alignment)
                has = f"a stride of {type_.stride}" if type_.stride else "no `stride=`"
                yield f"{where} has {has}, but needs a multiple of {alignment} that is at least {least}"
            starts = [offset + step * type_.stride for step in range(min(getattr(type_, "count", 1), 16))]
            type_ = type_.element
        if isinstance(type_, StructType):
            for start in starts:
                yield from self.faults(type_, start)
        elif isinstance(type_, MatrixType):
            stride = member.decoration("MatrixStride") or 0
            if stride % alignment:
                yield f"{where} has a `MatrixStride` of {stride}, which is no multiple of {alignment}"
            numbers = type_.column.count if member.decoration("RowMajor") is None else type_.count
            if 0 < stride < numbers * layout_of(type_.element).extent:
                yield f"{where} has a `MatrixStride` of {stride}, too short for {numbers} of its numbers"
