"""After any edits, a Document equals a fresh analysis of its text."""

import gc
import os
import random
import re
from unittest import mock

import pytest

from spirv_mlir.checks import analyse, check_set
from spirv_mlir.ir.ops import UNDEFINED, Op
from spirv_mlir.model.document import Document
from spirv_mlir.model.tree import Tree
from spirv_mlir.syntax.statements import scanner
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.settings import Settings
from tests.checks.kernel_config.kernels import COOPERATIVE, SPELLINGS
from tests.samples import BOTH, HOST, KERNEL
from tests.support import EXAMPLES, shared

SNIPPETS = [
    *'{}"()<>[]%^,:=#!@ x1', "", "", "\n", "\r\n", "\r", "\n\n", "😀", "//", "// -----\n", "%0", "%1 = ", "^head", "^new:\n",
    "  }\n", "    spirv.mlir.loop {\n", "} else {", "spirv.Return\n", "#header = 1\n", "// spirv-mlir: ignore[syntax]",
    "%2 = spirv.Constant 33 : i32\n", "// RUN: x\n", "{-#", "spirv.mlir.merge\n", "%i", "@main", "f32", "i32",
]  # fmt: skip
SEEDS = int(os.environ.get("EDIT_SEEDS", "25"))
FIRST_SEED = int(os.environ.get("FIRST_EDIT_SEED", "0"))


@pytest.fixture(autouse=True)
def no_recovery(monkeypatch):
    monkeypatch.setattr(Document, "recovers", False)


def afresh(text):
    """Shares no form, verdict or known line with any other document."""
    with mock.patch.multiple(scanner, _whole_lines={}, _located_lines={}, _label_lines={}):
        document = Document(text, Settings(), check_set(), shares_forms=False)
        document.reports()
    return document


def place(value):
    return None if value is UNDEFINED else value.site.anchor.range(value.site)


def snapshot(document):
    reports = [(*report[:4], [*report.related]) for report in document.reports()]
    assert not [report for report in reports if report[2] == "internal-error"]
    statements = [(type(each), each.start, each.shape, each.names) for each in document.statements]
    tree = []
    for piece in document.pieces:
        for op in piece.root.walk():
            values = [
                *op.results,
                *(v for region in op.regions for block in region.blocks for v in block.arguments),
            ]
            regions = [
                ([(block.name, len(block.ops)) for block in region.blocks], region.broken, sorted(region.values),
                 {name: [each.start for each in ops] for name, ops in region.symbols.items()},
                 {name: sorted(each.start for each in ops) for name, ops in region.symbol_users.items()})
                for region in op.regions
            ]  # fmt: skip
            around = [
                (r.op.start, *(o and o.start for o in (r.function, r.module, r.environment)))
                for r in op.regions
            ]
            assert all(region.op is op for region in op.regions)
            uses = [sorted(user.start for user in value.uses) for value in values]
            tree.append((op.start, op.end, op.name, [*map(place, op.operands)], uses, regions, around))
    return statements, tree, [module.start for module in document.modules], reports


def random_edit(rng, lines):
    line = rng.choice([0, len(lines) - 1]) if rng.random() < 0.05 else rng.randrange(len(lines))
    whole = Range(Position(line, 0), Position(line + 1, 0))
    kind = rng.random()
    if kind < 0.15:
        return whole, ""
    if kind < 0.35:
        source = rng.randrange(len(lines))
        copied = "\n".join(lines[source : source + rng.choice([1, 1, 1, 4])]) + "\n"
        return rng.choice([whole, Range(whole.start, whole.start)]), copied
    start = Position(line, rng.choice([0, len(lines[line]), *[rng.randint(0, len(lines[line]))] * 3]))
    end = Position(line, start.column + rng.choice([0, 0, 1, 3]))
    if kind > 0.93:
        end = Position(line + rng.randint(1, 6), rng.randint(0, 20))
    return Range(start, end), rng.choice(SNIPPETS)


