"""Kernels that no GLSL gives: OpenCL's, unstructured ones, and IREE's."""

import tracemalloc

import numpy as np
import pytest

import spirv_mlir
from tests.binary import programs, structured
from tests.binary.helpers import compiled, optimised
from tests.binary.interpreter import Program
from tests.support import cli, program, shared, shared_tool

GLOBAL, ID = "!spirv.ptr<i32, CrossWorkgroup>", "!spirv.ptr<vector<3xi64>, Input>"


def kernel(body, arguments="", before=""):
    return f"""
    spirv.module Physical64 OpenCL requires #spirv.vce<v1.0, [Kernel, Addresses, Int64, Int8, GenericPointer], []> {{
      spirv.GlobalVariable @ids built_in("GlobalInvocationId") : {ID}
      {before}
      spirv.func @k(%out: {GLOBAL}{arguments}) "None" {{
        %ids = spirv.mlir.addressof @ids : {ID}
        %all = spirv.Load "Input" %ids : vector<3xi64>
        %wide = spirv.CompositeExtract %all[0 : i32] : vector<3xi64>
        %id = spirv.UConvert %wide : i64 to i32
        %c0 = spirv.Constant 0 : i32
        %c1 = spirv.Constant 1 : i32
        %c3 = spirv.Constant 3 : i32
        %mine = spirv.InBoundsPtrAccessChain %out[%wide] : {GLOBAL}, i64 -> {GLOBAL}
        {body}
        spirv.Return
      }}
      spirv.EntryPoint "Kernel" @k, @ids
    }}"""


def outcome(text, buffers=(), **options):
    result = spirv_mlir.run(text, {0: np.zeros(4, np.int32), **dict(buffers)}, workgroup_size=4, **options)
    return [found.code for found in result.diagnostics], result.buffers[0].tolist()


def test_arguments_count_as_bindings():
    text = kernel('%x = spirv.IMul %id, %n : i32\n spirv.Store "CrossWorkgroup" %mine, %x : i32', ", %n: i32")
    assert outcome(text, {1: np.int32(5)}) == ([], [0, 5, 10, 15])
    assert outcome(text, {1: np.int32(5)}, groups=2)[0] == ["out-of-bounds"]


def test_invocations_meet_again_after_an_unstructured_loop_with_two_ways_back():
    body = """
        spirv.Branch ^head(%c0, %c0 : i32, i32)
      ^head(%i: i32, %sum: i32):
        %next = spirv.IAdd %i, %c1 : i32
        %done = spirv.UGreaterThan %i, %id : i32
        spirv.BranchConditional %done, ^after, ^body
      ^after:
        spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>
        spirv.Store "CrossWorkgroup" %mine, %sum : i32
        spirv.Branch ^end
      ^body:
        %same = spirv.IEqual %i, %id : i32
        spirv.BranchConditional %same, ^head(%next, %sum : i32, i32), ^add
      ^add:
        %more = spirv.IAdd %sum, %next : i32
        spirv.Branch ^head(%next, %more : i32, i32)
      ^end:"""
    assert outcome(kernel(body)) == ([], [0, 1, 3, 6])


def test_a_loop_with_two_ways_in():
    body = """
        %odd = spirv.BitwiseAnd %id, %c1 : i32
        %is_odd = spirv.IEqual %odd, %c1 : i32
        spirv.BranchConditional %is_odd, ^a(%id : i32), ^b(%id : i32)
      ^a(%x: i32):
        %tripled = spirv.IMul %x, %c3 : i32
        spirv.Branch ^b(%tripled : i32)
      ^b(%y: i32):
        %z = spirv.IAdd %y, %c1 : i32
        %small = spirv.ULessThanEqual %z, %c3 : i32
        spirv.BranchConditional %small, ^a(%z : i32), ^end
      ^end:
        spirv.Store "CrossWorkgroup" %mine, %z : i32"""
    assert outcome(kernel(body)) == ([], [4, 4, 10, 10])


