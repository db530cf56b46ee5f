"""The language server's message loop. It analyses nothing itself: it hands each message to its file."""

from __future__ import annotations

import io
import logging
import os
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any, BinaryIO

from lsprotocol import types
from pygls import io_
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from spirv_mlir import __version__
from spirv_mlir.ide.command_names import DESERIALIZE
from spirv_mlir.lsp.commands import COMMANDS, read_arguments
from spirv_mlir.lsp.commands.binaries import deserialize_file
from spirv_mlir.lsp.commands.calls import Call, in_background
from spirv_mlir.lsp.deferred_actions import resolved
from spirv_mlir.lsp.editor_process import is_running
from spirv_mlir.lsp.features import FEATURES, Feature
from spirv_mlir.lsp.memory import Collector
from spirv_mlir.lsp.open_file import OpenFile, outdated
from spirv_mlir.lsp.protocol.client import Client
from spirv_mlir.lsp.protocol.transport import Input, Output, Protocol
from spirv_mlir.lsp.protocol.uris import folder_of, path_of
from spirv_mlir.lsp.turns import Urgency
from spirv_mlir.lsp.warming import load_grammar, warm_up
from spirv_mlir.lsp.workspace.disk_files import DiskFiles
from spirv_mlir.lsp.workspace.settings import SECTION, SettingsStore
from spirv_mlir.lsp.workspace.symbols import SymbolIndex, symbols_of_open_file
from spirv_mlir.lsp.workspace.trust import Trust

logger = logging.getLogger(__name__)

