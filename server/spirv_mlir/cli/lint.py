"""`spirv-mlir lint`."""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from contextlib import closing
from typing import TYPE_CHECKING, Any

from spirv_mlir.cli import common
from spirv_mlir.cli.linting.one_file import LINE_FORMATS, Job, Outcome, is_capped, lint_file, renderer
from spirv_mlir.cli.linting.summary import Codes, totals_line
from spirv_mlir.cli.parallel import map_files
from spirv_mlir.cli.terminal import Progress, complain, harmless, wants_colour
from spirv_mlir.text.config import is_excluded
from spirv_mlir.text.files import InputError
from spirv_mlir.text.noise import DUMP_COUNTS
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.wording import counted

if TYPE_CHECKING:
    from spirv_mlir.cli.linting.baseline import Baseline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        metavar="PATH",
        help="text, a binary, a folder to search for *.mlir, or - for stdin",
    )
    add("--format", choices=("text", "json", "github", "sarif"), default="text", help="default: text")
    add("--color", choices=("auto", "always", "never"), default="auto", help="default: on a terminal")
    add("--fix", action="store_true", help="apply the fixes that keep a program's meaning")
    add("--unsafe-fixes", action="store_true", help="with --fix or --diff, also those that may change it")
    add("--diff", action="store_true", help="print what --fix would change, and write nothing")
    add(
        "--verify-diagnostics",
        action="store_true",
        help="report only errors that no expected-error comment announces, and unmet announcements",
    )
    add("--statistics", action="store_true", help="count the findings of each code, and do not list them")
    add("--baseline", metavar="FILE", help="report only findings that FILE lacks")
    add("--update-baseline", action="store_true", help="record today's findings in the baseline, old or new")
    common.add_exclude_argument(parser)
    add("--module", metavar="NAME|INDEX", help="check this one of the binaries that a file holds")
    add("--stdin-filename", metavar="PATH", help="the name to show for stdin, and to find its settings by")
    add("-j", "--jobs", type=int, metavar="N", help="use at most N processes (default: one for each core)")
    common.add_settings_arguments(parser, codes=True)


def run(options: argparse.Namespace) -> int:
    paths = common.find_inputs(options.paths)
    filters = options.fix and not options.diff and common.STDIO in paths
    _check_flags(options, filters and len(paths) > 1)
    baseline = _baseline(options)
    stream = sys.stderr if filters else sys.stdout
    jobs = _jobs(paths, options, wants_colour(stream, options.color), baseline)

    totals = Counter(excluded=len(paths) - len(jobs))
    kinds, codes = Counter[Any](), Codes()
    entries: list[Any] = []
    failures = []
    sizes = [len(job.data) if job.data else _size(job.path) for job in jobs]
    progress = Progress(len(jobs))
    with closing(map_files(lint_file, jobs, sizes, options.jobs)) as outcomes, closing(progress):
        for index, outcome in enumerate(outcomes):
            outcome = _saved(jobs[index].path, outcome)
            if outcome.failure or outcome.output:
                progress.close()
            if outcome.failure:
                failures.append(outcome.failure)
                complain(outcome.failure)
            elif options.diff:
                common.write_output(None, outcome.output)
            elif options.statistics:
                kinds += outcome.output
            elif options.format in LINE_FORMATS:
                stream.write(outcome.output)
            else:
                entries += outcome.output
            if baseline and outcome.marks is not None:
                baseline.files[baseline.key(jobs[index].name)] = outcome.marks
                totals["recorded"] += outcome.marks.total()
            totals += outcome.counts
            codes.add(outcome.codes)
            progress.advance()

    if options.statistics:
        stream.write(renderer("statistics").render(kinds, options.format == "json"))
    elif options.format not in LINE_FORMATS:
        stream.write(renderer(options.format).document(entries, failures))
    stream.flush()
    if baseline and options.update_baseline:
        baseline.write()
        recorded = f"Recorded {counted(totals['recorded'], 'finding')} in {baseline.path}"
        print(harmless(f"{recorded}; from now on only new ones are reported."), file=sys.stderr)
    elif not paths:
        print("No *.mlir files found.", file=sys.stderr)
    elif options.format in LINE_FORMATS and (totals["files"] or totals["excluded"]):
        rows = [*codes.rows(), totals_line(totals, len(failures), options.diff)]
        print(*map(harmless, rows), sep="\n", file=sys.stderr)
    if any(mark.about is None for job in jobs for mark in job.known or ()):
        print(
            "The baseline is of version 1, and takes a new finding for an old one that reads alike; "
            "`--update-baseline` records them more exactly.",
            file=sys.stderr,
        )
    return 2 if failures else 1 if totals["error"] else 0


