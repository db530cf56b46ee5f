import random

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.interruption import Interrupted, yielding_to
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.settings import Settings
from tests.checks.banks.kernels import COUNTER, ID, accesses, accesses_in, degrees, kernel, loop, ways, when
from tests.support import EXAMPLES, assert_findings, codes, reports, shared

COLUMN = "%i = IMul %x, %c32\n"


def square(columns, element="f32"):
    return f"!spirv.array<32 x !spirv.array<{columns} x {element}>>"


def padding(body, **options):
    return accesses(kernel(body, **options))[0].pattern.padding


@pytest.mark.parametrize(
    ("tile", "indices", "expected"),
    [
        (square(32), "%x, %c0", 32),
        (square(33), "%x, %c0", 1),
        (square(32), "%c3, %c5", 1),
        (square(32), "%shared, %x", 1),
        (square(34), "%x, %shared", 2),
    ],
)
def test_walks_of_a_tile(tile, indices, expected):
    assert ways(f"load {indices}", tile=tile) == [expected]


@pytest.mark.parametrize(
    ("element", "stride", "expected"),
    [
        ("vector<4xf32>", 1, 1),
        ("vector<4xf32>", 2, 2),
        ("vector<4xf32>", 8, 8),
        ("f64", 16, 16),
        ("f16", 1, 1),
        ("f16", 32, 16),
        ("i8", 8, 2),
    ],
)
def test_width_sets_the_phases_and_the_sharing_of_words(element, stride, expected):
    assert ways(
        f"%i = IMul %x, %c{stride}\nload %i", tile=f"!spirv.array<4096 x {element}>", element=element
    ) == [expected]


def test_strides_and_member_offsets_count():
    assert ways("load %x", tile="!spirv.array<64 x f32, stride=16>") == [4]
    assert ways("load %x, %c1", tile="!spirv.array<64 x !spirv.struct<(f32, f32)>>") == [2]


def test_workgroup_size_lays_out_the_lanes():
    assert ways("load %y, %x", tile=square(32), size="8, 8, 1") == [4]
    assert ways("load %x, %y", tile=square(32), size="4, 2, 1") == [4]
    assert ways("load %x, %y", tile=square(32), size="") == [None]
    abi = "attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 2, 1]>}"
    assert ways("load %x, %y", tile=square(32), size="", attributes=abi) == [16]


def test_called_function_has_the_size_that_all_entry_points_have():
    text = kernel("load %x, %y", tile=square(32), size="8, 4, 1").replace("func @main", "func @helper")
    text = text.replace(
        "  spirv.EntryPoint", '  spirv.func @main() "None" {\n    spirv.Return\n  }\n  spirv.EntryPoint'
    )
    document = analyse(text)
    assert degrees(accesses_in(document)) == [8]
    row = len(document.lines) - 3
    document.edit(
        Range(Position(row, 0), Position(row, 99)), '  spirv.ExecutionMode @main "LocalSize", 16, 2, 1'
    )
    assert "16-way" in next(report.message for report in document.reports() if report.code == "bank-conflict")
    other = 'spirv.func @other() "None" {\nspirv.Return\n}\nspirv.EntryPoint "GLCompute" @other\n'
    document.edit(Range(Position(row, 0), Position(row, 0)), other)
    assert degrees(accesses_in(document)) == [None]


def test_banks_and_lanes_come_from_the_target_unless_set():
    target = 'attributes {iree.gpu.target = #iree_gpu.target<arch = "x", features = "", wgp = <subgroup_size_choices = [64], workgroup_memory_bank_count = 64>>}'
    options = {"size": "64, 1, 1", "attributes": target}
    assert ways(COLUMN + "load %i", **options) == [32]
    assert ways(COLUMN + "load %i", {"lanes": 16}, **options) == [8]
    assert ways(COLUMN + "load %i", {"banks": 16}, **options) == [16]
    assert ways(COLUMN + "load %i", {"target": "cdna4", "lanes": 32}) == [16]


def test_a_wave_of_rdna_reaches_32_of_its_64_banks():
    target = 'attributes {iree.gpu.target = #iree_gpu.target<arch = "", wgp = <mma = [<WMMAR3_F32_16x16x16_F16>], workgroup_memory_bank_count = 64>>}'
    assert ways(COLUMN + "load %i", attributes=target) == [32]
    assert ways(COLUMN + "load %i", {"target": "rdna4"}) == [32]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("LocalInvocationIndex", 32), ("SubgroupLocalInvocationId", 32), ("SubgroupId", 1), ("SampleId", None)],
)
def test_scalar_built_ins(name, expected):
    body = '%a = spirv.mlir.addressof @b : !spirv.ptr<i32, Input>\n%b = Load "Input" %a\nload %b, %c0'
    declaration = f'spirv.GlobalVariable @b built_in("{name}") : !spirv.ptr<i32, Input>'
    assert ways(body, tile=square(32), size="8, 8, 1", declarations=declaration) == [expected]


