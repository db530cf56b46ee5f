"""An open file: its Document, and the thread that alone touches it.

The message loop only queues work here. The thread applies every queued edit before it analyses, and it
publishes only while no later edit is waiting. The second tier of checks runs when nothing else does.
"""

from __future__ import annotations

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from pygls.exceptions import JsonRpcContentModified

from spirv_mlir.checks import analyse
from spirv_mlir.lsp.memory import Collector
from spirv_mlir.lsp.protocol.client import Client
from spirv_mlir.lsp.protocol.codec import Codec
from spirv_mlir.lsp.protocol.diagnostics import DiagnosticsWriter
from spirv_mlir.lsp.protocol.token_data import TokenData
from spirv_mlir.lsp.protocol.uris import path_of
from spirv_mlir.lsp.shown import Shown
from spirv_mlir.lsp.turns import Request, Urgency
from spirv_mlir.lsp.workspace.settings import SettingsStore
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.interruption import Interrupted, making_way, yielding_to
from spirv_mlir.text.positions import Position, Range, TextEdit
from spirv_mlir.text.settings import Settings

if TYPE_CHECKING:
    from spirv_mlir.ide.profile_results import ShownProfile
    from spirv_mlir.ide.run_results import ShownRun

logger = logging.getLogger(__name__)

# Work on this many lines takes long enough to be worth a progress message.
_LONG_LINES = 5_000
# The second tier waits this long after other work, so that it does not start between two keystrokes.
_LULL_SECONDS = 0.08
_MAX_PAUSED = 8
# Where VS Code and Neovim show the text of a binary.
_DECODED_SCHEMES = ("spirv-mlir-binary:", "spirv-mlir-decoded:", "spirv-mlir:")


