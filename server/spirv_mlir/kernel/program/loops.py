"""What the text of a loop shows: what it writes, whether it counts, and what differs between its rounds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from spirv_mlir.ir import types as t
from spirv_mlir.ir.graphs import reachable
from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.program import Block, Instruction, Kind, Program
from spirv_mlir.kernel.rules import BUFFER_STORAGE
from spirv_mlir.spec.ops import spirv_ops

FOREVER = 1 << 65
_SUMS = spirv_ops("IAdd ISub FAdd FSub GL.Fma CL.fma")
_LOCAL = ("Function", "Private")
# For each test, the least and the greatest that the counter less the bound may be. None is no limit.
_GAPS = {
    "LessThan": (None, -1),
    "LessThanEqual": (None, 0),
    "GreaterThan": (1, None),
    "GreaterThanEqual": (0, None),
}


class Change(IntEnum):
    """What differs from one round to the next. Reading a constant buffer elsewhere is only `DATA`."""

    DATA, ADDRESSES, BRANCHES = range(3)


class Counter(NamedTuple):
    """Each round changes it by `sign` times the register `step`."""

    step: int
    sign: int
    width: int


class Test(NamedTuple):
    """The loop goes on while `comparison` gives `stays`. Its operand at `side` moves with `counter`."""

    comparison: Instruction
    side: int
    stays: bool
    counter: Counter

    def rounds_after(self, value: int, bound: int, step: int) -> int | None:
        """How many more times it holds, after it held for `value`. None if the counter wraps first."""
        name, width, step = self.comparison.form.name, self.counter.width, step * self.counter.sign
        if step == 0:
            return FOREVER
        if name[7:] not in _GAPS:
            if name != ("spirv.INotEqual" if self.stays else "spirv.IEqual"):
                return None
            rounds, rest = divmod(bound - value, step)
            return FOREVER if (bound - value) % (step & -step) else None if rest or rounds < 1 else rounds - 1
        low, high = _GAPS[name[7:]]
        if self.side:
            low, high = (None if high is None else -high), (None if low is None else -low)
        if not self.stays:
            low, high = (None if high is None else high + 1), (None if low is None else low - 1)
        is_signed = name[6] == "S"
        value, bound = wrapped(value, width, is_signed), wrapped(bound, width, is_signed)
        least = -(1 << width >> 1) if is_signed else 0
        most = least + (1 << width) - 1
        if (low is not None and bound + low <= least) or (high is not None and bound + high >= most):
            return FOREVER
        limit = high if step > 0 else low
        return None if limit is None else max((bound + limit - value) // step, 0)


def _storage(instruction: Instruction) -> str:
    return getattr(instruction.form.operand_types[0], "storage", "")


class Loop:
    """A *holder* carries a value round: it is a parameter of the first block, or a variable's register."""

    def __init__(self, program: Program, head: Block) -> None:
        assert head.loop_end is not None
        self.program, self.head, self.end = program, head, head.loop_end
        self.blocks = program.blocks[head.index : self.end + 1]
        exits = (block.exit for block in self.blocks if block.exit)
        self.op: Op = head.construct or next(exits, program.function)

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks for each in block.instructions]

    @cached_property
    def made(self) -> set[int]:
        """The registers that it sets."""
        parameters = [register for block in self.blocks for register in block.parameters]
        return {each.result for each in self.instructions}.union(parameters) - {0}

    @cached_property
    def writers(self) -> dict[int, list[Instruction]]:
        """The instructions that write each variable, by its register. Those under 0 may write any."""
        return self.program.writers_in(self.instructions)

    def has(self, *kinds: Kind) -> bool:
        return any(each.kind in kinds for each in self.instructions)

    @cached_property
    def exits(self) -> list[Block]:
        return [b for b in self.blocks if not b.edges or any(e.target.index > self.end for e in b.edges)]

    @cached_property
    def _in_every_round(self) -> list[Block]:
        """The blocks that no edge jumps over, and that are in no inner loop."""
        found, reach = [], self.head.index
        for block in self.blocks:
            if block is not self.head and block.loop_end is not None:
                reach = max(reach, block.loop_end + 1)
            found += [block] if reach <= block.index else []
            reach = max([reach, *[e.target.index for e in block.edges if e.target.index <= self.end]])
        return found

    @cached_property
    def updates(self) -> dict[int, int]:
        """The register that each holder gets once in every round."""
        back = next(edge for edge in self.blocks[-1].edges if edge.target is self.head)
        updates = dict(zip(self.head.parameters, back.passed))
        always = {each for block in self._in_every_round for each in block.instructions}
        for holder, (store, *others) in () if 0 in self.writers else self.writers.items():
            is_whole = store.kind is Kind.STORE and store.operands[0] == holder and _storage(store) in _LOCAL
            if is_whole and not others and store in always and holder not in self.made:
                updates[holder] = store.operands[1]
        return updates

    def _is_invariant(self, register: int, depth: int = 8) -> bool:
        if register not in self.made or self.updates.get(register) == register:
            return True
        maker = self.program.makers.get(register)
        if maker is None or depth == 0 or maker.kind not in (Kind.COMPUTE, Kind.INDEX, Kind.LOAD):
            return False
        if maker.kind is Kind.LOAD and _storage(maker) not in ("Input", "PushConstant"):
            root = self.program.root_of(maker.operands[0])
            if (
                not root
                or _storage(maker) not in (*_LOCAL, "Uniform")
                or self.writers.keys() & {0, root.result}
            ):
                return False
        return all(self._is_invariant(each, depth - 1) for each in maker.operands)

    def _reads(self, register: int, holder: int) -> bool:
        maker = self.program.makers.get(register)
        if maker and maker.form.name == "spirv.Bitcast" and maker.operands:
            maker = self.program.makers.get(register := maker.operands[0])
        if maker is None or maker.kind is not Kind.LOAD:
            return register == holder
        return register in self.made and maker.operands[0] == holder

    @cached_property
    def sums(self) -> dict[int, Instruction]:
        """The holders that each round adds to, with the op that does."""
        makers = {holder: self.program.makers.get(update) for holder, update in self.updates.items()}
        return {
            holder: maker
            for holder, maker in makers.items()
            if maker and maker.form.name in _SUMS and any(self._reads(n, holder) for n in maker.operands)
        }

    @cached_property
    def counters(self) -> dict[int, Counter]:
        found = {}
        for holder, update in self.sums.items():
            type_, is_sum = update.form.result_types[0], update.form.name == "spirv.IAdd"
            if isinstance(type_, t.IntegerType) and len(update.operands) == 2:
                for old, step in (update.operands, update.operands[::-1])[: 1 + is_sum]:
                    if self._reads(old, holder) and self._is_invariant(step):
                        found[holder] = Counter(step, 1 if is_sum else -1, type_.width)
        return found

    @cached_property
    def only_exit(self) -> Block | None:
        """Its one way out, if that is a branch which every round passes."""
        block = self.exits[0] if len(self.exits) == 1 else None
        return (
            block if block and block.selector and not block.cases and block in self._in_every_round else None
        )

    @property
    def has_fixed_test(self) -> bool:
        return self.only_exit is not None and self._is_invariant(self.only_exit.selector)

    @cached_property
    def test(self) -> Test | None:
        """For a loop with one way out, whose test compares a counter with what does not change."""
        block = self.only_exit
        comparison = self.program.makers.get(block.selector) if block else None
        if not block or not comparison or comparison.form.name not in integer_ops(32):
            return None
        for holder, counter in self.counters.items():
            for side, operand in enumerate(comparison.operands if len(comparison.operands) == 2 else ()):
                moves = operand == self.updates[holder] or self._reads(operand, holder)
                if moves and self._is_invariant(comparison.operands[1 - side]):
                    return Test(comparison, side, block.edges[0].target.index <= self.end, counter)
        return None

    def _passings(self) -> Iterator[tuple[int, int]]:
        """Each parameter, with each register that an edge in the loop passes to it."""
        edges = (edge for block in self.blocks for edge in block.edges)
        return (pair for edge in edges for pair in zip(edge.target.parameters, edge.passed))

    @cached_property
    def deciding(self) -> set[int] | None:
        """The registers that its branches depend on. None if it may write any variable."""
        inputs = {each.result: list(each.operands) for each in self.instructions if each.result}
        for parameter, passed in self._passings():
            inputs.setdefault(parameter, []).append(passed)
        for holder, writers in self.writers.items():
            inputs.setdefault(holder, []).extend(n for each in writers for n in each.operands)

        def sources(register: int) -> Iterable[int]:
            root = self.program.root_of(register)
            return [*inputs.get(register, ()), *([root.result] if root else ())]

        selectors = [block.selector for block in self.blocks if block.selector]
        return None if 0 in self.writers else set(reachable(selectors, sources))

    @cached_property
    def change(self) -> Change:
        """Follows the integers that it carries round to the ops that use them."""
        written = self.program.written_slots
        moving = {
            *self.head.parameters,
            *[n for n in self.writers if n and _storage(self.writers[n][0]) in _LOCAL],
        }
        forms = {each.form for each in self.instructions}
        floats = {
            f for f in forms if f.result_types and isinstance(t.scalar_of(f.result_types[0]), t.FloatType)
        }
        rest = [
            each for each in self.instructions if each.form not in floats or each.kind is Kind.LOAD_MATRIX
        ]
        moving |= {each.result for each in rest if each.form.name.startswith("spirv.ConvertFTo")}
        change, size = Change.ADDRESSES if 0 in self.writers else Change.DATA, 0
        while size < len(moving):
            size = len(moving)
            for each in [each for each in rest if each.result not in moving]:
                if moving.isdisjoint(each.operands):
                    continue
                if each.kind is Kind.INDEX and _storage(each) in BUFFER_STORAGE:
                    root = self.program.root_of(each.result)
                    if root and written is not None and root.slot not in written:
                        continue
                is_stride = each.kind in (Kind.LOAD_MATRIX, Kind.STORE_MATRIX) and each.operands[-1] in moving
                if is_stride or (each.kind is Kind.INDEX and not moving.isdisjoint(each.operands[1:])):
                    change = Change.ADDRESSES
                if each.result and (each.kind is not Kind.INDEX or _storage(each) in _LOCAL):
                    moving.add(each.result)
            moving |= {parameter for parameter, passed in self._passings() if passed in moving}
        for block in self.blocks:
            if block.selector in moving and block not in self.exits:
                inner = self.program.loops_around[block.index][-1]
                is_inner_exit = any(edge.target.index > (inner.loop_end or 0) for edge in block.edges)
                change = max(change, Change.ADDRESSES if is_inner_exit else Change.BRANCHES)
        return change


@function_query
def loop_at(function: Op, program: Program, head: Block) -> Loop:
    return Loop(program, head)
