"""The commands that run a kernel on the simulator, and choose whose values the editor shows."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lsprotocol import types

from spirv_mlir.checks import analyse
from spirv_mlir.ide.logs.long_logs import is_long_log
from spirv_mlir.ide.run import kernel_at
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.lsp.commands.calls import Call, Task, as_task, on_file_thread
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.protocol.transport import RequestFailed
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.interruption import Interrupted
from spirv_mlir.text.positions import Position

if TYPE_CHECKING:
    from spirv_mlir.ide.run_results import ShownRun


@as_task
def run(task: Task) -> dict[str, Any]:
    position, options = task.with_file(lambda _: task.call.position), task.call.options
    return _run(task, position, str(options.get("invocation") or ""), str(options.get("flags") or ""))


@as_task
def choose_invocation(task: Task) -> dict[str, Any]:
    """For the kernel at the cursor, else the last. An editor that cannot ask gets a few to pick from."""

    def target(file: OpenFile) -> tuple[ShownRun | None, Position]:
        last, position = file.last_run, task.call.position
        kernel = kernel_at(file.document, position) if task.call.place else None
        if last and (kernel is None or kernel.range(kernel.form.name_span) == last.kernel):
            return last, last.kernel.start
        return None, position

    (last, position), invocation = task.with_file(target), task.call.options.get("invocation")
    if last and not invocation:
        invocation = task.wait_for(task.call.file.client.choose("Show which invocation?", last.neighbours))
        if invocation is None:
            raise Interrupted
    return _run(task, position, str(invocation or ""), last.asked if last else "")


@on_file_thread
def keep_launch(call: Call) -> None:
    """Writes the launch of the last run as a `run` comment."""
    file = call.file
    if file.last_run is None or not file.last_run.flags:
        raise RequestFailed("run a kernel first; there is no guessed launch to keep")
    if file.is_decoded or not file.client.declares("workspace.apply_edit"):
        raise RequestFailed(f"the text cannot be edited from here; the launch is {file.last_run.flags}")
    file.commit_to_answer()
    edit = types.ApplyWorkspaceEditParams(file.workspace_edit([file.last_run.comment()]), "Keep this launch")
    file.client.protocol.send_request(types.WORKSPACE_APPLY_EDIT, edit)


def _run(task: Task, position: Position, invocation: str, flags: str) -> dict[str, Any]:
    client, path, is_decoded = task.call.file.client, task.call.file.path, task.call.file.is_decoded
    copy = task.with_file(lambda file: copy_for_task(file.document, position))
    with simulating(task, "Running the kernel") as progress:
        from spirv_mlir.ide.run_results import Asked, ShownRun  # It loads NumPy.

        asked = Asked(os.path.dirname(path or ""), invocation, flags, is_decoded)
        shown = ShownRun(copy, position, asked, progress)
    task.with_file(lambda file: file.show_run([*shown.reports, *shown.remarks], shown))
    kind = types.MessageType.Warning if shown.reports else types.MessageType.Info
    where = "go in a `// spirv-mlir: run` comment" if not is_decoded else 'are given with "Run with flags"'
    advice = [f"flags {where}"] * any(" --" in note for note in shown.notes)
    client.show(kind, "; ".join([shown.summary, *shown.notes, *advice]))
    errors = sum(each.severity == Severity.ERROR for each in shown.reports)
    printed = "\n".join(shown.printed)
    return {"errors": errors, "invocation": shown.invocation, "flags": shown.flags, "text": printed}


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
