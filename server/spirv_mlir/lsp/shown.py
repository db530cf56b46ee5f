"""Which diagnostics a file shows: its two tiers, a log's dumps in use, and what the last run found."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

from spirv_mlir.checks import with_origins
from spirv_mlir.ide import providers
from spirv_mlir.ide.logs.long_logs import is_log, is_long_log
from spirv_mlir.model.document import Document
from spirv_mlir.model.findings import crash
from spirv_mlir.text.announcements import soften_announced, verifies_diagnostics
from spirv_mlir.text.config import is_excluded
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.statement import NOWHERE

logger = logging.getLogger(__name__)

# A screen may show several short dumps, and the user often goes back to the last few.
_DUMPS_IN_USE = 8


class Shown:
    def __init__(self, document: Document, path: str | None) -> None:
        self._document, self._path = document, path
        self.owes_second_tier = False
        # What a tool or the simulator said of the text as it stands.
        self.of_run: Sequence[Report] = ()
        # The first lines of the dumps in use, the latest last.
        self._in_use: list[Position] = [Position(0, 0)]
        self._fresh: set[Position] = set()

    def look_at(self, start: Position, end: Position) -> None:
        if not is_long_log(self._document):
            return
        sections = self._document.sections_in(Range(start, end))[:_DUMPS_IN_USE]
        wanted = [Position(section.start, 0) for section in sections]
        self._fresh.update(each for each in wanted if each not in self._in_use)
        self._in_use = [*(each for each in self._in_use if each not in wanted), *wanted][-_DUMPS_IN_USE:]
        self.owes_second_tier |= bool(self._fresh)

    def newly_offered(self) -> Iterator[str]:
        """What the dumps that came into use since the last call have, and the editor has not been given."""
        if not self._fresh:
            return
        from spirv_mlir.ide.logs.passes import TITLES

        fresh, self._fresh = self._fresh.intersection(self._in_use), set()
        document = self._document
        lenses = (each for at in fresh for each in providers.LENSES.ask(document, Range(at, at)))
        if any(lens.command not in TITLES for found in lenses for lens in found):
            yield "code_lens"
        if any("loc(" in line for at in fresh for line in document.section_at(at).lines):
            yield "document_link"

    def first_tier(self) -> Sequence[Report]:
        return self._guarded(self._first_tier)

    def second_tier(self) -> Sequence[Report]:
        reports = self._guarded(self._all)
        self.owes_second_tier = False
        return reports

    def with_run(self, reports: Sequence[Report]) -> Sequence[Report]:
        """A run's finding has the numbers, so it stands in for the same one from the checks."""
        if not self.of_run:
            return reports
        told = {(each.code, each.range.start.line) for each in self.of_run}
        return [*(each for each in reports if (each.code, each.range.start.line) not in told), *self.of_run]

    def _first_tier(self) -> Iterable[Report]:
        document = self._document
        if is_log(document):
            self.owes_second_tier = is_long_log(document)
            return () if self.owes_second_tier else self._all()
        self.owes_second_tier = document.owes_second_tier
        reports = document.first_reports()
        if not self.owes_second_tier:
            return with_origins(reports)
        # What is carried over from the last second tier may be of an op that is gone.
        return (
            each if document.checks.is_second_tier(each.code) else with_origins([each])[0] for each in reports
        )

    def _all(self) -> Iterable[Report]:
        document = self._document
        if not is_log(document):
            return with_origins(document.reports())
        from spirv_mlir.ide.logs import passes as logs

        if is_long_log(document):
            in_use = {document.section_at(position) for position in self._in_use}
            for section in set(document.sections) - in_use:
                section.release()
        return logs.reports(document, self._in_use)

    def _guarded(self, find: Callable[[], Iterable[Report]]) -> Sequence[Report]:
        document = self._document
        try:
            if self._path and is_excluded(self._path, document.settings):
                self.owes_second_tier = False
                return []
            reports = list(find())
            if verifies_diagnostics(document.run_lines):
                return soften_announced(reports, document.lines)
            return reports
        except Exception as error:
            logger.exception("the analysis of %s failed", self._path)
            # The model may be half updated, so the next analysis starts from the text.
            document.replace(document.text)
            self.owes_second_tier = False
            start, fault = Position(0, 0), crash("the analysis", error, NOWHERE)
            return [Report(Range(start, start), Severity.WARNING, "internal-error", fault.message)]
