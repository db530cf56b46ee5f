"""Types, constants and decorations reach the binary and come back; nothing is dropped in silence."""

import re

import pytest

from spirv_mlir.binary.decoder import decode
from spirv_mlir.binary.output import Refused, serialize
from spirv_mlir.checks import analyse
from spirv_mlir.text.settings import Settings
from tests.binary.helpers import (
    assembly,
    assert_mlir_accepts,
    binary,
    encoded,
    function,
    module,
    valid_assembly,
)
from tests.support import codes

MATRIX = "!spirv.matrix<2 x vector<3xf32>>"
COLUMNS = f"[dense<[1.0, 2.0, 3.0]> : vector<3xf32>, dense<[4.0, 5.0, 6.0]> : vector<3xf32>] : {MATRIX}"
WIDTHS = "Shader, Linkage, Int8, Int16, Int64, Float16, Float64"


def both_ways(text):
    """The listing of a valid module, and its decoded text, which has the same decorations."""
    listing, back = valid_assembly(text), decode(binary(text))
    decorations = [
        sorted(re.findall(r"Decorate\w* \S+ (.*)", each)) for each in (listing, assembly(binary(back)))
    ]
    assert decorations[0] == decorations[1]
    return listing, back


def test_decorations_on_ops():
    body = """
    %a = spirv.IAdd %i, %i {no_signed_wrap, no_unsigned_wrap} : i32
    %b = spirv.FMul %x, %x {no_contraction, relaxed_precision} : f32"""
    listing, back = both_ways(function(body, "%i: i32, %x: f32", version="1.4"))
    added, multiplied = (re.search(rf"(\S+) = Op{name}", listing)[1] for name in ("IAdd", "FMul"))
    assert re.findall(r"OpDecorate (.*)", listing) == [
        f"{added} NoSignedWrap",
        f"{added} NoUnsignedWrap",
        f"{multiplied} NoContraction",
        f"{multiplied} RelaxedPrecision",
    ]
    assert "{no_signed_wrap, no_unsigned_wrap} : i32" in back


def test_decorations_that_take_a_mask_or_an_enum():
    body = """
    %a = spirv.FAdd %x, %x {fp_fast_math_mode = #spirv.fastmath_mode<NotNaN|NSZ>} : f32
    %b = spirv.FConvert %x {fp_rounding_mode = #spirv.fp_rounding_mode<RTZ>} : f32 to f16"""
    header = {"capabilities": "Kernel, Addresses, Linkage, Float16", "models": "Physical64 OpenCL"}
    listing, back = both_ways(function(body, "%x: f32", **header))
    assert re.findall(r"OpDecorate \S+ (.*)", listing) == ["FPFastMathMode NotNaN|NSZ", "FPRoundingMode RTZ"]
    assert "#spirv.fastmath_mode<NotNaN|NSZ>" in back


def test_decorations_on_variables():
    body = """
    spirv.GlobalVariable @data bind(2, 5) {volatile, coherent} : !spirv.ptr<!spirv.struct<(i32 [0])>, StorageBuffer>
    spirv.GlobalVariable @id built_in("LocalInvocationIndex") : !spirv.ptr<i32, Input>
    spirv.GlobalVariable @shade {location = 3 : i32, flat} : !spirv.ptr<f32, Input>
    spirv.SpecConstant @size spec_id(7) = 4 : i32"""
    listing, back = both_ways(module(body))
    for decoration in ("data DescriptorSet 2", "data Binding 5", "data Volatile", "data Coherent", "id BuiltIn LocalInvocationIndex", "shade Location 3", "shade Flat", "size SpecId 7"):  # fmt: skip
        assert f"OpDecorate %{decoration}\n" in listing
    assert "@data bind(2, 5) {volatile, coherent}" in back
    assert "@size spec_id(7) = 4 : i32" in back


