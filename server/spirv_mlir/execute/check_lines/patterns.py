"""Turns rows of output into directives, with a capture for each value and block."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spirv_mlir.execute.check_lines.inheritance import Inheritance, Mark
from spirv_mlir.execute.check_lines.rows import Row
from spirv_mlir.execute.lit_piece import FILE_NAME

_FUNCTION = r'(?:\w+\.)?func\b[^@"]*@([\w$.-]+|"[^"]*")\('
_NAME = r"[%^][\w$.-]+"
# The test's path differs under lit, and its line numbers with each edit.
_PLACE = rf'(?:within split at )?"?{re.escape(FILE_NAME)}"?(?::\d+| offset )*'
_ANY_NAME = "{{[^ ]+}}"
_PART = rf'(?P<name>{_NAME})|"(?:[^"\\]|\\.)*"|.'
# FileCheck lets a line use again only its first few captures.
_MAX_BACK_REFERENCE = 9


class NewDirective(NamedTuple):
    text: str
    # The function whose checks start here.
    function: str = ""


def new_directives(rows: Sequence[Row], old: Inheritance, whole: Sequence[str]) -> Iterator[NewDirective]:
    """`whole` has the outputs for the whole file. A function becomes a label if its head is in each once."""
    captures = _Captures(old.reserved)
    width = max(len(row.prefix) for row in rows) + len("-LABEL: ")

    def directive(row: Row, suffix: str, pattern: str) -> str:
        return f"{row.prefix}{suffix}:".ljust(width) + row.indent + pattern

    # Where a `NOT` covers a run of rows, it stands once, and those rows leave no room between them.
    closed = {
        gap
        for exclusion in old.exclusions
        for gap in exclusion.gaps[1:]
        if gap < len(rows) and _are_adjacent(rows[gap - 1], rows[gap])
    }
    for index, row in enumerate(rows):
        marks = sorted(old.captures.get(index, ()))
        function = re.match(_FUNCTION, row.text)
        label = _label(row, old.labels.get(index), whole)
        if label and marks and marks[0].start < label[1]:
            label = None
        is_next = index in closed and not label
        yield from _exclusions(old, index, is_next)
        if function or label:
            captures.forget(row)
        end = "{{ *$}}" if index + 1 in closed and not row.text.startswith("^") else ""
        name = function[1] if function else ""
        if not label:
            pattern = captures.pattern(row, 0, marks) + end
            yield NewDirective(directive(row, "-NEXT" if is_next else "", pattern), name)
            continue
        head, head_end = label
        yield NewDirective(directive(row, "-LABEL", head), name)
        if rest := captures.pattern(row, head_end, marks).strip():
            yield NewDirective(directive(row, "-SAME", f"    {rest}{end}"))
    yield from _exclusions(old, len(rows), is_closed=False)


def _label(row: Row, old: Mark | None, whole: Sequence[str]) -> tuple[str, int] | None:
    """The pattern of the row's label, if it gets one, and where in the row that ends."""
    function = re.match(_FUNCTION, row.text)
    if old is None:
        is_unique = function and all(text.count(function[0]) <= 1 for text in whole)
        return (_literal(function[0]), function.end()) if function and is_unique else None
    has_names = re.search(_NAME, row.text)
    end = max(function.end(), old.end) if function else old.end if has_names else len(row.text)
    # A label cannot capture.
    *parts, last = re.split(r"(?<=[%^])[\w$.-]+", row.text[:end])
    return "".join(_literal(part, _ANY_NAME) + _ANY_NAME for part in parts) + _literal(last), end


def _are_adjacent(first: Row, second: Row) -> bool:
    return second.lines == {index: line + 1 for index, line in first.lines.items()}


def _exclusions(old: Inheritance, gap: int, is_closed: bool) -> Iterator[NewDirective]:
    texts = [each.text for each in old.exclusions if gap in (each.gaps[:1] if is_closed else each.gaps)]
    return map(NewDirective, texts)


class _Captures:
    """The captures that stand for values and blocks."""

    def __init__(self, reserved: set[str]) -> None:
        self._reserved = reserved
        # For each value: its capture's name, how a pattern uses it, and the FileChecks that have defined it.
        self._known: dict[str, tuple[str, str, set[int]]] = {}
        self._taken: set[str] = set()

    def forget(self, row: Row) -> None:
        for _, _, readers in self._known.values():
            readers.difference_update(row.lines)
        self._known = {value: each for value, each in self._known.items() if each[2]}
        self._taken = {name for name, _, _ in self._known.values()}

    def pattern(self, row: Row, start: int, inherited: Iterable[Mark]) -> str:
        """For the row's text from `start` on."""
        holes: list[tuple[int, int, str]] = []
        defined: list[str] = []
        marks = [*inherited]
        for part in re.finditer(_PART, row.text):
            if not part.lastgroup or part.start() < start:
                continue
            if mark := next((m for m in marks if m.start < part.end() and part.start() < m.end), None):
                if mark.name and mark.end == part.end() and mark.start - part.start() in (0, 1):
                    sigil = row.text[part.start() : mark.start]
                    self._known[part[0]] = mark.name, f"{sigil}[[{mark.name}]]", set(row.lines)
                    defined.append(part[0])
            else:
                holes.append((*part.span(), self._hole(part[0], row, defined, len(marks))))
        holes += [(mark.start, mark.end, _definition(mark, row.text)) for mark in marks]
        parts = []
        for first, end, hole in sorted(holes):
            if first >= start:
                parts += [_literal(row.text[start:first], before=hole), hole]
                start = end
        return "".join(parts) + _literal(row.text[start:])

    def _hole(self, value: str, row: Row, defined: list[str], others: int) -> str:
        name, use, readers = self._known.get(value, ("", "", set()))
        if value in defined and defined.index(value) + others >= _MAX_BACK_REFERENCE:
            return value[0] + _ANY_NAME
        if readers.issuperset(row.lines):
            return use
        if not name or name in self._reserved:
            name, readers = re.sub(r"^(?=\d)", "V", re.sub(r"\W", "_", value[1:].upper(), flags=re.A)), set()
            while name in self._taken or name in self._reserved:
                name += "_"
        self._taken.add(name)
        self._known[value] = name, f"{value[0]}[[{name}]]", readers | set(row.lines)
        defined.append(value)
        return f"{value[0]}[[{name}:[^ ]+]]"


def _definition(mark: Mark, text: str) -> str:
    """An old capture for the same text. Its own expression may have leant on the pattern around it."""
    matched = text[mark.start : mark.end]
    if not mark.name:
        return mark.written
    sigil = matched[0] if matched[0] in "%^@#!" else ""
    regex = r"\^" * (sigil == "^") or sigil
    is_word = re.fullmatch(r"[\w$.-]+", matched[len(sigil) :])
    if is_word and (sigil or text[mark.start - 1] in "%^@#!"):
        return f"[[{mark.name}:{regex}[^ ]+]]"
    escaped = re.sub(r"[][(){}.*+?^$|\\]", r"\\\g<0>", matched)
    return f"[[{mark.name}:{escaped}]]"


def _literal(text: str, before: str = "") -> str:
    """FileCheck takes `[[` and `{{` for the start of a capture or a regular expression."""
    signs = r"[\[{]*(?:\[\[|\{\{)[\[{]*" + (r"|\{$" if before.startswith("{") else "")
    return re.sub(_PLACE, "{{.*}}", re.sub(signs, lambda run: "{{" + re.escape(run[0]) + "}}", text))
