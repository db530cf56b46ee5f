"""Ops, storage classes and built-ins that only some execution models may reach."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.entry_points import EntryPoint, entry_points, entry_points_reaching
from spirv_mlir.analysis.instructions import instruction_at, instruction_name, instruction_of
from spirv_mlir.analysis.requirements.interface import storage_of
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.registry import check
from spirv_mlir.checks.spirv.entry_points.built_ins import built_ins_of, type_fault, vulkan_built_ins
from spirv_mlir.checks.spirv.rule import Findings, alternatives, earliest, module_rule, own_profile
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.instructions import Instruction, scope_of, synchronizing_operands
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import ArrayType, PointerType
from spirv_mlir.text.diagnostics import Diagnostic, Note

Models = tuple[str, ...]
_WORKGROUPS = ("GLCompute", "TaskEXT", "MeshEXT")
_GRAPHICS = (
    "Vertex",
    "TessellationControl",
    "TessellationEvaluation",
    "Geometry",
    "Fragment",
    "TaskEXT",
    "MeshEXT",
)
_HITS = ("AnyHitKHR", "ClosestHitKHR")
_STORAGE = {
    "TaskPayloadWorkgroupEXT": ("TaskEXT", "MeshEXT"),
    "CallableDataKHR": ("RayGenerationKHR", "ClosestHitKHR", "CallableKHR", "MissKHR"),
    "IncomingCallableDataKHR": ("CallableKHR",),
    "RayPayloadKHR": ("RayGenerationKHR", "ClosestHitKHR", "MissKHR"),
    "HitAttributeKHR": ("IntersectionKHR", *_HITS),
    "IncomingRayPayloadKHR": (*_HITS, "MissKHR"),
    "ShaderRecordBufferKHR": ("RayGenerationKHR", "IntersectionKHR", *_HITS, "CallableKHR", "MissKHR"),
}
_VULKAN_STORAGE = {**_STORAGE, "Workgroup": _WORKGROUPS, "Output": _GRAPHICS}
_MODELS_OF_INSTRUCTION = {
    name: models
    for names, models in {
        """OpKill OpTerminateInvocation OpDemoteToHelperInvocation OpIsHelperInvocationEXT
        OpBeginInvocationInterlockEXT OpEndInvocationInterlockEXT GLSL.InterpolateAtCentroid
        GLSL.InterpolateAtSample GLSL.InterpolateAtOffset""": ("Fragment",),
        "OpEmitVertex OpEndPrimitive OpEmitStreamVertex OpEndStreamPrimitive": ("Geometry",),
        "OpEmitMeshTasksEXT": ("TaskEXT",),
        "OpSetMeshOutputsEXT": ("MeshEXT",),
        "OpTraceRayKHR": _STORAGE["RayPayloadKHR"],
        "OpExecuteCallableKHR": _STORAGE["CallableDataKHR"],
        "OpReportIntersectionKHR": ("IntersectionKHR",),
        "OpIgnoreIntersectionKHR OpTerminateRayKHR": ("AnyHitKHR",),
    }.items()
    for name in names.split()
}
_BUILT_IN_MODES = {
    "FragDepth": "DepthReplacing",
    "PrimitivePointIndicesEXT": "OutputPoints",
    "PrimitiveLineIndicesEXT": "OutputLinesEXT",
    "PrimitiveTriangleIndicesEXT": "OutputTrianglesEXT",
}
_LAYERS = {"Layer": "ShaderLayer", "ViewportIndex": "ShaderViewportIndex"}
_PER_PRIMITIVE = (*_LAYERS, "PrimitiveId", "PrimitiveShadingRateKHR", "CullPrimitiveEXT")
# These make a pointer that comes from no variable.
_POINTER_SOURCES = ("OpConvertUToPtr", "OpLoad", "OpUndef")


@module_rule("wrong-execution-model")
def wrong_execution_model(module: Op, profile: Profile) -> Findings:
    """Finds an op, a storage class or a built-in that an entry point reaches but its model does not have.

    Bad:  `spirv.Kill` in a `GLCompute` entry point
    Good: `spirv.Kill` in a `Fragment` entry point
    """
    limits = _storage_limits(profile)
    for entry in entry_points(module):
        for variable, mentions in entry.used_variables.items():
            storage = storage_of(variable)
            faults = [*_built_in_faults(variable, entry, profile)] if profile.vulkan else []
            if storage in limits and not _is_among(entry.model, limits[storage]):
                faults.append(
                    _only_for(f"the storage class `{storage}`", limits[storage], entry.name, entry.model)
                )
            for message in faults[:1]:
                use = earliest(mentions)
                yield Diagnostic(use.at(use.form.attr_span("variable")), message, [_declared(entry.op)])


def _storage_limits(profile: Profile) -> dict[str, Models]:
    return _VULKAN_STORAGE if profile.vulkan else _STORAGE


def _is_among(model: str, models: Models) -> bool:
    """NVIDIA's task and mesh stages may do what the later, common ones may."""
    return model in models or model.replace("NV", "EXT") in models


