"""Writing a piece's CHECK lines. The real tools judge each whole file."""

import random

import pytest

from spirv_mlir.execute import check_lines
from spirv_mlir.execute.check_lines import write_checks
from spirv_mlir.ide.lit import piece_at
from spirv_mlir.text.files import InputError
from spirv_mlir.text.lines import apply_edits
from tests import lit
from tests.support import at_cursor, codes, program, shared

RUN = "// RUN: mlir-opt -split-input-file %s | FileCheck %s\n"
SPLIT = "// -----\n"


def function(name="main", op="addi"):
    return f"func.func @{name}(%a: i32) -> i32 {{\n  %b = arith.{op} %a, %a : i32\n  return %b : i32\n}}\n"


def write(text):
    document, position = at_cursor(text)
    written = write_checks(document.lines, piece_at(document, position), position.line, lit.tools())
    return apply_edits(document.text, written.edits), written.caveats


@pytest.fixture
def passing(tmp_path):
    def written(text):
        result, caveats = write(text)
        assert (lit.failure(result, tmp_path), caveats, codes(result, select=("check",))) == ("", [], [])
        return result

    return written


def test_stale_checks_are_replaced_and_comments_stay(passing):
    first = f"{RUN}// CHECK-LABEL: @first\n{function('first')}{SPLIT}"
    result = passing(f"{first}// Why.\n// CHECK-LABEL: @gone\n// Note. CHECK: arith.muli\n‸{function()}")
    assert result.startswith(first) and "// Why.\n// Note.\n" in result
    assert "%[[V0:[^ ]+]] = arith.addi %[[ARG0]], %[[ARG0]] : i32" in result and "muli" not in result


def test_a_new_test_gets_checks_above_each_function(passing):
    result = passing(f"{RUN}‸{function('one')}{function('two')}")
    assert result.index("func.func @one(%a") < result.index("CHECK-LABEL:   func.func @two(")


def test_a_name_that_other_pieces_repeat_is_no_label(passing):
    piece = f"// CHECK: arith.addi\n{function()}"
    assert "LABEL" not in passing(f"{RUN}{piece}{SPLIT}‸{piece}{SPLIT}{piece}")


def test_a_later_label_still_finds_its_own_piece(passing):
    piece = f"// CHECK-LABEL: @main\n// CHECK: arith.addi\n{function()}"
    caller = "func.func @other(%a: i32) {\n  call @main(%a) : (i32) -> i32\n  return\n}\n"
    passing(f"{RUN}‸{piece}{SPLIT}{piece}")
    passing(f"{RUN}‸{piece}{caller.replace('call', '%r = call')}{SPLIT}{piece}")


TWO_RUNS = (
    "// RUN: mlir-opt %s | FileCheck %s --check-prefixes={}\n"
    "// RUN: mlir-opt -convert-arith-to-spirv %s | FileCheck %s --check-prefixes={}\n"
)


def test_the_prefix_under_the_cursor_is_written(passing):
    result = passing(f"{TWO_RUNS.format('A', 'B')}// A: addi\n// B: ‸IAdd\n{function()}")
    assert "// A: addi\n" in result and "spirv.IAdd %[[ARG0]]" in result and result.count("// A") == 1


def test_a_shared_prefix_gets_the_lines_that_both_outputs_have(passing):
    result = passing(
        f"{TWO_RUNS.format('ALL,A', 'ALL,B')}// ALL: @main\n// A: ‸addi\n// B: IAdd\n{function()}"
    )
    prefixes = {word: [line.split()[1] for line in result.split("\n") if "//" in line and word in line] for word in ("addi", "IAdd", "return")}  # fmt: skip
    assert prefixes == {"addi": ["A:"], "IAdd": ["B:"], "return": ["ALL:"]}


def test_lines_that_no_prefix_can_check_are_owned_up_to(tmp_path):
    result, [caveat] = write(f"{TWO_RUNS.format('ALL', 'ALL')}// ALL: ‸@main\n{function()}")
    assert not lit.failure(result, tmp_path) and "differ in 2 lines" in caveat


