"""Rounding modes and flushed denormals, f16 by way of f32, and OpenCL's edge values."""

from fractions import Fraction

import numpy as np
import pytest

import spirv_mlir
from spirv_mlir.ir import types as t
from spirv_mlir.simulator.operations.halves import rounded, widened
from spirv_mlir.simulator.operations.rounding import directed
from spirv_mlir.simulator.values import Held
from tests.execute.differential_evaluation import evaluate
from tests.support import shared, shared_tool

BUFFER = "!spirv.ptr<!spirv.struct<(!spirv.rtarray<f32, stride=4> [0]), Block>, StorageBuffer>"
TINY = np.finfo(np.float32).tiny


def result_of(lines, a, b, mode):
    text = f"""spirv.module Logical GLSL450 requires #spirv.vce<v1.4, [Shader], []> {{
      spirv.GlobalVariable @data bind(0, 0) : {BUFFER}
      spirv.func @main() "None" {{
        %c0 = spirv.Constant 0 : i32
        %c1 = spirv.Constant 1 : i32
        %data = spirv.mlir.addressof @data : {BUFFER}
        %p = spirv.AccessChain %data[%c0, %c0] : {BUFFER}, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
        %q = spirv.AccessChain %data[%c0, %c1] : {BUFFER}, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
        %a = spirv.Load "StorageBuffer" %p : f32
        %b = spirv.Load "StorageBuffer" %q : f32
        {lines}
        spirv.Store "StorageBuffer" %p, %r : f32
        spirv.Return
      }}
      spirv.EntryPoint "GLCompute" @main, @data
      spirv.ExecutionMode @main "LocalSize", 1, 1, 1
      spirv.ExecutionMode @main {mode}
    }}"""
    return spirv_mlir.run(text, {0: np.array([a, b], np.float32)}, 1).buffers[0][0]


DOT = "%v = spirv.CompositeConstruct %a, %b : (f32, f32) -> vector<2xf32>\n%r = spirv.Dot %v, %v : vector<2xf32> -> f32"


@pytest.mark.parametrize(
    ("lines", "a", "b", "mode", "wanted"),
    [
        ("%r = spirv.FAdd %a, %b : f32", 1, 1.5 * 2**-24, '"RoundingModeRTZ", 32', 1),
        ("%r = spirv.FAdd %a, %b : f32", 1, 1.5 * 2**-24, '"RoundingModeRTZ", 16', 1 + 2**-23),
        ("%r = spirv.FSub %a, %b : f32", 1, 1e-30, '"RoundingModeRTZ", 32', 1 - 2**-24),
        ("%r = spirv.FMul %a, %b : f32", 1e30, 1e30, '"RoundingModeRTZ", 32', np.finfo(np.float32).max),
        (DOT, 1, 1.3 * 2**-12, '"RoundingModeRTZ", 32', 1),
        ("%n = spirv.Constant 16777219 : i32\n%r = spirv.ConvertSToF %n : i32 to f32", 0, 0, '"RoundingModeRTZ", 32', 16777218),
        ("%r = spirv.FMul %a, %b : f32", TINY, 0.5, '"DenormFlushToZero", 32', 0),
        ("%r = spirv.FMul %a, %b : f32", TINY / 2, 4, '"DenormFlushToZero", 32', 0),
        ("%r = spirv.FMul %a, %b : f32", TINY, 0.5, '"DenormPreserve", 32', TINY / 2),
    ],
)  # fmt: skip
def test_a_mode_is_honoured_for_its_width(lines, a, b, mode, wanted):
    assert result_of(lines, a, b, mode) == wanted


def test_what_is_not_honoured_is_refused_by_name():
    with pytest.raises(spirv_mlir.Error, match="SubgroupsPerWorkgroup"):
        result_of("%r = spirv.FAdd %a, %b : f32", 1, 1, '"SubgroupsPerWorkgroup", 2')
    with pytest.raises(spirv_mlir.Error, match="under the rounding mode `RTZ`"):
        result_of("%r = spirv.GL.Fma %a, %b, %b {no_contraction} : f32", 1, 1, '"RoundingModeRTZ", 32')


@pytest.mark.parametrize("type_", [t.F16, t.F32, t.F64])
@pytest.mark.parametrize("sign", "+-*/")
def test_directed_results_enclose_the_exact_one(sign, type_):
    random = np.random.default_rng(1)
    a, b = (random.normal(size=(2, 60)) * 4.0 ** random.integers(-3, 3, (2, 60))).astype(
        f"f{type_.width // 8}"
    )
    with np.errstate(all="ignore"):
        down, up, inward = (directed(sign, a, b, type_, mode) for mode in ("RTN", "RTP", "RTZ"))
    for x, y, low, high, cut in zip(*(each.tolist() for each in (a, b, down, up, inward))):
        x, y = Fraction(x), Fraction(y)
        exact = {"+": x + y, "-": x - y, "*": x * y, "/": x / y}[sign]
        assert (
            low <= exact <= high and (low == high) == (low == exact) and cut == (low if exact > 0 else high)
        )
    assert ((up == down) | (up == np.nextafter(down, down.dtype.type(np.inf)))).all()


def test_every_f16_widens_as_numpy_has_it():
    every = np.arange(1 << 16).astype(np.uint16).view(np.float16)
    for halves in (every[np.isfinite(every)], every[~np.isnan(every)]):
        assert widened(Held(halves)).tobytes() == halves.astype(np.float32).tobytes()


@pytest.mark.parametrize("limit", [30000, 70000])
def test_ties_denormals_and_zeros_round_to_f16_as_in_numpy(limit):
    halves = np.arange(0x7C00).astype(np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[1:] + halves[:-1]) / 2
    near = [np.nextafter(ties, np.float32(side)) for side in (0, np.inf)]
    numbers = np.concatenate([halves, ties, *near, np.float32([1e-30, 65520])])
    numbers = np.concatenate([numbers, -numbers])[np.tile(numbers < limit, 2)]
    with np.errstate(all="ignore"):
        assert rounded(numbers.copy()).data.tobytes() == numbers.astype(np.float16).tobytes()


@pytest.mark.parametrize(
    ("name", "given", "wanted"),
    [
        ("sinpi", [1, -1, -0.0, 2], [0.0, -0.0, -0.0, 0.0]),
        ("cospi", [0.5, -1.5, 1, np.inf], [0.0, 0.0, -1, np.nan]),
        ("tanpi", [1, -1, 0.5, 1.5], [-0.0, 0.0, np.inf, -np.inf]),
        ("normalize", [np.inf, 5, -np.inf, -2], [0.5**0.5, 0.0, -(0.5**0.5), -0.0]),
        ("normalize", [np.inf, np.nan, 0, 0], [np.nan] * 4),
        ("normalize", [0, -0.0, 0, 0], [0, -0.0, 0, 0]),
    ],
)
def test_opencls_edge_values(name, given, wanted):
    line = f'%r = "spirv.OpenCL.{name}"(%a) : (vector<4xf32>) -> vector<4xf32>'
    result = evaluate(line, [("vector<4xf32>", Held(np.float32(given).reshape(4, 1, 1)))], is_kernel=True)
    assert list(map(str, result.data.ravel())) == list(map(str, np.float32(wanted)))


def test_the_reported_faults_of_simulation():
    done = shared_tool("cases", shared("faults/simulation"), "--run")
    assert done.returncode == 0, done.stdout + done.stderr
