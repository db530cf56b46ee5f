"""Shares a budget of configurations out among the kernels of a model."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Sequence


def shares(times: Sequence[float], budget: int, capacity: Callable[[int], int]) -> list[int]:
    """In proportion to `times`, but no kernel gets more than the `capacity` for its index."""
    given = [0] * len(times)
    claims = [(-time, index) for index, time in enumerate(times)]
    heapq.heapify(claims)
    while claims and budget:
        _, index = heapq.heappop(claims)
        if given[index] < capacity(index):
            given[index], budget = given[index] + 1, budget - 1
            heapq.heappush(claims, (-times[index] / (2 * given[index] + 1), index))
    return given