def exercise(text, seed, steps=30, edit=random_edit):
    rng, document = random.Random(seed), analyse(text)
    if seed % 5:
        document.reports()
    else:
        assert document.pieces  # Parsed, and edited before it is checked.
    undo = []
    for _ in range(steps):
        before = document.text
        for _ in range(rng.choice([1, 1, 1, 3])):
            if undo and rng.random() < 0.5:
                document.edit(*undo.pop())
                continue
            where, new = edit(rng, document.lines)
            start, old = document.buffer.clamp(where.start), document.buffer.slice(where)
            document.edit(where, new)
            *full, last = new.replace("\r\n", "\n").replace("\r", "\n").split("\n")
            undo.append(
                (
                    Range(start, Position(start.line + len(full), len(last) + (0 if full else start.column))),
                    old,
                )
            )
        for ours, fresh in zip(snapshot(document), snapshot(afresh(document.text))):
            assert ours == fresh, (seed, before, document.text)


@pytest.mark.parametrize("text", [KERNEL, HOST, BOTH], ids=["kernel", "host", "both"])
def test_edits_equal_a_fresh_analysis(text):
    for seed in range(SEEDS):
        exercise(text, seed)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.mlir")), ids=lambda path: path.name)
def test_edits_of_the_examples(path):
    for seed in range(SEEDS // 5):
        exercise(path.read_text(), seed)


@pytest.mark.parametrize(
    "name", ["kernels/matmul-i8-valhall4", "iree/2023-12/config_user", "llvm/Target/loop"]
)
def test_edits_of_real_files(name):
    for seed in range(SEEDS // 10):
        exercise(shared(f"corpus/{name}.mlir").read_text(), seed, 20)


@pytest.mark.parametrize("typed", ["_x", "{", "}", '"', "(", "\n"])
def test_a_keystroke_in_a_plain_op_rebuilds_only_that_op(typed, monkeypatch):
    document = analyse(KERNEL)
    assert document.reports() is not None
    rebuilt = []
    replace = Tree.replace
    monkeypatch.setattr(Tree, "replace", lambda *args: (rebuilt.append(args[-1]), replace(*args)))
    line = next(n for n, text in enumerate(document.lines) if "spirv.IMul" in text)
    cursor = Position(line, document.lines[line].index("%1") + 2)
    document.edit(Range(cursor, cursor), typed)
    errors = [report for report in document.reports() if report.severity == 1]
    assert [[type(each) for each in statements] for statements in rebuilt] == [[Op]]
    assert [error.range.start.line for error in errors] == ([] if typed == "\n" else [line])


def test_memory_stays_flat_over_ten_thousand_edits():
    document = analyse(KERNEL)
    sites = [Position(n, text.index(" : ")) for n, text in enumerate(document.lines) if "= spirv.I" in text]

    def type_and_undo(numbers):
        for number in numbers:
            cursor, typed = (
                sites[number % len(sites)],
                [f"_{number}", f" {{a.b = {number} : i{number}}}"][number % 2],
            )
            document.edit(Range(cursor, cursor), typed)
            document.reports()
            document.edit(Range(cursor, Position(cursor.line, cursor.column + len(typed))), "")
            document.reports()
        gc.collect()
        return len(gc.get_objects())

    warm = type_and_undo(range(20, 220))
    # The parser keeps up to a thousand types, of three objects each.
    assert type_and_undo(range(220, 5220)) - warm < 3500


def test_a_piece_that_awaits_building_moves_with_the_text():
    document = analyse("// -----\n#a = 1\n" + "a.b {c = #a}\n" * 70)
    assert document.reports() == []
    for line, typed in ((1, "#b = #"), (0, "\n")):
        document.edit(Range(Position(line, 0), Position(line, 0)), typed)
        assert document.sections
    assert snapshot(document) == snapshot(afresh(document.text))


def test_deleting_the_only_op():
    document = analyse("\nspirv.module { }\n")
    assert document.reports()
    document.edit(Range(Position(0, 0), Position(2, 0)), "")
    assert snapshot(document) == snapshot(analyse(""))


def test_a_module_s_blocks_are_judged_again_once_it_is_mended():
    document = analyse("module {\n  a.b\n^second:\n  a.c\n  spirv.Undef : i3x\n  a.d\n}")
    assert [report.code for report in document.reports()] == ["syntax"]
    document.edit(Range(Position(4, 18), Position(4, 19)), "2")
    assert "single-block" in [report.code for report in document.reports()]


def test_a_function_loses_its_modes_to_a_namesake_above_it():
    document = analyse((EXAMPLES / "transpose.mlir").read_text())
    assert document.reports()
    place = Position(next(n for n, line in enumerate(document.lines) if "GlobalVariable" in line), 0)
    document.edit(Range(place, place), 'spirv.func @transpose() "None" { spirv.Return }\n')
    assert snapshot(document) == snapshot(afresh(document.text))


def alias_edit(rng, lines):
    """Mostly a digit in an alias, as in tuning; sometimes anything."""
    places = [
        (n, found.start())
        for n, line in enumerate(lines)
        if line[:1] in ("#", "!")
        for found in re.finditer(r"\d", line)
    ]
    if not places or rng.random() < 0.2:
        return random_edit(rng, lines)
    line, column = rng.choice(places)
    where = Range(Position(line, column), Position(line, column + rng.choice([0, 1])))
    return where, rng.choice(["", "1", "8", "64", "x", "\n", "#config", ","])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_edits_of_aliases(spelling):
    for seed in range(SEEDS // 12):
        exercise(COOPERATIVE.text(spelling) + "// -----\n" + KERNEL, seed, edit=alias_edit)


IN_HEADS = [
    *'{}"(<>[],x ', "", "", "\n", "Int64, ", "%x: i32, ", "%0: f32", "%zero ", "%one = ", "%i", "%ids", "@twice", " -> i32 ",
    "attributes {spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [], []>, #spirv.resource_limits<>>} ", "#header",
]  # fmt: skip
SWAPS = [
    ("Shader", ""), ("Shader", "Kernel"), ("v1.3", "v1.0"), ("v1.3", "v1.5"), ("Logical", "Physical32"), ("@main", "@twice"),
    ("@twice", "@main"), ("f32", "i32"), ("%x", "%0"), ("%x", "%y"), ("requires #header", ""), ("%i", "%k"), ("%a", "%s"),
    ('"None"', '"Inline"'), ("%r =", "%k ="), ("spirv.target_env", "a.b"), ("64", "16"), ("#header", "#h"), ("!buffer", "!b"),
]  # fmt: skip
TOP_LINES = [
    "// -----", "// -----", "// ----- //", "// -----// IR Dump After A //----- //", "// RUN: x", "// RUN: x --split-input-file",
    "// RUN: x --iree-vulkan-target=valhall4", "// text", "", "#header = #spirv.vce<v1.0, [], []>", "!buffer = i32",
    "!b = !buffer", "#h = #header", "#map = 1", "#l = loc(unknown)", "a.b loc(#l)", "module {", "}", "%x = a.b",
    "// RUN: split-file %s %t", "//--- a.mlir", "//--- a.txt",
]  # fmt: skip
NESTED = """\
#target = #hal.executable.target<"vulkan", "spirv">
hal.executable @e {
  hal.executable.variant @v target(#target) {
    module attributes {spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader], []>, #spirv.resource_limits<>>} {
      func.func @g(%x: f64) -> f64 {
        %y = spirv.FAdd %x, %x : f64
        return %y : f64
      }
      spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
        "spirv.func"() <{function_type = (i64) -> (), sym_name = "main", function_control = #spirv.function_control<None>}> ({
        ^bb0(%x: i64):
          %0 = spirv.mlir.selection -> i64 {
            spirv.Branch ^end
          ^end:
            spirv.mlir.merge %x : i64
          }
          %1 = spirv.IAdd %0, %0 : i64
          spirv.Return
        }) : () -> ()
      }
    }
    call @g() : () -> ()
  }
}
"""


def edit_in(rng, lines, numbers, snippets):
    line = rng.choice(numbers)
    text = lines[line]
    if (swaps := [swap for swap in SWAPS if swap[0] in text]) and rng.random() < 0.4:
        old, new = rng.choice(swaps)
        return Range(Position(line, text.index(old)), Position(line, text.index(old) + len(old))), new
    gaps = [found.end() for found in re.finditer(r"[ (\[]+", text)]
    column = rng.choice(gaps) if gaps and rng.random() < 0.7 else rng.randint(0, len(text))
    return Range(Position(line, column), Position(line, column + rng.choice([0, 0, 1]))), rng.choice(snippets)


def head_edit(rng, lines):
    """Mostly on a line that opens or closes a region."""
    heads = [n for n, line in enumerate(lines) if line.endswith("{") or re.match(r" *\}.", line)]
    return edit_in(rng, lines, heads, IN_HEADS) if heads and rng.random() < 0.85 else random_edit(rng, lines)


def top_edit(rng, lines):
    """Mostly outside all regions: a separator, a RUN line, an alias."""
    tops = [n for n, line in enumerate(lines) if line[:1] != " "]
    kind = rng.random()
    if not tops or kind < 0.1:
        return random_edit(rng, lines)
    if kind < 0.35:
        return edit_in(rng, lines, tops, ["", "-", "/", "\n", "x"])
    line = rng.choice(tops) if kind < 0.9 else rng.randrange(len(lines))
    where = Range(Position(line, 0), Position(line + rng.choice([0, 0, 0, 1, 1, 3]), 0))
    return where, "".join(each + "\n" for each in rng.sample(TOP_LINES, rng.choice([0, 1, 1, 1, 3])))


@pytest.mark.parametrize("edit", [head_edit, top_edit])
@pytest.mark.parametrize("name", ["both", "nested", "transpose", "matmul-config"])
def test_edits_of_heads_and_of_the_top_level(name, edit):
    text = {"both": BOTH, "nested": NESTED}.get(name) or (EXAMPLES / f"{name}.mlir").read_text()
    for seed in range(FIRST_SEED, FIRST_SEED + SEEDS // 5):
        exercise(text, seed, edit=edit)


@pytest.mark.parametrize(
    ("after", "typed"),
    [
        ("@kernel", "x"), ("Logical", "("), ("[Shader", ", Int8"), ("@main", "x"), ("@main(", "%p: i32"), ("@main(", "%p"),
        ("mlir.loop ", "control(Unroll) "), ("mlir.loop ", "c"), ("", "// RUN: x\n"), ("", "#new = 1\n"), ("#head", "x"),
        ("", "// -----\n"), ("", "a.b\n// -----\n"), ("// -----", "-"), ("// --", "x"),
    ],
)  # fmt: skip
def test_an_edit_outside_a_body_keeps_its_ops(after, typed):
    document = analyse(BOTH)
    assert document.reports()

    def additions():
        return [each.results[0] for each in document.statements if "spirv.IAdd %, % : i32" in each.shape][:2]

    before, above = additions(), BOTH[: BOTH.index(after) + len(after)].split("\n")
    cursor = Position(len(above) - 1, len(above[-1]))
    document.edit(Range(cursor, cursor), typed)
    assert snapshot(document) == snapshot(afresh(document.text))
    assert additions() == before


def test_tuning_an_alias_leaves_other_functions_alone():
    text = (EXAMPLES / "matmul-config.mlir").read_text() + "func.func @other() {\n  return\n}\n"
    document = analyse(text)
    untouched = document.pieces[0].root.body[-1].regions[0]
    place = Position(5, document.lines[5].index("64"))
    document.edit(Range(place, Position(5, place.column + 2)), "48")
    assert document.reports()[0].code == "kernel-indivisible"
    assert document.pieces[0].root.body[-1].regions[0] is untouched
