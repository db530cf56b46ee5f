import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.ide.analyses.kernel_config import completions, hover, inlay_hints
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position, Range, TextEdit
from tests.checks.kernel_config.kernels import BATCH_PROMOTE, CONVOLUTION, COOPERATIVE, PROMOTE, SPELLINGS
from tests.support import at_cursor


def cursor(text, old, new):
    assert old in text
    return at_cursor(text.replace(old, new, 1))


def hovered(text, word):
    found = hover(*cursor(text, word, word[0] + "‸" + word[1:]))
    return found and found.markdown


def offered(kernel, old, new):
    return [int(item.label) for item in completions(*cursor(kernel.text(), old, new))]


def with_hints(text):
    document = analyse(text)
    hints = inlay_hints(document, Range(Position(0, 0), document.buffer.end))
    return apply_edits(text, [TextEdit(Range(hint.position, hint.position), hint.label) for hint in hints])


def test_hover_names_the_levels_and_adds_up_the_costs():
    assert hovered(COOPERATIVE.text(), "tile_sizes").split("\n") == [
        "**CooperativeMatrixVectorize** for `linalg.matmul` on line 6",
        "",
        "|  | M | N | K |",
        "| --- | --: | --: | --: |",
        "| extent | 192 | 384 | 96 |",
        "| workgroup tile | 64 | 64 |  |",
        "| subgroup tile | 32 | 32 |  |",
        "| reduction tile | 0 | 0 | 32 |",
        "| native tile | 16 | 16 | 16 |",
        "",
        "- Workgroups: 18 (3 along M × 6 along N)",
        "- Invocations per workgroup: 128 (64 × 2 × 1), of at most 512",
        "- Subgroups per workgroup: 4 of 32 lanes",
        "- Workgroup memory: 19456 bytes (2 × 4096 for A + 2 × 4096 for B + 3072 of row padding), of at most 65536",
    ]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("word", ["tile_sizes", "[16", "translation_info", "lowering_config"])
def test_hover_works_on_every_part_of_every_spelling(spelling, word):
    assert "Workgroups: 36 (6 along M × 6 along N)" in hovered(PROMOTE.text(spelling), word)


def test_hover_leaves_the_rest_of_the_file_to_others():
    assert [hovered(PROMOTE.text(), word) for word in ("linalg.matmul", "ins(", "subgroup_size_choices")] == [
        None
    ] * 3


def test_hover_leaves_the_function_s_target_alone():
    assert hovered(PROMOTE.text("today-function"), "subgroup_size_choices") is None


def test_hover_says_what_is_exceeded_or_unknown():
    assert "**over the limit of 1024**" in hovered(PROMOTE.but(max_memory=1024).text(), "tile_sizes")
    unknown = hovered(PROMOTE.but(has_target=False, shape=("?", 384, 96)).text(), "tile_sizes")
    assert "Workgroups: not known (? along M × 6 along N)" in unknown
    assert "No target is known" in unknown


def test_hover_on_a_shared_alias_shows_each_user():
    second = (
        PROMOTE.but(shape=(64, 64, 64)).function([], "compilation_info = #both").replace("@main", "@second")
    )
    text = hovered(PROMOTE.text() + second, "tile_sizes")
    assert "Workgroups: 36" in text and "Workgroups: 2 " in text


def test_hints_name_levels_and_dimensions():
    text = with_hints(BATCH_PROMOTE.text())
    assert "[workgroup:[B:1, M:32, N:64, K:16]]" in text and "[x:16, y:8, z:1]" in text
    assert (
        "thread:[N:0, OH:2, OW:2, OC:2], reduction:[N:0, OH:0, OW:0, OC:0, KH:1, KW:1, IC:4]"
        in with_hints(CONVOLUTION.text("2023"))
    )
    assert "[K:32, N:64, M:16]" in with_hints(PROMOTE.but(op="reordered").text("today-function"))


def test_hints_keep_to_the_range():
    hints = inlay_hints(analyse(PROMOTE.text()), Range(Position(1, 0), Position(2, 0)))
    assert [hint.label for hint in hints] == ["x:", "y:", "z:"]


@pytest.mark.parametrize("typed", ["[32, 64, 1‸6]", "[32, 64, ‸]", "[32, 64, 7‸]"])
def test_completion_offers_the_divisors(typed):
    assert offered(PROMOTE, "[32, 64, 16]", typed) == [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 96]


def test_completion_counts_commas_and_replaces_the_digits():
    assert offered(PROMOTE, "[16, 8, 1]", "[‸, 8, 1]") == [4, 8, 16, 32, 64]
    document, position = cursor(PROMOTE.text(), "[16, 8, 1]", "[1‸6, 8, 1]")
    assert document.buffer.slice(completions(document, position)[0].range) == "16"


def test_completion_keeps_the_other_rules():
    assert offered(COOPERATIVE, "[64, 2, 1]", "[‸64, 2, 1]") == [64]
    assert offered(COOPERATIVE, "[0, 0, 32]", "[0, 0, ‸]") == [16, 32, 48, 96]
    assert offered(PROMOTE.but(max_memory=3072), "[32, 64, 16]", "[32, 64, ‸]") == [1, 2, 3, 4, 6, 8, 12, 16]
    assert offered(COOPERATIVE, "[0, 0, 32]", "[‸0, 0, 32]") == [0]
    assert offered(CONVOLUTION, "1, 1, 4]", "‸, 1, 4]") == [1]


def test_completion_says_what_else_must_change():
    items = completions(*cursor(COOPERATIVE.with_tile(1, 0, 40).text(), "[[64,", "[[‸,"))
    assert items and all(", with subgroup tile M = " in item.detail for item in items)


def test_completion_is_silent_where_no_rule_chooses():
    assert offered(CONVOLUTION, "[0, 0, 0, 0, 1", "[‸0, 0, 0, 0, 1") == []
    assert offered(PROMOTE, "tile_sizes", "tile‸_sizes") == []
