"""Reading files as people save them, and replacing them whole or not at all."""

from __future__ import annotations

import codecs
import json
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from spirv_mlir.text.limits import MAX_FILE_CHARACTERS

# Python saves "utf-16" and "utf-32" in the machine's byte order, which may not be the file's.
_ENCODING_AFTER_MARK = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_CHUNK_BYTES = 2**20


class InputError(Exception):
    """A file cannot be read or written, or a call is wrong. Its `str()` is for users and names the file."""

    status = 2


class Source(NamedTuple):
    """A file's text, with its own line ends and without its byte-order mark."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""
    # The file is a binary, or holds some, and this is what they decode to.
    is_decoded: bool = False

    def encode(self, new_text: str) -> bytes:
        """The bytes of `new_text`, saved the way that this file was."""
        return self.mark + new_text.encode(self.encoding, _error_handler(self.encoding))


def _error_handler(encoding: str) -> str:
    """One that lets bytes which are not text come back out unchanged."""
    return "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"


def decode_source(data: bytes, name: str) -> Source:
    """Bytes that are not UTF-8, such as Latin-1 letters, become lone surrogates and are saved unchanged."""
    # Like JSON, MLIR starts with an ASCII character, which gives away the encoding even without a mark.
    detected = json.detect_encoding(data)
    mark = data[: len("".encode(detected))]
    encoding = _ENCODING_AFTER_MARK.get(mark, detected)
    try:
        return Source(data[len(mark) :].decode(encoding, _error_handler(encoding)), encoding, mark)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name}: the file starts as {encoding} but byte {error.start + len(mark)} is not; "
            "it may be cut short, saved in two encodings, or not text"
        ) from None


def _too_large(name: str) -> InputError:
    return InputError(f"{name}: larger than the limit of {MAX_FILE_CHARACTERS // 2**20} MiB; split the file")


def reason(error: OSError) -> str:
    text = error.strerror or str(error)
    if sys.platform == "win32" and isinstance(error, PermissionError):
        text += ", or another program has it locked"
    return text[:1].lower() + text[1:]


def read_stream(stream: BinaryIO, name: str, expected: int = 0) -> bytes:
    """Reads to the end, but stops at the size limit: a pipe or a device may have no end."""
    chunks, size = [], 0
    while chunk := stream.read(max(expected - size, _CHUNK_BYTES)):
        size += len(chunk)
        if size > MAX_FILE_CHARACTERS:
            raise _too_large(name)
        chunks.append(chunk)
    return b"".join(chunks)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    name = os.fspath(path)
    if os.path.isdir(name):
        raise InputError(f"{name}: this is a folder; name a file in it")
    try:
        with open(name, "rb") as stream:
            if (size := os.fstat(stream.fileno()).st_size) > MAX_FILE_CHARACTERS:
                raise _too_large(name)
            return read_stream(stream, name, size)
    except OSError as error:
        raise InputError(f"{name}: cannot read it: {reason(error)}") from None


def read_source(path: str | os.PathLike[str]) -> Source:
    return decode_source(read_bytes(path), os.fspath(path))


def mlir_files_in(top: str, on_error: Callable[[OSError], None] | None = None) -> list[str]:
    files = []
    for folder, folders, names in os.walk(top, onerror=on_error):
        # Hidden entries are version control, environments, and editors' locks and backups.
        folders[:] = [name for name in folders if not name.startswith(".")]
        wanted = [name for name in names if name.lower().endswith(".mlir") and not name.startswith(".")]
        files += [os.path.join(folder, name).removeprefix(os.curdir + os.sep) for name in wanted]
    # Reading a pipe that happens to have the suffix would never end.
    return sorted(file for file in files if os.path.isfile(file) or not os.path.exists(file))


def fingerprint(data: bytes) -> bytes:
    from hashlib import blake2b

    return blake2b(data).digest()


def write_atomic(path: str | os.PathLike[str], data: bytes, was: bytes | None = None) -> None:
    """Replaces a file, through any link and keeping its permissions. A failure leaves the old one.

    `was` is the `fingerprint` of what the file held when it was read. If it holds something else, it stays.
    """
    name = os.fspath(path)
    try:
        try:
            old = os.stat(name)
        except FileNotFoundError:
            old = None
        if old and not stat.S_ISREG(old.st_mode):
            # A device or a pipe has no old content to keep, and must not be renamed over.
            with open(name, "wb") as stream:
                stream.write(data)
        elif old and not os.access(name, os.W_OK):
            raise InputError(f"{name}: cannot write it: the file is read-only")
        else:
            _replace(name, data, old, was)
    except BrokenPipeError:
        raise
    except FileNotFoundError:
        raise InputError(f"{name}: cannot write it: its folder does not exist") from None
    except OSError as error:
        raise InputError(f"{name}: cannot write it: {reason(error)}") from None


def _replace(name: str, data: bytes, old: os.stat_result | None, was: bytes | None) -> None:
    target = os.path.realpath(name)
    scratch = os.path.join(os.path.dirname(target), f".spirv-mlir-{os.urandom(6).hex()}.tmp")
    try:
        with open(scratch, "xb") as stream:
            if old:
                # Some file systems have neither owners nor modes.
                if hasattr(os, "chown"):
                    with suppress(OSError):
                        os.chown(scratch, old.st_uid, old.st_gid)
                with suppress(OSError):
                    os.chmod(scratch, stat.S_IMODE(old.st_mode))
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if was is not None and (old is None or fingerprint(read_bytes(target)) != was):
            raise InputError(f"{name}: it changed while this command ran, so it is left as it is; run again")
        if (old and old.st_nlink > 1) or not _renamed(scratch, target):
            _overwrite(target, data)
            os.unlink(scratch)
    except BaseException:
        with suppress(OSError):
            os.unlink(scratch)
        raise


def _renamed(scratch: str, target: str) -> bool:
    """Windows renames nothing over a file that a program has open, if only to read it."""
    try:
        os.replace(scratch, target)
    except PermissionError:
        if sys.platform != "win32" or not os.path.exists(target):
            raise
        return False
    return True


def _overwrite(target: str, data: bytes) -> None:
    """For a file that is open, or has hard links to keep. If we are killed, the scratch copy stays."""
    with open(target, "r+b") as stream:
        before = stream.read()

        def put(content: bytes) -> None:
            stream.seek(0)
            stream.write(content)
            stream.truncate()
            os.fsync(stream.fileno())

        try:
            put(data)
        except BaseException:
            put(before)
            raise
