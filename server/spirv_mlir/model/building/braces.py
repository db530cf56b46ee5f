"""Pairs the braces of regions. Where they do not balance, indentation says which lack a partner."""

from __future__ import annotations

from spirv_mlir.ir.ops import Brace, Label, Part, Tail
from spirv_mlir.text.limits import MAX_REGION_DEPTH


class TooDeep(Exception):
    def __init__(self, statement: Part) -> None:
        self.statement = statement


def pair_up(statements: list[Part]) -> list[Part]:
    """Marks the braces of one piece. Returns the statements that gained or lost a partner."""
    braces = [(statement, statement.brace) for statement in statements if statement.brace]
    before = [(brace.stray, brace.unclosed) for _, brace in braces]
    # No more is repaired than is missing, so a balanced file may be indented in any way.
    unclosed = sum(brace.opens - brace.closes for _, brace in braces)
    stack: list[Brace] = []
    for statement, brace in braces:
        brace.stray = brace.unclosed = False
        brace.partner = None
        if isinstance(statement, Tail):
            if unclosed > 0 and stack and brace.indent < stack[-1].indent:
                reach = stack[-unclosed - 1 :]
                if any(outer.indent == brace.indent for outer in reach):
                    while stack[-1].indent != brace.indent:
                        stack.pop().unclosed = True
                        unclosed -= 1
            if not stack or (unclosed < 0 and not brace.opens and brace.indent > stack[-1].indent):
                brace.stray = True
                unclosed += 1 - brace.opens
                continue
            stack.pop().partner = statement
        if brace.opens:
            stack.append(brace)
            if len(stack) > MAX_REGION_DEPTH:
                raise TooDeep(statement)
    for brace in stack:
        brace.unclosed = True
    return [
        statement for (statement, brace), old in zip(braces, before) if (brace.stray, brace.unclosed) != old
    ]


def ends_unclosed(opener: Brace, statement: Part) -> bool:
    """Whether a region that has no `}` is taken to end before a statement."""
    if type(statement) is Tail:
        return not (statement.brace and statement.brace.stray)
    return statement.column < opener.indent + (type(statement) is not Label)
