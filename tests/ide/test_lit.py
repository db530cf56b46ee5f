"""CHECK lines as code, and running one piece of a test."""

from itertools import pairwise

import pytest

from spirv_mlir.execute import lit_piece
from spirv_mlir.ide import lit
from spirv_mlir.ide.results import RenameError
from spirv_mlir.ide.structure import semantic_tokens
from spirv_mlir.text.files import InputError
from spirv_mlir.text.lines import apply_edits
from tests.support import at_cursor, program

TEST = """// RUN: mlir-opt -split-input-file -convert-arith-to-spirv %s | FileCheck %s

// CHECK-LABEL: func @first
// CHECK-SAME: (%[[A:.+]]: !spirv.ptr<f32, Workgroup>)
func.func @first(%a: !spirv.ptr<f32, Workgroup>) {
  return
}

// -----

// CHECK-LABEL: func @second
// CHECK-SAME: (%[[A:.+]]: i32)
func.func @second(%a: i32) -> i32 {
  // CHECK: %[[SUM:.+]] = spirv.IAdd %[[A]], %[[A]] {no_signed_wrap}
  %b = arith.addi %a, %a : i32
  %c = "other.op"() {rows = [[1], [2]]} : () -> i32
  cf.br ^next(%b : i32)
^next(%d: i32):
  return %d : i32
}
"""


def at(word, text=TEST):
    return at_cursor(text.replace(word.replace("‸", ""), word, 1))


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("spirv.I‸Add", "OpIAdd"),
        ("no_‸signed", "NoSignedWrap"),
        ("Work‸group>)", "Workgroup"),
        ("[[‸A]], ", "line 12"),
    ],
)
def test_hover(word, said):
    document, position = at(word)
    page = lit.hover(document, position)
    assert said in page.markdown and page.range.touches(position)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("%[[X:.+]] = spirv.IM‸", "spirv.IMul"),
        ("spirv.Undef : !spirv.ar‸", "!spirv.array"),
        ("spirv.IAdd %a, %b {no_s‸", "no_signed_wrap"),
        ("%[[S‸", "SUM"),
    ],
)
def test_completion(typed, offered):
    assert offered in [each.label for each in lit.completions(*at_cursor(f"{TEST}// CHECK: {typed}"))]


def test_tokens_colour_ops_and_captures_without_overlap():
    document, _ = at("‸// RUN")
    found = [
        (column, length, kind) for line, column, length, kind, _ in lit.tokens(document, None) if line == 13
    ]
    words = {document.lines[13][column : column + length]: kind for column, length, kind in found}
    assert (words["CHECK"], words["SUM"]) == (semantic_tokens.KEYWORD, semantic_tokens.VARIABLE)
    assert any("IAdd" in word for word in words)
    assert all(column + length <= following for (column, length, _), (following, _, _) in pairwise(found))


def test_a_capture_is_renamed_as_far_as_its_definition_reaches():
    document, position = at("[[‸A]], ")
    assert [(each.range.start.line, each.defines) for each in lit.occurrences(document, position)] == [
        (11, True),
        (13, False),
        (13, False),
    ]
    renamed = apply_edits(TEST, lit.rename_edits(document, position, "ARG"))
    assert (renamed.count("[[ARG"), renamed.count("[[A:")) == (3, 1)
    for name in ("SUM", "1 x"):
        with pytest.raises(RenameError):
            lit.rename_edits(document, position, name)


def run_second(text):
    document, position = at("func.func @sec‸ond", text)
    piece = lit.piece_at(document, position)
    tools = {name: program(name) for name in ("mlir-opt", "FileCheck")}
    return lit_piece.run_piece(document.lines, piece, tools)


RUNNABLE = TEST.replace("%s |", "-allow-unregistered-dialect %s |")
PASSING = RUNNABLE.replace(" {no_signed_wrap}", "")


def test_a_failed_check_is_on_its_line():
    result = run_second(RUNNABLE)
    [report] = result.reports
    assert (result.passed, report.range.start.line) == (False, 13) and "FileCheck" in report.message
    assert "spirv.IAdd" in result.shown.output and "@first" not in result.shown.output


def test_a_tool_s_error_is_on_its_line():
    result = run_second(TEST)
    assert (result.passed, [report.range.start.line for report in result.reports]) == (False, [15])


def test_the_output_is_that_of_the_run_line_that_failed():
    more = "// RUN: mlir-opt -allow-unregistered-dialect %s | FileCheck %s --check-prefix=PLAIN\n"
    result = run_second(f"{PASSING}{more}// PLAIN: arith.muli\n")
    assert result.passed is False and "arith.addi" in result.shown.output


def test_a_piece_that_file_check_did_not_see_has_not_passed():
    assert run_second(PASSING).passed is True
    assert run_second(PASSING.replace("CHECK", "NOTE")).passed is None
    assert run_second(PASSING.replace(" | FileCheck %s", "")).passed is None
    implicit = PASSING.replace("CHECK", "NOTE").replace("FileCheck", "FileCheck --implicit-check-not=IAdd")
    assert run_second(implicit).passed is False


def test_a_piece_may_use_an_earlier_one_s_capture():
    text = PASSING.replace("func @first\n", "func @first\n// CHECK-SAME: [[OPEN:.]]\n").replace(
        "SAME: (%", "SAME: %", 1
    )
    assert run_second(text.replace("SAME: (%", "SAME: [[OPEN]]%")).passed


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("mlir-opt %s > out", "needs a shell"),
        ("mlir-opt %s && mlir-opt %s", "needs a shell"),
        ("./mlir-opt %s", "only mlir-opt"),
        ("mlir-opt %s -o %t", "another file"),
        ("mlir-opt %t", "substitution"),
        ("mlir-opt --load-pass-plugin=a.so %s", "another file"),
        ("mlir-opt '%s", "quotes"),
        ("mlir-opt %s", "no `mlir-opt` on PATH"),
    ],
)
def test_what_needs_more_is_refused(command, reason, tmp_path, monkeypatch):
    (tmp_path / "mlir-opt").touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ".")
    with pytest.raises(InputError, match=reason):
        lit_piece.run_piece([f"// RUN: {command}"], range(1), {})


def test_a_tool_that_hangs_is_stopped(tmp_path, monkeypatch):
    (tool := tmp_path / "hangs").write_text(f"#!{program('sh')}\nexec {program('sleep')} 100\n")
    tool.chmod(0o755)
    monkeypatch.setattr(lit_piece, "MAX_SECONDS", 0)
    with pytest.raises(InputError, match="was stopped"):
        lit_piece.run_piece(["// RUN: mlir-opt %s"], range(1), {"mlir-opt": str(tool)})
