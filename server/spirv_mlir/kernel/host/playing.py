"""Plays a whole program: checks that all of it can be played, then runs its initializers and one function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spirv_mlir.analysis.exports import export_of
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.ops.memrefs import runtime_function
from spirv_mlir.kernel.host.player import Player
from spirv_mlir.kernel.host.program import DISPATCHES, callee_of, host_ops, launched_kernel
from spirv_mlir.kernel.host.table import TABLE
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import shortened


def _setting_up(function: Op) -> list[Op]:
    """The globals, and after them the initializers."""
    ops = host_ops(function.piece)
    return [op for name in ("util.global", "util.initializer") for op in ops if op.name == name]


def _inner_ops(op: Op) -> list[Op]:
    return [each for region in op.regions for block in region.blocks for each in block.ops]


def reachable_kernels(player: Player, function: Op) -> list[Op]:
    """Reads every op that a play may reach. Raises `Refusal` for the first that cannot be played."""
    waiting, seen, kernels = [*_setting_up(function), *_inner_ops(function)][::-1], {function}, []
    while waiting:
        op = waiting.pop()
        if op.name not in TABLE and not op.piece.modules:
            raise Refusal(
                f"`{shortened(op.name)}` cannot be played, and the file has no SPIR-V kernel; "
                "if it is a source model, give the output of `iree-compile --compile-to=executable-targets`",
                op,
            )
        inner = op if player.step_of(op).row.has_code else None
        if op.name in ("util.call", "func.call") and not (inner := callee_of(op)).body:
            runtime_function(op, inner)
        elif op.name in DISPATCHES:
            if (kernel := launched_kernel(op)) is None:
                name = shortened(str(op.form.symbol_refs[0]) if op.form.symbol_refs else "", 200)
                how = (
                    "convert it with `mlir-opt --convert-gpu-to-spirv`"
                    if op.name == "gpu.launch_func"
                    else "compile for Vulkan with `--compile-to=executable-targets`"
                )
                raise Refusal(f"the kernel `{name}` is not in SPIR-V; {how}", op)
            kernels.append(kernel)
            inner = export_of(kernel)
        if inner and inner.regions and inner not in seen:
            seen.add(inner)
            waiting += reversed(_inner_ops(inner))
    return list(dict.fromkeys(kernels))


def set_up(player: Player, function: Op) -> None:
    """Gives the globals of the function's module their values."""
    for op in _setting_up(function):
        player.play_op(op)


def play(player: Player, function: Op, arguments: Sequence[Any]) -> list[Any]:
    set_up(player, function)
    return player.call(function, arguments)
