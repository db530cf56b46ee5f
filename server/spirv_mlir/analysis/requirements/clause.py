"""Works out what to add to a `requires` clause, and the least that it must hold, as edits."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from spirv_mlir.analysis.entry_points import entry_points
from spirv_mlir.analysis.requirements.demands import demands, is_complete
from spirv_mlir.analysis.requirements.environments import forbids, newest_version
from spirv_mlir.analysis.requirements.interface import LISTS_ALL_VARIABLES, interface_edits
from spirv_mlir.analysis.requirements.needs import (
    EXTENSION_VERSIONS,
    FIRST_VERSION,
    Need,
    Profile,
    any_of,
    capability,
    in_dialect,
    need_of,
    spelled,
    vce_holder,
    version_name,
    with_implied,
)
from spirv_mlir.ir.attributes import ArrayAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.spec.khronos import Version
from spirv_mlir.text.diagnostics import Edit, Fix
from spirv_mlir.text.wording import listed


class Additions:
    """What a profile must gain to meet some needs. `preferred` names win among alternatives."""

    def __init__(self, profile: Profile, preferred: Iterable[str] = ()) -> None:
        self.base = self.profile = profile
        self.preferred = frozenset(preferred)
        self.capabilities: list[str] = []
        self.extensions: list[str] = []

    def meet(self, need: Need) -> None:
        lack = self.profile.lack(need)
        if lack is None:
            return
        if lack.capabilities:
            self.declare(min(lack.capabilities, key=self._cost))
        if (lack := self.profile.lack(need)) and lack.version != FIRST_VERSION:
            self._extend(lack)

    def declare(self, name: str) -> None:
        self.capabilities.append(name)
        self._update(self.profile.version)
        if fact := capability(name):
            self.meet(need_of(fact))
        if name == "CooperativeMatrixKHR" and self.profile.shader and self.profile.memory_model:
            self.meet(any_of("VulkanMemoryModel"))

    @property
    def switches_model(self) -> bool:
        return "VulkanMemoryModel" in self.capabilities and self.base.memory_model not in ("", "Vulkan")

    def _extend(self, lack: Need) -> None:
        if not lack.extensions:
            self._update(lack.version or FIRST_VERSION)
            return
        name = min(
            lack.extensions, key=lambda x: (x not in self.preferred, not in_dialect(x), "KHR" not in x)
        )
        self.extensions.append(name)
        self._update(EXTENSION_VERSIONS.get(name, FIRST_VERSION))

    def _update(self, version: Version) -> None:
        base = self.base
        self.profile = Profile(
            max(version, self.profile.version),
            [*base.capabilities, *self.capabilities],
            [*base.extensions, *self.extensions],
            base.addressing,
            base.memory_model,
            base.target_env,
        )

    def _cost(self, name: str) -> tuple[bool, ...]:
        fact = capability(name)
        assert fact is not None, name
        too_new = not fact.extensions and (fact.version or FIRST_VERSION) > self.profile.version
        return name not in self.preferred, self.is_foreign(name), not in_dialect(name), too_new

    def is_foreign(self, name: str) -> bool:
        """Whether a capability turns a shader into a kernel or the reverse, or is barred by the target."""
        base, fact, brought = self.base, capability(name), with_implied([name]) - self.base.capabilities
        is_kernel = base.has("Kernel") or base.memory_model == "OpenCL"
        is_shader = base.shader or base.memory_model not in ("", "OpenCL")
        return (
            (is_shader and not is_kernel and not brought.isdisjoint(("Kernel", "Addresses")))
            or (is_kernel and not is_shader and "Shader" in brought)
            or (fact is not None and forbids(self.profile, fact))
        )


def appended(holder: Op, items: ArrayAttr, names: Sequence[str]) -> list[Edit]:
    """Rewrites the last item, so that two fixes to one list overlap instead of running together."""
    if not names:
        return []
    if not items.items:
        return [Edit(holder.at(items.span), f"[{', '.join(names)}]")]
    last = items.items[-1]
    return [Edit(holder.at(last.span), ", ".join([str(last), *names]))]


def _outgrows(around: Op, profile: Profile, version: Version) -> bool:
    """Whether a module declares something that its own version has and the newer one has dropped."""
    forms = (
        {op.form.twin or op.form for op in around.body} if profile.own and version > profile.version else ()
    )
    last = (
        demand.need.last_version for form in forms if is_complete(form) for demand in demands(form, profile)
    )
    return any(each and profile.version <= each < version for each in last)


def interfaces_for(module: Op, old: Version, new: Version) -> list[Edit]:
    """The edits that keep a module's entry points complete when its version is raised."""
    if module.name != "spirv.module" or not old < LISTS_ALL_VARIABLES <= new:
        return []
    return [edit for entry in entry_points(module) for edit in interface_edits(entry, new)]


def switching_model(module: Op, fix: Fix) -> Fix:
    """The fix, which also gives the module the Vulkan memory model."""

    @cache
    def accesses() -> list[Edit]:
        from spirv_mlir.analysis.requirements.upgrade import explicit_ordering

        return explicit_ordering(module)

    span = module.form.attr_span("memory_model")
    renamed = Edit(module.at(span), re.sub("GLSL450|Simple|OpenCL", "Vulkan", module.source(span)))
    return fix._replace(edits=[renamed, *fix.edits], more_edits=accesses)


def fixes_for(around: Op, profile: Profile, lack: Need) -> Iterator[Fix]:
    """The fix that makes a clause meet a need and, where a newer version would do instead, that one."""
    held = vce_holder(around)
    if held is None or lack.last_version:
        return
    holder, vce = held
    additions = Additions(profile)
    additions.meet(lack)
    names, version = [*map(spelled, additions.capabilities)], additions.profile.version
    if version > newest_version(profile.target_env) or _outgrows(around, profile, version):
        return
    facts = filter(None, map(capability, names))
    if any(forbids(additions.profile, fact) for fact in facts):
        return
    edits = appended(holder, vce.capability_list, names)
    edits += appended(holder, vce.extension_list, additions.extensions)
    words = listed([f"`{name}`" for name in (*names, *additions.extensions)], "and")
    steps = [f"add {words} to {'`requires`' if profile.own else 'the target environment'}"] if words else []
    safe = not any(map(additions.is_foreign, additions.capabilities))
    if additions.switches_model:
        steps.append("switch to the Vulkan memory model")
        safe = False
    if raises := version > profile.version:
        steps.append(f"raise the version to {version_name(version)}")
        edits.append(Edit(holder.at(vce.version_word.span), version_name(version)))
        edits += interfaces_for(around, profile.version, version) if profile.own else []
    title = listed(steps, "and")
    # A target environment describes a device, and a version decides which drivers load the binary.
    automatic = profile.own and not raises
    fix = Fix(title[:1].upper() + title[1:], edits, safe and automatic, automatic)
    yield switching_model(around, fix) if additions.switches_model else fix
    newer = lack.version if lack.extensions and not names else None
    if newer and newer <= newest_version(profile.target_env) and not _outgrows(around, profile, newer):
        edits = [Edit(holder.at(vce.version_word.span), version_name(newer))]
        edits += interfaces_for(around, profile.version, newer) if profile.own else []
        yield Fix(f"Raise the version to {version_name(newer)}", edits, automatic=False)
