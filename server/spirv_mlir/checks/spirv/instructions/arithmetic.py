"""What arithmetic, conversions and casts ask of their operands beyond their signatures."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.checks.spirv.instructions.signatures import agree, have_one_shape
from spirv_mlir.ir.instructions import COOPERATIVE_MATRICES, VECTORS, Instruction

_CODE = "disallowed-operand"
_GENERIC_STORAGE = ("Workgroup", "CrossWorkgroup", "Function", "CodeSectionINTEL")


@rule(_CODE, "BitCount BitReverse BitFieldInsert BitFieldSExtract BitFieldUExtract")
def bit_fields(instruction: Instruction, profile: Profile) -> Faults:
    """Finds an operand or a result that MLIR takes for an op, but the op's instruction does not.

    Examples are a signed result of an unsigned op, an index past the end of a struct in the regular spelling,
    and in Vulkan bit fields of integers that are not 32 bits wide.

    Bad:  `spirv.ConvertFToU %x : f32 to si32`
    Good: `spirv.ConvertFToU %x : f32 to i32`
    """
    base = instruction.id(0).type
    if profile.vulkan and base.width != 32:
        yield f"`{instruction}` works in Vulkan only on 32-bit integers, not on `{base}`"


@rule(
    _CODE,
    """FAdd FSub FMul FDiv FRem FMod FNegate FmaKHR VectorTimesScalar MatrixTimesScalar VectorTimesMatrix
    MatrixTimesVector MatrixTimesMatrix OuterProduct AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT AtomicLoad
    AtomicExchange GroupNonUniformRotateKHR GroupNonUniformBroadcast GroupNonUniformShuffle
    GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformQuadBroadcast
    GroupNonUniformQuadSwap GroupNonUniformBroadcastFirst GroupNonUniformFAdd GroupNonUniformFMul
    GroupNonUniformFMin GroupNonUniformAllEqual IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater Ordered
    Unordered""",
)
@rule(_CODE, lambda name: name.startswith(("OpFOrd", "OpFUnord", "GLSL.", "OpenCL.")))
def only_ieee_floats(instruction: Instruction, profile: Profile) -> Faults:
    for each in (instruction, *instruction.ids):
        if each.type.encoding:
            yield f"`{instruction}` does not work on `{each.type.scalar}`; convert it to `f32` first"


def _size(factor: Instruction, is_row: bool) -> tuple[int | None, int | None]:
    """Rows and columns."""
    if factor.name == "OpTypeMatrix":
        return factor.element.count, factor.count
    return (1, factor.count) if is_row else (factor.count, 1)


@rule(_CODE, "VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix OuterProduct")
def product_sizes(product: Instruction, profile: Profile) -> Faults:
    left, right = product.id(0).type, product.id(1).type
    starts_with_row = product.name == "OpVectorTimesMatrix"
    rows, inner = _size(left, starts_with_row)
    other_inner, columns = _size(right, product.name == "OpOuterProduct")
    if not agree(inner, other_inner):
        yield f"`{product}` cannot multiply `{left}` by `{right}`: their inner sizes differ"
    if not all(map(agree, (rows, columns), _size(product.type, starts_with_row))):
        yield f"`{left}` times `{right}` has {rows} rows and {columns} columns, unlike `{product.type}`"


@rule(_CODE, "Transpose")
def transposed_size(instruction: Instruction, profile: Profile) -> Faults:
    matrix = instruction.id(0).type
    if _size(matrix, False)[::-1] != _size(instruction.type, False):
        yield f"`{instruction.type}` is not the transpose of `{matrix}`"


@rule(_CODE, "IAddCarry ISubBorrow UMulExtended SMulExtended")
def two_part_result(instruction: Instruction, profile: Profile) -> Faults:
    operand, members = instruction.id(0).type, instruction.type.ids
    if len(members) != 2 or not all(map(operand.is_same, members)):
        yield f"`{instruction}` gives a struct of two `{operand}`, not `{instruction.type}`"


@rule(_CODE, "SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat")
def integer_dot_product(dot: Instruction, profile: Profile) -> Faults:
    first, second = dot.id(0).type, dot.id(1).type
    if first.name not in VECTORS:
        if first.width != 32 or not dot.choices:
            yield f"`{dot}` takes scalars only if they have 32 bits and a packed format is given"
        return
    if dot.type.width < first.width:
        yield f"`{dot}` cannot give `{dot.type}`, which is narrower than the components of `{first}`"
    unsigned = {"OpUD": (first, second), "OpSU": (second,)}.get(dot.name[:4], ())
    yield from (f"`{dot}` takes unsigned integers, not `{each}`" for each in unsigned if each.is_signed)


@rule(_CODE, "CooperativeMatrixMulAddKHR")
def cooperative_product(product: Instruction, profile: Profile) -> Faults:
    a, b, c, result = matrices = [*(product.id(index).type for index in range(3)), product.type]
    if not all(agree(each.id(4).value, use) for each, use in zip(matrices, (0, 1, 2, 2))):
        yield f"`{product}` takes a `MatrixA`, a `MatrixB` and a `MatrixAcc`, and gives a `MatrixAcc`"
    shared = {
        "scope": [each.id(1) for each in matrices],
        "M": [a.id(2), c.id(2), result.id(2)],
        "N": [b.id(3), c.id(3), result.id(3)],
        "K": [a.id(3), b.id(2)],
    }
    for name, constants in shared.items():
        if len({each.value for each in constants} - {None}) > 1:
            yield f"the matrices of `{product}` differ in their {name}"


@rule(
    _CODE,
    """ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert Bitcast FAdd FSub FMul FDiv
    FNegate IAdd ISub IMul SDiv UDiv SNegate""",
)
def cooperative_use(instruction: Instruction, profile: Profile) -> Faults:
    result = instruction.type
    for operand in instruction.ids if result.name == "OpTypeCooperativeMatrixKHR" else ():
        use = operand.type.id(4).value
        may_change = (
            "Convert" in instruction.name and use == 2 and profile.has("CooperativeMatrixConversionsNV")
        )
        if not agree(use, result.id(4).value) and not may_change:
            yield f"`{instruction}` cannot change a cooperative matrix's use"


@rule(_CODE, "UConvert SConvert FConvert")
def needless_conversion(conversion: Instruction, profile: Profile) -> Faults:
    source, result = conversion.id(0).type, conversion.type
    if (source.width, source.encoding) == (result.width, result.encoding):
        yield f"`{conversion}` must change the width, but turns `{source}` into `{result}`"


@rule(_CODE, "ConvertPtrToU ConvertUToPtr")
def address_conversion(conversion: Instruction, profile: Profile) -> Faults:
    types = conversion.id(0).type, conversion.type
    pointer, number = types if conversion.name == "OpConvertPtrToU" else types[::-1]
    if not pointer.scalar.is_pointer:
        yield f"`{conversion}` converts between integers and pointers, not `{pointer}`"
    if profile.vulkan and number.width != 64:
        yield f"`{conversion}` needs a 64-bit integer in Vulkan, not `{number}`"


@rule(_CODE, "PtrCastToGeneric GenericCastToPtr GenericCastToPtrExplicit")
def generic_cast(cast: Instruction, profile: Profile) -> Faults:
    types = cast.type, cast.id(0).type
    generic, specific = types if cast.name == "OpPtrCastToGeneric" else types[::-1]
    if generic.storage != "Generic" or specific.storage not in _GENERIC_STORAGE:
        yield f"`{cast}` casts between `Generic` and `Workgroup`, `CrossWorkgroup` or `Function`"
    if cast.choices and cast.storage != specific.storage:
        yield f"`{cast}` names `{cast.storage}`, but gives a `{specific.storage}` pointer"
    if not generic.pointee.is_same(specific.pointee):
        yield f"`{cast}` cannot change what is pointed to"


@rule(_CODE, "Bitcast")
def bitcast(cast: Instruction, profile: Profile) -> Faults:
    source, result = cast.id(0).type, cast.type
    if source.is_pointer != result.is_pointer:
        other = result if source.is_pointer else source
        if other.scalar.name != "OpTypeInt" or (other.scalar is not other and other.width != 32):
            yield f"`{cast}` pairs a pointer only with an integer or 32-bit integers, not `{other}`"
    elif source.name in COOPERATIVE_MATRICES or result.name in COOPERATIVE_MATRICES:
        if not have_one_shape(source, result) or source.width != result.width:
            yield f"`{cast}` casts a cooperative matrix only to one of the same shape and width"
    elif source.lanes and result.lanes and source.lanes * source.width != result.lanes * result.width:
        yield f"`{cast}` keeps the number of bits, so it cannot turn `{source}` into `{result}`"


@rule(_CODE, "Select")
def selection(select: Instruction, profile: Profile) -> Faults:
    condition, result = select.id(0).type, select.type
    is_plain = result.scalar.name in ("OpTypeBool", "OpTypeInt", "OpTypeFloat") or result.is_pointer
    is_handle = result.name in ("OpTypeImage", "OpTypeSampler", "OpTypeSampledImage")
    if not is_plain and result.name not in ("OpTypeArray", "OpTypeStruct"):  # noqa: SIM102
        if not (is_handle and profile.has("BindlessTextureNV")):
            yield f"`{select}` cannot choose between values of `{result}`"
    if condition.name in VECTORS and not agree(condition.lanes, result.lanes):
        yield f"`{select}` needs one condition, or one for each component of `{result}`"
