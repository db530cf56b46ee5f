"""Reads a program for a command: MLIR text as it is, and a binary, or a file that holds some, decoded."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.checks import on_source_lines
from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.files import InputError, Source, decode_source
from spirv_mlir.text.wording import shortened

_MAGIC_NUMBERS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
_BYTECODE = b"ML\xefR"


class DamagedBinary(InputError):
    """A fault of the input, and not of the call."""

    status = 1


def program_in(data: bytes, name: str, module: str | None, wants_module: bool) -> Source:
    """With `wants_module`, MLIR text that has no `spirv.module` stands for the binaries that it holds.

    `module` picks one binary of several. Without it each is a `// -----` piece of the text.
    """
    if data.startswith(_BYTECODE) or not any(magic[0] in data and magic in data for magic in _MAGIC_NUMBERS):
        source = decode_source(data, name)
        is_mlir = name.lower().endswith(".mlir") or "spirv." in source.text or "dense<" in source.text
        if "spirv.module" in source.text or (is_mlir and not wants_module):
            return source
    from spirv_mlir.binary import containers
    from spirv_mlir.binary.errors import DecodeError

    if not (binaries := containers.held_in(data)):
        return decode_source(data, name)
    try:
        text = containers.as_text(binaries if module is None else [containers.chosen(binaries, module, name)])
    except DecodeError as error:
        raise DamagedBinary(f"{name}: {error}") from None
    return Source(text, is_decoded=True)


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
