"""Reads a pass log, or the folder that `--mlir-print-ir-tree-dir` writes as if it were one."""

from __future__ import annotations

import os
import re
from bisect import bisect_right

from spirv_mlir.analysis.logs.history import History, Step
from spirv_mlir.cli import common
from spirv_mlir.text.files import InputError
from spirv_mlir.text.limits import MAX_FILE_CHARACTERS
from spirv_mlir.text.lines import split_lines
from spirv_mlir.text.noise import DUMP_COUNTS


class Log:
    """The history of a log, and where in its files each line is."""

    def __init__(self, path: str) -> None:
        self.name = common.display_name(path)
        self._files = {0: self.name}
        self.is_folder = path != common.STDIO and os.path.isdir(path)
        if self.is_folder:
            lines, self._files = _read_folder(path)
        else:
            lines = split_lines(common.read_input(path).text)[0]
        self._starts = list(self._files)
        self.history = History(lines)
        if not self.history.dumps:
            raise InputError(
                f"{self.name}: no line starts with `// -----// IR Dump`; "
                "a compiler writes such a log to stderr when given --mlir-print-ir-after-all"
            )

    def place(self, line: int) -> tuple[str, int]:
        """The file and line, from 1, of one of the history's lines."""
        start = self._starts[bisect_right(self._starts, line) - 1]
        return self._files[start], line - start + 1

    def index(self, number: int) -> int:
        count = len(self.history.dumps)
        if not -count <= number < count:
            raise InputError(f"{self.name}: there is no dump {number}; they count from 0 to {count - 1}")
        return number % count

    def entry(self, step: Step) -> dict[str, object]:
        header, (path, line) = step.dump.header, self.place(step.dump.line)
        entry = {"index": step.dump.number, "line": line, "pass": header.name, "changed": step.changed}
        more = {"argument": header.argument, "op": step.subject, "before": header.is_before}
        rare = {"error": self.history.complaint(step.dump), "path": path * self.is_folder}
        return {
            **entry,
            **more,
            "failed": header.has_failed,
            **{key: each for key, each in rare.items() if each},
        }


def _read_folder(top: str) -> tuple[list[str], dict[int, str]]:
    """The lines of all its dumps, and the file that starts at each of some lines."""
    paths = [path for path in common.find_inputs([top]) if DUMP_COUNTS.match(os.path.basename(path))]
    lines: list[str] = []
    starts, size = {}, 0
    for path in sorted(paths, key=lambda path: _order(os.path.relpath(path, top))):
        text = common.read_input(path).text
        if (size := size + len(text)) > MAX_FILE_CHARACTERS:
            limit = MAX_FILE_CHARACTERS // 2**20
            raise InputError(f"{top}: its dumps pass the limit of {limit} MiB; name a folder inside it")
        starts[len(lines)] = path
        lines += split_lines(text)[0]
    return lines, starts


def _order(path: str) -> list[tuple[str, int]]:
    """A file's name counts the dumps so far of each op around its own, outermost first, and then of its own.

    The files do not say in which order sibling ops were taken, so that is by name.
    """
    *folders, name = path.split(os.sep)
    counts = [int(count) for count in re.findall(r"\d+", DUMP_COUNTS.match(name)[0])]  # type: ignore[index]
    # The user may have named a folder inside the tree, whose outer ops then have counts but no folders.
    outer = [""] * (len(counts) - len(folders))
    return list(zip([*outer, *folders][-len(counts) :], counts))
