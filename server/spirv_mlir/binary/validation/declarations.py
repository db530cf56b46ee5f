"""What stands outside functions and has no op of its own in decoded text: decorations, names and types."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.binary.validation.module import Faults, Module, Parsed
from spirv_mlir.binary.validation.sections import is_non_semantic
from spirv_mlir.checks import UNCHECKED, member_faults, objection_to, unchecked_message
from spirv_mlir.ir.instructions import ARRAYS, POINTERS, UNKNOWN, Choice, Instruction, held_by
from spirv_mlir.spec.regular import VARIABLES

_MISPLACED, _MISUSED, _REPEATED = "decoration-misplaced", "misused-id", "repeated-declaration"
_ON_TARGET = ("OpDecorate", "OpDecorateId", "OpDecorateString")
_ON_MEMBER = ("OpMemberDecorate", "OpMemberDecorateString", "OpMemberDecorateIdEXT")
_ON_GROUP = ("OpGroupDecorate", "OpGroupMemberDecorate")
_MAY_REPEAT = (*ARRAYS, *POINTERS, "OpTypeStruct", "OpTypeNodePayloadArrayAMDX", "OpTypeForwardPointer")
_MAX_STRUCT_DEPTH = 255
_BUFFERS = ("Uniform", "StorageBuffer", "PushConstant")


def _members_named(instruction: Parsed) -> Iterator[tuple[Instruction, int]]:
    structs = instruction.ids[1:] if instruction.opcode in _ON_GROUP else instruction.ids
    return zip(structs, instruction.literals)


def attach_decorations(module: Module) -> None:
    """Gives each instruction its decorations. One from a group is left out if the target has it already."""
    own: dict[Instruction, list[Choice]] = {}
    of_members: dict[Instruction, dict[int, list[Choice]]] = {}
    for instruction in module.all(*_ON_TARGET):
        own.setdefault(instruction.id(0), []).append(instruction.choices[0])
    for instruction in module.all(*_ON_MEMBER):
        for struct, index in _members_named(instruction):
            of_members.setdefault(struct, {}).setdefault(index, []).append(instruction.choices[0])
    for instruction in module.all(*_ON_GROUP):
        group = {each.name: each for each in own.get(instruction.id(0), ())}
        if instruction.literals:
            places = [of_members.setdefault(s, {}).setdefault(i, []) for s, i in _members_named(instruction)]
        else:
            places = [own.setdefault(target, []) for target in instruction.ids[1:]]
        for found in places:
            present = {each.name for each in found}
            found += (each for name, each in group.items() if name not in present)
    for target, found in own.items():
        target.decorations = found
    for struct, members in of_members.items():
        struct.member_decorations = members


def _other_opcode(instruction: Parsed) -> str | None:
    """The instruction that gives this decoration, if this one cannot."""
    if (len(instruction.mentions) > 1) != (instruction.opcode == "OpDecorateId"):
        return "OpDecorateId" if len(instruction.mentions) > 1 else "OpDecorate"
    return "OpDecorate" if instruction.opcode == "OpDecorateString" and not instruction.strings else None


def decoration_faults(module: Module, profile: Profile) -> Faults:
    for instruction in module.all(*_ON_TARGET):
        (target, *operands), decoration = instruction.mentioned, instruction.choices[0]
        if needed := _other_opcode(instruction):
            yield instruction.fault(_MISPLACED, f"`{decoration.name}` is given with `{needed}`")
        elif any(each.words.offset >= target.words.offset for each in operands):
            yield instruction.fault(_MISUSED, "a decoration's operands must be defined before its target")
        elif target.name != "OpDecorationGroup" and (objection := objection_to(decoration, target, profile)):
            yield instruction.fault(_MISPLACED, f"`{decoration.name}` {objection}")
    for instruction in module.all("OpMemberDecorateString"):
        if not instruction.strings:
            yield instruction.fault(
                _MISPLACED, f"`{instruction.choices[0].name}` is given with `OpMemberDecorate`"
            )
    for struct in module.all("OpTypeStruct"):
        yield from (struct.fault(_MISPLACED, message) for message in member_faults(struct, profile))
    for instruction in module.all(*_ON_MEMBER, "OpMemberName", "OpGroupMemberDecorate"):
        for named, index in _members_named(instruction):
            if named.name != "OpTypeStruct" or index >= len(named.ids):
                yield instruction.fault(_MISUSED, f"`{named}` is no struct with a member {index}")
    for instruction in module.all(*_ON_GROUP):
        group, *targets = instruction.mentioned
        if group.name != "OpDecorationGroup":
            yield instruction.fault(_MISUSED, f"{group.label} is no `OpDecorationGroup`")
        elif any(each.name == "OpDecorationGroup" for each in targets):
            yield instruction.fault(_MISUSED, "a group cannot decorate a group")
        elif len(set(targets)) < len(targets) and not instruction.literals:
            yield instruction.fault(_REPEATED, "a target is listed twice")
    for group in module.all("OpDecorationGroup"):
        for user in module.users.get(group, ()):
            if user.opcode not in ("OpDecorate", "OpName", *_ON_GROUP) and not is_non_semantic(user):
                yield user.fault(_MISUSED, f"`{user}` cannot name the decoration group {group.label}")


def depth_faults(module: Module) -> Faults:
    depths: dict[Instruction, int] = {}
    for type_ in module.instructions:
        if type_.name in ("OpTypeStruct", *ARRAYS):
            depths[type_] = max((depths.get(each, 0) for each in type_.ids), default=0) + (
                type_.name not in ARRAYS
            )
            if depths[type_] > _MAX_STRUCT_DEPTH:
                yield type_.fault("disallowed-type", f"structs nest more than {_MAX_STRUCT_DEPTH} deep")
                return


def type_faults(module: Module, profile: Profile) -> Faults:
    seen: dict[Hashable, Parsed] = {}
    for type_ in module.instructions:
        if type_.is_type and type_.name not in _MAY_REPEAT:
            first = seen.setdefault((type_.name, type_.words.words), type_)
            if first is not type_ and "SPV_VALIDATOR_ignore_type_decl_unique" not in profile.extensions:
                message = (
                    f"{type_.label} repeats {first.label}; only aggregates and pointers may be declared twice"
                )
                yield type_.fault(_REPEATED, message)
    for user in module.instructions if not profile.has("FunctionPointersINTEL", "AsmINTEL") else ():
        is_note = user.words.fact.category in ("Debug", "Annotation") or is_non_semantic(user)
        parts = [user.type, *user.ids] if user.name != "OpFunction" else [user.type]
        if not is_note and any(each.name == "OpTypeFunction" for each in parts):
            yield user.fault(_MISUSED, "only an `OpFunction` can have a function's type")
    for ahead in module.all("OpTypeForwardPointer"):
        pointer = ahead.id(0)
        if pointer.pointee.name != "OpTypeStruct" or pointer.storage != ahead.storage:
            yield ahead.fault(_MISUSED, f"`{pointer}` is no `{ahead.storage}` pointer to a struct")
        elif profile.vulkan and ahead.storage != "PhysicalStorageBuffer":
            yield ahead.fault(
                "disallowed-type", "in Vulkan only a `PhysicalStorageBuffer` pointer is declared ahead"
            )


def missing_blocks(module: Module, profile: Profile) -> Faults:
    """Text makes a buffer's struct a block without saying so, but a binary must say it."""
    for variable in module.all(*VARIABLES) if profile.vulkan else ():
        held = held_by(variable).descriptor
        if variable.storage in _BUFFERS and held is not UNKNOWN and not held.is_block:
            message = f"in Vulkan the struct of a `{variable.storage}` variable needs the decoration `Block`"
            yield variable.fault("implicit-block", message)
    for struct in module.all("OpTypeStruct") if profile.vulkan else ():
        if any(member.name == "OpTypeRuntimeArray" for member in struct.ids) and not struct.is_block:
            yield struct.fault(
                "implicit-block", "in Vulkan a struct with a runtime array needs the decoration `Block`"
            )


def debug_faults(module: Module, profile: Profile) -> Faults:
    for source in module.all("OpSource")[:1]:
        if not source.choices[0].name:
            yield source.fault(UNCHECKED, unchecked_message([f"the source language {source.words.words[0]}"]))
    for instruction in module.all("OpLine"):
        for file in instruction.mentioned:
            if file.name != "OpString":
                yield instruction.fault(_MISUSED, f"the file, {file.label}, is no `OpString`")
    for instruction in module.all("OpExtInstWithForwardRefsKHR"):
        looks_ahead = any(each.words.offset >= instruction.words.offset for each in instruction.mentioned)
        if not looks_ahead or not is_non_semantic(instruction):
            message = f"`{instruction.opcode}` is for non-semantic instructions that name a later id"
            yield instruction.fault(_MISUSED, message)
