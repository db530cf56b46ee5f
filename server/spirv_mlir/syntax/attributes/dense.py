"""The payloads of `dense<…>`. A long one is checked a chunk at a time, and decoded only when it is read."""

from __future__ import annotations

import re
import struct
from binascii import unhexlify
from collections.abc import Iterator, Sequence
from weakref import WeakValueDictionary

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import DenseAttr
from spirv_mlir.syntax.attributes.numbers import invalid, scalar_value
from spirv_mlir.syntax.bulk import CHUNK, LONG, Stretch
from spirv_mlir.syntax.reading import Fault
from spirv_mlir.text.statement import NOWHERE, Span
from spirv_mlir.text.wording import counted, shortened

_NUMBER = r"-?(?:0x[0-9A-Fa-f]+|\d+(?:\.\d*(?:[eE][-+]?\d+)?)?)"
_NO_COMMA = r"[\w.]\s+[\w.-]"
_NO_BRACKETS = str.maketrans("", "", "[] \t\n")
_STRUCT_CODES = {8: "b", 16: "h", 32: "i", 64: "q"}
_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_ALL_BUT_NESTING = bytes(set(range(256)) - set(b"[],"))

# The long payloads that forms in use have passed with, by length and type. An edit beside one repeats it.
_passed: WeakValueDictionary[tuple[int, t.Type], Stretch] = WeakValueDictionary()


def attribute(keyword: str, inside: Stretch, span: Span, type_: t.Type, type_span: Span) -> DenseAttr:
    """`inside` is what stands between the angle brackets, and `span` covers those too."""
    shape = getattr(type_, "shape", None)
    if shape is None or None in shape:
        raise invalid(type_span, f"`{keyword}` needs a vector or tensor type of static shape, not `{type_}`")
    attr, body = DenseAttr(type_, None), _stripped(inside)
    element, decoded = attr.element, None
    if keyword == "dense" and (isinstance(element, (t.IntegerType, t.FloatType)) or element is t.INDEX):
        is_long, key = len(body) >= LONG, (len(body), type_)
        has_passed = is_long and (earlier := _passed.get(key)) is not None and earlier.reads_as(body)
        if body.text.startswith('"', body.start, body.end):
            decoded = _from_hex(attr, body, span, has_passed)
        elif has_passed or (is_long and _is_sound_list(body, attr)):
            decoded = DenseAttr(type_, lambda: _values(_words(str(body)), element, span))
        else:
            decoded = _from_list(attr, str(body), span)
        if is_long:
            _passed[key] = body
    return decoded or DenseAttr(type_, None, f"{keyword}<{inside}>")


def _stripped(inside: Stretch) -> Stretch:
    text, start, end = inside.text, inside.start, inside.end
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return Stretch(text, start, end)


def _words(body: str) -> list[str]:
    flat = body.translate(_NO_BRACKETS)
    return flat.split(",") if flat else []


def _values(words: list[str], element: t.Type, span: Span) -> list[int]:
    is_number, values = re.compile(_NUMBER, re.ASCII).fullmatch, {}
    for word in dict.fromkeys(words):
        if word not in ("true", "false") and not is_number(word):
            raise invalid(span, f"expected a number in `dense<…>`, but found `{shortened(word)}`")
        values[word] = scalar_value(word, element, span)
    return [values[word] for word in words]


def _nesting(shape: Sequence[int]) -> str:
    wanted = ""
    for extent in reversed(shape):
        wanted = f"[{','.join([wanted] * extent) if wanted else ',' * (extent - 1)}]"
    return wanted


def _from_list(attr: DenseAttr, body: str, span: Span) -> DenseAttr:
    words = _words(body)
    if body.startswith("[") or len(words) != 1:
        if re.search(_NO_COMMA, body):
            raise invalid(span, "a comma is missing between two elements")
        if len(words) != attr.count:
            message = f"this has {counted(len(words), 'element')}, but `{attr.type}` has {attr.count}"
            raise invalid(span, message)
        if words and re.sub(r"[^\[\],]+", "", body) != _nesting(attr.shape):
            raise invalid(span, f"the brackets here do not nest as the shape of `{attr.type}` does")
    return DenseAttr(attr.type, _values(words, attr.element, span))


