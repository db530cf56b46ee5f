"""The fix for a bank conflict: pads the rows of a variable."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.fresh_names import fresh_names
from spirv_mlir.ir.attributes import TypeAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import IntegerType, Type
from spirv_mlir.kernel.banks.accesses import Access
from spirv_mlir.kernel.banks.conflicts import Padding
from spirv_mlir.kernel.banks.padding import Padded, padded_for
from spirv_mlir.text.diagnostics import Edit, Fix
from spirv_mlir.text.interruption import pausing
from spirv_mlir.text.statement import Span


def padding_fixes(op: Op, access: Access) -> Iterator[Fix]:
    padding, padded = access.pattern.padding, padded_for(op, access)
    if not padding or not padded:
        return
    index_types = [chain.operands[index].type for chain, index in padded.indices]
    if all(isinstance(each, IntegerType) and each.width >= 32 for each in index_types):
        title = f"Pad each row of `{access.buffer}` by {padding.elements}"
        yield Fix(title, [*_type_edits(padded), *_index_edits(padded, padding)])


def _written_types(op: Op) -> Iterator[tuple[Span, Type]]:
    form = op.form
    if attr := form.get("type", TypeAttr):
        yield form.attr_span("type"), attr.value
    yield from zip(form.operand_type_spans, form.operand_types)
    yield from zip(form.result_type_spans, form.result_types)


def _type_edits(padded: Padded) -> Iterator[Edit]:
    """Changes an alias that only these places use, and spells the type out at any other place."""
    places: dict[Span, Type] = {}
    for op in padded.users:
        for span, type_ in _written_types(op):
            # A result type that is not written has the place of the operand's.
            if type_ in padded.types:
                places.setdefault(op.at(span), padded.types[type_])
    piece = padded.users[0].piece
    uses: dict[str, set[Span]] = {}
    for op in pausing(piece.root.walk(), 1024):
        for name, span in op.form.alias_uses:
            uses.setdefault(name, set()).add(op.at(span))
    for name, spans in uses.items():
        if name in piece.aliases and spans <= places.keys():
            alias = piece.aliases[name][0]
            [new] = {places.pop(span) for span in spans}
            yield Edit(alias.at(alias.form.attr_span("value")), str(new))
    yield from (Edit(span, str(new)) for span, new in places.items())


def _index_edits(padded: Padded, padding: Padding) -> Iterator[Edit]:
    """Turns each index `i` of a flat array into `i + i / row * padding`."""
    names: dict[Op, list[Iterator[str]]] = {}
    for chain, index in padded.indices:
        if chain.unit not in names:
            stems = ("row_length", "row", "padding", "skipped", "padded")
            names[chain.unit] = [fresh_names(chain.unit, stem) for stem in stems]
        length, row, gap, skipped, moved = map(next, names[chain.unit])
        place = chain.at(chain.form.uses[index].span)
        old, type_ = chain.source(place), chain.operands[index].type
        lines = [f"{length} = spirv.Constant {padding.row}", f"{row} = spirv.UDiv {old}, {length}"]
        if padding.elements > 1:
            lines += [f"{gap} = spirv.Constant {padding.elements}", f"{skipped} = spirv.IMul {row}, {gap}"]
        lines.append(f"{moved} = spirv.IAdd {old}, {skipped if padding.elements > 1 else row}")
        yield Edit(Span(0, 0, chain), "".join(f"{line} : {type_}\n{' ' * chain.column}" for line in lines))
        yield Edit(place, moved)
