"""The lines of one `// -----` piece, which are cut, parsed and checked only when asked for."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

from spirv_mlir.ir.forms import Facts
from spirv_mlir.ir.ops import Part, Piece, Separator
from spirv_mlir.model.building.braces import TooDeep, pair_up
from spirv_mlir.model.checking import CheckSet
from spirv_mlir.model.editing.alias_edits import defines_alias, mend_aliases
from spirv_mlir.model.editing.bodies import without_bodies
from spirv_mlir.model.editing.damage import find_run, index_of
from spirv_mlir.model.editing.stream import Stream
from spirv_mlir.model.findings import Findings
from spirv_mlir.model.runner import Runner
from spirv_mlir.model.separators import starts_other_language
from spirv_mlir.model.tree import Tree
from spirv_mlir.text.diagnostics import Diagnostic
from spirv_mlir.text.limits import MAX_REGION_DEPTH
from spirv_mlir.text.noise import DUMP, end_of_ir, is_in_log, without_colours
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.statement import Page, Span


class Context(NamedTuple):
    """What all the pieces of a file share. Edits change the lists in place."""

    lines: list[str]
    run_lines: list[str]
    settings: Settings
    checks: CheckSet
    # Off in tests, so that no result comes from a form that another document has used.
    shares_forms: bool
    file_facts: Facts


class Section:
    """Lines `start` to `end` of a file. Its `separator`, if it has one, is the line before them."""

    def __init__(self, context: Context, start: int, end: int, has_separator: bool) -> None:
        self.context, self.start, self.end = context, start, end
        self.separator: Separator | None = None
        if has_separator:
            header = without_colours(context.lines[start - 1]).lstrip(" \t").replace("%", " ")
            self.separator = Separator(header, [], Page(start - 1), 0, 0)
        self._is_other_language = has_separator and starts_other_language(context.lines[start - 1])
        self.is_in_log = is_in_log(context.lines, start, end)
        self._stream: Stream | None = None
        self._tree: Tree | None = None
        self._runner: Runner | None = None

    @property
    def lines(self) -> list[str]:
        return self.context.lines[self.start : self.end]

    @property
    def ir_end(self) -> int:
        """`end`, or in a log the line where the compiler's own messages begin."""
        if self._is_other_language:
            return self.start
        return end_of_ir(self.context.lines, self.start, self.end) if self.is_in_log else self.end

    @property
    def kind(self) -> tuple[bool, ...]:
        """What its surroundings have to say about how it is read."""
        is_dump = self.separator is not None and DUMP in self.separator.shape
        return self.is_in_log, is_dump, self._is_other_language

    @property
    def is_parsed(self) -> bool:
        return self._tree is not None

    @property
    def tree(self) -> Tree:
        if self._tree is None:
            self._tree = self._build()
        return self._tree

    @property
    def piece(self) -> Piece:
        return self.tree.piece

    @property
    def statements(self) -> list[Part]:
        return self.tree.statements

    @property
    def runner(self) -> Runner:
        """Runs the first tier of checks, unless that is done."""
        if self._runner is None:
            runner = Runner(self.piece, self.tree.findings)
            runner.check_all(self.statements)
            self._runner = runner
        return self._runner

    def release(self) -> None:
        """Lets go of the tree, which is built again if it is asked for."""
        self._stream = self._tree = self._runner = None

    def move(self, shift: int) -> None:
        self.start += shift
        self.end += shift
        if self.separator:
            self.separator.page.line += shift
        if self._stream:
            self._stream.move(shift)
        if self._tree:
            self._tree.findings.layout += 1

    def _build(self) -> Tree:
        stream = self._stream or Stream(self.context.lines, self.start, self.ir_end)
        try:
            tree = self._new_tree(stream.statements)
        except TooDeep as error:
            self._stream, tree, where = None, self._new_tree([]), error.statement
            span = Span(0, min(len(where.shape), 80))
            refusal = Diagnostic(span, f"regions may nest at most {MAX_REGION_DEPTH} deep", code="limit")
            tree.findings.add(tree.findings.syntax, where, where, [refusal])
            stream.statements = tree.statements
        self._stream = stream
        return tree

    def _new_tree(self, statements: list[Part]) -> Tree:
        context = self.context
        piece = Piece(context.settings, context.run_lines, self.separator)
        piece.lines, piece.file_facts = context.lines, context.file_facts
        tree = Tree(piece, statements, Findings(context.settings, context.checks), context.shares_forms)
        if self.separator:
            self.separator.block = tree.root_block
        return tree

    def _touches_messages(self, stream: Stream, end: int, shift: int) -> bool:
        return self.is_in_log and (end - shift > stream.end or self.ir_end != stream.end + shift)

    def mend(self, first: int, end: int, shift: int) -> None:
        """Lines `first` to `end` are new, and those after them have moved down by `shift`."""
        self.end += shift
        stream, tree = self._stream, self._tree
        if (
            stream is None
            or tree is None
            or not tree.statements
            or self._touches_messages(stream, end, shift)
        ):
            self.release()
            return
        tree.findings.layout += bool(shift)
        splice = stream.rescan(first, end, shift)
        statements, start, end = stream.statements, splice.start, splice.end
        changed = [*splice.removed, *statements[start:end]]
        if not changed:
            return

        def old_statements(low: int, high: int) -> list[Part]:
            return [*statements[low : splice.start], *splice.removed, *statements[splice.end : high]]

        if any(statement.brace for statement in changed):
            braces = tree.braces
            above = bisect_right(braces, statements[start - 1].start, key=lambda b: b.start) if start else 0
            count = sum(statement.brace is not None for statement in splice.removed)
            braces[above : above + count] = [each for each in statements[start:end] if each.brace]
            for statement in pair_up(braces):
                index = index_of(statements, statement)
                start, end = min(start, index), max(end, index + 1)
        run = find_run(statements, tree.root_block, start, end, old_statements(start, end))
        old, new, bodies = without_bodies(
            run, old_statements(run.start, run.end), statements[run.start : run.end], tree.forms
        )
        if run.block is not tree.root_block or not any(map(defines_alias, (*old, *new))):
            tree.replace(self._runner, run, bodies, old, new)
        elif bodies or not mend_aliases(tree, run, old, self._runner):
            self._tree = self._runner = None

    def take_over(self, old: Section, clean: range) -> None:
        """Takes the tree of a piece that this one overlaps, and mends its ends.

        The `clean` lines of that piece are as it knows them, and reach to its start or to its end.
        """
        start, end = self.start, self.end
        self._stream, self._tree, self._runner = old._stream, old._tree, old._runner
        self.start, self.end = old.start, old.end
        old.release()

        def mend_top() -> None:
            if clean.start != old.start or start != old.start:
                self.move(start - old.start)
                self.mend(start, max(clean.start, start), old.start - start)

        try:
            # The end that was edited comes first, so that the other is mended among lines that are in step.
            if clean.start != old.start:
                mend_top()
            if clean.stop != old.end or end != old.end:
                self.mend(min(clean.stop, end), end, end - old.end)
            if clean.start == old.start:
                mend_top()
        finally:
            self.start, self.end = start, end
            if self.separator:
                self.separator.page.line = start - 1
        if self._tree:
            self._tree.piece.separator = self.separator
            self._tree.piece.facts.clear()
            if self.separator:
                self.separator.block = self._tree.root_block

    def reread_comments(self) -> None:
        if self._tree:
            piece = self._tree.piece
            piece.facts.clear()
            piece.function_facts.clear()
        if self._runner:
            self._runner.check_all_groups()
