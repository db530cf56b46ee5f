"""Runs the batches of a large launch in several processes, where that changes nothing but the time.

It changes nothing if no process meets a hazard or prints, and none touches a byte that another writes.
Otherwise their work is dropped. The processes are forked, since a parsed kernel cannot be sent.
"""

from __future__ import annotations

import multiprocessing
import os
import sys
from collections.abc import Callable, Mapping, MutableSequence, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.simulator.batch import Observer
from spirv_mlir.simulator.memory.host import Binding
from spirv_mlir.simulator.memory.storage import MadeUpAllocation
from spirv_mlir.simulator.observers.coverage import Coverage
from spirv_mlir.simulator.observers.hazards import hazard_observers
from spirv_mlir.simulator.observers.printing import Printed
from spirv_mlir.simulator.observers.touched import Touched
from spirv_mlir.simulator.simulation import Simulation
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.interruption import checkpoint

# Each process holds a batch, which may take 256 MiB.
_MAX_PROCESSES = 16
_STEPS_PER_LOOK, _SECONDS_PER_LOOK = 256, 0.1

# Starts the launch afresh, with these observers and only these workgroups.
Starter = Callable[[Sequence[Observer], Sequence[int]], Simulation]


class _Changes(NamedTuple):
    """Of one buffer: a bit for each byte that was touched, one for each that was written, and those bytes."""

    touched: Array
    written: Array
    values: Array


class _Share(NamedTuple):
    changes: Mapping[Slot, _Changes]
    blocks: Sequence[int]
    op_count: int
    clock: int


def shares_of(simulation: Simulation) -> list[Sequence[int]]:
    """Whole batches for each process, or nothing if the launch cannot be shared out."""
    # Windows has no fork, and on macOS one is not safe.
    if sys.platform != "linux":
        return []
    groups, size = simulation.groups, simulation.batch_groups
    batches = -(-len(groups) // size)
    count = min(len(os.sched_getaffinity(0)), batches, _MAX_PROCESSES)
    shares = [groups[batches * n // count * size : batches * (n + 1) // count * size] for n in range(count)]
    return shares if count > 1 else []


def _is_independent(simulation: Simulation, printed: Printed) -> bool:
    """A made-up buffer grows with each access, so its size would depend on the process."""
    made_up = (isinstance(each.storage, MadeUpAllocation) for each in simulation.host.memories.values())
    return not (simulation.findings.counts or printed.lines or simulation.has_stopped_early or any(made_up))


def _changes_to(binding: Binding, touched: Touched) -> _Changes:
    used, written = (touched.bytes_of(binding.allocation, only_written) for only_written in (False, True))
    return _Changes(np.packbits(used), np.packbits(written), binding.allocation.contents[written])


def _run_share(start: Starter, groups: Sequence[int], tell: Callable[[int, int], None]) -> _Share | None:
    coverage, printed, touched, parent = Coverage(), Printed(), Touched(), os.getppid()
    simulation = start([*hazard_observers(), coverage, printed, touched], groups)
    while not simulation.is_done:
        simulation.run(_STEPS_PER_LOOK)
        tell(simulation.groups_done, simulation.clock)
        if not _is_independent(simulation, printed) or os.getppid() != parent:
            return None
    bindings = {
        s: each for s, each in simulation.host.bindings.items() if each.allocation in touched.allocations
    }
    if len(bindings) < len(touched.allocations):
        return None
    changes = {slot: _changes_to(binding, touched) for slot, binding in bindings.items()}
    return _Share(changes, [each.index for each in coverage.blocks], coverage.op_count, simulation.clock)


def _work(
    start: Starter, groups: Sequence[int], counts: MutableSequence[int], pipe: Sequence[Connection]
) -> None:
    def tell(done: int, clock: int) -> None:
        counts[0], counts[1] = done, clock

    receiving, sending = pipe
    receiving.close()
    # Whatever goes wrong here, the run on one core meets again and reports.
    with suppress(BaseException):
        sending.send(_run_share(start, groups, tell))


def _run_shares(
    start: Starter, shares: Sequence[Sequence[int]], tell: Callable[[int, int], None]
) -> list[_Share]:
    """Empty as soon as one fails."""
    context, results, waiting = multiprocessing.get_context("fork"), list[_Share](), list[Connection]()
    counts = [context.RawArray("q", 2) for _ in shares]
    with ExitStack() as stack, suppress(OSError, EOFError):
        for groups, own in zip(shares, counts):
            receiving, sending = context.Pipe(duplex=False)
            waiting.append(stack.enter_context(receiving))
            with sending:
                process = context.Process(target=_work, args=(start, groups, own, (receiving, sending)))
                process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        while waiting:
            checkpoint()
            tell(sum(each[0] for each in counts), sum(each[1] for each in counts))
            ready = wait(waiting, _SECONDS_PER_LOOK)
            for pipe in [each for each in waiting if each in ready]:
                if (result := pipe.recv()) is None:
                    return []
                results.append(result)
                waiting.remove(pipe)
        return results
    return []


def _are_apart(results: Sequence[_Share]) -> bool:
    seen: dict[Slot, tuple[Array, Array]] = {}
    for result in results:
        for slot, (touched, written, _) in result.changes.items():
            if slot in seen:
                were_touched, were_written = seen[slot]
                if (were_touched & written).any() or (were_written & touched).any():
                    return False
                touched, written = touched | were_touched, written | were_written
            seen[slot] = touched, written
    return True


def finish_on_all_cores(
    simulation: Simulation,
    coverage: Coverage,
    printed: Printed,
    start: Starter,
    progress: Callable[[int, int, int], None] | None,
) -> None:
    """Leaves a simulation and its observers as its own end would, or else as they are."""

    def tell(done: int, clock: int) -> None:
        if progress:
            progress(done, len(simulation.groups), clock)

    if not (shares := shares_of(simulation)) or not _is_independent(simulation, printed):
        return
    if not (results := _run_shares(start, shares, tell)) or not _are_apart(results):
        return
    for result in results:
        for slot, (_, written, values) in result.changes.items():
            allocation = simulation.host.bindings[slot].allocation
            allocation.contents[np.unpackbits(written, count=allocation.size).view(bool)] = values
            allocation.is_written |= bool(len(values))
        coverage.blocks.update(simulation.program.blocks[index] for index in result.blocks)
    coverage.op_count = sum(each.op_count for each in results)
    simulation.end_at(sum(each.clock for each in results))