def test_decorations_on_members_and_arrays():
    members = f"{MATRIX} [0, ColMajor, MatrixStride=16], !spirv.rtarray<f32, stride=8> [32, NonWritable]"
    listing, back = both_ways(module(f"spirv.GlobalVariable @v bind(0, 0) : !spirv.ptr<!spirv.struct<Data, ({members})>, StorageBuffer>"))  # fmt: skip
    assert re.findall(r"OpMemberDecorate %Data (.*)", listing) == [
        "0 Offset 0", "0 ColMajor", "0 MatrixStride 16", "1 Offset 32", "1 NonWritable"
    ]  # fmt: skip
    assert "ArrayStride 8\n" in listing
    assert "OpDecorate %Data Block\n" in listing
    assert members in back


def test_decorations_on_functions_and_arguments():
    argument = "!spirv.ptr<f32, Function> {spirv.decoration = #spirv.decoration<Restrict>}"
    linkage = '#spirv.linkage_attributes<linkage_name = "outer", linkage_type = <Export>>'
    body = f'spirv.func @f(%p: {argument}) "DontInline" attributes {{linkage_attributes = {linkage}}} {{ spirv.Return }}'
    listing, back = both_ways(module(body))
    assert 'OpDecorate %f LinkageAttributes "outer" Export\n' in listing
    assert f"OpDecorate {re.search(r'(%[0-9]+) = OpFunctionParameter', listing)[1]} Restrict\n" in listing
    assert "OpFunction %void DontInline" in listing
    assert argument in back
    assert linkage in back


def test_parameter_attributes_on_an_argument_and_a_result():
    zext, sext = (
        f"i8 {{spirv.func_param_attr = [#spirv.function_parameter_attribute<{case}>]}}"
        for case in ("Zext", "Sext")
    )
    body = f'spirv.func @f(%x: {zext}) -> ({sext}) "None" {{ spirv.ReturnValue %x : i8 }}'
    listing, back = both_ways(module(body, "Kernel, Addresses, Linkage, Int8", models="Physical64 OpenCL"))
    assert "OpDecorate %f FuncParamAttr Sext\n" in listing
    assert f"{zext}) -> ({sext})" in back
    assert_mlir_accepts([back], "iree-opt")


def test_a_symbols_visibility_is_noted():
    assert (
        "`sym_visibility`"
        in encoded(module("spirv.GlobalVariable private @v : !spirv.ptr<f32, Private>")).notes[0]
    )


def test_a_decorated_constant_is_not_shared_with_a_plain_one():
    body = """
    %a = spirv.Constant 1.0 : f32
    %b = "spirv.Constant"() {value = 1.0 : f32, relaxed_precision} : () -> f32"""
    assert both_ways(function(body))[0].count("OpConstant %float 1") == 2


def test_only_the_outer_struct_of_a_buffer_is_a_block():
    inner = "!spirv.struct<Inner, (f32 [0])>"
    outer = f"!spirv.ptr<!spirv.struct<Outer, ({inner} [0])>, StorageBuffer>"
    body = f"""
    spirv.GlobalVariable @v bind(0, 0) : {outer}
    spirv.func @f() "None" {{
      %v = spirv.mlir.addressof @v : {outer}
      %zero = spirv.Constant 0 : i32
      %p = spirv.AccessChain %v[%zero] : {outer}, i32 -> !spirv.ptr<{inner}, StorageBuffer>
      spirv.Return
    }}"""
    assert re.findall(r"OpDecorate (\S+) Block", valid_assembly(module(body))) == ["%Outer"]


def test_a_buffer_block_is_not_also_a_block():
    body = "spirv.GlobalVariable @v bind(0, 0) : !spirv.ptr<!spirv.struct<(f32 [0]), BufferBlock>, Uniform>"
    assert re.findall(r" (\w*Block)\n", both_ways(module(body, version="1.0"))[0]) == ["BufferBlock"]


@pytest.mark.parametrize("value", [COLUMNS, f"dense<[[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]> : {MATRIX}"])
def test_a_matrix_constant_is_a_composite_of_columns(value):
    listing, back = both_ways(function(f"%m = spirv.Constant {value}"))
    first, second, whole = re.findall(r"(\S+) = OpConstantComposite (.*)", listing)
    assert first[1] == "%v3float %float_1 %float_2 %float_3"
    assert second[1] == "%v3float %float_4 %float_5 %float_6"
    assert whole[1] == f"%mat2v3float {first[0]} {second[0]}"
    assert f"spirv.Constant {COLUMNS}" in back


