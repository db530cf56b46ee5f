"""Shell completion, in a real bash."""

import shlex

import pytest

from spirv_mlir.cli.main import main
from tests.support import program, run


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ("prof", ["profile"]),
        ("run --subg", ["--subgroup-size"]),
        ("lint --format s", ["sarif"]),
        ("lint ker", ["kernel.mlir"]),
    ],
)
def test_bash_completes(tmp_path, capsys, typed, wanted):
    (tmp_path / "kernel.mlir").touch()
    assert main(["completion", "bash"]) == 0
    (tmp_path / "script").write_text(capsys.readouterr().out)
    words = ["spirv-mlir", *typed.split()]
    line = f"cd {tmp_path}; source ./script; COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}"
    assert (
        run(program("bash"), "-c", line + '; _shtab_spirv_mlir; echo "${COMPREPLY[@]}"').stdout.split()
        == wanted
    )
