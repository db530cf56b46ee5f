"""What the host must know to bind a variable."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.demands import variable_type
from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.rule import Findings, form_rule
from spirv_mlir.ir.forms import Form
from spirv_mlir.text.diagnostics import Diagnostic


@form_rule("binding-missing", ["spirv.GlobalVariable"])
def binding_missing(form: Form, profile: Profile) -> Findings:
    """Finds a buffer or an image that the host cannot bind. It needs a Vulkan `--target-env`.

    Bad:  `spirv.GlobalVariable @data : !spirv.ptr<…, StorageBuffer>`
    Good: `spirv.GlobalVariable @data bind(0, 0) : !spirv.ptr<…, StorageBuffer>`
    """
    pointer = variable_type(form) if profile.vulkan else None
    is_resource = pointer and pointer.storage in ("Uniform", "StorageBuffer", "UniformConstant")
    if is_resource and not {"binding", "descriptor_set"} <= form.entries.keys():
        yield Diagnostic(form.symbol_span, f"in Vulkan `@{form.symbol}` needs a `bind(set, binding)`")
