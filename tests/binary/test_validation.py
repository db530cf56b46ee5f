"""What `lint` finds in a binary itself. `⟦bad‖good⟧` varies, and spirv-val must agree with both variants."""

import json
import random
import runpy
import struct
from collections import Counter

import pytest

import spirv_mlir
from spirv_mlir.binary.containers import Held
from spirv_mlir.binary.decoder import decode
from spirv_mlir.binary.errors import DecodeError
from spirv_mlir.binary.examination import annotated_text
from spirv_mlir.text.diagnostics import Severity
from tests.binary.differential import findings, judge, rejection
from tests.binary.helpers import assembled, binary
from tests.binary.test_producers import SHADERS, built
from tests.checks.spirv.cases import variant
from tests.support import PROJECT, cli, codes

VULKAN = "vulkan1.3"


def shader(body="", *, header="", modes="", notes="", top="", after="", listed=""):
    """`; ` separates instructions."""
    return f"""OpCapability Shader; {header}; OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" {listed}; OpExecutionMode %main LocalSize 1 1 1; {modes}; {notes}
    %void = OpTypeVoid; %bool = OpTypeBool; %i32 = OpTypeInt 32 0; %f32 = OpTypeFloat 32
    %fn = OpTypeFunction %void; %yes = OpConstantTrue %bool; %zero = OpConstant %i32 0
    %one = OpConstant %f32 1; {top}
    %main = OpFunction %void None %fn; %entry = OpLabel; {body}; OpReturn; OpFunctionEnd; {after}
    """.replace("; ", "\n")


def arms(first, second="OpBranch %end", end=""):
    return f"OpSelectionMerge %end None; OpBranchConditional %yes %a %b; %a = OpLabel; {first}; %b = OpLabel; {second}; %end = OpLabel; {end}"


def loop(body, control="None", latch="OpBranch %head"):
    return f"OpBranch %head; %head = OpLabel; OpLoopMerge %out %next {control}; OpBranchConditional %yes %body %out; %body = OpLabel; {body}; %next = OpLabel; {latch}; %out = OpLabel"


