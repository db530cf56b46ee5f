"""The commands on a pass log: its list of passes, what one did, and the way to the next that did anything."""

from __future__ import annotations

from typing import Any

from lsprotocol import types

from spirv_mlir.ide.logs.long_logs import is_log
from spirv_mlir.lsp.commands.calls import Call, on_file_thread
from spirv_mlir.lsp.protocol.transport import RequestFailed
from spirv_mlir.model.document import Document
from spirv_mlir.text.positions import Range


@on_file_thread
def listing(call: Call) -> list[dict[str, Any]]:
    from spirv_mlir.ide.logs import passes as logs

    with call.file.showing("Reading the log"):
        symbols = logs.outline(_log(call))
    return [{"name": each.name, "subject": each.detail, "line": each.range.start.line} for each in symbols]


@on_file_thread
def diff(call: Call) -> dict[str, Any]:
    from spirv_mlir.ide.logs import passes as logs

    step = call.options.get("step")
    position = _change(call, backwards=step == -1).start if step else call.position
    found = logs.dump_diff(_log(call), position, is_stepping=bool(step))
    return {
        "line": position.line,
        "old": {"name": found.old_name, "text": found.old_text},
        "new": {"name": found.new_name, "text": found.new_text},
    }


@on_file_thread
def next_change(call: Call) -> dict[str, int]:
    return _go_to(call, _change(call, backwards=False))


@on_file_thread
def previous_change(call: Call) -> dict[str, int]:
    return _go_to(call, _change(call, backwards=True))


def _log(call: Call) -> Document:
    if not is_log(call.file.document):
        raise RequestFailed("this file is not a pass log, as `--mlir-print-ir-after-all` writes one")
    return call.file.document


def _change(call: Call, backwards: bool) -> Range:
    from spirv_mlir.ide.logs import passes as logs

    if found := logs.next_change(_log(call), call.position, backwards):
        return found
    raise RequestFailed(f"no {'earlier' if backwards else 'later'} pass changed anything")


def _go_to(call: Call, header: Range) -> dict[str, int]:
    file = call.file
    file.look_at(header.start)
    if file.client.declares("window.show_document.support"):
        cursor = file.codec.range(Range(header.start, header.start))
        params = types.ShowDocumentParams(file.uri, take_focus=True, selection=cursor)
        file.client.protocol.send_request(types.WINDOW_SHOW_DOCUMENT, params)
    return {"line": header.start.line}
