"""What `--trace` prints: the values of one invocation, by the lines of the source where there is one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from spirv_mlir.cli.render.json import source_entry
from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.names import name_of
from spirv_mlir.kernel.sources import origin_of, source_lines
from spirv_mlir.simulator.observers.trace import Event, Trace
from spirv_mlir.text.statement import Statement


def _statement(event: Event) -> Statement:
    subject = event.subject
    return subject if isinstance(subject, Op) else subject.site.anchor or subject.block.region.op


def _op_of(event: Event) -> Op:
    """A block's argument stands for the block's first op."""
    subject = event.subject
    if isinstance(subject, Op):
        return subject
    return subject.op or next(iter(subject.block.ops), subject.block.region.op)


def _name(event: Event) -> str:
    return "stores" if isinstance(event.subject, Op) else name_of(event.subject)


def as_json(trace: Trace) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for event in trace.events:
        rows.append({"line": _statement(event).line + 1, "name": _name(event), "value": event.sample.text()})
        if event.element:
            rows[-1]["writes" if isinstance(event.subject, Op) else "reads"] = event.element
        if origin := origin_of(_op_of(event)):
            rows[-1]["source"] = source_entry(origin)
    return rows


def _in_mlir(event: Event) -> str:
    verb = "stores" if isinstance(event.subject, Op) else f"{_name(event)} ="
    return f"{_statement(event).line + 1:>6} | {verb} {event.sample.text()}"


def _in_source(events: Sequence[Event]) -> Iterator[str]:
    """Of one line. The compiler's temporaries are left out where a store tells what came of them."""
    events = [each for each in events if not each.element.startswith("%")] or events
    has_store = any(isinstance(each.subject, Op) for each in events)
    known: dict[str, str] = {}
    for each in events:
        if each.element:
            value, is_store = each.sample.text(), isinstance(each.subject, Op)
            if is_store or known.get(each.element) != value:
                yield f"{each.element} {'=' if is_store else 'is'} {value}"
            known[each.element] = value
        elif not has_store and not isinstance(each.sample.type, t.PointerType):
            yield f"{_name(each)} = {each.sample.text()}"


def as_text(trace: Trace, path: str, is_binary: bool) -> Iterator[str]:
    texts = cache(lambda module, file: source_lines(module, file, path))

    @cache
    def heading(op: Op) -> str:
        if not is_binary or (origin := origin_of(op)) is None:
            return ""
        text = "".join(texts(op.module, origin.path)[origin.line - 1 : origin.line])
        return f"{origin.path}:{origin.line}: {text.strip()}"

    has_source = any(heading(_op_of(each)) for each in trace.events)
    if not has_source:
        yield from map(_in_mlir, trace.events)
        return
    placed = (each for each in trace.events if heading(_op_of(each)))
    for head, events in groupby(placed, lambda each: heading(_op_of(each))):
        if rows := [f"    {row}" for row in _in_source([*events])]:
            yield from (head, *rows)
