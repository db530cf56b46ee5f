"""The last lines of a `lint`: the codes that most need a look, and the totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from spirv_mlir.text.diagnostics import Report, Severity, shown_place
from spirv_mlir.text.wording import counted

# Fewer findings than the first are still on the screen, and need no list.
_MIN_FINDINGS, _MAX_CODES = 6, 8


class Codes:
    """How often each code was found, and where first."""

    def __init__(self, path: str = "", reports: Sequence[Report] = ()) -> None:
        self._counts = Counter((report.severity, report.code) for report in reports)
        self._places: dict[tuple[Severity, str], str] = {}
        for report in reports:
            if (report.severity, report.code) not in self._places:
                file, where = shown_place(path, report.range, report.origin)
                self._places[report.severity, report.code] = f"{file}:{where.start.line + 1}"

    def add(self, later: Codes) -> None:
        self._counts += later._counts
        self._places = later._places | self._places

    def rows(self) -> Iterator[str]:
        """The gravest first, and among those the rarest, which the others would bury."""
        counts = self._counts
        if counts.total() < _MIN_FINDINGS or len(counts) < 2:
            return
        ranked = sorted(counts, key=lambda each: (each[0], counts[each], each[1]))
        for severity, code in ranked[:_MAX_CODES]:
            count, place = counts[severity, code], self._places[severity, code]
            yield f"{code}: {counted(count, severity.label)}, {'first at' if count > 1 else 'at'} {place}"
        if more := len(ranked[_MAX_CODES:]):
            yield f"and {counted(more, 'more code')}, which `--statistics` lists"


def totals_line(totals: Counter[str], failures: int, is_diff: bool) -> str:
    found = [counted(totals[level.label], level.label) for level in Severity if totals[level.label]]
    sentences = [f"{', '.join(found) or 'No problems'} in {counted(totals['files'], 'file')}"]
    if totals["excluded"]:
        sentences.append(f"Excluded {counted(totals['excluded'], 'file')}")
    if failures:
        sentences.append(f"Failed on {counted(failures, 'other file')}")
    if totals["fixed"]:
        sentences.append(
            f"{'Would apply' if is_diff else 'Applied'} {counted(totals['fixed'], 'fix', 'fixes')}"
        )
    if totals["safe"]:
        sentences.append(f"`--fix` mends {totals['safe']}")
    if totals["unsafe"]:
        sentences.append(f"`--fix --unsafe-fixes` mends {totals['safe'] + totals['unsafe']}")
    return ". ".join(sentences) + "."
