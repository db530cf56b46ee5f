"""Shortcuts for debug information, which gives every op a `loc(…)` of its own and so a shape of its own."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache

from spirv_mlir.ir.attributes import DialectAttr, Entry
from spirv_mlir.ir.forms import Facts, Form
from spirv_mlir.ir.ops import ALIAS
from spirv_mlir.syntax import peg
from spirv_mlir.syntax.attributes import builtin  # noqa: F401 (registers the actions)
from spirv_mlir.syntax.ops.draft import sugar
from spirv_mlir.syntax.reading import Fault, Reading, check_escapes
from spirv_mlir.text.limits import MAX_BRACKET_DEPTH
from spirv_mlir.text.statement import QUOTED_PERCENT, Span, Statement

OPENING = " loc("

_USUAL = rf'(?:#[A-Za-z_]\w*|"[^"\\%\n\f\v{QUOTED_PERCENT}]*":\d{{1,9}}:\d{{1,9}}|unknown)\)\Z'
_is_usual = re.compile(_USUAL, re.ASCII).match
_alias_head = re.compile(rf"(#[A-Za-z_]\w*) = loc\(({_USUAL})?", re.ASCII).match
_ONES = bytes.maketrans(b"023456789", b"1" * 9)
_LONGEST = 2_000


def _no_alias(name: str) -> None:
    raise KeyError(name)


def _outline(rest: str) -> bytes:
    """Most locations differ only in digits. Bytes are many times quicker to translate than text."""
    return rest.encode("utf-8", "surrogatepass").translate(_ONES)


@lru_cache(1024)
def _aliases_in(rest: bytes) -> list[Span] | None:
    """None unless the text is one location, on one line."""
    outline = "loc(" + rest.decode("utf-8", "surrogatepass")
    if sum(map(outline.count, "([<{")) > MAX_BRACKET_DEPTH or set(outline) & {"%", "\n", QUOTED_PERCENT}:
        return None
    reading = Reading(outline, _no_alias)
    try:
        check_escapes(outline)
        _, end = reading.read(peg.rule("location"), 0)
    except Fault:
        return None
    return [span for _, span in reading.location_uses] if end == len(outline) else None


def is_location(rest: str) -> bool:
    """Whether a text is what follows `OPENING` in a well-formed location."""
    return _is_usual(rest) is not None or (
        rest.endswith(")") and len(rest) < _LONGEST and _aliases_in(_outline(rest)) is not None
    )


def location_start(text: str) -> int:
    """The offset of the space before the well-formed `loc(…)` that ends a text, or 0."""
    start = text.rfind(OPENING, -_LONGEST) if text.endswith(")") else 0
    return start if start > 0 and is_location(text[start + len(OPENING) :]) else 0


def location_uses(text: str, start: int) -> list[tuple[str, Span]]:
    """The aliases in the location that `location_start` found."""
    spans = _aliases_in(_outline(text[start + len(OPENING) :])) or ()
    start += 1
    return [
        (text[start + span.start : start + span.end], Span(start + span.start, start + span.end))
        for span in spans
    ]


def defined_location(text: str) -> str | None:
    """The `#name`, if a text is `#name = loc(…)`."""
    head = _alias_head(text)
    return head[1] if head and (head[2] or is_location(text[head.end() :])) else None


class _Location(DialectAttr):
    name, _items = "loc", ()

    def __init__(self, alias: Statement) -> None:
        self._alias = alias

    @property
    def text(self) -> str:
        return self._alias.shape[self.span.start :]

    @cached_property
    def span(self) -> Span:  # type: ignore[override]
        return Span(self._alias.shape.index(OPENING) + 1, len(self._alias.shape), self._alias)


class LocationAlias(Form):
    """What the grammar would make of `#name = loc(…)`. Few are ever read, so its parts are made on demand."""

    name = ALIAS
    symbol: str

    def __init__(self, symbol: str, statement: Statement, twin: Form | None) -> None:
        self.symbol, self.value, self.twin = symbol, _Location(statement), twin

    @cached_property
    def entries(self) -> dict[str, Entry]:  # type: ignore[override]
        return {"value": sugar("value", self.value, self.value.span)}

    @cached_property
    def groups(self) -> dict[str, range]:  # type: ignore[override]
        return {}

    @cached_property
    def facts(self) -> Facts:  # type: ignore[override]
        return {}

    @property
    def name_span(self) -> Span:  # type: ignore[override]
        return Span(0, len(self.symbol))

    symbol_span = name_span
