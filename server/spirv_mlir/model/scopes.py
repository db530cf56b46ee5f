"""Names of values and symbols: where each is defined, and what a use of one means.

What a name means depends only on the tree, never on the order in which it was built or edited.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from spirv_mlir.ir.constraints import may_be_same
from spirv_mlir.ir.forms import Use
from spirv_mlir.ir.ops import (
    ALIAS,
    FUNCTIONS,
    MODULES,
    ROOT,
    UNDEFINED,
    Block,
    Label,
    Op,
    Part,
    Region,
    Value,
)
from spirv_mlir.model.dominance import dominates, is_reachable
from spirv_mlir.text.diagnostics import Diagnostic, Edit, Fix, Note, change_to
from spirv_mlir.text.positions import Position
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import counted, nearest, shortened


def definer(value: Value) -> Op | Label:
    return value.op or value.block.label or value.block.region.op


def _rank(value: Value) -> tuple[int, int, int]:
    statement = value.op or value.block.label or value.block.region.op
    return statement.page.line + statement.row, statement.column, value.index


def define(region: Region, value: Value) -> None:
    first = region.values.setdefault(value.name, value)
    if first is not value:
        repeats = region.repeats.setdefault(value.name, [first])
        repeats.append(value)
        if _rank(value) < _rank(repeats[-2]):
            repeats.sort(key=_rank)
        region.values[value.name] = repeats[0]


def undefine(region: Region, value: Value) -> None:
    repeats = region.repeats.get(value.name)
    if repeats and value in repeats:
        repeats.remove(value)
        region.values[value.name] = repeats[0]
        if len(repeats) == 1:
            del region.repeats[value.name]
    elif region.values.get(value.name) is value:
        del region.values[value.name]


def _precedes(value: Value, position: Position) -> bool:
    """An op's results come into being only after its regions."""
    if value.op is not None and value.op.regions:
        return value.op.start < position and not _holds(value.op, position)
    return _rank(value)[:2] < position


def _holds(op: Op, position: Position) -> bool:
    """Whether a position at or after an op's start is inside it, even if its `}` is missing."""
    last: Op | Label = op
    while isinstance(last, Op) and last.regions:
        closer = last.parts[-1] if last.parts else None
        if isinstance(closer, Part) and closer.brace and not closer.brace.unclosed:
            return position <= closer.start
        if not last.regions[-1].blocks:
            break
        block = last.regions[-1].blocks[-1]
        if not block.ops and not block.label:
            break
        last = block.ops[-1] if block.ops else block.label or last
    return position <= last.start


def lookup(region: Region, name: str, position: Position) -> Value | None:
    """The innermost definition above a position; failing that, the innermost one below it."""
    later = None
    while True:
        value = region.values.get(name)
        if value is not None:
            if _precedes(value, position):
                return value
            later = later or value
        elif name in region.stand_ins:
            return later or region.stand_ins[name]
        if region.scope is region or region.outer is None:
            return later
        region = region.outer


def origin(value: Value) -> Value:
    """The outer value that a name in an opaque op's own text refers to, if it is not that op's to define."""
    while value.block is value.block.region.threshold and value is not UNDEFINED:
        outer = value.block.region.op.operands[value.index]
        if outer is UNDEFINED or not _precedes(outer, value.block.region.op.start):
            break
        value = outer
    return value


def each_visible_value(block: Block, position: Position) -> Iterator[Value]:
    """The values that an op at a position may use, nearest first."""
    seen = {""}
    while True:
        region = block.region
        others = [each for each in reversed(region.blocks) if each is not block and dominates(each, block)]
        for each in [block, *others, region.threshold]:
            count = (
                bisect_left(each.ops, position, key=lambda op: op.start) if each is block else len(each.ops)
            )
            for index in range(count, -1, -1):
                for value in each.ops[index - 1].results if index else each.arguments:
                    if value.name not in seen and (
                        each is not block or _precedes(value, position) or not index
                    ):
                        seen.add(value.name)
                        yield origin(value)
        if region.scope is region:
            return
        block = region.op.block


def _member(first: Value, number: int) -> Value | None:
    """The value that `%name#number` is."""
    if not number or first.block is first.block.region.threshold:
        return first
    siblings = first.op.results if first.op else ()
    index = first.index + number
    if index < len(siblings) and siblings[index].name == first.name:
        return siblings[index]
    return first if first.op and first.op.form.broken else None


