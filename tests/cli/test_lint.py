import io
import json
import os
import sys

import pytest

import spirv_mlir
from spirv_mlir.checks import analyse
from spirv_mlir.cli import parallel, terminal
from spirv_mlir.cli.main import main
from spirv_mlir.rewrite.fixing import compatible_edits, fix_document
from spirv_mlir.text.diagnostics import Diagnostic, Edit, Fix, Remedy, Report, Severity
from spirv_mlir.text.files import InputError
from spirv_mlir.text.limits import MAX_ERRORS_PER_CODE
from spirv_mlir.text.positions import Position, Range, TextEdit
from spirv_mlir.text.statement import Span
from tests.support import COMMAND, EXAMPLES, cli, run

CLEAN = "%0 = spirv.Constant 1 : i32\n"
FAULTY = CLEAN + "%1 = spirv.IAdd %0, %gone : i32\n"
FIXABLE = """// café
spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader, Linkage], []> {
  spirv.func @f(%a: i64, %b: f64) "None" {
    %0 = spirv.IAdd %a, %a {no_signed_wrap} : i64
    %1 = spirv.FAdd %b, %b : f64
    spirv.Return
  }
}
"""


@pytest.fixture
def lint(tmp_path, monkeypatch, capsys):
    """Writes the files, runs the command beside them, and returns its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def call(*arguments, files=(), stdin=""):
        for name, content in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        return main(["lint", *arguments]), *capsys.readouterr()

    return call


def found(result):
    return json.loads(result[1])


def test_clean_input_prints_only_the_summary(lint):
    assert lint("a.mlir", files={"a.mlir": CLEAN}) == (0, "", "No problems in 1 file.\n")
    assert lint("--format", "json", "a.mlir") == (0, "[]\n", "")


def test_json_counts_characters_from_one(lint):
    result = lint(
        "--format",
        "json",
        "-",
        stdin=FAULTY.replace("%1 = spirv.IAdd %0, %gone : i32", '"a.😀"(%gone) : (i32) -> ()'),
    )
    [entry] = found(result)
    assert result[0] == 1
    assert list(entry) == [
        "path",
        "line",
        "column",
        "end_line",
        "end_column",
        "severity",
        "code",
        "message",
        "related",
        "fixes",
        "source",
    ]
    assert list(entry.values())[:6] == ["<stdin>", 2, 7, 2, 12, "error"]


def test_folders_are_searched_in_order_and_each_file_once(lint):
    files = dict.fromkeys(
        ["k/b.mlir", "k/a/é 1.mlir", "k/.git/c.mlir", "k/.#b.mlir", "k/d.txt", "e.txt"], FAULTY
    )
    result = lint("k", "--format", "json", "k/b.mlir", "e.txt", files=files)
    assert [entry["path"].replace(os.sep, "/") for entry in found(result)] == [
        "k/a/é 1.mlir",
        "k/b.mlir",
        "e.txt",
    ]


def test_an_empty_folder_says_so(lint):
    assert lint(".") == (0, "", "No *.mlir files found.\n")


def test_an_unreadable_file_does_not_stop_the_others(lint):
    result = lint("--format", "json", "gone.mlir", "a.mlir", files={"a.mlir": FAULTY})
    assert result[0] == 2 and len(found(result)) == 1 and "gone.mlir: cannot read it" in result[2]


@pytest.mark.parametrize(
    "data", [b"\x03\x02\x23\x07" + bytes(range(256)), b"ML\xefR\x0d\n{\n", b"; SPIR-V\nOpCapability Shader\n"]
)
def test_what_is_not_mlir_gets_one_message(lint, data):
    status, out, _ = lint("--fix", "a.mlir", files={"a.mlir": data})
    assert status == 1 and out.startswith("a.mlir:1:1: error: this is") and out.endswith("[not-mlir]\n\n")


def test_settings_come_from_each_files_folder_and_flags_override_them(lint):
    files = {
        "a.mlir": FIXABLE,
        "strict/a.mlir": FIXABLE,
        "strict/spirv-mlir.toml": 'target-env = "universal"',
    }
    assert lint("a.mlir", files=files)[0] == 0
    assert lint("a.mlir", "--target-env", "universal")[0] == lint("strict")[0] == 1
    assert lint("-", "--stdin-filename", "strict/b.mlir", stdin=FIXABLE)[0] == 1
    first, *_ = codes = [entry["code"] for entry in found(lint("--format", "json", "strict"))]
    assert {entry["code"] for entry in found(lint("--format", "json", "--select", first, "."))} == {first}
    assert lint("--ignore", ",".join(codes), ".")[:2] == (0, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--select", "nonsense"], "no diagnostic code"),
        (["--target", "rdna33"], "did you mean `rdna3`"),
        (["--diff", "--format", "json"], "leave out `--format`"),
        (["-"], "takes no other path"),
        (["--jobs", "0"], "1 or more"),
        (["z"], "not valid TOML"),
    ],
)
def test_a_wrong_call_changes_nothing(lint, tmp_path, arguments, message):
    status, out, err = lint(
        "--fix", "a.mlir", *arguments, files={"a.mlir": FIXABLE, "z/a.mlir": "", "z/spirv-mlir.toml": "["}
    )
    assert (status, out) == (2, "") and message in err
    assert (tmp_path / "a.mlir").read_bytes() == FIXABLE.encode()


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("latin-1", "\r")],
)
def test_files_as_people_save_them_give_the_same_reports_and_fixes(lint, tmp_path, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    wanted = lint("a.mlir", files={"a.mlir": FIXABLE})
    assert lint("a.mlir", "--ignore", "byte-order-mark", files={"a.mlir": saved(FIXABLE)}) == wanted
    assert "`--fix` mends" in wanted[2]
    assert ("[byte-order-mark]" in lint("a.mlir")[1]) == (encoding in ("utf-8-sig", "utf-16"))
    _, fixed, _ = lint("--fix", "-", stdin=FIXABLE)
    assert all(fixed.count(name) == 1 for name in ("Int64", "Float64", "SPV_KHR_no_integer_wrap_decoration"))
    status, _, summary = lint("--fix", "a.mlir")
    assert status == 0 and "Applied" in summary and "warning" not in summary
    assert (tmp_path / "a.mlir").read_bytes() == saved(fixed)


def test_fix_leaves_a_file_with_nothing_to_fix_untouched(lint, tmp_path):
    lint("a.mlir", files={"a.mlir": FAULTY})
    before = (tmp_path / "a.mlir").stat()
    assert lint("--fix", "a.mlir")[0] == 1
    assert (tmp_path / "a.mlir").stat().st_ino == before.st_ino
    assert lint("--fix", "-", stdin=FAULTY)[:2] == (1, FAULTY)


def test_diff_writes_nothing(lint, tmp_path):
    status, out, err = lint("--fix", "--diff", "a.mlir", files={"a.mlir": FIXABLE})
    assert status == 0 and out.startswith("--- a.mlir\n+++ a.mlir\n@@") and "Would apply" in err
    assert [line[0] for line in out.splitlines() if "spirv.module" in line] == ["-", "+"]
    assert (tmp_path / "a.mlir").read_bytes() == FIXABLE.encode()


def at(start, end):
    return Range(Position(0, start), Position(0, end))


def test_repeated_overlapping_and_touching_fixes_wait_for_the_next_round():
    places = [[(5, 8)], [(5, 8)], [(0, 20)], [(8, 8)], [(10, 10)], [(0, 1), (6, 7)], [(0, 1), (12, 13)]]
    remedies = [Remedy("", [TextEdit(at(*place), "x") for place in each], True, True) for each in places]
    assert compatible_edits(remedies) == [remedies[index].edits for index in (0, 4, 6)]


def offering(fixes):
    """A finder whose one report offers, for each digit that the constant has, these (new digit, safe, automatic)."""

    def find(document):
        [op] = document.statements
        digit = op.shape.index(" : ") - 1
        span = Span(digit, digit + 1)
        offered = [Fix(new, [Edit(span, new)], *flags) for new, *flags in fixes.get(op.shape[digit], ())]
        return [
            Report(
                op.range(span), Severity.ERROR, "x", "", (), op, Diagnostic(span, "", fixes=lambda: offered)
            )
        ]

    return find


@pytest.mark.parametrize(("unsafe", "digit", "count"), [(False, "5", 2), (True, "3", 1)])
def test_the_first_applicable_fix_is_taken_until_none_is_left(unsafe, digit, count):
    document = analyse(CLEAN)
    find = offering(
        {"1": [("2", True, False), ("3", False, True), ("4", True, True)], "4": [("5", True, True)]}
    )
    assert fix_document(document, find, unsafe) == count
    assert document.text == CLEAN.replace("1", digit)


def test_fixes_that_undo_each_other_end():
    assert (
        fix_document(analyse(CLEAN), offering({"1": [("2", True, True)], "2": [("1", True, True)]}), False)
        == 1
    )


def test_verify_diagnostics_sees_past_the_cap(lint):
    line = '"a.b"(%gone{}) : (i32) -> () // expected-error {{{{x}}}}\n'
    text = "".join(map(line.format, range(MAX_ERRORS_PER_CODE + 5)))
    assert lint("a.mlir", files={"a.mlir": text})[0] == 1
    assert lint("--verify-diagnostics", "a.mlir")[:2] == (0, "")
    result = lint(
        "--verify-diagnostics", "--format", "json", "-", stdin="// expected-error @below {{x}}\n" + FAULTY
    )
    assert [(entry["line"], entry["code"] == "unmet-announcement") for entry in found(result)] == [
        (1, True),
        (3, False),
    ]


def test_a_binary_gets_no_hint_on_mlir_s_releases(lint):
    text = """spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader, Linkage], []> {
      spirv.func @f(%x: f32) -> f32 "None" {
        %r = spirv.GL.NMax %x, %x : f32
        spirv.ReturnValue %r : f32
      }
    }"""
    assert "[portability]" in lint("a.mlir", files={"a.mlir": text})[1]
    assert lint("a.spv", files={"a.spv": spirv_mlir.serialize(text)})[:2] == (0, "")


def test_colour_is_for_terminals(lint, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[" not in lint("a.mlir", files={"a.mlir": FAULTY})[1]
    assert "\x1b[1;31merror:" in lint("--color", "always", "a.mlir")[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b[1;31merror:" in lint("a.mlir")[1]
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[" not in lint("a.mlir")[1]


def test_a_long_run_shows_a_bar_on_a_terminal_and_wipes_it(lint, monkeypatch):
    monkeypatch.setattr(terminal, "_BAR_DELAY_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    assert lint(".", files={"a.mlir": CLEAN, "b.mlir": CLEAN})[2] == "No problems in 2 files.\n"
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    err = lint(".")[2]
    assert "| 1/2 files" in err and err.endswith(" \rNo problems in 2 files.\n")


@pytest.mark.linux
@pytest.mark.parametrize("method", ["spawn", parallel.START_METHOD])
def test_workers_give_the_same_output_as_one_process(tmp_path, method):
    for number in range(6):
        (tmp_path / f"{number}.mlir").write_text(
            (EXAMPLES / "broken.mlir").read_text() + "// filler\n" * 40_000
        )
    start = f"from spirv_mlir.cli import main, parallel; parallel.START_METHOD = {method!r}; main.run()"
    together = run(COMMAND[0], "-c", start, "lint", "--jobs", "2", tmp_path)
    alone = cli("lint", "--jobs", "1", tmp_path)
    assert (together.returncode, together.stdout, together.stderr) == (1, alone.stdout, alone.stderr)


@pytest.mark.linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_only_enough_work_starts_workers_and_a_dead_one_is_reported():
    def processes(sizes):
        return set(parallel.map_files(os.readlink, ["/proc/self"] * len(sizes), sizes, 2))

    if sys.platform == "linux":
        assert processes([10**7, 100, 100]) == {str(os.getpid())}
        assert str(os.getpid()) not in processes([10**6] * 4)
    with pytest.raises(InputError, match="worker process died"):
        list(parallel.map_files(os._exit, [1, 1, 1], [10**7] * 3, 2))


def test_hazards_are_a_family():
    found = [cli("lint", flag, "hazards", EXAMPLES / "race.mlir").stdout for flag in ("--select", "--ignore")]
    assert "[data-race]" in found[0] and "[data-race]" not in found[1]


def test_the_summary_leads_with_the_gravest_and_rarest_code(lint):
    race, broken = ((EXAMPLES / name).read_text() for name in ("race.mlir", "broken.mlir"))
    *rows, _ = lint(".", files={"a.mlir": broken, "b.mlir": broken, "c.mlir": race})[2].splitlines()
    assert [row.split(",")[0] for row in rows] == [
        "constant-column-length: 2 errors",
        "unknown-op: 2 errors",
        "data-race: 1 warning",
        "missing-extension: 2 warnings",
    ]
    assert rows[1].endswith("a.mlir:17") and rows[2].endswith("c.mlir:22")