@pytest.mark.parametrize(
    ("value", "literal"),
    [
        ("-3 : i8", "%uchar 253"),
        ("-3 : si8", "%char -3"),
        ("-300 : i16", "%ushort 65236"),
        ("-300 : si16", "%short -300"),
        ("-2 : i64", f"%ulong {2**64 - 2}"),
        ("1.5 : f16", "%half 0x1.8p+0"),
        ("-0.0 : f32", "%float -0"),
        ("0x7FC00001 : f32", "%float 0x1.800002p+128"),
        ("0.1 : f64", "%double 0.10000000000000001"),
    ],
)
def test_numbers_keep_every_bit(value, literal):
    listing, back = both_ways(function(f"%c = spirv.Constant {value}", capabilities=WIDTHS))
    assert f"OpConstant {literal}\n" in listing
    assert f"spirv.Constant {value}" in back


def test_more_zeros_than_an_instruction_can_list_are_a_null():
    constant = "spirv.Constant dense<0> : tensor<70000xi32> : !spirv.array<70000 x i32>"
    listing, back = both_ways(function(f"%c = {constant}"))
    assert "OpConstantNull" in listing
    assert constant in back


def test_signless_and_unsigned_types_are_declared_once():
    arguments = (
        "%a: vector<2xi16>, %b: vector<2xui16>, %c: !spirv.ptr<ui16, Function>, %d: !spirv.ptr<i16, Function>"
    )
    listing = valid_assembly(function("", arguments, capabilities=WIDTHS))
    assert [listing.count(f"OpType{name}") for name in ("Int", "Vector", "Pointer")] == [1, 1, 1]


def test_a_struct_that_points_to_itself_has_a_forward_pointer():
    link = "!spirv.ptr<!spirv.struct<Link, (!spirv.ptr<!spirv.struct<Link>, CrossWorkgroup>, f32)>, CrossWorkgroup>"
    header = {"capabilities": "Kernel, Addresses, Linkage", "models": "Physical64 OpenCL"}
    listing, back = both_ways(function("", f"%p: {link}", **header))
    assert listing.count("OpTypeForwardPointer") == 1
    assert link in back


def test_declarations_come_before_their_users_whatever_the_order_of_the_text():
    body = """
    spirv.func @caller() "None" {
      spirv.FunctionCall @outside() : () -> ()
      spirv.Return
    }
    spirv.GlobalVariable @v initializer(@both) : !spirv.ptr<vector<2xi32>, Private>
    spirv.SpecConstantComposite @both (@one, @one) : vector<2xi32>
    spirv.SpecConstant @one = 1 : i32
    spirv.func @outside() "None" attributes {linkage_attributes = #spirv.linkage_attributes<linkage_name = "o", linkage_type = <Import>>}"""
    order = re.findall(
        r"%(\w+) = Op(?:Function|Variable|SpecConstant)\w* (?!%void %outside)", valid_assembly(module(body))
    )
    assert order == ["one", "both", "v", "outside", "caller"]


def test_a_cluster_size_may_be_specialized():
    body = """
    spirv.SpecConstant @half = 2 : i32
    spirv.func @f(%x: i32) "None" {
      %half = spirv.mlir.referenceof @half : i32
      %size = spirv.SpecConstantOperation wraps "spirv.IAdd"(%half, %half) : (i32, i32) -> i32
      %r = spirv.GroupNonUniformUMax <Subgroup> <ClusteredReduce> %x cluster_size(%size) : i32, i32 -> i32
      spirv.Return
    }"""
    listing = valid_assembly(
        module(body, "Shader, Linkage, GroupNonUniformArithmetic, GroupNonUniformClustered")
    )
    assert re.search(
        r"(\S+) = OpSpecConstantOp %uint IAdd %half %half\n.*ClusteredReduce \S+ \1\n", listing, re.S
    )


