"""Built-in variables: their names, and in Vulkan their types, storage classes and stages."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from spirv_mlir.analysis.entry_points import SIZE_CONSTANT_OPS, is_workgroup_size
from spirv_mlir.analysis.requirements.demands import declared_types, variable_type
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.analysis.requirements.type_needs import member_built_in
from spirv_mlir.checks.spirv.data.structs import innermost
from spirv_mlir.checks.spirv.rule import Findings, alternatives, form_rule
from spirv_mlir.ir.attributes import DenseAttr, StringAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.types import ArrayType, IntegerType, MatrixType, StructType, Type, VectorType
from spirv_mlir.spec import khronos
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.diagnostics import Diagnostic, Edit, Fix
from spirv_mlir.text.wording import nearest

_STAGES = {
    "V": "Vertex", "C": "TessellationControl", "E": "TessellationEvaluation", "G": "Geometry",
    "F": "Fragment", "W": "GLCompute", "T": "TaskEXT", "M": "MeshEXT", "r": "RayGenerationKHR",
    "i": "IntersectionKHR", "a": "AnyHitKHR", "c": "ClosestHitKHR", "m": "MissKHR", "l": "CallableKHR",
}  # fmt: skip
# Type, the stages that read it, the stages that write it (`*` is all, `-` none), and the built-ins.
# `[N]` is an array of any length. A type after `?` may stand in one more array, one element for each vertex.
_VULKAN = """
i32          WTM    -      LocalInvocationIndex NumSubgroups SubgroupId
3xi32        WTM    -      NumWorkgroups WorkgroupId LocalInvocationId GlobalInvocationId
i32          *      -      SubgroupSize SubgroupLocalInvocationId DeviceIndex
i32          *      -      WarpsPerSMNV SMCountNV WarpIDNV SMIDNV
4xi32        *      -      SubgroupEqMask SubgroupGeMask SubgroupGtMask SubgroupLeMask SubgroupLtMask
i32          V      -      VertexIndex InstanceIndex BaseVertex BaseInstance
i32          VTM    -      DrawIndex
i32          VCEGFTMriacml - ViewIndex
?4xf32       CEG    VCEGM  Position
?f32         CEG    VCEGM  PointSize
?[N]f32      CEGF   VCEGM  ClipDistance CullDistance
?i32         CEGFiac GM    PrimitiveId
?i32         F      VEGM   Layer ViewportIndex
?i32         -      VGM    PrimitiveShadingRateKHR
i32          CG     -      InvocationId
i32          CE     -      PatchVertices
[4]f32       E      C      TessLevelOuter
[2]f32       E      C      TessLevelInner
3xf32        E      -      TessCoord
4xf32        F      -      FragCoord
2xf32        F      -      PointCoord SamplePosition
3xf32        F      -      BaryCoordKHR BaryCoordNoPerspKHR
i1           F      -      FrontFacing HelperInvocation FullyCoveredEXT
i32          F      -      SampleId ShadingRateKHR FragInvocationCountEXT
2xi32        F      -      FragSizeEXT
[N]i32       F      F      SampleMask
f32          -      F      FragDepth
i32          -      F      FragStencilRefEXT
?i1          -      M      CullPrimitiveEXT
[N]i32       -      M      PrimitivePointIndicesEXT
[N]2xi32     -      M      PrimitiveLineIndicesEXT
[N]3xi32     -      M      PrimitiveTriangleIndicesEXT
3xi32        riacml -      LaunchIdKHR LaunchSizeKHR
3xf32        iacm   -      WorldRayOriginKHR WorldRayDirectionKHR
3xf32        iac    -      ObjectRayOriginKHR ObjectRayDirectionKHR
f32          iacm   -      RayTminKHR RayTmaxKHR
f32          ac     -      HitTNV
i32          ac     -      HitKindKHR
i32          iac    -      InstanceId InstanceCustomIndexKHR RayGeometryIndexKHR
i32          iacm   -      IncomingRayFlagsKHR CullMaskKHR
[3]3xf32     ac     -      HitTriangleVertexPositionsKHR
4x3xf32      iac    -      ObjectToWorldKHR WorldToObjectKHR
"""


class BuiltIn(NamedTuple):
    shape: str
    per_vertex: bool
    # By storage class.
    stages: dict[str, tuple[str, ...]]


@cache
def vulkan_built_ins() -> dict[str, BuiltIn]:
    table = {}
    for shape, reads, writes, *names in map(str.split, _VULKAN.strip().split("\n")):
        stages = {
            storage: tuple(name for letter, name in _STAGES.items() if letters == "*" or letter in letters)
            for storage, letters in (("Input", reads), ("Output", writes))
            if letters != "-"
        }
        table.update(dict.fromkeys(names, BuiltIn(shape.lstrip("?"), shape.startswith("?"), stages)))
    return table


def built_in_name(form: Form) -> str | None:
    """The main name of the built-in that a variable is."""
    written = form.get("built_in", StringAttr)
    return khronos.enumerants("BuiltIn").names.get(written.value) if written else None


def built_ins_of(form: Form) -> list[tuple[str, Type]]:
    """The built-in that a variable is, or those that its struct's members are, each with its type."""
    pointer = variable_type(form)
    if pointer is None:
        return []
    if name := built_in_name(form):
        return [(name, pointer.pointee)]
    struct = innermost(pointer.pointee)
    members = struct.written or () if isinstance(struct, StructType) else ()
    return [(name, member.type) for member in members if (name := member_built_in(member))]


