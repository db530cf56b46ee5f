"""`spirv-mlir debug`: the debug adapter on stdio."""

from __future__ import annotations

import argparse
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from spirv_mlir.cli import common
from spirv_mlir.cli import run as run_command
from spirv_mlir.cli.running.model_flags import names_a_program
from spirv_mlir.dap.adapter import serve
from spirv_mlir.execute.debugging.targets import Hazard, Target, kernel_target, model_target
from spirv_mlir.execute.outcome import SIMULATOR
from spirv_mlir.kernel.launch.request import request_of
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.files import InputError
from spirv_mlir.text.stdio import take_stdio


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"`args`: {message}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def open_target(program: str, flags: Sequence[str], dispatch: int | None, hazard: Hazard | None) -> Target:
    run_command.add_arguments(parser := _Parser(add_help=False))
    options = parser.parse_intermixed_args([program, *flags])
    if options.device != SIMULATOR:
        raise InputError("`args`: only the simulator can be debugged, so leave out `--device`")
    # An index counts the modules of the whole text, whose lines are the ones that an editor shows.
    index, options.module = (
        (options.module, None) if (options.module or "").isdecimal() else (None, options.module)
    )
    source, document = common.load_document(program, options, Severity.WARNING)
    options.module = index or options.module
    if dispatch is not None or names_a_program(options):
        from spirv_mlir.cli.running.run_model import call_of

        target = model_target(program, document, call_of(options), dispatch or 0)
    else:
        target = kernel_target(
            program, source.text if source.is_decoded else None, document, request_of(options), hazard
        )
    writes = ["a debugged run writes no file"] * bool(options.save or options.output or options.save_dispatch)
    return target._replace(notes=[*target.notes, *writes])


def run(options: argparse.Namespace) -> int:
    stdin, stdout = take_stdio()
    if stdin.isatty():
        print("spirv-mlir: waiting for an editor to speak DAP on stdin; Ctrl-C stops", file=sys.stderr)
    else:
        # nvim-dap ends every session with this signal, and complains of any status but 0.
        signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    logging.basicConfig(stream=sys.stderr, level=logging.ERROR, format="%(name)s: %(message)s")
    # A session is long, and each step back leaves a simulation behind.
    gc.enable()
    serve(stdin, stdout, open_target)
    return 0