class OpenFile:
    """One without a `version` was read from the disk for a command, and publishes nothing."""

    document: Document
    last_run: ShownRun | None = None
    last_profile: ShownProfile | None = None
    last_tokens: TokenData | None = None
    _shown: Shown

    def __init__(
        self,
        uri: str,
        version: int | None,
        text: str,
        client: Client,
        settings: SettingsStore,
        collector: Collector,
    ) -> None:
        self.uri, self.path, self.client = uri, path_of(uri), client
        self._settings, self._collector, self._encoding = settings, collector, client.encoding
        related = client.declares("text_document.publish_diagnostics.related_information")
        self._writer = DiagnosticsWriter(uri, bool(related))
        # The version of `document`, and the last that the editor has sent.
        self.version = self._newest = version or 0
        self._is_in_editor = version is not None
        # Counted apart from versions, which a client may repeat.
        self.edits = self._edits_applied = 0
        self._closed = self._analysed = False
        self._unpublished = self._from_scratch = True
        self._reports: Sequence[Report] | None = None
        self._jobs: deque[Callable[[], None] | Request] = deque([partial(self._open, text)])
        self._put_off: deque[Request] = deque()
        # Those being answered: each but the last has paused for the next.
        self._requests: list[Request] = []
        self._wakeups: SimpleQueue[None] = SimpleQueue()
        threading.Thread(target=self._work, name=uri, daemon=True).start()

    # These are called from other threads. A queued job waits for `wake`, so that a burst is seen whole.

    def wake(self) -> None:
        if self._jobs:
            self._wakeups.put(None)

    def change(self, version: int, changes: list[dict[str, Any]]) -> None:
        self._newest = version
        self.edits += 1
        self._jobs.append(partial(self._change, version, changes))

    def reconfigure(self) -> None:
        self._jobs.append(self._reconfigure)

    def ask(self, answer: Callable[[OpenFile], Any], urgency: Urgency = Urgency.COMMAND) -> Future[Any]:
        """Answers about the text as it stands now."""
        request = Request(partial(answer, self), urgency, self.edits)
        self._jobs.append(request)
        return request.future

    @property
    def is_busy(self) -> bool:
        """Whether the user is waiting for something. Nobody waits for the second tier."""
        return bool(self._unpublished or self._jobs or self._requests)

    def has_changed_since(self, edits: int) -> bool:
        return self._closed or self.edits != edits

    def close(self, clear: bool = True) -> None:
        with self.client.output.lock:
            self._closed = True
            if clear:
                self.client.output.send(self._writer.cleared(self._newest))
        self._wakeups.put(None)

    # These run on the file's own thread.

    @property
    def codec(self) -> Codec:
        return Codec(self._encoding, self.document.buffer)

    @property
    def is_decoded(self) -> bool:
        """Whether it is a read-only view of a binary."""
        return self.uri.startswith(_DECODED_SCHEMES)

    def look_at(self, start: Position, end: Position | None = None) -> None:
        self._shown.look_at(start, end or start)

    @property
    def run_reports(self) -> Sequence[Report]:
        return self._shown.of_run

    def show_run(self, reports: Sequence[Report], kernel_run: ShownRun | None = None) -> None:
        """Until the next edit or run."""
        had_values = self.last_run is not None
        self._shown.of_run, self.last_run = reports, kernel_run
        self._publish()
        if had_values or kernel_run:
            self.client.refresh("inlay_hint", "code_lens")

    def workspace_edit(self, edits: Iterable[TextEdit]) -> Any:
        """With its version, where the client takes one, so that it is not applied to a later text."""
        converted = self.codec.edits(edits)
        if self._is_in_editor and self.client.declares("workspace.workspace_edit.document_changes"):
            identifier = {"uri": self.uri, "version": self.version}
            return {"documentChanges": [{"textDocument": identifier, "edits": converted}]}
        return {"changes": {self.uri: converted}}

    def showing(self, title: str) -> AbstractContextManager[object]:
        """Shows progress around work that takes the whole file, if that is long."""
        if len(self.document.lines) < _LONG_LINES:
            return nullcontext()
        return self.client.progress(title, os.path.basename(self.path or self.uri))

    def commit_to_answer(self) -> None:
        """From here on the request has effects, so it can no longer be cancelled."""
        if not self._requests[-1].future.set_running_or_notify_cancel():
            raise outdated()

    def _is_behind(self) -> bool:
        return self._closed or self._edits_applied != self.edits

    def _work(self) -> None:
        while not self._closed or self._jobs or self._put_off:
            if self._jobs:
                self._take_jobs()
            elif self._put_off:
                self._run(self._put_off.popleft())
            else:
                self._rest()
        self._reports = self.last_run = self.last_profile = self.last_tokens = None
        self._writer.forget()
        lines = len(self.document.lines)
        del self.document, self._shown
        self._collector.document_dropped(lines)

    def _take_jobs(self) -> None:
        job = self._jobs.popleft()
        if isinstance(job, Request) and job.urgency is Urgency.PATIENT:
            self._put_off.append(job)
        else:
            self._run(job)

    def _rest(self) -> None:
        try:
            self._wakeups.get(
                timeout=_LULL_SECONDS if self._analysed and self._shown.owes_second_tier else None
            )
        except Empty:
            if not self._closed:
                self._run(self._publish_second_tier)

    def _run(self, job: Callable[[], None] | Request) -> None:
        first = not self._analysed
        try:
            if isinstance(job, Request):
                self._answer(job)
            else:
                job()
            if self._unpublished and not self._is_behind():
                self._publish()
        except Exception:
            logger.exception("a job for %s failed", self.uri)
        self._collector.after_job(all_live=first)

    def _open(self, text: str) -> None:
        # So that this file reuses the memory of closed ones.
        self._collector.tidy()
        self.document = analyse(text, self._own_settings())
        self._shown = Shown(self.document, self.path)

    def _own_settings(self) -> Settings:
        settings = self._settings.for_path(self.path)
        # Whoever made a binary cannot choose how its text is spelled.
        return settings._replace(ignore=(*settings.ignore, "portability")) if self.is_decoded else settings

    def _reconfigure(self) -> None:
        settings = self._own_settings()
        if settings != self.document.settings:
            self.document.configure(settings)
            self._reports, self._unpublished, self._from_scratch = None, True, True

    def _change(self, version: int, changes: list[dict[str, Any]]) -> None:
        self._edits_applied += 1
        self.version, self._reports, self._unpublished = version, None, True
        self._shown.of_run, self.last_run, self.last_profile = (), None, None
        for change in changes:
            text, where = change["text"], change.get("range")
            if where is None:
                self.document.replace(text)
                self._from_scratch = True
                self._writer.forget()
                continue
            place = self.codec.place
            start, end = (place(where[side]["line"], where[side]["character"]) for side in ("start", "end"))
            lines = self.document.buffer.lines
            if not (text.isascii() and lines[start.line].isascii() and lines[end.line].isascii()):
                self._writer.forget()
            self.document.edit(Range(start, end), text)

    def _answer(self, request: Request) -> None:
        future = request.future
        self._requests.append(request)
        # The message loop may cancel the future at any moment.
        with suppress(InvalidStateError):
            try:
                is_repeated = request.urgency in (Urgency.AUTOMATIC, Urgency.PATIENT)
                if (is_repeated or request.started) and self.has_changed_since(request.edits):
                    raise outdated()
                if not future.cancelled():
                    if self._is_in_editor:
                        self._analyse()
                    request.started = time.monotonic()
                    with yielding_to(self._must_stop), making_way(self._make_way):
                        result = request.answer()
                    future.set_result(result)
            except Interrupted:
                request.restarts += 1
                is_patient = request.urgency is Urgency.PATIENT
                self._put_off.insert(len(self._put_off) if is_patient else 0, request)
            except Exception as error:
                future.set_exception(error)
        self._requests.pop()

    def _must_stop(self) -> bool:
        request = self._requests[-1]
        if request.future.cancelled():
            return True
        if request.urgency is Urgency.COMMAND:
            return False
        if self._is_behind():
            return request.yields_to_edits
        return bool(self._jobs) and not request.has_paused and request.has_had_its_turn

    def _make_way(self) -> None:
        """Answers the requests that wait, up to the first edit, which must not change the tree meanwhile."""
        request, jobs = self._requests[-1], self._jobs
        request.has_paused = True
        if self._must_stop():
            raise Interrupted
        while jobs and isinstance(jobs[0], Request) and len(self._requests) < _MAX_PAUSED:
            self._take_jobs()

    def _analyse(self) -> Sequence[Report]:
        if self._reports is None:
            with self.showing("Analysing") if self._from_scratch else nullcontext():
                self._analysed, self._from_scratch = True, False
                self._reports = self._shown.first_tier()
        return self._reports

    def _publish_second_tier(self) -> None:
        try:
            with yielding_to(lambda: self._jobs or self._closed):
                reports = self._shown.second_tier()
        except Interrupted:
            return
        if [report[:5] for report in reports] != [report[:5] for report in self._reports or ()]:
            self._reports, self._unpublished = reports, True
            self._publish()
        self.client.refresh(*self._shown.newly_offered())

    def _publish(self) -> None:
        if not self._is_in_editor:
            return
        message = self._writer.message(self.version, self._shown.with_run(self._analyse()), self.codec)
        with self.client.output.lock:
            if not self._is_behind():
                self._unpublished = False
                self.client.output.send(message)


def outdated() -> Exception:
    return JsonRpcContentModified("the text has changed since the request")