def _fits(type_: Type, shape: str) -> bool:
    if shape.startswith("["):
        length, _, element = shape[1:].partition("]")
        return (
            isinstance(type_, ArrayType)
            and length in ("N", str(type_.count))
            and _fits(type_.element, element)
        )
    if "x" in shape:
        length, _, element = shape.partition("x")
        is_series = isinstance(type_, (VectorType, MatrixType)) and str(type_.count) == length
        return is_series and _fits(type_.children[0], element)
    return shape == (f"i{type_.width}" if isinstance(type_, IntegerType) else str(type_))


def _spelled(shape: str) -> str:
    if shape.startswith("["):
        length, _, element = shape[1:].partition("]")
        return f"!spirv.array<{length} x {_spelled(element)}>"
    if shape.count("x") == 2:
        return f"!spirv.matrix<{shape[0]} x {_spelled(shape[2:])}>"
    return f"vector<{shape}>" if "x" in shape else shape


def type_fault(name: str, data: Type, is_member: bool) -> str | None:
    rule = vulkan_built_ins()[name]
    if _fits(data, rule.shape) or (rule.per_vertex and not is_member and _fits(data, f"[N]{rule.shape}")):
        return None
    return f"in Vulkan `{name}` is `{_spelled(rule.shape)}`, not `{data}`"


@form_rule("built-in-misdeclared", ops_that(Effect.DECLARES_VARIABLE))
def built_in_misdeclared(form: Form, profile: Profile) -> Findings:
    """Finds a built-in that does not exist, or in Vulkan one with the wrong type or storage class.

    Bad:  `spirv.GlobalVariable @id built_in("WorkgroupId") : !spirv.ptr<i32, Input>`
    Good: `spirv.GlobalVariable @id built_in("WorkgroupId") : !spirv.ptr<vector<3xi32>, Input>`
    """
    written, pointer, found = form.get("built_in", StringAttr), variable_type(form), built_ins_of(form)
    if pointer is None or not (written or found):
        return
    type_span = form.attr_span("type")
    span = form.attr_span("built_in") if written else type_span
    if written and not built_in_name(form):
        close = nearest(written.value, khronos.enumerants("BuiltIn").names)
        fixes = [Fix(f"Change to `{close}`", [Edit(span, f'"{close}"')], automatic=False)] if close else []
        advice = f"; did you mean `{close}`?" if close else ""
        yield Diagnostic(span, f"there is no built-in {written}{advice}", fixes=fixes)
    for name, data in found:
        if name == "WorkgroupSize" and profile.shader:
            message = "in a shader `WorkgroupSize` is a constant, not a variable; use the `LocalSize` mode"
            yield Diagnostic(span, message)
        elif profile.vulkan and name == "VertexId":
            yield Diagnostic(span, "Vulkan has no built-in `VertexId`; use `VertexIndex`")
        elif profile.vulkan and (rule := vulkan_built_ins().get(name)):
            # The type of one that may have an element for each vertex is judged where it is used.
            if not rule.per_vertex and (fault := type_fault(name, data, not written)):
                yield Diagnostic(type_span, fault)
            if pointer.storage not in rule.stages:
                message = f"in Vulkan `{name}` is {alternatives(rule.stages)}, not `{pointer.storage}`"
                yield Diagnostic(type_span, message)
            if written and name.startswith("TessLevel") and "patch" not in form.entries:
                yield Diagnostic(span, f"in Vulkan `{name}` needs the decoration `patch`")
    is_whole = written or isinstance(pointer.pointee, StructType)
    if found and is_whole and profile.vulkan and "location" in form.entries:
        yield Diagnostic(span, "in Vulkan a built-in has no `location`")


@form_rule("built-in-misdeclared", SIZE_CONSTANT_OPS, when=is_workgroup_size)
def workgroup_size_misdeclared(form: Form, profile: Profile) -> Findings:
    span, value = form.attr_span("built_in"), form.get("value", DenseAttr)
    for _, type_ in declared_types(form):
        if profile.vulkan and not _fits(type_, "3xi32"):
            yield Diagnostic(span, f"in Vulkan `WorkgroupSize` is `vector<3xi32>`, not `{type_}`")
    if value and 0 in (value.values or ()):
        yield Diagnostic(span, "the workgroup is empty; each size must be at least 1")
