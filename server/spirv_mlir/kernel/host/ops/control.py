"""Calls, branches, loops and globals."""

from __future__ import annotations

import re
from typing import Any

from spirv_mlir.ir.attributes import TypeAttr, type_of
from spirv_mlir.ir.constants import scalar_bits
from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.ops.memrefs import runtime_function
from spirv_mlir.kernel.host.player import Jump, Leave, Player
from spirv_mlir.kernel.host.program import callee_of
from spirv_mlir.kernel.host.table import host_op, names_in
from spirv_mlir.kernel.host.values import bits_of
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import shortened


@host_op("util.call func.call", "... ($arguments*) ... :")
def _call(player: Player, op: Op, arguments: list[Any]) -> list[Any] | None:
    callee = callee_of(op)
    if callee.body:
        return player.call(callee, arguments)
    runtime_function(op, callee)(player, op, *arguments)
    return None


@host_op("util.return func.return hal.return scf.yield stream.yield", "$values*")
def _return(player: Player, op: Op, values: list[Any]) -> Leave:
    return Leave(values)


def _jump(player: Player, op: Op, index: int) -> Jump:
    """Each successor takes the operands between itself and the next."""
    starts = [*(each.span.start for each in op.form.successors), len(op.shape)]
    return Jump(op.successors[index], player.get(op, names_in(op, starts[index], starts[index + 1])))


@host_op("cf.br")
def _branch(player: Player, op: Op) -> Jump:
    return _jump(player, op, 0)


@host_op("cf.cond_br", "$condition")
def _conditional_branch(player: Player, op: Op, condition: int | None) -> Jump:
    return _jump(player, op, 0 if player.holds(op, condition) else 1)


def _case(player: Player, op: Op, flag: int | None, cases: list[str], width: int) -> int | None:
    """The index of the case that a flag picks."""
    matches = (None if flag is None else flag == int(case) % (1 << width) for case in cases)
    return next((index for index, match in enumerate(matches) if player.holds(op, match)), None)


@host_op("cf.switch", "$flag : &type_")
def _switch(player: Player, op: Op, flag: int | None, type_: str) -> Jump:
    index = _case(player, op, flag, re.findall(r"(-?\d+)\s*:\s*\^", op.shape), bits_of(type_))
    return _jump(player, op, 0 if index is None else index + 1)


@host_op("scf.index_switch", "$flag")
def _index_switch(player: Player, op: Op, flag: int | None) -> list[Any]:
    index = _case(player, op, flag, re.findall(r"\bcase\s+(-?\d+)", op.whole_shape), bits_of("index"))
    return player.play_region(op.regions[-1 if index is None else index])


@host_op("scf.if", "$condition")
def _if(player: Player, op: Op, condition: int | None) -> list[Any]:
    regions = op.regions[0 if player.holds(op, condition) else 1 :]
    return player.play_region(regions[0]) if regions else []


@host_op("scf.for", "~index = $start to $end step $step `iter_args(~carried) -> ...` `: &type_` {")
def _for(
    player: Player,
    op: Op,
    index: list[str],
    start: Any,
    end: Any,
    step: Any,
    carried: list[str],
    type_: str | None,
) -> list[Any]:
    values, width = player.get(op, carried[1::2]), bits_of(type_ or "index")
    while player.holds(op, None if None in (start, end) else wrapped(start, width) < wrapped(end, width)):
        values = player.play_region(op.regions[0], [start, *values], [*index, *carried[::2]])
        start = None if None in (start, step) else (start + step) % (1 << width)
    return values


@host_op("scf.while", "`(~carried)` :")
def _while(player: Player, op: Op, carried: list[str]) -> list[Any]:
    values = player.get(op, carried[1::2])
    while True:
        condition, *values = player.play_region(op.regions[0], values, carried[::2])
        if not player.holds(op, condition):
            return values
        values = player.play_region(op.regions[1], values)


@host_op("scf.condition", "($condition) $values*")
def _condition(player: Player, op: Op, condition: int | None, values: list[Any]) -> Leave:
    return Leave([condition, *values])


def _message(op: Op) -> str:
    quoted = re.search(r'"([^"]*)"', op.shape.partition(" loc(")[0])
    return f": {shortened(quoted[1], 200)}" if quoted else ""


@host_op("cf.assert util.status.check_ok", "$condition")
def _assert(player: Player, op: Op, condition: int | None) -> None:
    if condition is not None and bool(condition) != (op.name == "cf.assert"):
        raise Refusal(f"the host function stops at this `{op.name}`{_message(op)}")


@host_op("util.unreachable")
def _unreachable(player: Player, op: Op) -> None:
    raise Refusal(f"the host function reaches `util.unreachable`{_message(op)}")


@host_op("util.initializer")
def _initializer(player: Player, op: Op) -> None:
    player.call(op, [])


@host_op("util.global")
def _global(player: Player, op: Op) -> None:
    """Only a number is read, which is 0 by default. A device or a passed timepoint needs no value."""
    value = None
    for attr in op.form.body.children if op.form.body and "#hal.device" not in op.shape[:4096] else ():
        if (bits := scalar_bits(attr)) is not None:
            value = bits % (1 << bits_of(str(type_of(attr))))
        elif value is None and re.fullmatch(
            r"index|[a-z]{1,2}\d+", str(attr) if isinstance(attr, TypeAttr) else ""
        ):
            value = 0
    player.globals[op.form.symbol or ""] = value


@host_op("util.global.load")
def _load(player: Player, op: Op) -> Any:
    return player.globals.get(op.form.symbol_refs[0].name)


@host_op("util.global.store", "$value")
def _store(player: Player, op: Op, value: Any) -> None:
    player.globals[op.form.symbol_refs[0].name] = value
