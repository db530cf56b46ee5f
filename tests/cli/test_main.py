import os
import signal
import subprocess
import sys

import pytest

from spirv_mlir import __version__
from spirv_mlir.cli.commands import COMMANDS
from spirv_mlir.cli.linting import one_file as lint_file
from spirv_mlir.cli.main import main
from tests.support import COMMAND, EXAMPLES, cli, run

BROKEN = EXAMPLES / "broken.mlir"


def test_version():
    assert cli("--version").stdout == f"spirv-mlir {__version__}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    assert main([name, "--help"]) == 0
    assert capsys.readouterr().out.startswith(f"usage: spirv-mlir {name}")


@pytest.mark.parametrize(
    "arguments", [[], ["nonsense"], ["--nonsense"], ["lint"], ["lint", "--format", "xml", "a"]]
)
def test_a_wrong_call_shows_the_usage(arguments, capsys):
    assert main(arguments) == 2
    assert "usage:" in capsys.readouterr().err


def test_lint_imports_nothing_heavy():
    trace = run(sys.executable, "-X", "importtime", "-m", "spirv_mlir", "lint", BROKEN).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in trace.splitlines()}
    assert "spirv_mlir" in imported
    assert not imported & {"pygls", "lsprotocol", "asyncio", "multiprocessing", "concurrent"}


@pytest.mark.parametrize(
    ("fault", "message"), [(KeyError("x"), "internal error: KeyError('x')"), (MemoryError(), "out of memory")]
)
def test_our_own_fault_is_one_line(fault, message, monkeypatch, capsys):
    def fail(*_):
        raise fault

    monkeypatch.delenv("SPIRV_MLIR_DEBUG", raising=False)
    monkeypatch.setattr(lint_file, "analyse", fail)
    assert main(["lint", str(BROKEN)]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_console_that_is_not_utf8():
    result = subprocess.run(
        [*COMMAND, "lint", "-"],
        input="漢字".encode(),
        capture_output=True,
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
    )
    assert result.returncode == 1 and rb"\u6f22" in result.stdout


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "lint", BROKEN], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.linux
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_under_stdout_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*COMMAND, "lint", BROKEN], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (
        2,
        "spirv-mlir: error: cannot write the output: no space left on device\n",
    )


@pytest.mark.linux
def test_ctrl_c_ends_it_quietly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    # A shell starts background jobs with the signal ignored.
    process = subprocess.Popen(
        [*COMMAND, "lint", tmp_path / "pipe"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open(tmp_path / "pipe", "w"):  # Opens once the command has come as far as reading.
        process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)
