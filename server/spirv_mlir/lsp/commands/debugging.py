"""The commands that give an editor the launch with which to start the debug adapter."""

from __future__ import annotations

import json
import os
from typing import Any

from lsprotocol import types

from spirv_mlir.lsp.commands.calls import Call, on_file_thread
from spirv_mlir.lsp.protocol.transport import RequestFailed
from spirv_mlir.lsp.protocol.uris import viewed_binary
from spirv_mlir.text.positions import Range


def _launch(call: Call, is_for_hazard: bool) -> dict[str, Any]:
    """The option `starts` says that the client starts the adapter."""
    from spirv_mlir.ide.debug import Refusal, launch_at

    file, position = call.file, call.position
    if not (program := file.path or viewed_binary(file.uri)):
        raise RequestFailed("the debugger reads a file; save this buffer as a `.mlir` file first")
    near = Range(position, position)
    hazards = [*file.run_reports, *file.document.reports(near=near)] if is_for_hazard else None
    typed = {file.last_run.kernel: file.last_run.asked} if file.last_run else {}
    try:
        launch = launch_at(file.document, position, hazards, typed, os.path.dirname(program)) | {
            "program": program
        }
    except Refusal as refusal:
        raise RequestFailed(str(refusal)) from None
    if not call.options.get("starts"):
        advice = f"start `spirv-mlir debug` as your editor's debug adapter, and launch {json.dumps(launch)}"
        file.client.show(types.MessageType.Info, advice)
    return launch


debug = on_file_thread(lambda call: _launch(call, is_for_hazard=False))
debug_hazard = on_file_thread(lambda call: _launch(call, is_for_hazard=True))
