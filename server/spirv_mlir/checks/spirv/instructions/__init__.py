"""Rules about one instruction. Each is stated once, for both spellings of text and for a binary's words."""

from spirv_mlir.checks.spirv.instructions import (  # noqa: F401
    arithmetic,
    calls,
    composites,
    decorations,
    extended,
    images,
    in_text,
    memory,
    modes,
    pointers,
    rays,
    synchronization,
    types,
    variables,
)
