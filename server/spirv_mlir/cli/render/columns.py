"""Rows of text in aligned columns."""

from __future__ import annotations

from collections.abc import Container, Sequence


def aligned(rows: Sequence[Sequence[str]], numeric: Container[int] = ()) -> list[str]:
    """The columns whose indices are in `numeric` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    pads = [str.rjust if index in numeric else str.ljust for index in range(len(widths))]
    return ["  ".join(pad(cell, n) for pad, cell, n in zip(pads, row, widths)).rstrip() for row in rows]
