"""A text with its pieces and their findings. An edit is analysed when the document is next read."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import partial

from spirv_mlir.ir.ops import Block, Label, Op, Part, Piece, Separator, Tail
from spirv_mlir.model import separators
from spirv_mlir.model.building.braces import TooDeep
from spirv_mlir.model.checking import CheckSet
from spirv_mlir.model.editing.carried import carried_over
from spirv_mlir.model.findings import Findings
from spirv_mlir.model.reporting import SUPPRESSION_MARK, in_order, reports_of, suppressed_above
from spirv_mlir.model.runner import file_findings
from spirv_mlir.model.section import Context, Section
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.foreign import foreign_message
from spirv_mlir.text.limits import MAX_FILE_CHARACTERS
from spirv_mlir.text.lines import Lines, from_first_slash
from spirv_mlir.text.noise import byte_order_mark
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.settings import Settings

# How much of a text's start tells whether it is MLIR at all.
_SNIFFED_LINES = 64


def _start(statement: Part) -> Position:
    return statement.start


def _first_line(section: Section) -> int:
    return section.start - (section.separator is not None)


class Document:
    """Not for use by two threads at once."""

    # Tests turn this off, so that a fault in the mending of a tree is not covered up by a fresh analysis.
    recovers = True
    _refusal: Report | None = None
    _has_rulers = _touched_run_comment = False
    # Set by whoever read the text from a file and took a byte-order mark off it.
    had_mark = False

    def __init__(self, text: str, settings: Settings, checks: CheckSet, shares_forms: bool = True) -> None:
        self.settings, self.checks, self._shares_forms = settings, checks, shares_forms
        self.replace(text)

    def replace(self, text: str) -> None:
        self.buffer = Lines(text)
        self._size = len(text)
        self._suppresses = text.find(SUPPRESSION_MARK, text.find("/")) >= 0
        self._stale = True
        # The lines that edits since the last analysis have made, and how far the rest has moved.
        self._dirty: tuple[int, int, int] | None = None
        self._needs_cutting = False
        self._file_findings: Findings | None = None
        # The second tier's last reports, moved with the text.
        self._carried: list[Report] = []

    def configure(self, settings: Settings) -> None:
        if settings != self.settings:
            self.settings, self._stale, self._file_findings = settings, True, None
            self._carried = [report for report in self._carried if settings.enables(report.code)]

    def edit(self, where: Range, text: str) -> None:
        where = Range(*sorted(map(self.buffer.clamp, where)))
        first, before, after = self.buffer.replace(where, text)
        end, shift = first + len(after), len(after) - len(before)
        self._file_findings = None
        self._size += sum(map(len, after)) - sum(map(len, before)) + shift
        if self._carried and after:
            new_end = Position(end - 1, len(after[-1]) - (len(before[-1]) - where.end.column))
            self._carried = carried_over(self._carried, where, new_end)
        touched = "\n".join(map(from_first_slash, [*before, *after]))
        self._suppresses = self._suppresses or SUPPRESSION_MARK in touched
        self._touched_run_comment |= self._suppresses and separators.is_at_run_comment(
            self.lines, first, touched
        )
        if self._refusal or self._size > MAX_FILE_CHARACTERS:
            self._stale = True
        self._needs_cutting = (
            self._needs_cutting
            or separators.RUN in touched
            or separators.may_move_separators(touched)
            or (self._has_rulers and separators.braces_in(before) != separators.braces_in(after))
        )
        if self._dirty:
            known_first, known_end, known_shift = self._dirty
            first, end, shift = min(first, known_first), max(end, known_end + shift), shift + known_shift
        self._dirty = first, end, shift

    @property
    def lines(self) -> list[str]:
        return self.buffer.lines

    @property
    def text(self) -> str:
        return self.buffer.text

    @property
    def sections(self) -> list[Section]:
        """The pieces, without parsing any. `pieces`, `modules` and `statements` parse them all."""
        self._catch_up()
        return self._sections

    @property
    def run_lines(self) -> list[str]:
        return list(self.sections[0].context.run_lines)

    @property
    def statements(self) -> list[Part]:
        sections = self.sections
        if len(sections) == 1:
            return sections[0].statements
        return [statement for section in sections for statement in _with_separator(section)]

    @property
    def pieces(self) -> list[Piece]:
        return [section.piece for section in self.sections]

    @property
    def modules(self) -> list[Op]:
        return [module for piece in self.pieces for module in piece.modules]

    def section_at(self, position: Position) -> Section:
        return self.sections_in(Range(position, position))[0]

    def sections_in(self, where: Range) -> list[Section]:
        sections = self.sections
        first, last = (max(bisect_right(sections, end.line, key=_first_line) - 1, 0) for end in where)
        return sections[first : max(first, last) + 1]

    def reports(
        self, capped: bool = True, second_tier: bool = True, near: Range | None = None
    ) -> list[Report]:
        """With `near`, only the pieces there are checked, and by the second tier only the functions."""
        sections = self.sections_in(near) if near else self.sections
        if self._refusal:
            return [self._refusal]
        runners = [section.runner for section in sections]
        for runner in runners if second_tier else ():
            runner.run_second_tier(near)
        findings = [runner.findings for runner in runners]
        if second_tier and self.run_lines:
            self._file_findings = self._file_findings or file_findings(self.lines, self.settings, self.checks)
            findings.append(self._file_findings)
        is_suppressed = self.is_suppressed if self._suppresses else None
        reports = reports_of(findings, self.lines, capped, second_tier, is_suppressed)
        marked = ["\ufeff"] if self.had_mark else self.lines
        reports[:0] = [each for each in byte_order_mark(marked) if self.settings.enables(each.code)]
        if second_tier and capped and not near:
            self._carried = [report for report in reports if self.checks.is_second_tier(report.code)]
        return reports

    def first_reports(self) -> list[Report]:
        """The first tier, with the second as it last stood. `reports` differs only if `owes_second_tier`."""
        if not self.owes_second_tier:
            return self.reports()
        reports = self.reports(second_tier=False)
        return in_order([*reports, *self._carried]) if self._carried and not self._refusal else reports

    @property
    def owes_second_tier(self) -> bool:
        owes_file = bool(self.run_lines) and self._file_findings is None
        return owes_file or any(section.runner.owes_second_tier for section in self.sections)

    def statement_at(self, position: Position) -> Op | Label | None:
        """The op or label whose own text touches a position."""
        statement = self._last_from(position)
        if statement is None or statement.own_position(len(statement.shape)) < position:
            return None
        if isinstance(statement, Tail):
            return statement.owner
        return statement if isinstance(statement, (Op, Label)) else None

    def statements_in(self, where: Range) -> list[Part]:
        """The statements whose own text overlaps or touches a range."""
        found: list[Part] = []
        for section in self.sections_in(where):
            statements = section.statements
            start = max(bisect_right(statements, where.start, key=_start) - 1, 0)
            found += filter(None, [section.separator])
            found += statements[start : bisect_right(statements, where.end, key=_start)]
        passed = sum(each.own_position(len(each.shape)) < where.start for each in found[:2])
        return found[passed:]

    def block_at(self, position: Position) -> Block:
        """The block that an op typed at a position would stand in."""
        statement = self._last_from(position)
        if statement is None:
            return self.section_at(position).tree.root_block
        brace = statement.brace
        if (
            brace
            and brace.region
            and not brace.stray
            and statement.own_position(len(statement.shape)) <= position
        ):
            blocks = brace.region.blocks
            return blocks[0] if blocks and not blocks[0].label else brace.region.threshold
        if isinstance(statement, Tail) and statement.owner and position > statement.start:
            return statement.owner.block
        if isinstance(statement, Op) and not brace and statement.regions and position < statement.end:
            offset = statement.offset(position)
            for region, start in zip(reversed(statement.regions), reversed(statement.form.region_starts)):
                if start < offset <= statement.shape.find("}", start):
                    return region.threshold
        return statement.block

    def op_at(self, position: Position) -> Op:
        statement = self.statement_at(position)
        return statement if isinstance(statement, Op) else self.block_at(position).region.op

    def _last_from(self, position: Position) -> Part | None:
        statements = self.section_at(position).statements
        index = bisect_right(statements, position, key=_start)
        return statements[index - 1] if index else None

    def is_suppressed(self, report: Report) -> bool:
        line, statement = report.range.start.line, self.statement_at(report.range.start)
        is_silenced = suppressed_above(report.code, self.lines, line, statement.line if statement else line)
        return is_silenced or self.checks.is_suppressed_in_source(report)

    def _catch_up(self) -> None:
        dirty, self._dirty = self._dirty, None
        if self._stale or (dirty and dirty[0] < _SNIFFED_LINES and self._foreign()):
            self._start_afresh()
        elif dirty:
            self._sections[0].context.file_facts.clear()
            self._mend(*dirty)
            for section in self._sections if self._touched_run_comment else ():
                section.reread_comments()
        self._stale = self._needs_cutting = self._touched_run_comment = False

    def _foreign(self) -> str | None:
        return foreign_message("\n".join(line[:400] for line in self.lines[:_SNIFFED_LINES]))

    def _start_afresh(self) -> None:
        lines, self._refusal = self.lines, None
        where = Range(Position(0, 0), Position(0, min(len(lines[0]), 80)))
        if self._size > MAX_FILE_CHARACTERS:
            message = f"this file has {self._size:,} characters; the limit is {MAX_FILE_CHARACTERS:,}"
            self._refusal = Report(where, Severity.ERROR, "limit", message)
        elif foreign := self._foreign():
            self._refusal = Report(where, Severity.ERROR, "not-mlir", foreign)
        if self._refusal:
            lines = [""]
        self._cut(
            Context(lines, separators.run_lines(lines), self.settings, self.checks, self._shares_forms, {})
        )

    def _cut(self, context: Context) -> None:
        cuts, self._has_rulers = separators.separator_lines(context.lines, context.run_lines)
        bounds = zip([-1, *cuts], [*cuts, len(context.lines)])
        self._sections = [Section(context, cut + 1, end, cut >= 0) for cut, end in bounds]

    def _mend(self, first: int, end: int, shift: int) -> None:
        """Lines `first` to `end` are new, and those after them have moved down by `shift`."""
        sections = self._sections
        index = max(bisect_right(sections, first, key=_first_line) - 1, 0)
        edited = sections[index]
        is_inside = edited.start <= first and end - shift <= edited.end
        below = index + 1 if is_inside else bisect_right(sections, end - shift - 1, key=_first_line)
        for section in sections[below:] if shift else ():
            section.move(shift)
        if is_inside:
            self._guarded(edited, partial(edited.mend, first, end, shift))
        if is_inside and not self._needs_cutting:
            return
        clean = {section: range(section.start, section.end) for section in sections if section.is_parsed}
        for section in () if is_inside else sections[index:below]:
            if section.start < first:
                clean[section] = range(section.start, min(section.end, first))
            else:
                section.move(shift)
                clean[section] = range(max(section.start, end), section.end)
        self._cut_again(edited.context, clean)

    def _cut_again(self, context: Context, clean: dict[Section, range]) -> None:
        """Each new piece takes over the tree that knows most of its lines. `clean` has those of each."""
        run_lines = separators.run_lines(context.lines)
        if run_lines != context.run_lines:
            context.run_lines[:] = run_lines
            for section in clean:
                section.reread_comments()
        self._cut(context)
        offers = []
        for old, lines in clean.items():
            low, high = (bisect_right(self._sections, n, key=_first_line) for n in (lines.start, lines.stop))
            for new in self._sections[max(low - 1, 0) : high]:
                shared = min(lines.stop, new.end) - max(lines.start, new.start)
                if shared > 0 and new.kind == old.kind:
                    offers.append((shared, old, new))
        for _, old, new in sorted(offers, key=lambda offer: -offer[0]):
            if old.is_parsed and not new.is_parsed:
                self._guarded(new, partial(new.take_over, old, clean[old]))

    def _guarded(self, section: Section, mend: Callable[[], None]) -> None:
        try:
            mend()
        except Exception as error:
            if not self.recovers and not isinstance(error, TooDeep):
                raise
            section.release()


def _with_separator(section: Section) -> list[Part]:
    separator: Separator | None = section.separator
    return [separator, *section.statements] if separator else section.statements
