"""Holds each instruction to the rules that text is held to, and to what the module declares."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Need, Profile, any_of
from spirv_mlir.analysis.requirements.op_needs import (
    Needs,
    case_needs,
    constant_needs,
    instruction_need,
    own_needs,
    spec_operation_needs,
)
from spirv_mlir.analysis.requirements.type_needs import declaration_needs
from spirv_mlir.binary.validation.module import Faults, Module, Parsed
from spirv_mlir.binary.validation.sections import is_non_semantic
from spirv_mlir.checks import instruction_faults, lack_message
from spirv_mlir.ir.instructions import Instruction
from spirv_mlir.spec import khronos

_IN_ANY_SPEC_CONSTANT = frozenset(
    """SConvert UConvert FConvert SNegate Not IAdd ISub IMul UDiv SDiv UMod SRem SMod ShiftRightLogical
    ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd VectorShuffle CompositeExtract
    CompositeInsert LogicalOr LogicalAnd LogicalNot LogicalEqual LogicalNotEqual Select IEqual INotEqual
    ULessThan SLessThan UGreaterThan SGreaterThan ULessThanEqual SLessThanEqual UGreaterThanEqual
    SGreaterThanEqual QuantizeToF16 CooperativeMatrixLengthKHR CooperativeMatrixLengthNV""".split()  # noqa: SIM905
)
_IN_A_KERNELS_SPEC_CONSTANT = frozenset(
    """ConvertFToS ConvertSToF ConvertFToU ConvertUToF ConvertPtrToU ConvertUToPtr GenericCastToPtr
    PtrCastToGeneric Bitcast FNegate FAdd FSub FMul FDiv FRem FMod AccessChain InBoundsAccessChain
    PtrAccessChain InBoundsPtrAccessChain UntypedAccessChainKHR UntypedInBoundsAccessChainKHR
    UntypedPtrAccessChainKHR UntypedInBoundsPtrAccessChainKHR""".split()  # noqa: SIM905
)


def _unwrapped(constant: Parsed) -> Instruction:
    inner = Instruction(constant.wrapped, constant.type)
    inner.ids, inner.literals = constant.ids, constant.literals
    return inner


def own_faults(module: Module, profile: Profile) -> Faults:
    for instruction in module.instructions:
        subject: Instruction = instruction
        if instruction.opcode == "OpSpecConstantOp":
            subject, inner = _unwrapped(instruction), instruction.wrapped.removeprefix("Op")
            if inner not in _IN_ANY_SPEC_CONSTANT and inner not in _IN_A_KERNELS_SPEC_CONSTANT:
                yield instruction.fault(
                    "disallowed-operand", f"`{subject}` cannot give a specialization constant"
                )
                continue
        elif instruction.opcode == "OpTypeForwardPointer":
            continue
        yield from (
            instruction.fault(code, message) for code, message, _ in instruction_faults(subject, profile)
        )
        if (
            instruction.opcode == "OpConstant"
            and instruction.type.width % 32
            and not _is_extended(instruction)
        ):
            message = f"the unused bits of this `{instruction.type}` must be zeros, or its sign"
            yield instruction.fault("disallowed-operand", message)
    for made in module.all("OpSampledImage"):
        for user in module.users.get(made, ()):
            is_sampling = user.name.startswith("OpImage") or user.name == "OpCopyObject"
            may_be_stored = user.name == "OpStore" and profile.has("BindlessTextureNV")
            if user.block and not is_non_semantic(user) and not may_be_stored:  # noqa: SIM102
                if user.block is not made.block or not is_sampling:
                    message = "the result of `OpSampledImage` is only for image instructions in its own block"
                    yield user.fault("image-operands", message)


def _is_extended(constant: Parsed) -> bool:
    bits, last = constant.type.width % 32, constant.literals[-1]
    is_negative = constant.type.is_signed and last >> bits - 1 & 1
    return last >> bits == (2 ** (32 - bits) - 1 if is_negative else 0)


def _needs(instruction: Parsed, profile: Profile) -> Needs:
    yield f"`{instruction.opcode}`", instruction_need(instruction.words.fact)
    for choice in instruction.choices:
        for fact in filter(None, map(khronos.enumerants(choice.kind).get, choice.names)):
            yield from case_needs(choice.kind, fact, profile)
    if instruction.is_type:
        yield from declaration_needs(instruction)
    elif instruction.opcode == "OpSpecConstantOp":
        yield from spec_operation_needs(instruction.wrapped, profile)
        if instruction.wrapped.removeprefix("Op") in _IN_A_KERNELS_SPEC_CONSTANT:
            yield f"`{instruction.wrapped}` as a specialization constant", any_of("Kernel")
    elif instruction.opcode == "OpExtInstImport" and instruction.strings[0].startswith("NonSemantic."):
        yield "a non-semantic instruction set", Need((), (1, 6), ("SPV_KHR_non_semantic_info",))
    elif instruction.name.startswith("GLSL.Interpolate"):
        yield f"`{instruction}`", any_of("InterpolationFunction")
    yield from own_needs(instruction, profile)
    yield from constant_needs(instruction, profile)


def unmet_needs(module: Module, profile: Profile) -> Faults:
    """Each is reported once, on the first instruction that has it."""
    met: set[Need] = set()
    for instruction in module.instructions:
        for subject, need in _needs(instruction, profile):
            if need not in met and (found := lack_message(subject, need, profile)):
                yield instruction.fault(*found)
            met.add(need)
