"""What stands in functions: control flow, memory, synchronization, images and operands."""

from tests.checks.spirv.cases import KERNEL, Case, assert_case, each_case, module
from tests.support import assert_findings, codes

VULKAN = "vulkan1.3"
PHYSICAL = {
    "models": "PhysicalStorageBuffer64 GLSL450",
    "version": "1.5",
    "needs": "Shader, PhysicalStorageBufferAddresses",
}
VULKAN_MODEL = {"models": "Logical Vulkan", "version": "1.5", "needs": "Shader, VulkanMemoryModel"}
GROUPS = {"needs": "Shader, GroupNonUniformArithmetic, GroupNonUniformClustered"}
IMAGE = "!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>"
SAMPLED = f"!spirv.sampled_image<{IMAGE}>"
BUFFER = "!spirv.ptr<!spirv.struct<(f32 [0])>, StorageBuffer>"
UNIFORM = "!spirv.ptr<!spirv.struct<(i32 [0])⟦‖, BufferBlock⟧>, Uniform>"
LOCAL = "%p = spirv.Variable : !spirv.ptr<f32, Function>"


def flow(body, **header):
    return module(body=f"%c = spirv.Constant true; %n = spirv.Constant 1 : i32; {body}", **header)


def on(op, *types, **header):
    """The operands are %a, %b and %c."""
    return module(
        body="".join(f"%{name} = spirv.Undef : {type_}; " for name, type_ in zip("abc", types)) + op, **header
    )


@each_case(
    Case("duplicate-branch-target", "from v1.6", flow("spirv.BranchConditional %c, ^a, «^a»; ^a:", version="⟦1.6‖1.5⟧")),
    Case("loop-control", "takes 1 number", flow("spirv.mlir.loop control(«⟦DependencyLength‖Unroll⟧») {; spirv.Branch ^h; ^h:; spirv.BranchConditional %c, ^n, ^m; ^n:; spirv.Branch ^h; ^m:; spirv.mlir.merge; }")),
    Case("unstructured-control-flow", "first block", flow("⟦‖spirv.mlir.selection {⟧; «spirv.BranchConditional» %c, ^a, ^b; ^a:; spirv.Branch ^b; ^b:; ⟦‖spirv.mlir.merge\n}⟧")),
    Case("unstructured-control-flow", "back to `^a`", flow("spirv.Branch ^a; ^a:; «spirv.Branch» ⟦^a‖^b⟧; ^b:")),
    Case("unstructured-control-flow", "back to `^dead`", flow("spirv.Branch ^b; ^dead:; «spirv.Branch» ⟦^dead‖^b⟧; ^b:")),
    Case("unstructured-control-flow", "entered from only one", flow("spirv.mlir.selection {; spirv.Switch %n : i32, [default: ^d, 0: ^a, 1: ^b]; ^d:; spirv.Branch ⟦^b‖^m⟧; ^a:; «spirv.Branch» ^b; ^b:; spirv.Branch ^m; ^m:; spirv.mlir.merge; }")),
    Case("unstructured-control-flow", "back edge", flow("spirv.mlir.loop {; spirv.Branch ^h; ^h:; spirv.BranchConditional %c, ^n, ^m; ^n:; spirv.mlir.selection {; spirv.BranchConditional %c, ^a, ^b; ^a:; «⟦spirv.Return‖spirv.Branch ^b⟧»; ^b:; spirv.mlir.merge; }; spirv.Branch ^h; ^m:; spirv.mlir.merge; }")),
    Case("unstructured-control-flow", "the next case", flow("spirv.mlir.selection {; «spirv.Switch» %n : i32, [default: ^m, ⟦0: ^b, 1: ^a‖0: ^a, 1: ^b⟧]; ^a:; spirv.Branch ^b; ^b:; spirv.Branch ^m; ^m:; spirv.mlir.merge; }")),
)  # fmt: skip
def test_control_flow(case):
    assert_case(case)


def test_a_kernel_may_branch_freely():
    assert codes(flow("spirv.Branch ^a; ^a:; spirv.BranchConditional %c, ^b, ^a; ^b:", **KERNEL)) == []


