"""The ops that have no effect on memory or control. Importing this package registers them all."""

from spirv_mlir.simulator.operations import (
    composites,
    conversions,
    floats,
    groups,
    integers,
    opencl_integers,
    products,
    regular,
)

__all__ = [
    "composites",
    "conversions",
    "floats",
    "groups",
    "integers",
    "opencl_integers",
    "products",
    "regular",
]

regular.register_regular_spellings()
