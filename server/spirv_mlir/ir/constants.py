"""Reads constants: the attribute that gives a value or a symbol its number, and the numbers in it."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.ir.attributes import Attr, DenseAttr, FloatAttr, IntegerAttr, signed
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Value
from spirv_mlir.ir.queries import form_query
from spirv_mlir.ir.types import I32, IntegerType, MatrixType


def constant_of(value: Value | None, *, guests: bool = False) -> Attr | None:
    """The attribute of the `spirv.Constant` that defines a value. `guests` admits an `arith.constant`."""
    return _constant_in(value.op.form, guests) if value and value.op else None


def _constant_in(form: Form, guests: bool = False) -> Attr | None:
    is_constant = form.name == "spirv.Constant" or (guests and form.name == "arith.constant")
    return form.attr("value") if is_constant else None


def integer_of(attr: Attr | None) -> int | None:
    """An integer or a boolean as it is written, so `-1 : i8` and `255 : i8` differ."""
    return attr.value if isinstance(attr, IntegerAttr) else None


def constant_integer(value: Value | None, *, guests: bool = False) -> int | None:
    return integer_of(constant_of(value, guests=guests))


def constant_int32(value: Value | None) -> int | None:
    """A `spirv.Constant` as MLIR's verifier reads an index: extended by its sign, then cut to 32 bits."""
    return _int32_of(value.op.form) if value and value.op else None


@form_query
def _int32_of(form: Form) -> int | None:
    attr = _constant_in(form)
    if not isinstance(attr, IntegerAttr) or not isinstance(attr.type, IntegerType):
        return None
    return signed(attr.value if attr.type.sign == "u" else signed(attr.value, attr.type), I32)


def scalar_bits(attr: Attr | None) -> int | None:
    """An integer as it is written, or the bit pattern of a float."""
    return attr.bits if isinstance(attr, FloatAttr) else integer_of(attr)


def splat_bits(attr: Attr | None) -> int | None:
    """`scalar_bits` of a scalar, or of the one number that fills a dense value."""
    if isinstance(attr, DenseAttr):
        return attr.values[0] if attr.values and len(attr.values) == 1 else None
    return scalar_bits(attr)


def in_column_order(values: Sequence[int], matrix: MatrixType) -> list[int]:
    """Reorders a dense value's numbers, which are written row by row, to the order of a matrix's parts."""
    return [value for column in range(matrix.count) for value in values[column :: matrix.count]]
