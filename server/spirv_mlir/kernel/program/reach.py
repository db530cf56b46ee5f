"""The places that a run is measured by: barriers and accesses, but for those in dead code."""

from __future__ import annotations

from collections import Counter

from spirv_mlir.ir import types as t
from spirv_mlir.ir.constants import constant_of, scalar_bits
from spirv_mlir.ir.integers import integer_ops, wrapped
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.program.parts import Block, Edge, Instruction, Kind, Program, is_checked_place


def _folded(instruction: Instruction, known: dict[int, int]) -> int | None:
    """An integer or a Boolean that is the same on every launch."""
    form, numbers = instruction.form, [known.get(each) for each in instruction.operands]
    if not form.result_types or not isinstance(result := form.result_types[0], t.IntegerType):
        return None
    if instruction.kind is Kind.CONSTANT:
        bits = scalar_bits(constant_of(instruction.op.results[0]))
        return None if bits is None else bits % (1 << result.width)
    if form.name in ("spirv.LogicalAnd", "spirv.LogicalOr") and (decisive := "Or" in form.name) in numbers:
        return int(decisive)
    if None in numbers or not numbers:
        return None
    if instruction.kind is Kind.LOAD or form.name == "spirv.Bitcast":
        return numbers[0]
    width = getattr(form.operand_types[-1 if form.name == "spirv.Select" else 0], "width", 0)
    if not width or not (rule := integer_ops(width).get(form.name)) or len(numbers) != rule.operand_count:
        return None
    operands = [wrapped(each or 0, width, rule.is_signed) for each in numbers]
    if rule.is_undefined and rule.is_undefined(*operands):
        return None
    return int(rule.compute(*operands)) % (1 << result.width)


def _ways_out(block: Block, selector: int | None) -> list[Edge]:
    if selector is None or len(block.edges) < 2:
        return block.edges
    if not block.cases:
        return [block.edges[not selector]] if selector < 2 and len(block.edges) == 2 else block.edges
    return [
        next((e for c, e in zip(block.cases, block.edges[1:]) if (c - selector) % 2**32 == 0), block.edges[0])
    ]


def live_blocks(program: Program) -> list[Block]:
    """All but those that a constant condition shuts off. A specialization constant is no constant here."""
    stores = Counter(each.operands[0] for each in program.instructions if each.kind is Kind.STORE)
    known: dict[int, int] = {}
    entries: dict[Block, list[Edge]] = {program.blocks[0]: []}
    for block in program.blocks:
        if block not in entries:
            continue
        for position, parameter in enumerate(block.parameters if block.loop_end is None else ()):
            passed = {known.get(e.passed[position]) if e.passed[position:] else None for e in entries[block]}
            if len(passed) == 1 and (number := passed.pop()) is not None:
                known[parameter] = number
        for each in block.instructions:
            if each.kind is Kind.STORE:
                variable, value = each.operands[:2]
                is_constant = variable in program.plain_variables and stores[variable] == 1 and value in known
                if is_constant and not program.makers[variable].operands:
                    known[variable] = known[value]
            elif (number := _folded(each, known)) is not None:
                known[each.result] = number
        for edge in _ways_out(block, known.get(block.selector)):
            entries.setdefault(edge.target, []).append(edge)
    return [block for block in program.blocks if block in entries]


def checked_places(blocks: list[Block]) -> list[Op]:
    """In the order of the text. An op counts once, however many calls lead to it."""
    ops = {each.op for block in blocks for each in block.instructions if is_checked_place(each)}
    return sorted(ops, key=lambda op: op.start)
