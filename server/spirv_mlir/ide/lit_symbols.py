"""Carries the rename of a symbol into the directives of a lit test, and says where it cannot be sure.

Directives match the output of a tool, which a rename does not run. So the text stands in for the output,
and a directive is taken to be about the op that it stands in or beside.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from spirv_mlir.analysis.lit.commands import commands_of, file_checks
from spirv_mlir.analysis.lit.directives import Directive, all_directives, directives_for
from spirv_mlir.ide.names import Mention, mention_at, symbol_name
from spirv_mlir.ir.attributes import bare_or_quoted
from spirv_mlir.ir.ops import Op
from spirv_mlir.model.document import Document
from spirv_mlir.syntax.lexer import STRING
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position, Range, TextEdit

_WORD = r'(?<=@)"(?:[^"\\]|\\.)*"|(?<![\w$.^#!\\])[\w$][\w$.]*(?<!\.)'
_CODE = rf'(?:{STRING}|[^"/]|/(?!/))*'
_UNRELATED = ("", "")


class Doubt(NamedTuple):
    """`reason` goes on from "line 12 …"."""

    line: int
    reason: str


class _Word(NamedTuple):
    """A run of the letters that names have. `text` has no quotes or escapes."""

    line: int
    start: int
    end: int
    text: str
    # The character before it.
    sign: str

    @property
    def position(self) -> Position:
        return Position(self.line, self.start)

    def replaced_by(self, text: str) -> TextEdit:
        return TextEdit(Range(self.position, Position(self.line, self.end)), text)


class _Role(NamedTuple):
    """How a word stands in a directive."""

    is_in_hole: bool
    # After an `@`, or after a wildcard that follows one.
    is_symbol: bool
    # Where a function's name would be, in a label or a line that leaves out the `@`.
    is_title: bool


def _role_of(word: _Word, directive: Directive, line: str) -> _Role:
    before, after = line[directive.pattern : word.start], line[word.end :]
    leads = directive.suffix == "LABEL" or not before.strip() or before.endswith("func ")
    return _Role(
        any(start <= word.start < end for start, end in directive.holes),
        bool(re.search(r"@(\{\{[^}]*(\}\})?|\[\[[^\]]*(\]\])?)?$", before)),
        leads and "@" not in before + after and bool(re.match(r"\s*(\(|$|\{\{|\[\[)", after)),
    )


def _words(text: str, line: int, start: int = 0) -> Iterator[_Word]:
    for found in re.compile(_WORD).finditer(text, start):
        sign = text[found.start() - 1] if found.start() else ""
        yield _Word(line, *found.span(), symbol_name(found[0]), sign)


def _code_of(line: str) -> str:
    code = "//" in line and re.match(_CODE, line)
    return code[0] if code else line


def follow_rename(
    document: Document, mentions: Sequence[Mention], new: str, code_edits: Sequence[TextEdit]
) -> tuple[list[TextEdit], list[Doubt]]:
    """The edits of directives, with a best guess for some of those in doubt."""
    symbol, lines = _Symbol(document, mentions), document.lines
    edits, doubts = [], [*symbol.other_users()]
    for directive in all_directives(lines):
        for word in _words(lines[directive.line], directive.line, directive.pattern):
            if not any(each.start == word.start for each in directive.captures):
                text, reason = symbol.judge(directive, word, new)
                edits += [word.replaced_by(text)] if text else []
                doubts += [Doubt(directive.line, reason)] if reason else []
    if not doubts:
        renamed = apply_edits("\n".join(lines), [*code_edits, *edits]).split("\n")
        doubts += _moved_labels(lines, renamed)
    return edits, sorted(set(doubts))


class _Symbol:
    """A symbol, with all else in its piece that a directive could mean by its name."""

    def __init__(self, document: Document, mentions: Sequence[Mention]) -> None:
        self._document, self._lines = document, document.lines
        self._name, self._definition = mentions[0].entity.name, mentions[0].entity.definition.start
        section = document.section_at(self._definition)
        self._piece = range(section.start, section.end)
        self._code = [word for line in self._piece for word in _words(_code_of(self._lines[line]), line)]
        self._symbols = {word.text for word in self._code if word.sign == "@"}
        self._plain_words = {word.text for word in self._code if word.sign not in ("@", "%")}
        self._values = {word.text for word in self._code if word.sign == "%"}
        self._own = [each.range.start for each in mentions]
        starts = {*self._own, *(Position(line, column + 1) for line, column in self._own)}
        same = [word for word in self._code if word.text == self._name and word.position not in starts]
        self._namesakes = [word.position for word in same if word.sign == "@"]
        self._is_also_string = any(word.sign == '"' for word in same)
        # For an op around several symbols of the name, those of its children that have one.
        self._children: dict[Op, list[Op]] = {}
        self._naming = [
            each
            for each in all_directives(self._lines, self._piece)
            if any(
                word.text == self._name and word.sign != "%"
                for word in _words(self._lines[each.line], 0, each.pattern)
            )
        ]

    def judge(self, directive: Directive, word: _Word, new: str) -> tuple[str, str]:
        """What to write for a word of a directive, and the reason to doubt that. Either may be empty."""
        name = self._name
        if word.text not in name and name not in word.text:
            return _UNRELATED
        role = _role_of(word, directive, self._lines[directive.line])
        if directive.line not in self._piece:
            is_stray = role.is_symbol and word.text == name and self._is_nearest_with_name(directive.line)
            return ("", f"is in another piece, which has no `@{name}`") if is_stray else _UNRELATED
        if word.sign == "%":
            # Some ops name their result for a symbol, as `%name_addr`.
            is_made = word.text.startswith(f"{name}_") and word.text not in self._values
            return self._judge_longer(directive, word, new) if is_made else _UNRELATED
        if word.text == name:
            return self._judge_whole(directive, word, role, new)
        if not (
            role.is_symbol or role.is_title or word.sign == '"' or (word.sign == "}" and name in word.text)
        ):
            return _UNRELATED
        if word.text in name:
            return self._judge_part(directive, word, role, new)
        return self._judge_longer(directive, word, new)

    def _judge_whole(self, directive: Directive, word: _Word, role: _Role, new: str) -> tuple[str, str]:
        is_sure = not role.is_in_hole and (role.is_symbol or (role.is_title and directive.suffix == "LABEL"))
        is_quoted = word.sign in ('"', "'")
        is_in_code = self._is_also_string or (not is_quoted and word.text in self._plain_words)
        if is_in_code and not (is_sure or role.is_symbol):
            return _UNRELATED
        is_ours = self._owns(directive)
        if is_ours is None:
            return "", f"may be about this `@{word.text}` or another of that name"
        reason = "" if is_sure else f"has `{word.text}` in a way that may or may not mean the symbol"
        return (bare_or_quoted(new) if role.is_symbol else new, reason) if is_ours else _UNRELATED

    def _judge_part(self, directive: Directive, word: _Word, role: _Role, new: str) -> tuple[str, str]:
        def fits(name: str) -> bool:
            return name.startswith(word.text) if word.sign == "@" else word.text in name

        rest = self._lines[word.line][word.end :].strip()
        is_start = not rest or rest.startswith(("{{", "[[", "."))
        is_end = self._name.endswith(word.text) and word.sign != "@"
        if (
            not (role.is_in_hole or is_start or is_end)
            or word.sign == '"'
            or not fits(self._name)
            or fits(new)
        ):
            return _UNRELATED
        if not self._is_meant_by_part(directive, word, role.is_symbol):
            return _UNRELATED
        guess = "" if role.is_in_hole or rest.startswith(("{{", "[[")) else bare_or_quoted(new)
        return guess, f"holds only `{word.text}` of the name"

    def _judge_longer(self, directive: Directive, word: _Word, new: str) -> tuple[str, str]:
        inside = rf"(?<![^\W_]){re.escape(self._name)}(?![A-Za-z])"
        is_in_code = any(word.text in each for each in self._symbols | self._plain_words)
        # A pass that merges modules numbers the symbols whose names clash.
        is_numbered = re.fullmatch(rf"{inside}_\d+", word.text)
        if (
            is_in_code
            or not re.search(inside, word.text)
            or (self._owns(directive) is False and not is_numbered)
        ):
            return _UNRELATED
        guess = re.sub(inside, lambda _: new, word.text, count=1) if bare_or_quoted(new) == new else ""
        return guess, f"has `{word.text}`, which a pass may make from the name"

    def other_users(self) -> Iterator[Doubt]:
        """What depends on the name without being a directive or a use of the symbol."""
        name = re.escape(self._name)
        if self._name.startswith(("__", "llvm.")):
            yield Doubt(self._definition.line, "has a reserved name, which passes may look for")
        for command in commands_of(self._lines):
            patterns = re.findall(r"(\w+)\.[*+]", command.text)
            is_named = re.search(rf"""[=@,]["']?{name}(?![\w.=-])""", command.text)
            if is_named or any(each in self._name for each in patterns):
                yield Doubt(command.line, "gives the name, or a pattern for it, to a tool")
        for line in self._piece:
            if re.search(rf"""expected-\w+.*\{{\{{.*[@'"]{name}(?![\w$])""", self._lines[line]):
                yield Doubt(line, "expects a message with the name")
        own = self._document.op_at(self._definition)
        for position in self._namesakes:
            other, mention = self._document.op_at(position), mention_at(self._document, position)
            exporters = {each.parent for each in (own, other) if each.name.endswith(".export")}
            # In another dialect, an op without regions may define the name that it starts with, or use it.
            may_use = any(
                inner.form.opaque and not inner.regions and outer.parent in [*inner.ancestors()]
                for inner, outer in ((own, other), (other, own))
            )
            if may_use or (mention is None and _outermost(other) is _outermost(own)):
                yield Doubt(position.line, "has the name where it is not known what it stands for")
            elif exporters.intersection(own.ancestors(), other.ancestors()):
                yield Doubt(position.line, "has the same name, by which an export and its function pair up")

    def _is_nearest_with_name(self, line: int) -> bool:
        def has_name(lines: Sequence[str]) -> bool:
            return any(self._name in each and f"@{self._name}" in _code_of(each) for each in lines)

        section = self._document.section_at(Position(line, 0))
        first, end = min(section.start, self._piece.stop), max(section.end, self._piece.start)
        return not has_name(self._lines[first:end])

    def _is_meant_by_part(self, directive: Directive, word: _Word, is_symbol: bool) -> bool:
        """Whether ours is the symbol with that part in its name that the directive stands nearest to."""
        if not is_symbol and directive.suffix != "LABEL" and word.text in self._plain_words:
            return False
        fitting = [each for each in self._code if each.sign == "@" and word.text in each.text]
        above = [each.text for each in fitting if each.line <= directive.line][-1:]
        below = [each.text for each in fitting if each.line >= directive.line][:1]
        if word.text in below or (word.text in self._symbols and directive.suffix != "LABEL"):
            return False
        is_heading = directive.suffix == "LABEL" and below and self._is_outside_functions(directive.line)
        return self._name in (below if is_heading else above + below)

    def _is_outside_functions(self, line: int) -> bool:
        op = self._document.op_at(Position(line, 0))
        return not any(each.name.endswith("func") for each in (op, *op.ancestors()))

    def _owns(self, directive: Directive) -> bool | None:
        """Whether a directive that has the name is about our symbol. None where that cannot be told."""
        if not self._namesakes:
            return True
        subject = self._subject(directive.line)
        if subject is None:
            return None
        ours, others = _count_in(subject, self._own), _count_in(subject, self._namesakes)
        # A block of directives that names it more often than its op does may go on to the ops after that.
        goes_on = subject.line > directive.line and self._namings[subject, directive.prefix] > ours + others
        return None if goes_on or (ours and others) else bool(ours)

    @cached_property
    def _namings(self) -> Counter[tuple[Op | None, str]]:
        """How many directives have the name, by their op and prefix."""
        return Counter((self._subject(each.line), each.prefix) for each in self._naming)

    def _subject(self, line: int) -> Op | None:
        """The op with the name that a directive on this line is about: one around it, or else beside it."""
        around = self._document.op_at(Position(line, max(len(_code_of(self._lines[line]).rstrip()) - 1, 0)))
        for op in (around, *around.ancestors()):
            if op.parent is None:
                break
            ours, others = _count_in(op, self._own), _count_in(op, self._namesakes)
            if ours and others:
                break
            if ours or others:
                return op
        if op not in self._children:
            self._children[op] = [
                child for child in op.body if _count_in(child, self._own) or _count_in(child, self._namesakes)
            ]
        children = self._children[op]
        count = bisect_right(children, line, key=lambda child: child.line)
        above, below = children[:count][-1:], children[count : count + 1]
        if above and above[0].end.line >= line:
            return above[0]
        if not children:
            return None
        # A piece has its directives before their ops, or else after them.
        leads = not self._naming or self._naming[0].line < min(self._own[0], self._namesakes[0]).line
        trails = bool(self._naming) and self._naming[-1].line > children[-1].end.line
        if leads and trails:
            return None
        return next(iter(above if trails else below), None)