TWINS = "%s = OpTypeStruct %f32; %t = OpTypeStruct %f32; %ps = OpTypePointer Function %s; %nt = OpConstantNull %t; %ns = OpConstantNull %s"
BUFFER = "%s = OpTypeStruct %f32; %p = OpTypePointer StorageBuffer %s; %u = OpVariable %p StorageBuffer; %v = OpVariable %p StorageBuffer"
BOUND = "OpMemberDecorate %s 0 Offset 0; OpDecorate %u Binding 0; OpDecorate %u DescriptorSet 0; OpDecorate %v Binding 1; OpDecorate %v DescriptorSet 0"
FAST_MATH = 'OpCapability FloatControls2; OpExtension "SPV_KHR_float_controls2"'
CASES = [
    ("misused-id", "never defined", shader("%x = OpFNegate %f32 ⟦%nothing‖%one⟧")),
    ("misused-id", "before it is defined", shader("%x = OpFNegate %f32 ⟦%y‖%one⟧; %y = OpFNegate %f32 %one")),
    ("misused-id", "every path", shader(arms("%x = OpFNegate %f32 %one; OpBranch %end", end="%y = OpFNegate %f32 ⟦%x‖%one⟧"))),
    ("misused-id", "one value for each", shader(arms("OpBranch %end", end="%y = OpPhi %f32 %one %a ⟦‖%one %b⟧"))),
    ("misused-id", "another function", shader("%x = OpFNegate %f32 %one", after="%f = OpFunction %void None %fn; %l = OpLabel; %y = OpFNegate %f32 ⟦%x‖%one⟧; OpReturn; OpFunctionEnd")),
    ("misused-id", "no struct with a member 1", shader(notes='OpMemberName %s ⟦1‖0⟧ "m"', top=TWINS)),
    ("misplaced-instruction", "belongs with the names", shader(notes='⟦OpDecorate %one RelaxedPrecision\n‖⟧OpName %one "one"')),
    ("misplaced-instruction", "start of the first block", shader("⟦%x = OpFNegate %f32 %one\n‖⟧%v = OpVariable %ps Function", top=TWINS)),
    ("repeated-declaration", "only aggregates", shader(top="%again = ⟦OpTypeFloat 32‖OpTypeStruct %f32⟧")),
    ("decoration-misplaced", "given twice", shader(notes="OpDecorate %n SpecId 1; ⟦OpDecorate %n SpecId 1‖⟧", top="%n = OpSpecConstant %i32 1")),
    ("decoration-misplaced", "a struct type", shader(notes="OpDecorate ⟦%f32‖%s⟧ Block", top=TWINS)),
    ("instruction-types", "ends in `OpReturnValue`", shader(top="%g = OpTypeFunction %f32", after="%f = OpFunction %f32 None %g; %l = OpLabel; ⟦OpReturn‖OpReturnValue %one⟧; OpFunctionEnd")),
    ("instruction-types", "not `f32`", shader("%x = OpIAdd %i32 %zero ⟦%one‖%zero⟧")),
    ("disallowed-access", "points to", shader("%v = OpVariable %ps Function; OpStore %v ⟦%nt‖%ns⟧", top=TWINS)),
    ("disallowed-operand", "must change the type", shader("%x = OpCopyLogical ⟦%s‖%t⟧ %ns", top=TWINS)),
    ("missing-capability", "`Float64`", shader(header="⟦‖OpCapability Float64⟧", top="%unused = OpTypeFloat 64")),
    ("missing-capability", "two buffers", shader("%x = OpPhi %p %u %a ⟦%v‖%u⟧ %b".join([arms("OpBranch %end"), ""]), header="OpCapability VariablePointersStorageBuffer", notes="OpDecorate %s Block; " + BOUND, top=BUFFER, listed="%u %v")),
    ("implicit-block", "needs the decoration `Block`", shader(notes="⟦‖OpDecorate %s Block⟧; " + BOUND, top=BUFFER)),
    ("unstructured-control-flow", "needs an `OpSelectionMerge`", shader(arms("OpBranch %end").replace("OpSelectionMerge %end None", "⟦‖OpSelectionMerge %end None⟧"))),
    ("unstructured-control-flow", "is no exit", shader(arms("OpSelectionMerge %m None; OpBranchConditional %yes %c %m; %c = OpLabel; OpBranch ⟦%end‖%m⟧; %m = OpLabel; OpBranch %end"))),
    ("unstructured-control-flow", "second back edge", shader(loop("OpBranchConditional %yes %next ⟦%head‖%out⟧"))),
    ("unstructured-control-flow", "must reach its back edge", shader(loop("OpBranch %next", latch="OpSelectionMerge %m None; OpBranchConditional %yes %c %m; %c = OpLabel; ⟦OpReturn‖OpBranch %m⟧; %m = OpLabel; OpBranch %head"))),
    ("loop-control", "contradicts", shader(loop("OpBranch %next", "PartialCount⟦|DontUnroll‖⟧ 2"))),
    ("execution-mode-operands", "for a float type", shader(header=FAST_MATH, modes="OpExecutionModeId %main FPFastMathDefault ⟦%i32‖%f32⟧ %zero")),
    ("decoration-misplaced", "under `FPFastMathDefault`", shader("%x = OpFAdd %f32 %one %one", header=FAST_MATH, modes="OpExecutionModeId %main FPFastMathDefault %f32 %zero", notes="⟦OpDecorate %x NoContraction‖⟧")),
]  # fmt: skip


@pytest.mark.parametrize(("code", "says", "source"), CASES, ids=[says for _, says, _ in CASES])
def test_a_fault_is_told_once_and_its_near_miss_not_at_all(code, says, source):
    bad, good = (assembled(variant(source, index), "1.5") for index in (1, 2))
    assert rejection(bad, VULKAN)
    assert rejection(good, VULKAN) == ""
    found = findings(bad, VULKAN)
    assert {(each.code, each.severity) for each in found} == {(code, Severity.ERROR)}, found
    assert says in found[0].message
    assert findings(good, VULKAN) == []


def test_a_fault_stands_on_its_instruction(tmp_path):
    source = shader("%v = OpVariable %ps Function; OpStore %v %nt", top=f"{TWINS}; %again = OpTypeBool")
    (path := tmp_path / "a.spv").write_bytes(assembled(source))
    result = cli("lint", "--format", "json", path)
    stored, repeated = (each for each in json.loads(result.stdout) if each["severity"] == "warning")
    assert result.returncode == 0
    assert "spirv.Store" in decode(path.read_bytes()).split("\n")[stored["line"] - 1]
    assert "= OpTypeBool" in repeated["message"]
    assert cli("lint", "--target-env", "universal", path).returncode == 1


