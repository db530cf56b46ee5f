"""Findings in a compiled shader stand on its source's lines, in its names."""

import json

import numpy as np
import pytest

import spirv_mlir
from spirv_mlir.cli.main import main
from spirv_mlir.lsp.protocol.uris import viewed_binary
from tests.support import program, run

SHADER = """#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Sizes { uint shift; float scale; } sizes;
layout(binding = 0) buffer Io { float values[]; };
struct Pair { float low; float high; };
shared Pair tile[64];
void main() {
    uint t = gl_LocalInvocationID.x;
    tile[t].high = values[t];
    values[t] = tile[t ^ sizes.shift].high * sizes.scale;%s
}
"""
OP_SOURCE = 3
PUSH = ["--push", "shift=1,scale=2"]


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()

    def compiled(comment="", command=("glslc", "-g")):
        (tmp_path / "k.comp").write_text(SHADER % comment)
        done = run(program(command[0]), *command[1:], "k.comp", "-o", "out/k.spv")
        assert done.returncode == 0, done.stdout + done.stderr
        return tmp_path / "out/k.spv"

    return compiled


def without_text(binary):
    """As a compiler that writes only the lines' numbers."""
    words, start = np.frombuffer(binary.read_bytes(), np.uint32), 5
    while words[start] & 0xFFFF != OP_SOURCE:
        start += words[start] >> 16
    binary.write_bytes(np.delete(words, range(start, start + (words[start] >> 16))).tobytes())
    assert b"sizes.shift" not in binary.read_bytes()


@pytest.mark.parametrize(
    "command", [("glslc", "-g"), ("glslangValidator", "-V", "-g"), ("glslangValidator", "-V", "-gVS")]
)
def test_both_sides_of_a_race_show_the_embedded_lines(build, capsys, tmp_path, command):
    build(command=command)
    (tmp_path / "k.comp").unlink()
    assert main(["run", "out/k.spv", *PUSH]) == 1
    first, line, _, note, other, *_ = capsys.readouterr().out.split("\n")
    assert first.startswith(
        "k.comp:10:5: error: invocation 0 reads `tile[1].high`, which invocation 1 writes"
    )
    assert line.endswith("10 |     values[t] = tile[t ^ sizes.shift].high * sizes.scale;")
    assert note.startswith("k.comp:9:5: note:") and other.endswith("tile[t].high = values[t];")


def test_json_keeps_the_decoded_place_beside_the_source(build, capsys):
    build()
    main(["run", "out/k.spv", *PUSH, "--format", "json"])
    (found,) = json.loads(capsys.readouterr().out)["diagnostics"]
    assert (found["path"], found["source"]) == ("out/k.spv", {"path": "k.comp", "line": 10})
    assert found["related"][0]["source"] == {"path": "k.comp", "line": 9}


def test_python_takes_and_gives_buffers_by_name(build):
    values = np.arange(64, dtype=np.float32)
    result = spirv_mlir.run(build().read_bytes(), {"values": values}, push={"shift": 0, "scale": 2})
    assert result.diagnostics == [] and result.buffers["values"].tolist() == (2 * values).tolist()
    (found,) = spirv_mlir.run(build().read_bytes(), {"Io": values}, push={"shift": 1, "scale": 2}).diagnostics
    assert found.source == ("k.comp", 10)


def test_a_comment_in_the_source_silences_its_line(build):
    binary = build(" // spirv-mlir: ignore[data-race]")
    assert main(["run", "out/k.spv", *PUSH]) == 0
    without_text(binary)
    assert main(["run", "out/k.spv", *PUSH]) == 0


def test_a_run_comment_in_the_source_gives_the_launch(build, capsys):
    build(" // spirv-mlir: run --push shift=1,scale=2 --groups 1")
    assert main(["run", "out/k.spv"]) == 1
    assert "`tile[1].high`" in capsys.readouterr().out


def test_without_embedded_text_the_file_above_the_binary_is_shown(build, capsys):
    without_text(build())
    main(["run", "out/k.spv", *PUSH])
    assert "|     values[t] = tile[t ^ sizes.shift]" in capsys.readouterr().out


def test_a_file_that_is_no_source_is_never_shown(build, capsys, tmp_path):
    without_text(binary := build())
    binary.write_bytes(binary.read_bytes().replace(b"k.comp", b"secret"))
    (tmp_path / "secret").write_text("password\n" * 20)
    main(["run", "out/k.spv", *PUSH])
    output = capsys.readouterr().out
    assert output.startswith("secret:10:1: error:") and "password" not in output


def test_a_view_of_a_binary_knows_its_file(tmp_path):
    binary = tmp_path / "my k.spv"
    view = binary.as_uri().replace("file://", "spirv-mlir://4") + ".mlir"
    assert viewed_binary(view) == str(binary)
    assert viewed_binary("untitled:Untitled-1") is None


def test_a_trace_goes_by_the_source_s_lines_and_names(build, capsys):
    main(["run", str(build()), *PUSH, "--groups=1", "--buffer=values=64xf32=iota", "--trace=5"])
    wanted = ["k.comp:9: tile[t].high = values[t];", "t is 5", "values[5] is 5.0", "tile[5].high = 5.0"]
    assert "\n    ".join(wanted) + "\nk.comp:10: " in capsys.readouterr().out
