"""`profile`'s counts, against values worked out by hand."""

import json

import pytest

from spirv_mlir.cli.main import main
from tests.models import dispatch, model
from tests.support import EXAMPLES, program, run

TRANSPOSE = EXAMPLES / "transpose.mlir"
HEAD = """#version 450
layout(local_size_x = 64) in;
struct Particle { float mass; float unused[6]; float charge; };
layout(binding = 0) buffer A { float a[]; }; layout(binding = 1) buffer B { float b[]; };
layout(binding = 2) buffer V { vec4 v[]; }; layout(binding = 3) buffer P { Particle p[]; };
layout(binding = 4) buffer N { uint n[]; }; layout(push_constant) uniform S { uint size; };
shared float tile[2048]; shared vec4 wide[128];
float twice(float x) { return x + x; }
void main() { uint t = gl_GlobalInvocationID.x; float x; vec4 y;
"""
LINE = HEAD.count("\n") + 1


@pytest.fixture
def shader(tmp_path):
    def compiled(body, name="k"):
        (source := tmp_path / f"{name}.comp").write_text(f"{HEAD}{body}\n}}\n")
        done = run(program("glslc"), "-g", source, "-o", source.with_suffix(".spv"))
        assert done.returncode == 0, done.stderr
        return source.with_suffix(".spv")

    return compiled


@pytest.fixture
def profile(capsys):
    def output(*words):
        assert main(["profile", *map(str, words)]) == 0
        text = capsys.readouterr().out
        return json.loads(text) if "json" in words else text

    return output


def first_access(answer):
    return next(each for each in answer["lines"] if each["bytes"] and each["source"]["line"] == LINE)


# Two workgroups of two subgroups each: executions, active lanes, bytes, sectors, ideal sectors and ways.
@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("x = a[t];", (4, 32, 512, 16, 16, None)),
        ("x = a[t + 1];", (4, 32, 512, 20, 16, None)),
        ("x = a[2 * t];", (4, 32, 512, 32, 16, None)),
        ("b[256 * t] = 1;", (4, 32, 512, 128, 16, None)),
        ("x = a[7];", (4, 32, 512, 4, 4, None)),
        ("y = v[t];", (4, 32, 2048, 64, 64, None)),
        ("x = v[t].y;", (4, 32, 512, 64, 16, None)),
        ("Particle q = p[t];", (4, 32, 4096, 128, 128, None)),
        ("if (t % 4 == 0) x = a[t];", (4, 8, 128, 16, 4, None)),
        ("if (t < 40) x = a[t];", (2, 20, 160, 5, 5, None)),
        ("for (uint i = 0; i < 3; i++) x = a[128 * i + t];", (12, 32, 1536, 48, 48, None)),
        ("atomicAdd(n[t % 2], 1);", (4, 32, 512, 4, 4, None)),
        ("tile[t] = 1;", (4, 32, 512, None, None, 1)),
        ("tile[2 * t] = 1;", (4, 32, 512, None, None, 2)),
        ("tile[t % 32 * 32] = 1;", (4, 32, 512, None, None, 32)),
        ("tile[t % 32 * 33] = 1;", (4, 32, 512, None, None, 1)),
        ("x = tile[5];", (4, 32, 512, None, None, 1)),
        ("wide[t] = vec4(1);", (4, 32, 2048, None, None, 1)),
        ("wide[t % 64 * 2] = vec4(1);", (4, 32, 2048, None, None, 2)),
        ("for (uint i = 1; i < 5; i *= 2) tile[i * t] = 1;", (12, 32, 1536, None, None, 4)),
    ],
)
def test_an_access(shader, profile, body, wanted):
    line = first_access(profile(shader(body), "--groups", 2, "--format", "json"))
    keys = ("executions", "active_lanes", "bytes", "sectors", "ideal_sectors", "ways")
    assert tuple(line[key] for key in keys) == wanted


def test_the_totals_of_a_kernel(shader, profile):
    body = "tile[t] = twice(a[t]) * a[t]; barrier(); b[t] = fma(tile[t ^ 1], 2.0, 1.0); atomicAdd(n[0], 1);"
    answer = profile(shader(body), "--groups", 2, "--target", "ampere", "--format", "json")
    totals = answer["totals"]
    assert (totals["bytes_loaded"], totals["bytes_stored"], totals["barriers"]) == (3 * 512, 2 * 512, 2)
    assert (totals["arithmetic"], totals["arithmetic_per_byte"]) == (4 * 128, 0.2)
    assert (totals["workgroup_memory"], totals["workgroups_per_core"]) == (8192, 166912 // 8192)
    assert {each["executions"] for each in answer["lines"]} == {4}


def test_the_text_leads_with_the_worst_waste_on_its_source_line(shader, profile):
    text = profile(shader("b[256 * t] = a[2 * t];"), "--groups", 2)
    first, advice, second, *_, last, _ = text.split("\n")
    assert f"k.comp:{LINE}: the store of `b` takes 128 sectors where 16 would do" in first
    assert first.endswith("lanes are 1,024 bytes apart, so 1/8 of each sector is used") and "swap" in advice
    assert "the load of `a`" in second and "160/32" in text and "| b[256 * t] = a[2 * t];" in text
    assert last.endswith("counts in a model of the hardware, not times")


def test_a_bank_conflict_is_named_in_mlir(profile):
    text = profile(TRANSPOSE, "--groups", 1)
    assert f"{TRANSPOSE}:54: the load of `@tile` takes 1,024 turns of the banks where 32 would do" in text


def test_two_files_stand_side_by_side(shader, profile):
    text = profile(shader("b[256 * t] = 1;", "slow"), shader("b[t] = 1;", "fast"), "--groups", 2)
    assert "fast.spv: no place wastes" in text
    assert ["sectors", "128,", "12%", "used", "16,", "100%", "used"] in [
        row.split() for row in text.split("\n")
    ]


def test_two_files_get_one_searched_launch(shader, profile):
    slow, fast = shader("if (t < size) b[9 * t] = 1;", "slow"), shader("if (t < size && t < 999) b[t] = 1;")
    answers = profile(slow, fast, "--format", "json")
    assert len({(each["totals"]["bytes_stored"], *each["groups"]) for each in answers}) == 1
    assert [any("searched" in note for note in each["notes"]) for each in answers] == [True, False]


def test_a_large_launch_is_sampled_and_says_so(shader, profile):
    binary = shader("b[t] = a[t];")
    answer = profile(binary, "--groups", 4096, "--format", "json")
    assert answer["sampled_groups"] == 512 and answer["totals"]["bytes_stored"] == 4096 * 64 * 4
    assert "scaled up from a sample of 512" in profile(binary, "--groups", 4096)


def test_without_a_launch_the_searched_one_is_named(shader, profile):
    answer = profile(shader("if (t < size) b[t] = 1;"), "--format", "json")
    assert answer["totals"]["bytes_stored"] and "--push size=" in answer["notes"][0]


def test_a_model_s_dispatches_are_ranked(tmp_path, profile):
    commands = dispatch("%x", "%t", count="%c1") + dispatch("%x", "%y", name="square")
    (path := tmp_path / "model.mlir").write_text(model(commands))
    rows = [row.split() for row in profile(path, "--input", "4xf32=1").split("\n")]
    ranked = [(row[0], *row[2:4]) for row in rows if {"double", "square"} & {*row}]
    assert ranked == [("1", "square", "80%"), ("0", "double", "20%")]


def test_an_error_in_the_text_stops_it(capsys):
    assert main(["profile", str(EXAMPLES / "broken.mlir")]) == 1
    assert "error:" in capsys.readouterr().err
