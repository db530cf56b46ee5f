"""`spirv-mlir completion`."""

from __future__ import annotations

import argparse

import shtab

from spirv_mlir.cli.commands import COMMANDS, module_of, overview

_PATHS = {"A", "B", "DIR", "FILE", "LOG", "OTHER", "OUT", "PATH"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, type=str.lower)


def run(options: argparse.Namespace) -> int:
    whole, parsers = overview()
    for name in COMMANDS:
        module_of(name).add_arguments(parsers[name])
        for action in parsers[name]._actions:
            if action.metavar in _PATHS:
                vars(action)["complete"] = shtab.FILE
    print(shtab.complete(whole, options.shell))
    return 0
