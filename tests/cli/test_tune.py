"""`tune` as a user runs it, with IREE's compiler and the installed Vulkan driver."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from spirv_mlir.analysis.iree.candidates import writable_layouts
from spirv_mlir.analysis.iree.space import configured_kernels, with_candidates
from spirv_mlir.checks import analyse
from spirv_mlir.cli.main import main
from spirv_mlir.execute.tuning.measuring import Bench
from spirv_mlir.execute.tuning.model import ranked
from spirv_mlir.execute.tuning.spec import kernel_spec, model_spec
from tests.binary.vulkan import device
from tests.support import COMMAND, cli, codes, program, run, shared

SQUARE, IMAGE, FILTER, OUTPUT = (f"tensor<{s}xf32>" for s in ("32x32", "1x6x6x4", "3x3x4x8", "1x4x4x8"))
# The two products share one executable, so that their offsets come as push constants.
MODEL = f"""
func.func @main(%a: {SQUARE}, %b: {SQUARE}, %image: {IMAGE}, %filter: {FILTER}) -> ({SQUARE}, {OUTPUT}) {{
  %zeros = arith.constant dense<0.0> : {SQUARE}
  %first = linalg.matmul ins(%a, %b : {SQUARE}, {SQUARE}) outs(%zeros : {SQUARE}) -> {SQUARE}
  %second = linalg.matmul ins(%first, %b : {SQUARE}, {SQUARE}) outs(%zeros : {SQUARE}) -> {SQUARE}
  %blank = arith.constant dense<0.0> : {OUTPUT}
  %features = linalg.conv_2d_nhwc_hwcf ins(%image, %filter : {IMAGE}, {FILTER}) outs(%blank : {OUTPUT}) -> {OUTPUT}
  return %second, %features : {SQUARE}, {OUTPUT}
}}"""


def configured(*flags, source=MODEL, gpu="ampere"):
    target = ("--iree-hal-target-device=vulkan", f"--iree-vulkan-target={gpu}")
    result = run(
        program("iree-compile"), "-", *target, "--compile-to=executable-configurations", *flags, stdin=source
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("tune") / "model.mlir"
    path.write_text(configured())
    return path


def with_iree():
    return {**os.environ, "PATH": f"{Path(program('iree-compile')).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def prepared(model):
    folder = model.parent / "prepared"
    result = cli("tune", model, "--kernel", "matmul", "--budget", 2, "--prepare", folder, env=with_iree())
    assert "compiled 2 configurations" in result.stdout, result.stderr
    return folder


def tiles_in(text, index):
    return configured_kernels(analyse(text))[index].own.tile_sizes


def test_the_list_needs_neither_compiler_nor_device():
    path = shared("corpus/iree/2026-08/chosen-matmul-f16.mlir")
    rows = json.loads(cli("tune", path, "--list", "--format", "json", env={**os.environ, "PATH": ""}).stdout)
    own = {"workgroup_size": [64, 2, 1], "pipeline_depth": 1, "store_stage": 0}
    assert {"tile_sizes": [[64, 64], [32, 32], [0, 0, 32], [16, 16, 16]], **own} in rows


def test_a_convolution_is_tuned_on_the_driver(model, tmp_path):
    name, output = device().info.name, tmp_path / "best.mlir"
    result = cli(
        "tune", model, "--kernel", "conv", "--budget", 3, "-o", output, "--format=json", env=with_iree()
    )
    report = json.loads(result.stdout)
    assert (result.returncode, report["device"]) == (0, name)
    assert [trial["failure"] for trial in report["trials"]] == [None] * 4
    assert f"tile_sizes = {report['best']['tile_sizes']}" in output.read_text()
    assert tiles_in(output.read_text(), 0) == tiles_in(model.read_text(), 0)


def test_what_was_prepared_is_measured_without_the_compiler(prepared, tmp_path):
    device()
    output = tmp_path / "best.mlir"
    result = cli("tune", "--measure", prepared, "-o", output, env={**os.environ, "PATH": ""})
    assert "timed 2 of 2 configurations" in result.stdout, result.stdout + result.stderr
    assert codes(output.read_text()) == []


def test_ctrl_c_keeps_the_best_so_far(prepared, tmp_path, monkeypatch, capsys):
    device()
    add = Bench.add

    def interrupted(bench, batch):
        for trial in add(bench, batch):
            yield trial
            if len(bench.trials) == 2:
                raise KeyboardInterrupt

    monkeypatch.setattr(Bench, "add", interrupted)
    monkeypatch.setattr(
        Bench, "winner", property(lambda bench: max(bench.trials, key=lambda t: not t.is_original))
    )
    assert main(["tune", "--measure", str(prepared), "-j", "1", "-o", str(tmp_path / "best.mlir")]) == 130
    rows = [row for row in capsys.readouterr().out.splitlines() if re.search(r"\dx$", row)]
    assert [row.partition("  ")[0] for row in rows] == [
        str(tiles_in((tmp_path / "best.mlir").read_text(), 0))
    ]


@pytest.mark.parametrize("index", [0, 1])
def test_iree_applies_the_spec_to_that_kernel_only(model, index, tmp_path):
    text = model.read_text()
    kernel = configured_kernels(analyse(text))[index]
    best = next(each for _, each in ranked(kernel) if each.tile_sizes != tiles_in(text, index))
    (spec := tmp_path / "spec.mlir").write_text(kernel_spec(kernel, best))
    tuned = configured(f"--iree-codegen-transform-dialect-library={spec}")
    assert configured_kernels(analyse(tuned))[index].own == best._replace(has_writable_inputs=False)
    assert tiles_in(tuned, 1 - index) == tiles_in(text, 1 - index)
    assert bool(writable_layouts(configured_kernels(analyse(tuned))[index].config)) == (index == 0)


@pytest.mark.parametrize(
    ("name", "words"), [("*.spv", "has changed since it was prepared"), ("tuning.json", "it is damaged")]
)
def test_a_damaged_folder_is_refused(prepared, tmp_path, name, words, capsys):
    folder = shutil.copytree(prepared, tmp_path / "copy")
    victim = next(folder.glob(name))
    victim.write_bytes(victim.read_bytes()[:-8])
    assert main(["tune", "--measure", str(folder)]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["MODEL"], "there are 2 kernels; pick one with `--kernel`"),
        (["MODEL", "--kernel", "7"], "there is no kernel `7`"),
        (["MODEL", "--kernel", "0"], "`iree-compile` is not on PATH"),
        (["MODEL", "--budget", "0"], "give a number from 1"),
        (["MODEL", "--list", "-o", "out.mlir"], "`-o` needs times"),
        (["MODEL", "-o", "no/such/out.mlir"], "in a folder that exists"),
        (["MODEL", "--spec", "MODEL"], "this is the input file"),
        ([os.devnull], "no op is configured"),
        (["--measure", "."], "has no tuning.json"),
        ([], "name a FILE"),
        (["MODEL", "--all", "--list"], "`--list` takes one kernel"),
        (["MODEL", "--all", "--input", "4xf32"], "input 1 is missing: `@main` takes 4 inputs"),
        (["MODEL", "--all", "--input", "@a.npy"], "a.npy: cannot read it"),
        (
            ["MODEL", "--all", "--function", "mian"],
            "there is no public function `mian`; give `--function` `main`",
        ),
    ],
)
def test_a_wrong_call_is_refused_at_once(model, arguments, words, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["tune", *(str(model) if each == "MODEL" else each for each in arguments)]) == 2
    assert words in capsys.readouterr().err


def test_a_file_that_does_not_compile_has_nothing_to_be_checked_against(model, tmp_path):
    (path := tmp_path / "bad.mlir").write_text(model.read_text().replace("arith.mulf", "arith.muli"))
    result = cli("tune", path, "--kernel", "0", "--budget", 1, "--prepare", tmp_path, env=with_iree())
    assert result.returncode == 1
    assert "iree-compile failed: " in result.stderr


ROWS, WEIGHTS, SQUARES = (f"tensor<{shape}xf32>" for shape in ("?x32", "32x32", "16x24"))
# For Mesa's subgroups of 8, IREE gives each of these ops another pipeline or kind of tiling.
EVERY_PIPELINE = f"""
func.func @main(%x: {ROWS}, %w: {WEIGHTS}, %s: {SQUARES}, %image: {IMAGE}, %filter: {FILTER}, %v: tensor<5xf32>)
    -> ({ROWS}, {WEIGHTS}, tensor<24x16xf32>, {OUTPUT}, tensor<f32>) {{
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : {ROWS}
  %empty = tensor.empty(%n) : {ROWS}
  %rows = linalg.fill ins(%zero : f32) outs(%empty : {ROWS}) -> {ROWS}
  %dynamic = linalg.matmul ins(%x, %w : {ROWS}, {WEIGHTS}) outs(%rows : {ROWS}) -> {ROWS}
  %softmax = linalg.softmax dimension(1) ins(%dynamic : {ROWS}) outs(%empty : {ROWS}) -> {ROWS}
  %zeros = arith.constant dense<0.0> : {WEIGHTS}
  %static = linalg.matmul ins(%w, %w : {WEIGHTS}, {WEIGHTS}) outs(%zeros : {WEIGHTS}) -> {WEIGHTS}
  %turned = tensor.empty() : tensor<24x16xf32>
  %transposed = linalg.transpose ins(%s : {SQUARES}) outs(%turned : tensor<24x16xf32>) permutation = [1, 0]
  %blank = arith.constant dense<0.0> : {OUTPUT}
  %features = linalg.conv_2d_nhwc_hwcf ins(%image, %filter : {IMAGE}, {FILTER}) outs(%blank : {OUTPUT}) -> {OUTPUT}
  %none = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce {{ arith.addf }} ins(%v : tensor<5xf32>) outs(%none : tensor<f32>) dimensions = [0]
  return %softmax, %static, %transposed, %features, %sum : {ROWS}, {WEIGHTS}, tensor<24x16xf32>, {OUTPUT}, tensor<f32>
}}"""
SIZES = [f"--input={shape}xf32" for shape in ("13x32", "32x32", "16x24", "1x6x6x4", "3x3x4x8", "5")]


@pytest.fixture(scope="module")
def every_pipeline(tmp_path_factory):
    path = tmp_path_factory.mktemp("tune") / "model.mlir"
    path.write_text(configured(source=EVERY_PIPELINE, gpu="llvmpipe"))
    return path


def test_a_whole_model_is_tuned_under_every_pipeline(every_pipeline, tmp_path):
    device()
    folder, output = tmp_path / "prepared", tmp_path / "best.mlir"
    kernels = configured_kernels(analyse(every_pipeline.read_text()))
    assert {each.own.pipeline for each in kernels} == {"SubgroupReduce", "BaseVectorize", "BaseDistribute"}
    cli("tune", every_pipeline, "--all", *SIZES, "--budget", 8, "--prepare", folder, env=with_iree())
    result = cli("tune", "--measure", folder, "-o", output, "--format=json")
    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads(result.stdout)
    trials = [trial for kernel in report["kernels"] for trial in kernel["trials"]]
    assert [trial["failure"] for trial in trials] == [None] * (8 + len(kernels))
    assert report["seconds"] == pytest.approx(sum(each["best"]["seconds"] for each in report["kernels"]))
    assert "no parallel loop" in report["kernels"][-1]["note"]
    tuned = [each.own.tile_sizes for each in configured_kernels(analyse(output.read_text()))]
    assert tuned == [each["best"]["tile_sizes"] for each in report["kernels"]]


@pytest.mark.parametrize("name", ["Dx32x32", "softmax", "_32x32x32", "transpose"])
def test_each_kind_of_kernel_has_candidates_that_give_its_numbers(every_pipeline, name):
    device()
    result = cli("tune", every_pipeline, "--kernel", name, *SIZES, "--budget", 2, env=with_iree())
    assert "timed 2 of 2 configurations" in result.stdout, result.stdout + result.stderr


def test_the_spec_of_a_model_gives_what_its_file_has(every_pipeline, tmp_path):
    text = every_pipeline.read_text()
    kernels = [each for each in configured_kernels(analyse(text)) if not each.why_fixed]
    winners = [(kernel, next(each for _, each in ranked(kernel) if each != kernel.own)) for kernel in kernels]
    (spec := tmp_path / "spec.mlir").write_text(model_spec(winners))
    flag = f"--iree-codegen-transform-dialect-library={spec}"
    for tuned in (configured(flag, source=EVERY_PIPELINE, gpu="llvmpipe"), with_candidates(text, winners)):
        assert [each.own for each in configured_kernels(analyse(tuned))][:-1] == [best for _, best in winners]
        assert codes(tuned) == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--kernel", "softmax"], "has a dynamic shape; give each of the model's arguments with `--input`"),
        (["--kernel", "reduction"], "it has no parallel loop"),
        (
            ["--all", "--input=13x31xf32", *SIZES[1:]],
            "`input0` must be `13x32xf32`, and `13x31xf32` is given",
        ),
        (["--kernel", "softmax", "--input=0x32xf32", *SIZES[1:]], "is empty"),
    ],
)
def test_a_kernel_is_refused_with_its_own_reason(every_pipeline, arguments, words, capsys):
    assert main(["tune", str(every_pipeline), *arguments]) == 2
    assert words in capsys.readouterr().err


def test_a_dump_that_is_past_its_configurations_is_called_so(capsys):
    assert main(["tune", str(shared("corpus/kernels/softmax-ampere.mlir"))]) == 2
    assert "its kernels are SPIR-V already" in capsys.readouterr().err


def test_a_folder_of_format_1_is_measured(tmp_path):
    """It counts only matmuls and convolutions, and here a softmax stands before the convolution."""
    device()
    output = tmp_path / "best.mlir"
    result = cli("tune", "--measure", Path(__file__).parent / "prepared-format-1", "-o", output)
    assert "timed 1 of 1 configurations" in result.stdout, result.stdout + result.stderr
    assert "BaseVectorize  [[1, 4, 8], [1, 1, 1], [0, 0, 0, 1, 1, 4], [1, 0, 0]]  [8, 4, 1]" in result.stdout
    assert codes(output.read_text()) == []


@pytest.mark.linux
def test_sigterm_leaves_no_folder_and_no_compiler_behind(model, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (compiler := tmp_path / "iree-compile").write_text(
        f"#!/bin/sh\necho $$ > {tmp_path}/pid\nexec sleep 600\n"
    )
    compiler.chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(scratch)}
    arguments = ["tune", model, "--kernel", "conv", "-j", "1", "--prepare", tmp_path / "prepared"]
    process = subprocess.Popen([*COMMAND, *arguments], env=environment)
    while process.poll() is None and not any(each.read_text() for each in tmp_path.glob("pid")):
        time.sleep(0.05)
    process.terminate()
    assert process.wait(60) == 143
    assert not any(scratch.iterdir()) and not (tmp_path / "prepared").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_a_softmax_that_iree_gave_one_invocation_is_shared_out(tmp_path):
    device()
    row = "tensor<1x100xf32>"
    source = f"""func.func @main(%x: {row}) -> {row} {{
      %empty = tensor.empty() : {row}
      %y = linalg.softmax dimension(1) ins(%x : {row}) outs(%empty : {row}) -> {row}
      return %y : {row}
    }}"""
    (path := tmp_path / "model.mlir").write_text(text := configured(source=source, gpu="llvmpipe"))
    result = cli("tune", path, "--budget", 2, env=with_iree())
    assert "timed 2 of 2" in result.stdout and "SubgroupReduce" in result.stdout, (
        result.stdout + result.stderr
    )
    (kernel,) = configured_kernels(analyse(text))
    best = ranked(kernel)[0][1]
    (spec := tmp_path / "spec.mlir").write_text(kernel_spec(kernel, best))
    flag = f"--iree-codegen-transform-dialect-library={spec}"
    for tuned in (configured(flag, source=source, gpu="llvmpipe"), with_candidates(text, [(kernel, best)])):
        assert (configured_kernels(analyse(tuned))[0].own, tuned.count("lowering_config =")) == (best, 3)


def test_a_copy_between_buffers_is_tuned(tmp_path):
    device()
    source = """func.func @main(%x: tensor<12x20xf32>) -> tensor<12x5xf32> {
      %y = tensor.extract_slice %x[0, 3] [12, 5] [1, 1] : tensor<12x20xf32> to tensor<12x5xf32>
      return %y : tensor<12x5xf32>
    }"""
    (path := tmp_path / "model.mlir").write_text(configured(source=source, gpu="llvmpipe"))
    result = cli("tune", path, "--kernel", "slow_memcpy", "--budget", 1, env=with_iree())
    assert "timed 1 of 1" in result.stdout, result.stdout + result.stderr


def test_the_only_matmul_needs_no_flag(tmp_path):
    source = f"""func.func @main(%a: {SQUARE}, %x: {IMAGE}) -> ({SQUARE}, {IMAGE}) {{
      %sum = arith.addf %x, %x : {IMAGE}
      %zeros = arith.constant dense<0.0> : {SQUARE}
      %product = linalg.matmul ins(%a, %a : {SQUARE}, {SQUARE}) outs(%zeros : {SQUARE}) -> {SQUARE}
      return %product, %sum : {SQUARE}, {IMAGE}
    }}"""
    (path := tmp_path / "model.mlir").write_text(configured(source=source))
    assert len(configured_kernels(analyse(path.read_text()))) == 2
    listed = cli("tune", path, "--list")
    assert listed.returncode == 0 and listed.stdout == cli("tune", path, "--list", "--kernel=matmul").stdout
