"""pygls's protocol, changed so that answers may come from other threads and keystrokes skip its converter."""

from __future__ import annotations

import io
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from enum import Enum, EnumMeta
from typing import Any, BinaryIO

from lsprotocol import types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInternalError,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcRequestCancelled,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import LanguageServerProtocol

from spirv_mlir.lsp.protocol.json_text import Json, to_json

logger = logging.getLogger(__name__)


class RequestFailed(JsonRpcException):
    """A request that was understood but cannot be done. Its message is for the user."""

    CODE = types.LSPErrorCodes.RequestFailed.value


class ServerCancelled(JsonRpcException):
    """A request that is not worth its cost. Editors show nothing for it."""

    CODE = types.LSPErrorCodes.ServerCancelled.value


class Input(io.RawIOBase):
    """Calls `drained` each time that all messages read so far are handled, before it waits for more."""

    def __init__(self, stream: io.BufferedIOBase, drained: Callable[[], None]) -> None:
        self._stream, self._drained = stream, drained

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._drained()
        return self._stream.readinto1(buffer)


class Output:
    """Writes whole messages, one at a time."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.lock = threading.RLock()

    def write(self, data: bytes) -> None:
        # If the editor is gone, the end of the input stops the server.
        with self.lock, suppress(OSError, ValueError):
            rest = memoryview(data)
            while rest:
                rest = rest[self._stream.write(rest) or 0 :]
            self._stream.flush()

    def send(self, body: str) -> None:
        """Frames JSON that is all ASCII."""
        self.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())

    def close(self) -> None:
        pass


def _member_or_value(value: object, kind: type[Enum]) -> object:
    return next((member for member in kind if member.value == value), value)


class Protocol(LanguageServerProtocol):
    """`raw` notifications get their parameters as JSON. `deferred` requests return a future."""

    def __init__(self, server: Any, converter: Any) -> None:
        super().__init__(server, converter)
        # The protocol may gain values, and tells us to pass over those that we do not know.
        for each in vars(types).values():
            if isinstance(each, EnumMeta):
                converter.register_structure_hook(each, _member_or_value)
        # `OpenFile.workspace_edit` makes these as plain data, since one may be very long.
        converter.register_unstructure_hook(types.WorkspaceEdit, lambda edit: edit)
        self.raw: dict[str, Callable[[Any], None]] = {}
        self.deferred: dict[str, Callable[[Any], Future[Any]]] = {}
        self.is_initialized = self.is_shut_down = False
        self.plain, self.typed = converter.unstructure, converter.structure
        self._unanswered: dict[int | str, Future[Any]] = {}

    def to_json(self, value: object) -> Json:
        return to_json(value, self.plain)

    def structure_message(self, data: dict[str, Any]) -> Any:
        if "jsonrpc" not in data or data.get("method") in self.raw:
            return data
        try:
            return super().structure_message(data)  # type: ignore[no-untyped-call, unused-ignore]
        except JsonRpcException:
            # pygls would leave the request unanswered.
            if "id" in data and "method" in data:
                self._refuse(data["id"], JsonRpcInvalidParams(f"malformed parameters for `{data['method']}`"))
            return None

    def handle_message(self, message: Any) -> None:
        if isinstance(message, dict):
            if self.is_initialized and not self.is_shut_down and message.get("method") in self.raw:
                self.raw[message["method"]](message["params"])
        elif not hasattr(message, "jsonrpc"):
            return
        elif hasattr(message, "id") and hasattr(message, "method"):
            self._take_request(message)
        elif getattr(message, "method", None) == types.CANCEL_REQUEST:
            if future := self._unanswered.get(message.params.id):
                future.cancel()
        else:
            super().handle_message(message)

    def _take_request(self, request: Any) -> None:
        if self.is_shut_down:
            self._refuse(request.id, JsonRpcInvalidRequest("the server is shutting down"))
        elif not self.is_initialized and request.method != types.INITIALIZE:
            self._refuse(request.id, JsonRpcServerNotInitialized("send `initialize` first"))
        elif request.method in self.deferred:
            self._defer(request.id, request.method, request.params)
        else:
            self.is_initialized = True
            if request.method == types.SHUTDOWN:
                self.is_shut_down = True
                for future in self._unanswered.copy().values():
                    future.cancel()
            super().handle_message(request)

    def _defer(self, identifier: int | str, method: str, params: Any) -> None:
        try:
            future = self.deferred[method](params)
        except Exception as error:
            future = Future()
            future.set_exception(error)
        self._unanswered[identifier] = future
        future.add_done_callback(lambda done: self._answer(identifier, method, done))

    def _answer(self, identifier: int | str, method: str, future: Future[Any]) -> None:
        self._unanswered.pop(identifier, None)
        if future.cancelled():
            self._refuse(identifier, JsonRpcRequestCancelled("the request was cancelled"))
            return
        try:
            self._reply(identifier, result=future.result())
        except JsonRpcException as error:
            self._refuse(identifier, error)
        except Exception as error:
            logger.exception("%s failed", method)
            message = f"internal error in `{method}`: {error!r}; please report it, with the server's log"
            self._refuse(identifier, JsonRpcInternalError(message))

    def _refuse(self, identifier: int | str, error: JsonRpcException) -> None:
        self._reply(identifier, error=error.to_response_error())

    def _reply(self, identifier: int | str, **outcome: Any) -> None:
        assert isinstance(self.writer, Output)
        reply = {"jsonrpc": self.VERSION, "id": identifier, **outcome}
        self.writer.send(self.to_json(reply))
