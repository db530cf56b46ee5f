"""A baseline: the findings that a tree already had, known by what they are and not by their line."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.files import InputError, read_source, write_atomic

VERSION = 1
_MAX_TEXT = 200


class Mark(NamedTuple):
    """A finding's code, its function, and its line without value names, spacing or comment."""

    code: str
    function: str
    text: str


Marks = Counter[Mark]


def mark_of(report: Report, lines: Sequence[str]) -> Mark:
    statement = report.statement
    function = statement.unit.form.symbol if isinstance(statement, Op) else None
    line = lines[report.range.start.line][: 10 * _MAX_TEXT]
    code, is_comment, comment = line.partition("//")
    text = code if code.strip() or not is_comment else comment
    return Mark(report.code, function or "", re.sub(r"(?<=%)[\w$.-]+|\s+", "", text)[:_MAX_TEXT])


def new_reports(reports: Sequence[Report], lines: Sequence[str], known: Marks) -> list[Report]:
    """The reports that the baseline does not account for, even in a function that was renamed."""
    left, unmatched = known.copy(), []
    for report in reports:
        mark = mark_of(report, lines)
        if left[mark]:
            left[mark] -= 1
        else:
            unmatched.append((report, mark._replace(function="")))
    anywhere = Counter(mark._replace(function="") for mark in left.elements())
    fresh = []
    for report, mark in unmatched:
        if anywhere[mark]:
            anywhere[mark] -= 1
        else:
            fresh.append(report)
    return fresh


class Baseline:
    """Files are named relative to the baseline's folder, so it works from any other and on any system."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.exists = os.path.exists(path)
        self.files: dict[str, Marks] = self._read() if self.exists else {}

    def key(self, file: str) -> str:
        folder = os.path.dirname(os.path.realpath(self.path))
        return PurePath(os.path.relpath(os.path.realpath(file), folder)).as_posix()

    def _read(self) -> dict[str, Marks]:
        files: dict[str, Marks] = {}
        try:
            stored = json.loads(read_source(self.path).text)
            if stored["version"] != VERSION:
                raise InputError(f"{self.path}: this baseline is from a newer release; upgrade spirv-mlir")
            for row in stored["findings"]:
                mark = Mark(*(str(row[field]) for field in Mark._fields))
                files.setdefault(str(row["path"]), Counter())[mark] += max(int(row["count"]), 0)
        except (ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{self.path}: not a baseline ({cause}); name another file, or delete it"
            ) from None
        return files

    def write(self) -> None:
        """A finding to a line, in order, so that changes are easy to review and to merge."""
        folder = os.path.dirname(os.path.realpath(self.path))
        rows = [
            json.dumps({"path": path, **mark._asdict(), "count": count})
            for path, marks in sorted(self.files.items())
            if os.path.exists(os.path.join(folder, path)) or path.endswith("<stdin>")
            for mark, count in sorted(marks.items())
        ]
        text = f'{{"version": {VERSION}, "findings": [\n' + ",\n".join(rows) + "\n]}\n"
        write_atomic(self.path, text.encode())
