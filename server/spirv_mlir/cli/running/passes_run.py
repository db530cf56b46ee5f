"""`spirv-mlir passes --run`: names the first pass after which a kernel computes something else."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice

from spirv_mlir.analysis.logs.versions import Lineage, lineages
from spirv_mlir.checks import analyse
from spirv_mlir.cli import common
from spirv_mlir.cli.inputs.logs import Log
from spirv_mlir.cli.render.json import entries
from spirv_mlir.cli.terminal import Progress, harmless
from spirv_mlir.execute import log_runs
from spirv_mlir.execute.log_runs import Trial
from spirv_mlir.kernel.launch.request import request_of
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.diagnostics import Related, Report, Severity
from spirv_mlir.text.files import InputError
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.wording import counted

_FAULTS = {
    log_runs.DIFFERS: "the results change",
    log_runs.HAZARD: "a hazard appears",
    log_runs.INVALID: "the module is invalid",
    log_runs.LOST: "the entry point is gone",
}
_MOST_SHOWN = 10


def run_log(log: Log, options: argparse.Namespace) -> int:
    kernels = list(_by_kernel(log, options))
    trials = [trial for each in kernels for trial in each]
    if not trials:
        wanted = f"the kernel `{options.entry}`" if options.entry else "a compute kernel"
        raise InputError(f"{log.name}: no dump has a `spirv.module` with {wanted}")
    if all(trial.result.kind == log_runs.SKIPPED for trial in trials):
        raise InputError(f"{log.name}: nothing ran: @{trials[-1].kernel}: {trials[-1].result.notes[0]}")
    if options.format == "json":
        print("[" + ",\n ".join(json.dumps(_entry(log, trial)) for trial in trials) + "]")
    else:
        for each in kernels:
            _print_kernel(log, each)
    return int(any(trial.result.reports for trial in trials))


def _by_kernel(log: Log, options: argparse.Namespace) -> Iterator[list[Trial]]:
    try:
        request = request_of(options)
    except Refusal as refusal:
        raise InputError(str(refusal)) from None
    settings, chosen = common.settings_for(options.log, options), _chosen(log, options.module)
    read = partial(analyse, settings=settings, least=Severity.WARNING)
    with closing(Progress(len(chosen), "modules")) as progress:
        for lineage in chosen:
            kernels: dict[str, list[Trial]] = {}
            for trial in log_runs.trials(log.history, lineage, request, read):
                kernels.setdefault(trial.kernel, []).append(trial)
            yield from kernels.values()
            progress.advance()


def _chosen(log: Log, module: str | None) -> list[Lineage]:
    found = lineages(log.history)
    if module is None:
        return found
    named = [each for each in found if each.versions[0].sight.unit.symbol == f"@{module.removeprefix('@')}"]
    if chosen := named or [each for index, each in enumerate(found) if str(index) == module]:
        return chosen
    raise InputError(f"{log.name}: there is no module `{module}` among its {len(found)}, which count from 0")


def _entry(log: Log, trial: Trial) -> dict[str, object]:
    diagnostics = [each for path, _, report in _placed(log, trial) for each in entries(path, [report])]
    more = {
        "kernel": trial.kernel,
        "result": trial.result.kind,
        "notes": trial.result.notes,
        "diagnostics": diagnostics,
    }
    launches = {"launches": trial.result.launches, "replay": trial.result.flags}
    return {**log.entry(trial.version.step), **more, **launches}


def _print_kernel(log: Log, trials: list[Trial]) -> None:
    last, rows = trials[-1], []
    for path, lines, report in islice(_placed(log, last), _MOST_SHOWN):
        common.print_reports(path, lines, [report], sys.stdout)
    for trial in trials:
        skipped = f"dump {trial.version.step.dump.number} did not run: " * (
            trial.result.kind == log_runs.SKIPPED
        )
        rows += [f"note: {skipped}{note}" for note in trial.result.notes]
    ran = [trial.version.step.dump.number for trial in trials if trial.result.kind != log_runs.SKIPPED]
    if last.result.reports:
        rows += [f"launch: {shlex.join(last.result.flags)}"] if last.result.flags else []
        verdict = f"{_FAULTS[last.result.kind]}, {log.history.blame(last.version.step, len(ran) > 1)}"
        verdict += f"; dump {ran[-2]} ran well" if len(ran) > 1 else "; no earlier form of it ran"
    elif len(ran) > 1:
        verdict = (
            f"the same results and no hazard in {counted(len(ran), 'form')}, dumps {ran[0]} to {ran[-1]}"
        )
        verdict += f", on {counted(trials[0].result.launches, 'launch', 'launches')}"
    else:
        verdict = (
            f"no hazard in dump {ran[0]}, and no other form to compare it with" if ran else "nothing ran"
        )
    sys.stdout.writelines(harmless(row) + "\n" for row in [*rows, f"@{last.kernel}: {verdict}"])


def _placed(log: Log, trial: Trial) -> Iterator[tuple[str, Sequence[str], Report]]:
    """Moves reports from the text that ran to the log. Each comes with the name and the lines of its file."""
    numbers = list(log.history.lines_of(trial.version.sight)) if trial.result.reports else []

    def moved(where: Range) -> tuple[str, Range]:
        (line, start), (last_line, end) = where
        text, (path, number) = log.history.lines[numbers[line]], log.place(numbers[line])
        # Aliases were expanded and locations dropped, which may have moved the columns.
        if last_line != line or not text.startswith(trial.lines[line][:end]):
            start, end = len(text) - len(text.lstrip()), len(text)
        return path, Range(Position(number - 1, start), Position(number - 1, end))

    for report in trial.result.reports:
        path, where = moved(report.range)
        notes = [(*moved(note.range), note.message) for note in report.related]
        related = [Related(place, message) for file, place, message in notes if file == path]
        lines = log.history.lines[numbers[report.range.start.line] - where.start.line :]
        yield path, lines, Report(where, report.severity, report.code, report.message, related)
