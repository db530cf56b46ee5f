import re
import textwrap

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.ide.analyses import shapes
from spirv_mlir.rewrite.shape_lowering import lower
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position, Range
from tests.support import EXAMPLES, at_cursor, codes

EXAMPLE = (EXAMPLES / "shapes.mlir").read_text()


def spelled(text):
    """`S` is `!shape.shape`, and `R[2,?]` a ranked shape."""
    return re.sub(
        r"\bR(\[[\d?,]*\])",
        r"!shapex.ranked_shape<\1>",
        re.sub(r"\bS\b", "!shape.shape", textwrap.dedent(text)),
    )


def lowered(text):
    document = analyse(spelled(text))
    assert codes(document.text, least=1) == []
    edits, errors = lower(document, document.pieces[0].root.body[0])
    return apply_edits(document.text, edits), errors


def assert_lowers(text, expected):
    result, errors = lowered(text)
    assert (result, errors) == (spelled(expected), [])
    assert codes(result) == []


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("%bat‸ch =", "`[2, 5]`"),
        ("%batch, %mat‸rix", "`[?, 4]`"),
        ("shape.con‸cat", "`[2, 5, ?, 4]`"),
        ("%col‸umns =", "`4`"),
        ("%c‸0 =", None),
        ("%l‸hs:", None),
    ],
)
def test_hover(place, expected):
    found = shapes.hover(*at_cursor(EXAMPLE.replace(place.replace("‸", ""), place, 1)))
    assert expected in found.markdown if expected else found is None


def test_inlay_hints_follow_each_name():
    document = analyse(EXAMPLE)
    hints = shapes.inlay_hints(document, Range(Position(0, 0), document.buffer.end))
    named = {document.lines[line][:column].split()[-1]: label for (line, column), label, _ in hints}
    assert len(named) == 9
    assert (named["%lhs_shape"], named["%lhs_matrix"], named["%result"]) == (
        "[2, 1, ?, 8]",
        "[?, 8]",
        "[2, 5, ?, 4]",
    )


def test_action_converts_its_function_or_says_why_not():
    here = Range(Position(2, 3), Position(2, 3))
    (action,) = shapes.actions(analyse(EXAMPLE + EXAMPLE.replace("@result", "@other")), here)
    converted = apply_edits(EXAMPLE, action.edits)
    assert not re.search(r"[ \"!]shape\.", converted) and codes(converted) == []
    assert shapes.actions(analyse(converted), here) == []
    (action,) = shapes.actions(analyse(EXAMPLE.replace("5x8x4xf32", "*xf32")), here)
    assert "unranked" in action.disabled and not action.edits


def test_comments_locations_and_attributes_stay():
    assert_lowers(
        """
        func.func @f(%t: tensor<?x4xf32>) {
          // above
          %a = shape.shape_of %t {note = "// no comment"} // inside
              : tensor<?x4xf32> -> tensor<2xindex> loc("a":1:2) // after
          %b = shape.from_extent_tensor %a : tensor<2xindex> // dropped
          %c = "shapex.from_extent_tensor"(%a) : (tensor<2xindex>) -> R[?,?]
          "x.use"(%b, %c)   : (S, R[?,?]) -> ()
          return
        }""",
        """
        func.func @f(%t: tensor<?x4xf32>) {
          // above
          // inside
          %a = shapex.get_ranked_shape %t {note = "// no comment"} : tensor<?x4xf32> -> R[?,4] loc("a":1:2) // after
          // dropped
          "x.use"(%a, %a)   : (R[?,4], R[?,4]) -> ()
          return
        }""",
    )


def test_results_that_share_a_name_get_their_own():
    assert_lowers(
        """
        func.func @f(%head: index) {
          %0 = arith.constant -1 : index
          %c7 = arith.constant 7 : index
          %1 = shape.from_extents %head, %c7 : index, index
          %2:2 = "shape.split_at"(%1, %0) : (S, index) -> (S, S)
          x.print %2#1, %2#0 : S, S
          return
        }""",
        """
        func.func @f(%head: index) {
          %0 = arith.constant -1 : index
          %c7 = arith.constant 7 : index
          %1 = shapex.make_ranked_shape %head : (index) -> R[?,7]
          %head_0 = "shapex.gather_extents"(%1) {indices = dense<0> : tensor<1xi64>} : (R[?,7]) -> R[?]
          %tail = "shapex.gather_extents"(%1) {indices = dense<1> : tensor<1xi64>} : (R[?,7]) -> R[7]
          x.print %tail, %head_0 : R[7], R[?]
          return
        }""",
    )


