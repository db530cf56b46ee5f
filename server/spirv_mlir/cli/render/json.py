"""One JSON array, an entry to a line. Lines and columns count from 1, and the end is exclusive."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

from spirv_mlir.api.results import Diagnostic, Need, RelatedPlace, Unreached, diagnostics_of, source_place
from spirv_mlir.text.diagnostics import Origin, Report


def source_entry(origin: Origin | None) -> dict[str, Any] | None:
    place = source_place(origin)
    return place and place._asdict()


def plain(place: Diagnostic | RelatedPlace | Need | Unreached) -> dict[str, Any]:
    entry = {**place._asdict(), "source": place.source and place.source._asdict()}
    entry.pop("replay", None)
    return entry


def entries(path: str, reports: Iterable[Report]) -> list[dict[str, Any]]:
    return [
        {**plain(found), "related": [*map(plain, found.related)]} for found in diagnostics_of(path, reports)
    ]


def document(found: Iterable[dict[str, Any]], failures: Sequence[str]) -> str:
    """The array has no place for `failures`; they are on stderr."""
    return "[" + ",\n ".join(map(json.dumps, found)) + "]\n"
