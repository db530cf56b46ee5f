"""The observers that find hazards."""

from __future__ import annotations

from spirv_mlir.simulator.batch import Observer
from spirv_mlir.simulator.observers.divergence import Divergences
from spirv_mlir.simulator.observers.races.observer import Races
from spirv_mlir.simulator.observers.restrictions import Restrictions
from spirv_mlir.simulator.observers.undefined import UndefinedUses


def hazard_observers() -> list[Observer]:
    """For one launch. The machine itself reports what it cannot execute: a bad address, an endless loop."""
    return [Restrictions(), Races(), Divergences(), UndefinedUses()]
