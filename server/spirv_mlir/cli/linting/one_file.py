"""What `lint` does with one file. It may run in a worker, so it reads and writes nothing else."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from spirv_mlir.checks import analyse, traced_reports
from spirv_mlir.cli import common
from spirv_mlir.cli.inputs.programs import DamagedBinary, for_binary, reporting_damage, text_or_binaries
from spirv_mlir.cli.linting.summary import Codes
from spirv_mlir.cli.terminal import complain, internal_error
from spirv_mlir.model.document import Document
from spirv_mlir.rewrite.fixing import (
    INTERNAL_ERROR,
    automatic_fix,
    fix_document,
    unannounced,
    work_out_fixes,
)
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.files import InputError, Source, fingerprint
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.settings import Settings

if TYPE_CHECKING:
    from spirv_mlir.binary.examination import Examination
    from spirv_mlir.cli.linting.dump_folder import Blames
    from spirv_mlir.cli.linting.marks import Marks

# Printed file by file. Their modules in `render` have `render`; the others have `entries` and `document`.
LINE_FORMATS = ("text", "github")


class Job(NamedTuple):
    """`data` is set for stdin, which only the main process can read. `known` is its part of a baseline."""

    path: str
    name: str
    data: bytes | None
    settings: Settings
    options: argparse.Namespace
    colour: bool
    known: Marks | None = None
    # Set for one dump in a folder of them.
    blames: Blames | None = None
    # Set once the file has turned out to hold binaries.
    examination: Examination | None = None


class Outcome(NamedTuple):
    """`output` is text, a diff's bytes, entries or statistics, as the format has it.

    `fixed` is what to write back, with the fingerprint of what was read. `marks` is for a new baseline.
    """

    counts: Counter[str]
    output: Any = None
    fixed: tuple[bytes, bytes] | None = None
    failure: str = ""
    marks: Marks | None = None
    codes: Codes = Codes()


def renderer(name: str) -> Any:
    return import_module(f"spirv_mlir.cli.render.{name}")


def is_capped(options: argparse.Namespace) -> bool:
    """Whether a finding that is repeated often is shown only a few times. Counting needs them all."""
    return not (options.statistics or options.baseline)


def lint_file(job: Job) -> Outcome:
    try:
        return _lint(job)
    except InputError as error:
        return Outcome(Counter(), failure=str(error))
    except MemoryError:
        raise
    except Exception as error:
        return Outcome(Counter(), failure=f"{job.name}: {internal_error(error)}")


def _lint(job: Job) -> Outcome:
    options = job.options
    if job.blames == {}:
        return _outcome(job, [], [""])._replace(marks=Counter() if options.update_baseline else None)
    try:
        job, source = _with_source(job)
    except DamagedBinary as damage:
        cause = str(damage).removeprefix(f"{job.name}: ")
        start = Range(Position(0, 0), Position(0, 0))
        reports = [Report(start, Severity.ERROR, "not-mlir", f"this is a damaged SPIR-V binary: {cause}")]
        return _outcome(job, reports, [""])
    if source.is_decoded and (options.fix or options.diff):
        raise InputError(f"{job.name}: a binary has no text to fix; `spirv-mlir deserialize` gives one")
    document = analyse(source.text, job.settings)
    if not (options.fix or options.diff):
        # Only a fix reads the text again, and a model's weights are too large to hold once more.
        source = source._replace(text="")
    return _lint_document(job, source, document)


def _lint_document(job: Job, source: Source, document: Document) -> Outcome:
    options = job.options
    document.had_mark = bool(source.mark)
    if options.diff:
        return _diff(job, source, document)
    applied = 0
    if options.fix:
        applied = fix_document(document, lambda each: _reports(job, each, to_fix=True), options.unsafe_fixes)
    marks = None
    reports = _reports(job, document, is_capped(options))
    if options.update_baseline:
        from spirv_mlir.cli.linting.marks import marks_of

        marks, reports = Counter(marks_of(reports, document)), []
    if source.is_decoded:
        reports = for_binary(reports, document.lines, job.path, options.format)
    outcome = _outcome(job, work_out_fixes(reports, document.settings), document.lines)
    outcome.counts["fixed"] = applied
    fixed = None
    if applied or (options.fix and job.path == common.STDIO):
        fixed = source.encode(document.text), fingerprint(source.encode(source.text))
    return outcome._replace(fixed=fixed, marks=marks)


def _with_source(job: Job) -> tuple[Job, Source]:
    data = common.read_input_bytes(job.path) if job.data is None else job.data
    found = text_or_binaries(data, job.name, job.options.module, wants_module=job.options.module is not None)
    if isinstance(found, Source):
        return job, found
    from spirv_mlir.binary.examination import NOT_FROM_TEXT, examine

    with reporting_damage(job.name):
        examination = examine(found, job.settings)
    settings = job.settings._replace(ignore=(*job.settings.ignore, *NOT_FROM_TEXT))
    return job._replace(settings=settings, examination=examination), Source(examination.text, is_decoded=True)


def _outcome(job: Job, reports: list[Report], lines: Sequence[str]) -> Outcome:
    options, counts, kinds = job.options, Counter(files=1), Counter[tuple[str, str, bool]]()
    mendable = {id(report) for report in unannounced(reports, lines)} if reports else ()
    for report in reports:
        is_fixable = id(report) in mendable and bool(automatic_fix(report, unsafe=True))
        is_safe = is_fixable and bool(automatic_fix(report, unsafe=False))
        counts.update([report.severity.label, *["safe" if is_safe else "unsafe"] * is_fixable])
        kinds[report.code, report.severity.label, is_safe] += 1
    if options.statistics or options.diff:
        return Outcome(counts, b"" if options.diff else kinds)
    if options.format in LINE_FORMATS:
        text = renderer(options.format).render(job.name, lines, reports, job.colour)
        return Outcome(counts, text, codes=Codes(job.name, reports))
    return Outcome(counts, renderer(options.format).entries(job.name, reports))


def _diff(job: Job, source: Source, document: Document) -> Outcome:
    counts = Counter(["files", *(report.severity.label for report in _reports(job, document))])
    counts["fixed"] = fix_document(
        document, lambda each: _reports(job, each, to_fix=True), job.options.unsafe_fixes
    )
    for report in work_out_fixes(_reports(job, document), document.settings):
        if report.code == INTERNAL_ERROR:
            complain(f"{job.name}: {report.message} [{report.code}]")
    return Outcome(counts, renderer("diff").render(job.name, source, document.text, job.colour))


def _reports(job: Job, document: Document, capped: bool = False, to_fix: bool = False) -> list[Report]:
    verifies = job.options.verify_diagnostics
    # A log shows each finding once, but a fix must reach every dump.
    reports = document.reports(capped=False) if verifies or to_fix else traced_reports(document, capped)
    if job.examination:
        reports = job.examination.merged(reports)
    if job.blames:
        from spirv_mlir.cli.linting.dump_folder import blamed

        reports = blamed(reports, job.blames)
    if verifies:
        from spirv_mlir.text.announcements import UNMET, surprises

        found = surprises(reports, document.lines)
        reports = [report for report in found if report.code != UNMET or document.settings.enables(UNMET)]
    if job.known:
        from spirv_mlir.cli.linting.marks import new_reports

        reports = new_reports(reports, document, job.known)
    return reports
