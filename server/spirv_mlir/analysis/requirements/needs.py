"""A `Need` is what something asks of a `requires` clause; a `Profile` is what a module offers.

To word a fact for a reader: `describe(need_of(fact))`. To see what a module lacks of it:
`profile_at(op).lack(need_of(fact))`, which `describe` words too.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from spirv_mlir.ir.attributes import DialectAttr, EnumAttr, StringAttr, VceAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.loose_attributes import items
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import form_query
from spirv_mlir.spec import khronos
from spirv_mlir.spec.enums import enum, known_extensions
from spirv_mlir.spec.khronos import Fact, Version
from spirv_mlir.text.wording import listed

FIRST_VERSION: Version = (1, 0)
LATEST_VERSION: Version = (1, 6)
# The diagnostic codes for a need that is not met, which a wider `requires` clause mends.
UNMET_CODES = ("missing-capability", "missing-extension", "version-too-old", "version-too-new")
# Extensions that a module older than this may not declare.
EXTENSION_VERSIONS: dict[str, Version] = {
    "SPV_KHR_vulkan_memory_model": (1, 3),
    "SPV_QCOM_cooperative_matrix_conversion": (1, 3),
    "SPV_EXT_mesh_shader": (1, 4),
    "SPV_EXT_shader_invocation_reorder": (1, 4),
    "SPV_KHR_workgroup_memory_explicit_layout": (1, 4),
    "SPV_NV_cluster_acceleration_structure": (1, 4),
    "SPV_NV_linear_swept_spheres": (1, 4),
    "SPV_NV_shader_invocation_reorder": (1, 4),
    "SPV_QCOM_image_processing": (1, 4),
    "SPV_QCOM_image_processing2": (1, 4),
}


class Need(NamedTuple):
    """One of `capabilities`, if it has any; and `version` (None: no version will do) or one of `extensions`.

    `waivers` are extensions that stand in for the capabilities. An `advisory` need is the specification's,
    but spirv-val lets it pass: it shapes the minimal clause and is never reported.
    """

    capabilities: tuple[str, ...] = ()
    version: Version | None = FIRST_VERSION
    extensions: tuple[str, ...] = ()
    last_version: Version | None = None
    waivers: tuple[str, ...] = ()
    advisory: bool = False


NOTHING = Need()


def any_of(*capabilities: str) -> Need:
    return Need(capabilities)


def need_of(fact: Fact) -> Need:
    """What an instruction or an enumerant needs. For a capability, what declaring it needs."""
    is_capability = khronos.enumerants("Capability").get(fact.name) is fact
    # With neither a version nor an extension of its own, it comes with its capability's.
    version = fact.version if fact.version or fact.extensions else FIRST_VERSION
    return Need(() if is_capability else fact.capabilities, version, fact.extensions, fact.last_version)


def capability(name: str) -> Fact | None:
    """Finds a capability by Khronos's name or the dialect's."""
    return enum("Capability").fact(name)


def spelled(name: str) -> str:
    """A capability's name as MLIR reads it."""
    fact = capability(name)
    return _dialect_capabilities().get(fact.value, name) if fact else name


@cache
def _dialect_capabilities() -> dict[int, str]:
    return {value: name for name, value in enum("Capability").cases.items()}


def in_dialect(name: str) -> bool:
    """Whether MLIR 22 can spell a capability or an extension."""
    return spelled(name) in enum("Capability").cases or name in enum("Extension").cases


def with_implied(names: Iterable[str]) -> frozenset[str]:
    """The capabilities, under Khronos's main names, and all that they imply."""
    found: set[str] = set()
    pending = list(names)
    while pending:
        fact = capability(pending.pop())
        if fact and fact.name not in found:
            found.add(fact.name)
            pending += fact.capabilities
    return frozenset(found)


def version_name(version: Version) -> str:
    return f"v{version[0]}.{version[1]}"


def _choices(names: tuple[str, ...]) -> str:
    """Words for alternatives. A long list leaves out what MLIR cannot spell, unless that is all there is."""
    known = [*filter(in_dialect, names)] if len(names) > 2 else []
    return listed(f"`{spelled(name)}`" for name in known or names)


def describe(need: Need) -> str:
    """Words a need so that it can follow "needs". Empty if every module meets it."""
    parts = [f"the capability {_choices(need.capabilities)}"] if need.capabilities else []
    if need.version != FIRST_VERSION:
        version = [f"SPIR-V {version_name(need.version)}"] if need.version else []
        extensions = [f"the extension {_choices(need.extensions)}"] if need.extensions else []
        parts.append(" or ".join(version + extensions))
    if need.last_version:
        parts.append(f"SPIR-V {version_name(need.last_version)} or older")
    return ", and ".join(parts)


