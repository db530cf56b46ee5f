"""The one table of host ops: how each is written, and the function that plays it.

These ops are guests, so their operands are found by matching a format against the start of their text.

| in a format | matches | the function gets |
|---|---|---|
| `$name` | an operand | its value |
| `$name*` | operands between commas | a list of values |
| `~name` | any text | a list of the SSA names in it |
| `&name` | a word, a number or a type | its text |
| `...` | any text without an operand | |
| backticks | what they enclose, or nothing | None or an empty list, if it is absent |
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import shortened

Function = TypeVar("Function", bound=Callable[..., Any])

_OPERAND = r"%(?:#\d+)?"
_IN_ANGLES = r"(?:->|[^<>])*"
for _ in range(4):
    _IN_ANGLES = rf"(?:->|[^<>]|(?<!-)<{_IN_ANGLES}(?<!-)>)*"
_FIELDS = {
    "$": _OPERAND,
    "$*": rf"(?:{_OPERAND}(?:\s*,\s*{_OPERAND})*)?",
    "~": r"[\s\S]*?",
    "&": rf"[\w!.+-]+(?:<{_IN_ANGLES}(?<!-)>)?",
}
_FORMAT_TOKEN = r"([$~&])(\w+)(\*?)|`([^`]*)`|\.\.\.|\w+|\S"


class Row(NamedTuple):
    format: str
    play: Callable[..., Any]
    # Whether its regions hold ops to play.
    has_code: bool


class Field(NamedTuple):
    """`kind` is the sign that it has in the format. `content` is its text, or its SSA names."""

    name: str
    kind: str
    content: Any


class Step(NamedTuple):
    """An op, read. `results` are the names that later ops know its results by."""

    row: Row
    fields: list[Field]
    results: list[str]


TABLE: dict[str, Row] = {}


def host_op(names: str, format: str = "", *, has_code: bool = True) -> Callable[[Function], Function]:
    """Adds a row for each name. The function is called with the player, the op and the format's fields.

    It returns the result, a list of several, None if they are not known, or a `Jump` or a `Leave`.
    """

    def add(play: Function) -> Function:
        for name in names.split():
            assert name not in TABLE, name
            TABLE[name] = Row(format, play, has_code)
        return play

    return add


def _regex(format: str, kinds: dict[str, str]) -> str:
    parts = []
    for token in re.finditer(_FORMAT_TOKEN, format):
        if token[1]:
            kinds[token[2]] = token[1] + token[3]
            parts.append(rf"\s*(?P<{token[2]}>{_FIELDS[kinds[token[2]]]})")
        elif token[4] is not None:
            parts.append(f"(?:{_regex(token[4], kinds)})?")
        else:
            parts.append("[^%]*?" if token[0] == "..." else r"\s*" + re.escape(token[0]))
    return "".join(parts)


@cache
def _compiled(format: str) -> tuple[re.Pattern[str], dict[str, str]]:
    kinds: dict[str, str] = {}
    return re.compile(_regex(format, kinds)), kinds


def _key(name: str, number: int) -> str:
    return f"{name}#{number}" if number else name


def names_in(op: Op, start: int, end: int) -> list[str]:
    """The SSA names between two offsets of an op's shape."""
    shape = op.whole_shape
    first = shape.count("%", 0, start)
    numbers = re.findall(r"%(?:#(\d+))?", shape[start:end])
    return [_key(name, int(n or 0)) for name, n in zip(op.whole_names[first:], numbers)]


def read(op: Op) -> Step:
    """Raises `Refusal` for an op that the table lacks, or that is written in another way."""
    if (row := TABLE.get(op.name)) is None:
        raise Refusal(f"`{shortened(op.name)}` is no host op that can be played", op)
    pattern, kinds = _compiled(row.format)
    is_readable = not op.form.broken and not op.form.generic
    match = pattern.match(op.whole_shape, op.form.name_span.end) if is_readable else None
    if match is None:
        way = "generic syntax" if op.form.generic else "this spelling"
        raise Refusal(f"`{op.name}` cannot be played in {way}", op)
    fields = [
        Field(
            name, kind, match[name] if kind == "&" else names_in(op, *match.span(name)) if match[name] else []
        )
        for name, kind in kinds.items()
    ]
    results = [_key(op.names[each.slot], n) for each in op.form.result_names for n in range(each.size)]
    return Step(row, fields, results)
