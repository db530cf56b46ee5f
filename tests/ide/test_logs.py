"""A pass log in the editor."""

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.ide.logs import passes as logs
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.files import InputError
from spirv_mlir.text.positions import Position, Range
from tests.logs import iree_log, mlir_log, planted


def headers(document):
    return [symbol.selection.start for symbol in logs.outline(document)]


def test_the_outline_lists_the_passes_and_parses_none():
    document = analyse(mlir_log())
    found = [(symbol.name, symbol.detail) for symbol in logs.outline(document)]
    assert found[:3] == [
        ("○ 0 SymbolDCE", "builtin.module"),
        ("● 1 Canonicalizer", "func.func @host"),
        ("2 CSE", "func.func @host"),
    ]
    assert not any(section.is_parsed for section in document.sections)


def test_stepping_passes_over_the_dumps_that_changed_nothing():
    document = analyse(mlir_log())
    at = headers(document)
    assert logs.next_change(document, at[1]).start == at[3]
    assert logs.next_change(document, at[3], backwards=True).start == at[1]
    assert logs.next_change(document, at[7]) is None


def test_a_dump_with_a_change_offers_its_diff():
    document = analyse(mlir_log())
    at = headers(document)
    offered = [lens.range.start for lens in logs.lenses(document, Range(at[0], at[2])) if "did" in lens.title]
    assert offered == [at[1]]
    diff = logs.dump_diff(document, at[1])
    assert diff.new_name == "dump 1, after Canonicalizer"
    assert "arith.addi" in diff.old_text
    assert "arith.addi" not in diff.new_text
    for number, words in ((0, "first sight"), (2, "no change")):
        with pytest.raises(InputError, match=words):
            logs.dump_diff(document, at[number])


def test_an_edit_changes_the_marks():
    document = analyse(mlir_log())
    body = Position(headers(document)[2].line + 2, 0)
    document.edit(Range(body, body), "  x.new\n")
    assert logs.outline(document)[2].name == "● 2 CSE"


def test_a_long_log_is_checked_only_where_it_is_read():
    faulty, number = planted(iree_log(), "SPIRVUpdateVCEPass", r"spirv\.FAdd", "spirv.IAdd")
    document = analyse(faulty)
    at = headers(document)
    assert logs.reports(document, []) == []
    found = logs.reports(document, [at[number], at[number + 1]])
    first, repeated = (report.message for report in found if report.severity is Severity.ERROR)
    assert first == f"{repeated} (brought in by `SPIRVUpdateVCEPass`, dump {number})"
    assert sum(section.is_parsed for section in document.sections) == 2