def _count_in(op: Op, places: Sequence[Position]) -> int:
    """`places` are in order."""
    return bisect_right(places, op.end) - bisect_left(places, op.start)


def _outermost(op: Op) -> Op:
    return [op, *op.ancestors()][:-1][-1] if op.parent else op


def _moved_labels(lines: Sequence[str], renamed: Sequence[str]) -> Iterator[Doubt]:
    """FileCheck finds each label after the last, even as the start of a longer name."""
    for run in file_checks(commands_of(lines)):
        before, after = (
            _label_places([each for each in directives_for(run, text) if each.suffix == "LABEL"], text)
            for text in (lines, renamed)
        )
        if moved := next((line for line, place in before.items() if after.get(line) != place), None):
            yield Doubt(moved, "has a label that would then match in another place")


def _label_places(labels: Sequence[Directive], lines: Sequence[str]) -> dict[int, int]:
    """For each label's line, the line of code that has its symbol."""
    code = "\n".join(map(_code_of, lines))
    places, offset, line = {}, 0, 0
    for label in labels:
        pattern = lines[label.line][label.pattern :].strip()
        key = re.search(r"(?:func )?@[\w$.]+[( ]?|^\w+$", pattern)
        if key and (found := code.find(key[0], offset)) >= 0:
            places[label.line] = line = line + code.count("\n", offset, found)
            offset = found + len(key[0])
    return places
