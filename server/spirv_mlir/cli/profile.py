"""`spirv-mlir profile`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from contextlib import closing
from copy import copy

from spirv_mlir.cli import common
from spirv_mlir.cli.render import profile as render
from spirv_mlir.cli.running import run_model
from spirv_mlir.cli.running.model_flags import add_model_flags, names_a_program
from spirv_mlir.cli.terminal import Progress, harmless
from spirv_mlir.execute.model.backend import Hooks
from spirv_mlir.execute.profiling.running import HasErrors, profile_kernel, profile_model
from spirv_mlir.execute.running import errors_of
from spirv_mlir.kernel.launch.comments import comments_in
from spirv_mlir.kernel.launch.kernels import chosen_kernel
from spirv_mlir.kernel.launch.request import add_flags, request_of
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.files import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("file", metavar="FILE", help="an MLIR file or a binary, or - for stdin")
    flag("other", nargs="?", metavar="OTHER", help="a second kernel, to set beside the first")
    add_flags(parser)
    flag("--format", choices=("text", "json"), default="text", type=str.lower)
    add_model_flags(parser)
    common.add_settings_arguments(parser)


def _profiled(path: str, options: argparse.Namespace, beside: Launch | None = None) -> render.Profiled:
    """Raises `HasErrors`, after it has printed them."""
    source, document = common.load_document(path, options, Severity.WARNING)
    folder, name = "" if path == common.STDIO else os.path.dirname(path), common.display_name(path)
    try:
        with closing(Progress(unit="workgroups")) as bar:
            if names_a_program(options):
                hooks = Hooks(
                    progress=lambda index, done, total, _: bar.show(done, total, f"dispatch {index}")
                )
                dispatches, reports = profile_model(document, run_model.call_of(options), hooks)
                common.print_reports(path, document.lines, reports)
                return render.Profiled(
                    name, document.lines, False, [each.profile for each in dispatches], dispatches
                )
            if not document.modules and (errors := errors_of(document, None)):
                raise HasErrors(errors)
            request = request_of(options)
            function = chosen_kernel(document.modules, request, comments_in(document.lines))
            profile = profile_kernel(
                document, function, request, folder, lambda done, total, _: bar.show(done, total), beside
            )
    except HasErrors as errors:
        common.print_reports(path, document.lines, errors.reports)
        raise
    except Refusal as refusal:
        raise InputError(f"{name}{f':{refusal.op.line + 1}' if refusal.op else ''}: {refusal}") from None
    return render.Profiled(name, document.lines, source.is_decoded, [profile], None)


def run(options: argparse.Namespace) -> int:
    if options.against or options.save_dispatch or options.output:
        raise InputError(
            "`profile` compares and saves nothing; `run` takes `--against`, `--save-dispatch` and `--output`"
        )
    try:
        files = [_profiled(options.file, copy(options))]
        if options.other:
            files.append(_profiled(options.other, options, next((e.launch for e in files[0].profiles), None)))
    except HasErrors:
        return 1
    if options.format == "json":
        print(json.dumps([*map(render.as_json, files)] if options.other else render.as_json(files[0])))
    else:
        sys.stdout.writelines(harmless(row).rstrip() + "\n" for row in render.as_text(files))
    return 0
