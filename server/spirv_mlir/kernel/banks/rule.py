"""The model of the hardware: how many turns the banks take over one access by a subgroup."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from spirv_mlir.analysis.target import target_inside
from spirv_mlir.ir.ops import Op

WORD = 4
_DEFAULT_BANKS, _MAX_BANKS = 32, 1024


def bank_count(function: Op) -> int:
    """The `banks` setting, else the target's."""
    target = target_inside(function)
    counts = function.piece.settings.banks, target and target.banks
    return next((count for count in counts if count and 0 < count <= _MAX_BANKS), _DEFAULT_BANKS)


def phase_lanes(width: int, banks: int) -> int:
    """How many neighbouring lanes are served together."""
    return max(banks * WORD // max(width, WORD), 1)


def words_at(address: int, width: int) -> range:
    return range(address // WORD, (address + width - 1) // WORD + 1)


def phase_ways(addresses: Iterable[int | None], width: int, banks: int) -> int:
    words = {word for address in addresses if address is not None for word in words_at(address, width)}
    return max(Counter([word % banks for word in words]).values(), default=1)


def ways_of(addresses: Sequence[int | None], width: int, banks: int) -> int:
    """The most words that one bank must serve in a phase. A lane that is off has no address."""
    size = phase_lanes(width, banks)
    phases = (addresses[first : first + size] for first in range(0, len(addresses), size))
    return max((phase_ways(phase, width, banks) for phase in phases), default=1)
