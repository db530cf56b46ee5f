"""Standard input and output, for a process that speaks a protocol on them."""

from __future__ import annotations

import io
import os
import sys

from spirv_mlir.text.files import InputError


def take_stdio() -> tuple[io.BufferedReader, io.BufferedWriter]:
    """Moves both to private descriptors. For all other code, stdin is then empty and stdout is stderr.

    So a stray print, even a driver's, cannot corrupt the protocol. And on Windows, a library that looks at
    stdin as it loads, as NumPy does, would hang while a thread waits there (numpy/numpy#24290).
    """
    if sys.stdin is None:
        raise InputError("there is no standard input to read")
    stdin, stdout = sys.stdin.fileno(), sys.stdout.fileno()
    streams = os.fdopen(os.dup(stdin), "rb"), os.fdopen(os.dup(stdout), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), stdin)
    os.dup2(sys.stderr.fileno(), stdout)
    return streams
