"""Which launch `lint` and `banks` take: that of a `run` comment, or else a few guesses."""

import pytest

from spirv_mlir import deserialize
from spirv_mlir.checks import analyse
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position, Range
from tests.checks.banks.kernels import accesses, degrees
from tests.checks.hazards import shaders
from tests.checks.hazards.kernels import BARRIER, hazards
from tests.support import EXAMPLES, program, reports, run, shared, shared_tool

RACE = "s[id] = a[gid]; b[gid] = s[63 - id];"


def sample(name, folder):
    binary = folder / "sample.spv"
    source = shared(f"faults/glsl/{name}.comp")
    assert run(program("glslc"), "--target-env=vulkan1.2", "-g", source, "-o", binary).returncode == 0
    return deserialize(binary.read_bytes())


def commented(text, flags):
    return f"// spirv-mlir: run {flags}\n{text}"


def test_a_guess_gets_past_a_guard_and_is_named(tmp_path):
    (report,) = hazards(shaders.kernel(f"if (gl_WorkGroupID.x >= n) return; {RACE}", tmp_path), Severity.HINT)
    assert report.code == "data-race" and report.message.endswith("(assuming `n` = 3)")


@pytest.mark.parametrize(
    "source",
    [
        "if (id < n) s[id * n] = 1;",
        "b[gid] = a[gid] / int(n - 3);",
        "b[gid * (n - 1)] = a[gid];",
        "for (uint k = 0; k < n; k++) if (k > 9) s[k] = 1;",
    ],
    ids=["index", "divisor", "stride", "rounds"],
)
def test_what_only_a_guess_causes_is_not_reported(source, tmp_path):
    assert hazards(shaders.kernel(source, tmp_path)) == []


def test_a_comment_makes_it_the_kernels_fault(tmp_path):
    text = commented(shaders.kernel("if (id < n) s[id * n] = 1;", tmp_path), "--push n=9")
    (report,) = hazards(text)
    assert (
        report.code == "out-of-bounds" and "index 72" in report.message and "assuming" not in report.message
    )


def test_an_edit_to_a_comment_checks_the_kernel_again(tmp_path):
    document = analyse(commented(shaders.kernel("if (id < n) s[id * n] = 1;", tmp_path), "\n// --push n=8"))

    def after(line, column, end, text):
        document.edit(Range(Position(line, column), Position(line, end)), text)
        return [each.code for each in document.reports() if each.severity <= Severity.WARNING]

    assert after(1, 12, 13, "8") == []
    assert after(1, 12, 13, "9") == ["out-of-bounds"]
    assert after(1, 10, 11, "m") == ["run-comment"]
    assert after(0, 0, 18, "//") == []


@pytest.mark.parametrize(
    ("flags", "advice"), [("--grops 2", "did you mean `--groups`?"), ("--push count=2", "it has `n`")]
)
def test_a_bad_comment_is_a_warning_and_hides_nothing(flags, advice, tmp_path):
    found = reports(commented(shaders.kernel(f"if (n > 0) {{ {RACE} }}", tmp_path), flags), Severity.WARNING)
    assert [each.code for each in found] == ["run-comment", "data-race"] and advice in found[0].message


def test_no_file_that_a_comment_names_is_read(tmp_path):
    text = shaders.kernel(f"if (n > 0) {{ {RACE} }}", tmp_path)
    found = reports(commented(text, "--push @none.npy --buffer 0=@none.npy"), Severity.WARNING)
    assert [each.code for each in found] == ["data-race"]


@pytest.mark.parametrize(
    ("condition", "why"),
    [
        ("a[0] > 0", "known only at run time"),
        ("n == 12345", "no guess for the push constants"),
        ("gl_WorkGroupID.y == 7", "only another workgroup"),
    ],
)
def test_what_was_not_reached_is_named_with_the_cause(condition, why, tmp_path):
    text = shaders.kernel(f"if ({condition}) {{ s[id] = 1; barrier(); b[gid] = s[63 - id]; }}", tmp_path)
    (report,) = hazards(text, Severity.HINT)
    assert (
        report.message.startswith("1 barrier and 2 workgroup accesses were not checked")
        and why in report.message
    )
    assert "BranchConditional" in text.split("\n")[report.range.start.line] and len(report.related) == 3


def test_code_that_no_launch_reaches_is_not_named(tmp_path):
    assert hazards(shaders.kernel("if (id > 99) s[0] = 1;", tmp_path), Severity.HINT) == []


def test_no_barrier_is_called_needless_on_one_launch_of_many(tmp_path):
    text = shaders.kernel("s[id] = 1; barrier(); b[gid] = s[(id + n) % 64];", tmp_path)
    assert hazards(text, Severity.HINT) == hazards(commented(text, "--push n=0"), Severity.HINT) == []


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("bitfield-packing", []),
        ("false-unset-read-one-lane", []),
        ("needed-barrier-called-needless", []),
        ("nothing-checked-says-clean", ["data-race", "out-of-bounds"]),
    ],
)
def test_the_reported_shaders(name, codes, tmp_path):
    assert sorted(each.code for each in hazards(sample(name, tmp_path), Severity.HINT)) == codes


def test_shaders_with_push_constants_are_quiet_and_their_faults_are_found():
    program("glslc")
    result = shared_tool("try_shaders", "lint", shared("faults/shaders"))
    assert result.returncode == 0, result.stdout + result.stderr


def test_banks_take_the_size_that_the_author_wrote(tmp_path):
    assert degrees(accesses(sample("banks-one-lane", tmp_path))) == [32, 32]


def test_banks_pass_no_access_on_a_guess(tmp_path):
    text = shaders.kernel("s[id * n % 64] = 1; s[(id + n) % 64] = 1;", tmp_path)
    assert degrees(accesses(text)) == [None, 1]
    assert degrees(accesses(commented(text, "--push n=2"))) == [2, 1]
    sized = shaders.kernel("layout(local_size_x_id = 0) in; ‖ s[id % 64] = 1;", tmp_path, has_size=False)
    assert degrees(accesses(sized)) == [None]
    assert degrees(accesses(commented(sized, "--spec 0=32"))) == [1]


def test_the_barrier_for_a_race_stands_outside_the_loops():
    text = (EXAMPLES / "transpose.mlir").read_text()
    faulty = text.replace(f"    {BARRIER}\n", "")
    (report,) = hazards(faulty)
    assert f"\n    {BARRIER}\n    spirv.mlir.loop" in apply_edits(faulty, report.remedies()[0].edits)


@pytest.mark.parametrize(
    ("index", "wanted"),
    [
        ("gid * 32", "128 bytes apart, so a subgroup of 32 touches 32 sectors of 32 bytes where 4"),
        ("gid * 2", None),
        ("gid * n", None),
    ],
)
def test_a_badly_strided_access_is_an_info(index, wanted, tmp_path):
    found = reports(shaders.kernel(f"b[gid] = a[{index}];", tmp_path), select=("strided-access",))
    assert [wanted in each.message and each.severity for each in found] == [Severity.INFO] * bool(wanted)
