"""Fixes that add to a `requires` clause, the minimal clause, and `lint --fix` on real kernels."""

import shutil

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.ide.actions import worked_out
from spirv_mlir.ide.analyses import requires
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Range
from tests.checks.spirv.cases import module, unmarked, variant
from tests.checks.spirv.differential import rejection
from tests.support import assert_fix, at_cursor, cli, codes, reports, shared

ADD = "%a = spirv.Undef : i32; %b = spirv.IAdd %a, %a {no_signed_wrap} : i32"
DOUBLE = "%x = spirv.Constant 1.0 : f64"
ELECT = "%x = spirv.GroupNonUniformElect <Subgroup> : i1"
MATRIX = {"extensions": "SPV_KHR_cooperative_matrix", "version": "1.6"}
SAFE, UNSAFE, EDITOR = (True, True), (False, True), (False, False)


@pytest.mark.parametrize(
    ("title", "kind", "text"),
    [
        ("Add `Float64` to `requires`", SAFE, module(body=DOUBLE, needs="Shader⟦‖, Float64⟧")),
        ("Add `SPV_KHR_no_integer_wrap_decoration` to `requires`", SAFE, module(body=ADD, extensions="⟦‖SPV_KHR_no_integer_wrap_decoration⟧")),
        ("Raise the version to v1.4", EDITOR, module(body=ADD, version="⟦1.3‖1.4⟧")),
        ("Add `BFloat16TypeKHR` and `SPV_KHR_bfloat16` to `requires`", SAFE, module(body="%x = spirv.Undef : bf16", needs="Shader⟦‖, BFloat16TypeKHR⟧", extensions="⟦‖SPV_KHR_bfloat16⟧")),
        ("Add `GroupNonUniform` to `requires` and raise the version to v1.3", EDITOR, module(body=ELECT, needs="Shader⟦‖, GroupNonUniform⟧", version="⟦1.0‖1.3⟧")),
        ("Add `GenericPointer` to `requires`", UNSAFE, module(body="%x = spirv.Undef : !spirv.ptr<f32, Generic>", needs="Shader⟦‖, GenericPointer⟧")),
        ("Add `VulkanMemoryModel` to `requires` and switch to the Vulkan memory model", UNSAFE, module(models="Logical ⟦GLSL450‖Vulkan⟧", needs="Shader, CooperativeMatrixKHR⟦‖, VulkanMemoryModel⟧", **MATRIX)),
        ("Switch to the Vulkan memory model", UNSAFE, module(models="Logical ⟦GLSL450‖Vulkan⟧", needs="Shader, VulkanMemoryModel", version="1.5")),
        ("Add `Linkage` to `requires`", UNSAFE, "spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader⟦‖, Linkage⟧], []> {\n}"),
        ("Add the minimal `requires` clause", UNSAFE, module(body=DOUBLE, needs="Shader, Float64", version="1.0").replace(" requires", "⟦‖ requires").replace("]> {", "]>⟧ {")),
        ("Add `Float64` to the target environment", EDITOR, "module attributes {spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Shader⟦‖, Float64⟧], []>, #spirv.resource_limits<>>} {\nfunc.func @f() {\n" + DOUBLE + "\nreturn\n}\n}"),
        ("Add `Float64` to `requires`", SAFE, "#needs = #spirv.vce<v1.0, [Shader, Linkage⟦‖, Float64⟧], []>\nspirv.module Logical GLSL450 requires #needs {\nspirv.GlobalVariable @g : !spirv.ptr<f64, Private>\n}"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)  # fmt: skip
def test_fix(title, kind, text):
    before, after = (unmarked(variant(text, index)) for index in (1, 2))
    assert_fix(before, after, title)
    offered = {
        remedy.title: (remedy.safe, remedy.automatic) for r in reports(before) for remedy in r.remedies()
    }
    assert offered[title] == kind


@pytest.mark.parametrize(
    "text",
    [
        module(body=ELECT, version="1.0"),
        module(body="%x = spirv.Undef : !spirv.ptr<f32, Generic>", version="1.0"),
    ],
)
def test_no_fix_leaves_the_target_environment(text):
    found = [
        report for report in reports(text, target_env="vulkan1.0") if report.code == "missing-capability"
    ]
    assert [report.remedies() for report in found] == [[]]


def minimal(source):
    document, position = at_cursor(source)
    actions = [
        each
        for offered in requires.actions(document, Range(position, position))
        for each in worked_out(offered)
    ]
    return [(action.kind, apply_edits(document.text, action.edits)) for action in actions]


def test_the_minimal_clause_drops_what_is_unused_and_keeps_the_version():
    text = module(
        body=DOUBLE,
        needs="⟦Matrix, Int8, ‖⟧Shader, Float64",
        extensions="⟦SPV_KHR_8bit_storage‖⟧",
        version="1.5",
    )
    assert minimal("‸" + variant(text, 1)) == [("refactor.rewrite", variant(text, 2))]
    assert minimal("‸" + variant(text, 2)) == []


def test_the_minimal_clause_is_a_quick_fix_where_something_is_missing():
    text = module(
        body=f"⟦‸‖⟧{DOUBLE}; {ADD}",
        needs="Shader⟦‖, Float64⟧",
        extensions="⟦‖SPV_KHR_no_integer_wrap_decoration⟧",
    )
    assert minimal(variant(text, 1)) == [("quickfix", variant(text, 2))]
    assert minimal(module(body=f"‸%y = spirv.Undef : f32; {DOUBLE}")) == []


def test_no_minimal_clause_while_an_op_is_unreadable():
    assert minimal("‸" + module(body="%x = spirv.Constant 1.0 :", needs="Shader, Float64")) == []


def test_only_unsafe_fixes_change_the_memory_model(tmp_path):
    path = tmp_path / "a.mlir"
    path.write_text(
        module(body=f"{DOUBLE}; %y = spirv.Constant 1 : i64", needs="Shader, CooperativeMatrixKHR", **MATRIX)
    )
    cli("lint", "--fix", path)
    assert codes(path.read_text()) == ["memory-model-mismatch"]
    cli("lint", "--fix", "--unsafe-fixes", path)
    assert codes(path.read_text()) == []


def test_fixes_make_every_real_kernel_valid(tmp_path):
    paths = [shutil.copyfile(path, tmp_path / path.name) for path in shared("corpus/kernels").glob("*.mlir")]
    versions = [analyse(path.read_text()).modules[0].form.attr("vce_triple").version for path in paths]
    assert paths
    assert cli("lint", "--fix", "--unsafe-fixes", tmp_path).returncode == 0
    for path, version in zip(paths, versions):
        document = analyse(path.read_text())
        assert [report.message for report in document.reports() if report.severity <= 2] == []
        assert document.modules[0].form.attr("vce_triple").version == version
        assert rejection(document.modules[0]) == "", path.name
