"""Keeps the first lines that a kernel prints."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from spirv_mlir.kernel.findings import Invocation
from spirv_mlir.simulator.batch import Batch, Observer

MAX_PRINTED_LINES = 1000


class Printed(Observer):
    def __init__(self) -> None:
        self.lines: list[str] = []

    def print(self, batch: Batch, lines: Iterable[tuple[Invocation, str]]) -> None:
        self.lines += [text for _, text in islice(lines, MAX_PRINTED_LINES - len(self.lines))]
