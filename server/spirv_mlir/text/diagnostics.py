"""What a check yields (`Diagnostic`, in spans) and what a user is shown (`Report`, in positions)."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from spirv_mlir.text.comments import keeping_comments
from spirv_mlir.text.positions import Position, Range, TextEdit
from spirv_mlir.text.statement import Span, Statement


class Severity(IntEnum):
    """Numbered as in LSP."""

    ERROR = 1
    WARNING = 2
    INFO = 3
    HINT = 4

    @property
    def label(self) -> str:
        return self.name.lower()


class Note(NamedTuple):
    """A related place. With `marked`, an editor underlines it too and offers the fixes there."""

    span: Span
    message: str
    marked: bool = False


class Edit(NamedTuple):
    span: Span
    text: str


class Fix(NamedTuple):
    """`safe` fixes keep the program's meaning. One that is not `automatic` is offered only in an editor.

    A form's verdict is shared by all its ops, so `suits` can say for which of them a fix is offered.
    `more_edits` gives those that take long to find, and is not called just to name the fix.
    """

    title: str
    edits: Sequence[Edit]
    safe: bool = False
    automatic: bool = True
    suits: Callable[[Any], bool] | None = None
    more_edits: Callable[[], Iterable[Edit]] = tuple


def change_to(span: Span, text: str) -> Fix:
    """A guess at what was meant, so for a person to confirm."""
    return Fix(f"Change to `{text}`", [Edit(span, text)], automatic=False)


class Diagnostic(NamedTuple):
    """`fixes` may be a function, called only when fixes are asked for.

    `code` and `severity` default to those of the check that yields it. Findings with one code and one
    `cause` have one remedy, so only the first few are shown. `subject` tells a finding from others of its
    code on the same line and variables. Baselines store it, so it holds names, and no wording or place.
    """

    span: Span
    message: str
    related: Sequence[Note] = ()
    fixes: Sequence[Fix] | Callable[[], Iterable[Fix]] = ()
    code: str | None = None
    severity: Severity | None = None
    cause: Hashable = None
    subject: str = ""


class Origin(NamedTuple):
    """Where in another program an op was compiled from. Both numbers count from 1; `column` may be 0.

    With a `shown_path`, which finds that file from the working folder, it is shown in place of the op.
    """

    path: str
    line: int
    column: int = 0
    shown_path: str = ""
    # The line itself, where it is known.
    text: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" + f":{self.column}" * bool(self.column)


def shown_place(path: str, where: Range, origin: Origin | None) -> tuple[str, Range]:
    """The file and the range that a reader is sent to. An origin stands for its line from its column on."""
    if not origin or not origin.shown_path:
        return path, where
    end = len(origin.text.partition("//")[0].rstrip())
    start = origin.column - 1 if origin.column else len(origin.text) - len(origin.text.lstrip())
    return origin.shown_path, Range(
        Position(origin.line - 1, start), Position(origin.line - 1, max(start, end))
    )


class Related(NamedTuple):
    range: Range
    message: str
    marked: bool = False
    origin: Origin | None = None


class Remedy(NamedTuple):
    """A `Fix` in positions."""

    title: str
    edits: list[TextEdit]
    safe: bool
    automatic: bool


class Report(NamedTuple):
    """A diagnostic placed in the text as it stands now. It is stale after the next edit."""

    range: Range
    severity: Severity
    code: str
    message: str
    related: Sequence[Related] = ()
    statement: Statement | None = None
    diagnostic: Diagnostic | None = None
    # The text's lines, in which the comments are that a fix must keep.
    lines: Sequence[str] = ()
    origin: Origin | None = None

    def offered_fixes(self) -> list[Fix]:
        if self.statement is None or self.diagnostic is None:
            return []
        fixes = self.diagnostic.fixes
        every = fixes() if callable(fixes) else fixes
        return [fix for fix in every if fix.suits is None or fix.suits(self.statement)]

    def remedy(self, fix: Fix) -> Remedy:
        assert self.statement
        edits = placed_edits([*fix.edits, *fix.more_edits()], self.statement, self.lines)
        return Remedy(fix.title, edits, fix.safe, fix.automatic)

    def remedies(self) -> list[Remedy]:
        return [*map(self.remedy, self.offered_fixes())]


def placed_edits(edits: Iterable[Edit], statement: Statement, lines: Sequence[str]) -> list[TextEdit]:
    return [keeping_comments(TextEdit(statement.range(span), text), lines) for span, text in edits]
