import json
import re

import numpy as np
import pytest

import spirv_mlir
from spirv_mlir.checks import analyse
from spirv_mlir.execute.model.outcome import Call
from spirv_mlir.execute.model.running import dispatch_at
from spirv_mlir.simulator.simulation import Simulation
from tests.binary.vulkan import device
from tests.models import DYNAMIC, dispatch, execute, model
from tests.support import EXAMPLES, cli, program, run, shared, shared_tool

X = np.float32([1, 2, 3, 4])
FILL = "\n      stream.cmd.fill %i0, %t[%c0 for %twice] : i32 -> !stream.resource<transient>{%twice}"
COPY = "\n      stream.cmd.copy %t[%c0], %y[%c0], %bytes : !stream.resource<transient>{%twice} -> !stream.resource<external>{%bytes}"


def found(text, x=X, **options):
    return [(each.code, each.message) for each in spirv_mlir.run_model(text, [x], **options).diagnostics]


def together(*commands):
    return "\n      stream.cmd.concurrent {" + "".join(commands) + "\n      }"


def test_arrays_go_in_and_come_out():
    result = spirv_mlir.run_model(
        model(extent=DYNAMIC), [np.float32([1, 2, 3])], expect=[np.float32([4, 8, 12])]
    )
    assert (result.outputs[0].tolist(), result.diagnostics) == ([4, 8, 12], [])
    assert [each[:4] for each in result.dispatches] == [("double", (3, 1, 1), [0, 0], None)] * 2


def test_two_bindings_may_share_a_buffer():
    commands = (
        dispatch("%x", "%t") + dispatch("%t", "%t", to="%in", name="square") + dispatch("%t", "%y", "%in")
    )
    assert spirv_mlir.run_model(model(commands), [X]).outputs[0].tolist() == [8, 32, 72, 128]


def test_an_unmet_expectation_names_the_dispatch_that_wrote_it():
    result = spirv_mlir.run_model(model(), [X], expect=[np.float32([4, 8, 12, 0])])
    (unmet,) = result.dispatches[1].diagnostics
    assert (unmet.code, "[3] is 16.0, not 0.0" in unmet.message) == ("unmet-expectation", True)


def test_bounds_are_those_of_the_binding_and_a_finding_is_given_once():
    beyond = dispatch("%x", "%t", start="%i1")
    ((code, message),) = found(model(beyond * 3 + COPY))
    assert code == "out-of-bounds"
    assert message.startswith("in dispatch 0 and 2 later ones, ") and "`@in` has 16 bytes" in message


def test_a_read_of_transient_memory_that_nothing_wrote():
    assert [code for code, _ in found(model(dispatch("%x", "%t") + dispatch("%t", "%y", "%i1")))] == [
        "uninitialized-read"
    ]
    assert found(model(FILL + dispatch("%x", "%t") + dispatch("%t", "%y", "%i1"))) == []


def test_a_result_that_is_partly_unwritten():
    commands = dispatch("%x", "%t", count="%c1") + COPY
    assert found(model(commands)) == [
        ("uninitialized-read", "nothing has written 12 bytes of result 0, from [1] on")
    ]


def test_dispatches_that_may_run_together_must_touch_different_bytes():
    first = dispatch("%x", "%t")
    assert found(model(together(first, dispatch("%x", "%t", to="%in")) + COPY)) == []
    ((code, message),) = found(model(together(first, dispatch("%t", "%y"))))
    assert code == "data-race"
    assert message.startswith("dispatch 1 reads byte 0 of binding 0, which dispatch 0 writes")
    assert "which the `stream.cmd.fill` writes" in found(model(together(FILL, first) + COPY))[0][1]


@pytest.mark.parametrize(
    ("between", "after", "codes"),
    [("", "%first", []), ("", "%ready", ["data-race"]), ("\n%w = stream.timepoint.await %first => %scratch : !stream.resource<transient>{%twice}", "%ready", [])],
)  # fmt: skip
def test_two_executions_are_ordered_only_by_a_timepoint(between, after, codes):
    host = execute(dispatch("%x", "%t"), "%first") + between + execute(dispatch("%t", "%y"), after=after)
    assert [code for code, _ in found(model(host=host))] == codes


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([], "input 0 is missing: `@main` takes 1 input"),
        ([X, X], "input 1 is one too many"),
        ([X[:3]], "the argument `input0` must be `4xf32`, and `3xf32` is given"),
        ([X.astype(float)], "the argument `input0` must be `4xf32`, and `4xf64` is given"),
        ([[1, 2, 3, 4]], r"`inputs\[0\]` must be a NumPy array"),
    ],
)
def test_a_wrong_input_is_named(inputs, message):
    with pytest.raises(spirv_mlir.Error, match=message):
        spirv_mlir.run_model(model(), inputs)


def test_an_unknown_op_is_refused_before_anything_runs():
    text = model(host=execute(dispatch("%x", "%y")) + "\n    hal.future.op %c0 : index")
    line = text[: text.index("hal.future")].count("\n") + 1
    with pytest.raises(spirv_mlir.Error, match=f"line {line}: `hal.future.op` is no host op"):
        spirv_mlir.run_model(text, [])


