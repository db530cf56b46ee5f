"""Access chains, and what logical addressing allows a pointer."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.analysis.requirements.op_needs import (
    CHOOSES_POINTERS,
    COMPARES_POINTERS,
    VARIABLE_POINTERS,
    variable_pointers,
)
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.checks.spirv.rule import alternatives
from spirv_mlir.ir.instructions import ARRAYS, UNKNOWN, Instruction, held_by
from spirv_mlir.spec.regular import VARIABLES

_MAX_INDICES = 255
_PASSABLE = (
    "UniformConstant", "Function", "Private", "Workgroup", "AtomicCounter", "StorageBuffer", "TileImageEXT",
    "ShaderRecordBufferKHR",
)  # fmt: skip
# These treat their operands as data. Instructions that follow a pointer are too many to list.
_TAKE_DATA = (
    "OpComposite", "OpVector", "OpBitcast", "OpConvert", "OpInBoundsPtrAccessChain", "OpCopyLogical",
    "OpUntypedInBoundsPtrAccessChain", "OpLifetime", "OpPtrCast", "OpGenericCast", "OpConstantComposite",
    "OpSpecConstantComposite", "OpFreeze", "OpPoison",
)  # fmt: skip


def _is_chain(name: str) -> bool:
    return name.removesuffix("KHR").endswith("AccessChain")


def _holds_blocks(type_: Instruction) -> bool:
    return type_.name == "OpTypeArray" and any(part.is_block for part in type_.stored())


def chain_parts(chain: Instruction) -> tuple[Instruction, Instruction, list[Instruction]]:
    """The base, the type that it is taken to point to, and the indices into that."""
    is_untyped = "Untyped" in chain.name
    base = chain.id(is_untyped)
    return (
        base,
        chain.id(0) if is_untyped else base.type.pointee,
        chain.ids[is_untyped + 1 + ("Ptr" in chain.name) :],
    )


@rule("disallowed-operand", _is_chain)
def access_chain(chain: Instruction, profile: Profile) -> Faults:
    base, reached, indices = chain_parts(chain)
    if base.type.storage != chain.type.storage:
        yield f"`{chain}` cannot turn a `{base.type.storage}` pointer into a `{chain.type.storage}` one"
    if len(indices) > _MAX_INDICES:
        yield f"`{chain}` takes at most {_MAX_INDICES} indices"
    if "Untyped" in chain.name:
        if reached.is_pointer:
            yield f"the base type of `{chain}` cannot be a pointer"
        while base.name == "OpCopyObject":
            base = base.id(0)
        held = held_by(base) if base.name in VARIABLES else UNKNOWN
        if (_holds_blocks(held) or _holds_blocks(reached)) and not held.is_same(reached):
            yield "an array of blocks can be indexed only as its own type"
    if "Ptr" in chain.name and reached.is_block and chain.id(1 + ("Untyped" in chain.name)).value:
        yield f"`{chain}` cannot step from one block to another, so its element must be 0"
    for index in indices:
        if reached.name == "OpTypeStruct":
            if not index.name:
                return
            if index.value is None or not 0 <= index.value < len(reached.ids):
                yield f"an index into `{reached}` must be a constant below {len(reached.ids)}", index
        elif reached.element is UNKNOWN and not reached.is_vague:
            yield f"`{chain}` has an index into `{reached}`, which has no parts", index
        reached = reached.part(index.value or 0)
    if not chain.type.pointee.is_same(reached):
        yield f"the indices of `{chain}` reach `{reached}`, not `{chain.type.pointee}`"


@rule("disallowed-operand", "ArrayLength UntypedArrayLengthKHR")
def array_length(length: Instruction, profile: Profile) -> Faults:
    pointer = length.id(len(length.ids) - 1).type
    struct = length.id(0) if "Untyped" in length.name else pointer.pointee
    last = len(struct.ids) - 1
    if struct.name != "OpTypeStruct" or last < 0 or struct.id(last).name != "OpTypeRuntimeArray":
        yield f"`{length}` needs a struct that ends in a runtime array, not `{struct}`"
    if length.literals != [last]:
        yield f"`{length}` measures the last member, which is number {last}"
    if profile.vulkan and pointer.storage == "Uniform" and struct.has("Block"):
        yield f"in Vulkan `{length}` cannot measure an array in a `Uniform` block"


@rule("disallowed-operand", COMPARES_POINTERS)
def compared_pointers(comparison: Instruction, profile: Profile) -> Faults:
    first, second = comparison.id(0).type, comparison.id(1).type
    if first.storage != second.storage or (first.ids and second.ids and not first.is_same(second)):
        yield f"`{comparison}` cannot compare `{first}` with `{second}`"
    if profile.addressing != "Logical" and first.storage == "PhysicalStorageBuffer":
        yield f"`{comparison}` cannot compare `PhysicalStorageBuffer` pointers; convert them to integers"


@rule("logical-pointer", lambda name: name.startswith(_TAKE_DATA))
def logical_pointer(instruction: Instruction, profile: Profile) -> Faults:
    """Finds a pointer used as data under logical addressing, where it has no address.

    Such a pointer cannot be cast or put in a composite. Only one to `StorageBuffer` or `Workgroup` can be
    selected, returned, stored or passed to a block, given a variable-pointers capability.

    Bad:  `spirv.Select %c, %p, %q : i1, !spirv.ptr<f32, Function>`
    Good: load through both pointers, and select between the values
    """
    for each in (instruction, *instruction.ids) if profile.logical else ():
        if each.type.is_logical_pointer:
            fault = f"`{instruction}` cannot take or give a `{each.type.storage}` pointer"
            yield f"under `{profile.addressing}` addressing {fault}"
    if profile.addressing == "Logical" and instruction.name in ("OpConvertPtrToU", "OpConvertUToPtr"):
        yield f"`{instruction}` needs physical addressing, but the module is `Logical`"


@rule("logical-pointer", (*CHOOSES_POINTERS, *COMPARES_POINTERS, *VARIABLES))
def chosen_pointer(instruction: Instruction, profile: Profile) -> Faults:
    for pointer in variable_pointers(instruction) if profile.logical else ():
        if pointer.storage not in VARIABLE_POINTERS:
            message = (
                f"under `{profile.addressing}` addressing a `{pointer.storage}` pointer cannot be chosen"
            )
            yield f"{message}, kept, compared or returned; only one to {alternatives(VARIABLE_POINTERS)} can"
        if instruction.name in CHOOSES_POINTERS and instruction.name != "OpFunction":
            if pointer.pointee.holds("OpTypeMatrix"):
                yield "a pointer that is chosen at run time cannot point to a matrix"
            if pointer.pointee.name in ARRAYS and pointer.pointee.element.is_block:
                yield "a pointer that is chosen at run time cannot point to an array of blocks"


@rule("logical-pointer", "FunctionCall")
def pointer_argument(call: Instruction, profile: Profile) -> Faults:
    under = f"under `{profile.addressing}` addressing"
    for argument in call.ids[1:] if profile.logical else ():
        if not argument.type.is_logical_pointer:
            continue
        storage = argument.type.storage
        if storage not in _PASSABLE:
            yield f"{under} a `{storage}` pointer cannot be passed to a function", argument
        may_be_part = storage in ("UniformConstant", "StorageBuffer") or (
            storage == "Workgroup" and profile.has("VariablePointers")
        )
        if argument.name not in ("", "OpFunctionParameter", *VARIABLES) and not may_be_part:
            yield f"{under} a `{storage}` argument must point to a whole variable, not into one", argument


@rule("logical-pointer", _is_chain)
def chain_steps(chain: Instruction, profile: Profile) -> Faults:
    base, _, indices = chain_parts(chain)
    for index in indices if profile.logical and base.type.is_logical_pointer else ():
        if (index.value or 0) < 0:
            yield "under logical addressing an index cannot be negative", index
    if "Ptr" not in chain.name:
        return
    strided = ["Uniform", "StorageBuffer", "PushConstant", "PhysicalStorageBuffer"]
    strided += ["Workgroup"] * profile.has("WorkgroupMemoryExplicitLayoutKHR")
    storage = base.type.storage
    if profile.shader and storage in strided and not base.type.has("ArrayStride", "ArrayStrideIdEXT"):
        message = (
            f"in a shader, stepping a `{storage}` pointer needs a stride on its type, "
            "as in `!spirv.ptr<f32, StorageBuffer, stride=4>`; or index an array with `spirv.AccessChain`"
        )
        yield message, base
