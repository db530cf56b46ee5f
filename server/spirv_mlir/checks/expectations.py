"""The code that `run --expect` reports. The comparison is in `execute.expectations`."""

from spirv_mlir.checks.registry import describe
from spirv_mlir.text.diagnostics import Severity

describe(
    "unmet-expectation",
    Severity.ERROR,
    """Finds a buffer that does not hold what `--expect` says, once the kernel has run.

    Only `run` reports it, on the op that last wrote the first wrong number. `--trace` shows how the
    invocation that it names came by that number. Floats may differ by `--rtol` and `--atol`.
    """,
)
describe(
    "dispatch-differs",
    Severity.ERROR,
    """Finds the first dispatch of a model that differs from the CPU or a driver by more than rounding.

    Only `run --against` reports it, on the op that wrote the first wrong number. `--save-dispatch` writes
    that dispatch to a file that runs alone.
    """,
)
