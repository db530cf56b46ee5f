"""Folding ranges and selection ranges."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from spirv_mlir.ir.ops import ROOT, Block, Label, Op
from spirv_mlir.model.document import Document
from spirv_mlir.syntax.lexer import bracket_pairs, is_past_limits, tokens
from spirv_mlir.text.interruption import pausing
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.statement import Span


class Fold(NamedTuple):
    """The lines after `first`, up to `last`, can be hidden. `kind` is an LSP folding range kind."""

    first: int
    last: int
    kind: str | None = None


def folds(document: Document) -> list[Fold]:
    """Regions, blocks, wrapped ops, comments and pieces; of those that start on one line, the longest."""
    longest: dict[int, Fold] = {}
    for fold in (*_structure_folds(document), *_comment_folds(document), *_piece_folds(document)):
        if fold.last > longest.get(fold.first, Fold(0, fold.first)).last:
            longest[fold.first] = fold
    return [longest[line] for line in sorted(longest)]


def widest(found: list[Fold], count: int) -> list[Fold]:
    """For a client that takes only so many. The outer ones are the most use."""
    return sorted(sorted(found, key=lambda fold: fold.first - fold.last)[:count], key=lambda fold: fold.first)


def _structure_folds(document: Document) -> Iterator[Fold]:
    for part in pausing(document.statements, 1024):
        if isinstance(part, Label) and part.block.label is part:
            yield Fold(part.line, _block_extent(part.block).end.line)
        elif isinstance(part, Op) and part.regions:
            for index, (opener, region) in enumerate(zip([part, *part.parts], part.regions)):
                if index < len(part.parts):
                    yield Fold(opener.line, part.parts[index].line - 1)
                elif region.blocks and region.blocks[-1].ops:
                    yield Fold(opener.line, region.blocks[-1].ops[-1].end.line)
        elif isinstance(part, Op) and "\n" in part.shape:
            yield Fold(part.line, part.end.line)


def _comment_folds(document: Document) -> Iterator[Fold]:
    numbers = [
        number
        for number, line in enumerate(document.lines)
        if "//" in line and line.lstrip().startswith("//") and "// -----" not in line
    ]
    for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        lines = [number for _, number in run]
        yield Fold(lines[0], lines[-1], "comment")


def _piece_folds(document: Document) -> Iterator[Fold]:
    for piece in document.pieces:
        if piece.separator and piece.root.body:
            yield Fold(piece.separator.line, piece.root.body[-1].end.line, "region")


def selections(document: Document, position: Position) -> list[Range]:
    """Ever wider ranges around a position: token, brackets, op, block, the op around it, and so on."""
    statement = document.statement_at(position)
    candidates = [*_within(statement, position)] if statement and not is_past_limits(statement.form) else []
    if isinstance(statement, Label) and statement.block.label is statement:
        candidates += [statement.extent, _block_extent(statement.block)]
    op = statement if isinstance(statement, Op) else document.op_at(position)
    for current in (op, *op.ancestors()):
        if current.name != ROOT:
            candidates += [current.extent, _block_extent(current.block)]
    candidates.append(Range(Position(0, 0), document.buffer.end))
    chain: list[Range] = []
    for candidate in candidates:
        inner = chain[-1] if chain else Range(position, position)
        if candidate != inner and candidate.start <= inner.start and inner.end <= candidate.end:
            chain.append(candidate)
    return chain or [Range(position, position)]


def _within(statement: Op | Label, position: Position) -> Iterator[Range]:
    offset = statement.offset(position)
    found = [*tokens(statement.whole_shape, is_shape=True)]
    touching = [token for token in found if token.start <= offset <= token.end and token.kind != "sign"]
    spans = [Span(token.start, token.end) for token in touching[-1:]]
    if statement.form.entries:
        written = [entry.span for entry in statement.form.entries.values() if entry.span.anchor is None]
        spans += [span for span in written if span.start <= offset <= span.end]
    for opener, closer in bracket_pairs(found).items():
        left, right = found[opener], found[closer]
        named = (
            found[opener - 1] if opener and left.text == "<" and found[opener - 1].end == left.start else left
        )
        if named.start <= offset <= right.end:
            spans += [Span(left.end, right.start), Span(named.start, right.end)]
    for span in sorted(spans, key=lambda span: span.end - span.start):
        yield statement.range(span)


def _block_extent(block: Block) -> Range:
    first = block.label or block.ops[0]
    return Range(first.start, (block.ops[-1] if block.ops else first).end)
