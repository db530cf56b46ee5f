"""What a baseline knows a finding by, and which of today's findings it accounts for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from spirv_mlir.analysis.data_flow import base_of, variable_of
from spirv_mlir.analysis.spelling import without_locations
from spirv_mlir.ir.ops import UNDEFINED, Op, Value
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Report

_MAX_TEXT = 200
# How many ops back the variables are sought that an operand is computed from.
_REACH = 4
# In place of the name of a function that the file no longer has.
_RENAMED = "*"


class Mark(NamedTuple):
    """A finding, without its place. One from a baseline of version 1 has None for what that lacks."""

    code: str
    # Its function, after the named modules around that.
    function: str
    # Its line, without value names, spacing or comment.
    text: str
    # The variables that it concerns, and its check's own word on its subject.
    about: str | None = None
    # A hash of its function, by which that is known under another name.
    body: str | None = None


Marks = Counter[Mark]


def marks_of(reports: Iterable[Report], document: Document) -> list[Mark]:
    hashes: dict[Op, str] = {}
    marks = []
    for report in reports:
        code, is_comment, comment = document.lines[report.range.start.line][: 10 * _MAX_TEXT].partition("//")
        text = re.sub(r"(?<=%)[\w$.-]+|\s+", "", code if code.strip() or not is_comment else comment)
        mark = Mark(report.code, "", text[:_MAX_TEXT], _about(report, document), "")
        if isinstance(op := report.statement, Op) and op.unit.parent:
            hashes[op.unit] = hashes.get(op.unit) or _hash(op.unit)
            mark = mark._replace(function=_path(op.unit), body=hashes[op.unit])
        elif isinstance(op, Op) and op.parent:
            mark = mark._replace(function=_path(op.parent))
        marks.append(mark)
    return marks


def _path(op: Op) -> str:
    symbols = [each.form.symbol for each in (op, *op.ancestors()) if each.form.symbol]
    return "::".join(reversed(symbols))


def _hash(function: Op) -> str:
    """Blind to the names of values, blocks and symbols, and to locations, comments and spacing."""
    text = without_locations("\n".join(op.whole_shape for op in function.walk()))
    plain = re.sub(r'(?<=[@^])(?:[\w$.-]+|"[^"]*")|//.*|\s+', "", text)
    return sha256(plain.encode(errors="replace")).hexdigest()[:12]


def _about(report: Report, document: Document) -> str:
    """Not taken from the message, whose words and numbers change while the fault stays."""
    op, names = report.statement, set()
    if isinstance(op, Op) and hasattr(op, "form"):
        # A barrier or a loop has no operands, but the branch that it is reported with has.
        ops = [op] if op.operands else [document.op_at(each.range.start) for each in report.related[:1]]
        names = {name for each in ops for name in _variables_behind(each.operands)}
        if UNDEFINED in op.operands and (word := document.buffer.slice(report.range)).startswith("%"):
            names = {word[:_MAX_TEXT]}
    subject = report.diagnostic.subject if report.diagnostic else ""
    return " ".join(filter(None, [subject, *sorted(names)]))


def _variables_behind(values: Sequence[Value]) -> set[str]:
    """The variables that the values point into; or, with no such pointer, those that they come from."""
    for _ in range(_REACH):
        values = [value for value in values if value is not UNDEFINED]
        if variables := [*filter(None, (variable_of(base_of(value)) for value in values))]:
            return {
                each.name if isinstance(each.definition, Op) else _local(each.definition)
                for each in variables
            }
        values = [*{operand for value in values if value.op for operand in value.op.operands}]
    return set()


def _local(variable: Value) -> str:
    """A name that a printer made up changes with each op above it, so such a variable is counted."""
    if not re.fullmatch(r"%(arg)?\d+", variable.name):
        return variable.name
    if variable.op is None:
        return f"argument#{variable.index}"
    alike = [
        op
        for op in variable.block.ops
        if op.name == variable.op.name and [each.type for each in op.results] == [variable.type]
    ]
    return f"variable#{alike.index(variable.op) if variable.op in alike else 0}"


def _named_ops(op: Op) -> Iterator[Op]:
    """The functions in an op, and the named ops around them."""
    for child in (each for region in op.regions for block in region.blocks for each in block.ops):
        if child.form.symbol and (child.regions or child.unit is child):
            yield child
        if child.regions and child.unit is not child:
            yield from _named_ops(child)


def new_reports(reports: Sequence[Report], document: Document, known: Marks) -> list[Report]:
    """The reports that the baseline does not account for.

    A recorded finding is met in a function of its function's name; where several have that name, or none has
    any more, only in one with the same body.
    """
    if not reports:
        return []
    is_log = any(section.is_in_log for section in document.sections)
    # A log has each function many times, and parsing all its dumps takes long.
    pieces = (
        {each.statement.piece for each in reports if isinstance(each.statement, Op)}
        if is_log
        else document.pieces
    )
    named = [op for piece in pieces for op in _named_ops(piece.root)]
    paths, names = Counter(map(_path, named)), {op.form.symbol for op in named}

    def loosened(mark: Mark) -> Mark:
        return mark._replace(body="") if mark.body and (is_log or paths[mark.function] < 2) else mark

    left: Marks = Counter()
    for mark, count in known.items():
        is_gone = mark.function and mark.function not in (names if mark.about is None else paths)
        left[mark._replace(function=_RENAMED) if is_gone else loosened(mark)] += count

    def in_version_1(report: Report, mark: Mark) -> Mark:
        function = report.statement.unit.form.symbol if isinstance(report.statement, Op) else None
        return Mark(mark.code, function or "", mark.text)

    unmet = dict(enumerate(zip(reports, marks_of(reports, document))))
    keys: list[Callable[[Report, Mark], Mark]] = [
        lambda _, mark: loosened(mark),
        in_version_1,
        lambda _, mark: mark._replace(function=_RENAMED),
        lambda _, mark: Mark(mark.code, _RENAMED, mark.text),
    ]
    for key in keys:
        for index, (report, mark) in [*unmet.items()]:
            if left[found := key(report, mark)]:
                left[found] -= 1
                del unmet[index]
    return [report for report, _ in unmet.values()]
