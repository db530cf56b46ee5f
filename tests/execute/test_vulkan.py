"""Kernels on the installed driver. Crashes and hangs are those of a stand-in for the `vulkan` package."""

import importlib.util
import re
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from spirv_mlir.cli.main import main
from spirv_mlir.execute.vulkan import Device, DeviceError, DeviceRefusal, list_devices, run_on_device
from spirv_mlir.execute.vulkan.features import FEATURES_FOR
from spirv_mlir.execute.vulkan.fitting import kernel_of, refuse_unless_fits
from spirv_mlir.execute.vulkan.worker import install_command
from spirv_mlir.spec import khronos
from tests.binary.helpers import binary, compiled
from tests.binary.vulkan import device, launch_of
from tests.support import EXAMPLES, shared, unavailable

ONE = (1, 1, 1)
X = np.arange(64, dtype=np.float32)
HEAD = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
#define I gl_LocalInvocationIndex
"""
SUMS = HEAD + "layout(binding = 0) buffer B { float b[]; }; void main() { b[I] = subgroupAdd(b[I]); }"


@pytest.fixture(autouse=True)
def under_the_validation_layer(monkeypatch, tmp_path):
    """At its first complaint, Khronos's layer ends the driver's process, and so fails the test."""
    device()
    settings = tmp_path / "vk_layer_settings.txt"
    settings.write_text(
        "khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK\n"
        "khronos_validation.report_flags = error\n"
        "khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT\n"
    )
    monkeypatch.setenv("VK_LAYER_SETTINGS_PATH", str(settings))
    monkeypatch.setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")


def test_the_validation_layer_is_watching(tmp_path):
    if not any(Path("/usr/share/vulkan/explicit_layer.d").glob("*khronos_validation*")):
        unavailable("needs Khronos's validation layer")
    data = compiled(HEAD + "shared int a[65536]; void main() { a[I] = 1; }", tmp_path)
    understated = kernel_of(launch_of(data, ONE), data, False)._replace(workgroup_memory=0)
    with closing(Device("llvmpipe")) as watched, pytest.raises(DeviceError, match=r"crashed \(Trace"):
        watched.run(understated, [])


def saxpy(groups=ONE, **options):
    data = binary((EXAMPLES / "saxpy.mlir").read_text())
    return launch_of(data, groups, **options), data, bool(options)


SAXPY_BUFFERS = {(0, 0): X, (0, 1): X.reshape(8, 8)}


def test_buffers_come_back_in_their_shape_with_a_time():
    launch, data, _ = saxpy()
    result = run_on_device(launch, SAXPY_BUFFERS, data, None, False)
    np.testing.assert_array_equal(result.buffers[0, 1], 3.5 * X.reshape(8, 8))
    assert result.device == device().info.name
    assert 0 < result.seconds < 60


def test_sets_uniforms_constants_and_narrow_types(tmp_path):
    glsl = """
    layout(set = 2, binding = 5) buffer Out { int8_t bytes[]; };
    layout(set = 0, binding = 1) uniform In { float16_t scale; };
    layout(push_constant) uniform Push { int first; int unset; };
    layout(constant_id = 3) const int64_t step = 1;
    layout(constant_id = 7) const bool negate = false;
    void main() {
      int value = first + unset + int(step) * int(I) * int(scale);
      if (I < 7) bytes[I] = int8_t(negate ? -value : value);
    }"""
    data = compiled(HEAD + glsl, tmp_path)
    buffers = {(2, 5): np.zeros(7, np.int8), (0, 1): np.full(1, 2, np.float16), (1, 0): np.zeros(0)}
    launch = launch_of(data, ONE, push_numbers={"first": "10", "unset": "0"}, spec={"3": "3", "7": "true"})
    result = run_on_device(launch, buffers, data, None, False)
    assert result.buffers[2, 5].tolist() == [-10 - 6 * i for i in range(7)]


def test_a_subgroup_size_is_held_to_only_where_the_kernel_can_tell(tmp_path):
    data, size = compiled(SUMS, tmp_path), device().info.subgroup_sizes[0]
    result = run_on_device(
        launch_of(data, ONE, subgroup_size=size), {(0, 0): np.ones_like(X)}, data, None, True
    )
    assert set(result.buffers[0, 0]) == {size}
    with pytest.raises(DeviceRefusal, match="needs subgroups of 256"):
        run_on_device(launch_of(data, ONE, subgroup_size=256), {(0, 0): X}, data, None, True)
    assert kernel_of(*saxpy(subgroup_size=256)).subgroup_size is None


def test_workgroup_memory_is_summed(tmp_path):
    glsl = "shared float a[3]; shared vec4 b[10]; shared int unused[9]; void main() { a[0] = b[0].x; }"
    data = compiled(HEAD + glsl, tmp_path)
    assert kernel_of(launch_of(data, ONE), data, False).workgroup_memory in (172, 176)


@pytest.mark.parametrize(
    ("declarations", "body", "size"),
    [
        ("shared bool a[100];", "a[I] = true;", 400),
        ("shared vec3 a[10];", "a[I].x = 1;", 160),
        ("layout(constant_id = 0) const int N = 4; shared int a[2 * N];", "a[I] = 1;", 8000),
        ("shared A { int a[50]; }; shared B { int b[70]; };", "a[I] = b[I];", 280),
    ],
)
def test_workgroup_memory_is_counted_as_vulkan_does(declarations, body, size, tmp_path):
    head = HEAD.replace("\n", "\n#extension GL_EXT_shared_memory_block : require\n", 1)
    data = compiled(f"{head}{declarations} void main() {{ {body} }}", tmp_path, environment="vulkan1.2")
    assert kernel_of(launch_of(data, ONE, spec={"0": "1000"}), data, False).workgroup_memory == size


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("boolean-memory-over-limit", "65536 bytes of workgroup memory"),
        ("specialized-memory-over-limit", "65536 bytes of workgroup memory"),
        ("aliased-blocks-summed", None),
    ],
)
def test_the_samples_are_refused_for_their_memory_or_not(name, refusal, capsys):
    main(["run", str(shared(f"faults/device/device-{name}.mlir")), "--device", "vulkan:llvmpipe"])
    assert re.findall(r"\d+ bytes of workgroup memory", "".join(capsys.readouterr())) == [refusal] * bool(
        refusal
    )


@pytest.mark.parametrize(
    ("mode", "needed", "feature"),
    [
        (
            '"SubgroupUniformControlFlowKHR"',
            "[], [SPV_KHR_subgroup_uniform_control_flow]",
            "UniformControlFlow",
        ),
        ('"MaximallyReconvergesKHR"', "[], [SPV_KHR_maximal_reconvergence]", "shaderMaximalReconvergence"),
        ('"DenormPreserve", 64', "[DenormPreserve], [SPV_KHR_float_controls]", "shaderDenormPreserveFloat64"),
    ],
)
def test_an_execution_mode_runs_with_its_feature_or_is_refused(mode, needed, feature):
    capabilities = needed.replace("[", "[Shader, ", 1).replace(", ]", "]")
    data = binary(f"""spirv.module Logical GLSL450 requires #spirv.vce<v1.3, {capabilities}> {{
      spirv.func @main() "None" {{ spirv.Return }}
      spirv.EntryPoint "GLCompute" @main
      spirv.ExecutionMode @main "LocalSize", 1, 1, 1
      spirv.ExecutionMode @main {mode}
    }}""")
    kernel, info = kernel_of(launch_of(data, ONE), data, False), device().info
    lacking = info._replace(features=frozenset(each for each in info.features if feature not in each))
    with pytest.raises(DeviceRefusal, match=f"its execution mode .* needs \\w*{feature}, which"):
        refuse_unless_fits(kernel, {}, lacking)
    if lacking != info:
        assert run_on_device(launch_of(data, ONE), {}, data, None, False).seconds > 0


def test_subgroups_are_full_though_no_size_is_asked_for(stand_in, tmp_path):
    stand_in(
        wrapper() + "real = VkPipelineShaderStageCreateInfo\n"
        "def VkPipelineShaderStageCreateInfo(**fields):\n"
        "    assert fields['flags'] == VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT\n"
        "    return real(**fields)\n"
    )
    data = compiled(SUMS, tmp_path)
    result = run_on_device(launch_of(data, ONE), {(0, 0): np.ones_like(X)}, data, None, False)
    assert set(result.buffers[0, 0]) <= set(device().info.subgroup_sizes)


def test_rows_of_dispatches_are_timed_across_changes_of_buffers():
    with closing(Device()) as timed:
        for buffers in (SAXPY_BUFFERS, dict(SAXPY_BUFFERS)):
            timed.load(buffers)
            assert len(timed.time(kernel_of(*saxpy()), 3, 0.01)) == 3


def test_the_command_that_installs_a_package_suits_the_environment(monkeypatch, tmp_path):
    (prefix := tmp_path / "spirv-mlir-ls").mkdir()
    monkeypatch.setattr(sys, "prefix", str(prefix))
    monkeypatch.setattr(sys, "executable", "python")
    assert install_command("vulkan") == "python -m pip install vulkan"
    monkeypatch.setattr("spirv_mlir.execute.vulkan.worker.find_spec", lambda name: None)
    assert install_command("vulkan") == "uv pip install --python python vulkan"
    (prefix / "pipx_metadata.json").touch()
    assert install_command("vulkan") == "pipx inject spirv-mlir-ls vulkan"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"workgroup_memory": 2**20}, "1048576 bytes of workgroup memory"),
        ({"workgroup_size": (64, 64, 1)}, "4096 invocations in a workgroup"),
        ({"groups": (1, 2**32, 1)}, "workgroups along y"),
        ({"push": bytes(8192)}, "push constants"),
        ({"capabilities": ("Float64",)}, "`Float64` needs shaderFloat64"),
        ({"capabilities": ("RayTracingKHR",)}, "cannot ask a driver for"),
        ({"matrix_products": frozenset({(4, 4, 4, "f16", "f16", "f32")})}, "no 4x4x4"),
        ({"version": (1, 6)}, "SPIR-V 1.6, and the driver takes up to 1.5"),
    ],
)
def test_what_a_device_lacks_is_named(change, words):
    modest = device().info._replace(version=(1, 2), features=frozenset({"cooperativeMatrix"}))
    kernel, sizes = kernel_of(*saxpy()), {(0, 0): 4, (0, 1): 4}
    refuse_unless_fits(kernel, sizes, modest)
    with pytest.raises(DeviceRefusal, match=words):
        refuse_unless_fits(kernel._replace(**change), sizes, modest)


def test_capabilities_go_by_their_main_names():
    assert [khronos.enumerants("Capability").names.get(name) for name in FEATURES_FOR] == list(FEATURES_FOR)


def test_devices_are_listed_and_chosen():
    first = list_devices()[0]
    assert str(first).startswith(f"0: {first.name} (")
    for wanted in ("0", first.name[1:6].upper()):
        with closing(Device(wanted)) as chosen:
            assert chosen.info == first
    with pytest.raises(DeviceError, match=r"no Vulkan device `9`.*\n  0: "):
        Device("9")


def wrapper():
    """The start of a stand-in that is the real package, but for what follows."""
    package = importlib.util.find_spec("vulkan").submodule_search_locations
    return f"__path__ = {list(package)}\nimport os, time\nfrom vulkan._vulkan import *\n"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(source):
        (tmp_path / "vulkan.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)

    return install


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("raise ImportError", "needs the `vulkan` package: .* (install|inject) .*vulkan$"),
        ("raise OSError", "loader is not installed"),
        ("import os; print('last words', flush=True); os._exit(3)", r"crashed \(exit status 3: last words\)"),
    ],
)
def test_a_broken_installation_costs_one_error(stand_in, source, words):
    stand_in(source)
    with pytest.raises(DeviceError, match=words):
        list_devices()


def test_without_a_driver_the_error_says_what_to_install(monkeypatch, tmp_path):
    for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(name, str(tmp_path / "none.json"))
    with pytest.raises(DeviceError, match="mesa-vulkan-drivers"):
        list_devices()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("os._exit(9)", "crashed"),
        ("time.sleep(600)", "did not finish"),
        ("raise VkErrorDeviceLost", "was lost"),
    ],
)
def test_the_kernel_after_a_failure_gets_a_new_driver(stand_in, monkeypatch, fault, words):
    stand_in(
        wrapper() + "real = vkCmdDispatch\n"
        f"def vkCmdDispatch(commands, x, y, z):\n    if y == 2: {fault}\n    real(commands, x, y, z)\n"
    )
    kernel = kernel_of(*saxpy())
    with closing(Device()) as mocked:
        mocked.load(SAXPY_BUFFERS)
        mocked.run(kernel, [])
        with monkeypatch.context() as patch, pytest.raises(DeviceError, match=words):
            if "sleep" in fault:
                patch.setattr("spirv_mlir.execute.vulkan.device.TIME_LIMIT_SECONDS", 0.3)
            mocked.run(kernel._replace(groups=(1, 2, 1)), [])
        np.testing.assert_array_equal(mocked.run(kernel, [(0, 1)]).buffers[0, 1].ravel(), 3.5 * X)
