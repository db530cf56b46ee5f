"""Attributes. Unlike types they are not interned: each keeps the span where it was written.

That span is anchored in the alias, if the attribute was written in one. Equality ignores spans.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from math import copysign, inf, isfinite, prod
from typing import Any, NamedTuple, TypeVar

from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.types import I1, I64, FloatType, IntegerType, Type, scalar_of
from spirv_mlir.text.statement import NOWHERE, Span

_BARE_NAME = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
_FLOAT_CODES = {"f16": ("<e", "<H"), "f32": ("<f", "<I"), "f64": ("<d", "<Q")}
AttrT = TypeVar("AttrT", bound="Attr")


def quoted(text: str) -> str:
    data = text.encode("utf-8", "surrogateescape")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'


def bare_or_quoted(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else quoted(name)


def float_bits(value: float, type_: FloatType) -> int:
    """Rounds to the nearest value of f16, bf16, f32 or f64; any other format is held as an f64."""
    if type_.name == "bf16":
        bits = float_bits(value, FloatType("f32", 32))
        if value != value:
            return bits >> 16 | 0x40
        # What looks like a tie in f32 is one only if the first rounding lost nothing.
        single = abs(float_value(bits, FloatType("f32", 32)))
        rounds_tie_up = bits >> 16 & 1 if single == abs(value) else single < abs(value)
        return (bits + 0x7FFF + rounds_tie_up) >> 16
    as_float, as_integer = _FLOAT_CODES.get(type_.name, _FLOAT_CODES["f64"])
    try:
        packed = struct.pack(as_float, value)
    except OverflowError:
        packed = struct.pack(as_float, copysign(inf, value))
    return int(struct.unpack(as_integer, packed)[0])


def float_value(bits: int, type_: FloatType) -> float:
    if type_.name == "bf16":
        return float_value(bits << 16, FloatType("f32", 32))
    as_float, as_integer = _FLOAT_CODES.get(type_.name, _FLOAT_CODES["f64"])
    return float(struct.unpack(as_float, struct.pack(as_integer, bits & (2**64 - 1)))[0])


def literal(value: int, type_: Type) -> str:
    """Spells an integer, or the bit pattern of a float, without its type."""
    if not isinstance(type_, FloatType):
        return ("true" if value else "false") if type_ is I1 else str(value)
    number = float_value(value, type_)
    if not isfinite(number):
        return f"0x{value:0{type_.width // 4}X}"
    shortest = next(
        t for digits in range(1, 18) if float_bits(float(t := f"{number:.{digits}g}"), type_) == value
    )
    mantissa, e, exponent = repr(float(shortest)).partition("e")
    return (mantissa if "." in mantissa else mantissa + ".0") + e + exponent


class Attr:
    """`str()` gives MLIR's spelling. `depth` and `weight` measure it with its aliases expanded."""

    span: Span = NOWHERE
    depth = 1
    weight = 1

    def placed(self: AttrT, span: Span) -> AttrT:
        self.span = span
        return self

    @property
    def children(self) -> Sequence[Attr]:
        return ()

    def walk(self) -> Iterator[Attr]:
        """This attribute and each one inside it, in the order written."""
        stack: list[Attr] = [self]
        seen: set[int] = set()
        while stack:
            if id(current := stack.pop()) not in seen:
                seen.add(id(current))
                yield current
                stack.extend(reversed(current.children))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and str(other) == str(self)

    def __hash__(self) -> int:
        return hash(str(self))

    def __repr__(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return "unit"


class Entry(NamedTuple):
    """`name = value`. `span` covers both as written here, even where the value is an alias."""

    name: str
    value: Attr
    span: Span = NOWHERE
    name_span: Span = NOWHERE
    value_span: Span = NOWHERE

    def __str__(self) -> str:
        return bare_or_quoted(self.name) + ("" if isinstance(self.value, UnitAttr) else f" = {self.value}")


class UnitAttr(Attr):
    pass


class IntegerAttr(Attr):
    """Also `true` and `false`, whose type is i1. `value` is as written, so it may be negative."""

    def __init__(self, value: int, type_: Type = I64) -> None:
        self.value, self.type = value, type_

    def __str__(self) -> str:
        return literal(self.value, I1) if self.type is I1 else f"{self.value} : {self.type}"


class FloatAttr(Attr):
    def __init__(self, bits: int, type_: FloatType) -> None:
        self.bits, self.type = bits, type_

    @property
    def value(self) -> float:
        return float_value(self.bits, self.type)

    def __str__(self) -> str:
        return f"{literal(self.bits, self.type)} : {self.type}"


class StringAttr(Attr):
    def __init__(self, value: str) -> None:
        self.value = value

    def __str__(self) -> str:
        return quoted(self.value)


class KeywordAttr(Attr):
    """A bare word or sign inside a dialect attribute."""

    def __init__(self, value: str) -> None:
        self.value = value

    def __str__(self) -> str:
        return self.value


class TypeAttr(Attr):
    def __init__(self, value: Type) -> None:
        self.value, self.depth, self.weight = value, value.depth, value.weight

    def __str__(self) -> str:
        return str(self.value)


class SymbolRefAttr(Attr):
    """`@name`, or `@name::@nested`. Names are held without the `@`."""

    def __init__(self, name: str, nested: tuple[str, ...] = ()) -> None:
        self.name, self.nested = name, nested

    def __str__(self) -> str:
        return "::".join("@" + bare_or_quoted(name) for name in (self.name, *self.nested))


class ArrayAttr(Attr):
    """`[…]`; or, with `element`, the dense array `array<i32: …>`."""

    def __init__(self, items: Sequence[Attr], element: Type | None = None) -> None:
        self.items, self.element = tuple(items), element
        self.depth = 1 + max((item.depth for item in items), default=0)
        self.weight = 1 + sum(item.weight for item in items)

    @property
    def children(self) -> Sequence[Attr]:
        return self.items

    def integers(self) -> list[int] | None:
        values = [item.value for item in self.items if isinstance(item, IntegerAttr)]
        return values if len(values) == len(self.items) else None

    def __str__(self) -> str:
        if self.element is None:
            return f"[{', '.join(map(str, self.items))}]"
        values = ", ".join(str(item).partition(" : ")[0] for item in self.items)
        return f"array<{self.element}{': ' if values else ''}{values}>"


class DictAttr(Attr):
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = {entry.name: entry for entry in entries}
        self.depth = 1 + max((entry.value.depth for entry in entries), default=0)
        self.weight = 1 + sum(entry.value.weight for entry in entries)

    @property
    def children(self) -> Sequence[Attr]:
        return [entry.value for entry in self.entries.values()]

    def get(self, name: str) -> Attr | None:
        return self.entries[name].value if name in self.entries else None

    def __str__(self) -> str:
        return f"{{{', '.join(map(str, self.entries.values()))}}}"


class DenseAttr(Attr):
    """`dense<…> : type`. `values` are integers, or the bit patterns of floats; a splat has one.

    They are None where the payload is not numbers that we hold: strings, complex, sparse, or a resource.
    """

    # Gives the numbers as little-endian bytes, if they are written in hex and each fills whole bytes.
    stored: Callable[[], bytes] | None = None

    def __init__(
        self, type_: Type, values: Sequence[int] | Callable[[], Sequence[int]] | None, text: str = ""
    ):
        self.type, self._values, self.text = type_, values, text

    @property
    def values(self) -> Sequence[int] | None:
        if callable(self._values):
            self._values = self._values()
        return self._values

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(extent or 0 for extent in getattr(self.type, "shape", None) or ())

    @property
    def count(self) -> int:
        return prod(self.shape)

    @property
    def element(self) -> Type:
        return scalar_of(self.type)

    def __str__(self) -> str:
        if (values := self.values) is None:
            return f"{self.text} : {self.type}"
        parts = [literal(value, self.element) for value in values]
        if len(parts) > 1:
            for extent in reversed(self.shape):
                parts = [f"[{', '.join(parts[i : i + extent])}]" for i in range(0, len(parts), extent)]
        return f"dense<{''.join(parts)}> : {self.type}"


class EnumAttr(Attr):
    """A case of a SPIR-V enum, or several of a mask. `kind` is a key of `spec.enums.enum`."""

    def __init__(self, kind: str, names: tuple[str, ...], value: int, mnemonic: str = "") -> None:
        self.kind, self.names, self.value, self.mnemonic = kind, names, value, mnemonic

    @property
    def name(self) -> str:
        return "|".join(self.names)

    def __str__(self) -> str:
        return f"#spirv.{self.mnemonic}<{self.name}>"


class VceAttr(Attr):
    """`#spirv.vce<…>`. The items of its two lists are `KeywordAttr`s, each with its span."""

    def __init__(self, version: KeywordAttr, capabilities: ArrayAttr, extensions: ArrayAttr) -> None:
        self.version_word, self.capability_list, self.extension_list = version, capabilities, extensions
        self.version = (1, int(version.value[3:]))
        self.capabilities = tuple(map(str, capabilities.items))
        self.extensions = tuple(map(str, extensions.items))

    def __str__(self) -> str:
        return f"#spirv.vce<{self.version_word}, {self.capability_list}, {self.extension_list}>"


Item = Attr | Entry


class DialectAttr(Attr):
    """`#name<…>`, read loosely and on demand as a run of values and `key = value` entries.

    It also stands for `word<…>` and `word(…)` (so `affine_map<…>` and `loc(…)`), and with an empty name
    for a bare `<…>` or `(…)`. Commas are dropped; other words and signs are `KeywordAttr`s.
    """

    def __init__(
        self,
        name: str,
        items: Sequence[Item] | Callable[[], Sequence[Item]],
        text: str | Callable[[], str] = "",
    ) -> None:
        self.name, self._items, self._text = name, items, text

    @property
    def text(self) -> str:
        if callable(self._text):
            self._text = self._text()
        return self._text

    @property
    def items(self) -> Sequence[Item]:
        if callable(self._items):
            self._items = self._items()
        return self._items

    @property
    def children(self) -> Sequence[Attr]:
        return [item.value if isinstance(item, Entry) else item for item in self.items]

    def entry(self, name: str) -> Entry | None:
        return next((item for item in self.items if isinstance(item, Entry) and item.name == name), None)

    def get(self, name: str) -> Attr | None:
        entry = self.entry(name)
        return entry.value if entry else None

    def __str__(self) -> str:
        return self.text or f"#{self.name}<{', '.join(map(str, self.items))}>"


def type_of(attr: Any) -> Type | None:
    """The type of a scalar or dense value."""
    return attr.type if isinstance(attr, (IntegerAttr, FloatAttr, DenseAttr)) else None


def signed(value: int, type_: IntegerType) -> int:
    """Reads an integer as two's complement of the type's width."""
    return wrapped(value, type_.width or 1)
