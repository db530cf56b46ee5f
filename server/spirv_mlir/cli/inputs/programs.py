"""Reads a program for a command: MLIR text as it is, and a binary, or a file that holds some, decoded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from spirv_mlir.checks import on_source_lines
from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.files import InputError, Source, decode_source
from spirv_mlir.text.wording import shortened

if TYPE_CHECKING:
    from spirv_mlir.binary.containers import Held

_MAGIC_NUMBERS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
_BYTECODE = b"ML\xefR"


class DamagedBinary(InputError):
    """A fault of the input, and not of the call."""

    status = 1


def program_in(data: bytes, name: str, module: str | None, wants_module: bool) -> Source:
    """With `wants_module`, MLIR text that has no `spirv.module` stands for the binaries that it holds.

    `module` picks one binary of several. Without it each is a `// -----` piece of the text.
    """
    found = text_or_binaries(data, name, module, wants_module)
    if isinstance(found, Source):
        return found
    from spirv_mlir.binary.containers import as_text

    with reporting_damage(name):
        return Source(as_text(found), is_decoded=True)


def text_or_binaries(data: bytes, name: str, module: str | None, wants_module: bool) -> Source | list[Held]:
    if data.startswith(_BYTECODE) or not any(magic[0] in data and magic in data for magic in _MAGIC_NUMBERS):
        source = decode_source(data, name)
        is_mlir = name.lower().endswith(".mlir") or "spirv." in source.text or "dense<" in source.text
        if "spirv.module" in source.text or (is_mlir and not wants_module):
            return source
    from spirv_mlir.binary import containers

    if binaries := containers.held_in(data):
        return binaries if module is None else [containers.chosen(binaries, module, name)]
    # Whatever a `.spv` holds instead, if only nothing, must not pass for a text without a fault.
    return [containers.Held(data)] if name.lower().endswith(".spv") else decode_source(data, name)


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    from spirv_mlir.binary.errors import DecodeError

    try:
        yield
    except DecodeError as error:
        raise DamagedBinary(f"{name}: {error}") from None


def for_binary(reports: Sequence[Report], lines: Sequence[str], path: str, format_name: str) -> list[Report]:
    """The reports of a binary stand on its source's lines, and have no fixes, since their text is nowhere.

    Without a source, a format that shows no text gets the decoded op in the message.
    """

    def placed(report: Report) -> Report:
        if format_name == "text" or report.origin:
            return report._replace(diagnostic=None)
        op = shortened(lines[report.range.start.line].strip(), 300)
        return report._replace(message=f"{report.message}; in `{op}`", diagnostic=None)

    return [placed(report) for report in on_source_lines(reports, path)]
