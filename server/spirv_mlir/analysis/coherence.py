"""Which of the decorations `Coherent` and `Volatile` hold for the memory behind a pointer."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.calls import users_of
from spirv_mlir.analysis.data_flow import sources_of, variable_of
from spirv_mlir.ir import types as t
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.ir.graphs import reachable
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.spec.effects import Effect, ops_that

QUALIFIERS = ("Coherent", "Volatile")
_IMAGE_HANDLES = ("spirv.OpCopyObject", "spirv.OpImageTexelPointer", "spirv.Image", "spirv.SampledImage")


def _sources(value: Value) -> Iterator[Value]:
    """The pointers or images that this one is made from, in its function or in a caller."""
    op, function = value.op, value.block.region.function
    if op is None and function and value.block is function.regions[0].blocks[0]:
        for call in users_of(function, "spirv.FunctionCall"):
            yield from call.operands[value.index : value.index + 1]
    elif op and (
        op.name in _IMAGE_HANDLES or (op.name == "spirv.Load" and isinstance(value.type, t.ImageType))
    ):
        yield from op.operands[:1]
    else:
        yield from sources_of(value)


def _members_entered(chain: Op) -> Iterator[t.Member]:
    base = chain.operands[0].type
    type_ = base.pointee if isinstance(base, t.PointerType) else None
    for index in chain.operands[2 if chain.name in ops_that(Effect.STEPS_POINTER) else 1 :]:
        if not isinstance(type_, t.StructType):
            type_ = getattr(type_, "element", None)
        elif (number := constant_integer(index)) is not None and 0 <= number < len(type_.members):
            yield type_.members[number]
            type_ = type_.members[number].type
        else:
            return


def _members_within(type_: t.Type) -> Iterator[t.Member]:
    if isinstance(type_, t.StructType):
        for member in type_.members:
            yield member
            yield from _members_within(member.type)
    elif isinstance(type_, t.ArrayType):
        yield from _members_within(type_.element)


def origins_of(pointer: Value) -> list[Value]:
    """A pointer or an image, and all that it may be made from."""
    return reachable([pointer], _sources)


def declarations_behind(pointer: Value) -> list[Op]:
    """The global variables that a pointer or an image may come from."""
    variables = filter(None, map(variable_of, origins_of(pointer)))
    return list(dict.fromkeys(each.definition for each in variables if isinstance(each.definition, Op)))


def qualifiers_of(pointer: Value) -> set[str]:
    """Those on its variable, on the members that lead to it, and on the members that it points to."""
    members = list(_members_within(pointer.type.pointee)) if isinstance(pointer.type, t.PointerType) else []
    for value in origins_of(pointer):
        if value.op and value.op.name in ops_that(Effect.INDEXES_POINTER) and value.op.operands:
            members += _members_entered(value.op)
    variables = declarations_behind(pointer)
    return {
        name
        for name in QUALIFIERS
        if any(name.lower() in variable.form.entries for variable in variables)
        or any(member.decoration(name) is not None for member in members)
    }
