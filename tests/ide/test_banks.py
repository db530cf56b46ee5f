from spirv_mlir.checks import analyse
from spirv_mlir.ide.analyses import banks
from spirv_mlir.text.positions import Position, Range
from tests.checks.banks.kernels import kernel
from tests.support import EXAMPLES, at_cursor

EXAMPLE = (EXAMPLES / "transpose.mlir").read_text()


def hover(text, place):
    found = banks.hover(*at_cursor(text.replace(place.replace("‸", ""), place, 1)))
    return found and found.markdown


def test_hover_draws_the_lanes_over_the_banks():
    text = hover(
        kernel("%i = IMul %x, %c16\n%j = IAdd %i, %c3\nload %j", size="6, 1, 1"), 'Lo‸ad "Workgroup"'
    )
    rows = [line.split() for line in text.split("\n") if line.startswith(("bank ", "turn "))]
    assert [(row[0], row[-13]) for row in rows] == list(
        zip(["bank", "turn", "turn", "turn"] * 2, ["3", "0", "2", "4", "19", "1", "3", "5"])
    )
    assert "3-way" in text and "padding each row of 16 elements by 1 removes it" in text and "model" in text


def test_hover_says_why_a_figure_is_unknown_and_keeps_off_other_ops():
    assert "workgroup size" in hover(kernel("load %x", size=""), 'Load "Work‸group"')
    assert hover(EXAMPLE, 'Lo‸ad "StorageBuffer"') is None
    assert hover(EXAMPLE, "GlobalVariable @ti‸le") is None


def test_hover_on_a_variable_shows_its_group():
    text = kernel('load %x\nspirv.Store "Workgroup" %p0, %l0 : f32\n%r = GL.Fma %l0, %l0, %l0 : f32')
    for place in ("GlobalVariable @ti‸le", "addressof @ti‸le", "AccessChain %ti‸le"):
        assert "`@tile`: 16384 bytes, minimum block size 4" in hover(text, place)


def test_inlay_hints_end_the_accesses_in_range():
    document = analyse(EXAMPLE)
    hints = banks.inlay_hints(document, Range(Position(0, 0), document.buffer.end))
    assert [hint.label for hint in hints] == ["1-way, no conflict", "32-way bank conflict"]
    assert all(
        column == len(document.lines[line]) and "model" in tooltip for (line, column), _, tooltip in hints
    )
    assert banks.inlay_hints(document, Range(Position(0, 0), Position(20, 0))) == []