def test_a_dispatch_is_handed_out_ready_to_simulate():
    ready = dispatch_at(analyse(model()), Call(inputs=[X]), 1)
    Simulation(ready.launch, bindings := ready.copied_bindings()).run()
    assert bindings[0, 1].contents.view(np.float32).tolist() == [4, 8, 12, 16]
    assert ready.bindings[0, 1].allocation.unset_bytes(0, 16).all()


def test_the_command_writes_outputs_and_json(tmp_path):
    (path := tmp_path / "model.mlir").write_text(model())
    result = cli("run", path, "--input=4xf32=1 2 3 4", "--expected_output=4xf32=4,8,12,0", f"--output=@{tmp_path / 'y.npy'}", "--format=json")  # fmt: skip
    answer = json.loads(result.stdout)
    assert (result.returncode, [each["dispatch"] for each in answer["diagnostics"]]) == (1, [1])
    assert (
        answer["dispatches"][0].items()
        >= {"entry": "double", "groups": [4, 1, 1], "push": [0, 0], "differs": None}.items()
    )
    assert np.load(tmp_path / "y.npy").tolist() == [4, 8, 12, 16]


def test_a_driver_gets_each_dispatch_but_those_with_a_hazard():
    device()
    text = model(
        dispatch("%x", "%t") + dispatch("%x", "%t", "%i1", "%in") + dispatch("%t", "%y", name="square")
    )
    result = spirv_mlir.run_model(text, [X], against="vulkan:llvmpipe")
    assert [each.differs for each in result.dispatches] == [False, None, False]


def test_mlirs_own_launches_run(tmp_path):
    source = """
    module attributes {gpu.container_module, spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader], [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>>} {
      gpu.module @kernels {
        gpu.func @scale(%a: memref<4xf32>, %by: f32) kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>} {
          %i = gpu.block_id x
          %x = memref.load %a[%i] : memref<4xf32>
          %y = arith.mulf %x, %by : f32
          memref.store %y, %a[%i] : memref<4xf32>
          gpu.return
        }
      }
      func.func @main() {
        %a = memref.alloc() : memref<4xf32>
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %two = arith.constant 2.0 : f32
        %five = arith.constant 5.0 : f32
        %any = memref.cast %a : memref<4xf32> to memref<?xf32>
        call @fillResource1DFloat(%any, %two) : (memref<?xf32>, f32) -> ()
        memref.store %five, %a[%c1] : memref<4xf32>
        gpu.launch_func @kernels::@scale blocks in (%c3, %c1, %c1) threads in (%c1, %c1, %c1) args(%a : memref<4xf32>, %five : f32)
        %all = memref.cast %a : memref<4xf32> to memref<*xf32>
        call @printMemrefF32(%all) : (memref<*xf32>) -> ()
        return
      }
      func.func private @fillResource1DFloat(memref<?xf32>, f32)
      func.func private @printMemrefF32(memref<*xf32>)
    }"""
    converted = run(program("mlir-opt"), "--convert-gpu-to-spirv", stdin=source).stdout
    assert spirv_mlir.run_model(converted).printed == ["4xf32 = [10.0, 25.0, 10.0, 2.0]"]
    with pytest.raises(spirv_mlir.Error, match="is not in SPIR-V; convert it"):
        spirv_mlir.run_model(source)


def compiled(source):
    flags = [
        "--iree-hal-target-device=vulkan",
        "--iree-vulkan-target=ampere",
        "--compile-to=executable-targets",
    ]
    return run(program("iree-compile"), source, *flags).stdout


def test_an_op_changed_in_one_dispatch_is_traced_to_it_and_saved(tmp_path):
    program("iree-run-module")
    source, path, saved = EXAMPLES / "models/perceptron.mlir", tmp_path / "dump.mlir", tmp_path / "wrong.mlir"
    flags = ["--input=4x32xf32=random", "--input=32x32xf32=random", "--against", source, "--format=json"]
    path.write_text(text := compiled(source))
    sound = json.loads(cli("run", path, *flags).stdout)
    assert (sound["diagnostics"], {each["differs"] for each in sound["dispatches"]}) == ([], {False})

    start = text.index(f"spirv.func @{sound['dispatches'][1]['entry']}(")
    path.write_text(text[:start] + re.sub(r"GL.Fma (%\w+, %\w+), %\w+", r"FMul \1", text[start:], count=1))
    answer = json.loads(cli("run", path, *flags, "--save-dispatch", saved).stdout)
    assert [each["differs"] for each in answer["dispatches"]][:2] == [False, True]
    (error,) = answer["diagnostics"]
    assert (error["code"], error["dispatch"]) == ("dispatch-differs", 1)
    assert re.search(r"\[0,0\] is .*, and invocation .* wrote it here", error["message"])
    assert "spirv.Store" in path.read_text().split("\n")[error["line"] - 1]
    assert "[unmet-expectation]" in cli("run", saved).stdout


def test_the_race_in_irees_fft_is_found():
    result = spirv_mlir.run_model(compiled(shared("faults/models/fft.mlir")), [np.ones(8, np.float32)])
    assert [{each.code for each in ran.diagnostics} for ran in result.dispatches] == [
        set(),
        *[{"data-race"}] * 3,
    ]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_whole_models_give_numpys_numbers(seed):
    program("iree-compile")
    result = shared_tool("try_models", "--seed", seed)
    assert result.returncode == 0, result.stdout + result.stderr
