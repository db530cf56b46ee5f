"""The buffers and push constants that a dispatch takes, and made-up numbers for them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.analysis.iree.space import Kernel
from spirv_mlir.execute.arrays import as_numbers, load
from spirv_mlir.execute.tuning.compiler import enclosing
from spirv_mlir.ir.layout import rounded_up
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.host.configured import Call, integers_in
from spirv_mlir.kernel.host.values import shape_and_element
from spirv_mlir.kernel.launch.arrays import parse_spelling
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.files import InputError

MAX_BYTES = 2**31
# The byte that fills a result at first. It makes a number that a kernel is unlikely to write.
_UNWRITTEN = 0xB5
# IREE's types and clauses are guests, so they are read as text.
_TENSOR = re.compile(
    r"(?:<\s*(readonly|writeonly|readwrite)\s*:\s*tensor|:\s*memref)<((?:[\d?]+x)*)([a-z]+)(\d{1,4})"
)
_IS_READ_ONLY = re.compile(r'\bflags\("?ReadOnly')
_NUMBER_OF = r"\b{}\s*\(\s*(\d+)"
_GIVE_INPUTS = "give each of the model's arguments with `--input`, as in `--input 8x64xf32`"


class Tensor(NamedTuple):
    slot: Slot
    offset: int
    shape: tuple[int, ...]
    dtype: str
    # `readonly`, `writeonly` or `readwrite`.
    access: str
    # NumPy has no such type, so `dtype` is that of its bits.
    is_bf16: bool = False

    @property
    def end(self) -> int:
        return self.offset + prod(self.shape) * np.dtype(self.dtype).itemsize

    def inside(self, buffers: Mapping[Slot, Array]) -> Array:
        return buffers[self.slot][self.offset : self.end].view(self.dtype).reshape(self.shape)

    def numbers(self, buffers: Mapping[Slot, Array]) -> Array:
        return as_numbers(self.inside(buffers), self.is_bf16)


class Inputs(NamedTuple):
    entry: str
    tensors: tuple[Tensor, ...]
    push: bytes
    # How often the model launches the kernel.
    launches: int = 1
    # What its export counts the workgroups from.
    workload: tuple[int, ...] = ()
    # Pairs of a loop whose extent is dynamic, and that extent.
    dynamic: tuple[tuple[int, int], ...] = ()

    @property
    def extents(self) -> dict[int, int]:
        return dict(self.dynamic)

    @property
    def results(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.access != "readonly"]

    @property
    def result_slots(self) -> list[Slot]:
        return sorted({tensor.slot for tensor in self.results})

    @property
    def sizes(self) -> dict[Slot, int]:
        by_end = sorted(self.tensors, key=lambda tensor: tensor.end)
        return {tensor.slot: rounded_up(tensor.end, 16) for tensor in by_end}


@lru_cache(1)
def made_up_buffers(inputs: Inputs) -> Mapping[Slot, Array]:
    """Bytes that hold -1, 0 and 1, or eighths of them: their products add up exactly in any order."""
    buffers = {slot: np.zeros(size, np.uint8) for slot, size in inputs.sizes.items()}
    random = np.random.default_rng(0)
    for tensor in inputs.tensors:
        if tensor.access == "writeonly":
            buffers[tensor.slot][tensor.offset : tensor.end] = _UNWRITTEN
    for tensor in inputs.tensors:
        if tensor.access != "writeonly":
            tensor.inside(buffers)[...] = _three_numbers(tensor)[random.integers(0, 3, tensor.shape, np.int8)]
    return buffers


def _three_numbers(tensor: Tensor) -> Array:
    if tensor.is_bf16:
        return load(parse_spelling("3xbf16=-0.125,0,0.125"))
    if tensor.dtype[0] == "f":
        return np.array([-0.125, 0, 0.125], tensor.dtype)
    # A wide integer may be an index.
    return np.array([0, 0, 1] if tensor.dtype in ("i4", "i8") else [-1, 0, 1], tensor.dtype)


def inputs_of(kernel: Kernel, calls: Sequence[Call]) -> Inputs:
    """For the largest of the launches that the model gives it."""
    function = enclosing(kernel.config.op, "func.func")
    enclosing(function, "hal.executable.variant")
    call = max(
        calls,
        key=lambda call: (None not in call.workload + call.push, prod(size or 1 for size in call.workload)),
        default=Call(),
    )
    known = integers_in(function, call.push)
    tensors = [_tensor(op, known) for op in function.walk() if op.name == "hal.interface.binding.subspan"]
    if not any(tensor.access != "readonly" for tensor in tensors):
        raise InputError("it writes no `hal.interface.binding.subspan`, so there is no result to check")
    if None in call.workload:
        raise InputError(f"its count of workgroups is dynamic; {_GIVE_INPUTS}")
    # A constant that is no size or offset is a number to compute with, for which any will do.
    push = b"".join(((1 if word is None else word) % 2**32).to_bytes(4, "little") for word in call.push)
    workload = tuple(size or 0 for size in call.workload)
    inputs = Inputs(kernel.name, tuple(tensors), push, len(calls) or 1, workload, _extents(kernel, known))
    if sum(inputs.sizes.values()) > MAX_BYTES:
        raise InputError(f"its buffers are larger than the limit of {MAX_BYTES >> 30} GiB")
    return inputs


def _extents(kernel: Kernel, known: Mapping[Value, int]) -> tuple[tuple[int, int], ...]:
    """Reads the dynamic extents off the loads and the empty tensors that the op's operands come from."""
    op, found = kernel.config.op, {}
    operands = [*op.form.groups.get("ins", ()), *op.form.groups.get("outs", ())]
    for index, loops in zip(operands, kernel.config.workload.maps):
        source = op.operands[index].op
        while source and source.name == "linalg.fill" and (target := source.operand("outs")):
            source = target.op
        shape, _ = shape_and_element(str(op.form.operand_types[index]))
        dynamic = [loop for loop, size in zip(loops, shape) if size is None]
        if source and dynamic and source.name.endswith(("tensor.empty", "tensor.load")):
            for loop, value in zip(dynamic, source.operands[-len(dynamic) :]):
                if loop is not None and value in known:
                    found[loop] = known[value]
    return tuple(sorted(found.items()))