def _only_for(subject: str, models: Models, entry_point: str, model: str) -> str:
    return f"{subject} is for {alternatives(models)}, but {entry_point} is `{model}`"


def _built_in_faults(variable: Op, entry: EntryPoint, profile: Profile) -> Iterator[str]:
    form, storage = variable.form, storage_of(variable)
    is_member = "built_in" not in form.entries
    for name, data in built_ins_of(form):
        rule = vulkan_built_ins().get(name)
        if rule is None or storage not in rule.stages:
            continue
        if not _is_among(entry.model, rule.stages[storage]):
            yield _only_for(
                f"the `{storage}` built-in `{name}`", rule.stages[storage], entry.name, entry.model
            )
        elif (mode := _BUILT_IN_MODES.get(name)) and mode not in entry.modes:
            yield f"`{name}` needs the execution mode `{mode}` on {entry.name}"
        elif name in _LAYERS and entry.model in ("Vertex", "TessellationEvaluation"):
            if not profile.has(*(capabilities := (_LAYERS[name], "ShaderViewportIndexLayerEXT"))):
                yield f"in `{entry.model}`, `{name}` needs the capability {alternatives(capabilities)}"
        elif (name, entry.model) == ("PrimitiveId", "Fragment"):
            if not profile.has(
                *(enabling := ("Geometry", "Tessellation", "MeshShadingEXT", "MeshShadingNV"))
            ):
                yield f"in `Fragment`, `{name}` needs the capability {alternatives(enabling[:3])}"
        elif name.endswith("IndicesEXT") and isinstance(data, ArrayType):
            for count in entry.modes.get("OutputPrimitivesEXT", ()):
                if count != data.count:
                    yield f"`{name}` has {data.count} elements, but `OutputPrimitivesEXT` is {count}"
        is_per_primitive = entry.model == "MeshEXT" and name in _PER_PRIMITIVE
        if is_per_primitive and not is_member and "per_primitive_ext" not in form.entries:
            yield f"in `MeshEXT`, `{name}` needs the decoration `per_primitive_ext`"


@module_rule("built-in-misdeclared")
def built_in_per_vertex(module: Op, profile: Profile) -> Findings:
    used = (variable for entry in entry_points(module) for variable in entry.used_variables)
    for variable in dict.fromkeys(used) if profile.vulkan else ():
        for name, data in built_ins_of(variable.form):
            rule, is_member = vulkan_built_ins().get(name), "built_in" not in variable.form.entries
            if rule and rule.per_vertex and (fault := type_fault(name, data, is_member)):
                yield Diagnostic(variable.at(variable.form.attr_span("type")), fault)


def _declared(entry_point: Op) -> Note:
    return Note(
        entry_point.at(entry_point.form.attr_span("execution_model")), "the entry point is declared here"
    )


def _takes_derivatives(name: str) -> bool:
    return name.startswith(("OpDPd", "OpFwidth")) or name.endswith(("ImplicitLod", "QueryLod"))


def _may_be_limited(form: Form) -> bool:
    name = instruction_name(form)
    if name in (*_POINTER_SOURCES, "OpStore"):
        accessed = [each.storage for each in form.operand_types[:1] if isinstance(each, PointerType)]
        gives_pointer = any(isinstance(each, PointerType) for each in form.result_types)
        has_scope = bool(form.spec and form.spec.regular)
        return gives_pointer or has_scope or accessed in (["Output"], ["HitAttributeKHR"])
    is_scoped = name.startswith(("OpAtomic", "OpGroupNonUniform")) or name.endswith("Barrier")
    return is_scoped or name in _MODELS_OF_INSTRUCTION or _takes_derivatives(name) or name == "OpImageRead"