@pytest.mark.parametrize(
    "text",
    [
        module('spirv.GlobalVariable @v built_in("SubgroupId") : !spirv.ptr<i32, Input>'),
        module('spirv.func @f() "None" { spirv.Return }\nspirv.EntryPoint "GLCompute" @f\nspirv.ExecutionMode @f "LocalSize", 1'),
        function("spirv.BranchConditional %c, ^a, ^b\n^a: spirv.Branch ^b\n^b:", "%c: i1"),
        module("spirv.GlobalVariable @a : !spirv.ptr<f32, Private>\nspirv.GlobalVariable @b initializer(@a) : !spirv.ptr<f32, Private>"),
    ],
    ids=["built-in without capability", "short execution mode", "branch without merge", "pointer as initializer"],
)  # fmt: skip
def test_a_fault_that_no_encoding_mends_is_reported(text):
    assert codes(text)


def test_foreign_attributes_are_named_in_one_note():
    body = """
    spirv.func @f(%x: f32 {app.argument}) -> (f32 {app.result}) "None" attributes {app.function = 1} {
      %y = spirv.FNegate %x {app.op = "a", app.function} : f32
      spirv.ReturnValue %y {app.terminator} : f32
    }"""
    text = module(body).replace("> {\n", "> attributes {app.module} {\n", 1)
    (note,) = encoded(text).notes
    assert sorted(re.findall(r"`app\.(\w+)`", note)) == [
        "argument",
        "function",
        "module",
        "op",
        "result",
        "terminator",
    ]
    assert encoded(function("")).notes == []


def test_a_decoration_on_an_op_without_an_id_is_noted():
    body = '"spirv.Store"(%p, %x) {relaxed_precision} : (!spirv.ptr<f32, Function>, f32) -> ()'
    assert "`relaxed_precision`" in encoded(function(body, "%p: !spirv.ptr<f32, Function>, %x: f32")).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (function("%y = spirv.FAdd %x, %x : f32"), r"has 2 errors, so it was not serialized; line 3: .*%x"),
        ("spirv.module Logical GLSL450 {}", "line 1: .* add a clause such as `requires"),
        (function("%y = spirv.DPdx %x : f32", "%x: f32"), "line 3: `spirv.DPdx` is not in this version's op table"),
        (function("%y = spirv.IAdd %x, %x {no_signed_warp} : i32", "%x: i32"), "line 3: .*did you mean `no_signed_wrap`"),
        (function('%y = spirv.IAdd %x, %x {location = "a"} : i32', "%x: i32"), "line 3: .*`location`"),
        (function("", "%x: tensor<2xf32>"), r"line 2: SPIR-V has no type like `tensor<2xf32>`"),
        (function("%c = spirv.Constant dense<1> : tensor<70000xi32> : !spirv.array<70000 x i32>"), "line 3: .* SPIR-V allows 65,535"),
        (function("%c = spirv.Constant dense<0> : tensor<1000000x1000000xi32> : !spirv.array<1000000 x !spirv.array<1000000 x i32>>"), "line 3: .*1,000,000,000,000 elements"),
        (function("%c = spirv.Constant dense_resource<__elided__> : tensor<4xi32> : !spirv.array<4 x i32>"), "line 3: .*not in the text"),
        (module('spirv.GlobalVariable @"a\\00b" : !spirv.ptr<f32, Private>'), "line 2: .*NUL"),
    ],
    ids=lambda value: "" if "spirv.module" in value else value,
)  # fmt: skip
def test_what_has_no_binary_is_refused_with_its_line(text, message):
    with pytest.raises(Refused, match=message):
        binary(text)


def test_an_error_in_another_module_is_no_obstacle():
    document = analyse(function("%y = spirv.FNegate %x : f32") + function(""))
    assert serialize(document, document.modules[1]).data == binary(function(""))


def test_an_ignored_error_is_still_refused():
    text = function("%y = spirv.FNegate %x : f32")
    document = analyse(text, Settings(ignore=tuple(codes(text))))
    with pytest.raises(Refused, match="not defined"):
        serialize(document, document.modules[0])
