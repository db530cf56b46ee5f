"""The commands that run one piece of a lit test, with the user's own tools."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lsprotocol import types

from spirv_mlir.lsp.commands.calls import Task, as_task
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.protocol.transport import RequestFailed
from spirv_mlir.text.wording import listed

if TYPE_CHECKING:
    from spirv_mlir.execute.lit_piece import PieceRun


@as_task
def run_piece(task: Task) -> dict[str, Any]:
    from spirv_mlir.execute import lit_piece

    lines, piece, _ = _trusted_piece(task)
    with task.progress("Running the piece"):
        result = lit_piece.run_piece(lines, piece, task.call.trust.tools)
    task.with_file(lambda file: file.show_run(result.reports))
    kind = types.MessageType.Warning if result.passed is False else types.MessageType.Info
    task.call.file.client.show(kind, _verdict(result))
    return {"passed": result.passed, "text": result.shown.output}


def _verdict(result: PieceRun) -> str:
    if result.passed is False:
        error = result.shown.errors[0]
        return (
            f"this piece fails the RUN line on line {result.shown.line + 1}; "
            f"line {error.range.start.line + 1}: {error.message}"
        )
    idle = [run.checked for run in result.runs if run.checked and not run.checked.ran]
    prefixes = listed(
        [*dict.fromkeys(f"`{p}`" for each in idle for p in each.options.prefixes)] or [""], "or"
    )
    if result.passed is None:
        cause = f"this piece has no directive for {prefixes}" if idle else "no RUN line starts it"
        return f"the tools ran as expected, but FileCheck did not check their output: {cause}"
    return f"this piece's directives are met; it has none for {prefixes}" if idle else "this piece passes"


@as_task
def write_checks(task: Task) -> dict[str, Any]:
    from spirv_mlir.execute import check_lines

    client = task.call.file.client
    if not client.declares("workspace.apply_edit"):
        raise RequestFailed("this editor takes no edits from a command")
    lines, piece, cursor = _trusted_piece(task)
    try:
        with task.progress("Writing the piece's checks"):
            written = check_lines.write_checks(lines, piece, cursor, task.call.trust.tools)
    except check_lines.NoOutput as failure:
        reports = failure.reports
        task.with_file(lambda file: file.show_run(reports))
        raise
    edit = task.with_file(lambda file: file.workspace_edit(written.edits))
    client.protocol.send_request(
        types.WORKSPACE_APPLY_EDIT, types.ApplyWorkspaceEditParams(edit, "Write CHECK lines")
    )
    for caveat in written.caveats:
        client.show(types.MessageType.Warning, caveat)
    return {"text": written.output}


def _trusted_piece(task: Task) -> tuple[list[str], range, int]:
    """The file's lines, those of the piece, and that of the cursor."""
    from spirv_mlir.ide.lit import piece_at

    call = task.call

    def read(file: OpenFile) -> tuple[list[str], range, int]:
        if not file.document.run_lines:
            raise RequestFailed("this file has no RUN line")
        return [*file.document.lines], piece_at(file.document, call.position), call.position.line

    found = task.with_file(read)
    if not task.wait_for(call.trust.of(call.file.path)):
        raise RequestFailed("a test's RUN lines are run only in a trusted workspace")
    return found