def test_tensors_are_bridged_where_they_enter_and_leave():
    assert_lowers(
        """
        func.func @f(%e: tensor<2xindex>, %p: i1) -> tensor<2xindex> {
          %a = shape.const_shape [3] : tensor<1xindex>
          %b = shape.broadcast %e, %a : tensor<2xindex>, tensor<1xindex> -> tensor<2xindex>
          scf.if %p {
            x.fill %a : tensor<1xindex>
          }
          return %b : tensor<2xindex>
        }""",
        """
        func.func @f(%e: tensor<2xindex>, %p: i1) -> tensor<2xindex> {
          %a = shapex.const_ranked_shape : R[3]
          %shape = "shapex.from_extent_tensor"(%e) : (tensor<2xindex>) -> R[?,?]
          %b = "shapex.ranked_broadcast_shape"(%a, %shape) {lhs_broadcast_dimensions = dense<1> : tensor<1xi64>, rhs_broadcast_dimensions = dense<[0, 1]> : tensor<2xi64>} : (R[3], R[?,?]) -> R[?,3]
          scf.if %p {
            %extents = "shapex.to_extent_tensor"(%a) : (R[3]) -> tensor<1xindex>
            x.fill %extents : tensor<1xindex>
          }
          %extents_0 = "shapex.to_extent_tensor"(%b) : (R[?,3]) -> tensor<2xindex>
          return %extents_0 : tensor<2xindex>
        }""",
    )


BLOCKS = """
func.func @f(%t: tensor<2x?xf32>, %u: tensor<2x?xf32>, %p: i1) -> (i1, !shape.size {x.y}) {
  %a = shape.shape_of %t : tensor<2x?xf32> -> S
  %b = shape.shape_of %u : tensor<2x?xf32> -> S
  cf.cond_br %p, ^loop(%a : S), ^loop(%b : S)
^end(%n: !shape.size):
  return %p, %n : i1, !shape.size
^loop(%s: S):
  %c1 = arith.constant 1 : index
  %d = shape.get_extent %s, %c1 : S, index -> !shape.size
  cf.cond_br %p, ^loop(%s : S), ^end(%d : !shape.size)
}"""


def test_blocks_and_loops():
    assert_lowers(
        BLOCKS,
        """
        func.func @f(%t: tensor<2x?xf32>, %u: tensor<2x?xf32>, %p: i1) -> (i1, index {x.y}) {
          %a = shapex.get_ranked_shape %t : tensor<2x?xf32> -> R[2,?]
          %b = shapex.get_ranked_shape %u : tensor<2x?xf32> -> R[2,?]
          cf.cond_br %p, ^loop(%a : R[2,?]), ^loop(%b : R[2,?])
        ^end(%n: index):
          return %p, %n : i1, index
        ^loop(%s: R[2,?]):
          %c1 = arith.constant 1 : index
          %d = shapex.ranked_dim %s[1] : R[2,?] -> index
          cf.cond_br %p, ^loop(%s : R[2,?]), ^end(%d : index)
        }""",
    )


@pytest.mark.parametrize("other", ["3x?", "2x?x5"])
def test_predecessors_must_agree(other):
    text = re.sub(r"(%u ?: tensor<)2x\?", rf"\g<1>{other}", BLOCKS)
    result, (error,) = lowered(text)
    assert result == spelled(text)
    assert error.range.start.line == 7 and "same shape from each" in error.message


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        ("%x = shape.shape_of %u : tensor<*xf32> -> S\n%y = shape.concat %x, %x : S, S -> S", "unranked"),
        ("%x = shape.get_extent %a, %i : tensor<2xindex>, index -> index", "`%i` is not a constant"),
        ("%x = tensor.extract %a[%i] : tensor<2xindex>", "`%i` is not a constant"),
        ("%x = shape.get_extent %a, %c5 : tensor<2xindex>, index -> index", "has no extent 5"),
        ("%x = shape.broadcast %a, %b : tensor<2xindex>, S -> S", "cannot be broadcast"),
        ("%x = shape.concat %b, %s : S, S -> S", "the rank of `%s`"),
        ("%x = shape.from_extent_tensor %e : tensor<?xindex>", "the rank of `%e`"),
        ("%x = shape.rank %a : tensor<2xindex> -> index", "no such op"),
        ("%x = shape.get_extent %a : what", "not written as"),
        ('%x = "shape.broadcast"() : () -> S', "at least one"),
        ("func.call @g(%b) : (S) -> ()", "cannot be given"),
    ],
)
def test_one_cause_gives_one_error_and_no_edit(op, reason):
    text = f"""func.func @f(%u: tensor<*xf32>, %i: index, %s: S, %e: tensor<?xindex>) {{
      %c5 = arith.constant 5 : index
      %a = shape.const_shape [2, 3] : tensor<2xindex>
      %b = shape.const_shape [4] : S
      {op}
      return
    }}
    func.func private @g(S)"""
    result, (error,) = lowered(text)
    assert result == spelled(text)
    assert error.range.start.line == 4 and reason in error.message


def test_result_type_of_a_called_function_is_not_changed():
    caller = "func.func @g(%a: tensor<2x1x?x8xf32>, %b: tensor<5x8x4xf32>) {\n%0 = call @result_shape(%a, %b) : (tensor<2x1x?x8xf32>, tensor<5x8x4xf32>) -> S\nreturn\n}"
    _, (error,) = lowered(EXAMPLE + caller)
    assert "which this file calls" in error.message
