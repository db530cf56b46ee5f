"""Helpers that tests share: carets for findings, fixes as before and after, and outside programs."""

import functools
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position
from spirv_mlir.text.settings import Settings

PROJECT = Path(__file__).resolve().parent.parent
EXAMPLES = PROJECT / "examples"
SHARED = PROJECT.parent / "shared"
NO_CORPUS = "needs the corpus in ../shared"
COMMAND = [sys.executable, "-m", "spirv_mlir"]
_MARKER = re.compile(r"\s*//\s*(\^+) ([a-z0-9-]+)$")
# As in .ci/run.
VALIDATOR_RELEASE = "2026.4"
_VERSIONS = {"mlir": r"version 22\.", "spirv": r"SPIRV-Tools v?20(2[5-9]|[3-9])"}


def unavailable(reason):
    """Skips the test; in CI, where everything is installed, fails it."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@functools.cache
def _find(name):
    wanted = _VERSIONS.get(name.partition("-")[0])
    for folder in [str(Path(sys.executable).parent), *os.get_exec_path(), "/usr/lib/llvm-22/bin"]:
        found = shutil.which(name, path=folder)
        if found and (not wanted or re.search(wanted, run(found, "--version").stdout)):
            return found
    return None


def program(name):
    return _find(name) or unavailable(f"needs a recent {name} on PATH")


def validator():
    """spirv-val, for a test whose verdicts change from one of its releases to the next."""
    found = program("spirv-val")
    return (
        found if _has_pinned_release(found) else unavailable(f"needs spirv-val {VALIDATOR_RELEASE} exactly")
    )


@functools.cache
def _has_pinned_release(path):
    return VALIDATOR_RELEASE in run(path, "--version").stdout


def shared(relative):
    """A path in the corpus beside the checkout. With no corpus at all, the test skips even in CI."""
    if not SHARED.is_dir():
        pytest.skip(NO_CORPUS)
    path = SHARED / relative
    return path if path.exists() else unavailable(f"needs ../shared/{relative}")


def run(*command, stdin=None, **options):
    words = [str(word) for word in command]
    return subprocess.run(
        words, input=stdin, capture_output=True, text=True, errors="replace", timeout=900, **options
    )


def cli(*arguments, **options):
    return run(*COMMAND, *arguments, **options)


def shared_tool(name, *arguments):
    environment = {
        **os.environ,
        "SPIRV_MLIR": subprocess.list2cmdline(COMMAND),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return run(sys.executable, shared(f"tools/{name}"), *arguments, env=environment)


def without_markers(source):
    """Returns the dedented text, and (line, start, end, code) for each `// ^^^ code` under a line."""
    lines, marks = [], []
    for line in textwrap.dedent(source).split("\n"):
        if marker := _MARKER.match(line):
            marks.append((len(lines) - 1, marker.start(1), marker.end(1), marker[2]))
        else:
            lines.append(line)
    return "\n".join(lines), marks


def reports(source, least=Severity.HINT, **settings):
    found = analyse(without_markers(source)[0], Settings(**settings)).reports()
    return [report for report in found if report.severity <= least]


def codes(source, least=Severity.WARNING, **settings):
    return [report.code for report in reports(source, least, **settings)]


def assert_findings(source, least=Severity.WARNING, **settings):
    """The findings of at least that severity are exactly the marked ones. `select=(…)` narrows them."""
    found = reports(source, least, **settings)
    places = [(r.range.start.line, r.range.start.column, r.range.end.column, r.code) for r in found]
    assert sorted(places) == sorted(without_markers(source)[1]), [(r.range, r.message) for r in found]


def assert_fix(source, fixed, title="", least=Severity.WARNING, **settings):
    """Applies the first fix whose title contains `title`. The result must come out clean."""
    remedies = [remedy for report in reports(source, **settings) for remedy in report.remedies()]
    chosen = [remedy for remedy in remedies if title in remedy.title]
    assert chosen, [remedy.title for remedy in remedies]
    result = apply_edits(without_markers(source)[0], chosen[0].edits)
    assert result == textwrap.dedent(fixed)
    assert codes(result, least, **settings) == []


def at_cursor(source, **settings):
    """Returns the Document of a text, and the position that `‸` marks in it."""
    before, after = textwrap.dedent(source).split("‸")
    position = Position(before.count("\n"), len(before.rpartition("\n")[2]))
    return analyse(before + after, Settings(**settings)), position