@pytest.mark.parametrize(("index", "codes"), [("%c0", []), ("%c1", []), ("%four", ["data-race"])])
def test_memory_is_bytes(index, codes):
    byte = "!spirv.ptr<i8, CrossWorkgroup>"
    body = f"""
        %four = spirv.Constant -1 : i32
        spirv.Store "CrossWorkgroup" %mine, %id : i32
        %bytes = spirv.Bitcast %mine : {GLOBAL} to {byte}
        %at = spirv.PtrAccessChain %bytes[{index}] : {byte}, i32 -> {byte}
        %nine = spirv.Constant 9 : i8
        %later = spirv.INotEqual %id, %c0 : i32
        spirv.BranchConditional %later, ^store, ^end
      ^store:
        spirv.Store "CrossWorkgroup" %at, %nine : i8
        spirv.Branch ^end
      ^end:"""
    found, numbers = outcome(kernel(body))
    assert (found, numbers[3]) == (codes, {"%c0": 9, "%c1": 9 * 256 + 3, "%four": 3}[index])


def test_a_pointer_may_lead_into_either_of_two_buffers():
    body = f"""
        %theirs = spirv.InBoundsPtrAccessChain %other[%wide] : {GLOBAL}, i64 -> {GLOBAL}
        %low = spirv.ULessThan %id, %c3 : i32
        %either = spirv.Select %low, %theirs, %mine : i1, {GLOBAL}
        %address = spirv.ConvertPtrToU %either : {GLOBAL} to i64
        %again = spirv.ConvertUToPtr %address : i64 to {GLOBAL}
        %x = spirv.Load "CrossWorkgroup" %again : i32
        spirv.Store "CrossWorkgroup" %mine, %x : i32"""
    assert outcome(kernel(body, f", %other: {GLOBAL}"), {1: np.int32([7, 8, 9])}) == ([], [7, 8, 9, 0])


def test_a_checked_cast_gives_null_for_another_storage_class():
    generic, local = "!spirv.ptr<i32, Generic>", "!spirv.ptr<i32, Workgroup>"
    body = f"""
        %any = spirv.PtrCastToGeneric %mine : {GLOBAL} to {generic}
        %wrong = spirv.GenericCastToPtrExplicit %any : {generic} to {local}
        %right = spirv.GenericCastToPtrExplicit %any : {generic} to {GLOBAL}
        %null = spirv.ConvertPtrToU %wrong : {local} to i32
        %x = spirv.IAdd %null, %c3 : i32
        spirv.Store "CrossWorkgroup" %right, %x : i32"""
    assert outcome(kernel(body)) == ([], [3, 3, 3, 3])


def test_vector_loads_count_whole_vectors():
    body = f"""
        %v = "spirv.OpenCL.vloadn"(%wide, %other) <{{n = 3 : i32}}> : (i64, {GLOBAL}) -> vector<3xi32>
        %x = spirv.CompositeExtract %v[1 : i32] : vector<3xi32>
        spirv.Store "CrossWorkgroup" %mine, %x : i32"""
    assert outcome(kernel(body, f", %other: {GLOBAL}"), {1: np.arange(12, dtype=np.int32)}) == (
        [],
        [1, 4, 7, 10],
    )


def test_what_cannot_be_simulated_is_named_before_anything_runs():
    with pytest.raises(
        spirv_mlir.Error, match=r"line 14: the simulator cannot run `spirv\.INTEL\.SubgroupBlockWrite`"
    ):
        outcome(kernel('spirv.INTEL.SubgroupBlockWrite "CrossWorkgroup" %mine, %id : i32'))


def test_an_op_on_types_that_it_has_no_meaning_for_is_refused_on_its_line():
    with pytest.raises(spirv_mlir.Error, match=r"line 15: .*`spirv\.GL\.Cross`"):
        outcome(kernel("%x = spirv.Constant 1.0 : f32\n %r = spirv.GL.Cross %x, %x : f32"))


def test_a_struct_is_broadcast_whole():
    body = """
        %pair = spirv.CompositeConstruct %c1, %id : (i32, i32) -> !spirv.struct<(i32, i32)>
        %got = spirv.GroupBroadcast <Workgroup> %pair, %c3 : !spirv.struct<(i32, i32)>, i32
        %x = spirv.CompositeExtract %got[1 : i32] : !spirv.struct<(i32, i32)>
        spirv.Store "CrossWorkgroup" %mine, %x : i32"""
    assert outcome(kernel(body)) == ([], [3, 3, 3, 3])