def test_one_block_reached_with_two_values():
    source = """
    spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader, Linkage], []> {
      spirv.func @larger(%first: i1, %x: i32, %y: i32) -> i32 "None" {
        spirv.BranchConditional %first, ^end(%x : i32), ^end(%y : i32)
    //                                                  ^^^^ duplicate-branch-target
      ^end(%z: i32):
        spirv.ReturnValue %z : i32
      }
    }
    """
    assert_findings(source)
    assert codes(source.replace("^end(%y", "^end(%x")) == []


@each_case(
    Case("memory-operands", "needs `Aligned`", on('%x = «spirv.Load» "PhysicalStorageBuffer" %a ⟦‖["Aligned", 4]⟧ : f32', "!spirv.ptr<f32, PhysicalStorageBuffer>", **PHYSICAL)),
    Case("memory-operands", "too small", on('%x = spirv.Load "PhysicalStorageBuffer" %a [«"Aligned"», ⟦2‖4⟧] : f32', "!spirv.ptr<f32, PhysicalStorageBuffer>", **PHYSICAL)),
    Case("disallowed-access", "read-only", module("spirv.GlobalVariable @g : !spirv.ptr<f32, ⟦Input‖Output⟧>", '%p = spirv.mlir.addressof @g : !spirv.ptr<f32, ⟦Input‖Output⟧>; %x = spirv.Undef : f32; spirv.Store "⟦Input‖Output⟧" «%p», %x : f32', interface=", @g")),
    Case("disallowed-access", "`Function` memory", on("%x = spirv.AtomicIIncrement <Device> <None> «%a» : !spirv.ptr<i32, ⟦Function‖Workgroup⟧>", "!spirv.ptr<i32, ⟦Function‖Workgroup⟧>")),
    Case("logical-pointer", "cannot be chosen", flow(f"{LOCAL}; %x = «spirv.Select» %c, ⟦%p, %p : i1, !spirv.ptr<f32, Function>‖%n, %n : i1, i32⟧")),
    Case("missing-capability", "two buffers", flow(f"%a = spirv.mlir.addressof @a : {BUFFER}; %b = spirv.mlir.addressof @b : {BUFFER}; %x = «spirv.Select» %c, %a, %b : i1, {BUFFER}", top=f"spirv.GlobalVariable @a : {BUFFER}; spirv.GlobalVariable @b : {BUFFER}", needs="VariablePointers⟦StorageBuffer‖⟧")),
    Case("disallowed-access", "`Uniform` block is read-only", module(f"spirv.GlobalVariable @a bind(0, 0) : {UNIFORM}", f'%a = spirv.mlir.addressof @a : {UNIFORM}; %i = spirv.Constant 0 : i32; %p = spirv.AccessChain %a[%i] : {UNIFORM}, i32 -> !spirv.ptr<i32, Uniform>; spirv.Store "Uniform" «%p», %i : i32'), VULKAN),
    Case("logical-pointer", "undefined pointer", module(body='%p = spirv.⟦Undef‖Variable⟧ : !spirv.ptr<f32, Function>; %x = spirv.Load "Function" «%p» : f32')),
    Case("logical-pointer", "whole variable", flow(f"{LOCAL}; %row = spirv.Variable : !spirv.ptr<!spirv.array<2 x f32>, Function>; %q = spirv.AccessChain %row[%n] : !spirv.ptr<!spirv.array<2 x f32>, Function>, i32 -> !spirv.ptr<f32, Function>; spirv.FunctionCall @f(«⟦%q‖%p⟧») : (!spirv.ptr<f32, Function>) -> ()", top='spirv.func @f(%p: !spirv.ptr<f32, Function>) "None" {; spirv.Return; }')),
    Case("disallowed-scope", "not `Device`", module(body="spirv.ControlBarrier «<⟦Device‖Workgroup⟧>», <Device>, <None>"), VULKAN),
    Case("memory-semantics", "is for atomics", module(body="spirv.MemoryBarrier <Workgroup>, «<Acquire|UniformMemory⟦|Volatile‖⟧>»", **VULKAN_MODEL)),
    Case("memory-semantics", "the memory that it orders", module(body="spirv.MemoryBarrier <Device>, «<Acquire⟦‖|UniformMemory⟧>»"), VULKAN),
    Case("memory-semantics", "need an order", module(body="spirv.MemoryBarrier <Workgroup>, «<⟦‖Acquire|⟧UniformMemory>»", **VULKAN_MODEL)),
)  # fmt: skip
def test_memory(case):
    assert_case(case)


