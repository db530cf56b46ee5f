"""The header, types, variables, layouts and decorations."""

from tests.checks.spirv.cases import KERNEL, Case, assert_case, each_case, module, unmarked
from tests.checks.spirv.differential import judge
from tests.support import reports

VULKAN = "vulkan1.1"
PHYSICAL = {
    "models": "PhysicalStorageBuffer64 GLSL450",
    "version": "1.5",
    "needs": "Shader, PhysicalStorageBufferAddresses",
}
IMAGE = "!spirv.image<{}, Dim2D, NoDepth, NonArrayed, SingleSampled, {}, Unknown>"
STRIDED = "!spirv.ptr<!spirv.array<2 x !spirv.struct<(f32 [0])>, stride=4>, StorageBuffer>"
IMPORT = 'linkage_attributes = #spirv.linkage_attributes<linkage_name = "n", linkage_type = <Import>>'


def buffer(data, storage="StorageBuffer", **header):
    return module(f"spirv.GlobalVariable @data bind(0, 0) : «!spirv.ptr<{data}, {storage}>»", **header)


def undefined(type_, **header):
    return module(body=f"%x = spirv.Undef : «{type_}»", **header)


def on_float(op, **header):
    return module(body=f"%x = spirv.Undef : f32; %y = {op} : f32", **header)


@each_case(
    Case("memory-model-mismatch", "not `GLSL450`", module(models="Logical ⟦GLSL450‖Vulkan⟧", version="1.5", needs="Shader, «VulkanMemoryModel»")),
    Case("not-in-target-env", "up to v1.3", module(version="⟦1.4‖1.3⟧").replace("v⟦1.4‖1.3⟧", "«⟦v1.4‖v1.3⟧»"), VULKAN),
    Case("not-in-target-env", "capability `Linkage`", module(needs="Shader⟦, «Linkage»‖⟧"), VULKAN),
    Case("not-in-target-env", "capability `Matrix`", module(**KERNEL | {"needs": "Kernel, Addresses⟦, «Matrix»‖⟧"}), "opencl"),
    Case("not-in-target-env", "`OriginLowerLeft`", module(stage="Fragment", modes=['«"Origin⟦Lower‖Upper⟧Left"»']), VULKAN),
    Case("unlowered-op", "`arith.constant`", module(body="%c = spirv.Constant true; spirv.mlir.selection {; spirv.BranchConditional %c, ^a, ^m; ^a:; %x = «⟦arith.constant‖spirv.Constant⟧» 1 : i32; spirv.Branch ^m; ^m:; spirv.mlir.merge; }")),
    Case("op-outside-function", "move it", module("⟦«spirv.MemoryBarrier» <Device>, <None>‖⟧", "spirv.MemoryBarrier <Device>, <None>")),
    Case("linkage-mismatch", "cannot have an initializer", module(f"spirv.SpecConstant @one = 1 : i32; spirv.GlobalVariable «@n» ⟦initializer(@one)‖⟧ {{{IMPORT}}} : !spirv.ptr<i32, Private>", needs="Shader, Linkage")),
)  # fmt: skip
def test_the_module(case):
    assert_case(case)


