"""Semantic tokens in the protocol's relative numbers, whole or as a change to the last answer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count

from spirv_mlir.ide.structure.semantic_tokens import Run, Tokens
from spirv_mlir.lsp.protocol.codec import Codec
from spirv_mlir.lsp.protocol.json_text import Json

_result_ids = count(1)


class TokenData:
    """The numbers of each run as JSON text. Runs that look alike share one string."""

    def __init__(self, runs: Iterable[Run], lines: Sequence[str], codec: Codec) -> None:
        self.result_id = str(next(_result_ids))
        self._parts: list[str] = []
        known: dict[tuple[int, int, Tokens], str] = {}
        last_line = last_column = 0
        for line, tokens in runs:
            if not tokens:
                continue
            rows = tokens[-1][0]
            if not (
                lines[line].isascii() and (not rows or all(map(str.isascii, lines[line : line + rows + 1])))
            ):
                tokens = _in_units(tokens, line, codec)
            key = (last_line - line, last_column if last_line >= line else 0, tokens)
            part = known.get(key)
            if part is None:
                part = known[key] = _numbers(*key)
            self._parts.append(part)
            last_line, last_column = line + rows, tokens[-1][1]

    def whole(self, named: bool = True) -> dict[str, object]:
        return {**({"resultId": self.result_id} if named else {}), "data": _array(self._parts)}

    def change_from(self, earlier: TokenData) -> dict[str, object]:
        old, new = earlier._parts, self._parts
        head = _common(old, new)
        tail = _common(old[head:][::-1], new[head:][::-1])
        removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
        edit = {"start": _count(old[:head]), "deleteCount": _count(removed), "data": _array(added)}
        return {"resultId": self.result_id, "edits": [edit] if removed or added else []}


def _in_units(tokens: Tokens, line: int, codec: Codec) -> Tokens:
    converted = []
    last_row = last_column = units = 0
    for row, column, length, type_, modifiers in tokens:
        if row != last_row:
            last_column = units = 0
        text = codec.line(line + row)
        units += codec.length(text[last_column:column])
        converted.append((row, units, codec.length(text[column : column + length]), type_, modifiers))
        last_row, last_column = row, column
    return tuple(converted)


def _numbers(last_row: int, last_column: int, tokens: Tokens) -> str:
    parts = []
    for row, column, length, type_, modifiers in tokens:
        gap = column - last_column if row == last_row else column
        parts.append(f"{row - last_row},{gap},{length},{type_},{modifiers:d}")
        last_row, last_column = row, column
    return ",".join(parts)


def _common(old: list[str], new: list[str]) -> int:
    differing = (index for index, (left, right) in enumerate(zip(old, new)) if left != right)
    return next(differing, min(len(old), len(new)))


def _count(parts: list[str]) -> int:
    return "".join(parts).count(",") + len(parts)


def _array(parts: list[str]) -> Json:
    return Json(f"[{','.join(parts)}]")
