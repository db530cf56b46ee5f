"""The bytes of a binary that is written out as numbers: an array in C and its kin, or a hex dump."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product

from spirv_mlir.binary.containers.embedded import Payload
from spirv_mlir.binary.containers.scanning import MAGIC_BYTES

_COMMENT = r"//[^\n]*|/\*[^*]*(?:\*(?!/)[^*]*)*(?:\*/)?"
_NUMBER = r"(?:0x[0-9a-f]{1,8}|\d{1,10})(?:u8|u32|[ul]{0,2})\b"
_FIRST_WORD = r"(?:0x0?7230203|119734787|0x0?3022307)(?:u32|[ul]{0,2})\b"
_FIRST_BYTES = r"(?:0x)?0?3,\s*(?:0x)?0?2,\s*(?:0x23|35),\s*(?:0x)?0?7\b"
_ARRAY = rf"(?<![\w.])(?:({_FIRST_WORD})|{_FIRST_BYTES})(?:[\s,]+{_NUMBER})+"
_ARRAY_NAME = r"(\w+)\s*(?:\[[^\]\n]*\]|:[^=\n]*)?\s*=\s*&?\s*[\[{(]\s*$"
_MAX_REPEATED_BYTES = 2**20


def bytes_in_dumps(text: str) -> list[Payload]:
    return list(_arrays(text)) or list(_hex_dump(text))


def _arrays(text: str) -> Iterator[Payload]:
    text = re.sub(_COMMENT, lambda comment: "\n" * comment[0].count("\n") + " ", text)
    line = counted_to = searched_to = 0
    for found in re.finditer(_ARRAY, text, re.IGNORECASE):
        size = 4 if found[1] else 1
        # What stands before a binary in its array may be a container's header, which gives its length.
        start = _start_of_array(text, searched_to, found.start())
        searched_to = found.end()
        words = re.findall(r"\b(0x[0-9a-f]+|\d+)", text[start : found.end()].lower())
        numbers = (int(word, 16 if "x" in word else 10) % 256**size for word in words)
        name = re.search(_ARRAY_NAME, text[max(start - 200, 0) : start])
        line += text.count("\n", counted_to, start)
        counted_to = start
        data = b"".join(number.to_bytes(size, "little") for number in numbers)
        yield Payload(data, name[1] if name else "", line)


def _start_of_array(text: str, earliest: int, inside: int) -> int:
    opening = max(text.rfind(bracket, earliest, inside) for bracket in "{[") + 1
    has_numbers_before = opening and re.fullmatch(
        rf"(?:\s*{_NUMBER}\s*,)+\s*", text[opening:inside], re.IGNORECASE
    )
    return opening if has_numbers_before else inside


def _hex_dump(text: str) -> Iterator[Payload]:
    """Reads what `xxd`, `od` and `hexdump` print, and bare hex, by the layout that gives the magic number."""
    rows = text.strip().split("\n")
    for magic, has_offsets, order in product(MAGIC_BYTES, (False, True), (1, -1)):
        if _dumped(rows[:4], has_offsets, order).startswith(magic):
            yield Payload(_dumped(rows, has_offsets, order), "", 0)
            return


def _dumped(rows: list[str], has_offsets: bool, order: int) -> bytes:
    """`order` is -1 where each group of digits is a little-endian number."""
    data, last, repeats, base = bytearray(), b"", False, 16
    for row in rows:
        if row.strip() == "*":
            repeats = True
            continue
        # xxd sets its column of characters off with two spaces, and the others with a bar or an angle.
        words = re.split(r"[|>]|(?<=\w)  " if ":" in row[:18] else "[|>]", row, maxsplit=1)[0].split()
        if has_offsets and words:
            offset = words.pop(0).rstrip(":")
            if data and len(data) == len(last) and offset.isdigit() and not repeats:
                base = next((each for each in (16, 10, 8) if _number(offset, each) == len(data)), 16)
            if repeats and last and (gap := _number(offset, base) - len(data)) <= _MAX_REPEATED_BYTES:
                data += last * (gap // len(last))
        repeats = False
        try:
            last = b"".join(bytes.fromhex(word.rstrip(",").removeprefix("0x"))[::order] for word in words)
        except ValueError:
            break
        data += last
    return bytes(data)


def _number(digits: str, base: int) -> int:
    try:
        return int(digits[:20], base)
    except ValueError:
        return -1