def test_built_in_read_through_an_access_chain_and_vector_arithmetic():
    body = f"""%a = AccessChain %id_address[%c1] : {ID}, i32 -> !spirv.ptr<i32, Input>
        %row = Load "Input" %a
        load %row, %c0
        %scale = Constant dense<[1, 2, 1]> : vector<3xi32>
        %v = IMul %id, %scale : vector<3xi32>
        %w = VectorShuffle [1 : i32, 0 : i32] %v, %v : vector<3xi32>, vector<3xi32> -> vector<2xi32>
        %u = CompositeInsert %c0, %w[1 : i32] : i32 into vector<2xi32>
        %first = CompositeExtract %u[0 : i32] : vector<2xi32>
        %second = CompositeExtract %u[1 : i32] : vector<2xi32>
        load %first, %second"""
    assert ways(body, tile=square(32), size="2, 16, 1") == [16, 16]


def test_data_is_shared_only_if_its_address_is():
    assert ways(
        "load %x\nload %l0\nload %c0\n%i = IAdd %l2, %x\nload %i",
        tile="!spirv.array<64 x i32>",
        element="i32",
    ) == [1, None, 1, 1]


def test_specialization_constant_counts_as_its_default():
    body = "%n = spirv.mlir.referenceof @pitch : i32\n%i = IMul %x, %n\nload %i"
    assert ways(body, declarations="spirv.SpecConstant @pitch = 8 : i32") == [8]


def test_division_by_a_run_time_value_is_unknown():
    assert ways("%i = UDiv %x, %shared\nload %i\n%j = UDiv %c1, %shared\nload %j") == [None, 1]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("%b = ULessThan %x, %c4", [4, 28]),
        ("%b = ULessThan %x, %shared", [32, 32]),
        ("%p = ULessThan %x, %c4\n%q = ULessThan %x, %shared\n%b = LogicalAnd %p, %q : i1", [4, 32]),
        ("%p = ULessThan %x, %c4\n%q = IEqual %c0, %shared\n%b = LogicalOr %p, %q : i1", [32, 28]),
        ("%b = UGreaterThanEqual %x, %c62", [2, 32]),
        ("%b = IEqual %x, %c99", [1, 32]),
    ],
)
def test_conditions_switch_off_only_lanes_that_are_known_to_fail(condition, expected):
    assert ways(
        f"{COLUMN}{condition}\n" + when("%b", "load %i", "load %i") + "\nload %i", size="64, 1, 1"
    ) == [*expected, 32]


def returns(condition, before=""):
    return (
        when(condition, before + "\nRETURN").replace("RETURN\n        spirv.Branch ^merge", "spirv.Return")
        + "\n"
    )


HIGH, ODD = "%high = UGreaterThanEqual %x, %c2\n", "%bit = UMod %x, %c2\n%odd = IEqual %bit, %c1\n"
EARLY_RETURNS = {
    "load %i\n" + returns("%high", "load %i") + "load %i": [32, 30, 2],
    returns("%high") + returns("%odd") + "load %i": [1],
    returns("%high") + when("%odd", "load %i", "load %i"): [1, 1],
    when("%high", returns("%odd") + "load %i", "load %i") + "\nload %i": [15, 2, 17],
    loop("%k", "%c0", "%c9", "%c1", returns("%odd") + "load %i") + "\nload %i": [16, 16],
    "%b = ULessThan %shared, %x\n" + returns("%b") + "load %i": [32],
    """spirv.BranchConditional %high, ^test, ^on
    ^test:
    spirv.BranchConditional %odd, ^out, ^on
    ^out:
    spirv.Return
    ^on:
    load %i""": [17],
}


@pytest.mark.parametrize(("body", "expected"), EARLY_RETURNS.items(), ids=range(len(EARLY_RETURNS)))
def test_lanes_that_returned_are_off(body, expected):
    assert ways(COLUMN + HIGH + ODD + body) == expected


@pytest.mark.parametrize("size", ["32, 1, 1", ""])
def test_workgroup_size_built_in_overrides_the_mode(size):
    declarations = """spirv.SpecConstant @four = 4 : i32
    spirv.SpecConstant @eight = 8 : i32
    spirv.SpecConstant @one = 1 : i32
    "spirv.SpecConstantComposite"() {sym_name = "size", type = vector<3xi32>, constituents = [@four, @eight, @one], built_in = "WorkgroupSize"} : () -> ()"""
    assert ways("load %x, %y", tile=square(32), size=size, declarations=declarations) == [4]


