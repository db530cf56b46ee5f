"""Hover, inlay hints and completion on IREE's kernel configurations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from math import prod

from spirv_mlir.analysis.iree import TUNING_PARAMETER, compilation_info, is_configured
from spirv_mlir.analysis.iree.config import (
    AXES,
    LEVEL_NAMES,
    WORKGROUP_SIZE,
    KernelConfig,
    Row,
    Slot,
    main_configs,
)
from spirv_mlir.analysis.iree.rules import size_faults
from spirv_mlir.analysis.iree.solver import is_quick_to_compile, nearest_legal, plausible_sizes
from spirv_mlir.analysis.iree.spellings import dispatches
from spirv_mlir.analysis.iree.usage import invocations, promoted_memory, workgroup_counts
from spirv_mlir.ide.results import Completion, Hover, InlayHint
from spirv_mlir.ir.ops import FUNCTIONS, Op
from spirv_mlir.model.document import Document
from spirv_mlir.text import markdown
from spirv_mlir.text.positions import Position, Range
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import counted

_KEYWORDS = ("lowering_config", "translation_info", "compilation_info", "tile_sizes", "workgroup_size")
_KEYS = ("lowering_config", "compilation_info", "translation_info", "workgroup_size", "subgroup_size")
_MOST_IN_A_HOVER = 3
_MOST_COLUMNS = 16


def hover(document: Document, position: Position) -> Hover | None:
    statement = document.statement_at(position)
    if not isinstance(statement, Op):
        return None
    shown = [
        (config, where)
        for config in _configs([statement])
        if (where := next((r for r in _mentions(config, statement) if r.touches(position)), None))
    ]
    if not shown:
        return None
    texts = list(dict.fromkeys(_summary(config) for config, _ in shown))
    more = [f"… and {len(texts) - _MOST_IN_A_HOVER} more"] if len(texts) > _MOST_IN_A_HOVER else []
    return Hover(shown[0][1], "\n\n---\n\n".join([*texts[:_MOST_IN_A_HOVER], *more]))


def inlay_hints(document: Document, where: Range) -> list[InlayHint]:
    hints: dict[Position, InlayHint] = {}
    for config in _configs(op for op in document.statements_in(where) if isinstance(op, Op)):
        for span, label, tooltip in _labels(config):
            position = config.op.range(span).start
            if where.touches(position):
                hints.setdefault(position, InlayHint(position, f"{label}:", tooltip))
    return sorted(hints.values())


def completions(document: Document, position: Position) -> list[Completion]:
    """The sizes that the number at the cursor may have, for every op that uses it."""
    statement = document.statement_at(position)
    if not isinstance(statement, Op):
        return []
    places = [(c, place) for c in _configs([statement]) if c.has_rules and (place := _slot_at(c, position))]
    if not places:
        return []
    line = document.lines[position.line]
    start = len(line[: position.column].rstrip("0123456789"))
    end = len(line) - len(line[position.column :].lstrip("0123456789"))
    replaced = Range(Position(position.line, start), Position(position.line, end))
    choices = [_legal_sizes(_with_empty_fields_kept(config, position, slot), slot) for config, slot in places]
    return [
        Completion(str(size), "Value", replaced, detail)
        for size, detail in choices[0].items()
        if all(size in others for others in choices[1:])
    ]


def _configs(statements: Iterable[Op]) -> list[KernelConfig]:
    """The configurations that some statements may be part of."""
    scopes: dict[Op, None] = {}
    for op in statements:
        if any(word in op.whole_shape for word in _KEYWORDS):
            # An alias or an export configures ops that stand elsewhere.
            scopes[op.function or (op if op.name in FUNCTIONS else op.parent or op)] = None
    ops = {op: None for scope in scopes for op in scope.walk() if is_configured(op.form)}
    return [
        config for each in dispatches(ops) for config in main_configs(each) if config.pipeline in LEVEL_NAMES
    ]


def _mentions(config: KernelConfig, statement: Op) -> list[Range]:
    """Where a statement spells out a configuration, or refers to it."""
    holders = (config.op, config.launch.holder)
    places = [(op, op.form.entries[key].span) for op in holders for key in _KEYS if key in op.form.entries]
    if config.op.name == TUNING_PARAMETER and (written := compilation_info(config.op.form)):
        own = not written.span.anchor or written.span.anchor is config.op
        places.append((config.op, written.span if own else Span(0, len(config.op.shape))))
    aliases, seen = statement.piece.aliases, set()
    for op, span in places:
        for name, use in op.form.alias_uses:
            if span.start <= use.start < span.end and name in aliases and name not in seen:
                seen.add(name)
                alias = aliases[name][0]
                places.append((alias, alias.form.attr_span("value")))
    return [op.range(span) for op, span in places if op is statement]


def _summary(config: KernelConfig) -> str:
    title = f"**{config.pipeline}** for {markdown.code(config.op.name)} on line {config.op.line + 1}"
    return "\n\n".join([title, _table(config), "\n".join(f"- {line}" for line in _figures(config))])


def _table(config: KernelConfig) -> str:
    workload = config.workload
    width = max([1, len(workload.extents), *(row.length for row in config.levels)])
    loops = range(min(width, _MOST_COLUMNS))
    rows = [["", *map(workload.loop_name, loops)], ["---", *("--:" for _ in loops)]]
    if workload.extents and not workload.tiled:
        rows.append(
            ["extent", *(str("?" if (size := workload.size(loop)) is None else size) for loop in loops)]
        )
    for level in range(min(len(config.levels), _MOST_COLUMNS)):
        rows.append(
            [
                f"{config.level_name(level)} tile",
                *(str(config.sizes.get((level, loop), "")) for loop in loops),
            ]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _figures(config: KernelConfig) -> Iterator[str]:
    target, lanes = config.target, config.subgroup_size
    if counts := workgroup_counts(config, config.sizes):
        along = " × ".join(
            f"{'?' if count is None else count} along {config.workload.loop_name(loop)}"
            for loop, count in counts.items()
        )
        known = [count for count in counts.values() if count is not None]
        yield f"Workgroups: {prod(known) if len(known) == len(counts) else 'not known'} ({along})"
    if total := invocations(config.sizes):
        shape = " × ".join(str(config.sizes[axis]) for axis in AXES)
        verdict = _compared_to_limit(total, target.max_invocations if target else None)
        yield f"Invocations per workgroup: {total} ({shape}){verdict}"
        if lanes:
            partial = ", the last one partly empty" if total % lanes else ""
            yield f"Subgroups per workgroup: {-(-total // lanes)} of {counted(lanes, 'lane')}{partial}"
    if (memory := promoted_memory(config, config.sizes)) and memory.tiles:
        verdict = _compared_to_limit(memory.total, target.max_memory if target else None)
        yield f"Workgroup memory: {memory.total} bytes ({memory}){verdict}"
    elif memory:
        yield f"Workgroup memory: none, since {memory.why_none}"
    if not target:
        yield "No target is known, so the limits are not checked"
    elif target.name:
        yield f"Target: {markdown.code(target.name)}"


def _compared_to_limit(used: int, limit: int | None) -> str:
    if not limit:
        return ""
    return f", **over the limit of {limit}**" if used > limit else f", of at most {limit}"


def _labels(config: KernelConfig) -> Iterator[tuple[Span, str, str]]:
    for level, row in enumerate(config.levels):
        yield row.span, config.level_name(level), f"level {level + 1} of the tile sizes"
    for slot, span in config.spans.items():
        if slot in AXES:
            yield span, "xyz"[slot[1]], config.name_of(slot)
        elif slot[0] >= 0 and config.workload.names:
            yield span, config.workload.loop_name(slot[1]), config.name_of(slot)


def _rows(config: KernelConfig) -> dict[int, Row]:
    workgroup = config.launch.workgroup
    return {**dict(enumerate(config.levels)), **({WORKGROUP_SIZE: workgroup} if workgroup else {})}


def _fields_around(config: KernelConfig, row: Row, position: Position) -> tuple[list[str], int] | None:
    """The texts between a row's commas, and which one holds the position."""
    start, end = config.op.range(row.span)
    anchor = row.span.anchor
    if not anchor or not start < position < end:
        return None
    before = config.op.source(Span(row.span.start, anchor.offset(position), anchor))
    return config.op.source(row.span)[1:-1].split(","), before.count(",")


