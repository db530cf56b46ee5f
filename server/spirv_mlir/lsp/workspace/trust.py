"""Whether the user's tools may be run on a file, and where they are.

Both come only from `initializationOptions`, since the settings that an editor sends later may be a project's.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import PurePath

from spirv_mlir.lsp.protocol.client import Client
from spirv_mlir.lsp.workspace.settings import own_section

_YES = "Trust and run"


class Trust:
    def __init__(self, client: Client, workspace_folders: Callable[[], Sequence[str]]) -> None:
        self._client, self._workspace_folders = client, workspace_folders
        self.tools: dict[str, str] = {}
        self._editor_says: object = None
        self._trusted: set[str | None] = set()

    def initialize(self, options: object) -> None:
        section = own_section(options)
        self._editor_says, tools = section.get("trusted"), section.get("tools")
        if isinstance(tools, Mapping):
            self.tools = {name: path for name, path in tools.items() if isinstance(path, str)}

    def of(self, path: str | None) -> Future[bool]:
        """Where the editor has no notion of trust, the user is asked. A yes holds until the server stops."""
        verdict: Future[bool] = Future()
        folder = path and self._folder_of(path)
        if self._editor_says is not None or folder in self._trusted:
            verdict.set_result(self._editor_says is True or folder in self._trusted)
            return verdict

        def answered(answer: Future[str | None]) -> None:
            if answer.result() == _YES:
                self._trusted.add(folder)
            verdict.set_result(folder in self._trusted)

        question = f"RUN lines start programs such as mlir-opt. Do you trust {folder or 'this buffer'}?"
        self._client.choose(question, [_YES, "Cancel"]).add_done_callback(answered)
        return verdict

    def _folder_of(self, path: str) -> str:
        around = (each for each in self._workspace_folders() if PurePath(path).is_relative_to(each))
        return max(around, key=len, default=os.path.dirname(path))
