"""The rules, beyond availability, by which spirv-val rejects a binary whose text MLIR accepts."""

from spirv_mlir.checks.spirv import data, entry_points, instructions, module  # noqa: F401
