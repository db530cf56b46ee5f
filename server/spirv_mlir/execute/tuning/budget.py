"""Shares a budget of configurations out among the kernels of a model."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Sequence

_LEAST = 3


def shares(times: Sequence[float], budget: int, capacity: Callable[[int], int]) -> list[int]:
    """In proportion to `times`, but no kernel gets more than the `capacity` for its index.

    If the budget is ample, each gets a few first: a guess can be far off, and a quick kernel can be wrong.
    """
    least = _LEAST if budget >= 2 * _LEAST * len(times) else 0
    given = [least and min(least, capacity(index)) for index in range(len(times))]
    budget -= sum(given)
    claims = [(-time / (2 * given[index] + 1), index) for index, time in enumerate(times)]
    heapq.heapify(claims)
    while claims and budget:
        _, index = heapq.heappop(claims)
        if given[index] < capacity(index):
            given[index], budget = given[index] + 1, budget - 1
            heapq.heappush(claims, (-times[index] / (2 * given[index] + 1), index))
    return given
