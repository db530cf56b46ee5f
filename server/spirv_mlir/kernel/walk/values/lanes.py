"""Sets of lanes, as integers with bit n set for lane n. All lanes may also be written -1."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

Lanes = int


def first_lane(lanes: Lanes) -> int:
    return (lanes & -lanes).bit_length() - 1


@lru_cache(1024)
def lanes_in(lanes: Lanes) -> tuple[int, ...]:
    return tuple([lane for lane, bit in enumerate(bin(lanes)[:1:-1]) if bit == "1"])


def lanes_where(flags: Iterable[object]) -> Lanes:
    return int("".join(["1" if flag else "0" for flag in flags])[::-1], 2)


@lru_cache(64)
def subgroups(count: int, size: int) -> list[Lanes]:
    """The lanes of each subgroup of a workgroup. The last may not be full."""
    return [(1 << min(size, count - first)) - 1 << first for first in range(0, count, size)]
