import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.kernel.banks.groups import group_of
from spirv_mlir.text.diagnostics import Severity
from tests.checks.banks.kernels import FLAT, kernel, loop


def group(body, *names, element="f32"):
    """Each name is a variable of 16 elements; `%a` is loaded from `@a` at `%x`."""
    pointer = f"!spirv.ptr<!spirv.array<16 x {element}>, Workgroup>"
    loads = "".join(
        f"""%{name}_base = spirv.mlir.addressof @{name} : {pointer}
        %{name}_at = AccessChain %{name}_base[%x] : {pointer}, i32 -> !spirv.ptr<{element}, Workgroup>
        %{name} = Load "Workgroup" %{name}_at : {element}\n"""
        for name in names
    )
    declarations = "\n".join(f"spirv.GlobalVariable @{name} : {pointer}" for name in names)
    document = analyse(kernel(loads + body, FLAT, declarations=declarations))
    assert [report.message for report in document.reports() if report.severity == Severity.ERROR] == []
    found = group_of(document.modules[0].regions[0].symbol("main"))
    return found and (
        [op.name for op in found.instructions],
        {v.name: (size, block) for v, size, block in found.buffers},
    )


def test_fused_op_joins_its_three_sources_and_no_other():
    assert group("%r = GL.Fma %a, %b, %c : f32", "a", "b", "c", "d") == (
        ["spirv.GL.Fma"],
        dict.fromkeys(["@a", "@b", "@c"], (64, 0)),
    )


def test_multiply_counts_only_if_it_feeds_an_add():
    assert group("%m = FMul %a, %b : f32", "a", "b") is None
    instructions, buffers = group("%m = FMul %a, %b : f32\n%r = FAdd %c, %m : f32", "a", "b", "c")
    assert (instructions, list(buffers)) == (["spirv.FMul"], ["@a", "@b", "@c"])


def test_integer_products_count_but_address_arithmetic_does_not():
    assert group("%m = IMul %a, %b\n%r = IAdd %m, %c1", "a", "b", element="i32")[0] == ["spirv.IMul"]
    assert group("%m = IMul %x, %c4\n%r = IAdd %m, %y") is None
    assert group("%m = IMul %a, %c4\n%r = IAdd %m, %y\nload %r", "a", element="i32") is None


def test_zero_points_skip_an_op_only_as_a_multiplicand():
    assert group("%r = GL.Fma %a, %zp_b, %a : f32", "a", "zp_b") is None
    assert list(group("%r = GL.Fma %a, %a, %zp_b : f32", "a", "zp_b")[1]) == ["@a", "@zp_b"]


def test_data_is_followed_through_moves_but_not_arithmetic():
    body = """%v = CompositeConstruct %a, %a : (i32, i32) -> vector<2xi32>
        %w = VectorShuffle [1 : i32, 0 : i32] %v, %v : vector<2xi32>, vector<2xi32> -> vector<2xi32>
        %e = CompositeExtract %w[0 : i32] : vector<2xi32>
        %negated = SNegate %b
        %g = ConvertSToF %negated : i32 to f32\n"""
    inner = "%f = Bitcast %k : i32 to f32\n%r = GL.Fma %f, %g, %g : f32"
    assert list(group(body + loop("%k", "%e", "%c9", "%c1", inner), "a", "b", element="i32")[1]) == ["@a"]


@pytest.mark.parametrize(
    ("index", "value", "expected"),
    [("%c0", "%a", 16), ("%c1", "%a", 32), ("%c2", "%a", 64), ("%x", "%a", 16), ("%c2", "%zero", 0)],
)
def test_minimum_block_size_spans_each_store_of_loaded_data(index, value, expected):
    element = "vector<3xf32>"
    pointer = f"!spirv.ptr<!spirv.array<4 x {element}>, Function>"
    body = f"""%local = Variable : {pointer}
        %zero = Constant dense<0.0> : {element}
        %at = AccessChain %local[{index}] : {pointer}, i32 -> !spirv.ptr<{element}, Function>
        spirv.Store "Function" %at, {value} : {element}
        %back = Load "Function" %at : {element}
        %r = GL.Fma %back, %zero, %zero : {element}"""
    assert group(body, "a", element=element)[1] == {"%local": (48, expected)}