def _check_flags(options: argparse.Namespace, mixes_stdin: bool) -> None:
    if mixes_stdin:
        raise InputError(
            "`--fix -` prints the fixed text, so it takes no other path; fix those in a second run"
        )
    if options.diff and options.format != "text":
        raise InputError(f"`--diff` prints a diff, not {options.format}; leave out `--format`")
    if options.statistics and (options.diff or options.format not in ("text", "json")):
        raise InputError("`--statistics` prints a table or JSON; leave out `--diff`, or the `--format`")
    if options.update_baseline and not options.baseline:
        raise InputError("`--update-baseline` needs the file to write; add `--baseline FILE`")
    if options.jobs is not None and options.jobs < 1:
        raise InputError(f"`--jobs` is {options.jobs}, but it must be 1 or more")


def _baseline(options: argparse.Namespace) -> Baseline | None:
    if not options.baseline:
        return None
    from spirv_mlir.cli.linting.baseline import Baseline

    if not options.update_baseline and not os.path.exists(options.baseline):
        raise InputError(
            f"{options.baseline}: there is no such baseline; mend the path, or add `--update-baseline` "
            "to record today's findings there"
        )
    if options.update_baseline and options.diff:
        raise InputError(
            "`--diff` writes nothing, so it cannot record a baseline; do that in a run of its own"
        )
    return Baseline(options.baseline)


def _jobs(
    paths: list[str], options: argparse.Namespace, colour: bool, baseline: Baseline | None
) -> list[Job]:
    """Reads all settings first, so that a wrong one stops the run before any file is changed."""
    # Each job is sent to a worker, and the list of paths would go along every time.
    own_options = argparse.Namespace(**{**vars(options), "paths": ()})
    by_folder: dict[str, Settings] = {}
    jobs = []
    for path in paths:
        is_stdin = path == common.STDIO
        name = (is_stdin and options.stdin_filename) or common.display_name(path)
        folder = os.path.dirname(name)
        if folder not in by_folder:
            by_folder[folder] = common.settings_for(name, options)
        if not is_stdin and is_excluded(path, by_folder[folder]):
            continue
        data = common.read_input_bytes(path) if is_stdin else None
        known = baseline.files.get(baseline.key(name)) if baseline and not options.update_baseline else None
        jobs.append(Job(path, name, data, by_folder[folder], own_options, colour, known))
    return _with_blames(jobs, options)


def _with_blames(jobs: list[Job], options: argparse.Namespace) -> list[Job]:
    """Has a folder of dumps show each finding once. A fix or an announcement concerns every dump."""
    if options.fix or options.diff or options.verify_diagnostics:
        return jobs
    dumps = {job.path: job for job in jobs if DUMP_COUNTS.match(os.path.basename(job.path))}
    for folder in filter(os.path.isdir, options.paths) if dumps else ():
        inside = common.find_inputs([folder])
        # With a file excluded, a finding that first shows in it would be told nowhere.
        if len(inside) > 1 and all(path in dumps for path in inside):
            from spirv_mlir.cli.linting.dump_folder import blames_in

            blames = blames_in(folder, dumps[inside[0]].settings, is_capped(options))
            jobs = [job._replace(blames=blames.get(job.path, job.blames)) for job in jobs]
    return jobs


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _saved(path: str, outcome: Outcome) -> Outcome:
    """Only the main process writes, so that stopping a worker never leaves half a job on disk."""
    if outcome.fixed is not None:
        try:
            common.write_output(path, *outcome.fixed)
        except InputError as error:
            return Outcome(Counter(), failure=str(error))
    return outcome
