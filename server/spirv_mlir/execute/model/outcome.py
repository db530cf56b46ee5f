"""What is asked of a whole program, and what came of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.execute.arrays import as_numbers
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.values import Dispatch
from spirv_mlir.kernel.launch.request import Request, Triple
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.simulator.memory.host import Binding
from spirv_mlir.simulator.memory.storage import Allocation
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.diagnostics import Report

# An array, or the text of `iree-run-module`'s flag.
Argument = Array | str


class Call(NamedTuple):
    """Of `request`, only the subgroup size, the tolerances and the limit on steps count."""

    function: str | None = None
    inputs: Sequence[Argument] = ()
    expected: Sequence[Argument | None] = ()
    request: Request = Request()
    # `vulkan`, `vulkan:NAME|INDEX`, or the path of the source model, with more flags for its compiler.
    against: str | None = None
    compiler_flags: Sequence[str] = ()


class Ready(NamedTuple):
    """A dispatch that is about to run: `Simulation(launch, bindings)` runs it."""

    number: int
    dispatch: Dispatch
    launch: Launch
    bindings: Mapping[Slot, Binding]

    def copied_bindings(self) -> dict[Slot, Binding]:
        """For a simulation that leaves the model's memory as it is. Overlaps and unset bytes are kept."""
        copies = {}
        for old in {each.allocation for each in self.bindings.values()}:
            copies[old] = Allocation(old.size)
            copies[old].put_bytes(0, old.contents, old.unset_bytes(0, old.size))
        return {
            slot: each._replace(allocation=copies[each.allocation]) for slot, each in self.bindings.items()
        }


@dataclass
class Ran:
    """`differs` is None where nothing was compared."""

    entry: str
    op: Op
    groups: Triple
    push: Sequence[int | None]
    has_hazard: bool = False
    differs: bool | None = None


class Tensor(NamedTuple):
    """`element` is the type as MLIR spells it."""

    array: Array
    element: str

    @property
    def numbers(self) -> Array:
        return as_numbers(self.array, self.element == "bf16")


@dataclass
class ModelOutcome:
    """Without a `function`, the `reports` are `lint`'s errors, and nothing ran."""

    reports: list[Report]
    function: Op | None = None
    # For each report, the index of its dispatch.
    blamed: list[int | None] = field(default_factory=list)
    dispatches: list[Ran] = field(default_factory=list)
    results: list[Tensor] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    expectations: int = 0
    expectations_met: int = 0
    # What the dispatches were held against, and the bytes that the first one that differs should have left.
    reference: str | None = None
    mended: dict[Slot, Array] = field(default_factory=dict)

    @property
    def first_wrong(self) -> int | None:
        """The first dispatch that differs, or else the first that has a finding."""
        differing = (index for index, each in enumerate(self.dispatches) if each.differs)
        return next(differing, min((index for index in self.blamed if index is not None), default=None))
