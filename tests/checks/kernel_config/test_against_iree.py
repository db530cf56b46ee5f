"""Holds the checks against IREE itself. `KERNEL_MUTATIONS` lengthens the differential test."""

import os
import random
import re
from bisect import bisect_right
from collections import Counter
from itertools import accumulate

import pytest

from spirv_mlir.analysis.iree.space import configured_kernels, with_candidates
from spirv_mlir.analysis.target import matrix_of
from spirv_mlir.binary.output import serialize
from spirv_mlir.checks import analyse
from spirv_mlir.ide.analyses.kernel_config import completions, hover
from spirv_mlir.ir.layout import size_of
from spirv_mlir.spec.gpus import GPUS
from spirv_mlir.spec.tables import table
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.lines import apply_edits
from tests.checks.kernel_config import models
from tests.checks.kernel_config.kernels import COOPERATIVE, LEGAL, PROMOTE
from tests.support import EXAMPLES, at_cursor, codes, program, reports, run, shared_tool

VERIFY = "--pass-pipeline=builtin.module(iree-codegen-materialize-user-configs, iree-spirv-select-lowering-strategy-pass)"
# A few words of each of IREE's messages, with our code and a pattern for our message.
RULES = {
    "three dimensions": ("kernel-workgroup-rank", ""),
    "power of two": ("kernel-workgroup-power-of-two", ""),
    "not exceeding": ("kernel-workgroup-limit", ""),
    "total invocation count": ("kernel-invocation-limit", ""),
    "total workgroup size to be multiple": ("kernel-partial-subgroup", ""),
    "levels of tiling": ("kernel-tile-levels", ""),
    "LHS shape": ("kernel-indivisible", "divide [MK] "),
    "RHS shape": ("kernel-indivisible", "divide [KN] "),
    "divides the output": ("kernel-indivisible", "divide O"),
    "match cooperative matrix": ("kernel-native-size", ""),
    "subgroup tile sizes to be multiple": ("kernel-native-multiple", ""),
    "workgroup x component": ("kernel-subgroup-layout", "size x"),
    "workgroup y component": ("kernel-subgroup-layout", "size y"),
    "product of thread tile": ("kernel-thread-layout", ""),
    "KH and KW": ("kernel-filter-tile", ""),
    "fourth level of tile size": ("kernel-window-tile", ""),
    "without pipelining": ("kernel-pipelining", ""),
}
SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512)


def iree_verdicts(texts):
    """For each text, the line (from 0) and message of IREE's error, or None."""
    starts = [1, *accumulate(text.count("\n") + 1 for text in texts)]
    result = run(
        program("iree-opt"),
        "--split-input-file",
        "--mlir-disable-threading",
        VERIFY,
        stdin="// -----\n".join(texts),
    )
    assert result.returncode in (0, 1), result.stderr[-2000:]
    verdicts = [None] * len(texts)
    for split, line, message in re.findall(
        r"^(?:within split at )?<stdin>:(?:(\d+) offset :)?(\d+):\d+: error: (.*)", result.stderr, re.M
    ):
        line = int(line) + int(split or 1) - 1
        index = bisect_right(starts, line) - 1
        verdicts[index] = verdicts[index] or (line - starts[index] - bool(index), message)
    assert result.stdout.count("func.func") == verdicts.count(None)
    return verdicts


