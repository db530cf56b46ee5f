"""The commands that write and read binaries."""

from __future__ import annotations

import os
from typing import Any

from lsprotocol import types

from spirv_mlir.binary import output
from spirv_mlir.checks import RULES
from spirv_mlir.ide.logs.long_logs import is_long_log
from spirv_mlir.ide.modules import Identity, found_again, identity, module_at
from spirv_mlir.ir.ops import Op
from spirv_mlir.lsp.commands.calls import Call, on_file_thread, refusals
from spirv_mlir.lsp.protocol.transport import RequestFailed
from spirv_mlir.lsp.protocol.uris import local_path
from spirv_mlir.text.files import read_bytes, write_atomic
from spirv_mlir.text.wording import counted, listed


@on_file_thread
def serialize(call: Call) -> dict[str, Any]:
    file = call.file
    if file.path is None:
        raise RequestFailed(
            "this buffer has no file for the binary to stand beside; save it as a `.mlir` file first"
        )
    module = _chosen_module(call)
    with file.showing("Serializing"):
        encoded = output.serialize(file.document, module)
        path = output.output_path(file.path, file.document, module)
        file.commit_to_answer()
        write_atomic(path, encoded.data)
    wrote = f"wrote {os.path.basename(path)} ({counted(len(encoded.data), 'byte')})"
    reports = output.reports_on([module], file.document.reports(second_tier=False, near=module.extent))
    invalid = next((each for each in reports if each.code in RULES and RULES[each.code].invalid_binary), None)
    if invalid:
        wrote += f", but it is not valid SPIR-V; line {invalid.range.start.line + 1}: {invalid.message}"
    kind = types.MessageType.Warning if invalid else types.MessageType.Info
    file.client.show(kind, "; ".join([wrote, *encoded.notes]))
    return {"path": path, "bytes": len(encoded.data)}


@on_file_thread
def disassemble(call: Call) -> dict[str, Any]:
    from spirv_mlir.binary import listing  # Most sessions never read a binary.

    document, module = call.file.document, _followed_module(call)
    text = listing.disassemble(output.serialize(document, module).data)
    return {"text": text, "module": None if is_long_log(document) else identity(document, module)._asdict()}


@on_file_thread
def deserialize_held(call: Call) -> dict[str, str]:
    from spirv_mlir.binary.examination import annotated_text
    from spirv_mlir.ide.held_binaries import held_at

    if binaries := held_at(call.file.document, call.position):
        return {"text": annotated_text(binaries)}
    raise RequestFailed(f"no op on line {call.position.line + 1} holds a SPIR-V binary")


def deserialize_file(uri: str) -> dict[str, str]:
    from spirv_mlir.binary.containers import Held, held_in
    from spirv_mlir.binary.examination import annotated_text

    with refusals():
        data = read_bytes(local_path(uri))
        # Of a file that holds none, the decoder says what it is instead.
        return {"text": annotated_text(held_in(data) or [Held(data)])}


def _followed_module(call: Call) -> Op:
    document = call.file.document
    match call.options.get("module"):
        case {"name": str(name), "rank": int(rank), "among": int(among)} if not is_long_log(document):
            likely = module_at(document, call.position) if call.place else None
            if module := found_again(document, Identity(name, rank, among), likely):
                return module
            raise RequestFailed("the module is no longer in this file")
    return _chosen_module(call)


def _chosen_module(call: Call) -> Op:
    document = call.file.document
    if call.place and (module := module_at(document, call.position)):
        return module
    if is_long_log(document):
        raise RequestFailed("put the cursor inside a `spirv.module` of this log")
    modules = document.modules
    if len(modules) == 1:
        return modules[0]
    if not modules:
        raise RequestFailed("this file has no `spirv.module`")
    lines = [str(module.line + 1) for module in modules[:8]] + ["more"] * (len(modules) > 8)
    raise RequestFailed(
        f"this file has {len(modules)} modules, on lines {listed(lines, 'and')}; put the cursor inside one"
    )
