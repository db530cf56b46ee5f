"""Runs a launch, a batch of workgroups at a time, and each batch by its earliest waiting run."""

from __future__ import annotations

from collections.abc import Callable, Collection
from math import prod
from typing import Any

import numpy as np

from spirv_mlir.analysis.bindings import slots_of
from spirv_mlir.ir.attributes import DenseAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.simulator.batch import Batch, Launch
from spirv_mlir.simulator.compiling import ESCAPING, LASTING, UNREACHABLE, Compiled
from spirv_mlir.simulator.dispatch import Dispatch, Refusal, Slot
from spirv_mlir.simulator.program import Edge, Run
from spirv_mlir.simulator.races import MAX_ERA, MAX_INVOCATIONS
from spirv_mlir.simulator.stalls import FIRST_LOOK, Dependencies, Watch, are_alike
from spirv_mlir.simulator.trace import Trace
from spirv_mlir.simulator.values import EVERYONE, Array, choose
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.interruption import checkpoint

# The ops that one workgroup may run, unless the user allows more.
DEFAULT_MAX_STEPS = 1_000_000
# Longer arrays leave the processor's cache, and shorter ones spend their time in Python.
_BATCH_INVOCATIONS, _BATCH_BYTES = 1 << 15, 256 * 2**20
_STEPS_PER_PAUSE = 64
_BARRIERS = ops_that(Effect.CONTROL_BARRIER)
# Told how many workgroups are done.
Progress = Callable[[int], None]


def _add(waiting: dict[int, Array], index: int, mask: Array) -> None:
    if index in waiting:
        mask = waiting[index] | mask
        mask = EVERYONE if mask.all() else mask
    waiting[index] = mask


