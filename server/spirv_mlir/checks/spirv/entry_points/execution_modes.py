"""Execution modes: their operands, the models that take them, and those that a model must have."""

from __future__ import annotations

from math import prod

from spirv_mlir.analysis.entry_points import (
    MODE_OPS,
    EntryPoint,
    entry_points,
    mode_name,
    mode_ops,
    mode_values,
    named_function,
    workgroup_size_constant,
)
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.mlir.modules import mode_faults
from spirv_mlir.checks.spirv.rule import (
    Findings,
    alternatives,
    cases,
    children_named,
    form_rule,
    is_fully_parsed,
    module_rule,
)
from spirv_mlir.ir.attributes import ArrayAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op
from spirv_mlir.spec import khronos
from spirv_mlir.text.diagnostics import Diagnostic, Note
from spirv_mlir.text.statement import Span

_TESSELLATION = ("TessellationControl", "TessellationEvaluation")
_MESH = ("MeshEXT", "MeshNV")
_COMPUTE = ("GLCompute", "TaskEXT", "TaskNV", *_MESH)
_ORIGINS = "OriginUpperLeft OriginLowerLeft"
_DEPTHS = "DepthGreater DepthLess DepthUnchanged"
_SPACINGS = "SpacingEqual SpacingFractionalEven SpacingFractionalOdd"
_GEOMETRY_INPUTS = "InputPoints InputLines InputLinesAdjacency InputTrianglesAdjacency"
_INTERLOCKS = " ".join(
    f"{a}Interlock{b}EXT" for a in ("Pixel", "Sample", "ShadingRate") for b in ("Ordered", "Unordered")
)
_STENCILS = [
    " ".join(f"StencilRef{a}{side}AMD" for a in ("Unchanged", "Greater", "Less"))
    for side in ("Front", "Back")
]
_FRAGMENT = f"""{_ORIGINS} {_DEPTHS} {_INTERLOCKS} {" ".join(_STENCILS)} PixelCenterInteger EarlyFragmentTests
    DepthReplacing PostDepthCoverage StencilRefReplacingEXT EarlyAndLateFragmentTestsAMD"""
_MODELS = {
    mode: models
    for modes, models in {
        f"Invocations {_GEOMETRY_INPUTS} OutputLineStrip OutputTriangleStrip": ("Geometry",),
        "OutputPoints": ("Geometry", *_MESH),
        f"{_SPACINGS} VertexOrderCw VertexOrderCcw PointMode Quads Isolines": _TESSELLATION,
        "Triangles": ("Geometry", *_TESSELLATION),
        "OutputVertices": ("Geometry", *_TESSELLATION, *_MESH),
        "OutputLinesEXT OutputTrianglesEXT OutputPrimitivesEXT": _MESH,
        _FRAGMENT: ("Fragment",),
        "LocalSizeHint LocalSizeHintId VecTypeHint ContractionOff": ("Kernel",),
        "LocalSize LocalSizeId": ("Kernel", *_COMPUTE),
    }.items()
    for mode in modes.split()
}
# For each model, sets of which it needs one; and sets of which it takes at most one.
_REQUIRED = {
    "Fragment": [_ORIGINS],
    "Geometry": [f"{_GEOMETRY_INPUTS} Triangles", "OutputPoints OutputLineStrip OutputTriangleStrip"],
    "MeshEXT": ["OutputPoints OutputLinesEXT OutputTrianglesEXT", "OutputPrimitivesEXT", "OutputVertices"],
}
_EXCLUSIVE = {
    "Fragment": [_DEPTHS, _INTERLOCKS, *_STENCILS],
    **dict.fromkeys(_TESSELLATION, (_SPACINGS, "Triangles Quads Isolines", "VertexOrderCw VertexOrderCcw")),
}
# These may be given once for each width of float.
_PER_WIDTH = ("Denorm", "SignedZeroInfNanPreserve", "RoundingMode", "FloatingPointMode", "FPFastMathDefault")


def _span(mode: Op) -> Span:
    return mode.at(mode.form.attr_span("execution_mode"))