def test_an_interrupted_evaluation_leaves_nothing_wrong_behind():
    chain = "\n".join(f"%v{n + 1} = IMul %v{n}, %c3" for n in range(500))
    document = analyse(
        kernel(f"%v0 = IMul %x, %c32\n{chain}\nload %v500"), Settings(ignore=("bank-conflict",))
    )
    for allowed in (0, 2):
        with pytest.raises(Interrupted), yielding_to(iter([False] * allowed + [True]).__next__):
            accesses_in(document)
    assert degrees(accesses_in(document)) == [32]


def test_switch_cases_are_conditions():
    body = """%k = UMod %x, %c4
        spirv.mlir.selection {
        spirv.Switch %k : i32, [default: ^other, 1: ^one]
        ^one:
        load %i
        spirv.Branch ^merge
        ^other:
        load %i
        spirv.Branch ^merge
        ^merge:
        spirv.mlir.merge
        }"""
    assert ways(COLUMN + body) == [8, 24]


def test_loops():
    assert ways(loop("%k", "%c0", "%shared", "%c1", "load %x, %k"), tile=square(32)) == [32]
    assert ways(loop("%k", "%x", "%c8", "%c32", "load %k, %c0"), tile=square(32)) == [8]
    assert ways(loop("%k", "%c0", "%c99", "%x", "load %k, %c0"), tile=square(32)) == [None]
    triangle = "%b = ULessThanEqual %x, %k\n" + when("%b", "load %x, %k")
    assert ways(loop("%k", "%c0", "%c32", "%c1", triangle), tile=square(32)) == [32]


def test_values_merge_lane_by_lane():
    body = """%b = ULessThan %x, %c5
        %r = spirv.mlir.selection -> i32 {
        spirv.BranchConditional %b, ^then, ^merge(%c0 : i32)
        ^then:
        spirv.Branch ^merge(%i : i32)
        ^merge(%m: i32):
        spirv.mlir.merge %m : i32
        }
        load %r"""
    assert ways(COLUMN + body) == [5]


def store(value, variable="%v"):
    return f'spirv.Store "Function" {variable}, {value} : i32\n'


def fetch(name):
    return f'{name} = Load "Function" %v\nload {name}\n'


VARIABLE = f"%v = Variable : {COUNTER}\n"
THROUGH_VARIABLES = {
    VARIABLE + store("%i") + fetch("%a") + store("%x") + fetch("%b"): [32, 1],
    VARIABLE + fetch("%a"): [None],
    f"%v = Variable init(%c4) : {COUNTER}\n" + fetch("%a"): [1],
    VARIABLE + store("%c0") + "%b = ULessThan %x, %c6\n" + when("%b", store("%i")) + "\n" + fetch("%a"): [6],
    VARIABLE + store("%i") + loop("%k", "%c0", "%c9", "%c1", fetch("%a") + "%n = IAdd %a, %c1\n" + store("%n")): [32],
    VARIABLE + store("%c0") + loop("%k", "%c0", "%c9", "%c1", fetch("%a") + "%n = IAdd %a, %i\n" + store("%n")): [None],
    VARIABLE + loop("%k", "%c0", "%c9", "%c1", "%n = IAdd %k, %i\n" + store("%n")) + "\n" + fetch("%a"): [32],
    VARIABLE + loop("%k", "%c0", "%x", "%c32", store("%k")) + "\n" + fetch("%a"): [None],
}  # fmt: skip


@pytest.mark.parametrize(("body", "expected"), THROUGH_VARIABLES.items(), ids=range(len(THROUGH_VARIABLES)))
def test_values_pass_through_function_variables(body, expected):
    assert ways(COLUMN + body) == expected


def test_component_of_a_vector_variable_is_followed_through_a_store():
    vector = "!spirv.ptr<vector<3xi32>, Function>"
    body = f"""%v = Variable : {vector}
        spirv.Store "Function" %v, %id : vector<3xi32>
        %part = AccessChain %v[%c1] : {vector}, i32 -> {COUNTER}
        %other = AccessChain %v[%c1] : {vector}, i32 -> {COUNTER}
        %row = Load "Function" %part
        load %row, %c0"""
    document = analyse(kernel(body, tile=square(32), size="2, 16, 1"))
    assert degrees(accesses_in(document)) == [16]
    start = Position(next(row for row, line in enumerate(document.lines) if "%row =" in line), 0)
    document.edit(Range(start, start), store("%c0", "%other"))
    assert degrees(accesses_in(document)) == [1]