@each_case(
    Case("image-operands", "2 components", on(f"%x = «spirv.ImageFetch» %a, %b : {IMAGE}, ⟦i32‖vector<2xi32>⟧ -> vector<4xf32>", IMAGE, "⟦i32‖vector<2xi32>⟧")),
    Case("image-operands", "not `f64`", on(f'%x = «spirv.ImageSampleExplicitLod» %a, %b ["Lod"], %c : {SAMPLED}, vector<2xf32>, ⟦f64‖f32⟧ -> vector<4xf32>', SAMPLED, "vector<2xf32>", "⟦f64‖f32⟧", needs="Shader, Float64")),
    Case("image-operands", "`SignExtend`", on(f'%x = «spirv.ImageFetch» %a, %b ⟦["SignExtend"]‖⟧ : {IMAGE}, vector<2xi32> -> vector<4xf32>', IMAGE, "vector<2xi32>", version="1.4")),
    Case("image-operands", "block's argument", on(f"spirv.Branch ^next(«%a» : ⟦{IMAGE}‖f32⟧); ^next(%x: ⟦{IMAGE}‖f32⟧):", f"⟦{IMAGE}‖f32⟧")),
    Case("image-operands", "its own block", on(f"%s = spirv.SampledImage %a, %b : {IMAGE}, !spirv.sampler -> {SAMPLED}; ⟦spirv.Branch ^next\n^next:‖⟧; %x = spirv.Image «%s» : {SAMPLED}", IMAGE, "!spirv.sampler")),
    Case("disallowed-operand", "not `si32`", on("%x = «spirv.ConvertFToU» %a : f32 to ⟦si32‖i32⟧", "f32")),
    Case("disallowed-operand", "only on 32-bit", on("%x = «spirv.BitCount» %a : ⟦i64‖i32⟧", "⟦i64‖i32⟧", needs="Shader, Int64"), VULKAN),
    Case("disallowed-operand", "not `f32`", on('%x = "«spirv.GL.Fma»"(%a, %a, %b) : (vector<2xf32>, vector<2xf32>, ⟦f32‖vector<2xf32>⟧) -> vector<2xf32>', "vector<2xf32>", "⟦f32‖vector<2xf32>⟧")),
    Case("disallowed-operand", "not `vector<2xi32>`", on("%x = «spirv.GroupNonUniformIAdd» <Subgroup> <Reduce> %a : vector<2xi32> -> ⟦i32‖vector<2xi32>⟧", "vector<2xi32>", **GROUPS)),
    Case("disallowed-operand", "32-bit integers", on("%x = «spirv.CL.pown» %a, %b : f32, ⟦i64‖i32⟧ -> f32", "f32", "⟦i64‖i32⟧", **KERNEL | {"needs": "Kernel, Addresses, Int64"})),
    Case("disallowed-operand", "two constituents", on("%x = «spirv.CompositeConstruct» ⟦%a : (vector<2xf32>)‖%b, %b : (f32, f32)⟧ -> vector<2xf32>", "vector<2xf32>", "f32")),
    Case("disallowed-operand", "takes a constant", on("%lanes = ⟦spirv.IAdd %a, %a : i32‖spirv.mlir.referenceof @lanes : i32⟧; %x = «spirv.GroupNonUniformQuadSwap» <Subgroup> %a %lanes : i32, i32", "i32", top="spirv.SpecConstant @lanes = 1 : i32", needs="Shader, GroupNonUniformQuad")),
)  # fmt: skip
def test_operands(case):
    assert_case(case)


def test_an_op_that_mlir_refuses_gets_no_warning_for_the_same_fault():
    text = module(body="%x = spirv.GroupNonUniformElect <Device> : i1", needs="Shader, GroupNonUniform")
    assert codes(text) == ["group-scope"]
