"""The lenses on a `spirv.module`, and finding the module that a command is meant for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spirv_mlir.ide.command_names import SERIALIZE
from spirv_mlir.ide.logs.long_logs import sections_at_hand
from spirv_mlir.ide.results import Lens
from spirv_mlir.ir.ops import FUNCTIONS, Op
from spirv_mlir.model.document import Document
from spirv_mlir.text.positions import Position, Range


class Identity(NamedTuple):
    """A module's name, or else its first function's; and how many of the file's modules come before it."""

    name: str
    rank: int
    among: int


def module_at(document: Document, position: Position) -> Op | None:
    """The innermost `spirv.module` on whose lines the position is."""
    modules = document.section_at(position).piece.modules
    around = [module for module in modules if module.line <= position.line <= module.end.line]
    exact = [module for module in around if module.extent.touches(position)]
    return (exact or around)[-1] if around else None


def identity(document: Document, module: Op) -> Identity:
    modules = document.modules
    return Identity(_name(module), modules.index(module), len(modules))


def found_again(document: Document, known: Identity, likely: Op | None) -> Op | None:
    """The module that had an identity in an earlier text. `likely` is where the edits since have led."""
    modules = document.modules
    namesakes = [index for index, module in enumerate(modules) if _name(module) == known.name]
    if likely and (_name(likely) == known.name or not namesakes):
        return likely
    if namesakes:
        return modules[min(namesakes, key=lambda index: abs(index - known.rank))]
    return modules[known.rank] if 0 <= known.rank < len(modules) == known.among else None


def _name(module: Op) -> str:
    function = next((op.form.symbol for op in module.body if op.name in FUNCTIONS), None)
    return module.form.symbol or function or ""


def serialize_lens(module: Op) -> Lens:
    return Lens(module.range(module.form.name_span), "Serialize to SPIR-V binary", SERIALIZE)


def lenses(document: Document, where: Range) -> Iterator[Lens]:
    for section in sections_at_hand(document, where):
        yield from map(serialize_lens, section.piece.modules)
