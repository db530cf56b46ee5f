"""The buffers and push constants that a dispatch takes, and whether two runs of it agree."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.analysis.iree.space import Kernel
from spirv_mlir.execute.tuning.compiler import enclosing
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.ir.layout import rounded_up
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.files import InputError

MAX_BYTES = 2**31
# IREE's types and clauses are guests, so they are read as text.
_TENSOR = re.compile(r"<\s*(readonly|writeonly|readwrite)\s*:\s*tensor<((?:[\d?]+x)*)([a-z]+)(\d+)")
_NUMBER_OF = r"\b{}\s*\(\s*(\d+)"
_CASTS = ("arith.index_castui", "arith.index_cast", "arith.extui", "util.assume.int")
# Relative, by a float's bytes. Sums of our inputs are exact, so this is room only for fused functions.
_TOLERANCE = {2: 1e-2, 4: 1e-4, 8: 1e-9}


class Tensor(NamedTuple):
    slot: Slot
    offset: int
    shape: tuple[int, ...]
    dtype: str
    is_result: bool

    @property
    def end(self) -> int:
        return self.offset + prod(self.shape) * np.dtype(self.dtype).itemsize

    def inside(self, buffers: Mapping[Slot, Array]) -> Array:
        return buffers[self.slot][self.offset : self.end].view(self.dtype).reshape(self.shape)


class Inputs(NamedTuple):
    entry: str
    tensors: tuple[Tensor, ...]
    push: bytes

    @property
    def result_slots(self) -> list[Slot]:
        return sorted({tensor.slot for tensor in self.tensors if tensor.is_result})

    @property
    def sizes(self) -> dict[Slot, int]:
        by_end = sorted(self.tensors, key=lambda tensor: tensor.end)
        return {tensor.slot: rounded_up(tensor.end, 16) for tensor in by_end}

    def difference(self, got: Mapping[Slot, Array], expected: Mapping[Slot, Array]) -> str:
        """Says how the results differ; nothing if they agree."""
        for tensor in self.tensors:
            if not tensor.is_result or np.array_equal(got[tensor.slot], expected[tensor.slot]):
                continue
            ours, theirs = tensor.inside(got), tensor.inside(expected)
            room = _TOLERANCE[ours.itemsize] if ours.dtype.kind == "f" else 0
            wrong = ~np.isclose(ours, theirs, room, room, equal_nan=True) if room else ours != theirs
            if count := np.count_nonzero(wrong):
                first = np.unravel_index(wrong.argmax(), wrong.shape)
                return (
                    f"{count} of {wrong.size} results differ; {list(map(int, first))} is {ours[first]:g}, "
                    f"not {theirs[first]:g}"
                )
        return ""


@lru_cache(1)
def made_up_buffers(inputs: Inputs) -> Mapping[Slot, Array]:
    """Bytes that hold -1, 0 and 1, or eighths of them: their products add up exactly in any order."""
    buffers = {slot: np.zeros(size, np.uint8) for slot, size in inputs.sizes.items()}
    random = np.random.default_rng(0)
    for tensor in inputs.tensors:
        numbers = np.array([-1, 0, 1]) / (8 if tensor.dtype[0] == "f" else 1)
        tensor.inside(buffers)[...] = numbers.astype(tensor.dtype)[
            random.integers(0, 3, tensor.shape, np.int8)
        ]
    return buffers


def inputs_of(kernel: Kernel) -> Inputs:
    function = enclosing(kernel.config.op, "func.func")
    constants = _constants(function)
    tensors = [_tensor(op, constants) for op in function.walk() if op.name == "hal.interface.binding.subspan"]
    if not any(tensor.is_result for tensor in tensors):
        raise InputError(f"the kernel on line {function.line + 1} writes no `hal.interface.binding.subspan`")
    push = b"".join((number % 2**32).to_bytes(4, "little") for number in constants)
    inputs = Inputs(function.form.symbol or "", tuple(tensors), push)
    if sum(inputs.sizes.values()) > MAX_BYTES:
        raise InputError(f"the kernel's buffers are larger than the limit of {MAX_BYTES >> 30} GiB")
    return inputs


def _constants(function: Op) -> list[int]:
    """The push constants of the first launch that has only constant ones."""
    for op in function.piece.root.walk():
        if op.name == "stream.cmd.dispatch" and re.search(
            rf"::@{re.escape(function.form.symbol or '')}\s*\(", op.shape
        ):
            numbers = [constant_integer(value, guests=True) for value in op.operands]
            if None not in numbers:
                return [number or 0 for number in numbers]
    return []


def _number(op: Op, clause: str) -> int | None:
    match = re.search(_NUMBER_OF.format(clause), op.shape)
    return int(match[1]) if match else None


def _offset(value: Value, constants: Sequence[int]) -> int | None:
    seen = set()
    while value.op and value.op.name in _CASTS and value not in seen and value.index < len(value.op.operands):
        seen.add(value)
        value = value.op.operands[value.index]
    if value.op and value.op.name == "hal.interface.constant.load":
        ordinal = _number(value.op, "ordinal")
        return constants[ordinal] % 2**32 if ordinal is not None and ordinal < len(constants) else None
    return constant_integer(value, guests=True)


def _tensor(subspan: Op, constants: Sequence[int]) -> Tensor:
    where = f"the buffer on line {subspan.line + 1}"
    match, binding = _TENSOR.search(subspan.shape), _number(subspan, "binding")
    if not match or binding is None:
        raise InputError(f"{where} is not a tensor of numbers with a binding")
    access, extents, kind, bits = match.groups()
    offset = _offset(subspan.operands[0], constants) if "offset(" in subspan.shape else 0
    if "?" in extents or offset is None or offset < 0:
        raise InputError(
            f"{where} has a dynamic shape or offset; tune a kernel of the sizes that matter most"
        )
    width = -(-int(bits) // 8)
    if width not in (1, 2, 4, 8):
        raise InputError(f"{where} has elements of {bits} bits, for which no inputs can be made up")
    # What NumPy has no type for is filled and compared as integers.
    dtype = f"{'f' if kind == 'f' and width > 1 else 'i'}{width}"
    shape = tuple(map(int, extents.split("x")[:-1]))
    return Tensor((_number(subspan, "set") or 0, binding), offset, shape, dtype, access != "readonly")
