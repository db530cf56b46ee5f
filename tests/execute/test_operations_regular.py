"""Instructions in the regular spelling that no Vulkan driver has: OpenCL's functions and group ops."""

import math

import numpy as np
import pytest

from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.values import Unsupported, signed
from tests.execute.differential_evaluation import evaluate
from tests.execute.test_operations import row, undefined

NAN, INF = math.nan, math.inf
BYTES, FLOATS = "vector<2xi8>", "vector<2xf32>"
# The name, the type of the operands, a list of numbers for each, and the results.
SAME_TYPE = [
    ("acospi", "f32", [[0, -1]], [0.5, 1]),
    ("asinpi", "f32", [[1]], [0.5]),
    ("atanpi", "f32", [[1]], [0.25]),
    ("atan2pi", "f32", [[1], [-1]], [0.75]),
    ("sinpi", "f32", [[0.5, 1e9, -3.5, 1 / 6]], [1, 0, 1, 0.5]),
    ("cospi", "f64", [[0.5, 1, -2, 1e18, 1 / 3]], [0, -1, 1, 1, 0.5]),
    ("tanpi", "f32", [[0.25, 0.5, 1.5]], [1, INF, -INF]),
    ("tgamma", "f64", [[5, -0.0, -1, 200]], [24, -INF, NAN, INF]),
    ("lgamma", "f64", [[3, -1]], [math.log(2), INF]),
    ("logb", "f32", [[12, 0, -INF]], [3, -INF, INF]),
    ("mad", "f32", [[2], [3], [4]], [10]),
    ("maxmag", "f32", [[-3, -2, NAN], [2]], [-3, 2, 2]),
    ("minmag", "f32", [[-3, -2, NAN], [2]], [2, -2, 2]),
    ("nextafter", "f16", [[1], [2, 0]], [1 + 2**-10, 1 - 2**-11]),
    ("powr", "f32", [[2, -2, 0], [3, 2, 0]], [8, NAN, NAN]),
    ("remainder", "f32", [[5, 7, 1], [2, 2, 0]], [1, -1, NAN]),
    ("sign", "f32", [[-3, 0, NAN]], [-1, 0, 0]),
    ("step", "f32", [[1], [0, 1]], [0, 1]),
    ("native_recip", "f32", [[4]], [0.25]),
    ("half_divide", "f32", [[1], [4]], [0.25]),
    ("native_exp2", "f32", [[3]], [8]),
    ("normalize", FLOATS, [[[3, 4], [0, 0]]], [0.6, 0, 0.8, 0]),
    ("cross", "vector<4xf32>", [[[1, 0, 0, 7]], [[0, 1, 0, 9]]], [0, 0, 1, 0]),
    ("s_abs_diff", "i8", [[-128, 3], [127, 9]], [-1, 6]),
    ("u_abs_diff", "i64", [[1], [-1]], [-2]),
    ("s_add_sat", "i8", [[100, -100, 1], [100, -100, 2]], [127, -128, 3]),
    ("u_add_sat", "i64", [[-2], [5]], [-1]),
    ("u_sub_sat", "i32", [[3, 9], [5]], [0, 4]),
    ("s_mad_sat", "i32", [[2**20], [-(2**20)], [5]], [-(2**31)]),
    ("s_hadd", "i32", [[2**31 - 1, -2], [2**31 - 1, 1]], [2**31 - 1, -1]),
    ("u_rhadd", "i16", [[-1, 2], [-1, 1]], [-1, 2]),
    ("s_mul_hi", "i64", [[-(2**62)], [8]], [-2]),
    ("u_mad_hi", "i8", [[128], [6], [1]], [4]),
    ("s_mad24", "i32", [[-3], [5], [1]], [-14]),
    ("rotate", "i8", [[0x81], [0, 1, 9]], [-127, 3, 3]),
    ("popcount", "i64", [[-1, 5]], [64, 2]),
    ("bitselect", "i8", [[0x0F], [0x70], [0x3C]], [0x33]),
    ("select", "i32", [[1], [2], [0, 1]], [1, 2]),
    ("select", BYTES, [[[1, 2]], [[3, 4]], [[1, -128]]], [1, 4]),
    ("shuffle", BYTES, [[[1, 2]], [[3, 0]]], [2, 1]),
    ("shuffle2", BYTES, [[[1, 2]], [[3, 4]], [[7, 1]]], [4, 2]),
]


def regular(name, operands, result):
    names, types = (
        ", ".join(f"%{letter}" for letter in "abcd"[: len(operands)]),
        ", ".join(t for t, _ in operands),
    )
    return evaluate(f'%r = "spirv.{name}"({names}) : ({types}) -> {result}', operands, is_kernel=True)


@pytest.mark.parametrize(("name", "type_", "operands", "wanted"), SAME_TYPE)
def test_opencl_functions(name, type_, operands, wanted):
    result = regular(f"OpenCL.{name}", [row(type_, numbers) for numbers in operands], type_)
    assert result.undefined is None
    if "i" in type_:
        assert signed(result.data).ravel().tolist() == wanted
    else:
        np.testing.assert_allclose(result.data.ravel(), wanted, rtol=1e-6)


def test_results_of_another_type():
    assert regular("OpenCL.s_upsample", [row("i8", [-1]), row("i8", [-2])], "i16").data.item() == 0xFFFE
    assert regular("OpenCL.length", [row(FLOATS, [[3, 4]])], "f32").data.item() == 5
    assert np.isnan(regular("OpenCL.nan", [row("i32", [1])], "f32").data.item())
    assert regular("OpSignBitSet", [row("f32", [0, -0.0])], "i1").data.tolist() == [[False, True]]


def test_a_factor_past_24_bits_is_undefined():
    result = regular("OpenCL.s_mul24", [row("i32", [-(2**23), 2**23]), row("i32", [1])], "i32")
    assert undefined(result).tolist() == [[False, True]]


@pytest.mark.parametrize(
    ("name", "attributes", "wanted"),
    [("GroupAll", "", [0] * 4), ("GroupAny", "", [1] * 4), ("GroupLogicalXorKHR", '{operation = "InclusiveScan"}', [1, 1, 0, 1])],
)  # fmt: skip
def test_the_scope_is_an_operand(name, attributes, wanted):
    line = f'%r = "spirv.Op{name}"(%scope, %a) {attributes} : (i32, i1) -> i1'
    result = evaluate(f"%scope = spirv.Constant 2 : i32\n{line}", [row("i1", [1, 0, 1, 1])], Lanes(1, 4, 2))
    assert result.data.tolist() == [wanted]
    with pytest.raises(Unsupported, match="not a plain constant"):
        evaluate(line.replace("%scope", "%b"), [row("i1", [1]), row("i32", [2])])


def test_an_op_of_the_dialect_may_be_spelt_so_too():
    line = f'%r = "spirv.OpCompositeExtract"(%a) {{indexes = [1 : i32]}} : ({BYTES}) -> i8'
    assert evaluate(line, [row(BYTES, [[5, 6]])]).data.item() == 6
    assert undefined(regular("OpUDiv", [row("i32", [1]), row("i32", [0])], "i32")).all()
