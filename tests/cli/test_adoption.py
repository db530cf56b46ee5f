"""`exclude`, `--statistics` and `--baseline`."""

import json
from pathlib import Path

import pytest

from spirv_mlir.checks import RULES
from spirv_mlir.text.config import check_names, load_settings
from tests.support import cli, program, run, shared

FAULTY = "func.func @f() {\n  %a = spirv.Not %x : i32\n  return\n}\n"
# As the releases wrote them.
STORED = {
    1: """{"version": 1, "findings": [
{"path": "a.mlir", "code": "undefined-value", "function": "f", "text": "%=spirv.Not%:i32", "count": 1}
]}
""",
    2: """{"version": 2, "findings": [
{"path": "a.mlir", "code": "undefined-value", "function": "f", "text": "%=spirv.Not%:i32", "about": "%x", "body": "524902931ddd", "count": 1}
]}
""",
}


def found(folder, *flags):
    result = cli("lint", "--format", "json", *flags, cwd=folder)
    assert result.returncode in (0, 1), result.stderr
    return [(Path(each["path"]).as_posix(), each["line"]) for each in json.loads(result.stdout)]


def test_exclude_counts_from_the_settings_file(tmp_path):
    for name in ("a.mlir", "generated/b.mlir", "deep/generated/c.mlir", "deep/d.gen.mlir"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(FAULTY.replace("  return", "return"))
    (tmp_path / "spirv-mlir.toml").write_text('exclude = ["/generated", "*.gen.mlir"]')
    assert found(tmp_path, ".") == [("a.mlir", 2), ("deep/generated/c.mlir", 2)]
    assert found(tmp_path / "generated", "b.mlir") == []
    assert found(tmp_path, ".", "--exclude", "deep/") == [("a.mlir", 2), ("generated/b.mlir", 2)]
    assert "2 of 2 files" in cli("fmt", "--check", ".", cwd=tmp_path).stderr


def test_statistics_count_past_the_caps(tmp_path):
    (tmp_path / "a.mlir").write_text("spirv.Nope\n" + "spirv.Not %x : i32\n" * 600)
    result = cli("lint", "--statistics", "--format", "json", tmp_path)
    assert result.returncode == 1
    assert [(row["code"], row["count"]) for row in json.loads(result.stdout)] == [
        ("undefined-value", 600),
        ("unknown-op", 1),
    ]
    assert cli("lint", "--statistics", tmp_path).stdout.split()[:3] == ["600", "error", "undefined-value"]


@pytest.mark.parametrize("version", STORED)
def test_a_baseline_hides_old_findings_wherever_they_move(tmp_path, version):
    (source := tmp_path / "a.mlir").write_text(FAULTY)
    assert found(tmp_path, ".", "--baseline", "known", "--update-baseline") == []
    assert (tmp_path / "known").read_text() == STORED[2]
    (tmp_path / "known").write_text(STORED[version])

    source.write_text("// moved\n\n" + FAULTY.replace("@f", "@renamed").replace("%a = ", "  %b =  "))
    assert found(tmp_path.parent, source, "--baseline", tmp_path / "known") == []
    source.write_text(FAULTY.replace("@f", "@added") + FAULTY)
    assert found(tmp_path, ".", "--baseline", "known") == [("a.mlir", 2)]
    assert (tmp_path / "known").read_text() == STORED[version]

    assert found(tmp_path, ".", "--baseline", "known", "--update-baseline") == []
    assert found(tmp_path, ".", "--baseline", "known") == []


def test_a_missing_baseline_is_an_error(tmp_path):
    (tmp_path / "a.mlir").write_text(FAULTY)
    result = cli("lint", ".", "--baseline", "knwon", cwd=tmp_path)
    assert (result.returncode, "--update-baseline" in result.stderr) == (2, True)
    assert not (tmp_path / "knwon").exists()


def test_entries_of_version_1_outlive_an_update_of_other_files(tmp_path):
    for name in ("a.mlir", "b.mlir"):
        (tmp_path / name).write_text(FAULTY)
    (tmp_path / "known").write_text(STORED[1])
    found(tmp_path, "b.mlir", "--baseline", "known", "--update-baseline")
    assert found(tmp_path, ".", "--baseline", "known") == []
    assert "version 1" in cli("lint", ".", "--baseline", "known", cwd=tmp_path).stderr


SOUND = "func.func @f() {\n  return\n}\n"
OTHER = FAULTY.replace("  return", "  %c = spirv.Constant 1 : i32\n  return")


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        (FAULTY, FAULTY.replace("%x", "%y"), [2]),
        (FAULTY, OTHER, []),
        (FAULTY + SOUND.replace("@f", "@g"), SOUND + FAULTY.replace("@f", "@g"), [5]),
        (FAULTY, OTHER.replace("@f", "@g"), [2]),
        (f"module @a {{\n{FAULTY}}}", f"module @a {{\n{SOUND}}}\nmodule @b {{\n{FAULTY}}}", [8]),
        (f"{FAULTY}// -----\n{SOUND}", f"{SOUND}// -----\n{OTHER}", [6]),
        (FAULTY, f"{SOUND}// -----\n{FAULTY}", []),
    ],
)
def test_a_finding_about_something_else_or_in_another_function_is_new(tmp_path, before, after, lines):
    (source := tmp_path / "a.mlir").write_text(before)
    found(tmp_path, ".", "--baseline", "known", "--update-baseline")
    source.write_text(after)
    assert [line for _, line in found(tmp_path, ".", "--baseline", "known")] == lines


@pytest.mark.parametrize("flags", [[], ["-O"]])
def test_a_race_on_another_variable_is_new(tmp_path, flags):
    def compiled(*more):
        source = shared("faults/silent/two-races.comp")
        assert not run(program("glslc"), source, *flags, *more, "-o", tmp_path / "a.spv").returncode
        return "a.spv", "--select", "data-race", "--baseline", "known"

    found(tmp_path, *compiled(), "--update-baseline")
    assert found(tmp_path, *compiled()) == []
    assert len(found(tmp_path, *compiled("-DFIX"))) == 1


@pytest.mark.parametrize("content", ["", "[]", '{"version": 1}', '{"version": 3}', FAULTY])
def test_a_file_that_is_no_baseline_is_refused_and_kept(tmp_path, content):
    (tmp_path / "known").write_text(content)
    result = cli("lint", ".", "--baseline", "known", "--update-baseline", cwd=tmp_path)
    assert (result.returncode, (tmp_path / "known").read_text()) == (2, content)
    assert "known: " in result.stderr and "baseline" in result.stderr


def test_one_bad_setting_can_be_dropped_alone(tmp_path):
    (tmp_path / "spirv-mlir.toml").write_text('bnaks = 3\nlanes = 8\nignore = ["no-such-code"]\n')
    told = []
    settings = load_settings(
        str(tmp_path / "a.mlir"), None, told.append, lambda each: check_names(each, RULES, ())
    )
    assert (settings.lanes, settings.ignore, len(told)) == (8, (), 2)
