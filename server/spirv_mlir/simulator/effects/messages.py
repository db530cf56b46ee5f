"""Ops through which a kernel says something: an assumption, or a line of text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from spirv_mlir.analysis.specialization import symbol_bits
from spirv_mlir.ir.attributes import Attr, StringAttr, SymbolRefAttr, TypeAttr, UnitAttr, type_of
from spirv_mlir.ir.loose_attributes import items
from spirv_mlir.ir.types import UNKNOWN
from spirv_mlir.kernel.findings import Invocation, Undefined
from spirv_mlir.kernel.program.spellings import PRINTF_SET
from spirv_mlir.kernel.rules import AccessKind
from spirv_mlir.simulator.batch import Batch
from spirv_mlir.simulator.effects.bounds import targets
from spirv_mlir.simulator.effects.constants import held
from spirv_mlir.simulator.effects.registry import Effect, effect
from spirv_mlir.simulator.memory.storage import Memory
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import Array, Held, Spot, Unsupported, at, signed

_MAX_FORMAT_BYTES = 4096
_DIRECTIVE = re.compile(r"%([-+ #0]*\d{0,3}(?:\.\d{0,3})?)(?:v\d+)?(?:hh|hl|h|l)?(ul|[a-zA-Z%])")


@effect("KHR.AssumeTrue")
def _assume(site: Site) -> Effect:
    def compute(batch: Batch, condition: Held) -> None:
        if (where := ~condition.data & batch.active).any():
            reason = "finds this assumption false, so all that it does is undefined"
            batch.report("undefined-result", where, lambda witness, spot: Undefined(witness, reason))

    return compute


def _formatted(template: str, arguments: list[Held], spot: Spot, separator: str) -> str:
    def fill(match: re.Match[str]) -> str:
        flags, kind = match[1], match[2].replace("ul", "x")
        if kind == "%" or not arguments or not isinstance(data := arguments.pop(0).data, np.ndarray):
            return "%" if kind == "%" else match[0]
        data = signed(data) if kind in "di" and data.dtype.kind == "u" else data
        is_integer = data.dtype.kind != "f"
        kind = kind if kind in ("dioxXeEfFgG" if is_integer else "eEfFgG") else "d" if is_integer else "g"
        return separator.join(
            f"%{flags}{kind}" % at(part, spot) for part in data.reshape(-1, *data.shape[-2:])
        )

    return _DIRECTIVE.sub(fill, template)


def _print(
    batch: Batch, active: Array, template: Callable[[Spot], str], arguments: Sequence[Held], separator: str
) -> None:
    def lines() -> Iterator[tuple[Invocation, str]]:
        for spot in map(tuple, np.argwhere(np.broadcast_to(active, (batch.groups, batch.size))).tolist()):
            yield batch.invocation(spot), _formatted(template(spot), list(arguments), spot, separator)

    for tell in batch.events.print:
        tell(batch, lines())


def _string_at(memory: Memory, offsets: Array) -> Callable[[Spot], str]:
    def text(spot: Spot) -> str:
        first = int(at(offsets, spot))
        cells = memory.start + np.arange(first, min(first + _MAX_FORMAT_BYTES, memory.size))
        letters, _ = memory.storage.read(cells.reshape(-1, 1, 1))
        return bytes(int(at(each, spot)) for each in letters).partition(b"\0")[0].decode(errors="replace")

    if memory.storage.unit > 1:
        memory.storage.refine(1)
    return text


@effect("CL.printf")
def _printf(site: Site) -> Effect:
    def compute(batch: Batch, template: Held, *arguments: Held) -> Held:
        for memory, pointer, active in targets(batch, template, 1, AccessKind.READ):
            _print(batch, active, _string_at(memory, pointer.offset), arguments, ",")
        return Held(np.zeros((1, 1), np.uint32))

    return compute


def _constant_argument(site: Site, attr: Attr) -> Held:
    constant = site.op.lookup(attr) if isinstance(attr, SymbolRefAttr) else None
    written = constant.form.get("type", TypeAttr) if constant else None
    type_ = written.value if written else type_of(constant.form.attr("default_value") if constant else attr)
    return held(symbol_bits(site.op, attr, site.spec), type_ or UNKNOWN, site.subgroup_size)


@effect("OpExtInst")
def _debug_printf(site: Site) -> Effect:
    instruction_set = site.form.get("set", StringAttr)
    template, *listed = items(site.form.attr("operands")) or [UnitAttr()]
    if not instruction_set or instruction_set.value != PRINTF_SET or not isinstance(template, StringAttr):
        raise Unsupported(f"of the set {instruction_set}")
    # `unit` stands for the op's next operand.
    constants = [None if isinstance(each, UnitAttr) else _constant_argument(site, each) for each in listed]

    def compute(batch: Batch, *operands: Held) -> None:
        values = iter(operands)
        _print(batch, batch.active, lambda spot: template.value, [c or next(values) for c in constants], ", ")

    return compute
