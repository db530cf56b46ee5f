"""Finds the SPIR-V binaries inside other files: IREE's modules, MLIR text, C arrays and hex dumps."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.binary.containers.dumps import bytes_in_dumps
from spirv_mlir.binary.containers.embedded import HOLDERS, bytes_in_mlir
from spirv_mlir.binary.containers.scanning import MAGIC_BYTES, binaries_in, entry_point_names
from spirv_mlir.binary.errors import DecodeError
from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.text.files import InputError, decode_source
from spirv_mlir.text.wording import counted, shortened

__all__ = ["HOLDERS", "Held", "as_text", "chosen", "held_in", "held_in_text", "named_for"]

_MAX_LISTED = 30


class Held(NamedTuple):
    """A binary. `symbol` names the op or array that holds it, and `line`, from 0, is where that stands."""

    data: bytes
    symbol: str = ""
    line: int | None = None

    @property
    def names(self) -> list[str]:
        """What `--module` may call it."""
        return [*entry_point_names(self.data), *filter(None, [self.symbol])]


def held_in(data: bytes) -> list[Held]:
    """The binaries in a file, in order. A `.spv`, even a damaged one, is its own only binary."""
    if data.startswith(MAGIC_BYTES) or any(magic in data for magic in MAGIC_BYTES):
        return [Held(binary) for binary in binaries_in(data)]
    try:
        return held_in_text(decode_source(data, "").text)
    except InputError:
        return []


def held_in_text(text: str) -> list[Held]:
    text = re.sub(r"\r\n?", "\n", text) if "\r" in text else text
    payloads = list(bytes_in_mlir(text)) or bytes_in_dumps(text)
    return [Held(binary, name, line) for data, name, line in payloads for binary in binaries_in(data)]


def chosen(binaries: Sequence[Held], wanted: str | None, file: str) -> Held:
    """The only binary, or the one with a name or an index. The `InputError` for any other call lists them."""
    if wanted is None:
        found, problem = list(binaries), f"{len(binaries)} binaries; pick one with `--module NAME|INDEX`"
    else:
        found = [each for each in binaries if wanted.removeprefix("@") in each.names]
        if len(found) != 1:
            found = [each for index, each in enumerate(binaries) if str(index) == wanted] or found
        problem = f"{counted(len(found), 'binary', 'binaries')} `{shortened(wanted)}`; pick one by index"
    if len(found) == 1:
        return found[0]
    rows = [
        f"\n  {index}: {', '.join(map(shortened, each.names[:4])) or 'unnamed'}, {len(each.data):,} bytes"
        + ("" if each.line is None else f", line {each.line + 1}")
        for index, each in enumerate(binaries[:_MAX_LISTED])
    ]
    more = len(binaries) - len(rows)
    raise InputError(f"{file} has {problem}:{''.join(rows)}" + (f"\n  and {more} more" if more else ""))


def as_text(binaries: Sequence[Held]) -> str:
    """One binary as MLIR; or several as `// -----` pieces, each module named for its first entry point."""
    from spirv_mlir.binary.decoder import decode

    if len(binaries) == 1:
        return decode(binaries[0].data)
    pieces = []
    for index, each in enumerate(binaries):
        try:
            pieces.append(named_for(each, decode(each.data)))
        except DecodeError as error:
            raise DecodeError(error.offset, f"in binary {index}: {error.message}") from None
    return "// -----\n".join(pieces)


def named_for(held: Held, text: str) -> str:
    before, keyword, after = text.partition("spirv.module ")
    name = "".join(f"{SymbolRefAttr(name)} " for name in held.names[:1] if not after.startswith("@"))
    return before + keyword + name + after
