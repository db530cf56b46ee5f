"""An instruction in the regular spelling is held to the same rules as the dialect's op."""

from spirv_mlir.spec import khronos
from spirv_mlir.spec.signatures import signatures
from tests.checks.spirv.cases import Case, assert_case, each_case, module
from tests.checks.spirv.test_instructions import IMAGE, SAMPLED, VULKAN, VULKAN_MODEL, on
from tests.support import codes

RUNTIME = "!spirv.ptr<!spirv.struct<(i32 [0], !spirv.rtarray<f32, stride=4> [4])>, StorageBuffer>"
SHARED = "!spirv.ptr<i32, Workgroup>"


def with_shared(body, **header):
    top, address = f"spirv.GlobalVariable @g : {SHARED}", f"%p = spirv.mlir.addressof @g : {SHARED}"
    return module(top, f"{address}; {body}", interface=", @g", **VULKAN_MODEL | header)


@each_case(
    Case("instruction-types", "gives floats", on('%x = "«spirv.Op⟦F‖S⟧Negate»"(%a) : (i32) -> i32', "i32")),
    Case("instruction-types", "as `I`", on('%x = "«spirv.GLSL.Refract»"(%a, %b, %c) : (⟦f32‖vector<2xf32>⟧, vector<2xf32>, f32) -> vector<2xf32>', "⟦f32‖vector<2xf32>⟧", "vector<2xf32>", "f32")),
    Case("disallowed-operand", "last member", on(f'%n = "«spirv.OpArrayLength»"(%a) <{{array_member = ⟦0‖1⟧ : i32}}> : ({RUNTIME}) -> i32', RUNTIME)),
    Case("disallowed-operand", "no part 2", on('%x = "«spirv.OpCompositeExtract»"(%a) <{indexes = [⟦2‖1⟧ : i32]}> : (vector<2xf32>) -> f32', "vector<2xf32>")),
    Case("image-operands", "2 integers", on(f'%x = "«spirv.OpImageQuerySizeLod»"(%a, %b) : ({IMAGE}, i32) -> vector<⟦3‖2⟧xi32>', IMAGE, "i32", needs="Shader, ImageQuery")),
    Case("image-operands", "constant component", on(f'%k = ⟦spirv.IAdd %c, %c‖spirv.Constant 1⟧ : i32; %x = "«spirv.OpImageGather»"(%a, %b, %k) : ({SAMPLED}, vector<2xf32>, i32) -> vector<4xf32>', SAMPLED, "vector<2xf32>", "i32"), VULKAN),
    Case("memory-operands", "`NonPrivatePointer` too", with_shared(f'%s = spirv.Constant 2 : i32; %x = "spirv.OpLoad"(%p, %s) <{{memory_access = «"MakePointerVisible⟦‖|NonPrivatePointer⟧"»}}> : ({SHARED}, i32) -> i32')),
    Case("missing-capability", "`Device` scope", with_shared(f'%s = spirv.Constant ⟦1‖2⟧ : i32; %n = spirv.Constant 0 : i32; %x = "«spirv.OpAtomicIIncrement»"(%p, %s, %n) : ({SHARED}, i32, i32) -> i32')),
    Case("wrong-execution-model", "is for `Fragment`", on('%x = "«spirv.OpDPdx»"(%a) : (f32) -> f32', "f32", stage="Vertex", modes=()).replace('"Vertex" @main', '⟦"Vertex" @main‖"Fragment" @main\nspirv.ExecutionMode @main "OriginUpperLeft"⟧')),
    Case("instruction-types", "ends in", module('spirv.func @f(%a: f32) -> f32 "None" {; ⟦"«spirv.OpReturn»"() : () -> ()‖"spirv.OpReturnValue"(%a) : (f32) -> ()⟧; }')),
    Case("decoration-misplaced", "a variable", module('"spirv.OpDecorate"() {target = f32, ⟦«location» = 1 : i32‖user_semantic = "x"⟧} : () -> ()', version="1.4")),
    Case("disallowed-type", "another block", module().replace("]> {", "]> attributes {unused_types = [«!spirv.struct<(!spirv.struct<(f32)⟦, Block‖⟧>), Block>»]} {", 1)),
)  # fmt: skip
def test_rules(case):
    assert_case(case)


def test_signless_and_unsigned_integers_are_one_type():
    assert codes(on('%x = "spirv.OpUMod"(%a, %b) : (i32, ui32) -> i32', "i32", "ui32")) == []


def test_a_buffer_without_a_layout_is_only_noted_outside_vulkan():
    text = module("spirv.GlobalVariable @g bind(0, 0) : !spirv.ptr<!spirv.struct<(f32)>, StorageBuffer>")
    assert codes(text, target_env="universal") == []
    assert codes(text, least=3) == ["layout-missing"]


def test_each_signature_is_of_an_instruction():
    sets = {"": khronos.CORE, "GLSL": khronos.GLSL, "OpenCL": khronos.OPENCL}
    names = [name.rpartition(".") for name in signatures()]
    assert [own for prefix, _, own in names if khronos.instructions(sets[prefix]).names.get(own) != own] == []
