"""The outline, folding, selection, semantic tokens and inlay hints."""

from spirv_mlir.checks import analyse
from spirv_mlir.ide.inlay_hints import inlay_hints
from spirv_mlir.ide.structure import semantic_tokens
from spirv_mlir.ide.structure.outline import flattened, outline
from spirv_mlir.ide.structure.ranges import Fold, folds, selections
from spirv_mlir.text.markdown import plain_text
from spirv_mlir.text.positions import Position, Range
from tests.lsp.samples import TOUR
from tests.support import at_cursor


def test_outline():
    document = analyse(TOUR)
    found = [*flattened(outline(document))]
    assert [(container, symbol.name, symbol.kind) for symbol, container in found] == [
        ("", "!buffer", "TypeParameter"),
        ("", "#needs", "Constant"),
        ("", "@tour", "Module"),
        ("@tour", "@data", "Variable"),
        ("@tour", "@twice", "Function"),
        ("@tour", "@main", "Function"),
    ]
    assert all(document.buffer.slice(symbol.selection) == symbol.name for symbol, _ in found)
    assert found[4][0].detail == "(i32) -> i32"


def test_outline_has_guests_that_define_a_symbol_and_not_those_that_use_one():
    text = "hal.executable public @e {\n  module {\n    func.func @f() {\n      x.use @e\n      cf.br ^b\n    ^b:\n      return\n    }\n  }\n}"
    names = [symbol.name for symbol, _ in flattened(outline(analyse(text)))]
    assert names == ["@e", "builtin.module", "@f", "^b"]


def test_folds_keep_the_closing_brace_in_sight():
    assert folds(analyse(TOUR)) == [
        Fold(2, 34), Fold(4, 6), Fold(8, 9, "comment"), Fold(10, 31), Fold(16, 29), Fold(18, 20), Fold(21, 27), Fold(28, 29),
    ]  # fmt: skip


def test_selection_grows_outward():
    document, position = at_cursor("module {\n  x.a\n  %a = spirv.Undef : !spirv.ptr<f‸32, Input>\n}\n")
    assert [document.buffer.slice(where) for where in selections(document, position)] == [
        "f32",
        "f32, Input",
        "!spirv.ptr<f32, Input>",
        "%a = spirv.Undef : !spirv.ptr<f32, Input>",
        "x.a\n  %a = spirv.Undef : !spirv.ptr<f32, Input>",
        document.text[:-1],
        document.text,
    ]


def coloured(text):
    document = analyse(text)
    return [
        " ".join(
            [
                document.lines[line][column : column + length],
                semantic_tokens.TYPES[type_],
                *(name for bit, name in enumerate(semantic_tokens.MODIFIERS) if modifiers >> bit & 1),
            ]
        )
        for line, column, length, type_, modifiers in semantic_tokens.placed(
            semantic_tokens.semantic_tokens(document)
        )
    ]


def test_semantic_tokens_know_what_a_name_is():
    assert {
        "!buffer type declaration",
        "#needs macro",
        "@twice function declaration",
        "@twice function",
        "@data variable static",
        "%x parameter declaration",
        "%x parameter",
        "%count variable readonly",
        "%sum variable declaration",
        "^body label",
        "^body label declaration",
        "no_signed_wrap decorator",
        "spirv.IAdd function defaultLibrary",
        "Shader enumMember",
        "requires keyword",
        "i32 type defaultLibrary",
    } <= set(coloured(TOUR))


def test_semantic_tokens_follow_wrapped_lines_and_regions():
    text = '%long = "x.op"(%first, // c\n   %b) ({\n  x.in\n}) {key = 1} : (f32, f32) -> f32'
    words = [token.split()[0] for token in coloured(text)]
    assert [word.strip('"') for word in words] == [
        "%long",
        "x.op",
        "%first",
        "%b",
        "x.in",
        "key",
        "1",
        "f32",
        "f32",
        "f32",
    ]


def hinted(text):
    document = analyse(text)
    hints = inlay_hints(document, Range(Position(0, 0), document.buffer.end))
    return [(document.lines[line][:column].split()[-1], label) for (line, column), label, _ in hints]


def test_inlay_hints_show_only_what_the_text_does_not():
    assert hinted(TOUR) == [
        ("^head(%zero", "= 0"),
        ("%more", ": i1"),
        ("%count", "= 4"),
        ("%base[%zero", "= 0"),
    ]


def test_inlay_hints_see_through_aliases_and_composites():
    text = """!v = vector<4xf32>
    %4 = spirv.Constant dense<4.0> : !v
    %same = spirv.FNegate %4 : !v
    %part = spirv.CompositeExtract %same[0 : i32] : !v
    %less = spirv.FOrdLessThan %same, %same : vector<4 x f32>"""
    assert hinted(text) == [("%4", "= 4.0"), ("%part", ": f32"), ("%less", ": vector<4xi1>")]


def test_plain_text_keeps_the_words():
    markdown = "### **A** `x**y` \\* [spec](https://example.org/a)\n```mlir\n`**`\n```"
    assert plain_text(markdown) == "A x**y * spec (https://example.org/a)\n`**`"


def test_outline_shows_letters_beyond_ascii_as_they_read():
    names = ['"größe"', r'"\E6\A0\B8"', r'"half\C3"', r'"two\0Alines"', r'"turned\E2\80\AE"']
    text = "".join(f"func.func private @{name}()\n" for name in names)
    shown = [symbol.name for symbol in outline(analyse(text))]
    assert shown == [f"@{name}" for name in ['"größe"', '"核"', *names[2:]]]


def test_every_kind_of_constant_is_coloured_as_read_only():
    text = """
    %one = spirv.Constant 1 : i32
    %guest = arith.constant 1 : i32
    %all = spirv.EXT.ConstantCompositeReplicate [1 : i32] : vector<2xi32>
    %sum = spirv.IAdd %one, %guest : i32
    """
    assert [each.split()[0] for each in coloured(text) if each.endswith("declaration readonly")] == [
        "%one", "%guest", "%all",
    ]  # fmt: skip
