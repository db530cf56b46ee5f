"""How another program ended, and ending it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from contextlib import suppress

# Windows gives a crashed program the code of its exception, such as 0xC0000005, as its status.
_FIRST_EXCEPTION_CODE = 0x80000000


def has_crashed(status: int) -> bool:
    return status < 0 or status >= _FIRST_EXCEPTION_CODE


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """For a process started with `start_new_session`. A tool that pip installs is the child of a script."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            for each in [parent, *parent.children(recursive=True)]:
                with suppress(psutil.Error):
                    each.kill()
    else:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
