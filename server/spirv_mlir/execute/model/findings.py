"""The findings of a whole program, each given once, with the dispatch that first met it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from spirv_mlir.execute.model.footprints import Conflict, Done
from spirv_mlir.execute.model.outcome import ModelOutcome, Ran
from spirv_mlir.execute.outcome import placed
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.wording import VERBS, name_span
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Diagnostic, Note
from spirv_mlir.text.wording import counted

_SHOWN = 4


def index_text(index: int, shape: Sequence[int]) -> str:
    return f"[{','.join(map(str, np.unravel_index(index, tuple(shape) or (1,))))}]"


def wrong_numbers(got: Array, wanted: Array, wrong: Array) -> str:
    """The first few of the elements at the flat indices `wrong`."""
    return "; ".join(
        f"{index_text(index, wanted.shape)} is {got.flat[index]!s}, not {wanted.flat[index]!s}"
        for index in wrong[:_SHOWN].tolist()
    )


def command_name(done: Done) -> str:
    op = done.command.op
    return f"the `{op.name}`" if done.dispatch is None else f"dispatch {done.dispatch}"


def worded_conflict(done: Done, conflict: Conflict, start: int) -> Diagnostic:
    """`start` is where the range that the later command was given begins in the buffer."""
    earlier, old, new, offset = conflict
    place = f"byte {offset - start:,} of " + (f"binding {new.slot[1]}" if new.slot else "its range")
    message = (
        f"{command_name(done)} {VERBS[new.kind]} {place}, which {command_name(earlier)} {VERBS[old.kind]}, "
        "and the two may run at the same time"
    )
    notes = [Note(name_span(earlier.command.op), f"{command_name(earlier)} {VERBS[old.kind]} it here")]
    return Diagnostic(name_span(done.command.op), message, notes, code="data-race")


class ModelFindings:
    def __init__(self, dispatches: Sequence[Ran]) -> None:
        self._dispatches = dispatches
        self._first: dict[object, tuple[Diagnostic, int | None]] = {}
        self._counts: Counter[object] = Counter()

    def add(self, diagnostic: Diagnostic, dispatch: int | None, distinction: object = None) -> None:
        """Findings with one code, one op and one `distinction` are the same."""
        key = (diagnostic.code, diagnostic.span.anchor, distinction)
        self._first.setdefault(key, (diagnostic, dispatch))
        self._counts[key] += 1

    def _with_dispatch(self, diagnostic: Diagnostic, index: int | None, count: int) -> Diagnostic:
        if index is None or diagnostic.message.startswith("dispatch "):
            return diagnostic
        ran = self._dispatches[index]
        more = f" and {counted(count - 1, 'later one')}" if count > 1 else ""
        notes = [Note(name_span(ran.op), f"dispatch {index} is launched here")]
        return diagnostic._replace(
            message=f"in dispatch {index}{more}, {diagnostic.message}",
            related=[*diagnostic.related, *notes[diagnostic.span.anchor is ran.op :]],
        )

    def place(self, document: Document, function: Op, outcome: ModelOutcome) -> None:
        """Puts them in the outcome, in the order in which they happened."""
        for key, (diagnostic, index) in self._first.items():
            for report in placed(
                document, function, [self._with_dispatch(diagnostic, index, self._counts[key])]
            ):
                outcome.reports.append(report)
                outcome.blamed.append(index)
