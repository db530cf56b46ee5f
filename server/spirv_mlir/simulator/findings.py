"""The hazards that a run meets: one for each place, with how often it happened there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.text.diagnostics import Diagnostic, Note
from spirv_mlir.text.statement import Span

Notes = Sequence[tuple[Op, str]]
# What an invocation did, to follow its name, and the other places that matter.
Account = tuple[str, Notes]


class Invocation(NamedTuple):
    """A workgroup's index in the launch and an invocation's in the workgroup, both with x running fastest."""

    group: int
    local: int


@dataclass
class Hazard:
    code: str
    op: Op
    invocation: Invocation
    message: str
    notes: Notes
    count: int = 0

    def diagnostic(self) -> Diagnostic:
        times = f" ({self.count:,} times here)" if self.count > 1 else ""
        related = [Note(_place(op), text) for op, text in self.notes if op is not self.op]
        return Diagnostic(_place(self.op), self.message + times, related, code=self.code)


def _place(op: Op) -> Span:
    return op.at(op.form.name_span)


def coordinates(index: int, extents: Sequence[int]) -> str:
    rest, x = divmod(index, extents[0])
    z, y = divmod(rest, extents[1])
    return f"({x},{y},{z})"


class Findings:
    def __init__(self, groups: Sequence[int], workgroup_size: Sequence[int]) -> None:
        self._groups, self._size = groups, workgroup_size
        self.hazards: dict[tuple[str, Op], Hazard] = {}

    def name(self, invocation: Invocation, beside: Invocation | None = None) -> str:
        """Leaves out the workgroup if there is only one, or if the one `beside` has just named it."""
        local = coordinates(invocation.local, self._size)
        if max(self._groups) == 1 or (beside and beside.group == invocation.group):
            return local
        return f"{local} of workgroup {coordinates(invocation.group, self._groups)}"

    def add(self, code: str, op: Op, who: Invocation, count: int, account: Callable[[], Account]) -> None:
        if (code, op) not in self.hazards:
            text, notes = account()
            self.hazards[code, op] = Hazard(code, op, who, f"invocation {self.name(who)} {text}", notes)
        self.hazards[code, op].count += count