def mutated(generator, kernel):
    """One change, which leaves no size zero, dynamic or missing where IREE would read it unguarded."""

    def other(size):
        return generator.choice([size * 2 or 1, max(size // 2, 1), generator.choice(SIZES)])

    def with_other(sizes):
        index = generator.randrange(len(sizes))
        return [other(size) if place == index else size for place, size in enumerate(sizes)]

    kind = generator.choices(
        ["tile", "workgroup", "shape", "levels", "subgroup", "limits", "elements", "pipelining", "rank"],
        [12, 8, 3, 1, 2, 3, 1, 1, 1],
    )[0]
    if kind == "tile":
        level = generator.randrange(len(kernel.tiles))
        return kernel.but(
            tiles=[with_other(row) if index == level else row for index, row in enumerate(kernel.tiles)]
        )
    if kind == "workgroup":
        return kernel.but(workgroup=with_other(kernel.workgroup))
    if kind == "shape":
        return kernel.but(shape=with_other(kernel.shape))
    if kind == "levels":
        return kernel.but(
            tiles=generator.choice([kernel.tiles[:-1] or kernel.tiles, [*kernel.tiles, kernel.tiles[0]]])
        )
    if kind == "subgroup":
        return kernel.but(
            subgroup=generator.choice([None, 16, 32, 64]), choices=generator.choice([(16,), (64,), (64, 32)])
        )
    if kind == "limits":
        return kernel.but(
            max_size=generator.choice([(8, 128, 4), (32, 4, 1), (64, 1, 1)]),
            max_invocations=generator.choice([64, 128, 1024]),
        )
    if kind == "elements":
        return kernel.but(
            elements=generator.choice([("f16", "f16", "f32"), ("f32", "f32", "f32"), ("i8", "i8", "i32")])
        )
    if kind == "pipelining":
        return kernel.but(
            pipelining=generator.choice([None, "pipeline_depth = 2", "pipeline_depth = 3, store_stage = 0"])
        )
    return kernel.but(workgroup=kernel.workgroup[:2]) if kernel.pipeline == PROMOTE.pipeline else kernel


def test_mutations_get_iree_s_verdict_and_fixes_that_it_accepts():
    generator = random.Random(2026)
    narrow = COOPERATIVE.but(
        tiles=[[64, 16], [32, 8], [0, 0, 32], [16, 8, 16]], elements=("f16", "f16", "f32")
    )
    texts = {}
    while len(texts) < int(os.environ.get("KERNEL_MUTATIONS", 600)):
        kernel = generator.choice([*LEGAL, narrow])
        for _ in range(generator.choice([1, 1, 2, 4])):
            kernel = mutated(generator, kernel)
        texts[kernel.text(generator.choice(["today", "today-function"]))] = None

    named, fixed = Counter(), []
    for text, theirs in zip(texts, iree_verdicts(list(texts))):
        # With this RUN line, an error is what the verifier refuses.
        text += f"// RUN: iree-opt {VERIFY}\n"
        errors = [report for report in analyse(text).reports() if report.severity == Severity.ERROR]
        assert bool(errors) == bool(theirs), (theirs, text)
        if theirs:
            line, message = theirs
            [words] = [words for words in RULES if words in message]
            code, pattern = RULES[words]
            matching = [e for e in reports(text, select=(code,)) if re.search(pattern, str(e[:5]))]
            assert line in [error.range.start.line for error in matching], (theirs, text)
            named[words] += 1
            remedies = errors[0].remedies()
            assert remedies, text
            fixed += [apply_edits(text, remedy.edits) for remedy in remedies]
    assert named.keys() == RULES.keys()
    assert [(text, verdict) for text, verdict in zip(fixed, iree_verdicts(fixed)) if verdict] == []
    assert [text for text in fixed if codes(text)] == []
    print(f"{len(texts)} mutations, {named.total()} refused, {len(fixed)} fixes accepted")


def test_iree_accepts_the_example_and_a_fix_that_copies_aliases():
    second = PROMOTE.function(["hal.executable.target = #target"], "compilation_info = #both")
    text = PROMOTE.but(shape=(48, 384, 96)).text() + second.replace("@main", "@second")
    [report] = analyse(text).reports()
    for legal in (
        apply_edits(text, report.remedies()[0].edits),
        (EXAMPLES / "matmul-config.mlir").read_text(),
    ):
        result = run(program("iree-opt"), VERIFY, stdin=legal)
        assert result.returncode == 0, result.stderr


def iree_compile(source, gpu, *flags, succeeds=True):
    target = ["--iree-hal-target-device=vulkan", f"--iree-vulkan-target={gpu}", "--mlir-disable-threading"]
    result = run(program("iree-compile"), "-", *target, *flags, stdin=source)
    assert (result.returncode == 0) == succeeds, result.stderr[:2000]
    return result


def assert_no_false_finding(text, tmp_path):
    """There is no error, and a warning only inside a module whose binary spirv-val rejects."""
    document = analyse(text)
    findings = [report for report in document.reports() if report.severity <= Severity.WARNING]
    assert [r[:4] for r in findings if r.severity == Severity.ERROR or r.code.startswith("kernel-")] == []
    for module in document.modules:
        if any(module.extent.touches(report.range.start) for report in findings):
            (tmp_path / "module.spv").write_bytes(serialize(document, module).data)
            if run(program("spirv-val"), tmp_path / "module.spv").returncode:
                findings = [report for report in findings if not module.extent.touches(report.range.start)]
    assert [report[:4] for report in findings] == []
    return document


@pytest.mark.parametrize("gpu", models.GPUS)
def test_every_stage_of_a_compilation_is_clean(gpu, tmp_path):
    iree_compile(
        models.basic_model(), gpu, f"--dump-compilation-phases-to={tmp_path}", "-o", tmp_path / "model.vmfb"
    )
    stages = list(tmp_path.glob("*.mlir"))
    assert len(stages) >= 12
    for stage in stages:
        assert_no_false_finding(stage.read_text(), tmp_path)


@pytest.mark.parametrize("gpu", models.GPUS)
def test_what_iree_s_heuristics_choose_is_never_flagged(gpu):
    source = models.varied_model(random.Random(gpu), 60)
    text = iree_compile(source, gpu, "--compile-to=executable-configurations").stdout
    found = analyse(text).reports(capped=False)
    assert [report[:4] for report in found if report.severity < Severity.HINT] == []
    # A hint stands for each dispatch that no rule applies to, so the rest were really checked.
    ruled = len(re.findall("<MatmulPromoteVectorize>|<CooperativeMatrixVectorize>", text))
    assert ruled + len(found) == text.count("translation_info<")
    assert ruled or gpu not in ("rdna3", "ampere")


@pytest.mark.parametrize(
    "flag", ["--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope"]
)
@pytest.mark.parametrize("stage", ["flow", "executable-configurations", "executable-targets", "vm"])
def test_other_ways_to_print_are_clean(stage, flag, tmp_path):
    text = iree_compile(
        models.model([models.matmul(64, 64, 64, "f16")]), "rdna3", f"--compile-to={stage}", flag
    ).stdout
    assert_no_false_finding(text, tmp_path)
    if stage == "executable-configurations":
        assert "kernel-native-size" in codes(text.replace("[16, 16, 16]", "[16, 8, 16]"))


@pytest.mark.parametrize("element", ["f16", "f32"])
def test_log_of_every_pass_is_clean(element, tmp_path):
    source = models.model([models.matmul(64, 64, 64, element)])
    flags = ["--mlir-print-ir-after-all", "--mlir-print-ir-after-change", "-o", tmp_path / "model.vmfb"]
    document = assert_no_false_finding(iree_compile(source, "rdna3", *flags).stderr, tmp_path)
    assert len(document.pieces) > 50


@pytest.mark.parametrize(
    "kernel",
    [
        PROMOTE.but(pipelining="pipeline_depth = 22, store_stage = 1"),
        PROMOTE.but(pipelining="pipeline_depth = 21, store_stage = 0"),
        COOPERATIVE.but(pipelining="pipeline_depth = 8, store_stage = 1"),
    ],
)
def test_memory_is_what_iree_runs_out_of(kernel):
    text = kernel.but(has_target=False).text()
    [theirs] = re.findall(
        r"uses (\d+) bytes", iree_compile(text, "rdna3", "--compile-to=hal", succeeds=False).stderr
    )
    [report] = analyse(kernel.text()).reports()
    assert f"take {theirs} bytes" in report.message


def configured(element, fused, shape=(64, 128, 96)):
    """A matmul as IREE dumps it, and a function that writes another configuration into it."""
    source = models.model([models.matmul(*shape, element)])
    if fused:
        source = re.sub(r"return %r : (.*)", r"%s = math.exp %r : \1\n  return %s : \1", source)
    text = iree_compile(source, "rdna3", "--compile-to=executable-configurations").stdout

    def written(kernel):
        tiles, launch = (line.partition(" = ")[2] for line in kernel.text().split("\n")[:2])
        tiled = re.sub(r"#iree_codegen.lowering_config<.*?>", tiles, text)
        return re.sub(r"#iree_codegen.translation_info<.*>(?=\} \{)", launch, tiled)

    return written


def allocated(text):
    """The bytes of workgroup memory in the compiled kernel."""
    flags = ["--compile-from=executable-configurations", "--compile-to=executable-targets"]
    [module] = analyse(iree_compile(text, "rdna3", *flags).stdout).modules
    types = [op.form.attr("type").value for op in module.body if op.name == "spirv.GlobalVariable"]
    return sum(size_of(each.pointee) for each in types if each.storage == "Workgroup")


@pytest.mark.parametrize(
    ("element", "fused", "kernel"),
    [
        ("f16", True, COOPERATIVE.but(tiles=[[64, 64], [32, 32], [16, 0, 40], [16, 16, 16]], subgroup=32)),
        ("f32", False, PROMOTE.but(tiles=[[32, 64, 8]], pipelining="pipeline_depth = 30, store_stage = 0")),
    ],
)
def test_fixes_compile_and_take_the_memory_that_hover_says(element, fused, kernel):
    text = configured(element, fused)(kernel)
    iree_compile(text, "rdna3", "--compile-from=executable-configurations", succeeds=False)
    for remedy in reports(text)[0].remedies():
        document = analyse(fixed := apply_edits(text, remedy.edits))
        [tunable] = configured_kernels(document)
        place = tunable.config.op.range(tunable.config.tiles_span).start
        said = re.search(r"memory: (?:(\d+) bytes|none)", hover(document, place).markdown)[1]
        assert int(said or 0) == allocated(fixed), remedy.title


def test_sizes_that_completion_offers_compile():
    text = configured("f16", True)(COOPERATIVE.but(subgroup=32))
    offered = completions(*at_cursor(text.replace("[0, 0, 32]", "[0, 0, ‸32]")))
    assert [item.label for item in offered] == ["16", "32", "48", "96"]
    for item in offered:
        assert allocated(text.replace("[0, 0, 32]", f"[0, 0, {item.label}]"))


def test_convolution_is_tuned_under_another_pipeline():
    source = models.model([models.convolution(2, 8, 8, 16, "f32")])
    text = iree_compile(source, "rdna3", "--compile-to=executable-configurations").stdout
    [kernel] = configured_kernels(analyse(text))
    vectorized = [each for each in kernel.legal_space() if each.pipeline != kernel.own.pipeline]
    tuned = with_candidates(text, [(kernel, random.Random(0).choice(vectorized))])
    assert "<BaseVectorize>" in tuned and reports(tuned, Severity.HINT) == []
    assert allocated(tuned) == 0


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_error_exactly_where_the_whole_compile_fails(seed):
    program("iree-compile")
    result = shared_tool("try_configs", "--seed", seed, "--count", os.environ.get("KERNEL_CONFIGS", 5))
    assert result.returncode == 0, result.stdout + result.stderr


def test_table_of_gpus_is_iree_s():
    """One name of each family; scripts/generate_gpus.py asks about them all."""
    for name in [*(min(family["names"]) for family in table("gpus")["families"]), "adreno-740", "RTX3080"]:
        gpu, text = (
            GPUS[name],
            iree_compile("func.func @f() { return }", name, "--compile-to=preprocessing").stdout,
        )
        assert f"mma = [{', '.join(f'<{each}>' for each in gpu.intrinsics)}]" in text or not gpu.intrinsics, (
            name
        )
        assert all(map(matrix_of, gpu.intrinsics))
        assert (
            f"subgroup_size_choices = {gpu.subgroup_sizes}, max_workgroup_sizes = {gpu.max_workgroup_size}, "
            f"max_thread_count_per_workgroup = {gpu.max_invocations}, max_workgroup_memory_bytes = {gpu.max_memory}, "
            f"max_workgroup_counts = {gpu.max_workgroup_counts}"
        ) in text, name
