"""`spirv-mlir passes`: lists, searches and compares the dumps of a pass log."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterable

from spirv_mlir.analysis.logs.history import History, Step
from spirv_mlir.cli import common
from spirv_mlir.cli.inputs.logs import Log
from spirv_mlir.cli.terminal import DIM, RED, harmless, paint, wants_colour
from spirv_mlir.kernel.launch.request import add_flags
from spirv_mlir.text.files import InputError
from spirv_mlir.text.wording import counted, shortened

_STATES = {True: "changed", False: "", None: "first"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help="a log, - for stdin, or a --mlir-print-ir-tree-dir folder")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--changed", action="store_true", help="leave out the dumps that changed nothing")
    task.add_argument("--find", metavar="TEXT", help="list the dumps in which TEXT appears or disappears")
    task.add_argument("--show", type=int, metavar="N", help="print dump N; -1 is the last")
    task.add_argument("--diff", type=int, metavar="N", help="print what the pass of dump N did")
    task.add_argument(
        "--run", action="store_true", help="simulate each form of each kernel, to the first fault"
    )
    add_flags(parser)
    parser.epilog = "The flags from --module on are those of `run`, and give --run its inputs."


def run(options: argparse.Namespace) -> int:
    if options.format == "json" and (options.show, options.diff) != (None, None):
        raise InputError("--show and --diff print text; leave out --format json")
    if options.find == "":
        raise InputError("--find needs some text to look for")
    common.refuse_idle_inputs(options)
    log = Log(options.log)
    if options.run:
        from spirv_mlir.cli.running.passes_run import run_log

        return run_log(log, options)
    history = log.history
    if options.show is not None:
        text = history.text(log.index(options.show)).strip("\n")
        common.write_output(None, f"{text}\n".encode(errors="surrogateescape"))
    elif options.diff is not None:
        _print_change(history, history.outcome(history.step(log.index(options.diff))))
    elif options.find:
        _print_list(log, _turns(history, options.find), options.format)
    else:
        steps = [step for step in history.steps() if not options.changed or _is_notable(step)]
        _print_list(log, [(step, "") for step in steps], options.format)
    return 0


def _is_notable(step: Step) -> bool:
    return step.changed is not False or step.dump.header.has_failed


def _turns(history: History, wanted: str) -> Iterable[tuple[Step, str]]:
    for step in history.steps():
        if step.changed is not False:
            is_there = history.mentions(step.sight, wanted)
            if is_there != bool(step.earlier and history.mentions(step.earlier, wanted)):
                yield step, "appears" if is_there else "disappears"


def _print_change(history: History, step: Step) -> None:
    from spirv_mlir.cli.diff import print_diff
    from spirv_mlir.rewrite.compare import unified
    from spirv_mlir.rewrite.compare.dumps import change_in

    if step.changed is None:
        note = f"is the first sight of {step.subject}, so there is nothing to compare it with"
    elif step.changed and print_diff(unified((change := change_in(history, step)).lines, change.names)):
        return
    else:
        note = "shows no change"
    print(harmless(f"dump {step.dump.number}, {step.dump.header}, {note}"), file=sys.stderr)


def _print_list(log: Log, listed: Iterable[tuple[Step, str]], format_: str) -> None:
    """Each step may come with what happens in it to the text that was looked for."""
    if format_ == "json":
        entries = [{**log.entry(step), **({"text": turn} if turn else {})} for step, turn in listed]
        print("[" + ",\n ".join(map(json.dumps, entries)) + "]")
        return
    colour = wants_colour(sys.stdout)
    for step, turn in listed:
        header, (path, line) = step.dump.header, log.place(step.dump.line)
        state = "FAILED" if header.has_failed else turn or _STATES[step.changed]
        name = f"before {header.name}" if header.is_before else header.name
        text = harmless(f"{step.dump.number:5}  {state:10}  {name:48}  {step.subject}  {path}:{line}")
        print(paint(text, RED if header.has_failed else DIM, colour and (header.has_failed or not state)))
        if complaint := log.history.complaint(step.dump):
            print(harmless(f"{'':7}{shortened(complaint, 300)}"))
    changed = sum(bool(step.changed) for step in log.history.steps())
    sys.stdout.flush()
    print(f"{counted(len(log.history.dumps), 'dump')}, {changed:,} with a change", file=sys.stderr)
