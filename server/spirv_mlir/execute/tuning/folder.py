"""The folder that `--prepare` writes and `--measure` reads: the input, the binaries, and a list of them."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from spirv_mlir.analysis.iree.candidates import Candidate, candidate_with
from spirv_mlir.analysis.iree.config import VECTORIZE, KernelConfig
from spirv_mlir.analysis.iree.space import Kernel
from spirv_mlir.analysis.iree.workload import CONVOLUTION
from spirv_mlir.execute.tuning.compiler import Build
from spirv_mlir.text.files import InputError, fingerprint, read_bytes, reason, write_atomic

_LIST, _FORMAT = "tuning.json", 2
_AGAIN = "run `tune FILE --prepare DIR` again, and copy the whole folder"


class Scope(NamedTuple):
    """What was asked for: one kernel or the whole model, and the sizes of the model's arguments."""

    is_all: bool = False
    function: str | None = None
    inputs: Sequence[str] = ()


class Prepared(NamedTuple):
    folder: str
    input_path: str
    scope: Scope
    listing: Any

    def builds(self, kernels: Sequence[Kernel]) -> dict[int, list[Build]]:
        """By the kernel's index in the file. The file's own configuration comes first."""
        try:
            listing = self.listing if self.listing["format"] == _FORMAT else _upgraded(self.listing, kernels)
            found = {
                range(len(kernels))[each["index"]]: list(map(self._build, each["builds"]))
                for each in listing["kernels"]
            }
            if not found or any(builds[0].candidate != kernels[i].own for i, builds in found.items()):
                raise ValueError
            return found
        except (LookupError, TypeError, ValueError):
            raise _damaged(self.folder) from None

    def _build(self, row: Any) -> Build:
        pipeline, tiles, (x, y, z), *pipelining, memory, is_writable = (row[key] for key in Candidate._fields)
        depth, stage = (None if number is None else int(number) for number in pipelining)
        if not str(pipeline).isidentifier():
            raise ValueError
        rows = [list(map(int, level)) for level in tiles]
        candidate = Candidate(
            pipeline, rows, [int(x), int(y), int(z)], depth, stage, int(memory), bool(is_writable)
        )
        if row["failure"]:
            return Build(candidate, failure=str(row["failure"]))
        x, y, z = map(int, row["groups"])
        if min(x, y, z) < 1:
            raise ValueError
        return Build(candidate, read_bytes(_verified(self.folder, row["binary"])), (x, y, z))


def _upgraded(listing: Any, kernels: Sequence[Kernel]) -> Any:
    """Format 1 has one kernel, and counts only promoted matmuls and convolutions. It lists sizes by slot."""

    def is_counted(config: KernelConfig) -> bool:
        workload = config.workload
        # A filter without channels is a pooling's.
        is_convolution = workload.kind == CONVOLUTION and len(workload.maps[1]) > 2
        return (config.is_matmul or is_convolution) and not workload.tiled

    index = [index for index, kernel in enumerate(kernels) if is_counted(kernel.config)][listing["kernel"]]
    config = kernels[index].config
    rows: list[Any] = []
    for row in listing["builds"]:
        sizes = {(int(level), int(at)): int(size) for level, at, size in row["sizes"]}
        if any(not -2 <= level < 4 or not 0 <= at < 64 for level, at in sizes):
            raise ValueError
        tuned = config if config.is_matmul or not rows else config.under(VECTORIZE)
        rows.append({**row, **candidate_with(tuned, sizes)._asdict()})
    return {"kernels": [{"index": index, "builds": rows}]}


def _name_for(data: bytes, suffix: str) -> str:
    """Named by its content, a file cannot be taken for that of another preparation."""
    return fingerprint(data).hex()[:16] + suffix


def _damaged(folder: str) -> InputError:
    return InputError(f"{os.path.join(folder, _LIST)}: it is damaged, or from a newer release; {_AGAIN}")


def _verified(folder: str, name: str) -> str:
    path = os.path.join(folder, os.path.basename(name))
    if _name_for(read_bytes(path), os.path.splitext(name)[1]) != name:
        raise InputError(f"{path}: it has changed since it was prepared; {_AGAIN}")
    return path


def create(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make this folder: {reason(error)}") from None


def save(folder: str, source: bytes, scope: Scope, builds: Mapping[int, Sequence[Build]]) -> None:
    def put(data: bytes, suffix: str) -> str:
        write_atomic(os.path.join(folder, name := _name_for(data, suffix)), data)
        return name

    def row(build: Build) -> dict[str, object]:
        binary = None if build.failure else put(build.binary, ".spv")
        return {
            **build.candidate._asdict(),
            "binary": binary,
            "groups": build.groups,
            "failure": build.failure,
        }

    kernels = [{"index": index, "builds": list(map(row, each))} for index, each in builds.items()]
    listing = {"format": _FORMAT, "input": put(source, ".mlir"), "scope": scope._asdict(), "kernels": kernels}
    write_atomic(os.path.join(folder, _LIST), json.dumps(listing).encode() + b"\n")


def load(folder: str) -> Prepared:
    path = os.path.join(folder, _LIST)
    if not os.path.isfile(path):
        raise InputError(f"{folder}: this is not a folder that `tune --prepare` wrote; it has no {_LIST}")
    try:
        listing = json.loads(read_bytes(path))
        if listing["format"] not in (1, _FORMAT):
            raise ValueError
        is_all, function, inputs = Scope(**listing.get("scope", {}))
        scope = Scope(bool(is_all), function and str(function), list(map(str, inputs)))
        return Prepared(folder, _verified(folder, listing["input"]), scope, listing)
    except (LookupError, TypeError, ValueError, RecursionError):
        raise _damaged(folder) from None