class Profile:
    """A module's header as the checks read it, with the `--target-env` that it is held to.

    `vce` is where the version, capabilities and extensions are written; `own` says that this is the module's
    `requires` clause rather than a `spirv.target_env` around it.
    """

    def __init__(
        self,
        version: Version,
        capabilities: Iterable[str],
        extensions: Iterable[str],
        addressing: str = "",
        memory_model: str = "",
        target_env: str | None = None,
    ) -> None:
        self.version = version
        declared = list(capabilities)
        self.capabilities = with_implied(declared)
        # What is newer than the grammar may meet any need, and lift any rule.
        self.newer_capabilities = [name for name in declared if name.startswith(khronos.NEWER)]
        self.extensions = frozenset(extensions)
        self.addressing, self.memory_model, self.target_env = addressing, memory_model, target_env
        self.vce: VceAttr | None = None
        self.own = True
        self.scalar_layout = False
        self.shader = "Shader" in self.capabilities
        self.logical = addressing in ("Logical", "PhysicalStorageBuffer64")
        self.vulkan = (target_env or "").startswith("vulkan")
        self.opencl = target_env == "opencl"
        self._lacks: dict[Need, Need | None] = {}

    @property
    def has_newer_extensions(self) -> bool:
        return not known_extensions().issuperset(self.extensions)

    def has(self, *capabilities: str) -> bool:
        return not self.capabilities.isdisjoint(capabilities)

    def lack(self, need: Need) -> Need | None:
        """The part of a need that is not met, or None."""
        if need not in self._lacks:
            lack = need._replace(waivers=())
            if self.has(*need.capabilities) or not self.extensions.isdisjoint(need.waivers):
                lack = lack._replace(capabilities=())
            if (need.version and need.version <= self.version) or self.extensions & {*need.extensions}:
                lack = lack._replace(version=FIRST_VERSION, extensions=())
            if need.last_version and self.version <= need.last_version:
                lack = lack._replace(last_version=None)
            self._lacks[need] = None if lack._replace(advisory=False) == NOTHING else lack
        return self._lacks[need]


def enum_name(op: Op, attribute: str) -> str:
    """The case of an enum attribute, under Khronos's main name; empty if the op has none."""
    return _enum_name(op.form, attribute)


def _enum_name(form: Form, attribute: str) -> str:
    value = form.get(attribute, EnumAttr)
    fact = value and enum(value.kind).facts.by_value(value.value)
    return fact.name if fact else ""


def vce_holder(start: Op | None) -> tuple[Op, VceAttr] | None:
    """From `start` outward, the first op with a `requires` clause or a `spirv.target_env`, and its triple."""
    op = start
    while op is not None:
        if vce := _written_vce(op.form):
            return op, vce
        op = op.parent
    return None


@form_query
def _written_vce(form: Form) -> VceAttr | None:
    if form.name == "spirv.module" and (vce := form.get("vce_triple", VceAttr)):
        return vce
    environment = form.get("spirv.target_env", DialectAttr)
    return triple if environment and isinstance(triple := environment.get("vce"), VceAttr) else None


def profile_of(around: Op | None, target_env: str | None = None) -> Profile | None:
    """What a `spirv.module`, or an op with a `spirv.target_env`, offers. None if nothing says."""
    held = vce_holder(around)
    if around is None or held is None:
        return None
    holder, vce = held
    return _profile(holder.form, vce is around.form.attr("vce_triple"), _models(around.form), target_env)


@form_query
def _models(form: Form) -> tuple[str, str]:
    return _enum_name(form, "addressing_model"), _enum_name(form, "memory_model")


@form_query
def _profile(holder: Form, own: bool, models: tuple[str, str], target_env: str | None) -> Profile:
    """Kept with the form that holds the triple, so that it goes when that text does."""
    vce = _written_vce(holder)
    assert vce is not None
    others = [each.value for each in items(holder.attr("other_extensions")) if isinstance(each, StringAttr)]
    profile = Profile(vce.version, vce.capabilities, [*vce.extensions, *others], *models, target_env)
    profile.vce, profile.own, profile.scalar_layout = vce, own, "scalar_block_layout" in holder.entries
    return profile


def profile_at(op: Op) -> Profile | None:
    """The profile that an op is judged by; for a module, its own."""
    around = op if op.form.name == "spirv.module" else op.module or op
    return profile_of(around, op.piece.settings.target_env)
