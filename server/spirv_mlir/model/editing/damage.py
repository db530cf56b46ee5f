"""Finds the smallest run of sibling ops that holds an edit and can be built again on its own."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from spirv_mlir.ir.ops import Block, Brace, Label, Op, Part, Tail
from spirv_mlir.model.building.braces import ends_unclosed
from spirv_mlir.syntax.bulk import LONG


class Run(NamedTuple):
    """`statements[start:end]` belong in `block`, before `stop` or else at its end.

    Those outside `changed` are as they were.
    """

    block: Block
    start: int
    end: int
    stop: Op | None
    changed: range = range(0)


def index_of(statements: list[Part], statement: Part) -> int:
    return bisect_left(statements, statement.start, key=lambda each: each.start)


def find_run(statements: list[Part], root: Block, start: int, end: int, removed: list[Part]) -> Run:
    """`statements[start:end]` have changed, in place of `removed`; the others still have their blocks."""
    previous = statements[start - 1] if start else None
    block = _block_after(previous, root)
    steers = any(_steers(each) for each in removed if each.block is block)
    changed = range(start, end)
    while True:
        run = None if steers and block is not root else _run_in(statements, block, root, start, end)
        if run is not None:
            return run._replace(changed=changed)
        op = block.region.op
        block, start, steers = op.block, index_of(statements, op), False


def _block_after(statement: Part | None, root: Block) -> Block:
    if statement is None:
        return root
    brace = statement.brace
    if brace and brace.region and not brace.stray:
        blocks = brace.region.blocks
        return blocks[0] if blocks and blocks[0].label is None else brace.region.threshold
    return statement.owner.block if isinstance(statement, Tail) and statement.owner else statement.block


def _steers(statement: Part) -> bool:
    """Whether it might bear on the control flow of its whole region."""
    shape = statement.shape
    # An op's name stands before any long constant.
    return type(statement) is not Label and ("^" in shape or shape.find("mlir.merge", 0, LONG) >= 0)


def _run_in(statements: list[Part], block: Block, root: Block, start: int, end: int) -> Run | None:
    region = block.region
    if block is region.threshold:
        return None
    parts = [part for part in (region.op, *region.op.parts) if isinstance(part, Part)]
    opener = next((part.brace for part in parts if part.brace and part.brace.region is region), None)
    before = bisect_left(block.ops, statements[start - 1].start, key=lambda op: op.start) if start else 0
    if block is not root and any(op.form.successors for op in block.ops[max(before - 1, 0) : before + 1]):
        previous = statements[start - 1]
        if not (isinstance(previous, Op) and previous.block is block and not previous.form.successors):
            return None
    has_ops = bool(block.label or block.arguments) or (
        bool(block.ops and start) and block.ops[0].start <= statements[start - 1].start
    )
    stack: list[Brace] = []
    index = start
    while index < len(statements):
        statement = statements[index]
        while stack and stack[-1].unclosed and ends_unclosed(stack[-1], statement):
            stack.pop()
        brace = statement.brace
        closes = brace is not None and brace.closes and not brace.stray
        if not stack:
            if opener and opener.unclosed and ends_unclosed(opener, statement):
                return None
            settled = index >= end
            if isinstance(statement, Op):
                if settled and statement.block is block:
                    return Run(block, start, index, statement)
                if block is not root and _steers(statement):
                    return None
                has_ops = True
            elif closes or (isinstance(statement, Label) and block is not root):
                ends_block = settled and has_ops and _ends(block, statement)
                return Run(block, start, index, None) if ends_block else None
        if closes:
            stack.pop()
            if not stack and block is not root and _steers(statement):
                return None
        if brace and brace.opens and not brace.stray:
            stack.append(brace)
        index = index_of(statements, brace.partner) if brace and brace.partner else index + 1
    return Run(block, start, index, None) if block is root else None


def _ends(block: Block, statement: Part) -> bool:
    """Whether a label or a closing brace is the one that ended the block before the edit too."""
    if isinstance(statement, Tail):
        return statement.block is block and statement.owner is block.region.op
    blocks = block.region.blocks
    return statement.block.region is block.region and blocks[blocks.index(statement.block) - 1] is block
