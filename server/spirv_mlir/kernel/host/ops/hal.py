"""Where an IREE function meets its caller: buffer views, fences, and the `check` ops of a test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.player import Player
from spirv_mlir.kernel.host.table import host_op
from spirv_mlir.kernel.host.values import Resource, Timepoint, View, bits_of, bytes_of, type_text
from spirv_mlir.kernel.refusal import Refusal

# The default of `check.expect_almost_eq`.
_CHECK_ATOL = 1e-4


class AnyView(int):
    """An argument that nobody gave. Each of its dynamic extents is this number."""


@dataclass
class Fence:
    timepoint: Timepoint = 0


@host_op("hal.element_type hal.encoding_type", "<&name>")
def _named_type(player: Player, op: Op, name: str) -> str:
    return name


@host_op("hal.buffer_view.dim", "<$view ... [&axis]")
def _extent(player: Player, op: Op, view: View | AnyView | None, axis: str) -> int | None:
    if isinstance(view, View):
        # A wrong rank is left for `hal.buffer_view.assert` to refuse.
        return view.shape[int(axis)] if int(axis) < len(view.shape) else None
    return None if view is None else int(view)


@host_op("hal.buffer_view.rank", "<$view")
def _rank(player: Player, op: Op, view: Any) -> int | None:
    return len(view.shape) if isinstance(view, View) else None


@host_op("hal.buffer_view.buffer", "<$view")
def _buffer(player: Player, op: Op, view: Any) -> Resource | None:
    return view.resource if isinstance(view, View) else None


@host_op("hal.buffer.length", "<$buffer")
def _length(player: Player, op: Op, buffer: Resource | None) -> int | None:
    return buffer.size if buffer else None


def _signless(element: str) -> str:
    return element.removeprefix("s").removeprefix("u")


@host_op("hal.buffer_view.assert", "<$view ... shape([$shape*]) type($element)")
def _assert(player: Player, op: Op, view: Any, shape: list[Any], element: Any) -> None:
    if not isinstance(view, View) or not isinstance(element, str):
        return
    # NumPy has no `bf16`, and nothing narrower than a byte, so those come as their bits.
    stand_in = {"bf16": "i16", "i1": "i8"}.get(element, element)
    if view.shape != tuple(shape) or _signless(view.element) not in (_signless(element), _signless(stand_in)):
        name = op.shape.partition('message("')[2].partition('"')[0]
        wanted, given = type_text(shape, element), type_text(view.shape, view.element)
        raise Refusal(f"the argument `{name}` must be `{wanted}`, and `{given}` is given")


@host_op("util.null hal.devices.get hal.device.allocator hal.buffer.assert")
def _unused(player: Player, op: Op) -> None:
    pass


@host_op("hal.fence.create")
def _fence(player: Player, op: Op) -> Fence:
    return Fence()


@host_op("stream.timepoint.import", "... $fences* :")
def _import(player: Player, op: Op, fences: list[Fence | None]) -> Timepoint:
    joined = 0
    for fence in fences:
        joined |= fence.timepoint if fence else 0
    return joined


@host_op("stream.timepoint.chain_external", "... $timepoint => ($fences*")
def _chain(player: Player, op: Op, timepoint: Timepoint | None, fences: list[Fence | None]) -> None:
    for fence in filter(None, fences):
        fence.timepoint |= timepoint or 0


@host_op("hal.fence.signal")
def _signal(player: Player, op: Op) -> None:
    """The host signals it, so it orders only what the host has waited for."""


@host_op("hal.fence.await", "until([$fences*])")
def _await(player: Player, op: Op, fences: list[Fence | None]) -> int:
    player.awaited |= _import(player, op, fences)
    return 0


@host_op("check.expect_eq check.expect_almost_eq", "($actual, $wanted `, atol &atol` `, rtol &rtol`)")
def _expect(player: Player, op: Op, actual: Any, wanted: Any, atol: str | None, rtol: str | None) -> None:
    if isinstance(actual, View) and isinstance(wanted, View):
        default = _CHECK_ATOL if op.name == "check.expect_almost_eq" else 0
        player.backend.expect(op, actual, wanted, float(atol or default), float(rtol or 0))


def scalar_view(player: Player, op: Op, bits: int | None, element: str) -> View:
    size = (bits_of(element) + 7) // 8
    resource = Resource(player.backend.allocate(op, size), 0, size)
    player.backend.fill(player.host_command(op), resource, bytes_of(bits, element))
    return View(resource, (), element)


@host_op("check.expect_true check.expect_false", "($condition)")
def _expect_condition(player: Player, op: Op, condition: int | None) -> None:
    if condition is not None:
        truths = (int(bool(condition)), int(op.name == "check.expect_true"))
        actual, wanted = (scalar_view(player, op, each, "i1") for each in truths)
        player.backend.expect(op, actual, wanted, 0, 0)
