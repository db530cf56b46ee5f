"""No input is dropped or misread in silence, and no expectation passes unchecked."""

import numpy as np
import pytest

import spirv_mlir
from spirv_mlir.cli.main import main
from tests.support import EXAMPLES, program, run, shared

SAXPY = (EXAMPLES / "saxpy.mlir").read_text()
ONES = np.ones(64, np.float32)


def outcome(capsys, *words):
    status = main(["run", *map(str, words)])
    captured = capsys.readouterr()
    return status, captured.out + captured.err


def shader(tmp_path, name):
    binary = tmp_path / "k.spv"
    assert (
        run(
            program("glslc"), "--target-env=vulkan1.2", "-g", shared(f"faults/{name}"), "-o", binary
        ).returncode
        == 0
    )
    return binary


@pytest.mark.parametrize(
    ("name", "flags", "status", "words"),
    [
        ("comment-in-body.mlir", "", 1, "not 99.0"),
        ("comment-wrapped.mlir", "", 1, "not 99.0"),
        ("saxpy16.mlir", "--buffer 0=64xf16=0 --buffer 1=64xf16=0 --expect 1=64xf16=0.0009", 1, "not 0.0009"),
        (
            "ignored-endless.mlir",
            "--push i32=200000 --max-steps 999 --expect 0=64xi32=12345",
            1,
            "not held to",
        ),
        ("binding-int-min.mlir", "", 2, "binding -2147483648, which must not be negative"),
        ("negative-offset.mlir", "", 2, "offset -1, which must not be negative"),
    ],
)
def test_what_once_passed_in_silence(capsys, name, flags, status, words):
    got, output = outcome(capsys, shared(f"faults/silent/{name}"), *flags.split())
    assert got == status and words in output, output


def test_a_trace_shows_the_run_that_had_the_finding(capsys):
    path = shared("faults/silent/trace-differs-from-run.mlir")
    _, output = outcome(capsys, path, "--groups", 3, "--buffer", "0=64xi32=0", "--trace")
    assert "invocation 0 of workgroup 1:" in output and "%seen = 102" in output


def test_a_workgroup_size_may_be_computed(capsys, tmp_path):
    source = shared("faults/silent/size-from-spec-product.spvasm")
    assert run(program("spirv-as"), source, "-o", tmp_path / "k.spv").returncode == 0
    assert "of 8," in outcome(capsys, tmp_path / "k.spv", "--groups", 1)[1]
    assert "of 10," in outcome(capsys, tmp_path / "k.spv", "--groups", 1, "--spec", "0=5")[1]


def test_the_lanes_setting_reaches_a_run(capsys, tmp_path):
    (tmp_path / "spirv-mlir.toml").write_text("lanes = 16\n")
    (tmp_path / "k.mlir").write_text(SAXPY)
    assert "subgroups of 16" in outcome(capsys, tmp_path / "k.mlir", "--expect", "1=64xf32=0")[1]


def test_a_short_push_names_what_it_leaves_out(capsys, tmp_path):
    status, output = outcome(capsys, shader(tmp_path, "glsl/short-push-silent.comp"), "--push", "i32=4")
    assert status == 2 and "`p.scale` would be left out" in output


def test_a_result_needs_every_push_constant(capsys, tmp_path):
    binary = shader(tmp_path, "glsl/short-push-silent.comp")
    status, output = outcome(capsys, binary, "--push", "n=4", "--expect", "values=4xf32=0")
    assert status == 2 and "`scale`, which nothing gives" in output


def test_a_constant_goes_by_any_name_and_a_missing_id_is_a_note(capsys, tmp_path):
    binary = shader(tmp_path, "glsl/spec-name-refused.comp")
    status, output = outcome(capsys, binary, "--spec", "N=64", "--spec", "9=1", "--expect", "result=2xi32=64")
    assert status == 0 and "no specialization constant 9" in output
    assert outcome(capsys, binary, "--expect", "result=2xi32=32")[0] == 0


def test_an_integer_does_not_pass_for_a_float_near_zero(capsys):
    flags = ["--buffer", "0=64xi32=111", "--expect", "0=64xf32=0"]
    status, output = outcome(capsys, EXAMPLES / "race.mlir", *flags)
    assert status == 1 and "the kernel has `i32` there" in output


def test_one_large_number_does_not_hide_small_wrong_ones():
    given, wanted = np.zeros(64, np.float32), np.full(64, 0.001, np.float32)
    given[0] = wanted[0] = 1e9
    (found,) = spirv_mlir.run(SAXPY, {0: 0 * ONES, 1: given}, expect={1: wanted}).diagnostics
    assert found.message.startswith("63 of the 64")


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_numpys_default_types_are_refused_with_the_cast(dtype):
    with pytest.raises(spirv_mlir.Error, match=r"astype\(np.float32\)"):
        spirv_mlir.run(SAXPY, {0: np.ones(64, dtype), 1: ONES})


def test_a_failing_run_leaves_the_file_that_it_is_held_to(capsys, tmp_path):
    np.save(golden := tmp_path / "golden.npy", 99 * ONES)
    status, _ = outcome(capsys, EXAMPLES / "saxpy.mlir", "--expect", f"1=@{golden}", "--save", f"1={golden}")
    assert status == 1 and (np.load(golden) == 99).all()


def test_an_alias_is_one_buffer_at_two_bindings():
    result = spirv_mlir.run(SAXPY, {"x": ONES}, alias={"y": "x"})
    assert (
        result.diagnostics == []
        and result.buffers["x"].tolist() == result.buffers["y"].tolist() == [3.5] * 64
    )


def test_a_comment_after_the_module_counts_and_a_mistyped_flag_gets_a_suggestion():
    (found,) = spirv_mlir.run(SAXPY + "// spirv-mlir: run --expect 1=64xf32=99\n").diagnostics
    assert found.code == "unmet-expectation"
    with pytest.raises(spirv_mlir.Error, match="did you mean `--groups`"):
        spirv_mlir.run("// spirv-mlir: run --grops 2\n" + SAXPY)


def test_a_comment_near_none_of_several_kernels_is_refused():
    text = """spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {
      spirv.func @a() "None" { spirv.Return }
      spirv.func @b() "None" { spirv.Return }
      spirv.EntryPoint "GLCompute" @a
      spirv.EntryPoint "GLCompute" @b
      // spirv-mlir: run --groups 2
      spirv.ExecutionMode @a "LocalSize", 1, 1, 1
    }"""
    with pytest.raises(spirv_mlir.Error, match="line 6: it belongs to no kernel"):
        spirv_mlir.run(text, entry="a")


def test_a_hazard_in_the_first_kernel_of_a_log_is_only_first_seen_there(capsys, tmp_path):
    passes = "--pass-pipeline=builtin.module(canonicalize,cse,convert-gpu-to-spirv)"
    log = run(
        program("mlir-opt"),
        shared("faults/silent/blames-conversion.mlir"),
        passes,
        "--mlir-print-ir-after-all",
    )
    (tmp_path / "log.mlir").write_text(log.stderr)
    main(["lint", str(tmp_path / "log.mlir")])
    (race,) = [line for line in capsys.readouterr().out.split("\n") if "[data-race]" in line]
    assert "first seen after `ConvertGPUToSPIRV`" in race