@form_rule("execution-mode-operands", MODE_OPS, also=["not-in-target-env"])
def execution_mode_operands(form: Form, profile: Profile) -> Findings:
    """Finds an execution mode with the wrong number or kind of operands, or a size of zero.

    Bad:  `spirv.ExecutionMode @main "LocalSize", 16, 4`
    Good: `spirv.ExecutionMode @main "LocalSize", 16, 4, 1`
    """
    fact = khronos.enumerants("ExecutionMode").get(min(cases(form, "execution_mode"), default=""))
    values, span = form.get("values", ArrayAttr), form.attr_span("execution_mode")
    if fact is None or values is None:
        return
    name, numbers = fact.name, values.integers() or []
    if faults := list(mode_faults(form)):
        yield from faults
    elif name == "LocalSize" and 0 in numbers:
        yield Diagnostic(
            span, f"a workgroup of {' × '.join(map(str, numbers))} is empty; each size must be at least 1"
        )
    too_old = name == "LocalSizeId" and profile.target_env in ("vulkan1.0", "vulkan1.1", "vulkan1.2")
    if too_old or (profile.vulkan and name in ("OriginLowerLeft", "PixelCenterInteger")):
        yield Diagnostic(
            span, f"{profile.target_env} does not accept the mode `{name}`", code="not-in-target-env"
        )


@module_rule("execution-mode-misplaced")
def execution_mode_misplaced(module: Op, profile: Profile) -> Findings:
    """Finds an execution mode on a function that is no entry point, on the wrong model, or against another.

    Bad:  `spirv.ExecutionMode @main "OriginUpperLeft"` on a `GLCompute` entry point
    Good: the same on a `Fragment` entry point
    """
    entered = {entry.function for entry in entry_points(module)}
    declared = children_named(module, *MODE_OPS)
    for function in dict.fromkeys(filter(None, map(named_function, declared))):
        modes = mode_ops(function)
        if function not in entered and is_fully_parsed(module):
            message = (
                f"`@{function.form.symbol}` is no entry point, so it has no modes; add a `spirv.EntryPoint`"
            )
            yield from (Diagnostic(mode.at(mode.form.attr_span("fn")), message) for mode in modes)
        seen: dict[tuple[object, ...], Op] = {}
        for mode in modes:
            name = mode_name(mode)
            key = (name, *(mode_values(mode)[:1] if name.startswith(_PER_WIDTH) else ()))
            if (earlier := seen.setdefault(key, mode)) is not mode:
                yield Diagnostic(
                    _span(mode), f"`{name}` is already set", [Note(_span(earlier), "first set here")]
                )
    for entry in entry_points(module):
        yield from _clashes(entry, profile)


def _clashes(entry: EntryPoint, profile: Profile) -> Findings:
    """Finds modes that do not suit the entry point's model, or each other."""
    modes = {mode_name(mode): mode for mode in mode_ops(entry.function)}
    for name, mode in modes.items():
        if entry.model not in _MODELS.get(name, (entry.model,)):
            models = alternatives(model for model in _MODELS[name] if not model.endswith("NV"))
            yield Diagnostic(_span(mode), f"`{name}` is for {models}, but {entry.name} is `{entry.model}`")
        elif (
            entry.model == "MeshEXT"
            and profile.vulkan
            and name.startswith("Output")
            and mode_values(mode) == [0]
        ):
            yield Diagnostic(_span(mode), f"in Vulkan a mesh shader's `{name}` must be at least 1")
    for group in (*_REQUIRED.get(entry.model, ()), *_EXCLUSIVE.get(entry.model, ())):
        chosen = [name for name in modes if name in group.split()]
        for name in chosen[1:]:
            yield Diagnostic(_span(modes[name]), f"`{name}` contradicts `{chosen[0]}`; keep one of them")
    size = entry.modes.get("LocalSize", [])
    if "DerivativeGroupQuadsKHR" in modes and any(extent % 2 for extent in size[:2]):
        yield Diagnostic(_span(modes["LocalSize"]), "`DerivativeGroupQuadsKHR` needs even sizes in x and y")
    if "DerivativeGroupLinearKHR" in modes and size and prod(size) % 4:
        yield Diagnostic(
            _span(modes["LocalSize"]), "`DerivativeGroupLinearKHR` needs a multiple of 4 invocations"
        )


@module_rule("execution-mode-missing")
def execution_mode_missing(module: Op, profile: Profile) -> Findings:
    """Finds an entry point without a mode that its model needs: in Vulkan, a compute shader's workgroup size.

    Bad:  `spirv.EntryPoint "Fragment" @main` alone
    Good: the same with `spirv.ExecutionMode @main "OriginUpperLeft"`
    """
    for entry in entry_points(module) if is_fully_parsed(module) else ():
        groups = list(_REQUIRED.get(entry.model, ()))
        if profile.vulkan and entry.model in _COMPUTE and not workgroup_size_constant(module):
            groups.append("LocalSize LocalSizeId")
        for names in map(str.split, groups):
            if not any(name in names for name in entry.modes):
                subject = f"the `{entry.model}` entry point {entry.name}"
                message = f"{subject} needs the execution mode {alternatives(names)}"
                yield Diagnostic(entry.op.at(entry.op.form.attr_span("fn")), message)
