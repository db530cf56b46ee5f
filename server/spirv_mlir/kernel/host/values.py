"""What a host function holds, and what it asks of a device.

An integer or a float is held as its bits, and a value that is not known as None.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.request import Triple
from spirv_mlir.kernel.refusal import Refusal

# A set of commands, as one bit for each.
Timepoint = int


class Resource(NamedTuple):
    """A range of bytes in an allocation, which is whatever the backend made."""

    allocation: Any
    offset: int
    size: int | None


class View(NamedTuple):
    """A tensor or a memref. `element` is its type's text, as in `f32` or `complex<f32>`."""

    resource: Resource
    shape: tuple[int | None, ...]
    element: str


class Command(NamedTuple):
    """`number` counts all dispatches, copies and fills. Those in `after` end before this one starts."""

    op: Op
    number: int
    after: Timepoint


class Binding(NamedTuple):
    resource: Resource
    is_written: bool


class Dispatch(NamedTuple):
    """`push` has a word of 32 bits for each push constant. The bindings are those of set 0, in order."""

    command: Command
    kernel: Op
    groups: Triple | None
    push: Sequence[int | None]
    bindings: Sequence[Binding]
    # The size of a workgroup, if the host gives one.
    threads: Triple | None = None


class Backend(Protocol):
    """Owns the memory and runs the kernels. An allocation has no contents until something writes it."""

    def allocate(self, op: Op, size: int | None) -> Any: ...

    def constant(self, op: Op, contents: Callable[[], bytes]) -> Any: ...

    def free(self, op: Op, resource: Resource) -> None: ...

    def load(self, op: Op, resource: Resource) -> bytes | None: ...

    def fill(self, command: Command, target: Resource, pattern: bytes | None) -> None:
        """Repeats the pattern over the target."""

    def copy(self, command: Command, source: Resource, target: Resource) -> None: ...

    def dispatch(self, dispatch: Dispatch) -> None: ...

    def expect(self, op: Op, actual: View, wanted: View, atol: float, rtol: float) -> None:
        """The program itself checks a result."""

    def show(self, op: Op, view: View) -> None:
        """The program prints an array."""

    def decide(self, op: Op) -> bool:
        """Which way a branch goes whose condition is not known."""


def bits_of(element: str) -> int:
    """The width of a scalar or complex type."""
    digits = re.search(r"\d+", element)
    return (int(digits[0]) if digits else 64) * (2 if element.startswith("complex") else 1)


def stored_bits(element: str) -> int:
    """IREE gives a boolean a byte, and packs the other small integers."""
    return 8 if element == "i1" else bits_of(element)


def bytes_of(bits: int | None, element: str) -> bytes | None:
    return None if bits is None else bits.to_bytes((bits_of(element) + 7) // 8, "little")


def shape_and_element(type_text: str) -> tuple[list[int | None], str]:
    """For `tensor<?x4xf32>`, a memref or a vector. Any other type is its own element."""
    match = re.match(r"(?:tensor|memref|vector)<\s*((?:[\d?*]+x)*)(complex<\w+>|\w+)", type_text)
    if not match:
        return [], type_text
    return [int(n) if n.isdecimal() else None for n in match[1].split("x")[:-1]], match[2]


def type_text(shape: Sequence[int | None], element: str) -> str:
    """As `iree-run-module` spells it: `4x8xf32`."""
    return "".join(f"{'?' if extent is None else extent}x" for extent in shape) + element


def part_of(whole: Resource | None, offset: int | None, size: int | None) -> Resource:
    if whole is None or offset is None:
        return Resource(None, 0, size)
    if whole.size is not None and size is not None and offset + size > whole.size:
        raise Refusal(f"this takes {size:,} bytes from {offset:,} on, of a buffer that has {whole.size:,}")
    return Resource(whole.allocation, whole.offset + offset, size)
