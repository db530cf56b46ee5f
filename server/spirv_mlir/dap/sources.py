"""Files and lines as the client spells and counts them."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from spirv_mlir.dap.arguments import Arguments
from spirv_mlir.dap.connection import Json
from spirv_mlir.execute.debugging.lines import Line, Lines, file_key
from spirv_mlir.execute.debugging.targets import Target

# The `sourceReference` of a binary's decoded text.
DECODED = 1


def path_in(text: str) -> str:
    if not text.startswith("file:"):
        return text
    parts = urlsplit(text.replace("%3A", ":").replace("%3a", ":"))
    return url2pathname(
        f"//{parts.netloc}{parts.path}" if parts.netloc not in ("", "localhost") else parts.path
    )


def _stamp(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_mtime_ns, status.st_size
    return None


class Sources:
    """`client` has the arguments of `initialize`. With `view`, the client has the decoded binary there."""

    def __init__(self, client: Arguments, target: Target, lines: Lines, view: str) -> None:
        self._target, self._view = target, view
        self.first_line = int(client.get("linesStartAt1", True))
        self.first_column = int(client.get("columnsStartAt1", True))
        self._uses_uris = client.get("pathFormat", "path") == "uri"
        self._files = {file_key(file): file for file in lines.files.values()} | {file_key(target.path): ""}
        # How the client has spelt each file, so that it knows it again.
        self._spellings: dict[str, str] = {}
        self._stamps = {path: _stamp(path) for path in (target.path, *lines.files.values())}

    def file_of(self, source: Arguments) -> str | None:
        """A `Line`'s file, or None if the kernel has no lines there."""
        path = source.get("path", "")
        if source.get("sourceReference", 0) == DECODED or (path and path == self._view):
            return ""
        if (file := self._files.get(file_key(path_in(path)))) is not None:
            self._spellings[file] = path
        return file

    def source(self, file: str) -> Json:
        path = file or self._target.path
        if not file and self._target.decoded is not None:
            where = {"path": self._view} if self._view else {"sourceReference": DECODED}
            return {"name": os.path.basename(path) + ".mlir", **where}
        spelt = self._spellings.get(file) or (Path(path).as_uri() if self._uses_uris else path)
        return {"name": os.path.basename(path), "path": spelt}

    def place(self, line: Line) -> Json:
        number = line.number - 1 + self.first_line
        return {"source": self.source(line.file), "line": number, "column": self.first_column}

    def newly_changed(self) -> list[str]:
        """The files that were saved since the launch. Each is given once."""
        changed = [path for path, stamp in self._stamps.items() if _stamp(path) != stamp]
        for path in changed:
            del self._stamps[path]
        return changed
