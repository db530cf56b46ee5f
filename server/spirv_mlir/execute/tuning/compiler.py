"""Compiles configurations with the user's `iree-compile`, several at a time."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spirv_mlir.analysis.iree.candidates import Candidate
from spirv_mlir.analysis.iree.space import Kernel, configured_kernels, with_candidates
from spirv_mlir.checks import analyse
from spirv_mlir.execute.processes import kill_with_children
from spirv_mlir.ir.ops import ALIAS, Op
from spirv_mlir.kernel.host.launches import Recorder
from spirv_mlir.kernel.host.ops.stream import export_groups
from spirv_mlir.kernel.host.player import Player
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.text.files import InputError
from spirv_mlir.text.wording import shortened

TIME_LIMIT_SECONDS, _POLL_SECONDS = 300, 0.1
_FLAGS = (
    "--iree-hal-target-device=vulkan",
    "--mlir-disable-threading",
    "--compile-from=executable-configurations",
    "--compile-to=hal",
    "--iree-hal-dump-executable-binaries-to=.",
    "--dump-compilation-phases-to=.",
)


class Build(NamedTuple):
    """IREE's own binary and the count of its workgroups, or why there are none."""

    candidate: Candidate
    binary: bytes = b""
    groups: tuple[int, int, int] = (1, 1, 1)
    failure: str = ""


def enclosing(op: Op, name: str) -> Op:
    found = next((outer for outer in op.ancestors() if outer.name == name), None)
    if found is None:
        raise InputError(
            f"the kernel on line {op.line + 1} is in no `{name}`, so it cannot be compiled and launched; "
            "`--list` takes it, and timing needs the output of "
            "`iree-compile --compile-to=executable-configurations`"
        )
    return found


def find_compiler() -> str:
    program = shutil.which("iree-compile")
    if program is None:
        raise InputError(
            "`iree-compile` is not on PATH; add the one that wrote this file (pip install "
            "iree-base-compiler), or compile elsewhere with `--prepare`"
        )
    return str(Path(program).absolute())


class Compiler:
    def __init__(
        self, program: str, document: Document, jobs: int, kernel: Kernel, workload: Sequence[int]
    ) -> None:
        self._program, self._jobs, self._workload = program, jobs, list(workload)
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_stopping = False
        self._entry = enclosing(kernel.config.op, "func.func").form.symbol
        # The rest of a model would only be compiled again for each candidate.
        variant = enclosing(kernel.config.op, "hal.executable.variant")
        aliases = [_text_of(document, op) for op in variant.piece.root.body if op.name == ALIAS]
        head = "module { hal.executable public @tuned {"
        self._text = "\n".join([*aliases, head, _text_of(document, variant), "} }"])
        self._document = analyse(self._text, document.settings)
        place = list(variant.walk()).index(kernel.config.op)
        ops = self._document.pieces[0].root.walk()
        twin = list(next(op for op in ops if op.name == variant.name).walk())[place]
        self._kernel = next(each for each in configured_kernels(self._document) if each.config.op is twin)

    def build(self, candidates: Sequence[Candidate]) -> Generator[Build]:
        """Yields in order. Closing the generator ends the compilers."""
        texts = [with_candidates(self._text, [(self._kernel, candidate)]) for candidate in candidates]
        pool, self._is_stopping = ThreadPoolExecutor(self._jobs), False
        try:
            for future in [pool.submit(self._build, *each) for each in zip(candidates, texts)]:
                # A signal that another thread catches does not end an endless wait.
                while not wait([future], _POLL_SECONDS).done:
                    pass
                yield future.result()
        finally:
            self._is_stopping = True
            pool.shutdown(wait=False, cancel_futures=True)
            for process in list(self._running):
                kill_with_children(process)
            pool.shutdown()

    def _build(self, candidate: Candidate, text: str) -> Build:
        with tempfile.TemporaryDirectory(prefix="spirv-mlir-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / "kernel.mlir").write_text(text, "utf-8", "surrogateescape")
            if failure := self._compile(folder):
                return Build(candidate, failure=failure)
            binaries, dumps = list(folder.glob("*.spv")), list(folder.glob("*executable-targets.mlir"))
            if len(binaries) > 1:
                binaries = [path for path in binaries if path.stem.endswith(f"_{self._entry}")]
            if len(binaries) != 1 or not dumps:
                return Build(candidate, failure="iree-compile wrote no SPIR-V binary")
            groups = self._groups(dumps[0].read_text("utf-8", "replace"))
            if groups is None:
                return Build(candidate, failure="its export gives no count of workgroups for this launch")
            return Build(candidate, binaries[0].read_bytes(), groups)

    def _compile(self, folder: Path) -> str:
        """Returns why it failed, if it did."""
        command = [self._program, "kernel.mlir", *_FLAGS, "-o", "out.mlir"]
        with open(folder / "log", "w+b") as log:
            process = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
            self._running.add(process)
            if self._is_stopping:
                kill_with_children(process)
            try:
                status = process.wait(TIME_LIMIT_SECONDS)
            except subprocess.TimeoutExpired:
                kill_with_children(process)
                process.wait()
                return f"iree-compile did not finish in {TIME_LIMIT_SECONDS} seconds"
            finally:
                self._running.discard(process)
            log.seek(0)
            error = re.search(
                r"error: (.*)|(Unknown command line.*)", log.read(2**20).decode(errors="replace")
            )
        if not status:
            return ""
        return f"iree-compile failed: {shortened(error[1] or error[2], 120) if error else f'status {status}'}"

    def _groups(self, dump: str) -> tuple[int, int, int] | None:
        # The kernel's own thousands of lines follow the exports, and need no parsing.
        exports = analyse(dump.partition("spirv.module")[0]).pieces[0].root.walk()
        export = next(
            (op for op in exports if op.name == "hal.executable.export" and op.form.symbol == self._entry),
            None,
        )
        with suppress(Refusal):
            groups = export and export_groups(Player(Recorder()), export, self._workload)
            return groups if groups and min(groups) > 0 else None
        return None


def _text_of(document: Document, op: Op) -> str:
    start, end = op.extent
    lines = list(document.lines[start.line : end.line + 1])
    lines[-1] = lines[-1][: end.column]
    return "\n".join(lines)[start.column :]
