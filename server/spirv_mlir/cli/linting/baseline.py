"""A baseline: the findings that a tree already had, known by what they are and not by their line."""

from __future__ import annotations

import json
import os
from collections import Counter
from pathlib import PurePath

from spirv_mlir.cli.linting.marks import Mark, Marks
from spirv_mlir.text.files import InputError, read_source, write_atomic

VERSION = 2


class Baseline:
    """Files are named relative to the baseline's folder, so it works from any other and on any system."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.files: dict[str, Marks] = self._read() if os.path.exists(path) else {}

    def key(self, file: str) -> str:
        folder = os.path.dirname(os.path.realpath(self.path))
        path = PurePath(os.path.realpath(file))
        # No relative path leads to another drive.
        if PurePath(path.anchor) == PurePath(PurePath(folder).anchor):
            path = PurePath(os.path.relpath(path, folder))
        return path.as_posix()

    def _read(self) -> dict[str, Marks]:
        files: dict[str, Marks] = {}
        try:
            stored = json.loads(read_source(self.path).text)
            if stored["version"] not in (1, VERSION):
                raise InputError(f"{self.path}: this baseline is from a newer release; upgrade spirv-mlir")
            for row in stored["findings"]:
                mark = Mark(
                    *(str(row[field]) for field in (Mark._fields if "about" in row else Mark._fields[:3]))
                )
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
            json.dumps({"path": path, **dict(zip(Mark._fields, fields)), "count": count})
            for path, marks in sorted(self.files.items())
            if os.path.exists(os.path.join(folder, path)) or path.endswith("<stdin>")
            for fields, count in sorted(
                ([each for each in mark if each is not None], n) for mark, n in marks.items()
            )
        ]
        text = f'{{"version": {VERSION}, "findings": [\n' + ",\n".join(rows) + "\n]}\n"
        write_atomic(self.path, text.encode())
