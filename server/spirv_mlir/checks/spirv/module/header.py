"""Rules about a module's addressing model, memory model and `requires` clause."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.requirements.environments import forbids, newest_version
from spirv_mlir.analysis.requirements.needs import Profile, any_of, capability, version_name
from spirv_mlir.checks.availability import fixes_for
from spirv_mlir.checks.spirv.rule import Findings, alternatives, op_rule
from spirv_mlir.ir.ops import Op
from spirv_mlir.text.diagnostics import Diagnostic, Fix
from spirv_mlir.text.statement import Span


def capability_span(module: Op, profile: Profile, name: str) -> Span:
    """Where a capability is declared; the whole list if it is only implied."""
    assert profile.vce is not None
    items = profile.vce.capability_list
    return module.at(
        next((item.span for item in items.items if capability(str(item)) is capability(name)), items.span)
    )


@op_rule("memory-model-mismatch", ["spirv.module"])
def memory_model_mismatch(module: Op, profile: Profile) -> Findings:
    """Finds a capability that works only under the Vulkan memory model in a module with another model.

    Cooperative matrices in a shader are the usual case. The fix switches the model, and spells out on
    each access and barrier what the old one implied. It is unsafe, because a device may lack that model.

    Bad:  `spirv.module Logical GLSL450 requires #spirv.vce<v1.6, [Shader, CooperativeMatrixKHR], […]>`
    Good: `spirv.module Logical Vulkan requires #spirv.vce<v1.6, [Shader, CooperativeMatrixKHR,
          VulkanMemoryModel], […]>`
    """

    def switch() -> Iterator[Fix]:
        from spirv_mlir.analysis.requirements.clause import switching_model

        yield switching_model(module, Fix("Switch to the Vulkan memory model", []))

    if profile.memory_model == "Vulkan":
        return
    if profile.has("VulkanMemoryModel"):
        yield Diagnostic(
            capability_span(module, profile, "VulkanMemoryModel"),
            f"`VulkanMemoryModel` needs the memory model `Vulkan`, not `{profile.memory_model}`",
            fixes=switch,
        )
    elif profile.shader and profile.vce and "CooperativeMatrixKHR" in profile.vce.capabilities:
        yield Diagnostic(
            capability_span(module, profile, "CooperativeMatrixKHR"),
            "cooperative matrices in a shader need the memory model `Vulkan` and the capability "
            f"`VulkanMemoryModel`, but the module has `{profile.memory_model}`",
            fixes=lambda: fixes_for(module, profile, any_of("VulkanMemoryModel")),
        )


@op_rule("not-in-target-env", ["spirv.module"])
def not_in_target_env(module: Op, profile: Profile) -> Findings:
    """Finds a version, capability, model, storage class or mode that the `--target-env` does not accept.

    Bad:  `#spirv.vce<v1.5, [Shader], []>` with `--target-env vulkan1.1`
    Good: `#spirv.vce<v1.3, [Shader], []>`
    """
    form, vce, target = module.form, profile.vce, profile.target_env
    assert vce is not None
    if profile.version > (newest := newest_version(target)):
        message = f"{target} takes SPIR-V up to {version_name(newest)}, but the module is {vce.version_word}"
        yield Diagnostic(vce.version_word.span, message)
    for item in vce.capability_list.items:
        if (fact := capability(str(item))) and forbids(profile, fact):
            yield Diagnostic(item.span, f"{target} does not accept the capability `{item}`")
    if (profile.vulkan and not profile.logical) or (profile.opencl and profile.logical):
        models = ("Logical", "PhysicalStorageBuffer64") if profile.vulkan else ("Physical32", "Physical64")
        message = f"{target} needs the addressing model {alternatives(models)}, not `{profile.addressing}`"
        yield Diagnostic(form.attr_span("addressing_model"), message)
    if profile.opencl and profile.memory_model != "OpenCL":
        message = f"{target} needs the memory model `OpenCL`, not `{profile.memory_model}`"
        yield Diagnostic(form.attr_span("memory_model"), message)


@op_rule("not-in-target-env", ["spirv.module"])
def needs_an_unwritten_instruction(module: Op, profile: Profile) -> Findings:
    if profile.has("BindlessTextureNV") and "image_handle_bits" not in module.form.entries:
        message = (
            "`BindlessTextureNV` needs an `OpSamplerImageAddressingModeNV`, as from `image_handle_bits = 64`"
        )
        yield Diagnostic(capability_span(module, profile, "BindlessTextureNV"), message)
