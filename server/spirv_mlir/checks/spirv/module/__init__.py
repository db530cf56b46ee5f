"""Rules about a module as a whole: its header, what it may hold, and the shape of its functions."""

from spirv_mlir.checks.spirv.module import (  # noqa: F401
    arm_graphs,
    binary_codes,
    control_flow,
    coverage,
    header,
    linkage,
    unencodable,
)
