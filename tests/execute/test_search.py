"""`run` with parts of the launch left open, and `diff --run`."""

import json
from pathlib import Path

import numpy as np
import pytest

import spirv_mlir
from spirv_mlir.cli.main import main
from tests.support import program, run, shared, shared_tool

SHADERS = sorted((Path(__file__).parent / "searched").glob("*.comp"))
HEAD = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(push_constant) uniform P { uint cols; uint stride; } p;
layout(binding = 0) buffer Src { float src[]; };
layout(binding = 1) buffer Dst { float dst[]; };
layout(binding = 2) buffer Order { uint order[]; };
layout(constant_id = 0) const uint MODE = 0;
shared float tile[64];
void main() { uint t = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
"""
FIRST_LINE = HEAD.count("\n") + 1
ROWS = "for (uint c = t; c < p.cols; c += 64) dst[gl_WorkGroupID.x * p.stride + c] = src[c] + float(i);"


@pytest.fixture
def build(tmp_path):
    def compiled(source, *flags, name="k", size=64):
        if not isinstance(source, Path):
            text = HEAD.replace("_x = 64", f"_x = {size}") + source + "\n}"
            (source := tmp_path / f"{name}.comp").write_text(text)
        done = run(
            program("glslc"), "--target-env=vulkan1.2", "-g", *flags, source, "-o", tmp_path / f"{name}.spv"
        )
        assert done.returncode == 0, done.stderr
        return tmp_path / f"{name}.spv"

    return compiled


@pytest.fixture
def searched(capsys):
    def answer(path, *flags):
        status = main(["run", str(path), "--format", "json", *flags])
        found = json.loads(capsys.readouterr().out)
        assert status == any(each["severity"] == "error" for each in found["diagnostics"])
        return found

    return answer


def codes(answer):
    return [each["code"] for each in answer["diagnostics"]]


def test_the_shared_shaders():
    program("glslc")
    done = shared_tool("try_shaders", "run", shared("faults/shaders"))
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_shared_launches():
    done = shared_tool("cases", shared("faults/launches"), "--run")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("path", SHADERS, ids=lambda path: path.stem)
def test_a_sound_shader_is_quiet_and_its_fault_is_found_and_replayed(build, searched, path):
    sound = searched(build(path))
    assert not sound["diagnostics"] and sound["coverage"]["reached"] == sound["coverage"]["total"]
    first = searched(faulty := build(path, "-DFAULT"))["diagnostics"][0]
    assert "// FOUND" in path.read_text().split("\n")[first["source"]["line"] - 1]
    again = searched(faulty, *first["replay"])
    assert again["launches"] == 1 and first["message"] in [each["message"] for each in again["diagnostics"]]


def test_a_fault_is_shrunk_and_a_search_repeats(build, searched):
    path = build(
        "for (uint c = 0; c < p.cols; c += 50) { tile[t] = src[c]; barrier(); dst[i] = tile[63 - t]; }"
    )
    first, second = searched(path), searched(path)
    assert "cols=51" in first["diagnostics"][0]["replay"]
    assert {**first, "seconds": 0} == {**second, "seconds": 0}


def test_what_a_host_could_cause_is_a_need_until_it_is_assumed(build, searched):
    answer = searched(path := build(ROWS))
    [need] = answer["needs"]
    assert not answer["diagnostics"] and need["source"]["line"] == FIRST_LINE
    assert need["message"].startswith("`dst` races when `stride` is ")
    kept = searched(path, "--assume", "cols % 4 == 0 and stride >= cols")
    assert not kept["diagnostics"] and not kept["needs"]
    [race] = searched(path, "--assume", "stride + 1 >= cols")["diagnostics"]
    assert race["code"] == "data-race" and codes(searched(path, *race["replay"])) == ["data-race"]


def test_a_hazard_on_every_launch_is_the_kernel_s_but_not_without_the_launches_to_tell(build, searched):
    path = build("if (p.cols > 0) dst[p.stride] = src[t];")
    assert codes(searched(path)) == ["data-race"]
    unsure = searched(path, "--launches", "2")
    assert unsure["launches"] == 2 and not unsure["diagnostics"] and unsure["needs"]


def test_a_given_launch_needs_no_second_to_show_a_hazard(build, searched):
    path = build("if (src[t] > 0) dst[p.stride] = src[t];")
    assert codes(searched(path, "--push", "stride=2", "--launches", "1")) == ["data-race"]


def test_an_index_from_made_up_data_is_the_host_s(build, searched):
    answer = searched(path := build("dst[order[t]] = src[t];"))
    assert not answer["diagnostics"] and "`order`, which were made up" in answer["needs"][0]["message"]
    assert codes(searched(path, "--buffer", "order=64xi32=5")) == ["data-race"]


def test_a_constant_changes_only_to_reach_a_place(build, searched):
    answer = searched(build("tile[t + MODE] = 0; if (MODE == 9) dst[i] = src[i];"))
    assert not answer["diagnostics"] and not answer["coverage"]["unreached"]
    [found] = searched(build("dst[i] = 0; if (MODE == 9) tile[t + 1] = 0;"))["diagnostics"]
    assert found["code"] == "out-of-bounds" and "0=9" in found["replay"]


def test_dead_code_is_not_counted_and_the_rest_is_listed(build, capsys):
    body = "dst[i] = 1;\nuint k = 2; if (k > 3) dst[i] = 2;\nif (p.cols * p.cols == 2) dst[i] = 3;"
    assert main(["run", str(build(body))]) == 0
    *_, unreached, last = capsys.readouterr().out.strip().split("\n")
    assert unreached.endswith(f"k.comp:{FIRST_LINE + 2}")
    assert last.endswith("launches, which reached 1 of 2 barriers and accesses")


def test_a_run_that_reaches_nothing_is_no_pass(build, searched):
    [found] = searched(build("if (i >= p.cols) return;\ndst[i] = 1;"), "--push", "cols=0")["diagnostics"]
    assert (found["code"], found["source"]["line"]) == ("nothing-checked", FIRST_LINE)
    assert "`cols`" in found["message"]
    assert "data-race" in codes(searched(build(shared("faults/glsl/nothing-checked-says-clean.comp"))))


def test_a_result_that_depends_on_the_subgroup_size(build, searched):
    path = build("float sum = subgroupAdd(src[i]);\ndst[i] = sum / 32;")
    [found] = searched(path)["diagnostics"]
    lines = [each["source"]["line"] - FIRST_LINE for each in (found, *found["related"])]
    assert (found["code"], found["severity"], lines) == ("subgroup-dependent", "warning", [0, 1])
    assert codes(searched(path, *found["replay"])) == ["subgroup-dependent"]
    assert not codes(searched(path, "--subgroup-size", "32"))


def test_a_nan_is_shown_where_it_is_made_and_only_on_given_data(build, searched):
    path = build("float unused = src[i] / src[i];\nfloat y = src[i] * (1 / src[i]);\ndst[i] = y + 1;")
    [found] = searched(path, "--buffer", "src=64xf32=iota")["diagnostics"]
    assert (found["code"], found["source"]["line"]) == ("not-a-number", FIRST_LINE + 1)
    assert not codes(searched(path)) and not codes(searched(path, "--buffer", "src=64xf32=nan"))


@pytest.mark.parametrize(
    ("body", "groups"),
    [
        ("dst[i] = src[i];", [6, 1, 1]),
        ("if (i < 100) dst[i] = src[i];", [2, 1, 1]),
        ("for (; i < 384; i += 64 * gl_NumWorkGroups.x) dst[i] = src[i];", [1, 1, 1]),
        ("uint at = gl_WorkGroupID.y * 128 + i; dst[at] = src[at];", [2, 3, 1]),
    ],
)
def test_a_result_comes_from_the_least_count_that_covers_the_buffers(build, searched, tmp_path, body, groups):
    answer = searched(build(body), "--buffer", "src=384xf32=iota", "--save", f"dst={tmp_path}/dst.npy")
    assert (answer["groups"], answer["launches"], codes(answer)) == (groups, 1, [])


def test_given_buffers_tell_how_many_workgroups_race(build, searched):
    buffers = "--buffer", "0=4096xf32=iota", "--buffer", "1=4096xf32=0"
    assert codes(searched(build(shared("faults/silent/two-groups.comp")), *buffers)) == ["data-race"]


def test_python(build):
    binary = build(ROWS).read_bytes()
    result = spirv_mlir.run(binary)
    assert result.coverage[:2] == (2, 2) and result.needs[0].source.line == FIRST_LINE
    assert not spirv_mlir.run(binary, assume="stride >= cols").needs
    given = {"buffers": {"src": np.ones(8, np.float32)}, "push": {"cols": 8, "stride": 4}}
    with pytest.raises(spirv_mlir.Error, match="the given values do not meet it"):
        spirv_mlir.run(binary, assume=["stride >= cols"], **given)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--assume", "colz > 1"], "did you mean `cols`"),
        (["--assume", "cols > 4 and cols < 3"], "no launch was found that meets it"),
        (["--assume", "cols = 4"], "write `==`"),
        (["--launches", "0"], "a whole number from 1 up"),
        (["--data", "nice"], "write `mixed`"),
    ],
)
def test_wrong_calls(build, capsys, flags, words):
    assert main(["run", str(build(ROWS)), *flags]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("second", "size", "status", "words"),
    [
        ("if (i < p.cols) dst[i] = src[i] < 0 ? 0 : src[i];", 64, 0, "the same results in "),
        ("if (i < p.cols) dst[i] = max(src[i], 0);", 128, 0, "as many invocations"),
        (
            "if (i < p.cols) dst[i] = abs(src[i]);",
            64,
            1,
            "the results differ on the launch --groups 1 --push cols=",
        ),
        ("if (i <= p.cols) dst[i] = max(src[i], 0);", 64, 1, "`dst["),
        ("if (p.cols == 777) dst[i] = 5; else if (i < p.cols) dst[i] = max(src[i], 0);", 64, 1, "cols=777"),
        ("if (i < p.cols) dst[i / 2] = max(src[i], 0);", 64, 1, "[data-race]"),
    ],
)
def test_diff(build, capsys, second, size, status, words):
    first = build("if (i < p.cols) dst[i] = max(src[i], 0);", name="first")
    assert main(["diff", "--run", str(first), str(build(second, size=size))]) == status
    assert words in capsys.readouterr().out


def test_diff_does_not_pass_kernels_that_write_nothing(build, capsys):
    path = str(build("tile[t] = src[t];"))
    assert main(["diff", "--run", path, path]) == 2
    assert "no results to compare" in capsys.readouterr().err
