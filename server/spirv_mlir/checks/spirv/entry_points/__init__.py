"""Rules about entry points: their functions, modes and interfaces, and what each stage may use."""

from spirv_mlir.checks.spirv.entry_points import (  # noqa: F401
    built_ins,
    execution_modes,
    functions,
    interfaces,
    stages,
)
