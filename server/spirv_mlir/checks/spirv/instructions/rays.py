"""What ray tracing and mesh shading ask of payloads, flags and results."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.ir.instructions import Instruction, case_names
from spirv_mlir.spec.regular import VARIABLES
from spirv_mlir.text.wording import listed

_CODE = "disallowed-operand"
# The place of the operand, and its storage classes.
_PAYLOADS = {
    "OpTraceRayKHR": (10, ("RayPayloadKHR", "IncomingRayPayloadKHR")),
    "OpExecuteCallableKHR": (1, ("CallableDataKHR", "IncomingCallableDataKHR")),
    "OpEmitMeshTasksEXT": (3, ("TaskPayloadWorkgroupEXT",)),
}
_FORCES_MICROMAPS = 0x400


@rule(_CODE, _PAYLOADS)
def payload_variable(instruction: Instruction, profile: Profile) -> Faults:
    index, storages = _PAYLOADS[instruction.name]
    for payload in instruction.ids[index:]:
        if payload.name not in ("", *VARIABLES) or payload.type.storage not in storages:
            yield f"the payload must be a whole {listed(f'`{each}`' for each in storages)} variable", payload


@rule(_CODE, "TraceRayKHR RayQueryInitializeKHR")
def ray_flags(instruction: Instruction, profile: Profile) -> Faults:
    flags = instruction.id(1 if instruction.name == "OpTraceRayKHR" else 2)
    if (flags.value or 0) & _FORCES_MICROMAPS and not profile.has("RayTracingOpacityMicromapEXT"):
        (name,) = case_names("RayFlags", _FORCES_MICROMAPS)
        yield f"the flag `{name}` needs the capability `RayTracingOpacityMicromapEXT`", flags


@rule(
    _CODE,
    """RayQueryGetIntersectionObjectToWorldKHR RayQueryGetIntersectionWorldToObjectKHR
    RayQueryGetIntersectionTriangleVertexPositionsKHR""",
)
def points_in_space(query: Instruction, profile: Profile) -> Faults:
    result, count = query.type, 3 if "Triangle" in query.name else 4
    point = result.element
    if (result.count, point.lanes, point.scalar.name, point.width) != (count, 3, "OpTypeFloat", 32):
        yield f"`{query}` gives {count} vectors of three `f32`, not `{result}`"
