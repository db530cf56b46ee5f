"""The command that profiles a kernel. Its result has the heat of each line, for the editor to draw."""

from __future__ import annotations

import os
from typing import Any

from lsprotocol import types

from spirv_mlir.lsp.commands.calls import Task, as_task
from spirv_mlir.lsp.commands.kernels import copy_for_task, simulating


@as_task
def profile(task: Task) -> dict[str, Any]:
    position = task.with_file(lambda _: task.call.position)
    copy = task.with_file(lambda file: copy_for_task(file.document, position))
    with simulating(task, "Profiling the kernel") as progress:
        from spirv_mlir.ide.profile_results import ShownProfile  # It loads NumPy.

        shown = ShownProfile(copy, position, os.path.dirname(task.call.file.path or ""), progress)
    task.with_file(lambda file: setattr(file, "last_profile", shown))
    task.call.file.client.show(types.MessageType.Info, shown.summary)
    return {"heat": shown.heat()}
