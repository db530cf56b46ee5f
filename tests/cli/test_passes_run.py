"""`passes --run` on real logs, with faults that no verifier sees."""

import json
import re

import pytest

from tests.logs import AFTER, BEFORE, iree_log, mlir_log, planted
from tests.models import dispatch, model
from tests.support import cli, shared

SWAPPED = r"spirv\.FAdd", "spirv.FSub"
# Every invocation stores to the first element.
RACING = r"(spirv\.AccessChain %scale_arg_1_addr\[(%\w+)), %\w+\]", r"\1, \2]"


def simulated(log, *flags):
    result = cli("passes", "-", "--run", "--format", "json", *flags, stdin=log)
    trials = json.loads(result.stdout or "[]")
    assert result.returncode == any(each["diagnostics"] for each in trials), result.stderr
    return trials


@pytest.mark.parametrize("log", [mlir_log, iree_log])
def test_a_sound_log_has_the_same_results_throughout(log):
    first, *later = [each["result"] for each in simulated(log())]
    assert (first, set(later)) == ("first", {"same"})
    assert len(later) >= 3


@pytest.mark.parametrize(
    ("log", "name"),
    [(mlir_log, "CSE"), (iree_log, "CanonicalizerPass"), (iree_log, "LinkAllExecutablesPass")],
)
def test_a_miscompile_is_traced_to_its_pass(log, name):
    faulty, number = planted(log(), name, *SWAPPED)
    last = simulated(faulty)[-1]
    assert (last["index"], last["pass"], last["result"]) == (number, name, "differs")
    [found] = last["diagnostics"]
    assert (
        faulty.split("\n")[found["line"] - 1][found["column"] - 1 : found["end_column"] - 1] == "spirv.Store"
    )
    assert "last written by invocation " in found["message"]
    # IREE's kernel has two workgroups, which only the export in some other dump says.
    assert ("of workgroup 0" in found["message"]) == (log is iree_log)


@pytest.mark.parametrize(
    ("name", "result", "flags"),
    [
        ("log-entry-lost", "lost", ""),
        ("log-group-stride", "hazard", "--groups 2"),
        ("passes-run-misses-relu", "differs", "mixed"),
    ],
)
def test_what_once_passed_in_silence(name, result, flags):
    last = simulated(shared(f"faults/silent/{name}.mlir").read_text())[-1]
    assert last["result"] == result and flags in " ".join(last["replay"])


def test_a_hazard_is_traced_to_its_pass():
    faulty, number = planted(mlir_log(AFTER, "--mlir-print-debuginfo"), "SPIRVUpdateVCEPass", *RACING)
    result = cli("passes", "-", "--run", stdin=faulty)
    assert result.returncode == 1
    assert "[data-race]" in result.stdout
    verdict = (
        f"a hazard appears, brought in by `SPIRVUpdateVCEPass`, dump {number}; dump {number - 1} ran well"
    )
    assert result.stdout.endswith(f"@scale: {verdict}\n")


def test_in_a_log_of_dumps_before_passes_it_is_the_previous_pass():
    faulty, _ = planted(mlir_log(BEFORE), "Canonicalizer", *SWAPPED)
    assert "the results change, brought in by `CSE`" in cli("passes", "-", "--run", stdin=faulty).stdout


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        (r"spirv\.FAdd", "spirv.IAdd", "invalid"),
        (r"(?m)^.*(spirv\.Store|scale_arg_1\b|_arg_1_addr).*\n", "", "differs"),
    ],
)
def test_a_pass_that_breaks_the_module_or_drops_its_output(old, new, result):
    faulty, number = planted(mlir_log(), "Canonicalizer", old, new)
    last = simulated(faulty)[-1]
    assert (last["index"], last["result"]) == (number, result)


def test_it_takes_the_inputs_and_tolerances_of_run():
    faulty, _ = planted(mlir_log(), "CSE", r"3\.000000e\+00", "3.001")
    assert simulated(faulty)[-1]["result"] == "differs"
    assert simulated(faulty, "--rtol", "0.01")[-1]["result"] == "same"
    assert simulated(faulty, "--buffer", "0=8xf32=0")[-1]["result"] == "same"
    [first] = simulated(mlir_log(), "--buffer", "0=8xf32=1", "--expect", "1=8xf32=7")
    assert "is 6.0, not 7.0" in first["diagnostics"][0]["message"]


def test_a_kernel_that_writes_nothing_is_not_silently_passed():
    first, *_ = simulated(re.sub(r".*spirv\.Store.*\n", "", mlir_log()))
    assert "writes no buffer" in first["notes"][-1]


def test_a_finding_in_a_folder_is_placed_in_its_file(tmp_path):
    mlir_log(AFTER, f"--mlir-print-ir-tree-dir={tmp_path}")
    [path] = tmp_path.glob("**/spirv_func_scale/*")
    path.write_text(re.sub(*SWAPPED, path.read_text()))
    [found] = json.loads(cli("passes", tmp_path, "--run", "--format", "json").stdout)[-1]["diagnostics"]
    assert path.samefile(found["path"])
    assert "spirv.Store" in path.read_text().split("\n")[found["line"] - 1]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--run", "--entry", "other"], "no dump has a `spirv.module` with the kernel `other`"),
        (["--run", "--module", "3"], "there is no module `3`"),
        (["--run", "--buffer", "9=1xf32=0"], "nothing ran: @scale: the kernel has no binding 9"),
        (["--run", "--groups", "x"], "`--groups x`"),
        (["--groups", "2"], "--groups is an input of --run"),
    ],
)
def test_wrong_calls(flags, words):
    result = cli("passes", "-", *flags, stdin=mlir_log())
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_the_host_function_gives_the_launch(tmp_path):
    whole = model(dispatch("%x", "%y", to="%i1"))
    (path := tmp_path / "passes.log").write_text(
        f"// -----// IR Dump After Lower (lower) //----- //\n{whole}"
    )
    result = cli("passes", path, "--run", "--entry", "double", "--buffer", "1=4xf32")
    assert "of workgroup 3 writes `@out[4]`" in result.stdout