class Simulation:
    """Raises `Refusal` before anything runs, for what cannot be simulated. `launch` has the results."""

    def __init__(self, dispatch: Dispatch, watched: Collection[Slot] = ()) -> None:
        size, groups = prod(dispatch.workgroup_size), prod(dispatch.groups)
        for count, limit, what in (
            (size, MAX_INVOCATIONS, "invocations in a workgroup"),
            (groups, MAX_ERA - 1, "workgroups"),
        ):
            if count > limit:
                raise Refusal(f"the launch has {count:,} {what}, and the simulator's limit is {limit:,}")
        self.compiled = compiled = Compiled(dispatch)
        self.launch = launch = Launch(dispatch, compiled.rules)
        launch.claimed, launch.watched = dict.fromkeys(slots_of(dispatch.function)), set(watched)
        launch.written = compiled.written_slots()
        launch.has_subgroup_barriers = size > dispatch.subgroup_size and compiled.has_subgroup_barriers()
        launch.released = np.zeros(groups, np.int16) if compiled.has_atomics() else None
        each, shared = compiled.footprint()
        self._batch_groups = max(min(_BATCH_INVOCATIONS // size, _BATCH_BYTES // (each * size + shared)), 1)
        self.dependencies: dict[Run, Dependencies] = {}

    def run(
        self,
        max_steps: int = DEFAULT_MAX_STEPS,
        trace: Trace | None = None,
        progress: Progress = lambda done: None,
        groups: int | None = None,
    ) -> None:
        """With `groups`, only that many of the first workgroups run."""
        total = min(prod(self.launch.dispatch.groups), groups or MAX_ERA)
        # Freeing one large block makes glibc keep temporaries for reuse, and not fault them in each time.
        np.empty(31 << 20, np.uint8)
        with np.errstate(all="ignore"):
            for first in range(0, total, self._batch_groups):
                batch = Batch(self.launch, first, min(self._batch_groups, total - first))
                is_traced = trace and 0 <= trace.invocation.group - first < batch.groups
                if not _Machine(self, batch, trace if is_traced else None).run(max_steps, progress):
                    break


class _Machine:
    def __init__(self, simulation: Simulation, batch: Batch, trace: Trace | None) -> None:
        self._simulation, self._compiled = simulation, simulation.compiled
        self._batch, self._trace = batch, trace
        self._registers: list[Any] = [None] * len(self._compiled.lives)
        # Who waits at each run. Those in a loop that has stalled are parked, as are those who wait for them.
        self._waiting: dict[int, Array] = {0: EVERYONE}
        self._parked: dict[int, Array] = {}
        self._memory_when_resumed: list[Array] | None = None
        # Registers that live this long keep the values of inactive invocations.
        self._kept = ESCAPING
        self._rounds: dict[Run, int] = {}
        self._watches: dict[Run, Watch] = {}

    def run(self, max_steps: int, progress: Progress) -> bool:
        """False if the launch cannot go on."""
        batch, runs, waiting = self._batch, self._compiled.runs, self._waiting
        steps = next_pause = 0
        while waiting or self._resume():
            run = runs[min(waiting)]
            batch.active = waiting.pop(run.index)
            if steps >= next_pause:
                next_pause = steps + _STEPS_PER_PAUSE
                checkpoint()
                progress(batch.first_group)
                if steps > max_steps or batch.ordering.clock >= MAX_ERA - 4 * _STEPS_PER_PAUSE:
                    self._report_steps(run, steps)
                    return False
            if (run.loop_end is not None and self._stalls(run)) or (self._parked and self._must_wait(run)):
                continue
            steps += len(run.nodes) + 1
            batch.launch.op_count += (len(run.nodes) + (run.exit is not None)) * batch.count(batch.active)
            self._execute(run)
            self._leave(run)
        return not self._parked

    def _execute(self, run: Run) -> None:
        batch, registers, active = self._batch, self._registers, self._batch.active
        kept = ESCAPING + 1 if active is EVERYONE else self._kept
        trace = self._trace if self._trace and self._trace.is_among(batch) else None
        if trace:
            for named, register in zip(run.named, run.parameters):
                trace.add(batch, named, registers[register])
        for number, (compute, operands, result, life, spent, node) in enumerate(
            self._compiled.steps[run.index]
        ):
            try:
                value = compute(batch, *operands(registers))
            except (LookupError, ValueError, TypeError, AttributeError) as error:
                # MLIR accepts some ops on types that SPIR-V gives them no meaning for.
                advice = "if `lint` has no warning on it, please report this"
                raise Refusal(
                    f"the simulator cannot run this `{node.form.name}` ({error!r}); {advice}", node.op
                ) from error
            if trace:
                trace.add_step(batch, node, operands(registers), value)
            if life >= kept and value and registers[result]:
                value = choose(active, value, registers[result])
            registers[result] = value
            for register in spent:
                registers[register] = None
            if number & 63 == 63:
                checkpoint()

    def _leave(self, run: Run) -> None:
        batch, registers, op = self._batch, self._registers, run.exit
        if op and op.name in UNREACHABLE:
            text = "gets to `spirv.Unreachable`, so all that it does is undefined"
            batch.report("undefined-result", op, batch.active, lambda spot: (text, []))
        ways = self._ways(op, run) if op and run.selector else [(edge, batch.active) for edge in run.edges]
        # All are read first, since one edge may overwrite what another passes.
        for (target, _), mask, values in [(e, mask, [registers[r] for r in e.passed]) for e, mask in ways]:
            is_joined = target.index in self._waiting
            for parameter, value in zip(target.parameters, values):
                keeps_others = is_joined or self._compiled.lives[parameter] >= self._kept
                if keeps_others and mask is not EVERYONE and registers[parameter]:
                    value = choose(mask, value, registers[parameter])
                registers[parameter] = value
            if target.loop_end is not None:
                self._rounds[target] = self._rounds.get(target, 0) + 1 if target.index <= run.index else 0
            _add(self._waiting, target.index, mask)

    def _ways(self, op: Op, run: Run) -> list[tuple[Edge, Array]]:
        batch, selector = self._batch, self._registers[run.selector]
        if selector.undefined is not None:
            batch.use(op, selector.undefined, batch.active, "a branch")
        choices = _choices(op, selector.data, len(run.edges))
        if choices.size == 1:
            return [(run.edges[choices.item()], batch.active)]
        masks = ((edge, (choices == number) & batch.active) for number, edge in enumerate(run.edges))
        ways = [(edge, mask) for edge, mask in masks if mask.any()]
        if len(ways) == 1:
            return [(ways[0][0], batch.active)]
        batch.partings.pop(op, None)
        batch.partings[op] = batch.active, choices
        return ways

    def _stalls(self, head: Run) -> bool:
        rounds, known = self._rounds.get(head, 0), self._simulation.dependencies
        if head not in self._watches:
            if rounds < FIRST_LOOK:
                return False
            known[head] = known.get(head) or Dependencies(self._compiled, head)
            self._watches[head] = Watch(known[head])
        if not self._watches[head].has_stalled(self._batch, self._registers, rounds):
            return False
        # Another invocation may yet change the memory that the loop reads, as when it gives up a lock.
        _add(self._parked, head.index, self._batch.active)
        self._kept = LASTING
        return True

    def _must_wait(self, run: Run) -> bool:
        """Parks, at a barrier, the invocations whose workgroup has some in a stalled loop."""
        if not run.nodes or run.nodes[0].form.name not in _BARRIERS:
            return False
        batch, is_held = self._batch, np.zeros((1, 1), bool)
        for mask in self._parked.values():
            is_held = is_held | mask.any(axis=1, keepdims=True)
        if (held := batch.active & is_held).any():
            _add(self._parked, run.index, held)
            batch.active = batch.active & ~is_held
        return not batch.active.any()

    def _resume(self) -> bool:
        """Lets the parked invocations try again, unless nothing has changed since they last did."""
        if not self._parked:
            return False
        loops = [
            run for index in sorted(self._parked) if (run := self._compiled.runs[index]).loop_end is not None
        ]
        known = self._simulation.dependencies
        state = [self._parked[run.index] for run in loops]
        state += [array for run in loops for array in known[run].contents(self._batch, self._registers)]
        if self._memory_when_resumed is not None and are_alike(self._memory_when_resumed, state):
            for run in loops:
                text = "never leaves this loop: nothing that its exit depends on changes from round to round"
                self._report_loop(run, self._parked[run.index], text)
            return False
        self._memory_when_resumed = state
        self._waiting.update(self._parked)
        self._parked.clear()
        return True

    def _report_steps(self, run: Run, steps: int) -> None:
        heads = [head for head in self._rounds if head.index <= run.index <= (head.loop_end or 0)]
        head = max(heads, key=self._rounds.__getitem__, default=run)
        text = (
            f"is still in this loop after {self._rounds.get(head, 0):,} rounds and {steps:,} steps in all; "
            "if the kernel does end, allow more with `--max-steps`"
        )
        self._report_loop(head, self._batch.active, text)

    def _report_loop(self, head: Run, where: Array, text: str) -> None:
        end = head.loop_end or head.index
        exits = [run.exit for run in self._compiled.runs[head.index : end + 1] if run.exit]
        tests = [
            run.exit
            for run in self._compiled.runs[head.index : end + 1]
            if run.exit and run.selector and any(edge.target.index > end for edge in run.edges)
        ]
        place = head.construct or next(iter(tests + exits), self._batch.launch.dispatch.function)
        notes = [(test, "the exit test") for test in tests[:1]]
        self._batch.report("endless-loop", place, where, lambda spot: (text, notes))


def _choices(op: Op, selector: Array, count: int) -> Array:
    """The index of the edge that each invocation takes."""
    if selector.dtype.kind == "b":
        return (~selector).view(np.uint8)
    literals = op.form.get("literals", DenseAttr)
    cases = list(literals.values or ()) if literals else []
    choices = np.zeros(selector.shape, np.int32)
    for number, case in reversed(list(enumerate(cases[: count - 1], 1))):
        choices[selector == selector.dtype.type(case % (1 << 8 * selector.itemsize))] = number
    return choices
