"""The outline of a file: its modules, functions, variables, blocks and aliases."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from spirv_mlir.ir.attributes import TypeAttr, bare_or_quoted
from spirv_mlir.ir.ops import ALIAS, FUNCTIONS, MODULES, Block, Op, Region
from spirv_mlir.model.document import Document
from spirv_mlir.text.interruption import pause, pausing
from spirv_mlir.text.positions import Range
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import shortened

_ESCAPED_BYTES = re.compile(r"(?:\\[89A-F][0-9A-F])+")


class Symbol(NamedTuple):
    """`kind` names an LSP SymbolKind. `selection` is the name, inside `range`."""

    name: str
    kind: str
    detail: str
    range: Range
    selection: Range
    children: list[Symbol]


def outline(document: Document) -> list[Symbol]:
    return [symbol for piece in document.pieces for symbol in _in_region(piece.root.regions[0])]


def flattened(symbols: list[Symbol], container: str = "") -> Iterator[tuple[Symbol, str]]:
    """Each symbol, with the name of the one around it."""
    for symbol in symbols:
        yield symbol, container
        yield from flattened(symbol.children, symbol.name)


def symbol_kind(op: Op) -> str:
    if op.name == ALIAS:
        return "TypeParameter" if (op.form.symbol or "").startswith("!") else "Constant"
    if op.name in FUNCTIONS:
        return "Function"
    if op.name in MODULES:
        return "Module"
    if op.name.startswith("spirv."):
        return "Constant" if "Constant" in op.name else "Variable"
    return "Namespace" if op.regions else "Object"


def _in_region(region: Region) -> list[Symbol]:
    found: list[Symbol] = []
    for block in region.blocks:
        inside: list[Symbol] = []
        for op in pausing(block.ops, 1024):
            if op.regions or op.form.symbol is not None:
                children: list[Symbol] = []
                for inner in op.regions:
                    children += _in_region(inner)
                    pause()
                symbol = _of_op(op, children)
                inside += [symbol] if symbol else children
        found += _of_block(block, inside)
    return found


def _of_block(block: Block, inside: list[Symbol]) -> list[Symbol]:
    label = block.label
    # The blocks of loops and guests all have the same few names, and would drown the rest.
    if label is None or block.region.op.name not in FUNCTIONS:
        return inside
    extent = Range(label.start, (block.ops[-1] if block.ops else label).end)
    return [Symbol(block.name, "Key", "", extent, label.range(Span(0, len(block.name))), inside)]


def _of_op(op: Op, children: list[Symbol]) -> Symbol | None:
    form = op.form
    if form.symbol is None:
        if op.name not in MODULES:
            return None
        return Symbol(op.name, "Module", "", op.extent, op.range(form.name_span), children)
    selection = op.range(form.symbol_span) if form.symbol_span.anchor is None else Range(op.start, op.start)
    if op.name == ALIAS:
        # A dump with debug information has one of these for every op.
        if op.shape.partition("=")[2].lstrip().startswith("loc("):
            return None
        return Symbol(form.symbol, symbol_kind(op), "", op.extent, selection, children)
    region = op.block.region
    if form.opaque and (region.table is not region or region.symbol(form.symbol) is not op):
        return None
    typed = form.get("function_type", TypeAttr) or form.get("type", TypeAttr)
    detail = shortened(str(typed.value), 100) if typed else op.name
    return Symbol(_shown(form.symbol), symbol_kind(op), detail, op.extent, selection, children)


def _shown(name: str) -> str:
    """A symbol as MLIR prints it, but for the letters beyond ASCII, which it would escape byte by byte."""

    def letters(escapes: re.Match[str]) -> str:
        text = bytes.fromhex(escapes[0].replace("\\", "")).decode("utf-8", "surrogateescape")
        return text if text.isprintable() else escapes[0]

    return "@" + _ESCAPED_BYTES.sub(letters, bare_or_quoted(name))