def test_a_cooperative_matrix_needs_its_whole_subgroup():
    body = f"""
        %low = spirv.ULessThan %id, %c3 : i32
        spirv.BranchConditional %low, ^load, ^end
      ^load:
        %m = spirv.KHR.CooperativeMatrixLoad %out, %c1, <RowMajor> : {GLOBAL}, i32 -> !spirv.coopmatrix<2x2xi32, Subgroup, MatrixA>
        spirv.Branch ^end
      ^end:"""
    assert outcome(kernel(body))[0] == ["divergent-barrier"]


def test_printf_prints_a_line_for_each_invocation(tmp_path):
    letters = list(b"n=%02d\n\0")
    text = "!spirv.array<8 x i8>"
    body = f"""
        %letters = spirv.Constant dense<{letters}> : tensor<8xi8> : {text}
        %format = spirv.Variable init(%letters) : !spirv.ptr<{text}, Function>
        %first = spirv.Bitcast %format : !spirv.ptr<{text}, Function> to !spirv.ptr<i8, Function>
        %r = spirv.CL.printf %first %id : !spirv.ptr<i8, Function>, i32 -> i32"""
    (path := tmp_path / "k.mlir").write_text(kernel(body))
    assert cli("run", path, "--workgroup-size", "3").stdout.startswith("n=00\nn=01\nn=02\n")


def test_more_workgroups_take_no_more_memory():
    peaks, text = [], kernel("%x = spirv.IMul %id, %id : i32")
    for groups in (1, 1_000, 20_000):
        tracemalloc.start()
        spirv_mlir.run(text, groups=groups, workgroup_size=64, buffers={0: np.zeros(1, np.int32)})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_recursion_is_refused():
    before = 'spirv.func @f() "None" {\n spirv.FunctionCall @f() : () -> ()\n spirv.Return\n }'
    with pytest.raises(spirv_mlir.Error, match="`@f` calls itself"):
        outcome(kernel("spirv.FunctionCall @f() : () -> ()", before=before))


@pytest.mark.parametrize("seed", range(25))
def test_random_regions_give_numpys_numbers(seed):
    text, expected = structured.kernel(seed)
    values = np.random.default_rng(seed).integers(2**32, size=64, dtype=np.uint32)
    result = spirv_mlir.run(text, {0: values})
    assert (result.diagnostics, result.buffers[0].tolist()) == ([], list(expected(values)))


@pytest.mark.parametrize("passes", ["--strip-debug", "-O"])
@pytest.mark.parametrize("seed", range(4))
def test_random_glsl_agrees_with_one_invocation_at_a_time(seed, passes, tmp_path):
    data = optimised(compiled(programs.kernel(seed), tmp_path), passes)
    result, alone = spirv_mlir.run(data, {0: np.zeros(64, np.uint32)}), Program(data)
    assert (result.diagnostics, result.buffers[0][:16].tolist()) == ([], [alone.run(n, 0) for n in range(16)])


def test_the_reported_hazards():
    result = shared_tool("cases", shared("faults/hazards"), "--run")
    assert result.returncode == 0, result.stdout + result.stderr


def test_fresh_kernels_from_iree():
    program("iree-compile")
    result = shared_tool("try_runs", "run", "--seed", 0)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_specialization_constant_is_replicated():
    before = """spirv.SpecConstant @n spec_id(0) = 2 : i32
    "spirv.OpSpecConstantCompositeReplicateEXT"() <{value = @n, sym_name = "all", type = vector<4xi32>}> : () -> ()"""
    body = """%v = spirv.mlir.referenceof @all : vector<4xi32>
    %x = spirv.VectorExtractDynamic %v[%id] : vector<4xi32>, i32
    spirv.Store "CrossWorkgroup" %mine, %x : i32"""
    assert outcome(kernel(body, before=before), spec={0: 9}) == ([], [9] * 4)
