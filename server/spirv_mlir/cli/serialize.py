"""`spirv-mlir serialize`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from spirv_mlir.binary.output import Refused, encode_checked, errors_in, output_paths, reports_on
from spirv_mlir.checks import RULES
from spirv_mlir.cli import common
from spirv_mlir.cli.terminal import complain, harmless
from spirv_mlir.ir.ops import Op, module_choices, modules_called
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.files import InputError, reason
from spirv_mlir.text.wording import counted

_MAX_ERRORS, _MAX_WARNINGS = 100, 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an MLIR file, or - for stdin")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-o", "--output", metavar="OUT", help="the binary, or - for stdout (default: FILE.spv)"
    )
    where.add_argument("--out-dir", metavar="DIR", help="write every module into this folder")
    parser.add_argument("--module", metavar="NAME|INDEX", help="which of several modules; the first is 0")
    parser.add_argument("--debug", action="store_true", help="also write locations and the names of values")
    common.add_settings_arguments(parser)


def _chosen(document: Document, options: argparse.Namespace) -> list[Op]:
    modules, name, wanted = list(document.modules), common.display_name(options.file), options.module
    if wanted is None:
        if len(modules) > 1 and options.out_dir is None:
            advice = "pick one with `--module NAME|INDEX`, or write all with `--out-dir DIR`"
            raise InputError(f"{name} has {len(modules)} modules; {advice}:{module_choices(modules)}")
        return modules
    found = modules_called(wanted, modules)
    if len(found) != 1:
        count = counted(len(found), "module")
        raise InputError(f"{name} has {count} `{wanted}`; pick one by index:{module_choices(modules)}")
    return found


def _destinations(document: Document, modules: Sequence[Op], options: argparse.Namespace) -> list[str]:
    piped = options.file == common.STDIO
    if options.out_dir is not None:
        names = output_paths("stdin" if piped else os.path.basename(options.file), document)
        return [os.path.join(options.out_dir, names[module]) for module in modules]
    path: str = options.output
    if path is None:
        path = common.STDIO if piped else output_paths(options.file, document)[modules[0]]
    if path == common.STDIO and sys.stdout.isatty():
        raise InputError("a binary would garble the terminal; name a file with `-o OUT`, or use a pipe")
    common.refuse_overwriting(options.file, path)
    return [path]


def _tell(place: str, label: str, message: str) -> None:
    print(harmless(f"{place}: {label}: {message}"), file=sys.stderr)


def _warn(name: str, reports: Sequence[Report]) -> None:
    """Shows the first warning of each kind that makes the binary invalid. `lint` has them all."""
    invalid = [report for report in reports if report.code in RULES and RULES[report.code].invalid_binary]
    firsts = {report.code: report for report in reversed(invalid)}
    for report in sorted(firsts.values(), key=lambda report: report.range)[:_MAX_WARNINGS]:
        line, column = report.range.start
        _tell(f"{name}:{line + 1}:{column + 1}", "warning", f"{report.message} [{report.code}]")
    if invalid:
        _tell(name, "note", "the binary will not be valid; `spirv-mlir lint` shows every cause, with fixes")


def run(options: argparse.Namespace) -> int:
    name = common.display_name(options.file)
    _, document = common.load_document(options.file, options, Severity.WARNING)
    reports = document.reports(second_tier=False)
    if not document.modules:
        errors = [report for report in reports if report.severity == Severity.ERROR]
        common.print_reports(options.file, document.lines, errors[:_MAX_ERRORS])
        complain(f"{name}: there is no `spirv.module` to serialize")
        return 1
    modules = _chosen(document, options)
    paths = _destinations(document, modules, options)
    if errors := errors_in(document, modules):
        common.print_reports(options.file, document.lines, errors[:_MAX_ERRORS])
        complain(f"{name}: {counted(len(errors), 'error')}, so nothing was written")
        return 1
    try:
        binaries = [encode_checked(document, module, options.debug) for module in modules]
    except Refused as refusal:
        line, column = refusal.position or (-1, -1)
        _tell(f"{name}:{line + 1}:{column + 1}" if refusal.position else name, "error", refusal.message)
        return 1
    if options.out_dir:
        try:
            os.makedirs(options.out_dir, exist_ok=True)
        except OSError as error:
            raise InputError(f"{options.out_dir}: cannot make this folder: {reason(error)}") from None
    for path, binary in zip(paths, binaries):
        common.write_output(path, binary.data)
        if options.output is None and path != common.STDIO:
            print(harmless(path))
    _warn(name, reports_on(modules, reports))
    for note in dict.fromkeys(note for binary in binaries for note in binary.notes):
        _tell(name, "note", note)
    return 0
