"""Writes a piece's CHECK lines from its output, and proves on the whole file that they break nothing."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spirv_mlir.analysis.lit.directives import Directive, all_directives
from spirv_mlir.execute.check_lines.inheritance import inheritance_of
from spirv_mlir.execute.check_lines.patterns import new_directives
from spirv_mlir.execute.check_lines.placing import placed
from spirv_mlir.execute.check_lines.rows import merged_rows
from spirv_mlir.execute.lit_piece import Checked, LineRun, Runner
from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.files import InputError
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import TextEdit
from spirv_mlir.text.wording import counted

# Some tools print in the order of their pointers, which differs from run to run.
_REPEATS, _REPEAT_SECONDS = 10, 5


class NoOutput(InputError):
    """A tool failed on the piece."""

    def __init__(self, run: LineRun) -> None:
        super().__init__(f"there is no output to write checks from; {_first_error(run.errors)}")
        self.reports = run.reports


class Written(NamedTuple):
    edits: list[TextEdit]
    output: str
    # What the user should know of the result.
    caveats: list[str]


def write_checks(lines: Sequence[str], piece: range, cursor: int, tools: Mapping[str, str]) -> Written:
    """`cursor` is a line. Raises `InputError`, with the reason, where the checks cannot be written safely."""
    runner = Runner(lines, tools)
    directives = all_directives(lines)
    own = [each for each in directives if each.line in piece]
    alone = runner.run_alone(lines, piece).runs
    checks = _chosen(alone, own, cursor)
    prefixes = {prefix for each in checks for prefix in each.options.prefixes}
    prefixes -= {p for run in alone if run.checked and run.checked not in checks for p in _prefixes(run)}
    variants = _other_outputs(runner, lines, piece, checks)
    checks += variants
    old = [each for each in own if each.prefix in prefixes]
    elsewhere = {each.prefix for each in directives if each.line not in piece}
    rows, unchecked = merged_rows(checks, prefixes, needed={each.prefix for each in old} - elsewhere)
    if not rows:
        cause = "its outputs have no line in common" if unchecked else "it prints nothing"
        raise InputError(f"there are no checks to write for this piece, since {cause}")
    inheritance = inheritance_of(lines, piece, old, rows, checks)

    before = runner.run_file(lines)
    whole = [run.checked.text for run in before if run.checked and prefixes.intersection(_prefixes(run))]
    edits = placed(lines, piece, old, new_directives(rows, inheritance, whole))
    result = apply_edits("\n".join(lines), edits).split("\n")
    caveats = _verify(runner, before, result, piece, len(result) - len(lines))
    if unchecked:
        cause = "the output varies between runs" if variants else "RUN lines that share a prefix differ"
        caveats.append(f"{cause} in {counted(unchecked, 'line')}, which no directive checks")
    return Written(edits, checks[0].text, caveats)


def _prefixes(run: LineRun) -> tuple[str, ...]:
    return run.checked.options.prefixes if run.checked else ()


def _chosen(runs: list[LineRun], own: list[Directive], cursor: int) -> list[Checked]:
    """The FileChecks that read the wanted prefix, and those that share a directive of the piece with them."""
    offered = [prefix for run in runs for prefix in _prefixes(run)]
    wanted = [each.prefix for each in own if each.line == cursor]
    wanted += [prefix for run in runs if run.line == cursor for prefix in _prefixes(run)]
    wanted += [*(each.prefix for each in own), *offered]
    if broken := next((run for run in runs if run.failed and not run.checked), None):
        raise NoOutput(broken)
    if not offered:
        raise InputError("no RUN line of this file gives its output to FileCheck")
    prefixes, in_use = {wanted[0]}, {each.prefix for each in own}
    while True:
        chosen = [run for run in runs if prefixes.intersection(_prefixes(run))]
        linked = prefixes | {prefix for run in chosen for prefix in _prefixes(run) if prefix in in_use}
        if linked == prefixes:
            return [run.checked for run in chosen if run.checked]
        prefixes = linked


def _other_outputs(
    runner: Runner, lines: Sequence[str], piece: range, checks: list[Checked]
) -> list[Checked]:
    """What the same FileChecks are given when the piece is run again, where that differs."""
    seen = {(each.options, each.text) for each in checks}
    wanted, found = {each.options for each in checks}, []
    deadline = time.monotonic() + _REPEAT_SECONDS
    for _ in range(_REPEATS):
        for checked in runner.outputs(lines, piece, {each.line for each in wanted}):
            if checked.options in wanted and (checked.options, checked.text) not in seen:
                seen.add((checked.options, checked.text))
                found.append(checked)
        if time.monotonic() > deadline:
            break
    return found


def _verify(runner: Runner, before: list[LineRun], result: list[str], piece: range, growth: int) -> list[str]:
    """Raises unless each failure of the result is one that the file had. Returns a word on those."""

    def old_line(report: Report) -> int | None:
        """None inside the piece."""
        line = report.range.start.line
        return line if line < piece.start else line - growth if line >= piece.stop + growth else None

    caveats = []
    for was, now in zip(before, runner.run_file(result)):
        known = {report.range.start.line for report in was.errors}
        # A failed label hides all failures after it, so one in the piece leaves the rest unknown.
        was_hidden = any(line in piece for line in known)
        for error in now.errors if now.failed else ():
            # FileCheck's word on a prefix that no directive has yet.
            if error.range.start.line == was.line and error[:4] in [each[:4] for each in was.errors]:
                continue
            line = old_line(error)
            place = "in this piece" if line is None else f"on line {line + 1}"
            if not was.failed or line is None or not (line in known or was_hidden):
                raise InputError(
                    f"nothing was written, since the RUN line on line {was.line + 1} would then fail "
                    f"{place}: {error.message}"
                )
        if now.failed:
            caveats.append(f"the file failed before, and still does; {_first_error(now.errors)}")
    return caveats[:1]


def _first_error(errors: Sequence[Report]) -> str:
    return f"line {errors[0].range.start.line + 1}: {errors[0].message}"
