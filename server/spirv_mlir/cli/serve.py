"""`spirv-mlir serve`: the language server on stdio."""

from __future__ import annotations

import argparse
import logging
import sys

from spirv_mlir.lsp.server import serve
from spirv_mlir.text.stdio import take_stdio


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="accepted and ignored: it is the only transport")
    # vscode-languageclient adds this to the command line.
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)


def run(options: argparse.Namespace) -> int:
    stdin, stdout = take_stdio()
    if stdin.isatty():
        print("spirv-mlir: waiting for an editor to speak LSP on stdin; Ctrl-C stops", file=sys.stderr)
    logging.basicConfig(stream=sys.stderr, level=logging.ERROR, format="%(name)s: %(message)s")
    return serve(stdin, stdout)
