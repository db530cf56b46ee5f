"""Conditions such as `cols % 4 == 0 and stride >= cols`, for `--assume` and for breakpoints.

They have C's operators with Python's precedence, and either language's words for logic. Integers never wrap.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from math import fmod
from typing import Any, NamedTuple

from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import shortened

Number = int | float
# The members and indices after a name: `p.sizes[2]` is the name `p` with the path `("sizes", 2)`.
Path = tuple[str | int, ...]
# Gives the number at a name and a path, or raises `Refusal`.
Lookup = Callable[[str, Path], Number]

_MAX_TOKENS, _MAX_SHIFT = 200, 128
_NUMBER = r"0[xX][0-9a-fA-F]{1,32}|(?:[0-9]{1,40}\.[0-9]*|\.[0-9]+|[0-9]{1,40})(?:[eE][-+]?[0-9]{1,3})?"
_OPERAND = re.compile(rf"\s*(?:(?P<number>{_NUMBER})[uUfF]?(?![\w.])|(?P<name>[%@][\w$]+|[A-Za-z_][\w$]*))")
_MEMBER = re.compile(r"\s*\.\s*(\w+)")
_SIGN = re.compile(r"\s*(\|\||&&|[<>=!]=|<<|>>|//|[-+*/%&|^<>!~()\[\]]|(?:and|or|not)\b)", re.I)
_WORDS = {"&&": "and", "||": "or", "!": "not", "//": "/"}
_TRUTHS = {"true": 1, "false": 0}


class Undecidable(Refusal):
    """A condition has no value for these numbers, as when it divides by zero."""


def _quotient(left: Number, right: Number) -> Number:
    """Integers round toward zero, as in a kernel."""
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _remainder(left: Number, right: Number) -> Number:
    is_float = isinstance(left, float) or isinstance(right, float)
    return fmod(left, right) if is_float else left - _quotient(left, right) * right


_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_BINARY: dict[str, Callable[[Any, Any], Number]] = {
    **{sign: getattr(operator, name) for sign, name in _COMPARISONS.items()},
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "<<": lambda left, right: left << min(right, _MAX_SHIFT),
    ">>": operator.rshift,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": _remainder,
}
_UNARY: dict[str, Callable[[Any], Number]] = {
    "not": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}
_LEVELS = ("or", "and", "not", " ".join(_COMPARISONS), "|", "^", "&", "<< >>", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}


class Name(NamedTuple):
    """A step is a member's name, or the expression of an index."""

    name: str
    steps: tuple[str | Expression, ...] = ()

    def path(self, lookup: Lookup) -> Path:
        return tuple(each if isinstance(each, str) else int(value_of(each, lookup)) for each in self.steps)


class Operation(NamedTuple):
    sign: str
    operands: tuple[Expression, ...]


Expression = int | float | Name | Operation


def spelt_path(name: str, path: Path) -> str:
    return name + "".join(f".{each}" if isinstance(each, str) else f"[{each}]" for each in path)


def value_of(expression: Expression, lookup: Lookup) -> Number:
    """Raises `Undecidable`, or what the lookup raises."""
    try:
        if isinstance(expression, Name):
            return lookup(expression.name, expression.path(lookup))
        if not isinstance(expression, Operation):
            return expression
        sign, operands = expression
        values = (value_of(each, lookup) for each in operands)
        if sign in ("and", "or"):
            return all(values) if sign == "and" else any(values)
        return _UNARY[sign](*values) if len(operands) == 1 else _BINARY[sign](*values)
    except ZeroDivisionError:
        raise Undecidable("it divides by zero") from None
    except (TypeError, ValueError, OverflowError):
        raise Undecidable("an operator is given a number that it does not take") from None


def parts_of(expression: Expression) -> Iterator[Expression]:
    """The expression and all in it, in pre-order."""
    yield expression
    if isinstance(expression, (Name, Operation)):
        for inner in expression[1]:
            if not isinstance(inner, str):
                yield from parts_of(inner)


class Condition(NamedTuple):
    text: str
    expression: Expression

    def holds(self, lookup: Lookup) -> bool:
        """Raises `Undecidable`, or what the lookup raises."""
        return bool(value_of(self.expression, lookup))


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._at, self._tokens = text.rstrip(), 0, 0

    def _wanted(self, what: str) -> Refusal:
        rest = self._text[self._at :].strip()
        advice = "; to compare, write `==`" if rest.startswith("=") else ""
        return Refusal(f"{what} is wanted " + (f"at `{shortened(rest)}`{advice}" if rest else "at the end"))

    def _take(self, match: re.Match[str]) -> None:
        self._at, self._tokens = match.end(), self._tokens + 1
        if self._tokens > _MAX_TOKENS:
            raise Refusal(f"a condition may have {_MAX_TOKENS} names, numbers and operators")

    def _sign(self, is_wanted: Callable[[str], bool]) -> str | None:
        if (match := _SIGN.match(self._text, self._at)) and is_wanted(
            sign := _WORDS.get(match[1], match[1].lower())
        ):
            self._take(match)
            return sign
        return None

    def _closed_by(self, bracket: str) -> Expression:
        inner = self._expression(0)
        if not self._sign(bracket.__eq__):
            raise self._wanted(f"`{bracket}`")
        return inner

    def _operand(self) -> Expression:
        if sign := self._sign(_UNARY.__contains__):
            is_word = self._text[self._at - 1].isalpha()
            return Operation(sign, (self._expression(_PRECEDENCE["not"]) if is_word else self._operand(),))
        if self._sign("(".__eq__):
            return self._closed_by(")")
        if not (match := _OPERAND.match(self._text, self._at)):
            raise self._wanted("a name or a number")
        self._take(match)
        if word := match["number"]:
            return int(word, 16) if "x" in word.lower() else int(word) if word.isdecimal() else float(word)
        if match["name"].lower() in _TRUTHS:
            return _TRUTHS[match["name"].lower()]
        steps: list[str | Expression] = []
        while True:
            if member := _MEMBER.match(self._text, self._at):
                self._take(member)
                steps.append(member[1])
            elif self._sign("[".__eq__):
                steps.append(self._closed_by("]"))
            else:
                return Name(match["name"], tuple(steps))

    def _expression(self, level: int) -> Expression:
        left, compared = self._operand(), None
        while sign := self._sign(lambda each: each != "not" and _PRECEDENCE.get(each, -1) >= level):
            right = self._expression(_PRECEDENCE[sign] + 1)
            if sign in _COMPARISONS and compared is not None:
                # `0 < n <= 8` means what it does in mathematics.
                left = Operation("and", (left, Operation(sign, (compared, right))))
            else:
                left = Operation(sign, (left, right))
            compared = right if sign in _COMPARISONS else None
        return left

    def whole(self) -> Expression:
        expression = self._expression(0)
        if self._at < len(self._text):
            raise self._wanted("an operator")
        return expression


def parse_condition(text: str) -> Condition:
    """Raises `Refusal`."""
    return Condition(text.strip(), _Parser(text).whole())
