"""Searches the symbols of the open files, and of the other `.mlir` files in the workspace's folders."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any

from lsprotocol import types
from pygls.uris import from_fs_path

from spirv_mlir.checks import analyse
from spirv_mlir.ide.logs.long_logs import is_long_log
from spirv_mlir.ide.names import matches
from spirv_mlir.ide.structure.outline import flattened, outline
from spirv_mlir.lsp.memory import Collector
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.protocol.client import Client
from spirv_mlir.lsp.protocol.codec import Codec
from spirv_mlir.lsp.workspace.settings import SettingsStore
from spirv_mlir.model.document import Document
from spirv_mlir.text.config import is_excluded
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.files import InputError, mlir_files_in, read_source
from spirv_mlir.text.interruption import Interrupted, checkpoint, yielding_to

MAX_SYMBOLS = 1000
_NO_MATCH = 4
# What may be a symbol's name or an alias's. A file is parsed only once one of these matches a query.
_NAMES = re.compile(r'@[\w$.]+|@"[^"\n]*|(?<=sym_name)\s*=\s*"[^"\n]*|^[#!][\w$-]+', re.MULTILINE)


class _Entry:
    def __init__(self, stamp: tuple[int, int], names: set[str]) -> None:
        self.stamp, self.names = stamp, names
        self.symbols: list[types.SymbolInformation] | None = None


class SymbolIndex:
    def __init__(self, client: Client, settings: SettingsStore, collector: Collector) -> None:
        self._client, self._settings, self._collector = client, settings, collector
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.Lock()

    def search(
        self,
        params: types.WorkspaceSymbolParams,
        answers: Sequence[tuple[OpenFile, Future[Any]]],
        folders: Sequence[str],
        request: Future[Any],
    ) -> list[types.SymbolInformation]:
        """The best matches first. `answers` will hold `symbols_of_open_file` for each open file."""
        request.add_done_callback(lambda _: [answer.cancel() for _, answer in answers])
        query = params.query.strip()
        by_rank: list[list[types.SymbolInformation]] = [[] for _ in range(_NO_MATCH + 1)]
        for _, answer in answers:
            for symbol in answer.result():
                by_rank[_rank(query, symbol.name)].append(symbol)
        opened = {os.path.normcase(os.path.realpath(file.path)) for file, _ in answers if file.path}
        with self._lock, suppress(Interrupted), yielding_to(request.cancelled):
            paths = {os.path.normcase(os.path.realpath(p)): p for top in folders for p in mlir_files_in(top)}
            self._entries = {path: self._entries[path] for path in paths.values() if path in self._entries}
            closed = self._not_excluded([path for real, path in paths.items() if real not in opened])
            # A file is parsed only while its best name could still make the list.
            for best, path in sorted(self._best_ranks(closed, query, params.work_done_token)):
                checkpoint()
                if best == _NO_MATCH or sum(map(len, by_rank[: best + 1])) >= MAX_SYMBOLS:
                    break
                with suppress(InputError):
                    for symbol in self._symbols(path):
                        by_rank[_rank(query, symbol.name)].append(symbol)
        return [symbol for symbols in by_rank[:_NO_MATCH] for symbol in symbols][:MAX_SYMBOLS]

    def _not_excluded(self, paths: list[str]) -> list[str]:
        one_in_each = {os.path.dirname(path): path for path in paths}
        settings = {folder: self._settings.for_path(path) for folder, path in one_in_each.items()}
        return [path for path in paths if not is_excluded(path, settings[os.path.dirname(path)])]

    def _best_ranks(
        self, paths: list[str], query: str, token: types.ProgressToken | None
    ) -> Iterator[tuple[int, str]]:
        with ExitStack() as stack:
            report, shown = None, -1
            for done, path in enumerate(paths):
                checkpoint()
                if report is None and (token is not None or path not in self._entries):
                    report = stack.enter_context(
                        self._client.progress("Indexing symbols", token=token, measured=True)
                    )
                if report and (percentage := 100 * done // len(paths)) != shown:
                    report(f"{done} of {len(paths)} files", shown := percentage)
                with suppress(InputError, OSError):
                    bare = query.lstrip("@")
                    yield min((_rank(bare, name) for name in self._names(path)), default=_NO_MATCH), path

    def _names(self, path: str) -> set[str]:
        status = os.stat(path)
        stamp = (status.st_mtime_ns, status.st_size)
        entry = self._entries.get(path)
        if entry is None or entry.stamp != stamp:
            entry = self._entries[path] = _Entry(stamp, set(_NAMES.findall(read_source(path).text)))
        return entry.names

    def _symbols(self, path: str) -> list[types.SymbolInformation]:
        entry = self._entries[path]
        if entry.symbols is None:
            document = analyse(read_source(path).text, least=Severity.ERROR)
            entry.symbols = _symbols_in(document, from_fs_path(path) or "", self._client.encoding)
            del document
            self._collector.after_job()
        return entry.symbols


def _rank(query: str, name: str) -> int:
    """0 for the name itself, then for its start, a part of it, and some of its letters."""
    if not matches(query, name):
        return _NO_MATCH
    wanted, bare = (text.lower().strip('@#!="\t ') for text in (query, name))
    if not wanted or wanted == bare:
        return 0
    return 1 if bare.startswith(wanted) else 2 if wanted in bare else 3


def symbols_of_open_file(file: OpenFile) -> list[types.SymbolInformation]:
    return _symbols_in(file.document, file.uri, file.client.encoding)


def _symbols_in(document: Document, uri: str, encoding: str) -> list[types.SymbolInformation]:
    if is_long_log(document):
        return []
    codec = Codec(encoding, document.buffer)
    return [
        types.SymbolInformation(
            location=types.Location(uri, codec.range(symbol.selection)),
            name=symbol.name,
            kind=types.SymbolKind[symbol.kind],
            container_name=container or None,
        )
        for symbol, container in flattened(outline(document))
        if symbol.name.startswith(("@", "#", "!"))
    ]
