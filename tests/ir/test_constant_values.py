from spirv_mlir.ir.constants import constant_int32, constant_integer, constant_of, splat_bits
from tests.support import at_cursor

SOURCE = """
spirv.module Logical GLSL450 {
  spirv.SpecConstant @tile = 8 : i32
  spirv.func @f(%argument: i32) "None" {
    %byte = spirv.Constant 255 : i8
    %unsigned = spirv.Constant 255 : ui8
    %wide = spirv.Constant 4294967298 : i64
    %guest = arith.constant 3 : i32
    %special = spirv.mlir.referenceof @tile : i32
    %splat = spirv.Constant dense<1.0> : vector<2xf32>
    %mixed = spirv.Constant dense<[1, 2]> : vector<2xi32>
    spirv.Return‸
  }
}
"""


def values(*names):
    function = at_cursor(SOURCE)[0].modules[0].body[1]
    return [function.regions[0].values[f"%{name}"] for name in names]


def test_guests_count_only_when_asked_for():
    found = values("byte", "guest", "special", "argument")
    assert [constant_integer(value) for value in found] == [255, None, None, None]
    assert [constant_integer(value, guests=True) for value in found] == [255, 3, None, None]


def test_an_index_is_extended_by_its_sign_and_cut_to_32_bits():
    assert list(map(constant_int32, values("byte", "unsigned", "wide"))) == [-1, 255, 2]


def test_a_splat_has_the_bits_of_its_one_number():
    found = values("splat", "mixed", "byte")
    assert [splat_bits(constant_of(value)) for value in found] == [0x3F800000, None, 255]
