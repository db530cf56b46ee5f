import random
import re
import textwrap

import pytest

from spirv_mlir.binary.output import Refused, serialize
from spirv_mlir.checks import analyse
from spirv_mlir.ide.names import mention_at
from spirv_mlir.ide.rename import DoubtfulRename, rename
from spirv_mlir.rewrite.formatting import format_edits
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position, Range
from tests.lsp.samples import TOUR
from tests.support import program, run, shared


def formatted(text):
    return apply_edits(text, format_edits(analyse(text, least=Severity.ERROR)))


def assert_formats(before, after):
    assert formatted(textwrap.dedent(before)) == textwrap.dedent(after)
    assert formatted(textwrap.dedent(after)) == textwrap.dedent(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%a=spirv.IAdd   %b ,%c:i32  ", "%a = spirv.IAdd %b, %c : i32"),
        ("%a = spirv.IAdd %b,%c{ no_signed_wrap,x.y=1:i32 }:i32", "%a = spirv.IAdd %b, %c {no_signed_wrap, x.y = 1 : i32} : i32"),
        ("%a = spirv.Undef : !spirv.ptr< !spirv.array<4 x f32,stride=4>,Function >", "%a = spirv.Undef : !spirv.ptr<!spirv.array<4 x f32, stride=4>, Function>"),
        ('spirv.func @f( %a :i32 )->i32 "None"{\n}', 'spirv.func @f(%a: i32) -> i32 "None" {\n}'),
        ("%a = spirv.CompositeExtract %b[ 0:i32 ] : vector<4xf32>", "%a = spirv.CompositeExtract %b[0 : i32] : vector<4xf32>"),
        ("%r : 2 = spirv.mlir.selection->i32,i32{\n}", "%r:2 = spirv.mlir.selection -> i32, i32 {\n}"),
        ("%a =  spirv.Undef : i32 // \f  ", "%a = spirv.Undef : i32 // \f  "),
        ("!v=vector<4xf32>", "!v = vector<4xf32>"),
        ("%a =  spirv.Undef : i32    // kept  as , is ", "%a = spirv.Undef : i32    // kept  as , is "),
        ('%a =  spirv.Undef {x.s = "a  ,b"} : i32', '%a = spirv.Undef {x.s = "a  ,b"} : i32'),
        ("%a =  spirv.Undef {x.s = #x.y< a ,b >} : i32", "%a = spirv.Undef {x.s = #x.y< a ,b >} : i32"),
        ("%a =  spirv.Constant dense<[ 1,  -2]>:vector<2xi32>", "%a = spirv.Constant dense<[ 1,  -2]> : vector<2xi32>"),
    ],
)  # fmt: skip
def test_spacing(before, after):
    assert_formats(before, after)


def test_indentation_follows_nesting():
    flat = "\n".join(line.strip() for line in TOUR.split("\n"))
    assert formatted(flat) == formatted(TOUR.replace("  ", "\t")) == TOUR


def test_wrapped_lines_and_comments_move_with_their_op():
    before = """
    module {
    // first
    %a = spirv.IAdd %b,   // why
                    %c : i32
    // last
    // CHECK: margin
        }
       // after
    """
    after = """
    module {
      // first
      %a = spirv.IAdd %b,   // why
                      %c : i32
      // last
    // CHECK: margin
    }
    // after
    """
    assert_formats(before, after)


def test_guests_are_only_indented_and_broken_statements_not_even_that():
    before = """
    func.func  @f( ) {
    x.op   a ,b
         %a = spirv.IAdd   %b ,
    %c =  spirv.Undef : i32
    }
    """
    after = """
    func.func  @f( ) {
      x.op   a ,b
         %a = spirv.IAdd   %b ,
      %c = spirv.Undef : i32
    }
    """
    assert_formats(before.replace("%b ,", "%b ,: i32"), after.replace("%b ,", "%b ,: i32"))


def test_a_piece_whose_braces_do_not_pair_up_is_left_alone():
    unpaired = "module {\n     module {\n // c\n%a =  spirv.Undef : i32\n}\n// -----\n"
    assert_formats(unpaired + "  %a =  spirv.Undef : i32\n", unpaired + "%a = spirv.Undef : i32\n")


