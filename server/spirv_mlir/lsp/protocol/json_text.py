"""Writes answers as JSON a part at a time, so that a long one holds up no other request."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from spirv_mlir.text.interruption import pause

_ITEMS_AT_ONCE = 100


class Json(str):
    """JSON text, all ASCII, that is sent as it is."""


def to_json(value: object, convert: Callable[[Any], Any]) -> Json:
    """`convert` turns the protocol's classes into plain data."""
    encode = json.JSONEncoder(default=convert, separators=(",", ":")).encode

    def written(value: object) -> str:
        if isinstance(value, Json):
            return value
        if isinstance(value, dict):
            return "{" + ",".join(f"{encode(key)}:{written(item)}" for key, item in value.items()) + "}"
        if not isinstance(value, list):
            return encode(value)
        if len(value) == 1:
            return f"[{written(value[0])}]"
        parts = []
        for start in range(0, len(value), _ITEMS_AT_ONCE):
            if start:
                pause()
            parts.append(encode(value[start : start + _ITEMS_AT_ONCE])[1:-1])
        return f"[{','.join(parts)}]"

    return Json(written(value))
