"""`spirv-mlir diff`: compares two programs."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable

from spirv_mlir.cli import common
from spirv_mlir.cli.inputs.programs import program_in
from spirv_mlir.cli.terminal import BOLD, CYAN, GREEN, RED, harmless, paint, wants_colour
from spirv_mlir.rewrite.compare import compare, unified
from spirv_mlir.text.files import InputError, Source

_STYLES = {"+": GREEN, "-": RED, "@": CYAN}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="A", help="MLIR text, a binary or a file that holds one; - is stdin")
    parser.add_argument("new", metavar="B", help="the same for the other side")
    parser.epilog = "Exit status: 0 the same, 1 they differ, 2 wrong call or unreadable file."


def run(options: argparse.Namespace) -> int:
    if options.old == options.new == common.STDIO:
        raise InputError("only one of the two programs can come from stdin")
    names = common.display_name(options.old), common.display_name(options.new)
    data = common.read_input_bytes(options.old), common.read_input_bytes(options.new)
    old, new = (_program(*each, wants_module=False) for each in zip(data, names))
    if old.is_decoded != new.is_decoded:
        old, new = (_as_decoded(_program(*each, wants_module=True)) for each in zip(data, names))
    return int(print_diff(unified(compare(old.text, new.text, names), names)))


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
