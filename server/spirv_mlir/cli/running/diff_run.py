"""`spirv-mlir diff --run`: compares what two kernels compute."""

from __future__ import annotations

import argparse
import copy
import os
import shlex
import sys
from typing import NamedTuple

from spirv_mlir.cli import common
from spirv_mlir.cli.inputs.programs import for_binary
from spirv_mlir.cli.render.runs import with_replay
from spirv_mlir.cli.terminal import harmless, wants_colour
from spirv_mlir.execute.expectations import UNMET
from spirv_mlir.execute.outcome import reports_of
from spirv_mlir.execute.preparing import prepare
from spirv_mlir.execute.running import errors_of
from spirv_mlir.execute.search.equivalence import Reference, Verdict, compared
from spirv_mlir.kernel.launch.comments import comments_in
from spirv_mlir.kernel.launch.kernels import chosen_kernel
from spirv_mlir.kernel.launch.request import Request, request_of
from spirv_mlir.kernel.launch.resolver import Plan
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.files import InputError
from spirv_mlir.text.wording import counted

_MOST_SHOWN = 10


class _Side(NamedTuple):
    path: str
    document: Document
    is_decoded: bool
    plan: Plan


def _side(path: str, options: argparse.Namespace, is_first: bool) -> _Side:
    """Inputs go by their names in the first kernel, and the second gets their bytes."""
    name, options = common.display_name(path), copy.copy(options)
    try:
        source, document = common.load_document(path, options, Severity.WARNING)
    except InputError as error:
        # Status 1 would say that the two differ.
        raise InputError(str(error)) from None
    request = request_of(options)
    if not is_first:
        request = Request(
            request.module, request.entry, max_steps=request.max_steps, launches=request.launches
        )
    if errors := errors_of(document, None):
        raise InputError(f"{name}:{errors[0].range.start.line + 1}: {errors[0].message}")
    try:
        function = chosen_kernel(document.modules, request, comments_in(document.lines))
        plan = prepare(document, function, request, "" if path == common.STDIO else os.path.dirname(path))
    except Refusal as refusal:
        raise InputError(f"{name}: {refusal}") from None
    return _Side(path, document, source.is_decoded, plan)


def _print_findings(verdict: Verdict, side: _Side) -> None:
    reports = reports_of(side.plan.launch.function, verdict.found)
    lines, name = side.document.lines, common.display_name(side.path)
    shown = for_binary(reports, lines, side.path, "text") if side.is_decoded else reports
    for report in shown[:_MOST_SHOWN]:
        sys.stdout.write(with_replay(name, lines, report, (), wants_colour(sys.stdout)))
    launch = f" on the launch {shlex.join(verdict.flags)}" if verdict.flags else ""
    if all(each.code == UNMET for each in verdict.found):
        print(harmless(f"the results differ{launch}"))
    else:
        print(harmless(f"{name} has a fault{launch}"))


def run(options: argparse.Namespace) -> int:
    if options.expect:
        raise InputError("`diff --run` holds each kernel to the other; give `--expect` to `run`")
    sides: list[_Side] = []
    try:
        sides += [_side(options.old, options, True), _side(options.new, options, False)]
        reference = Reference(sides[0].plan)
        verdict = reference.faults or compared(reference, sides[1].plan)
    except Refusal as refusal:
        op = refusal.op
        own = [each for each in sides if op and op.module is each.plan.launch.module]
        place = f"{common.display_name(own[0].path)}:{op.line + 1}: " if op and own else ""
        raise InputError(f"{place}{refusal}") from None
    if verdict.found:
        _print_findings(verdict, next(each for each in sides if each.plan.launch.function is verdict.culprit))
        return 1
    if not reference.writes:
        raise InputError("no launch wrote a buffer, so there are no results to compare; give one with flags")
    for note in verdict.notes:
        print(f"note: {note}")
    bench = reference.search.bench
    reached = len(frozenset[object]().union(*(each.places for each in reference.runs)))
    launches = counted(verdict.launches, "launch", "launches")
    print(
        f"the same results in {launches}, which reached {reached:,} of "
        f"{len(bench.places):,} and {verdict.reached:,} of {verdict.places:,} barriers and accesses"
    )
    return 0
