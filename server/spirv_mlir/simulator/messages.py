"""Ops through which a kernel says something: an assumption, or a line of text."""

from __future__ import annotations

import re

import numpy as np

from spirv_mlir.simulator.batch import Batch, Spot, at
from spirv_mlir.simulator.bounds import targets
from spirv_mlir.simulator.effects import Effect, effect
from spirv_mlir.simulator.races import READ
from spirv_mlir.simulator.registry import Site
from spirv_mlir.simulator.values import Held, signed

MAX_PRINTED_LINES = 1000
_MAX_FORMAT_BYTES = 4096
_DIRECTIVE = re.compile(r"%([-+ #0]*\d{0,3}(?:\.\d{0,3})?)(?:v\d+)?(?:hh|hl|h|l)?([a-zA-Z%])")


@effect("KHR.AssumeTrue")
def _assume(site: Site) -> Effect:
    def compute(batch: Batch, condition: Held) -> None:
        if (where := ~condition.data & batch.active).any():
            text = "finds this assumption false, so all that it does is undefined"
            batch.report("undefined-result", site.op, where, lambda spot: (text, []))

    return compute


def _formatted(template: str, arguments: list[Held], spot: Spot) -> str:
    def fill(match: re.Match[str]) -> str:
        flags, kind = match.groups()
        if kind == "%" or not arguments or not isinstance(data := arguments.pop(0).data, np.ndarray):
            return "%" if kind == "%" else match[0]
        data = signed(data) if kind in "di" and data.dtype.kind == "u" else data
        is_integer = data.dtype.kind != "f"
        kind = kind if kind in ("dioxXeEfFgG" if is_integer else "eEfFgG") else "d" if is_integer else "g"
        return ",".join(f"%{flags}{kind}" % at(part, spot) for part in data.reshape(-1, *data.shape[-2:]))

    return _DIRECTIVE.sub(fill, template)


@effect("CL.printf")
def _print(site: Site) -> Effect:
    def compute(batch: Batch, template: Held, *arguments: Held) -> Held:
        printed = batch.launch.printed
        for memory, offset, active, _ in targets(batch, site.op, template, 1, READ):
            if memory.unit > 1:
                memory.refine(1)
            lanes = np.argwhere(np.broadcast_to(active, (batch.groups, batch.size)))
            for spot in map(tuple, lanes[: MAX_PRINTED_LINES - len(printed)]):
                start = int(at(offset, spot))
                letters, _ = memory.read(
                    np.arange(start, min(start + _MAX_FORMAT_BYTES, memory.size)).reshape(-1, 1, 1)
                )
                text = bytes(int(at(letter, spot)) for letter in letters).partition(b"\0")[0]
                printed.append(_formatted(text.decode(errors="replace"), list(arguments), spot))
        return Held(np.zeros((1, 1), np.uint32))

    return compute
