"""Messages in and out. A thread reads, so that a request can interrupt a run."""

from __future__ import annotations

import json
import threading
from contextlib import suppress
from http.client import HTTPException, parse_headers
from itertools import count
from queue import SimpleQueue
from typing import Any, BinaryIO

Json = dict[str, Any]
_MAX_MESSAGE_BYTES = 16 * 2**20


class Connection:
    """`requests` ends with None. Only one thread may send."""

    def __init__(self, stdin: BinaryIO, stdout: BinaryIO) -> None:
        self._stdin, self._stdout, self._numbers = stdin, stdout, count(1)
        self.requests: SimpleQueue[Json | None] = SimpleQueue()
        self.is_closing = threading.Event()
        # Why the input could not be read any further.
        self.fault = ""
        threading.Thread(target=self._read_all, daemon=True).start()

    def _read(self) -> Json | None:
        headers = parse_headers(self._stdin)
        if not headers and not headers.defects:
            return None
        length = headers.get("Content-Length", "").strip()
        if not length.isdecimal() or int(length) > _MAX_MESSAGE_BYTES:
            raise ValueError(f"a message needs a `Content-Length` of at most {_MAX_MESSAGE_BYTES:,}")
        message = json.loads(self._stdin.read(int(length)))
        if not isinstance(message, dict):
            raise ValueError("a message must be an object")
        return message

    def _read_all(self) -> None:
        try:
            while (message := self._read()) is not None:
                if message.get("type") == "request":
                    if message.get("command") in ("disconnect", "terminate"):
                        self.is_closing.set()
                    self.requests.put(message)
        except (OSError, ValueError, RecursionError, HTTPException) as error:
            self.fault = f"the input is not the Debug Adapter Protocol: {error}"
        self.is_closing.set()
        self.requests.put(None)

    def _send(self, message: Json) -> None:
        body = json.dumps({"seq": next(self._numbers), **message})
        rest = memoryview(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        # If the editor is gone, the end of the input stops the adapter.
        with suppress(OSError, ValueError):
            while rest:
                rest = rest[self._stdout.write(rest) or 0 :]
            self._stdout.flush()

    def event(self, name: str, **body: object) -> None:
        self._send({"type": "event", "event": name, "body": body})

    def _answer(self, request: Json, **outcome: object) -> None:
        asked = {"request_seq": request.get("seq", 0), "command": request.get("command", "")}
        self._send({"type": "response", **asked, **outcome})

    def respond(self, request: Json, body: Json | None) -> None:
        self._answer(request, success=True, body=body or {})

    def refuse(self, request: Json, message: str, is_shown: bool = False) -> None:
        error = {"id": 1, "format": message, "showUser": is_shown}
        self._answer(request, success=False, message=message, body={"error": error})
