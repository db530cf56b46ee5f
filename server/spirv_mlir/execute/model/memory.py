"""The host's buffers, and the arrays that go into them and come out."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from math import prod
from typing import Any

import numpy as np

from spirv_mlir.execute.arrays import as_numbers
from spirv_mlir.ir.layout import rounded_up
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.values import Resource, View, stored_bits
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.memory.host import Binding
from spirv_mlir.simulator.memory.storage import Allocation
from spirv_mlir.simulator.values import Array

# Kernels reach narrower numbers through whole words, so a runtime rounds buffers and bindings up to this.
WORD = 4
_DTYPES = {"i1": "?", "index": "i8", "bf16": "u2", "complex<f32>": "c8", "complex<f64>": "c16"}
_DTYPES |= {f"f{bits}": f"f{bits // 8}" for bits in (16, 32, 64)}
_DTYPES |= {
    f"{sign}i{8 * n}": f"{sign.strip('s') or 'i'}{n}" for sign in ("", "s", "u") for n in (1, 2, 4, 8)
}
_numbers = count()


class Buffer:
    """An allocation, which is made when it is first used. `origin` is the op that asked for it."""

    def __init__(self, origin: Op, make: Callable[[], Allocation], is_constant: bool = False) -> None:
        self.origin, self.is_constant, self.number = origin, is_constant, next(_numbers)
        self._make = make
        self._allocation: Allocation | None = None
        self.freed_by: Op | None = None

    @property
    def allocation(self) -> Allocation:
        if self.freed_by:
            raise Refusal(f"this uses a buffer that line {self.freed_by.line + 1} has freed")
        if self._allocation is None:
            self._allocation = self._make()
        return self._allocation

    def free(self, op: Op) -> None:
        self._allocation, self.freed_by = None, op


def allocation_of(data: bytes) -> Allocation:
    allocation = Allocation(rounded_up(len(data), WORD))
    allocation.put_bytes(0, np.frombuffer(data, np.uint8))
    return allocation


def range_of(resource: Resource, multiple: int = 1) -> Binding:
    if resource.allocation is None or resource.size is None:
        raise Refusal("a buffer here has no value")
    allocation, start = resource.allocation.allocation, resource.offset
    if start + resource.size > allocation.size:
        raise Refusal(f"this takes {resource.size:,} bytes from {start:,} on, of {allocation.size:,}")
    return Binding(allocation, start, min(rounded_up(resource.size, multiple), allocation.size - start))


def dtype_named(element: str) -> np.dtype[Any] | None:
    return np.dtype(_DTYPES[element]) if element in _DTYPES else None


def element_of(array: Array) -> str:
    names = (name for name, code in _DTYPES.items() if name not in ("index", "bf16") and code == array.dtype)
    return "bf16" if array.dtype.name == "bfloat16" else next(names, array.dtype.name)


def view_of(array: Array, element: str, origin: Op) -> View:
    buffer = Buffer(origin, lambda: allocation_of(array.tobytes()))
    return View(Resource(buffer, 0, array.nbytes), array.shape, element)


def tensor_range(view: View) -> Binding:
    """Without the padding that its resource may have."""
    size = (prod(extent or 0 for extent in view.shape) * stored_bits(view.element) + 7) // 8
    return range_of(view.resource._replace(size=size))


def array_of(view: View) -> Array:
    """A copy. A `bf16` is given as its bits, and a type that NumPy lacks as plain bytes."""
    data, dtype = tensor_range(view).contents.copy(), dtype_named(view.element)
    if view.element == "i1":
        data &= 1
    return data if dtype is None else data.view(dtype).reshape([extent or 0 for extent in view.shape])


def numbers_of(view: View) -> Array:
    return as_numbers(array_of(view), view.element == "bf16")
