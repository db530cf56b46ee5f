"""Barriers. Invocations already run in step, so all that a barrier does is tell the observers."""

from __future__ import annotations

from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects.registry import effect
from spirv_mlir.simulator.values import Held


def synchronize(batch: Batch, *operands: Held) -> None:
    for tell in batch.events.synchronize:
        tell(batch, batch.instruction)


effect("ControlBarrier MemoryBarrier MemoryNamedBarrier")(lambda site: synchronize)
effect("NamedBarrierInitialize")(lambda site: lambda batch, count: count)
