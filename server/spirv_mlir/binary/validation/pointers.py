"""Follows pointers that are chosen at run time back to their variables, through calls and memory."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.analysis.requirements.op_needs import CHOOSES_POINTERS, VARIABLE_POINTERS
from spirv_mlir.binary.validation.module import Faults, Module, Parsed
from spirv_mlir.ir.graphs import reachable
from spirv_mlir.ir.instructions import ARRAYS, Instruction, held_by, initializer_of
from spirv_mlir.spec.regular import VARIABLES

_CODE = "logical-pointer"


def _root(pointer: Instruction) -> Instruction:
    while pointer.name == "OpCopyObject" or "AccessChain" in pointer.name:
        pointer = pointer.id("Untyped" in pointer.name)
    return pointer


def _flows(module: Module) -> Iterator[tuple[Instruction, Instruction]]:
    """Pairs of a source and what it flows into. A local variable stands for the pointers kept in it."""
    parameters = {function.head: function.parameters for function in module.functions}
    for each in module.instructions:
        if each.name == "OpFunctionCall":
            yield each.id(0), each
            yield from zip(each.ids[1:], parameters.get(each.mentioned[0], ()))
        elif each.name == "OpReturnValue" and each.function:
            yield each.id(0), each.function.head
        elif not each.type.is_logical_pointer and each.name != "OpStore":
            continue
        elif each.name == "OpStore":
            if each.id(1).type.is_logical_pointer:
                yield each.id(1), _root(each.id(0))
        elif each.name == "OpLoad":
            yield _root(each.id(0)), each
        elif each.name in VARIABLES:
            yield initializer_of(each), each
        else:
            yield from ((operand, each) for operand in each.ids)


def _enters_matrix(chain: Instruction) -> bool:
    is_untyped = "Untyped" in chain.name
    reached = chain.id(0) if is_untyped else chain.id(0).type.pointee
    for index in chain.ids[is_untyped + 1 + ("Ptr" in chain.name) :]:
        if reached.name == "OpTypeMatrix":
            break
        reached = reached.part(index.value or 0)
    return reached.name == "OpTypeMatrix"


def variable_pointer_faults(module: Module, profile: Profile) -> Faults:
    if not profile.logical or not profile.has("VariablePointersStorageBuffer"):
        return
    users: dict[Instruction, list[Instruction]] = {}
    for source, user in _flows(module):
        if source.type.is_logical_pointer:
            users.setdefault(source, []).append(user)

    def downstream(sources: Iterator[Instruction]) -> set[Instruction]:
        return set(reachable(sources, lambda each: users.get(each, ())))

    pointers = [each for each in module.instructions if each.type.storage in VARIABLE_POINTERS]
    chosen = downstream(each for each in pointers if each.name in CHOOSES_POINTERS)
    in_matrix = downstream(each for each in pointers if "AccessChain" in each.name and _enters_matrix(each))
    variables = [each for each in pointers if each.name in VARIABLES]
    origins = _origins(variables, users)
    for each in module.instructions:
        if each.name.endswith(("ArrayLength", "ArrayLengthKHR")) and each.id(len(each.ids) - 1) in chosen:
            yield each.fault(_CODE, f"`{each}` cannot measure through a pointer that is chosen at run time")
        elif (
            each.name in ("OpLoad", "OpStore")
            and each.id(0) in chosen
            and each.id(0).type.storage in VARIABLE_POINTERS
        ):
            moved = each.id(1).type if each.name == "OpStore" else each.type
            if moved.holds("OpTypeMatrix"):
                yield each.fault(_CODE, "a pointer that is chosen at run time cannot point to a matrix")
    for each in (pointer for pointer in pointers if pointer in chosen and pointer.name != "OpFunction"):
        if each in in_matrix:
            yield each.fault(_CODE, "a pointer that is chosen at run time cannot point into a matrix")
        elif each.name in ("OpSelect", "OpPhi"):
            if len(origins.get(each, ())) > 1 and not profile.has("VariablePointers"):
                yield each.fault(
                    "missing-capability",
                    "choosing between two buffers needs the capability `VariablePointers`",
                )
            for held in (held_by(operand) for operand in each.ids if operand.name in VARIABLES):
                if held.name in ARRAYS and held.element.is_block:
                    yield each.fault(
                        _CODE, "a pointer that is chosen at run time cannot point to an array of blocks"
                    )


def _origins(
    variables: list[Parsed], users: dict[Instruction, list[Instruction]]
) -> dict[Instruction, list[Instruction]]:
    """Up to two of the variables that each pointer may lead into."""
    found: dict[Instruction, list[Instruction]] = {}
    for variable in variables:
        pending: list[Instruction] = [variable]
        for pointer in pending:
            known = found.setdefault(pointer, [])
            if len(known) < 2 and variable not in known:
                known.append(variable)
                pending += users.get(pointer, ())
    return found
