"""`spirv-mlir run --function`, which plays a whole program."""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import sys
from contextlib import closing

import numpy as np

from spirv_mlir.cli import common
from spirv_mlir.cli.render.columns import aligned
from spirv_mlir.cli.render.json import entries
from spirv_mlir.cli.terminal import Progress, harmless
from spirv_mlir.execute.arrays import preview
from spirv_mlir.execute.model.arguments import chosen_function, result_types
from spirv_mlir.execute.model.backend import Hooks
from spirv_mlir.execute.model.outcome import Call, ModelOutcome, Ran
from spirv_mlir.execute.model.running import dispatch_at, run_model
from spirv_mlir.execute.model.saving import saved_files
from spirv_mlir.kernel.host.values import type_text
from spirv_mlir.kernel.launch.request import Request, request_of
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.files import InputError, read_bytes
from spirv_mlir.text.wording import counted, shortened

_MAX_ERRORS = 100
# What the host function decides, or what concerns one kernel.
_KERNEL_FLAGS = (
    "module entry groups workgroup_size buffer alias push uniform spec expect save trace assume launches"
    " watch"
)


def call_of(options: argparse.Namespace) -> Call:
    """Reads the flags of `cli/model_flags.py`."""
    for name in _KERNEL_FLAGS.split():
        if getattr(options, name, None) not in (None, []):
            flag = "--" + name.replace("_", "-")
            raise InputError(f"`{flag}` is for one kernel, and does not go with `--function` or `--input`")
    if getattr(options, "device", "simulator") != "simulator":
        raise InputError("a whole program runs on the simulator; `--against vulkan` runs it on a driver too")
    asked = request_of(options)
    request = Request(
        subgroup_size=asked.subgroup_size, rtol=asked.rtol, atol=asked.atol, max_steps=asked.max_steps
    )
    return Call(
        options.function, options.input, options.expected_output, request, options.against, options.iree_flag
    )


def _check_destination(options: argparse.Namespace, flag: str, path: str) -> None:
    for source in filter(None, (options.file, options.against)):
        common.refuse_overwriting(source, path)
    if path in ("", common.STDIO) or os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(f"`{flag}` cannot write `{path}`; name a file in a folder that exists")


def _saved_dispatch(options: argparse.Namespace) -> tuple[int | None, str]:
    numbered = re.fullmatch(r"(\d{1,9})=(.*)", options.save_dispatch, re.S)
    return (int(numbered[1]), numbered[2]) if numbered else (None, options.save_dispatch)


def _check_destinations(options: argparse.Namespace) -> None:
    for text in options.output:
        if text[:1] in ("@", "+"):
            _check_destination(options, "--output", text[1:])
        elif text not in ("", common.STDIO):
            raise InputError(
                f"`--output {shortened(text)}`: write `@FILE.npy`, `+FILE.npy`, `@FILE.bin`, `-` or nothing"
            )
    if options.save_dispatch is not None:
        _check_destination(options, "--save-dispatch", _saved_dispatch(options)[1])


def _has_failed(outcome: ModelOutcome) -> bool:
    return any(report.severity == Severity.ERROR for report in outcome.reports)


def _write_outputs(outcome: ModelOutcome, destinations: list[str]) -> None:
    """`+` adds to a file, and a name that does not end in `.npy` gets plain bytes."""
    files: dict[str, bytes] = {}
    for text, result in zip(destinations, outcome.results):
        if path := text[1:]:
            np.save(stream := io.BytesIO(), result.array)
            earlier = files.get(path) or (
                read_bytes(path) if text[0] == "+" and os.path.isfile(path) else b""
            )
            data = stream.getvalue() if path.lower().endswith(".npy") else result.array.tobytes()
            files[path] = earlier * (text[0] == "+") + data
    for path, data in files.items():
        if _has_failed(outcome) and os.path.exists(path):
            outcome.notes.append(f"the run failed, so `{path}` stays as it was")
        else:
            common.write_output(path, data)


def _save_dispatch(
    document: Document, call: Call, hooks: Hooks, outcome: ModelOutcome, index: int | None, path: str
) -> None:
    index = outcome.first_wrong if index is None else index
    if index is None:
        outcome.notes.append(
            f"no dispatch went wrong, so none was saved; `--save-dispatch 0={path}` names one"
        )
        return
    ready, (folder, name) = dispatch_at(document, call, index, hooks), os.path.split(path)
    files = saved_files(document, ready, outcome.mended if index == outcome.first_wrong else {}, name)
    for file, data in files.items():
        common.write_output(os.path.join(folder, file), data)
    outcome.notes.append(
        f"saved dispatch {index} as `{path}`, with {counted(len(files) - 1, 'array')} beside it"
    )


