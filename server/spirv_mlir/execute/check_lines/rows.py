"""The lines of a piece's output, merged over the RUN lines that share a prefix."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from spirv_mlir.execute.lit_piece import Checked


class Row(NamedTuple):
    """A line of output that gets a directive. `text` has single spaces, as FileCheck reads it."""

    prefix: str
    indent: str
    text: str
    # The line's number in the output of each FileCheck that reads the prefix, by that FileCheck's index.
    lines: dict[int, int]


def merged_rows(
    checks: Sequence[Checked], prefixes: Collection[str], needed: Collection[str]
) -> tuple[list[Row], int]:
    """Gives each line the prefixes that exactly the FileChecks that see it read. Counts those with none.

    A prefix that is `needed` gets a row wherever it can, since FileCheck fails on an unused one.
    """
    readers = {
        prefix: {index for index, other in enumerate(checks) if prefix in other.options.prefixes}
        for each in checks
        for prefix in each.options.prefixes
        if prefix in prefixes
    }
    unused = set(needed)
    rows, unchecked = [], 0
    for line, numbers in _merged(checks):
        left, code = set(numbers), line.lstrip(" \t")
        # A shared prefix goes first, but on the first lines those that would otherwise have none.
        for prefix in sorted(readers, key=lambda each: (each not in unused, -len(readers[each]))):
            if readers[prefix] <= left:
                left -= readers[prefix]
                unused.discard(prefix)
                seen = {index: numbers[index] for index in readers[prefix]}
                rows.append(Row(prefix, line.removesuffix(code), re.sub(r"[ \t]+", " ", code), seen))
        unchecked += bool(left)
    return rows, unchecked


def _merged(checks: Sequence[Checked]) -> list[tuple[str, dict[int, int]]]:
    merged: list[tuple[str, dict[int, int]]] = []
    for index, checked in enumerate(checks):
        own = [
            (re.sub(r"\s+// (\d+ preds|pred|no predecessors)\b.*", "", line).rstrip(), {index: number})
            for number, line in enumerate(checked.text.split("\n"))
            if line.strip() and not line.lstrip().startswith("//")
        ]
        matcher = SequenceMatcher(None, [line for line, _ in merged], [line for line, _ in own])
        earlier, merged = merged, []
        for kind, start, end, own_start, own_end in matcher.get_opcodes():
            theirs, ours = earlier[start:end], own[own_start:own_end]
            if kind == "equal":
                merged += [(line, seen | also) for (line, seen), (_, also) in zip(theirs, ours)]
            else:
                merged += [each for pair in zip_longest(theirs, ours) for each in pair if each]
    return merged
