"""The edits that take a piece's old directives out and put the new ones in. All other comments stay."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from spirv_mlir.analysis.lit.directives import Directive
from spirv_mlir.execute.check_lines.patterns import NewDirective
from spirv_mlir.text.positions import Position, Range, TextEdit


def placed(
    lines: Sequence[str], piece: range, old: Sequence[Directive], new: Iterable[NewDirective]
) -> list[TextEdit]:
    """A function's directives go above it, as far as the output keeps the order of the functions."""
    code = [number for number in piece if lines[number].strip()[:2] not in ("", "//")]
    heads: dict[str, list[int]] = {}
    for number in code:
        if head := re.match(r'\s*(?:\w+\.)?func\b[^@"]*@([\w$.-]+|"[^"]*")', lines[number]):
            heads.setdefault(head[1], []).append(number)
    line, taken = code[0] if code else piece.stop - 1, -1
    blocks: dict[int, str] = {}
    for text, function in new:
        later = [number for number in heads.get(function, ()) if number > taken]
        if later:
            line = taken = later[0]
        blocks[line] = f"{blocks.get(line, '')}{lines[line].removesuffix(lines[line].lstrip())}// {text}\n"
    edits = [_removal(lines, directive) for directive in old]
    for line, block in blocks.items():
        # An `expected-error @+1` must stay next to its op.
        while line > piece.start and re.match(r"\s*//.*expected-\w+\s*@(\+|below)", lines[line - 1]):
            line -= 1
        edits.append(TextEdit(Range(Position(line, 0), Position(line, 0)), block))
    return sorted(edits)


def _removal(lines: Sequence[str], directive: Directive) -> TextEdit:
    number, line = directive.line, lines[directive.line]
    start, end = Position(number, len(line[: directive.start].rstrip("/ \t"))), Position(number, len(line))
    takes_line = not start.column and number + 1 < len(lines)
    return TextEdit(Range(start, Position(number + 1, 0) if takes_line else end), "")
