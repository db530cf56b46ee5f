"""That each id is defined once, and before it is used."""

from __future__ import annotations

from spirv_mlir.binary.validation.module import Faults, Module, Parsed
from spirv_mlir.binary.validation.sections import is_non_semantic, is_vendors

_CODE = "misused-id"
_MAX_BOUND = 0x3FFFFF
# From which of its ids on an instruction may name what is defined further down.
_FORWARD_FROM = {
    **dict.fromkeys(
        """OpEntryPoint OpExecutionMode OpExecutionModeId OpName OpMemberName OpDecorate OpDecorateId
        OpDecorateString OpMemberDecorate OpMemberDecorateString OpMemberDecorateIdEXT OpSelectionMerge
        OpLoopMerge OpBranch OpPhi OpTypeForwardPointer OpExtInstWithForwardRefsKHR""".split(),  # noqa: SIM905
        0,
    ),
    **dict.fromkeys(["OpBranchConditional", "OpSwitch", "OpGroupDecorate", "OpGroupMemberDecorate"], 1),
}
_CALLERS = ("OpFunctionCall", "OpEnqueueKernel", "OpGetKernel")


def _may_precede(user: Parsed, index: int, definition: Parsed) -> bool:
    if index >= _FORWARD_FROM.get(user.opcode, index + 1):
        return True
    if definition.opcode == "OpFunction" and user.opcode.startswith(_CALLERS):
        return True
    return is_vendors(user) or (is_non_semantic(user) and not user.instruction_set.startswith("NonSemantic."))


def id_faults(module: Module) -> Faults:
    bound, defined = module.binary.bound, module.defined
    declared_ahead: set[int] = set()
    for instruction in module.instructions:
        offset, _, type_id, result = instruction.words[:4]
        if result >= min(bound, _MAX_BOUND):
            message = f"the id {result} is not below the header's bound of {min(bound, _MAX_BOUND)}"
            yield instruction.fault(_CODE, message)
        elif result and defined[result] is not instruction:
            yield instruction.fault(_CODE, f"{instruction.label} is defined a second time")
        if instruction.words.has_type:
            type_ = defined.get(type_id)
            if type_ is None or not type_.is_type or type_.words.offset >= offset:
                name = module.listing.id(type_id)
                yield instruction.fault(
                    _CODE, f"the result's type, {name}, is no type that is declared before"
                )
        if instruction.opcode == "OpTypeForwardPointer":
            declared_ahead.update(instruction.mentions)
        for index, number in enumerate(instruction.mentions):
            definition = defined.get(number)
            if definition is None:
                yield instruction.fault(_CODE, f"{module.listing.id(number)} is never defined")
            elif definition.words.offset >= offset and not _may_precede(instruction, index, definition):
                if not (instruction.is_type and number in declared_ahead and definition.is_pointer):
                    yield instruction.fault(_CODE, f"{definition.label} is used before it is defined")
            elif is_non_semantic(definition) and not _may_use_non_semantic(instruction):
                message = f"{definition.label} is not semantic, so no instruction that is may use it"
                yield instruction.fault(_CODE, message)


def _may_use_non_semantic(user: Parsed) -> bool:
    return is_non_semantic(user) or user.words.fact.category in ("Debug", "Annotation")
