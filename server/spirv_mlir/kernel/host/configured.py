"""What the host gives the kernels of a dump from before they are SPIR-V, and what they make of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.host.launches import MAX_OPS, Recorder
from spirv_mlir.kernel.host.player import Jump, Leave, Player
from spirv_mlir.kernel.host.playing import set_up
from spirv_mlir.kernel.host.table import TABLE
from spirv_mlir.kernel.refusal import Refusal


class Call(NamedTuple):
    """One launch. The export counts its workgroups from `workload`. None is a number that is not known."""

    workload: tuple[int | None, ...] = ()
    push: tuple[int | None, ...] = ()


class _Lenient(Player):
    """Notes dispatches, and takes the results of an op that it cannot play as not known."""

    def __init__(self) -> None:
        super().__init__(Recorder(), MAX_OPS)
        self.calls: dict[str, list[Call]] = {}

    def play_op(self, op: Op) -> Jump | Leave | None:
        if op.name == "stream.cmd.dispatch":
            numbers = {name: tuple(self.get(op, names)) for name, _, names in self.step_of(op).fields}
            for callee in {reference.nested[-1] for reference in op.form.symbol_refs if reference.nested}:
                self.calls.setdefault(callee, []).append(Call(**numbers))
        elif op.name in TABLE:
            return super().play_op(op)
        else:
            self.values.update(dict.fromkeys(map(_name_of, op.results)))
        return None


def _name_of(value: Value) -> str:
    """As the player knows it: the second result of `%x:2` is `%x#1`."""
    before = value.op.results[: value.index] if value.op else ()
    number = sum(each.name == value.name for each in before)
    return f"{value.name}#{number}" if number else value.name


def calls_of(starts: Sequence[tuple[Op, Sequence[Any]]]) -> dict[str, list[Call]]:
    """By the kernel's name, for functions with their arguments. Raises `Refusal` for a wrong argument."""
    player = _Lenient()
    for first in {function.piece: function for function, _ in starts}.values():
        with suppress(Refusal):
            set_up(player, first)
    for function, arguments in starts:
        try:
            player.call(function, arguments)
        except Refusal as refusal:
            # What was launched before any other refusal is still launched.
            if refusal.op and refusal.op.name == "hal.buffer_view.assert":
                raise
    return player.calls


def integers_in(function: Op, push: Sequence[int | None]) -> dict[Value, int]:
    """The values at the top of a kernel that follow from its push constants."""
    player = _Lenient()
    for op in function.body:
        names = list(map(_name_of, op.results))
        player.values.update(dict.fromkeys(names))
        ordinal = re.search(r"\bordinal\s*\(\s*(\d{1,6})", op.shape)
        if op.name == "hal.interface.constant.load" and ordinal:
            player.values.update(zip(names, push[int(ordinal[1]) :]))
        elif op.name.endswith(".workload.ordinal"):
            player.values.update(zip(names, (player.values.get(_name_of(each)) for each in op.operands)))
        elif op.results and not op.regions:
            with suppress(Refusal):
                player.play_op(op)
    values = ((value, player.values[_name_of(value)]) for op in function.body for value in op.results)
    return {value: number for value, number in values if isinstance(number, int)}
