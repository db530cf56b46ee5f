"""The error for a launch or a kernel that cannot be run."""

from __future__ import annotations

from spirv_mlir.ir.ops import Op


class Refusal(Exception):
    """A launch is wrong, or past a limit. `op` is the cause, if the text has one."""

    def __init__(self, message: str, op: Op | None = None) -> None:
        super().__init__(message)
        self.op = op