def test_a_range_limits_the_edits():
    document = analyse(" x.a\n x.b\n x.c\n")
    edits = format_edits(document, Range(Position(1, 0), Position(2, 0)))
    assert apply_edits(document.text, edits) == " x.a\nx.b\n x.c\n"


@pytest.mark.parametrize("seed", range(4))
def test_any_damage_leaves_it_idempotent_and_changing_only_blanks(seed):
    rng = random.Random(seed)
    for _ in range(40):
        text = TOUR
        for _ in range(rng.randrange(1, 12)):
            at = rng.randrange(len(text))
            typed = rng.choice(
                [*('{}()<>":,%' if rng.random() < 0.2 else ""), " ", "   ", "\t", "\n", " // c\n"]
            )
            text = text[:at] + typed + text[at + (rng.random() < 0.1) :]
        once = formatted(text)
        assert re.sub("[ \t]", "", once) == re.sub("[ \t]", "", text)
        assert formatted(once) == once, text


def corpus_files():
    return [
        path for folder in ("llvm", "kernels") for path in sorted(shared(f"corpus/{folder}").rglob("*.mlir"))
    ]


def test_the_output_of_mlir_and_iree_is_left_as_it_is():
    pieces = "\n// -----\n".join(path.read_text() for path in corpus_files() if "kernels" not in path.parts)
    dumps = [
        path.read_text()
        for path in (*shared("corpus/kernels").glob("*.mlir"), *shared("corpus/iree").rglob("chosen-*"))
    ]
    for flags in ([], ["--mlir-print-op-generic"], ["--mlir-print-debuginfo"]):
        printed = run(
            program("mlir-opt"), "--split-input-file", "--allow-unregistered-dialect", *flags, stdin=pieces
        )
        assert printed.stdout.count("\n") > 5000
        dumps.append(printed.stdout)
    for text in dumps:
        document = analyse(text, least=Severity.ERROR)
        assert [document.lines[edit.range.start.line] for edit in format_edits(document)] == []


def binaries(document):
    found = []
    for module in document.modules:
        try:
            found.append(serialize(document, module).data)
        except Refused:
            found.append(None)
    return found


def without_names(binary):
    """The instructions, less OpName and the string in each OpEntryPoint."""
    words, kept, at = memoryview(binary or bytes(20)).cast("I").tolist(), [], 5
    while at < len(words):
        opcode, *operands = words[at] & 0xFFFF, *words[at + 1 : at + (words[at] >> 16)]
        at += len(operands) + 1
        if opcode == 15:
            last = next(index for index in range(2, len(operands)) if operands[index] < 2**24)
            del operands[2 : last + 1]
        if opcode != 5:
            kept.append((opcode, operands))
    return kept


def test_neither_formatting_nor_renaming_changes_a_corpus_binary():
    rng, compared, renames = random.Random(0), 0, 0
    for path in corpus_files():
        document = analyse(path.read_text(), least=Severity.ERROR)
        before = binaries(document)
        if not any(before):
            continue
        compared += sum(map(bool, before))
        document.replace(formatted(re.sub(r"(?m)^ +", " ", document.text)))
        assert binaries(document) == before, path
        assert format_edits(document) == []
        places = [
            Position(number, match.start())
            for number, line in enumerate(document.lines)
            for match in re.finditer(r"[%^@]|[#!]\w+\b(?!\.)", line.partition("//")[0])
        ]
        # Everything in a test file is renamed, and a sample of each long kernel.
        chosen = rng.sample(places, 200) if "kernels" in path.parts and len(places) > 200 else places
        mentions = filter(None, (mention_at(document, place) for place in chosen))
        edits = []
        for definition in dict.fromkeys(mention.entity.definition for mention in mentions):
            renames += 1
            try:
                edits += rename(document, definition.start, f"fresh{renames}")
            except DoubtfulRename as doubt:
                edits += [each for each in doubt.edits if "//" not in document.lines[each.range.start.line][: each.range.start.column]]  # fmt: skip
        document.replace(apply_edits(document.text, edits))
        assert [*map(without_names, binaries(document))] == [*map(without_names, before)], path
    assert compared > 100 and renames > 3000
