"""The least `requires` clause that a module's contents allow."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.requirements.clause import Additions, interfaces_for, switching_model
from spirv_mlir.analysis.requirements.demands import demands, is_complete, variable_type
from spirv_mlir.analysis.requirements.needs import (
    FIRST_VERSION,
    Need,
    Profile,
    any_of,
    capability,
    enum_name,
    profile_at,
    spelled,
    version_name,
)
from spirv_mlir.ir.attributes import ArrayAttr, SymbolRefAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import PointerType
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.diagnostics import Edit, Fix

# Whether these are needed depends on values at run time, so a clause that has one keeps it.
_UNDECIDABLE = (
    "Indexing",
    "PointSize",
    "RuntimeDescriptorArray",
    "WorkgroupMemoryExplicit",
    "VariablePointers",
)


# These say what kind of module it is, so they are written even where another implies them.
_SPELLED_OUT = ("Shader", "Kernel", "Addresses", "CooperativeMatrixKHR")


def minimal_fix(module: Op) -> Fix | None:
    """Writes the minimal clause. None if it is there already, or if some op could not be read."""
    ops = list(module.walk())
    if not all(map(is_complete, {op.form for op in ops})):
        return None
    current = profile_at(module)
    own = current.vce if current and current.own else None
    version, capabilities, extensions = _minimal(module, ops, current)
    if own and (version, {*capabilities}, {*extensions}) == (
        own.version,
        {*own.capabilities},
        {*own.extensions},
    ):
        return None
    text = f"#spirv.vce<{version_name(version)}, [{', '.join(capabilities)}], [{', '.join(extensions)}]>"
    form = module.form
    further = interfaces_for(module, own.version if own else FIRST_VERSION, version)
    if own:
        edit = Edit(module.at(form.attr_span("vce_triple")), text)
        fix = Fix("Replace `requires` with the minimal clause", [edit, *further], automatic=False)
    else:
        if form.generic:
            edit = Edit(module.at(form.entries["memory_model"].span.after), f", vce_triple = {text}")
        else:
            edit = Edit(module.at(form.attr_span("memory_model").after), f" requires {text}")
        fix = Fix("Add the minimal `requires` clause", [*further, edit])
    switches = "VulkanMemoryModel" in capabilities and enum_name(module, "memory_model") != "Vulkan"
    return switching_model(module, fix) if switches else fix


def _minimal(
    module: Op, ops: list[Op], current: Profile | None
) -> tuple[tuple[int, int], list[str], list[str]]:
    own = current.vce if current and current.own else None
    # Lowering a version changes the rules for interfaces, so a written one stays.
    version = own.version if own else (1, 4) if _lists_buffers(module) else FIRST_VERSION
    models = enum_name(module, "addressing_model"), enum_name(module, "memory_model")
    target_env = module.piece.settings.target_env
    preferred = [*current.capabilities, *current.extensions] if current else []
    kept = [name for name in (own.capabilities if own else ()) if any(word in name for word in _UNDECIDABLE)]
    forms = list(dict.fromkeys(op.form for op in ops))
    while True:
        additions = Additions(Profile(version, (), (), *models, target_env), preferred)
        for name in kept:
            additions.declare(name)
        needs = _meet_all_needs(module, forms, additions)
        if additions.profile.version == version:
            break
        # A newer version may make some extensions needless.
        version = additions.profile.version
    chosen = list(dict.fromkeys(additions.capabilities))
    for name in reversed(chosen[len(kept) :]):
        others = [other for other in chosen if other != name]
        without = Profile(version, others, additions.extensions, *models)
        is_needed = any((lack := without.lack(need)) and lack.capabilities for need in needs)
        if not is_needed and name not in _SPELLED_OUT:
            chosen = others
    final = Additions(Profile(version, (), (), *models, target_env), additions.extensions)
    for name in chosen:
        final.declare(name)
    for need in needs:
        final.meet(need)
    names = [*map(spelled, chosen)]
    written = own.capabilities if own else ()
    by_fact = {capability(name): name for name in written}
    names = [by_fact.get(capability(name), name) for name in names]
    names.sort(key=lambda name: written.index(name) if name in written else len(written))
    return version, names, final.extensions


def _meet_all_needs(module: Op, forms: list[Form], additions: Additions) -> list[Need]:
    """Meets every need. Some arise only once others are met, so it goes round until none is new."""
    needs: dict[Need, None] = {}
    while True:
        profile = additions.profile
        found = [demand.need for form in forms for demand in demands(form, profile)]
        new = [need for need in dict.fromkeys([*found, *_module_needs(module, forms)]) if need not in needs]
        if not new:
            return list(needs)
        # A need without alternatives goes first: it may settle the others.
        for need in sorted(new, key=lambda need: len(need.capabilities)):
            needs[need] = None
            additions.meet(need)


def _module_needs(module: Op, forms: list[Form]) -> Iterator[Need]:
    if not any(op.name in ops_that(Effect.DECLARES_ENTRY_POINT) for op in module.body):
        yield any_of("Linkage")
    for form in forms:
        pointer = variable_type(form)
        if pointer and pointer.storage in ("Uniform", "StorageBuffer", "UniformConstant"):  # noqa: SIM102
            if str(pointer.pointee).startswith("!spirv.rtarray"):
                yield any_of("RuntimeDescriptorArray")


def _lists_buffers(module: Op) -> bool:
    """Whether an entry point lists more than inputs and outputs, as it must from v1.4 on."""
    for op in module.body:
        interface = op.form.get("interface", ArrayAttr) if op.name == "spirv.EntryPoint" else None
        for item in interface.items if interface else ():
            variable = op.lookup(item) if isinstance(item, SymbolRefAttr) else None
            pointer: PointerType | None = variable_type(variable.form) if variable else None
            if pointer and pointer.storage not in ("Input", "Output"):
                return True
    return False