def _between_commas(body: Stretch) -> Iterator[bytes]:
    start = body.start
    while (end := body.text.find(",", start + CHUNK, body.end)) >= 0:
        yield body.text[start:end].encode("ascii", "replace")
        start = end + 1
    yield body.text[start : body.end].encode("ascii", "replace")


def _is_sound_list(body: Stretch, attr: DenseAttr) -> bool:
    """Whether `_from_list` would find no fault."""
    if not 0 < attr.count <= len(body):
        return False
    nesting = []
    for chunk in _between_commas(body):
        # With every digit a 9, few different words are left. Where those fit, the real ones do.
        outlines = b",".join(set(chunk.translate(_NINES).split(b",")))
        if re.search(_NO_COMMA, outlines.decode()) or not _chunk_fits(chunk, outlines, attr.element):
            return False
        nesting.append(chunk.translate(None, _ALL_BUT_NESTING))
    return b",".join(nesting).decode() == _nesting(attr.shape)


def _chunk_fits(chunk: bytes, outlines: bytes, element: t.Type) -> bool:
    if isinstance(element, t.FloatType):
        return _fits(outlines, element) or _fits(chunk, element)
    # The outline of a negative zero would pass.
    if b"-0" in chunk:
        return _fits(chunk, element)
    if _fits(outlines, element):
        return True
    if not _fits(outlines, t.IntegerType(128, "s")):
        return _fits(chunk, element)
    numbers = list(map(int, chunk.translate(None, b"[] \t\n").split(b",")))
    return _fits(b"%d,%d" % (min(numbers), max(numbers)), element)


def _fits(words: bytes, element: t.Type) -> bool:
    try:
        return bool(_values(_words(words.decode()), element, NOWHERE))
    except Fault:
        return False


def _is_hex(digits: Stretch) -> bool:
    try:
        return all(map(unhexlify, digits.chunks()))
    except ValueError:
        return False


def _from_hex(attr: DenseAttr, body: Stretch, span: Span, has_passed: bool) -> DenseAttr | None:
    width, count = getattr(attr.element, "width", 64), attr.count

    def digits() -> Stretch:
        return Stretch(body.text, body.start + 3, max(body.end - 1, body.start + 3))

    if not has_passed and not (body.text.startswith('"0x', body.start, body.end) and _is_hex(digits())):
        raise invalid(span, "a string in `dense<…>` holds bytes as pairs of hex digits after `0x`")
    if not width or (width % 8 and isinstance(attr.element, t.FloatType)):
        return None
    length, size = len(digits()) // 2, (width + 7) // 8
    # MLIR 22 packs eight booleans in a byte. Newer MLIR gives each a byte, as both do for other integers.
    is_packed = width == 1 and count > 1 and length == (count + 7) // 8
    if not is_packed and length not in (size, size * count):
        raise invalid(span, f"this has {counted(length, 'byte')}, but `{attr.type}` takes {size * count}")
    is_signed = isinstance(attr.element, t.IntegerType) and attr.element.sign != "u"
    mask, sign = (1 << width) - 1, is_signed << width - 1

    def decode() -> Sequence[int]:
        data = unhexlify(str(digits()))
        if is_packed:
            return [data[i // 8] >> i % 8 & 1 for i in range(count)]
        if width == 1:
            return [min(byte, 1) for byte in data]
        if code := _STRUCT_CODES.get(width):
            return list(struct.unpack(f"<{length // size}{code if is_signed else code.upper()}", data))
        words = (int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size))
        return [(word & mask ^ sign) - sign for word in words]

    decoded = DenseAttr(attr.type, decode)
    if width % 8 == 0:
        decoded.stored = lambda: unhexlify(str(digits()))
    return decoded
