"""A symbol's rename in the directives of a lit test."""

import pytest

from spirv_mlir.ide.rename import DoubtfulRename, rename
from spirv_mlir.text.lines import apply_edits
from tests.support import at_cursor

RUN = "// RUN: mlir-opt -split-input-file %s | FileCheck %s\n"


def renamed(text, name="fresh"):
    document, position = at_cursor(RUN + text)
    return apply_edits(document.text, rename(document, position, name)).removeprefix(RUN)


def function(name, inside=""):
    return f"func.func @{name}() {{\n{inside}  return\n}}\n"


def module(before="", inside="", name="foo"):
    return f"module {{\n{before}{function(name, inside)}}}\n"


LABEL, OURS = "// CHECK-LABEL: @foo\n", "// CHECK-LABEL: @‹foo›\n"


@pytest.mark.parametrize(
    "text",
    [
        OURS + function("‸‹foo›"),
        "// CHECK-LABEL: func ‹foo›(\n" + function("‸‹foo›"),
        "// CHECK: @{{.*}}‹foo›\n" + function("‸‹foo›"),
        "// CHECK: return %[[return:.*]]\n" + function("‸‹return›"),
        OURS + function("‸‹foo›") + "// CHECK-LABEL: @foo_bar\n" + function("foo_bar"),
        LABEL + function("foo") + "// CHECK-LABEL: @‹foo_bar›\n" + function("‸‹foo_bar›"),
        module(LABEL, "// CHECK: call @foo\n")
        + module(OURS, "// CHECK: call @‹foo›\n", "‸‹foo›")
        + module(LABEL),
        LABEL + module() + OURS + module(name="‸‹foo›"),
        module() + LABEL + module(name="‸‹foo›") + OURS,
        LABEL + function("foo") + "// -----\n" + OURS + function("‸‹foo›"),
    ],
)
def test_exactly_the_marked_names_change(text):
    plain = text.replace("‹", "").replace("›", "")
    expected = text.replace("‸", "")
    for name in ("foo_bar", "foo", "return"):
        expected = expected.replace(f"‹{name}›", "fresh")
    assert renamed(plain) == expected


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        ("// CHECK-LABEL: @foo\n" + function("‸foo_bar"), "fresh", "line 2 holds only `foo`"),
        ("// CHECK-LABEL: bar\n" + function("‸foo_bar"), "fresh", "line 2 holds only `bar`"),
        ("// CHECK: @__spv__foo\n" + function("‸foo"), "fresh", "a pass may make"),
        ("// CHECK: %foo_addr\n" + function("‸foo"), "fresh", "a pass may make"),
        ("// CHECK: [[F:@foo]]\n" + function("‸foo"), "fresh", "may or may not"),
        (LABEL * 2 + module(name="‸foo") + module(), "fresh", "or another of that name"),
        (LABEL + "// -----\n" + function("‸foo"), "fresh", "in another piece"),
        ("// RUN: mlir-opt -symbol-privatize=exclude=foo %s\n" + function("‸foo"), "fresh", "to a tool"),
        ("// expected-remark @+1 {{'foo' is unused}}\n" + function("‸foo"), "fresh", "expects a message"),
        (function("‸__transform_main"), "fresh", "reserved name"),
        (function("‸a") + LABEL + function("foo"), "foo_2", "match in another place"),
    ],
)
def test_what_cannot_be_told_is_said_first(text, name, reason):
    with pytest.raises(DoubtfulRename, match=reason):
        renamed(text, name)


def test_a_part_that_the_new_name_has_too_is_left():
    assert renamed(LABEL + function("‸foo_bar"), "foo_baz") == LABEL + function("foo_baz")
