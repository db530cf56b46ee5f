"""`spirv-mlir diff`: compares two programs."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable

from spirv_mlir.cli import common
from spirv_mlir.cli.inputs.programs import program_in
from spirv_mlir.cli.terminal import BOLD, CYAN, GREEN, RED, harmless, paint, wants_colour
from spirv_mlir.kernel.launch.request import add_flags
from spirv_mlir.rewrite.compare import compare, unified
from spirv_mlir.text.files import InputError, Source, decode_source

_STYLES = {"+": GREEN, "-": RED, "@": CYAN}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="A", help="MLIR text, a binary or a file that holds one; - is stdin")
    parser.add_argument("new", metavar="B", help="the same for the other side")
    parser.add_argument("--run", action="store_true", help="compare what two kernels compute instead")
    add_flags(parser)
    parser.epilog = (
        "The flags from --module on are those of `run`, and give --run its inputs. "
        "Exit status: 0 the same, 1 they differ, 2 wrong call or unreadable file."
    )


def run(options: argparse.Namespace) -> int:
    if options.old == options.new == common.STDIO:
        raise InputError("only one of the two programs can come from stdin")
    common.refuse_idle_inputs(options)
    if options.run:
        from spirv_mlir.cli.running import diff_run

        return diff_run.run(options)
    names = common.display_name(options.old), common.display_name(options.new)
    data = common.read_input_bytes(options.old), common.read_input_bytes(options.new)
    old, new = (_program(*each, wants_module=False) for each in zip(data, names))
    decoded = old, new
    if old.is_decoded != new.is_decoded:
        old, new = (_as_decoded(_program(*each, wants_module=True)) for each in zip(data, names))
    differs = print_diff(unified(compare(old.text, new.text, names), names))
    rests = [_beside_binaries(each) if source.is_decoded else b"" for each, source in zip(data, decoded)]
    holders = " and ".join(harmless(name) for name, rest in zip(names, rests) if rest)
    if all(rests) and rests[0] != rests[1]:
        kernels = "" if differs else ", and those are the same"
        print(f"Only the kernels of {holders} were compared{kernels}. The rest of the two files differs.")
        return 1
    if any(rests) and not all(rests):
        print(f"spirv-mlir: only the kernels of {holders} were compared; it holds more", file=sys.stderr)
    return int(differs)


def _beside_binaries(data: bytes) -> bytes:
    """What a file holds besides SPIR-V, such as a model's weights and host code."""
    from spirv_mlir.binary.containers import held_in
    from spirv_mlir.binary.containers.dumps import bytes_in_dumps

    binaries = held_in(data)
    if binaries and binaries[0].data not in data:
        text = decode_source(data, "").text.replace("\r\n", "\n")
        data = b"".join(payload for payload, _, _ in bytes_in_dumps(text))
    parts, offset = [], 0
    for binary in binaries:
        if (start := data.find(binary.data, offset)) >= 0:
            parts.append(data[offset:start])
            offset = start + len(binary.data)
    return b"".join([*parts, data[offset:]])


def _program(data: bytes, name: str, wants_module: bool) -> Source:
    try:
        return program_in(data, name, None, wants_module)
    except InputError as error:
        # Status 1, which a damaged binary has elsewhere, would say that the two differ.
        raise InputError(str(error)) from None


def _as_decoded(source: Source) -> Source:
    """Encoding moves constants and drops names, so text is compared with a binary as the binary it gives."""
    from spirv_mlir import api

    if source.is_decoded:
        return source
    try:
        return Source(api.deserialize(api.serialize(source.text)))
    except api.Error as error:
        cause = harmless(str(error).partition("\n")[0])
        print(
            f"spirv-mlir: the text is compared as written, since it gives no binary: {cause}", file=sys.stderr
        )
        return source


def print_diff(lines: Iterable[str]) -> bool:
    """Returns whether there was anything to print."""
    colour, count = wants_colour(sys.stdout), 0
    for count, line in enumerate(lines, 1):
        style = BOLD if count <= 2 else _STYLES.get(line[0], "")
        print(paint(harmless(line.replace("\t", " ")), style, colour and bool(style)))
    return count > 0
