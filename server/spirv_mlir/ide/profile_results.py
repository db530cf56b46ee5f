"""What the editor shows of a profile: each line's heat, and in hover its counts and its lanes' sectors."""

from __future__ import annotations

from math import log1p
from textwrap import fill

from spirv_mlir.execute.profiling.lines import DISCLAIMER, LineCounts, by_line, launch_words
from spirv_mlir.execute.profiling.running import HasErrors, profile_kernel
from spirv_mlir.execute.profiling.wastes import Waste, wastes_in
from spirv_mlir.execute.simulating import Progress
from spirv_mlir.ide.results import Hover
from spirv_mlir.ide.run import kernel_at
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.sectors import SECTOR
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.observers.traffic import Pattern
from spirv_mlir.text import markdown
from spirv_mlir.text.positions import Position, Range

HEAT_LEVELS = 5
_DRAWN_SECTORS, _HOVER_WIDTH = 12, 72
# A sector is drawn in at most this many cells.
_CELLS = 8


def sector_drawing(pattern: Pattern) -> str:
    """A row for each sector, with the first lane that touches each of its words."""
    cell, sectors = SECTOR // _CELLS, dict[int, dict[int, int]]()
    for index, address in enumerate(pattern.addresses):
        for byte in () if address is None else range(address, address + pattern.width):
            sectors.setdefault(byte // SECTOR, {}).setdefault(byte % SECTOR // cell, index // pattern.parts)
    rows = [f"{'sector':>9}  " + "".join(f"{f'+{cell * n}':>4}" for n in range(_CELLS))]
    for sector, lanes in sorted(sectors.items())[:_DRAWN_SECTORS]:
        rows.append(f"{sector:>9,}  " + "".join(f"{lanes.get(n, '.'):>4}" for n in range(_CELLS)))
    return "\n".join(rows + [f"and {len(sectors) - _DRAWN_SECTORS} more"] * (len(sectors) > _DRAWN_SECTORS))


def _described(counts: LineCounts) -> str:
    parts = [f"{counts.executions:,} executions", f"{counts.active_lanes:.3g} lanes active"]
    parts += [f"{counts.bytes:,} bytes"] if counts.bytes is not None else []
    parts += [f"{counts.sectors:,} sectors where {counts.ideal_sectors:,} would do"] if counts.sectors else []
    parts += (
        [f"{counts.ways}-way bank conflict" if counts.ways > 1 else "no bank conflict"] if counts.ways else []
    )
    return ", ".join(parts)


class ShownProfile:
    """Profiles the kernel at a position, in a document that nobody edits from then on. Raises `Refusal`."""

    def __init__(self, document: Document, position: Position, folder: str, progress: Progress) -> None:
        kernel = kernel_at(document, position)
        if kernel is None:
            raise Refusal(
                "there is no compute kernel here, or more than one; put the cursor in the one to profile"
            )
        try:
            profile = profile_kernel(document, kernel, Request(), folder, progress)
        except HasErrors as errors:
            first = errors.reports[0]
            raise Refusal(
                f"the module has an error on line {first.range.start.line + 1}: {first.message}"
            ) from None
        self._lines, wastes = by_line(profile, lambda op: op.line), wastes_in(profile)
        self._wastes: dict[int, Waste] = {each.op.line: each for each in reversed(wastes)}
        self._patterns = {
            op.line: each.access.worst
            for op, each in profile.ops.items()
            if each.access and each.access.is_buffer
        }
        worst = (
            f"line {wastes[0].op.line + 1} wastes most: {wastes[0].reason}"
            if wastes
            else "nothing wastes much"
        )
        self.summary = "; ".join(
            [f"@{kernel.form.symbol} as {launch_words(profile)}: {worst}", *profile.notes]
        )

    def heat(self) -> list[dict[str, int]]:
        """For each line that ran, a level from 1 to `HEAT_LEVELS` that follows the log of its cost."""
        costs = [counts.cost for counts in self._lines.values()]
        low, span = log1p(min(costs, default=0)), log1p(max(costs, default=0)) - log1p(min(costs, default=0))
        return [
            {"line": line, "level": 1 + round((HEAT_LEVELS - 1) * (log1p(counts.cost) - low) / (span or 1))}
            for line, counts in self._lines.items()
        ]

    def hover(self, position: Position) -> Hover | None:
        if (counts := self._lines.get(position.line)) is None:
            return None
        parts = [f"**Profile:** {_described(counts)} ({DISCLAIMER})"]
        if waste := self._wastes.get(position.line):
            parts += [markdown.block(fill(f"Here {waste.reason}. {waste.advice}", _HOVER_WIDTH), "text")]
        if pattern := self._patterns.get(position.line):
            parts += [
                "The lane that touches each word, in its worst subgroup:",
                markdown.block(sector_drawing(pattern), "text"),
            ]
        return Hover(Range(position, position), "\n\n".join(parts))
