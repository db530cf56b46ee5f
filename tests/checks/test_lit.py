"""CHECK lines that can never bite or never pass."""

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.text.positions import Position, Range
from tests.support import assert_findings, assert_fix, codes, program, run, shared, shared_tool

RUN = "// RUN: mlir-opt %s | FileCheck %s"


def test_each_fault_is_marked():
    assert_findings(f"""
    {RUN} --check-prefixes=CHECK,WIDE
    //                                                        ^^^^ check-unused-prefix
    // CHECK: %[[A:.+]] = spirv.IMull %[[B]]
    //                    ^^^^^^^^^^^ check-unknown-op
    //                                   ^ check-undefined-capture
    // CHECK-NXET: %[[A]]
    // ^^^^^^^^^^^ check-never-read
    // OTHER-SAME: i32
    // ^^^^^^^^^^^ check-never-read
    """)


def test_a_missing_colon_is_put_in():
    assert_fix(f"{RUN}\n// CHECK: a\n// CHECK-NEXT b", f"{RUN}\n// CHECK: a\n// CHECK-NEXT: b")


@pytest.mark.parametrize(
    "line",
    [
        "CHECK: spirv.GroupNonUniform",
        "CHECK-DAG lines are used since the order is not fixed",
        "CHECK: spirv.I{{Add|Mul}} {spirv.target_env = #spirv.vce<",
        "CHECK: spirv.DPdx %x",
        "CHECK that the loop is gone",
        "COM: CHECK: [[NOPE]]",
        "XCHECK: spirv.Nope",
        "C_HECK-NEXT: a",
        "NOTE: check: a",
    ],
)
def test_near_misses_are_quiet(line):
    assert codes(f"{RUN}\n// CHECK: a\n// {line}\n") == []


def test_what_a_substitution_hides_is_not_judged():
    assert codes("// RUN: %{tool} %s | %{checker}\n// OTHER-NEXT: [[A]]\n") == []
    assert codes("// DEFINE: %{c} = FileCheck %s -check-prefix=A\n// RUN: t | %{c}\n// A: [[B]]\n") == [
        "check-undefined-capture"
    ]


@pytest.mark.parametrize(
    ("flags", "checks"),
    [
        ("", "CHECK-NEXT: a"),
        ("", "CHECK-LABEL: [[A:a]]"),
        ("", "CHECK: {{a"),
        ("", "CHECK:"),
        ("", "CHECK: [[A]]"),
        ("-DA=a", "CHECK: [[A]]"),
        ("", "CHECK{LITERAL}: [[1]]"),
        ("", "CHECK: [[[#N:]]]\nCHECK: [[#N+1]]"),
        ("", "CHECK: [[A:[a-z]]] [[A]]"),
        ("--enable-var-scope", "CHECK: [[A:a]]\nCHECK-LABEL: b\nCHECK: [[A]]"),
        ("--enable-var-scope", "CHECK: [[$A:a]]\nCHECK-LABEL: b\nCHECK: [[$A]]"),
        ("", "CHECK-COUNT-0: a"),
        ("", "CHECK-COUNT-2: a"),
        ("", "CHECK-COUNT-two: a"),
        ("", "CHECK: a\nCHECK-DAG-NOT: z"),
        ("", "CHECK: a\nCHECK_NEXT: b"),
        ("", "CHECK-LABEL: [[#N:]]"),
        ("", "CHECK: [[#N:]]\nCHECK-LABEL: [[#N+1]]"),
        ("", "CHECK: [[1]]"),
        ("", "CHECK: {{\\[}}[1]]"),
        ("", "CHECK: {{(a}}"),
        ("", "CHECK: {{a.*?}}"),
        ("", "CHECK: {{a|}}"),
        ("", "CHECK: {{a{1}}}"),
        ("", "CHECK: {{(a{1})}} {{[a\\]}}"),
        ("", "CHECK: [[A:[z-a]]]"),
        ("", "CHECK: {{[[:alpha:]]()}}"),
        ("", "CHECK: {{[[:letter:]]}}"),
        ("", "CHECK: {{()()()()()()()()}}[[A:a]] [[A]]"),
        ("", "CHECK: {{()()()()()()()()()}}[[A:a]] [[A]]"),
        ("--implicit-check-not z", ""),
        ("--check-prefix X", "X: a"),
        ("--check-prefixes=X,Y", "X: a"),
        ("--check-prefixes=X,Y --allow-unused-prefixes", "X: a"),
    ],
)
def test_it_warns_exactly_where_file_check_fails(flags, checks, tmp_path):
    text = f"{RUN} {flags}\n" + "".join(f"// {line}\n" for line in checks.split("\n"))
    (path := tmp_path / "a.mlir").write_text(text)
    result = run(program("FileCheck"), path, *flags.split(), stdin="a a\nb\na [[1]] 2\n")
    assert bool(codes(text)) == bool(result.returncode), result.stderr


def test_an_edit_of_a_comment_is_followed():
    document = analyse(f"{RUN}\n// CHECK: spirv.IAdd %a\n")
    assert not document.reports()
    document.edit(Range(Position(1, 20), Position(1, 20)), "d")
    assert document.owes_second_tier and [report.code for report in document.reports()] == [
        "check-unknown-op"
    ]


@pytest.mark.parametrize("folder", ["lit", "filecheck"])
def test_the_reported_faults(folder):
    result = shared_tool("cases", shared(f"faults/{folder}"))
    assert result.returncode == 0, result.stdout


def test_the_dialect_s_own_tests_get_only_dead_directives():
    found = {
        code
        for path in shared("corpus/llvm").rglob("*.mlir")
        for code in codes(path.read_text(), select=("check",))
    }
    assert found <= {"check-never-read"}
