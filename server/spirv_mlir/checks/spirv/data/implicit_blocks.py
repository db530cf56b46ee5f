"""Structs that become blocks without saying so, which depends on the rest of the module."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache

from spirv_mlir.analysis.calls import variable_uses
from spirv_mlir.analysis.requirements.demands import variable_type
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.analysis.requirements.type_needs import stored_types
from spirv_mlir.checks.registry import check
from spirv_mlir.checks.spirv.data.layout import misalignment, missing_layout
from spirv_mlir.checks.spirv.data.structs import ARRAYS, BUFFERS, block_of, is_decorated
from spirv_mlir.checks.spirv.rule import Findings, children_named, module_rule, own_profile
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import PointerType, StructType, Type
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.wording import shortened


@module_rule("implicit-block")
def implicit_block(module: Op, profile: Profile) -> Findings:
    """Finds a struct that is a `Block` in the binary, without saying so, where that is not allowed.

    A struct becomes one once a buffer pointer points at it. A block cannot lie in another, and an array of
    blocks has no stride.

    Bad:  `!spirv.ptr<!spirv.array<2 x !spirv.struct<(f32 [0])>, stride=4>, StorageBuffer>`, once indexed
    Good: `!spirv.ptr<!spirv.array<2 x !spirv.struct<(f32 [0]), Block>>, StorageBuffer>`
    """
    variables: dict[PointerType, list[Op]] = {}
    for variable in children_named(module, "spirv.GlobalVariable"):
        if (pointer := variable_type(variable.form)) and pointer.storage in BUFFERS:
            variables.setdefault(pointer, []).append(variable)
    blocks: set[Type] = {block for pointer in variables if (block := block_of(pointer))}
    for pointer, of_this_type in variables.items():
        faults: Iterable[str] = ()
        if block := block_of(pointer):
            nested = [
                s for s in _inner_structs(block) if s in blocks or is_decorated(s, "Block", "BufferBlock")
            ]
            for name in (shortened(str(struct)) for struct in nested[:1]):
                faults = [f"`{name}` is a buffer's block, so it cannot also lie inside this one"]
        elif struct := _unmarked_element(pointer):
            is_used = any(op in used for used in variable_uses(module).values() for op in of_this_type)
            if struct in blocks or not is_used:
                faults = _element_faults(pointer, struct in blocks, profile)
        for fault in faults:
            yield from (Diagnostic(op.at(op.form.attr_span("type")), fault) for op in of_this_type)


@check(
    "implicit-block",
    "group",
    ops=["spirv.mlir.addressof"],
    when=lambda form: any(map(_unmarked_element, form.result_types)),
    invalid_binary=True,
)
def indexed_array_of_structs(unit: Op, ops: list[Op]) -> Findings:
    """An array's struct becomes a block only if some op gives a pointer to one element."""
    profile, results = own_profile(unit.module), [op.results[0] for op in ops if op.results]
    reached = {type_ for value in results for user in value.uses for type_ in user.form.result_types}
    for op in ops:
        pointer = op.form.result_types[0]
        if profile and isinstance(pointer, PointerType) and op.results and op.results[0].uses:
            is_block = PointerType(pointer.pointee.children[0], pointer.storage) in reached
            for fault in _element_faults(pointer, is_block, profile):
                yield Diagnostic(op.at(op.form.result_type_span()), fault)


@lru_cache(maxsize=1024)
def _inner_structs(block: StructType) -> list[StructType]:
    return [part for part in stored_types(block) if part is not block and isinstance(part, StructType)]


def _unmarked_element(pointer: Type) -> StructType | None:
    """The struct in an array of buffers, if it does not say that it is a block."""
    if not isinstance(pointer, PointerType) or pointer.storage not in BUFFERS or block_of(pointer):
        return None
    data = pointer.pointee
    return data.element if isinstance(data, ARRAYS) and isinstance(data.element, StructType) else None


def _element_faults(pointer: PointerType, is_block: bool, profile: Profile) -> Iterator[str]:
    array = pointer.pointee
    assert isinstance(array, ARRAYS)
    if not is_block:
        if profile.vulkan:
            yield "in Vulkan the struct in an array of buffers needs the decoration `Block`"
        return
    if array.stride:
        yield "the elements of this array are blocks, so it cannot have a stride"
    gaps = missing_layout(array.element) if profile.vulkan else ()
    yield from (f"a block needs an explicit layout, but {gap}" for gap in gaps)
    if profile.vulkan and not gaps:
        yield from filter(None, [misalignment(array.element, pointer.storage, profile)])
