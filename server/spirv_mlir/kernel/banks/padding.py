"""Whether a variable's rows can be padded without changing what a kernel does, or making it worse."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.analysis.data_flow import base_of, variable_of
from spirv_mlir.analysis.target import find_target
from spirv_mlir.ir.attributes import TypeAttr
from spirv_mlir.ir.layout import size_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import ArrayType, Member, PointerType, StructType, Type, struct_of
from spirv_mlir.kernel.banks.accesses import Access, access_of
from spirv_mlir.kernel.banks.kinds import PLAIN_ACCESSES
from spirv_mlir.kernel.banks.rule import WORD
from spirv_mlir.spec.effects import Effect, ops_that

# A flat array needs new index arithmetic at each access chain, which past this many buries the kernel.
_MOST_REINDEXED = 32
_CHAINS = ops_that(Effect.INDEXES_POINTER) - ops_that(Effect.STEPS_POINTER)
_ONE_ELEMENT = PLAIN_ACCESSES | ops_that(Effect.ATOMIC)


class Padded(NamedTuple):
    """`users` are the ops that mention a type of `types`, which maps each old pointer type to its new one.

    `indices` are the operands, of access chains into a flat array, that must step over the padding.
    """

    types: dict[Type, Type]
    users: list[Op]
    indices: list[tuple[Op, int]]


def padded_for(op: Op, access: Access) -> Padded | None:
    """What the padding that an access asks for would change; None where it might do harm."""
    padding, variable = access.pattern.padding, variable_of(base_of(op.operands[0]))
    if not padding or not variable or not isinstance(definition := variable.definition, Op):
        return None
    # An initializer or an alias would fix the layout.
    if definition.form.entries.keys() - {"sym_name", "type"} or not (nest := _nest(variable.type)):
        return None
    row = nest[-1]
    assert isinstance(row, ArrayType)
    is_flat = sum(isinstance(each, ArrayType) for each in nest) == 1
    added = padding.elements * (-(-row.count // padding.row) if is_flat else 1)
    types: dict[Type, Type] = {}
    new: Type = ArrayType(row.count + added, row.element)
    for old in reversed(nest):
        if isinstance(old, StructType):
            new = struct_of((Member(new),))
        elif isinstance(old, ArrayType) and old is not row:
            new = ArrayType(old.count, new)
        types[PointerType(old, "Workgroup")] = PointerType(new, "Workgroup")

    found = _users(definition, {old: len(nest) - depth for depth, old in enumerate(reversed(types))})
    if not found or not _fits(definition, (size_of(new) or 0) - (size_of(variable.type) or 0)):
        return None
    users, indices, accesses = found
    stride = size_of(row.element) or 0
    row_bytes, gap = padding.row * stride, padding.elements * stride
    others = (each for each in map(access_of, accesses) if isinstance(each, Access))
    if (
        (is_flat and len(indices) > _MOST_REINDEXED)
        or _ways_after(access, row_bytes, gap) >= access.pattern.ways
        or any(_ways_after(other, row_bytes, gap) > other.pattern.ways for other in others)
    ):
        return None
    return Padded(types, users, indices if is_flat else [])


def _nest(type_: Type) -> list[Type]:
    """The arrays and one-member structs down to the rows, if none of them has a layout written."""
    nest: list[Type] = []
    while True:
        if isinstance(type_, ArrayType) and not type_.stride:
            nest, type_ = [*nest, type_], type_.element
        elif (
            isinstance(type_, StructType)
            and type_.members
            and type_ is struct_of((Member(type_.members[0].type),))
        ):
            nest, type_ = [*nest, type_], type_.members[0].type
        else:
            break
    has_deeper_rows = any(isinstance(each, ArrayType) for each in type_.walk())
    return nest if nest and isinstance(nest[-1], ArrayType) and not has_deeper_rows else []


def _users(variable: Op, depths: dict[Type, int]) -> tuple[list[Op], list[tuple[Op, int]], list[Op]] | None:
    """The ops with a pointer to more than an element, their indices into a row, and the loads and stores.

    `depths` has the number of indices from each pointer type to an element. None if an op takes a pointer
    for anything but one element, as a copy of a row, a call or a cooperative matrix does.
    """
    mentions = variable.block.region.table.symbol_users.get(variable.form.symbol or "", ())
    users = sorted((op for op in mentions if op.name != "spirv.EntryPoint"), key=lambda op: op.start)
    if any(op.name != "spirv.mlir.addressof" for op in users):
        return None
    indices, accesses, pointers = [], [], [value for op in users for value in op.results]
    for pointer in pointers:
        depth = depths.get(pointer.type)
        for use in pointer.uses:
            if use.form.broken or use.operands[0] is not pointer:
                return None
            if use.name in _CHAINS:
                pointers += use.results
                users += [use] if depth else []
                indices += [(use, depth)] if depth and depth < len(use.operands) else []
            elif depth or use.name not in _ONE_ELEMENT:
                return None
            elif use.name in PLAIN_ACCESSES:
                accesses.append(use)
    return [variable, *users], indices, accesses


def _fits(variable: Op, extra: int) -> bool:
    target = find_target(variable)
    types = [op.form.get("type", TypeAttr) for op in variable.block.ops if op.name == variable.name]
    pointers = [attr.value for attr in types if attr and isinstance(attr.value, PointerType)]
    used = sum(size_of(each.pointee) or 0 for each in pointers if each.storage == "Workgroup")
    return not target or not target.max_memory or used + extra <= target.max_memory


def _ways_after(access: Access, row_bytes: int, gap: int) -> int:
    addresses = [access.offset // WORD * WORD + each for each in access.pattern.addresses]
    return access.pattern.ways_at([each + each // row_bytes * gap for each in addresses])