def _number(op: Op, clause: str) -> int | None:
    match = re.search(_NUMBER_OF.format(clause), op.shape)
    return int(match[1]) if match else None


def _tensor(subspan: Op, known: Mapping[Value, int]) -> Tensor:
    where = f"the buffer on line {subspan.line + 1}"
    match, binding = _TENSOR.search(subspan.shape), _number(subspan, "binding")
    if not match or binding is None:
        raise InputError(f"{where} is not a tensor of numbers with a binding")
    access, extents, kind, bits = match.groups()
    access = access or ("readonly" if _IS_READ_ONLY.search(subspan.shape) else "readwrite")
    numbers = [known.get(value) for value in subspan.operands]
    offset = numbers.pop(0) if numbers and "offset(" in subspan.shape else 0
    shape = [
        int(size) if size != "?" else numbers.pop(0) if numbers else None for size in extents.split("x")[:-1]
    ]
    if offset is None or None in shape:
        raise InputError(f"{where} has a dynamic {'shape' if None in shape else 'offset'}; {_GIVE_INPUTS}")
    if 0 in shape:
        raise InputError(f"{where} is empty, so there is nothing to time")
    width = -(-int(bits) // 8)
    if width not in (1, 2, 4, 8):
        raise InputError(f"{where} has elements of {bits} bits, for which no inputs can be made up")
    # What NumPy has no type for is filled and compared as integers.
    dtype = f"{'f' if kind == 'f' and width > 1 else 'i'}{width}"
    slot = (_number(subspan, "set") or 0, binding)
    return Tensor(slot, offset, tuple(size or 0 for size in shape), dtype, access, is_bf16=kind == "bf")