def _slot_at(config: KernelConfig, position: Position) -> Slot | None:
    for level, row in _rows(config).items():
        if found := _fields_around(config, row, position):
            return level, found[1]
    return None


def _with_empty_fields_kept(config: KernelConfig, position: Position, slot: Slot) -> KernelConfig:
    """In `[64, , 16]`, the parser sees two numbers. This puts each at the index that its commas give it."""
    fields, _ = _fields_around(config, _rows(config)[slot[0]], position) or ([], 0)
    indices = [index for index, field in enumerate(fields) if re.search(r"\w", field)]
    sizes = {other: size for other, size in config.sizes.items() if other[0] != slot[0]}
    for read, index in enumerate(indices):
        if (slot[0], read) in config.sizes:
            sizes[slot[0], index] = config.sizes[slot[0], read]
    return config._replace(sizes=sizes)


def _legal_sizes(config: KernelConfig, slot: Slot) -> dict[int, str]:
    """Each size that breaks no rule, with a description; failing that, those of the nearest fixes."""
    if slot[0] >= 0 and config.workload.loop_name(slot[1])[0] == "B":
        return {}
    candidates = plausible_sizes(config)
    # A rule concerns this number if its verdict goes away with the number.
    without = {other: size for other, size in config.sizes.items() if other != slot}
    unrelated = {fault.reason for fault in size_faults(config, without)}

    def passes(size: int) -> bool:
        faults = size_faults(config, {**without, slot: size})
        return not any(fault.slots and fault.reason not in unrelated for fault in faults)

    legal = list(filter(passes, candidates))
    if len(legal) == len(candidates):
        # No rule reads this number, so there is nothing to choose by.
        return {}
    name = config.name_of(slot)
    if legal := [size for size in legal if is_quick_to_compile(config, {**without, slot: size})]:
        return dict.fromkeys(legal, name)
    found: dict[int, str] = {}
    for changes in nearest_legal(config._replace(sizes=without)):
        if slot in changes:
            others = (f"{config.name_of(other)} = {size}" for other, size in changes.items() if other != slot)
            found.setdefault(changes[slot], f"{name}, with {', '.join(others)}")
    return found
