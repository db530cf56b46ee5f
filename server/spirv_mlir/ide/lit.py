"""The CHECK lines of a lit test as code: colours, hover, completion, captures, and a lens on each piece."""

from __future__ import annotations

import re
from collections.abc import Iterator
from heapq import merge

from spirv_mlir.analysis.lit.directives import Capture, Directive, all_directives, as_mlir, bindings
from spirv_mlir.checks import analyse
from spirv_mlir.ide.command_names import RUN_PIECE, WRITE_CHECKS
from spirv_mlir.ide.results import Completion, Hover, Lens, Occurrence, RenameError
from spirv_mlir.ide.structure import semantic_tokens as colours
from spirv_mlir.model.document import Document
from spirv_mlir.text.markdown import code
from spirv_mlir.text.positions import Position, Range, TextEdit
from spirv_mlir.text.wording import shortened

# What a pattern says about the names around it is not known, so only the dialect's own words are offered.
_NAMES = "%@^"


def _on_line(line: int, start: int, end: int) -> Range:
    return Range(Position(line, start), Position(line, end))


def _directive_at(document: Document, position: Position) -> Directive | None:
    position = document.buffer.clamp(position)
    if "//" not in document.lines[position.line][: position.column]:
        return None
    found = all_directives(document.lines, range(position.line, position.line + 1))
    return found[0] if found and found[0].pattern <= position.column else None


def _as_document(document: Document, directive: Directive) -> Document:
    """The pattern as a text of one line. One that continues another gets an op for its words to belong to."""
    text = as_mlir(document.lines[directive.line], directive)
    if not re.match(r'\s*(?:[%^}"]|\w+\.|[a-z]*\s*$)', text):
        text = "x.y " + text[4:]
    return analyse(text, document.settings)


def _in_hole(directive: Directive, column: int) -> bool:
    return any(start <= column < end for start, end in directive.holes)


def hover(document: Document, position: Position) -> Hover | None:
    from spirv_mlir.ide.hover import hover as hover_in

    directive = _directive_at(document, position)
    if directive is None:
        return None
    if _in_hole(directive, position.column):
        found = occurrences(document, position)
        own = next((each.range for each in found if each.range.touches(position)), None)
        line = next((each.range.start.line for each in found if each.defines), None)
        if own is None or line is None:
            return None
        return Hover(
            own, f"Captured on line {line + 1}: {code(shortened(document.lines[line].strip('/ '), 200))}"
        )
    page = hover_in(_as_document(document, directive), Position(0, position.column))
    if page is None or document.lines[directive.line][page.range.start.column] in _NAMES:
        return None
    return page._replace(range=_on_line(directive.line, page.range.start.column, page.range.end.column))


def completions(document: Document, position: Position) -> Iterator[Completion]:
    from spirv_mlir.ide.completion import completions as completions_in

    directive = _directive_at(document, position)
    if directive is None:
        return
    line, column = position
    if begun := re.search(r"\[\[(\$?\w*)$", document.lines[line][:column]):
        above = reversed(all_directives(document.lines, range(line + 1)))
        names = (each.name for earlier in above for each in earlier.captures if each.defines)
        where = _on_line(line, begun.start(1), column)
        yield from (Completion(name, "Variable", where) for name in dict.fromkeys(names))
    elif not _in_hole(directive, column - 1):
        for offer in completions_in(_as_document(document, directive), Position(0, column)):
            if offer.label[:1] not in _NAMES and offer.kind != "Snippet":
                where = _on_line(line, offer.range.start.column, offer.range.end.column)
                # An op's snippet would name operands, where a pattern has captures.
                snippet = "" if offer.label.startswith("spirv.") else offer.snippet
                yield offer._replace(range=where, snippet=snippet)


def tokens(document: Document, where: Range | None) -> Iterator[tuple[int, ...]]:
    count = len(document.lines)
    numbers = range(where.start.line, min(where.end.line + 1, count)) if where else range(count)
    for directive in all_directives(document.lines, numbers):
        line, text = directive.line, document.lines[directive.line]
        yield line, directive.start, directive.pattern - 1 - directive.start, colours.KEYWORD, 0
        captures = [
            (line, start, end - start, colours.VARIABLE, colours.DECLARATION * defines)
            for _, start, end, defines, _ in directive.captures
        ]
        words = [
            (line, column, length, *style)
            for _, run in colours.semantic_tokens(_as_document(document, directive))
            for _, column, length, *style in run
            if column >= directive.pattern
            and not any(start < column + length and column < end for start, end in directive.holes)
            and column + length <= len(text)
        ]
        yield from merge(sorted(captures), words)


def _captures_bound_with(document: Document, position: Position) -> list[tuple[int, Capture]]:
    directive = _directive_at(document, position)
    if directive is None or not _in_hole(directive, position.column):
        return []
    bound = list(bindings(all_directives(document.lines)))
    for owner, capture, definition in bound:
        if definition and owner.line == position.line and capture.start <= position.column <= capture.end:
            return [(each.line, other) for each, other, place in bound if place == definition]
    return []


def occurrences(document: Document, position: Position) -> list[Occurrence]:
    found = _captures_bound_with(document, position)
    return [Occurrence(_on_line(line, start, end), defines) for line, (_, start, end, defines, _) in found]


def rename_edits(document: Document, position: Position, wanted: str) -> list[TextEdit]:
    found = _captures_bound_with(document, position)
    return _renamed_capture(document, found, wanted.strip()) if found else []


def _renamed_capture(document: Document, found: list[tuple[int, Capture]], name: str) -> list[TextEdit]:
    if not re.fullmatch(r"\$?[A-Za-z_]\w*", name, re.ASCII):
        raise RenameError(f"`{shortened(name)}` cannot name a capture; use letters, digits and `_`")
    directives, renamed = all_directives(document.lines), set(found)
    changed = [
        each._replace(
            captures=[c._replace(name=name) if (each.line, c) in renamed else c for c in each.captures]
        )
        for each in directives
    ]
    for (directive, _, before), (_, _, after) in zip(bindings(directives), bindings(changed)):
        if before != after:
            raise RenameError(
                f"that would change what line {directive.line + 1} matches; choose another name"
            )
    return [TextEdit(_on_line(line, capture.start, capture.end), name) for line, capture in found]


def piece_at(document: Document, position: Position) -> range:
    section = document.section_at(position)
    return range(section.start, section.end)


def lenses(document: Document, where: Range) -> Iterator[Lens]:
    lines = document.lines
    for section in document.sections_in(where):
        numbers = range(section.start, section.end)
        first = next((n for n in numbers if lines[n].strip()[:2] not in ("", "//")), None)
        if first is not None:
            yield Lens(_on_line(first, 0, len(lines[first])), "Run this piece", RUN_PIECE)


def commands_at(document: Document, position: Position) -> list[Lens]:
    here = Range(position, position)
    return [
        Lens(here, "Run this piece of the test", RUN_PIECE),
        Lens(here, "Write this piece's CHECK lines from its output", WRITE_CHECKS),
    ]
