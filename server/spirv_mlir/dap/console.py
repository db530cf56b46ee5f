"""What goes to the client's debug console."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from spirv_mlir.dap.connection import Connection, Json
from spirv_mlir.simulator.observers.printing import MAX_PRINTED_LINES


class Console:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._room = connection, MAX_PRINTED_LINES

    def say(self, text: str, category: str = "console", place: Json | None = None) -> None:
        self._connection.event("output", category=category, output=text + "\n", **(place or {}))

    def make_room(self) -> None:
        self._room = MAX_PRINTED_LINES

    def print(self, lines: Iterable[str]) -> None:
        """A kernel may print millions of lines, so each run shows its first."""
        if self._room < 0:
            return
        taken = list(islice(lines, self._room + 1))
        for line in taken[: self._room]:
            self.say(line.removesuffix("\n"), "stdout")
        self._room -= len(taken)
        if self._room < 0:
            self.say(f"that was {MAX_PRINTED_LINES:,} lines; the rest until the next stop are left out")