def _reads_output(instruction: Instruction) -> bool:
    return instruction.name == "OpLoad" and instruction.id(0).type.storage == "Output"


def _names_a_pointer_type(op: Op) -> bool:
    """An undefined value leaves its function, so there only an op that derives a pointer shows its type."""
    users = op.results[0].uses if op.name == "spirv.Undef" else [op]
    return any(isinstance(type_, PointerType) for user in users for type_ in user.form.result_types)


def _limits(instruction: Instruction, profile: Profile) -> Iterator[tuple[str, Models]]:
    """Each thing that an instruction does which only some execution models may, with those models."""
    name, first = instruction.name, instruction.id(0).type
    if name in _MODELS_OF_INSTRUCTION:
        yield f"`{instruction}`", _MODELS_OF_INSTRUCTION[name]
    elif _takes_derivatives(name):
        yield f"`{instruction}`", ("Fragment", *_WORKGROUPS)
    elif name == "OpControlBarrier" and profile.version < (1, 3):
        yield f"before v1.3, `{instruction}`", ("Kernel", "TessellationControl", *_WORKGROUPS)
    elif name == "OpImageRead" and "SubpassData" in first.choice("Dim"):
        yield "reading a `SubpassData` image", ("Fragment",)
    elif name == "OpStore" and first.storage == "HitAttributeKHR":
        yield "writing `HitAttributeKHR` memory", ("IntersectionKHR",)
    elif name in _POINTER_SOURCES and (models := _storage_limits(profile).get(instruction.type.storage)):
        yield f"the storage class `{instruction.type.storage}`", models
    for role, operand in synchronizing_operands(instruction) if profile.vulkan else ():
        if role != "semantics" and scope_of(operand) == "Workgroup":
            has_patches = role == "execution" or profile.memory_model != "GLSL450"
            yield f"`Workgroup` {role} scope", (*_WORKGROUPS, *["TessellationControl"] * has_patches)
        elif role == "memory" and scope_of(operand) == "ShaderCallKHR":
            yield "`ShaderCallKHR` memory scope", _STORAGE["ShaderRecordBufferKHR"]


def _mode_faults(op: Op, instruction: Instruction, entry: EntryPoint) -> Iterator[str]:
    """What an instruction needs of the entry point's execution modes."""
    model, modes = entry.model, entry.modes
    if model == "MeshEXT" and _reads_output(instruction):
        yield f"the `MeshEXT` entry point {entry.name} cannot read its outputs"
    has_derivatives = model not in _WORKGROUPS or any("Derivative" in mode for mode in modes)
    if _takes_derivatives(instruction.name) and not has_derivatives:
        yield f"`{op.name}` in the `{model}` entry point {entry.name} needs a `DerivativeGroup…` mode"
    if "Interlock" in instruction.name and not any("Interlock" in mode for mode in modes):
        yield f"`{op.name}` needs an execution mode such as `PixelInterlockOrderedEXT` on {entry.name}"
    if instruction.name == "OpSetMeshOutputsEXT":
        yield from _excess_outputs(op, modes)


def _excess_outputs(op: Op, modes: dict[str, list[int]]) -> Iterator[str]:
    for value, mode in zip(op.operands, ("OutputVertices", "OutputPrimitivesEXT")):
        for most in modes.get(mode, ()):
            if (count := (constant_integer(value) or 0) % 2**32) > most:
                yield f"this sets a count of {count}, but `{mode}` allows {most}"


@check("wrong-execution-model", "group", when=_may_be_limited, invalid_binary=True)
def ops_of_other_models(unit: Op, ops: list[Op]) -> Findings:
    profile = own_profile(unit.module) if unit.form.name == "spirv.func" else None
    if profile is None:
        return
    for entry in entry_points_reaching(unit):
        for op in ops:
            # The scopes of a regular op are operands, so its form does not tell them.
            is_regular = op.form.spec and op.form.spec.regular
            if (instruction := instruction_at(op) if is_regular else instruction_of(op.form)) is None:
                continue
            faults = [
                _only_for(subject, models, entry.name, entry.model)
                for subject, models in _limits(instruction, profile)
                if not _is_among(entry.model, models)
                and (op.name != "spirv.Undef" or _names_a_pointer_type(op))
            ]
            for message in [*faults, *_mode_faults(op, instruction, entry)][:1]:
                yield Diagnostic(op.at(op.form.name_span), message, [_declared(entry.op)])
