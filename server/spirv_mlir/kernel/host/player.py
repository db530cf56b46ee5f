"""Takes a host function through its ops, and hands its commands to a backend."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from spirv_mlir.ir.ops import Block, Op, Region
from spirv_mlir.kernel.host.table import Step, read
from spirv_mlir.kernel.host.values import Backend, Command, Timepoint
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.interruption import checkpoint
from spirv_mlir.text.wording import counted, shortened

# Calls and regions that are open at once.
MAX_DEPTH = 100


class Jump(NamedTuple):
    block: Block | None
    arguments: Sequence[Any]


class Leave(NamedTuple):
    """Ends a region, with the values that it gives to the op around it."""

    values: list[Any]


class Player:
    def __init__(self, backend: Backend, max_ops: int | None = None) -> None:
        self.backend = backend
        self.globals: dict[str, Any] = {}
        # The values of the function that is playing, by name.
        self.values: dict[str, Any] = {}
        # The commands that the host has waited for, and those that the next command waits for besides.
        self.awaited: Timepoint = 0
        self.after: Timepoint = 0
        self._steps: dict[Op, Step] = {}
        self._commands = self._depth = self._played = 0
        self._max_ops = max_ops

    def step_of(self, op: Op) -> Step:
        if op not in self._steps:
            self._steps[op] = read(op)
        return self._steps[op]

    def command(self, op: Op) -> Command:
        """Numbers a command, which the next one will wait for."""
        command = Command(op, self._commands, self.after | self.awaited)
        self.after = command.after | 1 << self._commands
        self._commands += 1
        return command

    def host_command(self, op: Op) -> Command:
        """A command that the host waits for at once."""
        self.after = 0
        command = self.command(op)
        self.awaited = self.after
        return command

    def get(self, op: Op, names: Iterable[str]) -> list[Any]:
        try:
            return [self.values[name] for name in names]
        except KeyError as missing:
            raise Refusal(f"`{shortened(missing.args[0])}` has no value here", op) from None

    def holds(self, op: Op, condition: int | None) -> bool:
        return self.backend.decide(op) if condition is None else bool(condition)

    def call(self, op: Op, arguments: Sequence[Any], names: Sequence[str] | None = None) -> list[Any]:
        """Plays the first region of an op, which sees no outer value. `names` are its arguments'."""
        outer, depth, self.values = self.values, self._depth, {}
        try:
            return self.play_region(op.regions[0], arguments, names)
        finally:
            self.values, self._depth = outer, depth

    def play_region(
        self, region: Region, arguments: Sequence[Any] = (), names: Sequence[str] | None = None
    ) -> list[Any]:
        if self._depth >= MAX_DEPTH:
            raise Refusal(f"calls and regions nest more than {MAX_DEPTH} deep here", region.op)
        self._depth += 1
        outcome: Jump | Leave = Jump(region.blocks[0], arguments) if region.blocks else Leave([])
        while isinstance(outcome, Jump):
            block = outcome.block
            if block is None:
                raise Refusal("a branch in this op leads to no block", region.op)
            names = [each.name for each in block.arguments] if names is None else names
            if len(names) != len(outcome.arguments):
                message = f"a block here takes {counted(len(names), 'value')}, not {len(outcome.arguments)}"
                raise Refusal(message, region.op)
            self.values.update(zip(names, outcome.arguments))
            self._count(region.op)
            names, outcome = None, next(filter(None, map(self.play_op, block.ops)), Leave([]))
        self._depth -= 1
        return outcome.values

    def _count(self, op: Op) -> None:
        self._played += 1
        if self._played % 256 == 0:
            checkpoint()
        if self._max_ops is not None and self._played > self._max_ops:
            raise Refusal(f"the host function goes on for more than {self._max_ops:,} ops", op)

    def play_op(self, op: Op) -> Jump | Leave | None:
        self._count(op)
        step, fields = self.step_of(op), dict[str, Any]()
        for name, kind, content in step.fields:
            values = self.get(op, content) if kind[0] == "$" else content
            fields[name] = values if kind != "$" else values[0] if values else None
        try:
            outcome = step.row.play(self, op, **fields)
        except Refusal as refusal:
            refusal.op = refusal.op or op
            raise
        except (AttributeError, TypeError, ValueError, IndexError, OverflowError) as error:
            # Nothing has verified a guest's operands, so they may be of any kind.
            if _is_from_backend(error):
                raise
            raise Refusal(f"the operands of `{op.name}` are not of the kinds that it takes", op) from None
        if isinstance(outcome, (Jump, Leave)):
            return outcome
        results = outcome if isinstance(outcome, list) else [outcome] * len(step.results)
        self.values.update(zip(step.results, results))
        return None


def _is_from_backend(error: Exception) -> bool:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and ".kernel.host." not in trace.tb_frame.f_globals["__name__"]
