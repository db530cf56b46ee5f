"""The model of how a subgroup's access to a buffer is fetched: in whole, aligned sectors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

SECTOR = 32


class Traffic(NamedTuple):
    """The distinct sectors that one execution touches, and those that its distinct bytes would fill."""

    sectors: int
    ideal_sectors: int


def traffic_of(addresses: Iterable[int], width: int) -> Traffic:
    """For the active lanes of one subgroup, each of which touches `width` bytes from its address on."""
    sectors = size = 0
    end: int | None = None
    for start in sorted(set(addresses)):
        first = start // SECTOR if end is None else max(start // SECTOR, (end - 1) // SECTOR + 1)
        size += width if end is None else min(width, start + width - end)
        end = start + width
        sectors += (end - 1) // SECTOR + 1 - first
    return Traffic(sectors, -(-size // SECTOR))
