from spirv_mlir.ide.hover import hover
from spirv_mlir.ide.names import definitions
from tests.models import DYNAMIC, dispatch, model
from tests.support import at_cursor

COMMANDS = dispatch("%t", "%t", to="%in", name="square").replace("::@square", "::@squ‸are")


def test_hover_on_a_dispatch_shows_its_launch():
    text = hover(*at_cursor(model(COMMANDS))).markdown
    assert "workgroups: 4 × 1 × 1, of 1 × 1 × 1 invocations each\n- push constants: 0, 4" in text
    assert "binding 1: 32 bytes from 0 on, in one buffer with binding 0" in text


def test_hover_marks_what_depends_on_a_dynamic_size():
    assert "push constants: 0, ?" in hover(*at_cursor(model(COMMANDS, extent=DYNAMIC))).markdown


def test_definition_leads_to_the_kernel():
    document, position = at_cursor(model(COMMANDS))
    (place,) = definitions(document, position)
    assert document.lines[place.start.line].strip().startswith("spirv.func @square(")
