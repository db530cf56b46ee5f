"""The bytes of a model's constant weights."""

from __future__ import annotations

import re
from binascii import unhexlify

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import Attr, DenseAttr, DialectAttr
from spirv_mlir.ir.loose_attributes import items
from spirv_mlir.ir.ops import METADATA, Op
from spirv_mlir.kernel.host.values import stored_bits
from spirv_mlir.kernel.launch.arrays import check_size, number_bits
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import shortened


def _packed(numbers: list[int], width: int) -> bytes:
    if width % 8 == 0:
        return b"".join([(number % (1 << width)).to_bytes(width // 8, "little") for number in numbers])
    if 8 % width:
        raise Refusal(f"a constant whose numbers have {width} bits cannot be laid out")
    step = 8 // width
    return bytes(
        sum(number % (1 << width) << place * width for place, number in enumerate(numbers[n : n + step]))
        for n in range(0, len(numbers), step)
    )


def _resource(op: Op, name: str) -> bytes:
    """A blob of the file's trailer, without the word in front that gives its alignment."""
    for trailer in (each.shape for each in op.piece.root.body if each.name == METADATA):
        if found := re.search(rf'(?<![\w$.])"?{re.escape(name)}"?\s*:\s*"0x', trailer):
            return unhexlify(trailer[found.end() + 8 : trailer.index('"', found.end())])
    raise Refusal(
        f"the file lacks the contents of `dense_resource<{shortened(name)}>`; were they elided?", op
    )


def _dense(op: Op, attr: DenseAttr) -> bytes:
    element, width = attr.element, stored_bits(str(attr.element))
    size = (attr.count * width + 7) // 8
    check_size(size, "this constant")
    inside = attr.text.partition("<")[2].removesuffix(">").strip()
    if attr.text.startswith("dense_resource"):
        data = _resource(op, inside.strip('"'))
    elif attr.stored is not None:
        data = attr.stored()
    elif attr.values is not None:
        numbers = [number & 1 for number in attr.values] if element is t.I1 else list(attr.values)
        data = _packed(numbers * max(8 // width, 1) if len(numbers) == 1 else numbers, width)
    elif inside.startswith('"0x'):
        data = unhexlify(inside[3:-1])
    elif isinstance(element, t.ComplexType) and isinstance(part := element.element, t.FloatType):
        words = re.findall(r"[^\s,()\[\]]+", inside)
        data = _packed([int(w, 16) if "x" in w else number_bits(w, part) for w in words], part.width)
    else:
        raise Refusal(f"the constant `{shortened(attr.text)}` cannot be read", op)
    is_splat = len(data) == (width + 7) // 8
    if not is_splat and len(data) != size:
        raise Refusal(f"a constant here has {len(data):,} bytes, and `{attr.type}` takes {size:,}", op)
    return data * (size // len(data)) if is_splat else data


def constant_bytes(op: Op, attr: Attr) -> bytes:
    """For a dense value, or a `#util.composite` of several."""
    if isinstance(attr, DenseAttr):
        return _dense(op, attr)
    if isinstance(attr, DialectAttr) and attr.name == "util.composite":
        return b"".join([constant_bytes(op, part) for part in items(attr.children[-1])])
    raise Refusal(f"the constant `{shortened(str(attr))}` cannot be read", op)
