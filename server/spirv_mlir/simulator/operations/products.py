"""Ops that sum products: of vectors, of matrices and of cooperative matrices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.operations.conversions import regrouped
from spirv_mlir.simulator.operations.rounding import at_least_f32, narrowed
from spirv_mlir.simulator.registry import Compute, Flagged, Formula, Site, formula, from_formula, operation
from spirv_mlir.simulator.values import (
    Array,
    Held,
    Unsupported,
    dtype_of,
    joined,
    signed,
    unsigned,
    with_marks,
)

# For each op, views of its operands that line up with the summed axis first and the result's axes after.
FACTORS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "spirv.Dot": (lambda a: a, lambda b: b),
    "spirv.MatrixTimesVector": (lambda a: a, lambda b: b[:, None]),
    "spirv.VectorTimesMatrix": (lambda a: a[:, None], lambda b: b.swapaxes(0, 1)),
    "spirv.MatrixTimesMatrix": (lambda a: a[:, None], lambda b: b.swapaxes(0, 1)[:, :, None]),
    "spirv.OuterProduct": (lambda a: a[None, None], lambda b: b[None, :, None]),
}


@operation("Dot MatrixTimesVector VectorTimesMatrix MatrixTimesMatrix OuterProduct")
def _sum_of_products(site: Site) -> Compute:
    views, type_ = FACTORS[site.form.name], site.result_type
    left, right = views

    def compute(lanes: Lanes, a: Held, b: Held) -> Held:
        data = narrowed(np.add.reduce(left(at_least_f32(a.data)) * right(at_least_f32(b.data))), type_)
        if a.undefined is None and b.undefined is None:
            return Held(data)
        marks = (view(x.undefined).max(axis=0) for view, x in zip(views, (a, b)) if x.undefined is not None)
        return Held(data, joined(marks))

    return compute


def _length(x: Array) -> Any:
    return abs(x) if x.ndim == 2 else np.hypot.reduce(x, axis=0)


def _normalized(x: Array) -> Array:
    """OpenCL leaves a zero vector as it is, and lets infinite components outweigh all others."""
    is_infinite = np.isinf(x)
    x = np.where(
        is_infinite.any(axis=0) if x.ndim > 2 else is_infinite, np.where(is_infinite, np.sign(x), x * 0), x
    )
    return np.where(_length(x) == 0, x, x / _length(x))


def _dot(a: Array, b: Array) -> Any:
    return a * b if a.ndim == 2 else (a * b).sum(axis=0)


def _cross(a: Array, b: Array) -> Any:
    """OpenCL's vectors may have a fourth component, which comes out as 0."""
    product = a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]]
    return np.concatenate([product, np.zeros_like(product[: len(a) - 3])])


def _refracted(incident: Array, normal: Array, ratio: Array) -> Array:
    cosine = _dot(normal, incident)
    k = 1 - ratio * ratio * (1 - cosine * cosine)
    return np.where(k < 0, 0, ratio * incident - (ratio * cosine + np.sqrt(k)) * normal)


def _cofactor(matrix: Array, column: int, row: int) -> Any:
    return (-1) ** (column + row) * _determinant(np.delete(np.delete(matrix, column, 0), row, 1))


def _determinant(matrix: Array) -> Any:
    if len(matrix) == 1:
        return matrix[0, 0]
    return sum(matrix[0, row] * _cofactor(matrix, 0, row) for row in range(len(matrix)))


_GEOMETRY: dict[str, Callable[..., Array]] = {
    "GL.Length CL.length CL.fast_length": _length,
    "GL.Distance CL.distance CL.fast_distance": lambda a, b: _length(a - b),
    "GL.Normalize": lambda x: x / _length(x),
    "CL.normalize CL.fast_normalize": _normalized,
    "GL.Cross CL.cross": _cross,
    "GL.Reflect": lambda incident, normal: incident - 2 * _dot(normal, incident) * normal,
    "GL.Refract": _refracted,
    "GL.FaceForward": lambda normal, incident, other: np.where(_dot(other, incident) < 0, normal, -normal),
    "GL.Determinant": _determinant,
}


@operation(" ".join(_GEOMETRY))
def _geometry(site: Site) -> Compute:
    name, type_ = site.form.name.removeprefix("spirv."), site.result_type
    function = next(function for names, function in _GEOMETRY.items() if name in names.split())
    return from_formula(
        site,
        lambda *operands: narrowed(function(*(x.astype(np.float64) for x in operands)), type_),
        mixes=True,
    )


@formula("GL.MatrixInverse", mixes=True)
def _inverse(site: Site) -> Formula:
    def invert(given: Array) -> Flagged:
        matrix, places = given.astype(np.float64), range(len(given))
        adjugate = np.array([[_cofactor(matrix, row, column) for row in places] for column in places])
        determinant = _determinant(matrix)
        inverse = narrowed(adjugate / determinant, site.result_type)
        return Flagged(inverse, determinant == 0, "inverts a matrix whose determinant is 0")

    return invert


