"""The codes of faults that only a binary can have. `binary/validation` finds them."""

from spirv_mlir.checks.registry import describe
from spirv_mlir.text.diagnostics import Severity

describe(
    "misused-id",
    Severity.WARNING,
    """Finds an id in a binary that is not defined, is defined twice, or is not what its user needs.

    A value must be defined on every path to its use, and a branch must name a block of its own function.

    Bad:  `%sum = OpIAdd %i32 %a %b` where `%a` comes from only one arm of a selection
    Good: the same with an `OpPhi` for `%a`
    """,
    invalid_binary=True,
)
describe(
    "misplaced-instruction",
    Severity.WARNING,
    """Finds an instruction of a binary that is out of the order of its module, its function or its block.

    Bad:  an `OpName` after the first `OpDecorate`
    Good: all names, and then all decorations
    """,
    invalid_binary=True,
)
describe(
    "repeated-declaration",
    Severity.WARNING,
    """Finds something that a binary declares twice, and may declare only once.

    Bad:  `%a = OpTypeFloat 32` and `%b = OpTypeFloat 32`
    Good: `%a = OpTypeFloat 32` alone
    """,
    invalid_binary=True,
)
