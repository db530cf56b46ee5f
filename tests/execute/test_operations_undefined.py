"""Which results are undefined, and how far an undefined operand reaches."""

import numpy as np
import pytest

from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.values import MARK, Held
from tests.execute.differential_evaluation import evaluate
from tests.execute.test_operations import matrix_operands, multiply_add, row, undefined

LEAST = -(2**31)
TWO = "vector<2xi32>"


def marked(type_, numbers, marks):
    return type_, Held(row(type_, numbers)[1].data, np.array(marks, MARK).T[..., None, :])


@pytest.mark.parametrize(
    ("line", "operands", "wanted", "words"),
    [
        ("UDiv %a, %b : i32", [("i32", [5]), ("i32", [1, 0])], [0, 1], "by zero"),
        ("SDiv %a, %b : i32", [("i32", [-7, LEAST]), ("i32", [-1])], [0, 1], "overflows 32 bits"),
        ("SRem %a, %b : i32", [("i32", [7, -7, 7]), ("i32", [2, 2, -2])], [0, 1, 1], "negative"),
        ("SMod %a, %b : i32", [("i32", [7, -7]), ("i32", [2])], [0, 1], "negative"),
        ("SNegate %a {no_signed_wrap} : i32", [("i32", [-1, LEAST])], [0, 1], "no_signed_wrap"),
        ("ShiftLeftLogical %a, %b : i8, i32", [("i8", [1]), ("i32", [7, 8, 256])], [0, 1, 1], "width is 8"),
        ("ConvertFToS %a : f32 to i8", [("f32", [127.9, 128, -128.9, -129, np.nan])], [0, 1, 0, 1, 1], "-128 to 127"),
        ("ConvertFToU %a : f32 to i32", [("f32", [-0.9, -1, 2**32 - 256, 2**32])], [0, 1, 0, 1], "from 0"),
        ("ConvertFToS %a : f64 to i64", [("f64", [-(2.0**63), 2.0**63])], [0, 1], "converts"),
        ("ConvertFToS %a : f16 to i32", [("f16", [65504, np.inf])], [0, 1], "converts"),
        ("FRem %a, %b : f32", [("f32", [1]), ("f32", [2, 0])], [0, 1], "by zero"),
        ("GL.Sqrt %a : f32", [("f32", [0, -0.0, np.nan, -1])], [0, 0, 0, 1], "negative"),
        ("GL.Pow %a, %b : f32", [("f32", [0, 0, -2]), ("f32", [2, 0, 2])], [0, 1, 1], "power"),
        ("GL.FClamp %a, %b, %a : f32", [("f32", [1]), ("f32", [1, 2])], [0, 1], "clamps"),
        (f"VectorExtractDynamic %a[%b] : {TWO}, i32", [(TWO, [[1, 2]]), ("i32", [1, 2, -1])], [0, 1, 1], "vector of 2"),
        (f"VectorInsertDynamic %b, %a[%b] : {TWO}, i32", [(TWO, [[1, 2]]), ("i32", [1, 2])], [0, 1, 0, 1], "vector of 2"),
        (f"VectorShuffle [-1 : i32, 3 : i32] %a, %a : {TWO}, {TWO} -> {TWO}", [(TWO, [[1, 2]])], [1, 0], "shuffle"),
        ("UDotAccSat %a, %a, %b : vector<2xi8> -> i16", [("vector<2xi8>", [[255, 0], [255, 255]]), ("i16", [-1])], [0, 1], "overflows 16"),
    ],
)  # fmt: skip
def test_undefined_results(line, operands, wanted, words):
    lanes = Lanes(1, len(wanted), 8)
    result = evaluate(f"%r = spirv.{line}", [row(*operand) for operand in operands], lanes)
    assert undefined(result).ravel().tolist() == wanted
    origin = lanes.origins[result.undefined.max() - 1]
    assert words in origin.reason.format(*origin.numbers)
    assert origin.is_bad_index == ("Dynamic" in line)


@pytest.mark.parametrize(
    ("line", "operands", "is_kernel"),
    [
        ("SRem %a, %b : i32", [("i32", [-7]), ("i32", [2])], True),
        ("CL.sqrt %a : f32", [("f32", [-1])], True),
        ("FDiv %a, %a : f32", [("f32", [0])], False),
        ("IMul %a, %a : i32", [("i32", [2**20])], False),
        ("IMul %a, %b {no_signed_wrap} : i32", [("i32", [5]), ("i32", [-640])], False),
        ("IAdd %a, %b {no_unsigned_wrap} : i32", [("i32", [5]), ("i32", [-1])], False),
        ("GL.SAbs %a : i32", [("i32", [LEAST])], False),
        ("GL.FMax %a, %a : f32", [("f32", [np.nan])], False),
        ("FConvert %a : f32 to f16", [("f32", [1e9])], False),
    ],
)
def test_defined_results(line, operands, is_kernel):
    result = evaluate(f"%r = spirv.{line}", [row(*operand) for operand in operands], is_kernel=is_kernel)
    assert result.undefined is None