def test_an_editor_is_told_what_the_text_does_not_show():
    valid, invalid = assembled(shader()), assembled(shader(top="%again = OpTypeBool"))
    assert annotated_text([Held(valid)]) == decode(valid)
    note, text = annotated_text([Held(invalid)]).split("\n", 1)
    assert "not valid" in note and "may be declared twice" in note
    assert text == decode(invalid)


def test_a_vendors_extension_gets_one_info():
    header = 'OpCapability ShaderSMBuiltinsNV; OpExtension "SPV_NV_shader_sm_builtins"; OpExtension "SPV_X_y"'
    data = assembled(shader(header=header))
    (info,) = findings(data, VULKAN)
    assert (info.code, info.severity) == ("validity-unchecked", Severity.INFO)
    assert all(word in info.message for word in ("SPV_NV_shader_sm_builtins", "SPV_X_y", "spirv-val"))
    assert codes(decode(data), Severity.INFO) == ["validity-unchecked"]


NEWER = {"modes": "!0x00040010 %main !9002 !7", "notes": "!0x00040047 %x !9003 !8"}


def test_what_is_newer_than_the_grammar_is_carried_through():
    data = assembled(shader("%x = OpFNegate %f32 %one", header="OpCapability !9001", **NEWER))
    assert [(each.code, "Newer9001" in each.message) for each in findings(data, VULKAN)] == [
        ("validity-unchecked", True)
    ]
    again = binary(decode(data))
    assert all(struct.pack(f"<{len(words)}I", *words) in again for words in [(9001,), (9002, 7), (9003, 8)])
    assert decode(again) == decode(data)


def test_an_unknown_opcode_is_damage_unless_something_newer_is_declared():
    with pytest.raises(DecodeError, match="opcode 9004"):
        findings(assembled(shader("!0x0001232C")))
    data = assembled(shader("!0x0001232C", header="OpCapability !9001"))
    (info,) = findings(data, VULKAN)
    assert info.code == "validity-unchecked" and "opcode 9004" in info.message
    with pytest.raises(spirv_mlir.Error, match="opcode 9004"):
        spirv_mlir.deserialize(data)


def test_the_scope_of_a_copy_is_not_read_as_a_second_mask():
    source = shader(
        "OpCopyMemory %u %v MakePointerAvailable|NonPrivatePointer %two",
        header='OpCapability VulkanMemoryModel; OpExtension "SPV_KHR_vulkan_memory_model"',
        notes="OpDecorate %s Block; " + BOUND,
        top=BUFFER + "; %two = OpConstant %i32 2",
    )
    data = assembled(source.replace("GLSL450", "Vulkan"))
    assert rejection(binary(decode(data))) == ""


def test_a_mixed_dot_product_keeps_its_unsigned_operand():
    source = shader(
        "%x = OpSUDot %i32 %a %b",
        header="OpCapability DotProduct; OpCapability DotProductInputAll",
        top="%s32 = OpTypeInt 32 1; %vs = OpTypeVector %s32 2; %vu = OpTypeVector %i32 2; %a = OpUndef %vs; %b = OpUndef %vu",
    )
    assert rejection(binary(decode(assembled(source, "1.6")))) == ""


def test_we_agree_with_spirv_val_on_mutated_shaders(tmp_path):
    mutations = runpy.run_path(str(PROJECT / "scripts/binary_mutations.py"))
    chance, verdicts = random.Random(0), Counter()
    for name in sorted(path.name for path in SHADERS.iterdir()):
        data = built(name, tmp_path, "vulkan1.2", ["-g0"])
        assert judge(data, VULKAN).verdict == "valid"
        for kind in ["mutated"] * 3 + ["slipped"] * 9:
            seed = chance.getrandbits(32)
            trial = judge(mutations[kind](data, seed), VULKAN)
            assert trial.agrees, (name, kind, seed, trial)
            verdicts[trial.verdict] += 1
    assert min(verdicts["valid"], verdicts["invalid"]) >= 10
