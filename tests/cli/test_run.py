import io
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spirv_mlir
from spirv_mlir.cli.main import main
from spirv_mlir.execute.arrays import load
from spirv_mlir.kernel.launch.arrays import parse_spelling
from tests.support import EXAMPLES, cli

RACE = (EXAMPLES / "race.mlir").read_text()
BARRIER = "spirv.ControlBarrier <Workgroup>, <Workgroup>, <AcquireRelease|WorkgroupMemory> "
RIGHT = RACE.replace("%mirror =", BARRIER + "%mirror =")
BARE = re.sub("// spirv-mlir: run.*", "", RIGHT)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(text, *flags):
        (tmp_path / "k.mlir").write_text(text)
        return main(["run", "k.mlir", *flags]), "".join(capsys.readouterr())

    return call


def test_the_example_shows_its_race():
    result = cli("run", EXAMPLES / "race.mlir", "--format", "json")
    (found,) = json.loads(result.stdout)["diagnostics"]
    assert (result.returncode, found["code"], found["severity"], found["line"]) == (
        1,
        "data-race",
        "error",
        22,
    )
    assert found["message"].startswith(
        "invocation 0 reads `@tile[63]`, which invocation 63 writes, and no barrier"
    )
    assert [place["line"] for place in found["related"]] == [19]


def test_with_no_flag_it_makes_up_the_inputs_and_shows_the_result(run):
    status, output = run(BARE)
    assert (
        status == 0 and "made up the numbers in buffer 0 (64xi32)" in output and "@data: 64xi32 = [" in output
    )
    assert run(BARE)[1] == output


def test_saves_a_buffer_with_its_shape_and_type(run):
    np.save("in.npy", np.asfortranarray(np.arange(64, dtype=">u4").reshape(8, 8)))
    assert run(RIGHT, "--buffer", "0:0=@in.npy", "--save", "0=out.npy")[0] == 0
    saved = np.load("out.npy")
    assert saved.dtype == np.uint32 and saved.tolist() == np.arange(64)[::-1].reshape(8, 8).tolist()


def test_an_unmet_expectation_names_the_last_writer(run):
    status, output = run(RIGHT, "--expect", "0=64xi32=62")
    assert status == 1 and "k.mlir:23:5: error: 63 of the 64 numbers" in output
    assert "[2] is 61, not 62, last written by invocation 2;" in output
    assert run(RIGHT, "--expect", "0=64xi32=62", "--atol", "62")[0] == 0


def test_traces_the_chosen_invocation(run):
    assert "    22 | %reversed = 58\n    23 | stores 58\n" in run(RIGHT, "--trace", "5")[1]


def test_traces_an_invocation_that_meets_a_hazard(run):
    assert "invocation 60:" in run(BARE, "--buffer", "0=60xi32", "--trace")[1]


def test_errors_stop_the_run_and_warnings_do_not_show(run):
    status, output = run(RIGHT.replace("%c63, %id", "%c63, %nobody"))
    assert status == 1 and "%nobody" in output and "nothing ran" in output
    assert run(RIGHT.replace("v1.3", "v1.0"), "--format", "json")[0] == 0


def test_a_comment_silences_a_hazard(run):
    assert run(RACE.replace("%theirs : i32", "%theirs : i32 // spirv-mlir: ignore[data-race]"))[0] == 0


def test_runs_a_binary(run, tmp_path, capsys):
    (tmp_path / "k.spv").write_bytes(spirv_mlir.serialize(RACE))
    assert main(["run", "k.spv", "--format", "json"]) == 1
    assert "spirv.Load" in json.loads(capsys.readouterr().out)["diagnostics"][0]["message"]


def test_each_of_several_modules_has_its_own_comment(run):
    text = f"{RIGHT}// -----\n{RIGHT.replace('=iota', '=9')}"
    assert "--module 1 --entry reverse" in run(text)[1]
    assert "[63, 62," in run(text, "--module", "0")[1] and "[9, 9," in run(text, "--module", "1")[1]
    assert "[4, 4," in run(text, "--module", "1", "--buffer", "0=64xi32=4")[1]


@pytest.mark.parametrize("flags", ["--save 0=x.npy", "--device vulkan", "--groups 0", "--buffer '0="])
def test_a_comment_cannot_do_more_than_give_defaults(run, flags, tmp_path):
    status, output = run(RIGHT.replace("--buffer 0=64xi32=iota", flags))
    assert status == 2 and "the `run` comment on line 2" in output and not (tmp_path / "x.npy").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--buffer 0=@none.npy", "none.npy: cannot read it"),
        ("--buffer 0=@pickled.npy", "pickled"),
        ("--buffer 0=@short.npy", "not a `.npy` file"),
        ("--buffer 0=@k.mlir", "not a `.npy` file"),
        ("--buffer 0=a.npy", "a file is written `@a.npy`"),
        ("--buffer 64xi32=1", "start with the buffer"),
        ("--buffer 0=3xi32=1,2", "takes 3 numbers"),
        ("--buffer 0=3xi8=300", "`300` is no `i8`"),
        ("--buffer 0=99999999999xf32=1", "the limit is 1 GiB"),
        ("--buffer 4=3xi32", "no binding 4; it has 0"),
        ("--save 4=x.npy", "no binding 4"),
        ("--save 0=no/x.npy", "a folder that exists"),
        ("--save 0=k.mlir", "the input file"),
        ("--expect 0=3xi32", "differ in size"),
        ("--groups 65535,65535", "the simulator's limit"),
        ("--groups 1,,2", "whole numbers"),
        ("--subgroup-size 24", "power of two"),
        ("--spec n=2", "no specialization constant `n`"),
        ("--entry other", "no such kernel"),
        ("--trace 64", "no invocation (64,0,0)"),
        ("--device cuda", "no device `cuda`"),
        ("--rtol nan", "from 0 up"),
    ],
)
def test_refuses_a_wrong_flag(run, tmp_path, flags, cause):
    np.save("pickled.npy", np.array([{}]))
    np.save(stream := io.BytesIO(), np.zeros(99))
    (tmp_path / "short.npy").write_bytes(stream.getvalue()[:-8])
    status, output = run(RIGHT, *flags.split())
    assert status == 2 and cause in output, output


@pytest.mark.parametrize(
    ("text", "dtype", "numbers"),
    [
        ("2x2xf16=[1 2][3 4.5]", "f2", [[1, 2], [3, 4.5]]),
        ("3xI32=-1,0x10,4294967295", "i4", [-1, 16, -1]),
        ("ui8=255", "u1", 255),
        ("2xsi64", "i8", [0, 0]),
        ("2xbf16=iota", "u2", [0, 0x3F80]),
    ],
)
def test_arrays_are_spelt_as_for_iree(text, dtype, numbers):
    array = load(parse_spelling(text))
    assert (array.dtype, array.tolist()) == (np.dtype(dtype), numbers)


def test_the_python_function_leaves_its_arrays_alone_on_any_thread():
    given = np.arange(64, dtype=np.int32)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: spirv_mlir.run(BARE, {0: given}), range(8)))
    assert all(each.buffers[0].tolist() == list(range(64))[::-1] and not each.diagnostics for each in results)
    assert given.tolist() == list(range(64))


@pytest.mark.parametrize(
    "arguments",
    [
        {"buffers": {0: [1, 2]}},
        {"buffers": {"a": np.zeros(1)}},
        {"groups": (1, 0)},
        {"push": 3},
        {"spec": [1]},
    ],
)
def test_the_python_function_raises_its_own_error(arguments):
    with pytest.raises(spirv_mlir.Error):
        spirv_mlir.run(BARE, **arguments)
