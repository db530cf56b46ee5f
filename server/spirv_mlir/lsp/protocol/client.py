"""What the editor declared that it can do, and the ways to tell its user something."""

from __future__ import annotations

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from lsprotocol import types
from pygls.capabilities import ServerCapabilitiesBuilder

from spirv_mlir.lsp.protocol.transport import Output, Protocol
from spirv_mlir.text.markdown import plain_text

_SECONDS_BETWEEN_REPORTS = 0.1
_REFRESHES = {
    "inlay_hint": types.WORKSPACE_INLAY_HINT_REFRESH,
    "code_lens": types.WORKSPACE_CODE_LENS_REFRESH,
}


class Client:
    def __init__(self, protocol: Protocol, output: Output) -> None:
        self.protocol, self.output = protocol, output
        self._warned: set[str] = set()
        self._cancellers: dict[types.ProgressToken, Callable[[], object]] = {}

    @property
    def encoding(self) -> str:
        chosen = ServerCapabilitiesBuilder.choose_position_encoding(self.protocol.client_capabilities)
        return types.PositionEncodingKind(chosen).value

    def declares(self, path: str) -> Any:
        """The capability at a dotted path, or None."""
        value: Any = self.protocol.client_capabilities
        for name in path.split("."):
            value = getattr(value, name, None)
        return value

    def markup(self, formats_path: str, markdown: str) -> types.MarkupContent:
        """In the first format of the client's list that we know."""
        formats = (each for each in self.declares(formats_path) or () if isinstance(each, types.MarkupKind))
        if next(formats, None) is types.MarkupKind.Markdown:
            return types.MarkupContent(types.MarkupKind.Markdown, markdown)
        return types.MarkupContent(types.MarkupKind.PlainText, plain_text(markdown))

    def show(self, kind: types.MessageType, message: str) -> None:
        self.protocol.notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(kind, message))

    def choose(self, question: str, choices: Sequence[str]) -> Future[str | None]:
        chosen: Future[str | None] = Future()

        def answered(answer: Future[types.MessageActionItem | None]) -> None:
            item = None if answer.cancelled() or answer.exception() else answer.result()
            chosen.set_result(item.title if item else None)

        items = [types.MessageActionItem(title) for title in choices]
        params = types.ShowMessageRequestParams(types.MessageType.Info, question, items)
        self.protocol.send_request(types.WINDOW_SHOW_MESSAGE_REQUEST, params).add_done_callback(answered)
        return chosen

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.show(types.MessageType.Warning, message)

    def refresh(self, *features: str) -> None:
        """Has the editor ask again for what has changed without an edit."""
        for feature in features:
            if feature == "document_link":
                self._refresh_links()
            elif self.declares(f"workspace.{feature}.refresh_support"):
                self.protocol.send_request(_REFRESHES[feature])

    def _refresh_links(self) -> None:
        """The protocol has no request for this, but VS Code asks again when a provider comes or goes."""
        if self.declares("text_document.document_link.dynamic_registration"):
            key, method = str(uuid.uuid4()), types.TEXT_DOCUMENT_DOCUMENT_LINK
            added = types.RegistrationParams([types.Registration(key, method, {"documentSelector": []})])
            removed = types.UnregistrationParams([types.Unregistration(key, method)])
            self.protocol.send_request(types.CLIENT_REGISTER_CAPABILITY, added)
            self.protocol.send_request(types.CLIENT_UNREGISTER_CAPABILITY, removed)

    def cancel_progress(self, token: types.ProgressToken) -> None:
        if cancel := self._cancellers.get(token):
            cancel()

    @contextmanager
    def progress(
        self,
        title: str,
        message: str = "",
        token: types.ProgressToken | None = None,
        measured: bool = False,
        cancel: Callable[[], object] | None = None,
    ) -> Iterator[Callable[[str, int], None]]:
        """Shows that work is going on. If `measured`, the function that it gives reports how far it is."""
        lock = threading.Lock()
        state, reported = "waiting", -math.inf
        name = token if token is not None else str(uuid.uuid4())

        def send(value: object) -> None:
            self.protocol.notify(types.PROGRESS, types.ProgressParams(name, value))

        def begin() -> None:
            nonlocal state
            with lock:
                send(
                    types.WorkDoneProgressBegin(
                        title,
                        cancellable=bool(cancel) or None,
                        message=message or None,
                        percentage=0 if measured else None,
                    )
                )
                # An editor keeps a token that it has created until that token ends.
                if state == "finished":
                    send(types.WorkDoneProgressEnd())
                else:
                    state = "shown"

        def report(text: str, percentage: int) -> None:
            nonlocal reported
            if state == "shown" and time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                send(types.WorkDoneProgressReport(message=text, percentage=percentage))

        if cancel:
            self._cancellers[name] = cancel
        if token is not None:
            begin()
        elif self.declares("window.work_done_progress"):
            params = types.WorkDoneProgressCreateParams(name)
            created = self.protocol.send_request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params)
            created.add_done_callback(lambda done: None if done.cancelled() or done.exception() else begin())
        try:
            yield report
        finally:
            self._cancellers.pop(name, None)
            with lock:
                if state == "shown":
                    send(types.WorkDoneProgressEnd())
                state = "finished"
