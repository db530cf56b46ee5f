"""What the instructions of GLSL.std.450 and OpenCL.std ask of pointers, structs and matrices."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.checks.spirv.instructions.signatures import agree
from spirv_mlir.ir.instructions import UNKNOWN, Instruction

_CODE = "disallowed-operand"
_WRITABLE = ("Generic", "CrossWorkgroup", "Workgroup", "Function")
_GIVE_EXPONENTS = ("Frexp", "FrexpStruct", "frexp", "lgamma_r", "remquo")


@rule(_CODE, "GLSL.Determinant GLSL.MatrixInverse")
def square_matrix(instruction: Instruction, profile: Profile) -> Faults:
    matrix = instruction.id(0).type
    if matrix.count != matrix.element.count:
        yield f"`{instruction}` takes a square matrix, not `{matrix}`"


@rule(
    _CODE,
    """GLSL.Modf GLSL.Frexp GLSL.ModfStruct GLSL.FrexpStruct OpenCL.fract OpenCL.modf OpenCL.sincos
    OpenCL.frexp OpenCL.lgamma_r OpenCL.remquo""",
)
def second_result(instruction: Instruction, profile: Profile) -> Faults:
    """It is written through the last operand, or is the second member of the result."""
    number, pointer = instruction.id(0).type, instruction.id(len(instruction.ids) - 1).type
    second = pointer.pointee
    if instruction.name.endswith("Struct"):
        second = instruction.type.id(1)
        if len(instruction.type.ids) != 2 or not instruction.type.id(0).is_same(number):
            yield f"`{instruction}` gives a struct of two members, of which the first is `{number}`"
    elif instruction.name.startswith("OpenCL") and pointer.storage not in _WRITABLE:
        yield f"`{instruction}` cannot write to `{pointer.storage}` memory"
    if second is UNKNOWN:
        return
    if instruction.name.endswith(_GIVE_EXPONENTS):
        widths = (32, 16) if "SPV_AMD_gpu_shader_int16" in profile.extensions else (32,)
        if second.scalar.name != "OpTypeInt" or second.width not in widths or second.lanes != number.lanes:
            yield f"`{instruction}` also gives a 32-bit integer for each float, not `{second}`"
    elif not second.is_same(number):
        yield f"`{instruction}` also gives a second `{number}`, not `{second}`"


@rule(_CODE, "GLSL.InterpolateAtCentroid GLSL.InterpolateAtSample GLSL.InterpolateAtOffset")
def interpolant(instruction: Instruction, profile: Profile) -> Faults:
    pointer = instruction.id(0).type
    if pointer.storage != "Input" or not pointer.pointee.is_same(instruction.type):
        yield f"`{instruction}` takes an `Input` pointer to `{instruction.type}`, not `{pointer}`"
    has_halves = any(each.type.width == 16 for each in (instruction, *instruction.ids))
    if has_halves and "SPV_AMD_gpu_shader_half_float" not in profile.extensions:
        yield f"`{instruction}` works only on 32-bit floats"


@rule(_CODE, lambda name: name.startswith(("OpenCL.vload", "OpenCL.vstore", "OpenCL.prefetch")))
def vector_transfer(instruction: Instruction, profile: Profile) -> Faults:
    stores, prefetches = "vstore" in instruction.name, "prefetch" in instruction.name
    data = instruction.id(0).type if stores else instruction.type
    offset, pointer = (
        instruction.id(index).type for index in ((1, 0) if prefetches else (stores, stores + 1))
    )
    storages = ["CrossWorkgroup"] if prefetches else [*_WRITABLE, *["UniformConstant"] * (not stores)]
    if f"Physical{offset.width}" != profile.addressing:
        yield f"`{instruction}` takes a `size_t`, which under `{profile.addressing}` is not `{offset}`"
    if pointer.storage not in storages:
        yield f"`{instruction}` cannot work on `{pointer.storage}` memory"
    if prefetches or pointer.pointee is UNKNOWN:
        return
    if "half" in instruction.name:
        if (pointer.pointee.name, pointer.pointee.width) != ("OpTypeFloat", 16):
            yield f"`{instruction}` takes a pointer to `f16`, not to `{pointer.pointee}`"
    elif not pointer.pointee.is_same(data.scalar):
        yield f"`{instruction}` takes a pointer to `{data.scalar}`, not to `{pointer.pointee}`"
    if instruction.literals and not agree(instruction.literals[0], data.lanes):
        yield f"`{instruction}` loads {instruction.literals[0]} components, unlike `{data}`"


@rule(_CODE, "OpenCL.shuffle OpenCL.shuffle2")
def shuffled_vectors(shuffle: Instruction, profile: Profile) -> Faults:
    for vector in (shuffle.type, shuffle.id(0).type):
        if vector.count not in (2, 4, 8, 16):
            yield f"`{shuffle}` works on vectors of 2, 4, 8 or 16 components, not on `{vector}`"


@rule(_CODE, "OpenCL.printf")
def printf_format(printf: Instruction, profile: Profile) -> Faults:
    text = printf.id(0).type
    character = text.pointee.descriptor
    if character is not UNKNOWN and (character.name, character.width) != ("OpTypeInt", 8):
        yield f"`{printf}` takes a format of `i8`, not of `{character}`"
    is_relaxed = "SPV_EXT_relaxed_printf_string_address_space" in profile.extensions
    if text.storage != "UniformConstant" and not is_relaxed:
        yield f"`{printf}` takes a format in `UniformConstant`, not in `{text.storage}`"
