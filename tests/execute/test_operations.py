"""What each op computes, against Python's own numbers. `test_operations_differential.py` asks a driver."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import float_bits, float_value
from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.values import Held, signed
from tests.execute.differential_cases import numbers_for
from tests.execute.differential_evaluation import evaluate, numpy_type

FLOATS = {"f16": t.F16, "bf16": t.BF16, "f32": t.F32, "f64": t.F64}


def row(type_, numbers):
    """An operand with a number, or for a vector a list of them, in each invocation."""
    data = np.array(numbers, object if "i" in type_ else float)
    data = data % 2 ** (numpy_type(type_).itemsize * 8) if "i" in type_ else data
    return type_, Held(data.astype(numpy_type(type_)).T[..., None, :])


def edges(type_, count):
    random = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        return [
            (type_, Held(numbers_for("edges", type_, position, 256, random))) for position in range(count)
        ]


def undefined(value):
    return np.broadcast_to(False if value.undefined is None else value.undefined != 0, value.data.shape)


def rounded(number, type_):
    return float_value(float_bits(number, FLOATS[type_]), FLOATS[type_])


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_integer_ops_mean_what_the_static_analysis_takes_them_to(width):
    type_, skipped = f"i{width}", ("Logical", "Select", "SConvert", "UConvert")
    for name, meaning in integer_ops(width).items():
        if name.removeprefix("spirv.").startswith(skipped) or ("Find" in name and width != 32):
            continue
        operands = edges(type_, meaning.operand_count)
        if "BitField" in name:
            operands[-2:] = [(type_, Held(held.data % (width + 2))) for _, held in operands[-2:]]
        types = ", ".join([type_] * (3 if "BitField" in name else 2 if "Shift" in name else 1))
        names = ", ".join(f"%{letter}" for letter in "abcd"[: len(operands)])
        result = evaluate(f"%r = {name} {names} : {types}", operands, is_kernel=True)
        columns = [
            (signed(held.data) if meaning.is_signed else held.data)[0].tolist() for _, held in operands
        ]
        for numbers, found, is_marked in zip(zip(*columns), result.data[0].tolist(), undefined(result)[0]):
            assert is_marked == bool(meaning.is_undefined and meaning.is_undefined(*numbers)), (name, numbers)
            assert is_marked or found == wrapped(meaning.compute(*numbers), width, False), (name, numbers)


@pytest.mark.parametrize(
    ("name", "divisor"), list(product(["UDiv", "UMod", "SDiv", "SRem", "SMod"], [1, 7, 16, -3]))
)
def test_a_divisor_that_all_share_gives_the_same(name, divisor):
    for dividends in ([0, 5, 16, 2**31 - 1], [0, 5, -16, -(2**31)]):
        line, a = f"%r = spirv.{name} %a, %b : i32", row("i32", dividends)
        shared, each = (evaluate(line, [a, row("i32", [divisor] * count)]) for count in (1, 4))
        assert (shared.data == each.data).all() and (undefined(shared) == undefined(each)).all()


@pytest.mark.parametrize("width", [8, 32, 64])
def test_exactly_the_overflows_are_undefined_under_no_signed_wrap(width):
    type_ = f"i{width}"
    for name in ("IAdd", "ISub", "IMul", "ShiftLeftLogical"):
        operands, is_shift = edges(type_, 2), name.startswith("Shift")
        a, b = operands[0][1].data, operands[1][1].data % width if is_shift else operands[1][1].data
        line = f"%r = spirv.{name} %a, %b {{no_signed_wrap}} : {type_}{f', {type_}' * is_shift}"
        compute = integer_ops(width)[f"spirv.{name}"].compute
        # Small numbers alone take the shortcut.
        for x, y in ((a, b), (a % 16, b % 4), (a % 128, b % 2)):
            result = evaluate(line, [(type_, Held(x)), (type_, Held(y))])
            exact = map(compute, *(signed(each)[0].tolist() for each in (x, y)))
            assert undefined(result)[0].tolist() == [wrapped(n, width) != n for n in exact], name


@pytest.mark.parametrize(
    ("type_", "name"), list(product(["i8", "i16", "i64"], ["UMulExtended", "SMulExtended"]))
)
def test_extended_products(type_, name):
    operands, width = edges(type_, 2), int(type_[1:])
    low, high = evaluate(f"%r = spirv.{name} %a, %b : !spirv.struct<({type_}, {type_})>", operands).data
    a, b = ((signed(held.data) if name[0] == "S" else held.data).astype(object) for _, held in operands)
    assert ((high.data.astype(object) << width | low.data.astype(object)) == a * b % 4**width).all()


def test_zeros_at_each_end():
    operand = row("i16", [0, 1, 0x8000, 0x0F0])
    assert evaluate("%r = spirv.CL.clz %a : i16", [operand]).data.tolist() == [[16, 15, 0, 8]]
    assert evaluate("%r = spirv.CL.ctz %a : i16", [operand]).data.tolist() == [[16, 0, 15, 4]]


_SAME_NAME = "acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp expm1 fabs floor log log10 log1p log2 sin sinh sqrt tan tanh trunc"
OPENCL = {
    **{name: (1, getattr(math, name)) for name in _SAME_NAME.split()},
    **{name: (2, getattr(math, name)) for name in ("atan2", "copysign", "fmod", "hypot", "pow")},
    "cbrt": (1, lambda x: math.copysign(abs(x) ** (1 / 3), x)),
    "exp2": (1, lambda x: 2**x),
    "exp10": (1, lambda x: 10**x),
    "rint": (1, round),
    "round": (1, lambda x: math.copysign(math.floor(abs(x) + 0.5), x)),
    "rsqrt": (1, lambda x: 1 / math.sqrt(x)),
    "fmin": (2, min),
    "fmax": (2, max),
    "fdim": (2, lambda x, y: max(x - y, 0)),
}


@pytest.mark.parametrize("name", OPENCL)
def test_opencl_functions(name):
    count, reference = OPENCL[name]
    points = list(product([-2.5, -0.5, 0.25, 0.75, 1.5, 2.5], repeat=count))
    for type_ in ("f16", "f32", "f64"):
        operands = [row(type_, column) for column in zip(*points)]
        result = evaluate(f"%r = spirv.CL.{name} {'%a, %b'[: 4 * count - 2]} : {type_}", operands)
        assert result.undefined is None and result.data.dtype == numpy_type(type_)
        for point, found in zip(points, result.data[0].tolist()):
            try:
                assert found == pytest.approx(
                    reference(*point), rel=4 * float(np.finfo(result.data.dtype).eps)
                )
            except ValueError:
                assert math.isnan(found)


@pytest.mark.parametrize(
    ("line", "operands", "wanted"),
    [
        ("CL.pown %a, %b : f32, i32 -> f32", [("f32", [-2, 2, 0]), ("i32", [3, -2, 0])], [-8, 0.25, 1]),
        ("CL.rootn %a, %b : f32, i32 -> f32", [("f32", [-8, 16, -4]), ("i32", [3, -2, 2])], [-2, 0.25, np.nan]),
        ("CL.ldexp %a, %b : f32, i32 -> f32", [("f32", [3, 1, 1]), ("i32", [-1, 2**31 - 1, -149])], [1.5, np.inf, 2**-149]),
        ("CL.ilogb %a : f32 -> i32", [("f32", [1, 12, np.inf])], [0, 3, 2**31 - 1]),
        ("CL.mix %a, %b, %c : f32", [("f32", [2]), ("f32", [6]), ("f32", [0.25])], [3]),
        ("CL.fclamp %a, %b, %c : f32", [("f32", [0, 9, np.nan]), ("f32", [1]), ("f32", [2])], [1, 2, 1]),
        ("CL.fmax %a, %b : f32", [("f32", [np.nan, 1]), ("f32", [2, np.nan])], [2, 1]),
        ("IsFinite %a : f32", [("f32", [0, np.inf, np.nan])], [1, 0, 0]),
        ("IsNormal %a : f32", [("f32", [0, 1e-40, 1, np.inf])], [0, 0, 1, 0]),
        ("Ordered %a, %b : f32", [("f32", [1, np.nan, 1]), ("f32", [1, 1, np.nan])], [1, 0, 0]),
        ("Unordered %a, %b : f32", [("f32", [1, np.nan, 1]), ("f32", [1, 1, np.nan])], [0, 1, 1]),
        ("SatConvertSToU %a : i32 to i8", [("i32", [-5, 7, 300])], [0, 7, 255]),
        ("SatConvertUToS %a : i32 to i8", [("i32", [-5, 7, 300])], [127, 7, 127]),
        ("KHR.Expect %a, %b : i32", [("i32", [4, 5]), ("i32", [4])], [4, 5]),
        ("Bitcast %a : bf16 to i16", [("bf16", [1, -2])], [0x3F80, 0xC000]),
        ("Bitcast %a : i32 to vector<2xbf16>", [("i32", [0xC0003F80])], [1, -2]),
        ("Dot %a, %a : vector<2xbf16> -> bf16", [("vector<2xbf16>", [[17, 2]])], [292]),
        ("ConvertSToF %a : i32 to bf16", [("i32", [257, -259, 2**24 + 2**16 + 1])], [256, -260, 2**24 + 2**17]),
        ("ConvertFToU %a : bf16 to i8", [("bf16", [2.5, 255])], [2, 255]),
        ("SDotAccSat %a, %a, %b : vector<2xi32> -> i64", [("vector<2xi32>", [[2**31 - 1, 0]]), ("i64", [2**63 - 9])], [2**63 - 1]),
    ],
)  # fmt: skip
def test_ops_that_vulkan_drivers_lack(line, operands, wanted):
    result = evaluate(f"%r = spirv.{line}", [row(*operand) for operand in operands], is_kernel=True)
    assert result.undefined is None
    np.testing.assert_array_equal(result.data.ravel(), wanted)


@pytest.mark.parametrize("type_", ["f16", "f32", "f64"])
@pytest.mark.parametrize("line", ["CL.fma %a, %b, %c", "GL.Fma %a, %b, %c {no_contraction}"])
def test_a_fused_multiply_add_rounds_once(type_, line):
    random, dtype = np.random.default_rng(2), numpy_type(type_)
    limits = np.finfo(dtype)
    a, b, c = random.standard_normal((3, 300)).astype(dtype)
    c[:100] = -(a * b)[:100]
    a[-3:], b[-3:], c[-3:] = (
        [limits.max, limits.tiny, 1 + limits.eps],
        [2, 0.3, 1 - limits.eps],
        [-limits.max, 0, 1],
    )
    result = evaluate(f"%r = spirv.{line} : {type_}", [row(type_, each) for each in (a, b, c)])
    for *numbers, found in zip(a.tolist(), b.tolist(), c.tolist(), result.data[0]):
        x, y, z = map(Fraction, numbers)
        neighbours = (np.nextafter(found, dtype.type(end)) for end in (-limits.max, limits.max))
        errors = [abs(Fraction(float(each)) - (x * y + z)) for each in (found, *neighbours)]
        assert errors[0] == min(errors), numbers


@pytest.mark.parametrize("target", ["f16", "bf16", "f32"])
def test_a_narrower_float_is_the_nearest(target):
    numbers = [
        1 + 2**-8,
        1 + 2**-8 + 2**-40,
        1 + 3 * 2**-8,
        1 + 2**-11 + 2**-40,
        -1e300,
        1e-300,
        65520.0,
        0.1,
    ]
    result = evaluate(f"%r = spirv.FConvert %a : f64 to {target}", [row("f64", numbers)])
    assert result.data[0].tolist() == [rounded(number, target) for number in numbers]


@pytest.mark.parametrize(
    ("mode", "halves", "wholes"),
    [
        ("RTE", [2048, -2052, np.inf, 8], [2, -2, 0]),
        ("RTZ", [2048, -2050, 65504, 8], [2, -1, 0]),
        ("RTP", [2050, -2050, np.inf, 8], [3, -1, 1]),
        ("RTN", [2048, -2052, 65504, 8], [2, -2, 0]),
    ],
)
def test_rounding_modes(mode, halves, wholes):
    decoration = f"{{fp_rounding_mode = #spirv.fp_rounding_mode<{mode}>}}"
    for name, source in (("FConvert", "f32"), ("ConvertSToF", "i32")):
        result = evaluate(
            f"%r = spirv.{name} %a {decoration} : {source} to f16", [row(source, [2049, -2051, 70000, 8])]
        )
        assert result.data[0].tolist() == halves
    result = evaluate(f"%r = spirv.ConvertFToS %a {decoration} : f32 to i32", [row("f32", [2.5, -1.5, 0.25])])
    assert signed(result.data)[0].tolist() == wholes


@pytest.mark.parametrize("scope", ["Subgroup", "Workgroup"])
@pytest.mark.parametrize("subgroup_size", [1, 4, 32, 128])
def test_group_ops_on_a_workgroup_whose_last_subgroup_is_short(scope, subgroup_size):
    size, lanes = 70, Lanes(2, 70, subgroup_size)
    team = size if scope == "Workgroup" else subgroup_size
    numbers = np.random.default_rng(3).choice([-1, 1, 1, 2], (2, size))
    functions = {"IAdd": sum, "FAdd": sum, "IMul": math.prod, "FMul": math.prod, "SMin": min, "FMin": min, "SMax": max, "FMax": max}  # fmt: skip
    for (name, function), kind in product(functions.items(), ["Reduce", "InclusiveScan"]):
        type_ = "f64" if name[0] == "F" else "i64"
        line = f"%r = spirv.{'KHR.' * ('Mul' in name)}Group{name} <{scope}> <{kind}> %a : {type_}"
        found = evaluate(line, [(type_, Held(numbers.astype(numpy_type(type_))))], lanes).data
        for group, lane in product(range(2), range(size)):
            start = lane // team * team
            members = numbers[group, start : start + team if kind == "Reduce" else lane + 1].tolist()
            assert (found if name[0] == "F" else signed(found))[group, lane] == function(members), line
    line = f"%r = spirv.GroupBroadcast <{scope}> %a, %b : i32, i32"
    found = evaluate(line, [row("i32", range(size)), row("i32", [0])], lanes)
    assert found.data[0].tolist() == [lane // team * team for lane in range(size)]


def test_a_broadcast_from_an_id_of_two_dimensions():
    lanes, line = Lanes(1, 12, 4), "%r = spirv.GroupBroadcast <Workgroup> %a, %b : i32, vector<2xi32>"
    lanes.shape = (4, 3, 1)
    inside, outside = (
        evaluate(line, [row("i32", range(12)), row("vector<2xi32>", [at])], lanes) for at in ([1, 2], [4, 0])
    )
    assert (inside.data == 9).all() and inside.undefined is None and undefined(outside).all()


def test_clusters_leave_out_their_inactive_lanes():
    lanes = Lanes(1, 8, 8)
    lanes.active = np.arange(8)[None] != 6
    line = """%size = spirv.Constant 4 : i32
        %r = spirv.GroupNonUniformIAdd <Subgroup> <ClusteredReduce> %a cluster_size(%size) : i32, i32 -> i32"""
    assert evaluate(line, [row("i32", range(8))], lanes).data[lanes.active].tolist() == [6] * 4 + [16] * 3


def test_a_ballot_of_128_lanes_fills_four_words():
    lanes, votes = Lanes(1, 128, 128), row("i1", [lane in (0, 33, 127) for lane in range(128)])
    line = "%v = spirv.KHR.SubgroupBallot %a : vector<4xi32>\n"
    assert evaluate(line, [votes], lanes).data[:, 0, 5].tolist() == [1, 2, 0, 2**31]
    line += "%r = spirv.GroupNonUniformBallotFindMSB <Subgroup> %v : vector<4xi32>, i32"
    assert (evaluate(line, [votes], lanes).data == 127).all()


@pytest.mark.parametrize(("size", "wanted"), [(8, [3, 4, 5, 6, 7, 0, 1, 2]), (4, [3, 0, 1, 2, 7, 4, 5, 6])])
def test_rotation(size, wanted):
    line = f"""%size = spirv.Constant {size} : i32
        %r = spirv.GroupNonUniformRotateKHR <Subgroup> %a, %b, cluster_size(%size) : i32, i32, i32 -> i32"""
    assert evaluate(line, [row("i32", range(8)), row("i32", [3])]).data[0].tolist() == wanted


def matrix_operands(lanes, scalars, arrays):
    uses = ("MatrixA", "MatrixB", "MatrixAcc")
    return [
        (
            f"!spirv.coopmatrix<{data.shape[-2]}x{data.shape[-1]}x{scalar}, Subgroup, {use}>",
            Held(lanes.shared_out(data.astype(numpy_type(scalar)))),
        )
        for scalar, data, use in zip(scalars, arrays, uses)
    ]


def multiply_add(lanes, operands, options=""):
    a, b, c = (type_ for type_, _ in operands)
    return evaluate(
        f"%r = spirv.KHR.CooperativeMatrixMulAdd %a, %b, %c{options} : {a}, {b} -> {c}", operands, lanes
    )


@pytest.mark.parametrize("subgroup_size", [8, 64])
@pytest.mark.parametrize(
    ("scalars", "options", "low", "high"),
    [
        (("f16", "f16", "f32"), "", -9, 9),
        (("f16", "f16", "f16"), "", -9, 9),
        (("bf16", "bf16", "f32"), "", -9, 9),
        (("i8", "i8", "i32"), "", 0, 256),
        (("i8", "i8", "i32"), ", <ASigned|BSigned|CSigned|ResultSigned>", -128, 128),
        (("i32", "i32", "i32"), "", 0, 2**32),
    ],
)
def test_cooperative_multiply_add(subgroup_size, scalars, options, low, high):
    lanes, random = Lanes(3, 2 * subgroup_size, subgroup_size), np.random.default_rng(4)
    a, b, c = (random.integers(low, high, (3, 2, *shape)) for shape in ((8, 16), (16, 4), (8, 4)))
    result = multiply_add(lanes, matrix_operands(lanes, scalars, (a, b, c)), options)
    assert (result.data == lanes.shared_out((a @ b + c).astype(result.data.dtype))).all()


def test_cooperative_accumulation_saturates():
    lanes = Lanes(1, 4, 4)
    arrays = [np.full((1, 1, 2, 2), number) for number in (-100, 100, 5 - 2**31)]
    options = ", <ASigned|BSigned|CSigned|ResultSigned|AccSat>"
    result = multiply_add(lanes, matrix_operands(lanes, ("i8", "i8", "i32"), arrays), options)
    assert result.undefined is None and (signed(result.data) == -(2**31)).all()


def test_cooperative_matrices_element_by_element():
    half, single = (f"!spirv.coopmatrix<8x8x{scalar}, Subgroup, MatrixAcc>" for scalar in ("f16", "f32"))
    body = f"""%m = spirv.CompositeConstruct %a : (f16) -> {half}
        %n = spirv.CompositeInsert %b, %m[1 : i32] : f16 into {half}
        %s = spirv.MatrixTimesScalar %n, %b : {half}, f16
        %d = spirv.FSub %s, %m : {half}
        %r = spirv.FConvert %d : {half} to {single}"""
    lanes = Lanes(1, 16, 16)
    assert evaluate(body, [row("f16", [2]), row("f16", [3])], lanes).data.ravel().tolist() == [4, 7, 4, 4]
    assert evaluate(f"%r = spirv.KHR.CooperativeMatrixLength : {half}", [], lanes).data.item() == 4


def test_arrays_and_structs_hold_any_part():
    inner = "!spirv.array<2 x vector<2xi32>>"
    outer = f"!spirv.struct<(i32, {inner})>"
    body = f"""%v = spirv.CompositeConstruct %a, %b : (i32, i32) -> vector<2xi32>
        %i = spirv.CompositeConstruct %v, %v : (vector<2xi32>, vector<2xi32>) -> {inner}
        %s = spirv.CompositeConstruct %b, %i : (i32, {inner}) -> {outer}
        %t = spirv.CompositeInsert %b, %s[1 : i32, 1 : i32, 0 : i32] : i32 into {outer}
        %u = spirv.Select %c, %s, %t : i1, {outer}
        %r = spirv.CompositeExtract %u[1 : i32, 1 : i32] : {outer}"""
    result = evaluate(body, [row("i32", [1, 2]), row("i32", [9]), row("i1", [1, 0])])
    assert result.data[:, 0].T.tolist() == [[1, 9], [9, 9]]