@each_case(
    Case("disallowed-type", "write `i32` for `si32`", undefined("⟦si32‖i32⟧", **KERNEL)),
    Case("disallowed-type", "`Binding` does not apply to a struct member", undefined("!spirv.struct<(f32 [⟦Binding‖Location⟧=1])>")),
    Case("disallowed-type", "all members", undefined("!spirv.struct<(f32 [BuiltIn=1], f32⟦‖ [BuiltIn=22]⟧)>")),
    Case("disallowed-type", "not a member", undefined("!spirv.struct<(i32 [BuiltIn=⟦36‖29⟧])>", needs="Shader, GroupNonUniform"), VULKAN),
    Case("disallowed-type", "no built-in 2", undefined("!spirv.struct<(f32 [BuiltIn=⟦2‖1⟧])>")),
    Case("disallowed-type", "from component 3", undefined("!spirv.struct<(vector<2xf32> [Component=⟦3‖2⟧])>"), VULKAN),
    Case("disallowed-type", "must be `NeedSampler` or `NoSampler`", undefined(IMAGE.format("f32", "⟦SamplerUnknown‖NeedSampler⟧")), VULKAN),
    Case("disallowed-type", "at most 255 arguments", module(f'spirv.func «@f»({"".join(f"%a{n}: i32, " for n in range(254))}⟦%b: i32, ‖⟧%c: i32) "None" {{; spirv.Return; }}')),
    Case("variable-storage", "cannot hold `i1`", buffer("!spirv.struct<(⟦i1‖i32⟧ [0])>")),
    Case("variable-storage", "wrap it", buffer("⟦f32‖!spirv.struct<(f32 [0])>⟧"), VULKAN),
    Case("variable-storage", "runtime array", module("spirv.GlobalVariable @g : «!spirv.ptr<!spirv.struct<(⟦!spirv.rtarray<f32>‖f32⟧)>, Private>»"), VULKAN),
    Case("variable-storage", "`Invariant`", buffer("!spirv.struct<(f32 [0⟦, Invariant‖⟧])>"), VULKAN),
    Case("variable-initializer", "`Input`", module("spirv.SpecConstant @one = 1 : i32; spirv.GlobalVariable @g initializer(«@one») : !spirv.ptr<i32, ⟦Input‖Private⟧>")),
    Case("variable-initializer", "holds `f32`", module("spirv.SpecConstant @one = 1 : i32; spirv.GlobalVariable @g initializer(«@one») : !spirv.ptr<⟦f32‖ui32⟧, Private>")),
    Case("binding-missing", "`@data`", module("spirv.GlobalVariable «@data» ⟦‖bind(0, 0)⟧ : !spirv.ptr<!spirv.struct<(f32 [0])>, Uniform>"), VULKAN),
)  # fmt: skip
def test_types_and_variables(case):
    assert_case(case)


@each_case(
    Case("layout-missing", "no offsets", buffer("!spirv.struct<(f32⟦‖ [0]⟧)>"), VULKAN),
    Case("layout-missing", "no `stride=`", buffer("!spirv.struct<(!spirv.array<4 x f32⟦‖, stride=4⟧> [0])>"), VULKAN),
    Case("layout-missing", "no `MatrixStride=`", buffer("!spirv.struct<(!spirv.matrix<2 x vector<2xf32>> [0, ColMajor⟦‖, MatrixStride=8⟧])>"), VULKAN),
    Case("layout-misaligned", "aligned to 4", buffer("!spirv.struct<(f32 [0], f32 [⟦6‖8⟧])>"), VULKAN),
    Case("layout-misaligned", "overlaps", buffer("!spirv.struct<(vector<2xf32> [0], f32 [⟦4‖8⟧])>"), VULKAN),
    Case("layout-misaligned", "straddles", buffer("!spirv.struct<(f32 [0], vector<3xf32> [⟦8‖4⟧])>"), VULKAN),
    Case("layout-misaligned", "vulkan1.1", buffer("!spirv.struct<(f32 [0], vector<2xf32> [⟦4‖8⟧])>", "Uniform", version="1.0"), "vulkan1.0"),
    Case("layout-misaligned", "std140", buffer("!spirv.struct<(!spirv.array<2 x f32, stride=⟦4‖16⟧> [0])>", "Uniform"), VULKAN),
    Case("layout-misaligned", "no `stride=`", undefined("!spirv.ptr<!spirv.array<4 x f32⟦‖, stride=4⟧>, PhysicalStorageBuffer>", **PHYSICAL), "vulkan1.3"),
    Case("layout-misaligned", "no offset", undefined("!spirv.ptr<!spirv.struct<(f32⟦‖ [0]⟧)>, PhysicalStorageBuffer>", **PHYSICAL), "vulkan1.3"),
    Case("layout-forbidden", "`Workgroup`", module("spirv.GlobalVariable @g : «!spirv.ptr<!spirv.array<4 x f32⟦, stride=4‖⟧>, Workgroup>»"), VULKAN),
    Case("implicit-block", "cannot have a stride", module(f"spirv.GlobalVariable @g : {STRIDED}", f"%i = spirv.Constant 0 : i32; %p = spirv.mlir.addressof @g : «{STRIDED}»; %q = spirv.AccessChain %p[%i⟦‖, %i⟧] : {STRIDED}, i32⟦‖, i32⟧ -> !spirv.ptr<⟦!spirv.struct<(f32 [0])>‖f32⟧, StorageBuffer>")),
    Case("implicit-block", "lie inside", buffer("!spirv.struct<(!spirv.struct<(f32 [0])> [0])>").replace("spirv.func", "spirv.GlobalVariable @g : !spirv.ptr<!spirv.struct<(⟦f32‖i32⟧ [0])>, Uniform>\nspirv.func")),
    Case("implicit-block", "needs the decoration `Block`", buffer("!spirv.array<2 x !spirv.struct<(f32 [0])⟦‖, Block⟧>>"), VULKAN),
)  # fmt: skip
def test_layouts(case):
    assert_case(case)