@pytest.mark.parametrize(("capture", "use"), [("[[T:i.*]] {", "[[T]]"), ("i[[#N:]] {", "i[[#N]]"), ("(%[[ARG0:.*]]:", "%[[ARG0]]")])  # fmt: skip
def test_a_capture_that_a_later_piece_uses_stays(passing, capture, use):
    capture = capture if "ARG0" in capture else f"-> {capture}"
    passing(
        f"{RUN}// CHECK: ‸{capture}\n{function('one')}{SPLIT}// CHECK: addi {{{{.*}}}}{use}\n{function('two')}"
    )


def test_a_capture_from_an_earlier_piece_is_not_overwritten(passing):
    pieces = (
        f"// CHECK: -> [[V0:i32]]\n{function('one')}",
        f"‸{function('two')}",
        f"// CHECK: -> [[V0]]\n{function()}",
    )
    passing(RUN + SPLIT.join(pieces))


@pytest.mark.parametrize(
    ("forbidden", "old", "new"),
    [
        ("arith.muli", "  %b =", "  %c = arith.muli %a, %a : i32\n  %b ="),
        ("arith.muli %[[A]]", "  return", "  %c = arith.muli %a, %a : i32\n  return"),
        ("overflow", "%a : i32\n  return", "%a overflow<nsw> : i32\n  return"),
        ("arith.muli", "%b : i32\n}\n", f"%b : i32\n}}\n{function('more', 'muli')}"),
    ],
)
def test_what_check_not_caught_is_still_caught(passing, tmp_path, forbidden, old, new):
    text = f"{RUN}// CHECK-LABEL: @main\n// CHECK-SAME: (%[[A:.+]]: i32)\n// CHECK-NOT: {forbidden}\n‸{function()}"
    assert lit.failure(text.replace("‸", "").replace(old, new), tmp_path)
    result = passing(text)
    assert f"CHECK-NOT: {forbidden}\n" in result and lit.failure(result.replace(old, new), tmp_path)


def test_output_that_check_not_forbids_is_not_made_the_norm():
    with pytest.raises(InputError, match=r"`CHECK-NOT: addi` on line 3 forbids"):
        write(f"{RUN}// CHECK: stale\n// CHECK-NOT: addi\n‸{function()}")


def test_checks_that_would_break_another_piece_are_refused():
    with pytest.raises(InputError, match="would then fail on line 7"):
        write(f"{RUN}‸{function('one')}{SPLIT}// CHECK: arith.addi\n{function('two', 'muli')}")


def test_a_failure_that_the_file_had_is_told_and_stops_nothing():
    result, [caveat] = write(
        f"{RUN}‸{function('one')}{SPLIT}// CHECK-LABEL: @two\n// CHECK: stale\n{function('two')}"
    )
    assert "@one(\n" in result and "failed before" in caveat


def test_output_that_varies_between_runs_gets_no_directive(tmp_path):
    (tool := tmp_path / "varies").write_text(f"#!{program('sh')}\necho first; echo process $$; echo last\n")
    tool.chmod(0o755)
    lines = [RUN.strip(), "a.op"]
    written = write_checks(lines, range(2), 1, {**lit.tools(), "mlir-opt": str(tool)})
    assert written.edits[0].text.split() == ["//", "CHECK:", "first", "//", "CHECK:", "last"]
    assert "varies between runs" in written.caveats[0]


def test_the_test_s_own_path_is_not_written(passing):
    text = RUN.replace("%s |", "-mlir-print-debuginfo -mlir-print-local-scope %s |")
    assert "loc({{.*}})" in passing(f"{text}‸{function()}")


SHARES = 4


@pytest.mark.parametrize("share", range(SHARES))
def test_edits_throughout_the_corpus_break_no_test(share, tmp_path, monkeypatch):
    """Each usable file gets a piece written and two symbols renamed."""
    paths = sorted(shared("corpus").rglob("*.mlir"))
    texts = [text for path in paths if "RUN:" in (text := path.read_text())][share::SHARES]
    rng, outcomes = random.Random(share), []
    for text in texts:
        # Repeats take most of the time, and only the deserializer's output varies.
        monkeypatch.setattr(check_lines, "_REPEATS", 10 * ("mlir-translate" in text))
        if lit.is_usable(text, tmp_path):
            outcomes += lit.try_edits(text, tmp_path, rng.random(), writes=1, renames=2).elements()
    assert [each for each in outcomes if "broke" in each[0]] == []
    # Refusing everything would break nothing either.
    done = [each for each in outcomes if each in [("write",), ("rename",)]]
    assert len(done) >= max(0.85 * len(outcomes), 20), outcomes
