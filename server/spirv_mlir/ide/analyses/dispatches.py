"""Hover on a dispatch shows its launch, and definition leads to its kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spirv_mlir.analysis.entry_points import workgroup_size
from spirv_mlir.ide.results import Hover
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.launches import HostLaunch, host_launches
from spirv_mlir.kernel.host.program import DISPATCHES, launched_kernel
from spirv_mlir.model.document import Document
from spirv_mlir.text.markdown import code
from spirv_mlir.text.positions import Position, Range


def _dispatch_at(document: Document, position: Position) -> tuple[Op, Op, Range] | None:
    """The dispatch whose name or entry point is at a position, its kernel, and the range of that word."""
    op = document.statement_at(position)
    if not isinstance(op, Op) or op.name not in DISPATCHES or (kernel := launched_kernel(op)) is None:
        return None
    ranges = (op.range(span) for span in (op.form.name_span, *(each.span for each in op.form.symbol_refs)))
    return next(((op, kernel, where) for where in ranges if where.touches(position)), None)


def _numbers(numbers: Sequence[int | None], between: str) -> str:
    return between.join("?" if each is None else str(each) for each in numbers)


def _facts(kernel: Op, launch: HostLaunch) -> Iterator[str]:
    size = workgroup_size(kernel) or launch.threads
    yield f"workgroups: {_numbers(launch.groups or [None], ' × ')}" + (
        f", of {_numbers(size, ' × ')} invocations each" if size else ""
    )
    if launch.push:
        yield f"push constants: {_numbers(launch.push, ', ')}"
    homes = [each.allocation for each in launch.bindings]
    for index, (home, offset, length) in enumerate(launch.bindings):
        sharers = [other for other, each in enumerate(homes) if each == home and other != index]
        shared = f" from {offset} on, in one buffer with binding {_numbers(sharers, ', ')}" if sharers else ""
        yield f"binding {index}: {_numbers([length], '')} bytes{shared}"


def hover(document: Document, position: Position) -> Hover | None:
    if (found := _dispatch_at(document, position)) is None:
        return None
    op, kernel, where = found
    text = f"**Launches** {code('@' + (kernel.form.symbol or ''))}, on line {kernel.line + 1}"
    if launches := host_launches(op):
        text += ":\n\n" + "\n".join(f"- {fact}" for fact in _facts(kernel, launches[0]))
        if not launches[0].is_whole:
            text += "\n\nA `?` depends on the model's inputs."
        if len(launches) > 1:
            text += "\n\nThat is the first time. It is also reached with other numbers."
    return Hover(where, text)


def definitions(document: Document, position: Position) -> list[Range]:
    found = _dispatch_at(document, position)
    return [found[1].range(found[1].form.symbol_span)] if found else []
