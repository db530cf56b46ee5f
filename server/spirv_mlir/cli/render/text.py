"""Reports for people: a line that editors can jump to, then the source with the cause underlined."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spirv_mlir.cli.terminal import BLUE, BOLD, CYAN, DIM, GREEN, RED, YELLOW, harmless, paint
from spirv_mlir.text.diagnostics import Fix, Related, Report, Severity, shown_place
from spirv_mlir.text.positions import Range

_STYLES = {Severity.ERROR: RED, Severity.WARNING: YELLOW, Severity.INFO: BLUE, Severity.HINT: CYAN}
# A longer line is clipped to a window that starts a little before the mark.
_WINDOW, _LEAD = 140, 40


def render(path: str, lines: Sequence[str], reports: Iterable[Report], colour: bool = False) -> str:
    gutter = len(str(len(lines)))
    out = []

    def show(placed: Report | Related, label: str, style: str, message: str, mark: str) -> None:
        file, where = shown_place(path, placed.range, origin := placed.origin)
        place = f"{harmless(file)}:{where.start.line + 1}:{where.start.column + 1}:"
        out.append(f"{paint(place, BOLD, colour)} {paint(label + ':', style, colour)} {message}")
        text = lines[where.start.line] if 0 <= where.start.line < len(lines) else None
        if origin and origin.shown_path:
            text = origin.text or None
        if mark and text is not None:
            before, marked, after = _cut(text, where)
            underline, number = (
                paint(mark * max(_width(marked), 1), style, colour),
                f"{where.start.line + 1:>{gutter}}",
            )
            out.append(f"{paint(f' {number} |', DIM, colour)} {before}{marked}{after}")
            out.append(f"{paint(' ' * len(number) + '  |', DIM, colour)} {' ' * _width(before)}{underline}")

    for report in reports:
        message = f"{harmless(report.message)} {paint(f'[{report.code}]', DIM, colour)}"
        # The first line of a binary file would only be noise.
        mark = "" if report.code == "not-mlir" else "^"
        show(report, report.severity.label, _STYLES[report.severity], message, mark)
        for note in report.related:
            show(note, "note", BLUE, harmless(note.message), "-")
        for fix in report.offered_fixes():
            out.append(f"{' ' * gutter}  = {paint(_fix_label(fix), GREEN, colour)} {harmless(fix.title)}")
        out.append("")
    return "".join([line + "\n" for line in out])


def _fix_label(fix: Fix) -> str:
    if not fix.automatic:
        return "suggestion:"
    return "fix:" if fix.safe else "unsafe fix:"


def _cut(line: str, where: Range) -> tuple[str, str, str]:
    """The visible text before, under and after the mark."""
    start = min(where.start.column, len(line))
    end = where.end.column if where.end.line == where.start.line else len(line.rstrip())
    left = 0 if min(max(end, start + _LEAD), len(line)) <= _WINDOW else max(start - _LEAD, 0)
    right = left + _WINDOW
    end = min(max(end, start), right)
    parts = (
        ("..." if left else "") + line[left:start],
        line[start:end],
        line[end:right] + ("..." if len(line) > right else ""),
    )
    before, marked, after = (harmless(part.replace("\t", "    ")) for part in parts)
    return before, marked, after


def _width(text: str) -> int:
    """In terminal cells."""
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(each) else 2 if east_asian_width(each) in "WF" else 1 for each in text)
