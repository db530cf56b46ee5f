"""Rules about how text declares and reaches data: types, decorations, layouts and bindings."""

from spirv_mlir.checks.spirv.data import (  # noqa: F401
    decorations,
    implicit_blocks,
    layout,
    pointers,
    types,
    variables,
)