_READ_BYTES = 2**16
# Not every editor can watch files, and none does above its workspace, so settings files are polled.
_HOUSEKEEPING_SECONDS = 1.0
# How long a busy file's thread may keep the message loop and other files waiting.
_SWITCH_SECONDS = 0.002
# A step of warming up cannot give way, so it waits out the usual gap between two keystrokes.
_LULL_SECONDS = 0.2


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self, output: Output) -> None:
        super().__init__("spirv-mlir", __version__, protocol_cls=Protocol)
        self.protocol.set_writer(output)
        self.client = Client(self.protocol, output)
        self.collector = Collector()
        self.settings = SettingsStore(partial(self.client.show, types.MessageType.Warning))
        self.symbols = SymbolIndex(self.client, self.settings, self.collector)
        self.files: dict[str, OpenFile] = {}
        self.disk_files = DiskFiles(self._new_file)
        self.trust = Trust(self.client, self._folders)
        self.editor_process: int | None = None
        self._last_active = 0.0
        self._register()

    def _register(self) -> None:
        self.protocol.raw = {
            types.TEXT_DOCUMENT_DID_OPEN: self._did_open,
            types.TEXT_DOCUMENT_DID_CHANGE: self._did_change,
            types.TEXT_DOCUMENT_DID_CLOSE: self._did_close,
        }
        deferred = self.protocol.deferred
        deferred.update({method: partial(self._ask, feature) for method, feature in FEATURES.items()})
        deferred[types.WORKSPACE_SYMBOL] = self._workspace_symbols
        deferred[types.CODE_ACTION_RESOLVE] = self._resolve
        # pygls works out the capabilities from what is registered with it.
        for method, handler in deferred.items():
            self.feature(method, FEATURES[method].options if method in FEATURES else None)(partial(handler))
        deferred[types.WORKSPACE_EXECUTE_COMMAND] = self._execute
        for command in COMMANDS:
            self.command(command)(partial(self._execute))
        self.feature(types.INITIALIZE)(lambda params: self._initialize(params))
        self.feature(types.INITIALIZED)(lambda _: self._initialized())
        self.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(
            lambda params: self._configured(params.settings)
        )
        self.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda _: self.check_settings_files())
        self.protocol.raw[types.WINDOW_WORK_DONE_PROGRESS_CANCEL] = lambda params: (
            self.client.cancel_progress(params["token"])
        )

    def _wait_for_lull(self) -> None:
        while True:
            if any(file.is_busy for file in [*self.files.values()]):
                self._last_active = time.monotonic()
            if time.monotonic() - self._last_active >= _LULL_SECONDS:
                return
            time.sleep(_LULL_SECONDS / 4)

    def wake(self) -> None:
        self._last_active = time.monotonic()
        for file in [*self.files.values()]:
            file.wake()

    def _did_open(self, params: dict[str, Any]) -> None:
        item = params["textDocument"]
        if replaced := self.files.get(item["uri"]):
            replaced.close(clear=False)
        self.files[item["uri"]] = self._new_file(item["uri"], int(item["version"]), str(item["text"]))

    def _new_file(self, uri: str, version: int | None, text: str) -> OpenFile:
        return OpenFile(uri, version, text, self.client, self.settings, self.collector)

    def _did_change(self, params: dict[str, Any]) -> None:
        item = params["textDocument"]
        if file := self.files.get(item["uri"]):
            file.change(int(item["version"]), params["contentChanges"])

    def _did_close(self, params: dict[str, Any]) -> None:
        if file := self.files.pop(params["textDocument"]["uri"], None):
            file.close()

    def _ask(self, feature: Feature, params: Any) -> Future[Any]:
        file = self.files.get(params.text_document.uri)
        if file is None:
            nothing: Future[None] = Future()
            nothing.set_result(None)
            return nothing
        return file.ask(lambda file: feature.answer(file, params), feature.urgency)

    def _resolve(self, action: types.CodeAction) -> Future[Any]:
        ticket = action.data if isinstance(action.data, dict) else {}
        if "uri" not in ticket:
            return in_background(lambda _: action)
        if file := self.files.get(ticket["uri"]):
            return file.ask(lambda file: resolved(file, action, ticket), Urgency.ASKED)
        raise outdated()

    def _execute(self, params: types.ExecuteCommandParams) -> Future[Any]:
        if params.command not in COMMANDS:
            raise JsonRpcInvalidParams(f"there is no command `{params.command}`")
        uri, place, options = read_arguments(params.command, params.arguments)
        if params.command == DESERIALIZE and place is None:
            return in_background(lambda _: deserialize_file(uri))

        def start(file: OpenFile) -> Future[Any]:
            return COMMANDS[params.command](Call(file, place, options, self.trust, params.work_done_token))

        path = path_of(uri)
        # Editors differ on which characters of a path to escape and, on Windows, on its letter case.
        same = (
            file
            for file in self.files.values()
            if path and file.path and PurePath(file.path) == PurePath(path)
        )
        file = self.files.get(uri) or next(same, None)
        return start(file) if file else self.disk_files.ask(uri, start)

    def _folders(self) -> list[str]:
        uris = [*self.workspace.folders] or [self.workspace.root_uri]
        return [path for uri in uris if uri and (path := folder_of(uri))]

    def _workspace_symbols(self, params: types.WorkspaceSymbolParams) -> Future[Any]:
        answers = [(file, file.ask(symbols_of_open_file)) for file in self.files.values()]
        folders = self._folders()
        return in_background(lambda future: self.symbols.search(params, answers, folders, future))

    def _initialize(self, params: types.InitializeParams) -> None:
        self.settings.initialize(params.initialization_options)
        self.trust.initialize(params.initialization_options)
        # From inside a container the editor's process cannot be seen at all.
        if params.process_id and params.process_id > 0 and is_running(params.process_id):
            self.editor_process = params.process_id

    def _initialized(self) -> None:
        if self.client.declares("workspace.did_change_configuration.dynamic_registration"):
            method = types.WORKSPACE_DID_CHANGE_CONFIGURATION
            registration = types.Registration(method, method, {"section": SECTION})
            self.client_register_capability(types.RegistrationParams([registration]))
        self._configured(None)
        load_grammar()
        self._last_active = time.monotonic()
        threading.Thread(target=warm_up, args=(self.protocol, self._wait_for_lull), daemon=True).start()

    def _configured(self, pushed: object) -> None:
        if isinstance(pushed, dict) and SECTION in pushed:
            self._take_settings(pushed)
        elif self.client.declares("workspace.configuration"):
            asked = self.workspace_configuration(
                types.ConfigurationParams([types.ConfigurationItem(section=SECTION)])
            )
            asked.add_done_callback(self._pulled)
        elif pushed is not None:
            self._take_settings(pushed)

    def _pulled(self, answer: Future[Any]) -> None:
        if not answer.cancelled() and not answer.exception() and answer.result():
            self._take_settings(answer.result()[0])

    def _take_settings(self, section: object) -> None:
        if self.settings.update(section):
            self._reconfigure()

    def check_settings_files(self) -> None:
        if self.settings.files_changed([file.path for file in [*self.files.values()]]):
            self._reconfigure()

    def _reconfigure(self) -> None:
        for file in [*self.files.values()]:
            file.reconfigure()
            file.wake()
        if self.files:
            self.client.refresh("inlay_hint")


def _keep_house(server: Server, stopped: threading.Event) -> None:
    while not stopped.wait(_HOUSEKEEPING_SECONDS):
        if server.editor_process and not is_running(server.editor_process):
            # The main thread is blocked on a pipe that will not close.
            os._exit(1)
        try:
            server.check_settings_files()
            server.disk_files.tidy()
            server.collector.when_quiet()
        except Exception:
            logger.exception("housekeeping failed")


def serve(stdin: io.BufferedIOBase, stdout: BinaryIO) -> int:
    """Runs until the editor says to exit or goes away, and returns the exit status."""
    server, stopped = Server(Output(stdout)), threading.Event()
    sys.setswitchinterval(_SWITCH_SECONDS)
    server.collector.start()
    threading.Thread(target=_keep_house, args=(server, stopped), daemon=True).start()
    try:
        with suppress(SystemExit):
            io_.run(stopped, io.BufferedReader(Input(stdin, server.wake), _READ_BYTES), server.protocol)
    finally:
        stopped.set()
    return 0 if server.protocol.is_shut_down else 1
