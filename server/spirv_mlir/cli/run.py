"""`spirv-mlir run`."""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import sys
from contextlib import closing

# NumPy would start a thread for each core, which costs more than a small run.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from spirv_mlir.analysis.bindings import slot_name
from spirv_mlir.checks import on_source_lines
from spirv_mlir.cli import common
from spirv_mlir.cli.inputs.programs import for_binary
from spirv_mlir.cli.render import runs
from spirv_mlir.cli.running.model_flags import add_model_flags, names_a_program
from spirv_mlir.cli.running.watch import Watch
from spirv_mlir.cli.terminal import Progress, harmless, wants_colour
from spirv_mlir.execute.outcome import SIMULATOR, Outcome
from spirv_mlir.execute.running import Options, run_document
from spirv_mlir.execute.simulating import Tracing, tracing_of, using_all_cores
from spirv_mlir.kernel.launch.inputs import slot_called
from spirv_mlir.kernel.launch.request import add_flags, read_flag, request_of, slot_and_rest
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.files import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("file", nargs="?", metavar="FILE", help="an MLIR file or a binary, or - for stdin")
    add_flags(parser)
    flag("--save", action="append", default=[], metavar="SLOT=FILE.npy", help="write a buffer")
    flag("--device", default=SIMULATOR, metavar="simulator|vulkan[:NAME|INDEX]", help="where the kernel runs")
    flag("--list-devices", action="store_true", help="list the Vulkan devices")
    flag(
        "--trace",
        nargs="?",
        const="",
        metavar="X,Y,Z[@X,Y,Z]",
        help="print the values of that invocation, @ its workgroup (default: one that meets a hazard)",
    )
    flag(
        "--watch",
        action="append",
        default=[],
        metavar="NAME",
        help="print each write to a variable or an element",
    )
    flag("--format", choices=("text", "json"), default="text", type=str.lower)
    add_model_flags(parser)
    common.add_settings_arguments(parser)


def _list_devices() -> int:
    from spirv_mlir.execute.vulkan import DeviceError, list_devices

    try:
        for device in list_devices():
            print(harmless(str(device)))
    except DeviceError as error:
        raise InputError(str(error)) from None
    return 0


def _tracing(options: argparse.Namespace) -> Tracing | None:
    if options.file is None and options.trace and not re.fullmatch(r"[\d,@() ]+", options.trace):
        options.file, options.trace = options.trace, ""
    if options.trace is None:
        return None
    return read_flag("trace", options.trace, tracing_of)._replace(keeps_order=True)


def _destinations(options: argparse.Namespace) -> list[tuple[str, str]]:
    saves = [read_flag("save", text, slot_and_rest) for text in options.save]
    saves = [(slot, path.removeprefix("@")) for slot, path in saves]
    for _, path in saves:
        common.refuse_overwriting(options.file, path)
        if (
            path in ("", common.STDIO)
            or os.path.isdir(path)
            or not os.path.isdir(os.path.dirname(path) or ".")
        ):
            raise InputError(f"`--save` cannot write `{path}`; name a file in a folder that exists")
    return saves


def _save(outcome: Outcome, saves: list[tuple[str, str]]) -> None:
    assert outcome.launch is not None
    paths = {path: slot_called(outcome.launch.function, name) for name, path in saves}
    for slot in paths.values():
        if slot not in outcome.buffers:
            raise InputError(
                f"`--save`: the kernel does not use buffer {slot_name(slot)}, and none was given"
            )
    for path, slot in paths.items():
        if outcome.has_failed and os.path.exists(path):
            outcome.notes.append(f"the run failed, so `{path}` stays as it was")
        else:
            np.save(stream := io.BytesIO(), outcome.buffers[slot].array)
            common.write_output(path, stream.getvalue())


def _outcome(options: argparse.Namespace, watch: Watch) -> tuple[Outcome, list[str], bool]:
    """With the program's lines, and whether they were decoded from a binary."""
    tracing = _tracing(options)
    if options.file is None:
        raise InputError("name a file to run")
    saves = _destinations(options)
    source, document = common.load_document(options.file, options, Severity.WARNING)
    folder = "" if options.file == common.STDIO else os.path.dirname(options.file)
    with closing(Progress(unit="workgroups")) as bar, using_all_cores():

        def progress(done: int, total: int, steps: int) -> None:
            bar.show(done, total, f"{steps:,} steps")

        asked = Options(
            folder, options.device, tracing, progress, [name for name, _ in saves], observers=watch.observers
        )
        outcome = run_document(document, request_of(options), asked)
    if source.is_decoded:
        outcome.reports = for_binary(outcome.reports, document.lines, options.file, options.format)
        outcome.needs = on_source_lines(outcome.needs, options.file)
        outcome.unreached = on_source_lines(outcome.unreached, options.file)
    if source.is_decoded and options.file.lower().endswith(".vmfb") and not (options.groups and options.push):
        outcome.notes.append(
            "the host code of a `.vmfb` is not read, so what no flag gives of the launch is open; "
            "the output of `--compile-to=executable-targets` has the real launch"
        )
    if outcome.seconds is not None:
        _save(outcome, saves)
    return outcome, document.lines, source.is_decoded


def run(options: argparse.Namespace) -> int:
    if options.list_devices:
        return _list_devices()
    try:
        if names_a_program(options):
            from spirv_mlir.cli.running import run_model

            return run_model.run(options)
        outcome, lines, is_binary = _outcome(options, watch := Watch(options))
    except Refusal as refusal:
        place = f"{common.display_name(options.file)}:{refusal.op.line + 1}: " if refusal.op else ""
        raise InputError(f"{place}{refusal}") from None
    name = common.display_name(options.file)
    if options.format == "json":
        print(json.dumps(runs.as_json(outcome, name) | watch.as_json()))
    else:
        sys.stdout.write(watch.as_text(outcome))
        sys.stdout.write(runs.as_text(outcome, name, lines, wants_colour(sys.stdout), is_binary))
    return int(outcome.has_failed)
