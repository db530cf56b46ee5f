"""What other compilers write and MLIR does not, on the simulator."""

import numpy as np
import pytest

import spirv_mlir
from tests.support import program, run

MATRICES = """#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require"""
NUMBERS = np.arange(256, dtype=np.float32)


@pytest.fixture
def simulated(tmp_path):
    def result(head, size, body, **flags):
        (source := tmp_path / "k.comp").write_text(
            f"""#version 450
            {head}
            layout(local_size_x = {size}) in;
            layout(binding = 0) buffer A {{ float a[]; }}; layout(binding = 1) buffer B {{ float b[]; }};
            void main() {{ uint t = gl_LocalInvocationID.x; {body} }}"""
        )
        done = run(program("glslc"), "--target-env=vulkan1.3", source, "-o", tmp_path / "k.spv")
        assert done.returncode == 0, done.stderr
        return spirv_mlir.run(
            (tmp_path / "k.spv").read_bytes(), buffers={0: NUMBERS, 1: NUMBERS * 0}, groups=1, **flags
        )

    return result


def test_a_matrix_that_is_loaded_with_memory_operands(simulated):
    body = """for (uint i = t; i < 256; i += 32) tile[i] = a[i];
        barrier();
        coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
        coopMatLoad(m, tile, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
        coopMatStore(m, b, 0, 16, gl_CooperativeMatrixLayoutColumnMajor);"""
    result = simulated(f"{MATRICES}\nshared float tile[256];", 32, body, subgroup_size=32)
    assert result.diagnostics == []
    assert result.buffers[1].tolist() == NUMBERS.reshape(16, 16).T.ravel().tolist()


def test_a_matrix_that_is_sized_by_a_specialization_constant(simulated):
    matrix = "coopmat<float, gl_ScopeSubgroup, T, T, gl_MatrixUseAccumulator>"
    body = f"{matrix} m = {matrix}(a[1]); coopMatStore(m, b, 0, T, gl_CooperativeMatrixLayoutRowMajor);"
    head = f"{MATRICES}\nlayout(constant_id = 0) const uint T = 16;"
    result = simulated(head, 32, body, subgroup_size=32, spec={0: 8})
    assert result.buffers[1].tolist() == [1] * 64 + [0] * 192


def test_debug_printf_prints(simulated):
    body = 'b[t] = a[t]; if (t < 2) debugPrintfEXT("t=%u a=%.1f %v2f", t, a[t], vec2(1, 2));'
    result = simulated("#extension GL_EXT_debug_printf : require", 4, body)
    assert [each.strip() for each in result.printed] == [f"t={n} a={n}.0 1.000000, 2.000000" for n in (0, 1)]


@pytest.mark.parametrize(("count", "codes"), [(4, []), (3, ["uninitialized-read"])])
def test_a_word_is_set_once_all_its_bits_are_inserted(simulated, count, codes):
    body = f"uint w; for (int i = 0; i < {count}; ++i) w = bitfieldInsert(w, uint(a[i]), 8 * i, 8); b[0] = w;"
    assert [each.code for each in simulated("", 1, body).diagnostics] == codes


def assembled_result(tmp_path, capability, decorations, declarations, body):
    """Of a kernel that stores the `%result` of its body."""
    (source := tmp_path / "k.spvasm").write_text(
        f"""OpCapability Shader
        {capability}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %out %first %second
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %Out Block OpMemberDecorate %Out 0 Offset 0
        OpDecorate %out DescriptorSet 0 OpDecorate %out Binding 0
        {decorations}
        %void = OpTypeVoid %function = OpTypeFunction %void %uint = OpTypeInt 32 0
        %0 = OpConstant %uint 0 %1 = OpConstant %uint 1 %7 = OpConstant %uint 7
        %Out = OpTypeStruct %uint %to_Out = OpTypePointer StorageBuffer %Out
        %to_output = OpTypePointer StorageBuffer %uint %to_shared = OpTypePointer Workgroup %uint
        %out = OpVariable %to_Out StorageBuffer
        {declarations}
        %main = OpFunction %void None %function %start = OpLabel
        {body}
        %place = OpAccessChain %to_output %out %0 OpStore %place %result OpReturn OpFunctionEnd"""
    )
    done = run(program("spirv-as"), "--target-env", "vulkan1.3", source, "-o", tmp_path / "k.spv")
    assert done.returncode == 0, done.stderr
    result = spirv_mlir.run((tmp_path / "k.spv").read_bytes(), buffers={0: np.uint32([99])})
    assert result.diagnostics == []
    return result.buffers[0].item()


def test_overlaid_blocks_share_their_initializer(tmp_path):
    capability = """OpCapability WorkgroupMemoryExplicitLayoutKHR
        OpExtension "SPV_KHR_workgroup_memory_explicit_layout" """
    blocks = "OpDecorate %first Aliased OpDecorate %second Aliased"
    declarations = """%to_block = OpTypePointer Workgroup %Out %zeros = OpConstantNull %Out
        %first = OpVariable %to_block Workgroup %zeros %second = OpVariable %to_block Workgroup"""
    body = "%word = OpAccessChain %to_shared %second %0 %result = OpLoad %uint %word"
    assert assembled_result(tmp_path, capability, blocks, declarations, body) == 0


def test_the_stride_of_a_workgroup_pointer_is_ignored(tmp_path):
    declarations = """%Row = OpTypeArray %uint %7 %to_row = OpTypePointer Workgroup %Row
        %first = OpVariable %to_row Workgroup %second = OpVariable %to_row Workgroup"""
    body = """%head = OpAccessChain %to_shared %first %0 %next = OpAccessChain %to_shared %first %1
        OpStore %next %7 %moved = OpPtrAccessChain %to_shared %head %1 %result = OpLoad %uint %moved"""
    stride = "OpDecorate %to_shared ArrayStride 16"
    assert assembled_result(tmp_path, "OpCapability VariablePointers", stride, declarations, body) == 7
