"""That calls and returns fit their function's type."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.checks.spirv.instructions.signatures import SIGNATURE_CODE
from spirv_mlir.ir.instructions import UNKNOWN, Instruction
from spirv_mlir.text.wording import counted


@rule(SIGNATURE_CODE, "FunctionCall")
def call_signature(call: Instruction, profile: Profile) -> Faults:
    signature = call.id(0).id(0)
    if signature is UNKNOWN:
        return
    if not call.type.is_same(signature.id(0)):
        yield f"the function returns `{signature.id(0)}`, not `{call.type}`"
    if len(call.ids) != len(signature.ids):
        yield f"the function takes {counted(len(signature.ids) - 1, 'argument')}, not {len(call.ids) - 1}"
    for index, (argument, wanted) in enumerate(zip(call.ids[1:], signature.ids[1:]), 1):
        if not argument.type.is_same(wanted):
            yield f"argument {index} must be `{wanted}`, not `{argument.type}`", argument


@rule(SIGNATURE_CODE, "Return ReturnValue")
def returned_value(end: Instruction, profile: Profile) -> Faults:
    wanted = end.returned
    if wanted is UNKNOWN:
        return
    if end.name == "OpReturn" and wanted.name != "OpTypeVoid":
        yield f"the function returns `{wanted}`, so it ends in `OpReturnValue`"
    if end.ids and (wanted.name == "OpTypeVoid" or not end.id(0).type.is_same(wanted)):
        yield f"the function returns `{wanted}`, not `{end.id(0).type}`"
