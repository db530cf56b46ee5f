import re

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.checks.hazards.codes import HINTS, WARNINGS
from spirv_mlir.checks.registry import RULES
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position, Range
from tests.checks.hazards.kernels import BARRIER, exported, hazards, kernel
from tests.support import assert_findings, assert_fix, program, shared, shared_tool

STORE, LOAD = 'spirv.Store "Workgroup" %mine, %id : i32', '%x = spirv.Load "Workgroup" %first : i32'


def messages(text, least=Severity.WARNING, **settings):
    return [report.message for report in hazards(text, least, **settings)]


def counting(rounds, body):
    return f"""
    %rounds = spirv.Constant {rounds} : i32
    spirv.mlir.loop {{
      spirv.Branch ^head(%c0 : i32)
    ^head(%i: i32):
      %more = spirv.ULessThan %i, %rounds : i32
      spirv.BranchConditional %more, ^body, ^end
    ^body:
      {body}
      spirv.Branch ^next
    ^next:
      %j = spirv.IAdd %i, %c1 : i32
      spirv.Branch ^head(%j : i32)
    ^end:
      spirv.mlir.merge
    }}"""


def when(condition, body):
    return f"""
    spirv.mlir.selection {{
      spirv.BranchConditional {condition}, ^then, ^after
    ^then:
      {body}
      spirv.Branch ^after
    ^after:
      spirv.mlir.merge
    }}"""


@pytest.mark.parametrize("code", [code for code in (*WARNINGS, *HINTS) if code != "hazards-cut-short"])
def test_the_samples_of_the_manual(code):
    _, bad, good = re.split(r"Bad:\n|Good:\n", RULES[code].documentation)
    for sample, wanted in ((bad, [code]), (good, [])):
        size = re.search('"LocalSize", (.*)', sample)
        text = kernel(size=size[1], limits="") if size else kernel(sample)
        least = Severity.HINT if code in HINTS else Severity.WARNING
        assert [report.code for report in hazards(text, least)] == wanted


def test_a_race_is_marked_at_the_later_access():
    assert_findings(
        kernel("""
        spirv.Store "Workgroup" %mine, %id : i32
        %x = spirv.Load "Workgroup" %first : i32
        //                          ^^^^^^ data-race
        """)
    )
    assert messages(kernel(f"{STORE}\n{LOAD}")) == [
        "invocation 1 reads `@tile[0]`, which invocation 0 writes, and no barrier stands between them"
    ]
    assert_fix(kernel(f"{STORE}\n{LOAD}"), kernel(f"{STORE}\nBARRIER\n{LOAD}"))


@pytest.mark.parametrize(
    ("barrier", "reason"),
    [
        ("<Workgroup>, <Workgroup>, <None>", "does not name `WorkgroupMemory`"),
        ("<Subgroup>, <Subgroup>, <AcquireRelease|WorkgroupMemory>", "narrower scope"),
        ("<Workgroup>, <Subgroup>, <AcquireRelease|WorkgroupMemory>", "narrower scope"),
    ],
)
def test_a_barrier_that_falls_short_is_widened(barrier, reason):
    text = kernel(f"{STORE}\nspirv.ControlBarrier {barrier}\n{LOAD}")
    assert [reason in message for message in messages(text)] == [True]
    assert_fix(text, kernel(f"{STORE}\nBARRIER\n{LOAD}"))


def test_the_subgroup_size_is_stated_and_can_be_set():
    text = kernel(f"{STORE}\n{BARRIER.replace('<Workgroup>', '<Subgroup>')}\n{LOAD}")
    assert messages(text)[0].endswith("(assuming subgroups of 32)")
    assert messages(text, lanes=64) == []


def test_a_divergent_barrier_is_moved_out():
    text = kernel(f"{STORE}\n%low = spirv.ULessThan %id, %c32 : i32{when('%low', 'BARRIER')}\n{LOAD}")
    (report,) = hazards(text)
    assert report.message.startswith("only 32 of the workgroup's 64 invocations reach this barrier")
    fixed = apply_edits(text, report.remedies()[0].edits)
    assert fixed.count(BARRIER) == 1 and hazards(fixed, Severity.HINT) == []


def test_the_round_is_named_though_earlier_ones_are_passed_over():
    body = """%row = spirv.UDiv %i, %c64 : i32
      %cell = spirv.AccessChain %tile[%row] : !tile, i32 -> !spirv.ptr<i32, Workgroup>
      spirv.Store "Workgroup" %cell, %c1 : i32"""
    assert messages(kernel(counting(4096, body))) == []
    assert messages(kernel(counting(4097, body)))[0].startswith(
        "invocation 0, in round 4,097 of the loop, writes at index 64 in `@tile`"
    )


