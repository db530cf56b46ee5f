"""The lens on an op that holds SPIR-V binaries, such as `hal.executable.binary` or `gpu.binary`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from spirv_mlir.binary.containers import HOLDERS, Held, held_in_text
from spirv_mlir.binary.containers.embedded import bytes_in_mlir
from spirv_mlir.ide.command_names import DESERIALIZE
from spirv_mlir.ide.logs.long_logs import sections_at_hand
from spirv_mlir.ide.results import Lens
from spirv_mlir.ir.ops import Op, Part
from spirv_mlir.model.document import Document
from spirv_mlir.text.positions import Position, Range


def lenses(document: Document, where: Range) -> Iterator[Lens]:
    for section in sections_at_hand(document, where):
        yield from _lenses_on(document, section.statements)


def commands_at(document: Document, position: Position) -> Iterator[Lens]:
    return _lenses_on(document, _on_line_of(document, position))


def held_at(document: Document, position: Position) -> list[Held]:
    holders = _holders(_on_line_of(document, position))
    return [held for op in holders for held in held_in_text(_with_aliases(document, op))]


def _on_line_of(document: Document, position: Position) -> list[Part]:
    end = Position(position.line, len(document.lines[position.line]))
    return document.statements_in(Range(Position(position.line, 0), end))


def _holders(statements: Iterable[Part]) -> list[Op]:
    return [op for op in statements if isinstance(op, Op) and op.form.name in HOLDERS]


def _lenses_on(document: Document, statements: Iterable[Part]) -> Iterator[Lens]:
    for op in _holders(statements):
        if any(bytes_in_mlir(_with_aliases(document, op))):
            yield Lens(op.range(op.form.name_span), "Open the SPIR-V binary as MLIR", DESERIALIZE)


def _with_aliases(document: Document, op: Op) -> str:
    names = dict.fromkeys(name for name, _ in op.form.alias_uses)
    aliases = [op.piece.aliases[name][0] for name in names if name in op.piece.aliases]
    return "\n".join(document.buffer.slice(each.extent) for each in (op, *aliases))
