"""The ids that an execution mode takes."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.ir.instructions import Instruction, case_names


@rule("execution-mode-operands", "ExecutionModeId")
def mode_operands(instruction: Instruction, profile: Profile) -> Faults:
    mode = instruction.choice("ExecutionMode")
    operands = mode.ids.get(mode.name, [])
    if mode.name.endswith("Id") and any(each.is_computed for each in operands):
        yield f"`{mode.name}` takes constants", mode
    if mode.name != "FPFastMathDefault" or len(operands) != 2:
        return
    type_, mask = operands
    if type_.name != "OpTypeFloat":
        yield f"`{mode.name}` is set for a float type, not for `{type_}`", mode
    if not mask.name:
        return
    flags = set(case_names("FPFastMathMode", mask.value or 0))
    if mask.value is None or mask.type.width != 32 or len(flags - {"Fast"}) != mask.value.bit_count():
        yield f"`{mode.name}` takes a constant mask of fast-math flags, without `Fast`", mode
    if "AllowTransform" in flags and not {"AllowContract", "AllowReassoc"} <= flags:
        yield "`AllowTransform` needs `AllowContract` and `AllowReassoc` too", mode
