"""`spirv-mlir banks`: each function's bank group, and the conflicts of its workgroup accesses."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from collections.abc import Iterator
from typing import NamedTuple

from spirv_mlir.analysis.data_flow import origins_in
from spirv_mlir.cli.common import display_name, load_document, print_reports, write_output
from spirv_mlir.ir.ops import FUNCTIONS, Op
from spirv_mlir.kernel.banks.accesses import Access, Unknown, access_of, advice
from spirv_mlir.kernel.banks.groups import Group, group_of
from spirv_mlir.kernel.banks.kinds import is_workgroup_access
from spirv_mlir.kernel.launch.kernels import is_compute_kernel
from spirv_mlir.kernel.walk.launches import launch_fault
from spirv_mlir.reference.bank_report import MODEL_NOTE, degree, drawing, function_name, setting, sizes
from spirv_mlir.rewrite.bank_annotation import ATTRIBUTE, annotate
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.files import InputError
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.wording import counted, listed

_MAX_LINES_LISTED = 12
_LAUNCH_FLAGS = {
    "workgroup-size": "X[,Y[,Z]]",
    "spec": "ID|NAME=NUMBER",
    "push": "ARRAY|NAME=NUMBER,…",
    "uniform": "NAME=NUMBER,…",
}


class _Finding(NamedTuple):
    op: Op
    buffer: str
    access: Access | Unknown


class _Function(NamedTuple):
    op: Op
    group: Group | None
    findings: list[_Finding]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the file to report on, or - for stdin")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=("text", "json"), default="text", help="the report's form")
    output.add_argument(
        "--annotate", action="store_true", help=f"print the file with `{ATTRIBUTE}` on each group's variables"
    )
    machine = parser.add_argument_group("settings (these override spirv-mlir.toml)")
    machine.add_argument("--banks", type=int, metavar="N", help="the number of banks; the target's, or 32")
    machine.add_argument(
        "--lanes", type=int, metavar="N", help="the lanes of a subgroup; the target's, or 32"
    )
    machine.add_argument("--target", metavar="GPU", help="the GPU to assume where a file names none")
    launch = parser.add_argument_group("the launch (as for `run`; these override a `run` comment)")
    for flag, metavar in _LAUNCH_FLAGS.items():
        launch.add_argument(f"--{flag}", action="append", default=[], metavar=metavar)


def _analyse(function: Op, flags: str) -> _Function:
    origins, findings = origins_in(function), []
    for op in function.walk():
        if is_workgroup_access(op.form):
            access, pointer = access_of(op, flags), op.operands[0]
            names = [variable.name for variable in origins.pointed.get(pointer, ())] or [pointer.name]
            findings.append(
                _Finding(op, (isinstance(access, Access) and access.buffer) or min(names), access)
            )
    return _Function(function, group_of(function), findings)


def _json(functions: list[_Function]) -> str:
    groups = [
        {
            "function": group.function.form.symbol,
            "instructions": [op.line + 1 for op in group.instructions],
            "buffers": [
                {"name": variable.name, "size": size, "min_block_size": block}
                for variable, size, block in group.buffers
            ],
        }
        for _, group, _ in functions
        if group
    ]
    accesses = []
    for op, buffer, access in (finding for function in functions for finding in function.findings):
        pattern = access.pattern if isinstance(access, Access) else None
        padding = pattern.padding if pattern else None
        accesses.append(
            {
                "line": op.line + 1,
                "buffer": buffer,
                "ways": pattern and pattern.ways,
                "padding": padding and padding.elements,
                "row_length": padding and padding.row,
                "padded_ways": padding and padding.ways,
            }
        )
    return json.dumps({"groups": groups, "accesses": accesses}, indent=2)


def _lines_of(ops: list[Op]) -> str:
    numbers = [str(op.line + 1) for op in ops[:_MAX_LINES_LISTED]]
    more = [f"{len(ops) - len(numbers)} more"] if len(ops) > len(numbers) else []
    return f"{'line' if len(ops) == 1 else 'lines'} {listed([*numbers, *more], 'and')}"


def _accesses(findings: list[_Finding]) -> Iterator[str]:
    """Unrolled code repeats one pattern many times, so each is shown once."""
    alike: dict[object, list[_Finding]] = {}
    for finding in findings:
        op, buffer, access = finding
        verdict = access if isinstance(access, Unknown) else access.pattern.ways > 1 and access.pattern
        alike.setdefault((buffer, op.name.endswith("Store"), verdict), []).append(finding)
    for same in alike.values():
        op, buffer, access = same[0]
        kind = "store to" if op.name.endswith("Store") else "load from"
        head = f"  {_lines_of([finding.op for finding in same])}: {kind} {buffer}"
        if isinstance(access, Unknown):
            yield f"{head}: unknown, since the address {access.reason}"
        elif access.pattern.ways == 1:
            yield f"{head}: {degree(1)}"
        else:
            yield f"{head}: {degree(access.pattern.ways)}; {advice(access)}"
            yield from (f"    {line}" for line in [setting(access), *drawing(access)])


def _text(path: str, functions: list[_Function]) -> Iterator[str]:
    for op, group, findings in functions:
        if group or findings:
            yield f"{path}:{op.line + 1}: {function_name(op)}"
            if group:
                count = counted(len(group.instructions), "multiply-accumulate")
                yield f"  group of {count}, at {_lines_of(group.instructions)}"
                yield from (f"    {buffer.variable.name}: {sizes(buffer)}" for buffer in group.buffers)
            yield from _accesses(findings)
            yield ""
    accesses = [finding.access for function in functions for finding in function.findings]
    ways = [access.pattern.ways for access in accesses if isinstance(access, Access)]
    total, free = counted(len(accesses), "workgroup access", "workgroup accesses"), ways.count(1)
    yield f"{total}: {len(ways) - free} with a conflict, {free} without, {len(accesses) - len(ways)} unknown."
    yield MODEL_NOTE


def run(options: argparse.Namespace) -> int:
    source, document = load_document(options.file, options, Severity.ERROR)
    errors = [report for report in document.reports() if report.severity == Severity.ERROR]
    print_reports(options.file, document.lines, errors)
    ops = [op for op in document.statements if isinstance(op, Op) and op.name in FUNCTIONS]
    given = [(flag, text) for flag in _LAUNCH_FLAGS for text in getattr(options, flag.replace("-", "_"))]
    flags = shlex.join(f"--{flag}={text}" for flag, text in given)
    for kernel in filter(is_compute_kernel, ops):
        if fault := launch_fault(kernel, flags):
            raise InputError(
                f"{display_name(options.file)}: `{function_name(kernel)}` has no launch: {fault}"
            )
    functions = [_analyse(op, flags) for op in ops]
    if not options.annotate:
        lines = (
            [_json(functions)] if options.format == "json" else _text(display_name(options.file), functions)
        )
        sys.stdout.write("\n".join(lines) + "\n")
    elif not errors:
        edits = annotate(function.group for function in functions if function.group)
        write_output(None, source.encode(apply_edits(source.text, edits)))
    return 1 if errors else 0
