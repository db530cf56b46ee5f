"""FileCheck's directives, found as FileCheck finds them, and the parts of their patterns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spirv_mlir.analysis.lit.commands import FileCheck, commands_of, file_checks
from spirv_mlir.text.interruption import checkpoint

SUFFIXES = ("NEXT", "SAME", "NOT", "DAG", "LABEL", "EMPTY")
_LITERAL = r"(\{ *LITERAL *(?:, *LITERAL *)*\})"
_WITH_NOT = r"(?:DAG|NEXT|SAME|EMPTY)-NOT(?=:)|NOT-(?:DAG|NEXT|SAME|EMPTY)(?=:)"
# This also finds what FileCheck refuses outright: `_` for `-`, a second suffix with `NOT`, and a bad count.
_SUFFIX = (
    rf"(?:(?:[-_]({'|'.join(SUFFIXES)}|COUNT-\d+|{_WITH_NOT}))?{_LITERAL}?:"
    r"|[-_](COUNT-(?!\d+\{)[^\s:]*):?)"
)
_NAME = r"\$?[A-Za-z_]\w*"


class Capture(NamedTuple):
    """A variable's name inside `[[…]]`, with its columns."""

    name: str
    start: int
    end: int
    defines: bool
    is_numeric: bool = False


class Directive(NamedTuple):
    """Columns: its prefix stands at `start`, and its pattern from `pattern` on."""

    line: int
    start: int
    pattern: int
    prefix: str
    suffix: str
    captures: list[Capture]
    # Where `{{…}}` and `[[…]]` stand. All else in the pattern is matched as it is written.
    holes: list[tuple[int, int]]


def directives_for(run: FileCheck, lines: Sequence[str], numbers: range | None = None) -> list[Directive]:
    checked = "|".join(map(re.escape, sorted(filter(None, run.prefixes), key=len, reverse=True)))
    comments = "|".join(map(re.escape, run.comment_prefixes))
    search = re.compile(rf"(?<![\w-])(?:(?:{comments}):|({checked}){_SUFFIX})", re.ASCII).search
    found = []
    for number in range(len(lines)) if numbers is None else numbers:
        if not number % 256:
            checkpoint()
        if "//" in (line := lines[number]) and (match := search(line)) and match[1]:
            holes = [] if match[3] else list(_holes(line, match.end()))
            captures = [each for start, end in holes for each in _captures(line, start, end)]
            suffix = match[2] or match[4] or ""
            found.append(Directive(number, match.start(), match.end(), match[1], suffix, captures, holes))
    return found


def all_directives(lines: Sequence[str], numbers: range | None = None) -> list[Directive]:
    """The directives that any run of FileCheck reads."""
    prefixes = {prefix for run in file_checks(commands_of(lines)) for prefix in run.prefixes}
    return directives_for(FileCheck(0, tuple(prefixes)), lines, numbers) if prefixes else []


def _holes(line: str, offset: int) -> Iterator[tuple[int, int]]:
    opener = re.compile(r"\{\{|\[\[(?!\[)")
    while found := opener.search(line, offset):
        end = line.find("}}", found.end()) if found[0] == "{{" else _variable_end(line, found.end())
        offset = len(line) if end < 0 else end + 2
        yield found.start(), offset


def _variable_end(line: str, offset: int) -> int:
    """Where the `]]` stands that is outside the brackets of the variable's own regular expression."""
    depth = 0
    for token in re.compile(r"\\.|[\[\]]").finditer(line, offset):
        if not depth and line.startswith("]]", token.start()):
            return token.start()
        depth += {"[": 1, "]": -1}.get(token[0], 0)
    return -1


def _captures(line: str, start: int, end: int) -> Iterator[Capture]:
    if line[start] != "[" or not line.endswith("]]", start, end):
        return
    inside = start + 2
    if line[inside] != "#":
        if found := re.compile(rf"({_NAME})(:|\]\]$)").match(line, inside, end):
            yield Capture(found[1], *found.span(1), found[2] == ":")
        return
    # A numeric block is `[[#%format, NAME: expression]]`, with any part left out.
    words = re.compile(rf"%[^,]*,|@\w+|\d\w*|\w+\s*\(|({_NAME})(\s*:)?").finditer(line, inside, end)
    named = [Capture(found[1], *found.span(1), bool(found[2]), True) for found in words if found[1]]
    yield from sorted(named, key=lambda capture: capture.defines)


def bindings(directives: Sequence[Directive]) -> Iterator[tuple[Directive, Capture, tuple[int, int] | None]]:
    """Each capture, with the line and column of the definition that gives it its text."""
    latest: dict[str, list[tuple[str, tuple[int, int]]]] = {}
    for directive in directives:
        for capture in directive.captures:
            known = latest.setdefault(capture.name, [])
            if capture.defines:
                others = [each for each in known if each[0] != directive.prefix]
                known[:] = [(directive.prefix, (directive.line, capture.start)), *others]
            own = (place for prefix, place in known if prefix == directive.prefix)
            yield directive, capture, next(own, known[0][1] if known else None)


def as_mlir(line: str, directive: Directive) -> str:
    """The line with each hole turned into a name or blanked, and the directive too, at the same columns."""
    characters = [" "] * directive.pattern + list(line[directive.pattern :])
    for start, end in directive.holes:
        characters[start:end] = ("x" if characters[start - 1] in "%@^" else " ") * (end - start)
    return "".join(characters)
