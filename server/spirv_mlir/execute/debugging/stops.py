"""Where a debugger can stand, and what it is asked to look for on its way."""

from __future__ import annotations

from enum import Enum, IntEnum, auto
from typing import NamedTuple

from spirv_mlir.execute.debugging.lines import Positions
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel import findings as found
from spirv_mlir.kernel.findings import Finding, Invocation
from spirv_mlir.simulator.observers.watching import Watched


class Phase(IntEnum):
    """Several stops may fall between the same two steps. They come in this order."""

    AFTER_ACCESS, AT_LINE, BEFORE_HAZARD = range(3)


class Moment(NamedTuple):
    clock: int
    phase: Phase


class Reason(Enum):
    ENTRY = auto()
    STEP = auto()
    BREAKPOINT = auto()
    DATA = auto()
    HAZARD = auto()
    # The other half of the hazard that the user ran back from.
    CAUSE = auto()
    PAUSE = auto()
    END = auto()
    # The simulator cannot go on.
    REFUSAL = auto()


class Stop(NamedTuple):
    moment: Moment
    reason: Reason
    invocation: Invocation
    text: str = ""
    breakpoints: tuple[int, ...] = ()
    findings: tuple[Finding, ...] = ()


class Goal(NamedTuple):
    """An invocation at one of some steps. Once it has returned, it `hands_over` to whoever starts a line."""

    invocation: Invocation
    points: Positions
    reason: Reason = Reason.STEP
    hands_over: bool = True


class Cause(NamedTuple):
    """The op that led to a hazard, the last time that an invocation ran it, or reached `watched` with it."""

    op: Op
    invocation: Invocation
    text: str
    watched: Watched | None = None


def cause_of(finding: Finding) -> Cause | None:
    witness = finding.witness
    if isinstance(finding, found.Race):
        watched = Watched(finding.element.variable, finding.element.offset, 1, on_read=True)
        return Cause(finding.earlier.op, finding.earlier.invocation, "the other access of the race", watched)
    if isinstance(finding, found.Divergence) and finding.branch:
        return Cause(finding.branch, finding.absent, "the branch where they part")
    if isinstance(finding, found.Overrun):
        return Cause(finding.chain, witness.invocation, "the index that is out of bounds")
    if isinstance(finding, found.UnsetRead):
        return Cause(witness.op, witness.invocation, "the read of what is unset")
    if isinstance(finding, found.Undefined) and finding.sink:
        return Cause(witness.op, witness.invocation, "the op whose result is undefined")
    return None
