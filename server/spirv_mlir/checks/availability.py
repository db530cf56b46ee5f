"""Reports what a module uses but does not declare."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from spirv_mlir.analysis.requirements.demands import Demand, demands
from spirv_mlir.analysis.requirements.needs import (
    EXTENSION_VERSIONS,
    FIRST_VERSION,
    UNMET_CODES,
    Need,
    Profile,
    capability,
    describe,
    need_of,
    profile_at,
    profile_of,
    version_name,
)
from spirv_mlir.checks import registry
from spirv_mlir.checks.registry import check
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op
from spirv_mlir.text.diagnostics import Diagnostic, Fix, Severity
from spirv_mlir.text.settings import Settings

registry.describe(
    "missing-extension",
    Severity.WARNING,
    """Finds something that needs an extension, or a newer version, which the module does not declare.

    MLIR serializes it all the same, and the binary is invalid. The fix adds the extension.

    Bad:  `spirv.IAdd %a, %b {no_signed_wrap} : i32` under `#spirv.vce<v1.0, [Shader], []>`
    Good: the same under `#spirv.vce<v1.0, [Shader], [SPV_KHR_no_integer_wrap_decoration]>`
    """,
    invalid_binary=True,
)
registry.describe(
    "version-too-old",
    Severity.WARNING,
    """Finds something that came with a newer SPIR-V version than the module's, and with no extension.

    A newer version narrows the drivers that load the binary, so only an editor offers to raise it.

    Bad:  `#spirv.vce<v1.0, [Shader, GroupNonUniform], []>`
    Good: `#spirv.vce<v1.3, [Shader, GroupNonUniform], []>`
    """,
    invalid_binary=True,
)
registry.describe(
    "version-too-new",
    Severity.WARNING,
    """Finds something that SPIR-V dropped before the module's version.

    Bad:  `!spirv.ptr<!spirv.struct<(f32 [0]), BufferBlock>, Uniform>` in a v1.4 module
    Good: `!spirv.ptr<!spirv.struct<(f32 [0])>, StorageBuffer>`
    """,
    invalid_binary=True,
)


def fixes_for(around: Op, profile: Profile, lack: Need) -> Iterable[Fix]:
    from spirv_mlir.analysis.requirements import clause  # Only a request for fixes pays for the import.

    return clause.fixes_for(around, profile, lack)


def _reported_lack(need: Need, profile: Profile) -> Need | None:
    lack = profile.lack(need)
    if lack is None or lack.advisory or profile.newer_capabilities:
        return None
    return None if profile.has_newer_extensions and lack.extensions and not lack.capabilities else lack


def lack_message(subject: str, need: Need, profile: Profile) -> tuple[str, str] | None:
    """The code and the message for a need that is not met."""
    if (lack := _reported_lack(need, profile)) is None:
        return None
    holder = "the module" if profile.own else "the target environment"
    if lack.capabilities:
        code, state = UNMET_CODES[0], f"which {holder} does not declare"
    else:
        code = UNMET_CODES[1 if lack.extensions else 2 if lack.version != FIRST_VERSION else 3]
        state = f"but {holder} is {version_name(profile.version)}"
        state += " without it" if lack.extensions else ""
    return code, f"{subject} needs {describe(lack)}, {state}"


def unmet(wanted: Iterable[Demand], around: Op, profile: Profile) -> Iterator[Diagnostic]:
    lacks: dict[Need, Demand] = {}
    for demand in wanted:
        if lack := _reported_lack(demand.need, profile):
            lacks.setdefault(lack, demand)
    for lack, (span, subject, need) in lacks.items():
        # Meeting a need with fewer alternatives meets this one too.
        if any(other.capabilities and {*other.capabilities} < {*lack.capabilities} for other in lacks):
            continue
        if found := lack_message(subject, need, profile):
            (code, message), fixes = found, partial(fixes_for, around, profile, lack)
            lacking = " ".join(sorted([*lack.capabilities, *lack.extensions]))
            yield Diagnostic(span, message, fixes=fixes, code=code, cause=(around, lack), subject=lacking)


@check(
    "missing-capability",
    "environment",
    when=lambda form: form.spec is not None and form.name != "spirv.module",
    invalid_binary=True,
    also=UNMET_CODES,
)
def missing_capability(form: Form, around: Op | None, settings: Settings) -> Iterable[Diagnostic]:
    """Finds an op, type, storage class, built-in, operand or decoration whose capability is not declared.

    It is judged by the module's `requires` clause, with the capabilities that those imply, or else by the
    nearest `spirv.target_env`. MLIR serializes such a module, and the binary is invalid. A type is reported
    where it first appears, not at each use. The fix adds the capability, and the extension that it needs.

    Bad:  `spirv.Constant 1.0 : f64` under `#spirv.vce<v1.0, [Shader], []>`
    Good: the same under `#spirv.vce<v1.0, [Shader, Float64], []>`
    """
    profile = profile_of(around, settings.target_env)
    return unmet(demands(form, profile), around, profile) if around and profile else ()


@check("missing-capability", "op", ops=["spirv.module"], invalid_binary=True, also=UNMET_CODES)
def header_needs(module: Op) -> Iterator[Diagnostic]:
    profile = profile_at(module)
    if profile is None or profile.vce is None:
        return
    yield from unmet(demands(module.form, profile), module, profile)
    if profile.own:
        for item in profile.vce.capability_list.items:
            if fact := capability(str(item)):
                yield from unmet(
                    [Demand(item.span, f"the capability `{item}`", need_of(fact))], module, profile
                )
        for item in profile.vce.extension_list.items:
            need = Need(version=EXTENSION_VERSIONS.get(str(item), FIRST_VERSION))
            yield from unmet([Demand(item.span, f"the extension `{item}`", need)], module, profile)


@check("missing-requires", "op", ops=["spirv.module"], severity=Severity.INFO)
def missing_requires(module: Op) -> Iterator[Diagnostic]:
    """Finds a `spirv.module` without a `requires` clause.

    That is normal midway through a compiler, but such a module has no binary, and most rules about valid
    binaries cannot be judged on it. The fix works out the minimal clause. It is unsafe, because it settles
    what a later pass may be meant to choose.

    Bad:  `spirv.module Logical GLSL450 {…}`
    Good: `spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {…}`
    """

    def fixes() -> list[Fix]:
        from spirv_mlir.analysis.requirements.minimal import minimal_fix

        return [*filter(None, [minimal_fix(module)])]

    if "vce_triple" not in module.form.entries:
        message = (
            "without a `requires` clause this module cannot be serialized, and its validity is not checked"
        )
        yield Diagnostic(module.form.name_span, message, fixes=fixes)
