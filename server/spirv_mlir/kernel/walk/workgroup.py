"""The state of one workgroup on its walk, and of the search that walks several."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.lanes.activity import Lanes
from spirv_mlir.kernel.lanes.machine import Subgroup
from spirv_mlir.kernel.walk.findings import CutShort, Finding, Moment, Race
from spirv_mlir.kernel.walk.identities import Identities
from spirv_mlir.kernel.walk.memory import Memory, Shared
from spirv_mlir.kernel.walk.values import State, Taint, blended, first_lane
from spirv_mlir.text.interruption import checkpoint

# The bound on the work for one entry point. A step is an op for all lanes, or as much other work.
_MAX_STEPS = 150_000
# Steps take twice the time and memory with this many lanes.
_MANY_LANES = 512


class Stop(Exception):
    """Nothing more can be shown on this walk."""


class NeedsData(Exception):
    """A suspicion can only be settled by a search that follows data too."""


class Rewrite(NamedTuple):
    """Changes to a kernel's barriers, for a search to try out. New and widened ones order everything."""

    added_before: frozenset[Op] = frozenset()
    widened: frozenset[Op] = frozenset()
    removed: frozenset[Op] = frozenset()


class Search:
    """What the walks through one entry point have in common, and what they have found.

    Without `follows_data`, only integers and pointers are worked out, which is enough to clear most kernels.
    A `subject` is a barrier or a value that someone wants to know all about.
    """

    def __init__(
        self, lanes: Subgroup, follows_data: bool, subject: Op | Value | None, rewrite: Rewrite
    ) -> None:
        self.lanes, self.follows_data, self.subject = lanes, follows_data, subject
        self.rewrite = rewrite
        # It takes short cuts that are good enough to clear a kernel, and gives up at the first suspicion.
        self.is_screening = not follows_data and not isinstance(subject, Value)
        self.groups: tuple[int, ...] | None = None
        self.is_shader = True
        self.findings: dict[tuple[type, Op], Finding] = {}
        # Each workgroup barrier that was reached, with the races that it prevents, by their two ops.
        self.kept_apart: dict[Op, dict[tuple[Op, Op], Race]] = {}
        # Every branch was followed, and every address in shared memory was known.
        self.is_complete = True
        # What the findings rest on, each as the end of "assuming …".
        self.assumptions: dict[str, None] = {}
        # What the subject held, and in which lanes, each time that it was worked out.
        self.seen: list[tuple[State, Lanes]] = []
        self.skipped_code = False

    def assume_defaults(self) -> None:
        self.assumptions["the default of each specialization constant"] = None

    def asks_about(self, barrier: Op) -> bool:
        """Past its first pair, or once no barrier can be shown needless, only a hover wants to know more."""
        return barrier is self.subject or (self.is_complete and not self.kept_apart[barrier])


class Workgroup:
    """`active` lanes run the current op. Where the `unsure` ones are is not known."""

    def __init__(self, search: Search, group: tuple[int, ...], spent: int) -> None:
        self.search, self.spent, self.moment = search, spent, Moment(group)
        self.count, self.subgroup_size = search.lanes.count, search.lanes.machine.lanes
        self.max_steps = _MAX_STEPS * _MANY_LANES // (_MANY_LANES + self.count)
        self.everyone: Lanes = (1 << self.count) - 1
        self.active, self.unsure = self.everyone, 0
        self.values: dict[Value, State] = {}
        # By a global's op, or by a buffer's set and binding.
        self.globals: dict[Hashable, Memory] = {}
        self.shared: list[Shared] = []
        self.addresses: dict[Op, State] = {}
        self.identities = Identities()
        # False once invocations may have waited for each other without a barrier.
        self.finds_races = True
        # The latest branches at which lanes parted, each with the lanes of one way, and all that were there.
        self.partings: list[tuple[Op, Lanes, Lanes]] = []
        # The last control barrier with its lanes, and the memory barriers since.
        self.last_barrier: tuple[Op, Lanes] | None = None
        self.fences: dict[Op, None] = {}
        # The loops whose last round is being walked in place of the second.
        self.repeating: set[Op] = set()
        self._next_checkpoint = 0

    def spend(self, op: Op, steps: int) -> None:
        self.spent += steps
        if self.spent >= self._next_checkpoint:
            self._next_checkpoint = self.spent + 256
            checkpoint()
            if self.spent > self.max_steps:
                place = self.moment.rounds[0][0] if self.moment.rounds else op
                self.report(place, CutShort(place))
                raise Stop

    def need_data(self) -> None:
        if not self.search.follows_data:
            raise NeedsData

    def report(self, op: Op, finding: Finding) -> None:
        if not isinstance(finding, CutShort):
            self.need_data()
        self.search.findings.setdefault((type(finding), op), finding)

    def has_found(self, kind: type, op: Op) -> bool:
        return (kind, op) in self.search.findings

    def use(self, sink: Op, taints: Iterable[Taint], lanes: Lanes) -> None:
        """A value reaches a buffer, a branch, an address or an atomic."""
        for taint in taints:
            if taint.lanes & lanes:
                self.report(taint.op, taint.finding(first_lane(taint.lanes & lanes), sink))

    def blend(self, lanes: Lanes, first: State, second: State) -> State:
        if not lanes or first is second:
            return second
        self.spent += 1 + (self.count >> 5)
        return blended(lanes, first, second, self.count)

    def subgroups(self, lanes: Lanes) -> list[Lanes]:
        """All lanes of each subgroup that has one of these."""
        one = (1 << self.subgroup_size) - 1
        every = [one << first & self.everyone for first in range(0, self.count, self.subgroup_size)]
        return [subgroup for subgroup in every if subgroup & lanes]

    def assume_subgroup_size(self) -> None:
        self.search.assumptions[f"subgroups of {self.subgroup_size}"] = None
