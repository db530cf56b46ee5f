"""What `lint` learns from binaries: their text, and what is wrong with them that the text would not show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from spirv_mlir.binary.containers import Held, as_text, named_for
from spirv_mlir.binary.decoder import Decoded, decode_with_offsets
from spirv_mlir.binary.errors import DecodeError
from spirv_mlir.binary.listing import Listing
from spirv_mlir.binary.reader import declared_in, read
from spirv_mlir.binary.validation import Fault, binary_faults
from spirv_mlir.checks import RULES, UNCHECKED, unchecked_message, unchecked_parts
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.wording import shortened

# Text is no evidence for these. A binary never passes through MLIR, and the decoder reshapes its branches.
NOT_FROM_TEXT = (
    "portability",
    "unstructured-control-flow",
    "duplicate-branch-target",
    "loop-control",
    UNCHECKED,
)
_MAX_PER_CODE = 20


class Finding(NamedTuple):
    """`lines` are those of the text on which a report with its code would say the same."""

    report: Report
    lines: range


class Examination(NamedTuple):
    """An instruction at fault that has no line of its own gets a comment at the end of its module."""

    text: str
    findings: list[Finding]

    def merged(self, from_text: Sequence[Report]) -> list[Report]:
        """A fault that the text shows too is told once, in the text's words."""
        about_binary = [each for each in from_text if each.code in RULES and RULES[each.code].invalid_binary]
        taken = {each.range.start.line for each in about_binary if each.severity <= Severity.WARNING}
        new = [
            report
            for report, lines in self.findings
            if (report.code == UNCHECKED or report.range.start.line not in taken)
            and not any(each.code == report.code and each.range.start.line in lines for each in about_binary)
        ]
        return sorted([*from_text, *new], key=lambda report: report.range.start)


def examine(binaries: Sequence[Held], settings: Settings) -> Examination:
    """Several become `// -----` pieces. Raises `DecodeError` for one that is damaged."""
    lines: list[str] = []
    findings: list[Finding] = []
    for index, held in enumerate(binaries):
        try:
            decoded, faults = _judged(held.data, settings.target_env)
        except DecodeError as error:
            place = f"in binary {index}: " * (len(binaries) > 1)
            raise DecodeError(error.offset, place + error.message) from None
        lines += ["// -----"] * bool(index)
        start = len(lines)
        if decoded:
            lines += (named_for(held, decoded.text) if len(binaries) > 1 else decoded.text).split("\n")[:-1]
        severity = Severity.WARNING if decoded and not settings.target_env else Severity.ERROR
        wanted = [fault for fault in faults if settings.enables(fault.code)]
        findings += _placed(wanted, severity, held.data, decoded.offsets if decoded else [], lines, start)
    return Examination("\n".join(lines) + "\n", findings)


def annotated_text(binaries: Sequence[Held]) -> str:
    """For an editor, which checks only text: comments at the top tell what is wrong with the binaries."""
    text, notes = as_text(binaries), list[str]()
    for held in binaries:
        with suppress(DecodeError):
            faults = [] if declared_in(held.data).newer_capabilities else binary_faults(read(held.data), None)
            notes += (
                _comment(offset, f"not valid, {why}") for offset, code, why in faults if code != UNCHECKED
            )
    return "\n".join([*notes[:_MAX_PER_CODE], text])


def _judged(data: bytes, target_env: str | None) -> tuple[Decoded | None, list[Fault]]:
    declared = declared_in(data)
    faults: list[Fault] = []
    refusal = None
    try:
        # A capability that is newer than the grammar may lift any rule.
        faults = [] if declared.newer_capabilities else binary_faults(read(data), target_env)
    except DecodeError as error:
        if not declared.is_newer:
            raise
        refusal = error
    try:
        decoded = decode_with_offsets(data)
    except DecodeError as error:
        decoded, refusal = None, error
    if parts := unchecked_parts(declared.extensions, declared.instruction_sets, declared.newer_capabilities):
        faults, message = [each for each in faults if each.code != UNCHECKED], unchecked_message(parts)
        if decoded is None and not faults:
            message += f"; it has no text, so its kernels are not checked either ({refusal})"
        faults.append(Fault(declared.offset, UNCHECKED, message))
    elif refusal and all(each.code == UNCHECKED for each in faults):
        raise refusal
    return decoded, faults


def _placed(
    faults: list[Fault], severity: Severity, data: bytes, offsets: list[int], lines: list[str], start: int
) -> list[Finding]:
    """Adds to `lines`, where this binary's text starts at `start`."""
    line_of = {offset: start + index for index, offset in reversed(list(enumerate(offsets)))}
    whole, counts, found = range(start, len(lines)), Counter[str](), []
    listing = None
    for offset, code, message in faults:
        counts[code] += 1
        if counts[code] > _MAX_PER_CODE:
            continue
        if offset not in line_of:
            # The rest of the binary may be newer than the grammar, and then has no listing.
            if code != UNCHECKED:
                listing = listing or Listing(read(data))
            line_of[offset] = len(lines)
            lines.append(_comment(offset, listing.line_at(offset) if listing else "OpMemoryModel"))
        line = line_of[offset]
        place = Range(
            Position(line, len(lines[line]) - len(lines[line].lstrip())), Position(line, len(lines[line]))
        )
        if code == UNCHECKED:
            found.append(Finding(Report(place, Severity.INFO, code, message), range(0)))
        else:
            is_about_header = code.startswith(("missing-", "version-", "interface-"))
            same = whole if line not in whole or is_about_header else range(0)
            found.append(Finding(Report(place, severity, code, f"{message} (word {offset})"), same))
    return found


def _comment(offset: int, text: str) -> str:
    """A string in the instruction must not pass for a comment that asks for something."""
    return f"// word {offset}, {shortened(text, 200).replace(':', ' ').replace('expected-', 'expected ')}"
