"""`run --watch`."""

from __future__ import annotations

import argparse
import os

from spirv_mlir.cli.terminal import harmless
from spirv_mlir.execute.outcome import Outcome


class Watch:
    """Without the flag it has no observer and prints nothing."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.observers = []
        if options.watch:
            from spirv_mlir.execute.debugging.writes import WriteLog

            self.observers.append(WriteLog(options.watch, options.file or ""))

    def as_text(self, outcome: Outcome) -> str:
        rows = []
        for log in self.observers if outcome.seconds is not None else ():
            for (file, number), _, who, element, value in log.writes:
                place = f"{os.path.basename(file)}:{number}" if file else str(number)
                rows.append(f"{place:>6} | {who} writes {element} = {value}")
            if more := log.count - len(log.writes):
                rows.append(f"and {more:,} more writes")
            rows.append("" if log.count else "nothing wrote what is watched")
        return "".join(harmless(row) + "\n" for row in rows)

    def as_json(self) -> dict[str, object]:
        writes = [
            {
                "line": each.mlir_line,
                "source": {"path": each.line.file, "line": each.line.number} if each.line.file else None,
                "invocation": each.invocation,
                "element": each.element,
                "value": each.value,
            }
            for log in self.observers
            for each in log.writes
        ]
        return {"writes": writes} if self.observers else {}
