"""Number literals."""

from __future__ import annotations

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import Attr, FloatAttr, IntegerAttr, float_bits
from spirv_mlir.syntax.reading import Fault
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import shortened


def invalid(span: Span, message: str) -> Fault:
    return Fault(span, message, "invalid-literal")


def scalar_value(text: str, type_: t.Type, span: Span) -> int:
    """An integer, or the bit pattern of a float."""
    text = "".join(text.split())
    if text in ("true", "false"):
        if getattr(type_, "width", 0) != 1:
            raise invalid(span, f"`{text}` is an `i1`, not `{type_}`")
        return int(text == "true")
    if len(text) > 4000:
        raise Fault(span, "a number may have at most 4,000 digits", "limit")
    if isinstance(type_, t.FloatType):
        if "." in text:
            return float_bits(float(text), type_)
        if not text.startswith("0x"):
            raise invalid(span, f"an `{type_}` needs a decimal point: write `{shortened(text)}.0`")
        if int(text, 16) >> type_.width:
            raise invalid(span, f"`{shortened(text)}` has more than the {type_.width} bits of `{type_}`")
        return int(text, 16)
    if "." in text or not (isinstance(type_, t.IntegerType) or type_ is t.INDEX):
        raise invalid(span, f"`{shortened(text)}` is not a value of type `{type_}`")
    value = int(text, 16 if "x" in text else 10)
    width, sign = (type_.width, type_.sign) if isinstance(type_, t.IntegerType) else (64, "s")
    bits = (~value).bit_length() + 1 if value < 0 else value.bit_length() + (sign == "s" and value > 0)
    if text[0] == "-" and not value:
        raise invalid(span, "an integer has no negative zero; write `0`")
    if bits > width or (sign == "u" and text[0] == "-"):
        raise invalid(span, f"`{shortened(text)}` does not fit in `{type_}`")
    return value


def scalar(text: str, type_: t.Type | None, span: Span) -> Attr:
    type_ = type_ or (t.F64 if "." in text else t.I64)
    value = scalar_value(text, type_, span)
    return (FloatAttr(value, type_) if isinstance(type_, t.FloatType) else IntegerAttr(value, type_)).placed(
        span
    )
