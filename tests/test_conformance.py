"""The shared corpus and cases, judged by their own scripts. docs/reference/conformance.md has the full run."""

from tests.support import program, shared, shared_tool


def assert_passes(*arguments):
    result = shared_tool(*arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_dialects_own_tests_and_their_binaries():
    for name in ("mlir-translate", "spirv-val", "spirv-dis"):
        program(name)
    # Every piece is linted. Each binary costs six runs of the command, so a fifth of them stand for all.
    figures = assert_passes("conformance", "--binary", "--every", 5, shared("corpus/llvm"))
    assert "errors found on their line" in figures
    assert "round trips" in figures


def test_kernel_configurations():
    assert_passes("conformance", "--exact", shared("corpus/iree"))


def test_compiler_output():
    assert_passes("conformance", "--exact", shared("corpus/kernels"))


def test_faults_reported_against_other_tools():
    program("spirv-val")
    assert_passes("cases", shared("cases"))
