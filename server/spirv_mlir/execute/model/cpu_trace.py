"""Runs the source model on the CPU with the user's IREE, and reads the tensors that it traces."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from spirv_mlir.execute.model.arguments import is_scalar, result_types
from spirv_mlir.execute.model.memory import dtype_named, range_of
from spirv_mlir.execute.model.outcome import Tensor
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import BF16
from spirv_mlir.kernel.host.values import Resource, View, type_text
from spirv_mlir.kernel.launch.arrays import spelt
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.values import rounded_to_bf16, to_bits
from spirv_mlir.text.wording import shortened

_COMPILER_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-flow-trace-dispatch-tensors",
)
# IREE traces no dispatch inside an `scf` op, so those become branches first.
_PREPROCESSING = "--iree-preprocessing-pass-pipeline", "builtin.module(util.func(iree-top-level-scf-to-cfg))"
_HEADING = re.compile(rb"=== \S+::(\S+) (inputs|outputs) ===")
_TENSOR = re.compile(rb"((?:\d+x)*)(\w+)=")
# IREE's runtime has names of its own for these, and prints them and booleans in hex.
_RUNTIME_NAMES = {"complex<f32>": "cf64", "complex<f64>": "cf128"}
_BRACKETS_TO_SPACES = bytes.maketrans(b"[]", b"  ")


class Traced(NamedTuple):
    """One dispatch on the CPU. Each tensor is given by where its line starts in the trace."""

    inputs: list[int]
    outputs: list[int]


def _start(program: str, arguments: Sequence[str], log: IO[bytes]) -> None:
    """Runs one of IREE's programs, with its stderr in `log`."""
    if (path := shutil.which(program)) is None:
        package = "iree-base-compiler" if program == "iree-compile" else "iree-base-runtime"
        raise Refusal(
            f"`--against` needs `{program}` on PATH; add the one that you use (pip install {package})"
        )
    log.seek(0)
    log.truncate()
    done = subprocess.run([path, *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log)
    log.seek(0)
    if done.returncode:
        reasons = (line for line in log if re.search(rb"error|Unknown|; ", line[:4096]))
        reason = next(reasons, b"").decode(errors="replace") or f"status {done.returncode}"
        raise Refusal(f"`{program}` failed on the source model: {shortened(reason, 300)}")


def _compile(arguments: Sequence[str], log: IO[bytes]) -> None:
    try:
        _start("iree-compile", arguments, log)
    except Refusal as refusal:
        if "undefined symbol" not in str(refusal):
            raise
        # IREE's own math library lacks functions that `f16` code calls, and the system's has them.
        _start("iree-compile", [*arguments, "--iree-llvmcpu-link-embedded=false"], log)


def _input_flags(function: Op, arguments: Sequence[Any], folder: Path) -> list[str]:
    flags = []
    for index, (argument, value) in enumerate(zip(function.regions[0].blocks[0].arguments, arguments)):
        if is_scalar(argument.type):
            flags.append(f"--input={spelt(value, argument.type)}")
        elif value is not None:
            view = View(value, (value.size,), "i8") if isinstance(value, Resource) else value
            range_of(view.resource).contents.tofile(path := folder / f"{index}.bin")
            type_ = type_text(view.shape, _RUNTIME_NAMES.get(view.element, view.element))
            flags.append(f"--input={'&' * isinstance(value, Resource)}{type_}=@{path}")
    return flags


class CpuTrace:
    """`dispatches` has each entry point's, in order. The trace stays in `log` until it is needed."""

    def __init__(
        self,
        source: str,
        flags: Sequence[str],
        function: Op,
        arguments: Sequence[Any],
        folder: Path,
        log: IO[bytes],
    ) -> None:
        if not os.path.isfile(source):
            raise Refusal(f"`--against {shortened(source, 200)}`: write `vulkan`, or the source model's file")
        module, self._folder, self._log = folder / "model.vmfb", folder, log
        if not any(flag.startswith(_PREPROCESSING[0]) for flag in flags):
            flags = [*flags, "=".join(_PREPROCESSING)]
        _compile([os.path.abspath(source), *_COMPILER_FLAGS, *flags, "-o", str(module)], log)
        outputs = [f"--output=@{folder / f'result{n}.bin'}" for n in range(len(result_types(function)))]
        call = [f"--module={module}", "--device=local-task", f"--function={function.form.symbol}"]
        _start("iree-run-module", [*call, *_input_flags(function, arguments, folder), *outputs], log)
        self.dispatches: dict[str, deque[Traced]] = {}
        traced, places, start = Traced([], []), list[int](), 0
        for line in log:
            if heading := _HEADING.match(line):
                if heading[2] == b"inputs" or traced.outputs:
                    traced = Traced([], [])
                if heading[2] == b"outputs":
                    self.dispatches.setdefault(heading[1].decode(errors="replace"), deque()).append(traced)
                places = traced.inputs if heading[2] == b"inputs" else traced.outputs
            elif _TENSOR.match(line):
                places.append(start)
            else:
                places = []
            start += len(line)

    def tensor(self, place: int) -> Tensor | None:
        """None for a type that NumPy lacks."""
        self._log.seek(place)
        head = _TENSOR.match(line := self._log.readline())
        assert head
        shape, name, text = [int(n) for n in head[1].split(b"x")[:-1]], head[2].decode(), line[head.end() :]
        element = next((own for own, theirs in _RUNTIME_NAMES.items() if theirs == name), name)
        if (dtype := dtype_named(element)) is None:
            return None
        words = text.translate(_BRACKETS_TO_SPACES).decode(errors="replace")
        with np.errstate(all="ignore"):
            if dtype.kind in "bc":
                array = np.frombuffer(bytes.fromhex(words), np.uint8).view(dtype)
            elif element == "bf16":
                array = to_bits(rounded_to_bf16(np.fromstring(words, sep=" ")), BF16)
            else:
                array = np.fromstring(
                    words, float if dtype.kind == "f" else f"{dtype.kind}8", sep=" "
                ).astype(dtype)
        return Tensor(array.reshape(shape), element) if array.size == prod(shape) else None

    def result(self, index: int, like: Tensor) -> Tensor | None:
        path = self._folder / f"result{index}.bin"
        if not path.exists() or path.stat().st_size != like.array.nbytes:
            return None
        return like._replace(array=np.fromfile(path, like.array.dtype).reshape(like.array.shape))
