"""The subcommands, and the help that lists them."""

from __future__ import annotations

import argparse
from importlib import import_module
from types import ModuleType

from spirv_mlir import __version__

# Each has a module in this package with `add_arguments(parser)` and `run(options) -> int`.
COMMANDS = {
    "serve": "run the language server on stdio",
    "lint": "check files and folders, and apply fixes",
    "serialize": "write a spirv.module as a SPIR-V binary",
    "deserialize": "print a SPIR-V binary as MLIR",
    "fmt": "format files in place",
    "explain": "document a diagnostic code, decoration, op or capability",
    "convert-shape": "print a file with its shape ops lowered to shapex",
    "banks": "report memory bank conflicts",
    "run": "run a compute kernel, and report what goes wrong in it",
    "debug": "run the debug adapter on stdio",
    "profile": "count what each line of a kernel costs",
    "tune": "find the fastest configuration of an IREE kernel",
    "passes": "list, search and compare the dumps of a pass log",
    "diff": "compare two programs, blind to names, locations and spacing",
    "completion": "print a script that completes commands and flags in a shell",
}


def module_of(name: str) -> ModuleType:
    return import_module(f"spirv_mlir.cli.{name.replace('-', '_')}")


def formatter(prog: str) -> argparse.HelpFormatter:
    # Without a width, argparse imports shutil and three compressors on every run.
    return argparse.HelpFormatter(prog, max_help_position=28, width=100)


def overview() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """With a parser for each command, which has no flags yet."""
    parser = argparse.ArgumentParser(
        "spirv-mlir",
        description="Language server, linter, simulator and binary encoder for MLIR's SPIR-V dialect.",
        epilog="Exit status: 0 no error, 1 the input has errors, 2 wrong call or unreadable file.",
        formatter_class=formatter,
    )
    parser.add_argument("--version", action="version", version=f"spirv-mlir {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    return parser, {name: commands.add_parser(name, help=summary) for name, summary in COMMANDS.items()}
