"""Chooses what to try next: a Gaussian process learns how far measured times lie from the model's."""

from __future__ import annotations

from collections.abc import Sequence
from math import log

import numpy as np

from spirv_mlir.analysis.iree.candidates import Candidate, candidate_with
from spirv_mlir.analysis.iree.config import KernelConfig
from spirv_mlir.execute.tuning.model import coordinates

# The model is not so wrong that the best lies further down its list.
POOL = 1500
# IREE's choice knows what the model does not, so one pick in so many stays near it. It may be one of the
# nearest few, wherever the model puts those. Each doubling away counts as this, in the logarithm of time.
_NEIGHBOUR_TURN, _NEIGHBOURS, _PULL = 3, 100, 0.4
# In the logarithm of time: how far off the model usually is, and what neighbours do not explain.
_MODEL_ERROR, _NOISE = 0.18, 0.05
# In doublings of a size: how far one measurement speaks for others.
_REACH = 2.0
# How many deviations of doubt count in a configuration's favour.
_CURIOSITY = 1.5
# A failure counts as this much slower than the model said, which steers away from its neighbours.
_FAILURE = 0.5


class Search:
    """With no measurements it still spreads its picks, since each lowers the doubt about its neighbours."""

    def __init__(self, config: KernelConfig, ranked: Sequence[tuple[float, Candidate]]) -> None:
        own = coordinates(config, candidate_with(config, config.sizes))
        places = np.array([coordinates(config, candidate) for _, candidate in ranked]).reshape(-1, len(own))
        distances = np.linalg.norm(places - own, axis=1)
        kept = sorted({*range(min(POOL, len(ranked))), *distances.argsort(kind="stable")[:_NEIGHBOURS]})
        self._pool = [ranked[index][1] for index in kept]
        self._guesses = np.log([ranked[index][0] for index in kept])
        self._places, self._from_own = places[kept] / _REACH, distances[kept]
        self._picked: list[int] = []
        self._errors: dict[int, float | None] = {}

    def __len__(self) -> int:
        return len(self._pool)

    def pick(self, count: int) -> list[Candidate]:
        """Up to `count` configurations that were not picked before."""
        count = min(count, len(self._pool) - len(self._picked))
        expected = self._expected() if count else self._guesses
        for _ in range(count):
            hope = expected - _CURIOSITY * self._doubt()
            if len(self._picked) % _NEIGHBOUR_TURN == 1:
                hope += _PULL * self._from_own
            hope[self._picked] = np.inf
            self._picked.append(int(hope.argmin()))
        return [self._pool[index] for index in self._picked[len(self._picked) - count :]]

    def record(self, candidate: Candidate, speed_up: float | None) -> None:
        """None stands for a configuration that was left out or failed."""
        index = self._pool.index(candidate)
        self._errors[index] = None if speed_up is None else -log(speed_up) - self._guesses[index]

    def _weights(self, seen: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """How much each of `seen` says about each configuration, and how alike they are."""
        distances = ((self._places[seen, None] - self._places) ** 2).sum(axis=2)
        likeness = _MODEL_ERROR**2 * np.exp(-distances / 2)
        return np.linalg.solve(likeness[:, seen] + _NOISE**2 * np.eye(len(seen)), likeness), likeness

    def _expected(self) -> np.ndarray:
        measured = [error for error in self._errors.values() if error is not None]
        if not measured:
            return self._guesses
        level = np.mean(measured)
        errors = [_FAILURE if error is None else error - level for error in self._errors.values()]
        return np.asarray(self._guesses + errors @ self._weights(list(self._errors))[0])

    def _doubt(self) -> np.ndarray:
        if not self._picked:
            return np.zeros(len(self._pool))
        weights, likeness = self._weights(self._picked)
        return np.asarray(np.sqrt(np.maximum(_MODEL_ERROR**2 - (weights * likeness).sum(axis=0), 0)))
