"""Runs the RUN lines of a lit test, on one piece or on all, with the user's own tools and no shell."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from spirv_mlir.analysis.lit.commands import Command, FileCheck, commands_of, file_check_in, file_checks
from spirv_mlir.analysis.lit.directives import bindings, directives_for
from spirv_mlir.execute.processes import has_crashed, kill_with_children
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.files import InputError, reason
from spirv_mlir.text.interruption import checkpoint
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.wording import listed, shortened

TOOLS = ("mlir-opt", "iree-opt", "mlir-translate", "FileCheck")
MAX_SECONDS = 120
MAX_OUTPUT_BYTES = 2**26
CODE = "run-line"

# What the tools are told that the test is called.
FILE_NAME = "piece.mlir"
# Flags and pass options by which these tools load code, start a program, or read or write another file.
_REACHES_OUT = (
    r"^@|^--?o(=|$)|^--?load\b|plugin|[/\\]|\.\.(?!\.)|reproducer|preprocess-executables|module-to-binary"
    r"|(?<!split-input)-(file|files|filename|dir|path|paths|tool)\b|dump-[\w-]*-to\b|\bcommand=|toolkit"
)
# In a split file, lines count from the start of the piece.
_MESSAGE = (
    r"(?m)^(?:within split at (\S+):(\d+) offset |(\S+?)):(\d+):(\d+): (error|warning|remark|note): (.*)"
)
_SEVERITIES = {"error": Severity.ERROR, "warning": Severity.WARNING, "remark": Severity.INFO}


class Checked(NamedTuple):
    """A FileCheck in a RUN line: its command, what it was given, and whether it had anything to check."""

    options: FileCheck
    words: list[str]
    text: str
    ran: bool


class LineRun(NamedTuple):
    """One RUN line's result. `output` is what its last tool printed, FileCheck aside."""

    line: int
    # The program that failed first, or "".
    failed: str
    reports: list[Report]
    output: str
    checked: Checked | None

    @property
    def errors(self) -> list[Report]:
        return [report for report in self.reports if report.severity == Severity.ERROR]


class PieceRun(NamedTuple):
    runs: list[LineRun]

    @property
    def passed(self) -> bool | None:
        """None where nothing failed, but FileCheck did not run."""
        if any(run.failed for run in self.runs):
            return False
        return any(run.checked and run.checked.ran for run in self.runs) or None

    @property
    def shown(self) -> LineRun:
        """The RUN line that failed, or else the first that checks anything."""
        return min(self.runs, key=lambda run: (not run.failed, not (run.checked and run.checked.ran)))

    @property
    def reports(self) -> list[Report]:
        return list({report[:4]: report for run in self.runs for report in run.reports}.values())


class _Stage(NamedTuple):
    words: list[str]
    must_fail: bool
    joins_errors: bool


class Runner:
    """The RUN lines of one test.

    `tools` maps a tool's name to its path, from the editor's user settings. The others come from PATH.
    Raises `InputError`, before anything has run, for a RUN line that needs more than those tools and pipes.
    """

    def __init__(self, lines: Sequence[str], tools: Mapping[str, str]) -> None:
        self._pipelines = [(command.line, _stages(command, tools)) for command in commands_of(lines)]
        if not self._pipelines:
            raise InputError("this file has no RUN line")

    def run_file(self, lines: Sequence[str]) -> list[LineRun]:
        """As lit would: FileCheck always runs, even behind a tool that failed."""
        runs = []
        with folder_with(lines) as folder:
            for line, stages in self._pipelines:
                runs.append(_run_pipeline(line, [*map(_with_other_path, stages)], lines, None, folder))
        return runs

    def run_alone(self, lines: Sequence[str], piece: range, splits: bool = False) -> PieceRun:
        alone, runs = _only(lines, piece), []
        with folder_with(alone) as folder:
            for line, stages in self._pipelines:
                kept = stages if splits else [*map(_unsplit, stages)]
                runs.append(_run_pipeline(line, kept, alone, piece, folder))
        return PieceRun(runs)

    def outputs(self, lines: Sequence[str], piece: range, run_lines: Collection[int]) -> list[Checked]:
        """What some RUN lines give to FileCheck for one piece."""
        alone = _only(lines, piece)
        with folder_with(alone) as folder:
            # With no line in which to look for directives, FileCheck is not started.
            runs = [
                _run_pipeline(line, [*map(_unsplit, stages)], alone, range(0), folder)
                for line, stages in self._pipelines
                if line in run_lines
            ]
        return [run.checked for run in runs if run.checked]


