"""The flags that make a command play a whole program."""

from __future__ import annotations

import argparse


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("a whole program").add_argument
    flag("--function", metavar="NAME", help="the host function to play")
    for names, metavar, text in (
        (["--input"], "ARRAY", "its next argument"),
        (["--expected_output", "--expected-output"], "ARRAY", "what its next result must be, or (ignored)"),
        (["--output"], "@FILE.npy", "where its next result goes; - prints all of it"),
        (["--iree-flag"], "FLAG", "for compiling the source model, as in --iree-flag=--iree-opt-level=O3"),
    ):
        flag(*names, action="append", default=[], metavar=metavar, help=text)
    flag(
        "--against",
        metavar="MODEL.mlir|vulkan[:NAME|INDEX]",
        help="compare each dispatch with the CPU or a driver",
    )
    flag(
        "--save-dispatch",
        metavar="[N=]FILE.mlir",
        help="write the first wrong dispatch, or that one, to run alone",
    )


def names_a_program(options: argparse.Namespace) -> bool:
    named = (options.function, options.against, options.save_dispatch)
    return any(each is not None for each in named) or bool(
        options.input or options.expected_output or options.output
    )
