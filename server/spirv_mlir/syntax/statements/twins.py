"""Twins are shapes that differ only in one word of one length: their one symbol, or a small constant.

A module with many kernels has a new shape for every variable, every mention of one, and every offset. Twins
are cut, parsed and checked only once.
"""

from __future__ import annotations

import re

from spirv_mlir.ir.attributes import IntegerAttr, StringAttr, SymbolRefAttr
from spirv_mlir.ir.forms import Form

_ONE_SYMBOL = re.compile(r'[^@"]*(?:"[^@"\\]*"[^@"]*)*@([A-Za-z_][\w$.]*)[^@]*', re.ASCII)
_GENERIC_SYMBOL = re.compile(r' *"spirv\.\w+"\(\) <\{(?:.*, )?sym_name = "([A-Za-z_][\w$.]*)".*', re.ASCII)
# Any number this short fits these types.
_SMALL_CONSTANT = re.compile(r" *% = spirv\.Constant (\d{1,9}) : [su]?i(?:32|64)", re.ASCII)
_GENERIC_CONSTANT = re.compile(
    r' *% = "spirv\.Constant"\(\) <\{value = (\d{1,9}) : ([su]?i(?:32|64))\}> : \(\) -> \2', re.ASCII
)
_LONGEST = 2_000


def twin_key(shape: str) -> tuple[str, str, int] | None:
    """The shape with that word blanked, the word, and where it starts."""
    if len(shape) > _LONGEST:
        return None
    if "@" in shape:
        found = _ONE_SYMBOL.fullmatch(shape)
    elif "<{" in shape:
        found = _GENERIC_CONSTANT.fullmatch(shape) or _GENERIC_SYMBOL.fullmatch(shape)
    else:
        found = _SMALL_CONSTANT.fullmatch(shape)
    if found is None:
        return None
    start, end = found.span(1)
    return shape[:start] + "_" * (end - start) + shape[end:], found[1], start


def twin_of(model: Form, word: str, start: int) -> Form | None:
    """The form of `model`'s twin with another word, if only one plain attribute holds that."""
    if model.spec is None or model.spec.regular or model.faults or model.alias_uses or model.location_uses:
        return None
    return _with_number(model, int(word)) if word.isdigit() else _with_symbol(model, word, start)


def _copy(model: Form) -> Form:
    form = Form.__new__(Form)
    form.__dict__.update(model.__dict__, facts={}, twin=model, entries=dict(model.entries))
    return form


def _with_number(model: Form, number: int) -> Form | None:
    entry = model.entries["value"]
    if not isinstance(old := entry.value, IntegerAttr):
        return None
    form = _copy(model)
    form.entries["value"] = entry._replace(value=IntegerAttr(number, old.type).placed(old.span))
    return form


def _with_symbol(model: Form, symbol: str, start: int) -> Form | None:
    held = (
        model.entries["sym_name"].value
        if model.symbol is not None
        else model.symbol_refs[0]
        if model.symbol_refs
        else None
    )
    entry = next((entry for entry in model.entries.values() if entry.value is held), None)
    if (
        entry is None
        or entry.value.span.start != start - 1
        or (model.symbol is not None and model.symbol_refs)
    ):
        return None
    form = _copy(model)
    if isinstance(entry.value, SymbolRefAttr):
        form.symbol_refs = [reference := SymbolRefAttr(symbol).placed(entry.value.span)]
        form.entries[entry.name] = entry._replace(value=reference)
    else:
        form.symbol = symbol
        form.entries[entry.name] = entry._replace(value=StringAttr(symbol).placed(entry.value.span))
    return form
