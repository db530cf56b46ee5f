"""The host's arithmetic: sizes, offsets, conditions and the odd float."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from math import copysign, inf, isfinite, nan
from typing import Any

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import DenseAttr, DialectAttr, float_bits, float_value
from spirv_mlir.ir.constants import scalar_bits
from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.player import Player
from spirv_mlir.kernel.host.table import host_op, names_in
from spirv_mlir.kernel.host.values import bits_of
from spirv_mlir.kernel.refusal import Refusal

_SPIRV_NAMES = {
    "addi": "IAdd", "subi": "ISub", "muli": "IMul", "divui": "UDiv", "divsi": "SDiv", "remui": "UMod",
    "remsi": "SRem", "andi": "BitwiseAnd", "ori": "BitwiseOr", "xori": "BitwiseXor", "minsi": "GL.SMin",
    "minui": "GL.UMin", "maxsi": "GL.SMax", "maxui": "GL.UMax", "shli": "ShiftLeftLogical",
    "shrui": "ShiftRightLogical", "shrsi": "ShiftRightArithmetic",
}  # fmt: skip
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_FLOAT_OPS: dict[str, Callable[[float, float], float]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": lambda a, b: a / b if b else a * copysign(inf, b),
    "minimumf": lambda a, b: nan if b != b else min(a, b),
    "maximumf": lambda a, b: nan if b != b else max(a, b),
}
_AFFINE_PRODUCTS: dict[str, Callable[[int, int], int]] = {
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}
_INDEX_BITS = 64


def _cut(number: int, type_: str) -> int:
    return number % (1 << bits_of(type_))


def _float_type(name: str) -> t.FloatType:
    if name not in ("f16", "bf16", "f32", "f64"):
        raise Refusal(f"the host cannot compute with `{name}`")
    return t.FloatType(name, bits_of(name))


@host_op("arith.constant")
def _constant(player: Player, op: Op) -> Any:
    """A vector is left as its attribute."""
    attr = op.form.attr("value")
    bits = scalar_bits(attr)
    return attr if isinstance(attr, DenseAttr) or bits is None else _cut(bits, str(op.form.result_types[0]))


@host_op(" ".join(f"arith.{name}" for name in _SPIRV_NAMES), "$a, $b ... : &type_")
def _integer_op(player: Player, op: Op, a: int | None, b: int | None, type_: str) -> int | None:
    if a is None or b is None:
        return None
    width = bits_of(type_)
    row = integer_ops(width)["spirv." + _SPIRV_NAMES[op.name.removeprefix("arith.")]]
    a, b = wrapped(a, width, row.is_signed), wrapped(b, width, row.is_signed)
    if row.is_undefined and row.is_undefined(a, b):
        raise Refusal(f"`{op.name}` of {a} and {b} is undefined")
    return _cut(row.compute(a, b), type_)


@host_op("arith.ceildivsi arith.ceildivui arith.floordivsi", "$a, $b ... : &type_")
def _rounded_quotient(player: Player, op: Op, a: int | None, b: int | None, type_: str) -> int | None:
    if a is None or b is None:
        return None
    if b == 0:
        raise Refusal(f"`{op.name}` divides by zero")
    a, b = (wrapped(each, bits_of(type_), op.name.endswith("si")) for each in (a, b))
    return _cut(_AFFINE_PRODUCTS[op.name[len("arith.") : -2]](a, b), type_)


@host_op("arith.cmpi", "&predicate, $a, $b ... : &type_")
def _compare(player: Player, op: Op, predicate: str, a: int | None, b: int | None, type_: str) -> int | None:
    if a is None or b is None or predicate[-2:] not in _COMPARISONS:
        return None
    a, b = (wrapped(each, bits_of(type_), predicate[0] == "s") for each in (a, b))
    return int(_COMPARISONS[predicate[-2:]](a, b))


@host_op("arith.select", "$condition, $a, $b")
def _select(player: Player, op: Op, condition: int | None, a: Any, b: Any) -> Any:
    return None if condition is None else a if condition else b


@host_op("arith.extsi arith.index_cast", "$a ... : &source to &type_")
def _signed_cast(player: Player, op: Op, a: int | None, source: str, type_: str) -> int | None:
    return None if a is None else _cut(wrapped(a, bits_of(source)), type_)


@host_op("arith.extui arith.trunci arith.index_castui arith.bitcast", "$a ... to &type_")
def _unsigned_cast(player: Player, op: Op, a: int | None, type_: str) -> int | None:
    return None if a is None else _cut(a, type_)


@host_op(" ".join(f"arith.{name}" for name in _FLOAT_OPS), "$a, $b ... : &type_")
def _float_op(player: Player, op: Op, a: int | None, b: int | None, type_: str) -> int | None:
    kind, compute = _float_type(type_), _FLOAT_OPS[op.name.removeprefix("arith.")]
    return (
        None
        if a is None or b is None
        else float_bits(compute(float_value(a, kind), float_value(b, kind)), kind)
    )


@host_op("arith.cmpf", "&predicate, $a, $b ... : &type_")
def _compare_floats(
    player: Player, op: Op, predicate: str, a: int | None, b: int | None, type_: str
) -> int | None:
    if a is None or b is None:
        return None
    x, y = (float_value(each, _float_type(type_)) for each in (a, b))
    if x != x or y != y:
        return int(predicate[0] == "u" or predicate == "true")
    compare = _COMPARISONS.get(predicate[1:])
    return int(compare(x, y) if compare else predicate in ("ord", "true"))


@host_op(
    "arith.extf arith.truncf arith.sitofp arith.uitofp arith.fptosi arith.fptoui",
    "$a ... : &source to &type_",
)
def _convert(player: Player, op: Op, a: int | None, source: str, type_: str) -> int | None:
    if a is None:
        return None
    if op.name.endswith("tofp"):
        return float_bits(wrapped(a, bits_of(source), op.name == "arith.sitofp"), _float_type(type_))
    number = float_value(a, _float_type(source))
    if op.name.endswith("f"):
        return float_bits(number, _float_type(type_))
    if not isfinite(number):
        raise Refusal(f"`{op.name}` of {number} is undefined")
    return _cut(int(number), type_)


@host_op("util.align", "$a, $alignment")
def _align(player: Player, op: Op, a: int | None, alignment: int | None) -> int | None:
    return None if a is None or not alignment else -(-a // alignment) * alignment


@host_op("util.range.min util.range.max", "$numbers*")
def _extreme(player: Player, op: Op, numbers: list[Any]) -> Any:
    return None if None in numbers else (min if op.name.endswith("min") else max)(numbers)


@host_op("util.optimization_barrier util.assume.int util.cast", "~names :")
def _unchanged(player: Player, op: Op, names: list[str]) -> list[Any]:
    return player.get(op, names)


def _affine_results(text: str, known: dict[str, int]) -> list[int]:
    """Evaluates the expressions of a map, which stand between commas."""
    tokens = ["", *reversed(re.findall(r"\w+|\S", text))]

    def factor() -> int:
        token = tokens.pop()
        if token == "(":
            value = total()
            tokens.pop()
            return value
        return -factor() if token == "-" else known[token] if token in known else int(token)

    def product() -> int:
        value = factor()
        while tokens[-1] in _AFFINE_PRODUCTS:
            value = _AFFINE_PRODUCTS[tokens.pop()](value, factor())
        return value

    def total() -> int:
        value = product()
        while tokens[-1] in ("+", "-"):
            value += product() if tokens.pop() == "+" else -product()
        return value

    results = [total()]
    while tokens.pop() == ",":
        results.append(total())
    return results


@host_op("affine.apply affine.min affine.max")
def _affine(player: Player, op: Op) -> int | None:
    operands = player.get(op, names_in(op, op.form.name_span.end, len(op.shape)))
    if None in operands:
        return None
    map_ = op.form.body.children[0] if op.form.body else None
    if not isinstance(map_, DialectAttr) or map_.name != "affine_map":
        # In `#map()[%n]`, the loose reader takes the alias and the brackets after it for one attribute.
        map_ = op.piece.aliases.get("#" + getattr(map_, "name", ""), (op, None))[1]  # type: ignore[assignment]
    inputs, _, expressions = str(map_).partition("<")[2].removesuffix(">").partition("->")
    known = dict(zip(re.findall(r"\w+", inputs), (wrapped(each, _INDEX_BITS) for each in operands)))
    try:
        results = _affine_results(expressions.strip()[1:-1], known)
    except (ZeroDivisionError, RecursionError):
        raise Refusal(f"the map of `{op.name}` divides by zero, or nests too deeply") from None
    return _cut(max(results) if op.name == "affine.max" else min(results), "index")
