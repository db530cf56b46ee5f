from spirv_mlir.checks import registry
from spirv_mlir.model.scopes import each_visible_value, origin
from tests.support import assert_findings, assert_fix, at_cursor, codes, reports


def test_names():
    assert_findings("""
        func.func @f(%a: i32, %c: i1) {
          %x = spirv.SNegate %nothing : i32
        //                   ^^^^^^^^ undefined-value
          %y = spirv.SNegate %late : i32
        //                   ^^^^^ dominance
          %late = spirv.Not %c : i32 // spirv-mlir: ignore[type-mismatch]
          %a = spirv.Undef : i32
        //^^ redefined-value
          spirv.Branch ^nowhere
        //             ^^^^^^^^ undefined-block
          ^twice:
          return
          ^twice:
        //^^^^^^ redefined-block
          return
        }
        func.func private @f()
        //                ^^ redefined-symbol
    """)


def test_a_value_must_be_defined_on_every_path():
    assert_findings("""
        func.func @f(%c: i1) {
          spirv.BranchConditional %c, ^left, ^join
        ^left:
          %x = spirv.Constant 1 : i32
          spirv.Branch ^join
        ^join:
          %y = spirv.Not %x : i32
        //               ^^ dominance
          return
        ^never:
          %z = spirv.Not %x : i32
          return
        }
    """)


def test_a_block_further_down_may_dominate():
    assert (
        codes("""
        func.func @f() {
          spirv.Branch ^define
        ^use:
          %y = spirv.Not %x : i32
          return
        ^define:
          %x = spirv.Constant 1 : i32
          spirv.Branch ^use
        }
    """)
        == []
    )


def test_a_name_is_free_again_after_its_region_and_unseen_there():
    body = "func.func @f() {\n a.b {\n %x = spirv.Constant 1 : i32\n a.end\n }\n {}\n return\n}"
    assert codes(body.replace("{}", "%x = spirv.Constant 2 : i32")) == []
    assert codes(body.replace("{}", "%y = spirv.Not %x : i32")) == ["undefined-value"]


def test_result_numbers():
    source = 'func.func @f() {\n %p:2 = "a.b"() : () -> (i32, f32)\n spirv.FNegate %p#N : f32\n return\n}'
    assert [codes(source.replace("N :", f"{n} :")) for n in range(3)] == [
        ["type-mismatch"],
        [],
        ["undefined-value"],
    ]


def test_a_misspelt_value_is_mended():
    source = "func.func @f(%count: i32) {\n  %b = spirv.Not %NAME : i32\n  return\n}"
    assert_fix(source.replace("NAME", "cuont"), source.replace("NAME", "count"))


def test_what_is_in_sight():
    document, cursor = at_cursor("""
        func.func @f(%n: index) {
          %a = spirv.Constant 1 : i32
          %r = scf.for %i = %n to %n step %n {
            %b = spirv.Constant 1 : i32
            ‸
            %c = spirv.Constant 1 : i32
          }
          return
        }
    """)
    values = list(each_visible_value(document.block_at(cursor), cursor))
    assert [value.name for value in values] == ["%b", "%i", "%n", "%a"]
    assert str(origin(values[2]).type) == "index"


def test_a_suppression_on_its_own_line_covers_the_next_op_only():
    found = reports("""
        // spirv-mlir: ignore[undefined-value, syntax]
        %a = spirv.Not
               %x : i32
        %b = spirv.Not %x : i32
    """)
    assert [report.range.start.line for report in found] == [4]


def test_a_check_that_throws_takes_nothing_else_down(monkeypatch):
    monkeypatch.setattr(registry, "RULES", dict(registry.RULES))
    registry.check("throws", "op", ops=["spirv.Not"])(lambda op: 1 / 0)
    try:
        found = reports("%a = spirv.Not %x : i32\n%b = spirv.Not %a : i32\n")
    finally:
        registry.CHECKS.pop()
    assert [report.code for report in found] == ["internal-error", "undefined-value"]
    assert "`throws`" in found[0].message


def test_the_second_block_dominates_only_if_the_entry_has_no_other_way():
    text = """
        func.func @f(%c: i1) {
          BRANCH
        ^first:
          %x = spirv.Constant 1 : i32
          spirv.Branch ^second
        ^second:
          %y = spirv.Not %x : i32
          return
        }
    """
    assert codes(text.replace("BRANCH", "spirv.Branch ^first")) == []
    assert codes(text.replace("BRANCH", "spirv.Branch ^second")) == ["dominance"]
    assert codes(text.replace("BRANCH", "spirv.BranchConditional %c, ^first, ^second")) == ["dominance"]
