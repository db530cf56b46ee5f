"""Each hazard as data: its places, the invocations that meet it, and their numbers.

`kernel/wording.py` turns one into a diagnostic.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import Type
from spirv_mlir.kernel.names import Element, Variable
from spirv_mlir.kernel.ordering.gaps import Gap
from spirv_mlir.kernel.rules import AccessKind


class Invocation(NamedTuple):
    """A workgroup's index in the launch and an invocation's in the workgroup, both with x running fastest."""

    group: int
    local: int


class Witness(NamedTuple):
    """One invocation at one op. The open `calls` and the `rounds` of the open loops are outermost first."""

    op: Op
    invocation: Invocation
    calls: tuple[Op, ...] = ()
    # Each loop's op and its round, from 0. Empty where a machine has not kept them.
    rounds: tuple[tuple[Op, int], ...] = ()


class Purpose(Enum):
    """What an undefined value must not reach."""

    BUFFER = "a buffer"
    BRANCH = "a branch"
    ADDRESS = "an address"
    ATOMIC = "an atomic"


class Sink(NamedTuple):
    op: Op
    purpose: Purpose


class Race(NamedTuple):
    """The witness makes the later of two accesses, and `gap` says why nothing orders them."""

    witness: Witness
    kind: AccessKind
    earlier: Witness
    earlier_kind: AccessKind
    element: Element
    storage: str
    # None for a race that would happen without some barrier.
    gap: Gap | None


class Divergence(NamedTuple):
    """`arrived` of the scope's `expected` invocations are at an op; `absent` is not, and left at `branch`."""

    witness: Witness
    absent: Invocation
    arrived: int
    expected: int
    scope: str
    branch: Op | None


class Overrun(NamedTuple):
    """The operand of `chain` at `position` is `picked`, where the `container` has `length` parts."""

    witness: Witness
    kind: AccessKind
    chain: Op
    position: int
    picked: int
    length: int | None
    container: Type
    variable: Variable | None


class OutsideMemory(NamedTuple):
    """An access to `extent` bytes from `element` on, whose variable has only `size`."""

    witness: Witness
    kind: AccessKind
    element: Element
    extent: int
    size: int
    chain: Op | None


class StrayAddress(NamedTuple):
    witness: Witness
    kind: AccessKind
    address: int


class UnsetRead(NamedTuple):
    witness: Witness
    element: Element
    sink: Sink


class Undefined(NamedTuple):
    """`reason` is formatted with `numbers`. Without a `sink`, the op itself is the fault."""

    witness: Witness
    reason: str
    numbers: Sequence[object] = ()
    sink: Sink | None = None
    # The reason is an index outside a vector or a matrix that is a value.
    is_bad_index: bool = False


class Forbidden(NamedTuple):
    """`decoration` is `NonWritable` or `NonReadable`."""

    witness: Witness
    kind: AccessKind
    element: Element
    decoration: str


class Endless(NamedTuple):
    """The witness is at the loop, and `test` is a branch that could have left it.

    With `steps`, nothing shows that it never ends, but it has run for longer than the user allows.
    """

    witness: Witness
    test: Op | None
    steps: int = 0


Finding = (
    Race | Divergence | Overrun | OutsideMemory | StrayAddress | UnsetRead | Undefined | Forbidden | Endless
)
_CODES: dict[type, str] = {
    Race: "data-race",
    Divergence: "divergent-barrier",
    Overrun: "out-of-bounds",
    OutsideMemory: "out-of-bounds",
    StrayAddress: "out-of-bounds",
    UnsetRead: "uninitialized-read",
    Undefined: "undefined-result",
    Forbidden: "forbidden-access",
    Endless: "endless-loop",
}
HAZARD_CODES = frozenset(_CODES.values())
# A code and an op. It names the same fault in every launch of a kernel.
Key = tuple[str, Op]


def code_of(finding: Finding) -> str:
    is_bad_index = isinstance(finding, Undefined) and finding.is_bad_index
    return "out-of-bounds" if is_bad_index else _CODES[type(finding)]


class Findings:
    """The first finding for each code and op, in the order met, with how often that hazard happened."""

    def __init__(self) -> None:
        self.first: dict[Key, Finding] = {}
        self.counts: dict[Key, int] = {}

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.first.values())

    def __len__(self) -> int:
        return len(self.first)

    def add(self, code: str, op: Op, finding: Callable[[], Finding], count: int = 1) -> None:
        """`finding` is called only the first time."""
        if (key := (code, op)) not in self.first:
            self.first[key] = finding()
        self.counts[key] = self.counts.get(key, 0) + count

    def add_race(self, op: Op, earlier: Op, race: Callable[[], Race], count: int = 1) -> None:
        """In a loop two ops race in both orders, which is one fault."""
        mirrored = None if ("data-race", op) in self.first else self.first.get(("data-race", earlier))
        is_known = isinstance(mirrored, Race) and mirrored.earlier.op is op
        self.add("data-race", earlier if is_known else op, race, count)
