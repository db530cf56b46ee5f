"""Arrays as `iree-run-module` spells them, and as a run shows them."""

from __future__ import annotations

import os
import re
from math import prod
from typing import Any

import numpy as np

from spirv_mlir.ir.types import BF16
from spirv_mlir.simulator.dispatch import Refusal
from spirv_mlir.simulator.values import Array, from_bits, rounded_to_bf16, to_bits
from spirv_mlir.text.files import read_bytes, reason
from spirv_mlir.text.wording import shortened

MAX_ARRAY_BYTES = 2**30
_SHAPED = re.compile(r"((?:\d{1,12}x)*)(i1|[su]?i(?:8|16|32|64)|f16|bf16|f32|f64)(?:=(.*))?", re.S | re.I)
_FORMS = "write `@a.npy`, `4x4xf32=1`, `3xi32=1,2,3`, `8xf32=iota` or `8xf32=random`"
_SHOWN = 8


def _dtype(name: str) -> np.dtype[Any]:
    """NumPy has no bf16, so its bits are held as 16-bit integers."""
    if name in ("i1", "bf16"):
        return np.dtype(bool if name == "i1" else np.uint16)
    return np.dtype(f"{name.removeprefix('s')[0]}{int(name.lstrip('suif')) // 8}")


def plain(array: object, what: str) -> Array:
    """Contiguous little-endian numbers, from an array, bytes or a NumPy scalar."""
    if isinstance(array, (bytes, bytearray, memoryview)):
        array = np.frombuffer(bytes(array), np.uint8)
    if not isinstance(array, (np.ndarray, np.generic)):
        raise Refusal(f"{what} must be a NumPy array, which says its type, not a `{type(array).__name__}`")
    if array.dtype.kind not in "biufcV" or array.dtype.hasobject:
        raise Refusal(f"{what} holds `{array.dtype}`, and must hold numbers")
    _check_size(array.nbytes, what)
    return np.array(array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("<"), order="C")


def _check_size(size: int, what: str) -> None:
    if size > MAX_ARRAY_BYTES:
        raise Refusal(f"{what} has {size:,} bytes, and the limit is {MAX_ARRAY_BYTES >> 30} GiB")


def _loaded(path: str) -> Array:
    if os.path.exists(path) and not os.path.isfile(path):
        raise Refusal(f"{path}: this is no plain file")
    try:
        # Mapped, so that a header which promises too much costs nothing.
        return plain(np.lib.format.open_memmap(path, "r"), path)
    except OSError as error:
        raise Refusal(f"{path}: cannot read it: {reason(error)}") from None
    except (ValueError, EOFError, SyntaxError, TypeError, OverflowError) as error:
        cause = "it holds pickled Python objects" if "objects" in str(error) else shortened(str(error), 120)
        raise Refusal(f"{path}: not a `.npy` file of numbers, as `numpy.save` writes: {cause}") from None


def number(word: str, dtype: np.dtype[Any]) -> int | float:
    """Raises `ValueError`. An integer may be written signed or unsigned."""
    if dtype.kind == "f":
        return float(word)
    value = {"true": 1, "false": 0}.get(word.lower())
    value = int(word, 16 if "x" in word.lower() else 10) if value is None else value
    bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    if not -(1 << bits - 1) <= value < 1 << bits:
        raise ValueError(word)
    return value % (1 << bits)


def _listed(text: str, count: int, dtype: np.dtype[Any], name: str) -> Array:
    values = []
    for word in re.findall(r"[^\s,\[\]]+", text) or ["0"]:
        try:
            values.append(number(word, dtype))
        except ValueError:
            raise Refusal(f"`{shortened(word)}` is no `{name}`") from None
    if len(values) not in (1, count):
        raise Refusal(f"the shape takes {count:,} numbers, or one for all, and {len(values):,} are given")
    array = np.array(values, dtype if dtype.kind == "f" else f"u{dtype.itemsize}").view(dtype)
    return array if len(values) == count else array.repeat(count)


def parse_array(text: str, folder: str = "", seed: int = 0) -> Array:
    """A file's name counts from `folder`."""
    text = text.strip()
    if text.startswith("@"):
        return _loaded(os.path.join(folder, os.path.expanduser(text[1:])))
    if not (match := _SHAPED.fullmatch(text)) or match[1].lower().count("x") > 32:
        hint = f"a file is written `@{shortened(text)}`" if text.lower().endswith(".npy") else _FORMS
        raise Refusal(f"`{shortened(text)}` is no array; {hint}")
    shape, name = [int(extent) for extent in re.findall(r"\d+", match[1])], match[2].lower()
    contents, count = (match[3] or "").strip(), prod(shape)
    _check_size(prod(extent or 1 for extent in shape) * _dtype(name).itemsize, f"`{shortened(text)}`")
    if contents.startswith("@"):
        path = os.path.join(folder, contents[1:])
        data = _loaded(path).tobytes() if path.lower().endswith(".npy") else read_bytes(path)
        if len(data) != (size := count * _dtype(name).itemsize):
            raise Refusal(
                f"{path}: has {len(data):,} bytes of numbers, and `{match[1]}{name}` takes {size:,}"
            )
        return np.frombuffer(data, _dtype(name)).reshape(shape)
    dtype = np.dtype(np.float32) if name == "bf16" else _dtype(name)
    with np.errstate(all="ignore"):
        if contents.lower() == "iota":
            array = np.arange(count).astype(dtype)
        elif contents.lower() == "random":
            random = np.random.default_rng(seed)
            numbers = random.uniform(-1, 1, count) if dtype.kind == "f" else random.integers(0, 100, count)
            array = (numbers % 2 if dtype.kind == "b" else numbers).astype(dtype)
        else:
            array = _listed(contents, count, dtype, name)
        return (to_bits(rounded_to_bf16(array), BF16) if name == "bf16" else array).reshape(shape)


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