def _exact(data: Array, is_signed: bool, fits_64_bits: bool) -> Array:
    return (signed(data) if is_signed else data).astype(np.int64 if fits_64_bits else object)


def _saturating_sum(product: Array, addend: Array, dtype: np.dtype[Any], is_signed: bool) -> Flagged:
    """Only the last addition saturates. If the product does not fit, the result is undefined."""
    limits = np.iinfo(f"{'i' if is_signed else 'u'}{dtype.itemsize}")
    product = product.astype(addend.dtype, copy=False)
    total = np.minimum(np.maximum(product + addend, limits.min), limits.max)
    overflows = (product < limits.min) | (product > limits.max)
    reason = f"sums products to {{0}}, which overflows {limits.bits} bits before the addition that saturates"
    return Flagged(unsigned(total.astype(limits.dtype)), overflows, reason, (product,))


@formula("SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat", mixes=True)
def _integer_dot(site: Site) -> Formula:
    signs, dtype = site.form.name.removeprefix("spirv.").partition("Dot")[0], dtype_of(site.result_type)
    signed_a, signed_b = signs[0] == "S", signs[-1] == "S"
    is_packed = not isinstance(site.form.operand_types[0], t.VectorType)
    size = 1 if is_packed else dtype_of(site.form.operand_types[0]).itemsize
    is_small = size <= 2 and dtype.itemsize <= 4
    # Bytes are what kernels mostly multiply, and their sums stay below this.
    byte_sums = 2**20 if size == 1 and dtype.itemsize == 4 else None
    read_a, read_b = (signed if each else unsigned for each in (signed_a, signed_b))

    def dot(a: Array, b: Array, accumulator: Array | None = None) -> Array | Flagged:
        if is_packed:
            a, b = regrouped(a[None], 1), regrouped(b[None], 1)
        if accumulator is None or is_small:
            wide = np.int32 if byte_sums else np.int64
            product: Array = np.add.reduce(read_a(a).astype(wide) * read_b(b).astype(wide), dtype=wide)
        else:
            product = (_exact(a, signed_a, False) * _exact(b, signed_b, False)).sum(axis=0)
        if accumulator is None:
            return product.astype(dtype)
        addend = read_a(accumulator)
        if byte_sums and byte_sums - 2**31 < addend.min() and addend.max() < 2**31 - byte_sums:
            return unsigned(product + signed(addend))
        return _saturating_sum(product, _exact(accumulator, signed_a, is_small), dtype, signed_a)

    return dot


@operation("KHR.CooperativeMatrixMulAdd")
def _cooperative_multiply_add(site: Site) -> Compute:
    types = [each for each in site.form.operand_types if isinstance(each, t.CooperativeMatrixType)]
    if other := {each.scope for each in types} - {"Subgroup"}:
        raise Unsupported(f"at `{other.pop()}` scope")
    attribute = site.form.get("matrix_operands", EnumAttr)
    options = attribute.names if attribute else ()
    signs = [f"{name}Signed" in options for name in "ABC"]
    result_type, dtype = site.result_type, dtype_of(site.result_type)
    kinds = {dtype_of(each).kind for each in types}
    if len(kinds) > 1:
        raise Unsupported("of integers and floats together")
    sizes = [dtype_of(each).itemsize for each in types]
    is_small = max(sizes[:2]) <= 2 and sizes[2] <= 4

    def multiply_add(lanes: Lanes, a: Array, b: Array, c: Array) -> Held:
        if kinds == {"f"}:
            return Held(
                lanes.shared_out(narrowed(at_least_f32(a) @ at_least_f32(b) + at_least_f32(c), result_type))
            )
        saturates = "AccSat" in options
        a, b, c = (_exact(x, sign, is_small or not saturates) for x, sign in zip((a, b, c), signs))
        # NumPy multiplies matrices of floats much faster, and small integers are exact in them.
        product = (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64) if is_small else a @ b
        if not saturates:
            return Held(lanes.shared_out((product + c).astype(dtype)))
        data, where, reason, _, _ = _saturating_sum(product, c, dtype, "ResultSigned" in options)
        marks = None
        if where.any():
            marks = lanes.undefined(site.op, lanes.shared_out(where), reason, lanes.shared_out(product))
        return Held(lanes.shared_out(data), marks)

    def compute(lanes: Lanes, *operands: Held) -> Held:
        value = multiply_add(
            lanes, *(lanes.whole_matrices(x.data, type_) for x, type_ in zip(operands, types))
        )
        # A row of A spoils that row of the result, and a column of B that column.
        for operand, type_, axis in zip(operands, types, ((3,), (2,), ())):
            if operand.undefined is not None:
                each = np.broadcast_to(operand.undefined, (len(operand.data), *operand.undefined.shape[1:]))
                marks = lanes.whole_matrices(each, type_).max(axis=axis, keepdims=True)
                value = with_marks(
                    value, lanes.shared_out(np.broadcast_to(marks, marks.shape[:2] + types[2].shape))
                )
        return value

    return compute