def _print_json(outcome: ModelOutcome, name: str) -> None:
    diagnostics = [
        {**each, "dispatch": index} for each, index in zip(entries(name, outcome.reports), outcome.blamed)
    ]
    answer = {
        "diagnostics": diagnostics,
        "notes": outcome.notes,
        "function": outcome.function and outcome.function.form.symbol,
        "launches": len(outcome.dispatches),
        "dispatches": [
            {
                "entry": ran.entry,
                "groups": ran.groups,
                "push": ran.push,
                "differs": ran.differs,
                "line": ran.op.line + 1,
            }
            for ran in outcome.dispatches
        ],
        "results": [
            {"type": type_text(each.array.shape, each.element), "preview": preview(each.numbers)}
            for each in outcome.results
        ],
        "printed": outcome.printed,
    }
    print(json.dumps(answer))


def _table(dispatches: list[Ran]) -> list[str]:
    verdicts = {None: "not compared", False: "same", True: "differs"}
    rows = [("#", "line", "entry", "workgroups", "")] + [
        (
            str(index),
            str(ran.op.line + 1),
            ran.entry,
            "x".join(map(str, ran.groups)),
            verdicts[ran.differs] + ", has a hazard" * ran.has_hazard,
        )
        for index, ran in enumerate(dispatches)
    ]
    return aligned(rows, numeric=(0, 1))


def _last_line(outcome: ModelOutcome) -> str:
    verdict = counted(len(outcome.reports), "error") if outcome.reports else "no fault found"
    if outcome.function is None:
        return f"{verdict}, so nothing ran"
    count = counted(len(outcome.dispatches), "dispatch", "dispatches")
    parts = [f"ran @{outcome.function.form.symbol} as {count} on the simulator"]
    if outcome.reference:
        parts.append(
            f"compared {sum(ran.differs is not None for ran in outcome.dispatches)} with {outcome.reference}"
        )
    if outcome.expectations:
        parts.append(f"met {outcome.expectations_met} of {counted(outcome.expectations, 'expectation')}")
    return f"{', '.join(parts)}: {verdict}"


def _print_text(outcome: ModelOutcome, options: argparse.Namespace, lines: list[str]) -> None:
    rows = [line for text in outcome.printed for line in text.removesuffix("\n").split("\n")]
    rows += [*_table(outcome.dispatches), ""] if outcome.reference else []
    sys.stdout.writelines(harmless(row) + "\n" for row in rows)
    common.print_reports(options.file, lines, outcome.reports[:_MAX_ERRORS], sys.stdout)
    rows = [f"note: {note}" for note in outcome.notes]
    for index, result in enumerate(outcome.results):
        is_whole = options.output[index : index + 1] == [common.STDIO]
        numbers = f"[{', '.join(map(str, result.numbers.flat))}]" if is_whole else preview(result.numbers)
        rows.append(f"result {index}: {type_text(result.array.shape, result.element)} = {numbers}")
    sys.stdout.writelines(harmless(row) + "\n" for row in [*rows, _last_line(outcome)])


def run(options: argparse.Namespace) -> int:
    """Raises `Refusal`."""
    if options.file is None:
        raise InputError("name a file to run")
    call = call_of(options)
    _check_destinations(options)
    _, document = common.load_document(options.file, options, Severity.WARNING)
    if options.output:
        count = len(result_types(chosen_function(document, call.function)))
        if len(options.output) > count:
            raise InputError(f"the function has {counted(count, 'result')}, so an `--output` is left over")
    with closing(Progress(unit="workgroups")) as bar:
        hooks = Hooks(progress=lambda index, done, total, steps: bar.show(done, total, f"dispatch {index}"))
        outcome = run_model(document, call, hooks)
        if outcome.function and options.save_dispatch is not None:
            _save_dispatch(document, call, hooks, outcome, *_saved_dispatch(options))
    _write_outputs(outcome, options.output)
    if options.format == "json":
        _print_json(outcome, common.display_name(options.file))
    else:
        _print_text(outcome, options, document.lines)
    return int(_has_failed(outcome))