def test_the_bound_is_shown():
    body = "%hit = spirv.IEqual %i, %id : i32" + when("%hit", STORE)
    (report,) = hazards(kernel(counting(10**9, body)), Severity.HINT)
    assert report.code == "hazards-cut-short" and "`spirv-mlir run`" in report.message
    assert hazards(kernel(counting(100, body)), Severity.HINT) == []
    assert [r.code for r in hazards(kernel(size="1024, 1024, 1"), Severity.HINT)] == ["hazards-cut-short"]


def test_workgroups_race_only_where_their_count_is_known():
    text = kernel('%x = spirv.Load "StorageBuffer" %out : i32\nspirv.Store "StorageBuffer" %out, %id : i32')
    assert messages(text) == messages(exported(text, 1)) == []
    assert "nothing orders two workgroups" in messages(exported(text, 2))[0]


def test_an_edit_of_the_count_is_seen():
    text = kernel('%x = spirv.Load "StorageBuffer" %out : i32\nspirv.Store "StorageBuffer" %out, %id : i32')
    document = analyse(before := exported(text, 1))
    assert document.reports() == []
    line = before.count("\n", 0, before.index("%x = arith"))
    column = before.split("\n")[line].index("1")
    document.edit(Range(Position(line, column), Position(line, column + 1)), "2")
    assert {report.code for report in document.reports()} == {"data-race"}


def test_a_function_that_is_no_entry_point_is_not_judged():
    assert (
        messages(kernel(f"{STORE}\n{LOAD}").replace("spirv.EntryPoint", "// ").replace("spirv.Exec", "//"))
        == []
    )


class TestLimits:
    def test_of_the_target_environment(self):
        limits = "max_compute_shared_memory_size = 128, max_compute_workgroup_size = [32, 32, 32]"
        assert messages(kernel(STORE, limits=limits)) == [
            "`@main` uses 256 bytes of workgroup memory, but the target allows 128",
            "a workgroup of `@main` has a size of 64 in x, but the target allows 32",
        ]

    def test_of_the_target_setting(self):
        assert messages(kernel(size="64, 32, 1")) == []
        assert "2,048 invocations" in messages(kernel(size="64, 32, 1"), target="rdna3")[0]

    def test_vulkans_minimum_is_an_info(self):
        (report,) = hazards(kernel(size="256, 1, 1"), Severity.INFO, target_env="vulkan1.1")
        assert report.severity == Severity.INFO and "Vulkan guarantees only 128" in report.message
        assert messages(kernel(size="256, 1, 1"), Severity.INFO, target_env="vulkan1.4") == []

    def test_of_the_count(self):
        assert messages(exported(kernel(), 70000), Severity.INFO, target_env="vulkan1.1") == [
            "`@main` is launched as 70,000 workgroups in x, but Vulkan guarantees only 65,535"
        ]


@pytest.mark.parametrize("folder", ["hazards", "one-model"])
def test_the_reported_faults(folder):
    result = shared_tool("cases", shared(f"faults/{folder}"))
    assert result.returncode == 0, result.stdout


def test_irees_kernels_are_quiet_but_for_one_that_races():
    paths = [*shared("corpus/kernels").glob("*.mlir"), shared("corpus/bench/tiled-matmul.mlir")]
    found = {(path.stem, report.code) for path in paths for report in hazards(path.read_text())}
    # All 64 invocations of a workgroup add to the same elements.
    assert found == {("matmul-odd-adreno", "data-race")}


def test_fresh_kernels_are_quiet_and_planted_faults_are_found():
    program("iree-compile")
    result = shared_tool("try_runs", "lint", "--seed", 1)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    "body",
    [
        '%p = spirv.AccessChain %p[%c0] : !tile, i32 -> !spirv.ptr<i32, Workgroup>\nspirv.Store "Workgroup" %p, %id : i32',
        '"spirv.Store"() : () -> ()',
        '%p = "spirv.AccessChain"() : () -> !spirv.ptr<i32, Workgroup>\nspirv.Store "Workgroup" %p, %id : i32',
    ],
    ids=["chain-from-itself", "no-pointer", "no-base"],
)
def test_a_kernel_with_errors_is_walked_to_an_end(body):
    codes = {report.code for report in analyse(kernel(body)).reports() if report.severity == Severity.ERROR}
    assert codes and "internal-error" not in codes
