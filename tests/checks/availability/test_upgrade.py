"""The fix that switches to the Vulkan memory model keeps what the old model implied."""

import re

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.text.lines import apply_edits
from tests.checks.spirv.differential import rejection
from tests.support import codes, program, reports, run

TILE = "!spirv.ptr<i32, Workgroup>"
CELL = "!spirv.ptr<i32, StorageBuffer>"
MATRIX = "!spirv.coopmatrix<16x16xi32, Subgroup, MatrixA>"
BARRIER = "spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory>"
FENCE = "spirv.MemoryBarrier <Device>, <AcquireRelease|UniformMemory>"


def module(body, member="", variable=""):
    return f"""
!data = !spirv.ptr<!spirv.struct<(i32 [0{member}], i32 [4]), Block>, StorageBuffer>
spirv.module Logical GLSL450 requires #spirv.vce<v1.6, [Shader, CooperativeMatrixKHR], [SPV_KHR_cooperative_matrix]> {{
  spirv.GlobalVariable @tile : {TILE}
  spirv.GlobalVariable @data bind(0, 0) {variable} : !data
  spirv.func @main() "None" {{
    %zero = spirv.Constant 0 : i32
    %one = spirv.Constant 1 : i32
    %tile = spirv.mlir.addressof @tile : {TILE}
    %data = spirv.mlir.addressof @data : !data
    %first = spirv.AccessChain %data[%zero] : !data, i32 -> {CELL}
    %second = spirv.AccessChain %data[%one] : !data, i32 -> {CELL}
    {body}
    spirv.Return
  }}
  spirv.EntryPoint "GLCompute" @main, @tile, @data
  spirv.ExecutionMode @main "LocalSize", 1, 1, 1
}}
"""


def upgraded(text):
    [remedy] = [
        each for report in reports(text) for each in report.remedies() if "Vulkan memory" in each.title
    ]
    return apply_edits(text, remedy.edits)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (module('spirv.Store "Workgroup" %tile, %one : i32 loc("a.c":1:2) // kept'), 'spirv.Store "Workgroup" %tile, %one ["NonPrivatePointer"] : i32 loc("a.c":1:2) // kept'),
        (module('%x = spirv.Load "Workgroup" %tile ["Aligned", 4] : i32'), '["Aligned|NonPrivatePointer", 4]'),
        (module(BARRIER), "<AcquireRelease|WorkgroupMemory|MakeAvailable|MakeVisible>"),
        (module(BARRIER.replace("AcquireRelease", "SequentiallyConsistent")), "<AcquireRelease|WorkgroupMemory|Make"),
        (module(f"{FENCE}\n{BARRIER}"), "<Workgroup>, <Workgroup>, <AcquireRelease|UniformMemory|WorkgroupMemory|Make"),
        (module('spirv.Store "StorageBuffer" %first, %one : i32'), "%first, %one : i32"),
        (module(f'spirv.Store "StorageBuffer" %first, %one : i32\n{FENCE}'), '%one ["NonPrivatePointer"]'),
        (module('spirv.Store "StorageBuffer" %first, %one ["Aligned", 4] : i32', ", Coherent"), "<Aligned|MakePointerAvailable|NonPrivatePointer>, memory_access_literals = [4 : i32]"),
        (module('spirv.Store "StorageBuffer" %second, %one : i32', ", Coherent"), "%second, %one : i32"),
        (module('%x = spirv.Load "StorageBuffer" %second : i32', "", "{volatile, restrict}"), "<Volatile|MakePointerVisible|NonPrivatePointer>"),
        (module('spirv.CopyMemory "Workgroup" %tile, "StorageBuffer" %first : i32', "", "{coherent}"), "second_memory_access = #spirv.memory_access<MakePointerVisible|NonPrivatePointer>"),
        (module('spirv.CopyMemory "Workgroup" %tile, "StorageBuffer" %first : i32'), '%first ["NonPrivatePointer"], ["None"]'),
        (module(f"%x = spirv.KHR.CooperativeMatrixLoad %first, %one, <ColumnMajor> : {CELL}, i32 -> {MATRIX}", ", Coherent"), '"spirv.OpCooperativeMatrixLoadKHR"(%first, %line13_layout, %one, %line13_scope)'),
        (module(f"%x = spirv.AtomicIAdd <Device> <None> %first, %one : {CELL}", ", Volatile, Coherent"), "<QueueFamily> <Volatile>"),
        (module(f"%x = spirv.AtomicCompareExchange <Device> <AcquireRelease|UniformMemory> <None> %first, %one, %zero : {CELL}"), "<AcquireRelease|UniformMemory|MakeAvailable|MakeVisible> <None>"),
        (module('%acquire = spirv.Constant 66 : i32\n%x = "spirv.OpAtomicLoad"(%first, %one, %acquire) : (' + CELL + ", i32, i32) -> i32"), "(%first, %line14_memory, %line14_semantics)"),
    ],
)  # fmt: skip
def test_what_was_implied_is_spelt_out(text, wanted):
    result = upgraded(text)
    assert wanted in result
    assert not re.search(r"Coherent|coherent|volatile", result)
    assert codes(result) == []
    assert not rejection(analyse(result).pieces[0].modules[0], "vulkan1.3")


def test_workgroup_memory_stays_within_the_dialect():
    result = upgraded(module(f'spirv.Store "Workgroup" %tile, %one : i32\n{BARRIER}'))
    assert run(program("mlir-opt"), stdin=result).returncode == 0
