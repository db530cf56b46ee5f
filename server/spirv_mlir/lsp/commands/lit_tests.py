"""The commands that run one piece of a lit test, with the user's own tools."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lsprotocol import types

from spirv_mlir.lsp.commands.calls import Task, as_task
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.protocol.transport import RequestFailed
from spirv_mlir.text.diagnostics import Severity

if TYPE_CHECKING:
    from spirv_mlir.execute.lit_piece import PieceRun


@as_task
def run_piece(task: Task) -> dict[str, Any]:
    _, result = _run(task)
    task.with_file(lambda file: file.show_run(result.reports))
    if result.passed:
        task.call.file.client.show(types.MessageType.Info, "this piece passes")
    else:
        task.call.file.client.show(types.MessageType.Warning, f"this piece fails{_first_error(result)}")
    return {"passed": result.passed, "text": result.output}


@as_task
def write_checks(task: Task) -> dict[str, Any]:
    from spirv_mlir.rewrite.check_lines import check_line_edits

    client = task.call.file.client
    if not client.declares("workspace.apply_edit"):
        raise RequestFailed("this editor takes no edits from a command")
    piece, result = _run(task)
    if not result.has_output:
        task.with_file(lambda file: file.show_run(result.reports))
        raise RequestFailed(f"there is no output to write checks from{_first_error(result)}")
    if not result.prefix:
        raise RequestFailed("no RUN line of this file gives its output to FileCheck")

    def edit(file: OpenFile) -> Any:
        return file.workspace_edit(check_line_edits(file.document.lines, piece, result.output, result.prefix))

    params = types.ApplyWorkspaceEditParams(task.with_file(edit), "Write CHECK lines")
    client.protocol.send_request(types.WORKSPACE_APPLY_EDIT, params)
    return {"text": result.output}


def _run(task: Task) -> tuple[range, PieceRun]:
    from spirv_mlir.execute import lit_piece
    from spirv_mlir.ide.lit import piece_at

    call = task.call

    def read(file: OpenFile) -> tuple[list[str], range]:
        if not file.document.run_lines:
            raise RequestFailed("this file has no RUN line")
        return [*file.document.lines], piece_at(file.document, call.position)

    lines, piece = task.with_file(read)
    if not task.wait_for(call.trust.of(call.file.path)):
        raise RequestFailed("a test's RUN lines are run only in a trusted workspace")
    with task.progress("Running the piece"):
        return piece, lit_piece.run_piece(lines, piece, call.trust.tools)


def _first_error(result: PieceRun) -> str:
    error = next((each for each in result.reports if each.severity == Severity.ERROR), None)
    return f"; line {error.range.start.line + 1}: {error.message}" if error else ""
