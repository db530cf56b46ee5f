"""The types that each instruction gives and takes, by SPIR-V's rules and so in any spelling.

A row has the result (`-` for none), the id operands in order, a `:`, and the instructions. What only code can
say, such as where an index leads, is in `checks/spirv/instructions`.

| column | is |
|---|---|
| `bool`, `int`, `uint`, `float`, `number`, `scalar` | a scalar; a width may follow, as in `int32` |
| the same with `s`, `x3` or `xN` | a scalar or a vector; a vector of 3; a vector. A `+` adds cooperative matrices |
| `Image`, `Matrix`… | the type of `OpTypeImage` and so on; with a `*`, a pointer to one |
| `pointer`, `any`, `type`, `function` | a pointer; any value; a type itself; a function |
| `R`, `0`, `1`… | the type of the result, or of that operand |
| `…/lanes=R` | also as many components as the result; `size` adds their width, `scalar` is their type, and `like` is both |
| `!…`, `…|…`, `…...` | a constant; alternatives; all further operands too |

Rows after a line `[GLSL.]` are instructions of that set.
"""  # noqa: E501

from __future__ import annotations

from functools import cache

_TABLE = """
floats+ floats+/like=R... : FAdd FSub FMul FDiv FNegate
floats R... : FRem FMod FmaKHR
uints+ uints+/like=R... : UDiv
uints R R : UMod
ints+ ints+/size=R... : IAdd ISub IMul SDiv SNegate
ints ints/size=R... : SRem SMod BitwiseOr BitwiseXor BitwiseAnd Not
float floatxN/scalar=R floatxN/like=0 : Dot
floatxN R float/scalar=R : VectorTimesScalar
Matrix|CooperativeMatrixKHR|CooperativeMatrixNV R number/scalar=R : MatrixTimesScalar
floatxN floatxN/scalar=R Matrix/scalar=R : VectorTimesMatrix
floatxN Matrix/scalar=R floatxN/scalar=R : MatrixTimesVector
Matrix Matrix/scalar=R... : MatrixTimesMatrix Transpose
Matrix floatxN/scalar=R... : OuterProduct
Struct uints 0 : IAddCarry ISubBorrow UMulExtended
Struct ints 0 : SMulExtended
int ints ints/size=0 R : SDot SUDot SDotAccSat SUDotAccSat
uint ints ints/size=0 R : UDot UDotAccSat
CooperativeMatrixKHR CooperativeMatrixKHR... : CooperativeMatrixMulAddKHR

ints ints/size=R ints/lanes=R : ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical
ints R R int int : BitFieldInsert
ints R int int : BitFieldSExtract BitFieldUExtract BitReverse
ints ints/lanes=R : BitCount SatConvertSToU SatConvertUToS

bool boolxN : Any All
bools floats/lanes=R 0 : IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater Ordered Unordered
    FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan
    FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual
bools R R : LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot
bools ints/lanes=R ints/size=0 : IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual
    SGreaterThanEqual ULessThan SLessThan ULessThanEqual SLessThanEqual
any bools R R : Select

uints+ floats+/lanes=R : ConvertFToU
ints+ floats+/lanes=R : ConvertFToS
floats+ ints+/lanes=R : ConvertSToF ConvertUToF
uints+ ints+/lanes=R : UConvert
ints+ ints+/lanes=R : SConvert
floats+ floats+/lanes=R : FConvert
float32s R : QuantizeToF16
uints pointer|Vector/lanes=R : ConvertPtrToU
pointer|Vector ints/lanes=R : ConvertUToPtr
pointer pointer : PtrCastToGeneric GenericCastToPtr GenericCastToPtrExplicit
pointer|numbers+ pointer|numbers+ : Bitcast
AccelerationStructureKHR uint64|uint32x2 : ConvertUToAccelerationStructureKHR

scalar scalarxN/scalar=R int : VectorExtractDynamic
scalarxN R scalar/scalar=R int : VectorInsertDynamic
Vector|VectorIdEXT Vector/scalar=R|VectorIdEXT/scalar=R... : VectorShuffle
any any... : CompositeConstruct CompositeExtract CopyLogical CompositeConstructReplicateEXT Undef
    ConstantNull ConstantComposite SpecConstantComposite ConstantCompositeReplicateEXT
    SpecConstantCompositeReplicateEXT
any any R : CompositeInsert
any R : CopyObject FreezeKHR
bool : ConstantTrue ConstantFalse SpecConstantTrue SpecConstantFalse IsHelperInvocationEXT
number : Constant SpecConstant
Sampler : ConstantSampler
Array : ConstantDataKHR SpecConstantDataKHR

Pointer any : Variable
UntypedPointerKHR type any : UntypedVariableKHR
any pointer : Load
- pointer any : Store
- pointer pointer int : CopyMemory CopyMemorySized
Pointer Pointer int... : AccessChain InBoundsAccessChain PtrAccessChain InBoundsPtrAccessChain
UntypedPointerKHR type pointer int... : UntypedAccessChainKHR UntypedInBoundsAccessChainKHR
    UntypedPtrAccessChainKHR UntypedInBoundsPtrAccessChainKHR
uint32|uint64 Struct* : ArrayLength
uint32|uint64 type UntypedPointerKHR : UntypedArrayLengthKHR
bool pointer pointer : PtrEqual PtrNotEqual
int pointer 0 : PtrDiff
- pointer : LifetimeStart LifetimeStop
CooperativeMatrixKHR pointer !int int : CooperativeMatrixLoadKHR
- pointer CooperativeMatrixKHR !int int : CooperativeMatrixStoreKHR
uint32 type : CooperativeMatrixLengthKHR
any function any... : FunctionCall
- any : ReturnValue
- type any : AbortKHR
- bool : AssumeTrueKHR
ints|bools R R : ExpectKHR

SampledImage Image Sampler : SampledImage
Image SampledImage : Image
pointer Image* int32s int : ImageTexelPointer
numberx4 SampledImage float32s : ImageSampleImplicitLod ImageSampleProjImplicitLod ImageSampleProjExplicitLod
numberx4 SampledImage number32s : ImageSampleExplicitLod
number SampledImage float32s float32 : ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod
    ImageSampleProjDrefImplicitLod ImageSampleProjDrefExplicitLod
numberx4 Image int32s : ImageFetch
numberx4 SampledImage float32s int32 : ImageGather
numberx4 SampledImage float32s float32 : ImageDrefGather
numbers Image number32s : ImageRead
- Image number32s numbers : ImageWrite
Struct SampledImage float32s float32 : ImageSparseSampleImplicitLod ImageSparseSampleDrefImplicitLod
    ImageSparseSampleDrefExplicitLod ImageSparseDrefGather
Struct SampledImage number32s : ImageSparseSampleExplicitLod
Struct SampledImage float32s int32 : ImageSparseGather
Struct Image int32s : ImageSparseFetch
Struct Image number32s : ImageSparseRead
bool int : ImageSparseTexelsResident
ints Image int32 : ImageQuerySizeLod ImageQuerySize
int Image : ImageQueryFormat ImageQueryOrder ImageQueryLevels ImageQuerySamples
floatx2 SampledImage float32s : ImageQueryLod
float32s R : DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
- !int : EmitStreamVertex EndStreamPrimitive

- int32... : ControlBarrier MemoryBarrier
NamedBarrier int32 : NamedBarrierInitialize
- NamedBarrier int32 int32 : MemoryNamedBarrier
number pointer int32 int32 : AtomicLoad
- pointer int32 int32 number : AtomicStore
number|float16x2|float16x4 pointer int32 int32 R : AtomicExchange
int pointer int32 int32 int32 R R : AtomicCompareExchange AtomicCompareExchangeWeak
int pointer int32 int32 R : AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin
    AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor
float|float16x2|float16x4 pointer int32 int32 R : AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT
bool int32* int32 int32 : AtomicFlagTestAndSet
- int32* int32 int32 : AtomicFlagClear
uint64|uint32x2 int32 : ReadClockKHR

bool int32 bool : GroupNonUniformElect GroupNonUniformAll GroupNonUniformAny GroupAll GroupAny
bool int32 scalars : GroupNonUniformAllEqual
scalars int32 R uint : GroupNonUniformBroadcast GroupNonUniformBroadcastFirst GroupNonUniformShuffle
    GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformQuadBroadcast
scalars int32 R !uint : GroupNonUniformQuadSwap
scalars int32 R uint !uint : GroupNonUniformRotateKHR
uintx4 int32 bool : GroupNonUniformBallot
bool int32 uintx4 uint : GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract
uint int32 uintx4 : GroupNonUniformBallotBitCount GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB
ints int32 R ints : GroupNonUniformIAdd GroupNonUniformIMul GroupNonUniformSMin GroupNonUniformSMax
    GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
uints int32 R ints : GroupNonUniformUMin GroupNonUniformUMax
floats int32 R ints : GroupNonUniformFAdd GroupNonUniformFMul GroupNonUniformFMin GroupNonUniformFMax
bools int32 R ints : GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor
scalars int32 R : GroupBroadcast
ints int R : GroupIAdd GroupUMin GroupSMin GroupUMax GroupSMax
floats int R : GroupFAdd GroupFMin GroupFMax
Event int32 pointer pointer int32|int64 3 Event : GroupAsyncCopy
- int32 int32 Event*|UntypedPointerKHR : GroupWaitEvents

int32 Pipe pointer int32 int32 : ReadPipe WritePipe
int32 Pipe ReserveId int32 pointer int32 int32 : ReservedReadPipe ReservedWritePipe
ReserveId Pipe int32... : ReserveReadPipePackets ReserveWritePipePackets
- Pipe ReserveId int32... : CommitReadPipe CommitWritePipe
bool ReserveId : IsValidReserveId
int32 Pipe int32... : GetNumPipePackets GetMaxPipePackets
ReserveId int32 Pipe int32... : GroupReserveReadPipePackets GroupReserveWritePipePackets
- int32 Pipe ReserveId int32... : GroupCommitReadPipe GroupCommitWritePipe
PipeStorage : ConstantPipeStorage
Pipe PipeStorage : CreatePipeFromPipeStorage

- AccelerationStructureKHR int32 int32 int32 int32 int32 float32x3 float32 float32x3 float32 pointer :
    TraceRayKHR
- uint32 pointer : ExecuteCallableKHR
bool float32 uint32 : ReportIntersectionKHR
- RayQueryKHR* AccelerationStructureKHR int32 int32 float32x3 float32 float32x3 float32 :
    RayQueryInitializeKHR
- RayQueryKHR* float32 : RayQueryTerminateKHR RayQueryConfirmIntersectionKHR RayQueryGenerateIntersectionKHR
bool RayQueryKHR* !int32 : RayQueryProceedKHR RayQueryGetIntersectionFrontFaceKHR
    RayQueryGetIntersectionCandidateAABBOpaqueKHR
float32 RayQueryKHR* !int32 : RayQueryGetIntersectionTKHR RayQueryGetRayTMinKHR
int32 RayQueryKHR* !int32 : RayQueryGetIntersectionTypeKHR RayQueryGetIntersectionInstanceCustomIndexKHR
    RayQueryGetIntersectionInstanceIdKHR RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
    RayQueryGetIntersectionGeometryIndexKHR RayQueryGetIntersectionPrimitiveIndexKHR RayQueryGetRayFlagsKHR
float32x3 RayQueryKHR* !int32 : RayQueryGetIntersectionObjectRayDirectionKHR
    RayQueryGetIntersectionObjectRayOriginKHR RayQueryGetWorldRayDirectionKHR RayQueryGetWorldRayOriginKHR
float32x2 RayQueryKHR* !int32 : RayQueryGetIntersectionBarycentricsKHR
Matrix RayQueryKHR* !int32 : RayQueryGetIntersectionObjectToWorldKHR RayQueryGetIntersectionWorldToObjectKHR
Array RayQueryKHR* !int32 : RayQueryGetIntersectionTriangleVertexPositionsKHR
- uint32 uint32 uint32 pointer : EmitMeshTasksEXT SetMeshOutputsEXT

- type : TypeVector TypeMatrix TypeImage TypeSampledImage TypeRuntimeArray TypePointer
- type !int : TypeArray
- type !int32 : TypeVectorIdEXT
- type... : TypeStruct TypeFunction
- type !int... : TypeCooperativeMatrixKHR

[GLSL.]
floats R... : Round RoundEven Trunc FAbs FSign Floor Ceil Fract Sqrt InverseSqrt FMin FMax FClamp FMix Step
    SmoothStep Fma Normalize FaceForward Reflect NMin NMax NClamp
float16s|float32s R... : Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow
    Exp Log Exp2 Log2
ints ints/size=R... : SAbs SSign UMin SMin UMax SMax UClamp SClamp FindILsb
int32s ints/size=R : FindSMsb FindUMsb
float Matrix/scalar=R : Determinant
Matrix R : MatrixInverse
floats R pointer : Modf Frexp
Struct floats : ModfStruct FrexpStruct
floats R ints/lanes=R : Ldexp
int32 float32x4 : PackSnorm4x8 PackUnorm4x8
int32 float32x2 : PackSnorm2x16 PackUnorm2x16 PackHalf2x16
float64 int32x2 : PackDouble2x32
float32x4 int32 : UnpackSnorm4x8 UnpackUnorm4x8
float32x2 int32 : UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16
int32x2 float64 : UnpackDouble2x32
float floats/scalar=R floats/like=0 : Length Distance
floatx3 R R : Cross
floats R R float : Refract
float32s|float16s pointer int32 : InterpolateAtCentroid InterpolateAtSample
float32s|float16s pointer float32x2|float16x2 : InterpolateAtOffset

[OpenCL.]
floats R... : acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh
    cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma log log2 log10 log1p
    logb mad maxmag minmag nextafter pow powr remainder rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi
    tgamma trunc half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr
    half_recip half_rsqrt half_sin half_sqrt half_tan native_cos native_divide native_exp native_exp2
    native_exp10 native_log native_log2 native_log10 native_powr native_recip native_rsqrt native_sin
    native_sqrt native_tan fclamp degrees fmax_common fmin_common mix radians step smoothstep sign normalize
    fast_normalize
floats R pointer : fract modf sincos frexp lgamma_r
floats R R pointer : remquo
int32s floats/lanes=R : ilogb
floats R int32s/lanes=R : ldexp pown rootn
floats ints/size=R : nan
ints R... : s_abs s_abs_diff s_add_sat u_add_sat s_hadd u_hadd s_rhadd u_rhadd s_clamp u_clamp clz ctz
    s_mad_hi u_mad_sat s_mad_sat s_max u_max s_min u_min s_mul_hi rotate s_sub_sat u_sub_sat popcount u_abs
    u_abs_diff u_mul_hi u_mad_hi
int16s|int32s|int64s ints/lanes=R 0 : u_upsample s_upsample
int32s R... : s_mad24 u_mad24 s_mul24 u_mul24
floatx3|floatx4 R R : cross
float floats/scalar=R 0 : distance length fast_distance fast_length
numbers R... : bitselect
numbers R R ints/size=R : select
numberxN int32|int64 pointer : vloadn
floatxN int32|int64 pointer : vload_halfn vloada_halfn
float int32|int64 pointer : vload_half
Void numberxN int32|int64 pointer : vstoren
Void float32|float64 int32|int64 pointer : vstore_half vstore_half_r
Void float32xN|float64xN int32|int64 pointer : vstore_halfn vstore_halfn_r vstorea_halfn vstorea_halfn_r
numberxN numberxN/scalar=R intxN/size=R : shuffle
numberxN numberxN/scalar=R 0 intxN/size=R : shuffle2
int32 pointer : printf
Void numbers*|UntypedPointerKHR int32|int64 : prefetch
"""


@cache
def signatures() -> dict[str, tuple[str, ...]]:
    """Each instruction's columns: the result's, and then the operands'."""
    table: dict[str, tuple[str, ...]] = {}
    prefix = "Op"
    for row in _TABLE.replace("\n    ", " ").split("\n"):
        if row.startswith("["):
            prefix = row.strip("[]")
        columns, _, names = row.partition(" :")
        table |= dict.fromkeys((prefix + name for name in names.split()), tuple(columns.split()))
    return table
