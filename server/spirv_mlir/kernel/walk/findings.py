"""What a walk finds: each hazard with the invocations and the numbers that show it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.ir.ops import Op


class Moment(NamedTuple):
    """Where a walk stands: its workgroup, the round (from 0) of each open loop, and the open calls."""

    group: tuple[int, ...]
    rounds: tuple[tuple[Op, int], ...] = ()
    calls: tuple[Op, ...] = ()


class Witness(NamedTuple):
    """One invocation at one op."""

    op: Op
    lane: int
    moment: Moment


class Side(NamedTuple):
    """One of two accesses to the same bytes. `verb` is `reads`, `writes` or `updates`."""

    witness: Witness
    verb: str


class Race(NamedTuple):
    """`barrier` stands between the two, but does not order them."""

    first: Side
    second: Side
    element: str
    storage: str
    barrier: Op | None


class Divergence(NamedTuple):
    """`arrived` of the `expected` invocations are at an op; `absent` is not, having left at `branch`."""

    witness: Witness
    absent: int
    arrived: int
    expected: int
    scope: str
    branch: Op | None


class Overrun(NamedTuple):
    """The operand of `chain` at `position` is `picked`, where the `container` has `length` parts."""

    witness: Witness
    chain: Op
    position: int
    picked: int
    length: int | None
    container: str
    variable: str


class Unset(NamedTuple):
    """A read of what nothing wrote, whose value gets to `sink`. `variable` is the op that declares it."""

    witness: Witness
    element: str
    variable: Op
    sink: Op


class Undefined(NamedTuple):
    """An undefined result that gets to `sink`. `cause` is a key of the checks' wordings."""

    witness: Witness
    cause: str
    operands: Sequence[float]
    sink: Op


class Forbidden(NamedTuple):
    witness: Witness
    decoration: str
    variable: Op


class Endless(NamedTuple):
    """The witness is at the loop, and `test` is a branch that could have left it."""

    witness: Witness
    test: Op | None


class CutShort(NamedTuple):
    """The bound stopped the walk at an op or, with `rounds`, made it pass over that many of a loop."""

    op: Op
    rounds: int = 0


Finding = Race | Divergence | Overrun | Unset | Undefined | Forbidden | Endless | CutShort
