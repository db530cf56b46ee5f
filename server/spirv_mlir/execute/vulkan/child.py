"""Our end of the process that holds the driver."""

from __future__ import annotations

import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from spirv_mlir.execute.processes import kill_with_children
from spirv_mlir.execute.vulkan.messages import DeviceError
from spirv_mlir.text.interruption import checkpoint
from spirv_mlir.text.wording import shortened

# With our own path, and not the working folder, which may hold anybody's `vulkan.py`.
_START = "import sys; sys.path[:] = sys.argv[1:]; from spirv_mlir.execute.vulkan.worker import serve; serve()"
_POLL_SECONDS, _EXIT_SECONDS = 0.05, 5
_GONE = object()


class Child:
    """After `call` has raised anything, the process is gone."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        # In a session of its own, so that Ctrl-C reaches only us.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *filter(None, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )

    def call(self, method: str, *arguments: object, seconds: float) -> Any:
        """Calls a method of the worker's `Driver`."""
        replies: SimpleQueue[object] = SimpleQueue()
        # Writing can block as well as reading.
        threading.Thread(target=self._exchange, args=((method, arguments), replies), daemon=True).start()
        try:
            reply = self._wait(replies, seconds)
            if reply is _GONE:
                raise DeviceError(self._cause_of_death())
            if isinstance(reply, DeviceError):
                raise reply
        except BaseException:
            self.close()
            raise
        return reply

    def close(self) -> None:
        kill_with_children(self._process)
        # A process that is stuck in the kernel's driver cannot be killed, and is left behind.
        with suppress(subprocess.TimeoutExpired, OSError):
            self._process.wait(_EXIT_SECONDS)
            for stream in (self._log, self._process.stdout, self._process.stdin):
                assert stream
                stream.close()

    def _exchange(self, request: object, replies: SimpleQueue[object]) -> None:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(request, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            replies.put(pickle.load(self._process.stdout))
        except (OSError, EOFError, ValueError, pickle.PickleError):
            replies.put(_GONE)

    @staticmethod
    def _wait(replies: SimpleQueue[object], seconds: float) -> object:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(Empty):
                return replies.get(timeout=_POLL_SECONDS)
            checkpoint()
        raise DeviceError(
            f"the Vulkan driver did not finish in {seconds:g} seconds, and was stopped; "
            "the simulator shows whether the kernel has an endless loop"
        )

    def _cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        status = self._process.returncode or 0
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._log.seek(max(self._log.seek(0, 2) - 1000, 0))
        words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return (
            f"the Vulkan driver crashed ({how}{': ' + shortened(words, 200) if words else ''}); "
            "`spirv-mlir lint --target-env vulkan1.3` and the simulator show whether the kernel is at fault"
        )