def test_long_chains_and_cycles_end():
    chain = "\n".join(f"%v{n + 1} = IMul %v{n}, %c3" for n in range(3000))
    assert ways(f"%v0 = IMul %x, %c32\n{chain}\nload %v3000") == [32]
    assert degrees(accesses_in(analyse(kernel("%a = IAdd %b, %x\n%b = IAdd %a, %x\nload %a\nload %b")))) == [
        None,
        None,
    ]


def test_padding_of_nested_and_flat_arrays():
    assert padding("load %x, %c0", tile=square(32)) == (1, 32, 1)
    assert padding("load %y, %x", tile=square(32), size="8, 4, 1") == (8, 32, 1)
    assert padding(
        "%r = ShiftLeftLogical %y, %c5 : i32, i32\n%i = BitwiseOr %r, %x\nload %i", size="8, 4, 1"
    ) == (8, 32, 1)
    assert padding("%r = IMul %x, %c64\n%i = IAdd %r, %shared\nload %i") == (1, 64, 1)
    assert padding("%i = IMul %x, %c2\nload %c0, %i", tile=square(64)) is None
    assert padding("load %x") is None


def test_four_ways_or_more_is_an_info_on_the_pointer():
    source = kernel("%two = IMul %x, %c2\nload %two\n%four = IMul %x, %c4\nload %four")
    marked = source.replace("%p3 : f32\n", "%p3 : f32\n    //" + " " * 27 + "^^^ bank-conflict\n")
    assert_findings(marked, Severity.INFO, select=("bank",))
    (report,) = reports(source, select=("bank",))
    assert report.severity == Severity.INFO
    assert "4-way bank conflict in `@tile`" in report.message and "model" in report.message


def test_example_has_one_conflict_that_its_advice_removes():
    text = (EXAMPLES / "transpose.mlir").read_text()
    assert codes(text, Severity.INFO) == ["bank-conflict"]
    assert codes(text.replace("!spirv.array<32 x f32>", "!spirv.array<33 x f32>"), Severity.INFO) == []


def test_every_plain_access_of_real_kernels_gets_a_number():
    found = [
        access for path in shared("corpus/kernels").glob("*.mlir") for access in accesses(path.read_text())
    ]
    plain = [access for access in found if "cooperative" not in getattr(access, "reason", "")]
    assert len(plain) > 300 and None not in degrees(plain)


@pytest.mark.parametrize("seed", range(3))
def test_edits_give_what_a_fresh_analysis_does(seed):
    rng = random.Random(seed)
    inner = "%b = ULessThan %x, %c6\n" + when("%b", "load %i\n" + store("%k"), "load %j") + "\n" + fetch("%a")
    body = f"{COLUMN}%j = IMul %y, %c64\n{VARIABLE}{store('%i')}" + loop(
        "%k", "%j", "%c199", "%c1", inner + "load %k"
    )
    text = kernel(f"{body}\n{fetch('%after')}", size="16, 4, 1")
    swaps = [
        ("%x", "%y"),
        ("%i", "%j"),
        ("%k", "%x"),
        ("%c1", "%x"),
        ("%j", "%nothing"),
        ("32", "8"),
        ("16,", "2,"),
        (": i32", ""),
        ("%b ", "%bb "),
        ("Local", "Global"),
        ("^then,", "^else,"),
    ]
    document, original = analyse(text), text.split("\n")
    for _ in range(60):
        lines = document.lines
        row = rng.randrange(1, len(lines) - 2)
        whole = Range(Position(row, 0), Position(row + 1, 0))
        fitting = [lines[row].replace(old, new) for old, new in swaps if old in lines[row]]
        old, new = (
            lines[row] + "\n",
            rng.choice([*fitting, "", f"{rng.choice(original)}\n{lines[row]}", f"{store('%x')}{lines[row]}"])
            + "\n",
        )
        undo = Range(whole.start, Position(row + new.count("\n"), 0))
        for where, typed in [(whole, new), (undo, old)][: 1 + (rng.random() < 0.9)]:
            document.edit(where, typed)
            fresh = analyse(document.text)
            seen = [
                [
                    (r.range, r.message)
                    for r in each.reports()
                    if r.code in ("bank-conflict", "internal-error")
                ]
                for each in (document, fresh)
            ]
            assert seen[0] == seen[1]
            assert degrees(accesses_in(document)) == degrees(accesses_in(fresh))
