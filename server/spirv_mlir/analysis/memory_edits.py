"""Edits to an op's scopes, memory semantics and memory operands, in either spelling."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy

from spirv_mlir.analysis.fresh_names import fresh_names
from spirv_mlir.analysis.memory_operands import enum_operand, is_regular, mask_name
from spirv_mlir.ir.attributes import ArrayAttr, Attr, Entry, EnumAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.printer import print_op
from spirv_mlir.ir.regular import filled
from spirv_mlir.ir.types import I32
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.ops import op_spec
from spirv_mlir.spec.regular import parts
from spirv_mlir.text.diagnostics import Edit
from spirv_mlir.text.statement import Span

_ORDERINGS = ("None", "Relaxed", "Acquire", "Release", "AcquireRelease", "SequentiallyConsistent")


def semantics_with(old: Iterable[str], words: Iterable[str]) -> list[str]:
    """Semantics with more words, in which an acquire and a release are one `AcquireRelease`."""
    names = {*old, *words}
    both = bool(names & {"AcquireRelease", "SequentiallyConsistent"}) or names >= {"Acquire", "Release"}
    sides = {"AcquireRelease"} if both else names & {"Acquire", "Release"}
    return list(_attribute("MemorySemantics", sides | names.difference(_ORDERINGS)).names)


def _attribute(kind: str, names: Iterable[str]) -> EnumAttr:
    value = sum({enum(kind).value_of(name) or 0 for name in names})
    return EnumAttr(kind, enum(kind).names_of(value) or (), value, enum(kind).mnemonic)


class _Constants:
    """Those that an edit adds before an op. Their names have its line, so that two fixes do not clash."""

    def __init__(self, op: Op) -> None:
        self._op = op
        self._names: dict[str, Iterator[str]] = {}
        self.text = ""

    def add(self, stem: str, value: int) -> str:
        op = self._op
        name = next(self._names.setdefault(stem, fresh_names(op.unit, f"line{op.line + 1}_{stem}")))
        self.text += f"{name} = spirv.Constant {value} : i32\n{' ' * op.column}"
        return name


def enum_edits(op: Op, changes: Mapping[str, Sequence[str]]) -> list[Edit]:
    """Sets the scopes and semantics of a barrier or an atomic, named as for `enum_operand`."""
    constants, edits = _Constants(op), []
    for name, names in changes.items():
        old = enum_operand(op, name)
        if old is None or old.names is None or set(old.names) == set(names):
            continue
        new = _attribute("Scope" if name in ("execution", "memory") else "MemorySemantics", names)
        if isinstance(old.place, int):
            edits.append(Edit(op.at(op.form.uses[old.place].span), constants.add(name, new.value)))
            continue
        span = op.at(op.form.attr_span(old.place))
        text, count = re.subn(r'(?<=[<"])[\w\s|]+(?=[>"])|^[\w\s|]+$', new.name, op.source(span), count=1)
        edits.append(Edit(span, text if count else str(new)))
    return ([Edit(op.at(Span(0, 0)), constants.text)] if constants.text else []) + edits


def access_edit(op: Op, flags: Mapping[bool, Collection[str]], scope: str) -> Edit:
    """Adds flags to an access to memory or an image. They are keyed by whether they are for its write.

    A flag such as `MakePointerAvailable` gets `scope`. Only the regular spelling has a place for that.
    """
    constants, form = _Constants(op), copy(op.form)
    form.entries, form.operand_types = dict(form.entries), list(form.operand_types)
    operands = [op.source(use.span) for use in form.uses]
    kind = "ImageOperands" if "Image" in op.name else "MemoryAccess"
    old = {writes: op.form.get(mask_name(op, writes), EnumAttr) for writes in (True, False)}
    # A copy's only set of flags is for both of its pointers.
    sides = [True, False] if "Copy" in op.name else list(flags)
    masks = {
        writes: _attribute(kind, [*(mask.names if (mask := old[writes]) else ()), *flags.get(writes, ())])
        for writes in sides
    }
    if not any(flag.startswith("Make") for added in flags.values() for flag in added) and not is_regular(op):
        keys = {True: "memory_access", False: "source_memory_access"} if len(sides) > 1 else {}
        if keys and masks[True] == masks[False] and keys[False] not in form.entries:
            del masks[False]
        entries: dict[str, Attr] = {
            keys.get(side) or mask_name(op, side): mask for side, mask in masks.items()
        }
    else:
        entries = _regular_masks(op, masks)
        form.spec = op_spec(_regular_name(op))
        assert form.spec
        form.name = form.spec.name
        if layout := op.form.get("matrix_layout", EnumAttr):
            operands.insert(-1, constants.add("layout", layout.value))
            form.operand_types.insert(-1, I32)
        ids = [each for each in filled(op.form) if each.name.endswith("_ids")] if is_regular(op) else []
        # The ids that follow the flags are the last operands, so each scope is given anew.
        kept = len(operands) - len(ids) * (kind == "MemoryAccess")
        wanted = [name for mask in masks.values() for name in mask.names if name.startswith("Make")]
        scopes = [constants.add("scope", _attribute("Scope", [scope]).value)] * len(wanted) if wanted else []
        operands[kept:], form.operand_types[kept:] = scopes, [I32] * len(scopes)
        for name in ("matrix_layout", "alignment", "source_alignment", "source_memory_access"):
            form.entries.pop(name, None)
    form.entries.update({name: Entry(name, value) for name, value in entries.items()})
    end = len(re.split(r"\sloc\(", op.shape)[0].rstrip())
    results = [op.source(result.span) for result in form.result_names]
    return Edit(op.at(Span(0, end)), constants.text + print_op(form, results, operands).head)


def _regular_name(op: Op) -> str:
    assert op.form.spec and op.form.spec.instruction
    return f"spirv.{op.form.spec.instruction.name}"


def _regular_masks(op: Op, masks: Mapping[bool, EnumAttr]) -> dict[str, Attr]:
    """The attributes of the regular spelling that hold an op's flags and their alignments."""
    assert op.form.spec and op.form.spec.instruction
    entries: dict[str, Attr] = {}
    names = [part.name for part in parts(op.form.spec.instruction) if part.is_enum]
    for name, mask, prefix in zip(names, masks.values(), ("", "source_")):
        entries[name] = mask
        alignment = op.form.attr(f"{prefix}alignment") or op.form.attr("alignment")
        if alignment and "Aligned" in mask.names:
            entries[f"{name}_literals"] = ArrayAttr([alignment])
    return entries
