"""The commands that run a kernel on the simulator, and choose whose values the editor shows."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from lsprotocol import types

from spirv_mlir.checks import analyse
from spirv_mlir.ide.logs.long_logs import is_long_log
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.lsp.commands.calls import Task, as_task
from spirv_mlir.lsp.protocol.transport import RequestFailed
from spirv_mlir.model.document import Document
from spirv_mlir.text.interruption import Interrupted
from spirv_mlir.text.positions import Position


@as_task
def run(task: Task) -> dict[str, Any]:
    position = task.with_file(lambda _: task.call.position)
    return _run(task, position, str(task.call.options.get("invocation") or ""))


@as_task
def choose_invocation(task: Task) -> dict[str, Any]:
    """Runs the last kernel again. An editor that cannot ask for an invocation is given a few to pick from."""
    last, position = task.with_file(lambda file: (file.last_run, task.call.position))
    invocation = task.call.options.get("invocation")
    if last and not invocation:
        invocation = task.wait_for(task.call.file.client.choose("Show which invocation?", last.neighbours))
        if invocation is None:
            raise Interrupted
    return _run(task, last.kernel.start if last else position, str(invocation or ""))


def _run(task: Task, position: Position, invocation: str) -> dict[str, Any]:
    client, path = task.call.file.client, task.call.file.path
    copy = task.with_file(lambda file: copy_for_task(file.document, position))
    with simulating(task, "Running the kernel") as progress:
        from spirv_mlir.ide.run_results import ShownRun  # It loads NumPy.

        shown = ShownRun(copy, position, os.path.dirname(path or ""), invocation, progress)
    task.with_file(lambda file: file.show_run(shown.reports, shown))
    kind = types.MessageType.Warning if shown.reports else types.MessageType.Info
    advice = ["flags go in a `// spirv-mlir: run` comment"] * any(" --" in note for note in shown.notes)
    client.show(kind, "; ".join([shown.summary, *shown.notes, *advice]))
    return {"errors": len(shown.reports), "invocation": shown.invocation, "text": "\n".join(shown.printed)}


@contextmanager
def simulating(task: Task, title: str) -> Iterator[Callable[[int, int, int], None]]:
    """Shows a simulation's progress, and makes a refusal the request's failure."""
    with task.progress(title, measured=True) as report:

        def progress(done: int, total: int, steps: int) -> None:
            report(f"{done:,} of {total:,} workgroups, {steps:,} steps", 100 * done // max(total, 1))

        try:
            yield progress
        except Refusal as refusal:
            place = f"line {refusal.op.line + 1}: " if refusal.op else ""
            raise RequestFailed(f"{place}{refusal}") from None


def copy_for_task(document: Document, position: Position) -> Document:
    """For another thread. Of a long log it has only one dump, on the same lines."""
    if not is_long_log(document):
        return analyse(document.text, document.settings)
    dump = document.section_at(position)
    header = max(dump.start - 1, 0)
    return analyse("\n" * header + "\n".join(document.lines[header : dump.end]), document.settings)
