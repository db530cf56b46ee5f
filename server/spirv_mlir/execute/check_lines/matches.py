"""Asks FileCheck where in an output each directive matches, and what it captures there."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.analysis.lit.directives import Directive
from spirv_mlir.execute.lit_piece import FILE_NAME, Checked, folder_with, run_tool
from spirv_mlir.text.files import InputError

_MAX_ROUNDS = 300
# A message, the line that it is about, and the marks under that.
_MESSAGE = r"(?m)^(\S+):(\d+):(\d+): (error|remark|note): (.*)\n.*\n *(\^~*)"


class Stretch(NamedTuple):
    """Part of a line of the output. Columns count in the line with each run of blanks made one space."""

    line: int
    start: int
    end: int


class Matches(NamedTuple):
    """By the directive's line."""

    found: dict[int, list[Stretch]]
    captured: dict[tuple[int, str], Stretch]
    # The `NOT` directives whose pattern the output has.
    violated: dict[int, Stretch]


def matches_of(directives: Sequence[Directive], lines: Sequence[str], checked: Checked) -> Matches:
    """FileCheck gives up at a directive that fails, so those are left out in turn until the rest match."""
    texts = {each.line: _loosened(each, lines[each.line]) for each in directives if each.suffix != "EMPTY"}
    path, *words = checked.words
    command = [path, FILE_NAME, "-v", "--dump-input=never", "--check-prefix=CHECK", "--comment-prefixes=COM"]
    command += [word for word in words if re.fullmatch(r"-D.+|--?ignore-case", word)]
    for _ in range(_MAX_ROUNDS):
        if not texts:
            return Matches({}, {}, {})
        with folder_with([texts.get(number, "") for number in range(max(texts) + 1)]) as folder:
            _, told, _ = run_tool(command, checked.text.encode(), folder, joins_errors=True)
        matches, failed = _read(told.decode(errors="replace"))
        if not failed & texts.keys():
            return matches
        texts = {line: text for line, text in texts.items() if line not in failed}
    raise InputError(f"over {_MAX_ROUNDS} of this piece's directives fail; delete them first")


def _loosened(directive: Directive, line: str) -> str:
    """`NEXT` and `SAME` match where a plain directive would, or fail."""
    suffix = "" if directive.suffix in ("", "NEXT", "SAME") else f"-{directive.suffix}"
    modifier = "{LITERAL}" if line[directive.pattern - 2] == "}" else ""
    return f"CHECK{suffix}{modifier}:{line[directive.pattern :]}"


def _read(messages: str) -> tuple[Matches, set[int]]:
    matches, failed = Matches({}, {}, {}), set[int]()
    directive, verdict = -1, ""
    for file, line, column, kind, message, marks in re.findall(_MESSAGE, messages):
        place = Stretch(int(line) - 1, int(column) - 1, int(column) - 1 + len(marks))
        if file == FILE_NAME and kind != "note":
            directive, verdict = place.line, message
            if kind == "error" and "excluded string found" not in message:
                failed.add(directive)
        elif message == "found here" and "excluded string found" in verdict:
            matches.violated[directive] = place
        elif message == "found here":
            matches.found.setdefault(directive, []).append(place)
        elif captured := re.fullmatch(r'captured var "(.*)"', message):
            matches.captured[directive, captured[1]] = place
    return matches, failed