@each_case(
    Case("decoration-unknown", "did you mean `no_contraction`", on_float("spirv.FAdd %x, %x {«no_⟦contraxion‖contraction⟧»}")),
    Case("decoration-unknown", "dialect's name", module('spirv.func @f() "None" {; spirv.Return; }', "spirv.FunctionCall @f() {«⟦‖my.⟧hotness» = 2} : () -> ()")),
    Case("decoration-misplaced", "not to `spirv.FAdd`", on_float("spirv.FAdd %x, %x {«⟦no_signed_wrap‖relaxed_precision⟧»}", version="1.4")),
    Case("decoration-misplaced", "a struct member", module(body='%n = spirv.Constant 2 : i32; %x = spirv.SpecConstantOperation wraps "spirv.IMul"(%n, %n) {«⟦col_major‖relaxed_precision⟧»} : (i32, i32) -> i32')),
    Case("decoration-misplaced", "contradicts", module("spirv.GlobalVariable @g {restrict⟦, «aliased»‖⟧} : !spirv.ptr<f32, Private>")),
    Case("decoration-misplaced", "Vulkan memory model", module("spirv.GlobalVariable @g {«⟦volatile‖restrict⟧»} : !spirv.ptr<f32, Workgroup>", models="Logical Vulkan", version="1.5", needs="Shader, VulkanMemoryModel")),
    Case("decoration-misplaced", "not to `Private`", module("spirv.GlobalVariable @g {«flat»} : !spirv.ptr<f32, ⟦Private‖Input⟧>"), VULKAN),
    Case("decoration-misplaced", "to a variable", module('spirv.SpecConstant @n = 1 : i32; "spirv.SpecConstantComposite"() {sym_name = "size", constituents = [@n, @n, @n], type = vector<3xi32>, «built_in» = "Workgroup⟦Id‖Size⟧"} : () -> ()')),
    Case("decoration-value", "takes no value", on_float("spirv.FAdd %x, %x {no_contraction⟦ = «1»‖⟧}")),
    Case("decoration-value", "#spirv.fastmath_mode", on_float("spirv.FAdd %x, %x {«fp_fast_math_mode»⟦‖ = #spirv.fastmath_mode<NSZ>⟧}", **KERNEL)),
)  # fmt: skip
def test_decorations(case):
    assert_case(case)


def test_a_uniform_block_may_end_in_a_runtime_array():
    text = buffer("!spirv.struct<(!spirv.rtarray<f32, stride=16> [0])>", "Uniform")
    assert judge(unmarked(text), VULKAN).verdict == "valid"


def test_a_decoration_that_is_left_out_is_only_noted():
    text = module(
        body='%p = spirv.Variable : !spirv.ptr<f32, Function>; %x = spirv.Undef : f32; spirv.Store "Function" %p, %x : f32 {non_uniform}'
    )
    assert [(report.code, report.severity.label) for report in reports(text)] == [
        ("decoration-misplaced", "info")
    ]


def test_a_module_without_a_clause_is_not_judged():
    text = "spirv.module Logical GLSL450 {\nspirv.GlobalVariable @g : !spirv.ptr<!spirv.struct<(i1)>, Uniform>\n}"
    assert [report.code for report in reports(text, target_env=VULKAN)] == ["missing-requires"]


def test_a_decoration_may_have_its_camel_case_name():
    assert (
        judge(
            module("spirv.GlobalVariable @g {Constant} : !spirv.ptr<i32, CrossWorkgroup>", **KERNEL)
        ).verdict
        == "valid"
    )
