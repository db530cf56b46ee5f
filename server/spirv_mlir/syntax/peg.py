"""Runs the grammar files on parsimonious, and knows which rules have an action.

Sequences, choices, repeats, look-aheads and their cache are parsimonious's own. Three things are ours:

- The reader of rules. `parsimonious.Grammar` builds all rules at once, which would add over a quarter to
  `lint` on a small file, so each rule is read on first use.
- Terminals, which skip the space after them and note what was expected. Parsimonious keeps only one failed
  expression, and a message lists all that could have stood there.
- Rules, which make a node only where they have an action.
"""

from __future__ import annotations

import os
import re
import threading
from collections import abc, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, TypeVar

from parsimonious.expressions import Expression, Lookahead, OneOf, Quantifier, Sequence
from parsimonious.nodes import Node

from spirv_mlir.syntax.bulk import Stretch, matches_outside
from spirv_mlir.text.statement import Span

_SPACE = re.compile(r"[ \t\n]*").match
_WORD_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$.")
_NOTATION = re.compile(r"""~r"[^"]*"|~r'[^']*'|"[^"]*"|\w+|\S""")
_reading = threading.Lock()
_REPEATS = {"?": (0, 1), "*": (0, float("inf")), "+": (1, float("inf"))}
_ANGLE_TOKEN = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[-=]>|[<>]=(?!\s*[\[<#"{])|[<>]')
# What a failed rule is called in a message, in place of all that it might have started with.
_DESCRIPTIONS = {
    "type": "a type",
    "attribute": "an attribute",
    "use": "a value such as `%x`",
    "bare_id": "a name",
    "string": "a string",
    "number": "a number",
    "natural": "a number",
    "unsigned": "a number",
    "at_id": "a symbol such as `@name`",
    "caret_id": "a block such as `^name`",
    "element_count": "a count such as `4 x`",
    "op_name": "an op",
    "addressing_model": "an addressing model such as `Logical`",
    "memory_model": "a memory model such as `GLSL450`",
    "function_control": 'a function control such as `"None"`',
    "execution_model": 'an execution model such as `"GLCompute"`',
    "mode_name": 'an execution mode such as `"LocalSize"`',
    "storage_class": 'a storage class such as `"Function"`',
    "balanced_angles": "`<…>`",
}


class Item(NamedTuple):
    """What a rule with an action gave, or the text of a token under the name of its rule."""

    rule: str
    value: Any
    span: Span


# The first argument is the state of the parse, which the grammar never looks into.
Action = Callable[[Any, list[Item], Span], Any]
ActionT = TypeVar("ActionT", bound=Action)
ACTIONS: dict[str, Action] = {}


def action(*names: str) -> Callable[[ActionT], ActionT]:
    """Gives rules a value. A rule without an action passes its items up as they are."""

    def register(function: ActionT) -> ActionT:
        ACTIONS.update(dict.fromkeys(names, function))
        return function

    return register


class Refusal(Exception):
    """Raised by an action to which a match makes no sense."""


class Failure:
    """The furthest place at which a terminal did not match, and what would have."""

    # Parsimonious keeps a record of its own unless this is already beyond every place.
    pos = float("inf")

    def __init__(self, payloads: abc.Sequence[Stretch] = ()) -> None:
        # Those of the text, kept here since this is all the state that parsimonious hands to a terminal.
        self.payloads = payloads
        self.offset = -1
        self.expected: list[str] = []

    def note(self, offset: int, expected: str) -> None:
        if offset > self.offset:
            self.offset, self.expected = offset, []
        if expected:
            self.expected.append(expected)


class Word(Expression):  # type: ignore[misc]
    def __init__(self, literal: str) -> None:
        super().__init__()
        self.literal, self.size, self.shown = literal, len(literal), f"`{literal}`"
        self.whole_word = literal[-1].isalpha()

    def match_core(self, text: str, pos: int, cache: Any, error: Failure) -> Node | None:
        end = pos + self.size
        if text.startswith(self.literal, pos) and not (
            self.whole_word and text[end : end + 1] in _WORD_CHARACTERS
        ):
            return Node(self, text, pos, _SPACE(text, end).end())  # type: ignore[union-attr]
        if pos >= error.offset:
            error.note(pos, self.shown)
        return None


class Token(Expression):  # type: ignore[misc]
    def __init__(self, pattern: str, name: str = "token") -> None:
        super().__init__(name)
        self.pattern = pattern
        self.matcher: Callable[[str, int], re.Match[str] | None] | None = None

    def match_core(self, text: str, pos: int, cache: Any, error: Failure) -> Node | None:
        if self.matcher is None:
            self.matcher = re.compile(self.pattern, re.ASCII).match
        if found := self.matcher(text, pos):
            return Node(self, text, pos, _SPACE(text, found.end()).end())  # type: ignore[union-attr]
        if pos >= error.offset:
            error.note(pos, _DESCRIPTIONS.get(self.name, ""))
        return None


def angles_end(text: str, pos: int, payloads: abc.Sequence[Stretch] = ()) -> int | None:
    """Where the `<…>` that starts at `pos` ends."""
    if text.startswith("<", pos):
        depth = 1
        for token in matches_outside(_ANGLE_TOKEN, text, pos + 1, len(text), payloads):
            sign = token[0]
            # In `(d0 >= 0)` the sign compares; in `<…>= value` it closes.
            depth += (sign == "<") - (sign == ">" or (sign == ">=" and text[token.start() - 1] != " "))
            if not depth:
                return token.start() + 1
    return None


class Angles(Token):
    """Its item has a span and no text, since that may be a model's weights."""

    def match_core(self, text: str, pos: int, cache: Any, error: Failure) -> Node | None:
        if (end := angles_end(text, pos, error.payloads)) is not None:
            return Node(self, text, pos, _SPACE(text, end).end())  # type: ignore[union-attr]
        if pos >= error.offset:
            error.note(pos, _DESCRIPTIONS[self.name])
        return None


class Rule(Expression):  # type: ignore[misc]
    """A named rule, read from its file on first use; or, given a body, one that a format made."""

    def __init__(self, name: str, body: Expression | None = None, build: Action | None = None) -> None:
        super().__init__(name)
        self.body, self.build = body, build
        self.description = _DESCRIPTIONS.get(name)

    def match_core(self, text: str, pos: int, cache: Any, error: Failure) -> Node | None:
        known = len(error.expected) if error.offset == pos else 0
        node = (self.body or self._read_body()).match_core(text, pos, cache, error)
        if node is None:
            if self.description and error.offset == pos:
                error.expected[known:] = [self.description]
            return None
        return Node(self, text, pos, node.end, [node]) if self.build else node

    def _read_body(self) -> Expression:
        # Parsimonious keeps failures by `id()`. Were a body in use replaced by another thread, the next
        # rule to be read could get its address, and with it its failures.
        with _reading:
            if self.body is None:
                self.build = ACTIONS.get(self.name)
                self.body = _read_rule(self.name)
        return self.body


class Remembered(Rule):
    """A rule whose values are kept by their text. Types repeat far more often than statements do."""

    _EXTENT = re.compile(
        r"!?[\w.]+(?:<" + "[^<>]*(?:<" * 5 + "[^<>]*" + ">[^<>]*)*" * 5 + r">)?(?![\w$.]|\s*<)"
    )

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.values: dict[str, Any] = {}

    def match_core(self, text: str, pos: int, cache: Any, error: Failure) -> Node | None:
        extent = self._EXTENT.match(text, pos, pos + 600)
        if extent and (value := self.values.get(extent[0])) is not None and extent.end() < pos + 590:
            return Node(self, text, pos, _SPACE(text, extent.end()).end(), (value,))  # type: ignore[union-attr]
        before = error.offset, [*error.expected]
        node = super().match_core(text, pos, cache, error)
        if node is not None:
            # A later message must not depend on whether this text had been met before.
            error.offset, error.expected = before
        return node

    def remember(self, text: str, value: Any) -> None:
        if len(self.values) > 1000:
            self.values.clear()
        if len(text) < 600:
            self.values[text] = value


def grammar_folder() -> str:
    package = os.path.dirname(os.path.dirname(__file__))
    checkout = os.path.join(package, "..", "..", "grammar")
    shipped = os.path.join(package, "grammar")
    return shipped if os.path.isdir(shipped) else checkout


@cache
def rule_sources() -> dict[str, str]:
    sources: dict[str, str] = {}
    for name in sorted(os.listdir(grammar_folder())):
        if name.endswith(".peg"):
            with open(os.path.join(grammar_folder(), name), encoding="utf-8") as file:
                sources.update(re.findall(r"^(\w+) = (.*(?:\n .*)*)", file.read(), re.MULTILINE))
    return sources


@cache
def rule(name: str) -> Expression:
    if name == "balanced_angles":
        return Angles("", name)
    source = rule_sources()[name]
    if source.startswith("~") and len(_NOTATION.findall(source)) == 1 and name not in ACTIONS:
        return Token(source[3:-1], name)
    return Remembered(name) if name == "type" else Rule(name)


def _read_rule(name: str) -> Expression:
    return _choice(iter(_NOTATION.findall(rule_sources()[name])))


def _choice(tokens: Iterator[str]) -> Expression:
    options: list[list[tuple[str, Expression]]] = [[]]
    prefix = ""
    for token in tokens:
        if token == ")":
            break
        if token == "/":
            options.append([])
        elif token in ("!", "&"):
            prefix = token
        elif token in _REPEATS:
            looks, member = options[-1].pop()
            options[-1].append((looks, Quantifier(member, min=_REPEATS[token][0], max=_REPEATS[token][1])))
        else:
            options[-1].append((prefix, _atom(token, tokens)))
            prefix = ""
    sequences = [
        sequence([Lookahead(member, negative=looks == "!") if looks else member for looks, member in option])
        for option in options
    ]
    return sequences[0] if len(sequences) == 1 else OneOf(*sequences)


def _atom(token: str, tokens: Iterator[str]) -> Expression:
    if token == "(":
        return _choice(tokens)
    if token[0] == "~":
        return Token(token[3:-1])
    return Word(token[1:-1]) if token[0] == '"' else rule(token)


def sequence(members: list[Expression]) -> Expression:
    return members[0] if len(members) == 1 else Sequence(*members)


def optional(member: Expression) -> Expression:
    return Quantifier(member, min=0, max=1)


def committed(members: list[Expression]) -> Expression:
    """An optional group that, once its first member is there, must be whole."""
    return OneOf(sequence(members), Lookahead(members[0], negative=True))


def either(*options: Expression) -> Expression:
    return OneOf(*options)


def match(expression: Expression, text: str, offset: int, failure: Failure) -> Node | None:
    return expression.match_core(text, offset, defaultdict(dict), failure)