def resolve(op: Op) -> tuple[list[Diagnostic], list[str]]:
    """Binds an op's operands. Returns the faults in its names, and the names that it found no value for."""
    form, region, position = op.form, op.block.region, op.start
    names = op.whole_names
    faults: list[Diagnostic] = []
    missing: list[str] = []
    old = list(op.operands)
    old += [UNDEFINED] * (len(form.uses) - len(old))
    op.operands = operands = []
    # A name in an opaque op with regions may be a definition of the op's own.
    judged = not form.lenient and not (form.opaque and op.regions)
    for index, use in enumerate(form.uses):
        name = names[use.slot]
        first = lookup(region, name, position)
        value = (first and _member(first, use.number)) or UNDEFINED
        if value is not old[index]:
            if old[index] is not UNDEFINED and op in old[index].uses:
                old[index].uses.remove(op)
            if value is not UNDEFINED:
                value.uses.append(op)
        operands.append(value)
        if value is UNDEFINED:
            missing.append(name)
            if judged:
                faults.append(_undefined(op, use, name, first))
        elif not form.broken:
            wanted = form.operand_types[index]
            if value.type is not wanted and not may_be_same(value.type, wanted):
                faults.append(_mismatch(op, index, value))
            elif form.opaque and value.op is op:
                # A guest's text may run on into the next op on its line, which is free to use the result.
                continue
            elif judged and not _dominates_use(value, op):
                message = f"`{shortened(name)}` is used here, but not every path to here defines it first"
                faults.append(
                    Diagnostic(use.span, message, [Note(value.site, "defined here")], code="dominance")
                )
    for value in op.results:
        faults += redefinition(value)
    for block in (each.blocks[0] for each in op.regions if each.blocks and each.blocks[0].label is None):
        for value in block.arguments:
            faults += redefinition(value)
    if form.successors and not form.opaque:
        faults += _undefined_blocks(op)
    if form.symbol is not None and form.name != ALIAS:
        faults += _redefined_symbol(op, form.symbol)
    return faults, missing


def _undefined(op: Op, use: Use, name: str, first: Value | None) -> Diagnostic:
    if first is not None:
        size = sum(each.name == name for each in first.op.results) if first.op else 1
        message = f"`{shortened(name)}` stands for {counted(size, 'value')}, so it has no `#{use.number}`"
        return Diagnostic(use.span, message, [Note(first.site, "defined here")], code="undefined-value")

    def fixes() -> Iterator[Fix]:
        nearby = (value.name for value in islice(each_visible_value(op.block, op.start), 500))
        if guess := nearest(name, nearby):
            yield change_to(Span(use.span.start, use.span.start + 1), guess)

    message = f"`{shortened(name)}` is not defined in this region or one around it in this function"
    return Diagnostic(use.span, message, fixes=fixes, code="undefined-value")


def _mismatch(op: Op, index: int, value: Value) -> Diagnostic:
    form = op.form
    wanted, written = form.operand_types[index], form.operand_type_span(index)
    actual, assumed = shortened(str(value.type), 200), shortened(str(wanted), 200)
    message = f"`{shortened(value.name)}` is `{actual}`, but is used as `{assumed}`"
    fixes = []
    if op.source(written) == str(wanted):
        fixes.append(
            Fix(
                f"Change the type to `{shortened(str(value.type))}`",
                [Edit(written, str(value.type))],
                automatic=False,
            )
        )
    return Diagnostic(
        form.uses[index].span, message, [Note(value.site, "defined here")], fixes, "type-mismatch"
    )


def _dominates_use(value: Value, op: Op) -> bool:
    home = value.block
    region = home.region
    if not region.ordered or home is region.threshold:
        return True
    user = op
    while user.block.region is not region:
        user = user.block.region.op
    if user.block is home:
        holds = value.op is None or value.op.start < user.start
    else:
        holds = home is region.blocks[0] or dominates(home, user.block)
    return holds or not is_reachable(op.block)


def redefinition(value: Value) -> list[Diagnostic]:
    region, statement = value.block.region, definer(value)
    first = region.values.get(value.name)
    if first is None or (first is not value and value not in region.repeats.get(value.name, ())):
        return []
    # Another dialect's op may be isolated, and so free to use an outer name again.
    while first is value and region.scope is not region and region.outer and region.op.form.spec:
        region = region.outer
        outer = region.values.get(value.name)
        if outer is not None and _precedes(outer, statement.start):
            first = outer
    if first is value or statement.form.broken:
        return []
    message = f"`{shortened(value.name)}` is already defined; give this value another name"
    return [Diagnostic(value.site, message, [Note(first.site, "first defined here")], code="redefined-value")]


def _undefined_blocks(op: Op) -> Iterator[Diagnostic]:
    labels = op.block.region.labels
    for name, span, _ in op.form.successors:
        if name not in labels:
            guess = nearest(name, islice(labels, 500))
            fixes = [change_to(span, guess)] if guess else []
            message = f"this region has no block `{shortened(name)}`, and a branch cannot leave its region"
            yield Diagnostic(span, message, fixes=fixes, code="undefined-block")


def define_symbol(op: Op, name: str) -> None:
    """A sure definition comes before one by a broken or an opaque op, which may be only a mention."""
    definitions = op.block.region.symbols.setdefault(name, [])
    definitions.append(op)

    def rank(each: Op) -> tuple[bool, bool, Position]:
        return each.form.opaque, not each.form.broken, each.start

    if len(definitions) > 1 and rank(op) < rank(definitions[-2]):
        definitions.sort(key=rank)


def _redefined_symbol(op: Op, name: str) -> Iterator[Diagnostic]:
    region = op.block.region
    first = region.symbols[name][0]
    # Another dialect's op may have a `sym_name` and be no symbol. A log may end in the compiler's output.
    is_symbol = not op.form.opaque and (op.form.spec or op.name in FUNCTIONS or op.name in MODULES)
    is_table = region.op.name in MODULES or (region.op.name == ROOT and not op.piece.partial)
    if first is not op and is_symbol and is_table:
        note = Note(first.at(first.form.symbol_span), "first defined here")
        message = f"`@{shortened(name)}` is already defined in this module; give this one another name"
        yield Diagnostic(op.form.symbol_span, message, [note], code="redefined-symbol")
