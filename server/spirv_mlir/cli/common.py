"""What subcommands share. For a wrong call or an unusable file they raise `InputError`: status 2."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from spirv_mlir.cli.inputs.programs import program_in
from spirv_mlir.cli.terminal import wants_colour
from spirv_mlir.text.config import load_settings
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.files import (
    InputError,
    Source,
    decode_source,
    mlir_files_in,
    read_bytes,
    read_stream,
    reason,
    write_atomic,
)
from spirv_mlir.text.settings import TARGET_ENVS, Settings

if TYPE_CHECKING:
    from spirv_mlir.model.document import Document

STDIO = "-"


def add_settings_arguments(parser: argparse.ArgumentParser, codes: bool = False) -> None:
    """Adds `--target-env` and `--target`; with `codes`, also `--select` and `--ignore`."""
    group = parser.add_argument_group("settings (these override spirv-mlir.toml)")
    group.add_argument(
        "--target-env",
        choices=TARGET_ENVS,
        metavar="ENV",
        help=f"make a binary that is invalid there an error: {', '.join(TARGET_ENVS)}",
    )
    group.add_argument("--target", metavar="GPU", help="the GPU to assume where a file names none")
    if codes:
        for flag, verb in (("--select", "report only"), ("--ignore", "leave out")):
            help_text = f"{verb} these codes, or families such as `kernel`, separated by commas"
            group.add_argument(flag, action="append", metavar="CODES", help=help_text)


def add_exclude_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--exclude", action="append", metavar="GLOB", help="pass over the files that match")


def settings_for(path: str, options: argparse.Namespace) -> Settings:
    """The file's settings under every option that is named like one. Stdin counts as a file here."""
    from spirv_mlir.checks import check_settings

    settings = load_settings(path, {field: getattr(options, field, None) for field in Settings._fields})
    check_settings(settings)
    return settings


def find_inputs(paths: Iterable[str]) -> list[str]:
    """The paths, each file once, with a folder replaced by its `*.mlir` files at any depth."""
    found: dict[str, str] = {}
    for path in (match for given in paths for match in _expanded(given)):
        for file in _files_in(path) if path != STDIO and os.path.isdir(path) else [path]:
            found.setdefault(file if file == STDIO else os.path.realpath(file), file)
    return list(found.values())


def _expanded(path: str) -> list[str]:
    """Windows shells leave wildcards to the program. A bracket is a plain character there."""
    if os.name == "nt" and ("*" in path or "?" in path):
        from glob import glob

        return sorted(glob(path.replace("[", "[[]"), recursive=True)) or [path]
    return [path]


def _files_in(top: str) -> list[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot list it: {reason(error)}")

    return mlir_files_in(top, refuse)


def display_name(path: str) -> str:
    return "<stdin>" if path == STDIO else path


def read_input_bytes(path: str) -> bytes:
    if path != STDIO:
        return read_bytes(path)
    if sys.stdin is None:
        raise InputError("there is no standard input to read")
    return read_stream(sys.stdin.buffer, display_name(path))


def read_input(path: str) -> Source:
    """Reads a file, or stdin for `-`."""
    return decode_source(read_input_bytes(path), display_name(path))


def load_document(
    path: str, options: argparse.Namespace, least: Severity = Severity.HINT
) -> tuple[Source, Document]:
    """Decodes a binary. If `--module` picked that from several, the option is spent, and is cleared."""
    from spirv_mlir.checks import analyse

    settings = settings_for(path, options)
    module = getattr(options, "module", None)
    source = program_in(read_input_bytes(path), display_name(path), module, wants_module=True)
    if source.is_decoded:
        options.module = None
    return source, analyse(source.text, settings, least)


def refuse_idle_inputs(options: argparse.Namespace) -> None:
    """For a command that takes the flags of a launch only with `--run`."""
    from spirv_mlir.kernel.launch.request import add_flags

    add_flags(inputs := argparse.ArgumentParser())
    given = [name for name in vars(inputs.parse_args([])) if getattr(options, name)]
    if given and not options.run:
        raise InputError(f"--{given[0].replace('_', '-')} is an input of --run; add that")


def refuse_overwriting(source: str, output: str) -> None:
    """For a command whose output is of another kind than its input."""
    paths = (source, output)
    if STDIO not in paths and all(map(os.path.isfile, paths)) and os.path.samefile(source, output):
        raise InputError(f"{output}: this is the input file; name another output")


def write_output(path: str | None, data: bytes, was: bytes | None = None) -> None:
    """Replaces a file, as `write_atomic` does. With `-` or None, writes the bytes to stdout."""
    if path is None or path == STDIO:
        sys.stdout.flush()
        # An unbuffered stdout may take only part of what it is given.
        rest = memoryview(data)
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) or 0 :]
        sys.stdout.buffer.flush()
    else:
        write_atomic(path, data, was)


def print_reports(
    path: str, lines: Sequence[str], reports: Iterable[Report], stream: TextIO | None = None
) -> None:
    """Prints reports as `lint` does, by default on stderr."""
    from spirv_mlir.cli.render.text import render

    stream = stream or sys.stderr
    stream.write(render(display_name(path), lines, reports, wants_colour(stream)))
