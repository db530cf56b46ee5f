"""NumPy's arrays for what the flags spell, and arrays as a run shows them."""

from __future__ import annotations

import errno
import os
import sys
from math import prod
from typing import Any

import numpy as np

from spirv_mlir.ir.types import BF16, I1, FloatType
from spirv_mlir.kernel.launch.arrays import Scalar, Spelling, check_size
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.values import Array, from_bits, rounded_to_bf16, to_bits
from spirv_mlir.text.files import read_bytes, reason
from spirv_mlir.text.wording import shortened

_SHOWN = 8


def dtype_for_element(element: Scalar) -> np.dtype[Any]:
    """NumPy has no bf16, so its bits are held as 16-bit integers."""
    if element in (I1, BF16):
        return np.dtype(bool if element is I1 else np.uint16)
    kind = "f" if isinstance(element, FloatType) else "u" if element.sign == "u" else "i"
    return np.dtype(f"{kind}{element.width // 8}")


def plain(array: object, what: str) -> Array:
    """Contiguous little-endian numbers, from an array, bytes or a NumPy scalar."""
    if isinstance(array, (bytes, bytearray, memoryview)):
        array = np.frombuffer(bytes(array), np.uint8)
    if not isinstance(array, (np.ndarray, np.generic)):
        raise Refusal(f"{what} must be a NumPy array, which says its type, not a `{type(array).__name__}`")
    if array.dtype.kind not in "biufcV" or array.dtype.hasobject:
        raise Refusal(f"{what} holds `{array.dtype}`, and must hold numbers")
    check_size(array.nbytes, what)
    return np.array(array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("<"), order="C")


def _loaded(path: str) -> Array:
    if os.path.exists(path) and not os.path.isfile(path):
        raise Refusal(f"{path}: this is no plain file")
    try:
        # Mapped, so that a header which promises too much costs nothing.
        return plain(np.lib.format.open_memmap(path, "r"), path)
    except OSError as error:
        # Windows calls a mapping past the end of a file a lack of memory.
        if sys.platform != "win32" or error.errno != errno.ENOMEM:
            raise Refusal(f"{path}: cannot read it: {reason(error)}") from None
        cause = "it is shorter than its header says"
    except (ValueError, EOFError, SyntaxError, TypeError, OverflowError) as error:
        cause = "it holds pickled Python objects" if "objects" in str(error) else shortened(str(error), 120)
    raise Refusal(f"{path}: not a `.npy` file of numbers, as `numpy.save` writes: {cause}")


def load(spelling: Spelling, seed: int = 0) -> Array:
    shape, element, contents, path = spelling
    if element is None:
        return _loaded(path)
    count, dtype = prod(shape), dtype_for_element(element)
    if path:
        data = _loaded(path).tobytes() if path.lower().endswith(".npy") else read_bytes(path)
        if len(data) != (size := count * dtype.itemsize):
            written = "x".join(map(str, (*shape, element)))
            raise Refusal(f"{path}: has {len(data):,} bytes of numbers, and `{written}` takes {size:,}")
        return np.frombuffer(data, dtype).reshape(shape)
    if contents.lower() not in ("iota", "random"):
        listed = np.array(spelling.listed_bits(), f"u{dtype.itemsize}").view(dtype)
        return (listed if len(listed) == count else listed.repeat(count)).reshape(shape)
    numbers: Array = np.arange(count)
    if contents.lower() == "random":
        random, is_float = np.random.default_rng(seed), isinstance(element, FloatType)
        numbers = random.uniform(-1, 1, count) if is_float else random.integers(0, 100, count)
        numbers = numbers % 2 if element is I1 else numbers
    with np.errstate(all="ignore"):
        return (
            to_bits(rounded_to_bf16(numbers), BF16) if element is BF16 else numbers.astype(dtype)
        ).reshape(shape)


def as_numbers(array: Array, is_bf16: bool) -> Array:
    """`is_bf16` says that the kernel holds bf16 there, which 16-bit integers then stand for."""
    if array.dtype.itemsize == 2 and (
        array.dtype.name == "bfloat16" or (is_bf16 and array.dtype.kind in "iu")
    ):
        return from_bits(array.view(np.uint16), BF16)
    return array if array.dtype.kind != "V" else array.reshape(-1).view(np.uint8)


def type_name(array: Array, is_bf16: bool = False) -> str:
    kind, bits = array.dtype.kind, 8 * array.dtype.itemsize
    name = {"b": "i1", "u": f"ui{bits}", "i": f"i{bits}", "f": f"f{bits}"}.get(kind, array.dtype.name)
    return "".join(f"{extent}x" for extent in array.shape) + ("bf16" if is_bf16 and name == "ui16" else name)


def preview(array: Array) -> str:
    """The first and last numbers and, where those are not all, their range."""
    flat = array.reshape(-1)
    if len(flat) <= _SHOWN + 2:
        return f"[{', '.join(map(str, flat))}]"
    text = f"[{', '.join(map(str, flat[: _SHOWN - 2]))}, ..., {', '.join(map(str, flat[-2:]))}]"
    known = flat[~np.isnan(flat)] if flat.dtype.kind == "f" else flat
    extremes = f", from {known.min()!s} to {known.max()!s}" if len(known) else ""
    return text + extremes + (f", {len(flat) - len(known):,} NaN" if len(known) < len(flat) else "")
