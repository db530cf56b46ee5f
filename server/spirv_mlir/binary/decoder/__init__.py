"""Decodes a SPIR-V binary as MLIR text."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.binary.decoder.index import Index
from spirv_mlir.binary.decoder.module import ModuleDecoder
from spirv_mlir.binary.errors import DecodeError
from spirv_mlir.binary.reader import Binary, declared_in, read
from spirv_mlir.checks import analyse
from spirv_mlir.text.diagnostics import Severity

__all__ = ["DecodeError", "Decoded", "decode", "decode_with_offsets"]

# One error can hide another, so a second look may find more.
_ATTEMPTS = 4


class Decoded(NamedTuple):
    """`offsets` has, for each line, the word at which its instruction starts."""

    text: str
    offsets: list[int]


def decode(data: bytes) -> str:
    return decode_with_offsets(data).text


def decode_with_offsets(data: bytes) -> Decoded:
    """The text is free of errors. An instruction whose op MLIR would refuse is written in the regular
    spelling, and if that is refused too the binary is not valid."""
    binary = read(data)
    if declared_in(data).is_newer:
        binary = binary._replace(
            instructions=[each._replace(may_be_newer=True) for each in binary.instructions]
        )
    refused: set[int] = set()
    for _ in range(_ATTEMPTS):
        decoded, errors = _attempt(binary, refused)
        if not errors:
            return decoded
        if refused.issuperset(errors):
            break
        refused.update(errors)
    offset, message = next(iter(errors.items()))
    blamed = next((f"`{each.name}`" for each in binary.instructions if each.offset == offset), "this")
    raise DecodeError(offset, f"{blamed} is not valid: {message}")


def _attempt(binary: Binary, refused: set[int]) -> tuple[Decoded, dict[int, str]]:
    """The text, and the first error of each instruction that has one."""
    writer = ModuleDecoder(Index(binary, refused)).write()
    text = "\n".join(writer.lines) + "\n"
    errors: dict[int, str] = {}
    for report in analyse(text, least=Severity.ERROR).reports(capped=False):
        if report.severity == Severity.ERROR:
            line = min(report.range.start.line, len(writer.offsets) - 1)
            errors.setdefault(writer.offsets[line], report.message)
    return Decoded(text, writer.offsets), errors
