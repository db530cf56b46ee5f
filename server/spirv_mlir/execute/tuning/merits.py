"""What one configuration does better than another, by the counts of their profiles."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from spirv_mlir.execute.profiling.counts import Profile
from spirv_mlir.text.wording import listed

# A count that falls by less than this factor explains nothing.
_LEAST_FACTOR, _MOST_NAMED = 1.15, 3
# With fewer invocations than this, a large GPU has idle cores.
_FULL_GPU = 1 << 16


class Counts(NamedTuple):
    """Of a whole launch."""

    sectors: int
    bank_turns: int
    instructions: int
    barriers: int
    invocations: int


_SAVINGS = {
    "sectors": "sectors of buffers",
    "bank_turns": "turns of workgroup memory",
    "instructions": "instructions",
    "barriers": "barriers",
}


def counts_of(profile: Profile) -> Counts:
    totals, launch = profile.totals, profile.launch
    turns = sum(
        each.access.cost for each in profile.ops.values() if each.access and not each.access.is_buffer
    )
    invocations = prod(launch.groups) * prod(launch.workgroup_size)
    return Counts(totals.sectors, turns, totals.executions, totals.barriers, invocations)


def merits(own: Counts, winner: Counts) -> str:
    """Follows "the winner". The largest savings come first."""
    pairs = [(getattr(own, name), getattr(winner, name), words) for name, words in _SAVINGS.items()]
    savings = [
        f"{after / before * 100:.2g}% of the {words}" if after else f"no {words}"
        for before, after, words in sorted(pairs, key=lambda pair: pair[1] - pair[0])
        if before and after * _LEAST_FACTOR <= before
    ][:_MOST_NAMED]
    gains = [f"takes {listed(savings, 'and')}"] if savings else []
    if own.invocations * _LEAST_FACTOR <= min(winner.invocations, _FULL_GPU):
        gains.append(f"spreads the work over {winner.invocations:,} invocations, not {own.invocations:,}")
    return ", and ".join(gains) or "saves nothing that a profile counts, which leaves out latency and caches"
