"""One launch, which can stop after any instruction and go on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from math import prod
from sys import maxsize

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.kernel.findings import Findings
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.batch import Batch, Events, Observer
from spirv_mlir.simulator.compiling import Compiled, compiled
from spirv_mlir.simulator.machine import Machine
from spirv_mlir.simulator.memory.host import Binding, HostMemory
from spirv_mlir.simulator.memory.made_up import DataMaker, made_up_bytes
from spirv_mlir.text.interruption import checkpoint

MAX_INVOCATIONS, MAX_WORKGROUPS, MAX_SUBGROUP_SIZE = 1 << 12, (1 << 22) - 2, 128
# Longer arrays leave the processor's cache, and shorter ones spend their time in Python.
_BATCH_INVOCATIONS, _BATCH_BYTES = 1 << 15, 256 * 2**20
# The steps between two looks at whether the user has cancelled.
_STEPS_PER_SLICE = 256


def _check_limits(launch: Launch) -> None:
    for count, limit, what in (
        (prod(launch.workgroup_size), MAX_INVOCATIONS, "invocations in a workgroup"),
        (prod(launch.groups), MAX_WORKGROUPS, "workgroups"),
    ):
        if count > limit:
            raise Refusal(f"the launch has {count:,} {what}, and the simulator's limit is {limit:,}")
    if (lanes := launch.subgroup_size) > MAX_SUBGROUP_SIZE or lanes & lanes - 1:
        raise Refusal(f"the subgroup size is {lanes}, and must be a power of two up to {MAX_SUBGROUP_SIZE}")


class Simulation:
    """Raises `Refusal`, before anything runs where it can, for what cannot be simulated.

    It changes the allocations of its `bindings`, and makes up the buffers that it lacks. Workgroups run in
    batches whose size follows from the launch alone, so a launch plays the same way whoever watches it.
    With a `sample`, only those workgroups run. One that passes `max_steps` counts as endless.
    The `kept` registers are never cleared, which may make the batches smaller.
    """

    def __init__(
        self,
        launch: Launch,
        bindings: Mapping[Slot, Binding],
        observers: Sequence[Observer] = (),
        *,
        aliases: Mapping[Slot, Slot] = {},
        make_up: DataMaker = made_up_bytes,
        sample: Sequence[int] | None = None,
        max_steps: int | None = None,
        kept: frozenset[int] = frozenset(),
    ) -> None:
        _check_limits(launch)
        self.launch, self.observers, self._max_steps = launch, list(observers), max_steps or maxsize
        kernel = launch.function, launch.spec, launch.subgroup_size
        self.compiled = Compiled(*kernel, kept) if kept else compiled(*kernel)
        self.program = self.compiled.program
        self.host = HostMemory(launch, bindings, aliases, make_up)
        self.host.written = self.program.written_slots
        self.findings, self._events = Findings(), Events(observers)
        self.groups = range(prod(launch.groups)) if sample is None else sample
        size, (each, shared) = prod(launch.workgroup_size), self.compiled.footprint
        self.batch_groups = max(min(_BATCH_INVOCATIONS // size, _BATCH_BYTES // (each * size + shared)), 1)
        self.groups_done = self._clock_before = 0
        # An endless loop ended it, so later workgroups have not run.
        self.has_stopped_early = False
        self.machine = self._next_machine()
        # Freeing one large block makes glibc keep temporaries for reuse. Faulting each in afresh takes 30% of
        # the time of a 1024 by 1024 by 256 matmul.
        np.empty(31 << 20, np.uint8)

    @property
    def batch(self) -> Batch:
        return self.machine.batch

    @property
    def clock(self) -> int:
        """The steps so far. Each is one instruction, or the exit of a block, for all active invocations."""
        return self._clock_before + self.machine.clock

    @property
    def is_done(self) -> bool:
        return not self.machine.is_running or self.groups_done == len(self.groups)

    def end_at(self, clock: int) -> None:
        """For a launch that other simulations have run to its end, in that many steps."""
        self.groups_done, self._clock_before = len(self.groups), clock - self.machine.clock

    def pause(self) -> None:
        """For an observer: `run` returns after the present step. Within a block that needs an `execute`."""
        self.machine.is_paused = True

    def watch_with(self, observers: Sequence[Observer]) -> None:
        """Replaces the observers. A new one is not told what has happened so far."""
        self.observers, self._events = list(observers), Events(observers)
        self.batch.events = self._events

    def run(self, steps: int = maxsize, progress: Callable[[Simulation], None] | None = None) -> None:
        """Goes on for that many steps, to the end, or until an observer pauses it."""
        end = self.clock + steps
        self.machine.is_paused = False
        with np.errstate(all="ignore"):
            while not self.is_done and self.clock < end and not (machine := self.machine).is_paused:
                checkpoint()
                if progress:
                    progress(self)
                machine.advance(min(machine.clock + min(end - self.clock, _STEPS_PER_SLICE), self._max_steps))
                if machine.is_running and machine.clock >= self._max_steps:
                    machine.give_up()
                if not machine.is_running:
                    self._finish_batch()

    def _finish_batch(self) -> None:
        machine = self.machine
        for tell in self._events.leave_batch:
            tell(machine.batch)
        self.has_stopped_early = bool(machine.parked)
        self.groups_done += machine.batch.groups
        if not self.has_stopped_early and self.groups_done < len(self.groups):
            self._clock_before += machine.clock
            self.machine = self._next_machine()
            self.machine.is_paused = machine.is_paused

    def _next_machine(self) -> Machine:
        groups = self.groups[self.groups_done : self.groups_done + self.batch_groups]
        batch = Batch(self.launch, self.program, groups, self.host, self._events, self.findings)
        for tell in self._events.enter_batch:
            tell(batch)
        return Machine(self.compiled, batch)
