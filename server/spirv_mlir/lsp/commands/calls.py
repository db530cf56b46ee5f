"""What a command is given, and the two ways to run one: on its file's thread, or as a task beside it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from lsprotocol import types
from pygls.exceptions import JsonRpcRequestCancelled

from spirv_mlir.binary.errors import DecodeError
from spirv_mlir.binary.output import Refused
from spirv_mlir.lsp.open_file import OpenFile
from spirv_mlir.lsp.protocol.transport import RequestFailed
from spirv_mlir.lsp.workspace.trust import Trust
from spirv_mlir.text.files import InputError
from spirv_mlir.text.interruption import Interrupted, yielding_to
from spirv_mlir.text.positions import Position

Result = TypeVar("Result")


class Call(NamedTuple):
    file: OpenFile
    place: tuple[int, int] | None
    options: Mapping[str, Any]
    trust: Trust
    progress_token: types.ProgressToken | None

    @property
    def position(self) -> Position:
        """Only for the file's own thread."""
        return self.file.codec.place(*self.place or (0, 0))


Command = Callable[[Call], Future[Any]]


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except (InputError, Refused, DecodeError) as error:
        raise RequestFailed(str(error)) from None


def on_file_thread(work: Callable[[Call], Any]) -> Command:
    return lambda call: call.file.ask(refusals()(lambda _: work(call)))


def in_background(work: Callable[[Future[Any]], Any]) -> Future[Any]:
    future: Future[Any] = Future()

    def run() -> None:
        # The message loop may cancel the future at any moment.
        with suppress(InvalidStateError):
            try:
                future.set_result(work(future))
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Task:
    """Long work that holds up nothing. An edit stops it, as does the file's next task or a cancellation."""

    def __init__(self, call: Call) -> None:
        self.call, self._edits = call, call.file.edits
        self._cancelled = threading.Event()
        if earlier := _latest.get(call.file):
            earlier.set()
        _latest[call.file] = self._cancelled

    def cancel(self) -> None:
        self._cancelled.set()

    def must_stop(self) -> bool:
        return self._cancelled.is_set() or self.call.file.has_changed_since(self._edits)

    def wait_for(self, future: Future[Result]) -> Result:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        while not done.wait(_POLL_SECONDS):
            if self.must_stop():
                raise Interrupted
        return future.result()

    def with_file(self, work: Callable[[OpenFile], Result]) -> Result:
        """Has the file's own thread do some work, unless its text has changed."""

        def unless_stopped(file: OpenFile) -> Result:
            if self.must_stop():
                raise _stopped()
            return work(file)

        answer: Future[Result] = self.call.file.ask(unless_stopped)
        self.call.file.wake()
        return self.wait_for(answer)

    @contextmanager
    def progress(self, title: str, measured: bool = False) -> Iterator[Callable[[str, int], None]]:
        file = self.call.file
        name = os.path.basename(file.path or "")
        with file.client.progress(title, name, self.call.progress_token, measured, self.cancel) as report:
            yield report


_POLL_SECONDS = 0.1
_latest: WeakKeyDictionary[OpenFile, threading.Event] = WeakKeyDictionary()


def as_task(work: Callable[[Task], Any]) -> Command:
    def start(call: Call) -> Future[Any]:
        task = Task(call)

        def run(request: Future[Any]) -> Any:
            request.add_done_callback(lambda _: task.cancel())
            with suppress(Interrupted), refusals(), yielding_to(task.must_stop):
                return work(task)
            raise _stopped()

        return in_background(run)

    return start


def _stopped() -> Exception:
    return JsonRpcRequestCancelled("the run was stopped by an edit, another run or a cancellation")
