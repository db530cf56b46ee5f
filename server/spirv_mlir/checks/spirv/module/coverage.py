"""Says which parts of a module have rules that no check here knows."""

from __future__ import annotations

from collections.abc import Iterable

from spirv_mlir.analysis.requirements.needs import profile_at
from spirv_mlir.checks.registry import check
from spirv_mlir.checks.spirv.rule import Findings, children_named
from spirv_mlir.ir.attributes import StringAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.spec import khronos
from spirv_mlir.spec.enums import known_extensions
from spirv_mlir.text.diagnostics import Diagnostic, Severity
from spirv_mlir.text.wording import listed, shortened

UNCHECKED = "validity-unchecked"
# Beside Khronos's own. Most have since become a part of the core, or have no rule but that they be declared.
_COVERED = frozenset(
    """SPV_EXT_descriptor_indexing SPV_EXT_physical_storage_buffer SPV_EXT_demote_to_helper_invocation
    SPV_EXT_shader_viewport_index_layer SPV_EXT_shader_stencil_export SPV_EXT_fragment_fully_covered
    SPV_EXT_fragment_invocation_density SPV_EXT_fragment_shader_interlock SPV_EXT_shader_atomic_float_add
    SPV_EXT_shader_atomic_float16_add SPV_EXT_shader_atomic_float_min_max SPV_EXT_shader_image_int64
    SPV_EXT_replicated_composites SPV_GOOGLE_decorate_string SPV_GOOGLE_hlsl_functionality1
    SPV_GOOGLE_user_type""".split()  # noqa: SIM905
)
_MAX_NAMED = 5


def unchecked_parts(
    extensions: Iterable[str], instruction_sets: Iterable[str], newer_capabilities: Iterable[str]
) -> list[str]:
    """Those whose rules are not all checked. Most non-semantic sets have none."""
    found = [
        name
        for name in extensions
        if name not in _COVERED and not (name.startswith("SPV_KHR_") and name in known_extensions())
    ]
    for name in instruction_sets:
        has_rules = not name.startswith("NonSemantic.") or "DebugInfo" in name or "ClspvReflection" in name
        found += [name] * (has_rules and name not in (khronos.GLSL, khronos.OPENCL))
    return [f"`{shortened(name)}`" for name in dict.fromkeys([*found, *newer_capabilities])]


def unchecked_message(parts: list[str]) -> str:
    named = parts[:_MAX_NAMED] + [f"{len(parts) - _MAX_NAMED} more"] * (len(parts) > _MAX_NAMED)
    return f"the rules of {listed(named, 'and')} are not all checked; run `spirv-val` on the binary"


@check(UNCHECKED, "module", severity=Severity.INFO)
def validity_unchecked(module: Op) -> Findings:
    """Finds a module that uses something whose rules are not all checked, so that it may still be invalid.

    That is most extensions of single vendors, debug information, and whatever is newer than this release.
    `spirv-val` has their rules.

    Bad:  `#spirv.vce<v1.6, [Shader, CooperativeVectorNV], [SPV_NV_cooperative_vector]>`
    Good: `#spirv.vce<v1.6, [Shader, CooperativeMatrixKHR], [SPV_KHR_cooperative_matrix]>`
    """
    profile = profile_at(module)
    if profile is None or not profile.own:
        return
    sets = (op.form.get("set", StringAttr) for op in children_named(module, "spirv.OpExtInst"))
    imported = [each.value for each in sets if each]
    if parts := unchecked_parts(sorted(profile.extensions), imported, profile.newer_capabilities):
        yield Diagnostic(module.form.name_span, unchecked_message(parts))
