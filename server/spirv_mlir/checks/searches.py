"""The codes that only a run reports. The search is in `execute.search`."""

from spirv_mlir.checks.registry import describe
from spirv_mlir.text.diagnostics import Severity

describe(
    "subgroup-dependent",
    Severity.WARNING,
    """Finds a kernel whose results differ between two subgroup sizes by more than rounding.

    Unless the pipeline asks for a size, the device chooses one, commonly from 8 to 64. Only `run` reports it,
    at the subgroup op or built-in where the two runs part. Use the `SubgroupSize` built-in in place of a
    constant or, if the host requires a size, say so with `--subgroup-size` in a `run` comment.
    """,
)
describe(
    "not-a-number",
    Severity.WARNING,
    """Finds a NaN that reaches a buffer, though the given data has none.

    Only `run` reports it, at the op that made the NaN of other numbers, as in `inf - inf` or `0 / 0`. It says
    nothing where the op's operands are made-up data, or where a parameter is guessed.
    """,
)
describe(
    "nothing-checked",
    Severity.ERROR,
    """Says that `run` reached none of a kernel's barriers and accesses, so that its silence means nothing.

    It stands at the branch that kept every invocation out. Give values that open it with `--push`,
    `--uniform`, `--spec` or `--buffer`, or state them with `--assume`.
    """,
)
describe(
    "needs",
    Severity.INFO,
    """Says what the host must see to: a hazard that happens for some guessed values, and not for others.

    The editor shows it after Run; the command lists it under `needs`, and it is no error. Once `--assume`
    says what the host promises of those values, a hazard that remains is the kernel's.
    """,
)
describe(
    "not-reached",
    Severity.HINT,
    """Marks a barrier or an access that no launch of a run reached, so that it was not checked.

    The editor dims it after Run; the command lists it above its last line.
    """,
)