def run_piece(lines: Sequence[str], piece: range, tools: Mapping[str, str]) -> PieceRun:
    """A piece that uses captures from earlier ones is run together with all before it."""
    runner = Runner(lines, tools)
    borrows = any(
        directive.line in piece and definition and definition[0] < piece.start
        for options in file_checks(commands_of(lines))
        for directive, _, definition in bindings(directives_for(options, lines, range(piece.stop)))
    )
    return runner.run_alone(lines, range(piece.stop) if borrows else piece, splits=borrows)


@contextmanager
def folder_with(lines: Sequence[str]) -> Iterator[str]:
    """A temporary folder that holds only these lines, as `FILE_NAME`."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with open(os.path.join(folder, FILE_NAME), "wb") as file:
            file.write("\n".join([*lines, ""] if lines[-1] else lines).encode(errors="backslashreplace"))
        yield folder


def _only(lines: Sequence[str], piece: range) -> list[str]:
    """Blank lines in place of the earlier pieces keep every line number."""
    return [line if number in piece else "" for number, line in enumerate(lines[: piece.stop])]


def _with_other_path(stage: _Stage) -> _Stage:
    """So that checks which depend on the test's path fail here, as they would under lit."""
    return stage._replace(words=[f"./{word}" if word == FILE_NAME else word for word in stage.words])


def _unsplit(stage: _Stage) -> _Stage:
    return stage._replace(words=[word for word in stage.words if "split-input-file" not in word])


def _stages(command: Command, tools: Mapping[str, str]) -> list[_Stage]:
    def refusal(cause: str) -> InputError:
        return InputError(f"the RUN line on line {command.line + 1} is not run: {cause}")

    if command.stages is None:
        raise refusal("its quotes do not pair up")
    if others := [operator for operator in command.operators if operator != "|"]:
        raise refusal(f"`{others[0]}` needs a shell")
    stages = []
    for written in command.stages:
        must_fail = written[:1] == ["not"]
        name, *words = [word for word in written[must_fail:] if word != "2>&1"] or [""]
        if name not in TOOLS:
            raise refusal(f"it starts `{shortened(name)}`, and only {listed(TOOLS, 'and')} are run")
        words = " \0".join(words).replace("-o \0-", "-o=-").split(" \0") if words else []
        for word in words:
            if word != "%s" and re.search(r"%[A-Za-z{]", word):
                raise refusal(f"`{shortened(word)}` has a substitution other than `%s`")
            if word != "-o=-" and re.search(_REACHES_OUT, word):
                raise refusal(f"`{shortened(word)}` would reach another file or program")
        kept = [FILE_NAME if word == "%s" else word for word in words]
        stages.append(_Stage([name, *kept], must_fail, "2>&1" in written))
    return [stage._replace(words=[_found(stage.words[0], tools), *stage.words]) for stage in stages]


