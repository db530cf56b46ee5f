"""Definition, references and rename. `⟦…⟧` marks each mention of one thing; the first is its definition."""

import random
import re
import textwrap

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.ide.names import mention_at, mentions_of, occurrences
from spirv_mlir.ide.rename import RenameError, rename
from spirv_mlir.ide.structure.outline import outline
from spirv_mlir.ide.structure.ranges import folds
from spirv_mlir.ide.structure.semantic_tokens import semantic_tokens
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position, Range
from tests.lsp.samples import TOUR
from tests.support import at_cursor

MENTIONS = {
    "value in one function only": """
        spirv.func @f(⟦%a⟧: i32) "None" {
          %ab = spirv.IAdd ⟦%a⟧, ⟦%a⟧ : i32  // %a
          spirv.mlir.selection {
            %c = spirv.IMul %ab,
                 ⟦%a⟧ {note = "%a"} : i32
          }
        }
        spirv.func @g(%a: i32) "None" { spirv.ReturnValue %a : i32 }
    """,
    "result group": """
        ⟦%r⟧:2 = "x.two"() : () -> (i32, i32)
        %s = spirv.IAdd ⟦%r⟧#0, ⟦%r⟧#1 : i32
    """,
    "same name in a sibling region": """
        func.func @f() {
          x.if {
            ⟦%v⟧ = spirv.Constant 1 : i32
            x.yield ⟦%v⟧
          } else {
            %v = spirv.Constant 2 : i32
            x.yield %v
          }
          return
        }
    """,
    "block argument": """
        func.func @f(%x: i32) {
          cf.br ^b(%x : i32)
        ^b(⟦%y⟧: i32):
          cf.br ^b(⟦%y⟧ : i32)
        }
    """,
    "name that a guest's head defines": """
        func.func @f(%n: index) {
          scf.for ⟦%i⟧ = %n to %n step %n {
            x.use ⟦%i⟧
          }
          scf.for %i = %n to %n step %n {
            x.use %i
          }
          return
        }
    """,
    "value in a guest's head and body": """
        func.func @f(⟦%n⟧: index) {
          scf.for %i = ⟦%n⟧ to ⟦%n⟧ step ⟦%n⟧ {
            x.use ⟦%n⟧
          } {x.after}
          return
        }
    """,
    "value in a broken op": """
        ⟦%a⟧ = spirv.Constant 1 : i32
        %b = spirv.IAdd ⟦%a⟧, :
    """,
    "block": """
        spirv.func @f() "None" {
        ⟦^top⟧:
          spirv.mlir.loop {
            spirv.Branch ^top
          ^top:
            spirv.mlir.merge
          }
          spirv.Branch ⟦^top⟧
        }
    """,
    "symbol": """
        spirv.module Logical GLSL450 {
          spirv.func ⟦@main⟧() "None" { spirv.Return }
          spirv.EntryPoint "GLCompute" ⟦@main⟧
          spirv.ExecutionMode ⟦@"m\\61in"⟧ "LocalSize", 1, 1, 1
        }
        spirv.module Logical GLSL450 {
          spirv.func @main() "None" { spirv.Return }
        }
    """,
    "symbol in generic form": """
        "spirv.GlobalVariable"() {sym_name = ⟦"g"⟧, type = !spirv.ptr<f32, Private>} : () -> ()
        %p = spirv.mlir.addressof ⟦@g⟧ : !spirv.ptr<f32, Private>
    """,
    "nested symbol": """
        module @outer {
          func.func private ⟦@inner⟧()
        }
        func.func @inner() {
          x.launch @outer::⟦@inner⟧ {by = #x.ref<@outer::⟦@inner⟧>}
          return
        }
    """,
    "symbol in an alias": """
        #callee = ⟦@f⟧
        module {
          func.func private ⟦@f⟧()
          x.use {callee = #callee}
        }
    """,
    "symbol in its module's attributes": """
        module attributes {x.default = #x.device<⟦@gpu⟧>} {
          func.func private ⟦@gpu⟧()
        }
    """,
    "type alias": """
        ⟦!v⟧ = vector<4xf32>
        !p = !spirv.ptr<⟦!v⟧, Function>
        func.func private @f(⟦!v⟧, !v.other) -> !x.box<⟦!v⟧>
        // -----
        !v = i32
    """,
    "alias of a location": """
        ⟦#loc1⟧ = loc("a.py":1:1)
        spirv.func @f(%a: i32 loc(⟦#loc1⟧)) "None" {
          %b = spirv.IAdd %a, %a : i32 loc(⟦#loc1⟧)
          %c = spirv.IAdd %b, %b : i32 loc(#loc12)
          spirv.Return loc(⟦#loc1⟧)
        } loc(⟦#loc1⟧)
        #loc12 = loc(callsite(⟦#loc1⟧ at ⟦#loc1⟧))
    """,
    "attribute alias": """
        ⟦#map⟧ = affine_map<(d0) -> (d0)>
        x.op {maps = [⟦#map⟧, ⟦#map⟧], other = #map.x<1>, text = "#map"}
    """,
}


def marked(source):
    text, ranges = textwrap.dedent(source), []
    for number, line in enumerate(text.split("\n")):
        for count, match in enumerate(re.finditer("⟦.*?⟧", line)):
            start = match.start() - 2 * count
            ranges.append(Range(Position(number, start), Position(number, start + len(match[0]) - 2)))
    return re.sub("[⟦⟧]", "", text), ranges


