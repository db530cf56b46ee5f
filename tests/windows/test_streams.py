"""Pipes, code pages, and files that are open."""

import json
import subprocess
import sys

import pytest

import spirv_mlir
from spirv_mlir.text.files import InputError, write_atomic
from tests.support import COMMAND, EXAMPLES


def piped(*arguments, data=b""):
    return subprocess.run([*COMMAND, *arguments], input=data, capture_output=True, timeout=300)


def test_output_is_utf8_with_plain_line_ends(folder):
    (path := folder / "a.mlir").write_text("spirv.Nope // 2×2…\n", "utf-8")
    done = piped("lint", path, folder / "gone.mlir")
    assert f"{path}:1:1: error" in done.stdout.decode() and "2×2…\n" in done.stdout.decode()
    assert folder.name in done.stderr.decode()


def test_a_binary_passes_through_pipes_unchanged():
    # The bytes of this number are a CRLF, a Ctrl-Z and an LF.
    text = (EXAMPLES / "race.mlir").read_text().replace("Constant 63", f"Constant {0x0A1A0A0D}")
    binary = piped("serialize", "-", "-o", "-", data=text.encode()).stdout
    assert b"\r\n\x1a\n" in binary
    assert piped("deserialize", "-", data=binary).stdout.decode() == spirv_mlir.deserialize(binary)


def test_nothing_else_reaches_the_streams_of_a_protocol():
    code = """if True:
        import json, os, sys, threading, time
        from spirv_mlir.text.stdio import take_stdio
        stdin, stdout = take_stdio()
        threading.Thread(target=stdin.read, daemon=True).start()
        time.sleep(0.2)
        import numpy
        os.write(1, b"stray")
        stdout.write(json.dumps([sys.stdin.read(), int(numpy.arange(4).sum())]).encode())
        stdout.flush()
        os._exit(0)
    """
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        assert process.wait(300) == 0
        assert (json.load(process.stdout), process.stderr.read()[-5:]) == (["", 6], b"stray")


def test_a_file_that_another_program_reads_is_replaced(folder):
    (path := folder / "a.spv").write_bytes(b"old and longer")
    with open(path, "rb"):
        write_atomic(path, b"new")
    assert [(each.name, each.read_bytes()) for each in folder.iterdir()] == [("a.spv", b"new")]


@pytest.mark.windows
def test_a_locked_file_is_left_whole_and_the_cause_is_named(folder):
    import _winapi

    (path := folder / "a.spv").write_bytes(b"old")
    share_read = 1
    handle = _winapi.CreateFile("a.spv", _winapi.GENERIC_READ, share_read, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        with pytest.raises(InputError, match="another program has it locked"):
            write_atomic(path, b"new")
    finally:
        _winapi.CloseHandle(handle)
    assert [(each.name, each.read_bytes()) for each in folder.iterdir()] == [("a.spv", b"old")]
