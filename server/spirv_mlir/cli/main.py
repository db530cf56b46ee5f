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
from typing import NoReturn

from spirv_mlir.cli.commands import COMMANDS, formatter, module_of, overview
from spirv_mlir.cli.terminal import complain, internal_error
from spirv_mlir.text.files import InputError, reason

# As a shell reports a death by SIGINT and by SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def _dispatch(arguments: Sequence[str]) -> int:
    if not arguments:
        overview()[0].print_help(sys.stderr)
        return 2
    name, *rest = arguments
    if name not in COMMANDS:
        overview()[0].parse_args([name])
        return 2
    command = module_of(name)
    summary = f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}."
    parser = argparse.ArgumentParser(f"spirv-mlir {name}", description=summary, formatter_class=formatter)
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
