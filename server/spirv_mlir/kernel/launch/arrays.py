"""Arrays and numbers as `iree-run-module` spells them. `execute/arrays.py` makes NumPy's arrays of them."""

from __future__ import annotations

import os
import re
from math import prod
from typing import NamedTuple, Protocol

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import float_bits, float_value, literal
from spirv_mlir.ir.integers import wrapped
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import shortened

MAX_ARRAY_BYTES = 2**30
# Of an array that is read for the parameters in it.
_MAX_PLAIN_BYTES = 1 << 16
_SHAPED = re.compile(r"((?:\d{1,12}x)*)(i1|[su]?i(?:8|16|32|64)|f16|bf16|f32|f64)(?:=(.*))?", re.S | re.I)
_FORMS = "write `@a.npy`, `4x4xf32=1`, `3xi32=1,2,3`, `8xf32=iota` or `8xf32=random`"
_FLOATS = {each.name: each for each in (t.F16, t.BF16, t.F32, t.F64)}
Scalar = t.IntegerType | t.FloatType


class Given(Protocol):
    """A `Spelling`, or one of NumPy's arrays."""

    def tobytes(self) -> bytes | None: ...


def number_bits(word: str, type_: Scalar) -> int:
    """An integer may be written signed or unsigned."""
    try:
        if isinstance(type_, t.FloatType):
            return float_bits(float(word), type_)
        value = {"true": 1, "false": 0}.get(word.lower())
        value = int(word, 16 if "x" in word.lower() else 10) if value is None else value
        if -(1 << type_.width >> 1) <= value < 1 << type_.width:
            return value % (1 << type_.width)
    except ValueError:
        pass
    raise Refusal(f"`{shortened(word)}` is no `{type_}`")


def number_of(bits: int, type_: t.Type) -> int | float:
    """A signless integer is read as signed, since a small negative number is likelier than a huge one."""
    if isinstance(type_, t.FloatType):
        return float_value(bits, type_)
    is_signed = isinstance(type_, t.IntegerType) and type_.sign != "u" and type_.width > 1
    return wrapped(bits, getattr(type_, "width", 64), is_signed)


def spelt(bits: int, type_: t.Type) -> str:
    """A number in the form that `number_bits` reads."""
    number = number_of(bits, type_)
    return literal(bits, type_) if isinstance(number, float) and number - number == 0 else str(number)


def check_size(size: int, what: str) -> None:
    if size > MAX_ARRAY_BYTES:
        raise Refusal(f"{what} has {size:,} bytes, and the limit is {MAX_ARRAY_BYTES >> 30} GiB")


class Spelling(NamedTuple):
    """An array as it is written. It has a `path` to read, or `contents`: numbers, `iota` or `random`.

    A `.npy` file may come without a `shape` and an `element`.
    """

    shape: tuple[int, ...] = ()
    element: Scalar | None = None
    contents: str = ""
    path: str = ""

    @property
    def element_bytes(self) -> int:
        return (self.element.width + 7) // 8 if self.element else 0

    def listed_bits(self) -> list[int]:
        """The bits of each number, or of the one that fills the array."""
        assert self.element
        words, count = re.findall(r"[^\s,\[\]]+", self.contents) or ["0"], prod(self.shape)
        bits = [number_bits(word, self.element) for word in words]
        if len(bits) not in (1, count):
            raise Refusal(f"the shape takes {count:,} numbers, or one for all, and {len(bits):,} are given")
        return bits

    def tobytes(self) -> bytes | None:
        """None unless the array is small, and its numbers are written out."""
        count, size = prod(self.shape), self.element_bytes
        if self.path or self.contents.lower() in ("iota", "random") or count * size > _MAX_PLAIN_BYTES:
            return None
        bits = self.listed_bits()
        return b"".join(each.to_bytes(size, "little") for each in bits) * (count if len(bits) == 1 else 1)


def parse_spelling(text: str, folder: str = "") -> Spelling:
    """A file's name counts from `folder`. No file is read here."""

    def path(name: str) -> str:
        return os.path.join(folder, os.path.expanduser(name.removeprefix("@"))) or os.curdir

    text = text.strip()
    if text.startswith("@"):
        return Spelling(path=path(text))
    if not (match := _SHAPED.fullmatch(text)) or match[1].lower().count("x") > 32:
        hint = f"a file is written `@{shortened(text)}`" if text.lower().endswith(".npy") else _FORMS
        raise Refusal(f"`{shortened(text)}` is no array; {hint}")
    name, contents = match[2].lower(), (match[3] or "").strip()
    element = _FLOATS.get(name) or t.IntegerType(int(name.lstrip("sui")), name.partition("i")[0])
    spelling = Spelling(tuple(map(int, re.findall(r"\d+", match[1]))), element, contents)
    check_size(prod(n or 1 for n in spelling.shape) * spelling.element_bytes, f"`{shortened(text)}`")
    if contents.startswith("@"):
        return spelling._replace(contents="", path=path(contents))
    if contents.lower() not in ("iota", "random"):
        spelling.listed_bits()
    return spelling
