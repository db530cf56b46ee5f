"""One dispatch as a file of its own: its module, a `run` comment, and the bytes of its bindings."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from textwrap import dedent

import numpy as np

from spirv_mlir.analysis.bindings import Slot, slot_name, slots_of
from spirv_mlir.execute.model.outcome import Ready
from spirv_mlir.execute.preparing import variable_at
from spirv_mlir.ir.ops import ALIAS, Op
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.memory.made_up import dtype_for, sole_scalar
from spirv_mlir.simulator.values import Array


def _text_of(document: Document, op: Op) -> str:
    start, end = op.extent
    lines = [*document.lines[start.line : end.line], document.lines[end.line][: end.column]]
    return dedent(" " * start.column + "\n".join(lines)[start.column :])


def _with_aliases(document: Document, module: Op) -> Iterator[str]:
    """The module, after the aliases that it uses."""
    aliases = {name: op for name, (op, _) in module.piece.aliases.items() if op.name == ALIAS}
    texts, waiting = {}, [module]
    while waiting:
        op = waiting.pop()
        if op not in texts:
            texts[op] = _text_of(document, op)
            waiting += [aliases[name] for name in set(re.findall(r"[#!][\w$.]+", texts[op])) & aliases.keys()]
    for op in sorted(texts, key=lambda op: (op is module, op.start)):
        yield texts[op]


def saved_files(
    document: Document, ready: Ready, mended: Mapping[Slot, Array], name: str
) -> dict[str, bytes]:
    """The contents of the file `name`, and of the arrays beside it. `mended` is what bindings should hold."""
    launch, files = ready.launch, {}
    stem = re.sub(r"[^\w.-]", "_", name.removesuffix(".mlir"))
    flags = [f"--groups {','.join(map(str, launch.groups))} --subgroup-size {launch.subgroup_size}"]
    if ready.dispatch.threads:
        flags.append(f"--workgroup-size {','.join(map(str, launch.workgroup_size))}")
    if launch.push:
        words = np.frombuffer(launch.push.ljust(-(-len(launch.push) // 4) * 4, b"\0"), np.uint32)
        flags.append(f"--push {len(words)}xi32={','.join(map(str, words))}")

    def add_array(flag: str, slot: Slot, data: Array) -> None:
        dtype = dtype_for(sole_scalar(variable_at(launch.function, slot)))
        np.save(stream := io.BytesIO(), data if len(data) % dtype.itemsize else data.view(dtype))
        files[file := f"{stem}.{flag}{slot[1]}.npy"] = stream.getvalue()
        flags.append(f"--{flag} {slot_name(slot)}=@{file}")

    holders, remarks = dict[object, Slot](), dict[str, None]()
    for slot in sorted(slots_of(launch.function)):
        binding = ready.bindings[slot]
        if (holder := holders.setdefault(binding, slot)) != slot:
            flags.append(f"--alias {slot_name(slot)}={slot_name(holder)}")
            continue
        add_array("buffer", slot, binding.contents)
        if any(other != binding and binding.overlaps(other) for other in ready.bindings.values()):
            remarks["// Bindings that overlapped in part have buffers of their own here."] = None
    for slot, data in mended.items():
        add_array("expect", slot, data)
    lines = [
        f"// Dispatch {ready.number} of a model, with the bytes that it started from.",
        *remarks,
        f"// spirv-mlir: run --entry {launch.function.form.symbol}",
        *(f"//   {flag}" for flag in flags),
        *_with_aliases(document, launch.module),
    ]
    return {**files, name: "\n".join([*lines, ""]).encode("utf-8", "surrogateescape")}