def _found(name: str, tools: Mapping[str, str]) -> str:
    """A relative entry of PATH, or a relative setting, would name a file of the project."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    given = [os.path.expanduser(tools[name])] if tools.get(name) else []
    for candidate in given or (os.path.join(folder, name) for folder in folders):
        suffixed = (candidate + suffix for suffix in ("", ".exe"))
        if os.path.isabs(candidate) and (path := next(filter(shutil.which, suffixed), None)):
            return path
    where = f"at `{given[0]}`, which must be an absolute path" if given else "on PATH"
    raise InputError(
        f"there is no `{name}` {where}; install it, or give its path in the editor's user settings"
    )


def _run_pipeline(
    line: int, stages: list[_Stage], lines: Sequence[str], piece: range | None, folder: str
) -> LineRun:
    data, failed, reports, checked = b"", "", list[Report](), None
    for (path, name, *words), must_fail, joins_errors in stages:
        if options := file_check_in([name, *words], line):
            is_idle = piece is not None and options.needs_directives
            is_idle = is_idle and not directives_for(options, lines, piece)
            checked = Checked(options, [path, *words], data.decode(errors="replace"), not is_idle)
            if is_idle:
                continue
            if piece is not None and not options.allows_unused:
                words.append("--allow-unused-prefixes")
        status, output, errors = run_tool([path, *words], data, folder, joins_errors)
        data = data if options else output
        if has_crashed(status) or bool(status) != must_fail:
            messages = (errors or output).decode(errors="replace")
            found = list(_reports(name, messages, lines))
            if not any(report.severity == Severity.ERROR for report in found):
                cause = f"failed: {shortened(messages, 300) or status}" if status else "was meant to fail"
                where = _place(lines, line if piece is None else piece.start, 0)
                found.append(Report(where, Severity.ERROR, CODE, f"{name} {cause}"))
            reports += found
            failed = failed or name
            if piece is not None:
                break
        elif not must_fail:
            reports += _reports(name, errors.decode(errors="replace"), lines)
    return LineRun(line, failed, reports, data.decode(errors="replace"), checked)


def run_tool(words: list[str], data: bytes, folder: str, joins_errors: bool) -> tuple[int, bytes, bytes]:
    """The program's status, output and errors."""
    name, deadline = os.path.basename(words[0]), time.monotonic() + MAX_SECONDS
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(data)
        given.seek(0)
        try:
            process = subprocess.Popen(
                words,
                stdin=given,
                stdout=out,
                stderr=out if joins_errors else err,
                cwd=folder,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"cannot start {words[0]}: {reason(error)}") from None
        try:
            while process.poll() is None:
                checkpoint()
                if time.monotonic() > deadline:
                    raise InputError(f"{name} was stopped after {MAX_SECONDS} seconds")
                if os.fstat(out.fileno()).st_size + os.fstat(err.fileno()).st_size > MAX_OUTPUT_BYTES:
                    raise InputError(f"{name} was stopped after printing {MAX_OUTPUT_BYTES // 2**20} MiB")
                time.sleep(0.004)
        finally:
            kill_with_children(process)
            process.wait()
        out.seek(0)
        err.seek(0)
        return process.returncode, out.read(MAX_OUTPUT_BYTES), err.read(MAX_OUTPUT_BYTES)


def _reports(tool: str, messages: str, lines: Sequence[str]) -> Iterator[Report]:
    found: list[Report] = []
    for match in re.finditer(_MESSAGE, messages):
        split, first, file, line, column, kind, message = match.groups("")
        if kind != "note" and (file or split).removeprefix("./") == FILE_NAME:
            where = _place(lines, int(first[:9] or 1) + int(line[:9]) - 2, int(column[:9]) - 1)
            found.append(Report(where, _SEVERITIES[kind], CODE, f"{tool}: {shortened(message, 500)}"))
        elif found and message.startswith("possible intended match"):
            nearest = messages[match.end() + 1 :].partition("\n")[0]
            found[-1] = found[-1]._replace(
                message=f"{found[-1].message}; the nearest is `{shortened(nearest, 200)}`"
            )
    return iter(found)


def _place(lines: Sequence[str], line: int, column: int) -> Range:
    line = max(min(line, len(lines) - 1), 0)
    end = len(lines[line].rstrip())
    return Range(Position(line, max(min(column, end), 0)), Position(line, end))
