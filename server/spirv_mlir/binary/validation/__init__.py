"""Finds what is wrong with a binary as it stands, before the decoder mends or drops any of it.

Rules that decoded text shows just as well, such as those for layouts and built-ins, are left to `checks`.
"""

from __future__ import annotations

from itertools import islice

from spirv_mlir.binary.reader import Binary
from spirv_mlir.binary.validation import declarations, entry_points, functions, instructions, pointers
from spirv_mlir.binary.validation.ids import id_faults
from spirv_mlir.binary.validation.module import Fault, Faults, Module
from spirv_mlir.binary.validation.sections import section_faults

__all__ = ["Fault", "binary_faults"]

_MAX_FAULTS_PER_RULE = 100
# In this order: a later one may rely on the blocks that `function_faults` links.
_RULES = (
    declarations.type_faults,
    declarations.decoration_faults,
    declarations.missing_blocks,
    declarations.debug_faults,
    instructions.unmet_needs,
    instructions.own_faults,
    functions.function_faults,
    entry_points.entry_point_faults,
    pointers.variable_pointer_faults,
)


def binary_faults(binary: Binary, target_env: str | None) -> list[Fault]:
    """Raises `DecodeError` for an instruction whose words do not fit its operands."""
    module = Module(binary)
    faults = _first(section_faults(module)) or _first(id_faults(module))
    if not faults:
        module.link()
        faults = _first(declarations.depth_faults(module))
    if not faults:
        declarations.attach_decorations(module)
        profile = module.profile(target_env)
        faults = [fault for rule in _RULES for fault in _first(rule(module, profile))]
    return sorted(set(faults))


def _first(faults: Faults) -> list[Fault]:
    return list(islice(faults, _MAX_FAULTS_PER_RULE))