def test_an_inactive_invocation_is_never_at_fault():
    lanes = Lanes(1, 2, 2)
    lanes.active = np.array([[True, False]])
    assert evaluate("%r = spirv.UDiv %a, %a : i32", [row("i32", [1, 0])], lanes).undefined is None


@pytest.mark.parametrize(
    ("name", "type_", "decisive", "other"),
    [("BitwiseAnd", "i32", 0, 1), ("BitwiseOr", "i8", -1, 0), ("IMul", "i32", 0, 1), ("LogicalAnd", "i1", 0, 1), ("LogicalOr", "i1", 1, 0)],
)  # fmt: skip
def test_an_operand_that_decides_the_result_hides_an_undefined_one(name, type_, decisive, other):
    operands = [marked(type_, [decisive], [1]), marked(type_, [decisive, other, decisive], [0, 0, 1])]
    for order in ("%a, %b", "%b, %a"):
        assert undefined(evaluate(f"%r = spirv.{name} {order} : {type_}", operands)).tolist() == [[0, 1, 1]]


def test_select_passes_on_only_what_it_takes():
    operands = [marked("i1", [1, 0, 0], [0, 0, 1]), marked("i32", [1], [1]), row("i32", [2])]
    assert undefined(evaluate("%r = spirv.Select %a, %b, %c : i1, i32", operands)).tolist() == [[1, 0, 1]]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        (f"IAdd %a, %a : {TWO}", [0, 1]),
        (f"CompositeExtract %a[0 : i32] : {TWO}", [0]),
        (f"CompositeInsert %b, %a[1 : i32] : i32 into {TWO}", [0, 0]),
        (f"CompositeInsert %b, %a[0 : i32] : i32 into {TWO}", [0, 1]),
        (f"CompositeConstruct %a, %b : ({TWO}, i32) -> vector<3xi32>", [0, 1, 0]),
        (f"VectorShuffle [1 : i32, 2 : i32] %a, %a : {TWO}, {TWO} -> {TWO}", [1, 0]),
        (f"VectorExtractDynamic %a[%b] : {TWO}, i32", [0]),
        (f"Bitcast %a : {TWO} to vector<4xi16>", [0, 0, 1, 1]),
        (f"Bitcast %a : {TWO} to i64", [1]),
        (f"SDot %a, %a : {TWO} -> i64", [1]),
    ],
)
def test_components_keep_their_own_marks(line, wanted):
    result = evaluate(f"%r = spirv.{line}", [marked(TWO, [[1, 2]], [[0, 1]]), row("i32", [0])])
    assert undefined(result).ravel().tolist() == wanted


def test_a_matrix_product_is_undefined_only_in_the_row_that_was():
    column, matrix = "vector<2xf32>", "!spirv.matrix<2 x vector<2xf32>>"
    body = f"""%m = spirv.CompositeConstruct %a, %b : ({column}, {column}) -> {matrix}
        %r = spirv.MatrixTimesVector %m, %b : {matrix}, {column} -> {column}"""
    result = evaluate(body, [marked(column, [[1, 2]], [[0, 1]]), row(column, [[3, 4]])])
    assert undefined(result).ravel().tolist() == [0, 1]
    lanes = Lanes(1, 4, 4)
    operands = matrix_operands(lanes, ["f32"] * 3, [np.ones((1, 1, 2, 2))] * 3)
    operands[0][1].undefined = np.array([[[0, 0, 1, 0]]], MARK)
    assert undefined(multiply_add(lanes, operands)).ravel().tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("line", "given", "wanted"),
    [
        ("Shuffle <Subgroup> %a, %b : i32, i32", [3, 2, 0, 4], [0, 1, 1]),
        ("ShuffleXor <Subgroup> %a, %b : i32, i32", [1], [1, 0, 1]),
        ("ShuffleUp <Subgroup> %a, %b : i32, i32", [3], [1, 1, 0]),
        ("RotateKHR <Subgroup> %a, %b : i32, i32 -> i32", [0, 0, 0, 1], [0, 1, 1]),
        ("IAdd <Subgroup> <Reduce> %a : i32 -> i32", [0], [1, 1, 1]),
        ("IAdd <Subgroup> <ExclusiveScan> %a : i32 -> i32", [0], [0, 0, 1]),
        ("BroadcastFirst <Subgroup> %a : i32", [0], [0, 0, 0]),
    ],
)
def test_lanes_that_are_inactive_or_hold_an_undefined_number(line, given, wanted):
    """Of four lanes, lane 1 holds an undefined number and lane 2 is inactive."""
    lanes = Lanes(1, 4, 4)
    lanes.active = np.array([[True, True, False, True]])
    operands = [marked("i32", [5, 6, 7, 8], [0, 1, 0, 0]), row("i32", given)]
    assert (
        undefined(evaluate(f"%r = spirv.GroupNonUniform{line}", operands, lanes))[lanes.active].tolist()
        == wanted
    )


def test_a_cluster_larger_than_the_subgroup_is_undefined():
    line = """%size = spirv.Constant 16 : i32
        %r = spirv.GroupNonUniformIAdd <Subgroup> <ClusteredReduce> %a cluster_size(%size) : i32, i32 -> i32"""
    assert undefined(evaluate(line, [row("i32", range(8))])).all()