@pytest.mark.parametrize("case", MENTIONS)
def test_every_mention_leads_to_all(case):
    text, ranges = marked(MENTIONS[case])
    document = analyse(text)
    for position in [end for where in ranges for end in where]:
        entity = mention_at(document, position).entity
        assert (
            entity.definition == ranges[case in ("symbol in an alias", "symbol in its module's attributes")]
        )
        assert [mention.range for mention in mentions_of(document, entity)] == ranges


@pytest.mark.parametrize("case", MENTIONS)
def test_rename_changes_the_mentions_and_nothing_else(case):
    text, ranges = marked(MENTIONS[case])
    expected = re.sub(
        "⟦(.).*?⟧", lambda m: '"fresh"' if m[1] == '"' else f"{m[1]}fresh", textwrap.dedent(MENTIONS[case])
    )
    assert apply_edits(text, rename(analyse(text), ranges[-1].start, "fresh")) == expected


@pytest.mark.parametrize(
    "source",
    ["%a = spirv.IAdd %‸b, %b : i32", "%a = spirv.I‸Add %b, %b : i32", "// %‸a", "‸", 'x.y {a = "@‸f"}'],
)
def test_nothing_is_found_off_a_defined_name(source):
    document, position = at_cursor(source)
    assert mention_at(document, position) is None
    with pytest.raises(RenameError, match="no defined"):
        rename(document, position, "x")


CROWDED = """
    #one = 1 : i32
    #two = 2 : i32
    spirv.module Logical GLSL450 {
      spirv.func @f(%argument: i32) "None" {
        %first = spirv.IAdd %argument, %missing : i32
        spirv.mlir.selection {
          %nested = spirv.IAdd %first, %first : i32
        }
        spirv.Branch ^next
      ^next:
        spirv.Branch ^nowhere
      ^last:
        spirv.FunctionCall @absent() : () -> ()
        spirv.Return
      }
      spirv.func @g(%elsewhere: i32) "None" { spirv.Return }
    }
"""


def renamed(old, new):
    document, position = at_cursor(CROWDED.replace(old, f"‸{old}", 1))
    return rename(document, position, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("%first", new) for new in ("%argument", "nested", "%missing")],
        ("%nested", "%first"),
        ("%nested", "%argument"),
        ("%argument", "%nested"),
        ("^next", "^last"),
        ("^next", "nowhere"),
        ("@f", "@g"),
        ("@f", '@"g"'),
        ("@f", "absent"),
        ("#one", "#two"),
    ],
)
def test_a_name_in_use_is_refused(old, new):
    with pytest.raises(RenameError, match=r"already in use on line \d+"):
        renamed(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("%first", new) for new in ("", "%", "a b", "1a", "é", "@x", "a#1", "a\nb")],
        ("^next", "a:"),
        *[("@f", new) for new in ("1", "a-b", '""', '"a\\q"', '"a')],
        ("#one", "a.b"),
        ("#one", "1"),
    ],
)
def test_a_malformed_name_is_refused(old, new):
    with pytest.raises(RenameError, match="not a valid"):
        renamed(old, new)


@pytest.mark.parametrize(
    ("old", "new", "written"),
    [
        ("%first", "%elsewhere", "%elsewhere"),
        ("%first", "12", "%12"),
        ("@f", '"a b"', '@"a b"'),
        ("^next", "a-b", "^a-b"),
    ],
)
def test_a_free_name_is_taken(old, new, written):
    assert {edit.text for edit in renamed(old, new)} == {written}


def everything(document):
    places = [
        Position(number, match.start())
        for number, line in enumerate(document.lines)
        for match in re.finditer("[%^@#!]", line)
    ]
    found = filter(None, (mention_at(document, place) for place in places))
    names = [
        (m.range, m.entity.definition, [o.range for o in mentions_of(document, m.entity)]) for m in found
    ]
    return names, outline(document), folds(document), [*semantic_tokens(document)]


@pytest.mark.parametrize("seed", range(8))
def test_navigation_after_edits_is_that_of_a_fresh_analysis(seed):
    rng = random.Random(seed)
    document = analyse(TOUR)
    snippets = [
        "",
        "",
        "\n",
        "\r\n",
        "{",
        "}",
        '"',
        "%sum",
        "x",
        "^body",
        "@main",
        "𝔁",
        "// ",
        "\n// -----\n",
    ]
    for _ in range(15):
        line = rng.randrange(len(document.lines))
        start = document.buffer.clamp(Position(line, rng.randrange(60)))
        end = document.buffer.clamp(Position(line + (rng.random() < 0.2), start.column + rng.randrange(4)))
        document.edit(Range(start, end), rng.choice([*snippets, "\n" + rng.choice(TOUR.split("\n")) + "\n"]))
        assert everything(document) == everything(analyse(document.text)), document.text


def test_an_arrays_length_is_found_behind_two_aliases():
    document, position = at_cursor("""
        !a = !spirv.array<4 x f32, length=@n>
        !p = !spirv.ptr<!a, Workgroup>
        spirv.module Logical GLSL450 {
          spirv.SpecConstant @‸n spec_id(0) = 4 : i32
          spirv.GlobalVariable @v : !p
        }""")
    assert [each.range.start.line for each in occurrences(document, position)] == [1, 4]
