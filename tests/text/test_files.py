import codecs
import errno
import io
import os
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spirv_mlir.text import files
from spirv_mlir.text.files import InputError, decode_source, read_source, write_atomic
from spirv_mlir.text.foreign import foreign_message

TEXT = "// café – 1\r\nmodule {\r}\n"
MARKS = {
    "utf-8": codecs.BOM_UTF8,
    **{name: "\ufeff".encode(name) for name in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")},
}
SAVED = [*MARKS.items(), *((name, b"") for name in MARKS)]


@pytest.mark.parametrize(("encoding", "mark"), SAVED)
def test_every_encoding_gives_the_same_text_and_is_kept(encoding, mark):
    source = decode_source(mark + TEXT.encode(encoding), "a")
    assert source.text == TEXT
    assert source.encode(TEXT + "é") == mark + (TEXT + "é").encode(encoding)


def test_a_stray_byte_does_not_garble_the_rest_of_a_utf8_file():
    assert decode_source(b'// caf\xe9\n@"\xc3\xa9"', "a").text.endswith('@"é"')


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from([b"", codecs.BOM_UTF8]), st.binary(max_size=12))
def test_any_bytes_are_saved_as_they_were_read(start, rest):
    data = start + b"//" + rest
    source = decode_source(data, "a")
    assert source.encode(source.text) == data


@pytest.mark.parametrize("mark", [codecs.BOM_UTF16_LE, b""])
def test_cut_utf16_is_refused(mark):
    with pytest.raises(InputError, match=r"a\.mlir: .*utf-16-le.*cut short"):
        decode_source(mark + b"a\0b\0c", "a.mlir")


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "shift-jis", "gbk"])
def test_a_legacy_encoding_opens_and_is_kept(encoding):
    data = "// 2 × 3°\r\nmodule {}\n".encode(encoding)
    source = decode_source(data, "a")
    assert source.text.endswith("\r\nmodule {}\n")
    assert source.encode(source.text + "// more") == data + b"// more"


def test_a_file_over_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_CHARACTERS", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        files.read_stream(io.BytesIO(b" " * 11), "<stdin>")
    (tmp_path / "a").write_bytes(b" " * 11)
    monkeypatch.delattr(files, "read_stream")
    with pytest.raises(InputError, match="larger than the limit"):
        read_source(tmp_path / "a")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="gone: cannot read it: no such file"):
        read_source(tmp_path / "gone")
    with pytest.raises(InputError, match="is a folder"):
        read_source(tmp_path)
    with pytest.raises(InputError, match="its folder does not exist"):
        write_atomic(tmp_path / "gone" / "a", b"")


@pytest.mark.linux
def test_writing_keeps_the_link_and_the_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_atomic(link, b"new")
    assert link.is_symlink() and real.read_bytes() == b"new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.linux
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_atomic(tmp_path / "pipe", b"data")
    assert os.read(reader, 9) == b"data"
    os.close(reader)


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("function", "stand_in", "message"),
    [("fsync", full_disk, "no space left"), ("access", lambda *_: False, "read-only")],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(
    tmp_path, monkeypatch, function, stand_in, message
):
    (tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(os, function, stand_in)
    with pytest.raises(InputError, match=message):
        write_atomic(tmp_path / "a", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b"\x03\x02\x23\x07\0\0\1\0\xff", "a SPIR-V binary"),
        (b"\x07\x23\x02\x03\0\1\0\0", "a SPIR-V binary"),
        (b"ML\xefR\x0dMLIR22", "MLIR bytecode"),
        (b"ML\xefR\xc3\xa9", "MLIR bytecode"),
        (b"; SPIR-V\n; Version: 1.0\n", "SPIR-V assembly"),
        (b"\r\n; a shader\r\n\r\n     OpCapability Shader\r\n", "SPIR-V assembly"),
        (b"#version 450\nvoid main() {}", "GLSL"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03x", "a binary file"),
    ],
)
def test_what_is_not_mlir_is_named(data, named):
    assert foreign_message(decode_source(data, "a").text).startswith(f"this is {named}")
    assert foreign_message(data.decode(errors="replace")).startswith(f"this is {named}")


@pytest.mark.parametrize(
    "text", ["", "// OpCapability Shader\n", "#version = 450 : i32", "Op.foo", "module {}\0\0\0\0"]
)
def test_what_may_be_mlir_is_not(text):
    assert foreign_message(text) is None
