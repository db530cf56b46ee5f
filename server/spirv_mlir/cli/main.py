"""The `spirv-mlir` command. Only the module of the chosen subcommand is imported."""

from __future__ import annotations

import argparse
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from spirv_mlir import __version__
from spirv_mlir.cli.terminal import complain, internal_error
from spirv_mlir.text.files import InputError, reason

# Each has a module in this package with `add_arguments(parser)` and `run(options) -> int`.
COMMANDS = {
    "serve": "run the language server on stdio",
    "lint": "check files and folders, and apply fixes",
    "serialize": "write a spirv.module as a SPIR-V binary",
    "deserialize": "print a SPIR-V binary as MLIR",
    "fmt": "format files in place",
    "explain": "document a diagnostic code, decoration, op or capability",
    "convert-shape": "print a file with its shape ops lowered to shapex",
    "banks": "report memory bank conflicts",
    "run": "run a compute kernel, and report what goes wrong in it",
    "debug": "run the debug adapter on stdio",
    "profile": "count what each line of a kernel costs",
    "tune": "find the fastest configuration of an IREE kernel",
    "passes": "list, search and compare the dumps of a pass log",
    "diff": "compare two programs, blind to names, locations and spacing",
}
# As a shell reports a death by SIGINT and by SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def _formatter(prog: str) -> argparse.HelpFormatter:
    # Without a width, argparse imports shutil and three compressors on every run.
    return argparse.HelpFormatter(prog, max_help_position=28, width=100)


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "spirv-mlir",
        description="Language server, linter and binary encoder for MLIR's SPIR-V dialect.",
        epilog="Exit status: 0 no error, 1 the input has errors, 2 wrong call or unreadable file.",
        formatter_class=_formatter,
    )
    parser.add_argument("--version", action="version", version=f"spirv-mlir {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _dispatch(arguments: Sequence[str]) -> int:
    if not arguments:
        _overview().print_help(sys.stderr)
        return 2
    name, *rest = arguments
    if name not in COMMANDS:
        _overview().parse_args([name])
        return 2
    command = import_module(f"spirv_mlir.cli.{name.replace('-', '_')}")
    summary = f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}."
    parser = argparse.ArgumentParser(f"spirv-mlir {name}", description=summary, formatter_class=_formatter)
    command.add_arguments(parser)
    # Intermixed parsing allows `a.mlir --fix b.mlir`, but it loses a `--` before Python 3.12.
    status: int = command.run(parser.parse_args(rest) if "--" in rest else parser.parse_intermixed_args(rest))
    return status


def _fail(message: str) -> int:
    with suppress(OSError):
        complain(message)
    return 2


def main(arguments: Sequence[str]) -> int:
    """Runs a command and returns its exit status."""
    try:
        try:
            status = _dispatch(arguments)
        except SystemExit as stop:
            status = stop.code if isinstance(stop.code, int) else _fail(str(stop.code)) if stop.code else 0
        if not sys.stdout.closed:
            sys.stdout.flush()
        return status
    except InputError as error:
        _fail(str(error))
        return error.status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename:
            return _PIPE_CLOSED  # That is how Windows reports one.
        return _fail(f"{error.filename or 'cannot write the output'}: {reason(error)}")
    except MemoryError:
        pass  # Leaving the handler frees what the failed frames hold.
    except Exception as error:
        return _fail(internal_error(error))
    return _fail("out of memory; split the input, or allow the process more")


def run() -> NoReturn:
    # Windows would write to a pipe or a file in its ANSI code page, and with CRLF.
    encoding = "utf-8" if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ else None
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, io.TextIOWrapper(io.FileIO(os.devnull, "w"), errors="backslashreplace"))
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")
    if sys.argv[1:2] != ["serve"]:
        # Nearly all that one run builds lives to its end, so collecting would only rescan it.
        gc.disable()
    status = main(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    if sys.gettrace() or sys.getprofile():
        sys.exit(status)  # A profiler or a coverage tool has results to write.
    os._exit(status)  # Freeing a large document object by object takes longer than printing its report.
