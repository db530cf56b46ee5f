"""Files that a command names but the editor has not sent, as VS Code sends none above 50 MB."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from spirv_mlir.lsp.commands.calls import refusals
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.protocol.uris import local_path
from spirv_mlir.lsp.workspace.settings import file_stamp
from spirv_mlir.text.files import read_source

# The user who steps through a log's diffs must not wait for it to be read at each step.
_KEPT_SECONDS = 300


class DiskFiles:
    def __init__(self, new_file: Callable[[str, None, str], OpenFile]) -> None:
        self._new_file, self._lock = new_file, threading.Lock()
        # By URI and stamp: the file, the requests on it, and the time of the last.
        self._kept: dict[tuple[str, object], tuple[OpenFile, list[Future[Any]], float]] = {}

    def ask(self, uri: str, start: Callable[[OpenFile], Future[Any]]) -> Future[Any]:
        key = uri, file_stamp(path := local_path(uri))
        with self._lock, refusals():
            if key in self._kept:
                file, requests, _ = self._kept.pop(key)
                file.reconfigure()
            else:
                file, requests = self._new_file(uri, None, read_source(path).text), []
            answer = start(file)
            self._kept[key] = (
                file,
                [*(each for each in requests if not each.done()), answer],
                time.monotonic(),
            )
        file.wake()
        self.tidy()
        return answer

    def tidy(self) -> None:
        """Lets go of all but the last file, and of that one after a while."""
        with self._lock:
            for age, (key, (file, requests, used)) in enumerate(reversed([*self._kept.items()])):
                if (age or time.monotonic() - used > _KEPT_SECONDS) and all(each.done() for each in requests):
                    del self._kept[key]
                    file.close(clear=False)
