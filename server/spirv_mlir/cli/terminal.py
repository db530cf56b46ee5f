"""Colour, harmless text and the progress bar."""

from __future__ import annotations

import os
import sys
import time
from typing import TYPE_CHECKING, NoReturn, TextIO

if TYPE_CHECKING:
    from tqdm import tqdm

BOLD, DIM, RED, GREEN, YELLOW, BLUE, CYAN = "1", "2", "1;31", "32", "1;33", "1;34", "1;36"
_BAR_DELAY_SECONDS = 0.5


def harmless(text: str) -> str:
    """Spells out what could steer a terminal or reorder a line: escapes, line ends, direction marks."""
    if text.isprintable():
        return text
    return "".join([each if each.isprintable() else ascii(each)[1:-1] for each in text])


def _understands_escapes(stream: TextIO) -> bool:
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32":
        os.system("")  # Starting a shell switches the console's escape handling on.
    return True


def wants_colour(stream: TextIO, choice: str = "auto") -> bool:
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR"):
        return False
    return os.environ.get("FORCE_COLOR", "") not in ("", "0") or _understands_escapes(stream)


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour and text else text


def complain(message: str) -> None:
    """Tells on stderr why a command, or its work on one file, failed."""
    lines = "\n".join(map(harmless, message.split("\n")))
    print(f"spirv-mlir: {paint('error', RED, wants_colour(sys.stderr))}: {lines}", file=sys.stderr)


def internal_error(error: Exception) -> str:
    """The message for a fault of our own. `SPIRV_MLIR_DEBUG` asks for its traceback instead."""
    if os.environ.get("SPIRV_MLIR_DEBUG"):
        raise error
    return f"internal error: {error!r}; please report it, with the output under SPIRV_MLIR_DEBUG=1"


class Progress:
    """A bar on a terminal's stderr. It appears, and tqdm is loaded, only once the work has proved long.

    Use it as `with closing(Progress(total, "launches")) as bar`. `bar.show` serves as a `(done, total)`
    callback, for work whose size is not known at the start.
    """

    def __init__(self, total: int = 0, unit: str = "files") -> None:
        self._total, self._unit = total, unit
        self._done = 0
        self._enabled = (total > 1 or unit != "files") and _understands_escapes(sys.stderr)
        self._due = time.monotonic() + _BAR_DELAY_SECONDS
        self._bar: tqdm[NoReturn] | None = None

    def advance(self, steps: int = 1) -> None:
        self.show(self._done + steps)

    def show(self, done: int, total: int | None = None, detail: str = "") -> None:
        """`detail` shows that a long step goes on."""
        self._done, self._total = done, total or self._total
        if self._bar is not None:
            self._bar.set_postfix_str(detail, refresh=False)
            self._bar.total = self._total
            self._bar.update(done - self._bar.n)
        elif self._enabled and time.monotonic() >= self._due:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # Its thread would make forking a worker unsafe.
            sys.stdout.flush()
            layout = "|{bar:24}| {n}/{total} {unit}, {remaining} left{postfix}"
            self._bar = tqdm(
                total=self._total, initial=done, unit=self._unit, bar_format=layout, leave=False, miniters=0
            )

    def close(self) -> None:
        """Wipes the bar, so that something else can be printed. The next step draws it again."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None
